"""The emulated array, as the controller sees it."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from ...sim_models.fixed import Field
from ...sim_models.perturb.shape import FRACTION, SIGNAL_BITS, Op, PerturbShape
from .devices import Devices
from .network import Network

RAIL = Field(
    "rail",
    SIGNAL_BITS - 1,
    meaning="Where every neuron's output clips, either way.",
    fraction_bits=FRACTION,
)
RESTRICTION = Field(
    "restriction",
    1,
    meaning="Keep a pulse with no reset from moving the conductance against its branch.",
)


class EmulatedArray(wiring.Component):
    """``Devices`` and the ``Network`` that they are the weights of, behind one port.

    Members
    -------
    commands : In(stream)
        Each is answered, in order, after any number of cycles. Measures may follow each other at
        once; any other command waits until all earlier replies have come.
    replies : Out(stream)
    rail : In(SIGNAL_BITS - 1)
        Where every neuron clips, with 12 fraction bits.
    draws, renew, variation, restriction, table, conductances, offsets
        As in ``Devices``.
    """

    commands: Any
    replies: Any
    rail: Signal
    draws: Any
    renew: Any
    variation: Signal
    restriction: Signal

    def __init__(self, shape: PerturbShape, hidden_lanes: int = 1, output_lanes: int = 1) -> None:
        self._devices = Devices(shape)
        self._network = Network(shape, hidden_lanes, output_lanes)
        members = dict(self._devices.signature.members)
        del members["weights"]
        super().__init__(members | {"rail": In(SIGNAL_BITS - 1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.devices = devices = self._devices
        m.submodules.network = network = self._network
        for name in "draws", "renew", "table", "conductances", "offsets":
            wiring.connect(m, wiring.flipped(getattr(self, name)), getattr(devices, name))
        wiring.connect(m, devices.weights, network.weights)
        command, measure = self.commands.payload, self.commands.payload.op == Op.MEASURE
        m.d.comb += [
            devices.variation.eq(self.variation),
            devices.restriction.eq(self.restriction),
            network.rail.eq(self.rail),
            self.commands.ready.eq(devices.commands.ready & network.i.ready),
            devices.commands.payload.eq(command),
            devices.commands.valid.eq(self.commands.valid & ~measure & network.i.ready),
            network.i.payload.eq(command.inputs),
            network.i.valid.eq(self.commands.valid & measure & devices.commands.ready),
            devices.replies.ready.eq(self.replies.ready),
            network.o.ready.eq(self.replies.ready),
            self.replies.payload.eq(devices.replies.payload),
            self.replies.valid.eq(devices.replies.valid | network.o.valid),
        ]
        with m.If(network.o.valid):
            m.d.comb += self.replies.payload.value.eq(network.o.payload)
        return m
