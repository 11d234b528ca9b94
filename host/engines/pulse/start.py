"""A trained network from a file, as the weights that training starts from."""

import math
from dataclasses import dataclass, replace
from math import inf
from typing import NamedTuple

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array, to_fixed
from ....sim_models.graph.verify import write_and_verify
from ....sim_models.pulse import formats as f
from ....sim_models.pulse.shape import PulseShape
from ....sim_models.randomness import stream_key
from ....sim_models.window import Window
from ...data.dataset import Dataset, some_places
from ...networks import Network, evaluate, network_bytes
from ...networks.network import Layer, Linear, Pool
from .cells import Cells
from .experiment import Start

PROBES, CHUNK = 500, 250
UNCLIPPED = 0.999
"""The share of a hidden layer's outputs that fit below a full level."""
SCORE_REACH = 2.0
"""The same share of the scores lies within this."""
LEAST_LEAD = 0.2
"""Of the way from the commonest label's share to 100%; with less, the inputs are not its own."""
GAINS = 2.0**-6, 2.0**4
KINDS = (
    "square convolutions with no stride or padding, each with ReLU and perhaps max pooling, and "
    "then dense layers with ReLU"
)


class Stage(NamedTuple):
    """A layer with its pooling, which is 0 if it is dense; the tensor that they give; its ends."""

    linear: Linear
    pool: int
    output: int
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Trained:
    """Each layer's ``weights`` lie in ±1, with its bias as the last row, and its gain is a power
    of two. ``content`` is the whole ONNX file."""

    weights: list[Array]
    gains: list[float]
    accuracy: float
    content: bytes


def trained_network(section: Start, shape: PulseShape, data: Dataset) -> Trained | None:
    if section.source is None:
        return None
    from ...networks.reading import network_of

    name, content = section.source, network_bytes(section.source)
    network = network_of(content, name)
    layers = _chain(network, name)
    _check_shape(network, layers, shape, data, name)
    order = _output_order(network, data, name)
    slope, offset = _input_coding(section, data, bool(shape.convolutions), name)

    def tensors(levels: Array) -> list[Array]:
        return evaluate(network, levels / 2**f.LEVEL_BITS * slope + offset)

    def right(x: Array, y: Array) -> float:
        scores = [tensors(x[n : n + CHUNK])[-1][:, 0, 0] for n in range(0, len(x), CHUNK)]
        return float(np.mean(np.concatenate(scores)[:, order].argmax(axis=1) == y))

    some = some_places(len(data.train_y), PROBES)
    share = right(data.train_x[some], data.train_y[some])
    usual = np.bincount(data.train_y).max() / len(data.train_y)
    if share < usual + LEAST_LEAD * (1 - usual):
        ranked = np.argsort(order)[:12]
        raise SynloomError(
            f"in floating point {name} gets {share:.0%} of {data.name} right, which is near "
            "chance: set start.scale, start.mean and start.deviation as in its training, and see "
            f"that its outputs are in the order {', '.join(map(data.classes.__getitem__, ranked))}"
        )
    rows, outputs = shape.layers[0].inputs, tensors(data.train_x[some])
    weights, gains = _scaled(layers, outputs, slope[:rows], offset[:rows])
    weights[-1] = weights[-1][:, order]
    return Trained(weights, gains, right(data.test_x, data.test_y), content)


def _scaled(
    layers: list[Stage], outputs: list[Array], slope: Array, offset: Array
) -> tuple[list[Array], list[float]]:
    """Weights that fill their range, and the largest gains at which the outputs fit theirs."""
    weights, gains = [], []
    for stage in layers:
        w = stage.linear.weights.reshape(-1, len(stage.linear.bias)).astype(float)
        bias = stage.linear.bias + (offset[:, None] * w).sum(axis=0)
        w = np.vstack([w * slope[:, None], bias * 2**f.LEVEL_BITS / f.FULL])
        reach = np.quantile(np.abs(outputs[stage.output]), UNCLIPPED)
        reach /= SCORE_REACH if stage is layers[-1] else 1
        largest = float(np.abs(w).max()) or 1.0
        power = math.floor(math.log2(largest / (reach or largest)))
        gains.append(float(np.clip(2.0**power, *GAINS)))
        weights.append(w / largest)
        slope, offset = np.array([largest / gains[-1]]), np.zeros(1)
    return weights, gains


