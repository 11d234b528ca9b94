"""An array that ngspice solves: 26 devices, wires with resistance, and op-amps of finite gain.

synloom run xor --array examples/spice_array.py:SpiceArray
"""

import subprocess

import numpy as np

WIRE_OHMS, FEEDBACK_OHMS, GAIN = 200, 100e3, 1000
NEURONS = {"y": ("h0", "h1", "h2", "one")} | {f"h{n}": ("x0", "x1", "one") for n in range(3)}
"""Each neuron's lines, in the order of the synapses."""
PATTERNS = [(a, b) for a in (-1, 1) for b in (-1, 1)]


class SpiceArray:
    def __init__(self):
        self.g, self.solved = np.full(26, 20e-6), {}

    def pulse(self, device, volts):
        branches = 0.5e-6 + 44.5e-6 / (1 + np.exp(-3 * (volts - np.array([2.3, -0.6]))))
        self.g[device], self.solved = np.clip(self.g[device], *branches), {}

    def netlist(self):
        """An op-amp inverts, so each excitatory device is fed with its line's negative."""
        lines, ohms = ["array", "Vone one 0 1", "Vx0 x0 0 0", "Vx1 x1 0 0"], iter(1 / self.g)
        lines += [f"E{x} not_{x} 0 {x} 0 -1" for x in ("one", "x0", "x1", "h0", "h1", "h2")]
        for neuron, sources in NEURONS.items():
            wire = f"sum_{neuron}"
            lines.append(f"B{neuron} {neuron} 0 V=max(min(-{GAIN}*V({wire}),1),-1)")
            lines.append(f"R{neuron} {neuron} {wire} {FEEDBACK_OHMS}")
            for source in sources:
                node = f"{neuron}_{source}"
                lines.append(f"Rw{node} {wire} {node} {WIRE_OHMS}")
                lines.append(f"Re{node} not_{source} {node} {next(ohms)}")
                lines.append(f"Ri{node} {source} {node} {next(ohms)}")
                wire = node
        return lines

    def measure(self, inputs):
        """One call of ngspice solves XOR's four patterns, which serve until the next pulse."""
        if (asked := tuple(inputs)) not in self.solved:
            patterns = list(dict.fromkeys([asked, *PATTERNS]))
            steps = [f"alter Vx0 {a}\nalter Vx1 {b}\nop\nprint v(y)" for a, b in patterns]
            deck = "\n".join([*self.netlist(), ".control", *steps, "quit", ".endc", ".end", ""])
            done = subprocess.run(
                ["ngspice", "-b"], input=deck, capture_output=True, text=True, check=True
            )
            found = [row.split()[-1] for row in done.stdout.splitlines() if row.startswith("v(y)")]
            self.solved |= dict(zip(patterns, map(float, found), strict=True))
        return [self.solved[asked]]
