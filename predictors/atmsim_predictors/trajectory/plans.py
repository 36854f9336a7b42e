"""A flight's plan and the traffic around it, as seen from its own frame."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.units import KM
from atmsim_predictors.trajectory.own_frame import Complexes, Floats, OwnFrame

TRAFFIC_COUNT = 4
ROUTE_LENGTH = 8
_PLAN_HORIZONS_S = np.array([30, 60, 120, 180, 300])


def mean_directions(questions: Questions, frame: OwnFrame) -> tuple[Complexes, Floats]:
    """Where the plan would lead at about the present speed, over five spans of time.

    Returns the mean direction along the route, and the mean angle of the declared turn in radians.
    Each is NaN for a flight that has none.
    """
    route = questions.route
    corners_m = frame.relative_position(route["x_m"], route["y_m"])
    legs_m = np.diff(corners_m, axis=1, prepend=0)

    # The axes are question, horizon and leg.
    lengths_m = np.nan_to_num(abs(legs_m))
    leg_starts_m = lengths_m.cumsum(axis=1) - lengths_m
    flown_m = 0.9 * frame.speed_mps[:, None] * _PLAN_HORIZONS_S
    into_leg_m = flown_m[..., None] - leg_starts_m[:, None]
    shares_flown = np.clip(into_leg_m / (lengths_m[:, None] + 1e-6), 0, 1)
    reached_m = (shares_flown * np.nan_to_num(legs_m)[:, None]).sum(axis=-1)
    directions = reached_m / (flown_m + 1)
    directions[np.isnan(legs_m[:, 0])] = complex(np.nan, np.nan)

    share_after_turn = np.clip(1 - questions["turn_time_s"][:, None] / _PLAN_HORIZONS_S, 0, 1)
    return directions, np.radians(questions["turn_deg"])[:, None] * share_after_turn


def traffic_sums(questions: Questions, frame: OwnFrame) -> list[list[NDArray[Any]]]:
    """Weighted sums over the nearest flights, and then over those that it follows.

    Each list has the sums of 1; of the distances along and across, in km; of the height above; and
    of the relative speeds along and across. Far flights count for nothing.
    """
    others = questions.traffic
    position_m = frame.relative_position(others["x_m"], others["y_m"])
    velocity_mps = frame.rotate(others["east_mps"], others["north_mps"])
    above_m = np.nan_to_num(others["altitude_m"]) - frame.altitude_m[:, None]
    nearness = np.exp(-abs(position_m) / (20 * KM) - abs(above_m) / 3000)
    alignment = np.clip(velocity_mps.real / (abs(velocity_mps) + 1), 0, 1)
    leader_weights = np.where(position_m.real > 0, nearness * alignment, 0)
    quantities = (
        1,
        position_m.real / KM,
        position_m.imag / KM,
        above_m,
        velocity_mps.real - frame.speed_mps[:, None],
        velocity_mps.imag,
    )
    return [
        [np.nansum(weights * quantity, axis=1) for quantity in quantities]
        for weights in (nearness, leader_weights)
    ]
