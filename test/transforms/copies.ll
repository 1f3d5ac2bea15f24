; RUN: %ptx-native %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: %llc %t.ll -o %t.ptx
; RUN: FileCheck %s --check-prefix=PTX < %t.ptx
; RUN: %ptxas %t.ptx
target triple = "nvptx64-nvidia-cuda"

; CHECK: @pool = external addrspace(3) global [0 x i8], align 16
@pool = external addrspace(3) global [0 x i8], align 2
; Padding these would take the kernel over the static limit.
; CHECK: @most = internal addrspace(3) global [49135 x i8] undef, align 1
; CHECK: @rest = internal addrspace(3) global [17 x i8] undef, align 1
@most = internal addrspace(3) global [49135 x i8] undef, align 1
@rest = internal addrspace(3) global [17 x i8] undef, align 1
@table = addrspace(4) global [16 x i8] zeroinitializer, align 16

; The offset is a multiple of 16 in every trip.
; CHECK-LABEL: @proven(
; CHECK: %[[PIECE:.*]] = load <4 x i32>, ptr %in, align 16
; CHECK-NEXT: store <4 x i32> %[[PIECE]], ptr %to, align 16
; PTX-LABEL: .entry proven(
; PTX: ld.global.{{v4.[bu]32|v2.[bu]64}}
; PTX: st.shared.{{v4.[bu]32|v2.[bu]64}}
define ptx_kernel void @proven(ptr %in, i32 %count) {
entry:
  br label %body
body:
  %offset = phi i32 [ 32, %entry ], [ %next, %body ]
  %to = getelementptr inbounds i8, ptr addrspacecast (ptr addrspace(3) @pool to ptr), i32 %offset
  call void @llvm.memcpy.p0.p0.i64(ptr align 2 %to, ptr align 16 %in, i64 16, i1 false)
  %next = add i32 %offset, 144
  %more = icmp ult i32 %next, %count
  br i1 %more, label %body, label %exit
exit:
  ret void
}

; Rows of 40 bytes give 8, and a kernel's pointer gives only what is stated.
; CHECK-LABEL: @less_proven(
; CHECK: load <2 x i32>, ptr %in, align 2
; CHECK: store <2 x i32> %{{.*}}, ptr %to, align 8
define ptx_kernel void @less_proven(ptr %in, i32 %row) {
  %to = getelementptr inbounds [40 x i8], ptr addrspacecast (ptr addrspace(3) @pool to ptr), i32 %row
  call void @llvm.memcpy.p0.p0.i64(ptr align 2 %to, ptr align 2 %in, i64 16, i1 false)
  ret void
}

; CHECK-LABEL: @fill_with_tail(
; CHECK: store <4 x i32> {{.*}}16843009{{.*}}, align 16
; CHECK: store i32 16843009, {{.*}}, align 16
; CHECK: store i16 257, {{.*}}, align 4
define ptx_kernel void @fill_with_tail() {
  call void @llvm.memset.p0.i64(ptr addrspacecast (ptr addrspace(3) @pool to ptr), i8 1, i64 22, i1 false)
  ret void
}

; The two ranges overlap, so everything is read first.
; CHECK-LABEL: @overlapping(
; CHECK-COUNT-2: load <4 x i32>
; CHECK-COUNT-2: store <4 x i32>
define ptx_kernel void @overlapping(ptr align 16 %data) {
  %to = getelementptr i8, ptr %data, i64 16
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %data, i64 32, i1 false)
  ret void
}

; CHECK-LABEL: @stack_slot(
; CHECK: %slot = alloca [8 x i32], align 16
; CHECK: load <4 x i32>, ptr {{.*}}, align 16
define ptx_kernel void @stack_slot(ptr %out, i32 %index) {
  %slot = alloca [8 x i32], align 4
  %element = getelementptr i32, ptr %slot, i32 %index
  store i32 1, ptr %element
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %out, ptr align 4 %slot, i64 32, i1 false)
  ret void
}

; Volatile, too long, of unknown length, and into constant memory.
; CHECK-LABEL: @left_alone(
; CHECK: call void @llvm.memcpy{{.*}}, i64 16, i1 true)
; CHECK: call void @llvm.memcpy{{.*}}, i64 272, i1 false)
; CHECK: call void @llvm.memcpy{{.*}}, i64 %length, i1 false)
; CHECK: call void @llvm.memcpy{{.*}}, i64 8, i1 false)
define void @left_alone(ptr %to, ptr %from, i64 %length, ptr addrspace(4) %constant) optnone noinline {
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %to, ptr align 16 %from, i64 16, i1 true)
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %to, ptr align 16 %from, i64 272, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %to, ptr align 16 %from, i64 %length, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 addrspacecast (ptr addrspace(4) @table to ptr), ptr align 8 %from, i64 8, i1 false)
  ret void
}

; CHECK-LABEL: @crowded(
; CHECK-NEXT: call void @llvm.memcpy
define ptx_kernel void @crowded() {
  call void @llvm.memcpy.p3.p3.i64(ptr addrspace(3) @most, ptr addrspace(3) @rest, i64 16, i1 false)
  ret void
}
