"""Gateware that starts up with a saved run's state."""

from ...boards.tools import log
from ...driver.machine import GoldenMachine
from ...driver.spaces import counter_bytes, region_words, settings_bytes
from ...rtl.boot import Boot
from ...rtl.design import Design
from ...rtl.layout import COUNTERS, SETTINGS
from ...sim_models.errors import SynloomError
from .classifier import Classifying
from .job import Job
from .runner import Checkpoint, begin
from .usage import Witness


def start_trained(job: Job, design: Design, point: Checkpoint) -> None:
    """Give the design a ``boot``: the state at ``point``, and the settings that classify."""
    if not isinstance(job, Classifying):
        log.info("This run holds no trained network, so the bitstream is its experiment's")
        return
    if design.sprams:
        raise SynloomError(
            "this build keeps state in SPRAM, which a bitstream cannot initialise: choose a larger "
            "board, or name the run's experiment.toml, and predict will upload the state"
        )
    layout = design.layout
    session = begin(job, witness := Witness(GoldenMachine(job.model(), layout)), point=point)
    spaces = {COUNTERS: counter_bytes(layout, session.read_counters())}
    job.demonstrate(session, 1)
    spaces[SETTINGS] = settings_bytes(layout, witness.passes[0].settings)
    for region in layout.regions:
        spaces[layout.space(region.name)] = region_words(
            region, session.read(region.name)
        ).tobytes()
    log.info("Putting the trained state into the memories")
    design.boot = Boot(design.core(), spaces)
