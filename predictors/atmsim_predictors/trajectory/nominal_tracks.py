"""The clustering paper's method of finding flows of flights, and the nominal track of each.

A track is an array of rows (time, x, y, altitude). A flow's tracks are stretched to one duration
and resampled, which gives an array of shape (tracks, steps, 3). That is cut into straight and
turning stages, and each stage is reduced to its centres by its own kind of clustering.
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
_SHAPE_POINTS = 40
_FLOW_WIDTH_M = 7000.0
_FEWEST_TRACKS = 3
_MOST_TRACKS = 150
_TURNING_FROM_DPS = 0.25
_SHORTEST_STAGE_STEPS = 4
_KEPT_SHARE_STRAIGHT = 0.1
_KEPT_SHARE_TURNING = 0.5
_ALTITUDE_WEIGHT = 10.0  # A level is as far from the next as a route is from its neighbour.
_FUZZINESS = 1.3
_SMOOTHING = 30


def find_flows(tracks: Sequence[Floats]) -> list[list[Floats]]:
    """Groups of tracks whose paths stay near each other. The rare ones are left out."""
    if len(tracks) < _FEWEST_TRACKS:
        return []
    shapes = np.array([_shape(track) for track in tracks]) / np.sqrt(_SHAPE_POINTS)
    clusters = fclusterdata(shapes, _FLOW_WIDTH_M, "distance", method="average")
    flows = []
    for cluster in np.unique(clusters):
        members = np.flatnonzero(clusters == cluster).tolist()
        if len(members) >= _FEWEST_TRACKS:
            flows.append([tracks[member] for member in members[:_MOST_TRACKS]])
    return flows


def nominal_track(tracks: Sequence[Floats], seed: int) -> Floats:
    """The positions of a flow's nominal flight, at every `STEP_S`."""
    durations_s = np.array([track[-1, 0] - track[0, 0] for track in tracks])
    steps = int(common_duration_s(durations_s, seed) // STEP_S) + 1
    resampled_m = np.array([_resample(track, steps) for track in tracks])

    # Rows of (step, x, y, altitude).
    points = []
    for first, end, is_turning in stages(resampled_m):
        stage_m = resampled_m[:, first:end]
        centres = turning_centres(stage_m) if is_turning else None
        if centres is None:
            kept_share = _KEPT_SHARE_TURNING if is_turning else _KEPT_SHARE_STRAIGHT
            centres = fuzzy_centres(stage_m, kept_share)
        centres[:, 0] += first
        points.append(centres)
    ends_m = resampled_m[:, [0, -1]].mean(axis=0)
    points.append(np.column_stack([[0, steps - 1], ends_m]))

    joined = np.vstack(points)
    weights = np.ones((1, len(joined)))
    (track_m,) = even_tracks(joined[None, :, 0], joined[None, :, 1:], weights, steps, _SMOOTHING)
    return np.asarray(track_m)


def common_duration_s(durations_s: Floats, seed: int) -> float:
    """A flow's typical duration: the middle of three K-means++ centres."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    k_means = KMeans(3, init="k-means++", n_init=3, random_state=seed)
    # It warns if there are under three distinct durations, which does no harm here.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        k_means.fit(durations_s[:, None])
    return float(np.median(k_means.cluster_centers_))


def stages(resampled_m: Floats) -> Iterator[tuple[int, int, bool]]:
    """For each stage: its first step, the step after its last, and whether the flow turns in it."""
    positions_m = resampled_m[..., 1] + 1j * resampled_m[..., 0]
    mean_step_m = np.gradient(positions_m, axis=1).mean(axis=0)
    track_deg = np.unwrap(np.angle(mean_step_m, deg=True), period=360)
    rates_dps = abs(np.gradient(track_deg)) / STEP_S

    blocks = np.array_split(rates_dps, max(len(rates_dps) // _SHORTEST_STAGE_STEPS, 1))
    block_turns = [block.mean() > _TURNING_FROM_DPS for block in blocks]
    is_turning = np.repeat(block_turns, [len(block) for block in blocks])
    changes = np.flatnonzero(np.diff(is_turning)) + 1
    for first, end in pairwise([0, *changes, len(is_turning)]):
        yield first, end, bool(is_turning[first])


def turning_centres(stage_m: Floats) -> Floats | None:
    """The mean of the tracks that are in DBSCAN's largest cluster at every step, or None."""
    from sklearn.cluster import DBSCAN

    track_count, steps, _ = stage_m.shape
    min_samples = max(track_count // 10, 2)
    is_member = np.ones(track_count, bool)
    for step in range(steps):
        points_m = stage_m[:, step] * (1, 1, _ALTITUDE_WEIGHT)
        distances_m = cdist(points_m, points_m)
        radius_m = 2 * np.median(np.sort(distances_m, axis=1)[:, min_samples]) + 1
        dbscan = DBSCAN(radius_m, min_samples=min_samples, metric="precomputed")
        clusters = dbscan.fit_predict(distances_m)
        largest = np.bincount(clusters[clusters >= 0], minlength=1).argmax()
        is_member &= clusters == largest
    if not is_member.any():
        return None
    centres_m = stage_m[is_member].mean(axis=0)
    # The stages beside it are means of all the tracks, so its ends are moved to meet them.
    first_gap_m, last_gap_m = stage_m[:, [0, -1]].mean(axis=0) - centres_m[[0, -1]]
    centres_m += np.linspace(first_gap_m, last_gap_m, steps)
    return np.column_stack([np.arange(steps), centres_m])


def fuzzy_centres(stage_m: Floats, kept_share: float) -> Floats:
    """Fuzzy C-means over (step, x, y, altitude), with a centre for each step that is kept.

    A step counts as eight times the distance flown in it, so that the centres keep their order.
    """
    track_count, steps, _ = stage_m.shape
    kept_count = max(round(kept_share * steps), 1)
    kept = ((np.arange(kept_count) + 0.5) * steps / kept_count).astype(int)
    step_m = np.linalg.norm(np.diff(stage_m[..., :2], axis=1), axis=-1).mean() + 1
    scale = np.array([8 * step_m, 1, 1, _ALTITUDE_WEIGHT])
    by_track = np.dstack([np.tile(kept, (track_count, 1)), stage_m[:, kept]]) * scale
    points = by_track.reshape(-1, 4)
    centres = by_track.mean(axis=0)
    for _ in range(15):
        squares = cdist(points, centres, "sqeuclidean") + 1
        memberships = (squares.min(axis=1, keepdims=True) / squares) ** (1 / (_FUZZINESS - 1))
        weights = (memberships / memberships.sum(axis=1, keepdims=True)) ** _FUZZINESS
        centres = weights.T @ points / weights.sum(axis=0)[:, None]
    return np.asarray(centres / scale)


def _resample(track: Floats, steps: int) -> Floats:
    """Positions at even times. The cubic keeps its shape, so it does not swing across a gap."""
    times_s = track[:, 0]
    interpolate = PchipInterpolator(times_s, track[:, 1:])
    return np.asarray(interpolate(np.linspace(times_s[0], times_s[-1], steps)))


def _shape(track: Floats) -> Floats:
    """The coordinates of points at even distances, so that a slow flight stays in its flow."""
    _, x_m, y_m, altitude_m = track.T
    flown_m = np.append(0, np.cumsum(np.hypot(np.diff(x_m), np.diff(y_m))))
    wanted_m = np.linspace(0, flown_m[-1], _SHAPE_POINTS)
    return np.concatenate([np.interp(wanted_m, flown_m, each) for each in (x_m, y_m, altitude_m)])
