// In a 2-D or 3-D block, `threadIdx.x == 0` holds for one thread in each line of the block, and
// several lines may share a warp. Each of those threads must still issue its own operation.
#include "rows.cuh"

constexpr int MaxLines = 64;

INLINE int lineCount() { return blockDim.y * blockDim.z; }
INLINE int ownLine() { return threadIdx.z * blockDim.y + threadIdx.y; }

// Each line fetches a different row, and each thread sums a column.
INLINE void sumRowsOfLines(const CUtensorMap *map, int *out) {
  __shared__ __align__(128) int rows[MaxLines][Columns];
  uint64_t *full = blockBarrier(lineCount());
  if (threadIdx.x == 0) {
    arriveExpecting(full, RowBytes);
    loadBox(rows[ownLine()], map, 0, blockIdx.x + ownLine(), full);
  }
  waitForPhase(full, 0);
  int sum = 0;
  for (int line = 0; line < lineCount(); line++)
    sum += rows[line][ownColumn() % Columns];
  if (ownColumn() < Columns)
    storeElement(out, sum);
}

#define LINES_LOAD(name, x, y, z)                                                                  \
  KERNEL name(const __grid_constant__ CUtensorMap map, int *out) { sumRowsOfLines(&map, out); }    \
  KERNEL name##_reference(const int *in, int *out) {                                               \
    forEachElement([&](int i) {                                                                    \
      out[i] = 0;                                                                                  \
      for (int line = 0; line < (y) * (z); line++)                                                 \
        out[i] += in[i + line * Columns];                                                          \
    });                                                                                            \
  }                                                                                                \
  LAUNCHES(name, withBlock({x, y, z}, rowsLaunch(rowsMap(RoleInput, Rows + MaxLines),              \
                                                 matrix<int>(RoleOutput, Rows, Columns))))

LINES_LOAD(lines_load_64x1, 64, 1, 1);
LINES_LOAD(lines_load_32x2, 32, 2, 1);
LINES_LOAD(lines_load_8x8, 8, 8, 1);
LINES_LOAD(lines_load_1x64, 1, 64, 1);
LINES_LOAD(lines_load_4x4x4, 4, 4, 4);
LINES_LOAD(lines_load_12x7, 12, 7, 1); // lines straddle warps, and the last warp is not full

// Every line asks for the same row, and the barrier counts the bytes of every request.
KERNEL lines_load_same_row(const __grid_constant__ CUtensorMap map, int *out) {
  __shared__ __align__(128) int row[Columns];
  uint64_t *full = blockBarrier(lineCount());
  if (threadIdx.x == 0) {
    arriveExpecting(full, RowBytes);
    loadBox(row, &map, 0, blockIdx.x, full);
  }
  waitForPhase(full, 0);
  storeElement(out, row[ownColumn()]);
}
KERNEL lines_load_same_row_reference(const int *in, int *out) {
  forEachElement([&](int i) { out[i] = in[i]; });
}
LAUNCHES(lines_load_same_row,
         withBlock({8, 8, 1},
                   rowsLaunch(rowsMap(RoleInput), matrix<int>(RoleOutput, Rows, Columns))));

// Each of eight lines stores the block's row to a different place.
KERNEL lines_store(const __grid_constant__ CUtensorMap map, const int *in) {
  const int *row = stageRow(in);
  if (threadIdx.x == 0) {
    storeBox(&map, 0, ownLine() * Rows + blockIdx.x, row);
    finishStores();
  }
}
KERNEL lines_store_reference(int *out, const int *in) {
  forEachIndex(8 * Rows * Columns, [&](int i) { out[i] = in[i % (Rows * Columns)]; });
}
LAUNCHES(lines_store, withBlock({8, 8, 1}, rowsLaunch(rowsMap(RoleOutput, 8 * Rows),
                                                      matrix<int>(RoleInput, Rows, Columns))));
