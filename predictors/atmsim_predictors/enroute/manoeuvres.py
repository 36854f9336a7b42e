"""The manoeuvres that a flight can be given, and the best of them while the others keep theirs."""

import math

import numpy as np

from atmsim.api import kernel
from atmsim.units import KT
from atmsim_predictors.enroute.costs import clearances_cost_s, level_cost_s
from atmsim_predictors.enroute.motion import direction_to, filtered_motion, length
from atmsim_predictors.enroute.paths import predict_path
from atmsim_predictors.enroute.records import (
    Array,
    Manoeuvre,
    Record,
    Rules,
    Traffic,
    cleared,
    ending_at,
    is_manoeuvre,
    no_manoeuvre,
    planned,
    set_planned,
)
from atmsim_predictors.enroute.risk import risk_s

TURNS_DEG = (2.0, 4.0, 6.0, 8.0, 11.0, 15.0, 20.0, 25.0, 30.0, 40.0, 50.0, 65.0, 85.0)
DURATIONS_S = (20.0, 40.0, 60.0, 88.0, 120.0, 160.0, 200.0, 248.0, 300.0, 360.0, 440.0, 540.0)

# A speed or a level may be kept for longer, as by a flight behind a slower one on its airway.
_ALL_DURATIONS_S = (*DURATIONS_S, 680.0, 840.0, 1080.0)
_SPEED_CHANGES_KT = (10.0, -10.0, 20.0, -20.0, 40.0, -40.0, -70.0)
_LEAST_SPEED_CHANGE_MPS = 4 * KT
_WITH_TURNS_FROM_KT = 40.0  # So large a change of speed is also tried together with a turn.
_TURNS_WITH_SPEED_DEG = (10.0, 25.0, 45.0, 70.0)
_LEVELS_EACH_WAY = 2
_LEAST_GAIN_S = 0.05


@kernel
def adopt(traffic: Traffic, row: int, manoeuvre: Manoeuvre, rules: Rules) -> None:
    """Make a manoeuvre the flight's plan, and predict its path."""
    track = traffic.tracks[row]
    set_planned(track, manoeuvre)
    track.path_s, track.planned_cost_s = predict_path(track, manoeuvre, rules, traffic.paths[row])


@kernel
def turned_rad(track: Record, turn_deg: float) -> float:
    """The track that is so far to the right of the flight's own, to a whole degree."""
    motion = filtered_motion(track)
    east, north = direction_to(track, motion, 1)
    if track.keeps_track:
        east = motion.east
        north = motion.north
    return math.radians(round(math.degrees(math.atan2(east, north)) + turn_deg) % 360)


@kernel
def _options(track: Record, levels_m: Array, rules: Rules) -> list[Manoeuvre]:
    """Each manoeuvre that is worth a try, with no end yet. The mildest of each kind come first."""
    present = cleared(track)
    options = [present]
    if not is_manoeuvre(present):
        options.clear()
    for turn_deg in TURNS_DEG:
        for side in (1, -1):
            track_rad = turned_rad(track, side * turn_deg)
            options.append(Manoeuvre(track_rad, present.speed_mps, present.level_m, 0.0))
    if len(levels_m) > 1 and not math.isnan(track.own_level_m):
        nearest = np.searchsorted(levels_m, track.own_level_m - 0.5 * rules.vertical_minimum_m)
        for level_m in levels_m[
            max(nearest - _LEVELS_EACH_WAY, 0) : nearest + _LEVELS_EACH_WAY + 1
        ]:
            if level_m <= track.ceiling_m:
                options.append(Manoeuvre(present.track_rad, present.speed_mps, level_m, 0.0))
    for change_kt in _SPEED_CHANGES_KT:
        speed_mps = min(max(track.own_mps + change_kt * KT, track.slowest_mps), track.fastest_mps)
        if abs(speed_mps - track.own_mps) < _LEAST_SPEED_CHANGE_MPS:
            continue
        if abs(speed_mps - present.speed_mps) < _LEAST_SPEED_CHANGE_MPS:
            speed_mps = present.speed_mps
        options.append(Manoeuvre(present.track_rad, speed_mps, present.level_m, 0.0))
        if abs(change_kt) < _WITH_TURNS_FROM_KT:
            continue
        for turn_deg in _TURNS_WITH_SPEED_DEG:
            for side in (1, -1):
                track_rad = turned_rad(track, side * turn_deg)
                options.append(Manoeuvre(track_rad, speed_mps, present.level_m, 0.0))
    return options


