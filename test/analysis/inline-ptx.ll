; Conversions and addresses in inline PTX.
; RUN: %ptx-native %s | FileCheck %s
; RUN: %ptx-native %s | %llc | %ptxas -
target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [64 x i64] undef, align 16

; CHECK-LABEL: @conversions(
; CHECK: store i32 1, ptr addrspace(3)
; CHECK: store i32 2, ptr addrspace(3)
; CHECK: store i32 3, ptr addrspace(1)
; Not a conversion, one that may not happen, and one into another block.
; CHECK: store i32 4, ptr %
; CHECK: store i32 5, ptr %
; CHECK: store i32 6, ptr %
define ptx_kernel void @conversions(ptr %out, i64 %offset, i1 %flag) {
  %p1 = call ptr asm sideeffect ".shared .align 32 .b8 buffer[2048]; // not; code\0D\0Acvta.shared.u64 ${0}, buffer;", "=l"()
  store i32 1, ptr %p1
  %p2 = call ptr asm "mov.b64 $0, $1;", "=l,l"(ptr addrspacecast (ptr addrspace(3) @tile to ptr))
  store i32 2, ptr %p2
  %p3 = call ptr asm "", "=l,0"(ptr %out)
  store i32 3, ptr %p3
  %p4 = call ptr asm "add.u64 $0, $1, $2;", "=l,l,l"(ptr %out, i64 %offset)
  store i32 4, ptr %p4
  %p5 = call ptr asm "@$2 cvta.shared.u64 $0, $1;", "=l,l,b"(i64 %offset, i1 %flag)
  store i32 5, ptr %p5
  %p6 = call ptr asm "mapa.u64 $0, $1, 1;", "=l,l"(ptr addrspacecast (ptr addrspace(3) @tile to ptr))
  store i32 6, ptr %p6
  ret void
}

; CHECK-LABEL: @shared_offset(
; CHECK-NEXT: asm sideeffect "st.shared.u32 [$0], 1;", "r"(i32 ptrtoint (ptr addrspace(3) @tile to i32))
; CHECK-NEXT: asm "{ .reg .u64 t; cvta.to.shared.u64 t, $1; cvt.u32.u64 $0, t; }", "=r,l"(ptr %unknown)
define void @shared_offset(ptr %unknown) {
  %known = call i32 asm "{ .reg .u64 t; cvta.to.shared.u64 t, $1; cvt.u32.u64 $0, t; }", "=r,l"(ptr addrspacecast (ptr addrspace(3) @tile to ptr))
  call void asm sideeffect "st.shared.u32 [$0], 1;", "r"(i32 %known)
  %other = call i32 asm "{ .reg .u64 t; cvta.to.shared.u64 t, $1; cvt.u32.u64 $0, t; }", "=r,l"(ptr %unknown)
  call void asm sideeffect "st.shared.u32 [$0], 2;", "r"(i32 %other)
  ret void
}

; CHECK-LABEL: @generic_operands(
; CHECK-NEXT: asm sideeffect "mbarrier.init.shared.b64 [$0+8], 1;", "l"(i64 ptrtoint (ptr addrspace(3) @tile to i64))
; An operand that the template also uses as a number keeps its value.
; CHECK-NEXT: asm sideeffect "mbarrier.inval.b64 [$1]; mov.b64 $0, $1;", "=l,l"(ptr addrspacecast
define ptx_kernel void @generic_operands() {
  call void asm sideeffect "mbarrier.init.b64 [$0+8], 1;", "l"(ptr addrspacecast (ptr addrspace(3) @tile to ptr))
  %number = call i64 asm sideeffect "mbarrier.inval.b64 [$1]; mov.b64 $0, $1;", "=l,l"(ptr addrspacecast (ptr addrspace(3) @tile to ptr))
  ret void
}
