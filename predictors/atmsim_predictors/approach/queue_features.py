"""The features of `approach.queue`: an arrival's place in the queue, and the airport's last hour.

Arrays about other arrivals have a row for each question and a column for each arrival, padded with
NaN. Stored models rely on the order of the features.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions, kernel
from atmsim.units import HOUR, KM, MINUTE

Floats = NDArray[np.float64]
Features = dict[str, Floats]
UndelayedModel = Callable[[Floats], Floats]
"""From `state_inputs` to the time that a flight would take with no other traffic."""

STATE = ("x_m", "y_m", "altitude_m", "groundspeed_mps", "track_deg")

_LANDINGS_USED = 30
_FEWEST_TO_SEARCH_FOR_REPEATS = 64
_SAME_STREAM_M = 20 * KM
_USUAL_SPACING_S = 100
_LONGEST_GAP_S = 5 * MINUTE  # A longer one was for want of traffic, and says nothing of capacity.
_USUAL_AIRSPEED_MPS = 130
_TRUE_SPEED_GAIN_PER_M = 5e-5  # At one indicated speed, the true one grows 5 % in each 1,000 m.


class _Arrivals(NamedTuple):
    """The last flights to have entered, newest first."""

    entered_ago_s: Floats
    is_inside: NDArray[np.bool_]
    due_in_s: Floats
    """The undelayed time to go of those that are inside."""
    is_same_stream: NDArray[np.bool_]


class _Landings(NamedTuple):
    """The last flights to have landed, newest first."""

    landed_ago_s: Floats
    flight_s: Floats
    delay_s: Floats
    runway: Floats
    is_same_stream: NDArray[np.bool_]


def state_inputs(state: Mapping[str, Any], runway: Floats) -> Floats:
    """The inputs of the model of undelayed time, along a new last axis."""
    x_m = state["x_m"]
    y_m = state["y_m"]
    bearing_rad = np.arctan2(x_m, y_m)
    track_rad = np.radians(state["track_deg"])
    columns = (
        x_m,
        y_m,
        state["altitude_m"],
        state["groundspeed_mps"],
        np.hypot(x_m, y_m),
        bearing_rad,
        np.sin(track_rad),
        np.cos(track_rad),
        np.cos(track_rad - bearing_rad),
        runway,
    )
    inputs = np.empty((*x_m.shape, len(columns)))
    for place, values in enumerate(columns):
        inputs[..., place] = values
    return inputs


def latest_landings(questions: Questions) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """An index into arrays about the recent arrivals, which puts the last to have landed first."""
    order = np.argsort(-questions.arrivals["landing_time_s"], axis=1, kind="stable")
    return np.arange(len(order))[:, None], order[:, :_LANDINGS_USED]


def weighted_mean(
    values: NDArray[Any], weights: Floats | None = None, prior_weight: float = 1e-9
) -> Floats:
    """The mean of each row's known values, and of a 0 that has `prior_weight`.

    >>> weighted_mean(np.array([[2, np.nan, 8]]), np.array([[3.0, 5.0, 1.0]]), 3).tolist()
    [2.0]
    """
    values = np.ascontiguousarray(values, float)
    weights = np.ones_like(values) if weights is None else np.ascontiguousarray(weights, float)
    assert weights.shape == values.shape
    return _weighted_means(values, weights, float(prior_weight))


@kernel
def _weighted_means(values: Floats, weights: Floats, prior_weight: float) -> Floats:
    means = np.empty(len(values))
    for row in range(len(values)):
        total = 0.0
        total_weight = prior_weight
        for column in range(values.shape[1]):
            product = values[row, column] * weights[row, column]
            if not np.isnan(product):
                total += product
                total_weight += weights[row, column]
        means[row] = total / total_weight
    return means


def known_or(values: NDArray[Any], default: float = 0) -> Floats:
    """The values, with a default for NaN. On a few rows, `np.nan_to_num` is slower."""
    return np.where(np.isnan(values), default, values)


def queue_features(questions: Questions, runways: Floats, undelayed: UndelayedModel) -> Features:
    """The features by name. `runways` describes those of `latest_landings` to `undelayed`."""
    last_runway = runways[:, 0]
    own_s = undelayed(state_inputs(questions.columns, last_runway)) - questions["report_age_s"]
    arrivals = _recent_arrivals(questions, last_runway, undelayed)
    landings = _recent_landings(questions, arrivals, runways, undelayed)
    features = {"undelayed_s": own_s}
    features |= _place_in_queue(own_s, arrivals, landings)
    features |= _traffic_inside(own_s, arrivals)
    features |= _recent_delays(own_s, arrivals, landings)
    features |= _traffic_by_side(questions, arrivals)
    features |= _wind(questions)
    features |= _entry_against_stream(questions, arrivals)
    return features


def recency(ago_s: Floats, time_constant_s: float) -> Floats:
    """A weight that is 1 for the present, and fades with age."""
    return np.asarray(np.exp(-ago_s / time_constant_s))


def _recent_arrivals(
    questions: Questions, last_runway: Floats, undelayed: UndelayedModel
) -> _Arrivals:
    others = questions.arrivals
    is_inside = ~np.isnan(others["report_age_s"])
    states = {name: others[name][is_inside] for name in STATE}
    runway = np.broadcast_to(last_runway[:, None], is_inside.shape)[is_inside]
    due_in_s = np.full(is_inside.shape, np.nan)
    due_in_s[is_inside] = _once_each(undelayed, state_inputs(states, runway))
    due_in_s -= others["report_age_s"]

    east_m = others["entry_x_m"] - questions["entry_x_m"][:, None]
    north_m = others["entry_y_m"] - questions["entry_y_m"][:, None]
    apart_m = np.hypot(east_m, north_m)
    is_same_fix = others["entry_fix"] == questions["entry_fix"][:, None]
    return _Arrivals(
        entered_ago_s=questions["time_s"][:, None] - others["entry_time_s"],
        is_inside=is_inside,
        due_in_s=due_in_s,
        is_same_stream=np.where(np.isnan(apart_m), is_same_fix, apart_m < _SAME_STREAM_M),
    )


def _recent_landings(
    questions: Questions, arrivals: _Arrivals, runways: Floats, undelayed: UndelayedModel
) -> _Landings:
    others = questions.arrivals
    latest = latest_landings(questions)
    landed_ago_s = questions["time_s"][:, None] - others["landing_time_s"][latest]
    flight_s = arrivals.entered_ago_s[latest] - landed_ago_s
    entry_states = {name: others[f"entry_{name}"][latest] for name in STATE}
    has_landed = ~np.isnan(landed_ago_s)
    undelayed_s = np.full(landed_ago_s.shape, np.nan)
    undelayed_s[has_landed] = _once_each(undelayed, state_inputs(entry_states, runways)[has_landed])
    return _Landings(
        landed_ago_s=landed_ago_s,
        flight_s=flight_s,
        delay_s=flight_s - undelayed_s,
        runway=runways,
        is_same_stream=arrivals.is_same_stream[latest],
    )


def _once_each(undelayed: UndelayedModel, states: Floats) -> Floats:
    """The undelayed time of each state. Many questions list the same flight, so rows repeat."""
    if len(states) < _FEWEST_TO_SEARCH_FOR_REPEATS:
        return undelayed(states)
    as_bytes = states.view(f"V{states.shape[1] * states.itemsize}")[:, 0]
    _, firsts, places = np.unique(as_bytes, return_index=True, return_inverse=True)
    return undelayed(states[firsts])[places]


def _place_in_queue(own_s: Floats, arrivals: _Arrivals, landings: _Landings) -> Features:
    """The runway's present spacing, how many are due sooner, and the wait that they make."""
    gaps_s = np.diff(landings.landed_ago_s, axis=1)
    # A flight that was delayed landed as soon as it could, so its gap shows the capacity.
    pressure = np.clip(landings.delay_s[:, :-1] / (3 * MINUTE), 0.05, 1)
    weights = pressure * recency(landings.landed_ago_s[:, :-1], 40 * MINUTE)
    weights = np.where(gaps_s < _LONGEST_GAP_S, weights, 0)
    spacing_s = _USUAL_SPACING_S + weighted_mean(gaps_s - _USUAL_SPACING_S, weights, 0.5)
    since_landing_s = np.fmin(landings.landed_ago_s[:, 0], HOUR)
    features = {"spacing_s": spacing_s, "since_landing_s": since_landing_s}

    leads_s = own_s[:, None] - arrivals.due_in_s
    is_known = ~np.isnan(leads_s)
    rows = np.nonzero(is_known)[0]
    leads_s = leads_s[is_known]
    for lead_s in (-200, -60, 0, 60, 200, 400, 700):
        # A soft count, since the times are estimates.
        is_ahead = (1 + np.tanh((leads_s - lead_s) / 60)) / 2
        features[f"ahead_by_{lead_s}"] = np.bincount(rows, is_ahead, len(own_s))

    sorted_due_s = np.sort(arrivals.due_in_s, axis=1)
    spacings_s = {
        "seen": spacing_s,
        "short": np.full(len(own_s), 80.0),
        "long": np.full(len(own_s), 120.0),
    }
    for name, each_s in spacings_s.items():
        slot_s = _landing_slots_s(sorted_due_s, own_s, -since_landing_s, each_s)
        features[f"wait_{name}"] = slot_s - own_s
    features["backlog_s"] = features["ahead_by_0"] * spacing_s - own_s
    return features


