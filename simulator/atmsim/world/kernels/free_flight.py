"""Free flights: their exit points, and the guidance mode FREE.

In that mode a flight has straight legs, random turns and level changes, and no path to keep to.
"""

import math

import numpy as np

from atmsim import noise
from atmsim.compiled import Array, Record, kernel, subroutine
from atmsim.world.kernels.air import clamp, speed_ratio, turn_radius_m, unit
from atmsim.world.kernels.records import EASTBOUND, FREE, WESTBOUND

# The random draws of one manoeuvre.
_LEG, _TURN, _DECLARED, _LEVEL, _FIRST_LEG = range(5)
_DRAWS_A_MANOEUVRE = 8

_TIE_BREAK_M = 20.0  # Decides between two levels that are equally near.
_SMALLEST_COMPONENT = 1e-9  # Of a track that runs along an edge of the sector.


@kernel
def direction_of(track_rad: float) -> int:
    """EASTBOUND or WESTBOUND."""
    return EASTBOUND if track_rad % (2 * math.pi) < math.pi else WESTBOUND


@kernel
def nearest_level_m(levels_m: Array, track_rad: float, wanted_m: float) -> float:
    """The nearest level for this track. `levels_m` is as in the RULES record."""
    nearest_m = math.inf
    for level_m in levels_m[direction_of(track_rad)]:
        if abs(level_m - wanted_m) < abs(nearest_m - wanted_m):
            nearest_m = level_m
    return nearest_m


@subroutine
def _uniform(aircraft: Record, flight: Record, which: int) -> float:
    counter = _DRAWS_A_MANOEUVRE * aircraft.manoeuvres + which
    return noise.uniform(noise.draw(flight.key, noise.MANOEUVRE, counter))


@subroutine
def needs_manoeuvre(aircraft: Record, time_s: int) -> bool:
    """Whether the flight has just started, or has finished its last turn."""
    if aircraft.mode != FREE:  # It may have been cleared in its very first second.
        return aircraft.manoeuvres == 0 and not aircraft.has_fixed_exit
    is_over: bool = time_s >= aircraft.manoeuvre_s and aircraft.turn_left_rad == 0
    return is_over


@subroutine
def draw_manoeuvre(
    aircraft: Record, flight: Record, rules: Record, time_s: int, intent: Record
) -> None:
    """Choose the next manoeuvre, and fill in an INTENT with its turn if that is declared."""
    aircraft.manoeuvres += 1
    aircraft.cleared_m = aircraft.next_level_m
    leg_s = rules.shortest_leg_s + rules.leg_spread_s * _uniform(aircraft, flight, _LEG)
    if aircraft.manoeuvres == 1:
        leg_s *= _uniform(aircraft, flight, _FIRST_LEG)  # It appears partway along a leg.
    aircraft.manoeuvre_s = time_s + 1 + np.floor(leg_s) if rules.shortest_leg_s else math.inf
    aircraft.turn_left_rad = rules.widest_turn_rad * (2 * _uniform(aircraft, flight, _TURN) - 1)

    level_draw = 2 * _uniform(aircraft, flight, _LEVEL) - 1
    level_m = aircraft.cleared_m + math.copysign(rules.level_change_m, level_draw)
    is_in_sector = rules.lowest_level_m - 1 < level_m < rules.highest_level_m + 1
    if abs(level_draw) < rules.level_change_share and is_in_sector:
        aircraft.next_level_m = level_m
    new_track_rad = math.atan2(aircraft.east, aircraft.north) + aircraft.turn_left_rad
    if rules.keeps_to_levels:
        wanted_m = aircraft.next_level_m + math.copysign(_TIE_BREAK_M, level_draw)
        aircraft.next_level_m = nearest_level_m(rules.levels_m, new_track_rad, wanted_m)

    intent.flight = aircraft.flight
    intent.time_s = time_s
    intent.x_m = aircraft.x_m
    intent.y_m = aircraft.y_m
    intent.turn_s = math.nan
    intent.track_rad = math.nan
    is_declared = _uniform(aircraft, flight, _DECLARED) < rules.declared_share
    if is_declared and aircraft.turn_left_rad != 0:
        intent.turn_s = aircraft.manoeuvre_s
        intent.track_rad = new_track_rad
    aircraft.next_track_rad = new_track_rad
    aircraft.is_turn_declared = not math.isnan(intent.turn_s)
    _choose_exit(aircraft, rules, time_s)


