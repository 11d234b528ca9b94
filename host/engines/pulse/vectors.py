"""Golden test vectors for the `pulse` engine's blocks."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ....driver.packing import pack
from ....rtl.pulse.commands import CLOSE, DRIVE, REKEY, SENSE
from ....rtl.pulse.device import CHANCE_BITS, DEVICE_SETTINGS, STEPS
from ....rtl.pulse.layout import tile_settings
from ....rtl.pulse.network import PulseDesign
from ....sim_models.fixed import Array
from ....sim_models.pulse import formats as f
from ....sim_models.pulse import tile
from ....sim_models.pulse.network import PulseModel
from ....sim_models.pulse.readout import convert, convert_trimmed
from ....sim_models.pulse.shape import PulseShape
from ....sim_models.pulse.table import Ends, is_stuck, pulsed, pulsed_between
from ....sim_models.randomness import draw
from ....testbench.simulated import integers
from ....testbench.vectors import Step, loading, reading
from ...runs.arbitrary import any_values

COUNT = 200
ROUGH = {"spread": 9000, "stuck": 12_000}
"""Settings of devices that vary, and of which some are stuck."""


def block_vectors(design: PulseDesign, block: str, model: PulseModel, seed: int) -> list[Step]:
    """``model`` is loaded as at the start of a run."""
    random, settings = np.random.default_rng(seed), model.settings
    if block == "tile":
        return tile_vectors(design, model, random)
    if block == "converter":
        return converter_vectors(design.shape, settings, random)
    ends = Ends(*(settings[name] for name in Ends._fields)) if design.shape.ends else None
    return device_vectors(model.regions["steps"], settings, ends, random)


def _loading(
    port: str, words: Array, width: int, addresses: Iterable[int] | None = None
) -> list[Step]:
    """Write a memory, or some of its ``addresses``."""
    flat = words.ravel().tolist()
    return loading({n: flat[n] % 2**width for n in addresses or range(len(flat))}, port)


def device_vectors(
    table: Array, settings: Mapping[str, Any], ends: Ends | None, random: np.random.Generator
) -> list[Step]:
    """The device as it is, with variation and stuck devices, and then with arbitrary steps."""
    steps, table = _loading("table", table, f.STEP_BITS), table.astype(np.int64)
    own_settings = {field.name: int(settings[field.name]) for field in DEVICE_SETTINGS[1:]}
    arbitrary = [
        {x.name: int(any_values(random, x)) for x in DEVICE_SETTINGS[1:]} for _ in range(3)
    ]
    for s in own_settings, own_settings | ROUGH, *arbitrary:
        if s is arbitrary[0]:
            table = any_values(random, STEPS.element, table.shape)
            words = dict(enumerate((table.ravel() % 2**f.STEP_BITS).tolist()))
            steps += loading(words, "table") + reading(dict(list(words.items())[::97]), "table")
        sent, expected = [], []
        for n in range(COUNT):
            code = (0, f.TOP)[n % 2] if n < 20 else int(random.integers(f.TOP + 1))
            chance, own = int(random.integers(1 << 16)), int(random.integers(1 << 32))
            action = f.ERASE if n % 16 == 15 else int(random.choice([f.POTENTIATE, f.DEPRESS]))
            depress, erase, gains = (
                int(action == f.DEPRESS),
                action == f.ERASE,
                (s["gain"], s["spread"]),
            )
            if ends:
                after = pulsed_between(table, code, action, chance, own, *gains, ends)
            else:
                chance %= 2**CHANCE_BITS
                after = 0 if erase else pulsed(table, code, depress, chance, own, *gains)
            stuck = is_stuck(own, s["stuck"])
            sent.append(
                {"code": code, "depress": depress, "erase": erase, "chance": chance, "own": own}
            )
            expected.append({"code": code if stuck else int(after), "stuck": stuck})
        steps.append(Step({"i": sent}, {"o": expected}, s | (ends._asdict() if ends else {})))
    return steps


def converter_vectors(
    shape: PulseShape, settings: Mapping[str, Any], random: np.random.Generator
) -> list[Step]:
    """With the first layer's settings, and then at every shift with coarser ADCs."""
    own = {name: int(settings[name]) for name in ("adc_mask", "adc_limit")}
    others = [
        {"shift": n, "adc_mask": 2**n - 1, "adc_limit": 2 ** (15 - n % 4) - 1} for n in range(16)
    ]
    steps = []
    for s in own | {"shift": int(settings["shift"][0])}, *others:
        sent, expected, noise = [], [], int(random.integers(3000)) if shape.fixed_noise else 0
        for n in range(shape.reading_bits):
            reading = {"sum": int(random.integers(-(1 << n), 1 << n))}
            chance, gain, scale = (int(x) for x in random.integers([1 << 24, 1 << 12, 1 << 13]))
            if shape.tile_rows:
                gain, scale = gain << (n % 6), scale << (n % 5)
                expected.append(convert_trimmed(reading["sum"], gain=gain, scale=scale, **s))
                reading |= {"gain": gain, "scale": scale}
            else:
                expected.append(convert(reading["sum"], noise=noise, chance=chance, **s))
            sent.append(reading | ({"chance": chance} if shape.fixed_noise else {}))
        steps.append(
            Step({"i": sent}, {"o": expected}, s | ({"noise": noise} if shape.fixed_noise else {}))
        )
    return steps


