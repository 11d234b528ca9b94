"""The `graph` engine on the host: trained networks on programmed devices."""

from ....rtl.graph.engine import GraphDesign
from ....sim_models.graph.model import GraphModel
from ..engine import Engine, Task
from . import exercise
from .experiment import GraphExperiment
from .job import GraphJob
from .laws import LAWS
from .plots import over_time, plots

ENGINE = Engine(
    key="task",
    tasks={"infer": Task(GraphExperiment, GraphJob, plots, over_time)},
    designs={GraphDesign: (GraphModel, exercise.network)},
    demo=("digits-onnx", {"device.source": "pcm", "after": "1s,1y", "data.limit": 100}),
    shown={"device.source": "pcm", "after": "1s,1min,1h,1d,30d,1y"},
    headline="{accuracy:.1%} after a year on {device}, of {float_accuracy:.1%} in floating point",
    devices={name: law.title for name, law in LAWS.items()},
    assessed=None,
)
