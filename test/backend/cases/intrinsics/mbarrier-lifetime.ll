; Every operation on a barrier has a shared form under another name.
; RUN: %compile -o "%t"
; RUN: FileCheck "%s" --input-file "%t" --implicit-check-not=cvta.shared
; RUN: %if ptxas-isa-8.6 %{ %ptxas-verify -arch=sm_90a < "%t" %}

target triple = "nvptx64-nvidia-cuda"

@barriers = internal addrspace(3) global [4 x i64] poison, align 8

; CHECK: mbarrier.init.shared
; CHECK: mbarrier.arrive.shared
; CHECK: mbarrier.test_wait.shared
; CHECK: mbarrier.inval.shared
define ptx_kernel void @rendezvous(i64 %stage) {
entry:
  %barrier = getelementptr i64, ptr addrspacecast (ptr addrspace(3) @barriers to ptr), i64 %stage
  call void @llvm.nvvm.mbarrier.init(ptr %barrier, i32 1)
  %phase = call i64 @llvm.nvvm.mbarrier.arrive(ptr %barrier)
  br label %wait
wait:
  %ready = call i1 @llvm.nvvm.mbarrier.test.wait(ptr %barrier, i64 %phase)
  br i1 %ready, label %done, label %wait
done:
  call void @llvm.nvvm.mbarrier.inval(ptr %barrier)
  ret void
}
