"""A report as one self-contained HTML page, with each plot beside it as SVG, PDF, PNG and CSV.

figure = new_figure()
figure.subplots().plot(epochs, accuracy)
numbers = Table.from_columns({"epoch": epochs, "accuracy": accuracy})
page = Page("My run")
page.text("Four epochs on the digits.")
page.plot(Plot("learning-curve", "Test accuracy after each epoch.", figure, numbers))
page.save(folder / "report.html")
"""

import base64
import io
import math
import warnings
from contextlib import AbstractContextManager
from dataclasses import dataclass
from html import escape
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .files import replacing
from .table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Page", "Plot", "Table", "column_style", "literal", "new_figure", "percent_axis"]

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #ccd3dc }
.wide { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-size: .92rem; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; text-align: left; vertical-align: top;
         border-bottom: 1px solid #e2e6ec }
th { background: #f2f4f7 }
.number { text-align: right; white-space: nowrap }
.short { white-space: nowrap }
figure { margin: 1.5rem 0 }
img { max-width: 100% }
.column { display: inline-block; vertical-align: top;
          width: min(100%, 29rem); margin-right: 1.5rem }
.column img { width: 100% }
@media (max-width: 34rem) { .column { margin-right: 0 } }
figcaption { color: #505b6b; font-size: .92rem }
pre { background: #f2f4f7; padding: .8rem; overflow-x: auto; font-size: .85rem }
"""
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
COLUMN_INCHES = 89 / 25.4
COLUMN: Any = {
    "figure.figsize": (COLUMN_INCHES, 2.5),
    "font.size": 7.5,
    "axes.linewidth": 0.6,
    "axes.titlesize": "medium",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    "legend.frameon": False,
}


def column_style() -> AbstractContextManager[None]:
    """Within this, every new figure has the width of a journal's column, and text to suit."""
    from matplotlib import rc_context

    return rc_context(COLUMN)


def new_figure(width: float = 6.4, height: float = 3.8) -> "Figure":
    """A figure, in inches, that needs no display and leaves pyplot's state alone."""
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    if rcParams["figure.figsize"][0] == COLUMN_INCHES:
        width, height = COLUMN_INCHES, 1.15 * height * COLUMN_INCHES / width
    return Figure((width, height), layout="constrained")


def percent_axis(axes: Any) -> None:
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    axes.locator_params("y", steps=[1, 2, 5, 10])
    axes.grid(alpha=0.3)


def literal(text: object) -> str:
    """A user's text for a title or a label, which matplotlib must not read as mathematics."""
    return "".join(c if c.isprintable() else " " for c in str(text)).replace("$", r"\$")


@dataclass(frozen=True)
class Plot:
    """A figure, and the ``numbers`` that it shows. ``name`` is the stem of its files."""

    name: str
    caption: str
    figure: "Figure"
    numbers: Table | None = None

    @property
    def in_column(self) -> bool:
        return bool(self.figure.get_figwidth() == COLUMN_INCHES)

    def render(self, kind: str) -> bytes:
        """The figure as "svg" or "pdf", in which text stays editable, or as "png"."""
        from matplotlib import rc_context

        buffer, dpi = io.BytesIO(), 300 if self.in_column else 150
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
        style: Any = {"svg.fonttype": "none", "svg.hashsalt": self.name, "pdf.fonttype": 42}
        style |= COLUMN if self.in_column else {}
        with rc_context(style), warnings.catch_warnings():
            # The browser draws an SVG's text, with whichever font has the glyph.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            self.figure.savefig(buffer, format=kind, dpi=dpi, metadata=undated)
        self.figure.set_layout_engine("none")  # The other formats keep this layout.
        return buffer.getvalue()

    def save(self, folder: Path) -> bytes:
        """Write the pictures and the CSV, and give the SVG."""
        images = {kind: self.render(kind) for kind in ("svg", "pdf", "png")}
        for kind, image in images.items():
            with replacing(folder / f"{self.name}.{kind}") as scratch:
                scratch.write_bytes(image)
        if self.numbers:
            self.numbers.save(folder / f"{self.name}.csv")
        return images["svg"]


class Page:
    """Parts appear in the order in which they are added. All text is escaped."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._parts: list[str | Plot] = []

    def heading(self, text: str, level: int = 2) -> None:
        self._parts.append(f"<h{level}>{escape(text)}</h{level}>")

    def text(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def listing(self, text: str) -> None:
        """Text with its spacing kept, such as a command or an experiment file."""
        self._parts.append(f"<pre>{escape(text)}</pre>")

    def table(self, table: Table) -> None:
        kinds = [_kind([row[i] for row in table.rows]) for i in range(len(table.columns))]
        lines = [
            "".join(
                f"<{tag}{k}>{escape(shown(c))}</{tag}>" for k, c in zip(kinds, row, strict=True)
            )
            for tag, row in [("th", table.columns), *(("td", row) for row in table.rows)]
        ]
        rows = "\n".join(f"<tr>{line}</tr>" for line in lines)
        self._parts.append(f'<div class="wide"><table>\n{rows}\n</table></div>')

    def plot(self, plot: Plot) -> None:
        self._parts.append(plot)

    @property
    def plots(self) -> list[Plot]:
        return [part for part in self._parts if isinstance(part, Plot)]

    def save(self, path: Path, plots: Path | None = None) -> None:
        """Write the page, and each plot's files beside it or in the folder ``plots``."""
        if plots:
            plots.mkdir(exist_ok=True)
        body = [p if isinstance(p, str) else _figure(p, plots or path.parent) for p in self._parts]
        title = escape(self.title)
        head = [
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
            f"<title>{title}</title>\n<style>{STYLE}</style>\n<h1>{title}</h1>",
        ]
        with replacing(path) as scratch:
            scratch.write_text("\n".join([*head, *body, "</html>\n"]), "utf-8", "replace")


def shown(cell: Any) -> str:
    """A cell as people read it: four digits of a fraction, and thousands set apart."""
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, Real):
        whole = isinstance(cell, Integral) or 1000 <= abs(float(cell)) < 1e12
        return f"{cell:,.0f}" if whole else f"{cell:.4g}"
    return "" if cell is None else str(cell)


def with_unit(value: float, unit: str) -> str:
    """Three digits and a prefix, as in 3.47 nJ."""
    power = min(max(math.floor(math.log10(abs(value) or 1) / 3), -6), 0)
    return f"{shown(float(f'{value / 1000**power:.3g}'))} {' mµnpfa'[-power].strip()}{unit}"


def _kind(cells: list[Any]) -> str:
    if all(isinstance(cell, Real | None) for cell in cells):
        return ' class="number"'
    return ' class="short"' if all(len(shown(cell)) <= 20 for cell in cells) else ""


def _figure(plot: Plot, folder: Path) -> str:
    source = f"data:image/svg+xml;base64,{base64.b64encode(plot.save(folder)).decode()}"
    caption, kind = escape(plot.caption), ' class="column"' if plot.in_column else ""
    image = f'<img alt="{caption}" src="{source}">'
    return f"<figure{kind}>{image}<figcaption>{caption}</figcaption></figure>"
