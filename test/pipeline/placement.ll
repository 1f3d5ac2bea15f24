; The pass puts itself into every standard pipeline, and leaves other targets alone.
; RUN: %opt -passes='default<O0>' -S %s | FileCheck %s
; RUN: %opt -passes='default<O3>' -S %s | FileCheck %s
; RUN: %opt -passes='lto<O2>' -S %s | FileCheck %s
; RUN: %opt -passes='thinlto<O2>' -S %s | FileCheck %s
; RUN: sed 's/nvptx64-nvidia-cuda/x86_64-unknown-linux-gnu/' %s > %t.host.ll
; RUN: opt -S %t.host.ll -o %t.stock
; RUN: %ptx-native %t.host.ll | diff - %t.stock
target triple = "nvptx64-nvidia-cuda"

@barrier = internal addrspace(3) global i64 undef

; CHECK: call void @llvm.nvvm.mbarrier.init.shared(ptr addrspace(3) {{.*}}@barrier, i32 1)
define void @initialise() {
  call void @llvm.nvvm.mbarrier.init(ptr addrspacecast (ptr addrspace(3) @barrier to ptr), i32 1)
  ret void
}
