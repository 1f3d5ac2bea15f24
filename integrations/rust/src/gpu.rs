//! Shared memory and asynchronous copies, which `core::arch::nvptx` does not offer yet.

use core::arch::{asm, global_asm};

global_asm!(".extern .shared .align 128 .b8 dynamic_shared[];");

/// The block's dynamic shared memory, as an ordinary pointer.
#[inline(always)]
pub fn dynamic_shared<T>() -> *mut T {
    let pointer: *mut T;
    unsafe { asm!("cvta.shared.u64 {}, dynamic_shared;", out(reg64) pointer, options(nostack)) };
    pointer
}

/// Starts to copy 16 aligned bytes from global memory to shared memory.
#[inline(always)]
pub unsafe fn copy_async<T>(to: *mut T, from: *const T) {
    unsafe {
        let offset: u64;
        asm!("cvta.to.shared.u64 {}, {};", out(reg64) offset, in(reg64) to, options(pure, nomem));
        asm!("cp.async.cg.shared.global [{}], [{}], 16;", in(reg32) offset as u32, in(reg64) from);
    }
}

/// Closes the group of copies that this thread has started.
#[inline(always)]
pub fn commit_copies() {
    unsafe { asm!("cp.async.commit_group;") }
}

/// Waits until at most `PENDING` of this thread's groups are still in flight.
#[inline(always)]
pub fn wait_for_copies<const PENDING: usize>() {
    unsafe { asm!("cp.async.wait_group {};", const PENDING) }
}
