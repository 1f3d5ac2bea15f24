; Each field and each lane has a space of its own.
; RUN: %ptx-native %s | FileCheck %s
; RUN: %ptx-native %s | %llc | %ptxas -
target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [64 x i32] undef

; CHECK-LABEL: @fields(
; CHECK: store i32 1, ptr addrspace(3)
; CHECK: store i32 2, ptr addrspace(1)
define ptx_kernel void @fields(ptr %out) {
  %half = insertvalue { float, [2 x ptr] } poison, ptr addrspacecast (ptr addrspace(3) @tile to ptr), 1, 0
  %both = insertvalue { float, [2 x ptr] } %half, ptr %out, 1, 1
  %pair = extractvalue { float, [2 x ptr] } %both, 1
  %p1 = extractvalue [2 x ptr] %pair, 0
  store i32 1, ptr %p1
  %p2 = extractvalue [2 x ptr] %pair, 1
  store i32 2, ptr %p2
  ret void
}

; CHECK-LABEL: @lanes(
; CHECK: store i32 1, ptr addrspace(1)
; A lane chosen at run time may be either.
; CHECK: store i32 2, ptr %
define ptx_kernel void @lanes(ptr %out, i32 %lane) {
  %half = insertelement <2 x ptr> poison, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i32 0
  %both = insertelement <2 x ptr> %half, ptr %out, i32 1
  %swapped = shufflevector <2 x ptr> %both, <2 x ptr> poison, <2 x i32> <i32 1, i32 0>
  %p1 = extractelement <2 x ptr> %swapped, i32 0
  store i32 1, ptr %p1
  %p2 = extractelement <2 x ptr> %swapped, i32 %lane
  store i32 2, ptr %p2
  ret void
}
