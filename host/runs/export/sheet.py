"""The data sheet's facts, from the layouts, the signatures and their docstrings."""

import inspect
import json
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from amaranth import Shape
from amaranth.lib import data, stream, wiring

from ....rtl.layout import Region, byte_count
from ....sim_models.fixed import Array, Field
from ....testbench.verilog import Port, Verilog

Facts = dict[str, Any]

CLOCKING = (
    Field("clk", 1, meaning="The only clock; everything acts on its rising edge."),
    Field("rst", 1, meaning="Synchronous reset. Hold it high for eight cycles after power-up."),
)
HANDSHAKE = {
    "valid": "An offer on `{}`. It stands, unchanged, until it is taken.",
    "ready": "The offer on `{}` is taken in this cycle, if there is one.",
}


def to_json(facts: Facts) -> str:
    """Indented, but with each list of numbers on one line."""
    text = json.dumps(facts, indent=1, ensure_ascii=False, default=lambda array: array.tolist())
    return re.sub(r"\[\n[-+.\de,\s]+\]", lambda found: "".join(found[0].split()), text) + "\n"


def described(field: Field) -> Facts:
    return vars(field) | {"codes": {str(code): text for code, text in field.codes.items()}}


def record(fields: Iterable[Field]) -> Facts:
    """Fields that lie side by side, the first lowest."""
    listed, offset = [], 0
    for field in fields:
        listed.append(described(field) | {"offset": offset})
        offset += field.bits
    return {"bits": offset, "bytes": byte_count(offset), "fields": listed}


def region(region: Region) -> Facts:
    return {
        "name": region.name,
        "state": region.state,
        "depth": region.depth,
        "word_bytes": region.word_bytes,
        "element": described(region.element),
        "axes": _axes(region),
    }


def _axes(region: Region) -> list[Facts]:
    """Each axis adds its own term to an element's place; if not, all count as one axis."""
    placed = region.placement().ravel()
    places = np.empty(region.shape, np.int64)
    places.flat[placed[placed >= 0]] = np.flatnonzero(placed >= 0)
    edges = [
        np.moveaxis(places, n, 0).reshape(size, -1)[:, 0] for n, size in enumerate(places.shape)
    ]
    names = list(region.axes)
    if not np.array_equal(sum(np.ix_(*edges)), places):
        edges, names = [places.ravel()], [" × ".join(names)]
    return [
        {"name": name, "size": len(edge)} | _term(edge)
        for name, edge in zip(names, edges, strict=True)
    ]


def _term(offsets: Array) -> Facts:
    """(i // group) × group_stride + (i % group) × stride where that holds, and else a table."""
    index, steps = np.arange(len(offsets)), np.diff(offsets)
    stride = int(steps[0]) if len(steps) else 0
    group = 1 + int(np.append(steps != stride, True).argmax())
    far = int(offsets[group]) if group < len(offsets) else 0
    if np.array_equal(index // group * far + index % group * stride, offsets):
        return {"group": group, "group_stride": far, "stride": stride}
    return {"offsets": offsets}


def registers(top: wiring.Component) -> Facts | None:
    if not (bank := getattr(top, "registers", None)):
        return None
    return {
        "id": bank.identity,
        "address_bits": bank.address_bits + 2,
        "map": [
            {"address": 4 * r.start, **vars(r), "fields": record(r.fields)["fields"]}
            for r in bank.map.values()
        ],
    }


def module(component: wiring.Component, verilog: Verilog) -> Facts:
    ports = [described(field) | {"direction": "in"} for field in CLOCKING]
    for port in verilog.module(type(component))[1]:
        direction = "in" if port.is_input else "out"
        ports.append(described(_port(component, port)) | {"direction": direction})
    return {
        "description": _doc(component).partition("\n\nMembers\n")[0],
        "ports": ports,
        "ram_module": verilog.ram_module if verilog.rams else None,
        "rams": [vars(ram) for ram in verilog.rams],
    }


def _doc(thing: object) -> str:
    return (inspect.getdoc(thing) or "").replace("``", "`")


def _members(thing: object) -> dict[str, str]:
    """What the docstrings of a class and its bases say under "Members"; names that stand
    together share the text below them."""
    meanings: dict[str, str] = {}
    for kind in reversed(type(thing).__mro__):
        section = _doc(kind).partition("Members\n-------\n")[2]
        for heads, text in re.findall(r"(?m)((?:^\w.*\n)+)((?: .*\n)+)", section + "\n"):
            for head in heads.splitlines():
                meanings |= dict.fromkeys(re.findall(r"\w+", head.partition(":")[0]), text)
    return {name: " ".join(text.split()) for name, text in meanings.items()}


def _port(component: wiring.Component, port: Port) -> Field:
    """The most specific meaning that the source gives it."""
    owner: Any = component
    signature, meaning = component.signature, ""
    for depth, name in enumerate(port.path):
        if isinstance(signature, stream.Signature) and name in HANDSHAKE:
            handshake = HANDSHAKE[name].format("_".join(port.path[:depth]))
            meaning = f"{handshake} {meaning}".strip() if name == "valid" else handshake
        else:
            meaning = _members(owner).get(name, meaning)
        if name in signature.members and (member := signature.members[name]).is_signature:
            owner = signature = member.signature
            owner = owner.flip() if type(owner) is wiring.FlippedSignature else owner
    shape = member.shape
    for name in port.field:
        if field := getattr(shape, "described", {}).get(name):
            return Field(**vars(field) | {"name": port.name, "meaning": field.meaning or meaning})
        shape = shape.members.get(name, shape) if isinstance(shape, data.StructLayout) else shape
    if isinstance(shape, data.ArrayLayout):
        element = Shape.cast(shape.elem_shape)
        if parts := getattr(shape.elem_shape, "described", None):
            meaning += " Each element, from its lowest bit: " + " ".join(
                f"`{f.name}` ({f.bits}): {f.meaning}" for f in parts.values()
            )
        return Field(port.name, element.width, element.signed, shape.length, meaning=meaning)
    return Field(port.name, port.width, port.signed, meaning=meaning)
