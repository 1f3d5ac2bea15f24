; REQUIRES: llvm-ge-20
; RUN: %ptx-native %s | %llc | FileCheck %s --implicit-check-not=elect.sync
target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [128 x i8] undef, align 128

; CHECK: %laneid
; CHECK: cp.async.bulk.tensor.1d.global.shared::cta
; CHECK: cp.async.bulk.commit_group
define ptx_kernel void @kernel(ptr %map) {
  %election = call { i32, i1 } @llvm.nvvm.elect.sync(i32 -1)
  %leader = extractvalue { i32, i1 } %election, 1
  br i1 %leader, label %issue, label %done
issue:
  call void @llvm.nvvm.cp.async.bulk.tensor.s2g.tile.1d(ptr addrspace(3) @tile, ptr %map, i32 0, i64 0, i1 false)
  call void @llvm.nvvm.cp.async.bulk.commit.group()
  br label %done
done:
  ret void
}