@kernel
def _landing_slots_s(
    sorted_due_s: Floats, own_s: Floats, last_landing_s: Floats, spacing_s: Floats
) -> Floats:
    """When the runway is free of all who are due sooner, if they land first come, first served."""
    slots_s = np.empty(len(own_s))
    for row in range(len(own_s)):
        free_s = max(last_landing_s[row] + spacing_s[row], 0.0)
        for other_s in sorted_due_s[row]:
            if not other_s < own_s[row]:
                break
            free_s = max(free_s, other_s) + spacing_s[row]
        slots_s[row] = max(free_s, own_s[row] - 5 * MINUTE)
    return slots_s


def _traffic_inside(own_s: Floats, arrivals: _Arrivals) -> Features:
    """How many are in the air and how overdue they are, in all and in the flight's own stream."""
    overdue_s = known_or(np.maximum(-arrivals.due_in_s, 0))
    in_stream = arrivals.is_inside & arrivals.is_same_stream
    leads_s = own_s[:, None] - arrivals.due_in_s
    return {
        "inside": arrivals.is_inside.sum(axis=1),
        "overdue_sum_s": overdue_s.sum(axis=1),
        "overdue_most_s": overdue_s.max(axis=1),
        "stream_inside": in_stream.sum(axis=1),
        "stream_overdue_s": np.where(in_stream, overdue_s, 0).max(axis=1),
        "stream_gap_s": np.where(in_stream, arrivals.entered_ago_s, 20 * MINUTE).min(axis=1),
        "next_ahead_s": np.where(leads_s > 0, leads_s, 10 * MINUTE).min(axis=1),
        "next_behind_s": np.where(leads_s <= 0, -leads_s, 10 * MINUTE).min(axis=1),
    }


