#include "tile.cuh"

using namespace nvcuda::wmma;

__device__ void multiplyTiles(const half *a, const half *b, unsigned stride, float *c) {
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, row_major> right;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0.0f);
  load_matrix_sync(left, a, stride);
  load_matrix_sync(right, b, stride);
  mma_sync(sum, left, right, sum);
  store_matrix_sync(c, sum, 16, mem_row_major);
}
