"""What a flight's last minute looks like, seen from each of its last few steps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions, kernel
from atmsim.units import FPM, KT

STEP_S = 2
STEPS = 36
VIEWS = 6
REPORTED = ("time_s", "altitude_m", "groundspeed_mps", "vertical_rate_mps")
LATEST = ("report_age_s", "altitude_m", "x_m", "y_m", "east_mps", "north_mps")
RECORDED = ("cas_mps", "pitch_deg", "acceleration_g")

# Where each feature stands in a view. Stored models depend on this order.
_ALTITUDE = 0
_LOST_SHARE = _ALTITUDE  # After `without_levels`.
_SPEED = 1
_CLIMB_RATE = 2
_ABOVE_FIRST = 3
_BELOW_HIGHEST = 4
_MEAN_CLIMB_RATES = 5  # One for each of _STEPS_BACK.
_MEAN_ACCELERATIONS = 10  # Likewise.
_ABOVE_RECENT_LOWEST = 15
_BELOW_RECENT_HIGHEST = 16
_BELOW_RECENT_FASTEST = 17
_STEPS_LEVEL = 18  # Negative for the steps since it last was level.
_LAST_CLIMB_RATE = 19  # The latest that was not level.
_RECORDER = 20
_AIRSPEED = _RECORDER
_PITCH = _RECORDER + 1
_AXIAL = _RECORDER + 2
_FEATURE_COUNT = _RECORDER + len(RECORDED)
FROM_RECORDER = slice(_RECORDER, _FEATURE_COUNT)
FROM_POSITION = slice(_FEATURE_COUNT + 1, None)  # After `without_levels`.

_STEPS_BACK = (2, 5, 10, 20, 30)
_LEVEL_WITHIN_MPS = 300 * FPM
_MOST_ACCELERATION_G = 0.7  # Recorders drop out to the end of their range.
_REAL_CLIMB_M = 300
_CLIMB_OUT_M = 2000  # Departures often level off below this, on their way up.
_TERMINAL_M = 3000  # Higher than this above an airport, one height is like another.
_FASTEST_ON_RUNWAY_MPS = 100
_ABOVE_SPEED_LIMIT_MPS = 270 * KT  # Near airports the limit is 250 kt.
_FIELDS_DIFFER_M = 1000
_TILT_SD_DEG = 4  # Some types land nose down, and others with the nose well up.


def views(questions: Questions) -> NDArray[np.float32]:
    """Features of shape (questions, VIEWS, features). The last view is from the latest report."""
    features = np.empty((len(questions), VIEWS, _FEATURE_COUNT), np.float32)
    history = np.stack([questions.history[name] for name in (*REPORTED, *RECORDED)], axis=1)
    acceleration_g = history[:, -1]
    acceleration_g[abs(acceleration_g) > _MOST_ACCELERATION_G] = np.nan
    _describe(history, questions["first_altitude_m"], questions["highest_altitude_m"], features)
    return features


def latest_only(questions: Questions) -> NDArray[np.float64]:
    """Features that are known only of the latest report, with a row for each question.

    They are its age, because a flight may have landed since an old one; the gradient down to the
    airport; and the share of its speed that is toward the airport. A recorder gives only the age.
    """
    place_m = questions.stack("x_m", "y_m")
    velocity_mps = questions.stack("east_mps", "north_mps")
    distance_m = np.maximum(np.linalg.norm(place_m, axis=1), 1)
    speed_mps = np.maximum(np.linalg.norm(velocity_mps, axis=1), 1)
    gradient = (questions["altitude_m"] - questions.airport_elevation_m) / distance_m
    inbound_share = -(place_m * velocity_mps).sum(axis=1) / (distance_m * speed_mps)
    return np.stack([questions["report_age_s"], gradient, inbound_share], axis=1)


def without_levels(features: NDArray[np.float32], latest: NDArray[Any]) -> NDArray[np.float32]:
    """The same views with nothing that tells how high or how fast the flight cruises.

    That differs with the aircraft and the length of the flight, so a model that leaned on it would
    not carry over. The share of its climb that the flight has lost takes the altitude's place.
    Each view gains the features of `latest_only`.
    """
    features = features.copy()
    climbed_m = features[..., _ABOVE_FIRST] + features[..., _BELOW_HIGHEST]
    has_climbed = climbed_m > _CLIMB_OUT_M
    # The destination may lie higher or lower than the origin, so low heights say little.
    height_m = np.maximum(features[..., _ABOVE_FIRST], _FIELDS_DIFFER_M)
    features[..., _ABOVE_FIRST] = np.where(has_climbed, height_m, features[..., _ABOVE_FIRST])
    features[..., _BELOW_HIGHEST] = climbed_m - features[..., _ABOVE_FIRST]
    lost_share = features[..., _BELOW_HIGHEST] / np.maximum(climbed_m, _CLIMB_OUT_M)
    features[..., _LOST_SHARE] = np.where(has_climbed, lost_share, np.nan)
    for height in (_ABOVE_FIRST, _BELOW_HIGHEST):
        features[..., height] = features[..., height].clip(-_TERMINAL_M, _TERMINAL_M)
    # Only speed and place tell a cruise from an arrival that is first seen level.
    for speed, most_mps in ((_SPEED, _FASTEST_ON_RUNWAY_MPS), (_AIRSPEED, _ABOVE_SPEED_LIMIT_MPS)):
        capped_mps = np.minimum(features[..., speed], most_mps)
        features[..., speed] = np.where(has_climbed, capped_mps, features[..., speed])
    repeated = np.repeat(latest[:, None], features.shape[1], axis=1)
    features = np.concatenate([features, repeated], axis=2, dtype=np.float32)
    features[has_climbed, FROM_POSITION] = np.nan
    return features


def tilt(view: NDArray[np.float32], generator: np.random.Generator) -> None:
    """Give each row's pitch and accelerometer another zero, as on another type of aircraft."""
    tilt_deg = generator.normal(0, _TILT_SD_DEG, len(view))
    view[:, _PITCH] += tilt_deg
    view[:, _AXIAL] += np.radians(tilt_deg)


