"""Write docs/keys.md from the experiments' own definitions."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from synloom.host.engines.register import ENGINES, find_engine
from synloom.host.runs.experiment import Experiment

PAGE = Path(__file__).parent.parent / "docs/keys.md"
OPENING = """# Keys

Every key of an [experiment](experiments.md), with its default; a preset may set another. Set one in
the file, or with `--set KEY=VALUE`. Each engine's page has its `[build]` keys.
`scripts/key_tables.py` writes this page from the code."""
HEADER = "| Key | Default | Meaning |\n|---|---|---|"


def rows(kind: type[BaseModel], given: BaseModel | None = None, path: str = "") -> Iterator[str]:
    for key, field in kind.model_fields.items():
        default = getattr(given, key) if given else field.get_default(call_default_factory=True)
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from rows(field.annotation, None if field.is_required() else default, f"{key}.")
            continue
        meaning = " ".join((field.description or "").split()).replace("|", r"\|")
        if get_origin(field.annotation) is Literal and len(get_args(field.annotation)) > 1:
            meaning += f" One of {', '.join(f'`{x}`' for x in get_args(field.annotation))}."
        unset = default is None or (field.is_required() and not given)
        shown = "" if unset else f"`{json.dumps(to_jsonable_python(default))}`"
        yield f"| `{path}{key}` | {shown} | {meaning.strip()} |"


def regenerated() -> str:
    """A key stands once for all engines, or once for all of an engine's tasks, where it can."""
    common = list(rows(Experiment))
    parts = [OPENING, "## Every engine", "\n".join([HEADER, *common])]
    for name in ENGINES:
        engine = find_engine(name)
        tasks = {
            title: [row for row in rows(task.experiment) if row not in common]
            for title, task in engine.tasks.items()
        }
        counts = Counter(row for own in tasks.values() for row in own)
        shared = [row for row, count in counts.items() if count == len(tasks)]
        parts += [f"## {name}", *(["\n".join([HEADER, *shared])] if shared else [])]
        for title, own in tasks.items():
            if rest := [row for row in own if row not in shared]:
                parts += [
                    f'### {name}, with `{engine.key} = "{title}"`',
                    "\n".join([HEADER, *rest]),
                ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(regenerated(), "utf-8")
