"""Draw the conflict paper's pairs of aircraft. docs/explanation/conflicts.md lists the samplers."""

import math
from typing import NamedTuple

import numpy as np

from atmsim import noise
from atmsim.compiled import Array, Record, kernel, subroutine
from atmsim.geometry.encounters import leg_from
from atmsim.geometry.zones import Vector, add_scaled, squared_distance
from atmsim.units import FPM, FT, KT, MINUTE, NM

SAMPLERS = ("aimed", "near", "wide", "hard", "mixed")
_AIMED, _NEAR, _WIDE, _HARD, _MIXED = range(len(SAMPLERS))
_MOST_ATTEMPTS = 1000  # A zone so large that every pair starts inside must not hang the run.
_LEVEL_SHARE = 0.7
# The first counter of the random numbers of each aircraft. Lower ones are the pair's.
_OWN_DRAWS = 10
_OTHER_DRAWS = 20


class _Aircraft(NamedTuple):
    """One aircraft's velocity, its turn, and its velocity after that."""

    east_mps: float
    north_mps: float
    up_mps: float
    turn_s: float
    turn_deg: float
    then_east_mps: float
    then_north_mps: float


@kernel
def sample_pairs(
    pairs: Array,
    turns_deg: Array,
    keys: Array,
    sampler: int,
    turning: bool,
    lookahead_min: tuple[int, int],
    semi_axes_m: Array,
    is_cylinder: bool,
) -> bool:
    """Fill PAIR records that start outside the zone. False if that cannot be done."""
    for row in range(len(pairs)):
        pair = pairs[row]
        is_inside = True
        for attempt in range(_MOST_ATTEMPTS):
            key = noise.draw(keys[row], noise.TRAIT, attempt)
            minutes = math.floor(_between(key, 0, lookahead_min[0], lookahead_min[1] + 1))
            pair.lookahead_s = minutes * MINUTE
            own = _draw_aircraft(key, _OWN_DRAWS, turning, pair.lookahead_s)
            other = _draw_aircraft(key, _OTHER_DRAWS, turning, pair.lookahead_s)
            _set_motion(pair, own, other)
            turns_deg[row, 0] = own.turn_deg
            turns_deg[row, 1] = other.turn_deg
            pair.x_m, pair.y_m, pair.z_m = _offset_m(pair, key, sampler, turning)
            x = pair.x_m / semi_axes_m[0]
            y = pair.y_m / semi_axes_m[1]
            z = pair.z_m / semi_axes_m[2]
            is_inside = squared_distance((x, y, z), is_cylinder) < 1
            if not is_inside:
                break
        if is_inside:
            return False
    return True


@subroutine
def _set_motion(pair: Record, own: _Aircraft, other: _Aircraft) -> None:
    pair.own_east_mps = own.east_mps
    pair.own_north_mps = own.north_mps
    pair.own_up_mps = own.up_mps
    pair.own_turn_s = own.turn_s
    pair.own_then_east_mps = own.then_east_mps
    pair.own_then_north_mps = own.then_north_mps
    pair.other_east_mps = other.east_mps
    pair.other_north_mps = other.north_mps
    pair.other_up_mps = other.up_mps
    pair.other_turn_s = other.turn_s
    pair.other_then_east_mps = other.then_east_mps
    pair.other_then_north_mps = other.then_north_mps


@subroutine
def _between(key: np.uint64, counter: int, low: float, high: float) -> float:
    return low + (high - low) * noise.uniform(noise.draw(key, noise.CHOICE, counter))


@subroutine
def _velocity_mps(speed_mps: float, track_rad: float) -> tuple[float, float]:
    """East and north. One tangent is cheaper than a sine and a cosine."""
    half = math.tan(track_rad / 2)
    scale = speed_mps / (1 + half * half)
    return 2 * half * scale, (1 - half * half) * scale


@subroutine
def _draw_aircraft(key: np.uint64, first: int, turning: bool, lookahead_s: float) -> _Aircraft:
    speed_mps = _between(key, first, 400 * KT, 500 * KT)
    track_rad = _between(key, first + 1, 0, 2 * math.pi)
    east_mps, north_mps = _velocity_mps(speed_mps, track_rad)
    up_mps = 0.0
    if _between(key, first + 2, 0, 1) >= _LEVEL_SHARE:
        up_mps = _between(key, first + 3, -1500 * FPM, 1500 * FPM)
    if not turning:
        return _Aircraft(east_mps, north_mps, up_mps, math.inf, math.nan, east_mps, north_mps)
    turn_s = _between(key, first + 4, 0, lookahead_s)
    turn_deg = _between(key, first + 5, -60, 60)
    then_east_mps, then_north_mps = _velocity_mps(speed_mps, track_rad + math.radians(turn_deg))
    return _Aircraft(east_mps, north_mps, up_mps, turn_s, turn_deg, then_east_mps, then_north_mps)


@subroutine
def _offset_m(pair: Record, key: np.uint64, sampler: int, turning: bool) -> Vector:
    """Where the other aircraft starts."""
    side = _between(key, 1, -1, 1)
    along = _between(key, 2, -1, 1)
    up = _between(key, 3, -1, 1)
    if sampler == _NEAR:
        return 20 * NM * side, 20 * NM * along, 2000 * FT * up
    aimed_share = 0.60 if turning else 0.26
    if sampler == _WIDE or (sampler == _MIXED and _between(key, 4, 0, 1) >= aimed_share):
        return 100 * NM * side, 100 * NM * along, 5000 * FT * up

    widest_miss_nm = 8 if turning else 17
    if sampler == _MIXED:
        widest_miss_nm = 4
    miss_m = widest_miss_nm * NM * side
    above_m = 1000 * FT * up
    if sampler == _HARD:
        miss_m = math.copysign(4 * NM + 2 * NM * abs(side), side)
        above_m = 300 * FT * up
    # Go back along the relative path, leg by leg, from where the two pass each other.
    meeting_s = pair.lookahead_s * (along + 1) / 2
    time_s = 0.0
    back = (0.0, 0.0, 0.0)
    while True:
        end_s, velocity, _, _ = leg_from(pair, time_s)
        back = add_scaled(back, velocity, time_s - min(end_s, meeting_s))
        if end_s >= meeting_s:
            break
        time_s = end_s
    scale = miss_m / math.sqrt(velocity[0] ** 2 + velocity[1] ** 2)
    return back[0] + scale * velocity[1], back[1] - scale * velocity[0], back[2] + above_m
