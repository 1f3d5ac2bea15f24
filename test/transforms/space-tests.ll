; isspacep: what it tells us, and what we can tell it.
; RUN: %ptx-native %s | FileCheck %s
; RUN: %ptx-native %s | %llc | %ptxas -
target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [64 x i32] undef

; CHECK-LABEL: @branch(
; CHECK: store i32 1, ptr addrspace(3)
; CHECK: store i32 2, ptr %
; CHECK: store i32 3, ptr %
define void @branch(ptr %p, i1 %also) {
  %hoisted = getelementptr inbounds i32, ptr %p, i32 4
  %shared = call i1 @llvm.nvvm.isspacep.shared(ptr %p)
  %both = and i1 %shared, %also
  br i1 %both, label %yes, label %no
yes:
  store i32 1, ptr %hoisted
  br label %join
no:
  store i32 2, ptr %hoisted
  br label %join
join:
  store i32 3, ptr %hoisted
  ret void
}

; CHECK-LABEL: @either(
; CHECK: store i32 1, ptr %
define void @either(ptr %p, i1 %otherwise) {
  %shared = call i1 @llvm.nvvm.isspacep.shared(ptr %p)
  %any = or i1 %shared, %otherwise
  br i1 %any, label %yes, label %no
yes:
  store i32 1, ptr %p
  br label %no
no:
  ret void
}

; CHECK-LABEL: @assumed(
; CHECK: store i32 1, ptr %
; CHECK: store i32 2, ptr addrspace(1)
define void @assumed(ptr %p) {
  store i32 1, ptr %p
  %global = call i1 @llvm.nvvm.isspacep.global(ptr %p)
  call void @llvm.assume(i1 %global)
  store i32 2, ptr %p
  ret void
}

; A write to constant memory would stop the back end, even though it never runs.
; CHECK-LABEL: @constant(
; CHECK: load i32, ptr addrspace(4)
; CHECK: store i32 %value, ptr %p
define void @constant(ptr %p) {
  %constant = call i1 @llvm.nvvm.isspacep.const(ptr %p)
  br i1 %constant, label %yes, label %no
yes:
  %value = load i32, ptr %p
  store i32 %value, ptr %p
  br label %no
no:
  ret void
}

; CHECK-LABEL: @folded(
; CHECK: store volatile i1 true,
; CHECK: store volatile i1 false,
; CHECK: store volatile i1 %nullable,
define ptx_kernel void @folded(ptr %out, i1 %flag) {
  %p = freeze ptr addrspacecast (ptr addrspace(3) @tile to ptr)
  %shared = call i1 @llvm.nvvm.isspacep.shared(ptr %p)
  store volatile i1 %shared, ptr %out
  %global = call i1 @llvm.nvvm.isspacep.global(ptr %p)
  store volatile i1 %global, ptr %out
  %q = select i1 %flag, ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr null
  %nullable = call i1 @llvm.nvvm.isspacep.shared(ptr %q)
  store volatile i1 %nullable, ptr %out
  ret void
}
