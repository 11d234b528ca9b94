"""The ways in which one table of numbers gets named, scaled, ordered and saved."""

import numpy as np
import openpyxl
from scipy.io import savemat

QUANTITIES = {
    "conductance": [
        "G",
        "Conductance",
        "conductance",
        "Cond.",
        "Gds",
        "Leitwert",
        "Synaptic weight",
    ],
    "resistance": ["R", "Resistance", "Memristance", "Résistance", "Widerstand", "R_read"],
    "current": ["I", "Current", "Id", "I_sd", "Ids", "PSC", "Read current", "Drain current"],
}
UNITS = {
    "conductance": {"S": 1, "mS": 1e-3, "uS": 1e-6, "µS": 1e-6, "nS": 1e-9},
    "resistance": {"ohm": 1, "Ω": 1, "Ohms": 1, "kΩ": 1e3, "kOhm": 1e3, "MΩ": 1e6},
    "current": {"A": 1, "uA": 1e-6, "µA": 1e-6, "nA": 1e-9},
}
FORMS = ["{} ({})", "{} [{}]", "{}({})", "{}/{}", "{}_{}"]
COUNTS = ["Pulse", "Pulse #", "Pulse number", "pulse_no", "No. of pulses", "N", "Pulses", "Index"]
AMPLITUDES = ["V_pulse (V)", "Pulse voltage (V)", "Vg (V)", "Amplitude (V)", "Vwrite [V]"]
TIMES = {"Time (s)": 1, "t [ms]": 1e-3, "time_s": 1, "Time/min": 60, "Elapsed time (sec)": 1}
WORDS = [("LTP", "LTD"), ("Potentiation", "Depression"), ("up", "down"), ("pot", "dep")]


class Bench:
    """One laboratory's habits. It gathers the ``files`` and ``options`` of one fit."""

    def __init__(self, random, folder, quantities=tuple(QUANTITIES)):
        self.random, self.folder, self.files, self.options = random, folder, [], {}
        self.quantity = self.pick(quantities)
        self.unit, self.scale = self.pick(UNITS[self.quantity].items())
        self.name, self.form = self.pick(QUANTITIES[self.quantity]), self.pick(FORMS)
        self.count, self.amplitude = self.pick(COUNTS), self.pick(AMPLITUDES)
        self.time, self.tick = self.pick(TIMES.items())
        self.words, self.polarity = self.pick(WORDS), self.pick([1, 1, -1])
        self.volts, self.siemens = self.pick([0.1, 0.2, -0.1]), self.quantity != "current"
        if not self.siemens and self.chance(0.5):
            self.options["read_voltage"], self.siemens = self.volts, True

    def pick(self, choices):
        return list(choices)[self.random.integers(len(choices))]

    def chance(self, share):
        return self.random.random() < share

    def reads(self, siemens, label=""):
        """A column of conductances in this laboratory's quantity and unit, with its heading."""
        values = {
            "conductance": siemens,
            "resistance": 1 / siemens,
            "current": siemens * self.volts,
        }
        name = self.form.format(f"{label} {self.name}".strip(), self.unit)
        return name, values[self.quantity] / self.scale

    def clock(self, seconds):
        return self.time, seconds / self.tick

    def save(self, *columns, name="cell", keyed=False):
        """If ``keyed``, the first column tells the order of the rows, which may then be any."""
        if keyed and self.chance(0.25):
            count = len(columns[0][1])
            order = self.random.permutation(count) if self.chance(0.3) else np.arange(count)[::-1]
            columns = [(title, np.asarray(values)[order]) for title, values in columns]
        if len(columns) == 2 and self.chance(0.15):
            columns = columns[::-1]
        plain = all(np.asarray(v).dtype.kind != "U" for _, v in columns)
        even = len({len(values) for _, values in columns}) == 1
        ways = ["text"] * 7 + ["xlsx"] + ["npz", "mat"] * plain + ["analyser"] * (plain and even)
        getattr(self, f"_{self.pick(ways)}")(self.folder / name, columns)

    def _rows(self, columns):
        digits = self.pick(["{:.6g}", "{:.5e}", "{:.6E}", "{!r}"])

        def cell(value):
            return (
                value
                if isinstance(value, str)
                else (digits if value % 1 else "{:.0f}").format(value)
            )

        cells = [[cell(value) for value in np.asarray(values).tolist()] for _, values in columns]
        return [[c[i] if i < len(c) else "" for c in cells] for i in range(max(map(len, cells)))]

    def _text(self, path, columns):
        separator = self.pick([",", ",", "\t", ";"])
        case = self.pick([str, str, str, str.lower, lambda name: name.upper().replace("Μ", "µ")])
        head = [[case(title) for title, _ in columns]]
        if self.chance(0.2) and any("(" in title for title in head[0]):
            parts = [title.rstrip(")").partition("(") for title in head[0]]
            head = [[part[0].strip() for part in parts], [part[2] for part in parts]]
        rows = self._rows(columns)
        if separator == ";" and self.chance(0.7):
            rows = [[cell.replace(".", ",") for cell in row] for row in rows]
        lines = [separator.join(row) for row in head + rows]
        lines = self.pick([[], [], ["Wafer 3 die B7", ""], ["# probe station 2"]]) + lines
        path = path.with_suffix(self.pick([".csv", ".txt", ".dat"]))
        end, encoding = self.pick(["\n", "\r\n"]), self.pick(["utf-8", "utf-8-sig", "utf-16"])
        path.write_bytes((end.join(lines) + end).encode(encoding))
        self.files.append(path)

    def _analyser(self, path, columns):
        lines = [
            "SetupTitle, Synapse",
            "TestParameter, Channel.Unit, SMU1, SMU2",
            "Dimension2, 1, 1",
        ]
        lines.append(", ".join(["DataName", *(title for title, _ in columns)]))
        lines += [", ".join(["DataValue", *row]) for row in self._rows(columns)]
        self.files.append(path.with_suffix(".csv"))
        self.files[-1].write_text("\n".join(lines) + "\n", "utf-8")

    def _xlsx(self, path, columns):
        book = openpyxl.Workbook()
        for number, (title, values) in enumerate(columns, 1):
            for row, value in enumerate([title, *np.asarray(values).tolist()], 1):
                book.active.cell(row, number, value)
        self.files.append(path.with_suffix(".xlsx"))
        book.save(self.files[-1])

    def _npz(self, path, columns):
        self.files.append(path.with_suffix(".npz"))
        np.savez(self.files[-1], **{_variable(title): values for title, values in columns})

    def _mat(self, path, columns):
        self.files.append(path.with_suffix(".mat"))
        savemat(self.files[-1], {_variable(title): values for title, values in columns})


def _variable(title):
    """A heading as a program would name it."""
    for old, new in ("µ", "u"), ("Ω", "ohm"), ("é", "e"), ("#", "no"):
        title = title.replace(old, new)
    return "_".join("".join(c if c.isalnum() else " " for c in title).split())
