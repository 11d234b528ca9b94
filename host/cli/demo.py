"""``demo``: every engine at work, its RTL against the golden model, and one report."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .console import print_figures, print_table
from .options import json_option

if TYPE_CHECKING:
    from ..support.page import Page

COMPILERS, PLOTS = 2, 2


def _say(text: str) -> None:
    click.echo(text, err=True)


@click.command("demo")
@json_option
def demo_command(as_json: bool) -> None:
    """Run every engine on built-in data, golden model against RTL, and write a report."""
    from ...boards.tools import cache_folder, program
    from ..engines.register import ENGINES
    from ..runs.folder import REPORT, holding, save_report
    from ..support.page import Page, Table

    program("c++")
    page, rows = Page("Synloom: a first look"), []
    results = _run(ENGINES, page)
    for engine, (preset, headline, figures) in results.items():
        same = "yes" if figures["match"] else f"NO: {figures['difference']}"
        rows.append((engine, preset, headline, f"{figures['compared']:,}", same))
    table = Table(("engine", "preset", "result", "values compared", "RTL = golden"), rows)
    page.heading("The same bits in RTL")
    page.text("A shortened run of each was repeated in simulated RTL, beside the golden model.")
    page.table(table)
    with holding(folder := cache_folder() / "demo"):
        save_report(folder, page)
    if as_json:
        print_figures({name: {"preset": x[0]} | x[2] for name, x in results.items()}, as_json)
    else:
        print_table([table.columns, *rows])
    click.echo(f"\nOpen the report: {(folder / REPORT).resolve().as_uri()}", err=as_json)
    if not all(figures["match"] for *_, figures in results.values()):
        raise SystemExit(1)


def _run(engines: tuple[str, ...], page: "Page") -> dict[str, tuple[str, str, dict[str, Any]]]:
    """Each engine's preset, the result of its whole run, and the figures of its check. The tools
    work in the background; Amaranth and Numba stay on this thread."""
    from ...rtl.shell import Shell
    from ...testbench.compiled import CompiledDriver
    from ...testbench.emit import to_rtlil
    from ...testbench.simulator import compile_rtl
    from ..engines.loading import load_job
    from ..engines.register import find_engine, task_of
    from ..runs.runner import check_job, run_job
    from ..runs.targets import open_target
    from ..support.page import column_style

    _say("Each engine runs on its golden model, while its RTL is compiled in the background.")
    _say("The first time, Numba compiles each model, which takes up to 20 s; all this is kept.")
    with ThreadPoolExecutor(COMPILERS) as tools:
        ready, waiting, results = tools.submit(_prepare_yosys), [], {}

        def compiled(rtlil: str) -> Any:
            ready.result()
            return compile_rtl(rtlil, "shell_loop.cc")

        for name in reversed(engines):  # The last compiles soonest.
            engine = find_engine(name)
            preset, keys = engine.demo
            job = load_job(preset, overrides=engine.shown)
            result = run_job(job, open_target(job, "golden"))
            headline = engine.headline.format(**result.figures)
            _say(f"  {name}: {job.experiment.description}: {headline}")
            page.heading(f"{name}: {headline}")
            page.text(f"{job.experiment.description}.")
            page.listing(f"synloom run {job.arguments} --out run")
            with column_style():
                for plot in islice(task_of(job.experiment).plots(job, result), PLOTS):
                    page.plot(replace(plot, name=f"{name}-{plot.name}"))
            design = (brief := load_job(preset, overrides=keys)).design()
            library = tools.submit(compiled, to_rtlil(Shell(design.core())))
            waiting.append((name, preset, headline, brief, design, library))
        for name, preset, headline, brief, design, library in waiting:
            if not library.done():
                _say(f"Waiting for {'the C++ compiler' if ready.done() else 'Yosys'}: {name}")
            with closing(CompiledDriver(design.layout, library.result())) as machine:
                _say(f"  {name}: a shortened run in RTL, with every value compared")
                results[name] = preset, headline, check_job(brief, machine).figures
    return results


def _prepare_yosys() -> None:
    """On first use it compiles itself from WebAssembly."""
    from ...boards.tools import yosys

    with tempfile.TemporaryDirectory() as folder:
        yosys("", Path(folder))
