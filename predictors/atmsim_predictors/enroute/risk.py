"""The risk of a loss of separation between predicted paths, priced in seconds of flight."""

import math

import numpy as np

from atmsim.api import kernel
from atmsim_predictors.enroute.motion import length
from atmsim_predictors.enroute.records import (
    HIGHEST,
    LOWEST,
    STEP_S,
    VARIANCE,
    Array,
    Record,
    Rules,
    Traffic,
    X,
    Y,
)

_LEAST_MARGIN_M = 150.0
_LEVEL_TOLERANCE_M = 35.0  # Flights on neighbouring levels are apart, although they wander.
_FASTEST_MPS = 330.0  # Over the ground.
_LEVELS_IN_REACH = 5
# The cost of a conflict is the sum of two parts, which fall off with the time that is left.
_URGENT_COST_S = 2000.0
_URGENT_S = 60.0
_DISTANT_COST_S = 200.0
_DISTANT_S = 800.0
_DEPTH_FACTOR = 6.0  # A collision costs so many times more than a loss at the minimum.
_DURATION_SHARE = 0.05  # What each step of a conflict adds to its worst moment.


@kernel
def _top_speed_mps(track: Record) -> float:
    air_mps: float = max(track.own_mps, track.fastest_mps)
    return air_mps + length(track.wind_east_mps, track.wind_north_mps)


@kernel
def neighbours(traffic: Traffic, row: int, rules: Rules) -> Array:
    """The rows of the flights that this one could meet, whatever their manoeuvres."""
    track = traffic.tracks[row]
    widest_m = 3 * rules.horizontal_minimum_m
    horizon_s = STEP_S * (traffic.paths.shape[1] - 1)
    reach_m = widest_m + 2 * _FASTEST_MPS * horizon_s
    first = np.searchsorted(traffic.sorted_x_m, track.x_m - reach_m)
    last = np.searchsorted(traffic.sorted_x_m, track.x_m + reach_m)
    found = np.empty(last - first, np.int64)
    count = 0
    for other_row in traffic.rows_by_x[first:last]:
        other = traffic.tracks[other_row]
        if other_row == row or other.path_s <= 0:
            continue
        height_m = min(abs(other.z_m - track.z_m), abs(other.expected_level_m - track.z_m))
        distance_m = length(other.x_m - track.x_m, other.y_m - track.y_m)
        if height_m < _LEVELS_IN_REACH * rules.vertical_minimum_m and distance_m < reach_m:
            found[count] = other_row
            count += 1
    return found[:count]


@kernel
def distance_to_keep_m(track: Record, other: Record, is_manoeuvring: bool, rules: Rules) -> float:
    """The horizontal distance that a pair must keep, or 0 if the planner leaves it alone.

    With a detector it minds only the pairs with an alert, and those that it has itself disturbed.
    """
    if not rules.needs_alerts:
        return rules.horizontal_minimum_m
    for alert in range(track.alert_count):
        if track.alert_flights[alert] == other.flight:
            distance_m: float = track.alert_distances_m[alert]
            return distance_m
    if is_manoeuvring or other.planned_end_s > 0:
        return rules.horizontal_minimum_m
    return 0.0


