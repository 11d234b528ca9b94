"""``run``, ``check`` and ``predict``, and the ``load_job`` behind them."""

from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from ..driver.machine import Machine, Progress, no_progress
from ..sim_models.errors import GatewareError, SynloomError
from .data.dataset import Dataset
from .data.section import DataSection
from .engines.loading import Source, load_job, rebuilt_job
from .engines.register import task_of
from .runs.classifier import Classifying
from .runs.experiment import VERSION
from .runs.job import Job
from .runs.prediction import Prediction, label_samples, prediction_inputs
from .runs.runner import Result, Verdict, check_job, run_job, save_waves
from .runs.saved import RunFolder, load_run, version_in
from .runs.targets import check_waves, open_target
from .runs.trained import start_trained
from .support.files import check_outputs
from .support.instances import instance_of

__all__ = ["check", "load_job", "predict", "run"]


def run(
    experiment: Source,
    data: Any = None,
    *,
    on: str = "golden",
    overrides: Mapping[str, Any] | None = None,
    board: str | None = None,
    baud: int | None = None,
    vcd: Path | None = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    array: Any = None,
    digest: bool = True,
    **options: Any,
) -> Result:
    """Run a preset, a TOML file or a dict of the same keys on a target.

    For a classifier, ``data`` may be ``(x, y)`` or ``(x_train, y_train, x_test, y_test)``.
    ``overrides`` holds dotted keys, and ``options`` are ``seed``, ``epochs``, ``trials``,
    ``limit``, ``label`` and ``device``. With ``out``, the run is saved in that folder after
    every stage, and goes on from there if it was cut short. ``array`` is an array of your own
    for the ``perturb`` engine to teach: an object, or ``"file.py:Class"``.

    ``digest=False`` leaves a classifier's scores and the final arrays on the target, which spares
    a board's serial line; the figures then have a ``checksum`` in place of the digest.
    """
    if out is not None and not digest:
        raise SynloomError("a saved run holds its state and digest: leave out --out or --no-digest")
    version = VERSION if out is None or overwrite else version_in(Path(out))
    kind = None if array is None else "python"
    job = load_job(experiment, data, overrides, version, array=kind, **options)
    opener = partial(_open, job, on, board, vcd, baud, overwrite)
    with job.attached(instance_of(array), None if out is None else Path(out), overwrite):
        if out is not None:
            return _folder(out, job, data, on, board, opener).run(overwrite, progress)
        with closing(opener()) as machine:
            result = run_job(job, machine, progress, digest=digest)
    job.write_files()
    return result


def check(
    experiment: Source,
    data: Any = None,
    *,
    on: str = "rtl",
    overrides: Mapping[str, Any] | None = None,
    board: str | None = None,
    baud: int | None = None,
    vcd: Path | None = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> Verdict:
    """As ``run``, with the golden model beside the target, until the first value that differs.

    It then looks for the ``cause``, and ``vcd`` gets only the cycles around that.
    """
    if on == "golden":
        raise SynloomError("check compares a target with golden: choose another, such as --on rtl")
    job = load_job(experiment, data, overrides, **options)
    check_waves(on, vcd)
    check_outputs([vcd, *job.files], overwrite, [board, *job.inputs])
    opener = partial(open_target, job, on, board=board, baud=baud)
    try:
        if out is not None:
            verdict = _folder(out, job, data, on, board, opener).check(overwrite, progress)
        else:
            with closing(opener()) as machine:
                verdict = check_job(job, machine, progress)
            if verdict:
                job.write_files()
    except GatewareError:
        if vcd:
            save_waves(job, opener(vcd=vcd), None, progress)
        raise
    if vcd:
        save_waves(job, opener(vcd=vcd), verdict.cause, progress)
    return verdict


def predict(
    run: str | PathLike[str],
    data: Any,
    *,
    on: str = "golden",
    board: str | None = None,
    baud: int | None = None,
    vcd: Path | None = None,
    overwrite: bool = False,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    checks: bool = True,
    progress: Progress = no_progress,
) -> Prediction:
    """Label ``data`` with the run saved in the folder ``run``.

    ``data`` is an array of samples, or a table, a picture, a folder of pictures, an IDX, .npy or
    .npz file, or a data set's name. It is in the units of the training data, and with ``checks``
    is refused if it does not look so.
    """
    saved = load_run(run)
    point, job = saved.finished_point(), rebuilt_job(Path(run), saved)
    trained = getattr(job, "data", None)
    if not (isinstance(job, Classifying) and isinstance(trained, Dataset)):
        raise SynloomError(f"{run} holds no classifier: train one on labelled data")
    check_outputs([vcd], overwrite, prediction_inputs(run, data, board))
    prepare = partial(start_trained, job, point=point)
    opener = partial(open_target, job, on, board=board, vcd=vcd, baud=baud, prepare=prepare)
    section = DataSection(sheet=sheet, decimal=decimal, checks=checks)
    return label_samples(job, point, data, section, opener, progress)


def _open(
    job: Job, on: str, board: str | None, vcd: Path | None, baud: int | None, overwrite: bool
) -> Machine:
    check_outputs([vcd, *job.files], overwrite, [board, *job.inputs])
    return open_target(job, on, board=board, vcd=vcd, baud=baud)


def _folder(
    out: str | PathLike[str],
    job: Job,
    data: Any,
    on: str,
    board: str | None,
    opener: Callable[[], Machine],
) -> RunFolder:
    target = f"{on} ({board})" if board else on
    given = None if isinstance(data, str | PathLike) else data
    return RunFolder(Path(out), job, task_of(job.experiment).plots, target, opener, given)
