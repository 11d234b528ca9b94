"""``demo``, ``list`` and ``init``: a newcomer's first commands."""

import textwrap

import click

from .console import print_figures, print_table, progress_bars
from .options import json_option


@click.command("demo")
@json_option
def demo_command(as_json: bool) -> None:
    """Run every engine on built-in data, golden model against RTL."""
    from ..api import check
    from ..engines.register import ENGINES, find_engine

    results = {}
    for engine in ENGINES:
        preset, overrides = find_engine(engine).demo
        click.echo(f"{engine}: checking {preset} on rtl", err=True)
        with progress_bars() as progress:
            verdict = check(preset, overrides=overrides, progress=progress)
        results[engine] = {"preset": preset} | verdict.figures
    if as_json:
        print_figures(results, as_json)
    else:
        print_table(
            [("engine", "preset", "result", "values compared", "RTL = golden")]
            + [
                (
                    engine,
                    row["preset"],
                    find_engine(engine).headline.format(**row) if row["match"] else "",
                    f"{row['compared']:,}",
                    "yes" if row["match"] else f"NO: {row['difference']}",
                )
                for engine, row in results.items()
            ]
        )
    if not all(row["match"] for row in results.values()):
        raise SystemExit(1)


@click.command("list")
@json_option
def list_command(as_json: bool) -> None:
    """Show the presets, devices and boards."""
    from ...boards.table import BOARDS, other_boards
    from ..engines.loading import load_experiment, preset_names
    from ..engines.register import ENGINES, find_engine

    presets = {name: load_experiment(name) for name in preset_names()}
    listing = {
        "presets": {
            name: f"{preset.engine}: {preset.description}" for name, preset in presets.items()
        },
        "devices": {
            name: f"{engine}: {description}"
            for engine in ENGINES
            for name, description in find_engine(engine).devices.items()
        },
        "boards": {name: board.description for name, board in BOARDS.items()},
    }
    others = other_boards()
    if as_json:
        print_figures(listing | {"other_boards": others}, as_json)
        return
    for title, entries in listing.items():
        click.echo(title.capitalize())
        print_table(("", *entry) for entry in entries.items())
    click.echo("Other boards, from amaranth-boards")
    click.echo(textwrap.indent(textwrap.fill(", ".join(others), 96, break_on_hyphens=False), "  "))


@click.command("init")
@click.argument("preset")
def init_command(preset: str) -> None:
    """Print a commented experiment file to edit."""
    from ..engines.loading import load_experiment, preset_path
    from ..support.toml import commented_toml

    click.echo(commented_toml(load_experiment(preset_path(preset))), nl=False)
