// clang's back end has read a kernel's annotations before the plugin adds to them.
// REQUIRES: cuda
// RUN: %clang-cuda -gline-tables-only %s -o %t.ptx
// RUN: FileCheck %s --implicit-check-not=__local_depot < %t.ptx
// RUN: %ptxas %t.ptx
struct alignas(64) Map {
  long words[16];
};

// CHECK-LABEL: .entry first(
// CHECK: .maxntid 64
// CHECK: cvta.param
extern "C" __global__ __launch_bounds__(64) void first(Map map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
}

// CHECK-LABEL: .entry second(
// CHECK: .maxntid 128
// CHECK: cvta.param
extern "C" __global__ __launch_bounds__(128) void second(int /*unused*/, Map map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
}
