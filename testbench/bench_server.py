"""The half of ``Bench`` that runs inside the simulator, as a cocotb test."""

import json
import os
import random
import socket
from collections import deque
from typing import Any

import cocotb
from cocotb.triggers import Timer

RESET_CYCLES = 8


class BenchError(Exception):
    """The design broke a rule; reported to the other half."""


def known(port: Any) -> int:
    try:
        return int(port.value)
    except ValueError:
        raise BenchError(f"{port._name} is undefined: {port.value}"[:300]) from None


class Stream:
    def __init__(self, dut: Any, name: str) -> None:
        self.name = name
        self.valid: Any = getattr(dut, f"{name}__valid", None)
        self.ready: Any = getattr(dut, f"{name}__ready", None)
        self.payload = getattr(dut, f"{name}__payload")
        self.waiting: int | None = None

    def check(self, ready: bool) -> int | None:
        """The stream checker: an offer stands, unchanged, until it is taken."""
        offer = known(self.payload) if known(self.valid) else None
        if self.waiting is not None and offer != self.waiting:
            raise BenchError(f"stream {self.name} changed or withdrew an offer before it was taken")
        self.waiting = None if ready else offer
        return offer if ready else None


class Server:
    def __init__(
        self, dut: Any, inputs: dict[str, int], outputs: list[str], stalls: float, seed: int
    ) -> None:
        self.dut, self.inputs, self.stalls = dut, inputs, stalls
        self.outputs = [Stream(dut, name) for name in outputs]
        self.stallable = {
            stream.name for stream in self.outputs if f"{stream.name}__ready" in inputs
        }
        self.random = random.Random(seed)
        self.clock = getattr(dut, "clk", None)
        self.half = Timer(5, "ns")
        self.cycles = 0
        self.sums: dict[str, int] = {}

    async def edge(self, level: int) -> None:
        if self.clock is not None:
            self.clock.value = level
        await self.half

    async def reset(self) -> None:
        for name, value in self.inputs.items():
            if hasattr(self.dut, name):
                getattr(self.dut, name).value = value
        for stream in self.outputs:
            stream.waiting = None
        if hasattr(self.dut, "rst"):
            self.dut.rst.value = 1
            for level in (0, 1) * RESET_CYCLES:
                await self.edge(level)
            self.dut.rst.value = 0

    async def exchange(
        self,
        send: dict[str, list[int]],
        until: dict[str, int],
        hold: dict[str, int],
        linger: int,
        patience: int,
        summed: list[str],
    ) -> dict[str, list[int]]:
        self.sums = dict.fromkeys(summed, 0)
        for name, value in hold.items():
            port = getattr(self.dut, name)
            port.value = value % (1 << len(port))
        queues = {Stream(self.dut, name): deque(items) for name, items in send.items()}
        offered: set[Stream] = set()
        got: dict[str, list[int]] = {stream.name: [] for stream in self.outputs}
        quiet = 0
        while True:
            if not any(queues.values()) and all(len(got[n]) >= until[n] for n in until):
                if linger == 0:
                    break
                linger -= 1
            elif (quiet := quiet + 1) > patience:
                raise BenchError(f"the gateware hung: nothing moved in {patience:,} cycles")
            for stream, queue in queues.items():
                if stream not in offered:
                    if queue and self.random.random() >= self.stalls:
                        stream.payload.value = queue[0]
                        offered.add(stream)
                    stream.valid.value = stream in offered
            taking = {}
            for stream in self.outputs:
                taking[stream] = True
                if stream.name in self.stallable:
                    stream.ready.value = taking[stream] = self.random.random() >= self.stalls
            await self.edge(0)
            for stream in [s for s in offered if s.ready is None or known(s.ready)]:
                queues[stream].popleft()
                offered.remove(stream)
                quiet = 0
            for stream in self.outputs:
                if (payload := stream.check(taking[stream])) is not None:
                    got[stream.name].append(payload)
                    quiet = 0
            for name in summed:
                port, _, strobe = name.partition(" if ")
                if not strobe or known(getattr(self.dut, strobe)):
                    self.sums[name] += known(getattr(self.dut, port))
            await self.edge(1)
            self.cycles += 1
        for stream in queues:
            stream.valid.value = 0
        return got


@cocotb.test()
async def serve(dut: Any) -> None:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.environ["SYNLOOM_BENCH"])
        channel = connection.makefile("rw")
        for line in iter(channel.readline, ""):
            request = json.loads(line)
            reply: dict[str, Any] = {"value": None}
            try:
                if "inputs" in request:
                    server = Server(dut, **request)
                if "peek" in request:
                    await server.half
                    reply["value"] = known(getattr(dut, request["peek"]))
                elif "send" in request:
                    reply["value"] = await server.exchange(**request)
                else:
                    await server.reset()
            except BenchError as error:
                reply["error"] = str(error)
            print(
                json.dumps(reply | {"cycles": server.cycles, "sums": server.sums}),
                file=channel,
                flush=True,
            )
