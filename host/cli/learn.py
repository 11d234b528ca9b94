"""``list`` and ``init``: what there is, and an experiment to start from."""

import textwrap

import click

from .console import print_figures, print_table
from .options import json_option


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
