"""The features of `conflict.boosted`: closest approaches under several guesses at a pair's intent.

Horizontal vectors are complex numbers, north + i east. Stored models rely on the features' order.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.geometry.encounters import closest_approach, make_pairs
from atmsim.units import FPM, FT
from atmsim_predictors.conflict.gaussian import gaussian_probability
from atmsim_predictors.motion import present_state

Floats = NDArray[np.float64]

HISTORY_COLUMNS = ("time_s", "x_m", "y_m", "east_mps", "north_mps", "vertical_rate_mps")

_CLIMBING_FROM_MPS = 400 * FPM
_TURNING_FROM_DEG = 4.0
_LIKELY_LEVEL_CHANGE_M = 2000 * FT
_LEVEL_CHANGES_M = (1000 * FT, _LIKELY_LEVEL_CHANGE_M, np.inf)  # Of a whole climb or descent.
_SIGMA = (90.0, 80.0, 3.0)  # Only a scale for the features; the trees calibrate them.
_HIDDEN_TURNS = 12
_WIDEST_HIDDEN_TURN_DEG = 60.0
_HORIZONTAL = np.array([1, 1, 0])


class _Course(NamedTuple):
    """Straight flight with one instant turn, as `make_pairs` takes it."""

    velocity_mps: Floats
    turn_s: Floats
    turn_deg: Floats

    def level(self) -> "_Course":
        return self._replace(velocity_mps=self.velocity_mps * _HORIZONTAL)

    def with_hidden_turn(self, turn_s: Floats, turn_deg: float) -> "_Course":
        """The same course with this turn, for the aircraft that have declared none."""
        is_undeclared = np.isnan(self.turn_s)
        return _Course(
            self.velocity_mps,
            np.where(is_undeclared, turn_s, self.turn_s),
            np.where(is_undeclared, turn_deg, self.turn_deg),
        )


class _Aircraft(NamedTuple):
    """One side of each pair: its present state, and what its history shows."""

    position_m: Floats
    course: _Course
    turn_rate_dps: Floats
    steady_s: Floats
    """The time since its last turn, or as far back as its history goes."""
    has_turned: Floats
    climbed_m: Floats
    """The change of height since it was last level."""

    def climb_m(self, time_s: Floats, level_change_m: float) -> Floats:
        """How far it climbs by `time_s`, if it levels off after `level_change_m` in all."""
        left_m = np.maximum(level_change_m - abs(self.climbed_m), 0)
        return np.asarray(np.clip(self.course.velocity_mps[:, 2] * time_s, -left_m, left_m))


def pair_features(questions: Questions) -> Floats:
    """A row of features for each question."""
    own = _smoothed_aircraft(questions, "")
    other = _smoothed_aircraft(questions, "other_")
    own_level = own.course.level()
    other_level = other.course.level()
    offset_m = other.position_m - own.position_m
    flat_offset_m = offset_m * _HORIZONTAL

    horizontal = _approach(questions, flat_offset_m, own_level, other_level)
    passing_s = horizontal["time_s"]
    features = [
        horizontal["distance"],
        passing_s,
        questions["lookahead_s"],
        questions.context.zone.distance(flat_offset_m),
        abs(offset_m[:, 2]),
    ]

    # With the heights at which they pass, for each guess at where climbs and descents stop.
    offsets_m = {}
    for change_m in _LEVEL_CHANGES_M:
        guess_m = offset_m.copy()
        guess_m[:, 2] += other.climb_m(passing_s, change_m) - own.climb_m(passing_s, change_m)
        offsets_m[change_m] = guess_m
        approach = _approach(questions, guess_m, own_level, other_level)
        chance = gaussian_probability(approach, _SIGMA)
        features += [abs(guess_m[:, 2]), approach["distance"], chance]

    # If both fly on as they do.
    approach = _approach(questions, offset_m, own.course, other.course)
    features += [approach["distance"], approach["time_s"], gaussian_probability(approach, _SIGMA)]

    for guess_m in (offsets_m[_LIKELY_LEVEL_CHANGE_M], flat_offset_m):
        features += _hidden_turn_chances(questions, guess_m, own_level, other_level, passing_s)

    relative_mps = other.course.velocity_mps - own.course.velocity_mps
    features.append(np.hypot(relative_mps[:, 0], relative_mps[:, 1]))
    features.append(relative_mps[:, 2] * np.sign(offset_m[:, 2]))
    features += _aircraft_features(own, offset_m, passing_s)
    features += _aircraft_features(other, -offset_m, passing_s)
    return np.column_stack(features)


def _approach(questions: Questions, offset_m: Floats, own: _Course, other: _Course) -> NDArray[Any]:
    pairs = make_pairs(offset_m, questions["lookahead_s"], own, other)
    return closest_approach(questions.context.zone, pairs)


def _hidden_turn_chances(
    questions: Questions, offset_m: Floats, own: _Course, other: _Course, passing_s: Floats
) -> list[Floats]:
    """The chances of a conflict if the first, the second, or both make an undeclared turn.

    Each is a mean over turns whose times and angles are spread evenly, on a lattice.
    """
    shares = (np.arange(_HIDDEN_TURNS) + 0.5) / _HIDDEN_TURNS

    def turned(course: _Course, time_index: int, angle_index: int) -> _Course:
        turn_s = shares[time_index % _HIDDEN_TURNS] * (passing_s + 30)
        turn_deg = (2 * shares[angle_index % _HIDDEN_TURNS] - 1) * _WIDEST_HIDDEN_TURN_DEG
        return course.with_hidden_turn(turn_s, turn_deg)

    sums = np.zeros((3, len(offset_m)))
    for index in range(_HIDDEN_TURNS):
        own_turned = turned(own, 5 * index, index)
        other_turned = turned(other, 5 * index + 3, 7 * index)
        cases = ((own_turned, other), (own, other_turned), (own_turned, other_turned))
        for case, (first, second) in enumerate(cases):
            approach = _approach(questions, offset_m, first, second)
            sums[case] += gaussian_probability(approach, _SIGMA)
    return list(sums / _HIDDEN_TURNS)


def _aircraft_features(aircraft: _Aircraft, to_other_m: Floats, passing_s: Floats) -> list[Floats]:
    """Signed features are positive toward the other aircraft."""
    x_m, y_m, altitude_m = aircraft.position_m.T
    east_mps, north_mps, up_mps = aircraft.course.velocity_mps.T
    velocity_mps = north_mps + 1j * east_mps
    bearing_rad = np.angle((to_other_m[:, 1] + 1j * to_other_m[:, 0]) * np.conj(velocity_mps))
    return [
        abs(bearing_rad),
        abs(velocity_mps),
        altitude_m,
        x_m,
        y_m,
        up_mps * np.sign(to_other_m[:, 2]),
        abs(aircraft.climbed_m),
        aircraft.course.turn_s,
        aircraft.course.turn_s - passing_s,
        aircraft.turn_rate_dps * np.sign(bearing_rad),
        aircraft.steady_s,
        aircraft.has_turned,
    ]


def _smoothed_aircraft(questions: Questions, prefix: str) -> _Aircraft:
    """The present state of one side of each pair, smoothed over its reports since its last turn."""
    history = {name: questions.history[prefix + name] for name in HISTORY_COLUMNS}
    position_m, latest_mps = present_state(questions, prefix)
    times_s = history["time_s"]
    rows = np.arange(len(times_s))
    is_known = ~np.isnan(times_s)
    has_two_reports = is_known[:, -2]
    oldest = is_known.argmax(axis=1)
    age_s = times_s[:, -1:] - times_s
    steps_s = np.nan_to_num(np.diff(times_s, axis=1, prepend=np.nan))

    # The velocity is the mean of the reports since the track last differed from the present one.
    velocities_mps = history["north_mps"] + 1j * history["east_mps"]
    present_track = np.nansum(velocities_mps[:, -2:], axis=1)
    off_track_deg = np.degrees(np.angle(velocities_mps * np.conj(present_track)[:, None]))
    off_track_deg = np.nan_to_num(off_track_deg)
    is_steady = _after_last(abs(off_track_deg) > _TURNING_FROM_DEG) & is_known
    is_steady[:, -1] = True
    first_steady = is_steady.argmax(axis=1)
    weights = np.where(is_steady, np.exp(-np.nan_to_num(age_s) / 40), 0)
    velocity_mps = np.nansum(velocities_mps * weights, axis=1) / weights.sum(axis=1)

    # Positions that run ahead of the reported speeds show a bias in them.
    directions = np.exp(1j * np.angle(velocities_mps))
    moved_m = np.diff(history["y_m"] + 1j * history["x_m"], axis=1)
    unexplained_m = moved_m - velocities_mps[:, 1:] * steps_s[:, 1:]
    gained_m = np.nansum((unexplained_m * np.conj(directions[:, 1:])).real, axis=1)
    velocity_mps += directions[:, -1] * gained_m / (age_s[rows, oldest] + 250)

    # The rate of climb is the mean of the last four reports, as far as they are of this climb.
    is_climbing = _after_last(~(abs(history["vertical_rate_mps"]) > _CLIMBING_FROM_MPS))
    climbs_mps = np.where(is_climbing, history["vertical_rate_mps"], 0)
    climb_mps = climbs_mps[:, -4:].sum(axis=1) / np.maximum(is_climbing[:, -4:].sum(axis=1), 1)
    climb_mps = np.where(has_two_reports, climb_mps, latest_mps[:, 2])

    earlier = np.maximum(oldest, times_s.shape[1] - 4)
    turned_deg = off_track_deg[:, -1] - off_track_deg[rows, earlier]

    # A declared turn counts from the latest track. It takes time, and an instant turn at its middle
    # comes nearest to it.
    from_smoothed_deg = np.degrees(np.angle(velocities_mps[:, -1] * np.conj(velocity_mps)))
    turn_deg = questions[f"{prefix}turn_deg"] + from_smoothed_deg
    half_turn_s = np.where(has_two_reports, abs(turn_deg) * abs(velocity_mps) / 500, 0)
    course = _Course(
        velocity_mps=np.stack([velocity_mps.imag, velocity_mps.real, climb_mps], axis=1),
        turn_s=questions[f"{prefix}turn_time_s"] + half_turn_s,
        turn_deg=turn_deg,
    )
    return _Aircraft(
        position_m=position_m,
        course=course,
        turn_rate_dps=turned_deg / np.maximum(age_s[rows, earlier], 1),
        steady_s=age_s[rows, first_steady],
        has_turned=(first_steady > oldest).astype(float),
        climbed_m=(climbs_mps * steps_s).sum(axis=1),
    )


def _after_last(happened: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """True for the reports that come after the last one at which it happened."""
    happens_now_or_later = np.logical_or.accumulate(happened[:, ::-1], axis=1)[:, ::-1]
    return ~happens_now_or_later
