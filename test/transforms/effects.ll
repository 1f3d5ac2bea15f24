; Without `convergent`, the optimiser sinks the load under the branch, where one lane runs it.
; RUN: %opt -passes='default<O2>' -S %s | FileCheck %s
target triple = "nvptx64-nvidia-cuda"

define internal i32 @first_element(ptr %tile) noinline nounwind willreturn {
  %f = call { i32, i32 } @llvm.nvvm.wmma.m16n16k16.load.a.row.s8.p0(ptr %tile)
  %element = extractvalue { i32, i32 } %f, 0
  ret i32 %element
}

; CHECK-LABEL: @kernel(
; CHECK: @llvm.nvvm.wmma
; CHECK: @first_element
; CHECK: br i1
define ptx_kernel void @kernel(ptr noalias %tile, ptr noalias %out) {
  %f = call { i32, i32 } @llvm.nvvm.wmma.m16n16k16.load.a.row.s8.p0(ptr %tile)
  %called = call i32 @first_element(ptr %tile)
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %leader = icmp eq i32 %tid, 0
  br i1 %leader, label %use, label %done
use:
  %element = extractvalue { i32, i32 } %f, 1
  %sum = add i32 %element, %called
  store i32 %sum, ptr %out
  br label %done
done:
  ret void
}
