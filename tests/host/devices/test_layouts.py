"""The ways in which laboratories lay out one and the same pulse measurement."""

import numpy as np
import pandas
import pytest

from synloom import Device, SynloomError

N = np.arange(129)


def is_true(device, siemens=True, estimated=False, pulses=(64, 64)):
    assert (device.pulses_up, device.pulses_down) == pulses
    assert (device.nonlinearity_up, device.nonlinearity_down) == pytest.approx((2, 3.5), abs=0.2)
    ends = pytest.approx((2e-6, 40e-6), abs=5e-7) if siemens else (None, None)
    assert (device.g_min, device.g_max) == ends
    assert device.pulses_estimated == estimated
    return device.write_noise < 0.003 and device.residual_max < 0.02


@pytest.mark.parametrize(
    "header, convert, options",
    [
        ("Conductance (µS)", lambda g: g, {}),
        ("CONDUCTANCE (MS)", lambda g: g / 1e3, {}),
        ("conductance (s)", lambda g: g / 1e6, {}),
        ("G_nS", lambda g: g * 1e3, {}),
        ("G [1e-6 S]", lambda g: g, {}),
        ("R (kΩ)", lambda g: 1e3 / g, {}),
        ("Resistance / MOhm", lambda g: 1 / g, {}),
        ("Id (uA)", lambda g: -g / 5, {"read_voltage": 0.2}),
        ("Current", lambda g: g / 5e6, {"read_voltage": -0.2}),
        ("", lambda g: g, {"unit": "uS"}),
        ("G (nS)", lambda g: g, {"unit": "µS"}),
        ("G", lambda g: [f"{x} uS" for x in g], {}),
    ],
)
def test_units(measure, table, header, convert, options):
    assert is_true(Device.fit(table(header, convert(measure())), **options), estimated=True)


@pytest.mark.parametrize("header", ["", "G", "Device A", "Current (uA)", "G (a.u.)"])
def test_no_unit_is_assumed(measure, table, header):
    device = Device.fit(table(header, measure()))
    assert is_true(device, siemens=False, estimated=True)
    assert device.on_off == pytest.approx(20, rel=0.15)


def test_normalised_reads_have_no_on_off_ratio(measure):
    device = Device.fit((measure() - 2) / 38)
    assert is_true(device, siemens=False, estimated=True) and device.on_off is None


def test_turns_that_the_file_marks_are_exact(measure, table):
    g, ones = measure(), np.ones(64)
    volts = np.r_[0, 1.5 * ones, -1.2 * ones]
    words = ["LTP"] * 64 + ["LTD"] * 64
    for header, *columns in (
        ("Pulse,Voltage (V),G (uS)", N, volts, g),
        ("Pulse,V (V),G (uS)", N[1:], -volts[1:], g[1:]),
        ("G (uS),Mode", g[1:], words),
        ("G (uS),Mode", g, ["LTP", *words]),
        ("Pulse,G (uS)", [*N[:65], *N[:65]], [*g[:65], *g[64:]]),
        ("Pulse,G (uS)", [*N[1:65], *N[1:65]], g[1:]),
        ("n,Potentiation (uS),n,Depression (uS)", N[:65], g[:65], N[64:], g[64:]),
        ("Up,,Down,\nn,G (uS),n,G (uS)", N[:65], g[:65], N[:65], g[64:][::-1]),
        ("Time (s),Temperature (K),ltd (uS),ltp (uS)", N[:65] / 8, 300 + g[:65], g[64:], g[:65]),
    ):
        assert is_true(Device.fit(table(header, *columns))), header
    for reads in g, g[1:]:
        assert is_true(Device.fit(reads, unit="uS", pulses=64))


def test_a_read_voltage_in_the_table(measure, table):
    path = table("Vds (V),Id (uA)", np.full(129, 0.5), measure() / 2)
    assert is_true(Device.fit(path), estimated=True)


