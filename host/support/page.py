"""A report as one self-contained HTML page, with each plot beside it as SVG, PNG and CSV.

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
import warnings
from dataclasses import dataclass
from html import escape
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .files import replacing
from .table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Page", "Plot", "Table", "literal", "new_figure"]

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
figcaption { color: #505b6b; font-size: .92rem }
pre { background: #f2f4f7; padding: .8rem; overflow-x: auto; font-size: .85rem }
"""
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def new_figure(width: float = 6.4, height: float = 3.8) -> "Figure":
    """A figure, in inches, that needs no display and leaves pyplot's state alone."""
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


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

    def render(self, kind: str) -> bytes:
        """The figure as "svg", in which text stays editable, or as "png"."""
        from matplotlib import rc_context

        buffer = io.BytesIO()
        undated = {"Date": None} if kind == "svg" else None
        style: Any = {"svg.fonttype": "none", "svg.hashsalt": self.name}
        with rc_context(style), warnings.catch_warnings():
            # The browser draws an SVG's text, with whichever font has the glyph.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            self.figure.savefig(buffer, format=kind, dpi=150, metadata=undated)
        return buffer.getvalue()

    def save(self, folder: Path) -> bytes:
        """Write the SVG, the PNG and the CSV, and give the SVG."""
        images = {kind: self.render(kind) for kind in ("svg", "png")}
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


def _kind(cells: list[Any]) -> str:
    if all(isinstance(cell, Real | None) for cell in cells):
        return ' class="number"'
    return ' class="short"' if all(len(shown(cell)) <= 20 for cell in cells) else ""


def _figure(plot: Plot, folder: Path) -> str:
    source = f"data:image/svg+xml;base64,{base64.b64encode(plot.save(folder)).decode()}"
    caption = escape(plot.caption)
    return (
        f'<figure><img alt="{caption}" src="{source}"><figcaption>{caption}</figcaption></figure>'
    )
