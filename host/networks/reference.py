"""The original network, run by onnxruntime."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import onnxruntime

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array


@lru_cache(maxsize=2)
def _session(content: bytes) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(
        content, options, ["CPUExecutionProvider"], enable_fallback=False
    )


@dataclass(frozen=True, eq=False, repr=False)
class Reference:
    """Takes samples as height × width × channels, and runs them ``batch`` at a time.

    A single output becomes two: a probability p gives (1 − p, p), and a score z (−z / 2, z / 2).
    """

    content: bytes
    order: Array
    batch: int
    outputs: int
    ending: str

    def __call__(self, inputs: Array) -> Array:
        rows = np.reshape(inputs, (len(inputs), self.order.size))
        found = np.empty((len(rows), self.outputs), np.float32)
        try:
            session = _session(self.content)
            (port,) = session.get_inputs()
            kind = np.float64 if "double" in port.type else np.float32
            batch = np.zeros((self.batch, *self.order.shape), kind)
            for start in range(0, len(rows), self.batch):
                part = rows[start : start + self.batch]
                batch[: len(part)] = part[:, self.order]
                (result,) = session.run(None, {port.name: batch})
                found[start : start + len(part)] = result.reshape(self.batch, -1)[: len(part)]
        except Exception as error:  # Its errors have no base class of their own.
            fault = " ".join(str(error).split())[:400]
            raise SynloomError(f"onnxruntime cannot run it ({fault}): export it again") from None
        if self.outputs > 1:
            return found
        return np.hstack([1 - found, found] if self.ending else [-found / 2, found / 2])
