"""Time what a user waits for, in this checkout and in that of an earlier commit, turn by turn.

Both run with this interpreter and its libraries, and each has a cache of its own that starts empty.
It takes about eight minutes on two cores, which should have nothing else to do.
"""

import argparse
import io
import json
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
EARLIER_COMMIT = "dfd9406"
RUN = "run eastflow"
GENERATE = "generate eastflow --runs 20"


def earlier_checkout():
    """The folder that has the earlier commit's files, which is made on first use."""
    folder = ROOT / ".peers" / f"atmsim-{EARLIER_COMMIT}"
    ready = folder / "ready"
    if not ready.exists():
        archive = subprocess.check_output(["git", "archive", EARLIER_COMMIT], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        ready.touch()
    return folder


def measure(checkout, cache, arguments):
    """The seconds from the start of `atmsim ARGUMENTS` to its exit, and the work that it did."""
    packages = os.pathsep.join(str(checkout / name) for name in ("simulator", "predictors"))
    environment = os.environ | {"PYTHONPATH": packages, "ATMSIM_CACHE": str(cache)}
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "atmsim", *arguments.split(), "--out", "out"]
        started_s = time.perf_counter()
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - started_s
        if done.returncode:
            raise SystemExit(f"{checkout}: atmsim {arguments}\n{done.stderr}")
        return seconds, work_in(Path(folder, "out"))


def work_in(dataset):
    """How many questions were asked and how many rows were written, to compare like with like."""
    tables = json.loads((dataset / "manifest.json").read_bytes())["tables"]
    scores = dataset / "scores.json"
    records = json.loads(scores.read_bytes())["scores"] if scores.exists() else []
    return {
        "questions": sum(record["asked"] for record in records),
        "rows": sum(table["rows"] for table in tables.values()),
    }


def compare(checkouts, caches, arguments, repeats):
    """A row of the table: the median seconds in each checkout, their ratio, and the work."""
    seconds = {name: [] for name in checkouts}
    work = {}
    for _ in range(repeats):
        for name, checkout in checkouts.items():
            taken_s, work[name] = measure(checkout, caches / name, arguments)
            seconds[name].append(taken_s)
    then_s = statistics.median(seconds["then"])
    now_s = statistics.median(seconds["now"])
    row = {"then, s": then_s, "now, s": now_s, "times faster": then_s / now_s}
    for count in ("questions", "rows"):
        row |= {f"{count} {name}": work[name][count] for name in checkouts}
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="of each command with a full cache")
    repeats = parser.parse_args().repeats
    checkouts = {"then": earlier_checkout(), "now": ROOT}
    with tempfile.TemporaryDirectory() as folder:
        caches = Path(folder)
        rows = {f"{RUN}, empty cache": compare(checkouts, caches, RUN, 1)}
        rows[RUN] = compare(checkouts, caches, RUN, repeats)
        rows[GENERATE] = compare(checkouts, caches, GENERATE, repeats)
    print(f"Then is commit {EARLIER_COMMIT}.")
    print(pd.DataFrame.from_dict(rows, orient="index").to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
