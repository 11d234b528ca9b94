"""Run an export's test set with nothing but its folder, Verilator and Python's own library.

    synloom export RUN --out FOLDER
    python examples/use_an_export.py FOLDER

All that it knows of the engine comes from the folder's JSON. It prints the labels, or else the
results, as JSON, and fails if any result is not the golden one.
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

HARNESS = """
module harness;
  reg clk = 0, rst = 1, offering = 0, is_beat = 0;
  reg [{bits}:0] offer = 0, word;
  wire control_ready, samples_ready, results_valid, busy;
  wire [{result_bits}:0] result;
  localparam STDIN = 32'h8000_0000;
  integer kind, cycles = 0;
  {name} engine (
    .clk(clk), .rst(rst), .busy(busy), .readback_ready(1'b1),
    .control_valid(offering && !is_beat), .control_ready(control_ready),
    .samples_valid(offering && is_beat), .samples_ready(samples_ready),
    .results_valid(results_valid), .results_ready(1'b1), {fields});
  always #5 clk = ~clk;
  always @(posedge clk) begin
    cycles <= cycles + 1;
    rst <= cycles < 8;
    if (!rst && results_valid) $display("result %h", result);
    if (!rst && (!offering || (is_beat ? samples_ready : control_ready))) begin
      if ($fscanf(STDIN, "%d %h", kind, word) != 2) $finish;
      {{offering, is_beat, offer}} <= {{1'b1, kind[0], word}};
    end
  end
endmodule
"""


class Export:
    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        (path,) = self.folder.glob("*.json")
        self.sheet = json.loads(path.read_text("utf-8"))

    def rows(self, file):
        with (self.folder / file).open() as table:
            return [list(map(int, row)) for row in list(csv.reader(table))[1:]]

    def operations(self, space, file, word_bytes=1):
        """Select a space, and write a file's words to it."""
        words = [int(word, 16) for word in (self.folder / file).read_text().split()]
        data = b"".join(word.to_bytes(word_bytes, "little") for word in words)
        control = self.sheet["control"]
        return [pack(control, [space, 0]), *(pack(control, [byte, 1]) for byte in data)]

    def loading(self, settings):
        """The operations that load the state and one set of settings."""
        sheet = self.sheet
        found = self.operations(sheet["counters"]["space"], sheet["counters"]["file"])
        for region in sheet["regions"]:
            found += self.operations(region["space"], region["file"], region["word_bytes"])
        file = sheet["settings"]["sets"][settings]["file"]
        return found + self.operations(sheet["settings"]["space"], file)

    def samples(self):
        """The test set: for each sample, the elements of its fields in order."""
        test = self.sheet["test"]
        if test["samples"]:
            return self.rows(test["samples"])
        scalars = [0] * (len(self.sheet["sample"]["fields"]) - 1)
        return [scalars + self.coded(row[2:]) for row in self.rows(test["features"])]

    def coded(self, features):
        coding, count = self.sheet["coding"], self.sheet["sample"]["fields"][-1]["count"]
        if coding["kind"] == "table":
            return [coding["table"][feature] for feature in features]
        if coding["kind"] == "planes":
            pairs = zip(coding["levels"], features, strict=True)
            lit = [level * (feature >= coding["threshold"]) for level, feature in pairs]
            return [max(lit[k::count]) for k in range(count)]
        pairs = zip(coding["sources"], coding["thresholds"], strict=True)
        if coding["kind"] == "threshold":
            return [int(source >= 0 and features[source] >= least) for source, least in pairs]
        height, width = coding["height"], coding["width"]

        def darker(source):
            ys = [min(max(source // width + n, 0), height - 1) for n in range(-2, 3)]
            xs = [min(max(source % width + n, 0), width - 1) for n in range(-2, 3)]
            return sum(features[y * width + x] for y in ys for x in xs) - 25 * features[source]

        return [int(source >= 0 and darker(source) > 25 * least) for source, least in pairs]

    def beats(self, sample):
        beat = self.sheet["beat"]
        if not self.sheet["sample"]["vector"]:
            return [pack(beat, sample)]
        count, lanes = self.sheet["sample"]["fields"][-1]["count"], beat["lanes"]
        scalars, vector = sample[:-count], sample[-count:]
        if lanes:
            parts = [(vector + [0] * lanes)[n : n + lanes] for n in range(0, count, lanes)]
        else:
            parts = [[n, value] for n, value in enumerate(vector) if value or n == count - 1]
        return [pack(beat, [*scalars, *part, part is parts[-1]]) for part in parts]

    def labels(self, results):
        classifier, places = self.sheet["classifier"], elements(self.sheet["result"])
        wanted = [field["name"] == classifier["scores_field"] for field, _ in places]
        flat = [x for result in results for x, keep in zip(result, wanted, strict=True) if keep]
        size = classifier["scores"]
        rows = (flat[n : n + size] for n in range(0, len(flat), size))
        return [int(row[0] > 0) if size == 1 else row.index(max(row)) for row in rows]


def elements(record):
    """The field and the lowest bit of each element."""
    if "elements" not in record:
        record["elements"] = [
            (field, field["offset"] + n * field["width"])
            for field in record["fields"]
            for n in range(field["count"] or 1)
        ]
    return record["elements"]


def pack(record, values):
    pairs = zip(elements(record), values, strict=True)
    return sum(value % (1 << field["width"]) << offset for (field, offset), value in pairs)


def unpack(record, word):
    values = []
    for field, offset in elements(record):
        sign = field["signed"] << (field["width"] - 1)
        values.append(((word >> offset) % (1 << field["width"]) ^ sign) - sign)
    return values


def compile_harness(export, scratch):
    sheet, links = export.sheet, []
    ports = (
        ("control", "control", "offer"),
        ("samples", "beat", "offer"),
        ("results", "result", "result"),
    )
    for stream, record, wire in ports:
        for field in sheet[record]["fields"]:
            bits = f"{field['offset']} +: {field['width'] * (field['count'] or 1)}"
            links.append(f".{stream}_{field['name']}({wire}[{bits}])")
    sizes = {"bits": max(sheet["beat"]["bits"], 10), "result_bits": sheet["result"]["bits"] - 1}
    text = HARNESS.format(name=sheet["name"], fields=", ".join(links), **sizes)
    (scratch / "harness.v").write_text(text)
    command = ["verilator", "--binary", "-Wno-lint", "--top-module", "harness", "harness.v"]
    design = export.folder / f"{sheet['name']}.v"
    subprocess.run([*command, design], cwd=scratch, check=True, stdout=subprocess.DEVNULL)


def run_pass(export, settings, samples, scratch):
    """The closing select is taken only once the engine is idle, so no result is left behind."""
    lines = [f"0 {operation:x}" for operation in export.loading(settings)]
    lines += [f"1 {beat:x}" for sample in samples for beat in export.beats(sample)]
    commands = "\n".join([*lines, "0 0\n"])
    output = subprocess.check_output([scratch / "obj_dir/Vharness"], input=commands, text=True)
    words = (int(line.split()[1], 16) for line in output.splitlines() if line.startswith("result "))
    return [unpack(export.sheet["result"], word) for word in words]


if __name__ == "__main__":
    export = Export(sys.argv[1])
    with tempfile.TemporaryDirectory() as name:
        compile_harness(export, Path(name))
        records = export.samples()
        for settings in export.sheet["test"]["passes"]:
            records = run_pass(export, settings, records, Path(name))
    if records != export.rows(export.sheet["test"]["results"]):
        sys.exit("FAIL: the results are not the golden ones")
    print(json.dumps(export.labels(records) if export.sheet["classifier"] else records))
