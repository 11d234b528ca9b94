"""Records to bytes and back. Fields lie side by side from the lowest bit, padded to a byte."""

from collections.abc import Sequence

import numpy as np

from ..rtl.layout import SampleFormat, byte_count, in_words
from ..sim_models.fixed import Array, Field
from ..sim_models.model import Records
from ..sim_models.randomness import sample_order


def record_count(records: Records) -> int:
    return len(next(iter(records.values())))


def take(records: Records, which: Array | slice) -> Records:
    return {name: values[which] for name, values in records.items()}


class Head(dict[str, Array]):
    """The first samples of a shuffled set. A board that holds the ``whole`` needs no others."""

    def __init__(self, whole: Records, shuffle: int | None, count: int) -> None:
        super().__init__(take(whole, sample_order(record_count(whole), shuffle)[:count]))
        self.whole, self.shuffle = whole, shuffle


def pack(fields: Sequence[Field], records: Records, size: int | None = None) -> Array:
    """One row of ``size`` bytes for each record; by default the fewest that hold it."""
    count, bits = record_count(records), sum(field.bits for field in fields)
    size = byte_count(bits) if size is None else size
    if len(fields) == 1 and fields[0].width in (1, 8) and size == byte_count(bits):
        values = records[fields[0].name].reshape(count, fields[0].count or 1).astype(np.uint8)
        return np.packbits(values, axis=1, bitorder="little") if fields[0].width == 1 else values
    words = np.zeros((-(-size // 8), count), "<u8")
    offset = 0
    for field in fields:
        for column in records[field.name].reshape(count, field.count or 1).T:
            word, shift = divmod(offset, 64)
            value = column.astype(np.uint64)
            value &= (1 << field.width) - 1
            if shift + field.width > 64:
                words[word + 1] |= value >> (64 - shift)
            value <<= shift
            words[word] |= value
            offset += field.width
    return np.ascontiguousarray(np.ascontiguousarray(words.T).view(np.uint8)[:, :size])


def unpack(fields: Sequence[Field], rows: Array) -> Records:
    """The inverse of ``pack``."""
    if rows.shape[1] % 8:
        rows = np.pad(rows, [(0, 0), (0, -rows.shape[1] % 8)])
    words = np.ascontiguousarray(np.ascontiguousarray(rows).view("<u8").T)
    records, offset = {}, 0
    for field in fields:
        values = np.empty((field.count or 1, len(rows)), field.dtype)
        for column in values:
            word, shift = divmod(offset, 64)
            if (beyond := shift + field.width - 64) > 0:
                top = words[word] >> beyond | words[word + 1] << (64 - beyond)
            else:
                top = words[word] << -beyond
            column[:] = (top.view(np.int64) if field.signed else top) >> (64 - field.width)
            offset += field.width
        records[field.name] = np.ascontiguousarray(values.T) if field.count else values[0]
    return records


def beats(sample: SampleFormat, samples: Records) -> Records:
    """The beats that carry ``samples`` on an engine's stream, by the fields of ``sample.beat``."""
    if sample.vector is None:
        return samples
    vectors = samples[sample.vector.name]
    if sample.lanes:
        words = in_words(vectors, sample.lanes)
        owner, position = np.divmod(np.arange(len(words) * words.shape[1]), words.shape[1])
        last = position == words.shape[1] - 1
        cut = {sample.vector.name: words.reshape(-1, sample.lanes), "last": last}
    else:
        sent = vectors != 0
        sent[:, -1] = True
        owner, index = np.nonzero(sent)
        cut = {"index": index, "value": vectors[sent], "last": index == vectors.shape[1] - 1}
    return {field.name: samples[field.name][owner] for field in sample.scalars} | cut
