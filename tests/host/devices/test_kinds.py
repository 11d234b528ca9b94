"""Each sort of measurement gives its own device, or a question whose option settles it."""

import numpy as np
import pytest
from scipy.io import savemat
from scipy.signal import lfilter

from synloom import Device, SynloomError
from synloom.sim_models.pulse.device import emulate, progress

N = np.arange(65)
UP, DOWN = 1 + 9 * progress(N[:33] / 32, 2), 10 - 9 * progress(N[:33] / 32, 3)
SIGNS = np.repeat([1, -1], 32)
SOME = np.r_[0:8, 8:33:3]
TIMES = np.geomspace(1, 1e4, 30)


def noisy(values, share=0.003, seed=0):
    return values * np.random.default_rng(seed).normal(1, share, np.shape(values))


G = noisy(np.r_[UP, DOWN[1:]])


def check(device, g_max=10e-6):
    assert (device.pulses_up, device.pulses_down) == (32, 32)
    assert (device.nonlinearity_up, device.nonlinearity_down) == pytest.approx((2, 3), abs=0.1)
    assert (device.g_max or 0, device.on_off) == pytest.approx((g_max or 0, 10), rel=0.03)


@pytest.mark.parametrize(
    "heading, reads, g_max",
    [
        ("Memristance", 1e6 / G, None),
        ("Résistance", 1e6 / G, None),
        ("1/R", G, None),
        ("G/G0", G, None),
        ("I_sd (A)", G / 1e9, None),
        ("I at 100 mV (uA)", G / 10, 10e-6),
        ("G at t=1s (uS)", G, 10e-6),
        ("log10 G (S)", np.log10(G) - 6, 10e-6),
        ("R (ohm)", [f"{r:.1f}k" for r in 1e3 / G], 10e-6),
        ("G (uS)", np.where(np.isin(N, (10, 40)), 0, G), 10e-6),
    ],
)
def test_headings(table, heading, reads, g_max):
    check(Device.fit(table(f"Pulse,{heading}", N, reads)), g_max)


@pytest.mark.parametrize(
    "header, columns, options",
    [
        ("Pulse,Impedance", (N, 1e6 / G), {"unit": "ohm"}),
        ("", (N, 1e3 / G), {"unit": "kohm"}),
        ("Pulse,log G (S)", (N, np.log10(G) - 6), {"log": 10}),
        ("Pulse,G (S)", (N, np.log10(G) - 6), {"log": 10}),
        ("Pulse,G x 1e6 (S)", (N, G), {"unit": "uS"}),
        ("Pulse,LTP (uS),LTD (uS)", (SOME / 32, G[SOME], G[32 + SOME]), {"pulses": 32}),
        ("Time (s),I at 1 V (uA)", (N / 2, G), {"kind": "pulse"}),
    ],
)
def test_the_option_that_a_question_names_settles_it(table, header, columns, options):
    path = table(header, *columns)
    with pytest.raises(SynloomError, match=f"--{next(iter(options))}"):
        Device.fit(path)
    check(Device.fit(path, **options))


def test_numbers_and_times_give_the_order(table):
    shuffled = np.random.default_rng(0).permutation(64)
    stamps = [f"2024-01-31 10:{n // 60:02}:{n % 60:02}" for n in N]
    for header, *columns in (
        ("Pulse,G (uS)", N[::-1], G[::-1]),
        ("Timestamp,G (uS)", stamps[::-1], G[::-1]),
        ("Time (s),V (V),G (uS)", shuffled / 2, SIGNS[shuffled], G[1:][shuffled]),
        ("Pulse,Mode,G (uS)", N[:33].repeat(2), ["LTP", "LTD"] * 33, np.c_[G[:33], G[32:]].ravel()),
    ):
        check(Device.fit(table(header, *columns)))


def test_arrays_an_analyser_and_a_title_above_one_column(tmp_path, table):
    np.save(tmp_path / "a.npy", np.c_[N, G / 1e6])
    savemat(tmp_path / "a.mat", {"data": {"ltp": G[:33] / 1e6, "ltd": G[32:] / 1e6}})
    for name in "a.npy", "a.mat":
        check(Device.fit(tmp_path / name, unit="S"))
    check(Device.fit(table("SetupTitle,Demo\nDataName,Pulse,G", ["DataValue"] * 65, N, G / 1e6)))
    check(Device.fit(table("# probe station 2\nSynaptic weight\nuS", G)))


