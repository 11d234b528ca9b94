"""What both rules share on the host: the device, its faults, and write counts."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, ClassVar

from pydantic import Field

from ....driver.machine import GoldenMachine
from ....sim_models.binary.device import DEVICES, SHARES, TwoStateDevice
from ....sim_models.binary.faults import CellModel, Faults, stick
from ....sim_models.binary.shape import BELL_SIGMA, CONTRAST_BITS, SHARE_BITS, SIGMA_BITS
from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array, to_fixed
from ....sim_models.randomness import stream_key
from ...runs.job import Row
from ...runs.session import Session
from ...support.sections import Section, Share
from ..device_source import NAMED_IN_JSON, accepting, find_device

MAX_CELLS = 1 << 27
MAX_STEPS = 2**32 - 1


class DeviceSection(Section):
    NAMES = DEVICES
    OLD_DEFAULTS: ClassVar[dict[str, Any]] = {
        "on_spread_share": 0.0,
        "off_spread_share": 0.0,
        "read_noise_floor_share": 0.0,
        "noise_logic": False,
    }

    source: Annotated[Any, accepting(TwoStateDevice), NAMED_IN_JSON] = "two-state"
    """A built-in device, a device file or a measurement file. The next keys replace its values."""
    stuck: Share | None = None
    """Share of the cells that are stuck, half of them on and half off."""
    stuck_on: Share | None = None
    """Share of the cells that are always on."""
    stuck_off: Share | None = None
    """Share of the cells that are always off."""
    failed_writes: Share | None = None
    """Share of the write pulses that leave their cell as it was."""
    on_off: float | None = Field(None, gt=1)
    """On/off ratio."""
    on_spread_share: Share | None = None
    """σ of the on state from cell to cell, over its mean."""
    off_spread_share: Share | None = None
    """The same for the off state."""
    read_noise_share: Share | None = None
    """σ of one cell's reading, as a share of G_on − G_off."""
    read_noise_floor_share: Share | None = None
    """The least such σ, as a share of the conductance read: 1% with an off current, else 0."""
    fault_logic: bool = False
    """Build the fault logic even for an ideal device, so that one bitstream serves every device."""
    noise_logic: bool | None = None
    """Build the logic of spread and read noise for a device without them; as fault_logic."""

    def load(self) -> TwoStateDevice:
        device: TwoStateDevice = find_device(
            self.source, TwoStateDevice, DEVICES, DEVICES.__getitem__
        )
        changes = self.model_dump(include={*SHARES, "on_off"}, exclude_none=True)
        if self.stuck is not None:
            if changes.keys() & {"stuck_on", "stuck_off"}:
                raise SynloomError("give device.stuck, or stuck_on and stuck_off, but not both")
            changes |= {"stuck_on": self.stuck / 2, "stuck_off": self.stuck / 2}
        return replace(device, **changes)


class Cells:
    """The device behind an engine's ``arrays``, as settings and as their first contents."""

    def __init__(self, section: DeviceSection, seed: int, arrays: list[str]) -> None:
        self.device = device = section.load()
        self.arrays = arrays
        shares = {
            "stuck": device.stuck_on + device.stuck_off,
            "stuck_on": device.stuck_on,
            "failed": device.failed_writes,
        }
        codes = {name: int(to_fixed(share, SHARE_BITS)) for name, share in shares.items()}
        codes["contrast"] = int(to_fixed(1 - device.leak, CONTRAST_BITS))
        sigmas = {k: int(to_fixed(v / BELL_SIGMA, SIGMA_BITS)) for k, v in device.sigmas.items()}
        wanted = section.fault_logic if section.noise_logic is None else section.noise_logic
        self.noisy = wanted or any(sigmas.values())
        self.faulty = section.fault_logic or self.noisy or Faults(**codes) != Faults()
        keys = [stream_key(seed, f"stuck {name}") for name in arrays]
        self.settings: dict[str, Any] = codes | {"stuck_keys": keys} if self.faulty else {}
        if self.noisy:
            self.settings |= sigmas
            for kind in "spread", "read":
                self.settings[f"{kind}_keys"] = [stream_key(seed, f"{kind} {a}") for a in arrays]

    def assumptions(self) -> Iterator[str]:
        """What a run takes for granted, to be read beside its accuracy."""
        device = self.device
        if not device.leak:
            yield "no off current"
        if not device.on_spread_share + device.off_spread_share:
            yield "no spread between cells"
        if (measured := device.read_noise_share * (1 - device.leak)) < device.floor:
            least = "at least " if measured else ""
            yield f"read noise of {least}{100 * device.floor:g}% of the conductance"
        elif not measured:
            yield "no read noise"
        yield "sums sensed to the nearest on cell's current"
        yield "no wire resistance"
        yield "a test straight after training"

    def method(self) -> str:
        device = self.device
        ratio = f"an on/off ratio of {1 / device.leak:.3g}" if device.leak else "no off current"
        return (
            f"The cell, {device.name}, had {ratio}; {device.stuck_on + device.stuck_off:.1%} of "
            f"cells were stuck, and {device.failed_writes:.1%} of writes failed. Its spread was "
            f"{device.on_spread_share:.1%} when on and {device.off_spread_share:.1%} when off, and "
            f"a reading's σ was {device.sigmas['on_noise']:.2%} of G_on when on; both were added "
            "to each sum."
        )

    def stick(self, array: str, cells: Array) -> None:
        """Put the stuck ones into their state, given a view by line, row and plane."""
        if self.settings.get("stuck"):
            stick(cells, Faults.of(self.settings, self.arrays.index(array)))


def endurance(session: Session, pulses: int) -> Row:
    """Write pulses in all, and on the golden model the most that any one cell has had."""
    figures: Row = {"cell_writes": pulses}
    machine = session.machine
    if isinstance(machine, GoldenMachine) and isinstance(machine.model, CellModel):
        counts = machine.model.writes.values()
        # The counts are not part of a saved state, so a resumed run has only some of them.
        if sum(int(writes.sum()) for writes in counts) == pulses:
            figures["most_writes_to_a_cell"] = max((int(w.max()) for w in counts), default=0)
    return figures
