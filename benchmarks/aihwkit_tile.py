"""Synloom's plain rule for one epoch on aihwkit's raw C++ tiles, batch 1. Prints a JSON object.

`pulse_peer.py` writes the problem, and runs this in aihwkit's own interpreter:

    python aihwkit_tile.py PROBLEM.npz
"""

import json
import sys
import time

import numpy as np
import torch
from aihwkit.simulator import configs
from aihwkit.simulator.tiles import AnalogTile


def device(problem, mirrored=False):
    """Of range ±1/2. A mirrored one is the negative of a pair's G−."""
    up, down = np.abs(problem["steps"]) / problem["step"]
    up, down = (down[::-1], up[::-1]) if mirrored else (up, down)
    return configs.PiecewiseStepDevice(
        piecewise_up=up.tolist(),
        piecewise_down=down.tolist(),
        dw_min=float(problem["step"]),
        dw_min_std=float(problem["write_noise"]),
        dw_min_dtod=float(problem["variation"]),
        w_min=-0.5,
        w_max=0.5,
        **dict.fromkeys(("up_down_dtod", "w_min_dtod", "w_max_dtod"), 0.0),
    )


def reading(problem, bound, bits):
    """No management of bounds or noise: Synloom has none, and it would cost aihwkit time."""
    return configs.IOParameters(
        is_perfect=not (problem["read_noise"] or bits),
        inp_res=-1,
        out_noise=0.0,
        out_bound=float(bound),
        out_res=1 / (2**bits - 2) if bits else -1,
        w_noise=float(problem["read_noise"]),
        w_noise_type=configs.WeightNoiseType.ADDITIVE_CONSTANT,
        bound_management=configs.BoundManagementType.NONE,
        noise_management=configs.NoiseManagementType.NONE,
    )


def new_tiles(problem):
    """A raw tile borrows its owner's memory, so these are the owners."""
    torch.manual_seed(int(problem["seed"]))
    owners = []
    for k, gain in enumerate(problem["gains"]):
        weights = torch.from_numpy(problem[f"weights{k}"]).float()
        reads = {
            "forward": reading(problem, (1, 4)[k] / gain, int(problem["adc_bits"])),
            "backward": reading(problem, 100, 0),
        }
        if problem["pair"]:
            both = [device(problem), device(problem, mirrored=True)]
            cell = configs.VectorUnitCell(unit_cell_devices=both, gamma_vec=[1, 1])
            config = configs.UnitCellRPUConfig(device=cell, **reads)
        else:
            config = configs.SingleRPUConfig(device=device(problem), **reads)
        owners.append(owner := AnalogTile(*weights.shape, config))
        hidden = owner.get_hidden_parameters()
        if problem["pair"]:
            hidden |= {f"hidden_weights_{n}": weights / 2 for n in range(2)}
            owner.set_hidden_parameters(hidden)
        else:
            owner.set_weights(weights)
        owner.tile.set_learning_rate(float(problem["pulses"][k] * problem["step"]))
    return owners


def main():
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    problem = dict(np.load(sys.argv[1]))
    train, test = (
        torch.nn.functional.pad(torch.from_numpy(problem[name]) / 256, (0, 1), value=1.0)
        for name in ("train_x", "test_x")
    )
    owners = new_tiles(problem)
    first, last = (owner.tile for owner in owners)
    gains, margin = problem["gains"].tolist(), float(problem["margin"])

    def forward(x):
        h = torch.nn.functional.pad(first.forward(x).mul_(gains[0]).clamp_(0, 1), (0, 1), value=1.0)
        return h, last.forward(h).mul_(gains[1])

    order, calls = torch.randperm(len(train)), []
    targets = 2 * torch.eye(10)[torch.from_numpy(problem["train_y"]).long()] - 1
    samples = list(zip(train[order].split(1), targets[order].split(1), strict=True))
    start = time.process_time()
    for x, target in samples:
        h, scores = forward(x)
        error, back = -target * (margin - target * scores).clamp_(0, 1), None
        if error.any():
            back = last.backward(error).clamp_(-1, 1)
            back = (back * ((h > 0) & ((h < 1) | (back > 0))))[:, :-1].contiguous()
            first.update(x, back, False)
            last.update(h, error, False)
        calls.append((x, h, error, back))
    looped = len(calls) / (time.process_time() - start)
    accuracy = float(np.mean(forward(test)[1].argmax(1).numpy() == problem["test_y"]))

    # The same calls again on new tiles, so that none of the rule's Python is timed.
    owners = new_tiles(problem)
    first, last = (owner.tile for owner in owners)
    start = time.process_time()
    for x, h, error, back in calls:
        first.forward(x)
        last.forward(h)
        if back is not None:
            last.backward(error)
            first.update(x, back, False)
            last.update(h, error, False)
    rate = len(calls) / (time.process_time() - start)
    print(json.dumps({"samples_per_second": rate, "with_the_rule": looped, "accuracy": accuracy}))


if __name__ == "__main__":
    main()
