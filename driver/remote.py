"""The driver, for a board at the far end of the link."""

import dataclasses
import json
import logging
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, TypeGuard

import numpy as np

from ..rtl.boot import tag
from ..rtl.design import Design
from ..rtl.layout import COUNTERS, SETTINGS
from ..rtl.link.protocol import (
    CRC_BYTES,
    MAX_ARGUMENT,
    VERSION,
    Command,
    LinkBuild,
    brief_bytes,
    identity,
)
from ..sim_models.errors import GatewareError, SynloomError
from ..sim_models.fixed import Array
from ..sim_models.model import Records
from ..sim_models.randomness import sample_order
from .driver import Driver
from .link import SILENCE_SECONDS, Link, LinkError
from .machine import Advance, Progress
from .packing import Head, record_count, take, unpack
from .sample_store import SampleStore, Stored
from .wire import command, encode, mode, reading, with_data, worth_coding, writing

CHUNK_BYTES = 1 << 15


class WrongBitstreamError(SynloomError):
    """The board holds another protocol, engine or shape."""


class RemoteDriver(Driver):
    """Takes the build from a greeted board, once its shape proves to be that of ``wanted``."""

    def __init__(self, link: Link, wanted: Design) -> None:
        self.link = link
        self._deferred: list[bytes] = []
        self._written: dict[int, bytes] = {}
        self._counters: bytes | None = None
        """As the last pass left them, until more than settings is written."""
        found = identify(link)
        _compare(found, wanted, link.transport.name)
        build, store, store_bytes, *boot = found[3:]
        self._held = boot[0] if boot and not boot[1] else None
        self.design = type(wanted)(wanted.shape, type(wanted.build)(*build))
        super().__init__(self.design.layout)
        self.store = SampleStore(self._exchange, self.layout.sample, store, store_bytes)
        self._prepared: tuple[Records, Stored | None] | None = None

    def reset(self) -> None:
        self.link, self._deferred, self._counters = Link(self.link.transport), [], None
        if not self.link.greet(SILENCE_SECONDS):
            raise LinkError(f"the board on {self.link.transport.name} no longer answers")

    def close(self) -> None:
        self.link.transport.close()

    def write_space(self, space: int, data: bytes) -> None:
        # Writes have no answer, so they wait for the next exchange and share its round trip.
        if self._held:
            self._written[space] = data
        self._deferred += writing(space, data)
        if space != SETTINGS:
            self._counters = None

    def read_space(self, space: int, size: int) -> bytes:
        if space == COUNTERS and self._counters and size == len(self._counters):
            return self._counters
        data = self._exchange(reading(space, size))
        if len(data) != size:
            raise GatewareError(f"the board gave {len(data)} bytes where {size} were read")
        return data

    def prepare(self, samples: Records, progress: Progress) -> bool:
        if self._counters is None and self._deferred:  # Loading is no part of a timed pass.
            self._exchange([])
        held = samples.whole if _is_head(samples) else samples
        self._prepared = samples, self.store.hold(held, progress)
        return self._prepared[1] is not None

    def stream(self, samples: Records, shuffle: int | None, advance: Advance) -> Array:
        data, _ = self._pass(self._present(samples, shuffle, advance))
        return _rows(data, self.layout.result_bytes)

    def train(self, samples: Records, shuffle: int | None, advance: Advance) -> int:
        return self._pass(self._present(samples, shuffle, advance, mute=True))[1]

    def label(self, samples: Records, advance: Advance) -> tuple[Array, int]:
        data, checksum = self._pass(self._present(samples, None, advance, brief=True))
        rows = _rows(data, brief_bytes(self.layout), record_count(samples))
        [labels] = unpack(self.layout.result[:1], rows).values()
        return labels, checksum

    def _pass(self, commands: Iterable[bytes]) -> tuple[bytes, int]:
        """What is sent of the results, and their checksum. The counters share the round trip."""
        # The first CHECKSUM clears the sum; the second waits for the engine, under its watchdog.
        checksum, size = [command(Command.CHECKSUM)], self.layout.counter_bytes
        self._counters = None
        data = self._exchange(chain(checksum, commands, checksum, reading(COUNTERS, size)))
        if len(data) < 2 * CRC_BYTES + size:
            raise GatewareError(f"the board ended a pass with only {len(data)} bytes")
        data, self._counters = data[CRC_BYTES:-size], data[-size:]
        return data[:-CRC_BYTES], int.from_bytes(data[-CRC_BYTES:], "little")

    def _present(
        self, samples: Records, shuffle: int | None, advance: Advance, **sending: bool
    ) -> Iterator[bytes]:
        sample, count = self.layout.sample, record_count(samples)
        prepared, stored = self._prepared or (None, None)
        if prepared is samples and stored and not (_is_head(samples) and shuffle is not None):
            key, first = (samples.shuffle, count) if _is_head(samples) else (shuffle, 0)
            yield self.store.replay(stored, key, first, **sending)
            advance(count)
            return
        coded = worth_coding(sample, samples)
        yield mode(coded=coded, **sending)
        order = sample_order(count, shuffle)
        chunk = max(1, CHUNK_BYTES // sample.plain_bytes)
        for start in range(0, len(order), chunk):
            part = order[start : start + chunk]
            yield from with_data(
                Command.SAMPLES, encode(sample, take(samples, part), coded)[0].tobytes()
            )
            advance(len(part))

    def _exchange(self, commands: Iterable[bytes]) -> bytes:
        deferred, self._deferred = self._deferred, []
        if deferred and self._held == tag(self._written):
            logging.getLogger("synloom").info(
                "The board started up with this state: nothing to load"
            )
            deferred = []
        elif deferred:
            self._held, self._written = None, {}
        return self.link.exchange(chain(deferred, commands))


def _rows(data: bytes, size: int, count: int | None = None) -> Array:
    count = len(data) // size if count is None else count
    if len(data) != count * size:
        raise GatewareError(f"the board gave {len(data)} bytes for {count} results of {size} each")
    return np.frombuffer(data, np.uint8).reshape(count, size)


def _is_head(samples: Records) -> TypeGuard[Head]:
    """Of a length that REPLAY can count."""
    return isinstance(samples, Head) and 0 < record_count(samples) <= MAX_ARGUMENT


def identify(link: Link) -> list[Any]:
    """The identity of a greeted board."""
    try:
        return list(json.loads(link.exchange([command(Command.IDENTIFY)])))
    except (ValueError, TypeError):
        raise GatewareError(
            f"{link.transport.name} answers with a garbled identity: flash it again, "
            "at a lower --clock"
        ) from None


def _compare(found: list[object], wanted: Design, name: str) -> None:
    version, engine, shape = json.loads(identity(wanted, LinkBuild(0, 0)))[:3]
    if found[0] != version:
        fault = f"speaks protocol {found[0]}, not {VERSION}"
    elif found[1] != engine:
        fault = f"holds the {found[1]} engine, not {engine}"
    elif found[2] != shape and isinstance(there := found[2], list):
        names = ["shape", *(field.name for field in dataclasses.fields(wanted.shape))]
        pairs = zip(names, [*there, *[None] * len(names)], shape, strict=False)
        fault = next(
            (f"has {key} = {has}, not {needs}" for key, has, needs in pairs if has != needs),
            "has another shape",
        )
    else:
        return
    raise WrongBitstreamError(f"the bitstream on {name} {fault}")
