"""Tikhonov reconstruction: from uneven, noisy reports to a track at even steps.

The track t minimises |S t - reports|² + λ |Γ t|², where S interpolates it at the reports' times and
Γ takes second differences. The system is banded, so the work grows linearly.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from atmsim.geometry.frame import Floats

_MOST_STEPS = 10_000_000
_OUTLIER_FROM_SDS = 6.0
_ROBUST_PASSES = 12
_SLOPE_PENALTY = 1e-7  # On first differences, so that a lone report gives a constant.


class Reconstruction(NamedTuple):
    """A track at even steps, and which of the reports were left out of it."""

    times_s: Floats
    values: Floats
    is_outlier: NDArray[np.bool_]
    """For each report, in the order given. A report with a NaN is not an outlier."""


def reconstruct(
    times_s: ArrayLike, values: ArrayLike, step_s: float = 4.0, smoothing: float = 1.0
) -> Reconstruction:
    """Rebuild one track from `values` of shape (reports,) or (reports, attributes).

    `smoothing` is λ. Every value depends on later reports, so a predictor must pass only the past.

    >>> track = reconstruct([0, 3, 9, 12], [1000, 1030, 1090, 1120], step_s=4)
    >>> track.times_s
    array([ 0.,  4.,  8., 12.])
    >>> track.values.round()
    array([1000., 1040., 1080., 1120.])
    """
    times_s = np.asarray(times_s, float)
    values = np.asarray(values, float)
    if times_s.ndim != 1 or values.ndim not in (1, 2) or len(times_s) != len(values):
        raise ValueError("there should be one time for each row of values")
    reports = values[:, None] if values.ndim == 1 else values
    is_known = np.isfinite(times_s) & np.isfinite(reports).all(axis=1)
    if not (is_known.any() and step_s > 0 and smoothing > 0):
        raise ValueError("it needs a report with no NaN, and a step and a smoothing above 0")
    first_s = times_s[is_known].min()
    report_steps = (times_s[is_known] - first_s) / step_s
    if report_steps.max() > _MOST_STEPS:
        raise ValueError(f"the times span over {_MOST_STEPS:,} steps; are they in seconds?")
    steps = max(int(np.ceil(report_steps.max())) + 1, 2)
    centre = np.median(reports[is_known], axis=0)
    reports = reports[is_known] - centre

    def fit(weights: Floats) -> Floats:
        tracks = even_tracks(report_steps[None], reports[None], weights[None], steps, smoothing)
        return np.asarray(tracks[0])

    # A close fit bends toward an outlier. Weights that fall with the residual let go of it.
    weights = np.ones(len(reports))
    for _ in range(_ROBUST_PASSES):
        residual_sds = _residual_sds(fit(weights), report_steps, reports, centre)
        weights = 1 / (1 + (residual_sds / 4) ** 2)
    is_outlier = np.zeros(len(times_s), bool)
    if residual_sds.min() <= _OUTLIER_FROM_SDS:  # They cannot all be outliers.
        is_outlier[is_known] = residual_sds > _OUTLIER_FROM_SDS

    track = fit(np.where(is_outlier[is_known], 0.0, 1.0)) + centre
    if values.ndim == 1:
        track = track[:, 0]
    return Reconstruction(first_s + step_s * np.arange(steps), track, is_outlier)


def _residual_sds(track: Floats, report_steps: Floats, reports: Floats, centre: Floats) -> Floats:
    """How far each report is from the track in its worst attribute, in units of the usual noise."""
    steps = np.arange(len(track))
    fitted = np.column_stack([np.interp(report_steps, steps, column) for column in track.T])
    residuals = abs(reports - fitted)
    # Clean data has next to no residuals, so the noise has floors.
    usual_step = np.median(abs(np.diff(track, axis=0)), axis=0)
    noise = np.maximum(1.5 * np.median(residuals, axis=0), 0.03 * usual_step)
    noise = np.maximum(noise, 0.3 * residuals.mean(axis=0)) + 1e-9 * (1 + abs(centre))
    return np.asarray((residuals / noise).max(axis=1))


def even_tracks(
    report_steps: Floats, reports: Floats, weights: Floats, steps: int, smoothing: float
) -> Floats:
    """Rebuild many tracks in one solve, with no search for outliers.

    Args:
        report_steps: The reports' times in steps, from 0 to `steps` - 1; shape (tracks, reports).
        reports: Their values, of shape (tracks, reports, attributes).
        weights: Their weights, of shape (tracks, reports). Each track needs one above 0.

    Returns an array of shape (tracks, steps, attributes).
    """
    from scipy.linalg import solveh_banded

    tracks = len(report_steps)
    if not tracks:
        return np.zeros((0, steps, reports.shape[-1]))
    # The unknowns are all steps of all tracks. A report lies between two, and counts for both.
    unknowns = tracks * steps
    step_before = np.clip(np.floor(report_steps), 0, steps - 2)
    share_after = (report_steps - step_before).ravel()
    share_before = 1 - share_after
    before = (step_before.astype(np.int64) + steps * np.arange(tracks)[:, None]).ravel()
    weights = weights.ravel()

    def sum_by_unknown(to_before: Floats, to_after: Floats) -> Floats:
        sums = np.bincount(before, to_before, unknowns) + np.bincount(
            before + 1, to_after, unknowns
        )
        return np.asarray(sums)

    bands = np.tile(_roughness_bands(steps, smoothing), tracks)
    bands[0] += sum_by_unknown(weights * share_before**2, weights * share_after**2)
    bands[1] += np.bincount(before, weights * share_after * share_before, unknowns)
    weighted_reports = reports.reshape(len(weights), -1).T * weights
    right_sides = [
        sum_by_unknown(attribute * share_before, attribute * share_after)
        for attribute in weighted_reports
    ]
    solution = solveh_banded(bands, np.transpose(right_sides), lower=True, check_finite=False)
    return np.asarray(solution.reshape(tracks, steps, -1))


def _roughness_bands(steps: int, smoothing: float) -> Floats:
    """The diagonal of the penalty's matrix λ ΓᵀΓ for one track, and the two diagonals below it."""
    bands = np.zeros((3, steps))
    second_difference = (1, -2, 1)
    first_difference = (1, -1)
    for stencil, weight in ((second_difference, smoothing), (first_difference, _SLOPE_PENALTY)):
        positions = steps - len(stencil) + 1
        for i in range(len(stencil)):
            for j in range(i + 1):
                bands[i - j, j : j + positions] += weight * stencil[i] * stencil[j]
    return bands
