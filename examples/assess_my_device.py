"""From pulse measurements to a verdict: python assess_my_device.py [FILE...]"""

import sys

import numpy as np

import synloom

if sys.argv[1:]:
    device = synloom.Device.fit(*sys.argv[1:])
else:
    # A generated measurement stands in: 64 pulses each way, read with some noise.
    pulses = np.arange(65) / 64
    noise = np.random.default_rng(1).normal(0, 0.2, (2, 65))
    up, down = 46 - 44 * np.exp(-2 * pulses), 1 + 39 * np.exp(-3.5 * pulses)
    device = synloom.Device.fit({"LTP (µS)": up + noise[0], "LTD (µS)": down + noise[1]})

print(*device.notes, device, sep="\n")

assessment = device.assess(seeds=3)  # A quick look, on the digits
print(assessment)
print("Report:", assessment.save("assessment"))
