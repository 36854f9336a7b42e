"""Keep a track for each flight, with a Kalman filter that knows of the clearances given."""

import math

import numpy as np

from atmsim.api import kernel
from atmsim_predictors.enroute.intent import update_intent
from atmsim_predictors.enroute.motion import (
    filtered_motion,
    flown_as_cleared,
    ground_speed_mps,
    length,
)
from atmsim_predictors.enroute.records import (
    LEVEL_FLIGHT_MPS,
    Array,
    Record,
    Rules,
    no_manoeuvre,
    set_cleared,
)

_LEAST_POSITION_SD_M = 5.0
_LEAST_VELOCITY_SD_MPS = 0.05
_UNKNOWN_VELOCITY_SD_MPS = 250.0
_STEADY_M2PS3 = 0.002  # How fast the variance of a steady flight's velocity grows.
_WIND_ERROR_TIME_S = 300.0
_MANOEUVRE_ERROR = 0.3  # The share of an expected change of velocity that is in doubt.
_GATE_SDS = 4.5
_FOLLOWING = 0.2  # How much of its miss of a cleared track or speed each report shows to be real.


@kernel
def update_tracks(before: Array, flights: Array, levels_m: Array, rules: Rules) -> Array:
    """The tracks of the FLIGHT_STATE rows, in their order. Both are by rising flight number."""
    tracks = np.zeros(len(flights), before.dtype)
    old_row = 0
    for row in range(len(flights)):
        state = flights[row]
        while old_row < len(before) and before[old_row].flight < state.flight:
            old_row += 1
        if old_row < len(before) and before[old_row].flight == state.flight:
            tracks[row] = before[old_row]
        else:
            _start(tracks[row], state, rules)
        track = tracks[row]
        track.wind_east_mps = state.wind_east_mps
        track.wind_north_mps = state.wind_north_mps
        if state.time_s > track.time_s:
            _filter_altitude(track, state, rules)
            _filter_position(track, state, rules)
            _follow_clearance(track)
        update_intent(track, state, levels_m, rules)
        track.is_on_ground = state.onground
        track.is_steerable = state.is_yours and not state.onground
    return tracks


@kernel
def _start(track: Record, state: Record, rules: Rules) -> None:
    track.flight = state.flight
    track.entry_s = state.time_s
    track.route_m[0, 0] = state.x_m
    track.route_m[0, 1] = state.y_m
    track.z_m = state.z_m
    track.own_level_m = math.nan
    track.reacts_s = -math.inf
    track.turns_until_s = -math.inf
    track.speed_settles_s = -math.inf
    track.settles_s = -math.inf
    track.pace_mps = math.nan
    track.exit_s = math.nan
    set_cleared(track, no_manoeuvre())
    _restart_filter(track, state, rules)


@kernel
def _restart_filter(track: Record, state: Record, rules: Rules) -> None:
    track.time_s = state.time_s
    track.x_m = state.x_m
    track.y_m = state.y_m
    track.position_m2 = max(rules.position_sd_m, _LEAST_POSITION_SD_M) ** 2
    track.covariance_m2ps = 0.0
    track.velocity_m2ps2 = _UNKNOWN_VELOCITY_SD_MPS**2
    track.doubts_last_report = False
    _take_velocity(track, state, rules)


