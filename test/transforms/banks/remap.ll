; What a swizzled address looks like, for each kind of access.
; RUN: %ptx-native %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: opt -S %t.ll -o %t.once && %ptx-native %t.ll | diff - %t.once
; RUN: %llc %t.ll -o %t.ptx && %ptxas %t.ptx
target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [4096 x i8] undef, align 16
@uneven = internal addrspace(3) global [4496 x i8] undef, align 16
@pool = external addrspace(3) global [0 x i8], align 16

; Whole periods stay outside the swizzle.
; CHECK-LABEL: @static(
; CHECK: %[[ROW:.*]] = mul i32 %tid, 128
; CHECK-NEXT: %[[STAGE:.*]] = mul i32 %stage, 1024
; CHECK-NEXT: %[[LINE:.*]] = lshr i32 %[[ROW]], 3
; CHECK-NEXT: %[[FLIPS:.*]] = and i32 %[[LINE]], 112
; CHECK-NEXT: %[[MOVED:.*]] = xor i32 %[[ROW]], %[[FLIPS]]
; CHECK-NEXT: %[[SUM:.*]] = add i32 %[[MOVED]], %[[STAGE]]
; CHECK-NEXT: %[[POINTER:.*]] = getelementptr i8, ptr addrspace(3) @tile, i32 %[[SUM]]
; CHECK-NEXT: @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.b16.p3(ptr addrspace(3) %[[POINTER]])
; CHECK-NEXT: %[[WORD:.*]] = getelementptr i8, ptr addrspace(3) %[[POINTER]], i32 4
; CHECK-NEXT: atomicrmw add ptr addrspace(3) %[[WORD]],
; A 32-byte store is two chunks, which part.
; CHECK: store i128 {{.*}}, ptr addrspace(3) %[[POINTER]], align 16
; CHECK: xor i32 %[[MOVED]], 16
; CHECK: store i128 {{.*}}, ptr addrspace(3) %[[SECOND:.*]], align 16
; The template adds 16 again.
; CHECK-NEXT: %[[LESS:.*]] = getelementptr i8, ptr addrspace(3) %[[SECOND]], i32 -16
; CHECK-NEXT: %[[OPERAND:.*]] = ptrtoint ptr addrspace(3) %[[LESS]] to i32
; CHECK-NEXT: "cp.async.cg.shared.global [$0+16], [$1], 16;", "r,l"(i32 %[[OPERAND]],
define ptx_kernel void @static(ptr %in, i32 %stage) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %row = getelementptr inbounds [128 x i8], ptr addrspace(3) @tile, i32 %tid
  %p = getelementptr inbounds [1024 x i8], ptr addrspace(3) %row, i32 %stage
  %f = call i32 @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.b16.p3(ptr addrspace(3) %p)
  %word = getelementptr inbounds i8, ptr addrspace(3) %p, i32 4
  %old = atomicrmw add ptr addrspace(3) %word, i32 %f monotonic
  store <8 x i32> zeroinitializer, ptr addrspace(3) %p, align 32
  %offset = ptrtoint ptr addrspace(3) %p to i32
  call void asm sideeffect "cp.async.cg.shared.global [$0+16], [$1], 16;", "r,l"(i32 %offset, ptr %in)
  ret void
}

; Line 35 holds only 16 bytes, and would have bits 48 flipped. Flipping them again keeps it in place.
; CHECK-LABEL: @static_partial_line(
; CHECK: xor i32 %{{.*}}, 48
; CHECK: ldmatrix
define ptx_kernel void @static_partial_line(ptr %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %p = getelementptr inbounds [128 x i8], ptr addrspace(3) @uneven, i32 %tid
  %f = call { i32, i32 } @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x2.b16.p3(ptr addrspace(3) %p)
  store { i32, i32 } %f, ptr %out
  ret void
}

; CHECK-LABEL: @dynamic(
; CHECK-NEXT: %[[SIZE:.*]] = call i32 asm "mov.u32 $0, %dynamic_smem_size;"
; CHECK-NEXT: %[[LAST:.*]] = lshr i32 %[[SIZE]], 3
; CHECK-NEXT: %[[LAST_FLIPS:.*]] = and i32 %[[LAST]], 112
; CHECK: xor i32 %{{.*}}, %[[LAST_FLIPS]]
; CHECK: ldmatrix
define ptx_kernel void @dynamic(ptr %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %p = getelementptr inbounds [128 x i8], ptr addrspace(3) @pool, i32 %tid
  %f = call { i32, i32 } @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x2.b16.p3(ptr addrspace(3) %p)
  store { i32, i32 } %f, ptr %out
  ret void
}

; Each launch has its own shared memory, so this kernel's use of it is its own affair.
; CHECK-LABEL: @other_kernel(
; CHECK-NEXT: call void @llvm.nvvm.mbarrier.init.shared(ptr addrspace(3) @pool, i32 1)
define ptx_kernel void @other_kernel() {
  call void @llvm.nvvm.mbarrier.init.shared(ptr addrspace(3) @pool, i32 1)
  ret void
}
