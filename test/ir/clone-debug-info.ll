; A clone keeps its lines and variables: the original shows as inlined into it.
; RUN: %ptx-native %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: %llc -O0 %t.ll -o %t.ptx && %ptxas %t.ptx
target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global i32 undef

define void @put(ptr %p) noinline !dbg !4 {
    #dbg_value(ptr %p, !6, !DIExpression(), !8)
  store i32 1, ptr %p, !dbg !8
  ret void, !dbg !8
}

define ptx_kernel void @kernel() {
  call void @put(ptr addrspacecast (ptr addrspace(3) @tile to ptr))
  ret void
}

; CHECK: define internal void @put_native(ptr %0) #{{[0-9]+}} !dbg ![[CLONE:[0-9]+]]
; CHECK: #dbg_value(ptr %0, ![[VARIABLE:[0-9]+]], !DIExpression(), ![[PLACE:[0-9]+]])
; CHECK: store i32 1, ptr addrspace(3) %{{.*}}, !dbg ![[PLACE]]
; CHECK: ![[ORIGINAL:[0-9]+]] = distinct !DISubprogram(name: "put",
; CHECK: ![[VARIABLE]] = !DILocalVariable(name: "p", arg: 1, scope: ![[ORIGINAL]],
; CHECK: ![[CLONE]] = distinct !DISubprogram(name: "put_native",{{.*}} flags: DIFlagArtificial,{{.*}} unit: !0
; CHECK: ![[PLACE]] = !DILocation(line: 7, column: 3, scope: ![[ORIGINAL]], inlinedAt: ![[CALL:[0-9]+]])
; CHECK: ![[CALL]] = distinct !DILocation(line: 6, scope: ![[CLONE]])

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "put.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(name: "put", scope: !1, file: !1, line: 6, type: !5, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DISubroutineType(types: !{null})
!6 = !DILocalVariable(name: "p", arg: 1, scope: !4, file: !1, line: 6, type: !7)
!7 = !DIBasicType(name: "address", size: 64, encoding: DW_ATE_unsigned)
!8 = !DILocation(line: 7, column: 3, scope: !4)
