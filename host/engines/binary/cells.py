"""What both rules share on the host: the device, its faults, and write counts."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from ....driver.machine import GoldenMachine
from ....sim_models.binary.device import DEVICES, TwoStateDevice
from ....sim_models.binary.faults import CellModel, Faults, stick
from ....sim_models.binary.shape import CONTRAST_BITS, SHARE_BITS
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
    fault_logic: bool = False
    """Build the fault logic even for an ideal device, so that one bitstream serves every device."""

    def load(self) -> TwoStateDevice:
        device: TwoStateDevice = find_device(
            self.source, TwoStateDevice, DEVICES, DEVICES.__getitem__
        )
        keys = {"stuck_on", "stuck_off", "failed_writes", "on_off"}
        changes = self.model_dump(include=keys, exclude_none=True)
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
        self.faulty = section.fault_logic or Faults(**codes) != Faults()
        keys = [stream_key(seed, f"stuck {name}") for name in arrays]
        self.settings: dict[str, Any] = codes | {"stuck_keys": keys} if self.faulty else {}

    def method(self) -> str:
        device = self.device
        ratio = f"an on/off ratio of {1 / device.leak:.3g}" if device.leak else "no off current"
        return (
            f"The cell, {device.name}, had {ratio}; {device.stuck_on + device.stuck_off:.1%} of "
            f"cells were stuck, and {device.failed_writes:.1%} of writes failed."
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
