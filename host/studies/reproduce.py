"""The four papers' results beside ours."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from ...driver.machine import Progress, no_progress
from ...sim_models.errors import SynloomError
from ..api import check
from ..engines.loading import load_experiment
from ..runs.experiment import Experiment
from ..runs.folder import REPORT, holding, save_report
from ..runs.identity import resolved, short_hash, versions
from ..runs.job import Row
from ..support.page import Page, Table
from ..support.sections import suggestion
from ..support.statistics import mean_interval
from .claims import Claim, Paper, Run
from .combinations import Point
from .points import Study
from .workers import Failure, run_tasks

PAPERS = ("kim2019", "ueda2014", "wen2014", "seo2018")
RESULTS = "results.csv"
QUICK_SEEDS = 2

LEGEND = (
    "Ours is the mean ± the standard deviation over the seeds, from the golden model. A reading "
    "is “as printed” where the paper gives the set-up, “guessed” where gaps were filled without "
    "regard to the published figure, and “fitted” where they were chosen to meet it; a fitted "
    "match is no independent confirmation."
)


class NotRunError(Exception):
    """A run that a result needs has failed, for this reason."""


@dataclass
class Reproduction:
    """A row for each result; ``report`` is the HTML page."""

    papers: dict[str, Paper]
    rows: list[Row]
    quick: bool
    report: Path

    @property
    def complete(self) -> bool:
        """Whether every published result ran, and every sample that ran on RTL matched."""
        return all(
            row.get("match") is not False and not (row["criterion"] and row["error"])
            for row in self.rows
        )

    @property
    def figures(self) -> Row:
        return {"quick": self.quick, "report": str(self.report), "results": self.rows}

    def tables(self, paper: str) -> Iterator[tuple[str, Table]]:
        """The paper's own results, and then ours alone."""
        judged = {"Published": "published", "Ours": "ours", "Seeds": "seeds", "Reading": "reading"}
        judged |= {"Criterion": "criterion", "Reproduced": "reproduced"}
        beyond = {"Ours": "ours", "Seeds": "seeds", "For comparison": "published"}
        for title, columns in ("The paper's results", judged), ("Beyond the paper", beyond):
            columns = {"Result": "result"} | columns | {"RTL sample": "rtl"}
            own = [row for row in self.rows if row["paper"] == paper]
            rows = [row for row in own if bool(row["criterion"]) == (title != "Beyond the paper")]
            used = {name: key for name, key in columns.items() if any(r.get(key) for r in rows)}
            yield title, Table(list(used), [[row[key] for key in used.values()] for row in rows])


