"""The platforms of amaranth-boards, by short names."""

import inspect
import pkgutil
import re
from functools import cache
from importlib import import_module

import amaranth_boards
from amaranth.build import Platform


def letters(name: str) -> str:
    """Names are compared by their letters and digits alone."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


@cache
def platforms() -> dict[str, str]:
    """``module:Class`` by the module's name, with the rest of the class's where it has several."""
    found = {}
    for module in pkgutil.iter_modules(amaranth_boards.__path__):
        if module.ispkg:
            continue
        home = f"amaranth_boards.{module.name}"
        classes = [
            name
            for name, kind in inspect.getmembers(import_module(home), inspect.isclass)
            if issubclass(kind, Platform) and kind.__module__ == home and name[0] != "_"
        ]
        stem = module.name.lower().replace("_", "-")
        for name in classes:
            own = letters(name.removesuffix("Platform"))
            if own.startswith(letters(stem)):
                own = f"{stem}-{own.removeprefix(letters(stem))}".rstrip("-")
            found[own if classes[1:] else stem] = f"{home}:{name}"
    return found
