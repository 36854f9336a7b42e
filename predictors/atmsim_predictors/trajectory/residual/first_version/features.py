"""What the first version knows of a flight: its state, its past, its plan and its traffic.

`arcsinh` keeps small values as they are and tames large ones. Stored models rely on the order of
the features.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.units import KM
from atmsim_predictors.trajectory.own_frame import Floats, OwnFrame, past_offsets_m
from atmsim_predictors.trajectory.plans import mean_directions, traffic_sums

HISTORY_STEP_S = 5
HISTORY_LENGTH = 25
_STEPS_BACK = np.array([1, 2, 3, 4, 5, 7, 9, 12, 15, 19, 24])

Features = list[NDArray[Any]]


def flight_features(questions: Questions, frame: OwnFrame) -> Floats:
    """A matrix of shape (questions, features), with NaN for what is unknown."""
    features = _state(questions, frame)
    features += _past(questions, frame)
    features += _plan(questions, frame)
    for sums in traffic_sums(questions, frame):
        features += sums
    return np.column_stack(features)


def _state(questions: Questions, frame: OwnFrame) -> Features:
    below_highest_m = questions["highest_altitude_m"] - frame.altitude_m
    return [
        frame.speed_mps,
        frame.altitude_m,
        frame.climb_mps,
        np.arcsinh(frame.climb_mps),
        questions["report_age_s"],
        np.log(np.maximum(frame.altitude_m, 0) + 300),
        np.log1p(questions["since_first_s"]),
        np.arcsinh(below_highest_m / 100),
    ]


def _past(questions: Questions, frame: OwnFrame) -> Features:
    """How its earlier velocities differed from the present one, by position and as reported."""
    history = questions.history
    earlier = -1 - _STEPS_BACK
    offsets_m = past_offsets_m(questions, frame, HISTORY_STEP_S, smoothing=0.02)
    spans_s = HISTORY_STEP_S * _STEPS_BACK[:, None]
    drifts_mps = (offsets_m[:, -1:] - offsets_m[:, earlier]) / spans_s
    drifts = np.arcsinh(drifts_mps / (8, 4, 1))

    reported_mps = frame.rotate(history["east_mps"], history["north_mps"])
    changes_mps = reported_mps[:, earlier[:7]] - frame.speed_mps[:, None]
    climb_changes_mps = history["vertical_rate_mps"][:, earlier[:7:2]] - frame.climb_mps[:, None]
    return [
        np.isnan(history["time_s"]).mean(axis=1),
        drifts.reshape(len(questions), 3 * len(_STEPS_BACK)),
        np.arcsinh(climb_changes_mps),
        np.arcsinh(changes_mps.real / 3),
        np.arcsinh(changes_mps.imag / 3),
    ]


def _plan(questions: Questions, frame: OwnFrame) -> Features:
    """Where its route and its declared turn would lead at the present speed; its next corners."""
    route = questions.route
    corners_m = frame.relative_position(route["x_m"], route["y_m"])
    legs_m = np.diff(corners_m, axis=1, prepend=0)
    mean_direction, turns_rad = mean_directions(questions, frame)
    to_climb_m = route["altitude_m"][:, :3] - frame.altitude_m[:, None]
    return [
        mean_direction.real,
        mean_direction.imag,
        turns_rad,
        np.isnan(legs_m[:, 0]),
        np.isnan(questions["turn_deg"]),
        np.arcsinh(corners_m[:, :3].real / (3 * KM)),
        np.arcsinh(corners_m[:, :3].imag / KM),
        np.angle(legs_m[:, :3]),
        np.arcsinh(to_climb_m / 300),
        np.log(questions["route_to_go_m"] + KM),
    ]
