"""An interacting multiple model filter over three extended Kalman filters.

Their state is x, y, speed, track, rate of turn and acceleration. One flies straight and steady, one
turns, and one changes speed.
"""

import math
from typing import Any

import numpy as np

from atmsim.api import Questions, kernel
from atmsim_predictors.motion import STATE_COLUMNS, faded_s
from atmsim_predictors.trajectory.own_frame import Floats, OwnFrame, horizons_s

X, Y, SPEED, TRACK, TURN, ACCELERATION = range(6)
_MODES = 3
_HAS = np.array([[1, 1, 1, 1, 0, 0], [1, 1, 1, 1, 1, 0], [1, 1, 1, 1, 0, 1]], float)
_WANDER = np.array(  # Standard deviations for each root second.
    [
        [5, 5, 0.1, 0.001, 0.002, 0.05],
        [5, 5, 0.4, 0.002, 0.003, 0.05],
        [5, 5, 0.2, 0.002, 0.002, 0.06],
    ]
)
_FIRST_SDS = np.array([60, 60, 3, 0.02, 0.02, 0.4])
_SOJOURN_S = 60.0
_TURN_LASTS_S, _ACCELERATION_LASTS_S, _CLIMB_LASTS_S = 25.0, 30.0, 300.0
_COAST_STEP_S = 10.0


class Imm:
    """Interacting multiple models: straight, turning and changing speed. Manoeuvres fade out.

    The parameters are the standard deviations of a report.
    """

    task = "trajectory"
    stateless = True
    columns = STATE_COLUMNS
    history_length, history_step_s = 8, 4
    history_columns = ("time_s", "x_m", "y_m", "east_mps", "north_mps")

    def __init__(
        self, position_sd_m: float = 60, speed_sd_mps: float = 2.5, track_sd_deg: float = 0.5
    ) -> None:
        sds = np.array(
            [position_sd_m, position_sd_m, speed_sd_mps, math.radians(track_sd_deg)], float
        )
        if not (sds > 0).all():
            raise ValueError("the standard deviations should be above 0")
        self._variances = sds**2

    def predict(self, questions: Questions) -> Floats:
        times_s, x_m, y_m, east_mps, north_mps = (
            questions.history[name] for name in self.history_columns
        )
        reports = np.stack(
            [x_m, y_m, np.hypot(east_mps, north_mps), np.arctan2(east_mps, north_mps)], axis=-1
        )
        ahead_s, frame = horizons_s(questions), OwnFrame.of(questions)
        places_m = _forecasts(
            times_s - questions["time_s"][:, None], reports, self._variances, ahead_s
        )
        climbed_m = frame.climb_mps[:, None] * faded_s(ahead_s, _CLIMB_LASTS_S)
        return np.dstack([places_m, frame.altitude_m[:, None] + climbed_m])


@kernel
def _forecasts(times_s: Any, reports: Any, variances: Any, ahead_s: Any) -> Any:
    places_m = np.zeros((len(reports), len(ahead_s), 2))
    states, mixed = np.zeros((_MODES, 6)), np.zeros((_MODES, 6))
    covariances, mixed_covariances = np.zeros((_MODES, 6, 6)), np.zeros((_MODES, 6, 6))
    chances, priors, fits, gain = np.zeros(_MODES), np.zeros(_MODES), np.zeros(_MODES), np.zeros(6)
    for row in range(len(reports)):
        now_s = np.nan
        for step in range(times_s.shape[1]):
            report, elapsed_s = reports[row, step], times_s[row, step] - now_s
            if np.isnan(report[X] + report[SPEED]) or elapsed_s == 0:
                continue
            now_s = times_s[row, step]
            if np.isnan(elapsed_s):
                states[:], covariances[:], chances[:] = 0, 0, 1 / _MODES
                for mode in range(_MODES):
                    for i in range(6):
                        states[mode, i] = report[i] if i < 4 else 0
                        covariances[mode, i, i] = _FIRST_SDS[i] ** 2
                continue
            _mix(states, covariances, chances, elapsed_s, mixed, mixed_covariances, priors)
            states, mixed, covariances, mixed_covariances = (
                mixed,
                states,
                mixed_covariances,
                covariances,
            )
            for mode in range(_MODES):
                _advance(states[mode], covariances[mode], mode, elapsed_s)
                fits[mode] = _update(states[mode], covariances[mode], report, variances, gain)
            for mode in range(_MODES):
                chances[mode] = priors[mode] * math.exp(fits[mode] - fits.max()) + 1e-9
            chances /= chances.sum()
        for mode in range(_MODES):
            _coast(states[mode], now_s, ahead_s, chances[mode], places_m[row])
    return places_m


