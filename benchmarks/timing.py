import contextlib
import subprocess
import sys
import tempfile
import time

import pandas as pd
import psutil

import atmsim


def cpu_seconds(scenario, **options):
    """Of all threads, from reading the scenario to closing the last file; and the work done."""
    with tempfile.TemporaryDirectory() as folder:
        started_s = time.process_time()
        result = atmsim.run(scenario, out=folder, report=False, **options)
        return time.process_time() - started_s, result.manifest["aircraft_seconds"]


def rate_table(rows):
    """`rows` maps names to CPU seconds and aircraft-seconds. The first is the peer."""
    table = pd.DataFrame(rows, ["CPU s", "aircraft-s"]).T
    table["aircraft-s per CPU s"] = table["aircraft-s"] / table["CPU s"]
    table["ratio"] = table["aircraft-s per CPU s"] / table["aircraft-s per CPU s"].iloc[0]
    return table.to_string(float_format=lambda x: f"{x:,.2f}" if x < 100 else f"{x:,.0f}")


def command_cost(*arguments):
    """The wall seconds and peak megabytes of `atmsim ARGUMENTS`, with its worker processes."""
    started_s, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "atmsim", *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"failed: {' '.join(command)}")
    return time.perf_counter() - started_s, peak / 1e6