def _recent_delays(own_s: Floats, arrivals: _Arrivals, landings: _Landings) -> Features:
    """The rates of entries and landings over several spans, and the delays of those that landed."""
    features = {}
    capped_delay_s = np.minimum(landings.delay_s, 20 * MINUTE)
    for minutes in (4, 10, 30, 60):
        entry_weights = recency(arrivals.entered_ago_s, minutes * MINUTE)
        landing_weights = recency(landings.landed_ago_s, minutes * MINUTE)
        features[f"entries_{minutes}"] = np.nansum(entry_weights, axis=1)
        features[f"landings_{minutes}"] = np.nansum(landing_weights, axis=1)
        features[f"delay_{minutes}"] = weighted_mean(capped_delay_s, landing_weights, 0.1)

    weights = recency(landings.landed_ago_s, 20 * MINUTE)
    stream_weights = np.where(landings.is_same_stream, weights, 0)
    extra_delay_s = landings.delay_s - features["delay_10"][:, None]
    extra_flight_s = landings.flight_s - own_s[:, None]
    return features | {
        "stream_delay_s": weighted_mean(extra_delay_s, stream_weights, 0.3),
        "stream_flown_s": weighted_mean(extra_flight_s, stream_weights, 0.1),
        "least_delay_s": known_or(np.fmin.reduce(landings.delay_s[:, :8], axis=1)),
        "same_runway": weighted_mean(landings.runway == landings.runway[:, :1], weights),
    }


