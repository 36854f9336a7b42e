"""Measure how controllers vector arrivals, from tracks that are seen from their runway.

The threshold is at 0, and flights land along the real axis.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from atmsim.calibration.tracks import Track, central_track
from atmsim.compiled import Array
from atmsim.units import NM

_ON_CENTRELINE_M = 400.0
_ON_INTERCEPT_M = 1000.0  # This far aside, a flight has not begun its turn onto the centreline.
_STRAIGHT_IN_DEG = 18
_BASE_LEG_M = 3 * NM
_LAST_MILES_M = 2 * NM
_ON_ROUTE_M = 600.0
_SHORTEST_STAY_ON_ROUTE_M = 4 * NM
_MOST_OFF_ROUTE_SHARE = 0.15
_DOWNWIND_WITHIN_DEG = 25
_SHORTEST_DOWNWIND_POINTS = 6
_FEWEST_CASES = 3


class Approach(NamedTuple):
    """How one flight came to the final approach. What it did not do is NaN."""

    leave_share: float
    """The share of its route, up to the base leg, after which it left it."""
    final_nm: float
    intercept_deg: float
    downwind_nm: float


def measure_approaches(tracks: Sequence[Track]) -> list[Approach]:
    """The approaches of one stream's flights to one runway. Their central track is the route."""
    route = central_track(tracks)
    approaches = []
    for track in tracks:
        final_nm, intercept_deg = _meeting_with_centreline(track)
        leave_share = _leave_share(track, route)
        approaches.append(Approach(leave_share, final_nm, intercept_deg, _downwind_nm(track)))
    return approaches


def vectoring_keys(approaches: Sequence[Approach]) -> dict[str, Any]:
    """The keys of a scenario's `vectoring` that these approaches give enough evidence for."""
    if len(approaches) < _FEWEST_CASES:
        return {}
    leave_share, final_nm, intercept_deg, downwind_nm = (
        column[np.isfinite(column)] for column in np.transpose(approaches)
    )
    # The central track cannot leave itself, so it is no evidence.
    keys: dict[str, Any] = {"share": round(min(len(leave_share) / (len(approaches) - 1), 1), 2)}
    if len(leave_share) >= _FEWEST_CASES:
        # Many leave at once, and a range up to the latest would keep the others on for too long.
        earliest, latest = _usual_range(leave_share, 0, 0.9, digits=2)
        with_same_mean = round(2 * float(leave_share.mean()) - earliest, 2)
        keys["leave_share"] = [earliest, max(min(latest, with_same_mean), earliest)]
    if len(final_nm) >= _FEWEST_CASES:
        low, median, high = np.quantile(np.log(final_nm), (0.16, 0.5, 0.84))
        keys["final_nm"] = round(float(np.clip(np.exp(median), 5, 20)), 1)
        keys["final_log_sd"] = round(float(np.clip((high - low) / 2, 0.05, 0.4)), 2)
        keys["intercept_deg"] = _usual_range(intercept_deg, 15, 45, digits=0)
    if len(downwind_nm) >= _FEWEST_CASES:
        keys["downwind_nm"] = _usual_range(downwind_nm, 3, 12, digits=1)
    return keys


def is_off_route(track: Track, route: Track) -> bool:
    """Whether a flight is away from a route for more of its way than a wide turn explains."""
    return bool((track.distances_from_m(route) > _ON_ROUTE_M).mean() > _MOST_OFF_ROUTE_SHARE)


def _usual_range(values: Array, lowest: float, highest: float, digits: int) -> list[float]:
    """The range of a uniform distribution that stands for these values."""
    ends = np.clip(np.quantile(values, (0.1, 0.9)), lowest, highest)
    return [round(end, digits) for end in ends.tolist()]


def _leave_share(track: Track, route: Track) -> float:
    """Flights may enter beside their route, so what counts is the last stay on it before final."""
    before_final = track.part(slice(_last_row_aside(track, _ON_CENTRELINE_M) + 2))
    if not is_off_route(before_final, route):
        return np.nan
    is_on = before_final.distances_from_m(route) <= _ON_ROUTE_M
    edges = np.flatnonzero(np.diff(is_on, prepend=False, append=False))
    left_m = 0.0
    for first, end in edges.reshape(-1, 2):
        stay_m = track.flown_m[end - 1] - track.flown_m[first]
        if stay_m > _SHORTEST_STAY_ON_ROUTE_M and end < len(is_on):
            left_m = track.flown_m[end - 1]
    base_row = _last_row_aside(route, _BASE_LEG_M)
    return float(left_m / (route.flown_m[base_row] or route.length_m))


def _meeting_with_centreline(track: Track) -> tuple[float, float]:
    """How far from the threshold, in NM, and at what angle a flight meets the centreline."""
    row = _last_row_aside(track, _ON_INTERCEPT_M)
    angle_deg = min(float(abs(np.angle(track.velocity_mps[row], deg=True))), 60)
    if row == 0 or angle_deg < _STRAIGHT_IN_DEG:
        return np.nan, np.nan
    place_m = track.place_m[row]
    final_m = -place_m.real - abs(place_m.imag) / np.tan(np.radians(angle_deg))
    if final_m < _LAST_MILES_M:  # It circled to land, or is put down to the wrong runway.
        return np.nan, np.nan
    return final_m / NM, angle_deg


def _downwind_nm(track: Track) -> float:
    """How far from the centreline a flight flies the last of its downwind leg."""
    away_deg = abs(np.angle(-track.velocity_mps, deg=True))
    rows = np.flatnonzero((away_deg < _DOWNWIND_WITHIN_DEG) & (track.place_m.real < 0))
    if len(rows) < _SHORTEST_DOWNWIND_POINTS:
        return np.nan
    return float(np.median(abs(track.place_m.imag[rows[-_SHORTEST_DOWNWIND_POINTS:]]))) / NM


def _last_row_aside(track: Track, aside_m: float) -> int:
    """The last point that lies so far from the centreline, or 0 if none does."""
    is_aside = (abs(track.place_m.imag) > aside_m) & (track.to_go_m > _LAST_MILES_M)
    return int(np.flatnonzero(is_aside).max(initial=0))
