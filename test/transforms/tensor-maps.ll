; By-value tensor maps that stay in param space.
; RUN: %ptx-native %s -o %t.ll 2>&1 | count 0
; RUN: %llc %t.ll -o %t.ptx
; RUN: FileCheck %s --implicit-check-not=__local_depot < %t.ptx
; RUN: %ptxas %t.ptx
; RUN: opt -S %t.ll -o %t.once && %ptx-native %t.ll | diff - %t.once
target triple = "nvptx64-nvidia-cuda"

%Map = type { [16 x i64] }
%Parameters = type { [2 x %Map], float, ptr, [48 x i8] }

define linkonce_odr void @by_reference(ptr %map) noinline {
  call void asm sideeffect "prefetch.tensormap [$0];", "l"(ptr %map)
  ret void
}

define internal void @by_value(ptr byval(%Map) align 64 %map) noinline {
  call void @by_reference(ptr %map)
  ret void
}

; CHECK-LABEL: .entry alone(
; CHECK: cvta.param
define ptx_kernel void @alone(ptr byval(%Map) align 64 %map) {
  %address = ptrtoint ptr %map to i64
  call void asm sideeffect "prefetch.tensormap [$0];", "l"(i64 %address)
  ret void
}

; A scalar is read from the parameter or from global memory, as CUTLASS's epilogue does.
; CHECK-LABEL: .entry indexed_in_struct(
; CHECK: cvta.param
define ptx_kernel void @indexed_in_struct(ptr byval(%Parameters) align 64 %all, i32 %index, ptr %out) {
  %map = getelementptr inbounds %Map, ptr %all, i32 %index
  call void asm sideeffect "prefetch.tensormap [$0];", "l"(ptr %map)
  %value = getelementptr inbounds %Parameters, ptr %all, i32 0, i32 1
  %field = getelementptr inbounds %Parameters, ptr %all, i32 0, i32 2
  %pointer = load ptr, ptr %field
  %none = icmp eq ptr %pointer, null
  %source = select i1 %none, ptr %value, ptr %pointer
  %scale = load float, ptr %source
  store float %scale, ptr %out
  ret void
}

; CHECK-LABEL: .entry one_of_two(
; CHECK-COUNT-2: cvta.param
define ptx_kernel void @one_of_two(ptr byval(%Map) align 64 %a, ptr byval(%Map) align 64 %b, i1 %flag) {
  %map = select i1 %flag, ptr %a, ptr %b
  call void asm sideeffect "prefetch.tensormap [$0];", "l"(ptr %map)
  ret void
}

; CHECK-LABEL: .entry copied_to_helpers(
; CHECK: cvta.param
define ptx_kernel void @copied_to_helpers(ptr byval(%Parameters) align 64 %all, i32 %index) {
  %copy = alloca %Map, align 64
  %map = getelementptr inbounds %Map, ptr %all, i32 %index
  call void @llvm.memcpy.p0.p0.i64(ptr align 64 %copy, ptr align 64 %map, i64 128, i1 false)
  call void @by_value(ptr byval(%Map) align 64 %copy)
  ret void
}

; CHECK-LABEL: .entry loaded_and_stored(
; CHECK: cvta.param
define ptx_kernel void @loaded_and_stored(ptr byval(%Map) align 64 %map) {
  %copy = alloca %Map, align 64
  %address = ptrtoint ptr %copy to i64
  %value = load %Map, ptr %map
  store %Map %value, ptr %copy
  call void asm sideeffect "prefetch.tensormap [$0];", "l"(i64 %address)
  ret void
}

; The back end aborts on these uses of a grid constant unless they are shielded.
; CHECK-LABEL: .entry compared(
; CHECK: cvta.param
define ptx_kernel void @compared(ptr byval(%Map) align 64 %map, ptr %other) {
  %same = icmp eq ptr %map, %other
  store i1 %same, ptr %other
  %view = insertvalue { ptr, i32 } poison, ptr %map, 0
  %again = extractvalue { ptr, i32 } %view, 0
  call void asm sideeffect "prefetch.tensormap [$0];", "l"(ptr %again)
  ret void
}

; One of the two is a grid constant already.
; CHECK-LABEL: .entry half_annotated(
; CHECK-COUNT-2: cvta.param
define ptx_kernel void @half_annotated(ptr byval(%Map) align 64 %a, ptr byval(%Map) align 64 %b) {
  call void asm sideeffect "prefetch.tensormap [$0];", "l"(ptr %a)
  call void asm sideeffect "prefetch.tensormap [$0];", "l"(ptr %b)
  ret void
}

!nvvm.annotations = !{!0}
!0 = !{ptr @half_annotated, !"grid_constant", !{i32 1}}
