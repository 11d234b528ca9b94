"""Golden test vectors for the engine's blocks."""

from collections.abc import Callable
from typing import Any, Protocol, cast

import numpy as np

from ....driver.packing import pack
from ....driver.spaces import region_words
from ....rtl.layout import Region, Struct, struct
from ....rtl.perturb.adapter import ConverterAdapter
from ....rtl.perturb.controller import TIMEOUT_BITS, controller_regions, rule_fields
from ....rtl.perturb.devices import device_regions
from ....rtl.perturb.port import command_stream, reply_stream
from ....sim_models.fixed import Array
from ....sim_models.perturb import array as golden
from ....sim_models.perturb.controller import Controller, Rule, train
from ....sim_models.perturb.converters import DAC_FRACTION, INVERSE_BITS, Converters, inverse_table
from ....sim_models.perturb.loop import Loop
from ....sim_models.perturb.shape import (
    CONDUCTANCE_BITS,
    LOOP_BITS,
    SIGNAL_BITS,
    Kind,
    Op,
    PerturbShape,
    Pulse,
    Status,
)
from ....sim_models.randomness import draw, stream_key
from ....testbench.simulated import integers
from ....testbench.vectors import Step, loading, reading
from ...runs.arbitrary import any_values
from .exercise import any_settings
from .experiment import PerturbExperiment


class Loaded(Protocol):
    """What the vectors take from a job."""

    experiment: PerturbExperiment
    loop: Loop
    table: Array
    codes: dict[str, int]

    @property
    def shape(self) -> PerturbShape: ...


Payload = dict[str, Any]
COMMANDS = 100


def words_of(region: Region, values: Array) -> dict[int, int]:
    return dict(enumerate(integers(region_words(region, values))))


def load_region(region: Region, values: Array, rest: int = 0) -> list[Step]:
    return loading(words_of(region, values), region.name, rest)


