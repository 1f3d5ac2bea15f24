# A tensor-core GEMM: C = A * B, with fp16 inputs and an fp32 result, all row-major.
# As a script it prints the kernel's PTX; with --stock it leaves ptx-native out.

using Base.Cartesian: @nexprs

include("device.jl")

const THREADS, TILE, DEPTH, STAGES, CHUNK = 256, 128, 32, 3, 8
# Each row of a tile is padded by a chunk, to spread it over the memory banks.
const PITCH_A, PITCH_B = DEPTH + CHUNK, TILE + CHUNK

@inline at(matrix::Ptr, stride::Integer, row::Integer, column::Integer)::Ptr =
    matrix + (row * stride + column) * sizeof(eltype(matrix))

"The tiles of A and B that hold a step, in a ring of `STAGES` of them."
@inline function tiles(step::Int)::NTuple{2, Ptr{Float16}}
    stage = step % UInt32 % UInt32(STAGES)
    a = at(Ptr{Float16}(dynamic_shared()), TILE * PITCH_A + DEPTH * PITCH_B, stage, 0)
    return a, at(a, PITCH_A, TILE, 0)
end

"Starts this thread's share of copying the first `width` columns of `from` into `tile`."
@inline function fetch_tile(tile::Ptr{Float16}, from::Ptr{Float16}, stride::Int, width::Int)::Nothing
    @nexprs 2 pass -> begin
        row, chunk = divrem((pass - 1) * THREADS + thread_index(), width ÷ CHUNK)
        copy_async(at(tile, width + CHUNK, row, chunk * CHUNK), at(from, stride, row, chunk * CHUNK))
    end
end

@inline function start_step(step::Int, a::Ptr{Float16}, b::Ptr{Float16}, n::Int, k::Int)::Nothing
    if step < k ÷ DEPTH
        tile_a, tile_b = tiles(step)
        fetch_tile(tile_a, at(a, k, block_y() * TILE, step * DEPTH), k, DEPTH)
        fetch_tile(tile_b, at(b, n, step * DEPTH, block_x() * TILE), n, TILE)
    end
    commit_copies()
end

"""
Launch `n ÷ 128` by `m ÷ 128` blocks of 256 threads, with 56,832 bytes of dynamic shared memory.
`m` and `n` must be multiples of 128, and `k` of 32.
"""
function gemm(a::Ptr{Float16}, b::Ptr{Float16}, c::Ptr{Float32},
              m::Int32, n::Int32, k::Int32)::Nothing
    warp = thread_index() ÷ 32
    top, left = warp ÷ 4 * 64, warp % 4 * 32
    @nexprs 4 i -> @nexprs 2 j -> sum_i_j = ZERO
    @nexprs 2 s -> start_step(s - 1, a, b, Int(n), Int(k))

    for step in 0:(k ÷ DEPTH - 1)
        wait_for_copies(STAGES - 2)
        sync_threads()
        start_step(step + STAGES - 1, a, b, Int(n), Int(k))
        tile_a, tile_b = tiles(step)
        @nexprs 2 slice -> begin
            depth = 16 * (slice - 1)
            @nexprs 2 j -> b_j = load_b(at(tile_b, PITCH_B, depth, left + 16 * (j - 1)), PITCH_B)
            @nexprs 4 i -> begin
                a_i = load_a(at(tile_a, PITCH_A, top + 16 * (i - 1), depth), PITCH_A)
                @nexprs 2 j -> sum_i_j = multiply_add(a_i, b_j, sum_i_j)
            end
        end
    end

    corner = at(c, n, block_y() * TILE + top, block_x() * TILE + left)
    @nexprs 4 i -> @nexprs 2 j -> store(at(corner, n, 16 * (i - 1), 16 * (j - 1)), sum_i_j, n)
    return nothing
end

if abspath(PROGRAM_FILE) == @__FILE__
    include("compile.jl")
    print(compile(gemm; native = "--stock" ∉ ARGS).ptx)
end
