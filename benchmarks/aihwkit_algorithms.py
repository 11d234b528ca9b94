"""aihwkit's side of `pulse_algorithms.py`, which runs this in aihwkit's interpreter. Prints JSON.

python aihwkit_algorithms.py MNIST.npz tables|accuracy|speed
"""

import json
import sys
import time
from functools import cache

import numpy as np
import torch
from aihwkit.nn import AnalogConv2d, AnalogLinear
from aihwkit.optim import AnalogSGD
from aihwkit.simulator import configs, presets
from aihwkit.simulator.tiles import AnalogTile
from torch import nn

DEVICES = ("ReRamES", "ReRamSB", "Capacitor", "EcRam")
PRESETS = {"mixed-precision": "MixedPrecision{}Preset", "tiki-taka": "ChoppedTTv2{}Preset"}
BATCH, EPOCHS, SEARCH_SAMPLES, BINS = 32, 6, 25_000, 64
SEARCHED = {
    "rate": (0.1, 0.03, 0.3),
    "omega": (0.3, 0.0, 0.6),
    "granularity": (1.0, 0.2, 5.0),
    "flips": (1.0, 0.1, 10.0),
}
"""Each is searched in turn, from its first value. The last two multiply Tiki-Taka's presets'."""


@cache
def part(name):
    data = np.load(sys.argv[1])
    return torch.from_numpy(data[f"{name}_x"]) / 255, torch.from_numpy(data[f"{name}_y"]).long()


def dense(config):
    layers = AnalogLinear(784, 100, True, config), AnalogLinear(100, 10, True, config)
    return nn.Sequential(layers[0], nn.ReLU(), layers[1])


def convolutional(config):
    layers = [nn.Unflatten(1, (1, 28, 28))]
    for channels in (1, 8), (8, 16):
        layers += [AnalogConv2d(*channels, 5, rpu_config=config), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, nn.Flatten(), AnalogLinear(256, 10, True, config))


def train(model, x, y, rates):
    """An epoch at each rate."""
    optimiser = AnalogSGD(model.parameters(), lr=rates[0])
    optimiser.regroup_param_groups(model)
    for rate in rates:
        optimiser.set_learning_rate(float(rate))
        for batch in torch.randperm(len(x)).split(BATCH):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(x[batch]), y[batch]).backward()
            optimiser.step()


def device_of(name):
    if name == "SoftBounds":  # ν = 4 over 150 pulses, close to Synloom's `asymmetric`
        return as_a_table(configs.SoftBoundsDevice(dw_min=0.027, w_min=-1, w_max=1))
    return as_a_table(getattr(presets, f"{name}PresetDevice")())


def preset(algorithm, name):
    config = getattr(presets, PRESETS[algorithm].format(name.replace("SoftBounds", "ReRamSB")))()
    own = getattr(config.device, "unit_cell_devices", None) or [config.device.device]
    own = [device_of(name) if name == "SoftBounds" else as_a_table(each) for each in own]
    if algorithm == "tiki-taka":
        config.device.unit_cell_devices = own
    else:
        config.device.device = own[0]
    config.mapping.max_input_size = 0
    return config


def as_a_table(device):
    """Take from a device what a table lacks: its leak, and all variation but that of its steps."""
    for key in vars(device):
        if (key.endswith("_dtod") and key != "dw_min_dtod") or key == "lifetime":
            setattr(device, key, 0.0)
    return device


def trained(algorithm, device, choice, training, testing, shares):
    """The accuracy on a preset with perfect reads, so that only the device counts."""
    torch.manual_seed(1)
    config = preset(algorithm, device)
    config.forward.is_perfect = config.backward.is_perfect = True
    config.mapping.weight_scaling_omega = choice["omega"]
    if algorithm == "tiki-taka":
        config.device.transfer_forward.is_perfect = True
        config.device.auto_granularity *= choice["granularity"]
        config.device.in_chop_prob = min(config.device.in_chop_prob * choice["flips"], 1.0)
    train(model := dense(config), *training, choice["rate"] * shares)
    with torch.no_grad():
        return float((model.eval()(testing[0]).argmax(1) == testing[1]).float().mean())


def tuned(algorithm, device):
    x, y = part("train")
    search = (x[:SEARCH_SAMPLES], y[:SEARCH_SAMPLES]), (x[-10_000:], y[-10_000:]), np.ones(1)
    best = {key: values[0] for key, values in SEARCHED.items()}
    score = trained(algorithm, device, best, *search)
    for key in list(SEARCHED)[: 4 if algorithm == "tiki-taka" else 2]:
        for value in SEARCHED[key][1:]:
            if (found := trained(algorithm, device, best | {key: value}, *search)) > score:
                best, score = best | {key: value}, found
    shares = np.geomspace(1, 1 / 8, EPOCHS)
    best["accuracy"] = trained(algorithm, device, best, (x, y), part("test"), shares)
    print(algorithm, device, best, file=sys.stderr, flush=True)
    return best


def accuracy():
    return {name: {device: tuned(name, device) for device in DEVICES} for name in PRESETS}


def table(name, count=4000):
    """Steps of the usual device, pulsed once from the middle of each bin, over its range."""
    device = device_of(name)
    span = device.w_max - device.w_min
    figures = {
        "variation": device.dw_min_dtod,
        "passing_noise": getattr(device, "write_noise_std", 0) * device.dw_min / span,
    }
    for key in {"dw_min_dtod", "write_noise_std"} & set(vars(device)):
        setattr(device, key, 0.0)
    update = configs.UpdateParameters(pulse_type=configs.PulseType.STOCHASTIC_COMPRESSED)
    update.desired_bl, update.update_bl_management, update.update_management = 1, False, False
    tile = AnalogTile(BINS, count, configs.SingleRPUConfig(device=device, update=update))
    tile.tile.set_learning_rate(1.0)  # so high that every line and column fires
    start = (device.w_min + span * (torch.arange(BINS) + 0.5) / BINS)[:, None].repeat(1, count)
    steps = []
    for sign in 1, -1:
        tile.tile.set_weights(start)
        tile.tile.update(torch.ones(1, count), -sign * torch.ones(1, BINS), False)
        steps.append((tile.tile.get_weights() - start).numpy() / span)
    return figures | {"means": np.mean(steps, 2).tolist(), "sigmas": np.std(steps, 2).tolist()}


def tables():
    return {name: table(name, 40_000) for name in (*DEVICES, "SoftBounds", "Idealized")}


def speed():
    """Training samples a CPU-second and the accuracy after them, with the presets' read noise and
    converters."""
    (x, y), (test_x, test_y) = part("train"), part("test")

    def measured(config, network, count):
        torch.manual_seed(1)
        config.mapping.weight_scaling_omega = SEARCHED["omega"][0]
        model, start = network(config), time.process_time()
        train(model, x[:count], y[:count], [0.1])
        rate = count / (time.process_time() - start)
        with torch.no_grad():
            return count, rate, float((model.eval()(test_x).argmax(1) == test_y).float().mean())

    found = {}
    for name in ("ReRamES", "Capacitor", "SoftBounds"):
        for algorithm in PRESETS:
            found[f"{algorithm} {name}"] = measured(preset(algorithm, name), dense, 30_000)
    for name in ("Idealized", "SoftBounds"):
        config = presets.IdealizedPreset(device=device_of(name))
        found[f"convolutions {name}"] = measured(config, convolutional, 10_000)
    return found


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(json.dumps({x.__name__: x for x in (tables, accuracy, speed)}[sys.argv[2]]()))
