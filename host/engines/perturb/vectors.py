"""Golden test vectors for the engine's blocks."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

import numpy as np

from ....driver.packing import pack
from ....rtl.layout import Region, struct
from ....rtl.perturb.adapter import ConverterAdapter
from ....rtl.perturb.controller import controller_regions, rule_fields
from ....rtl.perturb.devices import device_regions
from ....rtl.perturb.port import Op, command_stream, reply_stream
from ....sim_models.fixed import Array
from ....sim_models.perturb import array as golden
from ....sim_models.perturb.controller import Controller, Rule, train
from ....sim_models.perturb.converters import INVERSE_BITS, Converters, inverse_table
from ....sim_models.perturb.loop import Loop
from ....sim_models.perturb.shape import CONDUCTANCE_BITS, Kind, PerturbShape, Pulse
from ....sim_models.randomness import draw, stream_key
from ....testbench.simulated import integers
from ....testbench.vectors import Step
from .experiment import PerturbExperiment


class Loaded(Protocol):
    """What the vectors take from a job."""

    experiment: PerturbExperiment
    shape: PerturbShape
    loop: Loop
    table: Array
    codes: dict[str, int]


Payload = dict[str, Any]
COMMANDS = 150


def load(name: str, words: Iterable[int], rest: int = 0) -> list[Step]:
    """Write a region from address 0, leaving ``rest`` cycles after each word."""
    steps = []
    for address, word in enumerate(words):
        port = {"select": 1, "write": 1, "address": address, "write_data": word}
        steps.append(Step(hold={f"{name}__{key}": port[key] for key in port}, linger=1))
        if rest:
            steps.append(Step(hold={f"{name}__write": 0}, linger=rest))
    return [*steps, Step(hold={f"{name}__select": 0, f"{name}__write": 0}, linger=1)]


def load_region(region: Region, values: Array, rest: int = 0) -> list[Step]:
    words = {region.name: values.reshape(-1, region.element.count or 1)}
    return load(region.name, integers(pack([region.element], words)), rest)


def answer(array: golden.DeviceArray, command: Payload) -> list[Payload]:
    """The golden array's replies to a command."""
    if command["op"] == Op.MEASURE:
        golden.apply(array, np.array(command["inputs"], np.int8))
        return [{"value": int(value)} for value in array.outputs]
    device = command["device"]
    if command["op"] == Op.READ:
        level = golden.read_level(array, device, command["falling"])
        return [{"value": int(array.conductances[device]), "level": level}]
    flags = sum(flag for flag in Pulse if command[flag.name.lower()])
    return [{"value": golden.pulse(array, device, command["level"], int(flags))}]


def cares(layout: Any, payloads: list[Payload]) -> list[int]:
    """Masks of the fields that each payload names."""
    masks = {name: ((1 << field.width) - 1) << field.offset for name, field in layout}
    return [sum(masks[name] for name in payload) for payload in payloads]


