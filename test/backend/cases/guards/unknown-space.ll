; A tile that may be in either space, or whose address was read from memory, stays generic.
; RUN: %compile -o "%t"
; RUN: FileCheck "%s" --input-file "%t"
; RUN: %if ptxas-isa-8.6 %{ %ptxas-verify -arch=sm_90a < "%t" %}

target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [64 x double] poison, align 32

; CHECK-COUNT-2: wmma.store.d.sync.aligned.row.m8n8k4.f64
; CHECK: st.b32
define ptx_kernel void @either(ptr %out, ptr %table, i1 %spill) {
  %chosen = select i1 %spill, ptr %out, ptr addrspacecast (ptr addrspace(3) @tile to ptr)
  call void @llvm.nvvm.wmma.m8n8k4.store.d.row.f64.p0(ptr %chosen, double 1.0, double 1.0)
  %loaded = load ptr, ptr %table
  call void @llvm.nvvm.wmma.m8n8k4.store.d.row.f64.p0(ptr %loaded, double 2.0, double 2.0)
  store i32 0, ptr %loaded
  ret void
}
