"""A flight's place as seen from the runway in use, and the time that it would take from there.

Nothing here is learned, so it means the same at every airport. The runway is taken to lie at the
origin of the questions' frame, on the heading that its name gives.
"""

import re
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.units import KM, NM
from atmsim_predictors.approach.nominal import TO_GO_M, USUAL_MPS
from atmsim_predictors.approach.queue_features import Features, Floats, known_or

_FINAL_M = 20 * KM
_USUAL_ENTRY_M = 40 * NM
_USUAL_DETOUR_M = 20 * KM  # What is added to the direct distance while no runway is known.
_SPEED_EXPONENT = 0.35  # A flight's present speed says something about its first third or so.

_STEP_M = 1 * KM
_DISTANCES_M = np.arange(0, 1000 * KM, _STEP_M)
_USUAL_TIMES_S = np.cumsum(_STEP_M / np.interp(_DISTANCES_M, TO_GO_M, USUAL_MPS))


def headings_deg(runways: NDArray[Any]) -> Floats:
    """The headings that runways' names give, or NaN.

    >>> headings_deg(np.array(["27L", "9", "", "north"], object)).tolist()
    [270.0, 90.0, nan, nan]
    """
    return np.asarray(np.frompyfunc(_heading_deg, 1, 1)(runways), float)


@lru_cache(maxsize=1024)
def _heading_deg(runway: str) -> float:
    number = re.search(r"\d\d?", runway)
    return 10.0 * int(number[0]) if number else np.nan


def place_features(states: Floats) -> Features:
    """Where flights are and how they move, from `state_inputs` whose runway is a heading.

    Left and right of the centreline count as the same.
    """
    *_, distance_m, bearing_rad, track_sin, track_cos, outbound, heading_deg = np.moveaxis(
        states, -1, 0
    )
    heading_rad = np.radians(heading_deg)
    off_final_rad = bearing_rad - heading_rad - np.pi
    return {
        "distance_m": distance_m,
        "on_final_side": np.cos(off_final_rad),
        "abeam": abs(np.sin(off_final_rad)),
        "along_runway": track_sin * np.sin(heading_rad) + track_cos * np.cos(heading_rad),
        "outbound": outbound,
    }


def undelayed_s(states: Floats) -> Floats:
    """The time to fly to the final approach and down it, slowing as real arrivals do."""
    place = place_features(states)
    before_m = place["distance_m"] * place["on_final_side"]
    aside_m = place["distance_m"] * place["abeam"]
    has_turned_in = (place["along_runway"] > -0.5) & (before_m > aside_m)
    final_m = np.where(has_turned_in, np.minimum(before_m, _FINAL_M), _FINAL_M)
    path_m = np.hypot(before_m - final_m, aside_m) + final_m
    guessed_m = known_or(place["distance_m"], _USUAL_ENTRY_M) + _USUAL_DETOUR_M
    path_m = np.where(np.isnan(path_m), guessed_m, path_m)

    usual_mps = np.interp(place["distance_m"], TO_GO_M, USUAL_MPS)
    groundspeed_mps = states[..., 3]
    speed_ratio = np.clip(known_or(groundspeed_mps / usual_mps, 1), 0.5, 2)
    usual_s = np.interp(path_m, _DISTANCES_M, _USUAL_TIMES_S)
    return np.asarray(usual_s / speed_ratio**_SPEED_EXPONENT)
