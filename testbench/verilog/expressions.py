"""Amaranth values as Verilog expressions.

Every expression is unsigned and has exactly the width asked for, with each extension written out.
So Verilog's rules for sizing and signs never come into play, and linters find nothing to widen.
"""

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from amaranth.hdl import Const, Signal
from amaranth.hdl._ast import Concat, Operator, Part, Slice, SwitchValue

ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
WIRE_NAMES = {"+": "sum", "-": "difference", "*": "product", "<<": "shifted", ">>": "shifted"}
LONG = 48
"""Characters from which an expression that is used twice gets a wire of its own."""


def children(value: Any) -> Iterable[Any]:
    match value:
        case Operator():
            return value.operands
        case Slice():
            return [value.value]
        case Part():
            return [value.value, value.offset]
        case Concat():
            return value.parts
        case SwitchValue():
            return [value.test, *(choice for _, choice in value.cases)]
    return []


def constant(number: int, width: int) -> str:
    number &= (1 << width) - 1
    return f"{width}'d{number}" if number < 1024 else f"{width}'h{number:x}"


def joined(parts: list[str]) -> str:
    """A concatenation of parts, which come lowest first."""
    if len(parts) > 2 and len(set(parts)) == 1:
        return f"{{{len(parts)}{{{parts[0]}}}}}"
    return parts[0] if len(parts) == 1 else "{" + ", ".join(map(bare, reversed(parts))) + "}"


def bare(text: str) -> str:
    """Without the brackets around the whole. An expression that opens with one has them."""
    return text[1:-1] if text.startswith("(") else text


def negated(text: str) -> str:
    return text[1:] if text.startswith("~") else f"~{text}"


def select(name: str, width: int, low: int, high: int) -> str:
    if high - low == width:
        return name
    return f"{name}[{low}]" if high - low == 1 else f"{name}[{high - 1}:{low}]"


