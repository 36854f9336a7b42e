"""Scenario values that change from run to run: swept through a list, or drawn from a range."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from atmsim import noise
from atmsim.errors import InputError
from atmsim.experiments.sources import Purpose, Runs, day_of_each_run
from atmsim.runs.options import check_runs
from atmsim.scenario import LoadedScenario

_FIXED_SECTIONS = ("seed", "start", "duration_h", "tasks", "predictors", "training", "extends")


def check_variable(keys: Iterable[str]) -> None:
    """Raise InputError for a key that may not differ between runs."""
    for key in keys:
        if key.partition(".")[0] in _FIXED_SECTIONS:
            raise InputError(f"{key} is the same for all runs that are compared; use --set")


def plan_runs(
    loaded: LoadedScenario,
    runs: int | None,
    sweep: Mapping[str, Sequence[Any]],
    draw: Mapping[str, tuple[float, float]],
) -> Runs:
    """The runs of a dataset. By default there is one for each combination of swept values.

    Each day is flown under every combination in turn, with the same seed and the same drawn values.
    """
    _check_variations(sweep, draw)
    grid = [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]
    runs = runs or len(grid)
    if runs < len(grid):
        raise InputError(
            f"--runs {runs} is too few for the {len(grid)} combinations that are swept"
        )
    values = [dict(grid[run % len(grid)]) for run in range(runs)]
    days = day_of_each_run(runs, len(grid))
    for key, (low, high) in draw.items():
        shares = noise.uniforms(noise.key_of(loaded.scenario.seed, "draw", key), noise.CHOICE, days)
        for own, share in zip(values, shares.tolist(), strict=True):
            own[key] = low + share * (high - low)
    return Runs(loaded, values, purpose=Purpose.DATASET, runs_per_day=len(grid))


def _check_variations(
    sweep: Mapping[str, Sequence[Any]], draw: Mapping[str, tuple[float, float]]
) -> None:
    check_variable([*sweep, *draw])
    for key in sweep:
        if key in draw or not sweep[key]:
            raise InputError(f"{key}: sweep it through some values or draw it, not both")
    for key, (low, high) in draw.items():
        if not -math.inf < low <= high < math.inf:
            raise InputError(f"--draw {key}: give the lowest value first, as in 0.5..1.5")
    check_runs(math.prod(len(values) for values in sweep.values()))
