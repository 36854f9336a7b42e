"""Answers with several possible paths: their checks, their metrics and their stored columns.

Only the five likeliest paths are kept, in order of weight, so more of them cannot help a score.
Where there are fewer, the rest are NaN.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from atmsim.compiled import Array
from atmsim.datasets.tables import MOST_PATHS, PATH_PARTS
from atmsim.tasks.base import LARGEST_ANSWER
from atmsim.tasks.columns import Table, select, take
from atmsim.tasks.trajectory.ellipses import is_sound, sizes_in_axes

PARTS = ("paths", "weights", "spreads")
METRICS = ("ade_m", "min_ade_m", "min_fde_m", "nll")
FINAL_HORIZON_S = 120
WEIGHT_TOLERANCE = 1e-3


def shapes(horizons: int) -> dict[str, tuple[int, ...]]:
    """The shape of each part for one question, once the likeliest paths have been chosen."""
    each_point = (MOST_PATHS, horizons, 3)
    return {"paths": each_point, "weights": (MOST_PATHS,), "spreads": each_point}


def final_horizon(horizons_s: Sequence[int]) -> int:
    """The index of the horizon at which paths are scored: 120 s, or else the one nearest to it."""
    return int(abs(np.subtract(horizons_s, FINAL_HORIZON_S)).argmin())


def has_paths(answers: Table) -> Array:
    """Which answers were given as paths, and not as one `value`."""
    return np.asarray(~np.isnan(answers["weights"][:, 0]))


def faults(given: Table) -> Iterator[tuple[Array, str]]:
    """Masks of the rows that are unsound, and why."""
    weights = given["weights"]
    with np.errstate(invalid="ignore"):
        sums_to_one = abs(weights.sum(axis=1) - 1) <= 10 * WEIGHT_TOLERANCE
    are_chances = (weights >= 0).all(axis=1) & sums_to_one
    yield ~are_chances, "answered with `weights` that are negative, or do not sum to 1"

    is_ignored = (weights == 0)[..., None, None]
    is_finite = (is_ignored | (abs(given["paths"]) < LARGEST_ANSWER)).all(axis=(1, 2, 3))
    yield np.asarray(~is_finite), "answered with `paths` that are not finite"

    likeliest_m = given["paths"][np.arange(len(weights)), weights.argmax(axis=1)]
    differs = (likeliest_m != given["value"]).any(axis=(1, 2))
    yield differs, "answered with a `value` that is not the likeliest of its `paths`; leave it out"

    if "spreads" in given:
        problem = "answered with `spreads` that are not finite, or have an axis of 0 or less"
        yield ~is_sound(np.where(is_ignored, 1, given["spreads"])), problem


def likeliest(given: Table) -> Table:
    """The parts of the five likeliest paths that have a chance, with weights that sum to 1."""
    order = np.argsort(-given["weights"], axis=1, kind="stable")[:, :MOST_PATHS]
    rows = np.arange(len(order))[:, None]
    weights = given["weights"][rows, order]
    kept = {}
    for name in given.keys() & PARTS:
        values = given[name][rows, order]
        values[weights == 0] = np.nan
        kept[name] = np.full((len(order), MOST_PATHS, *values.shape[2:]), np.nan)
        kept[name][:, : order.shape[1]] = values
    kept["weights"] = np.nan_to_num(kept["weights"]) / weights.sum(axis=1, keepdims=True)
    return kept


def errors(true_m: Array, answers: Table, stretch: Array, horizons_s: Sequence[int]) -> Table:
    """What each of `METRICS` is the mean of; NaN where a label, or a spread, is missing.

    Distances are horizontal. An answer that is one `value` counts as one path.
    """
    final = final_horizon(horizons_s)
    true_m = true_m[:, None, : final + 1]
    stretch = np.broadcast_to(stretch, (len(true_m), len(horizons_s)))[:, None, : final + 1]

    def distances_m(paths_m: Array, rows: Array | slice) -> Array:
        east_m, north_m, _ = np.moveaxis(paths_m[:, :, : final + 1] - true_m[rows], -1, 0)
        return np.asarray(np.hypot(east_m, north_m) / stretch[rows])

    likeliest_m = distances_m(answers["value"][:, None], slice(None))[:, 0]
    found = {
        "ade_m": likeliest_m.mean(axis=1),
        "min_ade_m": likeliest_m.mean(axis=1),
        "min_fde_m": likeliest_m[:, -1],
        "nll": np.full(len(true_m), np.nan),
    }
    rows = np.flatnonzero(has_paths(answers))
    several = take(select(answers, PARTS), rows)
    each_path_m = distances_m(several["paths"], rows)
    found["min_ade_m"][rows] = np.fmin.reduce(each_path_m.mean(axis=2), axis=1)
    found["min_fde_m"][rows] = np.fmin.reduce(each_path_m[..., -1], axis=1)
    found["nll"][rows] = _negative_log_density(
        several["paths"][:, :, final] - true_m[rows, :, -1],
        several["weights"],
        several["spreads"][:, :, final],
        stretch[rows, :, -1],
    )
    return found


def _negative_log_density(misses_m: Array, weights: Array, spreads: Array, stretch: Array) -> Array:
    """That of the mixture of normal distributions at the true position, per m² of ground."""
    sizes = sizes_in_axes(misses_m[..., 0], misses_m[..., 1], spreads)
    areas_m2 = 2 * np.pi * spreads[..., 0] * spreads[..., 1] / stretch**2
    with np.errstate(divide="ignore", invalid="ignore"):
        log_densities = np.where(weights > 0, np.log(weights / areas_m2) - sizes**2 / 2, -np.inf)
        return np.asarray(-np.logaddexp.reduce(log_densities, axis=1))


def stored(answers: Table, positions: Table) -> Table:
    """The paths' columns of the `answers` table. `positions` has their geographic coordinates."""
    weights = np.where(answers["weights"] > 0, answers["weights"], np.nan)
    values = (
        np.broadcast_to(weights[..., None], positions["latitude"].shape),
        positions["latitude"],
        positions["longitude"],
        positions["altitude"],
        *np.moveaxis(answers["spreads"], -1, 0),
    )
    columns = {}
    for name, each in zip(PATH_PARTS, values, strict=True):
        for path in range(MOST_PATHS):
            columns[f"path{path + 1}_{name}"] = each[:, path].ravel()
    return columns
