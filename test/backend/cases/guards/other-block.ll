; What mapa returns is in another block, for a store and for a bulk copy.
; RUN: %compile -o "%t"
; RUN: FileCheck "%s" --input-file "%t" --implicit-check-not='{{st.shared\.|shared::cta}}'
; RUN: %if ptxas-isa-8.6 %{ %ptxas-verify -arch=sm_90a < "%t" %}

target triple = "nvptx64-nvidia-cuda"

@inbox = internal addrspace(3) global [256 x i8] poison, align 128

; CHECK: mapa
; CHECK: st.{{(shared::cluster.)?}}b32
; CHECK: cp.async.bulk.shared::cluster.global
define ptx_kernel void @send(ptr addrspace(1) %from, ptr addrspace(3) %barrier, i32 %peer) {
  %remote = call ptr @llvm.nvvm.mapa(ptr addrspacecast (ptr addrspace(3) @inbox to ptr), i32 %peer)
  store i32 1, ptr %remote
  %payload = getelementptr i8, ptr %remote, i64 128
  %to = addrspacecast ptr %payload to ptr addrspace(7)
  call void @llvm.nvvm.cp.async.bulk.global.to.shared.cluster(ptr addrspace(7) %to, ptr addrspace(3) %barrier, ptr addrspace(1) %from, i32 128, i16 0, i64 0, i1 false, i1 false)
  ret void
}
