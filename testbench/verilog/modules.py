"""A component's modules, and the list of its ports and RAMs."""

import inspect
from dataclasses import dataclass
from typing import Any

from amaranth.lib import wiring

from ...sim_models.errors import SynloomError
from .body import Body, indented, vector
from .expressions import bare
from .names import Names, snake_case
from .nets import Hierarchy, Net, Scope

RAM = """\
// Every memory of the design is an instance of this module. To use RAMs of your own, define
// {macro} and give a module of this name and these ports. A read takes one cycle,
// and read_data holds while read_enable is low. Nothing relies on the contents at power-up, nor on
// what a word reads as in the cycle that writes it.
`ifndef {macro}
module {name} #(
  parameter WIDTH = 8,
  parameter DEPTH = 2,
  parameter ADDRESS_WIDTH = 1
) (
  input  wire clk,
  input  wire read_enable,
  input  wire [ADDRESS_WIDTH-1:0] read_address,
  output reg  [WIDTH-1:0] read_data,
  input  wire write_enable,
  input  wire [ADDRESS_WIDTH-1:0] write_address,
  input  wire [WIDTH-1:0] write_data
);
  (* no_rw_check *) reg [WIDTH-1:0] words [0:DEPTH-1];

  always @(posedge clk) begin
    if (write_enable) words[write_address] <= write_data;
    if (read_enable) read_data <= words[read_address];
  end
endmodule
`endif
"""


@dataclass(frozen=True)
class Port:
    """Bits ``offset`` up of the component's member at ``path``; ``field`` leads into its layout."""

    name: str
    path: tuple[str, ...]
    field: tuple[str, ...]
    offset: int
    width: int
    signed: bool
    is_input: bool


@dataclass(frozen=True)
class RamInstance:
    path: str
    width: int
    depth: int


class Verilog:
    """``text`` has the module ``name`` first; the names of the others begin with it.

    Every module has a rising-edge ``clk`` and a synchronous ``rst``, and nothing has an initial
    value. Instances that are alike share a module.
    """

    def __init__(self, component: wiring.Component, name: str) -> None:
        self.name, self.ram_module = name, f"{name}_memory"
        self.rams: list[RamInstance] = []
        self._hierarchy = Hierarchy(component)
        self._kinds = Names("memory", "tb")
        self._modules: dict[tuple[str, str], str] = {}
        self._written: dict[Scope, tuple[str, dict[Net, str]]] = {}
        for scope in self._hierarchy.top.walk():
            self._write(scope)
        texts = [
            f"{about}module {module} {text}"
            for (about, text), module in reversed(self._modules.items())
        ]
        if self.rams:
            texts.append(RAM.format(name=self.ram_module, macro=f"{name.upper()}_OWN_RAM"))
        self.text = "\n".join(["`default_nettype none\n", *texts, "`default_nettype wire\n"])

    def module(self, kind: type) -> tuple[str, list[Port]]:
        """The name and ports of the outermost module that is a component of this class."""
        scope = next(s for s in reversed(self._written) if isinstance(s.origin, kind))
        name, names = self._written[scope]
        ports = []
        for net, is_input in scope.ports.items():
            path = scope.members[id(net.signal)][0]
            ports.append(
                Port(names[net], path, net.field, net.low, net.width, net.signed, is_input)
            )
        return name, ports

    def _write(self, scope: Scope) -> None:
        body = Body(scope, self._hierarchy.nets, "" if scope.parent else self.name)
        if not scope.parent and self.name in ("clk", "rst", *body.named.values()):
            raise SynloomError(f"{self.name} is the name of one of its ports: choose another name")
        ports = [("input  wire clk", ""), ("input  wire rst", "")]
        for net, is_input in scope.ports.items():
            kind = "reg " if net.registered and net.home is scope else "wire"
            sign = "signed " if body.declared_signed(net) else ""
            declared = f"{'input ' if is_input else 'output'} {kind} {sign}{vector(net.width)}"
            ports.append(
                (declared + body.use(net), "  // signed" if net.signed and not sign else "")
            )
        instances = [line for child in scope.children for line in self._instance(body, child)]
        read: set[Net] = set()
        for name, memory in scope.memories:
            instances += self._ram(body, name, memory)
            read |= set(self._hierarchy.nets[id(memory._read_ports[0]._data)])
        commas = [","] * (len(ports) - 1) + [""]
        header = [
            port + comma + remark for (port, remark), comma in zip(ports, commas, strict=True)
        ]
        lines = ["(", *indented(header), ");", *indented(body.logic(read) + instances)]
        about = (inspect.getdoc(scope.origin) or "").replace("``", "`").splitlines()
        key = (
            "".join(f"// {line}".rstrip() + "\n" for line in about),
            "\n".join([*lines, "endmodule\n"]),
        )
        if scope.parent is None:
            self._modules[key] = self.name
        elif key not in self._modules:
            kind = snake_case(type(scope.origin).__name__)
            self._modules[key] = f"{self.name}_{self._kinds.new(kind).rstrip('_')}"
        self._written[scope] = self._modules[key], body.named

    def _instance(self, body: Body, child: Scope) -> list[str]:
        module, names = self._written[child]
        reset = " | ".join(["rst", *map(body.expressions.whole, child.resets)])
        links = {"clk": "clk", "rst": reset} | {names[net]: body.use(net) for net in child.ports}
        return _instantiation(module, body.names.new(f"u_{child.name}"), links)

    def _ram(self, body: Body, name: str, memory: Any) -> list[str]:
        """A memory with several write enables becomes a RAM for each."""
        (reader,), (writer,) = memory._read_ports, memory._write_ports
        assert reader._domain == "sync" and not reader._transparent_for, f"{name} is no plain RAM"
        bits, whole, lines = body.expressions.bits, body.expressions.whole, []
        width, depth = writer._granularity, memory._data.depth
        for lane in range(len(writer._en) if width else 0):
            span = lane * width, (lane + 1) * width
            links = {
                "clk": "clk",
                "read_enable": whole(reader._en),
                "read_address": whole(reader._addr),
                "read_data": bits(reader._data, *span),
                "write_enable": bits(writer._en, lane, lane + 1),
                "write_address": whole(writer._addr),
                "write_data": bits(writer._data, *span),
            }
            sizes = f".WIDTH({width}), .DEPTH({depth}), .ADDRESS_WIDTH({len(reader._addr)})"
            instance = body.names.new(f"u_{name}")
            lines += _instantiation(f"{self.ram_module} #({sizes})", instance, links)
            above = [f"u_{scope.name}" for scope in body.scope.lineage[1:]]
            self.rams.append(RamInstance(".".join([*above, instance]), width, depth))
        return lines


def _instantiation(module: str, name: str, links: dict[str, str]) -> list[str]:
    lines = ",\n".join(f".{port}({bare(net)})" for port, net in links.items()).splitlines()
    return ["", f"{module} {name} (", *indented(lines), ");"]
