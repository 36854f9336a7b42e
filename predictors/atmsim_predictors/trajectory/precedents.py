"""What other flights did next, when they were where this one is and flying as it does.

All training flights show the routes. Those of the last hours show today's wind and runway.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from atmsim.api import kernel
from atmsim.units import HOUR, MINUTE
from atmsim_predictors.trajectory.own_frame import Floats, OwnFrame

Cases = dict[str, NDArray[Any]]
RECENT_S = 8 * HOUR

X, Y, EAST, NORTH, ALTITUDE, SPEED, CLIMB, TIME = range(8)
_AS_METRES = np.array([1, 1, 12_000, 12_000, 1.5, 50, 120, 1500 / HOUR])
_NEAREST, _FOLDS, _MOST = 8, 8, 150_000
_FARTHEST_M = 20_000.0
_LEARNING_PERIOD_S = 15 * MINUTE


def states(frame: OwnFrame, times_s: Floats) -> Floats:
    place, nose = frame.place_m, frame.nose
    return np.asarray(
        np.c_[
            place.imag,
            place.real,
            nose.imag,
            nose.real,
            frame.altitude_m,
            frame.speed_mps,
            frame.climb_mps,
            times_s,
        ]
    )


def cases(states: Floats, futures_m: Floats) -> Cases:
    """`futures_m` are the later positions. A flight that ends sooner stays at its last."""
    flown_m = futures_m - states[:, None, [X, Y, ALTITUDE]]
    for horizon in range(1, flown_m.shape[1]):
        flown_m[:, horizon] = np.where(
            np.isnan(flown_m[:, horizon]), flown_m[:, horizon - 1], flown_m[:, horizon]
        )
    return {"states": states, "flown_m": np.nan_to_num(flown_m).astype(np.float32)}


def some(cases: Cases, rows: Any) -> Cases:
    return {name: values[rows][-_MOST:] for name, values in cases.items()}


class Precedents:
    def __init__(self, cases: Cases, is_recent: bool) -> None:
        """Of recent ones, the newer count as nearer."""
        self.cases, self._scale = cases, _AS_METRES[: TIME + is_recent]
        self._tree = KDTree(self._keys(cases["states"]), leafsize=24, balanced_tree=False)

    def features(self, states: Floats, ahead_s: Floats) -> Floats:
        # The cases may come from a file, and compiled code does not check its indices.
        count = len(self.cases["states"])
        shapes = (self.cases["states"].shape, self.cases["flown_m"].shape)
        if shapes != ((count, TIME + 1), (count, len(ahead_s), 3)):
            raise ValueError("its stored flights are not whole")
        away_m, rows = self._tree.query(
            self._keys(states), _NEAREST, eps=0.3, distance_upper_bound=_FARTHEST_M
        )
        return np.asarray(
            _summaries(states, away_m, rows, self.cases["states"], self.cases["flown_m"], ahead_s)
        )

    def _keys(self, states: Floats) -> Floats:
        return np.asarray(states[:, : len(self._scale)] * self._scale)


def as_in_training(known: Cases, flights: NDArray[Any], ahead_s: Floats) -> Floats:
    """Both sets of features for each case: without its own flight, and from labels already out."""
    times_s = known["states"][:, TIME]
    usual, recent = np.zeros((2, len(times_s), _width(len(ahead_s))), np.float32)
    folds = np.unique(flights, return_inverse=True)[1] % _FOLDS
    for own in (folds == fold for fold in np.unique(folds)):
        usual[own] = Precedents(some(known, ~own), False).features(known["states"][own], ahead_s)
    order = np.argsort(times_s)
    in_order_s = times_s[order]
    for start_s in np.unique(times_s // _LEARNING_PERIOD_S) * _LEARNING_PERIOD_S:
        marks_s = start_s + np.array([-RECENT_S, -ahead_s[-1], 0, _LEARNING_PERIOD_S])
        oldest, newest, first, last = np.searchsorted(in_order_s, marks_s)
        memory, rows = Precedents(some(known, order[oldest:newest]), True), order[first:last]
        recent[rows] = memory.features(known["states"][rows], ahead_s)
    return np.asarray(np.c_[usual, recent])


@kernel
def _width(horizons: int) -> int:
    return 4 * horizons + 5


@kernel
def _summaries(own: Any, away_m: Any, rows: Any, theirs: Any, flown_m: Any, ahead_s: Any) -> Any:
    """How their paths bent, and how much they differ; how this flight differs from them; trust."""
    summaries = np.zeros((len(own), _width(len(ahead_s))))
    weights, bends = np.zeros(_NEAREST), np.zeros(_NEAREST, np.complex128)
    for at, state in enumerate(own):
        count = np.isfinite(away_m[at]).sum()
        if count < 3:
            continue
        out, turn = summaries[at], complex(state[NORTH], -state[EAST])
        weights[:] = np.exp(-((away_m[at] / (away_m[at, 2] + 500)) ** 2) / 2)
        weights /= weights.sum()
        for horizon, seconds in enumerate(ahead_s):
            centre, climb_mps = 0j, 0.0
            for k in range(count):
                path_m = flown_m[rows[at, k], horizon]
                bends[k] = (
                    complex(path_m[1], path_m[0]) * turn - theirs[rows[at, k], SPEED] * seconds
                ) / seconds**1.5
                centre += weights[k] * bends[k]
                climb_mps += weights[k] * (path_m[2] / seconds - state[CLIMB])
            spread, median, pull = 0.0, 0j, 0.0
            for k in range(count):
                spread += weights[k] * abs(bends[k] - centre)
            for k in range(
                count
            ):  # A step toward the geometric median, which a mean distance rewards.
                share = weights[k] / (abs(bends[k] - centre) + 0.2 * spread + 1e-6)
                median, pull = median + share * bends[k], pull + share
            median /= pull
            out[4 * horizon : 4 * horizon + 4] = (
                median.real,
                median.imag,
                np.log1p(3 * spread),
                climb_mps,
            )
        for k in range(count):
            other = theirs[rows[at, k]]
            out[-5] += weights[k] * (complex(other[Y] - state[Y], other[X] - state[X]) * turn).imag
            for place, part in enumerate((ALTITUDE, SPEED, CLIMB)):
                out[place - 4] += weights[k] * (other[part] - state[part])
        trust = np.exp(-away_m[at, 2] / 8000)
        out[-5] = np.arcsinh(out[-5] / 500)
        out *= min(3 * trust, 1.0)
        out[-1] = trust
    return summaries
