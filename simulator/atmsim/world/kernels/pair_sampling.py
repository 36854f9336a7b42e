"""Draw the conflict paper's pairs of aircraft. docs/conflicts.md lists the samplers."""

import math

import numpy as np

from atmsim import noise
from atmsim.compiled import Array, Record, kernel
from atmsim.geometry.encounters import leg_from
from atmsim.geometry.zones import Vector, add_scaled, squared_distance
from atmsim.units import FPM, FT, KT, MINUTE, NM

SAMPLERS = ("aimed", "near", "wide", "hard", "mixed")
_AIMED, _NEAR, _WIDE, _HARD, _MIXED = range(len(SAMPLERS))
_MOST_ATTEMPTS = 1000  # A zone so large that every pair starts inside must not hang the run.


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
        pair, is_inside = pairs[row], True
        for attempt in range(_MOST_ATTEMPTS):
            key = noise.draw(keys[row], noise.TRAIT, attempt)
            minutes = math.floor(_between(key, 0, lookahead_min[0], lookahead_min[1] + 1))
            pair.lookahead_s = lookahead_s = float(minutes * MINUTE)
            (
                pair.own_east_mps, pair.own_north_mps, pair.own_up_mps, pair.own_turn_s,
                pair.own_then_east_mps, pair.own_then_north_mps, turns_deg[row, 0],
            ) = _aircraft(key, 10, turning, lookahead_s)  # fmt: skip
            (
                pair.other_east_mps, pair.other_north_mps, pair.other_up_mps, pair.other_turn_s,
                pair.other_then_east_mps, pair.other_then_north_mps, turns_deg[row, 1],
            ) = _aircraft(key, 20, turning, lookahead_s)  # fmt: skip
            pair.x_m, pair.y_m, pair.z_m = x, y, z = _offset_m(pair, key, sampler, turning)
            scaled = x / semi_axes_m[0], y / semi_axes_m[1], z / semi_axes_m[2]
            is_inside = squared_distance(scaled, is_cylinder) < 1
            if not is_inside:
                break
        if is_inside:
            return False
    return True


@kernel
def _between(key: np.uint64, counter: int, low: float, high: float) -> float:
    return low + (high - low) * noise.uniform(noise.draw(key, noise.CHOICE, counter))


@kernel
def _velocity_mps(speed_mps: float, track_rad: float) -> tuple[float, float]:
    """One tangent is cheaper than a sine and a cosine."""
    half = math.tan(track_rad / 2)
    scale = speed_mps / (1 + half * half)
    return 2 * half * scale, (1 - half * half) * scale


@kernel
def _aircraft(
    key: np.uint64, first: int, turning: bool, lookahead_s: float
) -> tuple[float, float, float, float, float, float, float]:
    speed_mps = _between(key, first, 400 * KT, 500 * KT)
    track_rad = _between(key, first + 1, 0, 2 * math.pi)
    east_mps, north_mps = _velocity_mps(speed_mps, track_rad)
    up_mps = (
        0.0
        if _between(key, first + 2, 0, 1) < 0.7
        else _between(key, first + 3, -1500 * FPM, 1500 * FPM)
    )
    if not turning:
        return east_mps, north_mps, up_mps, math.inf, east_mps, north_mps, math.nan
    turn_s, turn_deg = _between(key, first + 4, 0, lookahead_s), _between(key, first + 5, -60, 60)
    then_east_mps, then_north_mps = _velocity_mps(speed_mps, track_rad + math.radians(turn_deg))
    return east_mps, north_mps, up_mps, turn_s, then_east_mps, then_north_mps, turn_deg


@kernel
def _offset_m(pair: Record, key: np.uint64, sampler: int, turning: bool) -> Vector:
    """Where the other aircraft starts."""
    side, along, up = _between(key, 1, -1, 1), _between(key, 2, -1, 1), _between(key, 3, -1, 1)
    if sampler == _NEAR:
        return 20 * NM * side, 20 * NM * along, 2000 * FT * up
    is_wide = sampler == _MIXED and _between(key, 4, 0, 1) >= (0.60 if turning else 0.26)
    if sampler == _WIDE or is_wide:
        return 100 * NM * side, 100 * NM * along, 5000 * FT * up

    miss_m, above_m = (4 if sampler == _MIXED else 8 if turning else 17) * NM * side, 1000 * FT * up
    if sampler == _HARD:
        miss_m, above_m = math.copysign(4 * NM + 2 * NM * abs(side), side), 300 * FT * up
    meeting_s, time_s, back = pair.lookahead_s * (along + 1) / 2, 0.0, (0.0, 0.0, 0.0)
    while True:
        end_s, velocity, _, _ = leg_from(pair, time_s)
        back, time_s = add_scaled(back, velocity, time_s - min(end_s, meeting_s)), end_s
        if end_s >= meeting_s:
            break
    scale = miss_m / math.sqrt(velocity[0] ** 2 + velocity[1] ** 2)
    return back[0] + scale * velocity[1], back[1] - scale * velocity[0], back[2] + above_m
