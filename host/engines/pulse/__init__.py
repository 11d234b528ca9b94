"""The `pulse` engine on the host."""

from ....rtl.pulse.network import PulseDesign
from ....rtl.pulse.timing import TimingDesign
from ....sim_models.pulse.library import DEVICES
from ....sim_models.pulse.network import PulseModel
from ....sim_models.pulse.timing import TimingModel
from ..engine import Assessed, Engine, Task
from . import exercise
from .colour import ColourExperiment, ColourJob
from .experiment import PulseExperiment
from .job import PulseJob
from .plan import plan
from .plots import network_plots, stdp_plots
from .stdp import TimingExperiment, TimingJob
from .trends import trends

ENGINE = Engine(
    key="task",
    tasks={
        "classify": Task(PulseExperiment, PulseJob, network_plots, trends),
        "colour": Task(ColourExperiment, ColourJob, network_plots),
        "stdp": Task(TimingExperiment, TimingJob, stdp_plots),
    },
    designs={
        PulseDesign: (PulseModel, exercise.network),
        TimingDesign: (TimingModel, exercise.timing),
    },
    demo=("digits-pulse", {"training.epochs": 1}),
    shown={"device.source": "epiram"},
    headline="{accuracy:.1%} accurate, trained on {device}",
    devices=DEVICES,
    assessed=Assessed("digits-pulse", "digits", plan),
)
