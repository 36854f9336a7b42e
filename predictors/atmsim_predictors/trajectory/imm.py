"""An interacting multiple model (IMM) filter over three extended Kalman filters, called modes.

A state is x, y, speed, track, rate of turn and acceleration, of which a report measures the first
four. One mode flies straight and steady, one turns, and one changes speed.
"""

import math
from typing import Any

import numpy as np

from atmsim.api import Questions, kernel
from atmsim_predictors.motion import STATE_COLUMNS, decayed_duration_s
from atmsim_predictors.trajectory.own_frame import Floats, OwnFrame, horizons_s

X, Y, SPEED, TRACK, TURN, ACCELERATION = range(6)
_STATE_SIZE = 6
_REPORT_SIZE = 4
_MODES = 3
_MODE_HAS = np.array([[1, 1, 1, 1, 0, 0], [1, 1, 1, 1, 1, 0], [1, 1, 1, 1, 0, 1]], bool)
_PROCESS_SDS = np.array(  # For each mode, in the square root of a second.
    [
        [5, 5, 0.1, 0.001, 0.002, 0.05],
        [5, 5, 0.4, 0.002, 0.003, 0.05],
        [5, 5, 0.2, 0.002, 0.002, 0.06],
    ]
)
_INITIAL_SDS = np.array([60, 60, 3, 0.02, 0.02, 0.4])
_MODE_LASTS_S = 60.0
_TURN_LASTS_S = 25.0
_ACCELERATION_LASTS_S = 30.0
_CLIMB_LASTS_S = 300.0
_FORECAST_STEP_S = 10.0


class Imm:
    """An interacting multiple model filter, which weighs straight flight, turns and speed changes.

    The manoeuvres that it finds fade out with time.

    Args:
        position_sd_m: The standard deviation that it assumes for a reported position.
        speed_sd_mps: The standard deviation that it assumes for a reported speed.
        track_sd_deg: The standard deviation that it assumes for a reported track.
    """

    task = "trajectory"
    stateless = True
    columns = STATE_COLUMNS
    history_length = 8
    history_step_s = 4
    history_columns = ("time_s", "x_m", "y_m", "east_mps", "north_mps")

    def __init__(
        self, position_sd_m: float = 60, speed_sd_mps: float = 2.5, track_sd_deg: float = 0.5
    ) -> None:
        track_sd_rad = math.radians(track_sd_deg)
        sds = np.array([position_sd_m, position_sd_m, speed_sd_mps, track_sd_rad], float)
        if not (sds > 0).all():
            raise ValueError("the standard deviations should be above 0")
        self._report_variances = sds**2

    def predict(self, questions: Questions) -> Floats:
        history = questions.history
        speed_mps = np.hypot(history["east_mps"], history["north_mps"])
        track_rad = np.arctan2(history["east_mps"], history["north_mps"])
        reports = np.stack([history["x_m"], history["y_m"], speed_mps, track_rad], axis=-1)
        times_s = history["time_s"] - questions["time_s"][:, None]
        ahead_s = horizons_s(questions)
        positions_m = _filter_and_forecast(times_s, reports, self._report_variances, ahead_s)

        frame = OwnFrame.of(questions)
        climbed_m = frame.climb_mps[:, None] * decayed_duration_s(ahead_s, _CLIMB_LASTS_S)
        return np.dstack([positions_m, frame.altitude_m[:, None] + climbed_m])


@kernel
def _filter_and_forecast(times_s: Any, reports: Any, report_variances: Any, ahead_s: Any) -> Any:
    """Run the filter over each question's reports, and return x and y at each horizon."""
    positions_m = np.zeros((len(reports), len(ahead_s), 2))
    # These arrays serve every question in turn.
    states = np.zeros((_MODES, _STATE_SIZE))
    covariances = np.zeros((_MODES, _STATE_SIZE, _STATE_SIZE))
    mixed_states = np.zeros_like(states)
    mixed_covariances = np.zeros_like(covariances)
    chances = np.zeros(_MODES)
    priors = np.zeros(_MODES)
    log_likelihoods = np.zeros(_MODES)
    gain = np.zeros(_STATE_SIZE)
    for row in range(len(reports)):
        now_s = np.nan
        for step in range(times_s.shape[1]):
            report = reports[row, step]
            elapsed_s = times_s[row, step] - now_s
            if np.isnan(report[X] + report[SPEED]) or elapsed_s == 0:
                continue
            now_s = times_s[row, step]
            if np.isnan(elapsed_s):
                _start(states, covariances, chances, report)
                continue

            _mix(states, covariances, chances, elapsed_s, mixed_states, mixed_covariances, priors)
            # The mixed arrays become the present ones, and the old ones take the next mix.
            states, mixed_states = mixed_states, states
            covariances, mixed_covariances = mixed_covariances, covariances
            for mode in range(_MODES):
                state = states[mode]
                covariance = covariances[mode]
                _predict_step(state, covariance, mode, elapsed_s)
                log_likelihoods[mode] = _update(state, covariance, report, report_variances, gain)
            for mode in range(_MODES):
                likelihood = math.exp(log_likelihoods[mode] - log_likelihoods.max())
                chances[mode] = priors[mode] * likelihood + 1e-9
            chances /= chances.sum()
        for mode in range(_MODES):
            _add_forecast(states[mode], now_s, ahead_s, chances[mode], positions_m[row])
    return positions_m


@kernel
def _start(states: Any, covariances: Any, chances: Any, report: Any) -> None:
    """Set every mode to the first report."""
    states[:] = 0
    covariances[:] = 0
    chances[:] = 1 / _MODES
    for mode in range(_MODES):
        for i in range(_REPORT_SIZE):
            states[mode, i] = report[i]
        for i in range(_STATE_SIZE):
            covariances[mode, i, i] = _INITIAL_SDS[i] ** 2


