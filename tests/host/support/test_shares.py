import pytest

from synloom import SynloomError
from synloom.host.api import load_job
from synloom.host.devices.files import read_device
from synloom.host.studies.combinations import parse_values
from synloom.host.support.toml import parse_value

KEYS = [
    ("digits-pulse", "device.read_noise_share"),
    ("digits-pulse", "training.final_rate_share"),
    ("digits-pulse", "data.test_share"),
    ("digits-windowed", "device.failed_writes"),
    ("digits-windowed", "training.gamma"),
    ("xor", "device.cv"),
]


@pytest.mark.parametrize(("preset", "key"), KEYS)
def test_a_key_takes_both_spellings_and_refuses_a_bare_percentage(preset, key):
    table, name = key.split(".")
    experiment = load_job(preset, overrides={key: "7%"}).experiment
    assert getattr(getattr(experiment, table), name) == 0.07
    with pytest.raises(SynloomError, match=r"write 5% or 0\.05"):
        load_job(preset, overrides={key: 5})


def test_typed_percentages_are_numbers_and_other_text_stays():
    assert parse_values("0.5%,7 %,0.1") == [0.005, 0.07, 0.1]
    assert parse_value("[1%, 20%]") == [0.01, 0.2]
    assert (parse_value("doped 5%.csv"), parse_value('"5%"')) == ("doped 5%.csv", "5%")


def test_a_device_file_takes_shares_likewise(tmp_path):
    def read(value):
        (path := tmp_path / "d.toml").write_text(f'format=1\nkind="two-state"\nstuck_on = {value}')
        return read_device(path)[0]

    assert read('"7%"').stuck_on == 0.07
    for value, said in ("5", r"5% or 0\.05"), ("5%", 'quotes, as "5%"'), ('"150%"', "most 100%"):
        with pytest.raises(SynloomError, match=said):
            read(value)
