"""Statements with control flow: branches, loops, guards and calls."""

from dataclasses import replace
from typing import NamedTuple

from .accesses import SPACE_TESTS, atomic, copy, fill, fragment, space_test, store, use
from .builder import (
    BY_VALUE,
    CONSTANT,
    GLOBAL,
    LOCAL,
    OBJECT_SIZE,
    SHARED,
    Builder,
    Pointer,
    alignment_of,
    either,
)
from .carriers import through_call
from .derivations import LEAST_ROOM, derive, element, spare
from .occasions import counted_table
from .tables import from_table

# What host.ll passes to exported functions.
FOREIGN = Pointer("", frozenset({GLOBAL, SHARED, LOCAL}), OBJECT_SIZE // 2, 4)
RECURSION_DEPTH = 2


def stack_object(b):
    align = b.pick(1, 2, 4, 8, 16)
    name = b.alloca(f"[{OBJECT_SIZE} x i8]", align)
    noise = f"ptr addrspace(1) @{b.program.prefix}.noise"
    b.do(f"call void @llvm.memcpy.p0.p1.i64(ptr {name}, {noise}, i64 {OBJECT_SIZE}, i1 false)")
    return Pointer(name, frozenset({LOCAL}), OBJECT_SIZE, align, frozenset({name}), False, True)


def phi_of(b, results):
    incoming = ", ".join(f"[ {p.name}, %{block} ]" for p, block in results)
    return either(b.value(f"phi ptr {incoming}"), *(p for p, _ in results))


def arm(b, like):
    statements(b, b.pick(0, 1))
    return b.companion(like)


def diamond(b):
    like = b.pointer()
    return phi_of(b, b.branch(b.condition(), lambda: arm(b, like), lambda: arm(b, like)))


def switch(b):
    """Two cases go straight to the join, so its phi names one block twice."""
    direct, selector, start = b.pointer(), b.bits(3), b.block
    default, join = b.label(), b.label()
    b.do(f"switch i32 {selector}, label %{default} [ i32 0, label %{join} i32 3, label %{join} ]")
    b.begin(default)
    with b.scope():
        other = arm(b, direct), b.block
    b.do(f"br label %{join}")
    b.begin(join)
    return phi_of(b, [(direct, start), other, (direct, start)])


def walk(b):
    p, stride = b.pointer(), b.pick(2, 4, 8, 16, 24)
    if 2 * stride > spare(p):
        return None
    facts = p.moved("", 2 * stride, alignment_of(stride))
    style = b.pick("pointer", "address", "index")

    def current(carried):
        if style == "index":
            return facts.named(b.value(f"getelementptr i8, ptr {p.name}, i64 {carried}"))
        return facts.named(b.to_pointer(carried) if style == "address" else carried)

    def body(carried):
        introduce(b, current(carried[0]))
        statements(b, b.pick(0, 1))
        if style == "pointer":
            return [b.value(f"getelementptr i8, ptr {carried[0]}, i64 {stride}")]
        return [b.value(f"add i64 {carried[0]}, {stride}")]

    first = b.to_integer(p.name) if style == "address" else "0" if style == "index" else p.name
    return current(b.loop("ptr" if style == "pointer" else "i64", [first], body)[0])


def rotation(b):
    """The last pointer reaches the first phi only on the third trip."""
    first = b.pointer()
    ring = [first, b.pick(first, b.companion(first)), b.companion(first)]
    facts = either("", *ring)

    def body(carried):
        introduce(b, facts.named(carried[0]))
        statements(b, b.pick(0, 1))
        return carried[1:] + carried[:1]

    return facts.named(b.loop("ptr", [p.name for p in ring], body)[0])


def guarded(b):
    p = b.pointer(lambda p: len(p.spaces) > 1) or b.pointer()
    if not (test := space_test(b, p)):
        return None
    condition, tested = test
    inside, outside = p.spaces & tested, p.spaces - tested
    style = b.pick("plain", "plain", "not", "and", "or", "falls through")
    if style == "not":
        condition, inside, outside = b.value(f"xor i1 {condition}, true"), outside, inside
    elif style == "and":
        other, outside = b.condition(), p.spaces
        forms = f"and i1 {condition}, {other}", f"select i1 {other}, i1 {condition}, i1 false"
        condition = b.value(b.pick(*forms))
    elif style == "or":
        other, inside = b.condition(), p.spaces
        forms = f"or i1 {other}, {condition}", f"select i1 {condition}, i1 true, i1 {other}"
        condition = b.value(b.pick(*forms))

    def knowing(spaces):
        introduce(b, replace(p, spaces=spaces or p.spaces))
        statements(b, b.pick(0, 1))

    if style == "falls through":
        both, only = b.label(), b.label()
        b.do(f"br i1 {condition}, label %{both}, label %{only}")
        b.begin(only)
        use(b, p)
        b.do(f"br label %{both}")
        b.begin(both)
    else:
        b.branch(condition, lambda: knowing(inside), lambda: knowing(outside))
    return p


def assumed(b):
    """The assumption holds only in the branch that makes it."""
    p = b.pointer(lambda p: p.only_space)
    if not p:
        return None
    other, condition = b.pointer(), b.condition()
    chosen = b.value(f"select i1 {condition}, ptr {p.name}, ptr {other.name}")
    name = next(name for name, spaces in SPACE_TESTS.items() if spaces == p.spaces)

    def assume():
        holds = b.value(f"call i1 @llvm.nvvm.isspacep.{name}(ptr {chosen})")
        b.do(f"call void @llvm.assume(i1 {holds})")
        use(b, p.named(chosen))

    b.branch(condition, assume)
    return either(chosen, p, other)


class Helper(NamedTuple):
    """ptr f(ptr, ptr, i32 x, i32 depth)"""

    name: str
    takes: Pointer
    returns: Pointer


def recurse(b, helper, stride):
    """Calls itself, sometimes through a second function, with its arguments swapped or replaced."""
    stepped = b.value(f"getelementptr i8, ptr %b, i64 {stride}")
    first = b.pointer(lambda p: p.fits(helper.takes)) if b.chance(0.4) else None
    depth = b.value("sub i32 %depth, 1")
    arguments = f"ptr {stepped}, ptr {first.name if first else '%a'}, i32 %x, i32 {depth}"
    callee = b.program.forwarder(helper.name) if b.chance(0.3) else helper.name
    result = b.value(f"call ptr {callee}({arguments})")
    dies = bool(first and first.dies_on_return)
    introduce(b, replace(helper.returns, name=result, dies_on_return=dies))


def new_helper(caller, first, second):
    takes = replace(either("", first, second), objects=frozenset({"any"}), dies_on_return=False)
    linkage = caller.pick("internal", "internal", "internal", "", "linkonce_odr")
    exported = linkage != "internal"
    if exported or caller.chance(0.3):
        takes = either("", takes, FOREIGN if exported else replace(FOREIGN, align=16))
    stride = caller.pick(0, 4, 16) if spare(takes) >= 16 * RECURSION_DEPTH else 0
    held = takes.moved("", stride * RECURSION_DEPTH, alignment_of(stride))
    name = caller.program.global_name("exported" if exported else "helper")
    returns = replace(held, room=max(held.room // 2, LEAST_ROOM), align=min(held.align, 4))
    helper = Helper(name, takes, returns)

    b = Builder(caller.program, caller.call_depth + 1)
    b.pointers = [b.pick(*b.program.variables), held.named("%a"), held.named("%b")]
    use(b, b.pointers[-1])
    statements(b, b.pick(1, 2))
    if b.chance(0.3):
        b.branch(b.value("icmp ne i32 %depth, 0"), lambda: recurse(b, helper, stride))
    b.do(f"ret ptr {b.pointer(lambda p: p.fits(returns) and not p.dies_on_return).name}")
    header = f"define {linkage} ptr {name}(ptr %a, ptr %b, i32 %x, i32 %depth) noinline"
    b.program.definitions.append(b.text(header))
    b.program.helpers.append(helper)
    return helper


def call(b):
    helper = b.pick(*b.program.helpers) if b.program.helpers and b.chance(0.6) else None
    first, second = (b.pointer(lambda p: helper and p.fits(helper.takes)) for _ in range(2))
    if not first:
        if b.call_depth == 2:
            return None
        first = b.pointer()
        second = b.companion(first)
        helper = new_helper(b, first, second)
    arguments = f"ptr {first.name}, ptr {second.name}, i32 %x, i32 {b.pick(0, 1, RECURSION_DEPTH)}"
    callee, route = helper.name, b.pick(*["direct"] * 6, "pointer", "other module")
    if route == "pointer":
        forwarder = b.program.forwarder(helper.name)
        callee = b.value(f"select i1 {b.condition()}, ptr {helper.name}, ptr {forwarder}")
    elif route == "other module":
        callee, arguments = "@call_back", f"ptr {helper.name}, {arguments}"
    dies = first.dies_on_return or second.dies_on_return
    name = b.value(f"call ptr {callee}({arguments})")
    return replace(helper.returns, name=name, dies_on_return=dies)


def by_value_bytes(b):
    if not b.is_kernel:
        return None
    name = b.value("getelementptr inbounds i8, ptr %record, i64 32")
    return Pointer(name, frozenset({BY_VALUE}), OBJECT_SIZE, 8, frozenset({"record"}))


def never_run(b):
    """Code that would be wrong for the pointer's space must still compile."""
    p = b.pointer(lambda p: p.within(CONSTANT, LOCAL))
    if not p:
        return None
    # LLVM's own inference makes such code fail in llc, so it must not see the space.
    p = element(b, p.named(through_call(b, "ptr", p.name, p.name)))
    never = b.value("icmp eq i32 %x, 12345")
    b.branch(never, lambda: b.pick(store, atomic, fill, copy, fragment)(b, p))
    return p


FLAT = [derive] * 12 + [from_table] * 3 + [call] * 3 + [stack_object]
NESTED = [diamond, switch, walk, rotation, guarded, guarded, assumed, never_run, counted_table]


def introduce(b, p):
    b.pointers.append(p)
    use(b, p)


def statements(b, count):
    while count:
        choices = FLAT + NESTED * (b.nesting < 2) + [by_value_bytes] * b.chance(0.5)
        if p := b.random.choice(choices)(b):
            introduce(b, p)
            count -= 1
