"""A device with the record of its fit."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...sim_models.errors import SynloomError
from ..support.files import replacing
from ..support.page import Plot
from .figures import device_figures, figure_rows
from .files import DeviceModel, device_paths, is_device_file, kind_of, read_device, save_device
from .fit import fit_device
from .library import built_in
from .options import FitOptions
from .overlay import overlay

PLOT_SUFFIXES = (".svg", ".png", ".pdf")


def check_plot_path(path: Path) -> None:
    if path.suffix.lower() not in PLOT_SUFFIXES or not path.parent.is_dir():
        raise SynloomError(
            f"cannot plot to {path}: name an .svg, .png or .pdf file in a folder that exists"
        )


def save_plot(plot: Plot, path: Path) -> None:
    check_plot_path(path)
    with replacing(path) as scratch:
        scratch.write_bytes(plot.render(scratch.suffix.lower()[1:]))


@dataclass(frozen=True, eq=False, repr=False)
class DeviceRecord:
    """``model`` is what an engine takes, and ``notes`` say how the measurement was read. Each of
    ``figures`` is also an attribute. ``synloom.Device`` is this, with ``assess``."""

    model: DeviceModel
    notes: tuple[str, ...] = ()
    fitted: dict[str, Any] = field(default_factory=dict)
    measured: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def fit(cls, *sources: Any, **options: Any) -> Self:
        """Each source is a file, an array of reads (a column for each ramp), or a dict or data
        frame of named columns. The options are those of ``synloom device fit``."""
        notes: list[str] = []
        fit = fit_device(sources, FitOptions.checked(options), notes)
        # The notes go into files that are passed on, which need not show the user's folders.
        files = *sources, options.get("retention")
        paths = [Path(source) for source in files if isinstance(source, str | PathLike)]
        if len({path.parent for path in paths}) == 1:
            for path in paths:
                notes = [note.replace(str(path.expanduser()), path.name) for note in notes]
        return cls(replace(fit.model, notes=tuple(notes)), tuple(notes), fit.figures, fit.measured)

    @classmethod
    def from_parameters(cls, states: Any = None, **options: Any) -> Self:
        """For example ``from_parameters(64, nonlinearity=(2, 3.5), on_off=20)``."""
        return cls.fit(states=states, **options)

    @classmethod
    def load(cls, *sources: str | PathLike[str]) -> Self:
        """A built-in device by its name, a device file, or measurement files."""
        if len(sources) == 1 and (model := built_in(str(sources[0]))):
            return cls(model, (f"Built in; {model.source}.",))
        paths = [path for source in sources for path in device_paths(source)]
        if len(paths) != 1 or not is_device_file(paths[0]):
            try:
                return cls.fit(*paths)
            except SynloomError as error:
                names_option = " --" in str(error) or "(--" in str(error)
                hint = " (an option of `synloom device fit`)" if names_option else ""
                raise SynloomError(f"{error}{hint}") from None
        model, record = read_device(paths[0])
        try:
            measured = {
                key: np.array(value, float) if isinstance(value, list) else float(value)
                for key, value in record.get("measured", {}).items()
            }
            fitted = {
                key: value if isinstance(value, int) else float(value)
                for key, value in record.get("figures", {}).items()
            }
            device = cls(model, model.notes, fitted, measured)
            _check_record(device)
        except (ValueError, TypeError, KeyError):
            raise SynloomError(f"{paths[0]}: its record of the fit is damaged: fit again") from None
        return device

    @property
    def kind(self) -> str:
        """One of pulse, loop and two-state."""
        return kind_of(type(self.model))

    @cached_property
    def figures(self) -> dict[str, Any]:
        return device_figures(self.model, self.fitted, self.measured)

    def __getattr__(self, key: str) -> Any:
        if "model" in vars(self) and not key.startswith("_") and key in self.figures:
            return self.figures[key]
        raise AttributeError(f"Device has no attribute or figure {key!r}")

    def __repr__(self) -> str:
        return f"<{self.kind} device {self.model.name!r}>"

    def __str__(self) -> str:
        rows = figure_rows(self.figures)
        width = max(len(title) for title, _ in rows)
        return "\n".join(f"{title:{width}}  {value}" for title, value in rows)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the device file."""
        record = {"figures": self.fitted, "reading": {"notes": self.notes}}
        save_device(self.model, path, record | {"measured": self.measured})

    def plot(self, path: str | PathLike[str] | None = None) -> Plot:
        """The emulated device over the measurement, saved if an .svg, .png or .pdf is named."""
        plot = overlay(self.model, self.measured, self.figures["g_max"] is not None)
        if path is not None:
            save_plot(plot, Path(path))
        return plot


def _check_record(device: DeviceRecord) -> None:
    """Raise now what a report would raise after all its training."""
    figure_rows(device.figures)
    order = ("volts",) if device.kind == "loop" else ("pulses", "ages")
    for side, axis in (
        ("up", "pulses"),
        ("down", "pulses"),
        ("rising", "volts"),
        ("falling", "volts"),
        ("retention", "times"),
        *(("order", axis) for axis in order),
    ):
        if f"{side}_reads" in device.measured:
            np.stack([device.measured[f"{side}_{axis}"], device.measured[f"{side}_reads"]])
