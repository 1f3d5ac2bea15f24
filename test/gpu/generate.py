"""Write small WMMA kernels that exercise the `banks` step: generate.py FOLDER SEED COUNT

Each is one block computing a product in several steps through shared memory. A seed always gives
the same kernels, and a kernel does not depend on how many follow it.
"""

import random
import sys
from dataclasses import dataclass
from pathlib import Path

KERNELS_PER_FILE = 20
STATIC_LIMIT = 48 * 1024
SIZES = {"half": 2, "__nv_bfloat16": 2, "int8_t": 1, "float": 4, "int": 4}
SHAPES = [(16, 16, 16), (16, 16, 16), (32, 8, 16), (8, 32, 16)]

# name: (operand type, accumulator type, tolerance)
TYPES = {
    "f16": ("half", "float", 1e-4),
    "f16h": ("half", "half", 1e-2),
    "bf16": ("__nv_bfloat16", "float", 1e-4),
    "s8": ("int8_t", "int", 0),
    "tf32": ("float", "float", 2e-3),
}


@dataclass
class Tile:
    name: str
    type: str
    rows: int
    columns: int
    layout: str
    padding: int  # bytes after each line

    @property
    def lines(self):
        return self.rows if self.layout == "row_major" else self.columns

    @property
    def length(self):
        return self.columns if self.layout == "row_major" else self.rows

    @property
    def stride(self):
        return self.length + self.padding // SIZES[self.type]

    @property
    def bytes(self):
        """The last line needs no padding, which makes many sizes no multiple of 128."""
        return ((self.lines - 1) * self.stride + self.length) * SIZES[self.type]

    def at(self, row, column):
        return f"elementAt<{self.layout}>({self.name}, {self.stride}, {row}, {column})"


