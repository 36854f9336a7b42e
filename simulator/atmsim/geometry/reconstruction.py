"""Tikhonov reconstruction: from uneven, noisy reports to a track at even steps.

The track t minimises |S t - reports|² + λ |Γ t|², where S interpolates it at the reports' times and
Γ takes second differences. The system is banded, so the work grows linearly.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from atmsim.geometry.frame import Floats

_MOST_STEPS = 10_000_000
_OUTLIER_FROM_SDS, _ROBUST_PASSES = 6.0, 12
_LEVEL_PULL = 1e-7  # On first differences, so that a lone report gives a constant.


class Reconstruction(NamedTuple):
    times_s: Floats
    values: Floats
    is_outlier: NDArray[np.bool_]
    """For each report, in the order given. Those with a NaN are not."""


def reconstruct(
    times_s: ArrayLike, values: ArrayLike, step_s: float = 4.0, smoothing: float = 1.0
) -> Reconstruction:
    """Rebuild one track, of shape (reports,) or (reports, attributes). `smoothing` is λ.

    Every value depends on later reports, so a predictor must pass only the past.
    """
    times, given = np.asarray(times_s, float), np.asarray(values, float)
    if times.ndim != 1 or given.ndim not in (1, 2) or len(times) != len(given):
        raise ValueError("there should be one time for each row of values")
    reports = given.reshape(len(times), -1 if len(times) else 1)
    is_known = np.isfinite(times) & np.isfinite(reports).all(axis=1)
    if not (is_known.any() and step_s > 0 and smoothing > 0):
        raise ValueError("it needs a report with no NaN, and a step and a smoothing above 0")
    first_s = times[is_known].min()
    places, reports = (times[is_known] - first_s) / step_s, reports[is_known]
    if places.max() > _MOST_STEPS:
        raise ValueError(f"the times span over {_MOST_STEPS:,} steps; are they in seconds?")
    steps, weights = max(int(np.ceil(places.max())) + 1, 2), np.ones(len(places))
    centre = np.median(reports, axis=0)
    reports = reports - centre
    is_outlier = np.zeros(len(times), bool)

    def solved(weights: Floats) -> Floats:
        return np.asarray(
            even_tracks(places[None], reports[None], weights[None], steps, smoothing)[0]
        )

    # A close fit bends toward an outlier. Weights that fall with the misfit let go of it.
    for _ in range(_ROBUST_PASSES):
        track = solved(weights)
        misfits = abs(
            reports
            - np.stack([np.interp(places, np.arange(steps), each) for each in track.T], axis=1)
        )
        noise = np.maximum(
            1.5 * np.median(misfits, axis=0), 0.03 * np.median(abs(np.diff(track, axis=0)), axis=0)
        )
        noise = np.maximum(noise, 0.3 * misfits.mean(axis=0)) + 1e-9 * (1 + abs(centre))
        sds = (misfits / noise).max(axis=1)
        weights = 1 / (1 + (sds / 4) ** 2)
    is_outlier[is_known] = (sds > _OUTLIER_FROM_SDS) & (sds.min() <= _OUTLIER_FROM_SDS)
    track = solved(1.0 - is_outlier[is_known]) + centre
    return Reconstruction(
        first_s + step_s * np.arange(steps), track.reshape(steps, *given.shape[1:]), is_outlier
    )


def even_tracks(
    places: Floats, reports: Floats, weights: Floats, steps: int, smoothing: float
) -> Floats:
    """Many tracks in one solve, with no search for outliers.

    `places` (tracks, reports) are times in steps, from 0 to `steps` - 1. `reports` has one more
    axis, of attributes. Each track needs a weight above 0.
    """
    from scipy.linalg import solveh_banded

    tracks, size = len(places), len(places) * steps
    if not tracks:
        return np.zeros((0, steps, reports.shape[-1]))
    before = np.clip(np.floor(places), 0, steps - 2)
    share, weights = (places - before).ravel(), weights.ravel()
    before = (before.astype(np.int64) + steps * np.arange(tracks)[:, None]).ravel()

    def spread(to_before: Floats, to_after: Floats) -> Floats:
        return np.asarray(
            np.bincount(before, to_before, size) + np.bincount(before + 1, to_after, size)
        )

    roughness = np.zeros((3, steps))  # The diagonal and those below it.
    for stencil, weight in (((1, -2, 1), smoothing), ((1, -1), _LEVEL_PULL)):
        for i, j in zip(*np.tril_indices(len(stencil)), strict=True):
            roughness[i - j, j : steps - len(stencil) + 1 + j] += weight * stencil[i] * stencil[j]
    bands = np.tile(roughness, tracks)
    bands[0] += spread(weights * (1 - share) ** 2, weights * share**2)
    bands[1] += np.bincount(before, weights * share * (1 - share), size)
    pulls = [
        spread(each * (1 - share), each * share)
        for each in reports.reshape(len(share), -1).T * weights
    ]
    solution = solveh_banded(bands, np.transpose(pulls), lower=True, check_finite=False)
    return np.asarray(solution.reshape(tracks, steps, -1))
