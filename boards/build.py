"""From a fitting to a bitstream that fits and meets timing."""

from collections.abc import Mapping
from dataclasses import replace

from ..sim_models.errors import GatewareError
from .fitting import Fitting, NoRoomError, fit
from .flows import Built, OpenFlow, VendorFlow
from .tools import log

CROWDED = 0.93
"""Past this share of the LUTs, the sample store goes so that the design still routes."""


def flow_for(fitting: Fitting) -> OpenFlow | VendorFlow:
    return OpenFlow(fitting) if fitting.board.family.router else VendorFlow(fitting)


def settle(fitting: Fitting) -> Fitting:
    """With the sample store and the buffers that ``build`` would leave it."""
    if fitting.settled:
        return fitting
    counts = flow_for(fitting).synthesise().utilization
    short = [name for name in counts if _share(counts[name]) > (CROWDED if name == "luts" else 1)]
    if not short:
        return replace(fitting, settled=True)
    log.info("Too few %s for a sample store: samples will stream over the link", short[0])
    return fitting.lean()


def synthesise(fitting: Fitting) -> tuple[OpenFlow | VendorFlow, Built]:
    """Synthesise, with no sample store if room is short, and refuse what still does not fit."""
    flow = flow_for(settle(fitting))
    built = flow.synthesise()
    name, count = max(built.utilization.items(), key=lambda item: _share(item[1]))
    if _share(count) > 1:
        store = "give --no-store, " if built.fitting.link.store != "none" else ""
        raise NoRoomError(
            f"the design needs {count['used']:,} {name} and {fitting.board.name} has "
            f"{count['available']:,}: {store}lower the [build] keys, or choose a smaller shape or "
            "a larger board"
        )
    return flow, built


def _share(count: Mapping[str, int]) -> float:
    return count["used"] / max(count["available"], 1)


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
            slower = fit(fitting.design, fitting.board, lower, baud, insist=False)
            fitting = built.fitting.retimed(slower)
    path = f", from {built.critical_path}" if built.critical_path else ""
    raise GatewareError(
        f"timing missed: {fmax:.1f} of {built.clock_mhz:g} MHz{path} (see {built.log}): "
        f"try --clock {int(lower)} or another --route-seed"
    )
