"""Predict where a flight will be if it is given a manoeuvre, and what that costs it."""

import math

from atmsim.api import kernel
from atmsim.units import NM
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

_SLOWEST_CLIMB_MPS = 4.0
_FASTEST_CLIMB_MPS = 13.0
_LEVEL_CHANGE_COST_S = 10.0  # For each vertical minimum.
_STEADY_MPS = 0.05  # A step with less change of velocity than this is flown straight.
_OFF_LEVEL_COST = 0.01  # A share of the time, for the fuel.
_UNCORRECTED_S = 180.0  # An error that takes longer to build up is seen and corrected in time.
_ON_TIME_M = 1.0 * NM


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
    if not math.isnan(track.exit_s):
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
    declared_turn_s = track.declared_turn_s - rules.now_s
    point = 1
    leg_east, leg_north = leg_direction(track, point)
    lead_m = turn_lead_m(track, point)
    ahead_s = 0.0
    cost_m = 0.0
    changes_mps = 0.0
    straight_until_s = 0.0
    step_m = 0.0
    pace_mps = cruising_mps(track)
    needs_pace = rules.makes_up_time and (manoeuvre.end_s > 0 or track.cleared_end_s > 0)
    _write_sample(track, rules, motion, 0, changes_mps, path)
    for sample in range(1, len(path)):
        if sample * STEP_S <= straight_until_s:  # Most steps are, and this is much quicker.
            motion = moved(motion, step_m)
            cost_m += _cost_mps(track, motion) * STEP_S
            ahead_s += STEP_S
        while ahead_s < sample * STEP_S:
            east = motion.east
            north = motion.north
            if needs_pace and ahead_s >= max(ends_s, starts_s):
                pace_mps = on_time_mps(track, motion, rules.now_s + ahead_s)
                needs_pace = False
            speed_mps = pace_mps
            holds_until_s = math.inf
            if ahead_s < ends_s:
                holds_until_s = ends_s
                if not math.isnan(manoeuvre.speed_mps):
                    speed_mps = manoeuvre.speed_mps
            if ahead_s < starts_s:
                holds_until_s = min(holds_until_s, starts_s)
                speed_mps = motion.speed_mps
            elif is_vectored and ahead_s < ends_s:
                east = vector_east
                north = vector_north
            elif not keeps_track:
                east, north = direction_to(track, motion, point)
            elif ahead_s >= declared_turn_s:
                east = math.sin(track.declared_track_rad)
                north = math.cos(track.declared_track_rad)
            elif declared_turn_s < holds_until_s:
                holds_until_s = declared_turn_s
            until_s = min(sample * STEP_S, holds_until_s)
            before = motion
            motion = flown(track, motion, east, north, speed_mps, until_s - ahead_s)
            cost_m += _cost_mps(track, motion) * (until_s - ahead_s)
            turn_rad = abs(motion.east * before.north - motion.north * before.east)
            change_mps = turn_rad * motion.speed_mps + abs(motion.speed_mps - before.speed_mps)
            changes_mps += change_mps
            if change_mps < _STEADY_MPS and until_s - ahead_s == STEP_S:
                straight_until_s = holds_until_s
                step_m = length(motion.x_m - before.x_m, motion.y_m - before.y_m)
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
            cost_s = (cost_m + along_m + 2 * miss_m) / track.own_mps
            cost_s += _lateness_cost_s(track, ahead_s + along_m / motion.speed_mps, rules)
            return min(path_s, ahead_s), cost_s
        point += 1
        straight_until_s = 0.0
        leg_east, leg_north = leg_direction(track, point)
        lead_m = turn_lead_m(track, point)
    left_s = distance_to_go_m(track, motion, point) / motion.speed_mps
    cost_s = (cost_m + _cost_mps(track, motion) * left_s) / track.own_mps
    left_s *= motion.speed_mps / ground_speed_mps(track, leg_east, leg_north, motion.speed_mps)
    return ahead_s, cost_s + _lateness_cost_s(track, ahead_s + left_s, rules)


@kernel
def _lateness_cost_s(track: Record, to_exit_s: float, rules: Rules) -> float:
    """A flight that is late is still at its exit when others may be handed over there.

    Being early costs too, or every flight with a manoeuvre would be hurried along.
    """
    late_s: float = rules.now_s + to_exit_s - track.exit_s
    if math.isnan(late_s) or not rules.makes_up_time:
        return 0.0
    return max(rules.tune[11] * late_s, -rules.tune[12] * late_s)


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


@kernel
def level_cost_s(track: Record, manoeuvre: Manoeuvre, rules: Rules) -> float:
    """What it costs to change level and to stay there, as seconds of flight."""
    if math.isnan(manoeuvre.level_m):
        return 0.0
    levels_away: float = abs(manoeuvre.level_m - track.own_level_m) / rules.vertical_minimum_m
    cost_s = levels_away * _OFF_LEVEL_COST * (manoeuvre.end_s - rules.now_s)
    if manoeuvre.level_m != track.cleared_level_m:
        cost_s += levels_away * _LEVEL_CHANGE_COST_S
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
    east, north = leg_direction(track, 1)
    leg_m = length(
        track.route_m[1, 0] - track.route_m[0, 0], track.route_m[1, 1] - track.route_m[0, 1]
    )
    ground_mps = leg_m / (track.exit_s - track.entry_s)
    cost_s = 0.0
    for sample in range(0, samples, 2):
        along_m = ground_mps * (rules.now_s + sample * STEP_S - track.entry_s)
        east_m = path[sample, X] - track.route_m[0, 0] - along_m * east
        north_m = path[sample, Y] - track.route_m[0, 1] - along_m * north
        beyond_m = max(length(east_m, north_m) - rules.tune[5] * NM, 0.0)
        cost_s += rules.tune[4] * 2 * STEP_S * (beyond_m / rules.horizontal_minimum_m) ** 2
    return cost_s
