"""The `perturb` engine on the host."""

from ..engine import Assessed, Engine, Task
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
    demo=("xor", {"training.trials": 8}),
    headline="{converged:.0%} of trials learn XOR",
    devices={"femem": "the ferroelectric memristor of Ueda et al. 2014, with a CV of 0.1"},
    assessed=Assessed("iris", "iris", plan),
)
