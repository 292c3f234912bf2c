"""Times a command from start to exit, and a call."""

import os
import subprocess
import sys
import time
import timeit
from statistics import median


def run_python(*arguments):
    """Standard output, seconds from start to exit, and peak memory in GB."""
    started = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 3):
        raise RuntimeError(f"{command} exited with {process.returncode}")
    return output, time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


def run_command(*arguments):
    return run_python("-m", "action_shapley", *arguments)


def median_seconds(call, repeats, before=lambda: None):
    return median(timeit.repeat(call, before, number=1, repeat=repeats))