def answer(array: golden.DeviceArray, command: Payload) -> list[Payload]:
    """The golden array's replies to a command."""
    if command["op"] == Op.MEASURE:
        golden.apply(array, np.array(command["inputs"], np.int8))
        return [{"value": int(value)} for value in array.outputs]
    device = command["device"]
    if command["op"] == Op.READ:
        level, conductance = golden.read(array, device, command["falling"])
        return [{"value": conductance, "level": level}]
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
        g = self.random.integers(top, size=self.shape.devices)
        settings = {"rail": self.job.codes["rail"]} | settings
        return golden.device_array(self.shape, self.table, g, 0 * g, key=self.key, **settings)

    def _rail(self) -> int:
        return int(self.random.integers(1 << (SIGNAL_BITS - 1)))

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
        steps, lines, random = [], self.shape.inputs, self.random
        for bits in 7, 11, 13, CONDUCTANCE_BITS:
            array = self.new_array(1 << bits, rail=self._rail())
            for synapse in random.permutation(len(array.weights)).tolist():
                port = {"write": 1, "synapse": synapse, "weight": array.weights[synapse]}
                steps.append(Step(hold={f"weights__{n}": port[n] for n in port}, linger=1))
            idle = {"weights__write": 0, "weights__weight": 12_345, "rail": array.rail}
            rows = [[0] * lines, [-128] * lines, *random.integers(-128, 128, (18, lines)).tolist()]
            replies = [r for row in rows for r in answer(array, {"op": Op.MEASURE, "inputs": row})]
            steps.append(Step(hold=idle, linger=4))
            steps.append(Step({"i": rows}, {"o": [reply["value"] for reply in replies]}))
        return steps

    def devices(self, whole: bool = False) -> list[Step]:
        """On the job's device, and on an arbitrary one. The ``whole`` array takes measures too."""
        shape, random = self.shape, self.random
        steps: list[Step] = []
        table, conductances, offsets = device_regions(shape)
        for restriction in 1, 0, 1:
            if steps:
                self.table = np.sort(any_values(random, table.element, table.shape), axis=1)
                self.table = self.table.astype(np.uint16)
            variation = any_settings(random, shape, [])["variation"]
            settings = {"variation": variation, "restriction": restriction}
            settings |= {"rail": self._rail()} if whole else {}
            array = self.new_array(1 << int(random.integers(12, CONDUCTANCE_BITS + 1)), **settings)
            steps += [Step(hold=settings), *load_region(table, self.table)]
            steps += load_region(conductances, array.conductances, rest=5)
            draws = [draw(self.key, n) for n in range(shape.devices + COMMANDS)]
            if restriction:
                golden.renew(array)
                steps.append(Step({"renew": [0], "draws": draws[: shape.devices]}, linger=8))
            else:
                array.offsets[:] = any_values(random, offsets.element, shape.devices)
                steps += load_region(offsets, array.offsets)
            for _ in range(COMMANDS):
                command = self._command([*self.ops, Op.MEASURE] if whole else self.ops)
                first, replies = array.cursor[golden.DRAWS], answer(array, command)
                send = {"commands": [command], "draws": draws[first : array.cursor[golden.DRAWS]]}
                steps.append(self._replies(replies, send))
                if not whole and command["op"] == Op.PULSE:
                    synapse = command["device"] // 2
                    port = {
                        "write": 1,
                        "synapse": synapse,
                        "weight": array.weights[synapse] % 2**16,
                    }
                    steps[-1].sums = {f"weights__{n} if weights__write": int(port[n]) for n in port}
            steps += reading(words_of(conductances, array.conductances), conductances.name)
            steps += reading(words_of(offsets, array.offsets), offsets.name)
        return steps + reading(dict(list(words_of(table, self.table).items())[::37]), table.name)

    def array(self) -> list[Step]:
        return self.devices(whole=True)

    def adapter(self, converters: Converters | None = None, codes: Any = None) -> list[Step]:
        """With the settings and the table of the job's device, and then with arbitrary ones."""
        converters, loop, random = converters or Converters(), self.job.loop, self.random
        low, high = loop.device.resets
        own = converters.settings(loop, low - loop.unit, high + loop.unit)
        own = {name: codes[name] for name in own} if codes else own
        inverse, steps = inverse_table(loop), []
        if self.shape.rule == "paper":
            steps += loading(dict(enumerate(inverse.ravel().tolist())), "inverse")
        steps += self._adapted(converters, own, inverse, COMMANDS)
        fields = cast(Struct, ConverterAdapter.settings_layout(converters)).described
        for turn in range(8):
            settings = {name: int(any_values(random, field)) for name, field in fields.items()}
            if turn % 2:  # Codes that seldom saturate.
                span = 1 << (converters.dac_bits + DAC_FRACTION - 1)
                settings |= {
                    f"{b}_origin": int(random.integers(span)) for b in ("rising", "falling")
                }
                settings["pitch"] = int(random.integers(span // self.shape.levels))
            inverse = random.integers(self.shape.levels, size=(2, 2**INVERSE_BITS))
            steps += self._adapted(converters, settings, inverse, 24)
        return steps

    def _adapted(
        self, converters: Converters, settings: Any, inverse: Array, commands: int
    ) -> list[Step]:
        layout, steps, looked_up = ConverterAdapter.settings_layout(converters), [], {}
        for _ in range(commands):
            c = self._command([*self.ops, Op.MEASURE])
            count = {Op.PULSE: c["probe"], Op.MEASURE: self.shape.outputs, Op.READ: 1}[c["op"]]
            codes = self.random.integers(2**converters.adc_bits, size=count).tolist()
            sense = int(c["op"] != Op.MEASURE)
            scale = converters.conductance if sense else converters.output
            replies = [{"value": scale(code)} for code in codes] or [{}]
            if c["op"] == Op.READ:
                span = scale(codes[0]) >> (CONDUCTANCE_BITS - INVERSE_BITS)
                replies[0]["level"] = int(inverse[c["falling"], span])
                looked_up[c["falling"] << INVERSE_BITS | span] = replies[0]["level"]
            pulses = converters.dac_codes(settings, c["level"], c["falling"], c["reset"])
            dac = [{"device": c["device"], "code": code} for code in pulses if c["op"] == Op.PULSE]
            request = {"sense": sense, "device": c["device"], "inputs": c["inputs"]}
            convert = [request | {"output": n} for n in range(count)]
            send = {"commands": [c], "adc": codes}
            steps.append(self._replies(replies, send, dac=dac, convert=convert))
        if looked_up:
            steps = [*loading(looked_up, "inverse"), *steps, *reading(looked_up, "inverse")]
        return [Step(hold={"settings": layout.const(settings).as_bits()}), *steps]

    def prepared_controller(self, timeout: int, **changes: int) -> tuple[list[Step], Controller]:
        """Steps that load random patterns, and the golden controller that they make."""
        shape = self.shape
        codes = (
            self.job.codes
            | {"tested": 0, "last_row": 1, "goal": 0, "loops": 3, "restart": 2}
            | changes
        )
        rows = codes["last_row"] + 1
        inputs, targets = (
            self.random.integers(-128, 128, (rows, n), np.int8)
            for n in (shape.inputs, shape.outputs)
        )
        steps = [Step(hold={"timeout": timeout})]
        for region, values in zip(controller_regions(shape), (inputs, targets), strict=False):
            words = dict(enumerate(integers(pack([region.element], {region.name: values}))))
            steps += loading(words, region.name) + reading(words, region.name)
        settings = {field.name: codes[field.name] for field in rule_fields(shape)}
        rule = Rule(int(shape.rule == "paper"), **settings)
        steps.append(self._settings(rule))
        return steps, Controller(rule, inputs, targets, np.zeros((shape.devices, 3), np.int64))

    def _settings(self, rule: Rule) -> Step:
        layout = struct(rule_fields(self.shape))
        return Step(
            hold={"settings": layout.const({n: getattr(rule, n) for n, _ in layout}).as_bits()}
        )

    def _controls(self, controller: Controller) -> dict[int, int]:
        offsets = np.cumsum([0, *self.shape.control_widths.values()])[:-1]
        return dict(enumerate((controller.controls << offsets).sum(axis=1).tolist()))

    def controller(self) -> list[Step]:
        """Trials that end in each way, under the job's settings and arbitrary ones.

        A count with one high bit beside a low one shows a fault in that bit as an early end.
        """
        shape, random = self.shape, self.random

        def high(bits: int, least: int) -> int:
            return 1 + (1 << int(random.integers(least, bits)))

        steps, controller = self.prepared_controller(timeout=0)
        idle = Step(hold={"timeout": 50}, linger=100, sums={"reports__valid": 0})
        steps = [idle, *steps, *self._trial(controller, resume=0)]
        for resume in 0, 1, 1:
            changes = any_settings(random, shape, rule_fields(shape)) | {"goal": 0, "loops": 2}
            changes["last_row"] = int(random.integers(min(shape.rows, 4)))
            changes |= {"restart": high(LOOP_BITS, 2)} if random.integers(2) else {}
            more, controller = self.prepared_controller(high(TIMEOUT_BITS, 12), **changes)
            for column, bits in enumerate(shape.control_widths.values()):
                controller.controls[:, column] = random.integers(1 << bits, size=shape.devices)
            steps += more + loading(self._controls(controller), "controls")
            if random.integers(3):  # A goal that the second loop meets exactly.
                goal = self._log(controller._replace(controls=controller.controls.copy()), resume)
                rule = controller.rule._replace(goal=goal[-1][-1], loops=high(LOOP_BITS, 2))
                controller = controller._replace(rule=rule)
            steps += [self._settings(controller.rule), *self._trial(controller, resume)]
        return steps + self._silence(controller)

    def _silence(self, controller: Controller) -> list[Step]:
        """The array answers no measure: the report comes once, and not before its time."""
        timeout = int(self.random.integers(2000, 4000))
        command = [{"op": Op.MEASURE, "inputs": controller.inputs[0].tolist()}]
        layout, report = command_stream(self.shape).members["payload"].shape, 0b11
        return [
            self._settings(controller.rule._replace(last_row=0)),
            Step(
                {"start": [1]},
                {"commands": command},
                {"timeout": timeout},
                care={"commands": cares(layout, command)},
            ),
            Step(linger=timeout - 2, sums={"reports__valid": 0}),
            Step(expect={"reports": [Status.SILENT]}, linger=100, care={"reports": [report]}),
        ]

    def _log(self, controller: Controller, resume: int) -> list[list[int]]:
        length = 200 * self.shape.devices + 99
        logged = self.new_array(log_pulses=1, log_port=1, log_length=length)
        train(controller, logged, resume, 1)
        return cast(list[list[int]], logged.log[: logged.cursor[golden.LOGGED]].tolist())

    def _trial(self, controller: Controller, resume: int) -> list[Step]:
        """The array answers each command after a random delay."""
        array, layout = self.new_array(), command_stream(self.shape).members["payload"].shape
        steps: list[Step] = []
        send: Payload = {"start": [resume]}
        for kind, flags, index, value in self._log(controller, resume):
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
        return steps + reading(self._controls(controller), "controls")
