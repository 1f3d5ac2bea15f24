// Runs what the patches change on an sm_90 GPU and compares the results with the host's.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <mma.h>
#include <numeric>
#include <vector>

using SharedPointer = __attribute__((address_space(3))) void *;
using ClusterPointer = __attribute__((address_space(7))) void *;
// CUtensorMap's alignment depends on the compiler that reads the header.
struct alignas(64) TensorMap {
  uint64_t words[16];
};

// clang has no builtins for these intrinsics.
__device__ void tma_load(ClusterPointer to, SharedPointer barrier, const void *map, int x,
                         short blocks, long hint, bool multicast, bool use_hint,
                         int group) asm("llvm.nvvm.cp.async.bulk.tensor.g2s.tile.1d");
__device__ void prefetch_map(const void *map) asm("llvm.nvvm.prefetch.tensormap.p0");
__device__ ClusterPointer map_to_block(SharedPointer,
                                       int rank) asm("llvm.nvvm.mapa.shared.cluster");

constexpr int cluster_size = 4, blocks = 2 * cluster_size, box = 32;

struct ClusterResult {
  int same_address, stored, own[box], everyones[cluster_size][box];
};

// Every address below is a shared one cast to shared::cluster, which must mean this block.
__global__ void cluster(TensorMap map, ClusterResult *results) {
  __shared__ alignas(128) int own[box], everyones[cluster_size][box];
  __shared__ int64_t barrier;
  __shared__ volatile int cell;
  const int block = int(blockIdx.x), rank = __nvvm_read_ptx_sreg_cluster_ctarank();
  ClusterResult &result = results[block];

  ClusterPointer volatile cast = (ClusterPointer)(void *)&cell;
  result.same_address = cast == map_to_block((SharedPointer)&cell, rank);
  *(volatile __attribute__((address_space(7))) int *)cast = block;

  prefetch_map(&map);
  __nvvm_mbarrier_init(&barrier, 1);
  const unsigned barrier_address = __cvta_generic_to_shared(&barrier);
  asm volatile("fence.proxy.async;"
               "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier_address),
               "n"(sizeof own + sizeof everyones)
               : "memory");
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
  result.stored = cell;

  tma_load((ClusterPointer)(void *)own, (SharedPointer)&barrier, &map, block * box, 0, 0, false,
           false, 0);
  tma_load((ClusterPointer)(void *)everyones[rank], (SharedPointer)&barrier, &map, block * box,
           (1 << cluster_size) - 1, 0, true, false, 0);
  // Bounded, so that a copy to the wrong block fails the check instead of hanging.
  for (int tries = 0, done = 0; !done && tries < 1000; tries++)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0, 1000000;"
                 "selp.b32 %0, 1, 0, p; }"
                 : "=r"(done)
                 : "r"(barrier_address)
                 : "memory");
  __builtin_memcpy(result.own, own, sizeof own);
  __builtin_memcpy(result.everyones, everyones, sizeof everyones);
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

constexpr int lane = 2048, lanes = 7;

template <int size, int alignment>
__host__ __device__ void move_bytes(unsigned char *memory, int variable_size, int byte) {
  auto at = [=](int index, int offset = 0) {
    return __builtin_assume_aligned(memory + index * lane + (1 + offset) * alignment, alignment);
  };
  __builtin_memcpy(at(1), at(0), size);
  __builtin_memcpy(at(2), at(0), variable_size);
  __builtin_memset(at(3), byte, size);
  __builtin_memmove(at(4, 1), at(4), size);
  __builtin_memmove(at(5), at(5, 1), size);
  __builtin_memmove(at(6, 1), at(6), variable_size);
}

template <int size, int alignment>
__global__ void copies(unsigned char *memory, int variable_size, int byte) {
  move_bytes<size, alignment>(memory, variable_size, byte);
}

// `before` would leave the tile at an odd multiple of two, had its alignment not been raised.
template <int stride, bool round_up> __global__ void square(const half *in, float *out) {
  using namespace nvcuda::wmma;
  __shared__ volatile half before[1];
  __shared__ half storage[16 * stride + 64];
  before[0] = in[0];
  half *tile = round_up ? __builtin_align_up(&storage[0], 64) + 16 : storage;
  for (unsigned i = threadIdx.x; i < 256; i += 32)
    tile[i / 16 * stride + i % 16] = in[i];
  __syncthreads();
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, row_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  load_matrix_sync(a, tile, stride);
  load_matrix_sync(b, tile, stride);
  fill_fragment(c, 0);
  mma_sync(c, a, b, c);
  store_matrix_sync(out, c, 16, mem_row_major);
}