def reproduce(
    paper: str | None = None,
    *,
    out: str | PathLike[str] = "reproduction",
    overwrite: bool = False,
    on: str = "golden",
    quick: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Reproduction:
    """Measure every result of one paper, or of all. ``out`` keeps each run as it ends."""
    papers, folder = chosen_papers(paper), Path(out)
    claims = [(name, item) for name, found in papers.items() for item in found.claims]
    runs = [item.run for _, item in claims] + [r for found in papers.values() for r in found.runs]
    points = [point for run in runs for point in _points(run, quick)]
    spread = partial(run_tasks, workers=workers, scheduler=scheduler)
    with holding(folder):
        plan = {"target": [on, None], "points": [point.name for point in points]}
        study = Study(folder, plan, [RESULTS], overwrite)
        done = study.collect(points, None, {"on": "golden"}, spread, progress)
        outcomes = partial(_outcomes, done, quick)
        rows = [{"paper": name} | _judged(item, outcomes) for name, item in claims]
        if on != "golden":
            samples = [resolved(_experiment(item.run, 1, True)) for _, item in claims]
            tasks = {short_hash(raw): partial(_sample, raw, on) for raw in samples}
            advance, verdicts = progress(f"samples on {on}", len(tasks)), {}
            for name, verdict in spread(tasks):
                verdicts[name] = verdict
                advance(1)
            for row, raw in zip(rows, samples, strict=True):
                row |= _sampled(verdicts[short_hash(raw)], bool(row["error"]))
        found = Reproduction(papers, rows, quick, folder / REPORT)
        if study.replaces and not study.done:
            raise SynloomError(
                f"every run failed, so {folder} was left as it is: {rows[0]['error']}"
            )
        study.finish()
        Table.of(rows).save(folder / RESULTS)
        save_report(folder, _page(found, outcomes))
    return found


def chosen_papers(choice: str | None) -> dict[str, Paper]:
    """By name, first author or engine."""
    papers = {name: import_module(f".{name}", __package__).PAPER for name in PAPERS}
    if choice is None:
        return papers
    for name, paper in papers.items():
        if choice.lower().replace("-", "") in (name, name[:-4], paper.engine):
            return {name: paper}
    raise SynloomError(f"there is no paper {choice}: {suggestion(choice, PAPERS)}")


def _experiment(run: Run, seed: int, brief: bool) -> Experiment:
    split = {"data.split_seed": seed} if run.splits else {}
    experiment = load_experiment(run.preset, {**run.overrides, **split}, seed=seed)
    return load_experiment(experiment, {**experiment.BRIEF, **run.shorter}) if brief else experiment


def _points(run: Run, quick: bool) -> list[Point]:
    seeds = range(1, 1 + (min(run.seeds, QUICK_SEEDS) if quick else run.seeds))
    return [Point({}, seed, resolved(_experiment(run, seed, quick))) for seed in seeds]


def _outcomes(done: Mapping[str, Any], quick: bool, run: Run) -> list[Row]:
    outcomes = [done[point.name] for point in _points(run, quick)]
    for outcome in outcomes:
        if isinstance(outcome, Failure):
            raise NotRunError(outcome.message)
    return outcomes


def _judged(item: Claim, outcomes: Any) -> Row:
    row: Row = {"result": item.result, "published": item.published, "reading": item.reading}
    row |= {"criterion": item.criterion, "ours": "not run", "reproduced": "", "seeds": None}
    row |= dict.fromkeys(("mean", "deviation", "ci_low", "ci_high", "error"))
    try:
        values = item.values(outcomes)
    except NotRunError as error:
        return row | {"error": str(error)}
    if not values:
        return row | {"ours": "none", "reproduced": "no" if item.within else ""}
    ours = mean_interval(values)
    spread = "" if ours.deviation is None else f" ± {item.form.format(ours.deviation)}"
    return row | {
        "ours": item.form.format(ours.mean) + spread,
        "reproduced": item.verdict(ours),
        "seeds": ours.count if ours.count > 1 else None,
        "mean": ours.mean,
        "deviation": ours.deviation,
        "ci_low": ours.low,
        "ci_high": ours.high,
    }


def _sample(raw: Row, on: str) -> Row:
    verdict = check(raw, on=on)
    said = f"{verdict.compared:,} values match" if verdict else f"DIFFERS: {verdict.difference}"
    return {"match": verdict.match, "compared": verdict.compared, "rtl": said}


def _sampled(verdict: Any, not_run: bool) -> Row:
    if not isinstance(verdict, Failure):
        return dict(verdict)
    if not_run:
        return {"match": None, "compared": 0, "rtl": "not run"}
    return {"match": False, "compared": 0, "rtl": f"FAILED: {verdict.message}"}


def _page(found: Reproduction, outcomes: Any) -> Page:
    page = Page("Synloom: the papers' results beside ours")
    if found.quick:
        page.text("This was a quick run, cut far too short for its figures to mean anything.")
    verdicts = [row for row in found.rows if row["criterion"]]
    met = [row for row in verdicts if row["reproduced"] == "yes"]
    fitted = sum(row["reading"] == "fitted" for row in met)
    page.text(
        f"{len(met)} of {len(verdicts)} results reproduce, {fitted} of them on a fitted reading."
    )
    page.text(LEGEND)
    for name, paper in found.papers.items():
        page.heading(f"{paper.title}: the {paper.engine} engine")
        for reading in paper.readings:
            page.text(reading)
        for title, table in found.tables(name):
            page.heading(title, 3)
            page.table(table)
        for error in dict.fromkeys(r["error"] for r in found.rows if r["paper"] == name):
            if error:
                page.text(f"Not run: {error}")
        with suppress(NotRunError):
            for plot in paper.plots(outcomes):
                page.plot(plot)
    page.text(", ".join(f"{name} {number}" for name, number in versions().items()))
    return page