def round_up(value, step):
    return -(-value // step) * step


class Kernel:
    def __init__(self, rng, index):
        self.kind = list(TYPES)[index % len(TYPES)]
        self.operand, self.result, self.tolerance = TYPES[self.kind]
        self.shape = (16, 16, 8) if self.kind == "tf32" else rng.choice(SHAPES)
        self.m, self.n = rng.choice([32, 64, 96, 128]), rng.choice([32, 64, 128])
        self.k = rng.choice([16, 32, 48, 64, 128])
        self.steps = rng.choice([1, 2, 3])
        self.warps = rng.choice([(1, 1), (2, 1), (1, 2), (2, 2), (1, 4)])
        self.staging = rng.choice(["Scalar", "Int4", "Intrinsic", "InlinePtx"])
        self.storage = rng.choice(["static", "dynamic"])
        self.accumulators = rng.choice(["registers", "epilogue", "reused", "resident"])
        self.gap = rng.choice([0, 0, 32, 96])  # between dynamic tiles
        self.slack = rng.choice([0, 0, 4, 16, 80, 1000])  # after them

        def tile(name, type, rows, columns):
            layout = rng.choice(["row_major", "col_major"])
            return Tile(name, type, rows, columns, layout, rng.choice([0, 0, 0, 0, 16, 32, 64]))

        self.a = tile("tileA", self.operand, self.m, self.k)
        self.b = tile("tileB", self.operand, self.k, self.n)
        self.c = tile("tileC", self.result, self.m, self.n)
        self.tiles = [self.a, self.b] + [self.c] * (self.accumulators != "registers")

    def is_valid(self):
        (m, n, k), (down, across) = self.shape, self.warps
        if self.m % (m * down) or self.n % (n * across):
            return False
        # WMMA wants each fragment's first element on a 16-byte boundary.
        steps = [k if self.a.layout == "row_major" else m, n if self.b.layout == "row_major" else k]
        return (
            all(step * SIZES[self.operand] % 16 == 0 for step in steps)
            and self.m * self.n // (down * across) <= 2048
            and sum(tile.bytes + 128 for tile in self.tiles) <= STATIC_LIMIT
        )

    def declare_tiles(self):
        """Returns the declarations, and the dynamic size to launch with."""
        if self.storage == "static" and self.accumulators != "reused":
            return [
                f"__shared__ __align__(32) {t.type} {t.name}[{t.bytes // SIZES[t.type]}];"
                for t in self.tiles
            ], 0
        lines, offset, size = [], 0, 0
        for tile in self.tiles:
            if tile is self.c and self.accumulators == "reused":
                offset = 0
            lines.append(f"auto *{tile.name} = reinterpret_cast<{tile.type} *>(bytes + {offset});")
            size = max(size, offset + tile.bytes)
            offset = round_up(offset + tile.bytes, 32) + self.gap
        if self.storage == "static":
            return [f"__shared__ __align__(32) char bytes[{size}];", *lines], 0
        return ["extern __shared__ __align__(32) char bytes[];", *lines], size + self.slack

    def stage(self, tile, source, rows, columns, row, column):
        stride = columns if tile.layout == "row_major" else rows
        start = f"elementAt<{tile.layout}>({source}, {stride}, {row}, {column})"
        shape = f"{tile.lines}, {tile.length}"
        return f"stage{self.staging}<{shape}>({tile.name}, {tile.stride}, {start}, {stride});"

    def source(self, name):
        (m, n, k), (down, across) = self.shape, self.warps
        warp_m, warp_n, depth = self.m // down, self.n // across, self.k * self.steps
        operand = "wmma::precision::tf32" if self.kind == "tf32" else self.operand
        declarations, dynamic_bytes = self.declare_tiles()
        each = f"forEachFragment<{warp_m // m}, {warp_n // n}>([&](int i, int j)"
        row, column = f"row + i * {m}", f"column + j * {n}"
        in_tile = f"{self.c.at(row, column)}, "
        memory = f"{self.c.stride}, wmma::mem_{self.c.layout}"
        store = f"{each} {{ wmma::store_matrix_sync({in_tile}sums[i][j], {memory}); }});"
        load = f"{each} {{ wmma::load_matrix_sync(sums[i][j], {in_tile}{memory}); }});"
        each_element = f"for (int e = threadIdx.x; e < {self.m * self.n}; e += blockDim.x)"
        element = "*" + self.c.at(f"e / {self.n}", f"e % {self.n}")

        resident = self.accumulators == "resident"
        if resident:
            start = f"{each_element} {element} = {self.result}(0);"
        else:
            start = f"{each} {{ wmma::fill_fragment(sums[i][j], {self.result}(0)); }});"
        if self.accumulators == "registers":
            place = f"c + ({row}) * {self.n} + {column}, sums[i][j], {self.n}"
            finish = f"{each} {{ wmma::store_matrix_sync({place}, wmma::mem_row_major); }});"
        else:
            finish = (
                f"{'' if resident else store} __syncthreads(); {each_element} c[e] = {element};"
            )

        parameters = f"const {self.operand} *a, const {self.operand} *b, {self.result} *c"
        layouts = f"{self.a.layout}, {self.b.layout}"
        newline = "\n  "
        return f"""
// {self.kind} m{m}n{n}k{k}, {self.storage}, {self.staging} staging, sums: {self.accumulators}
KERNEL {name}({parameters}) {{
  {newline.join(declarations)}
  int row = threadIdx.x / 32 / {across} * {warp_m}, column = threadIdx.x / 32 % {across} * {warp_n};
  using Accumulator = wmma::fragment<wmma::accumulator, {m}, {n}, {k}, {self.result}>;
  Accumulator sums[{warp_m // m}][{warp_n // n}];
  {start}
#pragma unroll 1
  for (int start = 0; start < {depth}; start += {self.k}) {{
    {self.stage(self.a, "a", self.m, depth, 0, "start")}
    {self.stage(self.b, "b", depth, self.n, "start", 0)}
    __syncthreads();
    {load if resident else ""}
#pragma unroll {1 if self.k > 32 else 2}
    for (int k = 0; k < {self.k}; k += {k})
      {each} {{
        wmma::fragment<wmma::matrix_a, {m}, {n}, {k}, {operand}, {self.a.layout}> left;
        wmma::fragment<wmma::matrix_b, {m}, {n}, {k}, {operand}, {self.b.layout}> right;
        loadOperand(left, {self.a.at(row, "k")}, {self.a.stride});
        loadOperand(right, {self.b.at("k", column)}, {self.b.stride});
        wmma::mma_sync(sums[i][j], left, right, sums[i][j]);
      }});
    {store if resident else ""}
    __syncthreads();
  }}
  {finish}
}}
KERNEL {name}_reference({parameters}) {{
  referenceGemm<{layouts}>(a, b, c, {self.m}, {self.n}, {depth});
}}
LAUNCHES({name}, {{
  .grid = {{1, 1, 1}}, .block = {{{32 * down * across}, 1, 1}},
  .sharedBytes = {dynamic_bytes}, .tolerance = {self.tolerance},
  .arguments = {{matrix<{self.operand}>(RoleInput, {self.m}, {depth}),
                matrix<{self.operand}>(RoleInput, {depth}, {self.n}),
                matrix<{self.result}>(RoleOutput, {self.m}, {self.n})}}}});
"""


def draw(seed, index):
    rng = random.Random(f"{seed}/{index}")
    while not (kernel := Kernel(rng, index)).is_valid():
        pass
    return kernel


def main(folder, seed, count):
    header = Path(__file__).resolve().with_name("staging.cuh")
    files = {}
    for index in range(count):
        file = f"banks_{index // KERNELS_PER_FILE}"
        kernel = draw(seed, index)
        files.setdefault(folder / f"{file}.cu", [f'#include "{header}"\n']).append(
            kernel.source(f"{file}_{index % KERNELS_PER_FILE:02}_{kernel.kind}")
        )
    folder.mkdir(parents=True, exist_ok=True)
    for stale in set(folder.glob("banks_*.cu")) - set(files):
        stale.unlink()
    for path, parts in files.items():
        # An unchanged file keeps its date, so it is not compiled again.
        if not path.exists() or path.read_text() != "".join(parts):
            path.write_text("".join(parts))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
