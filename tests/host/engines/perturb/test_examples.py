"""The examples that put the controller in front of an analog array."""

import runpy
from pathlib import Path

import numpy as np
from amaranth.sim import Simulator
from amaranth_boards.icebreaker import ICEBreakerPlatform

EXAMPLES = Path(__file__).parents[4] / "examples"


def test_the_controller_teaches_xor_to_an_analog_model(capsys):
    outputs = runpy.run_path(str(EXAMPLES / "analog_array.py"))["outputs"]
    assert "converged" in capsys.readouterr().out
    assert np.square(outputs - [-1, 1, 1, -1]).sum() < 0.15


def test_pulses_and_patterns_reach_the_icebreakers_pins():
    example = runpy.run_path(str(EXAMPLES / "analog_pins.py"))
    plan = ICEBreakerPlatform().build(example["Top"](), do_build=False, debug_verilog=False)
    assert plan.files["top.pcf"].count("set_io analog") == 24

    trainer, pulses, patterns = example["XorTrainer"](1, 1), [], []

    async def array(ctx):
        """Outputs that are right from the start: −1 V is code 64, and 1 V code 192."""
        ctx.set(trainer.button, 1)
        for _ in range(1500):
            await ctx.tick()
            address = ctx.get(trainer.address)
            if ctx.get(trainer.write):
                pulses.append((address, ctx.get(trainer.dac) * 6 / 255 - 2.5))
            if ctx.get(trainer.convert):
                patterns.append(address)
                ctx.set(trainer.adc, 192 if address in (1, 2) else 64)
            if ctx.get(trainer.green):
                break
        assert ctx.get(trainer.green)

    simulator = Simulator(trainer)
    simulator.add_clock(1 / 12e6)
    simulator.add_testbench(array)
    simulator.run()
    devices, volts = np.array(pulses[:52]).reshape(26, 2, 2).T
    assert (devices == np.arange(26)).all()
    assert np.allclose(volts[0], -2, atol=0.02)
    assert 1.8 < volts[1].min() < volts[1].max() < 2.62
    assert patterns == [0, 1, 2, 3] * 2
