; Operations that only LLVM 22 has all of.
; REQUIRES: llvm-ge-22
; RUN: %ptx-native %s | llc -mcpu=sm_100a -mattr=+ptx88 | FileCheck %s
target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [1024 x i8] undef, align 128
@map = addrspace(4) global [128 x i8] zeroinitializer, align 64

; CHECK-LABEL: .entry known(
; CHECK: prefetch.global.L1
; CHECK: prefetch.local.L2
; CHECK: applypriority.global.L2::evict_normal
; CHECK: discard.global.L2
; CHECK: prefetch.const.tensormap
; CHECK-NOT: prefetch
; CHECK: tensormap.replace.tile.rank.shared::cta
; CHECK: st.bulk.shared::cta
; CHECK: tcgen05.alloc.cta_group::1.sync.aligned.shared::cta
; CHECK: tcgen05.commit.cta_group::2.mbarrier::arrive::one.shared::cluster.multicast::cluster
; CHECK: mapa.shared::cluster
; CHECK: st.shared::cluster
define ptx_kernel void @known(ptr %global) {
  %slot = alloca [32 x i8]
  %shared = addrspacecast ptr addrspace(3) @tile to ptr
  call void @llvm.nvvm.prefetch.L1(ptr %global)
  call void @llvm.nvvm.prefetch.L2(ptr %slot)
  call void @llvm.nvvm.applypriority.L2.evict.normal(ptr %global, i64 128)
  call void @llvm.nvvm.discard.L2(ptr %global, i64 128)
  call void @llvm.nvvm.prefetch.tensormap.p0(ptr addrspacecast (ptr addrspace(4) @map to ptr))
  call void @llvm.nvvm.tensormap.replace.rank.p0(ptr %shared, i32 1)
  call void @llvm.nvvm.st.bulk(ptr %shared, i64 128, i64 0)
  call void @llvm.nvvm.tcgen05.alloc.cg1(ptr %shared, i32 32)
  call void @llvm.nvvm.tcgen05.commit.mc.cg2(ptr %shared, i16 3)
  %remote = call ptr @llvm.nvvm.mapa(ptr %shared, i32 1)
  store i32 1, ptr %remote
  ret void
}

; These have no form for the space they are given.
; CHECK-LABEL: .entry mismatched(
; CHECK: prefetch.L1
; CHECK: st.bulk [
define ptx_kernel void @mismatched(ptr %global) {
  call void @llvm.nvvm.prefetch.L1(ptr addrspacecast (ptr addrspace(3) @tile to ptr))
  call void @llvm.nvvm.st.bulk(ptr %global, i64 128, i64 0)
  ret void
}
