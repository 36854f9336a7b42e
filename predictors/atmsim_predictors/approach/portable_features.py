"""The features of `approach.queue` that mean the same at every airport.

Places are in the frame of the runway in use, levels and speeds are compared with those of recent
arrivals, and numbers of flights are turned into seconds at the recent landing rate. Arrays about
other arrivals have a row for each question. Stored models rely on the order of the features.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from atmsim.api import Questions, kernel
from atmsim.units import HOUR, KM, MINUTE
from atmsim_predictors.approach import runway_frame
from atmsim_predictors.approach.queue_features import (
    STATE,
    Features,
    Floats,
    fit_entry_speeds,
    known_or,
    latest_landings,
    queue_features,
    recency,
    state_inputs,
    weighted_mean,
)

# Of `queue_features`, those that depend on the compass or on a fixed landing rate, and the counts.
_NOT_PORTABLE = ("side_", "wind_", "wait_short", "wait_long", "same_runway")
_COUNTS = ("ahead_by_", "inside", "stream_inside", "entries_", "landings_")

_ORDER_UNSURE_S = 200.0  # Flights that are due this close together may land in either order.
_REPLAYED_ARRIVALS = 44  # For older ones, too few of the flights before them are listed.
_SAME_DIRECTION_DEG = 20
_LONGEST_GAP_S = 200
_STREAM_WIDTHS_M = {"near": 15 * KM, "wide": 50 * KM}


class _Replay(NamedTuple):
    """The recent arrivals as a log shows them, with the wait that each could expect at entry."""

    entered_ago_s: Floats
    landed_ago_s: Floats
    inside: Floats
    """1 for those that still fly, and NaN for the others."""
    due_in_s: Floats
    expected_wait_s: Floats
    delay_s: Floats
    same_direction: Floats
    """1 for those that land in the present direction, and else 0."""


def portable_inputs(questions: Questions) -> Floats:
    """A matrix whose first column is the undelayed time."""
    headings_deg = runway_frame.headings_deg(questions.arrivals["runway"])
    latest_deg = headings_deg[latest_landings(questions)]
    planned_deg = runway_frame.headings_deg(questions["planned_runway"])
    in_use_deg = np.where(np.isnan(latest_deg[:, 0]), planned_deg, latest_deg[:, 0])
    latest_deg[:, 0] = in_use_deg

    found = queue_features(questions, latest_deg, runway_frame.undelayed_s)
    spacing_s = found["spacing_s"]
    features = {
        name: values * spacing_s if name.startswith(_COUNTS) else values
        for name, values in found.items()
        if not name.startswith(_NOT_PORTABLE)
    }
    features |= _own_state(questions, found, in_use_deg)

    replay = _replay(questions, headings_deg, in_use_deg, spacing_s)
    features |= _queue_against_replay(replay, found["undelayed_s"], spacing_s)
    features |= _streams(questions, replay, spacing_s)
    return np.column_stack(list(features.values()))


def as_logged(questions: Questions) -> Questions:
    """The questions as an arrival log would give them, with no report after a flight's entry."""
    others = dict(questions.arrivals)
    is_inside = ~np.isnan(others["report_age_s"])
    for name in STATE:
        others[name] = np.where(is_inside, others[f"entry_{name}"], np.nan)
    entered_ago_s = questions["time_s"][:, None] - others["entry_time_s"]
    others["report_age_s"] = np.where(is_inside, entered_ago_s, np.nan)
    return replace(questions, arrivals=others)


def _own_state(questions: Questions, found: Features, in_use_deg: Floats) -> Features:
    """The flight and the wind in the runway's frame, and whether the others are tracked."""
    features = runway_frame.place_features(state_inputs(questions.columns, in_use_deg))
    heading_sin = np.sin(np.radians(in_use_deg))
    heading_cos = np.cos(np.radians(in_use_deg))
    is_later = questions["since_entry_s"] > 0
    height_m = questions["altitude_m"] - questions.airport_elevation_m
    report_age_s = np.minimum(questions.arrivals["report_age_s"], 2 * MINUTE)
    return features | {
        "headwind": -found["wind_east"] * heading_sin - found["wind_north"] * heading_cos,
        "crosswind": abs(found["wind_east"] * heading_cos - found["wind_north"] * heading_sin),
        "groundspeed_mps": questions["groundspeed_mps"],
        # The height at entry follows local agreements, and says little about the miles to fly.
        "height_m": np.where(is_later, height_m, 0),
        "since_entry_s": questions["since_entry_s"],
        "others_report_age_s": weighted_mean(report_age_s),
        # How far out a source's entries lie is in the undelayed time already.
        "distance_m": np.where(is_later, features["distance_m"], 0),
    }


