"""The perturb engine on arbitrary tables, patterns, settings and state, through every mode."""

from synloom.sim_models.perturb.shape import Kind, Mode

from .values import any_values


def every_mode(session, design, random, rounds, trials=3, loops=3):
    """Gives the ways in which trials ended."""
    shape, layout, ends = design.shape, design.layout, set()
    for turn in range(rounds):
        settings = {field.name: any_values(random, field) for field in layout.settings}
        low, start, high = sorted(random.integers(shape.levels, size=3))
        settings |= {
            "low": low,
            "high": high,
            "start_low": start,
            "start_span": random.integers(high - start + 1),
            "last_row": random.integers(shape.rows),
            "loops": random.integers(loops + 1) if turn else loops,
            "restart": random.integers(3),
            "goal": random.integers(1 << 20) if turn else 0,
            "variation": random.integers(13 * shape.levels // 4),
            "trace": 2 - turn % 3,
        }
        for region in layout.regions:
            values = any_values(random, region.element, region.shape)
            if region.name == "table" and turn % 4 < 3:
                values.sort(axis=1)
            session.write(region.name, values)
        for mode in Mode.CLASSIFY, Mode.RESUME, Mode.TRIAL, Mode.KEEP, Mode.CLASSIFY:
            count = trials if mode == Mode.TRIAL else 3 if mode == Mode.CLASSIFY else 1
            session.configure(**settings | {"mode": mode})
            fields = layout.sample.fields
            samples = {f.name: any_values(random, f, (count, f.count or 1)) for f in fields}
            results = session.process(samples | {"key": samples["key"][:, 0]})
            ends |= set(results["flags"][results["kind"] == Kind.REPORT])
            if mode in (Mode.RESUME, Mode.KEEP):
                session.state()
    return ends
