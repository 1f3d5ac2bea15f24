; A helper that returns a pointer is cloned if any caller needs the result's space, whichever of its
; calls comes first.
; RUN: %ptx-native %s | FileCheck %s
target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global i32 undef

define ptr @same(ptr %p) noinline {
  ret ptr %p
}

define void @before(ptr %p) {
  %unused = call ptr @same(ptr %p)
  ret void
}

; CHECK-LABEL: @kernel(
; CHECK: store i32 1, ptr addrspace(3)
define ptx_kernel void @kernel() {
  %p = call ptr @same(ptr addrspacecast (ptr addrspace(3) @tile to ptr))
  store i32 1, ptr %p
  ret void
}

define void @after(ptr %p) {
  %unused = call ptr @same(ptr %p)
  ret void
}
