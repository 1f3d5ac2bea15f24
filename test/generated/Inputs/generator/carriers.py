"""Roundabout ways to get a 64-bit value back unchanged.

Each takes the builder, the value's type (ptr or i64), the value, and a decoy of the same type that
travels beside it.
"""

from .builder import GLOBAL, SHARED


def on_integers(carrier):
    def convert(b, t, value, decoy):
        if t == "i64":
            return carrier(b, value, decoy)
        return b.to_pointer(carrier(b, b.to_integer(value), b.to_integer(decoy)))

    return convert


def new_cells(b, count):
    """The address of `count` 8-byte cells that nothing else uses."""
    home = b.pick("stack", "stack", "stack", GLOBAL, SHARED, "argument")
    if home == "argument" and b.spare_cells >= count:
        b.spare_cells -= count
        return cell(b, "%cells", b.spare_cells)
    if home in (GLOBAL, SHARED):
        return b.program.variable(home, f"[{count} x i64]", 8)
    return b.alloca(f"[{count} x {b.pick('ptr', 'i64')}]")


def cell(b, cells, index):
    return b.value(f"getelementptr i64, ptr {cells}, i32 {index}")


def through_memory(b, t, value, decoy):
    cells = new_cells(b, 2)
    b.do(f"store {t} {decoy}, ptr {b.pick(cells, cell(b, cells, 1))}, align 8")
    b.do(f"store {b.pick('', '', 'volatile ')}{t} {value}, ptr {cells}, align 8")
    if b.chance(0.25):
        copy = new_cells(b, 2)
        b.do(f"call void @llvm.memmove.p0.p0.i64(ptr {copy}, ptr {cells}, i64 8, i1 false)")
        cells = copy
    if b.chance(0.7):
        return b.value(f"load {t}, ptr {cells}, align 8")
    if t == "ptr":
        return b.to_pointer(b.value(f"load i64, ptr {cells}, align 8"))
    return b.to_integer(b.value(f"load ptr, ptr {cells}, align 8"))


def through_atomic(b, t, value, decoy):
    cells = b.program.variable(b.pick(GLOBAL, SHARED), "i64", 8)
    b.do(f"store {t} {decoy}, ptr {cells}, align 8")
    if b.chance(0.5):
        b.value(f"cmpxchg ptr {cells}, {t} {decoy}, {t} {value} monotonic monotonic, align 8")
    else:
        b.value(f"atomicrmw xchg ptr {cells}, {t} {value} monotonic, align 8")
    return b.value(f"atomicrmw xchg ptr {cells}, {t} {decoy} monotonic, align 8")


def through_aggregate(b, t, value, decoy):
    whole, first, second = b.pick(
        (f"{{ {t}, i32, {t} }}", "0", "2"),
        (f"[2 x {t}]", "1", "0"),
        (f"{{ {t}, [2 x {t}] }}", "1, 1", "0"),
    )
    packed = b.value(f"insertvalue {whole} zeroinitializer, {t} {decoy}, {b.pick(first, second)}")
    packed = b.value(f"insertvalue {whole} {packed}, {t} {value}, {first}")
    if b.chance(0.6):
        packed = b.pick(through_call, through_stack_slot)(b, whole, packed, "zeroinitializer")
    return b.value(f"extractvalue {whole} {packed}, {first}")


def through_stack_slot(b, t, value, _):
    slot = b.alloca(t, 16)
    b.do(f"store {t} {value}, ptr {slot}")
    return b.value(f"load {t}, ptr {slot}")


def through_vector(b, t, value, decoy):
    vector = f"<2 x {t}>"
    lane = b.bits(1) if b.chance(0.4) else b.pick(0, 1)
    packed = b.value(f"insertelement {vector} poison, {t} {decoy}, i32 0")
    packed = b.value(f"shufflevector {vector} {packed}, {vector} poison, <2 x i32> zeroinitializer")
    packed = b.value(f"insertelement {vector} {packed}, {t} {value}, i32 {lane}")
    if b.chance(0.5):
        swap = "<2 x i32> <i32 3, i32 2>"
        packed = b.value(f"shufflevector {vector} zeroinitializer, {vector} {packed}, {swap}")
        lane = b.value(f"xor i32 {lane}, 1")
    if t == "ptr" and b.chance(0.4):
        packed = b.value(f"getelementptr i8, {vector} {packed}, <2 x i64> zeroinitializer")
    if b.chance(0.3):
        packed = through_stack_slot(b, vector, packed, None)
    return b.value(f"extractelement {vector} {packed}, i32 {lane}")


