"""Combinational arithmetic in the forms that synthesise and simulate well."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Mux, Value


def tree_sum(terms: Sequence[Any]) -> Any:
    """Sum as a balanced adder tree."""
    if len(terms) <= 1:
        return terms[0] if terms else Const(0, 1)
    half = len(terms) // 2
    return tree_sum(terms[:half]) + tree_sum(terms[half:])


def popcount(bits: Value) -> Any:
    """Number of ones."""
    return tree_sum([bits[n] for n in range(len(bits))])[: len(bits).bit_length()]


def times(value: Any, constant: int) -> Any:
    """Product with a constant that is not negative, from shifts and adds, sparing a multiplier."""
    return tree_sum([value << n for n in range(constant.bit_length()) if constant >> n & 1])


def clip(value: Any, low: Any, high: Any) -> Any:
    """Saturate into ``low`` … ``high``."""
    return Mux(value < low, low, Mux(value > high, high, value))


def saturated(value: Any, bits: int) -> Any:
    """A signed value clipped to an unsigned field, with no comparator."""
    return Mux(value[-1], 0, value[:bits] | value[bits:-1].any().replicate(bits))


def saturated_signed(value: Any, bits: int) -> Any:
    """A signed value clipped to a narrower signed field, with no comparator."""
    sign, top = value[-1], value[bits - 1 :]
    end = Cat((~sign).replicate(bits - 1), sign)
    return Mux(top.any() & ~top.all(), end, value[:bits]).as_signed()


def chosen(index: Any, options: Any) -> Any:
    """``options[index]``, as a tree of multiplexers; any of them for an index beyond the end."""
    options = list(options)
    for bit in index:
        pairs = [options[n : n + 2] for n in range(0, len(options), 2)]
        options = [Mux(bit, pair[1], pair[0]) if pair[1:] else pair[0] for pair in pairs]
    return Value.cast(options[0])
