"""The driver, for a board at the far end of the link."""

import dataclasses
import json
import logging
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from ..rtl.boot import tag
from ..rtl.design import Design
from ..rtl.link.protocol import CRC_BYTES, MAX_ARGUMENT, VERSION, Command, LinkBuild, identity
from ..sim_models.errors import GatewareError, SynloomError
from ..sim_models.fixed import Array
from ..sim_models.model import Records
from ..sim_models.randomness import sample_order
from .driver import Driver
from .link import SILENCE_SECONDS, Link, LinkError
from .machine import Advance, Progress
from .packing import record_count, take
from .sample_store import SampleStore, Stored
from .wire import command, encode, mode, with_data, worth_coding

CHUNK_BYTES = 1 << 15


class WrongBitstreamError(SynloomError):
    """The board holds another protocol, engine or shape."""


class RemoteDriver(Driver):
    """Takes the build from a greeted board, once its shape proves to be that of ``wanted``."""

    def __init__(self, link: Link, wanted: Design) -> None:
        self.link = link
        self._deferred: list[bytes] = []
        self._written: dict[int, bytes] = {}
        self._held = None
        found = identify(link)
        _compare(found, wanted, link.transport.name)
        build, store, store_bytes, *boot = found[3:]
        self._held = boot[0] if boot and not boot[1] else None
        self.design = type(wanted)(wanted.shape, type(wanted.build)(*build))
        super().__init__(self.design.layout)
        self.store = SampleStore(self._exchange, self.layout.sample, store, store_bytes)
        self._prepared: tuple[Records, Stored | None] | None = None

    def reset(self) -> None:
        self.link, self._deferred = Link(self.link.transport), []
        if not self.link.greet(SILENCE_SECONDS):
            raise LinkError(f"the board on {self.link.transport.name} no longer answers")

    def close(self) -> None:
        self.link.transport.close()

    def write_space(self, space: int, data: bytes) -> None:
        # Writes have no answer, so they wait for the next exchange and share its round trip.
        if self._held:
            self._written[space] = data
        self._deferred += [command(Command.SELECT, space), *with_data(Command.WRITE, data)]

    def read_space(self, space: int, size: int) -> bytes:
        sizes = (min(MAX_ARGUMENT, size - start) for start in range(0, size, MAX_ARGUMENT))
        reads = [command(Command.READ, part) for part in sizes]
        data = self._exchange([command(Command.SELECT, space), *reads])
        if len(data) != size:
            raise GatewareError(f"the board gave {len(data)} bytes where {size} were read")
        return data

    def prepare(self, samples: Records, progress: Progress) -> bool:
        if self._deferred:
            self._exchange([])
        self._prepared = samples, self.store.hold(samples, progress)
        return self._prepared[1] is not None

    def stream(self, samples: Records, shuffle: int | None, advance: Advance) -> Array:
        # The closing MODE waits for the engine, so that its watchdog covers the last sample.
        data = self._exchange(chain(self._present(samples, shuffle, advance, False), [mode()]))
        return np.frombuffer(data, np.uint8).reshape(-1, self.layout.result_bytes)

    def train(self, samples: Records, shuffle: int | None, advance: Advance) -> int:
        checksum = [command(Command.CHECKSUM)]
        sums = self._exchange(
            chain(checksum, self._present(samples, shuffle, advance, True), checksum)
        )
        return int.from_bytes(sums[CRC_BYTES:], "little")

    def _present(
        self, samples: Records, shuffle: int | None, advance: Advance, mute: bool
    ) -> Iterator[bytes]:
        sample = self.layout.sample
        if self._prepared and self._prepared[0] is samples and self._prepared[1]:
            yield self.store.replay(self._prepared[1], shuffle, mute)
            advance(record_count(samples))
            return
        coded = worth_coding(sample, samples)
        yield mode(coded=coded, mute=mute)
        order = sample_order(record_count(samples), shuffle)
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
