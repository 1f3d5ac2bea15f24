; RUN: %ptx-native %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: opt -S %t.ll -o %t.once && %ptx-native %t.ll | diff - %t.once
; RUN: %llc %t.ll -o %t.ptx && %ptxas %t.ptx
target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [64 x i32] undef

; Other modules still call the original.
; CHECK-LABEL: define void @exported(
; CHECK-NEXT: store i32 1, ptr %p
define void @exported(ptr %p) noinline {
  store i32 1, ptr %p
  ret void
}

; CHECK-NOT: @swap(
define internal void @swap(ptr %p, ptr %q, i1 %again) noinline {
  store i32 2, ptr %p
  br i1 %again, label %recurse, label %done
recurse:
  call void @swap(ptr %q, ptr %p, i1 false)
  br label %done
done:
  ret void
}

; The linker may pick a different body for this one.
; CHECK-LABEL: define weak void @replaceable(
; CHECK-NEXT: store i32 3, ptr %p
define weak void @replaceable(ptr %p) noinline {
  store i32 3, ptr %p
  ret void
}

; A copy of this one would have a counter of its own.
define void @declares(ptr %p) noinline {
  call void asm sideeffect ".shared .align 4 .b8 counter[4];", ""()
  store i32 4, ptr %p
  ret void
}

; CHECK-LABEL: define ptx_kernel void @kernel(
; CHECK-NEXT: %loaded = load
; CHECK-NEXT: call void @[[SHARED:exported_native[.0-9]*]](ptr addrspacecast
; CHECK-NEXT: call void @[[SHARED]](ptr getelementptr
; CHECK-NEXT: call void @[[GLOBAL:exported_native[.0-9]*]](ptr %out)
; CHECK-NEXT: call void @exported(ptr %loaded)
; CHECK-NEXT: call void @[[FIRST:swap_native[.0-9]*]](
; CHECK-NEXT: call void @replaceable(
; CHECK-NEXT: call void @declares(
define ptx_kernel void @kernel(ptr %out, i1 %again) {
  %loaded = load ptr, ptr %out
  call void @exported(ptr addrspacecast (ptr addrspace(3) @tile to ptr))
  call void @exported(ptr getelementptr (i8, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 4))
  call void @exported(ptr %out)
  call void @exported(ptr %loaded)
  call void @swap(ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr %out, i1 %again)
  call void @replaceable(ptr %out)
  call void @declares(ptr %out)
  ret void
}

; CHECK: define internal void @[[SHARED]](
; CHECK: store i32 1, ptr addrspace(3)
; CHECK: define internal void @[[GLOBAL]](
; CHECK: store i32 1, ptr addrspace(1)
; CHECK: define internal void @[[FIRST]](
; CHECK: store i32 2, ptr addrspace(3)
; CHECK: call void @[[SECOND:swap_native[.0-9]*]](
; CHECK: define internal void @[[SECOND]](
; CHECK: store i32 2, ptr addrspace(1)
; CHECK: call void @[[FIRST]](