def _replay(
    questions: Questions, headings_deg: Floats, in_use_deg: Floats, spacing_s: Floats
) -> _Replay:
    others = questions.arrivals
    now_s = questions["time_s"][:, None]
    entered_ago_s = now_s - others["entry_time_s"]
    landed_ago_s = now_s - others["landing_time_s"]
    is_inside = ~np.isnan(others["report_age_s"])

    headings_deg = np.where(np.isnan(landed_ago_s), in_use_deg[:, None], headings_deg)
    entry_states = {name: others[f"entry_{name}"] for name in STATE}
    undelayed_s = runway_frame.undelayed_s(state_inputs(entry_states, headings_deg))
    due_in_s = undelayed_s - entered_ago_s
    ahead = _ahead_at_entry(entered_ago_s, np.where(is_inside, -1.0, landed_ago_s), due_in_s)
    turned_deg = abs((headings_deg - in_use_deg[:, None] + 180) % 360 - 180)
    return _Replay(
        entered_ago_s=entered_ago_s,
        landed_ago_s=landed_ago_s,
        inside=np.where(is_inside, 1.0, np.nan),
        due_in_s=due_in_s,
        expected_wait_s=_expected_wait_s(ahead, spacing_s[:, None], undelayed_s),
        delay_s=-landed_ago_s - due_in_s,
        same_direction=np.where(turned_deg > _SAME_DIRECTION_DEG, 0.0, 1.0),
    )


@kernel
def _ahead_at_entry(entered_ago_s: Floats, landed_ago_s: Floats, due_in_s: Floats) -> Floats:
    """For each recent arrival, how many were in the air and due sooner when it entered."""
    rows, columns = entered_ago_s.shape
    ahead = np.full((rows, columns), np.nan)
    for row in range(rows):
        for own in range(min(columns, _REPLAYED_ARRIVALS)):
            if np.isnan(entered_ago_s[row, own]):
                break
            ahead[row, own] = 0.0
            for other in range(own + 1, columns):
                if landed_ago_s[row, other] < entered_ago_s[row, own]:
                    lead_s = due_in_s[row, own] - due_in_s[row, other]
                    ahead[row, own] += min(max(0.5 + 0.5 * lead_s / _ORDER_UNSURE_S, 0.0), 1.0)
    return ahead


def _expected_wait_s(ahead: Floats, spacing_s: Floats, undelayed_s: Floats) -> Floats:
    """By how much landing those ahead outlasts the flight's own approach, smoothly kept over 0."""
    excess_s = (ahead + 1) * spacing_s - undelayed_s
    return np.asarray((excess_s + np.hypot(excess_s, 140)) / 2)


def _surprises_s(replay: _Replay) -> Floats:
    """How much longer than expected those that have landed had to wait."""
    return np.asarray(np.clip(replay.delay_s - replay.expected_wait_s, -10 * MINUTE, 10 * MINUTE))


def _landing_weights(replay: _Replay, time_constant_s: float) -> Floats:
    """Recent landings count most, and those in another direction little."""
    return recency(replay.landed_ago_s, time_constant_s) * np.maximum(replay.same_direction, 0.1)


