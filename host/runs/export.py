"""An engine or one of its blocks, as a folder that needs no Python."""

import hashlib
import inspect
import json
import re
from collections.abc import Iterable
from pathlib import Path

from ...driver.machine import GoldenMachine
from ...rtl.design import Design
from ...rtl.layout import COUNTERS, CYCLES, SETTINGS, Layout
from ...rtl.shell import Shell
from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Field
from ...testbench.export import export, write_hex
from ...testbench.vectors import Recorder
from ..support.files import check_outputs, replacing
from ..support.sections import suggestion
from .job import Job
from .runner import run_job

BLOCK_PATIENCE = 100_000


def export_job(
    job: Job,
    design: Design,
    block: str | None,
    out: Path | None,
    name: str | None,
    overwrite: bool = False,
) -> Path:
    """Gives the new folder. The module's default name is unique to its shape and build."""
    blocks = design.blocks()
    if block and block not in blocks:
        raise SynloomError(f"this engine has no block {block}: {suggestion(block, blocks)}")
    identity = json.dumps(design.identity)
    tag = hashlib.sha256(identity.encode()).hexdigest()[:6]
    name = name or "_".join(["synloom", design.engine, *(block or "engine").split("-"), tag])
    if not re.fullmatch(r"[A-Za-z]\w{0,99}", name, re.ASCII):
        raise SynloomError(f"--name {name} is no Verilog name: use letters, digits and underscores")
    out = out or Path(name)
    if out.is_file():
        raise SynloomError(f"{out} is a file: give --out a folder")
    check_outputs([out], overwrite, job.inputs, folders=True)

    with replacing(out) as folder:
        folder.mkdir()
        if block:
            component, steps = blocks[block](), job.block_vectors(design, block)
            ports, spaces = export(component, name, steps, BLOCK_PATIENCE, folder), ""
        else:
            component, layout = Shell(design.core()), design.layout
            recorder = Recorder(GoldenMachine(job.model(), layout))
            run_job(job.shortened(job.experiment.TINY), recorder)
            ports = export(component, name, recorder.steps, layout.patience, folder)
            for region, words in recorder.images.items():
                write_hex(folder / f"{name}_image_{region}.hex", words)
            spaces = _spaces(layout, name)
        about = inspect.getdoc(component)
        (folder / "README.md").write_text(
            README.format(name=name, identity=identity, about=about, ports=ports) + spaces, "utf-8"
        )
    return out


README = """\
# {name}

Exported by Synloom (BSD-2-Clause) for `{identity}`.

`{name}.v` has one rising-edge clock, `clk`, and a synchronous reset, `rst`, to be held for eight
cycles. It needs no initial values. A stream transfers when `valid` and `ready` are both high.
The bench stalls the streams at random and checks them against vectors from the golden model:

    iverilog -g2005 -o bench {name}.v {name}_tb.v && vvp -n bench

```
{about}
```

{ports}
"""


def field_table(fields: Iterable[Field]) -> str:
    """A Markdown table of fields that lie side by side."""
    rows, offset = ["| Bits | Field | Format |", "|---|---|---|"], 0
    for field in fields:
        kind = f"{field.count} × " if field.count else ""
        kind += f"{field.width}-bit {'signed' if field.signed else 'unsigned'}"
        rows.append(f"| {offset}–{offset + field.bits - 1} | `{field.name}` | {kind} |")
        offset += field.bits
    return "\n".join(rows)


def _spaces(layout: Layout, name: str) -> str:
    parts = [
        "\n## Spaces\n\n`control_op` is 0 to select the space `control_data`, "
        "1 to write that byte, and 2 to read one.",
        f"### {SETTINGS}: settings\n\n{field_table(layout.settings)}",
        f"### {COUNTERS}: counters\n\n{field_table([*layout.counter_fields, CYCLES])}",
    ]
    parts += [
        f"### {layout.space(region.name)}: {region.name}\n\n{region.depth} words, "
        f"first loaded as in `{name}_image_{region.name}.hex`.\n\n{field_table([region.element])}"
        for region in layout.regions
    ]
    return "\n\n".join(parts) + "\n"
