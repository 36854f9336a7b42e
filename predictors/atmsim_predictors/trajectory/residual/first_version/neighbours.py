"""Nearest-neighbour features: what other flights did next, from a state like this flight's.

A case is one flight's state at one time, and how far it had flown at each horizon. The cases of all
training flights show the routes. Those of the last hours show today's wind and runway.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from atmsim.api import kernel
from atmsim.units import HOUR
from atmsim_predictors.trajectory.own_frame import Floats, OwnFrame

Cases = dict[str, NDArray[Any]]
"""`states`, of shape (cases, 8), and `flown_m`, of shape (cases, horizons, 3)."""

# The columns of a state. EAST and NORTH are the unit vector along its track.
X, Y, EAST, NORTH, ALTITUDE, SPEED, CLIMB, TIME = range(8)
# In the search, a unit of each column counts as this many metres.
_METRES_PER_UNIT = np.array([1, 1, 12_000, 12_000, 1.5, 50, 120, 1500 / HOUR])

RECENT_S = 8 * HOUR
_NEIGHBOURS = 8
_FEWEST_NEIGHBOURS = 3
_FARTHEST_M = 20_000.0
_MOST_CASES = 150_000
_FEATURES_PER_HORIZON = 4
_OTHER_FEATURES = 5


def make_states(frame: OwnFrame, times_s: Floats) -> Floats:
    return np.column_stack(
        [
            frame.origin_m.imag,
            frame.origin_m.real,
            frame.direction.imag,
            frame.direction.real,
            frame.altitude_m,
            frame.speed_mps,
            frame.climb_mps,
            times_s,
        ]
    )


def make_cases(states: Floats, later_positions_m: Floats) -> Cases:
    """A flight that ends before a horizon stays at its last known position."""
    flown_m = later_positions_m - states[:, None, [X, Y, ALTITUDE]]
    for horizon in range(1, flown_m.shape[1]):
        has_ended = np.isnan(flown_m[:, horizon])
        flown_m[:, horizon] = np.where(has_ended, flown_m[:, horizon - 1], flown_m[:, horizon])
    return {"states": states, "flown_m": np.nan_to_num(flown_m).astype(np.float32)}


def select_cases(cases: Cases, rows: Any = slice(None)) -> Cases:
    """The cases at these rows, or the last of them if they are too many to keep."""
    return {name: values[rows][-_MOST_CASES:] for name, values in cases.items()}


class CaseIndex:
    """Finds the cases that are nearest to a state. With `prefers_newer`, age counts as distance."""

    def __init__(self, cases: Cases, prefers_newer: bool) -> None:
        self.cases = cases
        self._scale = _METRES_PER_UNIT if prefers_newer else _METRES_PER_UNIT[:TIME]
        self._tree = KDTree(self._coordinates(cases["states"]), leafsize=24, balanced_tree=False)

    def features(self, states: Floats, ahead_s: Floats) -> Floats:
        """For each state, a summary of what its nearest cases did. It is 0 if too few are near."""
        case_states = self.cases["states"]
        flown_m = self.cases["flown_m"]
        # The cases may come from a file, and compiled code does not check its indices.
        count = len(case_states)
        if case_states.shape != (count, TIME + 1) or flown_m.shape != (count, len(ahead_s), 3):
            raise ValueError("its stored flights are not whole")
        distances_m, neighbours = self._tree.query(
            self._coordinates(states), _NEIGHBOURS, eps=0.3, distance_upper_bound=_FARTHEST_M
        )
        return np.asarray(
            _summarise(states, distances_m, neighbours, case_states, flown_m, ahead_s)
        )

    def _coordinates(self, states: Floats) -> Floats:
        return np.asarray(states[:, : len(self._scale)] * self._scale)


@kernel
def _feature_count(horizons: int) -> int:
    return _FEATURES_PER_HORIZON * horizons + _OTHER_FEATURES


@kernel
def _summarise(
    states: Any, distances_m: Any, neighbours: Any, case_states: Any, flown_m: Any, ahead_s: Any
) -> Any:
    """Summarise each state's neighbours, with more weight on the nearer ones.

    For each horizon there are four features: how their paths bent, along and across the track; how
    much they differ in that; and how their climb differs from this flight's. Then come how far they
    are to the side, how they differ in altitude, speed and climb, and how far to trust them.
    """
    summaries = np.zeros((len(states), _feature_count(len(ahead_s))))
    weights = np.zeros(_NEIGHBOURS)
    bends = np.zeros(_NEIGHBOURS, np.complex128)
    for row, state in enumerate(states):
        count = np.isfinite(distances_m[row]).sum()
        if count < _FEWEST_NEIGHBOURS:
            continue
        summary = summaries[row]
        to_own_frame = complex(state[NORTH], -state[EAST])
        radius_m = distances_m[row, _FEWEST_NEIGHBOURS - 1]
        weights[:] = np.exp(-((distances_m[row] / (radius_m + 500)) ** 2) / 2)
        weights /= weights.sum()

        for horizon, seconds in enumerate(ahead_s):
            extra_climb_mps = 0.0
            for k in range(count):
                case = neighbours[row, k]
                path_m = flown_m[case, horizon]
                relative_m = complex(path_m[1], path_m[0]) * to_own_frame
                bends[k] = (relative_m - case_states[case, SPEED] * seconds) / seconds**1.5
                extra_climb_mps += weights[k] * (path_m[2] / seconds - state[CLIMB])
            bend, spread = _median_and_spread(bends, weights, count)
            first = _FEATURES_PER_HORIZON * horizon
            summary[first] = bend.real
            summary[first + 1] = bend.imag
            summary[first + 2] = np.log1p(3 * spread)
            summary[first + 3] = extra_climb_mps

        aside_m = 0.0
        for k in range(count):
            other = case_states[neighbours[row, k]]
            relative_m = complex(other[Y] - state[Y], other[X] - state[X]) * to_own_frame
            aside_m += weights[k] * relative_m.imag
            summary[-4] += weights[k] * (other[ALTITUDE] - state[ALTITUDE])
            summary[-3] += weights[k] * (other[SPEED] - state[SPEED])
            summary[-2] += weights[k] * (other[CLIMB] - state[CLIMB])
        summary[-5] = np.arcsinh(aside_m / 500)
        trust = np.exp(-radius_m / 8000)
        summary *= min(3 * trust, 1.0)
        summary[-1] = trust
    return summaries


@kernel
def _median_and_spread(points: Any, weights: Any, count: int) -> tuple[complex, float]:
    """Roughly the geometric median of the first `count` points, and their spread about the mean.

    It is one of Weiszfeld's steps from the mean. A score by mean distance rewards the median.
    """
    mean = 0j
    for k in range(count):
        mean += weights[k] * points[k]
    spread = 0.0
    for k in range(count):
        spread += weights[k] * abs(points[k] - mean)
    weighted_sum = 0j
    total_weight = 0.0
    for k in range(count):
        weight = weights[k] / (abs(points[k] - mean) + 0.2 * spread + 1e-6)
        weighted_sum += weight * points[k]
        total_weight += weight
    return weighted_sum / total_weight, spread
