// Moving tiles from global to shared memory, and from there to WMMA fragments.
#pragma once

#include "describe.cuh"

#include <mma.h>

using namespace nvcuda;
using wmma::col_major;
using wmma::row_major;

INLINE void copyAsync16(void *shared, const void *global) {
  unsigned address = __cvta_generic_to_shared(shared);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global) : "memory");
}

INLINE void commitCopies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int Pending> INLINE void waitForCopies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

enum class Staging { CpAsync, Int4 };

// Copies `Lines` lines of `Length` elements, 16 bytes a thread at a time.
template <int Lines, int Length, int Threads, Staging How = Staging::CpAsync, class T>
INLINE void copyTile(T *to, int toStride, const T *from, int fromStride) {
  constexpr int PerChunk = 16 / sizeof(T), ChunksPerLine = Length / PerChunk;
  static_assert(Lines * ChunksPerLine % Threads == 0);
#pragma unroll
  for (int i = 0; i < Lines * ChunksPerLine / Threads; i++) {
    int chunk = threadIdx.x + i * Threads;
    int line = chunk / ChunksPerLine, position = chunk % ChunksPerLine * PerChunk;
    T *destination = to + line * toStride + position;
    const T *source = from + line * fromStride + position;
    if constexpr (How == Staging::CpAsync)
      copyAsync16(destination, source);
    else
      *reinterpret_cast<int4 *>(destination) = *reinterpret_cast<const int4 *>(source);
  }
}

template <class Layout> constexpr bool isRowMajor = std::is_same_v<Layout, row_major>;

template <class Layout, class T> INLINE T *elementAt(T *matrix, int stride, int row, int column) {
  return isRowMajor<Layout> ? matrix + row * stride + column : matrix + column * stride + row;
}

template <class T> INLINE T *roundUpTo128(void *pointer) {
  return reinterpret_cast<T *>((reinterpret_cast<uintptr_t>(pointer) + 127) & ~uintptr_t(127));
}

template <class Fragment, class T>
INLINE void loadOperand(Fragment &operand, T *first, int stride) {
  wmma::load_matrix_sync(operand, first, stride);
  if constexpr (std::is_floating_point_v<T>)
    for (int i = 0; i < operand.num_elements; i++)
      operand.x[i] = wmma::__float_to_tf32(operand.x[i]);
}

template <int Rows, int Columns, class Body> INLINE void forEachFragment(Body body) {
#pragma unroll
  for (int i = 0; i < Rows; i++)
#pragma unroll
    for (int j = 0; j < Columns; j++)
      body(i, j);
}