def _traffic_by_side(questions: Questions, arrivals: _Arrivals) -> Features:
    """The traffic from each of six directions. Streams that share a stack delay each other most."""
    bearing_rad = np.arctan2(questions.arrivals["entry_x_m"], questions.arrivals["entry_y_m"])
    weights = recency(arrivals.entered_ago_s, 5 * MINUTE)
    is_counted = arrivals.is_inside & ~np.isnan(bearing_rad)
    rows = np.nonzero(is_counted)[0]
    bearing_rad = bearing_rad[is_counted]
    weights = weights[is_counted]
    row_count = len(is_counted)
    features: dict[str, NDArray[Any]] = {}
    for side in range(6):
        nearness = np.exp(4 * np.cos(bearing_rad - side * np.pi / 3) - 4)
        features[f"side_{side}"] = np.bincount(rows, nearness, row_count)
        features[f"side_{side}_lately"] = np.bincount(rows, nearness * weights, row_count)
    return features


def fit_entry_speeds(questions: Questions) -> tuple[Floats, Floats]:
    """Explain the speeds of recent entries by their tracks.

    Returns, for each question, the airspeed above the usual one and the wind toward east and
    north; and for each arrival, the speed that these leave unexplained.
    """
    others = questions.arrivals
    track_rad = np.radians(others["entry_track_deg"])
    usual_mps = _USUAL_AIRSPEED_MPS * (1 + _TRUE_SPEED_GAIN_PER_M * others["entry_altitude_m"])
    extra_mps = others["entry_groundspeed_mps"] - usual_mps
    entered_ago_s = questions["time_s"][:, None] - others["entry_time_s"]
    weights = known_or(recency(entered_ago_s, 3 * HOUR))
    weights[np.isnan(extra_mps) | np.isnan(track_rad)] = 0

    # A ridge regression for each question, on a constant and the track's two components.
    design = np.stack([np.ones_like(track_rad), np.sin(track_rad), np.cos(track_rad)], axis=1)
    design = known_or(design)
    weighted = design * weights[:, None]
    gram = weighted @ design.transpose(0, 2, 1) + np.eye(3)
    moments = weighted @ known_or(extra_mps)[..., None]
    fitted_mps = np.asarray(np.linalg.solve(gram, moments), float)
    return fitted_mps[..., 0], extra_mps - (fitted_mps * design).sum(axis=1)


def _wind(questions: Questions) -> Features:
    """The wind aloft, from how the speeds of recent entries depend on their tracks."""
    fitted_mps, _ = fit_entry_speeds(questions)
    _, east_mps, north_mps = fitted_mps.T
    own_track_rad = np.radians(questions["track_deg"])
    tailwind_mps = east_mps * np.sin(own_track_rad) + north_mps * np.cos(own_track_rad)
    true_airspeed_mps = questions["groundspeed_mps"] - tailwind_mps
    return {
        "wind_east": east_mps,
        "wind_north": north_mps,
        "wind": np.hypot(east_mps, north_mps),
        "tailwind": tailwind_mps,
        "indicated_mps": true_airspeed_mps / (1 + _TRUE_SPEED_GAIN_PER_M * questions["altitude_m"]),
    }


def _entry_against_stream(questions: Questions, arrivals: _Arrivals) -> Features:
    """A flight that enters higher or slower than its stream did has been told of a wait."""
    weights = np.where(arrivals.is_same_stream, recency(arrivals.entered_ago_s, 40 * MINUTE), 0)
    features = {}
    for name in ("entry_altitude_m", "entry_groundspeed_mps"):
        differences = questions[name][:, None] - questions.arrivals[name]
        features[f"{name}_against_stream"] = weighted_mean(differences, weights, 0.1)
    return features
