// The ways in which generated kernels fill a tile of `Lines` lines of `Length` elements.
#pragma once

#include "gemm_problem.cuh"

template <int Lines, int Length, int PerCopy, class T, class Copy>
INLINE void forEachCopy(T *to, int toStride, const T *from, int fromStride, Copy copy) {
#pragma unroll 1
  for (int i = threadIdx.x * PerCopy; i < Lines * Length; i += blockDim.x * PerCopy)
    copy(to + i / Length * toStride + i % Length, from + i / Length * fromStride + i % Length);
}

template <int Lines, int Length, class T>
INLINE void stageScalar(T *tile, int stride, const T *source, int sourceStride) {
  forEachCopy<Lines, Length, 1>(tile, stride, source, sourceStride,
                                [](T *to, const T *from) { *to = *from; });
}

template <int Lines, int Length, class T>
INLINE void stageInt4(T *tile, int stride, const T *source, int sourceStride) {
  forEachCopy<Lines, Length, 16 / sizeof(T)>(
      tile, stride, source, sourceStride, [](T *to, const T *from) {
        *reinterpret_cast<int4 *>(to) = *reinterpret_cast<const int4 *>(from);
      });
}

template <int Lines, int Length, class T>
INLINE void stageInlinePtx(T *tile, int stride, const T *source, int sourceStride) {
  forEachCopy<Lines, Length, 16 / sizeof(T)>(tile, stride, source, sourceStride,
                                             [](T *to, const T *from) { copyAsync16(to, from); });
  commitCopies();
  waitForCopies<0>();
}

// Eight bytes at a time, so that a copy is only part of a 16-byte chunk.
template <int Lines, int Length, class T>
INLINE void stageIntrinsic(T *tile, int stride, const T *source, int sourceStride) {
  forEachCopy<Lines, Length, 8 / sizeof(T)>(
      tile, stride, source, sourceStride, [](T *to, const T *from) {
        __nvvm_cp_async_ca_shared_global_8((__attribute__((address_space(3))) void *)to,
                                           (const __attribute__((address_space(1))) void *)from);
      });
  __nvvm_cp_async_wait_all();
}
