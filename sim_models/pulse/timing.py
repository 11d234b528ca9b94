"""Golden model of a neuron whose synapses learn from spike timing."""

import numpy as np

from ..compiling import compiled
from ..fixed import Array
from ..model import Model, Records
from ..randomness import draw
from .shape import NEVER, TimingShape
from .table import is_stuck, pulsed


@compiled()
def tick(
    spikes: Array,
    teach: Array,
    codes: Array,
    ages: Array,
    neuron: Array,
    window: Array,
    table: Array,
    threshold: int,
    leak: int,
    key: int,
    device: tuple[int, int, int, int],
    pulses: int,
) -> tuple[Array, Array, int]:
    """Run the ticks; give the neuron's spikes and potentials, and the pulses so far.

    ``neuron`` is its potential and the age of its last spike. A neuron's spike pairs with each
    input's latest one, and an input's spike with the neuron's latest.
    """
    device_key, gain, spread, stuck = device
    fired, potentials = np.zeros(len(spikes), np.uint8), np.zeros(len(spikes), np.int64)
    for t in range(len(spikes)):
        potential = neuron[0] - (neuron[0] >> leak)
        for line in range(len(codes)):
            potential += np.int64(codes[line]) * np.int64(spikes[t, line])
        fires = teach[t] != 0 or potential >= threshold
        fired[t], potentials[t] = fires, potential
        neuron[0], neuron[1] = (0, 0) if fires else (potential, min(neuron[1] + 1, NEVER))
        for line in range(len(codes)):
            ages[line] = 0 if spikes[t, line] else min(np.int64(ages[line]) + 1, NEVER)
            if not fires and not spikes[t, line]:
                continue
            depress, own = int(not fires), draw(device_key, line)
            for _ in range(window[depress, np.int64(ages[line]) if fires else neuron[1]]):
                if not is_stuck(own, stuck):
                    code, chance = np.int64(codes[line]), draw(key, pulses)
                    codes[line] = pulsed(table, code, depress, chance, own, gain, spread)
                pulses += 1
    return fired, potentials, pulses


class TimingModel(Model):
    """A sample is one tick: the inputs' ``spikes``, and ``teach``, which makes the neuron fire."""

    def __init__(self, shape: TimingShape) -> None:
        super().__init__()
        self.shape = shape
        self.neuron = np.array([0, NEVER], np.int64)

    def process(self, samples: Records, order: Array) -> Records:
        settings, regions, spikes = self.settings, self.regions, samples["spikes"][order]
        fired, potentials, self.counters["pulses"] = tick(
            spikes,
            samples["teach"][order],
            regions["conductances"],
            regions["ages"],
            self.neuron,
            regions["window"],
            regions["steps"],
            settings["threshold"],
            settings["leak"],
            settings["key"],
            (settings["device_key"], settings["gain"], settings["spread"], settings["stuck"]),
            self.counters["pulses"],
        )
        self.counters["reads"] += int(spikes.sum())
        return {"fired": fired, "potential": potentials}
