"""Where and when free flights start."""

import math
from typing import NamedTuple

import numpy as np

from atmsim import noise
from atmsim.compiled import Array
from atmsim.scenario.free_flight import FreeFlight
from atmsim.units import FT, HOUR, KT, MINUTE, NM
from atmsim.world.kernels.records import COURSE

_LONGEST_FLIGHT_S = 3 * HOUR
_WIDEST_MISS_M = 8 * NM


class FreeFlights(NamedTuple):
    keys: Array
    times_s: Array
    courses: Array
    callsigns: list[str | None]


def free_flights(
    spec: FreeFlight,
    seed: int,
    start_s: float,
    entries: tuple[Array, Array],
    encounters: tuple[Array, Array],
) -> FreeFlights:
    """`entries` and `encounters` are the keys and times that generated demand gives them."""
    present = noise.draws(noise.key_of(seed, "present"), noise.CHILD, np.arange(spec.present))
    placed = np.array(
        [noise.key_of(seed, "placed", each.callsign) for each in spec.aircraft], np.uint64
    )
    partners = noise.draws(encounters[0], noise.CHILD, 0)
    own, other = _anywhere(spec, encounters[0]), _anywhere(spec, partners)
    _aim(spec, own, other, partners)
    parts = [
        (placed, np.full(len(placed), start_s), _as_placed(spec)),
        (present, np.full(len(present), start_s), _anywhere(spec, present)),
        (*entries, _at_the_edge(spec, entries[0])),
        (*encounters, own),
        (partners, encounters[1], other),
    ]
    keys, times_s, courses = (np.concatenate(column) for column in zip(*parts, strict=True))
    times_s = np.ceil(times_s)
    courses["end_s"] = times_s + (
        spec.flight_min * MINUTE if spec.flight_min else _LONGEST_FLIGHT_S
    )
    callsigns: list[str | None] = [each.callsign for each in spec.aircraft]
    return FreeFlights(keys, times_s, courses, callsigns + [None] * (len(keys) - len(placed)))


def _uniforms(keys: Array, count: int, first: int = 0) -> Array:
    return noise.uniforms(keys, noise.PLACE, np.arange(first, first + count)[:, None])


def _anywhere(spec: FreeFlight, keys: Array) -> Array:
    east, north, track, level, speed = _uniforms(keys, 5)
    courses = np.zeros(len(keys), COURSE)
    courses["x_m"], courses["y_m"] = (np.array([east, north]) - 0.5) * spec.side_nm * NM
    courses["track_rad"] = 2 * math.pi * track
    lowest, highest = math.ceil(spec.levels_ft[0] / 1000), math.floor(spec.levels_ft[1] / 1000)
    courses["level_m"] = (
        np.minimum(1000 * np.floor(lowest + level * (highest + 1 - lowest)), spec.levels_ft[1]) * FT
    )
    courses["tas_mps"] = np.interp(speed, (0, 1), spec.true_speed_kt) * KT
    return courses


def _at_the_edge(spec: FreeFlight, keys: Array) -> Array:
    """As traffic on random tracks crosses an edge: evenly along it, and mostly head on."""
    courses, (edge, along, slant) = _anywhere(spec, keys), _uniforms(keys, 3, first=5)
    inward_rad = np.floor(4 * edge) * math.pi / 2
    place = (
        np.exp(1j * inward_rad) * (-0.5 + 1j * (along - 0.5)) * spec.side_nm * NM
    )  # North + i east.
    courses["x_m"], courses["y_m"] = place.imag, place.real
    courses["track_rad"] = inward_rad + np.arcsin(2 * slant - 1)
    return courses


def _aim(spec: FreeFlight, own: Array, other: Array, keys: Array) -> None:
    """Move both back from where `own` is, so that they pass there halfway through their flights."""
    side, above = 2 * _uniforms(keys, 2, first=5) - 1
    velocities = [each["tas_mps"] * np.exp(1j * each["track_rad"]) for each in (own, other)]
    meeting, closing = own["y_m"] + 1j * own["x_m"], velocities[1] - velocities[0]
    misses = 0, 1j * closing / abs(closing) * side * _WIDEST_MISS_M
    for courses, velocity, miss in zip((own, other), velocities, misses, strict=True):
        place = meeting + miss - velocity * (spec.flight_min or 0) * MINUTE / 2
        courses["x_m"], courses["y_m"] = place.imag, place.real
    level_m = own["level_m"] + np.rint(1.5 * above) * 1000 * FT
    other["level_m"] = np.clip(level_m, *np.multiply(spec.levels_ft, FT))


def _as_placed(spec: FreeFlight) -> Array:
    courses = np.zeros(len(spec.aircraft), COURSE)
    for course, given in zip(courses, spec.aircraft, strict=True):
        course["x_m"], course["y_m"] = given.east_nm * NM, given.north_nm * NM
        course["track_rad"], course["level_m"] = math.radians(given.track_deg), given.level_ft * FT
        course["tas_mps"] = given.true_speed_kt * KT
    return courses
