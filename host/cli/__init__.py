"""The ``synloom`` command. Command modules import nothing heavy until they run."""

from importlib import import_module
from typing import Any, NoReturn

import click

from ...sim_models.errors import SynloomError

COMMANDS = {
    "demo": "demo",
    "list": "learn",
    "init": "learn",
    "run": "simulate",
    "check": "simulate",
    "predict": "predict",
    "build": "deploy",
    "flash": "deploy",
    "serve": "deploy",
    "export": "export",
    "device": "device",
    "image": "image",
    "template": "image",
    "sweep": "sweep",
    "reproduce": "reproduce",
    "doctor": "doctor",
}
"""Each command, in the order of the help, and the module with its ``NAME_command``."""


def refuse(message: str, status: int) -> NoReturn:
    click.echo(f"Error: {' '.join(message.splitlines())}", err=True)
    raise SystemExit(status)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        module = import_module(f".{COMMANDS[name]}", __name__)
        command: click.Command = getattr(module, f"{name}_command")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SynloomError as error:
            refuse(str(error), error.exit_status)
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            refuse(f"{place}{error.strerror or error}", 2)
        except KeyboardInterrupt:
            refuse("interrupted", 130)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="synloom")
def main() -> None:
    """Emulate synaptic devices and train on them: in NumPy, in RTL and on an FPGA."""
    from .console import show_log

    show_log()
