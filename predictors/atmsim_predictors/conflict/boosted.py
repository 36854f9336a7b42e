"""Our detector for hidden intent: boosted trees over several accounts of what the pair may do."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.geometry import Zone
from atmsim.geometry.encounters import closest_approach, make_pairs
from atmsim.units import FPM, FT
from atmsim_predictors.conflict.gaussian import gaussian_probability
from atmsim_predictors.conflict.intent import COLUMNS, SIDES, require_both_outcomes
from atmsim_predictors.motion import present_state
from atmsim_predictors.storage import StoredArrays
from atmsim_predictors.trees import of_boosting, outputs

Floats = NDArray[np.float64]

_CLIMBING_MPS = 400 * FPM
_TURNING_DEG = 4.0
_LEVEL_OFFS_M = (1000 * FT, 2000 * FT, np.inf)  # How far a climb or descent may go in all.
_SIGMA = (90.0, 80.0, 3.0)  # Only a scale for the features; the trees calibrate them.
_HIDDEN_TURNS = 12
_WIDEST_HIDDEN_TURN_DEG = 60.0


class _Aircraft(NamedTuple):
    position_m: Floats
    velocity_mps: Floats
    turn_s: Floats
    turn_deg: Floats
    turn_rate_dps: Floats
    steady_s: Floats
    """Since the last turn, or as far back as its history goes."""
    has_turned: Floats
    climbed_m: Floats
    """Since it was last level."""


class Boosted(StoredArrays):
    """Boosted trees that allow for undeclared turns, level-offs and speed bias."""

    task = "conflict"
    stateless = True
    columns = COLUMNS
    history_length = 50
    history_columns = ("time_s", "x_m", "y_m", "east_mps", "north_mps", "vertical_rate_mps")

    def __init__(self, trees: int = 400, seed: int = 0) -> None:
        self.trees, self.seed = trees, seed

    def predict(self, questions: Questions) -> Floats:
        if not len(questions):
            return np.zeros(0)
        return np.asarray((1 + np.tanh(outputs(self.model, _features(questions))[:, 0] / 2)) / 2)

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier

        require_both_outcomes(labels, 50)
        parts = np.array_split(np.arange(len(labels)), 1 + len(labels) // 20_000)
        inputs = np.vstack([_features(questions.take(rows)) for rows in parts])
        # A feature that is never known here is left to be missing, which the trees cannot bin.
        inputs[:, np.isnan(inputs).all(axis=0)] = 0
        model = HistGradientBoostingClassifier(
            learning_rate=0.04,
            max_iter=self.trees,
            min_samples_leaf=100,
            l2_regularization=10,
            max_features=0.3,
            early_stopping=True,
            n_iter_no_change=20,
            random_state=self.seed,
        )
        cut = int(0.88 * len(labels))  # By time, so that no encounter is on both sides.
        model.fit(inputs[:cut], labels[:cut], X_val=inputs[cut:], y_val=labels[cut:])
        self.model = of_boosting(model, inputs)


def _features(questions: Questions) -> Floats:
    zone, lookahead_s = questions.context.zone, questions["lookahead_s"]
    own, other = (_aircraft(questions, side) for side in SIDES)
    offset_m = other.position_m - own.position_m

    def approach(
        zone: Zone, offset_m: Floats, *courses: tuple[Floats, Floats, Floats]
    ) -> NDArray[Any]:
        return closest_approach(zone, make_pairs(offset_m, lookahead_s, *courses))

    flat = [(each.velocity_mps * [1, 1, 0], each.turn_s, each.turn_deg) for each in (own, other)]
    beside = approach(zone, offset_m * [1, 1, 0], *flat)
    features = [
        beside["distance"],
        beside["time_s"],
        lookahead_s,
        zone.distance(offset_m * [1, 1, 0]),
        abs(offset_m[:, 2]),
    ]

    # Heights at the horizontal closest approach, for each guess at where climbs and descents stop.
    for level_off_m in _LEVEL_OFFS_M:
        own_m, other_m = (_climb_m(each, beside["time_s"], level_off_m) for each in (own, other))
        apart_m = offset_m.copy()
        apart_m[:, 2] += other_m - own_m
        meeting = approach(zone, apart_m, *flat)
        features += [abs(apart_m[:, 2]), meeting["distance"], gaussian_probability(meeting, _SIGMA)]
        if level_off_m == _LEVEL_OFFS_M[1]:
            likely_m = apart_m
    unchanged = approach(
        zone, offset_m, *((each.velocity_mps, each.turn_s, each.turn_deg) for each in (own, other))
    )
    features += [
        unchanged["distance"],
        unchanged["time_s"],
        gaussian_probability(unchanged, _SIGMA),
    ]

    # How likely they are to meet if one of them, or both, makes a turn that it has not declared.
    shares = (np.arange(_HIDDEN_TURNS) + 0.5) / _HIDDEN_TURNS
    for apart_m in (likely_m, offset_m * [1, 1, 0]):
        for turners in ((0,), (1,), (0, 1)):
            chance = np.zeros(len(offset_m))
            for index in range(_HIDDEN_TURNS):
                courses = list(flat)
                for who in turners:
                    when = shares[(5 * index + 3 * who) % _HIDDEN_TURNS]
                    turn = shares[(1 + 6 * who) * index % _HIDDEN_TURNS]
                    courses[who] = _with_hidden_turn(
                        flat[who], when * (beside["time_s"] + 30), 2 * turn - 1
                    )
                chance += gaussian_probability(approach(zone, apart_m, *courses), _SIGMA)
            features.append(chance / _HIDDEN_TURNS)

    closing = other.velocity_mps - own.velocity_mps
    features += [np.hypot(closing[:, 0], closing[:, 1]), closing[:, 2] * np.sign(offset_m[:, 2])]
    for each, toward_m in ((own, offset_m), (other, -offset_m)):
        nose = each.velocity_mps[:, 1] + 1j * each.velocity_mps[:, 0]
        bearing_rad = np.angle((toward_m[:, 1] + 1j * toward_m[:, 0]) * np.conj(nose))
        features += [
            *(abs(bearing_rad), abs(nose), each.position_m[:, 2], *each.position_m[:, :2].T),
            *(each.velocity_mps[:, 2] * np.sign(toward_m[:, 2]), abs(each.climbed_m)),
            *(
                each.turn_s,
                each.turn_s - beside["time_s"],
                each.turn_rate_dps * np.sign(bearing_rad),
            ),
            *(each.steady_s, each.has_turned),
        ]
    return np.column_stack(features)


def _with_hidden_turn(
    course: tuple[Floats, Floats, Floats], turn_s: Floats, share: float
) -> tuple[Floats, Floats, Floats]:
    velocity_mps, declared_s, declared_deg = course
    is_hidden = np.isnan(declared_s)
    return (
        velocity_mps,
        np.where(is_hidden, turn_s, declared_s),
        np.where(is_hidden, share * _WIDEST_HIDDEN_TURN_DEG, declared_deg),
    )


def _climb_m(aircraft: _Aircraft, time_s: Floats, level_off_m: float) -> Floats:
    left_m = np.maximum(level_off_m - abs(aircraft.climbed_m), 0)
    return np.asarray(np.clip(aircraft.velocity_mps[:, 2] * time_s, -left_m, left_m))


def _aircraft(questions: Questions, side: str) -> _Aircraft:
    """The present state, smoothed over the reports since the last turn."""
    times_s, x_m, y_m, east_mps, north_mps, up_mps = (
        questions.history[side + name] for name in Boosted.history_columns
    )
    position_m, velocity_mps = present_state(questions, side)
    velocities, rows = north_mps + 1j * east_mps, np.arange(len(times_s))
    is_known, age_s = ~np.isnan(times_s), times_s[:, -1:] - times_s
    steps_s = np.nan_to_num(np.diff(times_s, axis=1, prepend=np.nan))

    recent = np.nansum(velocities[:, -2:], axis=1)
    off_deg = np.nan_to_num(np.degrees(np.angle(velocities * np.conj(recent)[:, None])))
    is_steady = _since_last(abs(off_deg) > _TURNING_DEG) & is_known
    is_steady[:, -1] = True
    first = is_steady.argmax(axis=1)
    steady_s = age_s[rows, first]
    weights = is_steady * np.exp(-np.nan_to_num(age_s) / 40)
    smoothed = np.nansum(velocities * weights, axis=1) / weights.sum(axis=1)

    # Positions that run ahead of the reported speeds show a bias in them.
    oldest, nose = is_known.argmax(axis=1), np.exp(1j * np.angle(velocities))
    slips_m = (np.diff(y_m + 1j * x_m, axis=1) - velocities[:, 1:] * steps_s[:, 1:]) * np.conj(
        nose[:, 1:]
    )
    smoothed += nose[:, -1] * np.nansum(slips_m.real, axis=1) / (age_s[rows, oldest] + 250)

    is_climbing = _since_last(~(abs(up_mps) > _CLIMBING_MPS))
    rate_mps = np.nansum(up_mps[:, -4:] * is_climbing[:, -4:], axis=1) / np.maximum(
        is_climbing[:, -4:].sum(axis=1), 1
    )
    earlier = np.maximum(oldest, times_s.shape[1] - 4)
    turn_rate_dps = (off_deg[:, -1] - off_deg[rows, earlier]) / np.maximum(age_s[rows, earlier], 1)
    # A turn takes time: an instant one at its middle comes nearest to it.
    turn_deg = questions[f"{side}turn_deg"] + np.degrees(
        np.angle(velocities[:, -1] * np.conj(smoothed))
    )
    return _Aircraft(
        position_m,
        np.stack(
            [smoothed.imag, smoothed.real, np.where(is_known[:, -2], rate_mps, velocity_mps[:, 2])],
            axis=1,
        ),
        questions[f"{side}turn_time_s"] + abs(turn_deg) * abs(smoothed) / 500 * is_known[:, -2],
        turn_deg,
        turn_rate_dps,
        steady_s,
        (first > oldest).astype(float),
        np.nansum(up_mps * steps_s * is_climbing, axis=1),
    )


def _since_last(happened: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """True for the reports that come after the last one at which it happened."""
    return ~np.logical_or.accumulate(happened[:, ::-1], axis=1)[:, ::-1]
