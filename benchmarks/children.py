"""Processes of their own: what a ``synloom`` command costs, and what a peer's script gives."""

import json
import os
import subprocess
import sys
from pathlib import Path

PROGRAM = """
import re, sys, time
from synloom.host.cli import main
main(sys.argv[1:], standalone_mode=False)
print(time.process_time(), re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1])
"""
"""Reads Linux's own peak, since ``getrusage`` would count the parent's too."""


def command_line(*arguments):
    """CPU seconds, and megabytes at the peak."""
    command = [sys.executable, "-c", PROGRAM, *arguments]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    seconds, kilobytes = map(float, output.splitlines()[-1].split())
    return seconds, kilobytes / 1024


def peer(python, script, *arguments):
    """The JSON that one of these scripts prints last, on one thread of another interpreter."""
    command = [python, Path(__file__).with_name(script), *arguments]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    output = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout
    return json.loads(output.splitlines()[-1])
