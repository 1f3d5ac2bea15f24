using PTXNative
using PTXNative: PTXNativeError
using Test

include("../examples/device.jl")
include("../examples/compile.jl")

# The kernel of JuliaGPU/CUDAnative.jl#548: a zero accumulator goes to shared memory through a
# generic pointer.
store_zeros() = store(Ptr{Float32}(dynamic_shared()), ZERO, 16)

function store_rounded_up()
    address = (UInt(dynamic_shared()) + 255) & ~UInt(255)
    store(Ptr{Float32}(address), ZERO, 16)
end

store_through_table(table::Ptr{Ptr{Float32}}) = store(unsafe_load(table), ZERO, 16)

const GENERIC_STORE = "wmma.store.d.sync.aligned.row.m16n16k16.f32"
const SHARED_STORE = "wmma.store.d.sync.aligned.row.m16n16k16.shared.f32"

@testset "PTXNative" begin
    @testset "$kernel becomes a shared store" for kernel in (store_zeros, store_rounded_up)
        stock = compile(kernel; native = false).ptx
        @test contains(stock, GENERIC_STORE)
        @test contains(stock, "cvta.shared")

        (; ptx, result) = compile(kernel)
        @test contains(ptx, SHARED_STORE)
        # The second kernel asks for the generic address as a number.
        @test contains(ptx, "cvta.shared") == (kernel == store_rounded_up)
        @test :spaces in result.changed
        remark = only(filter(r -> r.kind == PTXNative.Rewritten && r.step == :spaces, result.remarks))
        @test remark.function_name == string(kernel)
        @test endswith(remark.file, ".jl") && remark.line > 0
    end

    @testset "a pointer loaded from memory stays generic, with a reason" begin
        (; ptx, result) = compile(store_through_table)
        @test contains(ptx, GENERIC_STORE)
        @test any(r -> r.kind == PTXNative.Missed && contains(r.message, "load"), result.remarks)
    end

    @testset "options" begin
        @test contains(compile(store_zeros; options = "no-spaces").ptx, GENERIC_STORE)
        remarks = compile(store_zeros; options = "report").result.remarks
        @test count(r -> r.kind == PTXNative.Report, remarks) == 1
        @test_throws PTXNativeError compile(store_zeros; options = "no-such-step")
        @test_throws r"no-such-step.*no-banks" compile(store_zeros; options = "no-such-step")
    end

    @testset "misuse" begin
        @test_throws ArgumentError PTXNative.run!(C_NULL)
        withenv("PTX_NATIVE_LIBRARY" => "/nowhere/libptx-native.so") do
            @test_throws "set PTX_NATIVE_LIBRARY" compile(store_zeros)
        end
    end
end