def _queue_against_replay(replay: _Replay, own_s: Floats, spacing_s: Floats) -> Features:
    """The flight's expected wait, and how the same reckoning has fared for the flights before."""
    due_in_s = replay.due_in_s * replay.inside
    leads_s = own_s[:, None] - due_in_s
    ahead = np.nansum(np.clip(0.5 + 0.5 * leads_s / _ORDER_UNSURE_S, 0, 1), axis=1)
    late_s = np.maximum(-due_in_s - replay.expected_wait_s, 0)
    lately = recency(replay.landed_ago_s, 10 * MINUTE)
    features = {
        "expected_wait_s": _expected_wait_s(ahead, spacing_s, own_s),
        "others_expected_wait_s": weighted_mean(replay.expected_wait_s, replay.inside, 1),
        "others_late_s": weighted_mean(late_s, prior_weight=1),
        "runway_changed": weighted_mean(1 - replay.same_direction, lately, 0.1),
    }
    surprises_s = _surprises_s(replay)
    for minutes in (5, 20, 60):
        weights = _landing_weights(replay, minutes * MINUTE)
        features[f"surprise_{minutes}"] = weighted_mean(surprises_s, weights, 0.5)

    soonest_s = known_or(np.sort(due_in_s, axis=1)[:, :4], 15 * MINUTE)
    for place in (0, 1, 3):
        features[f"due_{place}"] = np.clip(soonest_s[:, place], -25 * MINUTE, 15 * MINUTE)
    gaps_s = np.fmin(np.diff(np.sort(replay.landed_ago_s, axis=1), axis=1), _LONGEST_GAP_S)
    for count in (3, 8, 16):
        features[f"gap_{count}"] = gaps_s[:, :count].mean(axis=1)
    return features


def _streams(questions: Questions, replay: _Replay, spacing_s: Floats) -> Features:
    """How the flights that entered near this one have fared, and how high and fast they came."""
    others = questions.arrivals
    east_m = others["entry_x_m"] - questions["entry_x_m"][:, None]
    north_m = others["entry_y_m"] - questions["entry_y_m"][:, None]
    apart_m = np.hypot(east_m, north_m)
    is_same_fix = others["entry_fix"] == questions["entry_fix"][:, None]
    nearness = {
        name: np.where(np.isnan(apart_m), is_same_fix, np.exp(-((apart_m / width_m) ** 2)))
        for name, width_m in _STREAM_WIDTHS_M.items()
    }

    lately = _landing_weights(replay, 10 * MINUTE)
    last_hour = _landing_weights(replay, HOUR)
    just_entered = recency(replay.entered_ago_s, 3 * MINUTE)
    surprises_s = _surprises_s(replay)
    surprises_s -= weighted_mean(surprises_s, last_hour, 0.5)[:, None]
    overdue_s = np.maximum(-replay.due_in_s * replay.inside, 0)
    delay_s = np.minimum(replay.delay_s, 25 * MINUTE)
    features: Features = {}
    for name, weights in nearness.items():
        features |= {
            f"{name}_surprise_lately_s": weighted_mean(surprises_s, weights * lately, 0.7),
            f"{name}_surprise_s": weighted_mean(surprises_s, weights * last_hour, 0.7),
            f"{name}_delay_s": weighted_mean(delay_s, weights * lately, 0.2),
            f"{name}_overdue_s": weighted_mean(overdue_s, weights, 0.3),
            f"{name}_inside_s": np.nansum(weights * replay.inside, axis=1) * spacing_s,
            f"{name}_entered_s": np.nansum(weights * just_entered, axis=1) * spacing_s,
            f"{name}_landed_s": np.nansum(weights * lately, axis=1) * spacing_s,
            f"{name}_share": weighted_mean(weights, last_hour, 1),
        }
    return features | _signs_of_holding(questions, replay, nearness["near"])


def _signs_of_holding(questions: Questions, replay: _Replay, nearness: Floats) -> Features:
    """Controllers who foresee a wait slow flights down before the entry, and keep them high."""
    fitted_mps, unexplained_mps = fit_entry_speeds(questions)
    unexplained_mps = np.clip(unexplained_mps, -50, 50)
    lately = recency(replay.entered_ago_s, 7 * MINUTE)
    above_m = questions["entry_altitude_m"][:, None] - questions.arrivals["entry_altitude_m"]
    above_m = np.clip(above_m, -2 * KM, 2 * KM)
    return {
        "entry_airspeed_mps": fitted_mps[:, 0],
        "faster_lately_mps": weighted_mean(unexplained_mps, lately, 1),
        "stream_faster_lately_mps": weighted_mean(unexplained_mps, lately * nearness, 0.5),
        "above_stream_m": weighted_mean(above_m, nearness, 0.3),
        "above_leader_m": weighted_mean(above_m, nearness * lately**2, 0.3),
    }
