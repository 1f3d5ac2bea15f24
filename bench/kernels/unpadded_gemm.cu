// GEMMs on plain tiles in dynamic shared memory, whose rows fall into the same banks.
#include "gemm.cuh"

GEMM(unpadded_gemm_f16_rr, half, row_major, row_major, {});
GEMM(unpadded_gemm_f16_rc, half, row_major, col_major, {});
GEMM(unpadded_gemm_f16_cr, half, col_major, row_major, {});
GEMM(unpadded_gemm_f16_rc_k64, half, row_major, col_major, {.blockKBytes = 128});
GEMM(unpadded_gemm_f16_rr_128x256, half, row_major, row_major, {.blockN = 256, .warpN = 64});
GEMM(unpadded_gemm_f16_rr_epilogue, half, row_major, row_major,
     {.stages = 4, .epilogueInShared = true});
GEMM(unpadded_gemm_bf16_rr, __nv_bfloat16, row_major, row_major, {});
GEMM(unpadded_gemm_tf32_rc, float, row_major, col_major, {});
GEMM(unpadded_gemm_s8_rc, int8_t, row_major, col_major, {});
