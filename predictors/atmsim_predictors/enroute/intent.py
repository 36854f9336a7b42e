"""What each flight is expected to do if it is left alone, from its plan and its track."""

import math

import numpy as np

from atmsim.api import kernel
from atmsim_predictors.enroute.airspeeds import true_mps
from atmsim_predictors.enroute.motion import (
    filtered_motion,
    ground_speed_mps,
    leg_direction,
    length,
)
from atmsim_predictors.enroute.records import LEVEL_FLIGHT_MPS, REJOIN_AHEAD_M, Array, Record, Rules

_ON_LEVEL_M = 120.0
_CLIMB_SHOWS_S = 15.0  # From when a crew acts until its climb is clear in the reports.
_BEYOND_M = 1000.0
# How long a climb or a descent with no known end is taken to go on.
_FREE_CLIMB_S = 40.0
_AIRPORT_CLIMB_S = 120.0


@kernel
def update_intent(track: Record, state: Record, levels_m: Array, rules: Rules) -> None:
    """Set the track's route, speed and level from the flight's FLIGHT_STATE."""
    _expect_route(track, state, rules)
    _expect_speed(track, state)
    if state.is_free and state.has_fixed_exit and state.is_yours and math.isnan(track.exit_s):
        _expect_exit_time(track, state)
    _expect_level(track, state, levels_m, rules)


@kernel
def _expect_route(track: Record, state: Record, rules: Rules) -> None:
    """The route of a flight that has one is set by the planner, whenever its next point changes."""
    is_vectored = not math.isnan(track.cleared_track_rad) or rules.now_s < track.turns_until_s
    track.has_route = state.is_yours and not state.is_free
    track.flies_at_will = not (track.has_route or (state.is_free and state.has_fixed_exit))
    track.keeps_track = track.flies_at_will and not is_vectored
    track.declared_turn_s = state.turn_s
    track.declared_track_rad = math.radians(state.turn_track_deg)
    if track.has_route:
        if not math.isnan(track.cleared_track_rad):
            while track.route_length > 2 and _to_next_point_m(track) < REJOIN_AHEAD_M:
                _drop_next_point(track)
        if track.route_length == 2 and _to_next_point_m(track) < -_BEYOND_M:
            track.route_m[0, 0] = track.x_m  # It has to come back.
            track.route_m[0, 1] = track.y_m
        return
    track.route_length = 2
    track.route_m[1, 0] = state.exit_x_m
    track.route_m[1, 1] = state.exit_y_m


@kernel
def _drop_next_point(track: Record) -> None:
    track.route_length -= 1
    for point in range(track.route_length):
        track.route_m[point, 0] = track.route_m[point + 1, 0]
        track.route_m[point, 1] = track.route_m[point + 1, 1]


@kernel
def _to_next_point_m(track: Record) -> float:
    """How far the next point is ahead, along its leg."""
    east, north = leg_direction(track, 1)
    east_m: float = track.route_m[1, 0] - track.x_m
    north_m: float = track.route_m[1, 1] - track.y_m
    return east_m * east + north_m * north


@kernel
def _expect_speed(track: Record, state: Record) -> None:
    """Its own speed is the one that is seen, since the true wind is not the forecast."""
    if math.isnan(state.cleared_cas_mps) and track.time_s >= track.speed_settles_s:
        track.own_mps = filtered_motion(track).speed_mps
    track.unexplained_mps = track.own_mps - true_mps(state.planned_cas_mps, state)
    if not math.isnan(track.cleared_mps + state.cleared_cas_mps):
        track.unexplained_mps = track.cleared_mps - true_mps(state.cleared_cas_mps, state)
    track.slowest_mps = true_mps(state.lowest_cas_mps, state) + track.unexplained_mps
    track.fastest_mps = true_mps(state.highest_cas_mps, state) + track.unexplained_mps


@kernel
def _expect_exit_time(track: Record, state: Record) -> None:
    east, north = leg_direction(track, 1)
    ground_mps = ground_speed_mps(track, east, north, true_mps(state.planned_cas_mps, state))
    leg_m = length(state.exit_x_m - track.route_m[0, 0], state.exit_y_m - track.route_m[0, 1])
    track.exit_s = track.entry_s + max(leg_m / ground_mps, 1.0)


@kernel
def _expect_level(track: Record, state: Record, levels_m: Array, rules: Rules) -> None:
    """Set the level that it is bound for, and the one that it would be returned to."""
    track.ceiling_m = state.ceiling_m
    is_level = abs(track.climb_mps) < LEVEL_FLIGHT_MPS
    has_reacted = rules.now_s > track.reacts_s + _CLIMB_SHOWS_S
    track.expected_level_m = track.z_m
    if not is_level:
        ahead_s = _FREE_CLIMB_S if state.is_free else _AIRPORT_CLIMB_S
        track.expected_level_m += ahead_s * track.climb_mps
        to_level_m = track.cleared_level_m - track.z_m
        is_leaving = to_level_m * track.climb_mps < 0 and abs(to_level_m) > 0.5 * _ON_LEVEL_M
        if has_reacted and is_leaving and math.isnan(state.planned_level_m):
            track.cleared_level_m = math.nan  # It changes level at will.
    if state.is_yours and not math.isnan(state.planned_level_m):
        track.own_level_m = state.planned_level_m
    elif has_reacted and math.isnan(track.cleared_level_m) and len(levels_m):
        track.own_level_m = levels_m[np.abs(levels_m - track.expected_level_m).argmin()]
    is_bound_for_level = not is_level or abs(track.z_m - track.own_level_m) > _ON_LEVEL_M
    if state.is_yours and is_bound_for_level and not math.isnan(track.own_level_m):
        track.expected_level_m = track.own_level_m
