; Pointers that pass through integers. Each store writes its own number.
; RUN: %ptx-native %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: opt -S %t.ll -o %t.once && %ptx-native %t.ll | diff - %t.once
; RUN: %llc %t.ll -o %t.ptx && %ptxas %t.ptx
target triple = "nvptx64-nvidia-cuda"

@pool = external addrspace(3) global [0 x i8], align 16

; CHECK-LABEL: @rounding(
; CHECK: store i32 1, ptr addrspace(3)
; CHECK: store i32 2, ptr addrspace(3)
; CHECK: store i32 3, ptr addrspace(3)
; A mask that clears high bits leaves the window, and so may one given at run time.
; CHECK: store i32 4, ptr %
; CHECK: store i32 5, ptr %
define ptx_kernel void @rounding(i64 %mask) {
  %base = ptrtoint ptr addrspacecast (ptr addrspace(3) @pool to ptr) to i64
  %up = add i64 %base, 1023
  %rounded = and i64 %up, -1024
  %p1 = inttoptr i64 %rounded to ptr
  store i32 1, ptr %p1
  %negated = sub i64 0, %base
  %padding = and i64 %negated, 127
  %padded = add i64 %base, %padding
  %p2 = inttoptr i64 %padded to ptr
  store i32 2, ptr %p2
  %line = lshr i64 %base, 3
  %flips = and i64 %line, 112
  %swizzled = xor i64 %base, %flips
  %p3 = inttoptr i64 %swizzled to ptr
  store i32 3, ptr %p3
  %low = and i64 %base, 4294967295
  %p4 = inttoptr i64 %low to ptr
  store i32 4, ptr %p4
  %masked = and i64 %base, %mask
  %p5 = inttoptr i64 %masked to ptr
  store i32 5, ptr %p5
  ret void
}

; CHECK-LABEL: @offsets(
; CHECK: store i32 1, ptr addrspace(3)
; A loaded 64-bit offset may be the distance to another space, whole or put together from halves.
; CHECK: store i32 2, ptr %
; CHECK: store i32 3, ptr %
define ptx_kernel void @offsets(ptr %in) {
  %base = ptrtoint ptr addrspacecast (ptr addrspace(3) @pool to ptr) to i64
  %index = load i32, ptr %in
  %wide = zext i32 %index to i64
  %bytes = shl i64 %wide, 4
  %near = add i64 %base, %bytes
  %p1 = inttoptr i64 %near to ptr
  store i32 1, ptr %p1
  %loaded = load i64, ptr %in
  %far = add i64 %base, %loaded
  %p2 = inttoptr i64 %far to ptr
  store i32 2, ptr %p2
  %high = shl i64 %wide, 32
  %halves = or i64 %high, %wide
  %joined = add i64 %base, %halves
  %p3 = inttoptr i64 %joined to ptr
  store i32 3, ptr %p3
  ret void
}

; a + (b - a) is b, also when the difference is truncated.
; CHECK-LABEL: @differences(
; CHECK: store i32 1, ptr %
; CHECK: store i32 2, ptr %
; CHECK: store i32 3, ptr %
define ptx_kernel void @differences(ptr %global) {
  %a = ptrtoint ptr addrspacecast (ptr addrspace(3) @pool to ptr) to i64
  %b = ptrtoint ptr %global to i64
  %to.b = sub i64 %b, %a
  %is.b = add i64 %a, %to.b
  %p1 = inttoptr i64 %is.b to ptr
  store i32 1, ptr %p1
  %to.a = sub i64 %a, %b
  %is.a = add i64 %b, %to.a
  %p2 = inttoptr i64 %is.a to ptr
  store i32 2, ptr %p2
  %short = trunc i64 %to.b to i32
  %long = sext i32 %short to i64
  %maybe.b = add i64 %a, %long
  %p3 = inttoptr i64 %maybe.b to ptr
  store i32 3, ptr %p3
  ret void
}

; A shared offset is no generic address.
; CHECK-LABEL: @window_offset(
; CHECK: store i32 1, ptr %
define ptx_kernel void @window_offset() {
  %offset = ptrtoint ptr addrspace(3) @pool to i64
  %p = inttoptr i64 %offset to ptr
  store i32 1, ptr %p
  ret void
}
