"""The `cellular` engine on the host."""

from ....rtl.cellular.engine import CellularDesign
from ....sim_models.cellular.network import CellularModel
from ..engine import Engine, Task
from .exercise import frames
from .job import CellularExperiment, NoisyPictureJob
from .plots import plots

ENGINE = Engine(
    key="engine",
    tasks={"cellular": Task(CellularExperiment, NoisyPictureJob, plots)},
    designs={CellularDesign: (CellularModel, frames)},
    demo=("denoise", {"data.size": [96, 128]}),
    headline="{psnr_in:.1f} dB to {psnr:.1f} dB",
    devices={},
    assessed=None,
)
