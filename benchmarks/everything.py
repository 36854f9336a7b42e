"""Time each command, and the Python function behind it, on a small input and on a large one."""

import argparse
import contextlib
import fnmatch
import shutil
import tempfile

import atmsim
import exports
from atmsim.api import Trainable
from atmsim.evaluation.registry import load, registered
from atmsim.scenario import bundled_scenarios, load_scenario
from timing import command_cost

SIZES = {"small": 1 / 4, "large": 10}  # Of the usual size.
SEED = "--seed 2027"
LONGEST_SCORED_H = 100 * 24  # A longer run is only flown and written.
NETWORK_STEPS = 600  # Steps are alike, and their number does not grow with the data.


def scenario_jobs(name, size):
    """Like the other `_jobs` functions, it yields the name and the command line of each job."""
    scenario = load_scenario(name).scenario
    free = scenario.free_flight
    hours = scenario.duration_h * size
    short = {}
    if scenario.encounters:
        options = f"--set encounters.pairs={round(scenario.encounters.pairs * size)}"
    elif free and free.aircraft:
        options = ""
    elif free and free.present and not free.per_hour:
        options = f"--set free_flight.present={free.present * size:.0f}"
        options += f" --set free_flight.side_nm={free.side_nm * size**0.5:.0f}"
    else:
        short = {"duration": "1min"}
        options = f"--duration {hours:.4f}h"
        if hours > LONGEST_SCORED_H:
            options += " --predictor none --tables flights,tracks"
    atmsim.run(name, tables="none", **short)  # Compiles and trains, if that is still to do.
    yield "run", f"run {name} {SEED} {options}"


def predictor_jobs(name, size):
    """A day of `eastflow` is the usual size, for training and for answering."""
    predictor = load(name, {}).predictor
    chosen = name
    if isinstance(predictor, Trainable):
        hours = 24 * size
        if predictor.task == "conflict":
            hours = max(hours, 48)  # Or conflicts are too few.
        options = f"--set training.runs=1 --set training.duration_h={hours}"
        if hasattr(predictor, "steps"):
            options += f" --param {name}.steps={NETWORK_STEPS}"
        chosen = "model"
        yield "train", f"train {name} eastflow --out model {options}"
    yield (
        "answer",
        f"run eastflow {SEED} --duration {24 * size}h --predictor {chosen} --tables none",
    )


def import_jobs(name, size):
    """A day of `eastflow` is the usual size, or a month for an arrival log."""
    exports.write(name, size * (30 if name == "arrivals.csv" else 1))
    options = "" if name == "recorder.csv" else "--airport ZSNJ"
    yield "import", f"import {name} --out imported {options}"


def dataset_jobs(name, size):
    """Eight days are the usual size."""
    tables = "flights,tracks,routes,weather,operations,samples/approach"
    yield "generate", f"generate eastflow {SEED} --runs {8 * size:.0f} --tables {tables} --out days"
    yield "replay", "run days --predictor approach.nominal"
    yield "bench", "bench days --predictor approach.forest"
    yield "report", "report days"
    yield "calibrate", "calibrate days --out twin.yaml"
    yield "--demand", "run twin.yaml --demand days --predictor none --tables flights"
    spacings = "--vary control.spacing_s=120,110"
    yield "compare", f"compare eastflow {SEED} {spacings} --runs {8 * size:.0f} --out options"


def sizeless_jobs(name, size):
    """These have no input to scale, so they run only once."""
    if size < 1:
        yield "new", "new approach mine"
        yield "new airport", "new airport EGKK"
        yield "check", "check approach.nominal"
        yield "suite", "bench suite --predictor approach.forest"


SUBJECTS = {
    **dict.fromkeys(bundled_scenarios(), scenario_jobs),
    **dict.fromkeys(sorted(registered()), predictor_jobs),
    **dict.fromkeys(exports.NAMES, import_jobs),
    "dataset": dataset_jobs,
    "plug-in": sizeless_jobs,
}


def measure(subject):
    """Print a Markdown row for each job: seconds of the command and the function, and peak MB."""
    rows = {}
    for size in SIZES.values():
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for job, line in SUBJECTS[subject](subject, size):
                cost = command_cost(*line.split())
                cells = f"{cost.command_s:.1f} | {cost.function_s:.1f} | {cost.peak_mb:,.0f}"
                rows.setdefault(job, []).append(cells)
                shutil.rmtree("runs", ignore_errors=True)
    for job, cells in rows.items():
        print(f"| `{subject}`: {job} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="as in eastflow or 'phase.*'")
    for pattern in parser.parse_args().patterns:
        for each in fnmatch.filter(SUBJECTS, pattern):
            measure(each)
