"""Check every engine as an iCE40 and an ECP5 netlist; each takes a minute or so to compile.

python benchmarks/netlists.py [ENGINE...]
"""

import sys

import synloom
from synloom.boards.table import find_board
from synloom.host.api import load_job
from synloom.host.engines.loading import load_experiment
from synloom.host.engines.register import ENGINES, find_engine
from synloom.testbench.gates import netlist

NARROW = {"pulse": {"lanes": 2}, "perturb": {"cores": 1}, "cellular": {"stages": 1}}
CELLS = {"icebreaker": ("SB_RAM40_4K", "SB_MAC16"), "ulx3s-25f": ("DP16KD", "MULT18X18D")}

matches = []
for engine in sys.argv[1:] or ENGINES:
    experiment = load_experiment(*find_engine(engine).demo)
    tiny = load_experiment(experiment, experiment.TINY)
    narrow = {f"build.{key}": value for key, value in NARROW.get(engine, {}).items()}
    for name, cells in CELLS.items():
        matches.append(synloom.check(tiny, on="netlist", board=name, overrides=narrow).match)
        board = find_board(name)
        text = netlist(load_job(tiny, overrides=narrow).design(board.resources), board)
        counts = {cell: text.count(f"\n  {cell} ") for cell in cells}
        print(engine, name, "matches" if matches[-1] else "DIFFERS", counts, flush=True)
sys.exit(not all(matches))
