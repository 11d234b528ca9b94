"""``device fit`` and ``device assess``."""

import re
from pathlib import Path
from typing import Any

import click

from ...sim_models.errors import SynloomError
from .console import print_figures, print_table, progress_bars
from .options import after_option, json_option, overwrite_option, set_option, together

reading_options = together(
    click.option("--kind", metavar="KIND", help="pulse, trace, loop or two-state."),
    click.option("--sheet", metavar="A,B", help="A workbook's sheets, by name or number."),
    click.option("--columns", metavar="A,B", help="The reads' columns: names, numbers or 2-9."),
    click.option("--transpose", is_flag=True, help="Each ramp is a row."),
    click.option("--decimal", metavar="MARK", help="The decimal mark: . or ,"),
    click.option("--unit", metavar="UNIT", help="The reads' unit: S, uS, nA, kohm ..., or none."),
    click.option("--log", metavar="BASE", help="The reads are logarithms: 10 or e."),
    click.option("--time-unit", metavar="UNIT", help="Of the times: us, ms, s, min, h or d."),
    click.option("--read-voltage", type=float, metavar="VOLTS", help="For reads of current."),
    click.option("--directions", metavar="up,down", help="For each file, or for each column."),
    click.option("--pulses", metavar="N,M", help="Pulses before each turn of a single column."),
    click.option("--ramps", metavar="WHAT", help="Repeated ramps are cycles or devices."),
    click.option("--retention", metavar="FILE", help="Conductance against time, for the drift."),
    click.option("--volatile", is_flag=True, help="Fit a response that decays, as if it stayed."),
)
parameter_options = together(
    click.option("--states", metavar="N[,M]", help="Without a file: pulses that cross the range."),
    click.option("--nonlinearity", metavar="UP[,DOWN]", help="Without a file: ν."),
    click.option("--neurosim", metavar="UP[,DOWN]", help="Without a file: NeuroSim's labels."),
    click.option("--potentiation-only", is_flag=True, help="The device cannot be depressed."),
    click.option("--stepped", is_flag=True, help="Its pulses grow along a ramp."),
    click.option("--one-pulse-reset", is_flag=True, help="One pulse returns it to G_min."),
    click.option("--on-off", type=float, help="G_max over G_min."),
    click.option("--g-min", type=float, metavar="SIEMENS"),
    click.option("--g-max", type=float, metavar="SIEMENS"),
    click.option("--write-noise", metavar="SHARE", help="σ of a pulse, such as 0.02 or 2%."),
    click.option("--read-noise", metavar="SHARE", help="σ of a read, if not as measured."),
    click.option("--variation", metavar="SHARE", help="σ of the step from device to device."),
    click.option("--stuck", metavar="SHARE", help="Cells that ignore every write."),
    click.option("--failed-writes", metavar="SHARE", help="Of a two-state device."),
    click.option("--drift", metavar="SHARE", help="Conductance lost between training and test."),
    click.option("--pulse-energy", type=float, metavar="JOULES"),
)
File = click.Path(dir_okay=False, path_type=Path)


@click.group("device")
def device_command() -> None:
    """Fit a device to measurements, and find out whether it will learn."""


@device_command.command("fit")
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@click.option("--out", type=File, help="Write the device file, with its plot beside it.")
@click.option("--plot", type=File, help="Write the plot here: .svg, .png or .pdf.")
@click.option("--name", help="The device's name, if not the file's.")
@reading_options
@parameter_options
@overwrite_option
@json_option
def fit_command(
    files: tuple[Path, ...],
    out: Path | None,
    plot: Path | None,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Fit a device to measurement files, or make one from parameters."""
    from ..devices.device import DeviceRecord, check_plot_path, save_plot
    from ..devices.files import check_device_path
    from ..devices.fit import NoDeviceError
    from ..devices.overlay import reads_alone
    from ..support.files import check_outputs

    # A refusal's plot has a name of its own, so that it is not in the way of the next try.
    evidence = plot or (out and out.with_suffix(".reads.svg"))
    if out:
        check_device_path(out)
        options["name"] = options["name"] or (None if files else out.stem)
        plot = plot or out.with_suffix(".fit.svg")
    if plot:
        check_plot_path(plot)
    check_outputs([out, plot], overwrite, [*files, options["retention"]])
    try:
        device = DeviceRecord.fit(*files, **options)
    except NoDeviceError as error:
        if not evidence or (evidence != plot and evidence.exists()):
            raise
        save_plot(reads_alone(error.reads), evidence)
        raise SynloomError(f"{error}; the reads are plotted in {evidence}") from None
    for note in device.notes:
        click.echo(note, err=as_json)
    if as_json:
        print_figures(device.figures | {"notes": device.notes}, as_json)
    else:
        click.echo(f"\n{device}\n")
    if out:
        device.save(out)
    if plot:
        device.plot(plot)
    written = " and ".join(str(path) for path in (out, plot) if path)
    hint = "--out FILE.toml saves the device and a plot of the fit."
    click.echo(f"Wrote {written}." if written else hint, err=as_json)


@device_command.command("assess")
@click.argument("device", nargs=-1, required=True)
@click.option("--data", metavar="PATH", help="A data set's name, or your own data.")
@click.option("--label", metavar="COLUMN", help="A table's label column.")
@click.option("--limit", type=int, help="Use the first N training and N test samples.")
@click.option("--epochs", type=int, help="Passes over the training set.")
@click.option("--model", metavar="FILE.onnx", help="Program this trained network, and train none.")
@after_option
@click.option("--against", metavar="DEVICE", help="Compare with this device, on the same seeds.")
@click.option(
    "--seeds", type=int, default=10, help="Runs of each variant: 10, or 3 for a quick look."
)
@click.option("--seed", type=int, default=1, help="The first run's seed.")
@click.option("--workers", type=click.IntRange(1), help="Processes; by default, as needed.")
@set_option
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="For the report.  [default: NAME-assessment]",
)
@overwrite_option
@json_option
def assess_command(
    device: tuple[str, ...], out: Path | None, overwrite: bool, as_json: bool, **arguments: Any
) -> None:
    """Will it learn, and what limits it? DEVICE is a name, a device file or measurement files."""
    from ..runs import folder
    from ..studies.assess import Device, assess
    from ..studies.assessment_report import check_folder

    if out and out.suffix.lower() in (".html", ".htm"):
        raise SynloomError(f"--out takes a folder for the report and its plots: try {out.stem}")
    loaded = None if arguments["model"] else Device.load(*device)
    out = out or _free_folder(loaded.model.name if loaded else Path(arguments["model"]).stem)
    check_folder(out)
    inputs = [*device, *(arguments[name] for name in ("data", "against", "model"))]
    folder.check_folder(out, (), overwrite, inputs)
    for note in loaded.notes if loaded else ():
        click.echo(note, err=True)
    with progress_bars() as progress:
        found = assess(loaded or ",".join(device), progress=progress, **arguments)
    report = found.save(out)
    if as_json:
        print_figures(found.figures | {"report": str(report)}, as_json)
        return
    click.echo(found)
    for table in filter(lambda table: table.rows, found.tables):
        click.echo()
        print_table([table.columns, *table.rows])
    click.echo(f"\nReport: {report}")


def _free_folder(name: str) -> Path:
    """A folder named after the device, numbered so that no earlier report is lost."""
    stem = re.sub(r"[^\w-]+", "-", name).strip("-")[:60] or "device"
    folder, number = Path(f"{stem}-assessment"), 1
    while folder.exists():
        number += 1
        folder = Path(f"{stem}-assessment-{number}")
    return folder
