"""What a ``synloom`` command costs in a process of its own."""

import subprocess
import sys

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
