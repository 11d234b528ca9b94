"""The text of one module."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from amaranth.hdl import Const, Module, Signal

from .expressions import (
    ORDERS,
    WIRE_NAMES,
    Expressions,
    bare,
    children,
    constant,
    joined,
    negated,
    select,
)
from .names import Names
from .nets import Branches, Net, Scope, Statements, Write

Conditions = tuple[tuple[Branches, int], ...]
"""The arms within which a write stands."""

UNNAMED = ("", "$signal", "$like", "delayed")
COLUMNS = 100


def vector(width: int) -> str:
    return f"[{width - 1}:0] " if width > 1 else ""


def port_name(path: tuple[str, ...], field: tuple[str, ...]) -> str:
    """A payload's fields are named after their stream."""
    short = field and path[-1] == "payload" and field not in (("valid",), ("ready",))
    return "_".join((*(path[:-1] if short else path), *field))


class Body:
    """Writes only the logic that reaches a port, an instance or a memory."""

    def __init__(self, scope: Scope, nets: dict[int, list[Net]], reserved: str = "") -> None:
        self.scope, self.nets = scope, nets
        self.names = Names("clk", "rst")
        self.named: dict[Net, str] = {}
        self.declarations: list[str] = []
        self.assignments: list[str] = []
        self._writes: dict[int, list[tuple[Write, Conditions]]] = defaultdict(list)
        for statements in scope.statements.values():
            self._gather(statements, ())
        for net in scope.ports:
            self.name(net)
        self.names.taken.add(reserved)
        self.parameters, states = [], {}
        # A transform drops a fragment's own list of its state machines; its module keeps one.
        modules = [origin for origin in scope.fragment.origins if isinstance(origin, Module)]
        for fsm in (fsm for module in modules for fsm in vars(module)["_generated"].values()):
            codes = {code: self.names.new(name.upper()) for name, code in fsm.encoding.items()}
            if width := len(fsm.state):
                states[id(fsm.state)] = codes
                self.parameters += [
                    f"localparam {vector(width)}{name} = {constant(code, width)};"
                    for code, name in codes.items()
                ]
        self.expressions = Expressions(self._signal, self._wire, states, scope.uses)
        self.live: dict[Net, None] = {}
        self._waiting: list[Net] = []
        self._texts: dict[Any, str] = {}

    def name(self, net: Net) -> str:
        if net not in self.named:
            self.named[net] = self.names.new(self._wanted_name(net.signal, net.field))
        return self.named[net]

    def use(self, net: Net) -> str:
        if net not in self.live:
            self.live[net] = None
            self._waiting.append(net)
        return self.name(net)

    def logic(self, driven_by_instances: set[Net]) -> list[str]:
        """Declarations, assignments and the clocked block, for all that ``use`` has reached."""
        while self._waiting:
            net = self._waiting.pop(0)
            if net not in self.scope.ports:
                kind, remark = "reg " if net.registered else "wire", "  // signed" * net.signed
                kind = kind if net.home is self.scope else "wire"
                self.declarations.append(f"{kind} {vector(net.width)}{self.name(net)};{remark}")
            if net.home is self.scope and net not in driven_by_instances:
                if net.registered:
                    for write, conditions in self._writes_to(net):
                        self._value(write, net, max(write.low, net.low), min(write.high, net.high))
                        for branches, arm in conditions:
                            for earlier in range(arm + 1):
                                self._test(branches, earlier)
                else:
                    self._assign(net)
        parts = [self.parameters, self.declarations, self.assignments, list(self._clocked())]
        return [line for part in parts if part for line in ("", *part)]

    def _wanted_name(self, signal: Any, field: tuple[str, ...], depth: int = 0) -> str:
        for scope in self.scope, *self.scope.children:
            if member := scope.members.get(id(signal)):
                prefix = () if scope is self.scope else (scope.name,)
                return port_name((*prefix, *member[0]), field)
        if signal.name in UNNAMED and depth < 32:
            # A pipeline's register is named after what it works out, or the widest signal it takes.
            values = [write.value for write, _ in self._writes[id(signal)][:1]]
            kinds = {kind for value in values for kind in _operators(value)}
            if kind := next((kind for kind in "*+-^" if kind in kinds), None):
                return f"{WIRE_NAMES.get(kind, 'term')}_q1"
            sources = [source for value in values for source in _sources(value)]
            if sources := [source for source in sources if source[0] is not signal]:
                source, low, _ = max(reversed(sources), key=lambda source: source[2])
                own = [net.field for net in self.nets[id(source)] if net.low <= low < net.high]
                whole = len(source) == len(signal)
                stem = self._wanted_name(source, field if whole else own[0], depth + 1)
                stem += "_test" if kinds & {*ORDERS, "==", "!="} else ""
                stem, mark, stage = stem.rpartition("_q")
                return f"{stem}_q{int(stage) + 1}" if stage.isdigit() else f"{stem}{mark}{stage}_q1"
        return port_name(tuple(signal.name.split("__")), field)

    def _gather(self, statements: Statements, conditions: Conditions) -> None:
        for statement in statements:
            if isinstance(statement, Write):
                self._writes[id(statement.signal)].append((statement, conditions))
            else:
                for arm, (_, body) in enumerate(statement.arms):
                    self._gather(body, (*conditions, (statement, arm)))

    def _writes_to(self, net: Net) -> list[tuple[Write, Conditions]]:
        found = self._writes[id(net.signal)]
        return [(write, c) for write, c in found if write.low < net.high and net.low < write.high]

    def _parts(self, signal: Any, low: int, high: int) -> Iterator[tuple[Net, int, int]]:
        for net in self.nets[id(signal)]:
            if net.low < high and low < net.high:
                yield net, max(low, net.low), min(high, net.high)

    def _select(self, net: Net, low: int, high: int) -> str:
        return select(self.use(net), net.width, low - net.low, high - net.low)

    def _signal(self, signal: Any, low: int, high: int) -> str:
        parts = []
        for net, first, stop in self._parts(signal, low, high):
            text, whole = self._select(net, first, stop), stop - first == net.width
            parts.append(f"$unsigned({text})" if whole and self.declared_signed(net) else text)
        return joined(parts)

    def declared_signed(self, net: Net) -> bool:
        """Only the top module's ports are, for their users' sake."""
        return net.signed and self.scope.parent is None and net in self.scope.ports

    def _wire(self, wanted: str, width: int, text: str) -> str:
        name = self.names.new(wanted)
        self.declarations.append(f"wire {vector(width)}{name};")
        self.assignments += wrapped(f"assign {name} = {bare(text)};")
        return name

    def _value(self, write: Write, net: Net, low: int, high: int) -> str:
        if (key := (write, net, low)) not in self._texts:
            shift = write.start - write.low
            self._texts[key] = self._coded(net, write.value, low + shift, high + shift)
        return self._texts[key]

    def _coded(self, net: Net, value: Any, low: int, high: int) -> str:
        states = self.expressions.states.get(id(net.signal))
        if states and isinstance(value, Const):
            return states[value.value]
        return self.expressions.bits(value, low, high)

    def _initial(self, net: Net, low: int, high: int) -> str:
        return self._coded(net, Const(net.signal.init), low, high)

    def _test(self, branches: Branches, arm: int) -> str | None:
        if (patterns := branches.arms[arm][0]) is None:
            return None
        if (branches, arm) not in self._texts:
            self._texts[branches, arm] = self.expressions.matches(branches.test, patterns)
        return self._texts[branches, arm]

    def _condition(self, conditions: Conditions) -> str:
        terms = []
        for branches, arm in conditions:
            own = branches.arms[arm][0]
            for earlier, (patterns, _) in enumerate(branches.arms[:arm]):
                if own is None or patterns is None or _overlap(own, patterns):
                    terms.append(negated(self._test(branches, earlier) or "1'd1"))
            terms += filter(None, [self._test(branches, arm)])
        return " & ".join(terms)

    def _assign(self, net: Net) -> None:
        """The last write wins, so it comes first in a chain of choices."""
        found = self._writes_to(net)
        edges = {min(max(e, net.low), net.high) for w, _ in found for e in (w.low, w.high)}
        for low, high in pairwise(sorted(edges | {net.low, net.high})):
            arms, otherwise = [], self._initial(net, low, high)
            for write, conditions in reversed(found):
                if write.low <= low and high <= write.high:
                    value = self._value(write, net, low, high)
                    if not (condition := self._condition(conditions)):
                        otherwise = value
                        break
                    arms.append((condition, value))
            start = f"assign {self._select(net, low, high)} ="
            if len(arms) == 1 and (arms[0][1], otherwise) == ("1'd1", "1'd0"):
                self.assignments += wrapped(f"{start} {arms[0][0]};")
            elif arms:
                lines = [*(f"{test} ? {value} :" for test, value in arms), f"{otherwise};"]
                self.assignments += [start, *(x for line in lines for x in wrapped(f"  {line}"))]
            else:
                self.assignments += wrapped(f"{start} {bare(otherwise)};")

    def _clocked(self) -> Iterator[str]:
        lines = list(self._sequence(self.scope.statements.get("sync", [])))
        resets = [
            f"{self.name(net)} <= {self._initial(net, net.low, net.high)};"
            for net in self.live
            if net.registered and net.home is self.scope and not net.signal.reset_less
        ]
        if resets:
            lines += ["if (rst) begin", *indented(resets), "end"]
        if lines:
            yield from ["always @(posedge clk) begin", *indented(lines), "end"]

    def _sequence(self, statements: Statements) -> Iterator[str]:
        for statement in statements:
            if isinstance(statement, Branches):
                yield from self._branches(statement)
                continue
            for net, low, high in self._parts(statement.signal, statement.low, statement.high):
                if net in self.live:
                    value = bare(self._value(statement, net, low, high))
                    yield from wrapped(f"{self._select(net, low, high)} <= {value};")

    def _branches(self, branches: Branches) -> Iterator[str]:
        bodies = [list(indented(list(self._sequence(body)))) for _, body in branches.arms]
        while bodies and not bodies[-1]:
            bodies.pop()
        if bodies and (states := self.expressions.states.get(id(branches.test))):
            yield f"case ({self.expressions.whole(branches.test)})"
            for (patterns, _), body in zip(branches.arms, bodies, strict=False):
                if body and patterns:
                    yield from indented([f"{states[int(patterns[0], 2)]}: begin", *body, "end"])
            yield from ["  default: ;", "endcase"]
        elif bodies:
            for arm, body in enumerate(bodies):
                test = self._test(branches, arm)
                opening = "begin" if test is None else f"if ({bare(test)}) begin"
                yield from [*wrapped(f"end else {opening}" if arm else opening), *body]
                if test is None:
                    break
            yield "end"


