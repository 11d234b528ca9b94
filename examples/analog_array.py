"""Teach XOR to an analog array of your own; this one is a floating-point model.

It shares no code with Synloom, which is told nothing of its mismatch, its offsets or its noise.

    python examples/analog_array.py
    synloom run xor --array examples/analog_array.py:AnalogArray --on rtl
"""

import numpy as np

import synloom


class AnalogArray:
    """Pairs of ferroelectric devices, and op-amps that clip at ±`rail` V.

    `swing` is the largest weight. The adaptive rule needs only `pulse` and `measure`.
    """

    def __init__(self, seed=1, sizes=(2, 3, 1), swing=4.45, rail=1.0):
        self.random = random = np.random.default_rng(seed)
        inputs, self.neurons, outputs = sizes
        self.first_hidden = outputs * (self.neurons + 1)
        devices = 2 * (self.first_hidden + self.neurons * (inputs + 1))
        self.theta = np.array([2.3, -0.6]) + random.normal(0, 0.1, (devices, 2))
        self.gain = random.normal(1, 0.1, devices)
        self.offsets = random.normal(0, 0.1, self.neurons), random.normal(0, 0.1, outputs)
        self.g = random.uniform(0.5e-6, 45e-6, devices)
        self.reference, self.rail = 44.5e-6 / swing, rail
        self.nudges, self.hidden_volts = np.zeros((2, self.neurons))

    def pulse(self, device, volts):
        """The conductance stays as it is between the loop's branches, and else follows one."""
        branches = 0.5e-6 + 44.5e-6 / (1 + np.exp(-3 * (volts - self.theta[device])))
        branches *= self.gain[device] * self.random.normal(1, 0.05)
        self.g[device] = np.clip(self.g[device], *branches)

    def measure(self, inputs):
        weights = (self.g[0::2] - self.g[1::2]) / self.reference
        outer, inner = np.split(weights, [self.first_hidden])
        sums = inner.reshape(self.neurons, -1) @ [*inputs, 1] + self.offsets[0] + self.nudges
        self.hidden_volts = np.clip(sums, -self.rail, self.rail)
        sums = outer.reshape(-1, self.neurons + 1) @ [*self.hidden_volts, 1] + self.offsets[1]
        return self.random.normal(np.clip(sums, -self.rail, self.rail), 0.005)

    def read(self, device):
        """For the paper's rule: a conductance, in the unit of the device's loop."""
        return self.g[device]

    def hidden(self):
        """For the node rule: the hidden neurons' outputs in the last measurement."""
        return self.random.normal(self.hidden_volts, 0.005)

    def nudge(self, neuron, volts):
        """For the node rule: add this to a hidden neuron's sum, until it is set back to 0."""
        self.nudges[neuron] = volts


if __name__ == "__main__":
    array = AnalogArray()
    result = synloom.run("xor", array=array, overrides={"array.volts": (-2, 3)})
    print(f"{result['pulses']} pulses and {result['measurements']} measurements")
    print(np.round([array.measure([a, b])[0] for a in (-1, 1) for b in (-1, 1)], 2))