def through_call(b, t, value, decoy):
    return b.value(f"call {t} {b.program.second_of(t)}({t} {decoy}, {t} {value})")


def through_other_module(b, t, value, decoy):
    if t == "i64":
        value, decoy = b.to_pointer(value), b.to_pointer(decoy)
    callee = "@second_of" if b.chance(0.5) else b.program.replaceable()
    result = b.value(f"call ptr {callee}(ptr {decoy}, ptr {value})")
    return result if t == "ptr" else b.to_integer(result)


def through_freeze(b, t, value, _):
    return b.value(f"freeze {t} {value}")


def through_inline_ptx(b, t, value, decoy):
    if b.chance(0.4):
        return b.value(f'call {t} asm "mov.b64 $0, $1;", "=l,l"({t} {value})')
    text = b.pick(
        "mov.b64 $0, $2;",
        "mov.b64 $0, $1; mov.b64 $0, $2;",
        "/* mov.b64 $0, $1; */ mov.b64 $0, $2; // mov.b64 $0, $1;",
    )
    return b.value(f'call {t} asm "{text}", "=&l,l,l"({t} {decoy}, {t} {value})')


def narrow_detour(b, t, value):
    """Hides where a piece of an address came from, sometimes."""
    route = b.pick(None, None, "call", "stack", "memory")
    if route == "memory":
        cells = b.program.variable(GLOBAL, t, 8)
        b.do(f"store volatile {t} {value}, ptr {cells}")
        return b.value(f"load volatile {t}, ptr {cells}")
    carrier = {"call": through_call, "stack": through_stack_slot}.get(route)
    return carrier(b, t, value, "0") if carrier else value


@on_integers
def through_halves(b, value, _):
    low = narrow_detour(b, "i32", b.value(f"trunc i64 {value} to i32"))
    high = b.value(f"lshr i64 {value}, 32")
    high = narrow_detour(b, "i32", b.value(f"trunc i64 {high} to i32"))
    if b.chance(0.3):
        return b.value(f'call i64 asm "mov.b64 $0, {{$1, $2}};", "=l,r,r"(i32 {low}, i32 {high})')
    low, high = b.value(f"zext i32 {low} to i64"), b.value(f"zext i32 {high} to i64")
    high = b.value(b.pick(f"shl i64 {high}, 32", f"mul i64 {high}, 4294967296"))
    return b.value(f"{b.pick('or', 'add', 'xor')} i64 {high}, {low}")


@on_integers
def through_other_type(b, value, _):
    other, there, back = b.pick(
        ("double", "bitcast", "bitcast"),
        ("<2 x i32>", "bitcast", "bitcast"),
        ("i128", "zext", "trunc"),
        ("i56", "trunc", "sext"),  # addresses and their differences have 48 bits
    )
    converted = b.value(f"{there} i64 {value} to {other}")
    if other in ("double", "<2 x i32>") and b.chance(0.5):
        converted = through_stack_slot(b, other, converted, None)
    return b.value(f"{back} {other} {converted} to i64")


@on_integers
def through_arithmetic(b, value, decoy):
    there, back = b.pick(
        (f"xor i64 {{}}, {decoy}", f"xor i64 {decoy}, {{}}"),
        (f"sub i64 {{}}, {decoy}", f"add i64 {decoy}, {{}}"),
        (f"sub i64 {decoy}, {{}}", f"sub i64 {decoy}, {{}}"),
        (f"add i64 {{}}, {decoy}", f"sub i64 {{}}, {decoy}"),
        ("sub i64 0, {}", "mul i64 {}, -1"),
        ("xor i64 {}, -1", "xor i64 {}, -1"),
        ("mul i64 {}, 3", "sdiv i64 {}, 3"),
        ("shl i64 {}, 8", "ashr i64 {}, 8"),
        ("add i64 {}, 17592186044416", "add i64 {}, -17592186044416"),
        ("call i64 @llvm.bswap.i64(i64 {})", "call i64 @llvm.bswap.i64(i64 {})"),
    )
    hidden = b.value(there.format(value))
    if b.chance(0.7):
        hidden = b.pick(through_memory, through_call, through_freeze)(b, "i64", hidden, "0")
    return b.value(back.format(hidden))


CARRIERS = [through_memory] * 3 + [through_aggregate, through_vector, through_call] * 2
CARRIERS += [through_atomic, through_other_module, through_freeze, through_inline_ptx]
CARRIERS += [through_halves, through_other_type, through_arithmetic, through_arithmetic]


def carry(b, t, value, decoy):
    return b.random.choice(CARRIERS)(b, t, value, decoy)
