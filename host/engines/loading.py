"""From presets, users' files and saved runs to experiments and jobs."""

import copy
import json
import logging
import shlex
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

from pydantic import ValidationError

from ...sim_models.errors import SynloomError
from ..runs.copies import DATA, kept_sources
from ..runs.experiment import VERSION, Experiment
from ..runs.fingerprint import fingerprint
from ..runs.identity import input_files
from ..runs.job import Job
from ..runs.runner import Checkpoint
from ..runs.saved import EXPERIMENT, FILES, STATE, SavedRun, load_run
from ..support.files import read_text
from ..support.sections import assign, explain, flattened, known_keys, suggestion
from ..support.toml import read_toml
from .register import find_engine, job_for, model_experiment

PRESETS = Path(__file__).parent / "presets"
FROM_ARRAYS = "# The data was given as arrays, in place of data.source."
"""How a version-1 run marked that its experiment file names the wrong data."""


class Fitted(Protocol):
    def predict(self, samples: Any, /) -> Any: ...


Source = str | PathLike[str] | Mapping[str, Any] | Experiment | Fitted
"""A preset's name, a TOML file, the same as a dict, an experiment already read, or a trained
network: an ONNX file or a scikit-learn MLP."""


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def preset_path(name: str) -> Path:
    if name not in preset_names():
        raise SynloomError(f"there is no preset or file {name}: {suggestion(name, preset_names())}")
    return PRESETS / f"{name}.toml"


def load_experiment(
    source: Source, overrides: Mapping[str, Any] | None = None, **options: Any
) -> Experiment:
    """Read and check an experiment.

    ``overrides`` holds dotted keys; ``options`` are the shared ones, such as ``epochs``, and
    count only where they are not None.
    """
    name, raw = _read(source)
    preset = copy.deepcopy(raw) if name in preset_names() else None
    for key, value in (overrides or {}).items():
        assign(raw, key, value)
    kind = find_engine(raw.get("engine"), name).task(raw).experiment
    for option, value in options.items():
        if option not in Experiment.OPTIONS:
            raise SynloomError(f"unknown option {option}: {suggestion(option, Experiment.OPTIONS)}")
        if value is not None:
            *path, key = kind.OPTIONS[option].split(".")
            if key not in known_keys(kind, path):
                raise SynloomError(f"--{option} does not apply to {name}: leave it out")
            assign(raw, kind.OPTIONS[option], value)
    if preset and _departs(raw, preset):
        raw.pop("description", None)  # It would name other data or another network.
    try:
        experiment: Experiment = kind.model_validate(raw)
    except ValidationError as error:
        raise SynloomError(f"{name}: {explain(kind, error)}") from None
    return experiment


def load_job(
    experiment: Source,
    data: Any = None,
    overrides: Mapping[str, Any] | None = None,
    version: int = VERSION,
    **options: Any,
) -> Job:
    """``data`` is a name or a path, as for ``--data``, or the arrays themselves; ``version`` is
    that of the defaults."""
    if isinstance(data, str | PathLike):
        options, data = options | {"data": data}, None
    if data is not None and str(experiment) in preset_names():
        overrides = {"description": ""} | dict(overrides or {})
    job = job_for(load_experiment(experiment, overrides, **options).under(version), data)
    job.inputs = (experiment, *input_files(job.experiment))
    if isinstance(experiment, str | PathLike):
        words = [str(experiment)]
        for option, value in options.items():
            if option == "array" and value:
                option, value = "set", f"array.kind={value}"
            words += [f"--{option}", str(value)] if isinstance(value, str | PathLike | int) else []
        for key, value in (overrides or {}).items():
            words += ["--set", f"{key}={json.dumps(value, default=str, ensure_ascii=False)}"]
        job.arguments = shlex.join(words)
    for note in job.notes:
        logging.getLogger("synloom").info("%s", note)
    return job


def rebuilt_job(folder: Path, saved: SavedRun) -> Job:
    """The job of a saved run, on the copies of its inputs where the folder has them."""
    keys = kept_sources(folder, saved.experiment)
    job = job_for(load_experiment(saved.experiment, keys).under(saved.version), None)
    if fingerprint(job, inference=True) != saved.network:
        raise SynloomError(
            f"the data or the device of {folder} is no longer what it was trained with: "
            "put it back, or train again"
        )
    job.inputs = (*(folder / name for name in FILES), *keys.values())
    job.arguments = shlex.quote(str(folder))
    return job


def is_run(name: str) -> bool:
    """Whether a command's EXPERIMENT names a saved run's folder."""
    if name not in preset_names():
        return Path(name).is_dir()
    if Path(name, STATE).exists():
        raise SynloomError(
            f"{name} is both a preset and a saved run: write ./{name} for the run, or "
            f"{name}/experiment.toml for its untrained experiment"
        )
    return False


def job_or_run(experiment: str, **options: Any) -> tuple[Job, Checkpoint | None]:
    """The job of an experiment; or that of a saved run's folder, with any trained state."""
    folder = Path(experiment)
    if not is_run(experiment):
        if folder.name == EXPERIMENT and folder.with_name(STATE).exists():
            logging.getLogger("synloom").info(
                "This is the untrained experiment; for the trained run, name its folder"
            )
        return load_job(experiment, **options), None
    saved = load_run(folder)
    for option, value in options.items():
        if value is not None and value != {}:
            name = "set" if option == "overrides" else option
            raise SynloomError(f"--{name} cannot change the saved run {folder}: leave it out")
    point = saved.finished_point()
    return rebuilt_job(folder, saved), point if point.state.regions else None


def _departs(raw: Mapping[str, Any], preset: Mapping[str, Any]) -> bool:
    own, usual = (
        (x.get("description"), flattened(x).get("data.source"), x.get("network"), x.get("rule"))
        for x in (raw, preset)
    )
    return own[0] == usual[0] and own != usual


def _read(source: Source) -> tuple[str, dict[str, Any]]:
    if isinstance(source, Experiment):
        return "the experiment", source.given()
    if isinstance(source, Mapping):
        return "the experiment", copy.deepcopy(dict(source))
    if not isinstance(source, str | PathLike):
        return "the model", model_experiment(source)
    if Path(source).suffix.lower() == ".onnx":
        return str(source), model_experiment(str(source))
    path = Path(source) if Path(source).is_file() else preset_path(str(source))
    raw = read_toml(
        path, "give an experiment, as `synloom init PRESET` prints, and data with --data"
    )
    if read_text(path).startswith(FROM_ARRAYS):
        assign(raw, "data.source", DATA)
    # A path in a file counts from that file.
    for table in raw.values():
        name = table.get("source") if isinstance(table, dict) else None
        if isinstance(name, str) and (path.parent / name).exists():
            table["source"] = str((path.parent / name).resolve())
    return str(source), raw
