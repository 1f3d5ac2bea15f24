"""Pointers kept in memory: fill a table, perhaps change an entry by a side door, read it back."""

from dataclasses import replace

from .accesses import use
from .builder import CONSTANT, GLOBAL, either
from .carriers import carry, cell, new_cells

ENTRIES = 4


def copy_entries(b, to, source, count):
    operands = f"ptr align 8 {to}, ptr align 8 {source}, i64 {8 * count}"
    b.do(f"call void @llvm.memcpy.p0.p0.i64({operands}, i1 false)")


def stored(b, slot, value):
    b.do(f"store ptr {value}, ptr {slot}, align 8")


def stored_as_integer(b, slot, value):
    b.do(f"store i64 {b.to_integer(value)}, ptr {slot}, align 8")


def stored_in_halves(b, slot, value):
    address = b.to_integer(value)
    for index in (0, 1):
        half = b.value(f"trunc i64 {b.value(f'lshr i64 {address}, {32 * index}')} to i32")
        b.do(f"store i32 {half}, ptr {b.value(f'getelementptr i32, ptr {slot}, i32 {index}')}")


def stored_in_aggregate(b, slot, value):
    whole, packed = b.pick(
        ("{ ptr }", f"insertvalue {{ ptr }} poison, ptr {value}, 0"),
        ("<1 x ptr>", f"insertelement <1 x ptr> poison, ptr {value}, i32 0"),
    )
    b.do(f"store {whole} {b.value(packed)}, ptr {slot}, align 8")


def copied_in(b, slot, value):
    source = b.program.variable(GLOBAL, "ptr", 8) if b.chance(0.3) else b.alloca("ptr")
    stored(b, source, value)
    copy_entries(b, slot, source, 1)


def copied_in_pieces(b, slot, value):
    source = b.alloca("ptr")
    stored(b, source, value)
    for index in range(4):
        to, of = (b.value(f"getelementptr i16, ptr {p}, i32 {index}") for p in (slot, source))
        b.do(f"store i16 {b.value(f'load i16, ptr {of}')}, ptr {to}")


def stored_by_callee(b, slot, value):
    callee = b.pick(b.program.leaf("void", "ptr", "store ptr %b, ptr %a", "ret void"), "@overwrite")
    b.do(f"call void {callee}(ptr {slot}, ptr {value})")


def stored_after_escape(b, slot, value):
    b.do(f"call void @remember(ptr {slot})")
    b.do(f"call void @overwrite_remembered(ptr {value})")


def stored_through_alias(b, slot, value):
    stored(b, carry(b, "ptr", slot, b.alloca("ptr")), value)


def stored_here_or_elsewhere(b, slot, value):
    elsewhere = new_cells(b, 1) if b.chance(0.5) else b.alloca("ptr")
    stored(b, b.value(f"select i1 {b.condition()}, ptr {slot}, ptr {elsewhere}"), value)


def stored_by_inline_ptx(b, slot, value):
    b.do(f'call void asm sideeffect "st.b64 [$0], $1;", "l,l,~{{memory}}"(ptr {slot}, ptr {value})')


WRITERS = [stored, stored_as_integer, stored_in_halves, stored_in_aggregate, copied_in]
WRITERS += [copied_in_pieces, stored_by_callee, stored_by_callee, stored_after_escape]
WRITERS += [stored_through_alias, stored_here_or_elsewhere, stored_by_inline_ptx]


def any_slot(b, table):
    return cell(b, table, b.bits(ENTRIES - 1) if b.chance(0.6) else b.pick(0, 0, 1, 3))


def read(b, table):
    style = b.pick("load", "load", "load", "copy", "callee", "by value")
    if style == "copy":
        copy = b.alloca(f"[{ENTRIES} x ptr]")
        copy_entries(b, copy, table, ENTRIES)
        table = copy
    if style == "callee":
        callee = b.program.leaf("ptr", "ptr", "%r = load ptr, ptr %b", "ret ptr %r")
        return b.value(f"call ptr {callee}(ptr null, ptr {any_slot(b, table)})")
    if style == "by value" and b.program.calls_by_value:
        passed = f"ptr byval([{ENTRIES} x ptr]) align 8"
        # The callee changes only its own copy.
        callee = b.program.leaf(
            "ptr", passed, "%r = load ptr, ptr %a", "store ptr null, ptr %b", "ret ptr %r"
        )
        return b.value(f"call ptr {callee}({passed} {table}, {passed} {table})")
    return b.value(f"load ptr, ptr {any_slot(b, table)}, align 8")


def filled_table(b):
    first = b.pointer()
    entries = [first, b.companion(first)]
    table = new_cells(b, ENTRIES)
    for index in range(ENTRIES):
        stored(b, cell(b, table, index), entries[index % 2].name)
    return table, either("", *entries)


def initialized_table(b):
    """Returns a table with an initializer, or a stack copy of it, and whether it is writable."""
    first = b.pick(*b.program.variables)
    second = b.pick(*[p for p in b.program.variables if b.chance(0.5) or p.spaces == first.spaces])
    entries = ", ".join(f"ptr {p.name}" for p in (first, second) * (ENTRIES // 2))
    facts = either("", first, second)
    kind = b.pick("constant", "constant", "global", "externally_initialized global")
    space = b.pick(GLOBAL, CONSTANT) if kind != "global" else GLOBAL
    table = b.program.variable(space, f"[{ENTRIES} x ptr]", 8, f"[{entries}]", kind)
    if "externally" in kind:
        facts = either("", facts, b.program.host_buffer)
    if b.chance(0.5):
        return table, facts, False
    copy = b.alloca(f"[{ENTRIES} x ptr]")
    copy_entries(b, copy, table, ENTRIES)
    return copy, facts, True


def from_table(b):
    writable = True
    if b.is_kernel and b.chance(0.2) and not b.nesting:
        table, facts = "%record", b.program.record_entries
    elif b.chance(0.3):
        table, facts, writable = initialized_table(b)
    else:
        table, facts = filled_table(b)

    if writable and b.chance(0.1):
        b.do(f"call void @llvm.memset.p0.i64(ptr {any_slot(b, table)}, i8 0, i64 8, i1 false)")
        facts = replace(facts, nullable=True)
    elif writable and b.chance(0.6):
        intruder = b.companion(facts)
        facts = either("", facts, intruder)

        def intrude(_=None):
            b.random.choice(WRITERS)(b, any_slot(b, table), intruder.name)
            return []

        def read_then_intrude(_):
            use(b, facts.named(read(b, table)))
            return intrude()

        if b.chance(0.25):
            b.loop("ptr", [], read_then_intrude)
        else:
            intrude()
    if table == "%record":
        b.program.record_entries = facts
    return facts.named(read(b, table))
