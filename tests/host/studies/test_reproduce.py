import csv
import json
import statistics

import pytest

import synloom
from synloom import SynloomError
from synloom.driver.machine import GoldenMachine
from synloom.host.studies import reproduce as module
from synloom.host.studies.claims import Claim, Paper, Run
from synloom.host.studies.reproduce import PAPERS, chosen_papers, reproduce
from synloom.host.support.page import Plot

LETTERS = Run("zvn", seeds=4)


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def download(name):
        raise SynloomError(f"{name} is not here")

    monkeypatch.setattr("synloom.host.data.named.download", download)


@pytest.fixture
def paper_of(monkeypatch):
    def use(*claims):
        paper = Paper("binary", "A paper", ["A reading."], claims, lambda outcomes: iter(()))
        monkeypatch.setattr(module, "chosen_papers", lambda choice: {"paper": paper})

    return use


def test_ours_is_measured_and_a_miss_is_shown(cli, paper_of, tmp_path):
    paper_of(
        Claim("met", LETTERS, "high", (0.5, 1), "fitted"),
        Claim("missed", LETTERS, "perfect", (1, 1), "guessed"),
        Claim("exceeded", LETTERS, "low", (0, 0.2), "as printed"),
        Claim("ours alone", Run("zvn", {"data.source": str(tmp_path / "absent")})),
    )
    printed = cli("reproduce", "--workers", 1, "--out", tmp_path)
    rows = list(csv.DictReader((tmp_path / "results.csv").read_text("utf-8").splitlines()))
    scores = [synloom.run("zvn", seed=seed).accuracy for seed in (1, 2, 3, 4)]
    assert float(rows[0]["mean"]) == pytest.approx(statistics.mean(scores))
    assert float(rows[0]["deviation"]) == pytest.approx(statistics.stdev(scores))
    assert [row["reproduced"] for row in rows] == ["yes", "no: lower", "no: higher", ""]
    assert "no: lower" in printed.stdout and "absent" in printed.stderr
    assert "1 of 3 results reproduce, 1 of them" in (tmp_path / "report.html").read_text("utf-8")


def test_a_published_result_that_cannot_run_fails_the_command(cli, paper_of, tmp_path):
    paper_of(Claim("result", Run("zvn", {"training.gamma": 1e-9}), "100%", (1, 1)))
    assert "not run" in cli("reproduce", "--workers", 1, "--out", tmp_path, status=1).stdout


def test_the_rtl_sample_can_fail(cli, paper_of, tmp_path, monkeypatch):
    paper_of(Claim("result", LETTERS))
    arguments = "reproduce", "--on", "rtl", "--workers", 1, "--json", "--out", tmp_path
    (row,) = json.loads(cli(*arguments).stdout)["results"]
    assert row["match"] and row["compared"] > 162
    read = GoldenMachine.read
    monkeypatch.setattr(GoldenMachine, "read", lambda self, region: read(self, region) ^ 1)
    (row,) = json.loads(cli(*arguments, status=1).stdout)["results"]
    assert "DIFFERS" in row["rtl"]


def test_papers_by_author_or_engine(refusal):
    assert list(chosen_papers("Ueda")) == list(chosen_papers("perturb")) == ["ueda2014"]
    assert "did you mean seo2018" in refusal("reproduce", "seo2019")


@pytest.mark.parametrize(
    "paper",
    [pytest.param(n, marks=[pytest.mark.data] * (n[:3] in ("kim", "seo"))) for n in PAPERS],
)
def test_every_published_result_and_plot_runs(paper, tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(Plot, "save", lambda plot, folder: drawn.append(plot) or b"")
    monkeypatch.setattr(module, "QUICK_SEEDS", 1)
    found = reproduce(paper, out=tmp_path, quick=True, workers=1)
    assert found.complete and len(drawn) >= 2
    verdicts = [row["reproduced"] for row in found.rows if row["criterion"]]
    assert set(verdicts) <= {"yes", "no", "no: lower", "no: higher"}
    # These hold even in a quick run of one seed.
    held = {"kim2019": [2], "ueda2014": range(6, 10), "wen2014": range(3), "seo2018": range(2, 6)}
    assert {verdicts[row] for row in held[paper]} == {"yes"}