def _chain(network: Network, name: str) -> list[Stage]:
    stages: list[Stage] = []
    for number, layer in enumerate(network.layers):
        before = stages[-1] if stages and stages[-1].output == number else None
        if layer.sources != (number,):
            raise _unfit(name, layer)
        if isinstance(layer, Linear) and layer.groups == 1:
            kernel = layer.window.kernel
            dense = kernel == network.sizes[number][:2]
            fits = replace(layer.window, stride=(1, 1)) if dense else layer.window
            if fits != Window(kernel) or not (dense or kernel[0] == kernel[1]):
                raise _unfit(name, layer)
            stages.append(Stage(layer, 0 if dense else 1, number + 1, layer.low, layer.high))
        elif isinstance(layer, Pool) and layer.largest and before and before.pool == 1:
            side = layer.window.kernel[0]
            if layer.window != Window((side, side), (side, side)):
                raise _unfit(name, layer)
            ends = max(before.low, layer.low), min(before.high, layer.high)
            stages[-1] = Stage(before.linear, side, number + 1, *ends)
        else:
            raise _unfit(name, layer)
    for stage in stages:
        if (stage.low, stage.high) != (-inf if stage is stages[-1] else 0, inf):
            raise _unfit(name, stage.linear)
    return stages


def _unfit(name: str, layer: Layer) -> SynloomError:
    return SynloomError(f"{name}: the layer {layer.name} cannot be trained: training takes {KINDS}")


def _check_shape(
    network: Network, layers: list[Stage], shape: PulseShape, data: Dataset, name: str
) -> None:
    convolutions = [stage for stage in layers if stage.pool]
    picture = (*(data.picture or ()), 1)
    fits = (
        network.size == picture if network.size[:2] != (1, 1) else network.size[2] == data.features
    )
    order = np.arange(data.features) if network.order is None else network.order.ravel()
    if not fits or (np.diff(order) != 1).any() or network.sizes[-1][2] != shape.labels:
        given = " × ".join(map(str, data.picture or [data.features]))
        raise SynloomError(
            f"{name} takes {' × '.join(map(str, network.size))} inputs to {network.sizes[-1][2]} "
            f"labels, and {data.name} has {given} features and {shape.labels} labels: "
            "give the data that it was trained on"
        )
    keys = {
        "convolutions": [len(stage.linear.bias) for stage in convolutions],
        "kernel": [stage.linear.window.kernel[0] for stage in convolutions],
        "pool": [stage.pool for stage in convolutions],
        "hidden": [len(stage.linear.bias) for stage in layers[len(convolutions) : -1]],
    }
    own = [[getattr(c, key) for c in shape.convolutions] for key in ("channels", "kernel", "pool")]
    if list(keys.values()) != [*own, list(shape.sizes[1:-1])] or not shape.bias:
        wanted = ", ".join(f"{key} = {value}" for key, value in keys.items())
        raise SynloomError(f"{name} has other layers: set [network] to {wanted}, bias = true")
    named = network.columns and all(isinstance(column, str) for column in data.columns)
    if named and data.columns and network.columns != data.columns:
        raise SynloomError(f"{name} takes the columns {', '.join(network.columns)}, in that order")


def _output_order(network: Network, data: Dataset, name: str) -> list[int]:
    """The network's output for each of the data's classes."""
    classes = network.classes or data.classes
    if set(classes) != set(data.classes):
        raise SynloomError(f"{name} has the labels {', '.join(classes)}: give data with those")
    return [classes.index(label) for label in data.classes]


def _input_coding(section: Start, data: Dataset, shared: bool, name: str) -> tuple[Array, Array]:
    """The network's inputs are these slopes × the levels, in which 1 is full, + these offsets."""
    low, high = (np.broadcast_to(x, data.features) for x in (data.scaling.low, data.scaling.high))
    if shared and (np.ptp(low) or np.ptp(high)):
        raise SynloomError(f"{name} has convolutions, which need one scale for all pixels")
    in_bytes = data.picture and max(low.max(), high.max()) == f.FULL
    scale = section.scale or (f.FULL if in_bytes else 1)
    slope = (high - low) / f.FULL * 2**f.LEVEL_BITS / scale / section.deviation
    return slope, (low / scale - section.mean) / section.deviation


def programmed(cells: Cells, codes: Array, weights: Array, addresses: Array, single: bool) -> Array:
    """``codes`` after write-and-verify has taken one device of each pair up from G_min, until the
    pair reads as its weight, a share of the range. That is G+ if the device is ``single``."""
    device, pairs = cells.device, np.arange(len(codes))
    side = ((weights < 0) & (not single)).astype(int)
    targets = codes[pairs, 1 - side] + to_fixed((1 - 2 * side) * weights * cells.span * f.TOP, 0)
    own = addresses[pairs, side]
    against_nothing = np.stack([cells.initial(np.zeros(len(own)), own), 0 * own], axis=1)
    write_and_verify(
        against_nothing,
        np.stack([own, own], axis=1),
        targets.clip(0),
        math.ceil(0.5 / max(device.pulses_up, 1) * cells.span * f.TOP),
        100 + 4 * device.pulses_up,
        not device.potentiation_only,
        cells.steps,
        cells.ends,
        *cells.variances(),
        stream_key(cells.seed, "programming"),
        **cells.settings,
    )
    codes = codes.copy()
    codes[pairs, side] = against_nothing[:, 0]
    return codes
