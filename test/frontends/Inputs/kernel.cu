#include "tile.cuh"

extern "C" __global__ void square(const half *in, float *out) {
  __shared__ __align__(32) half tile[16][24];
  for (unsigned i = threadIdx.x; i < 256; i += blockDim.x)
    tile[i / 16][i % 16] = in[i];
  __syncthreads();
  multiplyTiles(tile[0], tile[0], 24, out);
}

int main() { square<<<1, 32>>>(nullptr, nullptr); }
