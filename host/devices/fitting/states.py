"""From reads of an on and an off state to a two-state device."""

import numpy as np

from ....sim_models.binary.device import TwoStateDevice
from ....sim_models.errors import SynloomError
from ..files import rounded
from ..reading.states import States, threshold
from ..reading.units import Conversion
from .result import MAX_SHOWN, Fit, conductance_range


def fit_states(states: States, unit: Conversion, name: str, source: str, notes: list[str]) -> Fit:
    values, wanted, logs = states.values, states.wanted, np.log(states.values)
    high = logs > threshold(logs)
    if wanted is None:
        wanted = np.where(high, 1, -1)
        notes.append("The reads do not say which state was wanted: no failed writes can show.")
    on, off = values[wanted > 0], values[wanted < 0]
    if np.log(on).mean() <= np.log(off).mean():
        raise SynloomError(
            f"{source}: the on state reads no higher than the off state: "
            "for resistances give --unit ohm"
        )
    # A worn cell may fail in most of its cycles, so clusters that lie apart give the levels.
    apart = logs[high].mean() - logs[~high].mean() > 2.5 * (logs[high].std() + logs[~high].std())
    sides = (values[high], values[~high]) if apart else (on, off)
    g_on, g_off = (float(np.median(side)) for side in sides)
    if g_on <= g_off:
        raise SynloomError(f"{source}: the two states read alike: choose others with --columns")
    middle = np.sqrt(g_on * g_off)
    failed = np.mean(((values > middle) != (wanted > 0))[wanted != 0])
    notes.append(
        f"A two-state device for the binary engine: the medians of {len(on):,} on and "
        f"{len(off):,} off reads; one beyond their geometric mean counts as a failed write."
    )
    ends = conductance_range(g_off, g_on, unit, notes)
    spreads = [
        float(s.std() / s.mean()) for s in (values[values > middle], values[values <= middle])
    ]
    model = TwoStateDevice(
        name,
        source,
        ends["g_max"],
        ends["g_min"],
        g_on / g_off,
        failed_writes=float(failed),
        on_spread_share=min(spreads[0], 1.0),
        off_spread_share=min(spreads[1], 1.0),
    )
    figures = {"on_variation": spreads[0], "off_variation": spreads[1]}
    shown = {"on_reads": on, "off_reads": off}
    measured = {key: rounded(r[:: -(-len(r) // MAX_SHOWN)]) for key, r in shown.items()}
    return Fit(model, figures, measured | {"low": g_off, "high": g_on, "in_order": 1.0})
