"""The `perturb` engine on the host."""

from typing import Any

from ....rtl.perturb.design import PerturbDesign
from ....rtl.perturb.node.design import NodeDesign
from ....sim_models.perturb.model import PerturbModel
from ....sim_models.perturb.node import NodeModel
from ..engine import Assessed, Engine, Task
from .exercise import every_mode, node_rule
from .experiment import AdaptiveExperiment, NodeExperiment, PaperExperiment, PerturbExperiment
from .job import PerturbJob
from .node import NodeJob
from .outside.job import OneTrialJob, OutsideNodeJob
from .outside.pins import PinJob
from .plan import plan
from .plots import node_plots, plots


def _by_loops(experiment: PerturbExperiment, data: Any) -> PerturbJob:
    jobs = {"emulated": PerturbJob, "python": OneTrialJob, "pins": PinJob}
    return jobs[experiment.array.kind](experiment, data)


def _by_samples(experiment: NodeExperiment, data: Any) -> NodeJob:
    return (NodeJob if experiment.array.kind == "emulated" else OutsideNodeJob)(experiment, data)


ENGINE = Engine(
    key="rule",
    tasks={
        "adaptive": Task(AdaptiveExperiment, _by_loops, plots),
        "paper": Task(PaperExperiment, _by_loops, plots),
        "node": Task(NodeExperiment, _by_samples, node_plots),
    },
    designs={PerturbDesign: (PerturbModel, every_mode), NodeDesign: (NodeModel, node_rule)},
    demo=("xor", {"training.trials": 8}),
    headline="{converged:.0%} of trials learn XOR",
    devices={"femem": "the ferroelectric memristor of Ueda et al. 2014, with a CV of 0.1"},
    assessed=Assessed("iris", "iris", plan),
)
