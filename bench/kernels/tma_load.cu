// Each block streams its rows of a matrix through a ring of stages and sums their columns.
#include "tma.cuh"

constexpr int Threads = 256, Stages = 4;

// A step fetches `Boxes` boxes side by side, which together have a column for each thread.
template <Issuer Who, int Boxes, int BoxRows>
INLINE void sumColumns(const CUtensorMap *map, int *sums, int steps) {
  constexpr int BoxColumns = Threads / Boxes;
  __shared__ __align__(128) int tiles[Stages][Boxes][BoxRows][BoxColumns];
  __shared__ uint64_t full[Stages];
  if (threadIdx.x == 0)
    for (uint64_t &barrier : full)
      initBarrier(&barrier, 1);
  __syncthreads();

  auto fetch = [&](int step) {
    if (isIssuer<Who>()) {
      int stage = step % Stages;
      arriveExpecting(&full[stage], sizeof tiles[stage]);
#pragma unroll
      for (int box = 0; box < Boxes; box++)
        loadBox(tiles[stage][box], map, box * BoxColumns, (blockIdx.x * steps + step) * BoxRows,
                &full[stage]);
    }
  };

  for (int step = 0; step < Stages; step++)
    fetch(step);
  int sum = 0;
  for (int step = 0; step < steps; step++) {
    waitForPhase(&full[step % Stages], step / Stages % 2);
    for (int row = 0; row < BoxRows; row++)
      sum += tiles[step % Stages][threadIdx.x / BoxColumns][row][threadIdx.x % BoxColumns];
    fenceAsyncProxy(); // a barrier alone lets the refill overtake these reads
    __syncthreads();
    if (step + Stages < steps)
      fetch(step + Stages);
  }
  sums[blockIdx.x * Threads + threadIdx.x] = sum;
}

constexpr Launch loadLaunch(Setting setting, unsigned blocks, unsigned steps, unsigned boxes,
                            unsigned boxRows) {
  Argument rows = matrix<int>(RoleInput, blocks * steps * boxRows, Threads);
  return {.setting = setting,
          .grid = {blocks, 1, 1},
          .block = {Threads, 1, 1},
          .arguments = {tensorMap(PassMapValue, rows, boxRows, Threads / boxes),
                        matrix<int>(RoleOutput, blocks, Threads), int32(steps), int32(blocks)}};
}

#define TMA_LOAD(name, who, boxes, boxRows, blocks, smallSteps, largeSteps)                        \
  KERNEL name(const __grid_constant__ CUtensorMap map, int *sums, int steps, int) {                \
    sumColumns<who, boxes, boxRows>(&map, sums, steps);                                            \
  }                                                                                                \
  KERNEL name##_reference(const int *rows, int *sums, int steps, int blockCount) {                 \
    referenceSums(rows, sums, (boxRows) * steps, blockCount);                                      \
  }                                                                                                \
  LAUNCHES(name, loadLaunch(SettingSmall, blocks, smallSteps, boxes, boxRows),                     \
           loadLaunch(SettingLarge, blocks, largeSteps, boxes, boxRows))

INLINE void referenceSums(const int *rows, int *sums, int rowsPerBlock, int blocks) {
  forEachIndex(blocks * Threads, [&](size_t i) {
    sums[i] = 0;
    for (int row = 0; row < rowsPerBlock; row++)
      sums[i] += rows[(i / Threads * rowsPerBlock + row) * Threads + i % Threads];
  });
}

// Issue-bound: eight 128-byte boxes a step, from a matrix that fits in L2.
TMA_LOAD(tma_load_thread0, Issuer::Thread0, 8, 1, 64, 32, 256);
TMA_LOAD(tma_load_elected, Issuer::Elected, 8, 1, 64, 32, 256);

// Bandwidth-bound: one 8 KiB box a step, from up to 1 GiB.
TMA_LOAD(tma_load_bandwidth, Issuer::Thread0, 1, 8, 4096, 4, 32);
