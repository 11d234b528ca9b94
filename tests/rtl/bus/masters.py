"""cocotb tests that drive an export through other people's bus masters, stalling at random."""

import os
import random
import runpy
from itertools import count
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext import axi
from cocotbext.wishbone.driver import WBOp, WishboneMaster

READER = runpy.run_path(str(Path(__file__).parents[3] / "examples/use_an_export.py"))
EXPORT = READER["Export"](os.environ["EXPORT"])
SHEET = EXPORT.sheet
RESET, NEXT_RESULT, READ = 2, 1, 2 << 8
BUSY, BEAT_PENDING, RESULT_READY, REFUSED = 1, 2, 4, 16


def stalls():
    return (random.random() < 0.4 for _ in count())


class Wishbone:
    def __init__(self, dut):
        names = {name: name for name in ("cyc", "stb", "we", "adr", "ack")}
        names |= {"datwr": "dat_i", "datrd": "dat_o"}
        self.master = WishboneMaster(dut, "wb", dut.clk, signals_dict=names)

    async def several(self, accesses):
        """Each is an address, a word or None, and a number of bytes; gives (word, refused)."""
        idle = (random.choice([0, 0, 1, 5]) for _ in count())
        operations = [WBOp(a, word, next(idle), 2**size - 1) for a, word, size in accesses]
        return [(int(r.datrd), r.ack == 2) for r in await self.master.send_cycle(operations)]


class AxiLite:
    def __init__(self, dut):
        self.master = axi.AxiLiteMaster(axi.AxiLiteBus.from_prefix(dut, "s_axil"), dut.clk, dut.rst)
        write, read = self.master.write_if, self.master.read_if
        for channel in (
            write.aw_channel,
            write.w_channel,
            write.b_channel,
            read.ar_channel,
            read.r_channel,
        ):
            channel.set_pause_generator(stalls())

    async def several(self, accesses):
        """All are under way at once, so reads and writes overlap."""
        tasks = [
            cocotb.start_soon(
                self.master.read(address, 4)
                if word is None
                else self.master.write(address, word.to_bytes(size, "little"))
            )
            for address, word, size in accesses
        ]
        replies = [await task for task in tasks]
        return [(int.from_bytes(getattr(r, "data", b""), "little"), r.resp != 0) for r in replies]


class Processor:
    def __init__(self, dut):
        self.bus = {"wishbone": Wishbone, "axi-lite": AxiLite}[SHEET["bus"]](dut)
        self.registers = {register["name"]: register for register in SHEET["registers"]["map"]}
        self.results = []

    async def access(self, name, value=None):
        """Beside a read of ``id``, which must not disturb it."""
        register = self.registers[name]
        accesses = [
            (register["address"] + 4 * n, None if value is None else value >> 32 * n & 2**32 - 1, 4)
            for n in range(register["words"])
        ]
        *replies, identity = await self.bus.several([*accesses, (0, None, 4)])
        assert identity == (SHEET["registers"]["id"], False)
        assert not any(refused for _, refused in replies)
        return sum(word << 32 * n for n, (word, _) in enumerate(replies))

    async def wait(self, flags):
        while (status := await self.access("status")) & (flags | RESULT_READY):
            if status & RESULT_READY:
                self.results.append(await self.access("result"))
                await self.access("command", NEXT_RESULT)

    async def operate(self, operations):
        found = []
        for operation in operations:
            await self.access("control", operation)
            await self.wait(BUSY)
            found += [await self.access("readback")] if operation == READ else []
        return found

    async def process(self, beats):
        for beat in beats:
            await self.wait(BEAT_PENDING)
            await self.access("beat", beat)
        await self.wait(BUSY)
        return self.results


class Streams:
    def __init__(self, dut):
        self.dut, self.ports = dut, {}
        for name in "s_axis", "m_axis", "s_axis_control", "m_axis_readback":
            if hasattr(dut, f"{name}_tdata"):
                kind = axi.AxiStreamSource if name[0] == "s" else axi.AxiStreamSink
                bus = axi.AxiStreamBus.from_prefix(dut, name)
                self.ports[name] = kind(bus, dut.clk, dut.rst, byte_lanes=1)
                self.ports[name].set_pause_generator(stalls())

    async def exchange(self, source, frames, sink, replies):
        for frame in frames:
            await self.ports[source].send(frame)
        await self.ports[source].wait()
        found = [(await self.ports[sink].recv()).tdata[0] for _ in range(replies)]
        await ClockCycles(self.dut.clk, 200)
        assert self.ports[sink].empty() and not self.dut.busy.value
        return found

    async def operate(self, operations):
        reads = operations.count(READ)
        return await self.exchange("s_axis_control", [operations], "m_axis_readback", reads)

    async def process(self, beats):
        """A sample is a frame, whose last beat has TLAST in the place of its field ``last``."""
        top, frames = 1 << (SHEET["beat"]["bits"] - 1), [[]]
        for beat in beats:
            frames[-1].append(beat % top)
            frames += [[]] if beat & top else []
        return await self.exchange("s_axis", frames[:-1], "m_axis", len(frames) - 1)


async def started(dut):
    Clock(dut.clk, 10, "ns").start(start_high=False)
    dut.rst.value = 1
    await ClockCycles(dut.clk, 2)
    processor = Processor(dut) if SHEET["bus"] else None
    streams = Streams(dut) if SHEET["axi_stream"] else None
    await ClockCycles(dut.clk, 8)
    dut.rst.value = 0
    return processor or streams, streams or processor


@cocotb.test(timeout_time=5, timeout_unit="ms")
async def it_loads_classifies_and_reads_back(dut):
    control, data = await started(dut)
    await control.operate(EXPORT.loading("infer"))
    words = await data.process([beat for row in EXPORT.samples() for beat in EXPORT.beats(row)])
    results = [READER["unpack"](SHEET["result"], word) for word in words]
    assert results == EXPORT.rows(SHEET["test"]["results"])
    (region,) = SHEET["regions"]
    select, *writes = EXPORT.operations(region["space"], region["file"], region["word_bytes"])
    assert await control.operate([select] + [READ] * len(writes)) == [w % 256 for w in writes]


@cocotb.test(timeout_time=5, timeout_unit="ms")
async def a_wrong_access_is_refused_and_a_reset_ends_a_sample(dut):
    cpu, _ = await started(dut)
    await cpu.operate(EXPORT.loading("infer"))
    at = {name: register["address"] for name, register in cpu.registers.items()}
    wrong = [(0x14, None, 4), (0x14, 1, 4), (at["id"], 1, 4), (at["control"], None, 4)]
    wrong += [(at["command"], RESET, 1)]
    assert [refused for _, refused in await cpu.bus.several(wrong)] == [True] * 5
    assert await cpu.access("status") == REFUSED
    if "beat" in at:
        # With its results left untaken, the engine fills up, and a pending beat must stay.
        beats = EXPORT.beats(EXPORT.samples()[0])
        for beat in beats * 200:
            await ClockCycles(dut.clk, 40)
            if (await cpu.bus.several([(at["beat"], beat, 4)]))[0][1]:
                break
        assert await cpu.access("status") & BEAT_PENDING and dut.irq.value
    await cpu.access("command", RESET)
    await ClockCycles(dut.clk, 40)
    assert await cpu.access("status") == 0
