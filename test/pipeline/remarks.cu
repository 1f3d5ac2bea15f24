// REQUIRES: cuda
// RUN: %clang-cuda -Rpass=ptx-native -Rpass-missed=ptx-native %s -o %t.ptx 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=remark:
// RUN: %clang-cuda %s -o %t.ptx 2>&1 | FileCheck %s --check-prefix=QUIET
// RUN: FileCheck %s --check-prefix=PTX < %t.ptx
// QUIET-NOT: remark:

struct alignas(64) Map {
  long words[16];
};

// PTX-LABEL: .entry kernel(
// PTX-NOT: __local_depot
// PTX: cvta.param
extern "C" __global__ void kernel(Map map, long **table) {
  __shared__ long barrier;
  // CHECK-DAG: remarks.cu:[[@LINE+1]]:{{.*}} remark: mbarrier.init now addresses shared memory
  __nvvm_mbarrier_init(&barrier, 1);
  // CHECK-DAG: remarks.cu:[[@LINE+1]]:{{.*}} remark: store left generic: the pointer is loaded
  **table = 1;
  // CHECK-DAG: remarks.cu:[[@LINE+1]]:{{.*}} remark: tensor map stays in param space
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
}

extern "C" __global__ void on_the_stack(const Map *map) {
  const Map copy = *map;
  // CHECK-DAG: remarks.cu:[[@LINE-1]]:{{.*}} remark: memcpy of 128 bytes now moves 16 at a time
  // QUIET: remarks.cu:[[@LINE+2]]:{{.*}} warning: ptx-native: this tensor map is in local
  // CHECK-DAG: remarks.cu:[[@LINE+1]]:{{.*}} warning: ptx-native: this tensor map is in local
  asm volatile("prefetch.tensormap [%0];" ::"l"(&copy) : "memory");
}
