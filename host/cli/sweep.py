"""``sweep``."""

from pathlib import Path
from typing import Any

import click

from .console import print_figures, print_table, progress_bars
from .options import experiment_options, json_option, target_options, together
from .simulate import out_options

worker_options = together(
    click.option("--workers", type=click.IntRange(1), help="Processes; by default one a core."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
)


def _axes(ctx: click.Context, option: click.Parameter, pairs: list[str]) -> dict[str, Any]:
    from ..studies.combinations import parse_values

    axes = {}
    for pair in pairs:
        key, equals, values = pair.partition("=")
        if not equals or key.strip() in axes:
            raise click.BadParameter(f"write {pair} as KEY=A,B,C, once for each key")
        axes[key.strip()] = parse_values(values)
    return axes


@click.command("sweep")
@click.option(
    "--vary",
    multiple=True,
    metavar="KEY=A,B,C",
    callback=_axes,
    help="A key, or device, data, epochs or seed, with its values or A..B; may be repeated.",
)
@click.option("--seeds", type=click.IntRange(1), help="Seeds for each point; by default 3.")
@click.option("--metric", metavar="NAME", help="The figure to print and plot.")
@worker_options
@experiment_options
@target_options("golden")
@out_options("Keep the runs, tables and report here; by default sweep-EXPERIMENT-HASH.")
@json_option
def sweep_command(as_json: bool, out: Path | None, vcd: Path | None, **arguments: Any) -> None:
    """Run a grid of variants, and give means with confidence intervals."""
    from ...sim_models.errors import SynloomError
    from ..studies.sweep import sweep
    from ..support.page import shown

    if vcd:
        raise SynloomError("a sweep saves no waveforms: use --vcd with `synloom run`")
    folder = out or f"sweep-{Path(arguments['experiment']).stem}-{{grid}}"
    with progress_bars() as progress:
        result = sweep(out=folder, progress=progress, **arguments)
    if as_json:
        print_figures(vars(result) | {"folder": str(result.folder)}, as_json)
    else:
        lines = [[*result.keys, "runs", result.metric, "95% interval"]]
        for row in result.summary:
            if row["metric"] == result.metric:
                span = (
                    f"{shown(row['ci_low'])} to {shown(row['ci_high'])}" if row["runs"] > 1 else ""
                )
                lines.append(
                    [*map(row.__getitem__, result.keys), row["runs"], shown(row["mean"]), span]
                )
        print_table(lines)
    for run in result.failed:
        place = ", ".join(f"{key} = {run[key]}" for key in (*result.keys, "seed"))
        click.echo(f"Failed with {place}: {run['error']}", err=True)
    click.echo(f"Saved summary.csv, runs.csv and report.html in {result.folder}", err=True)
    if result.failed:
        raise SystemExit(1)
