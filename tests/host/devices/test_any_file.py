"""Whatever a device or measurement file holds, it gives a device that works or a refusal."""

import tempfile
import tomllib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

import synloom
from synloom import Device, SynloomError
from synloom.host.devices.files import save_device
from synloom.sim_models.binary.device import TwoStateDevice
from synloom.sim_models.perturb.device import paper_device
from synloom.sim_models.pulse.device import PulseDevice

SAMPLES = np.random.default_rng(0).random((12, 3)), np.arange(12) % 2
KINDS = {
    "digits-pulse": (PulseDevice.from_parameters(40, 1, 3, 9.0, 0.01), {"epochs": 1}),
    "xor": (paper_device(), {"trials": 1, "overrides": {"training.loops": 1}}),
    "digits-binary": (TwoStateDevice(g_on=1e-4, g_off=1e-6), {"epochs": 1}),
}
numbers = st.integers(-(2**63), 2**63 - 1) | st.floats() | st.sampled_from([0, 1, -1, 1e-300])
scalars = numbers | st.booleans() | st.text(max_size=4)
values = scalars | st.lists(scalars | st.lists(numbers, max_size=3), max_size=3)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("preset", KINDS)
@settings(max_examples=60)
@given(data=st.data())
def test_any_value_in_a_device_file(preset, data):
    device, options = KINDS[preset]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "device.toml")
        save_device(device, path)
        table = tomllib.loads(path.read_text())
        holder, key = table, data.draw(st.sampled_from(sorted({*table, *vars(device)})))
        while isinstance(inner := holder.get(key) if holder is table else holder[key], list):
            if data.draw(st.booleans()):
                break
            holder, key = inner, data.draw(st.integers(0, len(inner) - 1))
        holder[key] = data.draw(values)
        path.write_text(tomli_w.dumps(table), "utf-8")
        with suppress(SynloomError):
            assert 0 <= synloom.run(preset, SAMPLES, device=path, **options).accuracy <= 1


RAMP = np.r_[1 - np.exp(-np.arange(17) / 8), np.exp(-np.arange(1, 17) / 6) * 0.86]
LINES = ["pulse,G (uS)", *(f"{n},{2 + 38 * g:.4f}" for n, g in enumerate(RAMP))]
edits = st.tuples(
    st.integers(0, len(LINES) - 1),
    st.text('0123456789,.;-e "\n\tnaifVS()', max_size=9) | numbers.map("7,{}".format),
)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=60)
@given(st.lists(edits, max_size=3), st.integers(0, len(LINES)))
def test_any_edit_of_a_measurement(changes, dropped):
    lines = list(LINES)
    for number, text in changes:
        lines[number] = text
    with tempfile.TemporaryDirectory() as folder, suppress(SynloomError):
        path = Path(folder, "reads.csv")
        path.write_text("\n".join(lines[: len(lines) - dropped]), "utf-8")
        device = Device.fit(path)
        device.save(Path(folder, "fitted.toml"))
        assert Device.load(Path(folder, "fitted.toml")).on_off == device.on_off
