; Each thread stores a tile of its own, so no single thread may stand for the rest.
; RUN: %compile -o "%t"
; RUN: FileCheck "%s" --input-file "%t" --implicit-check-not=elect.sync
; RUN: %if ptxas-isa-8.6 %{ %ptxas-verify -arch=sm_90a < "%t" %}

target triple = "nvptx64-nvidia-cuda"

@rows = internal addrspace(3) global [32 x [128 x i8]] poison, align 128

; CHECK: cp.async.bulk.tensor.1d.global.shared::cta
define ptx_kernel void @scatter(ptr %map) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %row = getelementptr [128 x i8], ptr addrspace(3) @rows, i32 %thread
  call void @llvm.nvvm.cp.async.bulk.tensor.s2g.tile.1d(ptr addrspace(3) %row, ptr %map, i32 %thread, i64 0, i1 false)
  ret void
}
