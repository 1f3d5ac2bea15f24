; Rows of 20 bf16 values are not 16-byte aligned, and the shared form would trap.
; RUN: %compile -o "%t"
; RUN: FileCheck "%s" --input-file "%t"
; RUN: %if ptxas-isa-8.6 %{ %ptxas-verify -arch=sm_90a < "%t" %}

target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [8 x [20 x i16]] poison, align 32

; CHECK: wmma.load.a.sync.aligned.row.m8n32k16.bf16
define {i32, i32} @padded_by_four() {
  %a = call {i32, i32} @llvm.nvvm.wmma.m8n32k16.load.a.row.stride.bf16.p0(ptr addrspacecast (ptr addrspace(3) @tile to ptr), i32 20)
  ret {i32, i32} %a
}
