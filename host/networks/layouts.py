"""Samples of any layout, arranged as a network's height × width × channels."""

from math import prod

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ..data.header import plain_name
from .network import Network

Shape = tuple[int, ...]
Columns = tuple[str | int, ...]


def arranged(x: Array, network: Network, channels: str | None, name: str) -> Array:
    """``channels`` decides, where the shapes of ``x`` and the network leave two readings."""
    shape, count = x.shape[1:], prod(network.size)
    found = _readings(shape, network) if prod(shape) == count else {}
    if not found:
        own = network.size if network.order is None else network.order.shape
        raise SynloomError(
            f"{name}: a sample is {_spelt(shape)} values, but the network takes {_spelt(own)}: "
            "give the kind of data that it was trained on"
        )
    indices = found.get(channels or "", next(iter(found.values())))
    if channels not in found and any((other != indices).any() for other in found.values()):
        raise SynloomError(
            f"{name}: samples of {_spelt(shape)} fit this network with their channels first, as "
            "PyTorch has them, or last, as Keras has: set data.channels to first or last"
        )
    if (indices == np.arange(count)).all():
        return np.ascontiguousarray(x).reshape(len(x), *network.size)
    return x.reshape(len(x), count).take(indices, 1).reshape(len(x), *network.size)


def _readings(shape: Shape, network: Network) -> dict[str, Array]:
    """Each holds, for every value of the network's input, its flat index in a sample."""
    height, width, depth = size = network.size
    flat = np.arange(prod(size))
    order = flat.reshape(size) if network.order is None else network.order
    own, sides = np.argsort(order, None), _squeezed(shape)
    found = {"last": flat, "first": flat.reshape(depth, height, width).transpose(1, 2, 0).ravel()}
    forms = {"last": size, "first": (depth, height, width)}
    if len(sides) <= 1 and len(_squeezed(order.shape)) > 1:
        return found
    for view in tuple, _squeezed:
        if fitting := {key: found[key] for key, form in forms.items() if view(form) == view(shape)}:
            return fitting
    if sides == _squeezed(order.shape):
        return {"own": own}
    if len(_squeezed(order.shape)) > 1:
        return {}
    # A picture, for a network whose input is a row.
    if len(sides) != 3 or min(sides[0], sides[2]) > 4:
        return {"own": own} if height * width == 1 else {}
    if height * width > 1:
        return {}
    picture = flat.reshape(sides)
    picture = picture if sides[2] <= sides[0] else np.moveaxis(picture, 0, -1)
    return {"last": picture.ravel(), "first": np.moveaxis(picture, -1, 0).ravel()}


def in_order(x: Array, columns: Columns, wanted: Columns, name: str) -> Array:
    """A table's ``columns`` in the order ``wanted``, where both are names."""
    if not all(names and isinstance(names[0], str) for names in (columns, wanted)):
        return x
    places = {plain_name(str(column)): place for place, column in enumerate(columns)}
    places |= {str(column): place for place, column in enumerate(columns)}
    found = [places.get(key, places.get(plain_name(key), -1)) for key in map(str, wanted)]
    if -1 in found:
        raise SynloomError(
            f'{name} has no feature "{wanted[found.index(-1)]}", which the network takes: '
            "add that column, or name it in data.keep"
        )
    return x[:, found]


def _squeezed(shape: Shape) -> Shape:
    return tuple(side for side in shape if side != 1)


def _spelt(shape: Shape) -> str:
    return " × ".join(map(str, shape))