@kernel
def _least_cost_s(track: Record, manoeuvre: Manoeuvre, rules: Rules) -> float:
    """A quick and low guess of what a manoeuvre adds to the flight, to rule it out untried."""
    duration_s = manoeuvre.end_s - rules.now_s
    cost_s = clearances_cost_s(track, manoeuvre, rules)
    cost_s += level_cost_s(track, manoeuvre, rules)
    if not math.isnan(manoeuvre.speed_mps):
        cost_s += 0.7 * duration_s * abs(manoeuvre.speed_mps / track.own_mps - 1)
    if not math.isnan(manoeuvre.track_rad) and track.route_length == 2:
        east_m = track.route_m[1, 0] - track.x_m
        north_m = track.route_m[1, 1] - track.y_m
        leg_m = duration_s * track.own_mps
        back_m = length(
            east_m - leg_m * math.sin(manoeuvre.track_rad),
            north_m - leg_m * math.cos(manoeuvre.track_rad),
        )
        cost_s += 0.7 * (leg_m + back_m - length(east_m, north_m)) / track.own_mps
    return cost_s


@kernel
def _total_cost_s(
    traffic: Traffic, row: int, manoeuvre: Manoeuvre, others: Array, limit_s: float, rules: Rules
) -> float:
    """A manoeuvre's own cost and its risk. Above `limit_s`, the result is only a lower bound."""
    track = traffic.tracks[row]
    path = traffic.trial_path
    path_s, cost_s = predict_path(track, manoeuvre, rules, path)
    if cost_s >= limit_s:
        return cost_s
    is_manoeuvring = is_manoeuvre(manoeuvre)
    spare_s = limit_s - cost_s
    return cost_s + risk_s(traffic, track, path, path_s, is_manoeuvring, others, spare_s, rules)


@kernel
def improve(traffic: Traffic, row: int, others: Array, needed_s: float, rules: Rules) -> float:
    """Give a flight its best manoeuvre, if that gains more than `needed_s`. Return the gain."""
    track = traffic.tracks[row]
    best = planned(track)
    before_s = _total_cost_s(traffic, row, best, others, math.inf, rules)
    limit_s = before_s - max(needed_s, _LEAST_GAIN_S)
    best_s = limit_s

    direct = no_manoeuvre()
    direct_path_s, direct_s = predict_path(track, direct, rules, traffic.trial_path)
    base_s = direct_s - clearances_cost_s(track, direct, rules)
    cost_s = _total_cost_s(traffic, row, direct, others, best_s, rules)
    if cost_s < best_s:
        best = direct
        best_s = cost_s

    for option in _options(track, traffic.levels_m, rules):
        for duration_s in _ALL_DURATIONS_S:
            if duration_s > DURATIONS_S[-1] and not math.isnan(option.track_rad):
                break
            trial = ending_at(option, rules.now_s + duration_s)
            if base_s + _least_cost_s(track, trial, rules) >= best_s:
                break
            cost_s = _total_cost_s(traffic, row, trial, others, best_s, rules)
            if cost_s < best_s:
                best = trial
                best_s = cost_s
            if duration_s > direct_path_s:
                break

    if is_manoeuvre(best):
        for periods in (8, 4, 2, 1):
            for sign in (-1, 1):
                trial = ending_at(best, best.end_s + sign * periods * rules.period_s)
                if trial.end_s <= rules.now_s:
                    continue
                cost_s = _total_cost_s(traffic, row, trial, others, best_s, rules)
                if cost_s < best_s:
                    best = trial
                    best_s = cost_s
    if best_s >= limit_s:
        return 0.0
    adopt(traffic, row, best, rules)
    return before_s - best_s
