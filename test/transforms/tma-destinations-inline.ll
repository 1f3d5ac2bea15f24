; RUN: %ptx-native %s | FileCheck %s
target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [8192 x i8] undef, align 128

; CHECK-LABEL: @loads(
; CHECK: "cp.async.bulk.tensor.1d.shared::cta.global.mbarrier::complete_tx::bytes [$0], [$1, {0}], [$2];"
; CHECK: "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [$0], [$1], 16, [$2];"
; A multicast, an offset of unknown origin, one from mapa, and one moved to another rank by hand.
; CHECK-COUNT-4: "cp.async.bulk.shared::cluster.global
define void @loads(ptr %source, i32 %barrier, i32 %unknown) "target-features"="+ptx86" {
  %own = ptrtoint ptr addrspace(3) @tile to i32
  call void asm sideeffect "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [$0], [$1, {0}], [$2];", "r,l,r"(i32 %own, ptr %source, i32 %barrier)
  call void asm sideeffect "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [$0], [$1], 16, [$2];", "r,l,r"(i32 %own, ptr %source, i32 %barrier)
  call void asm sideeffect "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [$0], [$1], 16, [$2], 3;", "r,l,r"(i32 %own, ptr %source, i32 %barrier)
  call void asm sideeffect "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [$0], [$1], 16, [$2];", "r,l,r"(i32 %unknown, ptr %source, i32 %barrier)
  %remote = call i32 asm "mapa.shared::cluster.u32 $0, $1, 1;", "=r,r"(i32 %own)
  call void asm sideeffect "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [$0], [$1], 16, [$2];", "r,l,r"(i32 %remote, ptr %source, i32 %barrier)
  %peer = xor i32 %own, 16777216
  call void asm sideeffect "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [$0], [$1], 16, [$2];", "r,l,r"(i32 %peer, ptr %source, i32 %barrier)
  ret void
}
