"""The examples that put the controller in front of an instrument, and of a circuit simulator."""

from pathlib import Path

import numpy as np
import pytest

import synloom

BENCH = f"{Path(__file__).with_name('instruments.yaml')}@sim"


def test_ngspice_solves_an_array_that_learns_xor(example):
    array = example("spice_array")["SpiceArray"]()
    assert synloom.run("xor", array=array)["converged"] == 1
    outputs = [array.measure((a, b))[0] for a in (-1, 1) for b in (-1, 1)]
    assert outputs == pytest.approx([-1, 1, 1, -1], abs=0.32)


def test_a_source_meter_and_a_matrix_take_every_command(example, tmp_path):
    """The simulated meter reads a constant, and both instruments refuse what they do not know."""
    array, sent = example("scpi_array")["ScpiArray"](BENCH), []
    send = array.send
    array.send = lambda to, *commands: (sent.extend(commands), send(to, *commands))
    result = synloom.run("xor", array=array, overrides={"training.loops": 1})
    assert result["converged"] == 0 and result["final_error"] == 4.25
    heights = [float(c.split()[1]) for c in sent if c.startswith(":SOUR:VOLT")]
    channels = [int(c[-4:-1]) - 101 for c in sent if c.startswith(":ROUT:CLOS (@1")]
    assert np.allclose(heights, result.outputs["pulse_volts"], atol=1e-4)
    assert channels == result.outputs["pulse_device"].tolist()
    with pytest.raises(RuntimeError, match="-113"):
        array.pulse(900, 1.0)
    assert array.meter.query(":OUTP?") == "OFF"
