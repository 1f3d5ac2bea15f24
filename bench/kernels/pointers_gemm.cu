// The padded fp16 GEMM, with tile pointers that take a detour, or with tiles staged by assignment.
#include "gemm.cuh"

GEMM(pointers_gemm_rounded, half, row_major, row_major,
     {.paddingBytes = 16, .storage = Storage::RoundedUp});
GEMM(pointers_gemm_table, half, row_major, row_major,
     {.paddingBytes = 16, .storage = Storage::StageTable});
GEMM(pointers_gemm_int4, half, row_major, row_major,
     {.stages = 1, .paddingBytes = 16, .staging = Staging::Int4});