def test_digitised_curves_without_headers_whose_pulse_numbers_go_on(table):
    at = SOME + 0.2 * np.sin(SOME * np.pi / 32)
    up = table("", at, np.interp(at, N, G) / 1e6, name="LTP.csv")
    down = table("", 32 + at, np.interp(32 + at, N, G) / 1e6, name="LTD.csv")
    check(Device.fit(up, down, unit="S"))


def test_a_digitisers_x_and_y(table):
    check(Device.fit(table("LTP,,LTD,\nX,Y,X,Y", SOME, G[SOME], 32 + SOME, G[32 + SOME])), None)


def test_the_on_off_ratio_of_a_device_that_spans_decades():
    reads = noisy(10 ** (4 * np.r_[0:1:100j, 1:0:100j]), 0.05, 1)
    assert Device.fit(reads, unit="nS").on_off == pytest.approx(1e4, rel=0.3)


def test_growing_pulses(table):
    growth = np.tile(np.linspace(2, 4, 32), 2)
    for header, *columns in (
        ("Vg pulse (V),G (uS)", SIGNS * growth, G[1:]),
        ("V (V),Pulse width (us),G (uS)", SIGNS, 10**growth, G[1:]),
    ):
        check(device := Device.fit(table(header, *columns)))
        assert device.model.stepped_pulses
    assert not Device.fit(table("V (V),G (uS)", noisy(SIGNS, 0.01), G[1:])).stepped_pulses


def test_marked_polarity_outranks_the_slope_after_a_reset(table):
    reads = noisy(np.tile(np.r_[UP[1:], np.ones(32)], 5))
    device = Device.fit(table("V (V),G (uS)", np.tile(SIGNS, 5), reads))
    assert (device.ramps_up, device.ramps_down, device.pulses_down) == (5, 5, 1)
    assert device.model.one_pulse_reset and device.on_off == pytest.approx(10, rel=0.02)
    assert Device.from_parameters(8, one_pulse_reset=True).model.one_pulse_reset


def test_three_levels_are_not_two_states(table):
    volts, reads = np.tile([1, 1, -1, -1], 50), noisy(np.tile([128, 200, 81, 10], 50))
    device = Device.fit(table("V (V),G (uS)", volts, reads))
    assert (device.pulses_up, device.pulses_down) == (2, 2)
    assert device.on_off == pytest.approx(20, rel=0.02)


def test_one_switch_is_no_ramp(table):
    reads = noisy(np.repeat([4, 100, 4], [16, 32, 16]), 0.03)
    path = table("V (V),G (uS)", SIGNS, reads)
    with pytest.raises(SynloomError, match="--kind two-state"):
        Device.fit(path)
    assert Device.fit(path, kind="two-state").on_off == pytest.approx(25, rel=0.05)


def test_endurance_in_a_file_for_each_state(table):
    on, off = noisy(np.full(20, 2e3), 0.05), noisy(np.repeat([2e5, 2e3], [15, 5]), 0.1, 1)
    files = [
        table("Cycle,R (ohm)", N[1:21], r, name=n) for r, n in ((on, "LRS.csv"), (off, "HRS.csv"))
    ]
    model = Device.fit(*files).model
    assert (model.g_off, model.g_on) == pytest.approx((5e-6, 500e-6), rel=0.06)
    assert model.failed_writes == 0.125 and model.off_spread_share == pytest.approx(0.1, rel=0.5)


@pytest.mark.parametrize("spike", [0, 5])
@pytest.mark.parametrize("marked", [False, True])
def test_a_trace_gives_one_read_a_pulse(table, spike, marked):
    on = np.r_[np.zeros(20), np.kron(SIGNS, N[:20] < 5), np.zeros(200)]
    levels = np.r_[UP, DOWN[1:]].repeat([20] * 64 + [220])
    columns = {
        "Time (s)": np.arange(len(on)) / 20,
        "Vg (V)": on,
        "I (nA)": noisy(levels + spike * on),
    }
    if not marked:
        del columns["Vg (V)"]
    check(Device.fit(table(",".join(columns), *columns.values())), None)


@pytest.mark.parametrize("tau, dark", [(0.3, 0), (5, 0), (5, 600), (20, 600)])
def test_a_volatile_response_is_refused_with_its_time_constant(table, tau, dark):
    light = np.r_[np.zeros(20), np.tile(N[:20] < 5, 30), np.zeros(dark)]
    current = noisy(1 + lfilter([0.3], [1, -np.exp(-0.05 / tau)], light))
    with pytest.raises(SynloomError, match=f"volatile.*time constant of {tau} s"):
        Device.fit(table("Time (s),Current (nA)", np.arange(len(light)) / 20, current))


