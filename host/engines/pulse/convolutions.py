"""An experiment's convolutions, fitted to its pictures."""

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.pulse.shape import ConvolutionShape
from ...data.dataset import Dataset
from .experiment import Network


def convolutions_of(network: Network, data: Dataset) -> tuple[ConvolutionShape, ...]:
    if not network.convolutions:
        return ()
    if data.picture is None:
        raise SynloomError(
            f"network.convolutions needs grey pictures, unlike {data.name}: give samples of the "
            "shape (count, height, width), or PulseClassifier a picture"
        )
    height, width = data.picture
    size, found = (height, width, data.features // (height * width)), []
    each = np.broadcast_arrays(network.convolutions, network.kernel, network.pool)
    for number, (channels, kernel, pool) in enumerate(np.transpose(each).tolist(), 1):
        found.append(convolution := ConvolutionShape(*size, channels, kernel, pool))
        if min(convolution.pooled) < 1:
            raise SynloomError(
                f"convolution {number} gets {size[0]} × {size[1]} pixels, too few for a kernel of "
                f"{kernel} and a pool of {pool}: lower network.kernel or network.pool"
            )
        size = convolution.pooled
    return tuple(found)
