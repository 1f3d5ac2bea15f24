// GEMMs whose tiles are padded against bank conflicts: only their address spaces hold them back.
#include "gemm.cuh"

GEMM(padded_gemm_f16_rr, half, row_major, row_major, {.paddingBytes = 16});
GEMM(padded_gemm_f16_rc, half, row_major, col_major, {.paddingBytes = 16});
GEMM(padded_gemm_f16_cr, half, col_major, row_major, {.paddingBytes = 16});
GEMM(padded_gemm_bf16_rr, __nv_bfloat16, row_major, row_major, {.paddingBytes = 16});
GEMM(padded_gemm_tf32_rc, float, row_major, col_major, {.paddingBytes = 16});
GEMM(padded_gemm_s8_rc, int8_t, row_major, col_major, {.paddingBytes = 16});
