; RUN: %ptx-native %s | FileCheck %s
target triple = "nvptx64-nvidia-cuda"

; Every index becomes a constant.
; CHECK-LABEL: @counted(
; CHECK-NOT: alloca
; CHECK-COUNT-8: load volatile
define ptx_kernel void @counted(ptr %data, i32 %count) {
entry:
  %sums = alloca [8 x float]
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %value = load volatile float, ptr %data
  %slot = getelementptr inbounds float, ptr %sums, i32 %i
  store float %value, ptr %slot
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, 8
  br i1 %more, label %body, label %done
done:
  %first = load float, ptr %sums
  store float %first, ptr %data
  ret void
}

; The trip count is not known.
; CHECK-LABEL: @uncounted(
; CHECK: alloca
define ptx_kernel void @uncounted(ptr %data, i32 %count) {
entry:
  %sums = alloca [8 x float]
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %value = load volatile float, ptr %data
  %slot = getelementptr inbounds float, ptr %sums, i32 %i
  store float %value, ptr %slot
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %body, label %done
done:
  %first = load float, ptr %sums
  store float %first, ptr %data
  ret void
}

; The author's pragma stands.
; CHECK-LABEL: @pragma(
; CHECK: alloca
define ptx_kernel void @pragma(ptr %data, i32 %count) {
entry:
  %sums = alloca [8 x float]
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %value = load volatile float, ptr %data
  %slot = getelementptr inbounds float, ptr %sums, i32 %i
  store float %value, ptr %slot
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, 8
  br i1 %more, label %body, label %done, !llvm.loop !0
done:
  %first = load float, ptr %sums
  store float %first, ptr %data
  ret void
}

; The array would not fit in registers.
; CHECK-LABEL: @large(
; CHECK: alloca
define ptx_kernel void @large(ptr %data, i32 %count) {
entry:
  %sums = alloca [512 x float]
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %value = load volatile float, ptr %data
  %slot = getelementptr inbounds float, ptr %sums, i32 %i
  store float %value, ptr %slot
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, 8
  br i1 %more, label %body, label %done
done:
  %first = load float, ptr %sums
  store float %first, ptr %data
  ret void
}

!0 = distinct !{!0, !{!"llvm.loop.unroll.disable"}}
