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


def check_pulse_file(path: Path) -> None:
    """Refuse, before the run, a path that cannot be written or that holds something else."""
    if path.suffix.lower() != ".csv" or path.is_dir() or not path.parent.is_dir():
        raise SynloomError(
            f"training.save_pulses = {path}: name a .csv file in a folder that exists"
        )
    if path.exists():
        header = ",".join(COLUMNS).encode()
        with path.open("rb") as file:
            if file.read(len(header)) not in (header, b""):
                raise SynloomError(
                    f"{path} exists and is not a pulse sequence: choose another name"
                )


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
            columns = sample[part], *place, np.where(side, "G-", "G+"), ACTIONS[action[part]]
            writer.writerows(zip(*(column.tolist() for column in columns), strict=True))
