; Spaces flow through arguments, views and results where every caller is seen.
; RUN: %ptx-native %s | FileCheck %s --implicit-check-not=_native
target triple = "nvptx64-nvidia-cuda"

%View = type { ptr, i32 }
@tile = internal addrspace(3) global [64 x i32] undef
@callback = global ptr @address_taken

; CHECK-LABEL: define internal void @fill(
; CHECK: store i32 1, ptr addrspace(3)
define internal void @fill(ptr %p, i32 %count) noinline {
  store i32 1, ptr %p
  %more = icmp ugt i32 %count, 0
  br i1 %more, label %again, label %done
again:
  %next = getelementptr inbounds i32, ptr %p, i32 1
  %fewer = sub i32 %count, 1
  call void @fill(ptr %next, i32 %fewer)
  br label %done
done:
  ret void
}

define internal ptr @data_of(ptr %view) noinline {
  %p = load ptr, ptr %view
  ret ptr %p
}

; CHECK-LABEL: define internal void @address_taken(
; CHECK: store i32 2, ptr %
define internal void @address_taken(ptr %p) {
  store i32 2, ptr %p
  ret void
}

; The linker may pick another body.
define weak ptr @replaceable() {
  ret ptr addrspacecast (ptr addrspace(3) @tile to ptr)
}

; CHECK-LABEL: define ptx_kernel void @kernel(
; CHECK: store i32 3, ptr addrspace(3)
; CHECK: store i32 4, ptr %
define ptx_kernel void @kernel(i32 %count) {
  %view = alloca %View
  store ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr %view
  %p = call ptr @data_of(ptr %view)
  store i32 3, ptr %p
  call void @fill(ptr %p, i32 %count)
  %q = call ptr @replaceable()
  store i32 4, ptr %q
  ret void
}
