// A tensor-core GEMM, C = A * B, that checks its own result on the GPU it finds.
#include <cstdio>
#include <cstdlib>
#include <mma.h>
#include <vector>

namespace wmma = nvcuda::wmma;

constexpr int Size = 256, Tile = 64, Warps = Tile / 16, Chunk = 8;
using SharedTile = half[Tile][Tile + Chunk];

static __device__ void stage(SharedTile &tile, const half *from) {
  for (unsigned i = threadIdx.x * Chunk; i < Tile * Tile; i += blockDim.x * Chunk)
    *reinterpret_cast<int4 *>(&tile[i / Tile][i % Tile]) =
        *reinterpret_cast<const int4 *>(from + i / Tile * Size + i % Tile);
}

// Each block makes a tile of C, and each warp sixteen rows of that tile.
extern "C" __global__ void gemm(const half *a, const half *b, float *c) {
  __shared__ __align__(32) SharedTile tileA, tileB;
  unsigned top = blockIdx.y * Tile, left = blockIdx.x * Tile, row = threadIdx.x / 32 * 16;

  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[Tile / 16];
  for (auto &sum : sums)
    wmma::fill_fragment(sum, 0.0f);

  for (int depth = 0; depth < Size; depth += Tile) {
    stage(tileA, a + top * Size + depth);
    stage(tileB, b + depth * Size + left);
    __syncthreads();
    for (int k = 0; k < Tile; k += 16) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> rows;
      wmma::load_matrix_sync(rows, &tileA[row][k], Tile + Chunk);
      for (int j = 0; j < Tile / 16; j++) {
        wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> columns;
        wmma::load_matrix_sync(columns, &tileB[k][j * 16], Tile + Chunk);
        wmma::mma_sync(sums[j], rows, columns, sums[j]);
      }
    }
    __syncthreads();
  }

  for (int j = 0; j < Tile / 16; j++)
    wmma::store_matrix_sync(c + (top + row) * Size + left + j * 16, sums[j], Size,
                            wmma::mem_row_major);
}

static void check(cudaError_t status) {
  if (status == cudaSuccess)
    return;
  std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

template <class T> static T *upload(const std::vector<T> &values) {
  T *device;
  check(cudaMalloc(&device, values.size() * sizeof(T)));
  check(cudaMemcpy(device, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return device;
}

int main() {
  // Small integers, so that every sum is exact.
  std::vector<half> a(Size * Size), b(Size * Size);
  std::vector<float> c(Size * Size);
  for (int i = 0; i < Size * Size; i++) {
    a[i] = half(i % 7 - 3);
    b[i] = half(i % 11 - 5);
  }

  float *result = upload(c);
  gemm<<<dim3(Size / Tile, Size / Tile), Warps * 32>>>(upload(a), upload(b), result);
  check(cudaGetLastError());
  check(cudaMemcpy(c.data(), result, c.size() * sizeof(float), cudaMemcpyDeviceToHost));

  int wrong = 0;
  for (int i = 0; i < Size * Size; i++) {
    float expected = 0;
    for (int k = 0; k < Size; k++)
      expected += float(a[i / Size * Size + k]) * float(b[k * Size + i % Size]);
    wrong += c[i] != expected;
  }
  std::printf("%d of %d elements are wrong\n", wrong, Size * Size);
  return wrong != 0;
}
