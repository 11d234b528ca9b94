"""A run's pulse sequence as a CSV file."""

import csv
from pathlib import Path

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ....sim_models.pulse.formats import ACTION_SHIFT, END
from ....sim_models.pulse.shape import PulseShape
from ...support.files import replacing

COLUMNS = ("sample", "layer", "row", "column", "device", "action")
ACTIONS = np.array(["end", "potentiate", "depress", "erase"])
ROWS_AT_ONCE = 1 << 16


def pulse_path(name: str) -> Path:
    if Path(name).suffix.lower() != ".csv":
        raise SynloomError(f"training.save_pulses = {name}: name a .csv file")
    return Path(name)


def save_pulses(path: Path, shape: PulseShape, events: Array) -> None:
    """``sample`` counts the training samples from the start of the run."""
    action, address = divmod(events, 1 << ACTION_SHIFT)
    ends = action == END
    sample, action, address = np.cumsum(ends)[~ends], action[~ends], address[~ends]
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for start in range(0, len(sample), ROWS_AT_ONCE):
            part = slice(start, start + ROWS_AT_ONCE)
            *place, side = shape.locate(address[part])
            columns = (
                sample[part],
                *place,
                np.where(side, "fast" if shape.fast else "G-", "G+"),
                ACTIONS[action[part]],
            )
            writer.writerows(zip(*(column.tolist() for column in columns), strict=True))
