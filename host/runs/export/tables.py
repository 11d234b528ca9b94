"""The data sheet's facts as text, for the templates."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from .sheet import Facts

MOST_VALUES = 12


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [head, *([str(cell).replace("|", "\\|") for cell in row] for row in rows)]
    lines = ["| " + " | ".join(row) + " |" for row in cells]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def bits(field: Facts) -> int:
    return int(field["width"] * (field["count"] or 1))


def span(field: Facts) -> str:
    return f"{field['offset']}–{field['offset'] + bits(field) - 1}"


def form(field: Facts) -> str:
    text = f"{field['count']} × " if field["count"] else ""
    text += f"{field['width']}-bit {'signed' if field['signed'] else 'unsigned'}"
    return f"{text}, {point} after the point" if (point := field["fraction_bits"]) else text


def meaning(field: Facts) -> str:
    return " ".join([field["meaning"], *(f"**{c}**: {t}." for c, t in field["codes"].items())])


def value(numbers: Any) -> str:
    if not isinstance(numbers, list):
        return str(numbers)
    if len(numbers) > MOST_VALUES and len(set(numbers)) == 1:
        return f"all {numbers[0]}"
    rest = ", … (see the JSON)" if len(numbers) > MOST_VALUES else ""
    return ", ".join(map(str, numbers[:MOST_VALUES])) + rest


def fields(listed: Sequence[Facts], columns: Facts | None = None) -> str:
    """``columns`` has further columns by their titles, each with a value for every field."""
    columns = columns or {}
    return table(
        ["Bits", "Field", "Format", "Meaning", *columns],
        (
            [span(f), f"`{f['name']}`", form(f), meaning(f)]
            + [value(values[f["name"]]) for values in columns.values()]
            for f in listed
        ),
    )


def settings(facts: Facts) -> str:
    return fields(facts["fields"], {f"`{n}`": s["values"] for n, s in facts["sets"].items()})


def ports(listed: Sequence[Facts]) -> str:
    rows = ([f"`{p['name']}`", p["direction"], bits(p), form(p), meaning(p)] for p in listed)
    return table(["Port", "Direction", "Bits", "Format", "Meaning"], rows)


def place(axes: Sequence[Facts]) -> str:
    """The formula for an element's place in a region."""
    terms = []
    for axis in axes:
        name = axis["name"]
        if "offsets" in axis:
            terms.append(f"offsets[{name}]")
        elif axis["group"] < axis["size"]:
            terms.append(f"{axis['group_stride']} × ({name} div {axis['group']})")
            terms.append(f"{axis['stride']} × ({name} mod {axis['group']})")
        elif axis["size"] > 1:
            terms.append(f"{axis['stride']} × {name}")
    return " + ".join(term.removeprefix("1 × ") for term in terms) or "0"


def plain(text: object) -> str:
    """A user's text in Markdown, where it stays text."""
    return re.sub(r"[^\w .,-]", lambda found: f"&#{ord(found[0])};", str(text))


def c_string(text: str) -> str:
    """A user's text in C, where it stays text."""
    letters = (
        chr(b) if re.match(rb"[\w .,-]", bytes([b])) else f"\\{b:03o}" for b in text.encode()
    )
    return f'"{"".join(letters)}"'


def c_type(field: Facts) -> str:
    size = next(size for size in (8, 16, 32, 64) if size >= field["width"])
    return f"{'int' if field['signed'] else 'uint'}{size}_t"


def c_comment(field: Facts) -> str:
    return f"/* {form(field)}. {meaning(field).replace('**', '')} */"


def c_list(items: Iterable[object]) -> str:
    lines = textwrap.wrap(", ".join(map(str, items)), 96)
    return "{\n" + "".join(f"    {line}\n" for line in lines) + "}"


def c_bytes(path: Path, word_bytes: int = 1) -> str:
    """A file of hexadecimal words, each with its low byte first."""
    words = (int(word, 16).to_bytes(word_bytes, "little") for word in path.read_text().split())
    return c_list(b"".join(words))
