# Device operations over LLVM's intrinsics. Every address is a plain `Ptr`, which is generic.

using Base: llvmcall

const Operand = NTuple{8, NTuple{2, VecElement{Float16}}}
const Accumulator = NTuple{8, Float32}

@inline thread_index()::UInt32 = ccall("llvm.nvvm.read.ptx.sreg.tid.x", llvmcall, UInt32, ())
@inline block_x()::UInt32 = ccall("llvm.nvvm.read.ptx.sreg.ctaid.x", llvmcall, UInt32, ())
@inline block_y()::UInt32 = ccall("llvm.nvvm.read.ptx.sreg.ctaid.y", llvmcall, UInt32, ())
@inline sync_threads()::Nothing = ccall("llvm.nvvm.barrier0", llvmcall, Cvoid, ())

@inline dynamic_shared()::Ptr{Cvoid} = llvmcall(("""
    @dynamic_shared = external addrspace(3) global [0 x i8], align 128
    define ptr @entry() alwaysinline {
      ret ptr addrspacecast (ptr addrspace(3) @dynamic_shared to ptr)
    }""", "entry"), Ptr{Cvoid}, Tuple{})

"Starts to copy 16 aligned bytes from global memory to shared memory."
@inline copy_async(to::Ptr{Float16}, from::Ptr{Float16})::Nothing = llvmcall(("""
    declare void @llvm.nvvm.cp.async.cg.shared.global.16(ptr addrspace(3), ptr addrspace(1))
    define void @entry(ptr %to, ptr %from) alwaysinline {
      %shared = addrspacecast ptr %to to ptr addrspace(3)
      %global = addrspacecast ptr %from to ptr addrspace(1)
      call void @llvm.nvvm.cp.async.cg.shared.global.16(ptr addrspace(3) %shared,
                                                        ptr addrspace(1) %global)
      ret void
    }""", "entry"), Cvoid, NTuple{2, Ptr{Float16}}, to, from)

@inline commit_copies()::Nothing = ccall("llvm.nvvm.cp.async.commit.group", llvmcall, Cvoid, ())
@inline wait_for_copies(pending::Int)::Nothing =
    ccall("llvm.nvvm.cp.async.wait.group", llvmcall, Cvoid, (UInt32,), pending % UInt32)

# The 16x16x16 WMMA operations. Julia holds a fragment as an array, where an intrinsic takes its
# eight elements one by one and returns them as a struct.
const WMMA = "@llvm.nvvm.wmma.m16n16k16"
const PAIR = "<2 x half>"

eight(text::Function, separator::String = ", ")::String = join(map(text, 0:7), separator)
types(element::String)::String = eight(_ -> element)
elements(name::String, element::String)::String = eight(i -> "$element %$name$i")
unpack(name::String, element::String)::String =
    eight(i -> "%$name$i = extractvalue [8 x $element] %$name, $i", "\n")
return_packed(element::String)::String = eight("\n") do i
    """
    %r$i = extractvalue { $(types(element)) } %result, $i
    %packed$(i + 1) = insertvalue [8 x $element] $(i == 0 ? "poison" : "%packed$i"), $element %r$i, $i"""
end * "\nret [8 x $element] %packed8"

for operand in (:a, :b)
    intrinsic = "{ $(types(PAIR)) } $WMMA.load.$operand.row.stride.f16.p0"
    ir = """
        declare $intrinsic(ptr, i32)
        define [8 x $PAIR] @entry(ptr %tile, i32 %stride) alwaysinline {
          %result = call $intrinsic(ptr %tile, i32 %stride)
          $(return_packed(PAIR))
        }"""
    @eval @inline $(Symbol(:load_, operand))(tile::Ptr{Float16}, stride::Integer)::Operand =
        llvmcall(($ir, "entry"), Operand, Tuple{Ptr{Float16}, UInt32}, tile, stride % UInt32)
end

let intrinsic = "{ $(types("float")) } $WMMA.mma.row.row.f32.f32"
    ir = """
        declare $intrinsic($(types(PAIR)), $(types(PAIR)), $(types("float")))
        define [8 x float] @entry([8 x $PAIR] %a, [8 x $PAIR] %b, [8 x float] %c) alwaysinline {
          $(unpack("a", PAIR))
          $(unpack("b", PAIR))
          $(unpack("c", "float"))
          %result = call $intrinsic($(elements("a", PAIR)), $(elements("b", PAIR)),
                                    $(elements("c", "float")))
          $(return_packed("float"))
        }"""
    @eval @inline multiply_add(a::Operand, b::Operand, c::Accumulator)::Accumulator =
        llvmcall(($ir, "entry"), Accumulator, Tuple{Operand, Operand, Accumulator}, a, b, c)
end

let intrinsic = "void $WMMA.store.d.row.stride.f32.p0"
    ir = """
        declare $intrinsic(ptr, $(types("float")), i32)
        define void @entry(ptr %tile, [8 x float] %d, i32 %stride) alwaysinline {
          $(unpack("d", "float"))
          call $intrinsic(ptr %tile, $(elements("d", "float")), i32 %stride)
          ret void
        }"""
    @eval @inline store(tile::Ptr{Float32}, d::Accumulator, stride::Integer)::Nothing =
        llvmcall(($ir, "entry"), Cvoid, Tuple{Ptr{Float32}, Accumulator, UInt32},
                 tile, d, stride % UInt32)
end

const ZERO = ntuple(_ -> 0.0f0, 8)
