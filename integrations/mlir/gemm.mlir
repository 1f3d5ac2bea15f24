// C = A * B for 256x256 matrices. Launch 16 by 16 blocks of one warp: each makes a 16x16 tile of C,
// from tiles of A and B that it stages in shared memory. The matrices are default-space memrefs,
// which lower to generic pointers.
!input = memref<256x256xf16>
!tile = memref<16x24xf16, 3>
!a = !gpu.mma_matrix<16x16xf16, "AOp">
!b = !gpu.mma_matrix<16x16xf16, "BOp">
!c = !gpu.mma_matrix<16x16xf32, "COp">

gpu.module @kernels {
  gpu.func @gemm(%a: !input, %b: !input, %c: memref<256x256xf32>)
      workgroup(%tile_a: !tile {llvm.align = 32 : i64}, %tile_b: !tile {llvm.align = 32 : i64}) kernel {
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %c8 = arith.constant 8 : index
    %c16 = arith.constant 16 : index
    %c256 = arith.constant 256 : index
    %zero = arith.constant 0.0 : f32

    %lane = gpu.thread_id x
    %block_x = gpu.block_id x
    %block_y = gpu.block_id y
    %top = arith.muli %block_y, %c16 : index
    %left = arith.muli %block_x, %c16 : index
    %row = arith.divui %lane, %c2 : index
    %half = arith.remui %lane, %c2 : index
    %column = arith.muli %half, %c8 : index
    %a_row = arith.addi %top, %row : index
    %b_column = arith.addi %left, %column : index

    %start = gpu.subgroup_mma_constant_matrix %zero : !c
    %result = scf.for %k = %c0 to %c256 step %c16 iter_args(%sum = %start) -> !c {
      %a_column = arith.addi %k, %column : index
      %b_row = arith.addi %k, %row : index
      %a_part = vector.load %a[%a_row, %a_column] {alignment = 16} : !input, vector<8xf16>
      %b_part = vector.load %b[%b_row, %b_column] {alignment = 16} : !input, vector<8xf16>
      vector.store %a_part, %tile_a[%row, %column] : !tile, vector<8xf16>
      vector.store %b_part, %tile_b[%row, %column] : !tile, vector<8xf16>
      gpu.barrier
      %rows = gpu.subgroup_mma_load_matrix %tile_a[%c0, %c0] {leadDimension = 24 : index} : !tile -> !a
      %columns = gpu.subgroup_mma_load_matrix %tile_b[%c0, %c0] {leadDimension = 24 : index} : !tile -> !b
      %next = gpu.subgroup_mma_compute %rows, %columns, %sum : !a, !b -> !c
      gpu.barrier
      scf.yield %next : !c
    }
    gpu.subgroup_mma_store_matrix %result, %c[%top, %left] {leadDimension = 256 : index}
        : !c, memref<256x256xf32>
    gpu.return
  }
}
