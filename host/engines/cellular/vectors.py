"""Golden test vectors for the engine's blocks."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....rtl.cellular.engine import CellularDesign
from ....sim_models.cellular.shape import CellularShape
from ....sim_models.cellular.switch import VOLT_BITS, VOLTAGE, Switch
from ....sim_models.cellular.synapse import INPUT_BITS, level, spike_count, thermometer
from ....sim_models.fixed import Array, to_fixed
from ....sim_models.randomness import draws
from ....testbench.vectors import Step


def block_vectors(design: CellularDesign, block: str, seed: int = 1) -> list[Step]:
    length, random = design.shape.length, np.random.default_rng(seed)
    if block == "encoder":
        edges = -(-np.arange(1, length + 2) * 2**INPUT_BITS // (length + 1))
        inputs = np.r_[0, edges - 1, edges, random.integers(2**INPUT_BITS, size=60)]
        return encoder_vectors(length, random.permutation(inputs))
    if block == "switch":
        sweep = to_fixed(np.sin(np.linspace(0, 4 * np.pi, 300)), VOLT_BITS)
        voltages = np.r_[sweep, random.integers(VOLTAGE.low, VOLTAGE.high + 1, 300)]
        on, off = random.integers(1200, 8000), random.integers(12_000, 32_000)
        other = Switch(on_ohms=int(on), off_ohms=int(off), alpha=int(random.integers(300)))
        return switch_vectors(
            Switch() if seed % 4 == 1 else other, voltages, random.random(600) < 0.1
        )
    if block == "window":
        line = design.build.line
        sizes = [(6, 8), (1, 1), (3, 1), (1, 5), (2, 2), (3, int(random.integers(line)) + 1)]
        return window_vectors(design.shape, [*sizes, (int(random.integers(2048)) + 1, 2)], seed)
    ones = random.integers(length + 1, size=(2, 12 if block == "synapse" else 100))
    ones[:, :2] = (length, 0), (length, length)
    codes = thermometer(ones, length)
    if block != "synapse":
        return synapse_vectors(*codes, counts=True, keep=True, seed=seed)
    # Any pattern of switches counts, not only a thermometer's.
    steps = synapse_vectors(*codes, keep=True, seed=seed)
    for off, on in random.random((6, 2, length)) < random.random((6, 2, 1)):
        loose = random.random((2, 2, length)) < random.random((2, 2, 1))
        steps += synapse_vectors(*loose, seed=seed, stuck=(off, on))
    return steps


def _records(**columns: Any) -> list[dict[str, int]]:
    rows = zip(*columns.values(), strict=True)
    return [dict(zip(columns, map(int, row), strict=True)) for row in rows]


def _words(codes: Array) -> list[int]:
    return [int.from_bytes(np.packbits(code, bitorder="little"), "little") for code in codes]


def encoder_vectors(length: int, inputs: Array) -> list[Step]:
    return [Step({"i": inputs.tolist()}, {"o": _words(thermometer(level(inputs, length), length))})]


def switch_vectors(switch: Switch, voltages: Array, stuck: Array) -> list[Step]:
    table = _records(index=range(256), change=switch.changes, conductance=switch.conductances)
    bounds = {"on_ohms": switch.on_ohms, "off_ohms": switch.off_ohms}
    ticks, readings = _records(voltage=voltages, stuck=stuck), switch.drive(voltages, stuck)
    return [Step({"table": table}, hold=bounds), Step({"i": ticks}, {"o": _records(**readings)})]


def synapse_vectors(
    signals: Array,
    weights: Array,
    *,
    counts: bool = False,
    keep: bool = False,
    seed: int = 0,
    stuck: tuple[Array, Array] | None = None,
) -> list[Step]:
    """Products of rows of bits, with signs drawn for them.

    With ``keep``, every third weight is not written, so the one before it counts again.
    ``stuck`` has the switches that are stuck off, and those that are stuck on.
    """
    index = np.arange(len(signals))
    signs = draws(seed, "signs", 2 * len(index)).reshape(2, -1) & 1
    kept = keep & (index % 3 == 2)
    stored = index - kept
    switches, hold = weights[stored], {}
    if stuck:
        switches = switches & ~stuck[0] | stuck[1]
        hold = dict(zip(("stuck_off", "stuck_on"), _words(np.stack(stuck)), strict=True))
    sums = spike_count(signals, switches) * (1 - 2 * (signs[0] ^ signs[1][stored]))
    signal, weight = (bits.sum(axis=1) if counts else _words(bits) for bits in (signals, weights))
    operands = _records(
        signal=signal,
        signal_negative=signs[0],
        weight=weight,
        weight_negative=signs[1],
        write=~kept,
    )
    return [Step({"i": [[lane] for lane in operands]}, {"o": sums.tolist()}, hold)]


def window_vectors(shape: CellularShape, sizes: list[tuple[int, int]], seed: int = 0) -> list[Step]:
    steps, random = [], np.random.default_rng(seed)
    for rows, columns in sizes:
        frame = random.integers(shape.length + 1, size=(rows, columns))
        squares = sliding_window_view(np.pad(frame, shape.radius, "edge"), (shape.side,) * 2)
        expected = squares.reshape(-1, shape.taps).tolist()
        steps.append(Step(hold={"last_row": rows - 1, "last_column": columns - 1}, linger=2))
        steps.append(Step({"i": frame.ravel().tolist()}, {"o": expected}))
    return steps
