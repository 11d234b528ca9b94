"""The host's side of a board's sample store."""

import hashlib
import logging
import os
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ..rtl.layout import SampleFormat
from ..rtl.link.protocol import DIRECTORY_BYTES, LEAST_STORED_BYTES, Command
from ..rtl.link.sdram import CAPTURES
from ..sim_models.errors import GatewareError
from ..sim_models.model import Records
from .machine import Advance, Progress
from .packing import record_count
from .wire import command, encode, mode, parameters, with_data, worth_coding

log = logging.getLogger("synloom")

TEST_BYTES, SDRAM_TEST_BYTES = 64, 4608
"""The self-test's bytes, at the start; in SDRAM they span every bank and two rows of one."""
LEAST_READ_BYTES = 1 << 16
"""A read timing is trusted once it has read this much of the SDRAM without a fault."""
UPLOAD_CHUNK = 4096


@dataclass(frozen=True)
class Stored:
    directory: int
    count: int
    coded: bool


class SampleStore:
    """Keeps data sets on the board, one after another, for as long as there is room."""

    def __init__(
        self,
        exchange: Callable[[Iterable[bytes]], bytes],
        sample: SampleFormat,
        kind: str,
        size: int,
    ) -> None:
        self._exchange, self._sample, self.kind = exchange, sample, kind
        self.size = size if sample.plain_bytes >= LEAST_STORED_BYTES else 0
        self._free = SDRAM_TEST_BYTES if kind == "sdram" else TEST_BYTES
        self._tested = False
        self._sets: dict[bytes, Stored | None] = {}
        self.captures = list(range(CAPTURES if kind == "sdram" else 1))
        """The SDRAM's read timings that have not yet misread anything."""
        self.uploaded_bytes = 0

    @property
    def capture(self) -> int:
        """The middle one, which has the most margin on both sides."""
        return self.captures[len(self.captures) // 2] if self.captures else 0

    def hold(self, samples: Records, progress: Progress) -> Stored | None:
        """Where the board has these samples, uploaded if need be; None if they must stream."""
        if not self.size or not record_count(samples):
            return None
        digest = hashlib.sha256()
        for values in samples.values():
            digest.update(values.data)
        if digest.digest() not in self._sets:
            self._sets[digest.digest()] = self._upload(samples, progress)
        return self._sets[digest.digest()]

    def replay(self, stored: Stored, shuffle: int | None, first: int, **sending: bool) -> bytes:
        """All of the samples, or the ``first`` so many if that is not 0."""
        settings = mode(
            coded=stored.coded, shuffle=shuffle is not None, capture=self.capture, **sending
        )
        where = parameters(stored.directory, stored.count - 1, shuffle or 0)
        return settings + where + command(Command.REPLAY, first)

    def _upload(self, samples: Records, progress: Progress) -> Stored | None:
        count, start = record_count(samples), self._free
        coded = worth_coding(self._sample, samples)
        data, starts = encode(self._sample, samples, coded)
        directory = (start + DIRECTORY_BYTES * (count + 1) + starts).astype("<u4")
        image = directory.tobytes() + np.asarray(data).tobytes()
        if start + len(image) >= self.size:
            log.info("%s samples do not fit the board's store: streaming them", f"{count:,}")
            return None
        if not self._tested and not self.self_test():
            return self._give_up("The board's memory failed its self-test")
        if not self._narrow(start, image):
            advance = progress("upload", len(image))
            self._exchange(_write(start, image, advance))
            self.uploaded_bytes += len(image)
            if not self._narrow(start, image):
                return self._give_up("The upload's checksum is wrong on the board")
        self._free += len(image)
        return Stored(start, count, coded)

    def _give_up(self, cause: str) -> Stored | None:
        log.warning("%s: streaming samples over the link", cause)
        self.size = 0
        return None

    def self_test(self) -> bool:
        """Write a fresh pattern, and keep the read timings that give it back."""
        pattern, self._tested = os.urandom(self._free), True
        self._exchange(_write(0, pattern, lambda count: None))
        passes = -(-LEAST_READ_BYTES // len(pattern)) if self.kind == "sdram" else 1
        if not (self._narrow(0, pattern) and self._narrow(0, pattern, passes)):
            self.captures = []
        return bool(self.captures)

    def address_faults(self) -> list[int]:
        """After ``self_test``: the address bits that do not reach a place of their own."""
        starts = [0, *(1 << bit for bit in range(2, (self.size - 4).bit_length()))]
        marks = {start: os.urandom(3) + bytes([n]) for n, start in enumerate(starts)}
        for start, mark in marks.items():
            self._exchange(_write(start, mark, lambda count: None))
        sums = self._exchange(_verify(start, start + 4, self.capture) for start in starts)
        found = {start: _found(sums, n) for n, start in enumerate(starts)}
        return [
            start.bit_length() - 1
            for start in starts[1:]
            if found[start] != zlib.crc32(marks[start]) or found[start] == found[0]
        ]

    def _narrow(self, start: int, image: bytes, passes: int = 1) -> bool:
        """Drop the read timings that misread the image. If all do, it is not there: drop none."""
        trials = self.captures * passes
        sums = self._exchange(_verify(start, start + len(image), capture) for capture in trials)
        wanted = zlib.crc32(image)
        bad = {capture for n, capture in enumerate(trials) if _found(sums, n) != wanted}
        good = [capture for capture in self.captures if capture not in bad]
        self.captures = good or self.captures
        return bool(good)


def _write(start: int, image: bytes, advance: Advance) -> Iterator[bytes]:
    for offset in range(0, len(image), UPLOAD_CHUNK):
        part = image[offset : offset + UPLOAD_CHUNK]
        yield parameters(start + offset) + b"".join(with_data(Command.STORE, part))
        advance(len(part))


def _verify(start: int, stop: int, capture: int) -> bytes:
    """The first CHECKSUM only clears the sum."""
    checksum = command(Command.CHECKSUM)
    reading = parameters(start, stop) + command(Command.VERIFY)
    return mode(capture=capture) + checksum + reading + checksum


def _found(sums: bytes, number: int) -> int:
    if len(sums) < 8 * number + 8:
        raise GatewareError("the board gave fewer checksums than it was asked for")
    return int(struct.unpack_from("<I", sums, 8 * number + 4)[0])
