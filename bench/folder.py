"""The folder that bench/build fills and bench/run reads.

runner, buffers.cubin, compilers.txt
FILE/description.cubin          the launches and references of FILE.cu
FILE/COLUMN.{ptx,cubin,remarks} its kernels, as one compiler built them
"""

import re
from pathlib import Path

BENCH = Path(__file__).resolve().parent
DEFAULT = BENCH.parent / "build/bench"

# "stock" is LLVM without the plugin. The runner compares the others with it, so it comes first.
COLUMNS = ("stock", "nvcc", "plugin", "no-banks", "patched")
PLUGIN_COLUMNS = ("plugin", "no-banks")


def kernels_in(file: Path) -> list[str]:
    symbols = re.findall(rb"\0(\w+)_launches(?=\0)", (file / "description.cubin").read_bytes())
    return sorted({symbol.decode() for symbol in symbols})
