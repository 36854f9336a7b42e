"""Where and when free flights start."""

import math
from typing import NamedTuple

import numpy as np

from atmsim import noise
from atmsim.compiled import Array
from atmsim.scenario import Scenario
from atmsim.scenario.free_flight import FreeFlight
from atmsim.units import FT, HOUR, KT, MINUTE, NM
from atmsim.world.crossings import draw_crossings
from atmsim.world.kernels.free_flight import direction_of, nearest_level_m
from atmsim.world.kernels.records import FREE_START

_LONGEST_FLIGHT_S = 3 * HOUR
_WIDEST_MISS_M = 8 * NM


class FreeFlights(NamedTuple):
    """Columns with a row for each free flight."""

    keys: Array
    starts: Array
    """FREE_START records, without the flights' numbers."""
    callsigns: list[str | None]


def free_flights(
    scenario: Scenario,
    sector: FreeFlight,
    levels_m: Array,
    start_s: float,
    entries: tuple[Array, Array],
    encounters: tuple[Array, Array],
) -> FreeFlights:
    """A sector's flights. `entries` and `encounters` are the keys and times that demand gives.

    `levels_m` has the levels for each direction, as `sector_levels_m` gives them.
    """
    seed = scenario.seed
    entry_keys, entry_times_s = entries
    own_keys, encounter_times_s = encounters
    other_keys = noise.draws(own_keys, noise.CHILD, 0)
    own = _on_levels(_anywhere(sector, own_keys), own_keys, levels_m)
    other = _anywhere(sector, other_keys)
    _aim_at_each_other(sector, own, other, other_keys)
    _put_near_in_level(own, other, other_keys, levels_m)
    placed_keys = np.array(
        [noise.key_of(seed, "placed", each.callsign) for each in sector.aircraft], np.uint64
    )
    present_keys = noise.draws(
        noise.key_of(seed, "present"), noise.CHILD, np.arange(sector.present)
    )

    keys = np.concatenate([placed_keys, present_keys, entry_keys, own_keys, other_keys])
    present = _on_levels(_anywhere(sector, present_keys), present_keys, levels_m)
    entering = _on_levels(_at_the_edge(sector, entry_keys), entry_keys, levels_m)
    starts = np.concatenate([_as_placed(sector), present, entering, own, other], dtype=FREE_START)
    first_times_s = start_s + np.array(
        [each.start_s for each in sector.aircraft] + [0.0] * len(present_keys)
    )
    times_s = np.concatenate([first_times_s, entry_times_s, encounter_times_s, encounter_times_s])
    starts["start_s"] = np.ceil(times_s)
    if sector.crossings:
        first = len(placed_keys)
        end = first + len(present_keys) + len(entry_keys)
        draw_crossings(scenario, starts[first:end], keys[first:end], len(present_keys), levels_m)
    duration_s = sector.flight_min * MINUTE if sector.flight_min else _LONGEST_FLIGHT_S
    starts["end_by_s"] = starts["start_s"] + duration_s
    callsigns: list[str | None] = [each.callsign for each in sector.aircraft]
    callsigns += [None] * (len(keys) - len(callsigns))
    return FreeFlights(keys, starts, callsigns)


def _uniforms(keys: Array, count: int, first: int = 0) -> Array:
    """So many rows of uniform random numbers, each with one for every key."""
    return noise.uniforms(keys, noise.PLACE, np.arange(first, first + count)[:, None])


def _anywhere(sector: FreeFlight, keys: Array) -> Array:
    east, north, track, _, speed = _uniforms(keys, 5)
    starts = np.zeros(len(keys), FREE_START)
    starts["x_m"] = (east - 0.5) * sector.side_nm * NM
    starts["y_m"] = (north - 0.5) * sector.side_nm * NM
    starts["track_rad"] = 2 * math.pi * track
    starts["tas_mps"] = np.interp(speed, (0, 1), sector.true_speed_kt) * KT
    return starts


def _on_levels(starts: Array, keys: Array, levels_m: Array) -> Array:
    """Give each start one of the levels for its track."""
    (draws,) = _uniforms(keys, 1, first=3)
    directions = np.array([direction_of(track_rad) for track_rad in starts["track_rad"]], int)
    counts = np.isfinite(levels_m).sum(axis=1)[directions]
    starts["level_m"] = levels_m[directions, (draws * counts).astype(int)]
    return starts


def _at_the_edge(sector: FreeFlight, keys: Array) -> Array:
    """As traffic on random tracks crosses an edge: evenly along it, and mostly head on."""
    starts = _anywhere(sector, keys)
    edge, along, slant = _uniforms(keys, 3, first=5)
    inward_rad = np.floor(4 * edge) * math.pi / 2
    # Places are complex numbers here: north + i east.
    place = np.exp(1j * inward_rad) * (-0.5 + 1j * (along - 0.5)) * sector.side_nm * NM
    starts["x_m"] = place.imag
    starts["y_m"] = place.real
    starts["track_rad"] = inward_rad + np.arcsin(2 * slant - 1)
    return starts


def _aim_at_each_other(sector: FreeFlight, own: Array, other: Array, keys: Array) -> None:
    """Move both back from where `own` is, so that they pass there halfway through their flights."""
    (side,) = 2 * _uniforms(keys, 1, first=5) - 1
    half_flight_s = (sector.flight_min or 0) * MINUTE / 2
    # Places and velocities are complex numbers here: north + i east.
    own_velocity = own["tas_mps"] * np.exp(1j * own["track_rad"])
    other_velocity = other["tas_mps"] * np.exp(1j * other["track_rad"])
    closing = other_velocity - own_velocity
    meeting = own["y_m"] + 1j * own["x_m"]
    miss = 1j * closing / abs(closing) * side * _WIDEST_MISS_M
    own_place = meeting - own_velocity * half_flight_s
    other_place = meeting + miss - other_velocity * half_flight_s
    for starts, place in ((own, own_place), (other, other_place)):
        starts["x_m"] = place.imag
        starts["y_m"] = place.real


def _put_near_in_level(own: Array, other: Array, keys: Array, levels_m: Array) -> None:
    """Put `other` on the level of `own` or on the next, as its direction allows."""
    (above,) = 2 * _uniforms(keys, 1, first=6) - 1
    # Short of a whole level, so that the next level but one is never the nearest.
    wanted_m = own["level_m"] + (np.rint(1.5 * above) * 900 + above) * FT
    other["level_m"] = [
        nearest_level_m(levels_m, track_rad, level_m)
        for track_rad, level_m in zip(other["track_rad"], wanted_m, strict=True)
    ]


def _as_placed(sector: FreeFlight) -> Array:
    starts = np.zeros(len(sector.aircraft), FREE_START)
    for start, given in zip(starts, sector.aircraft, strict=True):
        start["x_m"] = given.east_nm * NM
        start["y_m"] = given.north_nm * NM
        if given.exit_east_nm is not None and given.exit_north_nm is not None:
            start["has_exit"] = True
            start["exit_x_m"] = given.exit_east_nm * NM
            start["exit_y_m"] = given.exit_north_nm * NM
            east_m = start["exit_x_m"] - start["x_m"]
            start["track_rad"] = math.atan2(east_m, start["exit_y_m"] - start["y_m"])
        if given.track_deg is not None:
            start["track_rad"] = math.radians(given.track_deg)
        start["level_m"] = given.level_ft * FT
        start["tas_mps"] = given.true_speed_kt * KT
    return starts