class Expressions:
    """Of one module.

    ``signal`` spells some bits of a signal; ``wire`` declares a wire from a name, a width and an
    expression, and gives the name it took. ``states`` names the codes of each state register, and
    ``uses`` counts the parents of each value; both are by ``id``.
    """

    def __init__(
        self,
        signal: Callable[[Any, int, int], str],
        wire: Callable[[str, int, str], str],
        states: Mapping[int, Mapping[int, str]],
        uses: Counter[int],
    ) -> None:
        self.signal, self.wire, self.states, self.uses = signal, wire, states, uses
        self._wires: dict[int, tuple[Any, str]] = {}

    def bits(self, value: Any, low: int, high: int) -> str:
        """Bits ``low`` up to ``high`` of a value, which its sign or zeros extend for ever."""
        size = len(value)
        if isinstance(value, Const):
            return constant(value.value >> low, high - low)
        if high > size:
            more = high - max(low, size)
            fill = constant(0, more)
            if value.shape().signed:
                fill = joined([self.bits(value, size - 1, size)] * more)
            return fill if low >= size else joined([self.bits(value, low, size), fill])
        match value:
            case Signal():
                return self.signal(value, low, high)
            case Slice():
                return self.bits(value.value, value.start + low, value.start + high)
            case Concat():
                parts, start = [], 0
                for part in value.parts:
                    first, stop = max(low - start, 0), min(high - start, len(part))
                    parts += [self.bits(part, first, stop)] if first < stop else []
                    start += len(part)
                return joined(parts)
            case Operator(operator="u" | "s"):
                return self.bits(value.operands[0], low, high)
            case Operator(operator=">>", operands=[shifted, Const() as amount]):
                return self.bits(shifted, low + amount.value, high + amount.value)
            case Operator(operator="<<", operands=[shifted, Const() as amount]):
                return self.bits(shifted.shift_left(amount.value), low, high)
        return self._computed(value, low, high)

    def whole(self, value: Any) -> str:
        return self.bits(value, 0, max(len(value), 1))

    def matches(self, test: Any, patterns: tuple[str, ...]) -> str:
        """Whether ``test`` fits any of a case's patterns."""
        terms = [self._match(test, pattern) for pattern in patterns] or ["1'd0"]
        return terms[0] if len(terms) == 1 else f"({' | '.join(terms)})"

    def _match(self, test: Any, pattern: str) -> str:
        cared = [n for n, bit in enumerate(reversed(pattern)) if bit != "-"]
        code = int("0" + pattern.replace("-", ""), 2)
        if id(test) in self.states:
            return f"({self.whole(test)} == {self.states[id(test)][code]})"
        if not cared:
            return "1'd1"
        whole = len(cared) == len(test)
        tested = self.whole(test) if whole else joined([self.bits(test, n, n + 1) for n in cared])
        if len(cared) == 1:
            return tested if code else negated(tested)
        return f"({tested} == {constant(code, len(cared))})"

    def _computed(self, value: Any, low: int, high: int) -> str:
        """In line where Verilog allows it and it stays short, and else by way of a wire."""
        size, kind = len(value), getattr(value, "operator", "choice")
        if id(value) not in self._wires:
            carries = kind in ("+", "-", "<<") and low > 0
            if kind not in ("*", ">>") and not carries and self.uses[id(value)] < 2:
                return self._operation(value, low, high)
            text = self._operation(value, 0, size)
            if kind not in ("*", ">>") and size == high - low and len(text) < LONG:
                return text
            self._wires[id(value)] = value, self.wire(WIRE_NAMES.get(kind, "term"), size, text)
        return select(self._wires[id(value)][1], size, low, high)

    def _operation(self, value: Any, low: int, high: int) -> str:
        if isinstance(value, Part):
            return self.bits(_without_part(value), low, high)
        if isinstance(value, SwitchValue):
            return self._choice(value, low, high)
        kind, (a, *rest) = value.operator, value.operands
        if not rest:
            if kind in ("~", "-", "+"):
                text = self.bits(a, low, high)
                return {"~": negated(text), "-": f"({constant(0, high)} - {text})", "+": text}[kind]
            if not len(a):
                return constant(kind == "r&", 1)
            return (
                self.whole(a) if len(a) == 1 else f"({kind[-1].replace('b', '|')}{self._atom(a)})"
            )
        (b,) = rest
        if kind in ("+", "-", "&", "|", "^"):
            left, right = self.bits(a, low, high), self.bits(b, low, high)
            if getattr(a, "operator", None) == kind:  # Verilog groups from the left too.
                left = bare(left)
            return f"({left} {kind} {right})"
        if kind == "<<":
            return f"({self.bits(a, 0, high)} << {self.whole(b)})"
        if kind == ">>" and a.shape().signed:
            return f"($signed({bare(self.whole(a))}) >>> {self.whole(b)})"
        if kind == ">>":
            return f"({self.whole(a)} >> {self.whole(b)})"
        if kind == "*" and value.shape().signed:
            a, b = (self._signed(x, min(len(x) + (not x.shape().signed), high)) for x in (a, b))
            return f"({a} * {b})"
        if kind == "*":
            return f"({self.whole(a)} * {self.whole(b)})"
        return self._comparison(kind, a, b)

    def _atom(self, value: Any) -> str:
        """After ``|``, a ``~`` would be no primary."""
        text = self.whole(value)
        return f"({text})" if text.startswith("~") else text

    def _signed(self, value: Any, width: int) -> str:
        return f"$signed({bare(self.bits(value, 0, width))})"

    def _comparison(self, kind: str, a: Any, b: Any) -> str:
        assert kind in (*ORDERS, "==", "!="), f"the operator {kind} has no Verilog here"
        if id(a) in self.states and isinstance(b, Const):
            return f"({self.whole(a)} {kind} {self.states[id(a)][b.value]})"
        if isinstance(b, Const) and not len(a) and kind not in ORDERS:
            return constant((b.value == 0) == (kind == "=="), 1)
        width = max(len(a | b), 1)
        if kind in ORDERS:
            verdicts = {ORDERS[kind](x, y) for x in _ends(a) for y in _ends(b)}
            if len(verdicts) == 1:
                return constant(verdicts.pop(), 1)
            if (a | b).shape().signed:
                return f"({self._signed(a, width)} {kind} {self._signed(b, width)})"
        return f"({self.bits(a, 0, width)} {kind} {self.bits(b, 0, width)})"

    def _choice(self, value: Any, low: int, high: int) -> str:
        arms, otherwise = [], constant(0, high - low)
        for patterns, choice in value.cases:
            test = "1'd1" if patterns is None else self.matches(value.test, patterns)
            if test == "1'd1":
                otherwise = self.bits(choice, low, high)
                break
            arms.append((test, self.bits(choice, low, high)))
        if not arms:
            return otherwise
        if len(arms) == 1 and arms[0][0].startswith("~"):
            arms, otherwise = [(arms[0][0][1:], otherwise)], arms[0][1]
        return "(" + "".join(f"{test} ? {choice} : " for test, choice in arms) + f"{otherwise})"


def _ends(value: Any) -> tuple[int, int]:
    if isinstance(value, Const):
        return value.value, value.value
    low = -(1 << (len(value) - 1)) if value.shape().signed else 0
    return low, low + (1 << len(value)) - 1


def _without_part(part: Any) -> Any:
    """A part-select that gives what Amaranth's does past the end, where Verilog's gives x."""
    value, stride = part.value, part.stride
    if stride == 1:
        return value >> part.offset
    count = min(-(-len(value) // stride), 1 << len(part.offset))
    words = [(n, value >> n * stride) for n in range(count)]
    return SwitchValue(part.offset, [*words, (None, value >> len(value))])