@kernel
def _filter_position(track: Record, state: Record, rules: Rules) -> None:
    """Move the track on as its clearances say, and correct it by the report."""
    step_s = state.time_s - track.time_s
    motion = flown_as_cleared(track, state.time_s)
    ground_mps = ground_speed_mps(track, motion.east, motion.north, motion.speed_mps)
    east_mps = motion.east * ground_mps
    north_mps = motion.north * ground_mps
    change_mps = length(east_mps - track.east_mps, north_mps - track.north_mps)
    track.time_s = state.time_s
    track.x_m = motion.x_m
    track.y_m = motion.y_m
    track.east_mps = east_mps
    track.north_mps = north_mps

    added_m2ps2 = step_s * (_STEADY_M2PS3 + 2 * rules.wind_error_sd_mps**2 / _WIND_ERROR_TIME_S)
    added_m2ps2 += (_MANOEUVRE_ERROR * change_mps) ** 2
    surprise_m2ps2 = (state.east_mps - east_mps) ** 2 + (state.north_mps - north_mps) ** 2
    expected_m2ps2 = track.velocity_m2ps2 + added_m2ps2 + rules.velocity_sd_mps**2
    if surprise_m2ps2 > _GATE_SDS**2 * expected_m2ps2:
        added_m2ps2 += surprise_m2ps2  # It turns, or changes speed, by itself.
    track.position_m2 += step_s * (2 * track.covariance_m2ps + rules.wander_m2ps)
    track.position_m2 += step_s**2 * (track.velocity_m2ps2 + added_m2ps2 / 3)
    track.covariance_m2ps += step_s * (track.velocity_m2ps2 + added_m2ps2 / 2)
    track.velocity_m2ps2 += added_m2ps2

    _take_velocity(track, state, rules)
    _take_position(track, state, rules)


@kernel
def _take_velocity(track: Record, state: Record, rules: Rules) -> None:
    east_mps = state.east_mps - track.east_mps
    north_mps = state.north_mps - track.north_mps
    if math.isnan(east_mps + north_mps):
        return
    total_m2ps2 = track.velocity_m2ps2 + max(rules.velocity_sd_mps, _LEAST_VELOCITY_SD_MPS) ** 2
    position_gain_s = track.covariance_m2ps / total_m2ps2
    velocity_gain = track.velocity_m2ps2 / total_m2ps2
    _correct(track, east_mps, north_mps, position_gain_s, velocity_gain)
    track.position_m2 -= position_gain_s * track.covariance_m2ps
    track.covariance_m2ps *= 1 - velocity_gain
    track.velocity_m2ps2 *= 1 - velocity_gain


@kernel
def _take_position(track: Record, state: Record, rules: Rules) -> None:
    """One position that is far off is taken for an outlier. After a second, the track is wrong."""
    east_m = state.x_m - track.x_m
    north_m = state.y_m - track.y_m
    total_m2 = track.position_m2 + max(rules.position_sd_m, _LEAST_POSITION_SD_M) ** 2
    if not east_m**2 + north_m**2 < _GATE_SDS**2 * total_m2:
        if track.doubts_last_report:
            _restart_filter(track, state, rules)
        else:
            track.doubts_last_report = True
        return
    track.doubts_last_report = False
    position_gain = track.position_m2 / total_m2
    velocity_gain_per_s = track.covariance_m2ps / total_m2
    _correct(track, east_m, north_m, position_gain, velocity_gain_per_s)
    track.velocity_m2ps2 -= velocity_gain_per_s * track.covariance_m2ps
    track.covariance_m2ps *= 1 - position_gain
    track.position_m2 *= 1 - position_gain


@kernel
def _correct(
    track: Record, east: float, north: float, position_gain: float, velocity_gain: float
) -> None:
    track.x_m += position_gain * east
    track.y_m += position_gain * north
    track.east_mps += velocity_gain * east
    track.north_mps += velocity_gain * north


@kernel
def _filter_altitude(track: Record, state: Record, rules: Rules) -> None:
    """Altitudes are good enough for fixed gains."""
    step_s = state.time_s - track.time_s
    climb_mps = state.climb_mps
    if math.isnan(climb_mps):
        climb_mps = (state.z_m - track.z_m) / step_s
    track.climb_mps += 0.5 * (climb_mps - track.climb_mps)
    if abs(track.climb_mps) > LEVEL_FLIGHT_MPS or rules.altitude_sd_m == 0:
        track.z_m = state.z_m
    else:
        track.z_m += 0.5 * (state.z_m - track.z_m)


@kernel
def _follow_clearance(track: Record) -> None:
    """The wind and the crew's habit make the track and the speed differ from those intended."""
    if track.time_s < track.settles_s:
        return
    motion = filtered_motion(track)
    track.cleared_mps += _FOLLOWING * (motion.speed_mps - track.cleared_mps)
    miss_rad = math.atan2(motion.east, motion.north) - track.cleared_track_rad
    track.cleared_track_rad += _FOLLOWING * math.sin(miss_rad)
