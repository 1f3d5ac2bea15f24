; REQUIRES: llvm-ge-22
; RUN: %ptx-native %s | %llc -o %t.ptx
; RUN: FileCheck %s --implicit-check-not='cvta.{{(to.)?}}shared' < %t.ptx
; RUN: %ptxas %t.ptx
target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [8192 x i8] undef, align 128
@full = internal addrspace(3) global i64 undef, align 8

; CHECK-LABEL: .func own_block(
; CHECK: cp.async.bulk.tensor.2d.shared::cta.global.tile.mbarrier::complete_tx::bytes.L2::cache_hint [
; CHECK: cp.async.bulk.tensor.3d.shared::cta.global.im2col.mbarrier::complete_tx::bytes [
; CHECK: cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [
define void @own_block(ptr %map, ptr addrspace(1) %in, i32 %stage, i64 %hint) #0 {
  %generic = getelementptr inbounds [1024 x i8], ptr addrspacecast (ptr addrspace(3) @tile to ptr), i32 %stage
  %cast = addrspacecast ptr %generic to ptr addrspace(7)
  %to = getelementptr i8, ptr addrspace(7) %cast, i32 128
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.tile.2d(ptr addrspace(7) %to, ptr addrspace(3) @full, ptr %map, i32 1, i32 2, i16 0, i64 %hint, i1 false, i1 true, i32 0)
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.im2col.3d(ptr addrspace(7) %to, ptr addrspace(3) @full, ptr %map, i32 1, i32 2, i32 3, i16 4, i16 0, i64 0, i1 false, i1 false, i32 0)
  call void @llvm.nvvm.cp.async.bulk.global.to.shared.cluster(ptr addrspace(7) %to, ptr addrspace(3) @full, ptr addrspace(1) %in, i32 128, i16 0, i64 0, i1 false, i1 false)
  ret void
}

; CHECK-LABEL: .func other_blocks(
; CHECK: cp.async.bulk.tensor.1d.shared::cluster.global.tile.mbarrier::complete_tx::bytes.multicast::cluster [
; CHECK: cp.async.bulk.tensor.1d.shared::cluster.global.tile.mbarrier::complete_tx::bytes [
; CHECK: cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [
define void @other_blocks(ptr %map) #0 {
  %own = addrspacecast ptr addrspace(3) @tile to ptr addrspace(7)
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.tile.1d(ptr addrspace(7) %own, ptr addrspace(3) @full, ptr %map, i32 0, i16 3, i64 0, i1 true, i1 false, i32 0)
  %remote = call ptr addrspace(7) @llvm.nvvm.mapa.shared.cluster(ptr addrspace(3) @tile, i32 1)
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.tile.1d(ptr addrspace(7) %remote, ptr addrspace(3) @full, ptr %map, i32 0, i16 0, i64 0, i1 false, i1 false, i32 0)
  call void @llvm.nvvm.cp.async.bulk.shared.cta.to.cluster(ptr addrspace(7) %own, ptr addrspace(3) @full, ptr addrspace(3) @tile, i32 16)
  ret void
}

; CHECK-LABEL: .func older_ptx(
; CHECK: cp.async.bulk.tensor.1d.shared::cluster.global
define void @older_ptx(ptr %map) "target-features"="+ptx85" {
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.tile.1d(ptr addrspace(7) addrspacecast (ptr addrspace(3) @tile to ptr addrspace(7)), ptr addrspace(3) @full, ptr %map, i32 0, i16 0, i64 0, i1 false, i1 false, i32 0)
  ret void
}

attributes #0 = { "target-cpu"="sm_90a" "target-features"="+ptx88" }
