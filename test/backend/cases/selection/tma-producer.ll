; A by-value tensor map is prefetched once and read in place; neither destination is converted.
; RUN: %compile -o "%t"
; RUN: FileCheck "%s" --input-file "%t" --implicit-check-not='{{__local_depot|cvta.shared|cvta.to.shared|\.tensormap}}'
; RUN: %if ptxas-isa-8.6 %{ %ptxas-verify -arch=sm_90a < "%t" %}

target triple = "nvptx64-nvidia-cuda"

@ring = internal addrspace(3) global [4 x [2048 x i8]] poison, align 128
@filled = internal addrspace(3) global i64 poison, align 8

; CHECK: prefetch{{(.param)?}}.tensormap
; CHECK: cp.async.bulk.tensor.2d.shared::cta.global
; CHECK: cp.async.bulk.tensor.2d.shared::cluster.global.{{.*}}multicast::cluster
define ptx_kernel void @produce(ptr byval([16 x i64]) align 64 %map, i64 %slot, i32 %x, i32 %y, i16 %blocks) {
  call void @llvm.nvvm.prefetch.tensormap.p0(ptr %map)
  %a = getelementptr [2048 x i8], ptr addrspacecast (ptr addrspace(3) @ring to ptr), i64 %slot
  %b = getelementptr i8, ptr %a, i64 1024
  %own = addrspacecast ptr %a to ptr addrspace(7)
  %all = addrspacecast ptr %b to ptr addrspace(7)
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.tile.2d(ptr addrspace(7) %own, ptr addrspace(3) @filled, ptr %map, i32 %x, i32 %y, i16 0, i64 0, i1 false, i1 false, i32 0)
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.tile.2d(ptr addrspace(7) %all, ptr addrspace(3) @filled, ptr %map, i32 %y, i32 %x, i16 %blocks, i64 0, i1 true, i1 false, i32 0)
  ret void
}
