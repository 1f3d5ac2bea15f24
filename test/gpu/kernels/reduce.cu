// A TMA reduction adds once for each thread that issues it, so that number must never change.
#include "rows.cuh"

INLINE void addRow(const CUtensorMap *map, const int *row) {
  asm volatile("cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.tile.bulk_group"
               " [%0, {%1, %2}], [%3];" ::"l"(map),
               "r"(0), "r"(blockIdx.x), "r"(sharedAddress(row))
               : "memory");
}

#define REDUCE(name, guard, issuers, ...)                                                          \
  KERNEL name(const __grid_constant__ CUtensorMap map, const int *in) {                            \
    const int *row = stageRow(in);                                                                 \
    if (guard) {                                                                                   \
      addRow(&map, row);                                                                           \
      finishStores();                                                                              \
    }                                                                                              \
  }                                                                                                \
  KERNEL name##_reference(int *sums, const int *in) {                                              \
    forEachElement([&](int i) { sums[i] += (issuers) * in[i]; });                                  \
  }                                                                                                \
  LAUNCHES(name, withBlock(__VA_ARGS__, rowsLaunch(rowsMap(RoleUpdated),                           \
                                                   matrix<int>(RoleInput, Rows, Columns))))

REDUCE(reduce_thread0, threadIdx.x == 0, 1, {64, 1, 1});
REDUCE(reduce_elected, isIssuer<Issuer::Elected>(), 1, {64, 1, 1});
REDUCE(reduce_elected_in_each_warp, electOne(), 2, {64, 1, 1});
REDUCE(reduce_whole_warp, threadIdx.x < 32, 32, {64, 1, 1});
REDUCE(reduce_thread0_of_each_line, threadIdx.x == 0, 8, {8, 8, 1});
REDUCE(reduce_elected_2d, isIssuer<Issuer::Elected>(), 2, {16, 4, 1});
