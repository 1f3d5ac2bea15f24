// C = A B, with C row-major: the launch and the reference that every GEMM shares.
#pragma once

#include "tiles.cuh"

template <class T> using AccumulatorOf = std::conditional_t<std::is_integral_v<T>, int, float>;

// Large products are sampled. The step is prime, so it visits every position in every tile.
template <class LayoutA, class LayoutB, class T, class Result>
INLINE void referenceGemm(const T *a, const T *b, Result *c, int m, int n, int k) {
  using Sum = AccumulatorOf<T>;
  int step = m * n > 1 << 20 ? 13 : 1;
  forEachIndex(m * n / step, [&](int sample) {
    int row = sample * step / n, column = sample * step % n;
    Sum sum = 0;
#pragma unroll 1
    for (int i = 0; i < k; i++)
      sum += Sum(*elementAt<LayoutA>(a, isRowMajor<LayoutA> ? k : m, row, i)) *
             Sum(*elementAt<LayoutB>(b, isRowMajor<LayoutB> ? n : k, i, column));
    c[row * n + column] = Result(sum);
  });
}

struct GemmShape {
  unsigned blockM, blockN;
  Extent block;
  unsigned sharedBytes;
};

// The parameters are (a, b, c, m, n, k), and blockIdx.x counts tiles along a row of C.
template <class T> constexpr Launch gemmLaunch(Setting setting, GemmShape shape) {
  unsigned size = setting == SettingSmall ? 1024 : 4096;
  return {.setting = setting,
          .grid = {size / shape.blockN, size / shape.blockM, 1},
          .block = shape.block,
          .sharedBytes = shape.sharedBytes,
          .operations = 2.0 * size * size * size,
          .tolerance = std::is_integral_v<T>      ? 0
                       : std::is_same_v<T, float> ? 1e-3f // tf32 keeps ten bits of each input
                                                  : 1e-4f,
          .arguments = {matrix<T>(RoleInput, size, size), matrix<T>(RoleInput, size, size),
                        matrix<AccumulatorOf<T>>(RoleOutput, size, size), int32(size), int32(size),
                        int32(size)}};
}

#define DESCRIBE_GEMM(name, T, LayoutA, LayoutB, shape)                                            \
  KERNEL name##_reference(const T *a, const T *b, AccumulatorOf<T> *c, int m, int n, int k) {      \
    referenceGemm<LayoutA, LayoutB>(a, b, c, m, n, k);                                             \
  }                                                                                                \
  LAUNCHES(name, gemmLaunch<T>(SettingSmall, shape), gemmLaunch<T>(SettingLarge, shape))
