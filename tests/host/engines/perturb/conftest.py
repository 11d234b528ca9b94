import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[4] / "examples"


@pytest.fixture(scope="session")
def example():
    return lambda name: runpy.run_path(str(EXAMPLES / f"{name}.py"))


@pytest.fixture(scope="session")
def watched(example):
    """The example's floating-point array, which notes its pulses and can be made to fail."""

    class Watched(example("analog_array")["AnalogArray"]):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self.pulses, self.calls, self.failures = [], 0, {}

        def fail(self):
            self.calls += 1
            failure = self.failures.get(self.calls)
            if isinstance(failure, BaseException):
                raise failure
            return failure

        def pulse(self, device, volts):
            self.fail()
            self.pulses.append((device, volts))
            super().pulse(device, volts)

        def measure(self, inputs):
            return self.fail() or super().measure(inputs)

    return Watched
