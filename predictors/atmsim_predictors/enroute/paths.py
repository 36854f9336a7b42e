"""Predict where a flight will be if it is given a manoeuvre, and what that costs it.

The model is that of any airliner, and knows nothing of the single aircraft or crew.
"""

import math
from typing import NamedTuple

from atmsim.api import kernel
from atmsim.units import NM, G
from atmsim_predictors.enroute.records import (
    HIGHEST,
    LOWEST,
    STEP_S,
    VARIANCE,
    Array,
    Manoeuvre,
    Record,
    Rules,
    X,
    Y,
    cleared,
    differs,
)

TURN_MPS2 = G * math.tan(math.radians(23))
ACCELERATION_MPS2 = 0.55
CAPTURE_S = 10.0  # The last degrees of a turn die away with this time constant.
SLOWEST_CLIMB_MPS = 4.0
LEVEL_CHANGE_COST_S = 10.0  # For each vertical minimum.

_FASTEST_CLIMB_MPS = 13.0
_OFF_LEVEL_COST = 0.01  # A share of the time, for the fuel.
_UNCORRECTED_S = 180.0  # An error that takes longer to build up is seen and corrected in time.
_ON_TIME_M = 1.0 * NM


class Motion(NamedTuple):
    """A position, the direction of the track as a unit vector, and the true airspeed."""

    x_m: float
    y_m: float
    east: float
    north: float
    speed_mps: float


@kernel
def length(east: float, north: float) -> float:
    """Like `math.hypot`, which is several times slower."""
    return math.sqrt(east * east + north * north)


