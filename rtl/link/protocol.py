"""The link's wire format, shared by the gateware, the host and the manual."""

import enum
import json
import re
from dataclasses import astuple, dataclass

from ...sim_models.fixed import Field
from ..design import Design
from ..layout import Layout, byte_count

VERSION = 2

FLAG, ESCAPE, ESCAPE_XOR = 0xA5, 0x9A, 0x20
"""``FLAG`` ends a frame. Within one, either byte is sent as ``ESCAPE``, byte ^ ``ESCAPE_XOR``."""

MAX_PAYLOAD = 240
RECEIVE_BYTES = 512
CRC_BYTES = 4
MIN_CLOCKS_PER_BIT = 8
BAUDS = (12_000_000, 6_000_000, 3_000_000, 2_000_000, 1_000_000, 115_200)
"""The rates that a build chooses from, and that the host tries."""

HOST_HEADER = (
    Field("serial", 8),
    Field("sequence", 8),
    Field("received", 16),
    Field("hello", 1),
    Field("data", 1),
    Field("rewind", 1),
    Field("reserved", 5),
)
BOARD_HEADER = (
    Field("serial", 8),
    Field("expected", 8),
    Field("idle", 1),
    Field("greeted", 1),
    Field("stuck", 1),
    Field("reserved", 5),
    Field("offset", 16),
)
HEADER_BYTES = 5
PAYLOAD_SHARE = MAX_PAYLOAD / (HEADER_BYTES + MAX_PAYLOAD + CRC_BYTES + 1)

MODE = (
    Field("coded", 1),
    Field("mute", 1),
    Field("shuffle", 1),
    Field("capture", 4),
    Field("brief", 1),
)
PARAMETERS = (Field("start", 32), Field("stop", 32), Field("key", 32))
DIRECTORY_BYTES = 4
LEAST_STORED_BYTES = 8
"""Shorter samples stream: their directory would cost about as much as they do."""
MAX_ARGUMENT = 0xFFFF


class Command(enum.IntEnum):
    """One byte, then a 16-bit argument n. All but SAMPLES wait for an idle engine.

    Where n has no meaning it must be zero.
    """

    IDENTIFY = 0
    MODE = 1
    SELECT = 2
    WRITE = 3
    READ = 4
    SAMPLES = 5
    CHECKSUM = 6
    PARAMETERS = 7
    STORE = 8
    VERIFY = 9
    REPLAY = 10
    CLEAR = 11


MEANINGS = {
    Command.IDENTIFY: "Answer with the identity.",
    Command.MODE: "Set the mode to n.",
    Command.SELECT: "Go to the start of the shell's space n.",
    Command.WRITE: "Write the next n bytes to that space.",
    Command.READ: "Answer with the next n bytes of that space.",
    Command.SAMPLES: "Give the next n bytes to the engine as samples; they may end in mid-sample.",
    Command.CHECKSUM: "Answer with the CRC-32 of all results and verified bytes since the last.",
    Command.PARAMETERS: "Shift the next n bytes into the parameters.",
    Command.STORE: "Write the next n bytes to the sample store, from `start`.",
    Command.VERIFY: "Add the store's bytes from `start` up to `stop` to the checksum.",
    Command.REPLAY: (
        "Present samples 0 to `stop` of the directory at `start`, shuffled by `key`; "
        "if n is not 0, only the first n of that order."
    ),
    Command.CLEAR: "Write n zero bytes to the selected space.",
}


@dataclass(frozen=True)
class LinkBuild:
    """What surrounds the shell on one board. ``store`` is none, ram, spram or sdram."""

    clock_hz: int
    baud: int
    send_bytes: int = 512
    store: str = "none"
    store_bytes: int = 0


def brief_bytes(layout: Layout) -> int:
    """What is sent of a result in ``brief`` mode: the bytes that hold its first field."""
    return byte_count(layout.result[0].bits)


def identity(design: Design, link: LinkBuild) -> bytes:
    """The answer to IDENTIFY: a JSON list of values without their names.

    It is a table in logic, in which each letter takes about a LUT: so truths are 0 and 1.
    A bitstream that starts up loaded adds the tag of what it holds, and a digit that the executor
    turns to 1 at the first write.
    """
    shape = [type(design.shape).__name__, *astuple(design.shape)]
    parts = [VERSION, design.engine, shape, astuple(design.build), link.store, link.store_bytes]
    parts += [design.boot.tag, 0] if design.boot else []
    text = json.dumps(parts, separators=(",", ":"))
    return re.sub(r"(?<=[,\[])(true|false)\b", lambda word: "01"[word[0] == "true"], text).encode()
