"""The log of all that was done to an array, from which a stopped run goes on."""

import csv
import io
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from pathlib import Path

from .....sim_models.errors import SynloomError

NAME = "array-log.csv"
HEADER = ["stage", "action", "number", "volts", "readings"]
PULSE, BROKEN = "pulse", "broken pulse"


def _text(values: Sequence[float]) -> str:
    return " ".join(repr(float(value)) for value in values)


class ArrayLog:
    """A row for each action, written out at once.

    A controller does the same again when it is given the same readings. So a run goes on by
    starting its stage afresh, with ``replayed`` answering in the array's place while it can.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.stage = path, 0
        self.counts: Counter[str] = Counter()
        self.pulses: list[tuple[int, float]] = []
        self._earlier: dict[int, deque[list[str]]] = defaultdict(deque)
        held = path.read_bytes() if path.exists() else b""
        whole = held[: held.rfind(b"\n") + 1]  # A crash may have cut the last row short.
        if held:
            self._read(whole.decode("utf-8-sig", "replace"))
        self._file = path.open("a", newline="", encoding="utf-8")
        self._file.truncate(len(whole))
        self._writer = csv.writer(self._file, lineterminator="\n")
        if not held:
            self._writer.writerow(HEADER)

    def _read(self, text: str) -> None:
        rows = csv.reader(io.StringIO(text, newline=""))
        try:
            if next(rows, None) != HEADER:
                raise ValueError
            for stage, action, number, volts, readings in rows:
                self._count(action, number, [float(value) for value in volts.split()])
                if action != BROKEN:
                    kept = [action, number, volts, _text([float(r) for r in readings.split()])]
                    self._earlier[int(stage)].append(kept)
        except (ValueError, IndexError, csv.Error):
            raise SynloomError(
                f"{self.path}, line {rows.line_num}, is not as Synloom wrote it: restore the "
                "file, or start afresh with --overwrite"
            ) from None

    def _count(self, action: str, number: object, volts: Sequence[float]) -> None:
        self.counts[action] += 1
        if action in (PULSE, BROKEN):
            self.pulses.append((int(str(number)), volts[0]))

    @property
    def ahead(self) -> int:
        """Actions of this stage that are still to be replayed."""
        return len(self._earlier[self.stage])

    def replayed(self, action: str, number: object, volts: Sequence[float]) -> list[float]:
        *asked, readings = self._earlier[self.stage].popleft()
        if asked != [action, str(number), _text(volts)]:
            raise SynloomError(
                f"{self.path} is the log of another run: choose another --out, or pass --overwrite"
            )
        return [float(reading) for reading in readings.split()]

    def add(
        self, action: str, number: object, volts: Sequence[float], readings: Sequence[float] = ()
    ) -> None:
        self._writer.writerow([self.stage, action, number, _text(volts), _text(readings)])
        self._file.flush()
        self._count(action, number, volts)

    def close(self) -> None:
        self._file.close()
