"""Code on which the steps beyond address spaces act: tensor maps, tiles and counted loops."""

from .accesses import fill, store, use
from .builder import BY_VALUE, LOCAL, OBJECT_SIZE, Pointer, either
from .carriers import cell, through_aggregate, through_call, through_stack_slot

MAP_SIZE = 128
PREFETCH = 'call void asm sideeffect "prefetch.tensormap [$0];", "l,~{{memory}}"(ptr {})'


def map_in_parameter(b, index=None):
    index = index or b.pick("0", "1", None) or b.bits(1)
    return b.value(f"getelementptr inbounds [{MAP_SIZE} x i8], ptr %maps, i32 {index}")


def copy_map(b, to, source):
    operands = f"ptr align 64 {to}, ptr align 64 {source}, i64 {MAP_SIZE}"
    b.do(f"call void @llvm.memcpy.p0.p0.i64({operands}, i1 false)")
    return to


def map_slot(b):
    return b.alloca(f"[{MAP_SIZE} x i8]", 64)


def hidden(b, name, original):
    # llc fails on an aggregate that holds a by-value parameter's address.
    carriers = [through_call, through_stack_slot] + [through_aggregate] * (name != original)
    carrier = b.pick(None, None, *carriers)
    return carrier(b, "ptr", name, "null") if carrier else name


def perhaps_write(b, copies):
    if b.chance(0.2):
        target = Pointer(
            hidden(b, b.pick(*copies), copies[0]), frozenset({BY_VALUE, LOCAL}), MAP_SIZE, 64
        )
        b.pick(store, fill)(b, target)


def remembered_map(b):
    """A pointer to the copy, kept from the first trip, must see the later trips' copies."""
    slot, kept = map_slot(b), b.alloca("ptr")
    keep = b.program.leaf("void", "ptr", "store ptr %b, ptr %a", "ret void")

    def trip(carried):
        copy_map(b, slot, map_in_parameter(b, carried[0]))
        first = b.value(f"icmp eq i32 {carried[0]}, 0")
        b.branch(first, lambda: b.do(f"call void {keep}(ptr {kept}, ptr {slot})"))
        b.do(PREFETCH.format(b.value(f"load ptr, ptr {kept}")))
        return ["1"]

    b.loop("i32", ["0"], trip)


def tensor_map(b):
    """The original or a copy may be written on the way, and then they differ."""
    if b.chance(0.1):
        remembered_map(b)
        return
    copies = [map_in_parameter(b)]
    for _ in range(b.pick(0, 1, 1, 2)):
        perhaps_write(b, copies)
        copies.append(copy_map(b, map_slot(b), hidden(b, copies[-1], copies[0])))
    perhaps_write(b, copies)
    if b.chance(0.3) and b.program.calls_by_value:
        passed = f"ptr byval([{MAP_SIZE} x i8]) align 64"
        write = b.pick("", "", "store i8 1, ptr %a")
        callee = b.program.leaf("void", passed, write, PREFETCH.format("%a"), "ret void")
        b.do(f"call void {callee}({passed} {copies[-1]}, {passed} {copies[0]})")
    b.do(PREFETCH.format(hidden(b, b.pick(*copies, copies[-1]), copies[0])))


def each_chunk(b, tile, action):
    def trip(index):
        action(b.value(f"getelementptr <4 x i32>, ptr {tile.name}, i32 {index}"), index)

    b.counted_loop(OBJECT_SIZE // 16, trip)


def fill_tile(b, tile):
    """Then reads it with a conflict that is worth a swizzle."""

    def write(chunk, index):
        noise = f"getelementptr <4 x i32>, ptr addrspace(1) @{b.program.prefix}.noise, i32 {index}"
        value = b.value(f"load <4 x i32>, ptr addrspace(1) {b.value(noise)}")
        b.do(f"store <4 x i32> {value}, ptr {chunk}")

    def read_rows(_):
        thread = b.value("call i32 @llvm.nvvm.read.ptx.sreg.tid.x()")
        row = b.value(f"and i32 {thread}, 7")
        address = b.value(f"getelementptr [64 x i8], ptr {tile.name}, i32 {row}")
        load = f"call i32 @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.b16.p0(ptr {address})"
        b.observe("i32", b.value(load))

    each_chunk(b, tile, write)
    b.counted_loop(2, lambda _: b.counted_loop(2, read_rows))


def observe_tile(b, tile):
    """The oracle does not compare a tile's bytes, since their order may change."""
    each_chunk(b, tile, lambda at, _: b.observe("<4 x i32>", b.value(f"load <4 x i32>, ptr {at}")))


def counted_table(b):
    """A stack table that unrolling turns into registers."""
    first = b.pointer()
    second, table = b.companion(first), b.alloca("[2 x ptr]")
    facts = either("", first, second)
    for index, entry in enumerate((first, second)):
        b.do(f"store ptr {entry.name}, ptr {cell(b, table, index)}")
    b.counted_loop(2, lambda i: use(b, facts.named(b.value(f"load ptr, ptr {cell(b, table, i)}"))))
    return facts.named(b.value(f"load ptr, ptr {table}"))
