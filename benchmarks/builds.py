"""Build every preset for its boards, and print its cells, Fmax and rates as a line of JSON.

    python benchmarks/builds.py [PRESET[:BOARD]...] > builds.jsonl

A first run routes for about two hours; later ones come from the cache.
"""

import json
import subprocess
import sys

from synloom.host.engines.loading import preset_names

LARGE = ["ulx3s-85f"]
BOARDS = {
    "digits-binary": ["icebreaker", "hx8k", *LARGE, "ecpix5", "tang-nano-9k"],
    "xor": ["icebreaker", *LARGE],
    "denoise": LARGE,
    "digits-perturb": LARGE,
    "mnist-binary-small": ["icebreaker"],
    # These need more memory than any board of the table has.
    "mnist-binary-large": [],
    "mnist-binary-3": [],
    "fashion-binary": [],
}


def boards_for(preset):
    large = preset.startswith(("mnist", "fashion", "faces", "colour"))
    return BOARDS.get(preset, LARGE if large else ["icebreaker"])


for name in sys.argv[1:] or preset_names():
    preset, *boards = name.split(":")
    for board in boards or boards_for(preset):
        command = ["synloom", "build", preset, "--board", board, "--json"]
        done = subprocess.run(command, capture_output=True, text=True)
        figures = (
            {"error": done.stderr.splitlines()[-1]} if done.returncode else json.loads(done.stdout)
        )
        figures.pop("bitstream", None)
        print(json.dumps({"preset": preset, "board": board} | figures), flush=True)
