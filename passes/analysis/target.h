// What a function is compiled for. Each answer is 0 where its attributes do not say.
#ifndef PTX_NATIVE_TARGET_H
#define PTX_NATIVE_TARGET_H

#include "ir/values.h"

// 88 for PTX 8.8.
unsigned ptx_version(Arena *arena, LLVMValueRef function);
// 90 for sm_90 and sm_90a.
unsigned sm_version(Arena *arena, LLVMValueRef function);

// Whether the required block shape makes `threadIdx.x % 32` the lane.
bool rows_start_warps(Arena *arena, LLVMValueRef kernel);

#endif
