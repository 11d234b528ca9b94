"""What an export's folder holds, and that its bench can fail."""

import json
import re
import subprocess
from contextlib import closing

import numpy as np
import pytest

import synloom
from stress.designs import DESIGNS
from stress.export_mutation import list_faults, survivors
from stress.planting import planted
from synloom.host.api import load_job
from synloom.host.runs.export import sheet, tables
from synloom.host.runs.runner import check_job
from synloom.rtl.binary import paper, writer
from synloom.rtl.link.protocol import LinkBuild
from synloom.rtl.shell import Shell
from synloom.testbench import verilator
from synloom.testbench.verilog import Verilog
from synloom.testbench.virtual_board import VirtualBoard


def make(folder, *arguments):
    return subprocess.run(["make", "-s", *arguments], cwd=folder, capture_output=True, text=True)


@pytest.fixture
def export(cli, tmp_path):
    def run(*arguments):
        cli("export", *arguments, "--name", "t", "--out", tmp_path / "t", "--overwrite")
        return tmp_path / "t"

    return run


@pytest.mark.parametrize("name", DESIGNS)
def test_every_port_field_and_axis_has_its_meaning_and_every_state_its_name(name):
    design = DESIGNS[name]
    layout = design.layout
    fields = [*layout.settings, *layout.counter_fields, *(r.element for r in layout.regions)]
    assert layout.about and [field.name for field in fields if not field.meaning] == []
    assert all(len(region.axes) == len(region.shape) for region in layout.regions)
    for component in Shell(design.core()), *(make() for make in design.blocks().values()):
        ports = sheet.module(component, verilog := Verilog(component, "t"))["ports"]
        assert not re.search(r"_state\w* <= \d|signature_", verilog.text)
        assert [port["name"] for port in ports if not port["meaning"]] == [], component


@pytest.mark.parametrize("name", DESIGNS)
def test_the_memory_map_leads_to_each_element(name):
    for region in DESIGNS[name].layout.regions:
        axes, places = sheet.region(region)["axes"], 0
        for axis in axes:
            formula = tables.place([axis | {"name": "i"}])
            for word, sign in ("×", "*"), ("div", "//"), ("mod", "%"):
                formula = formula.replace(word, sign)
            index = np.arange(axis["size"])
            term = eval(formula, {"i": index, "offsets": axis.get("offsets")}) + 0 * index
            places = np.add.outer(places, term)
        assert np.array_equal(region.placement().ravel()[places.ravel()], range(places.size))


def test_a_signed_port_is_declared_so(export):
    text = (export("zvn", "--block", "neuron") / "t.v").read_text("utf-8")
    assert re.search(r"input  wire signed \[\d+:0\] i_payload,", text)


def test_the_verilog_reads_like_its_source(export):
    text = (export("zvn", "--link", "uart") / "t.v").read_text("utf-8")
    assert "// Draws a sample's two rows and its write vector" in text
    assert re.search(r"localparam \[2:0\] FIND_BUCKET = ", text) and "fsm_state <= SCALE;" in text
    assert "if (outside >= first) begin" in text
    assert not re.search(r"\b(n\d+|signal(_\d+)?) <=|\\|\binitial\s", re.sub("//.*", "", text))
    top, *others = re.findall(r"(?m)^module (\w+)", text)
    assert top == "t" and all(re.search(rf"(?m)^  {module} ", text) for module in others)


@pytest.mark.parametrize("block", [[], ["--block", "row-writer"]])
def test_the_bench_finds_a_rival_row_that_is_one_off(export, monkeypatch, block):
    faulty = planted(writer.RowWriter, "outside >= first", "outside > first")
    monkeypatch.setattr(paper, "RowWriter", faulty)
    done = make(export("digits-binary", *block), "check")
    assert done.returncode and "FAIL" in done.stdout and "PASS" not in done.stdout


def test_a_bench_kills_faults_in_the_netlist(export):
    folder = export("digits-binary", "--block", "cell-array")
    faults = list_faults(folder, 20, 1)
    assert len(faults) == 20 and len(survivors(folder, faults)) <= 2


def test_a_saved_runs_bench_is_of_its_state_and_grows_as_asked(export, no_plots, tmp_path):
    result = synloom.run("zvn", out=tmp_path / "run")

    def checked(*options):
        done = make(export(tmp_path / "run", *options), "check", "SEED=5")
        return [int(n) for n in re.match(r"PASS: (\d+) values in (\d+)", done.stdout).groups()]

    usual = checked()
    assert checked("--limit", 30)[0] > usual[0] and checked("--epochs", 2)[1] > usual[1]
    facts = json.loads((tmp_path / "t/t.json").read_text("utf-8"))
    assert facts["trained"] and facts["classifier"]["accuracy"] == result.accuracy
    assert facts["counters"]["values"]["step"] == result.state.counters["step"] > 0
    assert "PASS" in make(tmp_path / "t", "check", "SIM=verilator").stdout


def test_any_name_and_folder_will_do(cli, tmp_path):
    cli("export", "zvn", "--bus", "wishbone", "--name", "busy", "--out", out := tmp_path / "a b")
    done = make(out, "lint", "check")
    assert (done.returncode, done.stdout.count("PASS")) == (0, 2), done.stderr


def test_the_serial_top_level_talks_to_the_host(export):
    folder = export("zvn", "--link", "uart", "--clock", 12, "--baud", 1_000_000)
    assert make(folder, "lint", "check").stdout.startswith("PASS")
    harness = """
        module top(input clk, rst, rx, output tx, busy, output [4:0] violation);
          t t(.clk(clk), .rst(rst), .rx(rx), .tx(tx));
          assign {busy, violation} = 6'b100000;
        endmodule
    """
    sources = {"t.v": (folder / "t.v").read_text("utf-8") + harness}
    script = "read_verilog t.v; hierarchy -top top; proc -norom; flatten; opt_clean; memory_collect"
    library = verilator.compile_library(sources, script, "board_loop.cc")
    job = load_job("zvn", epochs=2)
    with closing(VirtualBoard(library, LinkBuild(12_000_000, 1_000_000))) as board:
        assert check_job(job, board.driver(job.design())).match


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("zvn --name module", "a keyword of Verilog"),
        ("zvn --name logic", "a keyword of Verilog"),
        ("zvn --name busy", "one of its ports"),
        ("zvn --block mixer --bus wishbone", "leave out --block"),
        ("zvn --link uart --bus wishbone", "leave out --bus"),
        ("zvn --clock 12", "belong to --link uart"),
        ("zvn --link uart --clock 1 --baud 1000000", "too fast"),
        ("zvn --block mixer --epochs 0", "give 1 or more"),
        ("empty", "holds no saved run"),
        ("run --seed 3", "--seed cannot change the saved run"),
        ("run --set training.gamma=0.1", "--set cannot change the saved run"),
        ("run --out run --overwrite", "never replaces an input"),
        ("xor", "both a preset and a saved run"),
    ],
)
def test_what_cannot_be_exported_is_refused(refusal, no_plots, tmp_path, monkeypatch, line, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    for folder in "run", "xor":
        synloom.run("zvn", epochs=1, out=folder)
    assert words in refusal("export", *line.split())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty", "run", "xor"]
