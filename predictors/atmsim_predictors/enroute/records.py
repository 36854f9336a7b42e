"""What the planner knows of each flight and of the airspace, in the form that its kernels share."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from atmsim.api import kernel

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # One row of a structured array; kernels read its fields as attributes.

STEP_S = 10.0  # Between the samples of a predicted path.
PATH_COLUMNS = 5
X, Y, LOWEST, HIGHEST, VARIANCE = range(PATH_COLUMNS)  # Of a predicted path, in m and m².
LEVEL_FLIGHT_MPS = 2.5  # A lower vertical rate is taken for noise.
REJOIN_AHEAD_M = 25_000.0  # A flight on a heading rejoins its route at least this far ahead.
MOST_ROUTE_POINTS = 12
MOST_ALERTS = 6  # For one flight.

TRACK = np.dtype(
    [
        ("flight", np.int64),
        # The filtered state at the last report. The variances are those of each horizontal axis.
        ("time_s", float),
        ("x_m", float),
        ("y_m", float),
        ("z_m", float),
        ("east_mps", float),
        ("north_mps", float),
        ("climb_mps", float),
        ("position_m2", float),
        ("covariance_m2ps", float),
        ("velocity_m2ps2", float),
        ("doubts_last_report", bool),
        ("is_on_ground", bool),
        ("wind_east_mps", float),
        ("wind_north_mps", float),
        # What it does when it is left alone. Speeds are true airspeeds.
        ("route_m", float, (MOST_ROUTE_POINTS, 2)),  # From the start of the present leg.
        ("route_length", np.int64),
        ("by_route_m", float),  # The air distance to its exit, with no manoeuvre.
        ("published_next_m", float, 2),  # The next point, when the route was last copied.
        ("has_route", bool),  # A free flight's `route_m` has only its entry and its exit.
        ("flies_at_will", bool),  # Whether it turns as it likes, or as other controllers say.
        ("keeps_track", bool),  # Whether such a flight is expected to fly straight on.
        ("declared_turn_s", float),
        ("declared_track_rad", float),
        ("own_mps", float),
        ("own_level_m", float),
        ("expected_level_m", float),
        ("entry_s", float),
        ("exit_s", float),  # When its plan has it at its exit. NaN if it has no such plan.
        ("pace_mps", float),  # A speed that it has been given to be there on time, or NaN.
        # What it can be given.
        ("is_steerable", bool),
        ("unexplained_mps", float),  # How much faster it seems than its calibrated airspeed says.
        ("slowest_mps", float),
        ("fastest_mps", float),
        ("ceiling_m", float),
        # The manoeuvre that it has been cleared for.
        ("cleared_track_rad", float),
        ("cleared_mps", float),
        ("cleared_level_m", float),
        ("cleared_end_s", float),
        ("reacts_s", float),  # When the crew should act on its last clearance.
        ("turns_until_s", float),
        ("speed_settles_s", float),
        ("settles_s", float),  # The later of those two.
        # The manoeuvre that the search has in mind, and what it leads to.
        ("planned_track_rad", float),
        ("planned_mps", float),
        ("planned_level_m", float),
        ("planned_end_s", float),
        ("planned_cost_s", float),
        ("path_s", float),  # How far ahead its predicted path reaches.
        ("searched_s", float),
        ("searched_risk_s", float),
        # The flights that a detector has paired it with, and the distance to keep from each.
        ("alert_count", np.int64),
        ("alert_flights", np.int64, MOST_ALERTS),
        ("alert_distances_m", float, MOST_ALERTS),
    ],
    align=True,
)


class Manoeuvre(NamedTuple):
    """A track, a true airspeed and a level to fly until `end_s`. NaN leaves one to the crew."""

    track_rad: float
    speed_mps: float
    level_m: float
    end_s: float


class Rules(NamedTuple):
    """The time, the facts of the airspace, and the planner's settings."""

    now_s: float
    period_s: float
    horizontal_minimum_m: float
    vertical_minimum_m: float
    reaction_s: float
    position_sd_m: float
    velocity_sd_mps: float
    altitude_sd_m: float
    wander_m2ps: float
    wind_error_sd_mps: float
    margin_sds: float
    clearance_cost_s: float
    trials: int
    needs_alerts: bool
    makes_up_time: bool


class Traffic(NamedTuple):
    """All flights and their predicted paths. Each has the same row in `tracks` and `paths`."""

    tracks: Array
    paths: Array
    trial_path: Array
    levels_m: Array
    rows_by_x: Array
    sorted_x_m: Array


@kernel
def no_manoeuvre() -> Manoeuvre:
    return Manoeuvre(math.nan, math.nan, math.nan, 0.0)


@kernel
def is_manoeuvre(manoeuvre: Manoeuvre) -> bool:
    return manoeuvre.end_s > 0


@kernel
def ending_at(manoeuvre: Manoeuvre, end_s: float) -> Manoeuvre:
    return Manoeuvre(manoeuvre.track_rad, manoeuvre.speed_mps, manoeuvre.level_m, end_s)


@kernel
def cleared(track: Record) -> Manoeuvre:
    return Manoeuvre(
        track.cleared_track_rad, track.cleared_mps, track.cleared_level_m, track.cleared_end_s
    )


@kernel
def planned(track: Record) -> Manoeuvre:
    return Manoeuvre(
        track.planned_track_rad, track.planned_mps, track.planned_level_m, track.planned_end_s
    )


@kernel
def set_cleared(track: Record, manoeuvre: Manoeuvre) -> None:
    track.cleared_track_rad = manoeuvre.track_rad
    track.cleared_mps = manoeuvre.speed_mps
    track.cleared_level_m = manoeuvre.level_m
    track.cleared_end_s = manoeuvre.end_s


@kernel
def set_planned(track: Record, manoeuvre: Manoeuvre) -> None:
    track.planned_track_rad = manoeuvre.track_rad
    track.planned_mps = manoeuvre.speed_mps
    track.planned_level_m = manoeuvre.level_m
    track.planned_end_s = manoeuvre.end_s


@kernel
def differs(one: float, other: float) -> bool:
    """Whether two parts of manoeuvres differ. Two that are left to the crew do not."""
    return one != other and not (math.isnan(one) and math.isnan(other))
