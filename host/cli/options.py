"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _overrides(ctx: click.Context, option: click.Parameter, pairs: list[str]) -> dict[str, Any]:
    from ..support.toml import parse_value

    overrides = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"write {pair} as KEY=VALUE")
        overrides[key.strip()] = parse_value(value.strip())
    return overrides


set_option = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_overrides,
    help="Change a key of the experiment; may be repeated.",
)

after_option = click.option(
    "--after", metavar="TIMES", help="Test a trained network so long after programming: 1s,1d,1y."
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")

overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace outputs that exist already; never an input."
)

experiment_options = together(
    click.argument("experiment"),
    click.option("--data", metavar="PATH", help="A data set's name, or your own data."),
    click.option("--label", metavar="COLUMN", help="A table's label column."),
    click.option("--device", metavar="NAME|FILE", help="A built-in device, or a device file."),
    click.option("--seed", type=int, help="Seed of everything random."),
    click.option("--epochs", type=int, help="Passes over the training set."),
    click.option("--trials", type=int, help="Number of independent trials."),
    click.option("--limit", type=int, help="Use the first N training and N test samples."),
    after_option,
    set_option,
)
"""The keyword arguments of ``api.load_job``."""

array_option = click.option(
    "--array", metavar="FILE.py:CLASS", help="Your own array, for the perturb engine to teach."
)

baud_option = click.option(
    "--baud", type=click.IntRange(1200), help="Serial rate, if not the board's highest."
)


def target_options(default: str) -> Decorator:
    """The keyword arguments of ``targets.open_target``."""
    targets = "golden, rtl, cocotb, netlist, bitstream, or a serial port or pyserial URL."
    return together(
        click.option("--on", default=default, metavar="TARGET", show_default=True, help=targets),
        click.option("--board", metavar="BOARD", help="Use this board's build."),
        baud_option,
        click.option(
            "--vcd", type=click.Path(dir_okay=False, path_type=Path), help="Save waveforms."
        ),
    )
