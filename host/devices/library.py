"""The built-in devices of every kind."""

from ...sim_models.binary.device import DEVICES as TWO_STATE
from ...sim_models.perturb.device import paper_device
from ...sim_models.pulse import library
from .files import DeviceModel


def built_in(name: str) -> DeviceModel | None:
    if name.lower() in library.DEVICES:
        return library.built_in(name.lower())
    return paper_device() if name.lower() == "femem" else TWO_STATE.get(name.lower())
