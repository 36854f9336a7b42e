"""The flight kernel, which moves every aircraft, controlled or free, one second at a time."""

import math

from atmsim import noise
from atmsim.compiled import Record, kernel, subroutine
from atmsim.world.kernels import autopilot, free_flight, navigation, physics, placement, records
from atmsim.world.kernels.physics import forecast_wind
from atmsim.world.kernels.records import (
    APPROACH,
    CRUISE,
    DESCENT,
    ENDED,
    FLYING,
    FREE,
    NONE,
    TAKEOFF,
    Environment,
    StateArrays,
)


@kernel
def fly(environment: Environment, state: StateArrays, end_s: int) -> None:
    """Record and move all aircraft until `end_s`. The caller has made room for the records."""
    counts = state.counts[0]
    rules = environment.rules[0]
    while counts.time_s < end_s:
        time_s = counts.time_s
        _start_free_flights(environment, state)
        if counts.pending:
            _deliver_clearances(environment, state)
        remaining = 0
        for place in range(counts.active):
            number = state.active[place]
            aircraft = state.aircraft[number]
            flight = state.flights[number]
            _record(state.truth[counts.truth + place], aircraft, environment, time_s)
            if aircraft.is_resuming:
                free_flight.resume_manoeuvres(aircraft, time_s)
            if flight.is_free and free_flight.needs_manoeuvre(aircraft, time_s):
                intent = state.intents[counts.intents]
                free_flight.draw_manoeuvre(aircraft, flight, rules, time_s, intent)
                counts.intents += 1
            if aircraft.mode == FREE:
                free_flight.fly_manoeuvre(aircraft, flight, time_s)
            _fly_with_noise(aircraft, flight, environment, time_s)
            if flight.is_free:
                if free_flight.has_left(aircraft, rules) or time_s + 1 >= aircraft.end_by_s:
                    aircraft.stage = ENDED
                elif aircraft.has_been_cleared:
                    free_flight.count_detour(aircraft)
            elif aircraft.lands != NONE and math.isnan(aircraft.entry_s):
                _note_entry(aircraft, flight, environment, time_s)
            if aircraft.stage == ENDED:
                aircraft.end_s = time_s
            else:
                state.active[remaining] = number
                remaining += 1
        counts.truth += counts.active
        counts.active = remaining
        counts.time_s += 1


@subroutine
def _start_free_flights(environment: Environment, state: StateArrays) -> None:
    counts = state.counts[0]
    while counts.free_starts < len(state.free_starts):
        start = state.free_starts[counts.free_starts]
        if start.start_s > counts.time_s:
            break
        aircraft = state.aircraft[start.flight]
        placement.place_free(aircraft, state.flights[start.flight], environment, start)
        state.active[counts.active] = start.flight
        counts.active += 1
        counts.free_starts += 1


@subroutine
def _deliver_clearances(environment: Environment, state: StateArrays) -> None:
    """Record the clearances that are given now, and let crews act on those that are due."""
    counts = state.counts[0]
    remaining = 0
    for index in range(counts.pending):
        clearance = state.pending[index]
        aircraft = state.aircraft[clearance.flight]
        flight = state.flights[clearance.flight]
        if aircraft.stage == ENDED:
            continue
        if clearance.time_s == counts.time_s:
            clearance.runway = _runway_of(clearance, aircraft, flight, environment)
            state.issued[counts.issued] = clearance
            counts.issued += 1
        if clearance.time_s + autopilot.reaction_s(flight, clearance.kind) == counts.time_s:
            wind_mps = forecast_wind(aircraft, environment, counts.time_s)
            autopilot.accept(aircraft, flight, environment, clearance, wind_mps)
        else:
            state.pending[remaining] = clearance
            remaining += 1
    counts.pending = remaining


