// GEMMs on plain tiles in static shared arrays, whose rows fall into the same banks.
#include "gemm.cuh"

GEMM(unpadded_static_f16_rr, half, row_major, row_major, {.storage = Storage::Static});
GEMM(unpadded_static_f16_cr, half, col_major, row_major, {.storage = Storage::Static});
GEMM(unpadded_static_f16_rc_64x64, half, row_major, col_major,
     {.blockM = 64,
      .blockN = 64,
      .blockKBytes = 128,
      .warpM = 32,
      .stages = 2,
      .storage = Storage::Static});
GEMM(unpadded_static_f16_rr_int4, half, row_major, row_major,
     {.stages = 1, .staging = Staging::Int4, .storage = Storage::Static});
