"""Each function saves one sort of measurement of a device, and gives what is true of it."""

from dataclasses import replace

import numpy as np

from synloom.sim_models.pulse.device import progress

from .truth import Hysteresis, TwoStates


def _cycles(bench, truth, most=4):
    signs = truth.signs(bench.random.integers(1, most + 1), falls_first=bench.chance(0.15))
    return signs, truth.reads(bench.random, truth.states(bench.random, signs))


def _branches(bench, truth):
    reads = truth.reads(bench.random, truth.states(bench.random, truth.signs()))
    return reads[: truth.up + 1], reads[truth.up :]


def _ages(signs):
    """Each pulse's number within its ramp, from 1."""
    starts = np.flatnonzero(np.r_[True, np.diff(signs) != 0])
    return np.arange(len(signs)) - np.repeat(starts, np.diff(np.r_[starts, len(signs)])) + 1


def unmarked(bench, truth):
    _, reads = _cycles(bench, truth)
    if bench.chance(0.2):
        reads[bench.random.integers(3, 7)] = 1e-30  # a lost contact
    counts = [(bench.count, np.arange(len(reads)) + bench.pick([0, 1]))] * bench.chance(0.7)
    bench.save(*counts, bench.reads(reads), keyed=bool(counts))
    return truth


def marked(bench, truth):
    signs, reads = _cycles(bench, truth)
    marks = bench.pick(
        [
            (bench.amplitude, bench.polarity * np.where(signs > 0, 1.5, -1.2)),
            (bench.pick(["Mode", "Direction", "Phase"]), np.where(signs > 0, *bench.words)),
            ("Polarity", signs),
        ]
    )
    steps = np.arange(1, len(reads))
    keys = bench.pick([[], [(bench.count, steps)], [bench.clock(0.5 * steps)]])
    bench.save(*keys, marks, bench.reads(reads[1:]), keyed=bool(keys))
    return truth


