; Inputs on which LLVM's own inference crashes once it is shown a space.
; RUN: %ptx-native %s | %llc | FileCheck %s
target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [1024 x i8] undef, align 16

; CHECK-LABEL: .entry masked(
; CHECK: st.shared
define ptx_kernel void @masked(i64 %offset) {
  %inside = getelementptr inbounds i8, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %offset
  %aligned = call ptr @llvm.ptrmask.p0.i64(ptr %inside, i64 -16)
  %p = getelementptr inbounds i8, ptr %aligned, i64 %offset
  store i8 0, ptr %p
  ret void
}

; CHECK-LABEL: .entry null_only(
; CHECK: mbarrier.init.shared
define ptx_kernel void @null_only(i1 %flag) {
entry:
  br label %first
first:
  %nothing = phi ptr [ null, %entry ]
  br i1 %flag, label %second, label %join
second:
  br label %join
join:
  %p = phi ptr [ %nothing, %first ], [ addrspacecast (ptr addrspace(3) @tile to ptr), %second ]
  call void @llvm.nvvm.mbarrier.init(ptr %p, i32 1)
  ret void
}
