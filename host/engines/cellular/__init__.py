"""The `cellular` engine on the host."""

from ..engine import Engine, Task
from .job import CellularExperiment, NoisyPictureJob
from .plots import plots

ENGINE = Engine(
    key="engine",
    tasks={"cellular": Task(CellularExperiment, NoisyPictureJob, plots)},
    demo=("denoise", {"data.size": [96, 128]}),
    headline="{psnr_in:.1f} dB to {psnr:.1f} dB",
    devices={},
    assessed=None,
)