@subroutine
def _runway_of(
    clearance: Record, aircraft: Record, flight: Record, environment: Environment
) -> int:
    runway: int = NONE
    if clearance.kind == records.TO_TAKE_OFF:
        runway = flight.departs
    elif clearance.kind == records.TO_RUNWAY:
        runway = environment.routes[clearance.route].lands
    elif clearance.kind in (records.TO_APPROACH, records.TO_LAND, records.TO_GO_AROUND):
        runway = aircraft.lands
    return runway


@subroutine
def _fly_with_noise(
    aircraft: Record, flight: Record, environment: Environment, time_s: int
) -> None:
    """One second of dX = u dt + R(θ) Σ dB, in which the autopilot sets u."""
    ground_mps = aircraft.ground_mps
    climb_mps = aircraft.climb_mps
    is_flying = aircraft.stage == FLYING
    is_clear_of_ground = aircraft.phase != TAKEOFF
    bits = noise.draw(flight.key, noise.MOTION, time_s)
    wind_mps = forecast_wind(aircraft, environment, time_s)
    if is_flying:
        wind_mps = physics.add_gusts(aircraft, flight, environment.rules[0], bits, wind_mps)
    if aircraft.holding:
        aircraft.holding_s += 1
    autopilot.fly_one_second(aircraft, flight, environment, wind_mps, time_s)
    if is_flying:
        physics.add_position_noise(aircraft, flight, bits, wind_mps, is_clear_of_ground)
        if is_clear_of_ground and not flight.is_free:
            physics.add_eddies(aircraft, flight, environment, bits)
    else:
        aircraft.heave_mps = 0.0
    forward_mps2 = aircraft.ground_mps - ground_mps
    physics.update_instruments(aircraft, flight, forward_mps2, aircraft.climb_mps - climb_mps)


@subroutine
def _note_entry(aircraft: Record, flight: Record, environment: Environment, time_s: int) -> None:
    """An arrival enters when it crosses the line through its entry point, across its route."""
    if not aircraft.awaits_entry:
        # A flight from a runway can be beyond that line long before it comes to its entry.
        last = environment.routes[aircraft.route].last
        is_next = environment.waypoints[min(aircraft.waypoint + 1, last)].inside
        aircraft.awaits_entry = flight.departs == NONE or is_next or aircraft.mode == APPROACH
        return
    ahead_m = navigation.along_m(
        aircraft, flight.entry_x_m, flight.entry_y_m, flight.entry_east, flight.entry_north
    )
    if ahead_m <= aircraft.ground_mps / 2:  # The nearest whole second.
        aircraft.entry_s = time_s + 1


@subroutine
def _cruises_after_step_down(aircraft: Record, environment: Environment) -> bool:
    """Whether a flight that has begun to descend keeps a level that its route gives en route."""
    is_level = aircraft.intended_climb_mps == 0 and not aircraft.holding
    if aircraft.phase != DESCENT or not aircraft.cruises or not is_level:
        return False
    route = environment.routes[aircraft.route]
    for index in range(route.first, min(aircraft.waypoint, route.last)):
        passed = environment.waypoints[index]
        is_before_entry = not environment.waypoints[index + 1].inside
        if is_before_entry and abs(aircraft.intended_m - passed.level_m) < 1:
            return True
    return False


@subroutine
def _record(row: Record, aircraft: Record, environment: Environment, time_s: int) -> None:
    ground_mps = max(aircraft.ground_mps, 1e-6)  # So that a flight at rest keeps its direction.
    row.flight = aircraft.flight
    row.time_s = time_s
    row.x_m = aircraft.x_m
    row.y_m = aircraft.y_m
    row.z_m = aircraft.z_m
    row.east_mps = aircraft.east * ground_mps
    row.north_mps = aircraft.north * ground_mps
    row.climb_mps = aircraft.climb_mps + aircraft.heave_mps
    row.cas_mps = aircraft.cas_mps
    row.pitch_rad = aircraft.pitch_rad
    row.axial_g = aircraft.axial_g
    row.phase = CRUISE if _cruises_after_step_down(aircraft, environment) else aircraft.phase
    row.holding = aircraft.holding
    row.onground = aircraft.onground
