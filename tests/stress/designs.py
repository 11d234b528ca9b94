"""Small designs that between them have every kind of logic that an engine can be built with."""

from synloom.rtl.binary.paper import PaperBuild, PaperDesign
from synloom.rtl.binary.windowed import WindowedBuild, WindowedDesign
from synloom.rtl.cellular.engine import CellularBuild, CellularDesign
from synloom.rtl.graph.engine import GraphBuild, GraphDesign
from synloom.rtl.perturb.design import PerturbBuild, PerturbDesign
from synloom.rtl.perturb.node.design import FixedBuild, NodeDesign
from synloom.rtl.pulse.network import PulseBuild, PulseDesign
from synloom.rtl.pulse.timing import TimingBuild, TimingDesign
from synloom.sim_models.binary.shape import PaperShape, WindowedShape
from synloom.sim_models.cellular.shape import CellularShape
from synloom.sim_models.graph.shape import GraphShape, LayerShape
from synloom.sim_models.perturb.shape import PerturbShape
from synloom.sim_models.pulse.formats import MIXED_PRECISION, TIKI_TAKA
from synloom.sim_models.pulse.shape import ConvolutionShape, PulseShape, TimingShape
from synloom.sim_models.window import Window

GRAPH = (
    LayerShape("sum", (0,), (5, 7, 3)),
    LayerShape("linear", (1,), (5, 4, 6), Window((3, 2), (1, 2), (1, 1), (1, 0), (1, 1))),
    LayerShape("linear", (2,), (5, 4, 6), Window((3, 3), (1, 1), (2, 1), (2, 1), (2, 1)), 2),
    LayerShape("sum", (2, 3), (5, 4, 6)),
    LayerShape("mean", (4,), (3, 2, 6), Window((3, 3), (2, 2), (1, 1), (1, 1), (1, 1))),
    LayerShape("max", (5,), (3, 2, 6), Window((2, 2), after=(1, 1))),
    LayerShape("linear", (6,), (1, 1, 5), Window((3, 2))),
)

DESIGNS = {
    "binary-paper": PaperDesign(PaperShape(7, 3, (5, 2), 2, 3, faults=True), PaperBuild(4, 2, 2)),
    "binary-windowed": WindowedDesign(
        WindowedShape(7, 10, 3, 4, 2, 3, 12, 2, 3, 3, faults=True), WindowedBuild(4, 2)
    ),
    "binary-paper-noisy": PaperDesign(
        PaperShape(7, 3, (5, 2), 2, 3, faults=True, noisy=True), PaperBuild(4, 2, 2)
    ),
    "binary-windowed-noisy": WindowedDesign(
        WindowedShape(7, 10, 3, 4, 2, 3, 12, 2, 3, 3, faults=True, noisy=True), WindowedBuild(4, 2)
    ),
    "perturb-adaptive": PerturbDesign(PerturbShape(3, 4, 2, 4, 6), PerturbBuild(2, 2, 1)),
    "perturb-paper": PerturbDesign(PerturbShape(3, 2, 2, 3, 6, "paper"), PerturbBuild(1, 2, 1)),
    "perturb-node": NodeDesign(PerturbShape(5, 3, 3, 1, 6, "node"), FixedBuild()),
    "cellular-counting": CellularDesign(CellularShape(255, 1), CellularBuild(2, 32)),
    "cellular-spiking": CellularDesign(CellularShape(7, 1), CellularBuild(1, 32, spiking=True)),
    "pulse-network": PulseDesign(
        PulseShape((7, 8, 4, 5), fixed_noise=True, trace=True), PulseBuild(3, True)
    ),
    "pulse-physical": PulseDesign(
        PulseShape((7, 8, 4, 5), physical=True, ends=True, tile_rows=3, wires=True),
        PulseBuild(3, True),
    ),
    "graph": GraphDesign(GraphShape((5, 7, 3), GRAPH, 16, noisy=True), GraphBuild(4, 2)),
    "pulse-tiki-taka": PulseDesign(
        PulseShape((7, 8, 5), physical=True, trace=True, algorithm=TIKI_TAKA), PulseBuild(3, True)
    ),
    "pulse-mixed-convolutions": PulseDesign(
        PulseShape(
            (56, 3),
            physical=True,
            tile_rows=5,
            wires=True,
            algorithm=MIXED_PRECISION,
            convolutions=(ConvolutionShape(7, 8, 1, 3, 2, 2), ConvolutionShape(3, 3, 3, 4, 2, 1)),
        ),
        PulseBuild(3, True, 2),
    ),
    "pulse-timing": TimingDesign(TimingShape(7), TimingBuild()),
}
