"""Measure the time and memory of atmsim's functions and commands."""

import contextlib
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import psutil

import atmsim


def cpu_seconds(scenario, **options):
    """The CPU time of a run in all its threads, and the aircraft-seconds that it flew."""
    with tempfile.TemporaryDirectory() as folder:
        started_s = time.process_time()
        result = atmsim.run(scenario, out=folder, report=False, **options)
        return time.process_time() - started_s, result.manifest["aircraft_seconds"]


def rate_table(rows):
    """A table of speeds. `rows` maps names to CPU seconds and aircraft-seconds, the peer first."""
    table = pd.DataFrame(rows, ["CPU s", "aircraft-s"]).T
    table["aircraft-s per CPU s"] = table["aircraft-s"] / table["CPU s"]
    table["ratio"] = table["aircraft-s per CPU s"] / table["aircraft-s per CPU s"].iloc[0]
    return table.to_string(float_format=lambda x: f"{x:,.2f}" if x < 100 else f"{x:,.0f}")


class Cost(NamedTuple):
    """The wall time and the peak memory of one command."""

    command_s: float
    function_s: float
    """The part that is spent in the Python function, after the imports."""
    peak_mb: float
    """With any worker processes."""


def command_cost(*arguments):
    """Run `atmsim ARGUMENTS` in a new process, and measure it."""
    started_s = time.perf_counter()
    peak_bytes = 0
    command = [sys.executable, Path(__file__).with_name("timed_command.py"), *map(str, arguments)]
    with (
        tempfile.TemporaryFile("w+") as output,
        psutil.Popen(command, stdout=output, stderr=output) as process,
    ):
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(each.memory_info().rss for each in family))
            time.sleep(0.05)
        command_s = time.perf_counter() - started_s
        output.seek(0)
        text = output.read()
    if process.returncode:
        raise SystemExit(f"atmsim {' '.join(command[2:])}\n{text}")
    return Cost(command_s, float(text.split()[-1]), peak_bytes / 1e6)
