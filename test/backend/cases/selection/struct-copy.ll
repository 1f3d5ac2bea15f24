; Assigning two int4s is two vector loads and two vector stores.
; RUN: %compile -o "%t"
; RUN: FileCheck "%s" --input-file "%t" --implicit-check-not='{{(ld|st)\.(global|shared)}}'
; RUN: %if ptxas-isa-8.6 %{ %ptxas-verify -arch=sm_90a < "%t" %}

target triple = "nvptx64-nvidia-cuda"

@staging = addrspace(3) global [32 x [8 x i32]] poison, align 16

; CHECK-DAG: ld.global{{(.nc)?}}.{{v4.b32|v2.b64}}
; CHECK-DAG: ld.global{{(.nc)?}}.{{v4.b32|v2.b64}}
; CHECK-DAG: st.shared.{{v4.b32|v2.b64}}
; CHECK-DAG: st.shared.{{v4.b32|v2.b64}}
define ptx_kernel void @stage(ptr %in, i64 %lane) {
  %to = getelementptr [8 x i32], ptr addrspacecast (ptr addrspace(3) @staging to ptr), i64 %lane
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %to, ptr align 16 %in, i64 32, i1 false)
  ret void
}
