"""Small i64 offsets whose bound and alignment are known to the generator."""

from typing import NamedTuple

from .builder import alignment_of


class Offset(NamedTuple):
    name: str
    most: int
    align: int


def scaled(b, source):
    scale = b.pick(1, 2, 4, 8, 12, 16, 16, 24, 32)
    if scale == alignment_of(scale) and b.chance(0.6):
        narrow = b.value(f"shl i32 {source}, {scale.bit_length() - 1}")
    else:
        narrow = b.value(f"mul i32 {source}, {scale}")
    wide = b.value(f"{b.pick('zext', 'sext')} i32 {narrow} to i64")
    return Offset(wide, 3 * scale, alignment_of(scale))


def from_input(b):
    return scaled(b, b.bits(3))


def from_thread(b):
    thread = b.value("call i32 @llvm.nvvm.read.ptx.sreg.tid.x()")
    return scaled(b, b.value(b.pick(f"urem i32 {thread}, 4", f"lshr i32 {thread}, 8")))


def constant(b):
    size = b.pick(0, 1, 2, 4, 6, 8, 16, 16, 20, 32, 48)
    return Offset(str(size), size, alignment_of(size))


def leaf(b):
    return b.pick(from_input, from_input, from_thread, constant, constant)(b)


def combined(b):
    left, right = leaf(b), leaf(b)
    operands = f"i64 {left.name}, {right.name}"
    total, align = left.most + right.most, min(left.align, right.align)
    text, most, align = b.pick(
        (f"add {operands}", total, align),
        (f"or {operands}", total, align),
        (f"xor {operands}", total, align),
        (f"and {operands}", min(left.most, right.most), max(left.align, right.align)),
        (f"sub i64 {left.most}, {left.name}", left.most, left.align),
        (f"lshr i64 {left.name}, 1", left.most, max(left.align // 2, 1)),
        (f"ashr i64 {left.name}, 2", left.most, max(left.align // 4, 1)),
        (f"udiv i64 {left.name}, 3", left.most, 1),
        (f"urem i64 {left.name}, 20", 20, min(left.align, 4)),
        (f"call i64 @llvm.umin.i64(i64 {left.name}, i64 {right.name})", total, align),
        (None, total, align),
    )
    text = text or f"select i1 {b.condition()}, i64 {left.name}, i64 {right.name}"
    return Offset(b.value(text), most, align)


def offset(b, limit):
    """An offset of at most `limit`."""
    for _ in range(3):
        emitted = len(b.lines)
        found = b.pick(leaf, leaf, combined)(b)
        if found.most <= limit:
            return found
        del b.lines[emitted:]
    return Offset("0", 0, alignment_of(0))
