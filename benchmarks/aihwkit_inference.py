"""A network on aihwkit's inference tiles, with its phase-change model. Prints a JSON object.

`graph_peer.py` writes the problem, and runs this in aihwkit's own interpreter:

    python aihwkit_inference.py PROBLEM.pickle
"""

import json
import pickle
import sys
import time
from pathlib import Path

import torch
from aihwkit.inference import GlobalDriftCompensation, PCMLikeNoiseModel
from aihwkit.nn.conversion import convert_to_analog
from aihwkit.simulator import configs
from torch import nn

TILES = {"C++": configs.InferenceRPUConfig, "PyTorch": configs.TorchInferenceRPUConfig}


class Network(nn.Module):
    def __init__(self, layers):
        super().__init__()
        self.layers, self.parts = layers, nn.ModuleList(map(self.part, layers))

    @staticmethod
    def part(layer):
        if layer["kind"] == "Sum":
            return nn.Identity()
        kernel, stride = layer["window"]["kernel"], layer["window"]["stride"]
        if layer["kind"] == "Pool":
            return (nn.MaxPool2d if layer["largest"] else nn.AvgPool2d)(kernel, stride)
        weights = torch.tensor(layer["weights"]).permute(3, 2, 0, 1)
        part = nn.Conv2d(weights.shape[1], len(weights), kernel, stride)
        part.weight.data, part.bias.data = weights.contiguous(), torch.tensor(layer["bias"])
        return part

    def forward(self, x):
        tensors = [x]
        for layer, part in zip(self.layers, self.parts, strict=True):
            x, *others = (tensors[source] for source in layer["sources"])
            if layer["kind"] != "Sum":
                (top, left), (bottom, right) = layer["window"]["before"], layer["window"]["after"]
                x = nn.functional.pad(x, (left, right, top, bottom)) if bottom + top else x
            tensors.append(part(sum(others, x)).clamp_(layer["low"], layer["high"]))
        return tensors[-1].flatten(1)


def analog(problem, kind, bits, noise):
    """No management of bounds, which would cost aihwkit time, and no wires."""
    config = TILES[kind]()
    config.noise_model = PCMLikeNoiseModel(g_max=25)
    config.drift_compensation = GlobalDriftCompensation()
    config.mapping.weight_scaling_omega, config.mapping.weight_scaling_columnwise = 1.0, True
    config.mapping.max_input_size = config.mapping.max_output_size = problem["rows"]
    config.forward = configs.IOParameters(
        inp_res=1 / 510,
        out_res=1 / (2**bits - 2) if bits else -1,
        out_bound=12.0 if bits else 1000.0,
        out_noise=noise,
        bound_management=configs.BoundManagementType.NONE,
    )
    return convert_to_analog(Network(problem["layers"]), config).eval()


def conductances(problem):
    model, found = PCMLikeNoiseModel(g_max=25), []
    for share in problem["targets"]:
        target = torch.full((problem["devices"],), 25.0 * share)
        first = model.apply_programming_noise_to_conductance(target)
        exponents = model.generate_drift_coefficients(target)
        later = (
            model.apply_drift_noise_to_conductance(first, exponents, t) for t in problem["times"]
        )
        found.append([(g.mean().item(), g.std().item()) for g in later])
    return found


def accuracy(problem, x, y):
    found = []
    for seed in range(problem["seeds"]):
        torch.manual_seed(seed)
        network = analog(problem, "PyTorch", 0, 0.0)
        network.program_analog_weights()
        for seconds in problem["times"]:
            network.drift_analog_weights(seconds)
            labels = torch.cat([network(batch).argmax(1) for batch in x.split(200)])
            found.append((labels == y).float().mean().item())
    return found


def speed(problem, x, y):
    """The rate and the accuracy of each tile, at its best size of batch."""
    found = {}
    for kind in TILES:
        network, rates = analog(problem, kind, problem["adc_bits"], 0.01), []
        network.drift_analog_weights(1.0)
        network(x[:10])
        for size in 4, 10, 25, 100:
            start = time.process_time()
            labels = torch.cat([network(batch).argmax(1) for batch in x.split(size)])
            rates.append(len(x) / (time.process_time() - start))
        found[kind] = max(rates), (labels == y).float().mean().item()
    return found


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    problem = pickle.loads(Path(sys.argv[1]).read_bytes())
    samples = []
    if "x" in problem:
        x = torch.frombuffer(bytearray(problem["x"]), dtype=torch.float32)
        samples = x.reshape(-1, *problem["size"]).permute(0, 3, 1, 2), torch.tensor(problem["y"])
    print(json.dumps(globals()[problem["task"]](problem, *samples)))
