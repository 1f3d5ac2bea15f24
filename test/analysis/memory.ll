; Pointers kept in stack slots and constant tables.
; RUN: %ptx-native %s | FileCheck %s
target triple = "nvptx64-nvidia-cuda"

@even = internal addrspace(3) global [64 x i32] undef
@odd = internal addrspace(3) global [64 x i32] undef
@data = internal addrspace(1) global [2 x i32] zeroinitializer
@fixed = internal constant [2 x ptr] [ptr addrspacecast (ptr addrspace(1) @data to ptr), ptr null]
@writable = internal global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @data to ptr)]

declare void @unknown(ptr)

; CHECK-LABEL: @copied_table(
; CHECK: store i32 1, ptr addrspace(3)
define ptx_kernel void @copied_table(i32 %stage) {
  %table = alloca [2 x ptr]
  %copy = alloca [2 x ptr]
  store ptr addrspacecast (ptr addrspace(3) @even to ptr), ptr %table
  %second = getelementptr ptr, ptr %table, i32 1
  store ptr addrspacecast (ptr addrspace(3) @odd to ptr), ptr %second
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %copy, ptr align 8 %table, i64 16, i1 false)
  %slot = getelementptr ptr, ptr %copy, i32 %stage
  %p = load ptr, ptr %slot
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: @mixed_table(
; CHECK: store i32 1, ptr addrspace(1)
; CHECK: store i32 2, ptr %
define ptx_kernel void @mixed_table(ptr %out, i32 %stage) {
  %table = alloca [2 x ptr]
  store ptr addrspacecast (ptr addrspace(3) @even to ptr), ptr %table
  %second = getelementptr ptr, ptr %table, i32 1
  store ptr %out, ptr %second
  %p1 = load ptr, ptr %second
  store i32 1, ptr %p1
  %slot = getelementptr ptr, ptr %table, i32 %stage
  %p2 = load ptr, ptr %slot
  store i32 2, ptr %p2
  ret void
}

; CHECK-LABEL: @escaped_slot(
; CHECK: store i32 1, ptr %
define ptx_kernel void @escaped_slot() {
  %slot = alloca ptr
  store ptr addrspacecast (ptr addrspace(3) @even to ptr), ptr %slot
  call void @unknown(ptr %slot)
  %p = load ptr, ptr %slot
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: @half_overwritten(
; CHECK: store i32 1, ptr %
define ptx_kernel void @half_overwritten(i32 %high) {
  %slot = alloca ptr
  store ptr addrspacecast (ptr addrspace(3) @even to ptr), ptr %slot
  %upper = getelementptr i8, ptr %slot, i32 4
  store i32 %high, ptr %upper
  %p = load ptr, ptr %slot
  store i32 1, ptr %p
  ret void
}

; The slot's address is rebuilt from its halves, out of sight.
; CHECK-LABEL: @repacked_slot(
; CHECK: store i32 1, ptr %
define ptx_kernel void @repacked_slot(ptr %out) {
  %slot = alloca ptr
  store ptr addrspacecast (ptr addrspace(3) @even to ptr), ptr %slot
  %address = ptrtoint ptr %slot to i64
  %low = trunc i64 %address to i32
  %shifted = lshr i64 %address, 32
  %high = trunc i64 %shifted to i32
  %alias = call ptr asm "mov.b64 $0, {$1, $2};", "=l,r,r"(i32 %low, i32 %high)
  store ptr %out, ptr %alias
  %p = load ptr, ptr %slot
  store i32 1, ptr %p
  ret void
}

; The host can write a table that is not constant.
; CHECK-LABEL: @tables(
; CHECK: store i32 1, ptr addrspace(1)
; CHECK: store i32 2, ptr %
define ptx_kernel void @tables(i32 %index) {
  %slot = getelementptr ptr, ptr @fixed, i32 %index
  %p1 = load ptr, ptr %slot
  store i32 1, ptr %p1
  %p2 = load ptr, ptr @writable
  store i32 2, ptr %p2
  ret void
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
