; What stock LLVM gets right about ordinary accesses stays right.
; RUN: %compile -o "%t"
; RUN: FileCheck "%s" --input-file "%t" --implicit-check-not='{{atom.*local|cvta.to.shared}}'
; RUN: %if ptxas-isa-8.6 %{ %ptxas-verify -arch=sm_90a < "%t" %}

target triple = "nvptx64-nvidia-cuda"

@counters = internal addrspace(3) global [8 x i32] poison, align 4

; CHECK-LABEL: .entry stack_atomic(
; CHECK: st.global.b32
define ptx_kernel void @stack_atomic(ptr %out, i64 %i) {
  %slots = alloca [2 x i32], align 8
  store volatile i64 0, ptr %slots
  %slot = getelementptr i32, ptr %slots, i64 %i
  %before = atomicrmw or ptr %slot, i32 4 monotonic
  store i32 %before, ptr %out
  ret void
}

; CHECK-LABEL: .entry element_or_null(
; CHECK: st.global.b32
define ptx_kernel void @element_or_null(ptr %out, i1 %present) {
  %maybe = select i1 %present, ptr %out, ptr null
  %is = icmp ne ptr %maybe, null
  br i1 %is, label %write, label %done
write:
  store i32 1, ptr %maybe
  br label %done
done:
  ret void
}

; The integer is an offset in shared memory, though it passes through a generic pointer.
; CHECK-LABEL: .entry offset_as_pointer(
; CHECK: st.volatile.shared.b32
define ptx_kernel void @offset_as_pointer(i64 %i) {
  %offset = ptrtoint ptr addrspace(3) @counters to i64
  %disguised = inttoptr i64 %offset to ptr
  %moved = getelementptr i32, ptr %disguised, i64 %i
  %bits = ptrtoint ptr %moved to i64
  %counter = inttoptr i64 %bits to ptr addrspace(3)
  store volatile i32 0, ptr addrspace(3) %counter
  ret void
}
