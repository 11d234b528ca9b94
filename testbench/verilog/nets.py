"""A design's hierarchy, with its signals cut into nets that each have one driver."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from amaranth.hdl import Format, Fragment, MemoryInstance, ResetInserter, Signal, Value
from amaranth.hdl._ast import Assign, Concat, Operator, Part, Slice, Switch, SwitchValue
from amaranth.lib import wiring

from .expressions import children
from .names import name_from_source


@dataclass(eq=False)
class Net:
    """Bits ``low`` up to ``high`` of a signal: a field of a struct, or all of it."""

    signal: Any
    low: int
    high: int
    field: tuple[str, ...]
    signed: bool
    home: "Scope | None" = None
    registered: bool = False

    @property
    def width(self) -> int:
        return self.high - self.low


@dataclass(eq=False)
class Write:
    """Bits ``low`` up to ``high`` of ``signal`` take those of ``value`` from ``start``."""

    signal: Any
    low: int
    high: int
    value: Any
    start: int


@dataclass(eq=False)
class Branches:
    """The first arm whose patterns fit ``test`` counts; None fits all."""

    test: Any
    arms: "list[tuple[tuple[str, ...] | None, list[Write | Branches]]]"


Statements = list[Write | Branches]


@dataclass(eq=False)
class Scope:
    """One instance of a module. ``members`` has each port's path and flow, by the signal's id."""

    name: str
    parent: "Scope | None"
    origin: Any
    fragment: Any
    statements: dict[str, Statements] = field(default_factory=dict)
    children: "list[Scope]" = field(default_factory=list)
    memories: list[tuple[str, Any]] = field(default_factory=list)
    members: dict[int, tuple[tuple[str, ...], bool]] = field(default_factory=dict)
    signals: dict[int, Any] = field(default_factory=dict)
    uses: Counter[int] = field(default_factory=Counter)
    ports: dict[Net, bool] = field(default_factory=dict)
    """Whether each is an input."""
    resets: list[Any] = field(default_factory=list)
    """What resets it, beside its parent's reset."""

    @property
    def lineage(self) -> "list[Scope]":
        return [*(self.parent.lineage if self.parent else []), self]

    def walk(self) -> "Iterator[Scope]":
        """Children first."""
        for child in self.children:
            yield from child.walk()
        yield self

    def note(self, value: Any) -> None:
        self.uses[id(value)] += 1
        if isinstance(value, Signal):
            self.signals[id(value)] = value
        elif self.uses[id(value)] == 1 or isinstance(value, Slice | Concat):
            for child in children(value):
                self.note(child)


def writes(statements: Statements) -> Iterator[Write]:
    for statement in statements:
        if isinstance(statement, Write):
            yield statement
        else:
            for _, body in statement.arms:
                yield from writes(body)


class Hierarchy:
    """``top`` is the component's scope, and ``nets`` has each signal's nets by its id."""

    def __init__(self, component: wiring.Component) -> None:
        self.top = _scope(Fragment.get(component, None), "", None)
        scopes = list(self.top.walk())
        drivers: dict[int, dict[int, tuple[Scope, bool]]] = defaultdict(dict)
        for scope in scopes:
            for domain, statements in scope.statements.items():
                for write in writes(statements):
                    driven = dict.fromkeys(range(write.low, write.high), (scope, domain != "comb"))
                    drivers[id(write.signal)] |= driven
            for _, memory in scope.memories:
                for data in (port._data for port in memory._read_ports):
                    drivers[id(data)] = dict.fromkeys(range(len(data)), (scope, False))
        signals = {key: signal for scope in scopes for key, signal in scope.signals.items()}
        name_from_source(signals.values())
        self.nets = {key: list(_cut(signal, drivers[key])) for key, signal in signals.items()}
        for scope in reversed(scopes):
            for key, (_, is_input) in scope.members.items():
                for net in self.nets[key]:
                    # An input that nothing drives is tied off outside, and an output inside.
                    if net.home is None and not (is_input and scope is self.top):
                        net.home = scope.parent if is_input else scope
                    scope.ports[net] = net.home is None or scope not in net.home.lineage
                    if net.home is None:
                        net.home = _OUTSIDE
        for scope in scopes:
            for key in scope.signals:
                for net in self.nets[key]:
                    net.home = net.home or scope
                    here, there = scope.lineage, net.home.lineage
                    for crossed in set(here) ^ set(there):
                        crossed.ports.setdefault(net, crossed in here)


_OUTSIDE = Scope("", None, None, None)


