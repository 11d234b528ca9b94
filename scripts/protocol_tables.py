"""Rewrite the tables of docs/protocol.md from the link's own layouts."""

import re
from pathlib import Path

from synloom.host.runs.export import sheet, tables
from synloom.rtl.link import protocol

PAGE = Path(__file__).parent.parent / "docs/protocol.md"


def table(name: str) -> str:
    if name != "MEANINGS":
        fields = sheet.record(getattr(protocol, name))["fields"]
        rows = ([tables.span(f), f"`{f['name']}`", tables.form(f)] for f in fields)
        return tables.table(["Bits", "Field", "Format"], rows)
    rows = [f"| {c.value} | `{c.name}` | {protocol.MEANINGS[c]} |" for c in protocol.Command]
    return "\n".join(["| Code | Command | Meaning |", "|---|---|---|", *rows])


def regenerated() -> str:
    return re.sub(
        r"<!-- (\w+) -->\n(\|.*\n)*",
        lambda found: f"<!-- {found[1]} -->\n{table(found[1])}\n",
        PAGE.read_text("utf-8"),
    )


if __name__ == "__main__":
    PAGE.write_text(regenerated(), "utf-8")
