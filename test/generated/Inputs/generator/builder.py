"""Emits the text of one function, and tracks which pointers are in scope."""

from contextlib import contextmanager
from dataclasses import dataclass, replace

GLOBAL, SHARED, CONSTANT, LOCAL, REMOTE, BY_VALUE = 1, 3, 4, 5, 7, 101
OBJECT_SIZE = 512


@dataclass(frozen=True)
class Pointer:
    name: str
    spaces: frozenset
    room: int  # bytes that may be accessed from here on
    align: int
    objects: frozenset = frozenset({"any"})
    nullable: bool = False
    dies_on_return: bool = False

    def named(self, name):
        return replace(self, name=name)

    def moved(self, name, most, align):
        """After adding a multiple of `align` that is at most `most`."""
        return replace(self, name=name, room=self.room - most, align=min(self.align, align))

    def fits(self, contract):
        return (
            self.spaces <= contract.spaces
            and self.room >= contract.room
            and self.align >= contract.align
            and self.nullable <= contract.nullable
        )

    def within(self, *spaces):
        return self.spaces <= set(spaces)

    def apart_from(self, other):
        return not self.spaces & other.spaces or not (
            self.objects & other.objects or "any" in self.objects | other.objects
        )

    @property
    def only_space(self):
        """The address space that it may be cast to, if there is one."""
        castable = len(self.spaces) == 1 and self.within(GLOBAL, SHARED, CONSTANT, LOCAL)
        return min(self.spaces) if castable and not self.nullable else None


def either(name, *pointers):
    return Pointer(
        name,
        frozenset().union(*(p.spaces for p in pointers)),
        min(p.room for p in pointers),
        min(p.align for p in pointers),
        frozenset().union(*(p.objects for p in pointers)),
        any(p.nullable for p in pointers),
        any(p.dies_on_return for p in pointers),
    )


def alignment_of(offset):
    return offset & -offset or OBJECT_SIZE


class Builder:
    """Every function has an i32 %x, whose bits drive its branches and indices."""

    def __init__(self, program, call_depth=0):
        self.program = program
        self.random = program.random
        self.call_depth = call_depth
        self.nesting = 0
        self.is_kernel = False
        self.spare_cells = 0  # in a kernel's %cells
        self.pointers = []
        self.prologue = []
        self.lines = []
        self.block = "entry"

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def do(self, text):
        self.lines.append(f"  {text}")

    def value(self, text, name=None):
        name = name or self.program.local_name()
        self.do(f"{name} = {text}")
        return name

    def alloca(self, allocated, align=8):
        name = self.program.local_name()
        self.prologue.append(f"  {name} = alloca {allocated}, align {align}")
        return name

    def label(self):
        return self.program.local_name()[1:]

    def begin(self, label):
        self.lines.append(f"{label}:")
        self.block = label

    def text(self, header):
        return "\n".join([f"{header} #0 {{", "entry:", *self.prologue, *self.lines, "}"])

    def to_integer(self, pointer):
        return self.value(f"ptrtoint ptr {pointer} to i64")

    def to_pointer(self, integer):
        return self.value(f"inttoptr i64 {integer} to ptr")

    def bits(self, mask):
        shifted = self.value(f"lshr i32 %x, {self.random.randrange(28)}")
        return self.value(f"and i32 {shifted}, {mask}")

    def condition(self):
        bit = self.value(f"and i32 %x, {1 << self.random.randrange(31)}")
        return self.value(f"icmp {self.pick('eq', 'ne')} i32 {bit}, 0")

    def observe(self, value_type, value):
        sink = f"@{self.program.prefix}.sink"
        self.do(f"store volatile {value_type} {value}, ptr addrspace(1) {sink}, align 16")

    def pointer(self, wanted=lambda p: True, nullable=False):
        """Favours recent pointers, so that long derivations arise. None if none is wanted."""
        found = [p for p in self.pointers if p.nullable <= nullable and wanted(p)]
        return self.random.choice(found[-3:] if self.chance(0.5) else found) if found else None

    def companion(self, first):
        """Half the time in the same space, so that there is something to prove."""
        alike = self.chance(0.5) and self.pointer(lambda p: p.spaces == first.spaces)
        return alike or self.pointer()

    @contextmanager
    def scope(self):
        outer = list(self.pointers)
        self.nesting += 1
        yield
        self.nesting -= 1
        self.pointers = outer

    def arms(self, labels, bodies):
        """Emits blocks that rejoin; returns (what the body returned, its last block) for each."""
        join, results = self.label(), []
        for label, body in zip(labels, bodies, strict=True):
            self.begin(label)
            with self.scope():
                results.append((body(), self.block))
            self.do(f"br label %{join}")
        self.begin(join)
        return results

    def branch(self, condition, if_true, if_false=lambda: None):
        labels = self.label(), self.label()
        self.do(f"br i1 {condition}, label %{labels[0]}, label %{labels[1]}")
        return self.arms(labels, (if_true, if_false))

    def loop(self, carried_type, initial, body):
        """Runs body(values) -> next values, one to three times. Returns the last trip's values."""
        more = self.value(f"urem i32 {self.bits(15)}, 3")
        trips = self.value(f"add i32 {more}, 1")
        return self.repeat(trips, carried_type, initial, lambda _, values: body(values))

    def counted_loop(self, trips, body):
        """Runs body(index)."""
        self.repeat(trips, None, [], lambda index, _: body(index) or [])

    def repeat(self, trips, carried_type, initial, body):
        before, head, done = self.block, self.label(), self.label()
        self.do(f"br label %{head}")
        self.begin(head)
        phis_at = len(self.lines)
        count, *names = (self.program.local_name() for _ in range(len(initial) + 1))
        with self.scope():
            following = body(count, names)
        next_count = self.value(f"add i32 {count}, 1")
        again = self.value(f"icmp ult i32 {next_count}, {trips}")
        self.do(f"br i1 {again}, label %{head}, label %{done}")
        phis = [("i32", count, 0, next_count)]
        phis += [(carried_type, *phi) for phi in zip(names, initial, following, strict=True)]
        self.lines[phis_at:phis_at] = [
            f"  {name} = phi {phi_type} [ {first}, %{before} ], [ {later}, %{self.block} ]"
            for phi_type, name, first, later in phis
        ]
        self.begin(done)
        return names
