"""Timing diagrams, drawn from a simulation of the component."""

from collections.abc import Sequence
from typing import Any

from amaranth import Signal, Value
from amaranth.lib import wiring
from amaranth.sim import Simulator

from .bench import payload_bits, stream_ports
from .emit import flat_ports
from .vectors import Step

MOST_CYCLES = 4000
SHOWN = 2
"""Transfers of each stream."""
COLUMN = 5

Cycle = dict[str, tuple[int, int]]
"""Each stream's ``valid`` and ``ready``."""


def timing_diagram(component: wiring.Component, steps: Sequence[Step]) -> list[str]:
    """The first transfers of each stream when nothing stalls, with the cycles between left out."""
    cycles = _simulate(component, steps)
    moves = {
        name: [n for n, cycle in enumerate(cycles) if all(cycle[name])]
        for name in stream_ports(component)
    }
    moves = {name: found for name, found in moves.items() if found}
    near = {n + step for found in moves.values() for n in found[:SHOWN] for step in (-1, 0)}
    shown = [n for n in sorted(near) if n >= 0]

    def row(title: str, cells: Sequence[str]) -> str:
        gaps = (n > shown[0] and n - 1 not in near for n in shown)
        text = "".join(("┆" if gap else "") + cell for gap, cell in zip(gaps, cells, strict=True))
        return f"{title:<{max(map(len, moves)) + 7}}{text}".rstrip()

    lines = [row("cycle", [f"{n:<{COLUMN}}" for n in shown]), row("clk", ["‾‾╲_╱"] * len(shown))]
    for name, found in moves.items():
        for part, signal in enumerate(("valid", "ready")):
            levels = ["_‾"[cycles[n][name][part]] * COLUMN for n in shown]
            lines.append(row(f"{name}_{signal}", levels))
        marks = [f"#{found.index(n)}" if n in found else "" for n in shown]
        lines.append(row("  transfer", [mark.center(COLUMN) for mark in marks]))
    return lines


def _simulate(component: wiring.Component, steps: Sequence[Step]) -> list[Cycle]:
    streams = stream_ports(component)
    inputs = {name: signal for name, signal, is_input in flat_ports(component) if is_input}
    used = {name for step in steps for name in (*step.send, *step.expect)}
    cycles: list[Cycle] = []
    done, goals = dict.fromkeys(streams, 0), dict.fromkeys(streams, 0)

    async def play(ctx: Any) -> None:
        for name, port in streams.items():
            if isinstance(port.ready, Signal) and f"{name}__ready" in inputs:
                ctx.set(port.ready, 1)
        for step in steps:
            for name, value in step.hold.items():
                ctx.set(inputs[name], int(value))
            for name, items in {**step.send, **step.expect}.items():
                goals[name] += len(items)
            linger = step.linger
            while (waiting := any(done[name] < goals[name] for name in streams)) or linger:
                linger -= not waiting
                for name, items in step.send.items():
                    ctx.set(streams[name].valid, (left := goals[name] - done[name]) > 0)
                    if left:
                        payload = streams[name].payload
                        ctx.set(Value.cast(payload), payload_bits(payload, items[-left]))
                cycles.append({n: (ctx.get(s.valid), ctx.get(s.ready)) for n, s in streams.items()})
                for name, handshake in cycles[-1].items():
                    done[name] += all(handshake)
                if len(cycles) == MOST_CYCLES or all(done[name] >= SHOWN for name in used):
                    return
                await ctx.tick()
            for name in step.send:
                ctx.set(streams[name].valid, 0)

    simulator = Simulator(component)
    simulator.add_clock(1e-8)
    simulator.add_testbench(play)
    simulator.run()
    return cycles
