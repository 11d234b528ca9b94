"""A two-state synaptic device, as measured or as assumed."""

from dataclasses import dataclass

from ..errors import SynloomError
from ..pulse.device import READ_NOISE_FLOOR

SHARES = (
    *("stuck_on", "stuck_off", "failed_writes", "on_spread_share", "off_spread_share"),
    *("read_noise_share", "read_noise_floor_share"),
)


@dataclass(frozen=True)
class TwoStateDevice:
    """A cell that is on or off. The defaults are the ideal device.

    The engine uses the ratio and the shares; the conductances are for the record.
    """

    name: str = "two-state"
    source: str = ""
    g_on: float | None = None
    """Conductance when on, in siemens, where known."""
    g_off: float | None = None
    """Conductance when off, in siemens, where known."""
    on_off: float | None = None
    """On/off ratio. None takes it from the conductances, or without them as infinite."""
    stuck_on: float = 0.0
    """Share of cells that are always on."""
    stuck_off: float = 0.0
    """Share of cells that are always off."""
    failed_writes: float = 0.0
    """Share of write pulses that leave their cell as it was."""
    on_spread_share: float = 0.0
    """σ of the on state from cell to cell and write to write, over its mean."""
    off_spread_share: float = 0.0
    """The same for the off state."""
    read_noise_share: float = 0.0
    """σ of one cell's reading, as a share of G_on − G_off."""
    read_noise_floor_share: float | None = None
    """The least such σ, as a share of the conductance read. None is 1% with an off current."""
    notes: tuple[str, ...] = ()
    """How its measurement was read."""

    def __post_init__(self) -> None:
        for key in SHARES:
            if not 0 <= (getattr(self, key) or 0) <= 1:
                raise SynloomError(f"{key} = {getattr(self, key)}: give a share from 0 to 1")
        if self.stuck_on + self.stuck_off > 1:
            raise SynloomError("stuck_on and stuck_off add up to more than 1: lower them")
        if self.on_off is not None and not self.on_off > 1:
            raise SynloomError(f"on_off = {self.on_off}: give a ratio above 1")
        if self.g_on is not None and self.g_off is not None and not self.g_on > self.g_off >= 0:
            raise SynloomError(f"g_on = {self.g_on}, g_off = {self.g_off}: give g_on > g_off ≥ 0")

    @property
    def leak(self) -> float:
        """An off cell's conductance as a share of an on cell's."""
        if self.on_off is not None:
            return 1 / self.on_off
        return self.g_off / self.g_on if self.g_on and self.g_off else 0.0

    @property
    def floor(self) -> float:
        if self.read_noise_floor_share is not None:
            return self.read_noise_floor_share
        return READ_NOISE_FLOOR if self.leak else 0.0

    @property
    def sigmas(self) -> dict[str, float]:
        """A cell's spread and read noise in each state, as shares of G_on."""
        measured = self.read_noise_share * (1 - self.leak)
        return {
            "on_spread": self.on_spread_share,
            "off_spread": self.off_spread_share * self.leak,
            "on_noise": max(measured, self.floor),
            "off_noise": max(measured, self.floor * self.leak),
        }


DEVICES = {
    device.name: device
    for device in (
        TwoStateDevice("two-state", "an ideal 1-bit cell"),
        TwoStateDevice(
            "two-state-faulty",
            "an illustration: on/off 10, 2% stuck on, 3% stuck off, 10% of writes fail",
            on_off=10.0,
            stuck_on=0.02,
            stuck_off=0.03,
            failed_writes=0.1,
        ),
    )
}
