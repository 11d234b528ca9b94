"""A self-checking Verilog bench, and the files that it reads."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
from amaranth import Value
from amaranth.lib import wiring

from .bench import payload_bits, stream_ports
from .emit import flat_ports
from .vectors import Step
from .verilog import Port

RESET_CYCLES = 8
MOST_PATIENCE = 1 << 28
ICARUS_WORDS = 150_000
"""Icarus shows undefined values, but takes up to some minutes for vectors of this length."""


def render(folder: Path, template: str, /, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(f"{template}.j2").render(values)


def write_hex(path: Path, words: Iterable[int], bits: int) -> None:
    digits = -(-bits // 4)
    path.write_text("".join(f"{word:0{digits}x}\n" for word in words))


def write_bench(
    component: wiring.Component,
    module: str,
    ports: Sequence[Port],
    runs: Sequence[Sequence[Step]],
    patience: int,
    name: str,
    folder: Path,
) -> str:
    """Write ``NAME_tb.v`` for the component's ``module``, and ``vectors/``. A reset precedes each
    of the ``runs``. Gives the simulator that suits their length."""
    wholes = {whole: (signal, is_input) for whole, signal, is_input in flat_ports(component)}
    at_rest = {whole: signal.init for whole, (signal, is_input) in wholes.items() if is_input}
    steps: list[Step] = []
    for run in runs:
        held = {whole: at_rest[whole] for step in run for whole in step.hold}
        steps += [Step(hold=held | {"rst": 1}, linger=RESET_CYCLES), Step(hold={"rst": 0}), *run]
        steps.append(Step(linger=32))
    (folder / "vectors").mkdir()
    tables = {}

    def table(title: str, words: list[int], bits: int) -> None:
        write_hex(folder / "vectors" / f"{name}_{title}.hex", [*words, 0], bits)
        tables[title] = bits, len(words)

    streams = []
    for stream, port in stream_ports(component).items():
        sending, bits = f"{stream}__valid" in at_rest, len(Value.cast(port.payload))
        parts = [(step.send if sending else step.expect).get(stream, ()) for step in steps]
        payload, items = port.payload, (item for part in parts for item in part)
        # Most of millions are plain numbers, which need none of Amaranth.
        table(
            stream,
            [x % 2**bits if type(x) is int else payload_bits(payload, x) for x in items],
            bits,
        )
        if not sending:
            cares = (
                step.care.get(stream, [2**bits - 1] * len(part))
                for step, part in zip(steps, parts, strict=True)
            )
            table(f"{stream}_care", [mask for care in cares for mask in care], bits)
        streams.append({"name": stream, "sending": sending, "stalls": f"{stream}__ready" in wholes})

    widths = {whole: len(signal) for whole, (signal, _) in wholes.items()} | {"rst": 1}
    columns, words = _script(steps, widths, at_rest)
    table("steps", words, sum(column["width"] for column in columns))
    text = render(
        Path(__file__).parent,
        "bench.v",
        name=name,
        module=module,
        wholes=[
            (w, widths[w], at_rest[w] % 2 ** widths[w] if w in at_rest else None)
            for w in wholes
            if widths[w]
        ],
        ports=[replace(port, path=("__".join(port.path),)) for port in ports],
        streams=streams,
        tables=tables,
        columns=columns,
        patience=min(patience, MOST_PATIENCE),
    )
    (folder / f"{name}_tb.v").write_text(text)
    return "verilator" if sum(count for _, count in tables.values()) > ICARUS_WORDS else "icarus"


def _script(
    steps: list[Step], widths: dict[str, int], at_rest: dict[str, int]
) -> tuple[list[dict[str, Any]], list[int]]:
    """The fields of a step's word, lowest first, and a word for each step."""
    rows, held, goals = [], dict(at_rest), Counter[str]()
    for step in steps:
        held |= step.hold
        goals.update({name: len(items) for name, items in {**step.send, **step.expect}.items()})
        row = {("linger", ""): step.linger} | {("goal", name): n for name, n in goals.items()}
        row |= {("hold", port): value for port, value in held.items()}
        row |= {("see", port): 2 * value + 1 for port, value in step.see.items()}
        row |= {("sum", port): 2 * total + 1 for port, total in step.sums.items()}
        rows.append(row)
    changed = {port for step in steps for port in step.hold}
    columns, words, offset = [], [0] * len(rows), 0
    for kind, name in dict.fromkeys(key for row in rows for key in row):
        if kind != "hold" or name in changed:
            width = widths[name] + (kind == "see") if kind in ("hold", "see") else 32
            width += kind == "sum"
            columns.append({"kind": kind, "name": name, "offset": offset, "width": width})
            for number, row in enumerate(rows):
                words[number] |= int(row.get((kind, name), 0)) % 2**width << offset
            offset += width
    return columns, words