static int passed, failed;

static void require(int status, const char *what) {
  if (status != 0) {
    fprintf(stderr, "%s: CUDA error %d, after %d checks\n", what, status, passed + failed);
    exit(1);
  }
}

static void report(bool right, const char *what, int first, int second) {
  ++(right ? passed : failed);
  if (!right)
    printf("wrong: %s %d %d\n", what, first, second);
}

template <class T> struct Mirrored : std::vector<T> {
  T *device = nullptr;
  explicit Mirrored(size_t count) : std::vector<T>(count) {
    require(cudaMalloc(&device, bytes()), "allocate");
  }
  ~Mirrored() { cudaFree(device); }
  size_t bytes() const { return this->size() * sizeof(T); }
  T *upload() {
    require(cudaMemcpy(device, this->data(), bytes(), cudaMemcpyHostToDevice), "upload");
    return device;
  }
  void download(const char *kernel) {
    require(cudaGetLastError(), kernel);
    require(cudaMemcpy(this->data(), device, bytes(), cudaMemcpyDeviceToHost), kernel);
  }
};

static void check_cluster() {
  Mirrored<int> source(blocks * box);
  std::iota(source.begin(), source.end(), 1000);
  TensorMap map;
  const cuuint64_t size = source.size(), no_stride = 0;
  const cuuint32_t box_size = box, step = 1;
  require(cuTensorMapEncodeTiled(reinterpret_cast<CUtensorMap *>(&map),
                                 CU_TENSOR_MAP_DATA_TYPE_INT32, 1, source.upload(), &size,
                                 &no_stride, &box_size, &step, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                 CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                 CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
          "encode the tensor map");
  Mirrored<ClusterResult> results(blocks);
  // clang 22 drops __cluster_dims__ for NVPTX, so the launch has to ask for the cluster.
  cudaLaunchAttribute shape{};
  shape.id = cudaLaunchAttributeClusterDimension;
  shape.val.clusterDim = {cluster_size, 1, 1};
  cudaLaunchConfig_t launch{};
  launch.gridDim = blocks;
  launch.blockDim = 1;
  launch.attrs = &shape;
  launch.numAttrs = 1;
  require(cudaLaunchKernelEx(&launch, cluster, map, results.upload()), "launch the cluster");
  results.download("cluster");
  for (int block = 0; block < blocks; block++) {
    const ClusterResult &result = results[block];
    const int rank = block % cluster_size;
    report(result.same_address, "cast differs from mapa: block, rank", block, rank);
    report(result.stored == block, "store through the cast: block, rank", block, rank);
    report(!memcmp(result.own, &source[block * box], sizeof result.own),
           "own-block load: block, rank", block, rank);
    report(!memcmp(result.everyones, &source[(block - rank) * box], sizeof result.everyones),
           "multicast load: block, rank", block, rank);
  }
}

template <int size, int alignment> static void check_copy() {
  Mirrored<unsigned char> memory(lanes * lane);
  for (size_t i = 0; i < memory.size(); i++)
    memory[i] = i % 251;
  copies<size, alignment><<<1, 1>>>(memory.upload(), size, 0xA7);
  std::vector<unsigned char> expected = memory;
  move_bytes<size, alignment>(expected.data(), size, 0xA7);
  memory.download("copies");
  report(expected == memory, "copies: size, alignment", size, alignment);
}

template <int... sizes> static void check_copies() {
  ((check_copy<sizes, 1>(), check_copy<sizes, 2>(), check_copy<sizes, 4>(), check_copy<sizes, 8>(),
    check_copy<sizes, 16>()),
   ...);
}

template <int stride, bool round_up> static void check_square() {
  auto element = [](int row, int column) { return float((3 * row + column) % 7 - 3); };
  Mirrored<half> in(256);
  Mirrored<float> out(256);
  std::vector<float> expected(256);
  for (int i = 0; i < 256; i++) {
    in[i] = element(i / 16, i % 16);
    for (int k = 0; k < 16; k++)
      expected[i] += element(i / 16, k) * element(k, i % 16);
  }
  square<stride, round_up><<<1, 32>>>(in.upload(), out.upload());
  out.download("square");
  report(expected == out, "WMMA: stride, rounded up", stride, round_up);
}

int main() {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  check_copies<15, 16, 31, 48, 100, 127, 128, 143, 1034>();
  check_square<16, false>();
  check_square<24, true>();
  check_cluster();
  check_square<20, false>();
  printf("%d passed, %d failed\n", passed, failed);
  return failed != 0;
}
