"""One cocotb bench for any component with stream ports, driven from ordinary Python."""

import json
import os
import socket
import tempfile
import threading
from collections import Counter, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib.util import find_spec
from itertools import repeat
from pathlib import Path
from typing import Any, Self

from amaranth import Const, Shape, Value
from amaranth.lib import data, stream, wiring

from ..boards.tools import program
from ..sim_models.errors import GatewareError, SynloomError
from .emit import flat_ports, to_verilog
from .vectors import Step
from .waves import wave_format


def stream_ports(component: wiring.Component) -> dict[str, Any]:
    """The component's streams, by name."""
    ports = {name: getattr(component, name) for name in component.signature.members}
    return {
        name: port
        for name, port in ports.items()
        if isinstance(getattr(port, "signature", None), stream.Signature)
    }


class Bench:
    """Runs a component's Verilog under cocotb and Icarus, from reset and with no initial values.

    Each stream stalls at random in a share ``stalls`` of the cycles, and every output stream is
    held to the handshake rules. Payloads are integers, or dicts and lists that follow the
    payload's layout; outputs come back in the same form. ``verilog`` puts a file of your own,
    with the component's ports on a module named ``top``, in the component's place.
    """

    def __init__(
        self,
        component: wiring.Component,
        *,
        stalls: float = 0.3,
        seed: int = 0,
        vcd: Path | None = None,
        verilog: Path | None = None,
    ) -> None:
        program("iverilog")
        if not find_spec("cocotb"):
            raise SynloomError("cocotb was not found: pip install cocotb, which builds it here")
        self._streams = stream_ports(component)
        inputs = {name: port.init for name, port, is_input in flat_ports(component) if is_input}
        outputs = [name for name in self._streams if f"{name}__valid" not in inputs]
        self._inputs = list(inputs)
        self._outputs, self._ports = outputs, [name for name, *_ in flat_ports(component)]
        source = verilog or to_verilog(component)
        self.cycles = 0
        self.sums: dict[str, int] = {}
        self._folder = tempfile.TemporaryDirectory(prefix="synloom-")
        self._launch(source, vcd)
        self._ask(inputs=inputs, outputs=outputs, stalls=stalls, seed=seed)

    def exchange(
        self,
        send: Mapping[str, Sequence[Any]] | None = None,
        until: Mapping[str, int] | None = None,
        *,
        hold: Mapping[str, int] | None = None,
        linger: int = 0,
        patience: int = 10_000,
        raw: bool = False,
        summed: Collection[str] = (),
    ) -> dict[str, list[Any]]:
        """Set the ``hold`` inputs, ``send`` payloads, and give what each output stream carried.

        It returns ``linger`` cycles after everything is sent and each stream in ``until`` has
        given that many payloads, and fails after ``patience`` cycles without a transfer. With
        ``raw``, payloads come back as unsigned integers. Plain outputs that are ``summed`` over
        these cycles leave their totals in ``sums``.
        """
        _known("input stream", send or (), self._streams.keys() - self._outputs)
        _known("output stream", until or (), self._outputs)
        _known("input", hold or (), self._inputs)
        _known("port", (port for name in summed for port in name.split(" if ")), self._ports)
        sent = {
            name: [payload_bits(self._streams[name].payload, item) for item in items]
            for name, items in (send or {}).items()
        }
        held = {name: int(value) for name, value in (hold or {}).items()}
        got = self._ask(
            send=sent,
            until=until or {},
            hold=held,
            linger=linger,
            patience=patience,
            summed=list(summed),
        )
        if raw:
            return dict(got)
        shapes = {name: self._streams[name].payload.shape() for name in got}
        return {name: [_from_bits(shapes[name], bits) for bits in got[name]] for name in got}

    def play(self, steps: Sequence[Step], patience: int = 100_000) -> int:
        """Run test vectors, raising at the first wrong payload; gives the number checked."""
        wanted: dict[str, deque[tuple[int, int]]] = {name: deque() for name in self._streams}
        for step in steps:
            _known("output stream", step.expect, self._outputs)
            for name, items in step.expect.items():
                bits = [payload_bits(self._streams[name].payload, item) for item in items]
                wanted[name].extend(zip(bits, step.care.get(name, repeat(-1)), strict=False))
        checked, owed = 0, Counter[str]()
        for step in steps:
            owed.update({name: len(items) for name, items in step.expect.items()})
            options: Any = {"hold": step.hold, "linger": step.linger, "patience": patience}
            options["summed"] = step.sums
            for name, payloads in self.exchange(step.send, owed, raw=True, **options).items():
                owed[name] -= len(payloads)
                for payload in payloads:
                    value, care = wanted[name].popleft() if wanted[name] else (~payload, -1)
                    if (payload ^ value) & care:
                        raise GatewareError(f"{name} gave {payload:#x} where {value:#x} is right")
                    checked += 1
            if self.sums != step.sums:
                raise GatewareError(f"the sums are {self.sums} where {step.sums} is right")
            for port, value in step.see.items():
                if (found := self.peek(port)) != value:
                    raise GatewareError(f"{port} is {found:#x} where {value:#x} is right")
        return checked

    def peek(self, port: str) -> int:
        """An output's present value; nested names are joined by two underscores."""
        _known("port", [port], self._ports)
        return int(self._ask(peek=port))

    def reset(self) -> None:
        self._ask(reset=True)

    def close(self) -> None:
        self._channel.close()
        self._thread.join()
        self._folder.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _launch(self, source: Path, vcd: Path | None) -> None:
        from cocotb_tools.runner import get_runner

        folder = Path(self._folder.name)
        sources, arguments = [source], ["-g2005"]
        if vcd:
            name = json.dumps(str(vcd.resolve()), ensure_ascii=False)
            dump = (
                f"module waves; initial begin $dumpfile({name}); $dumpvars(0, top); end endmodule"
            )
            (folder / "waves.v").write_text(dump)
            sources, arguments = [source, folder / "waves.v"], [*arguments, "-s", "waves"]
            # The runner turns dumping off unless it is FST; only this variable comes after that.
            os.environ["SIM_CMD_SUFFIX"] = f"-{wave_format(vcd)}"
        runner = get_runner("icarus")
        runner.log.disabled = True
        log = folder / "log"

        def simulate() -> None:
            common: dict[str, Any] = {"hdl_toplevel": "top", "build_dir": folder, "log_file": log}
            try:
                runner.build(
                    sources=sources, build_args=arguments, timescale=("1ns", "1ns"), **common
                )
                runner.test(
                    f"{__package__}.bench_server",
                    extra_env={"SYNLOOM_BENCH": str(folder / "socket")},
                    **common,
                )
            except (SystemExit, RuntimeError, OSError):
                pass  # The caller meets a closed socket, and reports the log.

        with socket.create_server(str(folder / "socket"), family=socket.AF_UNIX) as server:
            server.settimeout(0.1)
            self._thread = threading.Thread(target=simulate, daemon=True)
            self._thread.start()
            while self._thread.is_alive():
                try:
                    with server.accept()[0] as connection:
                        self._channel = connection.makefile("rw")
                    return
                except TimeoutError:
                    continue
        raise SynloomError(f"Icarus did not start: {self._log_tail()}")

    def _ask(self, **request: Any) -> Any:
        print(json.dumps(request), file=self._channel, flush=True)
        line = self._channel.readline()
        if not line:
            raise GatewareError(f"the cocotb bench stopped: {self._log_tail()}")
        reply = json.loads(line)
        self.cycles, self.sums = reply["cycles"], reply["sums"]
        if "error" in reply:
            raise GatewareError(reply["error"])
        return reply["value"]

    def _log_tail(self) -> str:
        return " ".join(Path(self._folder.name, "log").read_text().split())[-600:]


def _known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            has = ", ".join(sorted(known)) or "none"
            raise SynloomError(f"there is no {kind} {name}: the component has {has}")


def _known_fields(shape: Any, item: Any) -> None:
    if isinstance(item, dict):
        members = getattr(shape, "members", {})
        _known("field", item, members)
        for name, part in item.items():
            _known_fields(members[name], part)
    elif isinstance(item, list) and isinstance(shape, data.ArrayLayout):
        for part in item:
            _known_fields(shape.elem_shape, part)


def payload_bits(payload: Any, item: Any) -> int:
    if isinstance(item, dict | list):
        _known_fields(payload.shape(), item)
        return int(payload.shape().const(item).as_bits())
    return int(item) % (1 << len(Value.cast(payload)))


def _from_bits(shape: Any, bits: int) -> Any:
    if not isinstance(shape, data.Layout):
        return Const(bits, Shape.cast(shape)).value
    parts = {
        name: _from_bits(field.shape, bits >> field.offset & (1 << field.width) - 1)
        for name, field in shape
    }
    return list(parts.values()) if isinstance(shape, data.ArrayLayout) else parts
