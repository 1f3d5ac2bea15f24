// One thread has TMA fetch a 32x32 tile into shared memory. Launch one block of 32 threads: each
// then copies an element of the tile's diagonal to %out. The tensor map is in global memory, where
// nvgpu.tma.create.descriptor puts it.
!tile = memref<32x32xf32, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero,
                                   interleave = none>
!barrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

gpu.module @kernels {
  memref.global "private" @tile : !tile {alignment = 128 : i64}

  gpu.func @diagonal(%map_address: !llvm.ptr, %out: memref<32xf32>) kernel {
    %map = builtin.unrealized_conversion_cast %map_address : !llvm.ptr to !map
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %bytes = arith.constant 4096 : index
    %ticks = arith.constant 10000000 : index
    %phase = arith.constant false
    %tile = memref.get_global @tile : !tile
    %thread = gpu.thread_id x
    %is_first = arith.cmpi eq, %thread, %c0 : index

    %barrier = nvgpu.mbarrier.create -> !barrier
    scf.if %is_first {
      nvgpu.mbarrier.init %barrier[%c0], %c1 : !barrier
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
      nvgpu.mbarrier.arrive.expect_tx %barrier[%c0], %bytes : !barrier
      nvgpu.tma.async.load %map[%c0, %c0], %barrier[%c0] to %tile : !map, !barrier -> !tile
    }
    gpu.barrier
    nvgpu.mbarrier.try_wait.parity %barrier[%c0], %phase, %ticks : !barrier

    %element = memref.load %tile[%thread, %thread] : !tile
    memref.store %element, %out[%thread] : memref<32xf32>
    gpu.return
  }
}
