"""Each family's PLL, against its vendor's limits, for every clock that a board offers."""

import inspect
import re

import pytest
from amaranth import ClockDomain, Fragment, Module
from apycula import gowin_pll

from synloom.boards.catalogue import platforms
from synloom.boards.clocks import crystal, drive_clock, nearest_pll
from synloom.boards.table import find_board
from synloom.boards.tools import run
from synloom.sim_models.errors import SynloomError


def ice40(p, mhz):
    compared = mhz / (p["DIVR"] + 1)
    vco = compared * (p["DIVF"] + 1)
    assert 10 <= compared <= 133 and 533 <= vco <= 1066 and 16 <= vco / 2 ** p["DIVQ"] <= 275
    assert p["DIVR"] < 16 and p["DIVF"] < 128 and 1 <= p["DIVQ"] <= 6
    return vco / 2 ** p["DIVQ"]


def ecp5(p, mhz):
    compared = mhz / p["CLKI_DIV"]
    vco = compared * p["CLKFB_DIV"] * p["CLKOP_DIV"]
    assert 10 <= compared <= 400 and 400 <= vco <= 800 and 3.125 <= vco / p["CLKOS_DIV"] <= 400
    assert max(p["CLKOP_DIV"], p["CLKOS_DIV"]) <= 128
    return vco / p["CLKOS_DIV"]


def gowin(p, mhz):
    table = inspect.getsource(gowin_pll)
    entry = table[
        table.index('"GW1NR-9 C6/I5": {' if "GW1" in p["DEVICE"] else '"GW2A-18 C8/I7": {') :
    ]
    limit = {key: float(x) for key, x in re.findall(r'"(\w+)": ([\d.]+)', entry.partition("}")[0])}
    compared = mhz / (p["IDIV_SEL"] + 1)
    out = compared * (p["FBDIV_SEL"] + 1)
    for name, value in ("pfd", compared), ("vco", out * p["ODIV_SEL"]), ("clkout", out):
        assert limit[f"{name}_min"] <= value <= limit[f"{name}_max"]
    assert max(p["IDIV_SEL"], p["FBDIV_SEL"]) < 64
    return out


def mmcm(p, mhz):
    compared = mhz / p["DIVCLK_DIVIDE"]
    vco = compared * p["CLKFBOUT_MULT_F"]
    assert 10 <= compared <= 450 and 600 <= vco <= 1200 and 2 <= p["CLKFBOUT_MULT_F"] <= 64
    assert p["CLKOUT0_DIVIDE_F"] <= 128 and 1000 / p["CLKIN1_PERIOD"] == pytest.approx(mhz, 1e-3)
    return vco / p["CLKOUT0_DIVIDE_F"]


OUTPUT = {"iCE40": ice40, "ECP5": ecp5, "Gowin": gowin, "Xilinx 7-series": mmcm}


def one_board_for_each_crystal():
    found = {}
    for name in platforms():
        try:
            board = find_board(name)
            clock = crystal(board.new_platform())
        except SynloomError:
            continue
        if clock and board.family.name in OUTPUT and board.resources.luts > 2000:
            series = board.resources.luts if board.family.name == "Gowin" else 0
            found[board.family.name, clock.clock.frequency, series] = board
    return found.values()


@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
def test_every_pll_is_within_its_limits_and_gives_the_clock_that_is_reported():
    checked = set()
    for board in one_board_for_each_crystal():
        platform, family = board.new_platform(), board.family
        clock = crystal(platform)
        pad, mhz = platform.request(clock.name, clock.number, dir="-"), clock.clock.frequency / 1e6
        offered = {}
        for pll in family.plls(clock.clock.frequency, platform):
            offered.setdefault(round(pll.hz), pll)
        for pll in list(offered.values())[:: 1 + len(offered) // 150]:
            m = Module()
            m.domains.sync = ClockDomain()
            drive_clock(m, platform, family, pad, pll)
            given = Fragment.get(m.submodules.pll, None).parameters
            assert OUTPUT[family.name](given, mhz) == pytest.approx(pll.hz / 1e6)
            checked.add(family.name)
        assert all(
            pll.compared_hz >= (3e6 if family.name == "Gowin" else 10e6) for pll in offered.values()
        )
    assert checked == set(OUTPUT)


def pll_of(name, mhz, **options):
    board = find_board(name)
    return nearest_pll(board.family, board.new_platform(), mhz, **options)


@pytest.mark.parametrize("mhz", [24, 30, 48, 71])
def test_ice40_dividers_agree_with_icepll(mhz, tmp_path):
    printed = run("yowasp-icepll", ["-i", "12", "-o", str(mhz)], tmp_path)
    r, f, q = (int(re.search(rf"{name}: +(\d+)", printed)[1]) for name in ("DIVR", "DIVF", "DIVQ"))
    pll = pll_of("icebreaker", mhz)
    assert (pll.pre, pll.feedback, pll.post) == (r + 1, f + 1, 2**q)


def test_a_lowered_ecp5_clock_does_not_take_ecpplls_slow_phase_detector(tmp_path):
    printed = run("yowasp-ecppll", ["-i", "25", "-o", "68.75"], tmp_path)
    assert 25 / int(re.search(r"Refclk divisor: (\d+)", printed)[1]) < 10
    pll = pll_of("ulx3s-85f", 68.75)
    assert (pll.hz, pll.compared_hz) == (68.75e6, 25e6)


def test_a_crystal_below_the_plls_range_is_used_as_it_is():
    assert pll_of("supercon19badge", 75) is None
    with pytest.raises(SynloomError, match="try --clock 8"):
        pll_of("supercon19badge", 75, insist=True)


def test_without_a_pll_a_lower_clock_is_a_half():
    assert [pll_of("de10-lite", mhz).hz for mhz in (50, 40)] == [50e6, 25e6]