@kernel
def _clamp(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@kernel
def filtered_motion(track: Record) -> Motion:
    ground_mps = max(length(track.east_mps, track.north_mps), 1e-9)
    air_mps = length(track.east_mps - track.wind_east_mps, track.north_mps - track.wind_north_mps)
    east = track.east_mps / ground_mps
    north = track.north_mps / ground_mps
    return Motion(track.x_m, track.y_m, east, north, max(air_mps, 1.0))


@kernel
def ground_speed_mps(track: Record, east: float, north: float, speed_mps: float) -> float:
    tailwind_mps: float = track.wind_east_mps * east + track.wind_north_mps * north
    crosswind_mps = track.wind_east_mps * north - track.wind_north_mps * east
    if crosswind_mps == 0:
        return speed_mps + tailwind_mps
    return math.sqrt(max(speed_mps**2 - crosswind_mps**2, 0.0)) + tailwind_mps


@kernel
def _flown(
    track: Record, motion: Motion, east: float, north: float, speed_mps: float, step_s: float
) -> Motion:
    """The motion after a step, in which it turns toward a direction and nears a speed."""
    sine = east * motion.north - north * motion.east
    if east * motion.east + north * motion.north < 0:
        sine = math.copysign(1.0, sine)
    captured = min(step_s / (CAPTURE_S + 0.5 * step_s), 1.0)
    turn_rad = _clamp(sine * captured, TURN_MPS2 / motion.speed_mps * step_s)
    turn_sine = turn_rad - turn_rad**3 / 6
    turn_cosine = 1 - turn_rad**2 / 2 + turn_rad**4 / 24
    new_east = motion.east * turn_cosine + motion.north * turn_sine
    new_north = motion.north * turn_cosine - motion.east * turn_sine
    new_mps = motion.speed_mps + _clamp(speed_mps - motion.speed_mps, ACCELERATION_MPS2 * step_s)
    mean_east = 0.5 * (motion.east + new_east)
    mean_north = 0.5 * (motion.north + new_north)
    mean_mps = ground_speed_mps(track, mean_east, mean_north, 0.5 * (motion.speed_mps + new_mps))
    x_m = motion.x_m + mean_east * mean_mps * step_s
    y_m = motion.y_m + mean_north * mean_mps * step_s
    return Motion(x_m, y_m, new_east, new_north, new_mps)


@kernel
def direction_to(track: Record, motion: Motion, point: int) -> tuple[float, float]:
    """The unit vector toward a point of the route."""
    east_m = track.route_m[point, 0] - motion.x_m
    north_m = track.route_m[point, 1] - motion.y_m
    scale = 1 / max(length(east_m, north_m), 1e-9)
    return east_m * scale, north_m * scale


@kernel
def _leg_direction(track: Record, point: int) -> tuple[float, float]:
    """The unit vector of the leg that ends at a point of the route."""
    start = Motion(track.route_m[point - 1, 0], track.route_m[point - 1, 1], 0.0, 0.0, 0.0)
    return direction_to(track, start, point)


@kernel
def _turn_lead_m(track: Record, point: int) -> float:
    """How far before a point of the route the turn onto the next leg starts."""
    if point == track.route_length - 1:
        return 0.0
    east, north = _leg_direction(track, point)
    next_east, next_north = _leg_direction(track, point + 1)
    cosine = min(max(east * next_east + north * next_north, -0.5), 1.0)
    radius_m: float = track.own_mps**2 / TURN_MPS2
    return radius_m * math.sqrt((1 - cosine) / (1 + cosine))


@kernel
def _distance_to_go_m(track: Record, motion: Motion, point: int) -> float:
    x_m = motion.x_m
    y_m = motion.y_m
    distance_m = 0.0
    for later in range(point, track.route_length):
        distance_m += length(track.route_m[later, 0] - x_m, track.route_m[later, 1] - y_m)
        x_m = track.route_m[later, 0]
        y_m = track.route_m[later, 1]
    return distance_m


@kernel
def flown_as_cleared(track: Record, end_s: float) -> Motion:
    """Carry the filtered state forward by a few seconds, to when a report was made."""
    motion = filtered_motion(track)
    steered_s = min(end_s, track.settles_s) - max(track.time_s, track.reacts_s)
    straight_s = end_s - track.time_s - max(steered_s, 0.0)
    motion = _flown(track, motion, motion.east, motion.north, motion.speed_mps, straight_s)
    if steered_s <= 0:
        return motion
    east, north = direction_to(track, motion, 1)
    if not math.isnan(track.cleared_track_rad):
        east = math.sin(track.cleared_track_rad)
        north = math.cos(track.cleared_track_rad)
    speed_mps = track.own_mps if math.isnan(track.cleared_mps) else track.cleared_mps
    return _flown(track, motion, east, north, speed_mps, steered_s)


@kernel
def predict_path(
    track: Record, manoeuvre: Manoeuvre, rules: Rules, path: Array
) -> tuple[float, float]:
    """Fill in the path from now on. Return how far ahead it reaches, and its cost, in seconds."""
    path_s, cost_s = _predict_positions(track, manoeuvre, rules, path)
    samples = min(math.ceil(path_s / STEP_S) + 1, len(path))
    _predict_altitudes(track, manoeuvre, rules, path, samples)
    cost_s += level_cost_s(track, manoeuvre, rules)
    cost_s += rules.clearance_cost_s * clearance_count(track, manoeuvre)
    if track.is_timed:
        cost_s += _displacement_cost_s(track, rules, path, samples)
    return path_s, cost_s


@kernel
def _predict_positions(
    track: Record, manoeuvre: Manoeuvre, rules: Rules, path: Array
) -> tuple[float, float]:
    """The cost is the time that it needs to its exit, with each change of speed as a loss."""
    motion = flown_as_cleared(track, rules.now_s)
    starts_s = max(track.reacts_s - rules.now_s, 0.0)
    if differs(manoeuvre.track_rad, track.cleared_track_rad):
        starts_s = rules.reaction_s
    ends_s = manoeuvre.end_s - rules.now_s + rules.reaction_s
    is_vectored = not math.isnan(manoeuvre.track_rad)
    vector_east = math.sin(manoeuvre.track_rad)
    vector_north = math.cos(manoeuvre.track_rad)
    keeps_track = track.keeps_track and not is_vectored
    point = 1
    leg_east, leg_north = _leg_direction(track, point)
    lead_m = _turn_lead_m(track, point)
    ahead_s = 0.0
    cost_m = 0.0
    changes_mps = 0.0
    _write_sample(track, rules, motion, 0, changes_mps, path)
    for sample in range(1, len(path)):
        while ahead_s < sample * STEP_S:
            until_s = sample * STEP_S
            east = motion.east
            north = motion.north
            speed_mps = track.own_mps
            if ahead_s < ends_s:
                until_s = min(until_s, ends_s)
                if not math.isnan(manoeuvre.speed_mps):
                    speed_mps = manoeuvre.speed_mps
            if ahead_s < starts_s:
                until_s = min(until_s, starts_s)
                speed_mps = motion.speed_mps
            elif is_vectored and ahead_s < ends_s:
                east = vector_east
                north = vector_north
            elif not keeps_track:
                east, north = direction_to(track, motion, point)
            elif rules.now_s + ahead_s >= track.declared_turn_s:
                east = math.sin(track.declared_track_rad)
                north = math.cos(track.declared_track_rad)
            before = motion
            motion = _flown(track, motion, east, north, speed_mps, until_s - ahead_s)
            cost_mps = motion.speed_mps + abs(motion.speed_mps - track.own_mps)
            cost_m += cost_mps * (until_s - ahead_s)
            turn_rad = abs(motion.east * before.north - motion.north * before.east)
            changes_mps += turn_rad * motion.speed_mps + abs(motion.speed_mps - before.speed_mps)
            ahead_s = until_s
        _write_sample(track, rules, motion, sample, changes_mps, path)
        east_m = track.route_m[point, 0] - motion.x_m
        north_m = track.route_m[point, 1] - motion.y_m
        along_m = east_m * leg_east + north_m * leg_north
        if along_m > lead_m or keeps_track:
            continue
        if point == track.route_length - 1:
            # It ends abeam its exit. A miss counts twice, since the next sector expects it there.
            miss_m = abs(east_m * leg_north - north_m * leg_east)
            path_s = max(ahead_s + along_m / motion.speed_mps + 2.0, 0.0)
            return min(path_s, ahead_s), (cost_m + along_m + 2 * miss_m) / track.own_mps
        point += 1
        leg_east, leg_north = _leg_direction(track, point)
        lead_m = _turn_lead_m(track, point)
    return ahead_s, (cost_m + _distance_to_go_m(track, motion, point)) / track.own_mps


@kernel
def _write_sample(
    track: Record, rules: Rules, motion: Motion, sample: int, changes_mps: float, path: Array
) -> None:
    """`changes_mps` is the sum of the changes of velocity on the way, whose timing is unsure."""
    span_s = rules.now_s - track.time_s + min(sample * STEP_S, rules.tune[6])
    variance_m2 = track.position_m2 + span_s * (2 * track.covariance_m2ps + rules.wander_m2ps)
    variance_m2 += span_s**2 * (track.velocity_m2ps2 + 0.25 * rules.wind_error_sd_mps**2)
    timing_sd_s = rules.tune[7] + 0.3 * rules.reaction_s
    path[sample, X] = motion.x_m
    path[sample, Y] = motion.y_m
    path[sample, VARIANCE] = variance_m2 + (changes_mps * timing_sd_s) ** 2


@kernel
def _predict_altitudes(
    track: Record, manoeuvre: Manoeuvre, rules: Rules, path: Array, samples: int
) -> None:
    """A flight that changes level may be anywhere between a slow and a fast change."""
    slow_m = track.z_m
    fast_m = track.z_m
    starts_s = track.reacts_s
    if differs(manoeuvre.level_m, track.cleared_level_m):
        starts_s = rules.now_s + rules.reaction_s
    has_level = not (math.isnan(manoeuvre.level_m) and math.isnan(track.cleared_level_m))
    for sample in range(samples):
        path[sample, LOWEST] = min(slow_m, fast_m)
        path[sample, HIGHEST] = max(slow_m, fast_m)
        time_s = rules.now_s + sample * STEP_S
        level_m = track.own_level_m if has_level else track.expected_level_m
        if time_s < manoeuvre.end_s and not math.isnan(manoeuvre.level_m):
            level_m = manoeuvre.level_m
        fast_m += _clamp(level_m - fast_m, _FASTEST_CLIMB_MPS * STEP_S)
        if time_s >= starts_s:
            slow_m += _clamp(level_m - slow_m, SLOWEST_CLIMB_MPS * STEP_S)


@kernel
def level_cost_s(track: Record, manoeuvre: Manoeuvre, rules: Rules) -> float:
    """What it costs to change level and to stay there, as seconds of flight."""
    if math.isnan(manoeuvre.level_m):
        return 0.0
    levels_away: float = abs(manoeuvre.level_m - track.own_level_m) / rules.vertical_minimum_m
    cost_s = levels_away * _OFF_LEVEL_COST * (manoeuvre.end_s - rules.now_s)
    if manoeuvre.level_m != track.cleared_level_m:
        cost_s += levels_away * LEVEL_CHANGE_COST_S
    return cost_s


@kernel
def clearance_count(track: Record, manoeuvre: Manoeuvre) -> int:
    """How many more clearances the manoeuvre needs, with those that end it."""
    before = cleared(track)
    count = 0
    for part in range(3):
        if differs(manoeuvre[part], before[part]):
            count += 1
        if not math.isnan(manoeuvre[part]):
            count += 1
    return count


@kernel
def _displacement_cost_s(track: Record, rules: Rules, path: Array, samples: int) -> float:
    """The cost of being far from where the flight plan puts the flight at each time.

    Flights are handed over clear of each other's plans, so one that strays may meet an entrant
    with no warning.
    """
    east, north = _leg_direction(track, 1)
    ground_mps = ground_speed_mps(track, east, north, track.own_mps)
    cost_s = 0.0
    for sample in range(0, samples, 2):
        along_m = ground_mps * (rules.now_s + sample * STEP_S - track.entry_s)
        east_m = path[sample, X] - track.route_m[0, 0] - along_m * east
        north_m = path[sample, Y] - track.route_m[0, 1] - along_m * north
        beyond_m = max(length(east_m, north_m) - rules.tune[5] * NM, 0.0)
        cost_s += rules.tune[4] * 2 * STEP_S * (beyond_m / rules.horizontal_minimum_m) ** 2
    return cost_s
