"""Plan the manoeuvres of all flights together.

The plan's cost is the sum of each flight's own cost and each pair's risk. The search first lets the
flights in a conflict take their best manoeuvres one by one. That can leave a flight with a long way
round others that could easily make room. So it then tries to give that flight a cheaper manoeuvre
and to move those in its way, and keeps each such change that lowers the sum.
"""

import math

import numpy as np

from atmsim.api import kernel
from atmsim_predictors.enroute.manoeuvres import (
    DURATIONS_S,
    TURNS_DEG,
    adopt,
    improve,
    turned_rad,
)
from atmsim_predictors.enroute.paths import measure_route
from atmsim_predictors.enroute.records import (
    Array,
    Manoeuvre,
    Rules,
    Traffic,
    cleared,
    is_manoeuvre,
    no_manoeuvre,
    planned,
)
from atmsim_predictors.enroute.risk import neighbours, pair_risk_s, planned_risk_s

_REVIEW_S = 30.0  # How often a manoeuvre or an unsolved conflict is looked at again.
_NEGLIGIBLE_S = 1.0
_WORTHWHILE_S = 0.5  # The least gain for which others are moved.
_MOST_ROUNDS = 6
_MOST_MOVED = 3  # To make room for one flight.
_LEAST_VELOCITY_SD_MPS = 15.0  # A track with a less certain velocity is not predicted yet.
# Multiples of these numbers fill the interval from 0 to 1 evenly.
_GOLDEN = (math.sqrt(5) - 1) / 2
_SILVER = math.sqrt(2) - 1


@kernel
def plan(traffic: Traffic, rules: Rules) -> None:
    """Set each track's planned manoeuvre."""
    tracks = traffic.tracks
    for row in range(len(tracks)):
        if tracks[row].has_route:
            measure_route(tracks[row], rules, traffic.trial_path)
        adopt(traffic, row, cleared(tracks[row]), rules)
        if tracks[row].is_on_ground or tracks[row].velocity_m2ps2 > _LEAST_VELOCITY_SD_MPS**2:
            tracks[row].path_s = 0.0
    rows = [row for row in range(len(tracks)) if _needs_search(traffic, row, rules)]
    in_conflict = [row for row in rows if _risk_s(traffic, row, rules) > rules.clearance_cost_s]

    _improve_in_turn(traffic, rows, rules)
    for trial in range(rules.trials):
        for row in in_conflict:
            _try_making_room(traffic, row, trial, rules)
    _improve_in_turn(traffic, in_conflict, rules)

    for row in rows:
        tracks[row].searched_s = rules.now_s
        tracks[row].searched_risk_s = _risk_s(traffic, row, rules)


@kernel
def _risk_s(traffic: Traffic, row: int, rules: Rules) -> float:
    return planned_risk_s(traffic, row, neighbours(traffic, row, rules), rules)


@kernel
def _needs_search(traffic: Traffic, row: int, rules: Rules) -> bool:
    track = traffic.tracks[row]
    if not track.is_steerable or track.path_s <= 0:
        return False
    risk_s = _risk_s(traffic, row, rules)
    track.searched_risk_s = min(track.searched_risk_s, risk_s)
    if risk_s > 1.5 * track.searched_risk_s + rules.clearance_cost_s:
        return True
    is_manoeuvring = is_manoeuvre(cleared(track))
    if is_manoeuvring and track.cleared_end_s <= rules.now_s:
        return risk_s > _NEGLIGIBLE_S  # It is about to be turned back.
    is_due: bool = rules.now_s >= track.searched_s + _REVIEW_S
    return is_due and (is_manoeuvring or risk_s > rules.clearance_cost_s)


@kernel
def _improve_in_turn(traffic: Traffic, rows: list[int], rules: Rules) -> None:
    """Let each flight take its best manoeuvre, and then those that it has left in a conflict."""
    waiting = rows.copy()
    for _ in range(_MOST_ROUNDS):
        disturbed = rows[:0]
        for row in waiting:
            others = neighbours(traffic, row, rules)
            if improve(traffic, row, others, 0.0, rules) > 0:
                for other_row in _in_the_way(traffic, row, others, rules):
                    if other_row not in disturbed:
                        disturbed.append(other_row)
        waiting = disturbed


@kernel
def _pair_risk_s(traffic: Traffic, row: int, other_row: int, rules: Rules) -> float:
    track = traffic.tracks[row]
    is_manoeuvring = is_manoeuvre(planned(track))
    path = traffic.paths[row]
    return pair_risk_s(traffic, track, path, track.path_s, is_manoeuvring, other_row, rules)


@kernel
def _in_the_way(traffic: Traffic, row: int, others: Array, rules: Rules) -> list[int]:
    """The flights that are in conflict with this one's plan, and that can be steered."""
    return [
        other_row
        for other_row in others
        if traffic.tracks[other_row].is_steerable
        and _pair_risk_s(traffic, row, other_row, rules) > _NEGLIGIBLE_S
    ]


@kernel
def _trial_manoeuvre(traffic: Traffic, row: int, trial: int, rules: Rules) -> Manoeuvre:
    """First none, and then turns that are spread evenly over sides, sizes and durations."""
    if trial == 0:
        return no_manoeuvre()
    track = traffic.tracks[row]
    number = trial // 2 + rules.now_s + track.flight
    size = (number * _GOLDEN % 1) ** 2  # Small turns are more often of use.
    turn_deg = TURNS_DEG[int(size * len(TURNS_DEG))]
    duration_s = DURATIONS_S[int(number * _SILVER % 1 * len(DURATIONS_S))]
    if trial % 2 == 0:
        turn_deg = -turn_deg
    return Manoeuvre(turned_rad(track, turn_deg), math.nan, math.nan, rules.now_s + duration_s)


@kernel
def _try_making_room(traffic: Traffic, row: int, trial: int, rules: Rules) -> None:
    """Give a flight a trial manoeuvre, and move those in its way. Undo it all if that loses."""
    track = traffic.tracks[row]
    others = neighbours(traffic, row, rules)
    before = planned(track)
    before_s = track.planned_cost_s + planned_risk_s(traffic, row, others, rules)
    adopt(traffic, row, _trial_manoeuvre(traffic, row, trial, rules), rules)
    undo = [(row, before)]
    gain_s = before_s - track.planned_cost_s
    if gain_s > _WORTHWHILE_S:
        in_the_way = _in_the_way(traffic, row, others, rules)
        gain_s -= planned_risk_s(traffic, row, others, rules)
        if len(in_the_way) <= _MOST_MOVED:
            risks_s = np.array([_pair_risk_s(traffic, row, each, rules) for each in in_the_way])
            for place, other_row in enumerate(in_the_way):
                # At best, those that move after it will take away all their risk for nothing.
                needed_s = _WORTHWHILE_S - gain_s - risks_s[place + 1 :].sum()
                undo.append((other_row, planned(traffic.tracks[other_row])))
                its_others = neighbours(traffic, other_row, rules)
                gained_s = improve(traffic, other_row, its_others, needed_s, rules)
                gain_s += gained_s
                if gained_s < needed_s:
                    break
            if gain_s > _WORTHWHILE_S:
                gain_s += improve(traffic, row, others, 0.0, rules)
    if gain_s <= 0:
        for moved_row, manoeuvre in undo:
            adopt(traffic, moved_row, manoeuvre, rules)
