//! A tensor-core GEMM: C = A * B, with bf16 inputs and an fp32 result, all row-major.
#![no_std]
#![allow(internal_features, improper_ctypes_definitions)]
#![feature(abi_ptx, abi_unadjusted, asm_experimental_arch)]
#![feature(link_llvm_intrinsics, stdarch_nvptx)]

mod gpu;
mod wmma;

use core::arch::nvptx::{_block_idx_x, _block_idx_y, _syncthreads, _thread_idx_x};
use core::array;
use wmma::Bf16;

const THREADS: usize = 256;
const TILE: usize = 128;
const DEPTH: usize = 32;
const STAGES: usize = 3;
const CHUNK: usize = 8;

/// One step's tiles. Each row is padded by a chunk, to spread it over the memory banks.
#[repr(C)]
struct Stage {
    a: [[Bf16; DEPTH + CHUNK]; TILE],
    b: [[Bf16; TILE + CHUNK]; DEPTH],
}

/// A is `m` by `k`, and B is `k` by `n`.
#[repr(C)]
pub struct Shape {
    m: u32,
    n: u32,
    k: u32,
}

/// Starts this thread's share of copying the top left corner of `from` into `tile`.
#[inline(always)]
unsafe fn fetch<const ROWS: usize, const PITCH: usize>(
    tile: *mut [[Bf16; PITCH]; ROWS],
    from: *const Bf16,
    stride: usize,
) {
    let per_row = PITCH / CHUNK - 1;
    for pass in 0..ROWS * per_row / THREADS {
        unsafe {
            let chunk = pass * THREADS + _thread_idx_x() as usize;
            let (row, column) = (chunk / per_row, chunk % per_row * CHUNK);
            gpu::copy_async(element(tile, row, column), from.add(row * stride + column));
        }
    }
}

#[inline(always)]
unsafe fn element<const ROWS: usize, const PITCH: usize>(
    tile: *mut [[Bf16; PITCH]; ROWS],
    row: usize,
    column: usize,
) -> *mut Bf16 {
    unsafe { tile.cast::<Bf16>().add(row * PITCH + column) }
}

/// # Safety
/// Launch `n / 128` by `m / 128` blocks of 256 threads, with 56,832 bytes of dynamic shared memory.
/// `m` and `n` must be multiples of 128, and `k` of 32. With too short a slice, nothing is written.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn gemm(a: &[Bf16], b: &[Bf16], c: *mut [f32], shape: Shape) {
    let (m, n, k) = (shape.m as usize, shape.n as usize, shape.k as usize);
    if a.len() < m * k || b.len() < k * n || c.len() < m * n {
        return;
    }
    unsafe {
        let (top, left) = (
            _block_idx_y() as usize * TILE,
            _block_idx_x() as usize * TILE,
        );
        let warp = _thread_idx_x() as usize / 32;
        let (warp_top, warp_left) = (warp / 4 * 64, warp % 4 * 32);
        let steps = shape.k / DEPTH as u32;
        let stages = gpu::dynamic_shared::<Stage>();
        let stage_of = |step: u32| stages.add((step % STAGES as u32) as usize);
        let start_step = |step: u32| {
            if step < steps {
                let (stage, depth) = (stage_of(step), step as usize * DEPTH);
                fetch(&raw mut (*stage).a, a.as_ptr().add(top * k + depth), k);
                fetch(&raw mut (*stage).b, b.as_ptr().add(depth * n + left), n);
            }
            gpu::commit_copies();
        };

        let mut sums = [[wmma::Accumulator::default(); 2]; 4];
        (0..STAGES as u32 - 1).for_each(start_step);
        for step in 0..steps {
            gpu::wait_for_copies::<{ STAGES - 2 }>();
            _syncthreads();
            start_step(step + STAGES as u32 - 1);
            let stage = stage_of(step);
            for slice in 0..DEPTH / 16 {
                let columns: [_; 2] = array::from_fn(|j| {
                    let corner = element(&raw mut (*stage).b, slice * 16, warp_left + j * 16);
                    wmma::load_b(corner, (TILE + CHUNK) as u32)
                });
                for i in 0..4 {
                    let corner = element(&raw mut (*stage).a, warp_top + i * 16, slice * 16);
                    let row = wmma::load_a(corner, (DEPTH + CHUNK) as u32);
                    for j in 0..2 {
                        sums[i][j] = wmma::multiply_add(row, columns[j], sums[i][j]);
                    }
                }
            }
        }

        for i in 0..4 {
            for j in 0..2 {
                let corner = (top + warp_top + i * 16) * n + left + warp_left + j * 16;
                wmma::store(c.cast::<f32>().add(corner), sums[i][j], shape.n);
            }
        }
    }
}
