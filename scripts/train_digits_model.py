"""Trains the network of the `digits-onnx` preset, on all but the last 450 of the 8×8 digits.

Run it in an interpreter that has PyTorch, onnx and scikit-learn:

    python scripts/train_digits_model.py host/engines/presets/digits-cnn.onnx
"""

import sys

import torch
from sklearn.datasets import load_digits
from torch import nn

HELD_OUT = 450

torch.manual_seed(1)
digits = load_digits()
x = torch.tensor(digits.images[:-HELD_OUT, None] / 16, dtype=torch.float32)
y = torch.tensor(digits.target[:-HELD_OUT])
network = nn.Sequential(
    *(nn.Conv2d(1, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU()),
    *(nn.Conv2d(8, 12, 3), nn.BatchNorm2d(12), nn.ReLU(), nn.MaxPool2d(2)),
    *(nn.Flatten(), nn.Linear(108, 10)),
)
optimiser = torch.optim.AdamW(network.parameters(), 3e-3, weight_decay=0.05)
for _ in range(30):
    for batch in torch.randperm(len(x)).split(32):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(x[batch]), y[batch]).backward()
        optimiser.step()
torch.onnx.export(network.eval(), (x[:1],), sys.argv[1], dynamo=False)
