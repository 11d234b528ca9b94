import dataclasses
import json
import tomllib

import numpy as np
import pytest

import synloom
from synloom import Device, SynloomError
from synloom.host.devices.files import save_device
from synloom.host.engines.device_source import load_device
from synloom.sim_models.binary.device import TwoStateDevice
from synloom.sim_models.perturb.device import LoopDevice, paper_device
from synloom.sim_models.pulse.device import PulseDevice


@pytest.mark.parametrize(
    "device",
    [
        PulseDevice.from_parameters(40, 1, 3, 9.0, 0.01, name='a "b"\n[c]', stuck_share=0.1),
        paper_device(),
        TwoStateDevice(g_on=1e-4, g_off=1e-6, failed_writes=0.05),
    ],
    ids=["pulse", "loop", "two-state"],
)
def test_a_device_comes_back_exactly(tmp_path, device):
    save_device(device, tmp_path / "d.toml")
    loaded = load_device(tmp_path / "d.toml", type(device))
    for field in dataclasses.fields(device):
        assert np.array_equal(getattr(loaded, field.name), getattr(device, field.name))


@pytest.mark.parametrize(
    "old, new, fault",
    [
        ("format = 1", "format = 2", "has format 2"),
        ("format = 1", "", "not a device file"),
        ("format = 1", "format =", "not TOML"),
        ("stuck_share", "stuk_share", "did you mean stuck_share"),
        ("stuck_share = 0.0", "stuck_share = 5", "write 5% or 0.05"),
        ("stuck_share = 0.0", 'stuck_share = "few"', "stuck_share = few"),
        ("pulses_up = 8", "", "pulses_up is missing"),
        ("pulses_up = 8", "pulses_up = 0", "pulses_up = 0"),
        ("[0.125, ", "[", "rows of equal length"),
        ("[measured]", "[measured]\nstuck_share = 0.1", "move it to the top"),
        ("[measured]", "[measured]\nup_reads = [1]", "record of the fit is damaged"),
        ("nonlinearity_up = 0.0", 'nonlinearity_up = "x"', "record of the fit is damaged"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, old, new, fault):
    path = tmp_path / "d.toml"
    Device.from_parameters(8).save(path)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(SynloomError, match=rf"d\.toml.*{fault}"):
        Device.load(path)


def test_fit_prints_saves_and_plots(cli, measure, table, tmp_path):
    path, out = table("G (µS)", measure(cycles=2)), tmp_path / "d.toml"
    text = cli("device", "fit", path).stdout
    assert "conductance in μS" in text and "64 / 64 (estimates)" in text
    assert list(tmp_path.iterdir()) == [path]
    result = cli("device", "fit", path, "--out", out, "--stuck", "2%", "--json")
    figures = json.loads(result.stdout)
    assert figures["g_max"] == pytest.approx(40e-6, rel=0.01) and figures["stuck"] == 0.02
    assert figures == Device.load(out).figures | {"notes": list(Device.load(out).notes)}
    assert tomllib.loads(out.read_text("utf-8"))["source"] == "reads.csv"
    assert "emulated depression" in (tmp_path / "d.fit.svg").read_text("utf-8")


def test_a_measurement_its_file_and_its_object_train_alike(measure, table, tmp_path):
    g = measure()
    files = table("", g[:65], name="up.csv"), table("", g[64:], name="down.csv")
    device = Device.fit(*files)
    device.save(tmp_path / "d.toml")
    sources = device, tmp_path / "d.toml", ",".join(map(str, files)), "ideal"
    *same, other = (synloom.run("digits-pulse", device=s, epochs=1).digest for s in sources)
    assert len(set(same)) == 1 and other not in same


def test_a_measurement_that_needs_an_option_says_what_to_run(table):
    files = (table("", np.arange(9) / 7, name=name) for name in ("a.csv", "b.csv"))
    with pytest.raises(SynloomError, match=r"--directions.*synloom device fit"):
        load_device(",".join(map(str, files)), PulseDevice)


def test_the_wrong_engine_is_named(measure, table):
    with pytest.raises(SynloomError, match="use a preset of the pulse engine"):
        load_device(table("G", measure()), LoopDevice)


@pytest.mark.parametrize(
    "arguments, fault",
    [
        ("FILE --out FILE", "name a .toml file"),
        ("FILE --plot FILE", "name an .svg"),
        ("FILE --unit furlong", "unknown --unit"),
        ("FILE --read-voltage 0.1", "does not hold currents"),
        ("FILE --states 5", "--states does not apply"),
        ("FILE --failed-writes 0.1", "--failed-writes does not apply"),
        ("FILE --pulses 20", "does not turn where --pulses says"),
        ("FILE --directions up,down", "one for each column"),
        ("FILE --kind loop", "no changing voltage"),
        ("FILE --stuck 20", "stuck = 20"),
        ("FILE --g-min 1", "not below G_max"),
        ("missing.csv", "no file missing.csv"),
        ("--states 1000000000", "out of range"),
        ("", "give measurement files, or parameters"),
    ],
)
def test_bad_options_change_nothing(refusal, measure, table, arguments, fault):
    path = table("G (uS)", measure())
    before = path.read_bytes()
    words = [path if word == "FILE" else word for word in arguments.split()]
    assert fault in refusal("device", "fit", *words)
    assert path.read_bytes() == before
