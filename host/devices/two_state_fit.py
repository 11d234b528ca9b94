"""From reads of an on and an off state to a two-state device."""

import numpy as np

from ...sim_models.binary.device import TwoStateDevice
from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from .files import rounded
from .measurement import OFF, ON, Series
from .options import FitOptions
from .pulse_fit import Fit, conductance_range
from .units import direction, mentions

MAX_SHOWN = 500


def is_two_state(found: list[Series]) -> bool:
    """Columns named like LRS and HRS, or reads that keep switching between two clusters."""
    if all(mentions(series.name, f"{ON}|{OFF}") for series in found):
        return True
    values = np.concatenate([series.values for series in found])
    if len(values) < 8 or values.min() <= 0 or not np.ptp(values):
        return False
    logs = np.log(values)
    high = logs > _threshold(logs)
    gap = logs[high].mean() - logs[~high].mean()
    if min(high.mean(), 1 - high.mean()) < 0.25 or gap < 3 * (logs[high].std() + logs[~high].std()):
        return False
    if len(found) == 1:
        return bool(np.mean(np.diff(high)) > 0.3)
    sides = np.split(high, np.cumsum([len(series.values) for series in found])[:-1])
    # Steep ramps also spend their time at two levels, but each starts at the other's.
    steady = all(side[0] == side[-1] for side in sides)
    return len(found) == 2 and steady and abs(sides[0].mean() - sides[1].mean()) > 0.7


def fit_two_state(
    found: list[Series], name: str, source: str, options: FitOptions, notes: list[str]
) -> Fit:
    values = np.concatenate([series.values for series in found])
    for series in found:
        if (unphysical := series.values <= 0).any():
            read = int(unphysical.argmax())
            raise SynloomError(f"{series.line(read)}: the read is not above 0: remove the row")
    if not np.ptp(values):
        raise SynloomError(f"{found[0].place} is constant: give reads of both states")
    wanted = np.concatenate([_wanted(series) for series in found])
    known = (wanted > 0).any() and (wanted < 0).any()
    if not known:
        wanted = np.where(np.log(values) > _threshold(np.log(values)), 1, -1)
        notes.append("The reads do not say which state was wanted: no failed writes can show.")
    on, off = values[wanted > 0], values[wanted < 0]
    g_on, g_off = float(np.median(on)), float(np.median(off))
    if g_on <= g_off:
        raise SynloomError(
            f"{source}: the on state reads no higher than the off state: "
            "for resistances give --unit ohm"
        )
    middle = np.sqrt(g_on * g_off)
    failed = (np.sum(on < middle) + np.sum(off > middle)) / (len(on) + len(off))
    notes.append(
        f"A two-state device for the binary engine: the medians of {len(on):,} on and "
        f"{len(off):,} off reads; one beyond their geometric mean counts as a failed write."
    )
    ends = conductance_range(g_off, g_on, found[0].siemens, notes)
    model = TwoStateDevice(
        name, source, ends["g_max"], ends["g_min"], g_on / g_off, failed_writes=float(failed)
    )
    good_on, good_off = on[on >= middle], off[off <= middle]
    figures = {
        "on_variation": float(good_on.std() / good_on.mean()),
        "off_variation": float(good_off.std() / good_off.mean()),
    }
    shown = {"on_reads": on, "off_reads": off}
    chances = {key: np.linspace(0, 1, min(len(reads), MAX_SHOWN)) for key, reads in shown.items()}
    measured = {key: rounded(np.quantile(reads, chances[key])) for key, reads in shown.items()}
    return Fit(model, figures, measured | {"low": g_off, "high": g_on})


def _wanted(series: Series) -> Array:
    """+1 for a read after a set, −1 after a reset, and 0 where the table does not say."""
    if series.signs is not None:
        return series.signs
    if series.volts is not None:
        signs = np.sign(series.volts)
        return signs if signs @ (series.values - series.values.mean()) > 0 else -signs
    sign = mentions(series.name, ON) - mentions(series.name, OFF) or direction(series.name)
    return np.full(len(series.values), sign)


def _threshold(logs: Array) -> float:
    """The boundary of two clusters, by Lloyd's iteration."""
    threshold = float(logs.mean())
    for _ in range(10):
        threshold = float(logs[logs > threshold].mean() + logs[logs <= threshold].mean()) / 2
    return threshold
