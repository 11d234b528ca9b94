"""Waveform files."""

from pathlib import Path

from rich.filesize import decimal

from ..boards.tools import log

MEGABYTE = 10**6


def wave_format(path: Path | None) -> str | None:
    """By the file's ending: "fst", or else "vcd"."""
    if path is None:
        return None
    return "fst" if path.suffix.lower() == ".fst" else "vcd"


class Waves:
    """Says how large a waveform file, if there is one, has grown."""

    def __init__(self, path: Path | None) -> None:
        self.path, self._told = path, 50 * MEGABYTE

    def look(self) -> None:
        if self.path and (size := self._size()) > 2 * self._told:
            self._told = size
            remedy = "--limit shortens the run"
            remedy += (
                ", and a name in .fst takes far less" if wave_format(self.path) == "vcd" else ""
            )
            log.info("%s has reached %s: %s", self.path, decimal(size), remedy)

    def close(self) -> None:
        if self.path:
            log.info("Saved %s of waveforms in %s", decimal(self._size()), self.path)
        self.path = None

    def _size(self) -> int:
        return self.path.stat().st_size if self.path and self.path.exists() else 0
