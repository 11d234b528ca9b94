"""The `binary` engine on the host."""

from ....sim_models.binary.device import DEVICES
from ...runs.trends import input_noise
from ..engine import Assessed, Engine, Task
from .paper import PaperExperiment, PaperJob
from .plan import plan
from .plots import plots
from .windowed import WindowedExperiment, WindowedJob

ENGINE = Engine(
    key="rule",
    tasks={
        "windowed": Task(WindowedExperiment, WindowedJob, plots, input_noise),
        "paper": Task(PaperExperiment, PaperJob, plots),
    },
    demo=("digits-windowed", {"training.epochs": 2}),
    headline="{accuracy:.1%} accurate",
    devices={name: device.source for name, device in DEVICES.items()},
    assessed=Assessed("digits-windowed", "digits", plan),
)
