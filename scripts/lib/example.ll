; One warp multiplies two 16x16 fp16 matrices through shared memory. As in the IR of any front
; end, every pointer that reaches a WMMA operation is generic.
target triple = "nvptx64-nvidia-cuda"

@storage = internal addrspace(3) global [2048 x i8] undef, align 16

define ptx_kernel void @multiply(ptr align 32 %a_in, ptr align 32 %b_in, ptr align 32 %out) {
  ; The tiles start at the next 128-byte boundary, found through an integer.
  %address = ptrtoint ptr addrspacecast (ptr addrspace(3) @storage to ptr) to i64
  %above = add i64 %address, 127
  %rounded = and i64 %above, -128
  %a_tile = inttoptr i64 %rounded to ptr
  %b_tile = getelementptr i8, ptr %a_tile, i64 768

  ; Each lane stages 16 bytes of each matrix. Rows are padded to 24 elements.
  %lane32 = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
  %lane = zext i32 %lane32 to i64
  %row = lshr i64 %lane, 1
  %chunk = add i64 %lane, %row
  %a_from = getelementptr <4 x i32>, ptr %a_in, i64 %lane
  %a_to = getelementptr <4 x i32>, ptr %a_tile, i64 %chunk
  %a_bytes = load <4 x i32>, ptr %a_from
  store <4 x i32> %a_bytes, ptr %a_to
  %b_from = getelementptr <4 x i32>, ptr %b_in, i64 %lane
  %b_to = getelementptr <4 x i32>, ptr %b_tile, i64 %chunk
  %b_bytes = load <4 x i32>, ptr %b_from
  store <4 x i32> %b_bytes, ptr %b_to
  call void @llvm.nvvm.bar.warp.sync(i32 -1)

  %a = call { <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half> }
      @llvm.nvvm.wmma.m16n16k16.load.a.row.stride.f16.p0(ptr %a_tile, i32 24)
  %a0 = extractvalue { <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half> } %a, 0
  %a1 = extractvalue { <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half> } %a, 1
  %a2 = extractvalue { <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half> } %a, 2
  %a3 = extractvalue { <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half> } %a, 3
  %a4 = extractvalue { <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half> } %a, 4
  %a5 = extractvalue { <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half> } %a, 5
  %a6 = extractvalue { <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half> } %a, 6
  %a7 = extractvalue { <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half> } %a, 7
  %b = call { <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half> }
      @llvm.nvvm.wmma.m16n16k16.load.b.row.stride.f16.p0(ptr %b_tile, i32 24)
  %b0 = extractvalue { <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half> } %b, 0
  %b1 = extractvalue { <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half> } %b, 1
  %b2 = extractvalue { <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half> } %b, 2
  %b3 = extractvalue { <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half> } %b, 3
  %b4 = extractvalue { <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half> } %b, 4
  %b5 = extractvalue { <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half> } %b, 5
  %b6 = extractvalue { <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half> } %b, 6
  %b7 = extractvalue { <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half>, <2 x half> } %b, 7
  %d = call { float, float, float, float, float, float, float, float }
      @llvm.nvvm.wmma.m16n16k16.mma.row.row.f32.f32(
      <2 x half> %a0, <2 x half> %a1, <2 x half> %a2, <2 x half> %a3,
      <2 x half> %a4, <2 x half> %a5, <2 x half> %a6, <2 x half> %a7,
      <2 x half> %b0, <2 x half> %b1, <2 x half> %b2, <2 x half> %b3,
      <2 x half> %b4, <2 x half> %b5, <2 x half> %b6, <2 x half> %b7,
      float 0.0, float 0.0, float 0.0, float 0.0,
      float 0.0, float 0.0, float 0.0, float 0.0)
  %d0 = extractvalue { float, float, float, float, float, float, float, float } %d, 0
  %d1 = extractvalue { float, float, float, float, float, float, float, float } %d, 1
  %d2 = extractvalue { float, float, float, float, float, float, float, float } %d, 2
  %d3 = extractvalue { float, float, float, float, float, float, float, float } %d, 3
  %d4 = extractvalue { float, float, float, float, float, float, float, float } %d, 4
  %d5 = extractvalue { float, float, float, float, float, float, float, float } %d, 5
  %d6 = extractvalue { float, float, float, float, float, float, float, float } %d, 6
  %d7 = extractvalue { float, float, float, float, float, float, float, float } %d, 7
  call void @llvm.nvvm.wmma.m16n16k16.store.d.row.stride.f32.p0(ptr %out,
      float %d0, float %d1, float %d2, float %d3,
      float %d4, float %d5, float %d6, float %d7,
      i32 16)
  ret void
}
