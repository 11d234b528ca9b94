"""Timing through the cells that nextpnr does not time, from the delays that it routed."""

import re
from collections import defaultdict
from collections.abc import Mapping
from graphlib import TopologicalSorter

from .families.family import CellTiming

Pin = tuple[str, str]
"""A cell and a port."""

CLOCK: Pin = ("", "clock")
DELAY = r"\(\d*\.?\d*:\d*\.?\d*:([\d.]+)\)"


def _pin(name: str) -> Pin:
    cell, _, port = name.replace("\\", "").rpartition("/")
    return cell, port


def _read_sdf(sdf: str) -> tuple[dict[Pin, dict[Pin, float]], dict[Pin, float]]:
    """The delay to each pin from each one before it, and each register's setup, in ns."""
    arcs: dict[Pin, dict[Pin, float]] = defaultdict(dict)
    setups = {}
    for source, sink, ps in re.findall(rf"\(INTERCONNECT (\S+) (\S+) {DELAY}", sdf):
        arcs[_pin(sink)][_pin(source)] = float(ps) / 1e3
    for text in sdf.split("(INSTANCE ")[1:]:
        cell = text.partition("\n")[0].removesuffix(")")
        for source, sink, ps in re.findall(rf"\(IOPATH (\S+) (\S+) {DELAY}", text):
            start = CLOCK if re.search("CLK|CLOCK", source) else _pin(f"{cell}/{source}")
            arcs[_pin(f"{cell}/{sink}")][start] = float(ps) / 1e3
        for port, ps in re.findall(rf"\(SETUPHOLD \(\w+ (\S+)\) \(.*?\) {DELAY}", text):
            setups[_pin(f"{cell}/{port}")] = float(ps) / 1e3
    return arcs, setups


def longest_path(sdf: str, untimed: Mapping[str, CellTiming]) -> tuple[float, str]:
    """The longest time from a register to a register, in ns, and the cell that it ends at."""
    arcs, setups = _read_sdf(sdf)
    for pin in {*arcs, *(source for sources in arcs.values() for source in sources)}:
        if timing := untimed.get(pin[0]):
            bus, inside = re.sub(r"_?\[?\d+\]?$", "", pin[1]), (pin[0], "")
            setups.pop(pin, None)
            if bus == timing.output:
                arcs[pin] = {inside: 0}
            if timing.launch_ns:
                arcs[inside][CLOCK] = timing.launch_ns
            if bus in timing.through_ns:
                arcs[inside][pin] = timing.through_ns[bus]
            if bus in timing.setup_ns:
                setups[pin] = timing.setup_ns[bus]
    arrival = {CLOCK: 0.0}
    for pin in TopologicalSorter(arcs).static_order():
        if times := [arrival[at] + ns for at, ns in arcs.get(pin, {}).items() if at in arrival]:
            arrival[pin] = max(times)
    return max((arrival[pin] + ns, pin[0]) for pin, ns in setups.items() if pin in arrival)
