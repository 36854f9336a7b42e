"""Predict where a flight will be if it is given a manoeuvre, and what that costs it."""

import math

from atmsim.api import kernel
from atmsim_predictors.enroute import costs
from atmsim_predictors.enroute.motion import (
    Motion,
    clamp,
    cruising_mps,
    direction_to,
    distance_to_go_m,
    flown,
    flown_as_cleared,
    ground_speed_mps,
    leg_direction,
    length,
    moved,
    on_time_mps,
    turn_lead_m,
)
from atmsim_predictors.enroute.records import (
    HIGHEST,
    LOWEST,
    REJOIN_AHEAD_M,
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
    is_manoeuvre,
    no_manoeuvre,
)

_SLOWEST_CLIMB_MPS = 4.0
_FASTEST_CLIMB_MPS = 13.0
_STEADY_MPS = 0.05  # A step with less change of velocity than this is flown straight.
_UNCORRECTED_S = 180.0  # An error that takes longer to build up is seen and corrected in time.
_TURN_TIMING_SD_S = 1.0
_REACTION_SD_SHARE = 0.3
_EXIT_TIMING_S = 2.0  # A flight may still be there this long after it is expected to leave.
_BACK_ON_ROUTE_S = 60.0  # A flight with a route is turned back this long before its last point.
_OVERRUN_FACTOR = 50.0
_OFF_AIRWAY_SHARE = 0.02  # Of the time on a heading.


@kernel
def measure_route(track: Record, rules: Rules, scratch_path: Array) -> None:
    """Set the length against which the manoeuvres of a flight with a route are measured."""
    _, track.by_route_m = _predict_positions(track, no_manoeuvre(), rules, scratch_path)


@kernel
def predict_path(
    track: Record, manoeuvre: Manoeuvre, rules: Rules, path: Array
) -> tuple[float, float]:
    """Fill in the path from now on. Return how far ahead it reaches, and its cost, in seconds."""
    to_exit_s, cost_m = _predict_positions(track, manoeuvre, rules, path)
    path_s = min(max(to_exit_s + _EXIT_TIMING_S, 0.0), STEP_S * (len(path) - 1))
    samples = math.ceil(path_s / STEP_S) + 1
    _predict_altitudes(track, manoeuvre, rules, path, samples)
    if track.has_route:  # Cutting a corner is no gain: it takes a flight off its airway.
        cost_m = track.by_route_m + abs(cost_m - track.by_route_m)
    cost_s = cost_m / track.own_mps
    cost_s += costs.clearances_cost_s(track, manoeuvre, rules)
    cost_s += costs.level_cost_s(track, manoeuvre, rules)
    cost_s += costs.lateness_cost_s(track, to_exit_s, rules)
    cost_s += costs.displacement_cost_s(track, path, samples, rules)
    if track.has_route and not math.isnan(manoeuvre.track_rad):
        # On a heading it would fly past its last point, and have to come back to it.
        overrun_s = manoeuvre.end_s - rules.now_s + _BACK_ON_ROUTE_S - to_exit_s
        cost_s += _OVERRUN_FACTOR * max(overrun_s, 0.0)
        cost_s += _OFF_AIRWAY_SHARE * max(manoeuvre.end_s - rules.now_s, 0.0)
    return path_s, cost_s


@kernel
def _predict_positions(
    track: Record, manoeuvre: Manoeuvre, rules: Rules, path: Array
) -> tuple[float, float]:
    """Return the time to the exit, and the length of the way there as `_cost_mps` counts it."""
    motion = flown_as_cleared(track, rules.now_s)
    starts_s = max(track.reacts_s - rules.now_s, 0.0)
    if differs(manoeuvre.track_rad, track.cleared_track_rad):
        starts_s = rules.reaction_s
    ends_s = manoeuvre.end_s - rules.now_s + rules.reaction_s
    pace_mps = cruising_mps(track)
    needs_pace = rules.makes_up_time and (is_manoeuvre(manoeuvre) or is_manoeuvre(cleared(track)))
    point = 1
    leg_east, leg_north = leg_direction(track, point)
    lead_m = turn_lead_m(track, point)
    ahead_s = 0.0
    straight_until_s = 0.0
    step_m = 0.0
    changes_mps = 0.0
    cost_m = 0.0
    settled_cost_m = math.nan
    _write_sample(track, rules, motion, 0, changes_mps, path)
    for sample in range(1, len(path)):
        if sample * STEP_S <= straight_until_s:  # Most steps are, and this is much quicker.
            motion = moved(motion, step_m)
            cost_m += _cost_mps(track, motion) * STEP_S
            ahead_s += STEP_S
        while ahead_s < sample * STEP_S:
            if needs_pace and ahead_s >= max(ends_s, starts_s):
                pace_mps = on_time_mps(track, motion, rules.now_s + ahead_s)
                needs_pace = False
            if track.flies_at_will and ahead_s >= ends_s and math.isnan(settled_cost_m):
                # Where it chooses to fly after the manoeuvre is no cost of the manoeuvre.
                settled_cost_m = cost_m + distance_to_go_m(track, motion, point)
            wanted = motion
            holds_until_s = starts_s
            if ahead_s >= starts_s:
                wanted, holds_until_s = _wanted(
                    track, manoeuvre, motion, point, pace_mps, ahead_s, ends_s, rules
                )
            until_s = min(sample * STEP_S, holds_until_s)
            step_s = until_s - ahead_s
            before = motion
            motion = flown(track, motion, wanted.east, wanted.north, wanted.speed_mps, step_s)
            ahead_s = until_s
            cost_m += _cost_mps(track, motion) * step_s
            turn_rad = abs(motion.east * before.north - motion.north * before.east)
            change_mps = turn_rad * motion.speed_mps + abs(motion.speed_mps - before.speed_mps)
            changes_mps += change_mps
            if change_mps < _STEADY_MPS and step_s == STEP_S:
                straight_until_s = holds_until_s
                step_m = length(motion.x_m - before.x_m, motion.y_m - before.y_m)
        _write_sample(track, rules, motion, sample, changes_mps, path)

        east_m = track.route_m[point, 0] - motion.x_m
        north_m = track.route_m[point, 1] - motion.y_m
        along_m = east_m * leg_east + north_m * leg_north
        is_last = point == track.route_length - 1
        is_vectored = not math.isnan(manoeuvre.track_rad) and ahead_s <= ends_s
        is_skipped = is_vectored and not is_last and along_m < REJOIN_AHEAD_M
        if track.flies_at_will or (along_m > lead_m and not is_skipped):
            continue
        if is_last:
            # It ends abeam its exit. A miss counts twice, since the next sector expects it there.
            miss_m = abs(east_m * leg_north - north_m * leg_east)
            if sample + 1 < len(path):
                beyond = moved(motion, STEP_S * motion.speed_mps)
                _write_sample(track, rules, beyond, sample + 1, changes_mps, path)
            return ahead_s + along_m / motion.speed_mps, cost_m + along_m + 2 * miss_m
        point += 1
        leg_east, leg_north = leg_direction(track, point)
        lead_m = turn_lead_m(track, point)
        straight_until_s = 0.0

    left_m = distance_to_go_m(track, motion, point)
    cost_m += left_m * _cost_mps(track, motion) / motion.speed_mps
    ground_mps = ground_speed_mps(track, leg_east, leg_north, motion.speed_mps)
    to_exit_s = ahead_s + left_m / max(ground_mps, 1.0)
    return to_exit_s, cost_m if math.isnan(settled_cost_m) else settled_cost_m


