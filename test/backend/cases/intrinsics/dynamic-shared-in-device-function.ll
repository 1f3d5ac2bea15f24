; A device function clears a tile of dynamic shared memory, which was declared as halves.
; RUN: %compile -o "%t"
; RUN: FileCheck "%s" --input-file "%t" --implicit-check-not=cvta
; RUN: %if ptxas-isa-8.6 %{ %ptxas-verify -arch=sm_90a < "%t" %}

target triple = "nvptx64-nvidia-cuda"

; CHECK: .extern .shared .align {{16|32|64|128}} .b8 pool[]
@pool = external addrspace(3) global [0 x half], align 2

; CHECK: wmma.store.d.{{.*}}.shared.f16
define void @clear(i64 %warp) {
  %tile = getelementptr [256 x half], ptr addrspacecast (ptr addrspace(3) @pool to ptr), i64 %warp
  call void @llvm.nvvm.wmma.m16n16k16.store.d.row.f16.p0(ptr %tile, <2 x half> zeroinitializer, <2 x half> zeroinitializer, <2 x half> zeroinitializer, <2 x half> zeroinitializer)
  ret void
}
