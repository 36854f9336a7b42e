"""Pairs of aircraft that fly straight, with one instant turn each: closest approach and zone entry.

With noise, each aircraft follows dX = u dt + R(θ) Σ dB. `sigma` is the diagonal of Σ: along the
track, across it and vertical, in m/√s. Distances are in zone units, as in `zones`.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from atmsim import noise
from atmsim.compiled import Array, Record, kernel
from atmsim.geometry.frame import Floats
from atmsim.geometry.zones import (
    ZERO,
    Vector,
    Zone,
    add_scaled,
    closest_on_segment,
    dot,
    outward_normal,
    squared_distance,
    touch_probability,
)

# The other aircraft's position from one's own; then each one's velocity, before and after its turn.
_AIRCRAFT = ("east_mps", "north_mps", "up_mps", "turn_s", "then_east_mps", "then_north_mps")
PAIR = np.dtype(
    [(name, "f8") for name in ("x_m", "y_m", "z_m", "lookahead_s")]
    + [(f"own_{name}", "f8") for name in _AIRCRAFT]
    + [(f"other_{name}", "f8") for name in _AIRCRAFT]
)
APPROACH = np.dtype(
    [("distance", "f8"), ("time_s", "f8"), ("offset_m", "f8", 3), ("spread", "f8", 3)]
)
OUTCOME = np.dtype([("distance", "f8"), ("entry_s", "f8")])

_SHORTEST_STEP_S = 3.0
_SAFE_SIGMAS = 3.0  # An entry by a larger excursion is left to the Brownian bridge test.

Heading = tuple[float, float]  # A unit vector: east and north.


def make_pairs(
    offset_m: Floats,
    lookahead_s: ArrayLike,
    own: tuple[Floats, Floats, Floats],
    other: tuple[Floats, Floats, Floats],
) -> Array:
    """An array of `PAIR` records.

    `own` and `other` each hold the velocities, of shape (n, 3), the times of the turns, and their
    clockwise angles in degrees. The last two are NaN for an aircraft that does not turn.
    """
    pairs = np.empty(len(offset_m), PAIR)
    pairs["x_m"] = offset_m[:, 0]
    pairs["y_m"] = offset_m[:, 1]
    pairs["z_m"] = offset_m[:, 2]
    pairs["lookahead_s"] = lookahead_s
    for side, (velocity_mps, turn_s, turn_deg) in (("own", own), ("other", other)):
        east_mps, north_mps, up_mps = velocity_mps.T
        rotation = np.exp(1j * np.radians(np.nan_to_num(turn_deg)))
        after_turn_mps = (north_mps + 1j * east_mps) * rotation
        pairs[f"{side}_east_mps"] = east_mps
        pairs[f"{side}_north_mps"] = north_mps
        pairs[f"{side}_up_mps"] = up_mps
        pairs[f"{side}_turn_s"] = np.nan_to_num(turn_s, nan=np.inf)
        pairs[f"{side}_then_east_mps"] = after_turn_mps.imag
        pairs[f"{side}_then_north_mps"] = after_turn_mps.real
    return pairs


def closest_approach(zone: Zone, pairs: Array) -> Array:
    """Each pair's closest approach without noise, as an `APPROACH` record.

    `spread @ sigma**2` is the variance that noise would give the distance at that time.
    """
    results = np.empty(len(pairs), APPROACH)
    _fill_closest_approaches(pairs, _units_per_metre(zone), zone.is_cylinder, results)
    return results


def fly_pairs(zone: Zone, pairs: Array, sigma: Vector, keys: Array) -> Array:
    """Fly one random path for each pair. An `OUTCOME` has its least distance, and first entry.

    The time of entry is NaN if there is none. `keys` are the pairs' random keys.
    """
    results = np.empty(len(pairs), OUTCOME)
    _fill_outcomes(pairs, _units_per_metre(zone), zone.is_cylinder, sigma, keys, results)
    return results


def entry_probability(zone: Zone, pairs: Array, sigma: Vector, keys: Array, paths: int) -> Floats:
    """The share of random paths that enter the zone. None of them is the path of `fly_pairs`."""
    return _entry_shares(pairs, _units_per_metre(zone), zone.is_cylinder, sigma, keys, paths)


def _units_per_metre(zone: Zone) -> Vector:
    return 1 / zone.radius_m, 1 / zone.radius_m, 1 / zone.half_height_m


@kernel
def _multiply(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@kernel
def _heading(east: float, north: float) -> Heading:
    speed = math.sqrt(east * east + north * north)
    if speed > 0:
        return east / speed, north / speed
    return 0.0, 1.0


@kernel
def leg_from(pair: Record, time_s: float) -> tuple[float, Vector, Heading, Heading]:
    """The leg that starts at `time_s`, on which both aircraft fly straight.

    Returns the time at which it ends, the relative velocity, and the two headings.
    """
    end_s = pair.lookahead_s
    if time_s < pair.own_turn_s:
        end_s = min(end_s, pair.own_turn_s)
        own = (pair.own_east_mps, pair.own_north_mps)
    else:
        own = (pair.own_then_east_mps, pair.own_then_north_mps)
    if time_s < pair.other_turn_s:
        end_s = min(end_s, pair.other_turn_s)
        other = (pair.other_east_mps, pair.other_north_mps)
    else:
        other = (pair.other_then_east_mps, pair.other_then_north_mps)
    velocity_mps = (other[0] - own[0], other[1] - own[1], pair.other_up_mps - pair.own_up_mps)
    return end_s, velocity_mps, _heading(own[0], own[1]), _heading(other[0], other[1])


@kernel
def _variance_rates(normal: Vector, own: Heading, other: Heading) -> Vector:
    """The variance along `normal` that a unit of each of the three parts of Σ² adds in a second."""
    along_own = normal[0] * own[0] + normal[1] * own[1]
    along_other = normal[0] * other[0] + normal[1] * other[1]
    along = along_own**2 + along_other**2
    across = 2 * (normal[0] ** 2 + normal[1] ** 2) - along
    return along, across, 2 * normal[2] ** 2


@kernel
def _fill_closest_approaches(
    pairs: Array, per_m: Vector, is_cylinder: bool, results: Array
) -> None:
    for row in range(len(pairs)):
        pair = pairs[row]
        offset = _multiply((pair.x_m, pair.y_m, pair.z_m), per_m)
        least_squared = squared_distance(offset, is_cylinder)
        closest = offset
        closest_s = 0.0
        time_s = 0.0
        while time_s < pair.lookahead_s:
            end_s, velocity_mps, _, _ = leg_from(pair, time_s)
            travel = add_scaled(ZERO, _multiply(velocity_mps, per_m), end_s - time_s)
            squared, share = closest_on_segment(offset, travel, is_cylinder)
            if squared < least_squared:
                least_squared = squared
                closest = add_scaled(offset, travel, share)
                closest_s = time_s + share * (end_s - time_s)
            offset = add_scaled(offset, travel, 1.0)
            time_s = end_s

        normal = _multiply(outward_normal(closest, is_cylinder), per_m)
        until_s = min(max(closest_s, _SHORTEST_STEP_S), pair.lookahead_s)
        spread = _spread_until(pair, normal, until_s)
        result = results[row]
        result.distance = math.sqrt(least_squared)
        result.time_s = closest_s
        for axis in range(3):
            result.offset_m[axis] = closest[axis] / per_m[axis]
            result.spread[axis] = spread[axis]


@kernel
def _spread_until(pair: Record, normal: Vector, until_s: float) -> Vector:
    """The sum of `_variance_rates` over the legs from the start to `until_s`."""
    spread = ZERO
    time_s = 0.0
    while time_s < until_s:
        end_s, _, own, other = leg_from(pair, time_s)
        rates = _variance_rates(normal, own, other)
        spread = add_scaled(spread, rates, min(end_s, until_s) - time_s)
        time_s = end_s
    return spread


@kernel
def _safe_step_s(gap: float, speed: float, reach: float) -> float:
    """The time in which a pair cannot close `gap`. It solves speed * t + reach * √t = gap."""
    return (2 * gap / (reach + math.sqrt(reach * reach + 4 * speed * gap) + 1e-30)) ** 2


@kernel
def _fly_random_path(
    pair: Record,
    per_m: Vector,
    is_cylinder: bool,
    sigma: Vector,
    key: np.uint64,
    to_the_end: np.bool_,
) -> tuple[float, float]:
    """One random path's least distance and first entry. It stops at the entry unless `to_the_end`.

    Steps are exact at any length. They are long while the pair cannot reach the zone, and near it
    each is tested along its chord and by the Brownian bridge, so no entry falls between them.
    """
    along_sd, across_sd, up_sd = _multiply(sigma, per_m)
    unit_variances = (along_sd * along_sd, across_sd * across_sd, up_sd * up_sd)
    # In t seconds, noise moves the pair by less than reach * √t.
    reach = _SAFE_SIGMAS * math.sqrt(2) * max(along_sd, across_sd, up_sd)
    offset = _multiply((pair.x_m, pair.y_m, pair.z_m), per_m)
    distance = math.sqrt(squared_distance(offset, is_cylinder))
    least = distance
    entry_s = 0.0 if distance < 1 else math.nan
    time_s = 0.0
    steps = 0
    while time_s < pair.lookahead_s:
        end_s, velocity_mps, own, other = leg_from(pair, time_s)
        velocity = _multiply(velocity_mps, per_m)
        speed = math.sqrt(dot(velocity, velocity))
        while time_s < end_s:
            has_entered = not math.isnan(entry_s)
            if has_entered and not to_the_end:
                return least, entry_s

            # Choose the length of the step.
            step_s = end_s - time_s
            rest_of_leg = add_scaled(ZERO, velocity, step_s)
            squared, share = closest_on_segment(offset, rest_of_leg, is_cylinder)
            if not has_entered and squared < (1 + reach * math.sqrt(step_s)) ** 2:
                safe_s = _safe_step_s(distance - 1, speed, reach)
                step_s = min(max(safe_s, _SHORTEST_STEP_S), step_s)
            elif to_the_end and share * step_s > _SHORTEST_STEP_S:
                step_s *= share  # A sample at closest approach sharpens the least distance.

            # Draw the step.
            steps += 1
            bits = noise.draw(key, noise.MOTION, steps)
            sqrt_step = math.sqrt(step_s)
            up = math.sqrt(2) * up_sd * sqrt_step * noise.normal(bits, 4)
            travel = add_scaled((0.0, 0.0, up), velocity, step_s)
            for first_draw, (east, north) in ((0, own), (2, other)):
                forward = along_sd * noise.normal(bits, first_draw)
                right = across_sd * noise.normal(bits, first_draw + 1)
                error = (forward * east + right * north, forward * north - right * east, 0.0)
                travel = add_scaled(travel, error, sqrt_step)

            # Test it for an entry.
            squared, share = closest_on_segment(offset, travel, is_cylinder)
            chord_distance = math.sqrt(squared)
            least = min(least, chord_distance)
            if not has_entered and chord_distance < 1:
                entry_s = time_s + step_s * share * (distance - 1) / (distance - chord_distance)
            elif not has_entered and chord_distance - 1 < reach * sqrt_step:
                normal = outward_normal(add_scaled(offset, travel, share), is_cylinder)
                variance = dot(_variance_rates(normal, own, other), unit_variances) * step_s
                chance = touch_probability(offset, travel, chord_distance, variance, is_cylinder)
                if noise.uniform(noise.draw(key, noise.CHOICE, steps)) < chance:
                    entry_s = time_s + step_s / 2
                    least = 1 - 1e-9

            offset = add_scaled(offset, travel, 1.0)
            distance = math.sqrt(squared_distance(offset, is_cylinder))
            time_s = time_s + step_s if step_s < end_s - time_s else end_s
    return least, entry_s


@kernel
def _fill_outcomes(
    pairs: Array, per_m: Vector, is_cylinder: bool, sigma: Vector, keys: Array, results: Array
) -> None:
    to_the_end = np.bool_(True)  # For a plain True, Numba would compile a second copy of the path.
    for row in range(len(pairs)):
        pair = pairs[row]
        least, entry_s = _fly_random_path(pair, per_m, is_cylinder, sigma, keys[row], to_the_end)
        results[row].distance = least
        results[row].entry_s = entry_s


@kernel
def _entry_shares(
    pairs: Array, per_m: Vector, is_cylinder: bool, sigma: Vector, keys: Array, paths: int
) -> Floats:
    to_the_end = np.bool_(False)
    entries = np.zeros(len(pairs))
    for row in range(len(pairs)):
        for path in range(paths):
            key = noise.draw(keys[row], noise.CHILD, path)
            _, entry_s = _fly_random_path(pairs[row], per_m, is_cylinder, sigma, key, to_the_end)
            if not math.isnan(entry_s):
                entries[row] += 1
    return entries / paths