@kernel
def _mix(
    states: Any,
    covariances: Any,
    chances: Any,
    elapsed_s: float,
    mixed: Any,
    mixed_covariances: Any,
    priors: Any,
) -> None:
    """Each filter starts from all three, weighted by the chance that it came from each."""
    change = -math.expm1(-elapsed_s / _SOJOURN_S) / _MODES
    mixed[:], mixed_covariances[:] = 0, 0
    for to in range(_MODES):
        priors[to] = change + chances[to] * (1 - _MODES * change)
        for is_second_pass in (False, True):
            for mode in range(_MODES):
                weight = (
                    chances[mode] * (change + (mode == to) * (1 - _MODES * change)) / priors[to]
                )
                for i in range(6):
                    if not is_second_pass:
                        mixed[to, i] += weight * states[mode, i]
                        continue
                    for j in range(6):
                        apart = (states[mode, i] - mixed[to, i]) * (states[mode, j] - mixed[to, j])
                        mixed_covariances[to, i, j] += weight * (covariances[mode, i, j] + apart)


@kernel
def _advance(state: Any, covariance: Any, mode: int, elapsed_s: float) -> None:
    for i in (TURN, ACCELERATION):
        if not _HAS[mode, i]:
            state[i], covariance[i], covariance[:, i] = 0, 0, 0
            covariance[i, i] = _FIRST_SDS[i] ** 2 * 1e-9
    east_m, north_m = _step(state, elapsed_s)
    for _ in range(2):  # F P Fᵀ: the same operations on the rows, with a transpose after each.
        for j in range(6):
            turned, sped = covariance[TURN, j] * elapsed_s, covariance[ACCELERATION, j] * elapsed_s
            track = covariance[TRACK, j] + turned / 2
            stretch = (covariance[SPEED, j] + sped / 2) / max(state[SPEED], 1.0)
            covariance[X, j] += east_m * stretch + north_m * track
            covariance[Y, j] += north_m * stretch - east_m * track
            covariance[SPEED, j] += sped
            covariance[TRACK, j] += turned
        for i in range(6):
            for j in range(i):
                covariance[i, j], covariance[j, i] = covariance[j, i], covariance[i, j]
    for i in range(6):
        # A mode keeps a wide doubt of the rates that it lacks, or no manoeuvre could begin.
        covariance[i, i] += (
            _WANDER[mode, i] ** 2 * elapsed_s + (1 - _HAS[mode, i]) * _FIRST_SDS[i] ** 2
        )


@kernel
def _step(state: Any, elapsed_s: float) -> tuple[float, float]:
    track = state[TRACK] + state[TURN] * elapsed_s / 2
    flown_m = (state[SPEED] + state[ACCELERATION] * elapsed_s / 2) * elapsed_s
    east_m, north_m = flown_m * math.sin(track), flown_m * math.cos(track)
    state[X] += east_m
    state[Y] += north_m
    state[SPEED] += state[ACCELERATION] * elapsed_s
    state[TRACK] += state[TURN] * elapsed_s
    return east_m, north_m


@kernel
def _update(state: Any, covariance: Any, report: Any, variances: Any, gain: Any) -> float:
    """One measurement after another. Returns their log-likelihood."""
    fit, spread = 0.0, 1.0
    for seen in range(4):
        surprise = report[seen] - state[seen]
        if seen == TRACK:
            surprise -= 2 * math.pi * round(surprise / (2 * math.pi))
        variance = covariance[seen, seen] + variances[seen]
        fit, spread = fit - surprise**2 / variance / 2, spread * variance
        for i in range(6):
            gain[i] = covariance[i, seen] / variance
        for i in range(6):
            state[i] += gain[i] * surprise
            for j in range(6):
                covariance[i, j] -= gain[i] * gain[j] * variance
    return fit - math.log(spread) / 2


@kernel
def _coast(state: Any, now_s: float, ahead_s: Any, chance: float, places_m: Any) -> None:
    for at in range(len(ahead_s)):
        while now_s < ahead_s[at]:
            elapsed_s = min(ahead_s[at] - now_s, max(_COAST_STEP_S, now_s / 3))
            turn_kept = math.exp(-elapsed_s / 2 / _TURN_LASTS_S)
            acceleration_kept = math.exp(-elapsed_s / 2 / _ACCELERATION_LASTS_S)
            for is_first_half in (True, False):
                state[TURN] *= turn_kept
                state[ACCELERATION] *= acceleration_kept
                if is_first_half:
                    _step(state, elapsed_s)
            now_s = min(now_s + elapsed_s, ahead_s[at])
        places_m[at, 0] += chance * state[X]
        places_m[at, 1] += chance * state[Y]