def situations(view: NDArray[np.float32]) -> NDArray[np.intp]:
    """From 0 to 3 for each row of `without_levels`: is it level, and was its climb seen?"""
    is_level = view[:, _STEPS_LEVEL] > 0
    has_climbed = ~np.isnan(view[:, _LOST_SHARE])
    return np.asarray(np.where(is_level, 1, 0) + np.where(has_climbed, 2, 0))


def has_only_climbed(features: NDArray[np.float32]) -> NDArray[np.bool_]:
    """It has climbed, has lost no height since, and is not losing any: its descent is to come."""
    has_climbed = features[..., _ABOVE_FIRST] > _REAL_CLIMB_M
    is_at_highest = features[..., _BELOW_HIGHEST] < 30
    is_not_sinking = features[..., _CLIMB_RATE] > -_LEVEL_WITHIN_MPS
    return np.asarray(has_climbed & is_at_highest & is_not_sinking)


def is_climbing_out(features: NDArray[np.float32]) -> NDArray[np.bool_]:
    """It has only climbed, and not yet far."""
    return np.asarray(has_only_climbed(features) & (features[..., _ABOVE_FIRST] < _CLIMB_OUT_M))


@kernel
def _describe(history: Any, first_m: Any, highest_m: Any, features: Any) -> None:
    for row in range(len(history)):
        for channel in history[row]:
            _fill_gaps(channel)
        for view in range(VIEWS):
            now = STEPS - VIEWS + view
            _describe_view(history[row], now, first_m[row], highest_m[row], features[row, view])


@kernel
def _fill_gaps(channel: Any) -> None:
    """A gap keeps the last value before it, and the steps before the first value take that."""
    for step in range(1, STEPS):
        if np.isnan(channel[step]):
            channel[step] = channel[step - 1]
    for step in range(STEPS - 2, -1, -1):
        if np.isnan(channel[step]):
            channel[step] = channel[step + 1]


@kernel
def _describe_view(channels: Any, now: int, first_m: float, highest_m: float, out: Any) -> None:
    time_s = channels[0]
    altitude_m = channels[1]
    speed_mps = channels[2]
    climb_mps = channels[3]
    out[_ALTITUDE] = altitude_m[now]
    out[_SPEED] = speed_mps[now]
    out[_CLIMB_RATE] = climb_mps[now]
    out[_ABOVE_FIRST] = altitude_m[now] - first_m
    out[_BELOW_HIGHEST] = highest_m - altitude_m[now]
    for index, back in enumerate(_STEPS_BACK):
        elapsed_s = max(time_s[now] - time_s[now - back], STEP_S)
        out[_MEAN_CLIMB_RATES + index] = (altitude_m[now] - altitude_m[now - back]) / elapsed_s
        out[_MEAN_ACCELERATIONS + index] = (speed_mps[now] - speed_mps[now - back]) / elapsed_s

    oldest = now - STEPS + VIEWS
    out[_ABOVE_RECENT_LOWEST] = altitude_m[now] - altitude_m[oldest : now + 1].min()
    out[_BELOW_RECENT_HIGHEST] = altitude_m[oldest : now + 1].max() - altitude_m[now]
    out[_BELOW_RECENT_FASTEST] = speed_mps[oldest : now + 1].max() - speed_mps[now]

    is_level = abs(climb_mps[now]) < _LEVEL_WITHIN_MPS
    since = now
    while since > oldest and (abs(climb_mps[since]) < _LEVEL_WITHIN_MPS) == is_level:
        since -= 1
    out[_STEPS_LEVEL] = now - since if is_level else since - now
    out[_LAST_CLIMB_RATE] = climb_mps[since] if is_level else climb_mps[now]
    for index in range(_FEATURE_COUNT - _RECORDER):
        out[_RECORDER + index] = channels[4 + index, now]