@subroutine
def _choose_exit(aircraft: Record, rules: Record, time_s: int) -> None:
    """The exit is where the present track leaves the sector, or where the flight's time is up."""
    ahead_m = aircraft.ground_mps * (aircraft.end_by_s - time_s)
    for place_m, component in ((aircraft.x_m, aircraft.east), (aircraft.y_m, aircraft.north)):
        if abs(component) > _SMALLEST_COMPONENT:
            edge_m = math.copysign(rules.sector_edge_m, component)
            ahead_m = min(ahead_m, (edge_m - place_m) / component)
    aircraft.exit_x_m = aircraft.x_m + ahead_m * aircraft.east
    aircraft.exit_y_m = aircraft.y_m + ahead_m * aircraft.north


@subroutine
def fly_manoeuvre(aircraft: Record, flight: Record, time_s: int) -> None:
    """Set the rate of turn and the level for this second."""
    aircraft.turn_rps = 0.0
    if time_s >= aircraft.manoeuvre_s:
        most_rps = aircraft.ground_mps / turn_radius_m(aircraft.ground_mps, flight.bank_tangent)
        aircraft.turn_rps = clamp(aircraft.turn_left_rad, -most_rps, most_rps)
        aircraft.turn_left_rad -= aircraft.turn_rps
        aircraft.cleared_m = aircraft.next_level_m


@subroutine
def resume_manoeuvres(aircraft: Record, time_s: int) -> None:
    """When its next manoeuvre is due, a flight turns onto the track that it had meant to take."""
    if time_s >= aircraft.manoeuvre_s:
        turn_rad = aircraft.next_track_rad - math.atan2(aircraft.east, aircraft.north)
        aircraft.turn_left_rad = (turn_rad + math.pi) % (2 * math.pi) - math.pi
        aircraft.mode = FREE
        aircraft.is_resuming = False


@subroutine
def has_left(aircraft: Record, rules: Record) -> bool:
    """Whether the flight is abeam its fixed exit or, if it has none, outside the sector."""
    if aircraft.has_fixed_exit:
        ahead_m: float = (aircraft.exit_x_m - aircraft.x_m) * aircraft.exit_east
        ahead_m += (aircraft.exit_y_m - aircraft.y_m) * aircraft.exit_north
        return ahead_m <= 0  # type: ignore[no-any-return]
    is_outside: bool = max(abs(aircraft.x_m), abs(aircraft.y_m)) > rules.sector_edge_m
    return is_outside


@subroutine
def count_detour(aircraft: Record) -> None:
    """Add what this second has lost, against flying straight to the exit at its own speed.

    Over a flight, that sums to the distance flown, plus what is left, less the direct distance.
    """
    closing_mps = aircraft.ground_mps
    if aircraft.mode != FREE:
        east, north = unit(aircraft.exit_x_m - aircraft.x_m, aircraft.exit_y_m - aircraft.y_m)
        closing_mps *= east * aircraft.east + north * aircraft.north
    own_tas_mps = aircraft.own_mps * speed_ratio(aircraft.z_m, aircraft.own_mps)
    own_ground_mps = max(aircraft.ground_mps + own_tas_mps - aircraft.tas_mps, 1.0)
    aircraft.extra_m += aircraft.ground_mps - closing_mps
    aircraft.extra_s += 1 - closing_mps / own_ground_mps
