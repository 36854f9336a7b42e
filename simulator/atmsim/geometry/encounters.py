"""Pairs of aircraft that fly straight, with one instant turn each: closest approach and entry.

With noise, each follows dX = u dt + R(θ) Σ dB. Σ is given as (along, across, vertical) in m/√s.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from atmsim import noise
from atmsim.compiled import Array, Record, kernel
from atmsim.geometry.frame import Floats
from atmsim.geometry.zones import (
    Vector,
    Zone,
    ahead,
    dot,
    nearest,
    outward,
    squared_distance,
    touch_probability,
)

_AIRCRAFT = ("east_mps", "north_mps", "up_mps", "turn_s", "then_east_mps", "then_north_mps")
PAIR = np.dtype(
    [(name, "f8") for name in ("x_m", "y_m", "z_m", "lookahead_s")]  # The other, seen from own.
    + [(f"{side}_{name}", "f8") for side in ("own", "other") for name in _AIRCRAFT]
)
APPROACH = np.dtype(
    [("distance", "f8"), ("time_s", "f8"), ("offset_m", "f8", 3), ("spread", "f8", 3)]
)
OUTCOME = np.dtype([("distance", "f8"), ("entry_s", "f8")])

_SHORTEST_STEP_S = 3.0
_SAFE_SIGMAS = 3.0  # What is left beyond this, the bridge finds.

Heading = tuple[float, float]


def make_pairs(
    offset_m: Floats,
    lookahead_s: ArrayLike,
    own: tuple[Floats, Floats, Floats],
    other: tuple[Floats, Floats, Floats],
) -> Array:
    """Each aircraft is its velocity (n, 3), and its turn's time and clockwise degrees, or NaN."""
    pairs = np.empty(len(offset_m), PAIR)
    pairs["x_m"], pairs["y_m"], pairs["z_m"] = offset_m.T
    pairs["lookahead_s"] = lookahead_s
    for side, (velocity, turn_s, turn_deg) in (("own", own), ("other", other)):
        east, north, up = velocity.T
        then = (north + 1j * east) * np.exp(1j * np.radians(np.nan_to_num(turn_deg)))
        values = east, north, up, np.nan_to_num(turn_s, nan=np.inf), then.imag, then.real
        for name, value in zip(_AIRCRAFT, values, strict=True):
            pairs[f"{side}_{name}"] = value
    return pairs


def closest_approach(zone: Zone, pairs: Array) -> Array:
    """Without noise. `spread @ Σ²` is the variance that noise would give the distance then."""
    return _closest_approaches(
        pairs, _per_metre(zone), zone.is_cylinder, np.empty(len(pairs), APPROACH)
    )


def fly_pairs(zone: Zone, pairs: Array, sigma: Vector, keys: Array) -> Array:
    """One random path for each pair: its least distance, and its first entry or NaN."""
    return _outcomes(
        pairs, _per_metre(zone), zone.is_cylinder, sigma, keys, np.empty(len(pairs), OUTCOME)
    )


def entry_probability(zone: Zone, pairs: Array, sigma: Vector, keys: Array, paths: int) -> Floats:
    """The share of random paths that enter. They are independent of those of `fly_pairs`."""
    return _probabilities(pairs, _per_metre(zone), zone.is_cylinder, sigma, keys, paths)


def _per_metre(zone: Zone) -> Vector:
    return 1 / zone.radius_m, 1 / zone.radius_m, 1 / zone.half_height_m


