"""Free flight: straight legs, turns and level changes, with no guidance back to a path."""

import math

import numpy as np

from atmsim import noise
from atmsim.compiled import Array, Record, kernel
from atmsim.world.kernels import physics
from atmsim.world.kernels.air import clamp, ground_speed_mps, speed_ratio, wind_at
from atmsim.world.kernels.paths import turn_radius_m
from atmsim.world.kernels.records import CLIMB, CRUISE, DESCENT, ENDED, FLYING, FreeSetting

_LEVEL_CAPTURE_S, _VERTICAL_MPS2 = 6.0, 1.0
_LEG, _TURN, _DECLARED, _LEVEL, _FIRST_LEG = range(5)  # The draws of one manoeuvre.
_LEVEL_WITHIN_MPS = 0.5


@kernel
def fly_freely(
    setting: FreeSetting, active: Array, start_s: int, end_s: int, truth: Array, intents: Array
) -> tuple[int, int]:
    """Record and move the `active` flights through [start_s, end_s). Return the rows written."""
    sector = setting.sector[0]
    rules = setting.rules[0]
    states = setting.states
    courses = setting.courses
    flights = setting.flights
    wind, rows, declared = setting.wind, 0, 0
    for time_s in range(start_s, end_s):
        for number in active:
            state, course, flight = states[number], courses[number], flights[number]
            if state.stage == ENDED:
                continue
            wind_east, wind_north = wind_at(wind, time_s, state.z_m - rules.ground_m)
            is_new = state.stage != FLYING
            if is_new:
                _place(state, course, flight, number, wind_east, wind_north)
            if is_new or (time_s >= course.manoeuvre_s and course.turn_left_rad == 0):
                _draw_manoeuvre(state, course, flight, sector, time_s, is_new, intents[declared])
                declared += 1
            physics.record(truth[rows], state, time_s)
            rows += 1
            ground_mps, climb_mps = state.ground_mps, state.climb_mps
            _steer(state, course, flight, sector, time_s)
            physics.move(state, flight, rules, wind_east, wind_north, time_s)
            physics.feel(state, flight, state.ground_mps - ground_mps, state.climb_mps - climb_mps)
            has_left = max(abs(state.x_m), abs(state.y_m)) > sector.edge_m
            if has_left or time_s + 1 >= course.end_s:
                state.stage, flight.end_s = ENDED, time_s
    return rows, declared


@kernel
def _place(
    state: Record, course: Record, flight: Record, number: int, wind_east: float, wind_north: float
) -> None:
    state.flight, state.stage, state.phase = number, FLYING, CRUISE
    state.x_m, state.y_m, state.z_m = course.x_m, course.y_m, course.level_m
    state.east, state.north = math.sin(course.track_rad), math.cos(course.track_rad)
    state.cas_mps = course.tas_mps
    for _ in range(6):
        state.cas_mps = course.tas_mps / speed_ratio(state.z_m, state.cas_mps)
    state.ground_mps = ground_speed_mps(
        course.tas_mps, state.east, state.north, wind_east, wind_north
    )
    course.flown_level_m = course.next_level_m = course.level_m
    physics.settle(state, flight)


@kernel
def _uniform(flight: Record, course: Record, which: int) -> float:
    return noise.uniform(noise.draw(flight.key, noise.MANOEUVRE, 8 * course.manoeuvres + which))


@kernel
def _draw_manoeuvre(
    state: Record,
    course: Record,
    flight: Record,
    sector: Record,
    time_s: int,
    is_new: bool,
    intent: Record,
) -> None:
    """Choose the next manoeuvre once the last turn is over, and publish its turn or nothing."""
    course.manoeuvres += 1
    course.level_m = course.next_level_m
    leg_s = sector.shortest_leg_s + sector.leg_spread_s * _uniform(flight, course, _LEG)
    if is_new:
        leg_s *= _uniform(flight, course, _FIRST_LEG)  # It appears partway along a leg.
    course.manoeuvre_s = time_s + 1 + np.floor(leg_s) if sector.shortest_leg_s else math.inf
    course.turn_left_rad = sector.widest_turn_rad * (2 * _uniform(flight, course, _TURN) - 1)
    draw = 2 * _uniform(flight, course, _LEVEL) - 1
    level_m = course.level_m + math.copysign(sector.level_change_m, draw)
    if (
        abs(draw) < sector.level_change_share
        and sector.lowest_m - 1 < level_m < sector.highest_m + 1
    ):
        course.next_level_m = level_m
    intent.flight, intent.time_s, intent.turn_s = state.flight, time_s, math.nan
    intent.track_rad = math.nan
    if _uniform(flight, course, _DECLARED) < sector.declared_share and course.turn_left_rad != 0:
        intent.turn_s = course.manoeuvre_s
        intent.track_rad = math.atan2(state.east, state.north) + course.turn_left_rad
    intent.x_m, intent.y_m = state.x_m, state.y_m


@kernel
def _steer(state: Record, course: Record, flight: Record, sector: Record, time_s: int) -> None:
    state.turn_rps = 0.0
    if time_s >= course.manoeuvre_s:
        most_rps = state.ground_mps / turn_radius_m(state.ground_mps, flight.bank_tangent)
        state.turn_rps = clamp(course.turn_left_rad, -most_rps, most_rps)
        course.turn_left_rad -= state.turn_rps
        course.level_m = course.next_level_m
    # The level flown leaves out the noise, which therefore adds up as Σ²t in height too.
    left_m = course.level_m - course.flown_level_m
    if left_m != 0 or state.climb_mps != 0:
        wanted_mps = clamp(left_m / _LEVEL_CAPTURE_S, -sector.climb_mps, sector.climb_mps)
        state.climb_mps += clamp(wanted_mps - state.climb_mps, -_VERTICAL_MPS2, _VERTICAL_MPS2)
        course.flown_level_m += state.climb_mps
        if abs(left_m) < 0.1:
            course.flown_level_m, state.climb_mps = course.level_m, 0.0
        state.phase = (
            CRUISE if abs(state.climb_mps) < _LEVEL_WITHIN_MPS else CLIMB if left_m > 0 else DESCENT
        )
