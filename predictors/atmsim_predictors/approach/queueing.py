"""What an arrival's place in the queue, and the airport's last hour, say about its time to go."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions, kernel
from atmsim.units import DAY, KM, MINUTE

Floats = NDArray[np.float64]
STATE = ("x_m", "y_m", "altitude_m", "groundspeed_mps", "track_deg")
Undelayed = Callable[[Floats], Floats]

_LANDINGS = 30
_SAME_STREAM_M = 20 * KM
_LONGEST_GAP_S = 5 * MINUTE  # A longer one was for want of traffic, and says nothing of capacity.


def state_inputs(state: Mapping[str, Any], runway: Floats) -> Floats:
    """For the model of undelayed time. The last axis is new."""
    x_m, y_m, altitude_m, speed_mps, track_deg = (state[name] for name in STATE)
    bearing_rad, track_rad = np.arctan2(x_m, y_m), np.radians(track_deg)
    columns = (
        *(x_m, y_m, altitude_m, speed_mps, np.hypot(x_m, y_m), bearing_rad),
        *(np.sin(track_rad), np.cos(track_rad), np.cos(track_rad - bearing_rad), runway),
    )
    return np.stack(np.broadcast_arrays(*columns), axis=-1)


def by_landing(questions: Questions, values: NDArray[Any]) -> NDArray[Any]:
    """Values of the recent arrivals, with the last to have landed first."""
    order = np.argsort(-questions.arrivals["landing_time_s"], axis=1, kind="stable")
    return np.take_along_axis(values, order[:, :_LANDINGS], axis=1)


def mean(values: NDArray[Any], weights: Any = 1.0, prior: float = 1e-9) -> Floats:
    """Of each row's known values, pulled toward zero by `prior`."""
    weights = np.where(np.isnan(values), 0, np.nan_to_num(weights))
    return np.asarray((np.nan_to_num(values) * weights).sum(axis=1) / (weights.sum(axis=1) + prior))


def queue_features(
    questions: Questions, runways: Floats, undelayed: Undelayed
) -> dict[str, Floats]:
    """`runways` are the codes of those that `by_landing` lists. Times count from the question's."""
    others, now_s = questions.arrivals, questions["time_s"][:, None]
    own_s = undelayed(state_inputs(questions.columns, runways[:, 0])) - questions["report_age_s"]
    is_inside = ~np.isnan(others["report_age_s"])
    due_s = np.full(is_inside.shape, np.nan)
    inside = {name: others[name][is_inside] for name in STATE}
    runway_of_each = np.broadcast_to(runways[:, :1], is_inside.shape)[is_inside]
    due_s[is_inside] = (
        undelayed(state_inputs(inside, runway_of_each)) - others["report_age_s"][is_inside]
    )
    entered_s = now_s - others["entry_time_s"]
    apart_m = np.hypot(
        *(others[f"entry_{axis}_m"] - questions[f"entry_{axis}_m"][:, None] for axis in "xy")
    )
    is_same_stream = np.where(
        np.isnan(apart_m),
        others["entry_fix"] == questions["entry_fix"][:, None],
        apart_m < _SAME_STREAM_M,
    )

    landed_s = now_s - by_landing(questions, others["landing_time_s"])
    flown_s = by_landing(questions, entered_s) - landed_s
    entries = {name: by_landing(questions, others[f"entry_{name}"]) for name in STATE}
    has_landed = ~np.isnan(landed_s)
    delays_s = np.full(landed_s.shape, np.nan)
    delays_s[has_landed] = flown_s[has_landed] - undelayed(
        state_inputs(entries, runways)[has_landed]
    )
    was_same_stream = by_landing(questions, is_same_stream)

    gaps_s = np.diff(landed_s, axis=1)
    # A flight that was delayed landed as soon as it could, so its gap shows the capacity.
    pressure = np.clip(delays_s[:, :-1] / (3 * MINUTE), 0.05, 1) * (gaps_s < _LONGEST_GAP_S)
    spacing_s = 100 + mean(gaps_s - 100, pressure * np.exp(-landed_s[:, :-1] / (40 * MINUTE)), 0.5)
    features = {
        "undelayed_s": own_s,
        "spacing_s": spacing_s,
        "since_landing_s": np.fmin(landed_s[:, 0], 60 * MINUTE),
    }

    margin_s = own_s[:, None] - due_s
    for lead_s in (-200, -60, 0, 60, 200, 400, 700):
        features[f"ahead_by_{lead_s}"] = (
            np.nansum(1 + np.tanh((margin_s - lead_s) / 60), axis=1) / 2
        )
    in_order_s = np.sort(due_s, axis=1)
    for name, step_s in {
        "seen": spacing_s,
        "short": 80 + 0 * own_s,
        "long": 120 + 0 * own_s,
    }.items():
        features[f"wait_{name}"] = (
            _slot_s(in_order_s, own_s, -features["since_landing_s"], step_s) - own_s
        )
    features["backlog_s"] = features["ahead_by_0"] * spacing_s - own_s
    overdue_s = np.maximum(-due_s, 0)
    features |= {
        "inside": is_inside.sum(axis=1),
        "overdue_sum_s": np.nansum(overdue_s, axis=1),
        "overdue_most_s": np.nan_to_num(overdue_s).max(axis=1),
        "stream_inside": (is_inside & is_same_stream).sum(axis=1),
        "stream_overdue_s": np.nan_to_num(overdue_s * is_same_stream).max(axis=1),
        "stream_gap_s": np.where(is_same_stream & is_inside, entered_s, 20 * MINUTE).min(axis=1),
        "next_ahead_s": np.where(margin_s > 0, margin_s, 10 * MINUTE).min(axis=1),
        "next_behind_s": np.where(margin_s <= 0, -margin_s, 10 * MINUTE).min(axis=1),
    }
    for minutes in (4, 10, 30, 60):
        recency = np.exp(-landed_s / (minutes * MINUTE))
        features |= {
            f"entries_{minutes}": np.nansum(np.exp(-entered_s / (minutes * MINUTE)), axis=1),
            f"landings_{minutes}": np.nansum(recency, axis=1),
            f"delay_{minutes}": mean(np.minimum(delays_s, 20 * MINUTE), recency, 0.1),
        }
    recency = np.exp(-landed_s / (20 * MINUTE))
    features |= {
        "stream_delay_s": mean(
            delays_s - features["delay_10"][:, None], recency * was_same_stream, 0.3
        ),
        "stream_flown_s": mean(flown_s - own_s[:, None], recency * was_same_stream, 0.1),
        "least_delay_s": np.nan_to_num(np.fmin.reduce(delays_s[:, :8], axis=1)),
        "same_runway": mean(runways == runways[:, :1], recency),
    }
    bearing_rad = np.arctan2(others["entry_x_m"], others["entry_y_m"])
    for side in range(6):  # Streams that share a stack or a base leg delay each other most.
        nearness = is_inside * np.exp(4 * np.cos(bearing_rad - side * np.pi / 3) - 4)
        features[f"side_{side}"] = np.nansum(nearness, axis=1)
        features[f"side_{side}_lately"] = np.nansum(
            nearness * np.exp(-entered_s / (5 * MINUTE)), axis=1
        )
    return (
        features
        | _wind(questions, entered_s)
        | _beside_stream(questions, is_same_stream, entered_s)
    )


