"""Time what a user waits for, in this checkout and in that of an earlier commit, turn by turn.

Both run with this interpreter and its libraries, and each has a cache of its own that starts empty.
It takes about ten minutes on two cores, which should have nothing else to do.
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

import real_data

ROOT = Path(__file__).resolve().parents[1]
EARLIER_COMMIT = "dfd9406"
RUN = "run eastflow"
GENERATE = "generate eastflow --runs 20"
BENCH = "bench log --predictor approach.queue --test-from 2019-03-22"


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


def run_atmsim(checkout, home, arguments):
    """Run a checkout's command in the folder `home`, with a cache there. Return the seconds."""
    packages = os.pathsep.join(str(checkout / name) for name in ("simulator", "predictors"))
    environment = os.environ | {"PYTHONPATH": packages, "ATMSIM_CACHE": str(home / "cache")}
    command = [sys.executable, "-m", "atmsim", *arguments]
    home.mkdir(exist_ok=True)
    started_s = time.perf_counter()
    done = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{checkout}: atmsim {' '.join(arguments)}\n{done.stderr}")
    return time.perf_counter() - started_s


def measure(checkout, home, arguments):
    """The seconds from the start of `atmsim ARGUMENTS` to its exit, and the work that it did."""
    with tempfile.TemporaryDirectory() as out:
        seconds = run_atmsim(checkout, home, [*arguments.split(), "--out", out])
        return seconds, work_in(Path(out))


def work_in(dataset):
    """How many questions were asked and how many rows were written, to compare like with like."""
    tables = json.loads((dataset / "manifest.json").read_bytes())["tables"]
    scores = dataset / "scores.json"
    records = json.loads(scores.read_bytes())["scores"] if scores.exists() else []
    return {
        "questions": sum(record["asked"] for record in records),
        "rows": sum(table["rows"] for table in tables.values()),
    }


def compare(checkouts, homes, arguments, repeats):
    """A row of the table: the median seconds in each checkout, their ratio, and the work."""
    seconds = {name: [] for name in checkouts}
    work = {}
    for _ in range(repeats):
        for name, checkout in checkouts.items():
            taken_s, work[name] = measure(checkout, homes / name, arguments)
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
        homes = Path(folder)
        rows = {f"{RUN}, empty cache": compare(checkouts, homes, RUN, 1)}
        rows[RUN] = compare(checkouts, homes, RUN, repeats)
        rows[GENERATE] = compare(checkouts, homes, GENERATE, repeats)
        if real_data.folder():
            importing = ["import", str(real_data.path("zurich").resolve()), "--out", "log"]
            for name, checkout in checkouts.items():
                run_atmsim(checkout, homes / name, importing)
            rows["bench of approach.queue on Zurich"] = compare(checkouts, homes, BENCH, 1)
    print(f"Then is commit {EARLIER_COMMIT}.")
    print(pd.DataFrame.from_dict(rows, orient="index").to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
