"""Writing an export's folder."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from amaranth.lib import wiring

from ....rtl.bus.peripheral import Peripheral, SerialTop
from ....rtl.design import Design
from ....rtl.link.protocol import MIN_CLOCKS_PER_BIT, LinkBuild
from ....rtl.shell import Shell
from ....sim_models.errors import SynloomError
from ....testbench.export import render, write_bench
from ....testbench.timing import timing_diagram
from ....testbench.verilog import KEYWORDS, Verilog
from ...support.files import check_outputs, replacing
from ...support.sections import suggestion
from ..job import Job
from ..runner import Checkpoint
from . import sheet, tables
from .benches import Length, block_runs, engine_runs, first_steps
from .contents import Contents

TEMPLATES = Path(__file__).parent / "templates"
BLOCK_PATIENCE = 100_000


@dataclass(frozen=True)
class Interface:
    """What surrounds the shell; by default nothing."""

    bus: str | None = None
    axi_stream: bool = False
    link: LinkBuild | None = None

    def __post_init__(self) -> None:
        if self.link and (self.bus or self.axi_stream):
            raise SynloomError("--link is a whole top level: leave out --bus and --axi-stream")
        if self.link and self.link.clock_hz < MIN_CLOCKS_PER_BIT * self.link.baud:
            raise SynloomError(
                f"--baud {self.link.baud} is too fast: a bit needs {MIN_CLOCKS_PER_BIT} cycles of "
                "--clock"
            )

    def top(self, design: Design) -> wiring.Component:
        if self.link:
            return SerialTop(design, self.link)
        shell = Shell(design.core())
        if self.bus or self.axi_stream:
            return Peripheral(shell, int(_tag(design)[:8], 16), self.bus, self.axi_stream)
        return shell


def export_job(
    job: Job,
    design: Design,
    block: str | None,
    out: Path | None,
    name: str | None,
    overwrite: bool = False,
    *,
    point: Checkpoint | None = None,
    interface: Interface | None = None,
    length: Length | None = None,
) -> Path:
    """Gives the new folder. The module's default name is unique to its shape and build.

    ``point`` is a saved run's trained state.
    """
    blocks, interface, length = design.blocks(), interface or Interface(), length or Length()
    if block and block not in blocks:
        remedy = suggestion(block, blocks) if blocks else "it is exported whole, without --block"
        raise SynloomError(f"this engine has no block {block}: {remedy}")
    if block and interface != Interface():
        raise SynloomError("--bus, --axi-stream and --link take a whole engine: leave out --block")
    kind = [block or interface.bus or ("uart" if interface.link else "engine")]
    kind += ["axis"] if interface.axi_stream else []
    name = name or "_".join(["synloom", design.engine, *kind, _tag(design)[:6]]).replace("-", "_")
    if not re.fullmatch(r"[A-Za-z]\w{0,99}", name, re.ASCII):
        raise SynloomError(f"--name {name} is no Verilog name: use letters, digits and underscores")
    if name in KEYWORDS:
        raise SynloomError(f"--name {name} is a keyword of Verilog: choose another")
    out = out or Path(name)
    if out.is_file():
        raise SynloomError(f"{out} is a file: give --out a folder")
    check_outputs([out], overwrite, job.inputs, folders=True)

    with replacing(out) as folder:
        folder.mkdir()
        if block:
            facts = _block(job, design, block, length, name, folder)
        else:
            facts = _engine(Contents(job, design, point), interface, length, name, folder)
        facts = {"format": 1, "name": name, **design.identity, "block": block} | facts
        text = sheet.to_json(facts)
        (folder / f"{name}.json").write_text(text, "utf-8")
        _write_texts(json.loads(text), folder)
    return out


def _tag(design: Design) -> str:
    return hashlib.sha256(json.dumps(design.identity).encode()).hexdigest()


def _block(
    job: Job, design: Design, block: str, length: Length, name: str, folder: Path
) -> dict[str, Any]:
    make, runs = design.blocks()[block], block_runs(job, design, block, length)
    verilog = Verilog(component := make(), name)
    (folder / f"{name}.v").write_text(verilog.text, "utf-8")
    module, ports = verilog.module(type(component))
    simulator = write_bench(component, module, ports, runs, BLOCK_PATIENCE, name, folder)
    timing = timing_diagram(make(), runs[0])
    return sheet.module(component, verilog) | {"simulator": simulator, "timing": timing}


def _engine(
    contents: Contents, interface: Interface, length: Length, name: str, folder: Path
) -> dict[str, Any]:
    design = contents.design
    verilog = Verilog(top := interface.top(design), name)
    (folder / f"{name}.v").write_text(verilog.text, "utf-8")
    shell, runs = Shell(design.core()), engine_runs(contents, length)
    module, ports = verilog.module(Shell)
    simulator = write_bench(shell, module, ports, runs, design.layout.patience, name, folder)
    return {
        **sheet.module(top, verilog),
        "shell": module,
        "simulator": simulator,
        "bus": interface.bus,
        "axi_stream": interface.axi_stream,
        "link": interface.link and {key: vars(interface.link)[key] for key in ("clock_hz", "baud")},
        "registers": sheet.registers(top),
        "timing": timing_diagram(shell, first_steps(contents)),
        **contents.write(name, folder),
    }


def _write_texts(facts: dict[str, Any], folder: Path) -> None:
    """Each is made from the JSON alone."""
    name = facts["name"]
    files = {"README.md": "README.md", "Makefile": "Makefile", f"{name}.vlt": "waivers.vlt"}
    if facts.get("bus"):
        (folder / "c").mkdir()
        files |= {f"c/{name}.h": "driver.h", f"c/{name}.c": "driver.c"}
        files |= {f"c/{name}_data.c": "data.c"}
        files |= {"c/example-main.c": "main.c", "c/simulated-bus.cc": "bus.cc"}
    values = facts | {"tables": tables, "folder": folder}
    for path, template in files.items():
        (folder / path).write_text(render(TEMPLATES, template, **values), "utf-8")