class BlockVectors:
    """A method for each block, at a job's shape and on its device."""

    def __init__(self, job: Loaded) -> None:
        self.job, self.shape = job, job.shape
        self.table = job.table.astype(np.uint16)
        self.key = stream_key(job.experiment.seed, "vectors")
        self.random = np.random.default_rng(self.key)
        self.ops = [Op.PULSE, Op.PULSE] + ([Op.READ] if self.shape.rule == "paper" else [])

    def of(self, block: str) -> list[Step]:
        method: Callable[[], list[Step]] = getattr(self, block)
        return method()

    def new_array(self, top: int = 1, **settings: int) -> golden.DeviceArray:
        """With random conductances below ``top``."""
        g, rail = self.random.integers(top, size=self.shape.devices), self.job.codes["rail"]
        return golden.device_array(
            self.shape, self.table, g, 0 * g, key=self.key, rail=rail, **settings
        )

    def _command(self, ops: list[Op]) -> Payload:
        random, shape = self.random, self.shape
        levels = [0, shape.levels - 1, *random.integers(shape.levels, size=6)]
        return {
            "op": int(random.choice(ops)),
            "device": int(random.integers(shape.devices)),
            "level": int(random.choice(levels)),
            "inputs": random.integers(-128, 128, shape.inputs).tolist(),
        } | {flag.name.lower(): int(random.random() < 0.4) for flag in Pulse}

    def _replies(self, replies: list[Payload], send: Any, **more: Any) -> Step:
        care = {"replies": cares(reply_stream(self.shape).members["payload"].shape, replies)}
        return Step(send, {"replies": replies} | more, care=care)

    def network(self) -> list[Step]:
        steps, lines = [], self.shape.inputs
        for top in 1 << 11, 1 << CONDUCTANCE_BITS:
            array = self.new_array(top)
            for synapse, weight in enumerate(array.weights.tolist()):
                port = {"weights__write": 1, "weights__synapse": synapse, "weights__weight": weight}
                steps.append(Step(hold=port | {"rail": array.rail}, linger=1))
            rows = [
                [0] * lines,
                [-128] * lines,
                *self.random.integers(-128, 128, (8, lines)).tolist(),
            ]
            replies = [r for row in rows for r in answer(array, {"op": Op.MEASURE, "inputs": row})]
            outputs = [reply["value"] for reply in replies]
            steps.append(Step({"i": rows}, {"o": outputs}, hold={"weights__write": 0}))
        return steps

    def devices(self, ops: list[Op] | None = None) -> list[Step]:
        table, conductances, _ = device_regions(self.shape)
        steps = load_region(table, self.table)
        for restriction in 1, 0:
            settings = {"variation": 2 * self.shape.levels, "restriction": restriction}
            array = self.new_array(1 << CONDUCTANCE_BITS, **settings)
            steps += [Step(hold=settings), *load_region(conductances, array.conductances, rest=5)]
            golden.renew(array)
            draws = [draw(self.key, n) for n in range(self.shape.devices + COMMANDS)]
            steps.append(Step({"renew": [0], "draws": draws[: self.shape.devices]}, linger=8))
            for _ in range(COMMANDS):
                command, first = self._command(ops or self.ops), array.cursor[golden.DRAWS]
                replies = answer(array, command)
                send = {"commands": [command], "draws": draws[first : array.cursor[golden.DRAWS]]}
                steps.append(self._replies(replies, send))
        return steps

    def array(self) -> list[Step]:
        return [Step(hold={"rail": self.job.codes["rail"]}), *self.devices([*self.ops, Op.MEASURE])]

    def adapter(self, converters: Converters | None = None) -> list[Step]:
        converters, loop = converters or Converters(), self.job.loop
        inverse = inverse_table(loop)
        low, high = loop.device.resets
        settings: Any = converters.settings(loop, low - loop.unit, high + loop.unit)
        layout = ConverterAdapter.settings_layout(converters)
        steps = [Step(hold={"settings": layout.const(settings).as_bits()})]
        if self.shape.rule == "paper":
            steps += load("inverse", inverse.ravel().tolist())
        for _ in range(COMMANDS):
            c = self._command([*self.ops, Op.MEASURE])
            count = {Op.PULSE: c["probe"], Op.MEASURE: self.shape.outputs, Op.READ: 1}[c["op"]]
            codes = self.random.integers(2**converters.adc_bits, size=count).tolist()
            sense = int(c["op"] != Op.MEASURE)
            scale = converters.conductance if sense else converters.output
            replies = [{"value": scale(code)} for code in codes] or [{}]
            if c["op"] == Op.READ:
                span = scale(codes[0]) >> (CONDUCTANCE_BITS - INVERSE_BITS)
                replies[0]["level"] = int(inverse[c["falling"], span])
            pulses = converters.dac_codes(settings, c["level"], c["falling"], c["reset"])
            dac = [{"device": c["device"], "code": code} for code in pulses if c["op"] == Op.PULSE]
            request = {"sense": sense, "device": c["device"], "inputs": c["inputs"]}
            convert = [request | {"output": n} for n in range(count)]
            send = {"commands": [c], "adc": codes}
            steps.append(self._replies(replies, send, dac=dac, convert=convert))
        return steps

    def prepared_controller(self, timeout: int, **changes: int) -> tuple[list[Step], Controller]:
        """Steps that load two random patterns, and the golden controller that they make."""
        shape, job = self.shape, self.job
        patterns = [self.random.integers(-64, 65, (2, n)) for n in (shape.inputs, shape.outputs)]
        codes = job.codes | {"last_row": 1, "goal": 0, "loops": 3, "restart": 2} | changes
        settings: Any = {field.name: codes[field.name] for field in rule_fields(shape)}
        packed = struct(rule_fields(shape)).const(settings).as_bits()
        steps = [Step(hold={"settings": packed, "timeout": timeout})]
        for region, values in zip(controller_regions(shape), patterns, strict=False):
            steps += load_region(region, values)
        inputs, targets = (values.astype(np.int8) for values in patterns)
        rule = Rule(int(shape.rule == "paper"), **settings)
        return steps, Controller(rule, inputs, targets, np.zeros((shape.devices, 3), np.int64))

    def controller(self) -> list[Step]:
        """A short trial with a restart; the array answers each command after a random delay."""
        steps, controller = self.prepared_controller(timeout=1000)
        logged = self.new_array(log_pulses=1, log_port=1, log_length=40 * self.shape.devices + 99)
        train(controller, logged, 0, 1)
        array, layout = self.new_array(), command_stream(self.shape).members["payload"].shape
        send: Payload = {"start": [0]}
        for kind, flags, index, value in logged.log[: logged.cursor[golden.LOGGED]].tolist():
            if kind == golden.DRAWN:
                send.setdefault("draws", []).append(golden.next_draw(array) % self.shape.levels)
            elif kind == Kind.REPORT:
                report = {"status": flags, "loops": index, "error": value}
                steps.append(Step(send, {"reports": [report]}))
                send = {}
            else:
                if kind == golden.MEASURED:
                    rows = controller.inputs[index : value + 1].tolist()
                    commands = [{"op": Op.MEASURE, "inputs": row} for row in rows]
                elif kind == golden.READ:
                    commands = [{"op": Op.READ, "device": index, "falling": flags}]
                else:
                    named = {flag.name.lower(): int(flags & flag > 0) for flag in Pulse}
                    level = value >> CONDUCTANCE_BITS
                    commands = [{"op": Op.PULSE, "device": index, "level": level} | named]
                care, delay = (
                    {"commands": cares(layout, commands)},
                    self.random.choice([0, 0, 3, 20]),
                )
                steps.append(Step(send, {"commands": commands}, linger=int(delay), care=care))
                send = {"replies": [reply for c in commands for reply in answer(array, c)]}
        return steps