def indented(lines: list[str]) -> list[str]:
    return [f"  {line}" if line else "" for line in lines]


def wrapped(line: str) -> list[str]:
    options: Any = {"break_long_words": False, "break_on_hyphens": False}
    return textwrap.wrap(line, COLUMNS, subsequent_indent="    ", **options)


def _overlap(some: tuple[str, ...], others: tuple[str, ...]) -> bool:
    def fit(one: str, other: str) -> bool:
        return all({a, b} != {"0", "1"} for a, b in zip(one, other, strict=True))

    return any(fit(one, other) for one in some for other in others)


def _operators(value: Any, depth: int = 3) -> Iterator[str]:
    """Those near the root of a value; a comparison hides what it compares."""
    yield (kind := getattr(value, "operator", ""))
    if depth and kind not in (*ORDERS, "==", "!="):
        for child in children(value):
            yield from _operators(child, depth - 1)


def _sources(value: Any, depth: int = 6) -> Iterator[tuple[Any, int, int]]:
    """The signals near the root of a value, each with the lowest bit taken and their number."""
    if isinstance(inner := getattr(value, "value", None), Signal) and hasattr(value, "start"):
        yield from [(inner, value.start, len(value))] if len(value) else []
    elif isinstance(value, Signal):
        yield from [(value, 0, len(value))] if len(value) else []
    elif depth:
        for child in children(value):
            yield from _sources(child, depth - 1)