def tile_vectors(design: PulseDesign, model: PulseModel, random: np.random.Generator) -> list[Step]:
    """Every command, on the first row of each layer, the last, and one between."""
    shape, region = design.shape, design.layout.region("conductances")
    model.settings |= ROUGH | {"scheme": f.REFRESH}
    cells = model.regions["conductances"]
    cells[:] = random.integers(f.TOP + 1, size=cells.shape)
    rows = [
        np.unique([0, random.integers(x.rows), x.rows - 1]).astype(np.uint32) for x in shape.layers
    ]
    used = np.zeros(cells.shape, bool)
    for pairs, chosen in zip(shape.split(used), rows, strict=True):
        pairs[chosen] = True
    placed = region.placement()
    addresses = np.flatnonzero(used.ravel()[placed[:, 0]] & (placed[:, 0] >= 0)).tolist()
    words = cells.ravel()[placed].astype(np.int64) @ [1, 1 << f.CODE_BITS]
    steps = _loading("conductances", words, region.element.bits, addresses)
    steps += _loading("steps", model.regions["steps"], f.STEP_BITS)
    if shape.physical:
        steps += _loading("variances", model.regions["variances"], f.VARIANCE_BITS)
    fields = tile_settings(shape)
    [settings] = integers(
        pack(fields, {x.name: np.array([model.settings[x.name]]) for x in fields})
    )
    for step in random.integers(1 << 32, size=2).tolist():
        exchanges = [({"command": REKEY}, 0)]
        for k, chosen in enumerate(rows):
            key = draw(model.settings["key"], step)
            exchanges += _layer_exchanges(model, k, chosen, design.lanes, key, random)
        sent, replies = zip(*exchanges, strict=True)
        steps.append(Step({"i": sent}, {"o": replies}, {"step": step, "settings": settings}))
    words = cells.ravel()[placed].astype(np.int64) @ [1, 1 << f.CODE_BITS]
    return steps + reading({n: int(words[n]) for n in addresses}, "conductances")


def _layer_exchanges(
    model: PulseModel, k: int, rows: Array, lanes: int, key: int, random: np.random.Generator
) -> list[tuple[dict[str, int], int]]:
    """Commands with their replies: a forward read, backward reads, and then pulses."""
    layers, s, devices = model.loaded(np.zeros(0, np.uint32))
    layer, found = layers[k], []
    count, room = int(layer["columns"]), tile.scratch(int(layer["rows"] + layer["stride"]))

    def exchange(command: int, reply: int = 0, **fields: Any) -> None:
        fields = {name: int(value) for name, value in fields.items()}
        found.append(({"command": command, "layer": k, **fields}, int(reply)))

    room.drives[rows] = random.integers(f.FULL + 1, size=len(rows))
    tile.read_columns(layer, 1, rows, key, s, devices, room)
    for first in range(0, count, lanes):
        for row in rows:
            exchange(DRIVE, row=row, column=first, level=room.drives[row])
        exchange(CLOSE)
        for column in range(first, min(first + lanes, count)):
            exchange(SENSE, room.sums[column], row=1, column=column)
    for row in rows.tolist() if len(layers) > 1 else ():
        columns = random.permutation(count)[:4].astype(np.uint32)
        errors = random.integers(-f.FULL, f.FULL + 1, len(columns))
        tile.read_rows(layer, np.array([row], np.uint32), columns, errors, key, s, devices, room)
        total = room.sums[0]
        for column, error in zip(columns, errors, strict=True):
            last = column == columns[-1]
            exchange(0, total if last else 0, row=row, column=column, level=error, last=last)
    for n in range(40):
        row, column, side = int(random.choice(rows)), int(random.integers(count)), n & 1
        action, number = 1 + n % 3, int(random.integers(1 << f.REFILL_BITS))
        place = int(layer["first_pair"]) + row * count + column
        address = int(layer["address"] | row << layer["row_shift"]) | column << 1 | side
        code = tile.operate(place, address, action, number << f.REFILL_SHIFT, key, s, devices)[0]
        exchange(action, code, row=row, column=column, side=side, number=number)
    return found


def timer_vectors(bursts: Array, width: int, random: np.random.Generator) -> list[Step]:
    """Every interval, early and late in turn: through the job's window, and an arbitrary one."""
    sent = [{"interval": n, "late": late} for n in range(bursts.shape[1]) for late in (0, 1)]
    steps = []
    other = random.integers(2**width, size=bursts.shape) >> random.integers(
        width, size=bursts.shape
    )
    for window in bursts, other:
        pulses = [x["late"] for x in sent for _ in range(window[x["late"], x["interval"]])]
        steps += [*_loading("window", window, width), Step({"i": sent}, {"o": pulses}, linger=8)]
    return steps + reading(dict(enumerate(other.ravel().tolist())), "window")
