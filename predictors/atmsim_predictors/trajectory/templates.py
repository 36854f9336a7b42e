"""The clustering paper's nominal track, for each flow of the training flights.

A track is an array of rows (time, x, y, altitude).
"""

import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fclusterdata
from scipy.interpolate import PchipInterpolator
from scipy.spatial.distance import cdist

from atmsim.geometry.reconstruction import even_tracks

Floats = NDArray[np.float64]

STEP_S = 4
_FLOW_POINTS, _FLOW_WIDTH_M, _FEWEST_OF_A_FLOW, _MOST_OF_A_FLOW = 40, 7000.0, 3, 150
_TURNING_FROM_DPS, _SHORTEST_STAGE = 0.25, 4
_KEPT_SHARE = 0.1
_ALTITUDE_WEIGHT = 10.0  # A level is as far from the next as a route is from its neighbour.
_FUZZINESS = 1.3


def flows(tracks: Sequence[Floats]) -> list[list[Floats]]:
    """Tracks whose paths stay near each other. The rare ones are left out."""
    if len(tracks) < _FEWEST_OF_A_FLOW:
        return []
    shapes = np.array([_shape(track) for track in tracks]) / np.sqrt(_FLOW_POINTS)
    numbers = fclusterdata(shapes, _FLOW_WIDTH_M, "distance", method="average")
    groups = (
        [tracks[at] for at in np.flatnonzero(numbers == each).tolist()]
        for each in np.unique(numbers)
    )
    return [group[:_MOST_OF_A_FLOW] for group in groups if len(group) >= _FEWEST_OF_A_FLOW]


def template(tracks: Sequence[Floats], seed: int) -> Floats:
    """Positions at each STEP_S."""
    duration_s = common_duration_s(np.array([each[-1, 0] - each[0, 0] for each in tracks]), seed)
    steps = int(duration_s // STEP_S) + 1
    # Cubic, and shape-preserving, so that it does not swing across a gap.
    even_m = np.array(
        [
            PchipInterpolator(each[:, 0], each[:, 1:])(np.linspace(each[0, 0], each[-1, 0], steps))
            for each in tracks
        ]
    )
    points = []
    for first, last, is_turning in stages(even_m):
        centres = turning_centres(even_m[:, first:last]) if is_turning else None
        if centres is None:
            centres = fuzzy_centres(even_m[:, first:last], 0.5 if is_turning else _KEPT_SHARE)
        points.append(centres + np.array([first, 0, 0, 0]))
    ends = np.c_[[0, steps - 1], even_m[:, [0, -1]].mean(axis=0)]
    joined = np.vstack([*points, ends])
    return np.asarray(
        even_tracks(joined[None, :, 0], joined[None, :, 1:], np.ones((1, len(joined))), steps, 30)[
            0
        ]
    )


def common_duration_s(durations_s: Floats, seed: int) -> float:
    """The middle of three K-means++ centres."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Of equal ones.
        centres = (
            KMeans(3, init="k-means++", n_init=3, random_state=seed)
            .fit(durations_s[:, None])
            .cluster_centers_
        )
    return float(np.median(centres))


def stages(even_m: Floats) -> Iterator[tuple[int, int, bool]]:
    """The steps at which each stage starts and has ended, and whether the flow is turning in it."""
    velocity = np.gradient(even_m[..., 1] + 1j * even_m[..., 0], axis=1).mean(axis=0)
    rates_dps = abs(np.gradient(np.unwrap(np.angle(velocity, deg=True), period=360))) / STEP_S
    blocks = np.array_split(rates_dps, max(len(rates_dps) // _SHORTEST_STAGE, 1))
    is_turning = np.concatenate(
        [np.full(len(each), each.mean() > _TURNING_FROM_DPS) for each in blocks]
    )
    for first, last in pairwise([0, *(np.flatnonzero(np.diff(is_turning)) + 1), len(is_turning)]):
        yield first, last, bool(is_turning[first])


def turning_centres(stage_m: Floats) -> Floats | None:
    """The mean of the tracks that are in DBSCAN's largest cluster at every instant, if any are."""
    from sklearn.cluster import DBSCAN

    is_member, least = np.ones(len(stage_m), bool), max(len(stage_m) // 10, 2)
    for points_m in stage_m.transpose(1, 0, 2) * (1, 1, _ALTITUDE_WEIGHT):
        distances_m = cdist(points_m, points_m)
        reach_m = 2 * np.median(np.sort(distances_m, axis=1)[:, least]) + 1
        labels = DBSCAN(reach_m, min_samples=least, metric="precomputed").fit_predict(distances_m)
        is_member &= labels == np.bincount(labels[labels >= 0], minlength=1).argmax()
    if not is_member.any():
        return None
    centres_m, steps = stage_m[is_member].mean(axis=0), stage_m.shape[1]
    # Its neighbours are means of all the tracks, so its ends are moved to meet them.
    gaps_m = stage_m[:, [0, -1]].mean(axis=0) - centres_m[[0, -1]]
    return np.asarray(np.c_[np.arange(steps), centres_m + np.linspace(gaps_m[0], gaps_m[1], steps)])


def fuzzy_centres(stage_m: Floats, kept_share: float) -> Floats:
    """Fuzzy C-means over (time, x, y, altitude), with a centre for each instant that is kept.

    Time counts as the distance flown in it, eight times over, so that the centres keep their order.
    """
    steps = stage_m.shape[1]
    count = max(round(kept_share * steps), 1)
    kept = ((np.arange(count) + 0.5) * steps / count).astype(int)
    step_m = np.linalg.norm(np.diff(stage_m[..., :2], axis=1), axis=-1).mean() + 1
    scale = np.array([8 * step_m, 1, 1, _ALTITUDE_WEIGHT])
    points = np.dstack([np.tile(kept, (len(stage_m), 1)), stage_m[:, kept]]) * scale
    centres, points = points.mean(axis=0), points.reshape(-1, 4)
    for _ in range(15):
        squares = cdist(points, centres, "sqeuclidean") + 1
        memberships = (squares.min(axis=1, keepdims=True) / squares) ** (1 / (_FUZZINESS - 1))
        weights = (memberships / memberships.sum(axis=1, keepdims=True)) ** _FUZZINESS
        centres = weights.T @ points / weights.sum(axis=0)[:, None]
    return np.asarray(centres / scale)


def _shape(track: Floats) -> Floats:
    """Points at even distances, so that a slow flight is no other flow."""
    flown_m = np.append(0, np.cumsum(np.hypot(*np.diff(track[:, 1:3], axis=0).T)))
    marks_m = np.linspace(0, flown_m[-1], _FLOW_POINTS)
    return np.concatenate([np.interp(marks_m, flown_m, each) for each in track[:, 1:].T])