def counted_again(bench, truth):
    signs, reads = _cycles(bench, truth)
    cycle = [("Cycle", np.arange(len(signs)) // (truth.up + truth.down) + 1)] * bench.chance(0.5)
    bench.save(*cycle, (bench.count, _ages(signs)), bench.reads(reads[1:]))
    return truth


def side_by_side(bench, truth):
    up, down = _branches(bench, truth)
    down = down[::-1] if bench.chance(0.2) else down
    both = [bench.reads(up, bench.words[0]), bench.reads(down, bench.words[1])]
    counts = [(bench.count, np.arange(max(len(up), len(down))))] * bench.chance(0.7)
    bench.save(*counts, *both[:: bench.pick([1, -1])], keyed=bool(counts) and len(up) == len(down))
    return truth


def two_files(bench, truth):
    for word, reads in zip(bench.words, _branches(bench, truth), strict=True):
        counts = bench.count, np.arange(len(reads))
        bench.save(counts, bench.reads(reads), name=f"cell_{word}", keyed=True)
    bench.files = bench.files[:: bench.pick([1, -1])]
    return truth


def column_a_cycle(bench, truth):
    truth = replace(truth, down=0)
    ramps = [_branches(bench, truth)[0] for _ in range(bench.random.integers(3, 9))]
    columns = [bench.reads(reads, f"Cycle {n}") for n, reads in enumerate(ramps, 1)]
    bench.save((bench.count, np.arange(truth.up + 1)), *columns, keyed=True)
    return truth


def digitised(bench, truth):
    truth = replace(truth, write=0.0)
    for word, count, nu in zip(
        bench.words, (truth.up, truth.down), (truth.nu_up, truth.nu_down), strict=True
    ):
        inner = (np.arange(1, 29) + bench.random.uniform(-0.4, 0.4, 28)) / 29
        at = np.r_[0, inner ** bench.pick([1, 1.5]), 1]
        states = progress(at, nu) if word == bench.words[0] else 1 - progress(at, nu)
        reads = bench.reads(truth.reads(bench.random, states))
        bench.save(("Pulse number", at * count), reads, name=f"figure_{word}", keyed=True)
    return truth


def stepped(bench, truth):
    signs, reads = _cycles(bench, truth, 3)
    growth = _ages(signs) / np.where(signs > 0, truth.up, truth.down)
    volts = bench.polarity * signs * (bench.pick([0.5, 2]) + 1.5 * growth)
    pulses = [(bench.amplitude, volts)]
    if bench.chance(0.3):
        pulses = [(bench.amplitude, 3.0 * signs), ("Pulse width (us)", 1 + 99 * growth)]
    counts = [(bench.count, np.arange(1, len(reads)))] * bench.chance(0.5)
    bench.save(*counts, *pulses, bench.reads(reads[1:]), keyed=bool(counts))
    return replace(truth, stepped=True)


def abrupt_reset(bench, truth):
    truth = replace(truth, down=1)
    signs = np.tile([1] * truth.up + [-1] * bench.pick([1, 5, truth.up]), 4)
    reads = truth.reads(bench.random, truth.states(bench.random, signs))
    bench.save((bench.amplitude, bench.polarity * 2.0 * signs), bench.reads(reads[1:]))
    return truth


def trace(bench, truth):
    """Many samples a pulse, of which some are taken while it is on."""
    truth = replace(truth, up=min(truth.up, 50), down=0, read=truth.read / 4)
    period, width = bench.pick([(10, 2), (20, 5), (25, 10), (40, 4)])
    states = truth.states(bench.random, truth.signs())
    phase = np.tile(np.arange(period), truth.up)
    before, after = states[:-1].repeat(period), states[1:].repeat(period)
    on = phase < width
    level = np.where(on, before + (after - before) * (phase + 1) / width, after)
    level += on * bench.pick([0, 0.1, 0.3])
    level, on = np.r_[np.zeros(period), level], np.r_[np.zeros(period), on]
    stimulus = bench.pick(
        [[], [("Light", on)], [("Laser power (mW)", 2.5 * on)], [("Vg (V)", 3 * on)]]
    )
    reads = bench.reads(truth.reads(bench.random, level))
    bench.save(bench.clock(0.05 * np.arange(len(on))), *stimulus, reads, keyed=True)
    return truth


def with_retention(bench, truth):
    two_files(bench, truth)
    times = bench.pick([np.geomspace(1, 1e4, 40), np.linspace(1, 3600, 60)])
    if bench.chance(0.5):
        truth = replace(truth, exponent=bench.random.uniform(0.03, 0.15))
        kept = times**-truth.exponent
    else:
        truth = replace(truth, relaxation=bench.random.uniform(1000, 5000))
        kept = np.exp(-times / truth.relaxation)
    reads = replace(truth, read=min(truth.read, 0.004)).reads(bench.random, kept)
    bench.save(
        bench.clock(times), bench.reads(reads), name=bench.pick(["retention", "log"]), keyed=True
    )
    if bench.chance(0.5):
        bench.options["retention"] = bench.files.pop()
    return truth


def endurance(bench, truth):
    random, count = bench.random, bench.pick([30, 100, 500])
    low, spread = truth.high / 10 ** random.uniform(1, 2.5), random.uniform(0.03, 0.2)
    fails = random.random((2, count)) < bench.pick([0, 0, 0.05, 0.12])
    on, off = np.where(fails, [[low], [truth.high]], [[truth.high], [low]])
    on, off = (reads * random.lognormal(0, spread, count) for reads in (on, off))
    names, cycles = bench.pick([("LRS", "HRS"), ("on", "off")]), ("Cycle", np.arange(1, count + 1))
    if bench.chance(0.4):
        bench.save(cycles, bench.reads(on), name=f"cell_{names[0]}", keyed=True)
        bench.save(cycles, bench.reads(off), name=f"cell_{names[1]}", keyed=True)
    elif bench.chance(0.6):
        bench.save(cycles, bench.reads(on, names[0]), bench.reads(off, names[1]), keyed=True)
    else:
        marks = bench.pick([("State", ["LRS", "HRS"]), (bench.amplitude, [2.0, -2.0])])
        bench.save((marks[0], marks[1] * count), bench.reads(np.c_[on, off].ravel()))
    return TwoStates(low, truth.high, spread, fails.mean())


def loop(bench, truth):
    random, scans = bench.random, bench.pick([2, 5, 10])
    sweep = np.linspace(-3, 3, bench.pick([21, 31, 61])).round(2)
    volts = np.tile(np.r_[sweep[1:], sweep[-2::-1]], scans)
    halves = random.uniform(0.6, 1.6), -random.uniform(0.6, 1.6)
    states = 1 / (1 + np.exp(-5 * (volts - np.tile(np.repeat(halves, len(sweep) - 1), scans))))
    bench.save((bench.amplitude, volts), bench.reads(truth.reads(random, states)))
    return Hysteresis(*halves, sweep[1] - sweep[0])


LAYOUTS = (
    *(unmarked, unmarked, marked, marked, counted_again, side_by_side, two_files, column_a_cycle),
    *(digitised, stepped, abrupt_reset, trace, with_retention, endurance, loop),
)


def no_response(bench, truth):
    """A resistor with noise, or a random walk, in the layouts of a device."""
    random, signs = bench.random, truth.signs(bench.pick([1, 1, 2, 5]))
    noise, walk = random.normal(size=(2, len(signs) + 1)) * 10 ** random.uniform(-3, -1.5)
    reads = truth.high * np.exp(bench.pick([noise, walk.cumsum(), walk.cumsum() + noise]))
    counts, way = (bench.count, np.arange(len(reads))), random.integers(4)
    if way == 0:
        bench.save((bench.amplitude, 1.0 * signs), bench.reads(reads[1:]))
    elif way == 1:
        bench.save(counts, bench.reads(reads))
    elif way == 2:
        bench.save((bench.count, _ages(signs)), bench.reads(reads[1:]))
    else:
        halves = reads[: truth.up + 1], reads[truth.up : truth.up + truth.down + 1]
        bench.save(*map(bench.reads, halves, bench.words))


def no_pulses(bench, truth):
    """A volatile response, a retention log alone, or an I–V sweep."""
    random, way = bench.random, bench.random.integers(3)
    if way == 0:
        period, flashes = bench.pick([10, 20, 40]), bench.pick([10, 20, 30])
        on = np.r_[np.zeros(period), np.tile(np.arange(period) < period // 4, flashes)]
        on = np.r_[on, np.zeros(bench.pick([0, len(on)]))]
        keep, level = np.exp(-1 / (period * random.uniform(0.3, 6))), [0.0]
        for lit in on[1:]:
            level.append(level[-1] * keep + lit)
        reads = replace(truth, read=truth.read / 4).reads(random, np.array(level) / max(level))
        light = [("Light", on)] * bench.chance(0.5)
        bench.save(bench.clock(0.05 * np.arange(len(on))), *light, bench.reads(reads))
    elif way == 1:
        times = bench.pick([np.geomspace(1, 1e4, 40), np.linspace(1, 3600, 200)])
        kept = bench.pick([times**-0.1, np.exp(-times / 2000), 1 - np.exp(-times / 2000)])
        bench.save(bench.clock(times), bench.reads(truth.reads(random, kept)), keyed=True)
    else:
        volts = np.r_[1:50, 50:0:-1, -1:-50:-1, -50:0] / 25
        states = np.cumsum(volts**3) / np.cumsum(volts**3).max()
        siemens = truth.reads(random, states)
        derived = [bench.reads(siemens)] * (bench.quantity != "current")
        bench.save((bench.pick(["V", "Voltage (V)"]), volts), ("I (A)", volts * siemens), *derived)
