"""Real measurements, and files in laboratories' layouts."""

import pytest

from synloom import Device, SynloomError

pytestmark = pytest.mark.data


@pytest.fixture
def fit(data_folder):
    return lambda pattern, **options: Device.fit(
        *sorted(data_folder.glob(f"devices/*/{pattern}")), **options
    )


@pytest.mark.parametrize(
    "pattern, options",
    [
        ("two_columns.csv", {}),
        ("five_cycles_*", {}),
        ("drain_current_*", {"read_voltage": -0.1}),
        ("drain_current_*", {"read_voltage": 0.1}),
        ("mirrored_*", {"unit": "S"}),
        ("potentiation_only.csv", {}),
    ],
)
def test_layouts(fit, pattern, options):
    device = fit(pattern, **options)
    assert (device.g_min, device.g_max) == pytest.approx((2e-6, 40e-6), abs=2e-7)
    assert (device.pulses_up, device.nonlinearity_up) == (64, pytest.approx(2, abs=0.05))
    down = (None, None) if "only" in pattern else (64, pytest.approx(3.5, abs=0.05))
    assert (device.pulses_down, device.nonlinearity_down) == down
    assert device.write_noise == 0
    if options:
        assert fit(pattern).g_max is None


def test_loop_and_sweep(fit):
    loop = fit("gv_loop.csv")
    assert (loop.kind, loop.scans, loop.cv) == ("loop", 20, pytest.approx(0.05, rel=0.05))
    with pytest.raises(SynloomError, match="I–V sweep"):
        fit("iv_sweep.csv")
    assert fit("gv_loop.csv", kind="pulse").stepped_pulses


def test_crosssim_ramps(fit):
    device = fit("crosssim_*set.csv", read_voltage=0.1)
    assert (device.ramps_up, device.ramps_down) == (39, 40)
    assert 184 <= device.pulses_up <= 191 and 148 <= device.pulses_down <= 152
    assert (device.g_min, device.g_max) == pytest.approx((1.61e-3, 2.48e-3), rel=0.01)
    assert device.nonlinearity_up < -0.5 and device.residual_max < 0.03


def test_crosssim_tables(fit):
    device = fit("crosssim_enode_*")
    assert (device.g_min, device.g_max) == pytest.approx((298e-6, 978e-6), rel=0.002)
    assert (device.pulses_up, device.pulses_down) == pytest.approx((218, 316), rel=0.015)


def test_the_states_of_a_device_with_fine_steps(fit):
    device = fit("crosssim_*set.csv")
    assert device.effective_states == 0 and device.distinct_states > 100


def test_aihwkit(fit):
    device = fit("aihwkit_*.csv")
    assert (device.pulses_up, device.pulses_down) == (999, 999)
    assert (device.g_max, device.on_off, device.model.energy_per_pulse()) == (None, None, None)
    assert (device.measured["low"], device.measured["high"]) == pytest.approx((-1, 1), abs=0.1)
    assert device.write_noise < 0.01 and device.residual_max < 0.03
