"""Plant single-bit faults in exported Verilog, and count those that the exported bench kills."""

import argparse
import json
import re
import resource
import subprocess
import tempfile
from pathlib import Path

from synloom.boards.tools import run, yosys
from synloom.host.api import load_job
from synloom.host.runs.export.benches import Length
from synloom.host.runs.export.folder import export_job

PRESETS = (
    *("digits-binary", "digits-windowed", "xor", "xor-paper"),
    *("denoise", "denoise-spiking", "digits-pulse", "stdp"),
)
LONGER = 8
PREPARE = """
    read_verilog t.v; hierarchy -top {top}; proc -norom; flatten -noscopeinfo
    opt_expr; opt_clean; opt -keepdc -fine; wreduce -keepdc; opt -keepdc -fine; opt_clean -purge
"""
SWITCH = """
  reg [15:0] mutant;
  initial if (!$value$plusargs("mutant=%d", mutant)) $fatal;
"""


def list_faults(folder, count, seed):
    """Yosys's commands, one for each. Clocks and the memories' own ports are left alone."""
    choose = f"mutate -list {4 * count} -seed {seed} -o faults.ys c:* t:$mem* %d"
    yosys(prepared(folder) + choose, folder)
    lines = (folder / "faults.ys").read_text().splitlines()
    return [line for line in lines if "-port CLK" not in line][:count]


def prepared(folder):
    return PREPARE.format(top=json.loads((folder / "t.json").read_text()).get("shell", "t"))


def survivors(folder, faults):
    """Those with which the bench still prints PASS. All are compiled in, and a switch picks one."""
    planted = [f"{fault} -ctrl mutant 16 {n}" for n, fault in enumerate(faults, 1)]
    end = "splitnets -driver; opt_clean -purge; memory_collect; write_verilog -noattr mutants.v"
    yosys("\n".join([prepared(folder), *planted, end]), folder)
    bench = (folder / "t_tb.v").read_text().replace("module t_tb;", f"module t_tb;{SWITCH}")
    (folder / "bench.v").write_text(bench.replace(".clk(clk)", ".clk(clk), .mutant(mutant)"))
    options = ["--binary", "-Wno-fatal", "-Wno-lint", "-Wno-style", "--top-module", "t_tb"]
    run("verilator", [*options, "-MAKEFLAGS", "OPT_FAST=-O1", "mutants.v", "bench.v"], folder)
    start = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    assert passes(folder, 0, 3600), "the bench fails with no fault"
    seconds = 1 + int(4 * (resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - start))
    return [fault for n, fault in enumerate(faults, 1) if passes(folder, n, seconds)]


def passes(folder, number, seconds):
    """Fault 0 is none. Registers and memories start at random, as Verilator has no x."""
    command = ["obj_dir/Vt_tb", f"+mutant={number}", "+verilator+rand+reset+2", "+verilator+seed+1"]

    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, preexec_fn=limit)
    return done.stdout.startswith("PASS")


def described(fault, folder):
    """Its kind and port, and the lines of Verilog that made its cell."""
    words = re.sub(r"mutate -mode | -module \S+| -src \S+| -cell \S+|\\", "", fault)
    text = (folder / "t.v").read_text().splitlines()
    lines = dict.fromkeys(text[int(n) - 1].strip() for n in re.findall(r"t\.v:(\d+)", fault))
    return f"{words}: {' … '.join(line for line in lines if not line.endswith(' ('))[:200]}"


def campaign(preset, block, count, seed, scratch):
    """Survivors meet a far longer bench from other seeds: those that it kills were missed."""
    job, other = load_job(preset), load_job(preset, seed=1000)
    usual = export_job(job, job.design(), block, scratch / "usual", "t")
    faults = list_faults(usual, count, seed)
    left = unseen = survivors(usual, faults)
    if left:
        length = Length(epochs=LONGER)
        long = export_job(other, job.design(), block, scratch / "long", "t", length=length)
        unseen = survivors(long, left)
    for fault in left:
        print(f"  {'unseen' if fault in unseen else 'MISSED'}: {described(fault, usual)}")
    return len(faults) - len(left), len(left) - len(unseen), len(unseen)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exports", nargs="*", default=PRESETS, help="PRESET[:engine,BLOCK,…]")
    parser.add_argument("--faults", type=int, default=100, help="for each export")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for name in arguments.exports:
        preset, _, only = name.partition(":")
        for part in only.split(",") if only else ["engine", *load_job(preset).design().blocks()]:
            with tempfile.TemporaryDirectory() as scratch:
                block = None if part == "engine" else part
                counts = campaign(preset, block, arguments.faults, arguments.seed, Path(scratch))
            print(
                "{}:{}: {} killed, {} missed, {} unseen".format(preset, part, *counts), flush=True
            )


if __name__ == "__main__":
    main()
