// Each block repeats one row down its part of a matrix, as eight 128-byte boxes a step.
#include "tma.cuh"

constexpr int Threads = 256, Boxes = 8, BoxColumns = Threads / Boxes, Blocks = 64;

template <Issuer Who> INLINE void repeatRow(const CUtensorMap *map, const int *rows, int steps) {
  __shared__ __align__(128) int row[Threads];
  row[threadIdx.x] = rows[blockIdx.x * Threads + threadIdx.x];
  fenceAsyncProxy();
  __syncthreads();

  for (int step = 0; step < steps; step++)
    if (isIssuer<Who>()) {
#pragma unroll
      for (int box = 0; box < Boxes; box++)
        storeBox(map, box * BoxColumns, blockIdx.x * steps + step, row + box * BoxColumns);
      commitStores();
    }
  // Shared memory must outlive the reads. A thread with no group returns at once.
  waitForStoreReads<0>();
}

constexpr Launch storeLaunch(Setting setting, unsigned steps) {
  Argument copies = matrix<int>(RoleOutput, Blocks * steps, Threads);
  return {.setting = setting,
          .grid = {Blocks, 1, 1},
          .block = {Threads, 1, 1},
          .arguments = {tensorMap(PassMapValue, copies, 1, BoxColumns),
                        matrix<int>(RoleInput, Blocks, Threads), int32(steps)}};
}

#define TMA_STORE(name, who)                                                                       \
  KERNEL name(const __grid_constant__ CUtensorMap map, const int *rows, int steps) {               \
    repeatRow<who>(&map, rows, steps);                                                             \
  }                                                                                                \
  KERNEL name##_reference(int *copies, const int *rows, int steps) {                               \
    forEachIndex(Blocks * steps * Threads,                                                         \
                 [&](int i) { copies[i] = rows[i / Threads / steps * Threads + i % Threads]; });   \
  }                                                                                                \
  LAUNCHES(name, storeLaunch(SettingSmall, 32), storeLaunch(SettingLarge, 256))

TMA_STORE(tma_store_elected, Issuer::Elected);
TMA_STORE(tma_store_thread0, Issuer::Thread0);
TMA_STORE(tma_store_warp0, Issuer::Warp0);
