"""Scenario values that change from run to run: swept through a list, or drawn from a range."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from atmsim import noise
from atmsim.errors import InputError
from atmsim.runs.options import check_runs

_FIXED = ("seed", "start", "duration_h", "tasks", "predictors", "training", "extends")


def check_variable(keys: Iterable[str]) -> None:
    for key in keys:
        if key.partition(".")[0] in _FIXED:
            raise InputError(f"{key} is the same for all runs that are compared; use --set")


def values_by_run(
    seed: int,
    runs: int | None,
    sweep: Mapping[str, Sequence[Any]],
    draw: Mapping[str, tuple[float, float]],
) -> list[dict[str, Any]]:
    """Runs go round the grid of swept values, so each split gets each value. By default, once."""
    check_variable([*sweep, *draw])
    for key in sweep:
        if key in draw or not sweep[key]:
            raise InputError(f"{key}: sweep it through some values or draw it, not both")
    for key, (low, high) in draw.items():
        if not -math.inf < low <= high < math.inf:
            raise InputError(f"--draw {key}: give the lowest value first, as in 0.5..1.5")
    check_runs(math.prod(map(len, sweep.values())))
    grid = [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]
    runs = len(grid) if runs is None else runs
    if runs < len(grid):
        raise InputError(
            f"--runs {runs} is too few for the {len(grid)} combinations that are swept"
        )
    shares = {
        key: noise.uniforms(noise.key_of(seed, "draw", key), noise.CHOICE, range(runs)).tolist()
        for key in draw
    }
    return [
        grid[run % len(grid)]
        | {key: low + shares[key][run] * (high - low) for key, (low, high) in draw.items()}
        for run in range(runs)
    ]
