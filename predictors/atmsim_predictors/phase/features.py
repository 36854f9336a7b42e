"""What a flight's last minute looks like, seen from each of its last few steps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions, kernel
from atmsim.units import FPM

STEP_S, STEPS, VIEWS = 2, 36, 6
REPORTED = ("time_s", "altitude_m", "groundspeed_mps", "vertical_rate_mps")
RECORDED = ("cas_mps", "pitch_deg", "acceleration_g")
KINDS = ("arrival", "departure", "enroute")
_OWN_FEATURES = 23
FROM_RECORDER, FROM_PLAN = slice(_OWN_FEATURES - 3, _OWN_FEATURES), slice(_OWN_FEATURES, None)

_LEVEL_WITHIN_MPS = 300 * FPM
_MOST_ACCELERATION_G = 0.7  # Recorders drop out to the end of their range.


def views(questions: Questions) -> NDArray[np.float32]:
    """Of shape (questions, VIEWS, features). The last view is from the latest report."""
    history = np.stack([questions.history[name] for name in (*REPORTED, *RECORDED)], axis=1)
    history[:, -1][abs(history[:, -1]) > _MOST_ACCELERATION_G] = np.nan
    features = np.empty((len(questions), VIEWS, _OWN_FEATURES + len(KINDS)), np.float32)
    _describe(history, questions["first_altitude_m"], questions["highest_altitude_m"], features)
    kinds = questions["kind"][:, None, None]
    features[..., FROM_PLAN] = np.where(kinds == "", np.nan, kinds == np.array(KINDS, object))
    return features


def has_only_climbed(features: NDArray[np.float32]) -> NDArray[np.bool_]:
    """It has climbed, has lost no height since, and is not losing any: its descent is to come."""
    climb_mps, above_first_m, below_highest_m = np.moveaxis(features[..., 2:5], -1, 0)
    return np.asarray(
        (above_first_m > 300) & (below_highest_m < 30) & (climb_mps > -_LEVEL_WITHIN_MPS)
    )


@kernel
def _describe(history: Any, first_m: Any, highest_m: Any, features: Any) -> None:
    for row in range(len(history)):
        for channel in history[row]:  # A gap keeps the last value; before the first, it is that.
            for step in range(1, STEPS):
                channel[step] = channel[step - 1] if np.isnan(channel[step]) else channel[step]
            for step in range(STEPS - 2, -1, -1):
                channel[step] = channel[step + 1] if np.isnan(channel[step]) else channel[step]
        time_s = history[row, 0]
        altitude_m = history[row, 1]
        speed_mps = history[row, 2]
        climb_mps = history[row, 3]
        for view in range(VIEWS):
            now, out = STEPS - VIEWS + view, features[row, view]
            out[0], out[1], out[2] = altitude_m[now], speed_mps[now], climb_mps[now]
            out[3], out[4] = altitude_m[now] - first_m[row], highest_m[row] - altitude_m[now]
            for at, back in enumerate((2, 5, 10, 20, 30)):
                elapsed_s = max(time_s[now] - time_s[now - back], STEP_S)
                out[5 + at] = (altitude_m[now] - altitude_m[now - back]) / elapsed_s
                out[10 + at] = (speed_mps[now] - speed_mps[now - back]) / elapsed_s
            window = slice(now - STEPS + VIEWS, now + 1)
            out[15] = altitude_m[now] - altitude_m[window].min()
            out[16] = altitude_m[window].max() - altitude_m[now]
            out[17] = speed_mps[window].max() - speed_mps[now]
            # How long it has been level, with the sign of what it did before; or how long not.
            is_level, since = abs(climb_mps[now]) < _LEVEL_WITHIN_MPS, now
            while since > window.start and (abs(climb_mps[since]) < _LEVEL_WITHIN_MPS) == is_level:
                since -= 1
            out[18] = (now - since) * (1 if is_level else -1)
            out[19] = climb_mps[since] if is_level else climb_mps[now]
            out[20] = history[row, 4, now]
            out[21] = history[row, 5, now]
            out[22] = history[row, 6, now]
