; The world around a generated program, which only the oracle sees: the code that launches its
; kernels, a module that is linked with it, and the meaning of its inline PTX.

@first = addrspace(1) global [512 x i8] undef, align 4
@second = addrspace(1) global [512 x i8] undef, align 16
@third = addrspace(1) global [512 x i8] undef, align 8
@cells = addrspace(1) global [512 x i8] undef, align 8
@foreign = addrspace(3) global [512 x i8] undef, align 4
@mailbox = addrspace(1) global ptr null, align 8

%record = type { [4 x ptr], [512 x i8] }

define void @launch(ptr %kernel, i32 %x) {
  %first = addrspacecast ptr addrspace(1) @first to ptr
  %second = addrspacecast ptr addrspace(1) @second to ptr
  %third = addrspacecast ptr addrspace(1) @third to ptr
  %cells = addrspacecast ptr addrspace(1) @cells to ptr
  %record = alloca %record, align 8
  %maps = alloca [256 x i8], align 64
  %one = insertvalue [4 x ptr] poison, ptr %third, 0
  %two = insertvalue [4 x ptr] %one, ptr %second, 1
  %three = insertvalue [4 x ptr] %two, ptr %third, 2
  %four = insertvalue [4 x ptr] %three, ptr %second, 3
  store [4 x ptr] %four, ptr %record, align 8
  %address = ptrtoint ptr %third to i64
  %slice = insertvalue [2 x i64] [i64 0, i64 512], i64 %address, 0
  %view = insertvalue { i32, ptr } { i32 512, ptr null }, ptr %third, 1
  %wide = zext i32 %x to i64
  %count = and i64 %wide, 7
  call ptx_kernel void %kernel(ptr %first, ptr %second, ptr %cells,
                               ptr byval(%record) align 8 %record, [2 x i64] %slice,
                               { i32, ptr } %view, i64 %count, i32 %x,
                               ptr byval([256 x i8]) align 64 %maps)
  ret void
}

; Passes each space in each position.
define void @call_exported(ptr %function, i32 %x) {
  %local = alloca [512 x i8], align 4
  %global = addrspacecast ptr addrspace(1) @first to ptr
  %shared = addrspacecast ptr addrspace(3) @foreign to ptr
  %a = call ptr %function(ptr %global, ptr %shared, i32 %x, i32 1)
  %b = call ptr %function(ptr %shared, ptr %local, i32 %x, i32 2)
  %c = call ptr %function(ptr %local, ptr %global, i32 %x, i32 0)
  store volatile ptr %a, ptr addrspace(1) @mailbox
  store volatile ptr %b, ptr addrspace(1) @mailbox
  store volatile ptr %c, ptr addrspace(1) @mailbox
  ret void
}

; What cudaMemcpyToSymbol may do to an externally_initialized table.
define void @initialize(ptr %table) {
  store ptr addrspacecast (ptr addrspace(1) @first to ptr), ptr %table, align 8
  ret void
}

; Also replaces every weak definition.
define ptr @second_of(ptr %a, ptr %b) {
  ret ptr %b
}

define void @overwrite(ptr %cell, ptr %value) {
  store ptr %value, ptr %cell, align 8
  ret void
}

define void @remember(ptr %cell) {
  store ptr %cell, ptr addrspace(1) @mailbox
  ret void
}

define void @overwrite_remembered(ptr %value) {
  %cell = load ptr, ptr addrspace(1) @mailbox
  store ptr %value, ptr %cell, align 8
  ret void
}

define ptr @call_back(ptr %function, ptr %a, ptr %b, i32 %x, i32 %depth) {
  %result = call ptr %function(ptr %a, ptr %b, i32 %x, i32 %depth)
  ret ptr %result
}

define i64 @"mov.b64 $0, $1;"(i64 %a) {
  ret i64 %a
}

define i32 @"mov.b32 $0, $1;"(i32 %a) {
  ret i32 %a
}

define i64 @"mov.b64 $0, $2;"(i64 %a, i64 %b) {
  ret i64 %b
}

define i64 @"mov.b64 $0, {$1, $2};"(i32 %low, i32 %high) {
  %one = insertelement <2 x i32> poison, i32 %low, i32 0
  %both = insertelement <2 x i32> %one, i32 %high, i32 1
  %joined = bitcast <2 x i32> %both to i64
  ret i64 %joined
}

define i64 @"mov.b64 $0, $1; mov.b64 $0, $2;"(i64 %a, i64 %b) {
  ret i64 %b
}

define i64 @"/* mov.b64 $0, $1; */ mov.b64 $0, $2; // mov.b64 $0, $1;"(i64 %a, i64 %b) {
  ret i64 %b
}

define i64 @"mov.b64 $0, $1; add.s64 $0, $0, $2;"(i64 %a, i64 %b) {
  %sum = add i64 %a, %b
  ret i64 %sum
}

define i64 @"{ .reg .pred p; setp.eq.u64 p, $1, 0; mov.b64 $0, $2; @p mov.b64 $0, $1; }"(i64 %a, i64 %b) {
  %zero = icmp eq i64 %a, 0
  %result = select i1 %zero, i64 %a, i64 %b
  ret i64 %result
}

define { i32, i32 } @"ld.v2.u32 {$0, $1}, [$2+24];"(ptr %base) {
  %address = getelementptr i8, ptr %base, i64 24
  %pair = load { i32, i32 }, ptr %address, align 8
  ret { i32, i32 } %pair
}

define i32 @"mov.u32 $0, %dynamic_smem_size;"() {
  ret i32 512
}

; Stands for any use of a tensor map: all of its bytes count.
define void @"prefetch.tensormap [$0];"(ptr %map) {
  %bytes = load volatile <16 x i64>, ptr %map, align 64
  ret void
}

define void @"st.b64 [$0], $1;"(ptr %cell, ptr %value) {
  store ptr %value, ptr %cell, align 8
  ret void
}

define ptr addrspace(3) @"cvta.to.shared.u64 $0, $1;"(ptr %generic) {
  %offset = addrspacecast ptr %generic to ptr addrspace(3)
  ret ptr addrspace(3) %offset
}

define ptr @"cvta.shared.u64 $0, $1;"(ptr addrspace(3) %offset) {
  %generic = addrspacecast ptr addrspace(3) %offset to ptr
  ret ptr %generic
}

define i32 @"{ .reg .u64 t; cvta.to.shared.u64 t, $1; cvt.u32.u64 $0, t; }"(ptr %generic) {
  %offset = addrspacecast ptr %generic to ptr addrspace(3)
  %narrow = ptrtoint ptr addrspace(3) %offset to i32
  ret i32 %narrow
}
