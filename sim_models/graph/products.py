"""Sums of 16-bit products over a batch of samples, written as vectors.

Numba's loops keep their sums in memory, and are several times slower. LLVM turns these vectors
into whatever the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BATCH = 64
"""Samples side by side: the last axis of every tensor."""
COLUMNS = 4
"""Columns that are summed together."""
LANES = 16

WORD = ir.IntType(32)
WORDS, HALVES = ir.VectorType(WORD, LANES), ir.VectorType(ir.IntType(16), 2 * LANES)


def _picked(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(WORDS, list(lanes)))


def _paired_products(builder: Any, a: Any, b: Any) -> Any:
    """Low half × low half + high half × high half, of each word."""
    wide = ir.VectorType(WORD, 2 * LANES)
    products = builder.mul(*(builder.sext(builder.bitcast(x, HALVES), wide) for x in (a, b)))
    return builder.add(*(_picked(builder, products, range(n, 2 * LANES, 2)) for n in (0, 1)))


def _generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    sums, lines, weights = (
        context.make_array(kind)(context, builder, value).data
        for kind, value in zip(signature.args[:3], arguments, strict=False)
    )
    first, pairs = arguments[3:]

    def at(words: Any, row: Any, width: int, offset: int) -> Any:
        return builder.gep(
            words, [builder.add(builder.mul(row, row.type(width)), row.type(offset))]
        )

    def vector(pointer: Any) -> Any:
        return builder.bitcast(pointer, WORDS.as_pointer())

    starts = range(0, BATCH, LANES)
    totals = [
        [cgutils.alloca_once_value(builder, ir.Constant(WORDS, None)) for _ in starts]
        for _ in range(COLUMNS)
    ]
    with cgutils.for_range(builder, pairs) as loop:
        levels = [builder.load(vector(at(lines, loop.index, BATCH, n)), align=4) for n in starts]
        for column, own in enumerate(totals):
            word = builder.load(at(weights, builder.add(first, loop.index), COLUMNS, column))
            weight = builder.insert_element(ir.Constant(WORDS, None), word, WORD(0))
            weight = _picked(builder, weight, [0] * LANES)
            for total, level in zip(own, levels, strict=True):
                added = builder.add(builder.load(total), _paired_products(builder, level, weight))
                builder.store(added, total)
    for column, own in enumerate(totals):
        for start, total in zip(starts, own, strict=True):
            place = vector(at(sums, first.type(column), BATCH, start))
            builder.store(builder.load(total), place, align=4)


def _typed(context: Any, sums: Any, lines: Any, weights: Any, first: Any, pairs: Any) -> Any:
    return types.void(sums, lines, weights, types.intp, types.intp), _generate


column_sums: Any = intrinsic(_typed)
"""``column_sums(sums, lines, weights, first, pairs)`` sets sums[column, sample] to the sum over
n < pairs of lines[n, sample] × weights[first + n, column]. All are int32, and a word of ``lines``
or ``weights`` holds two rows, as its halves."""
