; What the optimiser may and may not do around TMA.
; REQUIRES: llvm-ge-22
; RUN: %opt -passes='default<O2>' -S %s | FileCheck %s
target triple = "nvptx64-nvidia-cuda"

@tile = addrspace(3) global [256 x i32] undef, align 128
@full = addrspace(3) global i64 undef, align 8
@tensor = addrspace(1) global i32 0
@unrelated = addrspace(1) global i32 0

; A load reads the tensor and writes the tile, and leaves other memory alone.
; CHECK-LABEL: @load(
; CHECK: store i32 1, ptr addrspace(1) @tensor
; CHECK: @llvm.nvvm.cp.async.bulk.tensor.g2s
; CHECK-NOT: @unrelated
; CHECK: load i32, ptr addrspace(3) @tile
; CHECK-NOT: @unrelated
; CHECK: store i32 2, ptr addrspace(1) @tensor
define i32 @load(ptr addrspace(4) %constant) {
  %map = addrspacecast ptr addrspace(4) %constant to ptr
  store i32 7, ptr addrspace(1) @unrelated
  store i32 1, ptr addrspace(1) @tensor
  store i32 0, ptr addrspace(3) @tile
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.cta.tile.1d(ptr addrspace(3) @tile, ptr addrspace(3) @full, ptr %map, i32 0, i64 0, i1 false)
  %same = load i32, ptr addrspace(1) @unrelated
  %new = load i32, ptr addrspace(3) @tile
  store i32 2, ptr addrspace(1) @tensor
  %sum = add i32 %same, %new
  ret i32 %sum
}

; A store reads the tile and writes the tensor.
; CHECK-LABEL: @store(
; CHECK: store i32 1, ptr addrspace(3) @tile
; CHECK: @llvm.nvvm.cp.async.bulk.tensor.s2g
; CHECK: store i32 2, ptr addrspace(3) @tile
; CHECK: load i32, ptr addrspace(1) @tensor
define i32 @store(ptr %map) {
  store i32 0, ptr addrspace(1) @tensor
  store i32 1, ptr addrspace(3) @tile
  call void @llvm.nvvm.cp.async.bulk.tensor.s2g.tile.1d(ptr addrspace(3) @tile, ptr %map, i32 0, i64 0, i1 false)
  store i32 2, ptr addrspace(3) @tile
  %new = load i32, ptr addrspace(1) @tensor
  ret i32 %new
}
