"""What a manoeuvre costs a flight besides its length. Each cost is in seconds of flight."""

import math

from atmsim.api import kernel
from atmsim.units import NM
from atmsim_predictors.enroute.motion import leg_direction, length
from atmsim_predictors.enroute.records import (
    STEP_S,
    Array,
    Manoeuvre,
    Record,
    Rules,
    X,
    Y,
    cleared,
    differs,
)

_LEVEL_CHANGE_S = 10.0  # For each vertical minimum.
_OFF_LEVEL_SHARE = 0.01  # Of the time at another level, for the fuel.
_FRESH_S = 20.0  # To amend a clearance this soon after the crew acts on it costs more.
_AMENDMENT_FACTOR = 3.0
_LATE_FACTOR = 12.0
_EARLY_FACTOR = 3.0
_FREE_DISPLACEMENT_M = 1.0 * NM
_DISPLACEMENT_SHARE = 0.1  # Of the time, at one horizontal minimum beyond that.


@kernel
def clearances_cost_s(track: Record, manoeuvre: Manoeuvre, rules: Rules) -> float:
    """The cost of the clearances that a manoeuvre still needs, with those that end it."""
    before = cleared(track)
    is_fresh = rules.now_s < track.reacts_s + _FRESH_S
    count = 0.0
    for part in range(3):  # The track, the speed and the level.
        if differs(manoeuvre[part], before[part]):
            count += _AMENDMENT_FACTOR if is_fresh else 1.0
        if not math.isnan(manoeuvre[part]):
            count += 1
    return count * rules.clearance_cost_s


@kernel
def level_cost_s(track: Record, manoeuvre: Manoeuvre, rules: Rules) -> float:
    """What it costs to change level, and to stay there."""
    if math.isnan(manoeuvre.level_m):
        return 0.0
    levels_away: float = abs(manoeuvre.level_m - track.own_level_m) / rules.vertical_minimum_m
    cost_s = levels_away * _OFF_LEVEL_SHARE * (manoeuvre.end_s - rules.now_s)
    if manoeuvre.level_m != track.cleared_level_m:
        cost_s += levels_away * _LEVEL_CHANGE_S
    return cost_s


@kernel
def lateness_cost_s(track: Record, to_exit_s: float, rules: Rules) -> float:
    """A flight that is late is still at its exit when others may be handed over there.

    Being early costs too, or every flight with a manoeuvre would be hurried along.
    """
    late_s: float = rules.now_s + to_exit_s - track.exit_s
    if math.isnan(late_s) or not rules.makes_up_time:
        return 0.0
    return max(_LATE_FACTOR * late_s, -_EARLY_FACTOR * late_s)


@kernel
def displacement_cost_s(track: Record, path: Array, samples: int, rules: Rules) -> float:
    """The cost of being far from where the flight plan puts the flight at each time.

    Flights are handed over clear of each other's plans, so one that strays may meet an entrant
    with no warning.
    """
    if math.isnan(track.exit_s):
        return 0.0
    entry_x_m = track.route_m[0, 0]
    entry_y_m = track.route_m[0, 1]
    east, north = leg_direction(track, 1)
    leg_m = length(track.route_m[1, 0] - entry_x_m, track.route_m[1, 1] - entry_y_m)
    ground_mps = leg_m / (track.exit_s - track.entry_s)
    total = 0.0
    for sample in range(samples):
        along_m = ground_mps * (rules.now_s + sample * STEP_S - track.entry_s)
        east_m = path[sample, X] - entry_x_m - along_m * east
        north_m = path[sample, Y] - entry_y_m - along_m * north
        total += max(length(east_m, north_m) - _FREE_DISPLACEMENT_M, 0.0) ** 2
    return _DISPLACEMENT_SHARE * STEP_S * total / rules.horizontal_minimum_m**2
