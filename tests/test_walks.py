"""The manual's walks, run as they are written."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parent.parent / "docs"
RESULTS = {
    "device": ["digits with the plain rule", "What limits it most", "learning-curve.pdf"],
    "network": ["In floating point 96.22%", "; 1 y, ", "keeps what it learnt", "31536000"],
    "hardware": ["fmax", "PASS"],
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_walk_ends_in_its_result(name, tmp_path):
    page, printed = (DOCS / f"walk-{name}.md").read_text("utf-8"), ""
    for kind, text in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page):
        command = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}[kind]
        done = subprocess.run([*command, text], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        printed += done.stdout
    assert [words for words in RESULTS[name] if words not in printed] == [], printed
