; What the host passes is global, on the CUDA triple only.
; RUN: %ptx-native %s | FileCheck %s --check-prefixes=CHECK,CUDA
; RUN: sed 's/nvidia-cuda/nvidia-nvcl/' %s | %ptx-native | FileCheck %s --check-prefixes=CHECK,OPENCL
target triple = "nvptx64-nvidia-cuda"

%View = type { i32, ptr }
@cell = internal addrspace(3) global i32 undef

; CHECK-LABEL: @slice(
; CUDA: store i32 1, ptr addrspace(1)
; OPENCL: store i32 1, ptr %
define ptx_kernel void @slice([2 x i64] %slice, i64 %index) {
  %address = extractvalue [2 x i64] %slice, 0
  %bytes = shl i64 %index, 2
  %moved = add i64 %address, %bytes
  %p = inttoptr i64 %moved to ptr
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: @by_value(
; CUDA: store i32 1, ptr addrspace(1)
; OPENCL: store i32 1, ptr %
; What the host's pointer points to may have been written by anyone.
; CHECK: store i32 2, ptr %
define ptx_kernel void @by_value(ptr byval(%View) align 8 %view) {
  %field = getelementptr %View, ptr %view, i32 0, i32 1
  %p = load ptr, ptr %field
  store i32 1, ptr %p
  %q = load ptr, ptr %p
  store i32 2, ptr %q
  ret void
}

; CHECK-LABEL: @overwritten(
; CHECK: store i32 1, ptr %
define ptx_kernel void @overwritten(ptr byval(%View) align 8 %view) {
  %field = getelementptr %View, ptr %view, i32 0, i32 1
  store ptr addrspacecast (ptr addrspace(3) @cell to ptr), ptr %field
  %p = load ptr, ptr %field
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: @exported(
; CHECK: store i32 1, ptr %
define void @exported(ptr %p) {
  store i32 1, ptr %p
  ret void
}
