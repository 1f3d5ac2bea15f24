; A pipelined loop: tiles from alternating shared stages, the accumulator from and to a kernel argument.
; RUN: %compile -o "%t"
; RUN: FileCheck "%s" --input-file "%t" --implicit-check-not=cvta.shared
; RUN: %if ptxas-isa-8.6 %{ %ptxas-verify -arch=sm_90a < "%t" %}

target triple = "nvptx64-nvidia-cuda"

@stages = internal addrspace(3) global [2 x [8 x [4 x double]]] poison, align 32

; CHECK: wmma.load.c.{{.*}}.global.f64
; CHECK-DAG: wmma.load.a.{{.*}}.shared.f64
; CHECK-DAG: wmma.load.b.{{.*}}.shared.f64
; CHECK: wmma.store.d.{{.*}}.global.f64
define ptx_kernel void @gemm(ptr %c, i32 %steps, i32 %ldc) {
entry:
  %initial = call {double, double} @llvm.nvvm.wmma.m8n8k4.load.c.row.stride.f64.p0(ptr %c, i32 %ldc)
  br label %step
step:
  %k = phi i32 [ 0, %entry ], [ %k.next, %step ]
  %sum = phi {double, double} [ %initial, %entry ], [ %sum.next, %step ]
  %now = phi ptr [ addrspacecast (ptr addrspace(3) @stages to ptr), %entry ], [ %later, %step ]
  %later = phi ptr [ getelementptr (i8, ptr addrspacecast (ptr addrspace(3) @stages to ptr), i64 256), %entry ], [ %now, %step ]
  %a = call double @llvm.nvvm.wmma.m8n8k4.load.a.row.stride.f64.p0(ptr %now, i32 4)
  %b = call double @llvm.nvvm.wmma.m8n8k4.load.b.col.stride.f64.p0(ptr %later, i32 4)
  %s0 = extractvalue {double, double} %sum, 0
  %s1 = extractvalue {double, double} %sum, 1
  %sum.next = call {double, double} @llvm.nvvm.wmma.m8n8k4.mma.row.col.f64(double %a, double %b, double %s0, double %s1)
  %k.next = add i32 %k, 1
  %more = icmp ult i32 %k.next, %steps
  br i1 %more, label %step, label %done
done:
  %d0 = extractvalue {double, double} %sum.next, 0
  %d1 = extractvalue {double, double} %sum.next, 1
  call void @llvm.nvvm.wmma.m8n8k4.store.d.row.stride.f64.p0(ptr %c, double %d0, double %d1, i32 %ldc)
  ret void
}
