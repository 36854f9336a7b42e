"""How often the 95 % intervals of `atmsim compare` hold the long-run figure.

A large pool of days is flown once, and its figures stand for the long run. Sets of 12 and of 5
days are then drawn from it, with replacement, and each is summed up as the command would do it.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

import atmsim
from atmsim.comparisons.capacity import DelayCurve, capacity_scale
from atmsim.comparisons.intervals import estimate, paired_difference
from atmsim.comparisons.metrics import metrics_that_apply, sample_of

SET_SIZES = (12, 5)
LIMIT_S = 240
BUSY_HOURS = {"overrides": {"start": "2019-03-01T10:00+08:00"}, "duration": "4h"}
POOLS = {
    "spacing": {"vary": {"control.spacing_s": [120, 110]}, "runs": 200},
    "demand": {"vary": {"demand.scale": [1, 1.2, 1.4, 1.6, 1.8]}, "runs": 50, **BUSY_HOURS},
}


def read_pool(folder):
    """The totals of each day's run, in a list for each option; and the options' values."""
    manifest = json.loads((folder / "manifest.json").read_bytes())
    totals = [run["totals"] for run in manifest["runs"]]
    count = len(manifest["options"])
    return [totals[number::count] for number in range(count)], manifest["options"]


def draws(options, size, count):
    """Sets of days, each with the same days for all options."""
    generator = np.random.default_rng(size)
    for days in generator.integers(len(options[0]), size=(count, size)):
        yield [[runs[day] for day in days] for runs in options]


def holds(interval, value):
    """An end of None lies outside the scales that were flown."""
    low = -np.inf if interval["low"] is None else interval["low"]
    high = np.inf if interval["high"] is None else interval["high"]
    return low - 1e-9 <= value <= high + 1e-9


def metric_coverage(first, other, count):
    """In per cent, for the second option's means and for its differences from the first."""
    table = defaultdict(dict)
    for name in metrics_that_apply(first + other):
        mean = sample_of(name, other).mean()
        difference = mean - sample_of(name, first).mean()
        table[name]["long-run difference"] = difference
        for size in SET_SIZES:
            found = defaultdict(list)
            for first_runs, other_runs in draws([first, other], size, count):
                sample = sample_of(name, other_runs)
                interval = paired_difference(sample, sample_of(name, first_runs))
                found[f"mean, {size}"].append(holds(estimate(sample), mean))
                found[f"difference, {size}"].append(holds(interval, difference))
                found[f"resolved, {size}"].append(not holds(interval, 0))
            table[name] |= {title: 100 * np.mean(own) for title, own in found.items()}
    return pd.DataFrame(table).T


def capacity_coverage(options, scales, count):
    """The long run is read from all scales, and the sets also from every second one alone."""

    def curve(runs, step):
        delays = [sample_of("delay_s", own) for own in runs[::step]]
        return DelayCurve(np.array(scales[::step]), delays)

    scale = capacity_scale(curve(options, 1), LIMIT_S)["value"]
    print(f"Mean delay passes {LIMIT_S} s at a scale of {scale:.3f}")
    for step in (1, 2):
        for size in SET_SIZES:
            sets = draws(options, size, count)
            held = [holds(capacity_scale(curve(runs, step), LIMIT_S), scale) for runs in sets]
            print(f"  {size} days at {scales[::step]}: covered in {100 * np.mean(held):.1f} %")


def show(folder, count):
    options, values = read_pool(folder)
    middle = len(options) // 2
    print(f"\n{values[middle]} against {values[0]}, from {len(options[0])} days")
    print(metric_coverage(options[0], options[middle], count).round(1).to_string())
    if "demand.scale" in values[0]:
        capacity_coverage(options, [each["demand.scale"] for each in values], count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=2000, help="of each size")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the pools for another time")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name, settings in POOLS.items():
            folder = (given.keep or Path(scratch)) / name
            shared = {"seed": 2027, "jobs": given.jobs, "report": False}
            atmsim.compare("eastflow", out=folder, **shared, **settings)
            show(folder, given.sets)
