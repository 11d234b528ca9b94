"""Whose cells a netlist's are: the engine's, the shell's or the link's."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

PARTS = ("engine", "shell", "link")

Cell = Mapping[str, Any]
Area = dict[str, dict[str, int]]


def top_cells(netlist: Mapping[str, Any]) -> dict[str, Cell]:
    """The cells of a flat design, from the JSON of Yosys or nextpnr."""
    modules = netlist["modules"].values()
    return dict(next(module for module in modules if "top" in module["attributes"])["cells"])


def nets(cell: Cell, direction: str) -> Iterator[int]:
    for port, bits in cell["connections"].items():
        if cell.get("port_directions", {}).get(port) == direction:
            yield from (bit for bit in bits if isinstance(bit, int))


def _owners(cells: Mapping[str, Cell]) -> dict[str, str]:
    """Registers are marked. Logic has lost its marks, and goes with the nearest that it feeds."""
    owners = {}
    for name, cell in cells.items():
        if mark := re.search(r"synloom:(\w+)", cell["attributes"].get("src", "")):
            owners[name] = mark[1]
    drivers = defaultdict(list)
    for name, cell in cells.items():
        for net in nets(cell, "output"):
            drivers[net].append(name)
    waiting = deque(owners)
    while waiting:
        name = waiting.popleft()
        for net in nets(cells[name], "input"):
            for driver in drivers.pop(net, ()):
                if driver not in owners:
                    owners[driver] = owners[name]
                    waiting.append(driver)
    return owners


def area(cells: Mapping[str, Cell], uses: Callable[[str], Mapping[str, int]]) -> Area:
    """``uses`` gives what a type of cell takes of each resource. The link has what is left over:
    the sample store, the clock and the pins."""
    owners = _owners(cells)
    totals: dict[str, Counter[str]] = {part: Counter() for part in PARTS}
    for name, cell in cells.items():
        totals[owners.get(name, "link")].update(uses(cell["type"]))
    resources = sorted({resource for counts in totals.values() for resource in counts})
    return {part: {name: counts[name] for name in resources} for part, counts in totals.items()}
