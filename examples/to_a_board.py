"""Go from the golden model to RTL to a board, with the same bits at each step.

    python examples/to_a_board.py [PORT]

With a real board, run `synloom flash zvn --board icebreaker --write-flash` and give the port that
it prints. Without one, `synloom serve` puts the board's simulated top level behind a port.
"""

import subprocess
import sys
from contextlib import contextmanager

import synloom

EXPERIMENT, BOARD = "zvn", "icebreaker"


@contextmanager
def board_port():
    if len(sys.argv) > 1:
        yield sys.argv[1]
        return
    command = ["synloom", "serve", EXPERIMENT, "--board", BOARD]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


golden = synloom.run(EXPERIMENT, out="zvn-run")
print(f"golden: {golden.accuracy:.1%} accurate, digest {golden.digest[:12]}")

verdict = synloom.check(EXPERIMENT, on="rtl", board=BOARD)
assert verdict.match, verdict.difference
print(f"rtl:    {verdict.compared:,} values match")

with board_port() as port:
    trained = synloom.run(EXPERIMENT, on=port, board=BOARD)
    assert trained.digest == golden.digest
    print(f"board:  trained to the same digest, {trained.digest[:12]}")

    # Or train in the golden model, and only infer on the board.
    letters = [[1, 1, 0, 0, 1, 0, 0, 1, 1], [1, 0, 1, 1, 0, 1, 0, 1, 0]]
    found = synloom.predict("zvn-run", letters, on=port, board=BOARD)
    print(f"board:  reads {' and '.join(found.labels)} with the golden model's cells")
