"""Keep what a plug-in controller knows of each flight, and check its clearances against that."""

import math

from atmsim.compiled import Array, Record, kernel, subroutine
from atmsim.records import record_type
from atmsim.units import FT
from atmsim.world.kernels import records
from atmsim.world.kernels.air import cas_of_mach_mps, wind_at
from atmsim.world.kernels.checks import problem_of
from atmsim.world.kernels.records import ENDED, NONE

# What is published about a flight's type, and how the controller stands to the flight.
LISTING = record_type(
    approach_mps=float,
    highest_mps=float,
    mach=float,
    ceiling_m=float,
    obeys=bool,
    is_reported=bool,
    next_point=int,  # Of a flight with a route, in the table of all waypoints.
)

REJECTIONS = ("unknown flight", "not to be steered", "outside the envelope", "malformed")
_UNKNOWN, _NOT_STEERED, _OUTSIDE_ENVELOPE, _MALFORMED = range(len(REJECTIONS))

_SPARE_MACH = 0.02
_CLEAN_ABOVE_M = 10_000 * FT  # No flaps are used up here, so the lowest speed is higher.
_CLEAN_OVER_APPROACH = 1.4
_LOWEST_HEIGHT_M = 150.0
_ROUNDING = 1e-6


@kernel
def update_flights(
    reports: Array,
    known: Array,
    listings: Array,
    active: Array,
    aircraft: Array,
    routes: Array,
    waypoints: Array,
    mean_wind: Array,
    ground_m: float,
    shown: Array,
) -> int:
    """Take in the reports, copy the FLIGHT_STATE of each flight to show, and return how many.

    Of an AIRCRAFT record, only what a flight plan would publish may be read here.
    """
    for report in reports:
        _take_report(known[report.flight], report)
        listings[report.flight].is_reported = True
    count = 0
    for number in active:
        listing = listings[number]
        if not listing.is_reported:
            continue
        state = known[number]
        if state.is_free:
            _publish_free_plan(state, aircraft[number])
        else:
            _publish_route(state, listing, aircraft[number], routes, waypoints)
        _publish_envelope(state, listing)
        state.wind_east_mps, state.wind_north_mps = wind_at(mean_wind, 0, state.z_m - ground_m)
        # Flights start nearly in the order of their numbers, so this seldom moves a row.
        place = count
        while place and shown[place - 1].flight > number:
            shown[place] = shown[place - 1]
            place -= 1
        shown[place] = state
        count += 1
    return count


@subroutine
def _take_report(state: Record, report: Record) -> None:
    state.time_s = report.time_s
    state.x_m = report.x_m
    state.y_m = report.y_m
    state.z_m = report.z_m
    state.east_mps = report.east_mps
    state.north_mps = report.north_mps
    state.climb_mps = report.climb_mps
    state.onground = report.onground


@subroutine
def _publish_free_plan(state: Record, aircraft: Record) -> None:
    state.has_fixed_exit = aircraft.has_fixed_exit
    state.exit_x_m = state.next_x_m = aircraft.exit_x_m
    state.exit_y_m = state.next_y_m = aircraft.exit_y_m
    state.planned_cas_mps = aircraft.own_mps
    state.turn_s = math.nan
    state.turn_track_deg = math.nan
    if aircraft.is_turn_declared:
        state.turn_s = aircraft.manoeuvre_s
        state.turn_track_deg = math.degrees(aircraft.next_track_rad) % 360


@subroutine
def _publish_route(
    state: Record, listing: Record, aircraft: Record, routes: Array, waypoints: Array
) -> None:
    last = routes[aircraft.route].last
    index = aircraft.waypoint
    while index < last and _is_past(state, waypoints[index - 1], waypoints[index]):
        index += 1
    listing.next_point = index
    state.has_fixed_exit = True
    state.next_x_m = waypoints[index].x_m
    state.next_y_m = waypoints[index].y_m
    state.exit_x_m = waypoints[last].x_m
    state.exit_y_m = waypoints[last].y_m
    state.planned_level_m = aircraft.top_m
    state.planned_cas_mps = min(aircraft.own_mps, cas_of_mach_mps(listing.mach, aircraft.top_m))


