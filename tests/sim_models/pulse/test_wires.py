"""The wire solver against a circuit simulator."""

import re
import subprocess

import numpy as np
import pytest

from synloom.sim_models.pulse import wires


def ngspice(siemens, ohms, volts, folder):
    """The current out of each column."""
    rows, columns = siemens.shape
    lines = ["crossbar"]
    for i in range(rows):
        lines.append(f"Vin{i} r{i}_0 0 {volts[i]}")
        for j in range(columns):
            lines.append(f"Rr{i}_{j} r{i}_{j} r{i}_{j + 1} {ohms}")
            lines.append(f"Rd{i}_{j} r{i}_{j + 1} c{i}_{j} {1 / siemens[i, j]}")
            lines.append(f"Rc{i}_{j} c{i}_{j} c{i + 1}_{j} {ohms}")
    lines += [f"Vout{j} c{rows}_{j} 0 0" for j in range(columns)]
    lines += [".control", "set numdgt=12", "op", *(f"print i(Vout{j})" for j in range(columns))]
    (folder / "array.cir").write_text("\n".join([*lines, "quit", ".endc", ".end"]))
    command = ["ngspice", "--batch", "--no-spiceinit", "array.cir"]
    text = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    return np.array(re.findall(r"i\(vout\d+\) = (\S+)", text), float)


@pytest.mark.parametrize("ohms", [2, 200])
def test_currents_are_those_of_ngspice(ohms, tmp_path):
    random = np.random.default_rng(ohms)
    siemens, volts = random.uniform(1e-5, 1e-4, (16, 12)), random.uniform(0, 0.2, 16)
    expected = ngspice(siemens, ohms, volts, tmp_path)
    assert volts @ wires.effective(siemens * ohms) / ohms == pytest.approx(
        expected, rel=1e-6, abs=0
    )
    assert (expected < 0.995 * volts @ siemens).all()
