"""An array on a SCPI source-meter and a switch matrix. It needs `pip install pyvisa`.

    synloom run xor --array examples/scpi_array.py:ScpiArray --device my_loop.csv --out first

Matrix channel 101 + n joins the source-meter to device n, and 201 to the network's output.
Channels 301 and 302 join the first input to −1 V or to +1 V, and 303 and 304 the second. The
source-meter's commands are those of a Keithley 2400. Change these to suit your bench.
"""

import time
from contextlib import contextmanager

import pyvisa

METER, MATRIX = "GPIB0::24::INSTR", "GPIB0::7::INSTR"
PULSE_SECONDS, COMPLIANCE_AMPERES = 0.001, 1e-4


class ScpiArray:
    def __init__(self, library=""):
        manager = pyvisa.ResourceManager(library)
        self.meter, self.matrix = (
            manager.open_resource(name, read_termination="\n", write_termination="\n")
            for name in (METER, MATRIX)
        )
        self.send(self.meter, ":OUTP OFF", f":SENS:CURR:PROT {COMPLIANCE_AMPERES:.6f}")
        self.send(self.meter, ':SENS:FUNC "VOLT"', ":FORM:ELEM VOLT")
        self.send(self.matrix, ":ROUT:OPEN:ALL")

    def send(self, instrument, *commands):
        """Asking for errors also waits until the commands are done."""
        for command in commands:
            instrument.write(command)
        if int((error := instrument.query(":SYST:ERR?")).split(",")[0]):
            raise RuntimeError(f"{instrument.resource_name} reports {error}")

    @contextmanager
    def joined(self, *channels):
        """The output is on only while the switches are closed, and off whatever happens."""
        try:
            self.send(self.matrix, *(f":ROUT:CLOS (@{channel})" for channel in channels))
            self.send(self.meter, ":OUTP ON")
            yield
        finally:
            self.send(self.meter, ":OUTP OFF")
            self.send(self.matrix, ":ROUT:OPEN:ALL")

    def pulse(self, device, volts):
        """The host times it, so the bus adds to its length."""
        self.send(self.meter, ":SOUR:FUNC VOLT", f":SOUR:VOLT {volts:.4f}")
        with self.joined(101 + device):
            time.sleep(PULSE_SECONDS)

    def measure(self, inputs):
        self.send(self.meter, ":SOUR:FUNC CURR", ":SOUR:CURR 0")
        with self.joined(201, *(301 + 2 * n + int(volts > 0) for n, volts in enumerate(inputs))):
            return [float(self.meter.query(":READ?"))]