def test_cycles_in_one_column(measure, table):
    g = measure((50, 80), cycles=6)
    cycle = np.r_[0, np.arange(780) // 130]
    for device in (
        Device.fit(g, unit="uS"),
        Device.fit(g[:-40], unit="uS"),
        Device.fit(g[50:], unit="uS"),
        Device.fit(table("Cycle,G (uS)", cycle, g)),
    ):
        assert is_true(device, estimated=True, pulses=(50, 80))


def test_uneven_pulse_numbers(measure, table):
    g, at = measure(read=0.002), np.array([0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 40, 48, 64])
    assert is_true(Device.fit(table("Pulse,LTP (uS),LTD (uS)", at, g[at], g[64 + at])))
    assert is_true(Device.fit(table("", at, g[at], g[64 + at]), unit="uS"))


def test_a_column_for_each_ramp_with_ragged_ends(measure, table):
    runs = [measure(seed=seed) for seed in range(5)]
    header = ",".join(f"Cycle {n}" for n in range(5))
    cuts = [0, 0, 9, 0, 20]
    up = table(header, *(g[: 65 - c] for g, c in zip(runs, cuts, strict=True)), name="a.csv")
    down = table(header, *(g[64:] for g in runs), name="b.csv")
    device = Device.fit(down, up, unit="uS")
    assert is_true(device) and (device.ramps_up, device.variation) == (5, 0)


def test_a_column_for_each_device(measure, table):
    gains = 1 + 0.1 * np.array([-1.3, -0.9, -0.2, 0.2, 0.9, 1.3])
    columns = [2 + (measure(seed=seed) - 2) * gain for seed, gain in enumerate(gains)]
    path = table(",".join(f"Device {n} (uS)" for n in range(6)), *columns)
    device = Device.fit(path)
    assert is_true(device, estimated=True)
    assert device.variation == pytest.approx(0.1, abs=0.015)
    assert Device.fit(path, ramps="cycles").variation == 0


def test_workbooks(measure, tmp_path):
    g, path = measure(), tmp_path / "book.xlsx"
    with pandas.ExcelWriter(path) as book:
        rows = pandas.DataFrame([g[:65], g[64:]], ["LTP (uS)", "LTD (uS)"])
        rows.to_excel(book, sheet_name="rows")
        pandas.DataFrame({"mean": g[:65], "spread": g[:65] ** 2}).to_excel(book, sheet_name="set")
        pandas.DataFrame({"mean": g[64:], "spread": g[:65]}).to_excel(book, sheet_name="reset")
    for options, remedy in (
        ({}, "--sheet"),
        ({"sheet": "rows"}, "--transpose"),
        ({"sheet": "set,reset"}, "--columns"),
    ):
        with pytest.raises(SynloomError, match=remedy):
            Device.fit(path, **options)
    assert is_true(Device.fit(path, sheet=1, transpose=True))
    assert is_true(Device.fit(path, sheet="set,reset", columns="mean", unit="uS"))


def test_two_rising_files_are_not_guessed(measure, table):
    g = measure()
    files = table("", g[:65], name="a.csv"), table("", g[64:][::-1], name="b.csv")
    with pytest.raises(SynloomError, match="both rise: give --directions"):
        Device.fit(*files)
    assert is_true(Device.fit(*files, directions="up,down", unit="uS"))
    assert Device.fit(*files, directions="up,up").pulses_down is None
    with pytest.raises(SynloomError, match="holds only depression"):
        Device.fit(table("", g[64:][::-1], name="cell_down.csv"))
    assert Device.fit(table("B,C,D", g[:65], g[:65], g[:65])).ramps_up == 3


def test_resistances_without_a_unit_are_not_turned_round(measure, table):
    g = measure()
    path = table("LTP,LTD", 1e6 / g[:65], 1e6 / g[64:])
    with pytest.raises(SynloomError, match=r"named as potentiation but falls.*--unit ohm"):
        Device.fit(path)
    assert is_true(Device.fit(path, unit="ohm"))


def test_glitches_are_left_out_and_reported(measure, table):
    g = measure()
    g[20], g[90] = 400, 9.9e37
    device = Device.fit(table("G (uS)", g))
    assert is_true(device, estimated=True)
    assert "line 22: a lone spike" in " ".join(device.notes)


def test_the_same_device_however_the_file_was_saved(measure, table):
    path = table("Pulse,Conductance (µS)", N, measure())
    clean, text = Device.fit(path), path.read_text("utf-8")
    european = text.replace(",", ";").replace(".", ",")
    for content in (
        european.encode("cp1252"),
        text.encode("utf-8-sig"),
        european.replace(";", "\t").encode("utf-16"),
        f"Wafer 3, die B7\n{text}".encode(),
        text.replace("\n", "\n\n").encode(),
        text.upper().encode(),
        text.lower().encode(),
    ):
        path.write_bytes(content)
        device = Device.fit(path)
        assert device.figures == clean.figures
        assert np.array_equal(device.model.steps, clean.model.steps)


def test_blank_rows_are_not_pulses(measure, table):
    path = table("G (uS)", measure())
    path.write_text(path.read_text().replace("\n", "\n\n", 40))
    assert is_true(Device.fit(path), estimated=True)


SWEEP = np.r_[0:50, 50:-50:-1, -50:1] / 50
RAMP = np.r_[1:3:40j, -1:-3:40j].round(3)
REFUSED = {
    "is empty": ("", [""]),
    "is constant": ("G (uS)", np.full(50, 2.5)),
    "constant within its noise": ("G", 5 + np.random.default_rng(0).normal(0, 0.1, 80)),
    'line 4: column "G" holds "open"': ("G", [1.5, 2.5, "open", 3.5, 4.5]),
    r"line \d+: this is an I–V sweep": ("Voltage (V),Current (A)", SWEEP, SWEEP**3 / 1e6),
    "I–V sweep": ("", SWEEP, SWEEP**3 / 1e6),
    "amplitude varies": ("Pulse,Amplitude (V),G (uS)", N[:40], RAMP[39::-1], 5 + RAMP[:40]),
    "holds only depression": ("G (uS)", 40 / (2.5 + N)),
    "differ too much in size": ("", N**1.5, 1e-6 * (70 - abs(N - 64.5))),
    "only counts the rows": ("", N),
    "line 4: pulse number 1 comes twice": ("Pulse,G", [0, 1, 1, 2, 3], [1.5, 2.5, 2.6, 3.5, 4.1]),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_what_is_no_pulse_curve_is_refused_by_name(table, fault):
    with pytest.raises(SynloomError, match=rf"reads\.csv.*{fault}"):
        Device.fit(table(*REFUSED[fault]))


@pytest.mark.parametrize("heading", ["Temperature (K)", "RH (%)", "strain"])
def test_reads_that_follow_a_condition_are_a_question(heading):
    sweep = np.r_[np.arange(41), np.arange(39, -1, -1)]
    noise = np.random.default_rng(0).normal(0, 0.05, (2, 81))
    with pytest.raises(SynloomError, match="may be its cause"):
        Device.fit({heading: 30.0 + sweep, "G (uS)": 2 + sweep + noise[0]})
    assert Device.fit({heading: 30 + noise[1], "G (uS)": 2 + sweep + noise[0]}).pulses_up == 40
