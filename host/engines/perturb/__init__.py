"""The `perturb` engine on the host."""

from ....rtl.perturb.design import PerturbDesign
from ....sim_models.perturb.model import PerturbModel
from ..engine import Assessed, Engine, Task
from .exercise import every_mode
from .experiment import AdaptiveExperiment, PaperExperiment
from .job import PerturbJob
from .plan import plan
from .plots import plots

ENGINE = Engine(
    key="rule",
    tasks={
        "adaptive": Task(AdaptiveExperiment, PerturbJob, plots),
        "paper": Task(PaperExperiment, PerturbJob, plots),
    },
    designs={PerturbDesign: (PerturbModel, every_mode)},
    demo=("xor", {"training.trials": 8}),
    headline="{converged:.0%} of trials learn XOR",
    devices={"femem": "the ferroelectric memristor of Ueda et al. 2014, with a CV of 0.1"},
    assessed=Assessed("iris", "iris", plan),
)
