"""``Bench``, as the manual shows it."""

import re
from pathlib import Path

import pytest

from synloom.rtl.blocks.mixer import Mixer
from synloom.sim_models.errors import GatewareError, SynloomError
from synloom.testbench.bench import Bench
from synloom.testbench.vectors import Step


def test_the_page_on_blocks_runs():
    page = (Path(__file__).parents[2] / "docs/blocks.md").read_text("utf-8")
    parts = re.findall(r"(?s)```python\n(.*?)```", page)
    assert len(parts) == 4
    exec("\n".join(parts), {})


def test_a_mistyped_name_is_refused_with_those_that_exist():
    with Bench(Mixer()) as bench:
        for arguments, words in (
            ({"send": {"in": [0]}}, "no input stream in: the component has i$"),
            ({"until": {"i": 1}}, "no output stream i: the component has o$"),
            ({"hold": {"key": 1}}, "no input key: the component has i__payload"),
            ({"send": {"i": [{"kee": 1}]}}, "no field kee: the component has index, key, tag"),
        ):
            with pytest.raises(SynloomError, match=words):
                bench.exchange(**arguments)
        with pytest.raises(SynloomError, match=r"no port o_valid: .* o__valid"):
            bench.peek("o_valid")
        assert len(bench.exchange({"i": [0]}, {"o": 1})["o"]) == 1


@pytest.mark.parametrize("check", ["see", "sums"])
def test_a_plain_output_is_checked(check):
    with Bench(Mixer()) as bench:
        bench.play([Step(linger=2, **{check: {"o__valid": 0}})])
        with pytest.raises(GatewareError, match="is right"):
            bench.play([Step(linger=2, **{check: {"o__valid": 1}})])
