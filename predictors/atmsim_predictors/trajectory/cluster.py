"""The clustering paper's predictor: follow the flow's nominal track, at the present offset."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from atmsim.api import Questions, TrainingError, report_progress
from atmsim_predictors.motion import STATE_COLUMNS, faded_s
from atmsim_predictors.storage import StoredArrays
from atmsim_predictors.trajectory.own_frame import HISTORY_COLUMNS, Floats, OwnFrame, horizons_s
from atmsim_predictors.trajectory.places import Home

_STEP_S = 4
_MOST_TRACKS, _SHORTEST_S = 3000, 60
_FARTHEST_MATCH_M = 15_000.0
_LEAD_LASTS_S, _DRIFT_LASTS_S = 300.0, 40.0


class Cluster(StoredArrays):
    """The clustering paper's nominal tracks, one a flow. A flight near none keeps its velocity."""

    task = "trajectory"
    stateless = True
    columns = (*STATE_COLUMNS, "first_x_m", "first_y_m")
    history_length, history_step_s, history_columns = 5, _STEP_S, HISTORY_COLUMNS

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        from atmsim_predictors.trajectory.templates import flows, template

        if not (groups := flows(_whole_tracks(questions, labels))):
            raise TrainingError("no three training flights follow one path, so there is no flow")
        templates: list[Floats] = []
        for group in groups:
            report_progress(len(templates) / len(groups))
            templates.append(template(group, self.seed))
        self.model = {
            "home": Home.of(questions),
            "points_m": np.vstack(templates),
            "flights": np.array([len(each) for each in groups]),
            "lengths": np.array([len(each) for each in templates]),
        }
        self.__dict__.pop("_index", None)

    def predict(self, questions: Questions) -> Floats:
        ahead_s, home = horizons_s(questions), Home(self.model["home"], questions)
        steady_m = OwnFrame.of(questions).positions(
            np.zeros((len(questions), len(ahead_s) + 2, 3)), np.array([0, 1, *ahead_s])
        )
        here_m, then_m = home.entered(steady_m[:, :2]).transpose(1, 0, 2)
        first_m = home.entered(questions.stack("first_x_m", "first_y_m"))
        tree, velocities_mps, lasts = self._index
        # Its duration is still unknown, so its progress is that of the point that is most like it.
        away_m, rows = tree.query(
            _likeness(here_m, then_m - here_m, first_m, 0 * here_m[:, 0]),
            distance_upper_bound=_FARTHEST_MATCH_M,
        )
        rows = np.where(is_matched := np.isfinite(away_m), rows, 0)
        own_mps, usual_mps = (
            np.hypot(*each[:, :2].T) for each in (then_m - here_m, velocities_mps[rows])
        )
        # A flight that is faster than its flow stays so for a while.
        lead = np.clip(own_mps / (usual_mps + 1e-9), 0.7, 1.4) - 1
        steps = (ahead_s + lead[:, None] * faded_s(ahead_s, _LEAD_LASTS_S)) / _STEP_S + rows[
            :, None
        ]
        before = np.minimum(steps.astype(int), lasts[rows, None] - 1)
        points_m = self.model["points_m"]
        nominal_m = (
            points_m[before]
            + (points_m[before + 1] - points_m[before]) * (steps - before)[..., None]
        )
        offset_mps = then_m - here_m - velocities_mps[rows] * (1 + lead[:, None])
        drift_m = offset_mps[:, None] * faded_s(ahead_s, _DRIFT_LASTS_S)[:, None]
        shifted_m = home.left(nominal_m + (here_m - points_m[rows])[:, None] + drift_m)
        return np.where(is_matched[:, None, None], shifted_m, steady_m[:, 2:])

    @cached_property
    def _index(self) -> tuple[KDTree, Floats, NDArray[np.int64]]:
        """A search over the templates' points; their velocities; and their templates' last rows."""
        points_m, lengths = self.model["points_m"], self.model["lengths"]
        ends = np.cumsum(lengths)
        velocities_mps = np.vstack(
            [np.gradient(each, _STEP_S, axis=0) for each in np.split(points_m, ends[:-1])]
        )
        rarity = np.repeat(self.model["flights"] ** -0.5, lengths)
        firsts_m = np.repeat(points_m[ends - lengths, :2], lengths, axis=0)
        return (
            KDTree(_likeness(points_m, velocities_mps, firsts_m, rarity)),
            velocities_mps,
            np.repeat(ends - 1, lengths),
        )


def _likeness(position_m: Floats, velocity_mps: Floats, first_m: Floats, rarity: Floats) -> Floats:
    """Coordinates, in metres, in which a flight is near its place on a common flow."""
    direction = velocity_mps[:, :2] / (np.hypot(*velocity_mps[:, :2].T)[:, None] + 1e-9)
    # Where a flight was first heard says little beyond the side that it came from.
    likeness: Floats = np.c_[
        position_m * (1, 1, 3),
        20_000 * direction,
        200 * velocity_mps[:, 2],
        0.01 * first_m,
        8000 * rarity,
    ]
    return likeness


def _whole_tracks(questions: Questions, labels: NDArray[Any]) -> list[Floats]:
    """Each training flight's reports, from its questions' histories; and its last true place."""
    reports = np.stack([questions.history[name] for name in HISTORY_COLUMNS], axis=-1)
    reports[..., 3] = np.nan_to_num(reports[..., 3])
    order = np.lexsort(
        (questions["time_s"], flights := np.unique(questions["flight_id"], return_inverse=True)[1])
    )
    tracks = []
    for rows in np.split(order, np.flatnonzero(np.diff(flights[order])) + 1)[-_MOST_TRACKS:]:
        end = [
            questions["time_s"][rows[-1]] + questions.context.horizons_s[0],
            *np.nan_to_num(labels[rows[-1], 0]),
        ]
        track = np.vstack([reports[rows].reshape(-1, 4), end])
        track = track[~np.isnan(track[:, 0])]
        track = track[np.unique(track[:, 0], return_index=True)[1]]
        if track[-1, 0] - track[0, 0] >= _SHORTEST_S:
            tracks.append(track)
    return tracks