@kernel
def _times(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@kernel
def _heading(east: float, north: float) -> Heading:
    speed = math.sqrt(east * east + north * north)
    return (east / speed, north / speed) if speed > 0 else (0.0, 1.0)


@kernel
def leg_from(pair: Record, time_s: float) -> tuple[float, Vector, Heading, Heading]:
    """Until when both fly straight from `time_s`, their relative velocity, and their headings."""
    end_s = pair.lookahead_s
    own = (pair.own_east_mps, pair.own_north_mps)
    other = (pair.other_east_mps, pair.other_north_mps)
    if time_s < pair.own_turn_s:
        end_s = min(end_s, pair.own_turn_s)
    else:
        own = pair.own_then_east_mps, pair.own_then_north_mps
    if time_s < pair.other_turn_s:
        end_s = min(end_s, pair.other_turn_s)
    else:
        other = pair.other_then_east_mps, pair.other_then_north_mps
    velocity = other[0] - own[0], other[1] - own[1], pair.other_up_mps - pair.own_up_mps
    return end_s, velocity, _heading(own[0], own[1]), _heading(other[0], other[1])


@kernel
def _spread(normal: Vector, own: Heading, other: Heading) -> Vector:
    """The variance along `normal` that a unit of each of Σ²'s three parts adds in a second."""
    along = (normal[0] * own[0] + normal[1] * own[1]) ** 2 + (
        normal[0] * other[0] + normal[1] * other[1]
    ) ** 2
    return along, 2 * (normal[0] ** 2 + normal[1] ** 2) - along, 2 * normal[2] ** 2


@kernel
def _closest_approaches(pairs: Array, per_m: Vector, is_cylinder: bool, results: Array) -> Array:
    for row in range(len(pairs)):
        pair, result = pairs[row], results[row]
        here = closest = _times((pair.x_m, pair.y_m, pair.z_m), per_m)
        time_s, least, closest_s = 0.0, squared_distance(here, is_cylinder), 0.0
        while time_s < pair.lookahead_s:
            end_s, velocity, _, _ = leg_from(pair, time_s)
            travel = ahead((0.0, 0.0, 0.0), _times(velocity, per_m), end_s - time_s)
            squared, share = nearest(here, travel, is_cylinder)
            if squared < least:
                least = squared
                closest = ahead(here, travel, share)
                closest_s = time_s + share * (end_s - time_s)
            here, time_s = ahead(here, travel, 1.0), end_s
        normal, spread, time_s = _times(outward(closest, is_cylinder), per_m), (0.0, 0.0, 0.0), 0.0
        until_s = min(max(closest_s, _SHORTEST_STEP_S), pair.lookahead_s)
        while time_s < until_s:
            end_s, _, own, other = leg_from(pair, time_s)
            spread = ahead(spread, _spread(normal, own, other), min(end_s, until_s) - time_s)
            time_s = end_s
        result.distance, result.time_s = math.sqrt(least), closest_s
        for axis in range(3):
            result.offset_m[axis], result.spread[axis] = closest[axis] / per_m[axis], spread[axis]
    return results


@kernel
def _walk(
    pair: Record,
    per_m: Vector,
    is_cylinder: bool,
    sigma: Vector,
    key: np.uint64,
    to_the_end: np.bool_,
) -> tuple[float, float]:
    """One random path's least distance and first entry; it stops there unless `to_the_end`.

    Steps are exact at any length. They are long while the pair cannot reach the zone, and near it
    each is tested along its chord and by the Brownian bridge, so no entry falls between them.
    """
    along, across, up = _times(sigma, per_m)
    reach = _SAFE_SIGMAS * math.sqrt(2) * max(along, across, up)
    here = _times((pair.x_m, pair.y_m, pair.z_m), per_m)
    distance = least = math.sqrt(squared_distance(here, is_cylinder))
    time_s, entry_s, steps = 0.0, 0.0 if distance < 1 else math.nan, 0
    while time_s < pair.lookahead_s:
        end_s, velocity, own, other = leg_from(pair, time_s)
        velocity = _times(velocity, per_m)
        speed = math.sqrt(dot(velocity, velocity))
        while time_s < end_s:
            is_outside = math.isnan(entry_s)
            if not is_outside and not to_the_end:
                return least, entry_s
            step_s = end_s - time_s
            squared, share = nearest(here, ahead((0.0, 0.0, 0.0), velocity, step_s), is_cylinder)
            if is_outside and squared < (1 + reach * math.sqrt(step_s)) ** 2:
                gap = distance - 1  # Solve speed * t + reach * sqrt(t) = gap.
                safe_s = (
                    2 * gap / (reach + math.sqrt(reach * reach + 4 * speed * gap) + 1e-30)
                ) ** 2
                step_s = min(max(safe_s, _SHORTEST_STEP_S), step_s)
            elif to_the_end and share * step_s > _SHORTEST_STEP_S:
                step_s *= share  # A sample at closest approach sharpens the least distance.

            steps += 1
            bits, root_s = noise.draw(key, noise.MOTION, steps), math.sqrt(step_s)
            travel = ahead(
                (0.0, 0.0, math.sqrt(2) * up * root_s * noise.normal(bits, 4)), velocity, step_s
            )
            for which, (east, north) in ((0, own), (2, other)):
                forward = along * noise.normal(bits, which)
                right = across * noise.normal(bits, which + 1)
                travel = ahead(
                    travel,
                    (forward * east + right * north, forward * north - right * east, 0.0),
                    root_s,
                )
            squared, share = nearest(here, travel, is_cylinder)
            chord = math.sqrt(squared)
            least = min(least, chord)
            if is_outside and chord < 1:
                entry_s = time_s + step_s * share * (distance - 1) / (distance - chord)
            elif is_outside and chord - 1 < reach * root_s:
                spread = _spread(outward(ahead(here, travel, share), is_cylinder), own, other)
                variance = dot(spread, (along * along, across * across, up * up)) * step_s
                chance = touch_probability(here, travel, chord, variance, is_cylinder)
                if noise.uniform(noise.draw(key, noise.CHOICE, steps)) < chance:
                    entry_s, least = time_s + step_s / 2, 1 - 1e-9
            here = ahead(here, travel, 1.0)
            distance = math.sqrt(squared_distance(here, is_cylinder))
            time_s = time_s + step_s if step_s < end_s - time_s else end_s
    return least, entry_s


@kernel
def _outcomes(
    pairs: Array, per_m: Vector, is_cylinder: bool, sigma: Vector, keys: Array, results: Array
) -> Array:
    for row in range(len(pairs)):
        results[row].distance, results[row].entry_s = _walk(
            pairs[row], per_m, is_cylinder, sigma, keys[row], np.bool_(True)
        )
    return results


@kernel
def _probabilities(
    pairs: Array, per_m: Vector, is_cylinder: bool, sigma: Vector, keys: Array, paths: int
) -> Floats:
    entries = np.zeros(len(pairs))
    for row in range(len(pairs)):
        for path in range(paths):
            key = noise.draw(keys[row], noise.CHILD, path)
            entries[row] += not math.isnan(
                _walk(pairs[row], per_m, is_cylinder, sigma, key, np.bool_(False))[1]
            )
    return entries / paths