@kernel
def _slot_s(due_s: Floats, own_s: Floats, last_s: Floats, spacing_s: Floats) -> Floats:
    """First come, first served: when the runway is free of all who are due sooner."""
    slots_s = np.empty(len(own_s))
    for row in range(len(own_s)):
        free_s = max(last_s[row] + spacing_s[row], 0.0)
        for other_s in due_s[row]:
            if not other_s < own_s[row]:
                break
            free_s = max(free_s, other_s) + spacing_s[row]
        slots_s[row] = max(free_s, own_s[row] - 5 * MINUTE)
    return slots_s


def _wind(questions: Questions, entered_s: Floats) -> dict[str, Floats]:
    """The wind aloft, from how the speeds of recent entries depend on their tracks."""
    others = questions.arrivals
    track_rad = np.radians(others["entry_track_deg"])
    # At a given indicated speed, the true one grows by about 5 % for each 1,000 m.
    extra_mps = others["entry_groundspeed_mps"] - 130 * (1 + 5e-5 * others["entry_altitude_m"])
    weights = np.nan_to_num(np.exp(-entered_s / (DAY / 8)) + 0 * (extra_mps + track_rad))
    design = np.nan_to_num(
        np.stack([np.ones_like(track_rad), np.sin(track_rad), np.cos(track_rad)], axis=1)
    )
    weighted = design * weights[:, None]
    gram = weighted @ design.transpose(0, 2, 1) + np.eye(3)
    _, east_mps, north_mps = np.linalg.solve(gram, weighted @ np.nan_to_num(extra_mps)[..., None])[
        ..., 0
    ].T
    own_rad = np.radians(questions["track_deg"])
    tail_mps = east_mps * np.sin(own_rad) + north_mps * np.cos(own_rad)
    return {
        "wind_east": east_mps,
        "wind_north": north_mps,
        "wind": np.hypot(east_mps, north_mps),
        "tailwind": tail_mps,
        "indicated_mps": (questions["groundspeed_mps"] - tail_mps)
        / (1 + 5e-5 * questions["altitude_m"]),
    }


def _beside_stream(
    questions: Questions, is_same_stream: NDArray[Any], entered_s: Floats
) -> dict[str, Floats]:
    """A flight that enters higher or slower than its stream did has been told of a wait."""
    weights = is_same_stream * np.exp(-entered_s / (40 * MINUTE))
    return {
        f"{name}_beside_stream": mean(
            questions[name][:, None] - questions.arrivals[name], weights, 0.1
        )
        for name in ("entry_altitude_m", "entry_groundspeed_mps")
    }
