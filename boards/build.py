"""From a fitting to a bitstream that fits and meets timing."""

from ..sim_models.errors import GatewareError
from .fitting import Fitting, NoRoomError, fit
from .flows import Built, OpenFlow, VendorFlow
from .tools import log

CROWDED = 0.93
"""Past this share of the LUTs, the sample store goes so that the design still routes."""


def flow_for(fitting: Fitting) -> OpenFlow | VendorFlow:
    return OpenFlow(fitting) if fitting.board.family.router else VendorFlow(fitting)


def synthesise(fitting: Fitting) -> tuple[OpenFlow | VendorFlow, Built]:
    """Synthesise, with no sample store if room is short, and refuse what still does not fit."""
    flow = flow_for(fitting)
    built = flow.synthesise()
    shares = {name: n["used"] / max(n["available"], 1) for name, n in built.utilization.items()}
    worst = max(shares, key=lambda name: shares[name])
    if (shares[worst] > 1 or shares["luts"] > CROWDED) and fitting != fitting.lean():
        short = worst if shares[worst] > 1 else "luts"
        log.info("Too few %s for a sample store: samples will stream over the link", short)
        return synthesise(fitting.lean())
    if shares[worst] > 1:
        count = built.utilization[worst]
        raise NoRoomError(
            f"the design needs {count['used']:,} {worst} and {fitting.board.name} has "
            f"{count['available']:,}: lower the [build] keys, or choose a smaller shape or a "
            "larger board"
        )
    return flow, built


def build(
    fitting: Fitting, *, slow_down: bool = False, baud: int | None = None, seed: int = 1
) -> Built:
    """A bitstream that meets timing. With ``slow_down``, a miss is tried at a lower clock."""
    for retries in reversed(range(3 if slow_down else 1)):
        # A vendor's tools say for themselves whether the design fits.
        flow = synthesise(fitting)[0] if fitting.board.family.router else VendorFlow(fitting)
        built = flow.route(seed)
        if built.bitstream:
            return built
        fmax = built.fmax_mhz or 0
        lower = 0.92 * min(fmax, built.clock_mhz)
        if retries:
            log.info("%g MHz was missed, at %.1f MHz: trying a lower clock", built.clock_mhz, fmax)
            fitting = fit(fitting.design, fitting.board, lower, baud, insist=False)
    path = f", from {built.critical_path}" if built.critical_path else ""
    raise GatewareError(
        f"timing missed: {fmax:.1f} of {built.clock_mhz:g} MHz{path} (see {built.log}): "
        f"try --clock {int(lower)} or another --route-seed"
    )
