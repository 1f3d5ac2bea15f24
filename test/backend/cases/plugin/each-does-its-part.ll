; Only the plugin sees through the integer round-up; only the patches compile the constant tile.
; REQUIRES: plugin
; RUN: %compile -o "%t"
; RUN: FileCheck "%s" --input-file "%t"
; RUN: %if ptxas-isa-8.6 %{ %ptxas-verify -arch=sm_90a < "%t" %}

target triple = "nvptx64-nvidia-cuda"

@pool = external addrspace(3) global [0 x i8], align 16
@weights = addrspace(4) global [32 x double] zeroinitializer, align 32

; CHECK: wmma.load.b.sync.aligned.col.m8n8k4.f64
; CHECK: wmma.store.d.{{.*}}.shared.f64
define ptx_kernel void @both() {
  %start = ptrtoint ptr addrspacecast (ptr addrspace(3) @pool to ptr) to i64
  %past = add i64 %start, 255
  %rounded = and i64 %past, -256
  %tile = inttoptr i64 %rounded to ptr
  %b = call double @llvm.nvvm.wmma.m8n8k4.load.b.col.f64.p4(ptr addrspace(4) @weights)
  call void @llvm.nvvm.wmma.m8n8k4.store.d.row.f64.p0(ptr %tile, double %b, double %b)
  ret void
}
