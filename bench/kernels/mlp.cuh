// A fused multi-layer perceptron. A block keeps its rows' activations in shared memory through
// every layer, and stages each layer's weights beside them.
#pragma once

#include "tiles.cuh"

namespace mlp {

constexpr int Width = 128, Layers = 8, BlockRows = 128, Threads = 256;
constexpr int WarpRows = 64, WarpColumns = 32;

template <int Padding> INLINE void run(const half *input, const half *weights, half *output) {
  constexpr int Stride = Width + Padding;
  extern __shared__ __align__(128) half mlpShared[];
  half *activations = mlpShared, *layerWeights = mlpShared + BlockRows * Stride;
  int warp = threadIdx.x / 32;
  int warpRow = warp / (Width / WarpColumns) * WarpRows;
  int warpColumn = warp % (Width / WarpColumns) * WarpColumns;

  copyTile<BlockRows, Width, Threads>(activations, Stride, input + blockIdx.x * BlockRows * Width,
                                      Width);
  for (int layer = 0; layer < Layers; layer++) {
    copyTile<Width, Width, Threads>(layerWeights, Stride, weights + layer * Width * Width, Width);
    commitCopies();
    waitForCopies<0>();
    __syncthreads();

    wmma::fragment<wmma::accumulator, 16, 16, 16, half> sums[WarpRows / 16][WarpColumns / 16];
    for (auto &row : sums)
      for (auto &sum : row)
        wmma::fill_fragment(sum, half(0.0f));
#pragma unroll
    for (int k = 0; k < Width; k += 16) {
      wmma::fragment<wmma::matrix_b, 16, 16, 16, half, col_major> b[WarpColumns / 16];
#pragma unroll
      for (int j = 0; j < WarpColumns / 16; j++)
        wmma::load_matrix_sync(b[j], layerWeights + (warpColumn + j * 16) * Stride + k, Stride);
#pragma unroll
      for (int i = 0; i < WarpRows / 16; i++) {
        wmma::fragment<wmma::matrix_a, 16, 16, 16, half, row_major> a;
        wmma::load_matrix_sync(a, activations + (warpRow + i * 16) * Stride + k, Stride);
#pragma unroll
        for (int j = 0; j < WarpColumns / 16; j++)
          wmma::mma_sync(sums[i][j], a, b[j], sums[i][j]);
      }
    }
    __syncthreads();

#pragma unroll
    for (int i = 0; i < WarpRows / 16; i++)
#pragma unroll
      for (int j = 0; j < WarpColumns / 16; j++) {
        for (int e = 0; e < sums[i][j].num_elements; e++)
          sums[i][j].x[e] = __hmax(sums[i][j].x[e], half(0.0f));
        wmma::store_matrix_sync(activations + (warpRow + i * 16) * Stride + warpColumn + j * 16,
                                sums[i][j], Stride, wmma::mem_row_major);
      }
  }
  __syncthreads();
  copyTile<BlockRows, Width, Threads, Staging::Int4>(output + blockIdx.x * BlockRows * Width, Width,
                                                     activations, Stride);
}

// Samples every seventh row.
INLINE void reference(const half *input, const half *weights, half *output, int rows) {
  forEachIndex(rows / 7, [&](int sample) {
    int row = sample * 7;
    half *values = output + row * Width;
    for (int layer = 0; layer < Layers; layer++) {
      float previous[Width];
#pragma unroll 1
      for (int i = 0; i < Width; i++)
        previous[i] = layer ? values[i] : input[row * Width + i];
#pragma unroll 1
      for (int unit = 0; unit < Width; unit++) {
        float sum = 0;
#pragma unroll 1
        for (int i = 0; i < Width; i++)
          sum += previous[i] * float(weights[(layer * Width + unit) * Width + i]);
        values[unit] = fmaxf(sum, 0);
      }
    }
  });
}

constexpr Launch launch(Setting setting, unsigned padding) {
  unsigned rows = setting == SettingSmall ? 1 << 14 : 1 << 19;
  constexpr float KeepsVariance = 0.2165f; // sqrt(6 / Width)
  return {.setting = setting,
          .grid = {rows / BlockRows, 1, 1},
          .block = {Threads, 1, 1},
          .sharedBytes = unsigned((BlockRows + Width) * (Width + padding) * sizeof(half)),
          .operations = 2.0 * rows * Width * Width * Layers,
          .tolerance = 1e-2f,
          .arguments = {matrix<half>(RoleInput, rows, Width),
                        matrix<half>(RoleInput, Layers * Width, Width, KeepsVariance),
                        matrix<half>(RoleOutput, rows, Width), int32(rows)}};
}

} // namespace mlp

#define MLP(name, padding)                                                                         \
  KERNEL __launch_bounds__(mlp::Threads, 2)                                                        \
      name(const half *input, const half *weights, half *output, int) {                            \
    mlp::run<padding>(input, weights, output);                                                     \
  }                                                                                                \
  KERNEL name##_reference(const half *input, const half *weights, half *output, int rows) {        \
    mlp::reference(input, weights, output, rows);                                                  \
  }                                                                                                \
  LAUNCHES(name, mlp::launch(SettingSmall, padding), mlp::launch(SettingLarge, padding))
