; A pointer that is null or a stack slot compiles, and is passed on as a generic address.
; RUN: %compile -o "%t"
; RUN: FileCheck "%s" --input-file "%t"
; RUN: %if ptxas-isa-8.6 %{ %ptxas-verify -arch=sm_90a < "%t" %}

target triple = "nvptx64-nvidia-cuda"

; CHECK: cvta.local
; CHECK: call{{.*}}consume
define i32 @optional(i1 %wanted, i1 %early) {
entry:
  %slot = alloca i32
  br i1 %early, label %first, label %decide
first:
  call void @consume(ptr null)
  br label %decide
decide:
  %none = phi ptr [ null, %entry ], [ null, %first ]
  %result = select i1 %wanted, ptr %slot, ptr %none
  call void @consume(ptr %result)
  %value = load i32, ptr %result
  ret i32 %value
}

declare void @consume(ptr)
