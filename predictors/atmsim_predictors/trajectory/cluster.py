"""The clustering paper's predictor: follow the nominal track of a flow, at the present offset."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from atmsim.api import Questions, TrainingError, report_progress
from atmsim_predictors.motion import STATE_COLUMNS, decayed_duration_s
from atmsim_predictors.storage import StoredArrays
from atmsim_predictors.trajectory.own_frame import HISTORY_COLUMNS, Floats, OwnFrame, horizons_s
from atmsim_predictors.trajectory.training_frame import TrainingFrame, reference_point

_STEP_S = 4
_MOST_TRACKS = 3000
_SHORTEST_TRACK_S = 60
_FARTHEST_MATCH_M = 15_000.0
_EXTRA_SPEED_LASTS_S = 300.0
_DRIFT_LASTS_S = 40.0


class _PointIndex(NamedTuple):
    """A search over the points of all nominal tracks, and what is known of each point."""

    tree: KDTree
    velocities_mps: Floats
    last_of_track: NDArray[np.int64]
    """The row of the last point of the same nominal track."""


class Cluster(StoredArrays):
    """The clustering paper's method: a flight follows the usual track of flights like it.

    A flight that is near no such track keeps its velocity.

    Args:
        seed: The seed of its random numbers.
    """

    task = "trajectory"
    stateless = True
    columns = (*STATE_COLUMNS, "first_x_m", "first_y_m")
    history_length = 5
    history_step_s = _STEP_S
    history_columns = HISTORY_COLUMNS

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        from atmsim_predictors.trajectory.nominal_tracks import find_flows, nominal_track

        flows = find_flows(_whole_tracks(questions, labels))
        if not flows:
            raise TrainingError("no three training flights follow one path, so there is no flow")
        nominal_tracks: list[Floats] = []
        for tracks in flows:
            report_progress(len(nominal_tracks) / len(flows))
            nominal_tracks.append(nominal_track(tracks, self.seed))
        self.model = {
            "home": reference_point(questions),
            "points_m": np.vstack(nominal_tracks),
            "flights": np.array([len(tracks) for tracks in flows]),
            "lengths": np.array([len(track) for track in nominal_tracks]),
        }
        self.__dict__.pop("_index", None)  # It is made again from the new model.

    def predict(self, questions: Questions) -> Floats:
        # Steady flight gives the fallback, and the present position and velocity.
        ahead_s = horizons_s(questions)
        times_s = np.append([0, 1], ahead_s)
        no_offsets_m = np.zeros((len(questions), len(times_s), 3))
        steady_m = OwnFrame.of(questions).to_positions(no_offsets_m, times_s)
        training_frame = TrainingFrame(self.model["home"], questions)
        now_and_next_m = training_frame.to_model(steady_m[:, :2])
        position_m = now_and_next_m[:, 0]
        velocity_mps = now_and_next_m[:, 1] - position_m
        first_m = training_frame.to_model(questions.stack("first_x_m", "first_y_m"))

        # Its duration is still unknown, so its progress is that of the point that is most like it.
        wanted = _search_coordinates(position_m, velocity_mps, first_m, np.zeros(len(questions)))
        distances_m, rows = self._index.tree.query(wanted, distance_upper_bound=_FARTHEST_MATCH_M)
        is_matched = np.isfinite(distances_m)
        followed_m = self._follow(np.where(is_matched, rows, 0), position_m, velocity_mps, ahead_s)
        followed_m = training_frame.from_model(followed_m)
        return np.where(is_matched[:, None, None], followed_m, steady_m[:, 2:])

    def _follow(
        self, rows: NDArray[np.intp], position_m: Floats, velocity_mps: Floats, ahead_s: Floats
    ) -> Floats:
        """Fly each flight along a nominal track, from the point at its entry in `rows`."""
        points_m = self.model["points_m"]
        nominal_mps = self._index.velocities_mps[rows]

        # A flight that is faster than its flow stays so for a while.
        speed_ratio = _horizontal_length(velocity_mps) / (_horizontal_length(nominal_mps) + 1e-9)
        extra_speed = np.clip(speed_ratio, 0.7, 1.4)[:, None] - 1
        progress_s = ahead_s + extra_speed * decayed_duration_s(ahead_s, _EXTRA_SPEED_LASTS_S)
        reached = progress_s / _STEP_S + rows[:, None]
        before = np.minimum(reached.astype(int), self._index.last_of_track[rows, None] - 1)
        step_m = points_m[before + 1] - points_m[before]
        nominal_m = points_m[before] + step_m * (reached - before)[..., None]

        # It keeps its offset from the track, and what else differs in its velocity soon fades.
        offset_m = position_m - points_m[rows]
        drift_mps = velocity_mps - nominal_mps * (1 + extra_speed)
        drift_m = drift_mps[:, None] * decayed_duration_s(ahead_s, _DRIFT_LASTS_S)[:, None]
        return np.asarray(nominal_m + offset_m[:, None] + drift_m)

    @cached_property
    def _index(self) -> _PointIndex:
        points_m = self.model["points_m"]
        lengths = self.model["lengths"]
        ends = np.cumsum(lengths)
        tracks_m = np.split(points_m, ends[:-1])
        velocities_mps = np.vstack([np.gradient(each, _STEP_S, axis=0) for each in tracks_m])
        first_m = np.repeat(points_m[ends - lengths, :2], lengths, axis=0)
        rarity = np.repeat(self.model["flights"] ** -0.5, lengths)
        tree = KDTree(_search_coordinates(points_m, velocities_mps, first_m, rarity))
        return _PointIndex(tree, velocities_mps, last_of_track=np.repeat(ends - 1, lengths))


def _horizontal_length(vectors: Floats) -> Floats:
    return np.asarray(np.hypot(vectors[:, 0], vectors[:, 1]))


def _search_coordinates(
    position_m: Floats, velocity_mps: Floats, first_m: Floats, rarity: Floats
) -> Floats:
    """Coordinates, in metres, in which a flight is near to its own place on a common flow."""
    direction = velocity_mps[:, :2] / (_horizontal_length(velocity_mps)[:, None] + 1e-9)
    return np.column_stack(
        [
            position_m * (1, 1, 3),
            20_000 * direction,
            200 * velocity_mps[:, 2],
            0.01 * first_m,  # This says little beyond the side that a flight came from.
            8000 * rarity,
        ]
    )


def _whole_tracks(questions: Questions, labels: NDArray[Any]) -> list[Floats]:
    """Each training flight's track: the reports in its questions' histories, and its last label."""
    reports = np.stack([questions.history[name] for name in HISTORY_COLUMNS], axis=-1)
    reports[..., 3] = np.nan_to_num(reports[..., 3])  # An unknown altitude is 0.
    _, flights = np.unique(questions["flight_id"], return_inverse=True)
    order = np.lexsort((questions["time_s"], flights))
    rows_by_flight = np.split(order, np.flatnonzero(np.diff(flights[order])) + 1)
    tracks = []
    for rows in rows_by_flight[-_MOST_TRACKS:]:
        last = rows[-1]
        end_s = questions["time_s"][last] + questions.context.horizons_s[0]
        end = np.append(end_s, np.nan_to_num(labels[last, 0]))
        track = np.vstack([reports[rows].reshape(-1, 4), end])
        track = track[~np.isnan(track[:, 0])]
        times_s, first_at_each_time = np.unique(track[:, 0], return_index=True)
        if times_s[-1] - times_s[0] >= _SHORTEST_TRACK_S:
            tracks.append(track[first_at_each_time])
    return tracks
