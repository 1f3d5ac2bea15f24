; WMMA has no .const form, so the address is made generic.
; RUN: %compile -o "%t"
; RUN: FileCheck "%s" --input-file "%t"
; RUN: %if ptxas-isa-8.6 %{ %ptxas-verify -arch=sm_90a < "%t" %}

target triple = "nvptx64-nvidia-cuda"

@weights = addrspace(4) global [32 x double] zeroinitializer, align 32

; CHECK: cvta.const
; CHECK: wmma.load.b.sync.aligned.col.m8n8k4.f64
define double @weight() {
  %b = call double @llvm.nvvm.wmma.m8n8k4.load.b.col.f64.p4(ptr addrspace(4) @weights)
  ret double %b
}