@pytest.mark.parametrize(
    "kept, law",
    [
        (TIMES**-0.08, (0.08, 0)),
        (np.exp(-TIMES / 3000), (0, 3000)),
        (1 + 0 * TIMES, (0, 0)),
    ],
)
def test_retention_goes_into_the_device_and_its_file(table, tmp_path, kept, law):
    log = table("Time (h),R (kohm)", TIMES / 3600, 1e3 / noisy(1 + 9 * kept), name="log.csv")
    with pytest.raises(SynloomError, match="shows drift and not pulses"):
        Device.fit(log)
    fitted = Device.fit(table("Pulse,G (uS)", N, G), log)
    fitted.save(tmp_path / "d.toml")
    device = Device.load(tmp_path / "d.toml")
    check(device)
    model = device.model
    assert (model.drift_exponent or 0, model.relaxation_seconds or 0) == pytest.approx(
        law, rel=0.05
    )
    assert device.notes == fitted.notes and "Retention" in device.notes[-1]


def test_a_device_at_its_top_joins_a_depression_that_starts_lower():
    down = np.r_[9.78, 9.75, 9.75 - 8.75 * progress(N[1:30] / 29, -1)]
    model = Device.fit({"LTP (uS)": UP, "LTD (uS)": down}).model
    assert emulate(model, [-1] * 30, 1.0)[0, -1] < 0.08


def test_no_end_lies_beyond_the_reads():
    reads = noisy(1 + 11.6 * np.r_[progress(N / 64, 9) ** 0.5, 1 - progress(N[1:] / 64, 4)], 0.01)
    assert Device.fit(reads, unit="uS").on_off <= reads.max() / reads.min() * (1 + 1e-9)


def test_heavy_read_noise_stays_in_the_device(measure, table):
    device = Device.fit(
        table("V (V),G (uS)", np.tile(SIGNS.repeat(2), 5), 80 + measure(cycles=5, read=0.25)[1:])
    )
    assert device.model.read_noise_share == pytest.approx(0.25, rel=0.15)
    assert (device.pulses_up, device.distinct_states < 4) == (64, True)


def test_the_plot_shows_the_reads_in_the_order_measured(measure):
    reads = measure(cycles=3)
    shown = Device.fit(reads, unit="uS").plot().figure.axes[0].lines[0].get_xydata()
    assert 1e6 * shown[np.unique(shown[:, 0], return_index=True)[1], 1] == pytest.approx(
        reads, abs=1e-4
    )


def test_a_refusal_plots_the_reads_and_saves_no_device(refusal, table, tmp_path):
    path = table("V (V),G (uS)", np.tile(SIGNS, 5), noisy(np.full(320, 50), 0.01))
    for option, name in ("--plot", "why.svg"), ("--out", "d.toml"):
        assert "do not follow the pulses" in refusal("device", "fit", path, option, tmp_path / name)
    assert {file.name for file in tmp_path.iterdir()} == {"reads.csv", "why.svg", "d.reads.svg"}


SWEEP = np.r_[1:50, 50:0:-1] / 25
REFUSED = {
    "I–V sweep": ("V,I,R", SWEEP, SWEEP**2 / 1e6, 1e6 / SWEEP),
    "times of a retention test": ("", 60 * N[:33], UP / 1e6),
    "drift and not pulses": ("Time,R (ohm)", [f"10:{n:02}:00" for n in N[:33]], 1e6 / UP),
    "cannot be read without a guess": ("Date,G (uS)", [f"0{n}/02/2024" for n in N[1:9]], UP[:8]),
    "does not mark its pulses": (
        "Time (s),LTP (nA)",
        np.arange(660) / 20,
        noisy(UP.repeat(20), 0.03),
    ),
    "do not follow the depressing pulses": ("V (V),G (uS)", SIGNS, noisy(np.r_[UP[1:], [10] * 32])),
    "changes by under 2%": ("Pulse,G (uS)", N, 1000 + G),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_what_gives_no_device_is_refused_by_name(table, fault):
    with pytest.raises(SynloomError, match=fault):
        Device.fit(table(*REFUSED[fault]))
