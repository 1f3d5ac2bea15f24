// Clusters of two blocks, where a shared address may belong to the other block.
#include "rows.cuh"

// The launch asks for the clusters, because clang 22 drops __cluster_dims__ for NVPTX.
constexpr Launch inPairs(Launch launch) {
  launch.clusterBlocks = 2;
  return launch;
}

INLINE void syncCluster() {
  asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" ::: "memory");
}

INLINE unsigned ownRank() { return blockIdx.x % 2; }

INLINE unsigned addressInOtherBlock(const void *pointer) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;"
      : "=r"(address)
      : "r"(sharedAddress(pointer)), "r"(1 - ownRank()));
  return address;
}

// `sourceRow` says which input row a block's output repeats.
#define DESCRIBE_PAIRED(name, sourceRow, input)                                                    \
  KERNEL name##_reference(const int *in, int *out) {                                               \
    forEachElement([&](int i) {                                                                    \
      int block = i / Columns;                                                                     \
      out[i] = in[(sourceRow) * Columns + i % Columns];                                            \
    });                                                                                            \
  }                                                                                                \
  LAUNCHES(name, inPairs(rowsLaunch(input, matrix<int>(RoleOutput, Rows, Columns))))

// Both blocks wait for a row, which `issue` asks for.
template <class Issue> INLINE void receiveRow(int *out, Issue issue) {
  __shared__ __align__(128) int row[Columns];
  uint64_t *full = blockBarrier(1);
  if (threadIdx.x == 0)
    arriveExpecting(full, RowBytes);
  syncCluster();
  if (threadIdx.x == 0)
    issue(row, full);
  waitForPhase(full, 0);
  storeElement(out, row[threadIdx.x]);
  syncCluster();
}

// A block other than the cluster's first, whose shared::cta window does not start the cluster's.
KERNEL cluster_own_block(const __grid_constant__ CUtensorMap map, int *out) {
  receiveRow(out, [&](int *row, uint64_t *full) { loadBox(row, &map, 0, blockIdx.x, full); });
}
DESCRIBE_PAIRED(cluster_own_block, block, rowsMap(RoleInput));

KERNEL cluster_multicast(const __grid_constant__ CUtensorMap map, int *out) {
  receiveRow(out, [&](int *row, uint64_t *full) {
    if (ownRank() == 1)
      asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                   ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(sharedAddress(row)),
                   "l"(&map), "r"(0), "r"(blockIdx.x), "r"(sharedAddress(full)), "h"(short(0b11))
                   : "memory");
  });
}
DESCRIBE_PAIRED(cluster_multicast, block | 1, rowsMap(RoleInput));

KERNEL cluster_load_into_other(const __grid_constant__ CUtensorMap map, int *out) {
  receiveRow(out, [&](int *row, uint64_t *full) {
    loadBox(addressInOtherBlock(row), &map, 0, blockIdx.x, addressInOtherBlock(full));
  });
}
DESCRIBE_PAIRED(cluster_load_into_other, block ^ 1, rowsMap(RoleInput));

// `locate` turns an address in this block's row into the one to read.
template <class Locate> INLINE void readAcross(const int *in, int *out, Locate locate) {
  const int *row = stageRow(in);
  syncCluster();
  storeElement(out, *locate(row + threadIdx.x));
  syncCluster();
}

KERNEL cluster_mapa(const int *in, int *out) {
  readAcross(in, out, [](const int *own) {
    return static_cast<const int *>(__nvvm_mapa(const_cast<int *>(own), 1 - ownRank()));
  });
}
DESCRIBE_PAIRED(cluster_mapa, block ^ 1, matrix<int>(RoleInput, Rows, Columns));

KERNEL cluster_mapa_or_own(const int *in, int *out) {
  readAcross(in, out, [](const int *own) {
    const int *other;
    asm("mapa.u64 %0, %1, %2;" : "=l"(other) : "l"(own), "r"(1 - ownRank()));
    return blockIdx.x % 4 < 2 ? other : own;
  });
}
DESCRIBE_PAIRED(cluster_mapa_or_own, block % 4 < 2 ? block ^ 1 : block,
                matrix<int>(RoleInput, Rows, Columns));
