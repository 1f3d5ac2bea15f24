; Maps that cannot be moved get a warning, and keep their private copies.
; RUN: %ptx-native %s -o %t.ll 2>&1 | FileCheck %s --implicit-check-not=warning
; RUN: not grep grid_constant %t.ll
target triple = "nvptx64-nvidia-cuda"

@staged = internal addrspace(3) global [128 x i8] undef, align 128
declare void @unknown(ptr)

; CHECK-DAG: warning: {{.*}}in function written {{.*}}this tensor map is copied to the stack, because its parameter is written;
define ptx_kernel void @written(ptr byval([128 x i8]) align 64 %map) {
  store i64 0, ptr %map
  call void asm sideeffect "prefetch.tensormap [$0];", "l"(ptr %map)
  ret void
}

; CHECK-DAG: warning: {{.*}}in function maybe_written {{.*}}because its parameter may be written through a store to memory;
define ptx_kernel void @maybe_written(ptr byval([128 x i8]) align 64 %map, ptr %other, i1 %flag) {
  %either = select i1 %flag, ptr %map, ptr %other
  store i64 0, ptr %either
  call void asm sideeffect "prefetch.tensormap [$0];", "l"(ptr %map)
  ret void
}

; CHECK-DAG: warning: {{.*}}in function escaped {{.*}}because its parameter may be written through a call to unknown;
define ptx_kernel void @escaped(ptr byval([128 x i8]) align 64 %map) {
  call void @unknown(ptr %map)
  call void asm sideeffect "prefetch.tensormap [$0];", "l"(ptr %map)
  ret void
}

; CHECK-DAG: warning: {{.*}}in function copy_changed {{.*}}this tensor map is in local memory;
define ptx_kernel void @copy_changed(ptr byval([128 x i8]) align 64 %map) {
  %copy = alloca [128 x i8], align 64
  call void @llvm.memcpy.p0.p0.i64(ptr align 64 %copy, ptr align 64 %map, i64 128, i1 false)
  store i64 0, ptr %copy
  call void asm sideeffect "prefetch.tensormap [$0];", "l"(ptr %copy)
  ret void
}

; Global memory may change after the copy.
; CHECK-DAG: warning: {{.*}}in function copy_of_global {{.*}}this tensor map is in local memory;
define ptx_kernel void @copy_of_global(ptr %map) {
  %copy = alloca [128 x i8], align 64
  call void @llvm.memcpy.p0.p0.i64(ptr align 64 %copy, ptr align 64 %map, i64 128, i1 false)
  call void asm sideeffect "prefetch.tensormap [$0];", "l"(ptr %copy)
  ret void
}

; CHECK-DAG: warning: {{.*}}in function cast_to_local {{.*}}this tensor map is in local memory;
define ptx_kernel void @cast_to_local(ptr byval([128 x i8]) align 64 %map) {
  %copy = alloca [128 x i8], align 64
  %local = addrspacecast ptr %copy to ptr addrspace(5)
  %generic = addrspacecast ptr addrspace(5) %local to ptr
  call void @llvm.memcpy.p5.p0.i64(ptr addrspace(5) align 64 %local, ptr align 64 %map, i64 128, i1 false)
  call void asm sideeffect "prefetch.tensormap [$0];", "l"(ptr %generic)
  ret void
}

define internal void @keep(ptr %cell, ptr %pointer) noinline {
  store ptr %pointer, ptr %cell
  ret void
}

; A pointer kept from the first trip must see the second trip's copy.
; CHECK-DAG: warning: {{.*}}in function copy_in_loop {{.*}}this tensor map is in local memory;
define ptx_kernel void @copy_in_loop(ptr byval([256 x i8]) align 64 %maps) {
entry:
  %copy = alloca [128 x i8], align 64
  %kept = alloca ptr
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ 1, %use ]
  %source = getelementptr inbounds [128 x i8], ptr %maps, i32 %index
  call void @llvm.memcpy.p0.p0.i64(ptr align 64 %copy, ptr align 64 %source, i64 128, i1 false)
  %first = icmp eq i32 %index, 0
  br i1 %first, label %stash, label %use
stash:
  call void @keep(ptr %kept, ptr %copy)
  br label %use
use:
  %map = load ptr, ptr %kept
  call void asm sideeffect "prefetch.tensormap [$0];", "l"(ptr %map)
  br i1 %first, label %loop, label %done
done:
  ret void
}

; Editing a map in shared memory is fine; handing that one to TMA is not.
; CHECK-DAG: warning: {{.*}}in function in_shared {{.*}}this tensor map is in shared memory;
define ptx_kernel void @in_shared() {
  call void asm sideeffect "tensormap.replace.tile.rank.shared::cta.b1024.b32 [$0], 1;", "l"(ptr addrspace(3) @staged)
  call void asm sideeffect "cp.async.bulk.prefetch.tensor.1d.L2.global [$0, {0}];", "l"(ptr addrspacecast (ptr addrspace(3) @staged to ptr))
  ret void
}
