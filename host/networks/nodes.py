"""An ONNX node, and what flows between nodes while a graph is traced."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array

PADDING = -1
MAX_AXES = 64


@dataclass(frozen=True)
class View:
    """An ONNX tensor that depends on the input, as an arrangement of one of the network's.

    ``places`` has the ONNX shape with a batch of one, and holds flat indices into ``tensor``, or
    ``PADDING``. So transposes, reshapes and pads are done to it, and make no layer.
    ``pending`` is a gain and a bias for each value of ``tensor``, which differ within a channel
    and wait for a dense layer. ``ending`` is the softmax or the like that it has been through.
    """

    tensor: int
    places: Array
    pending: tuple[Array, Array] | None = None
    ending: str = ""


@dataclass(frozen=True)
class Node:
    name: str
    operator: str
    inputs: list[View | Array | None]
    attributes: dict[str, Any]
    opset: int

    def view(self, index: int = 0) -> View:
        found = self.inputs[index]
        if not isinstance(found, View):
            raise SynloomError(f"its input {index + 1} is a constant, where the samples belong")
        return found

    def constant(self, index: int, attribute: str = "", default: Any = None) -> Any:
        """An input, or else the ``attribute`` that older operator sets have in its place."""
        found = self.inputs[index] if index < len(self.inputs) else None
        if isinstance(found, View):
            raise SynloomError(f"its input {index + 1} depends on the samples, and must be fixed")
        return self.attributes.get(attribute, default) if found is None else found

    def whole_numbers(self, index: int, attribute: str = "") -> list[int]:
        values = np.ravel(self.constant(index, attribute, ()))
        if len(values) > MAX_AXES:
            raise ValueError(f"a list of {len(values):,} axes")
        return list(map(int, values))

    def weights(self, index: int, default: float | None = None) -> Array:
        found = self.constant(index, default=default)
        if found is None or not np.size(found):
            raise SynloomError(f"its input {index + 1} is missing: export the network again")
        return np.asarray(found, np.float64)