@kernel
def pair_risk_s(
    traffic: Traffic,
    track: Record,
    path: Array,
    path_s: float,
    is_manoeuvring: bool,
    other_row: int,
    rules: Rules,
) -> float:
    """The price of the worst moment between a path and that of another flight.

    It rises from 0 at the edge of the margin, and goes on rising inside the minimum, so that a loss
    that cannot be avoided is kept shallow and short. A conflict far ahead costs less, since there
    is time to solve it and the traffic may change.
    """
    other = traffic.tracks[other_row]
    paths = traffic.paths
    minimum_m = distance_to_keep_m(track, other, is_manoeuvring, rules)
    shared_s = min(path_s, other.path_s)
    if minimum_m == 0 or shared_s <= 0:
        return 0.0
    steps = math.ceil(shared_s / STEP_S)
    last_variance_m2 = path[steps, VARIANCE] + paths[other_row, steps, VARIANCE]
    widest_m = minimum_m + _margin_m(last_variance_m2, rules)
    steps_per_m = 1 / (STEP_S * (_top_speed_mps(track) + _top_speed_mps(other)))
    worst_s = 0.0
    total_s = 0.0
    step = 0
    while step < steps:
        east_m = paths[other_row, step, X] - path[step, X]
        north_m = paths[other_row, step, Y] - path[step, Y]
        clear_steps = int((length(east_m, north_m) - widest_m) * steps_per_m)
        if clear_steps > 0:
            step += clear_steps
            continue
        start = step
        step += 1
        above_m = min(paths[other_row, start, LOWEST], paths[other_row, step, LOWEST])
        above_m -= max(path[start, HIGHEST], path[step, HIGHEST])
        below_m = min(path[start, LOWEST], path[step, LOWEST])
        below_m -= max(paths[other_row, start, HIGHEST], paths[other_row, step, HIGHEST])
        if max(above_m, below_m) > rules.vertical_minimum_m - _LEVEL_TOLERANCE_M:
            continue
        travel_east_m = paths[other_row, step, X] - path[step, X] - east_m
        travel_north_m = paths[other_row, step, Y] - path[step, Y] - north_m
        travel_m2 = travel_east_m**2 + travel_north_m**2 + 1e-9
        share = -(east_m * travel_east_m + north_m * travel_north_m) / travel_m2
        share = min(max(share, 0.0), 1.0, shared_s / STEP_S - start)
        nearest_m = length(east_m + share * travel_east_m, north_m + share * travel_north_m)
        if nearest_m >= widest_m:
            continue
        margin_m = _margin_m(path[step, VARIANCE] + paths[other_row, step, VARIANCE], rules)
        spare_m = nearest_m - minimum_m
        if spare_m >= margin_m:
            continue
        if spare_m > 0:
            severity = (1 - spare_m / margin_m) ** 4
        else:
            severity = 1 - _DEPTH_FACTOR * spare_m / minimum_m
        risk_s = severity * _conflict_cost_s((start + share) * STEP_S, rules)
        worst_s = max(worst_s, risk_s)
        total_s += risk_s
    return worst_s + _DURATION_SHARE * total_s


@kernel
def _margin_m(variance_m2: float, rules: Rules) -> float:
    margin_m = _LEAST_MARGIN_M + rules.margin_sds * math.sqrt(variance_m2)
    return min(margin_m, rules.horizontal_minimum_m)


@kernel
def _conflict_cost_s(ahead_s: float, rules: Rules) -> float:
    """What it costs to leave a conflict that is so far ahead."""
    urgent_s = _URGENT_COST_S * math.exp(-ahead_s / _URGENT_S)
    return urgent_s + _DISTANT_COST_S * math.exp(-ahead_s / _DISTANT_S)


@kernel
def risk_s(
    traffic: Traffic,
    track: Record,
    path: Array,
    path_s: float,
    is_manoeuvring: bool,
    others: Array,
    limit_s: float,
    rules: Rules,
) -> float:
    """The sum of a path's risks with the other flights. The sum stops once it passes `limit_s`."""
    total_s = 0.0
    for place in range(len(others)):
        other_row = others[place]
        total_s += pair_risk_s(traffic, track, path, path_s, is_manoeuvring, other_row, rules)
        if total_s > limit_s:
            # The flight that rules out this path is likely to rule out the next.
            for earlier in range(place, 0, -1):
                others[earlier] = others[earlier - 1]
            others[0] = other_row
            break
    return total_s


@kernel
def planned_risk_s(traffic: Traffic, row: int, others: Array, rules: Rules) -> float:
    """The risk of a flight's planned path."""
    track = traffic.tracks[row]
    is_manoeuvring = track.planned_end_s > 0
    path = traffic.paths[row]
    return risk_s(traffic, track, path, track.path_s, is_manoeuvring, others, math.inf, rules)