@subroutine
def _is_past(state: Record, before: Record, point: Record) -> bool:
    """Whether the flight was reported beyond the end of the leg from `before` to `point`."""
    east = (point.x_m - state.x_m) * (point.x_m - before.x_m)
    ahead: float = east + (point.y_m - state.y_m) * (point.y_m - before.y_m)
    return ahead <= 0


@subroutine
def _publish_envelope(state: Record, listing: Record) -> None:
    """It always takes in the flight's own plan, which a scenario may put outside its type's."""
    lowest_mps = listing.approach_mps
    if state.z_m > _CLEAN_ABOVE_M:
        lowest_mps *= _CLEAN_OVER_APPROACH
    highest_mps = min(listing.highest_mps, cas_of_mach_mps(listing.mach + _SPARE_MACH, state.z_m))
    state.lowest_cas_mps = min(lowest_mps, state.planned_cas_mps)
    state.highest_cas_mps = max(highest_mps, state.planned_cas_mps)
    state.ceiling_m = listing.ceiling_m
    if state.planned_level_m > listing.ceiling_m:
        state.ceiling_m = state.planned_level_m


@kernel
def accept_clearances(
    clearances: Array,
    time_s: int,
    known: Array,
    listings: Array,
    aircraft: Array,
    routes: Array,
    ground_m: float,
    rejected: Array,
) -> int:
    """Move the good clearances to the front, note them, and return how many there are.

    `rejected` counts the others, for each of REJECTIONS.
    """
    count = 0
    for row in range(len(clearances)):
        clearance = clearances[row]
        number = clearance.flight
        is_known = 0 <= number < len(known) and listings[number].is_reported
        if not is_known or aircraft[number].stage == ENDED:
            rejected[_UNKNOWN] += 1
        elif not listings[number].obeys:
            rejected[_NOT_STEERED] += 1
        elif _is_outside_envelope(clearance, known[number], ground_m):
            rejected[_OUTSIDE_ENVELOPE] += 1
        elif (
            _is_not_tactical(clearance, time_s)
            or problem_of(clearance, aircraft, routes, ground_m) != NONE
        ):
            rejected[_MALFORMED] += 1
        else:
            _note(known[number], clearance, time_s)
            clearance.fix = NONE  # A plug-in does not know the numbers of fixes.
            clearances[count] = clearance
            count += 1
    return count


@subroutine
def _is_outside_envelope(clearance: Record, state: Record, ground_m: float) -> bool:
    if clearance.level_m < ground_m + _LOWEST_HEIGHT_M:
        return True
    if clearance.level_m > state.ceiling_m + _ROUNDING:
        return True
    if clearance.speed_mps < state.lowest_cas_mps - _ROUNDING:
        return True
    is_too_fast: bool = state.highest_cas_mps + _ROUNDING < clearance.speed_mps < math.inf
    return is_too_fast


@subroutine
def _is_not_tactical(clearance: Record, time_s: int) -> bool:
    """Whether it is for a later time, or of a kind that only an airport gives."""
    is_later: bool = clearance.time_s > time_s
    return is_later or clearance.kind in (records.TO_TAKE_OFF, records.TO_LAND, records.TO_RUNWAY)


@subroutine
def _note(state: Record, clearance: Record, time_s: int) -> None:
    kind = clearance.kind
    state.cleared_s = time_s
    state.clearance_count += 1
    if kind == records.TO_HEADING:
        state.cleared_heading_deg = clearance.heading_deg % 360
    elif kind == records.TO_SPEED:
        state.cleared_cas_mps = clearance.speed_mps if clearance.speed_mps < math.inf else math.nan
    elif kind == records.TO_LEVEL:
        state.cleared_level_m = clearance.level_m
    elif kind != records.TO_APPROACH:
        state.cleared_heading_deg = math.nan