@kernel
def _mix(
    states: Any,
    covariances: Any,
    chances: Any,
    elapsed_s: float,
    mixed_states: Any,
    mixed_covariances: Any,
    priors: Any,
) -> None:
    """Start each mode from all three, weighted by the chance that the flight came from each."""
    switch = -math.expm1(-elapsed_s / _MODE_LASTS_S) / _MODES  # To any one mode, itself included.
    no_switch = 1 - _MODES * switch
    mixed_states[:] = 0
    mixed_covariances[:] = 0
    for new in range(_MODES):
        priors[new] = switch + chances[new] * no_switch
        for old in range(_MODES):
            transition = switch + no_switch if old == new else switch
            weight = chances[old] * transition / priors[new]
            for i in range(_STATE_SIZE):
                mixed_states[new, i] += weight * states[old, i]
        for old in range(_MODES):
            transition = switch + no_switch if old == new else switch
            weight = chances[old] * transition / priors[new]
            for i in range(_STATE_SIZE):
                apart_i = states[old, i] - mixed_states[new, i]
                for j in range(_STATE_SIZE):
                    apart_j = states[old, j] - mixed_states[new, j]
                    second_moment = covariances[old, i, j] + apart_i * apart_j
                    mixed_covariances[new, i, j] += weight * second_moment


@kernel
def _predict_step(state: Any, covariance: Any, mode: int, elapsed_s: float) -> None:
    """The Kalman filter's prediction: move the state on, and widen its covariance."""
    for i in (TURN, ACCELERATION):
        if not _MODE_HAS[mode, i]:
            state[i] = 0
            covariance[i] = 0
            covariance[:, i] = 0
            covariance[i, i] = _INITIAL_SDS[i] ** 2 * 1e-9
    east_m, north_m = _move(state, elapsed_s)

    # F P Fᵀ, where F is the Jacobian of the move: twice, apply F to the rows and transpose.
    for _ in range(2):
        for j in range(_STATE_SIZE):
            track_change = covariance[TURN, j] * elapsed_s
            speed_change = covariance[ACCELERATION, j] * elapsed_s
            rotation = covariance[TRACK, j] + track_change / 2
            stretch = (covariance[SPEED, j] + speed_change / 2) / max(state[SPEED], 1.0)
            covariance[X, j] += east_m * stretch + north_m * rotation
            covariance[Y, j] += north_m * stretch - east_m * rotation
            covariance[SPEED, j] += speed_change
            covariance[TRACK, j] += track_change
        for i in range(_STATE_SIZE):
            for j in range(i):
                covariance[i, j], covariance[j, i] = covariance[j, i], covariance[i, j]

    for i in range(_STATE_SIZE):
        added = _PROCESS_SDS[mode, i] ** 2 * elapsed_s
        # A mode stays very unsure of the rates that it lacks, or no manoeuvre could begin.
        if not _MODE_HAS[mode, i]:
            added += _INITIAL_SDS[i] ** 2
        covariance[i, i] += added


@kernel
def _move(state: Any, elapsed_s: float) -> tuple[float, float]:
    """Move the state on, and return how far it went to the east and to the north."""
    mean_track = state[TRACK] + state[TURN] * elapsed_s / 2
    flown_m = (state[SPEED] + state[ACCELERATION] * elapsed_s / 2) * elapsed_s
    east_m = flown_m * math.sin(mean_track)
    north_m = flown_m * math.cos(mean_track)
    state[X] += east_m
    state[Y] += north_m
    state[SPEED] += state[ACCELERATION] * elapsed_s
    state[TRACK] += state[TURN] * elapsed_s
    return east_m, north_m


@kernel
def _update(state: Any, covariance: Any, report: Any, report_variances: Any, gain: Any) -> float:
    """The Kalman filter's update, one measurement at a time. Returns their log-likelihood."""
    exponent = 0.0
    determinant = 1.0
    for measured in range(_REPORT_SIZE):
        innovation = report[measured] - state[measured]
        if measured == TRACK:
            innovation -= 2 * math.pi * round(innovation / (2 * math.pi))
        variance = covariance[measured, measured] + report_variances[measured]
        exponent -= innovation**2 / variance / 2
        determinant *= variance
        for i in range(_STATE_SIZE):
            gain[i] = covariance[i, measured] / variance
        for i in range(_STATE_SIZE):
            state[i] += gain[i] * innovation
            for j in range(_STATE_SIZE):
                covariance[i, j] -= gain[i] * gain[j] * variance
    return exponent - math.log(determinant) / 2


@kernel
def _add_forecast(state: Any, now_s: float, ahead_s: Any, chance: float, positions_m: Any) -> None:
    """Fly one mode on while its manoeuvre fades, and add its weighted positions."""
    for horizon in range(len(ahead_s)):
        while now_s < ahead_s[horizon]:
            elapsed_s = min(ahead_s[horizon] - now_s, max(_FORECAST_STEP_S, now_s / 3))
            # Half of the fading comes before the move, and half after.
            turn_kept = math.exp(-elapsed_s / 2 / _TURN_LASTS_S)
            acceleration_kept = math.exp(-elapsed_s / 2 / _ACCELERATION_LASTS_S)
            state[TURN] *= turn_kept
            state[ACCELERATION] *= acceleration_kept
            _move(state, elapsed_s)
            state[TURN] *= turn_kept
            state[ACCELERATION] *= acceleration_kept
            now_s = min(now_s + elapsed_s, ahead_s[horizon])
        positions_m[horizon, 0] += chance * state[X]
        positions_m[horizon, 1] += chance * state[Y]
