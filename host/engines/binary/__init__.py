"""The `binary` engine on the host."""

from ....rtl.binary.paper import PaperDesign
from ....rtl.binary.windowed import WindowedDesign
from ....sim_models.binary.device import DEVICES
from ....sim_models.binary.paper import PaperModel
from ....sim_models.binary.windowed import WindowedModel
from ...runs.trends import input_noise
from ..engine import Assessed, Engine, Task
from . import exercise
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
    designs={
        PaperDesign: (PaperModel, exercise.paper),
        WindowedDesign: (WindowedModel, exercise.windowed),
    },
    demo=("digits-windowed", {"training.epochs": 2}),
    headline="{accuracy:.1%} accurate",
    devices={name: device.source for name, device in DEVICES.items()},
    assessed=Assessed("digits-windowed", "digits", plan),
)
