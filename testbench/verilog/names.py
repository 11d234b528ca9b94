"""Verilog identifiers."""

import ast
import linecache
import re
from collections.abc import Iterable
from functools import cache
from itertools import cycle, groupby
from typing import Any

_KEYWORDS = """
accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before
begin bind bins binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle checker class
clocking cmos config const constraint context continue cover covergroup coverpoint cross deassign
default defparam design disable dist do edge else end endcase endchecker endclass endclocking
endconfig endfunction endgenerate endgroup endinterface endmodule endpackage endprimitive endprogram
endproperty endsequence endspecify endtable endtask enum event eventually expect export extends
extern final first_match for force foreach forever fork forkjoin function generate genvar global
highz0 highz1 if iff ifnone ignore_bins illegal_bins implements implies import incdir include
initial inout input inside instance int integer interconnect interface intersect join join_any
join_none large let liblist library local localparam logic longint macromodule matches medium
modport module nand negedge nettype new nexttime nmos nor noshowcancelled not notif0 notif1 null or
output package packed parameter pmos posedge primitive priority program property protected pull0
pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase randsequence
rcmos real realtime ref reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0
rtranif1 s_always s_eventually s_nexttime s_until s_until_with scalared sequence shortint shortreal
showcancelled signed small soft solve specify specparam static string strong strong0 strong1 struct
super supply0 supply1 sync_accept_on sync_reject_on table tagged task this throughout time
timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand trior trireg type typedef union
unique unique0 unsigned until until_with untyped use uwire var vectored virtual void wait wait_order
wand weak weak0 weak1 while wildcard wire with within wor xnor xor
bool mailbox process semaphore std wone wreal
"""
KEYWORDS = frozenset(_KEYWORDS.split())
"""Of SystemVerilog (IEEE 1800-2017, annex B), and on the last line of Icarus and Verilator."""


class Names:
    """Hands out identifiers that are legal and distinct."""

    def __init__(self, *taken: str) -> None:
        self.taken = set(taken)

    def new(self, wanted: str) -> str:
        stem = re.sub(r"[\W_]+", "_", wanted, flags=re.ASCII).strip("_")
        stem = stem if stem[:1].isalpha() else f"n{stem}"
        name, number = f"{stem}_" if stem in KEYWORDS else stem, 1
        while name in self.taken:
            number += 1
            name = f"{stem}_{number}"
        self.taken.add(name)
        return name


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def name_from_source(signals: Iterable[Any]) -> None:
    """Amaranth misses the names in ``a, b = Signal(), Signal()`` and the like: read them there."""
    in_order = sorted(signals, key=lambda signal: (signal.src_loc, signal.duid))
    for (file, line), group in groupby(in_order, lambda signal: signal.src_loc):
        made = list(group)
        if any(signal.name in ("$signal", "$like") for signal in made):
            names = _names_by_line(file).get(line, [])
            if names and len(made) % len(names) == 0:
                for signal, name in zip(made, cycle(names), strict=False):
                    signal.name = name


@cache
def _names_by_line(file: str) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    for node in ast.walk(ast.parse("".join(linecache.getlines(file)))):
        pairs: Iterable[tuple[Any, Any]] = ()
        match node:
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                pairs = zip(targets, values, strict=False)
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.GeneratorExp(elt=value)):
                pairs = ((target, value) for target in targets)
            case ast.Assign(
                targets=[target], value=ast.IfExp(body=value) | ast.ListComp(elt=value)
            ):
                pairs = [(target, value)]
            case ast.Dict(keys=keys, values=values):
                pairs = zip(keys, values, strict=True)
            case ast.keyword(arg=str(name), value=value):
                pairs = [(ast.Name(name), value)]
        for target, value in pairs:
            if target and isinstance(value, ast.Call) and ast.unparse(value).startswith("Signal"):
                found.setdefault(value.lineno, []).append(ast.unparse(target).rpartition(".")[2])
    return found
