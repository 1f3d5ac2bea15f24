//! 16x16x16 tensor-core operations on row-major bf16 matrices, over LLVM's intrinsics.
//! Every lane of a warp must make each call together, with the same pointer.

#[repr(transparent)]
pub struct Bf16(u16);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Operand(u32, u32, u32, u32);

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Accumulator(f32, f32, f32, f32, f32, f32, f32, f32);

#[rustfmt::skip]
unsafe extern "unadjusted" {
    #[link_name = "llvm.nvvm.wmma.m16n16k16.load.a.row.stride.bf16.p0"]
    pub fn load_a(tile: *const Bf16, stride: u32) -> Operand;

    #[link_name = "llvm.nvvm.wmma.m16n16k16.load.b.row.stride.bf16.p0"]
    pub fn load_b(tile: *const Bf16, stride: u32) -> Operand;

    #[link_name = "llvm.nvvm.wmma.m16n16k16.mma.row.row.bf16"]
    fn mma(
        a0: u32, a1: u32, a2: u32, a3: u32,
        b0: u32, b1: u32, b2: u32, b3: u32,
        c0: f32, c1: f32, c2: f32, c3: f32, c4: f32, c5: f32, c6: f32, c7: f32,
    ) -> Accumulator;

    #[link_name = "llvm.nvvm.wmma.m16n16k16.store.d.row.stride.f32.p0"]
    fn store_d(
        tile: *mut f32,
        d0: f32, d1: f32, d2: f32, d3: f32, d4: f32, d5: f32, d6: f32, d7: f32,
        stride: u32,
    );
}

/// Returns `a * b + c`.
#[inline(always)]
#[rustfmt::skip]
pub unsafe fn multiply_add(a: Operand, b: Operand, c: Accumulator) -> Accumulator {
    unsafe {
        mma(
            a.0, a.1, a.2, a.3,
            b.0, b.1, b.2, b.3,
            c.0, c.1, c.2, c.3, c.4, c.5, c.6, c.7,
        )
    }
}

#[inline(always)]
pub unsafe fn store(tile: *mut f32, d: Accumulator, stride: u32) {
    unsafe { store_d(tile, d.0, d.1, d.2, d.3, d.4, d.5, d.6, d.7, stride) }
}
