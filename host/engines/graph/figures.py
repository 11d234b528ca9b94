"""What a run says beside its accuracy: each layer's error, and the energy."""

import numpy as np

from ....sim_models.fixed import Array
from ....sim_models.graph.formats import WEIGHT_POINT
from ....sim_models.graph.model import GraphModel
from ....sim_models.graph.shape import GraphShape
from ....sim_models.pulse.formats import FULL
from ...networks import evaluate
from ...runs.job import Row
from ..pulse.energy import conversion_energy, write_energy
from .imported import Imported
from .tiles import Reading, Tiles

PROBES, PROBE_VALUES = 64, 1 << 24


def layer_errors(imported: Imported, model: GraphModel, readings: list[Reading]) -> list[Row]:
    """On the first test samples, the RMS error of each layer's output and of its weights, as
    shares of their RMS size in floating point."""
    network, units = imported.network, imported.calibration.units
    count = min(PROBES, max(PROBE_VALUES // int(np.prod(network.sizes, axis=1).sum()), 1))
    inputs, squares = imported.data.test_x[:count], np.zeros((len(network.layers), 2))
    for reading in readings:
        wanted = reading.tile.targets * reading.tile.peaks
        found = reading.weights / 2**WEIGHT_POINT * reading.boost * reading.tile.peaks
        squares[reading.tile.layer] += np.square([found - wanted, wanted]).sum(axis=(1, 2))
    pairs = zip(evaluate(network, inputs)[1:], model.outputs(inputs), strict=True)
    rows = []
    for number, (tensor, levels) in enumerate(pairs):
        error = levels.ravel() * units[number + 1] - tensor.ravel()
        kind = model.shape.layers[number].kind
        rows.append(
            {
                "name": network.layers[number].name,
                "kind": kind,
                "error": _share(np.square(error).sum(), np.square(tensor, dtype=float).sum()),
                "weight_error": _share(*squares[number]) if kind == "linear" else None,
            }
        )
    return rows


def _share(error: float, size: float) -> float | None:
    return float(np.sqrt(error / size)) if size else None


def costs(tiles: Tiles, shape: GraphShape, conductances: Array, samples: int) -> Row:
    """Of programming, and of so many ``samples`` on devices with these ``conductances``."""
    device, array, readout = tiles.cells.device, tiles.experiment.array, tiles.experiment.readout
    load, columns, in_turn = 0.0, 0, dict[int, int]()
    for tile in tiles.tiles:
        pixels = shape.layers[tile.layer].pixels
        load += pixels * float(tile.powers @ tile.own(conductances).sum(axis=(1, 2))) / FULL**2
        columns += pixels * len(tile.peaks)
        in_turn[tile.layer] = max(in_turn.get(tile.layer, 0), len(tile.peaks))
    each, conversion_basis = conversion_energy(readout)
    pulses, read = tiles.programmed.pulses, None
    if device.g_max is not None:
        read = array.read_volts**2 * array.read_seconds * device.g_max / (1 + device.off_share)
    writes, write_basis, verifying, checks = None, "not known", 0.0, 0
    if pulses is not None and len(conductances):
        # On its way up, a device is at half its target on average.
        level = float(np.abs(tiles.programmed.weights).mean()) / 2
        writes, write_basis = write_energy(device, pulses, level)
        checks = pulses + len(conductances)
        verifying = checks * (level + 2 * device.off_share)
    energy = {
        "reads": read and read * (load * samples + verifying),
        "conversions": each * (columns * samples + checks),
        "writes": writes,
        "per_inference": read and read * load + each * columns,
    }
    read_basis = f"V²Gt at {array.read_volts:g} V for {array.read_seconds * 1e9:g} ns"
    seconds = sum(
        shape.layers[layer].pixels * (array.read_seconds + count * readout.conversion_seconds)
        for layer, count in in_turn.items()
    )
    return {
        "energy": None if read is None and writes is None else energy,
        "energy_basis": (
            f"reads: {read_basis if read else 'not known without device.g_max'}; "
            f"conversions: {conversion_basis}; writes: {write_basis}"
        ),
        "array_seconds": {"per_inference": seconds},
    }