@kernel
def _wanted(
    track: Record,
    manoeuvre: Manoeuvre,
    motion: Motion,
    point: int,
    pace_mps: float,
    ahead_s: float,
    ends_s: float,
    rules: Rules,
) -> tuple[Motion, float]:
    """The direction and the speed that the crew steers for at a time, and until when."""
    is_vectored = not math.isnan(manoeuvre.track_rad)
    is_in_force = ahead_s < ends_s
    until_s = ends_s if is_in_force else math.inf
    speed_mps = pace_mps
    if is_in_force and not math.isnan(manoeuvre.speed_mps):
        speed_mps = manoeuvre.speed_mps
    declared_turn_s = track.declared_turn_s - rules.now_s
    if ahead_s < declared_turn_s:
        until_s = min(until_s, declared_turn_s)
    if is_vectored and is_in_force:
        east = math.sin(manoeuvre.track_rad)
        north = math.cos(manoeuvre.track_rad)
    elif ahead_s >= declared_turn_s:
        east = math.sin(track.declared_track_rad)
        north = math.cos(track.declared_track_rad)
    elif track.keeps_track and not is_vectored:
        east = motion.east
        north = motion.north
    elif track.flies_at_will and ahead_s > max(ends_s, 0.0) + _BACK_ON_ROUTE_S:
        east = motion.east  # It has turned toward its exit by now, and flies on past it.
        north = motion.north
    else:
        east, north = direction_to(track, motion, point)
    return Motion(motion.x_m, motion.y_m, east, north, speed_mps), until_s


@kernel
def _cost_mps(track: Record, motion: Motion) -> float:
    """The distance flown in a second. Flying faster is no gain, but costs as flying slower does."""
    cost_mps: float = motion.speed_mps + abs(motion.speed_mps - track.own_mps)
    return cost_mps


@kernel
def _write_sample(
    track: Record, rules: Rules, motion: Motion, sample: int, changes_mps: float, path: Array
) -> None:
    """`changes_mps` is the sum of the changes of velocity on the way, whose timing is unsure."""
    span_s = rules.now_s - track.time_s + min(sample * STEP_S, _UNCORRECTED_S)
    variance_m2 = track.position_m2 + span_s * (2 * track.covariance_m2ps + rules.wander_m2ps)
    variance_m2 += span_s**2 * (track.velocity_m2ps2 + 0.25 * rules.wind_error_sd_mps**2)
    timing_sd_s = _TURN_TIMING_SD_S + _REACTION_SD_SHARE * rules.reaction_s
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
    if not has_level and track.expected_level_m == track.z_m:
        for sample in range(samples):
            path[sample, LOWEST] = track.z_m
            path[sample, HIGHEST] = track.z_m
        return
    for sample in range(samples):
        path[sample, LOWEST] = min(slow_m, fast_m)
        path[sample, HIGHEST] = max(slow_m, fast_m)
        time_s = rules.now_s + sample * STEP_S
        level_m = track.own_level_m if has_level else track.expected_level_m
        if time_s < manoeuvre.end_s and not math.isnan(manoeuvre.level_m):
            level_m = manoeuvre.level_m
        fast_m += clamp(level_m - fast_m, _FASTEST_CLIMB_MPS * STEP_S)
        if time_s >= starts_s:
            slow_m += clamp(level_m - slow_m, _SLOWEST_CLIMB_MPS * STEP_S)