def _scope(fragment: Any, name: str, parent: Scope | None) -> Scope:
    assert type(fragment) is Fragment, f"{name} is an instance of a cell, which has no Verilog"
    if transforms := vars(fragment.origins[0]).get("_transforms_"):
        # The transform has written its reset into every module below: start afresh without it.
        assert parent and all(type(transform) is ResetInserter for transform in transforms), name
        scope = _scope(Fragment.get(fragment.origins[0]._elaboratable_, None), name, parent)
        scope.resets = [transform.controls["sync"] for transform in transforms]
        for reset in scope.resets:
            parent.note(reset)
        return scope
    origin = next((o for o in fragment.origins or () if isinstance(o, wiring.Component)), None)
    scope = Scope(name, parent, origin or fragment.origins[0], fragment)
    for path, member, value in origin.signature.flatten(origin) if origin else ():
        if isinstance(signal := Value.cast(value), Signal):
            scope.members[id(signal)] = tuple(map(str, path)), member.flow == wiring.In
            scope.note(signal)
    for domain, statements in fragment.statements.items():
        assert domain in ("comb", "sync"), f"{name} has a second clock, {domain}"
        scope.statements[domain] = _lowered(scope, statements)
    for number, (child, child_name, _) in enumerate(fragment.subfragments):
        child_name = child_name or f"unit{number}"
        if isinstance(child, MemoryInstance):
            scope.memories.append((child_name, child))
            for side, ports in ("read", child._read_ports), ("write", child._write_ports):
                for port in ports:
                    parts = {"address": port._addr, "data": port._data, "enable": port._en}
                    for part, value in parts.items():
                        scope.note(value)
                        for signal in value, *children(value):
                            if "signature" in getattr(signal, "name", ""):
                                signal.name = f"{child_name}_{side}_{part}"
        else:
            scope.children.append(_scope(child, child_name, scope))
    return scope


def _lowered(scope: Scope, statements: Any) -> Statements:
    """Assertions and prints are left out."""
    lowered: Statements = []
    for statement in statements:
        if isinstance(statement, Assign):
            scope.note(statement.rhs)
            lowered += _assigned(scope, statement.lhs, 0, len(statement.lhs), statement.rhs, 0)
        elif isinstance(statement, Switch):
            scope.note(statement.test)
            arms = [(patterns, _lowered(scope, body)) for patterns, body, _ in statement.cases]
            lowered.append(Branches(statement.test, arms))
    return lowered


def _assigned(scope: Scope, target: Any, low: int, high: int, value: Any, start: int) -> Statements:
    """Writes to plain signals that give those bits of ``target`` the value from ``start``."""
    if low < 0:
        low, start = 0, start - low
    if low >= (high := min(high, len(target))):
        return []

    def within(inner: Any, offset: int) -> Statements:
        return _assigned(scope, inner, low + offset, high + offset, value, start)

    match target:
        case Slice():
            return within(target.value, target.start)
        case Operator():
            return within(target.operands[0], 0)
        case Concat():
            found, offset = [], 0
            for part in target.parts:
                found += within(part, -offset)
                offset += len(part)
            return found
        case Part():
            scope.note(target.offset)
            width = len(target.offset)
            places = range(min(-(-len(target.value) // target.stride), 1 << width))
            codes = {n: f"{n:0{width}b}" if width else "" for n in places}
            arms: Any = [((codes[n],), within(target.value, n * target.stride)) for n in places]
            return [Branches(target.offset, arms)]
        case SwitchValue():
            scope.note(target.test)
            return [Branches(target.test, [(p, within(choice, 0)) for p, choice in target.cases])]
    scope.signals[id(target)] = target
    return [Write(target, low, high, value, start)]


def _fields(form: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """The path and shape of each field of a signal's format, lowest first."""
    if isinstance(form, Format.Struct):
        for name, inner in form._fields.items():
            yield from _fields(inner, (*path, name))
    else:
        yield (
            path,
            Value.cast(form._chunks[0][0] if isinstance(form, Format) else form._value).shape(),
        )


def _cut(signal: Any, drivers: dict[int, tuple[Scope, bool]]) -> Iterator[Net]:
    fields = list(_fields(signal._format))
    if sum(shape.width for _, shape in fields) != len(signal):  # a union, or a layout with gaps
        fields = [((), signal.shape())]
    low = 0
    for path, shape in fields:
        bits = range(low, low + shape.width)
        known = {drivers[bit] for bit in bits if bit in drivers}
        usual = next(iter(known)) if len(known) == 1 and not signal.reset_less else None
        for driver, group in groupby(bits, lambda bit, usual=usual: drivers.get(bit, usual)):
            run = list(group)
            part = path if len(run) == len(bits) else (*path, f"from{run[0] - low}")
            yield Net(signal, run[0], run[-1] + 1, part, shape.signed, *(driver or ()))
        low += shape.width
