"""The autopilot's speed and altitude channels.

Both take the length of the step, so that a controller can predict with longer ones than are flown.
"""

import math

from atmsim import noise
from atmsim.compiled import Record, subroutine
from atmsim.units import KT, NM, G
from atmsim.world.kernels.air import cas_of_mach_mps, clamp
from atmsim.world.kernels.navigation import right_of_centreline_m, to_threshold_m
from atmsim.world.kernels.records import (
    APPROACH,
    CLIMB,
    CRUISE,
    DESCENT,
    NONE,
    TAKEOFF,
    Environment,
)

THRESHOLD_CROSSING_M = 15.0
APPROACH_SPEED_FROM_M = 4.5 * NM  # From here crews slow to land, whatever speed was assigned.
SHALLOWEST_DESCENT = math.tan(math.radians(0.9))
STEEPEST_DESCENT = math.tan(math.radians(5.5))
TAKEOFF_ENDS_M = 75.0  # Height above the runway, as on NASA's DASHlink recorder flights.
AT_LEVEL_M = 30.0

_ACCELERATE_ABOVE_M = 450.0
_ACCELERATION_MPS2 = 0.06 * G
_LANDING_DRAG = 1.65  # With gear and flaps, it slows this much faster.
_SLOW_ENOUGH_BY_M = 2000.0
_GO_AROUND_MPS = 210 * KT
_SPEED_TOLERANCE_MPS = 10 * KT
_MACH_MATTERS_ABOVE_M = 6000.0
_SPARE_MACH = 0.02  # Cruise Mach numbers are at least this far under the limit.
_SPEED_LIMIT_NOTICE_M = 400.0
_SPEED_LIMIT_TOLERANCE_MPS = 6 * KT
_REJOIN_MEAN_DESCENT_M = 10_000.0
_BLENDED_SHARE_OF_BAND = 0.4
_FLATTEST_SHARE = 0.3  # Of its rate of descent, which an aircraft keeps while it slows.
_FASTEST_DESCENT_MPS = 15.0
_VERTICAL_MPS2 = 1.0
_DESCENT_MPS2 = 0.5  # An arrival changes its rate of descent more gently.
LEVEL_OFF_MPS2 = 0.3
_IDLE_SLOPE = math.tan(math.radians(4.6))
_LEVEL_CAPTURE_S = 6.0
_LAST_OF_CAPTURE_MPS = 0.3
_LEVEL_FLIGHT_MPS = 0.5


@subroutine
def is_under_speed_limit(aircraft: Record, rules: Record) -> bool:
    """Whether the aircraft is where the speed limit applies, or is about to descend to there."""
    soon_m = aircraft.intended_m
    if aircraft.cleared_m < soon_m:
        soon_m = max(soon_m - _SPEED_LIMIT_NOTICE_M, aircraft.cleared_m)
    is_under: bool = soon_m <= rules.speed_limit_below_m + 1
    return is_under


@subroutine
def speed_habit_mps(flight: Record, speed_mps: float) -> float:
    """How much faster than an assigned speed this crew flies."""
    habit_mps = speed_mps * (flight.speed_factor - 1)
    return clamp(habit_mps, -_SPEED_TOLERANCE_MPS, _SPEED_TOLERANCE_MPS)


@subroutine
def top_speed_mps(aircraft: Record, flight: Record, spare_mach: float) -> float:
    """The highest calibrated airspeed at this altitude, with so much over the cruise Mach."""
    highest_mps: float = flight.highest_mps
    if aircraft.intended_m > _MACH_MATTERS_ABOVE_M:
        return min(highest_mps, cas_of_mach_mps(flight.mach + spare_mach, aircraft.intended_m))
    return highest_mps


@subroutine
def wanted_speed_mps(aircraft: Record, flight: Record, environment: Environment) -> float:
    """The assigned speed, or else the crew's own, within the limits. It leaves out the landing."""
    is_assigned = aircraft.assigned_mps < math.inf
    speed_mps: float = aircraft.own_mps
    if flight.is_free and not is_assigned:
        return speed_mps
    rules = environment.rules[0]
    limit_mps = max(rules.speed_limit_mps, flight.approach_mps)
    is_climbing_out = aircraft.is_going_around or (
        flight.departs != NONE and aircraft.phase != DESCENT
    )
    if is_climbing_out:
        runway = aircraft.lands if aircraft.is_going_around else flight.departs
        if aircraft.intended_m - environment.runways[runway].elevation_m < _ACCELERATE_ABOVE_M:
            slowest_mps: float = max(flight.initial_climb_mps, aircraft.cas_mps)
            return min(slowest_mps, limit_mps)
        speed_mps = flight.climb_mps * flight.speed_factor
        if aircraft.is_going_around:
            speed_mps = min(speed_mps, _GO_AROUND_MPS)
    if is_assigned:
        speed_mps = aircraft.assigned_mps + speed_habit_mps(flight, aircraft.assigned_mps)
        limit_mps = max(limit_mps, aircraft.assigned_mps)  # A controller can lift it.
    elif aircraft.holding:
        speed_mps = min(speed_mps, aircraft.hold_speed_mps)
    if is_under_speed_limit(aircraft, rules):
        speed_mps = min(speed_mps, limit_mps)
    highest_mps = top_speed_mps(aircraft, flight, _SPARE_MACH if is_assigned else 0.0)
    return clamp(speed_mps, flight.approach_mps, highest_mps)


@subroutine
def change_speed(
    aircraft: Record, flight: Record, environment: Environment, wanted_mps: float, step_s: float
) -> float:
    """Change the airspeed toward `wanted_mps`. Return how much that takes off the rate of climb.

    That is negative if it slows: the energy of its speed then keeps it from descending.
    """
    braking_mps2 = flight.braking_mps2 if aircraft.phase == DESCENT else _ACCELERATION_MPS2
    if aircraft.is_cleared_for_approach:
        runway = environment.runways[aircraft.lands]
        ahead_m = to_threshold_m(aircraft, runway)
        to_go_m = ahead_m + abs(right_of_centreline_m(aircraft, runway))
        if ahead_m > 0 or aircraft.mode == APPROACH:
            landing_mps2 = _LANDING_DRAG * flight.braking_mps2
            # The fastest from which it can still slow down in time.
            room_m = max(to_go_m - _SLOW_ENOUGH_BY_M, 0.0)
            fastest_mps = math.sqrt(flight.approach_mps**2 + 1.5 * landing_mps2 * room_m)
            if to_go_m < APPROACH_SPEED_FROM_M:
                fastest_mps = flight.approach_mps + aircraft.approach_error_mps
            if fastest_mps < wanted_mps or to_go_m < APPROACH_SPEED_FROM_M:
                wanted_mps = fastest_mps
                braking_mps2 = landing_mps2
    short_mps = wanted_mps - aircraft.cas_mps
    change_mps = clamp(short_mps, -braking_mps2 * step_s, _ACCELERATION_MPS2 * step_s)
    aircraft.cas_mps += change_mps
    # A large change of speed is traded against height. A correction of 10 kt is not.
    unnoticed_mps = 8.0 if short_mps > 0 else 5.5
    thrust_share = 0.7 * clamp((abs(short_mps - 0.5 * change_mps) - unnoticed_mps) / 4, 0.0, 1.0)
    lost_climb_mps: float = thrust_share * aircraft.tas_mps * change_mps / (G * step_s)
    return lost_climb_mps


@subroutine
def glide_path_m(runway: Record, ahead_m: float) -> float:
    """The altitude of the glide path this far before the threshold."""
    altitude_m: float = runway.elevation_m + THRESHOLD_CROSSING_M + runway.glide_slope * ahead_m
    return altitude_m


@subroutine
def change_altitude(
    aircraft: Record, flight: Record, environment: Environment, lost_climb_mps: float, step_s: float
) -> None:
    """Move the intended altitude toward the cleared level, or down the glide path."""
    to_level_m = aircraft.cleared_m - aircraft.intended_m
    is_descending = to_level_m < 0 and not flight.is_free
    follows_glide_path = aircraft.mode == APPROACH and aircraft.may_follow_glide_path
    if to_level_m == 0 and aircraft.intended_climb_mps == 0 and not follows_glide_path:
        return
    if flight.is_free:
        most_up_mps = most_down_mps = environment.rules[0].free_climb_mps
    else:
        gain_mps = flight.high_climb_rate_mps - flight.low_climb_rate_mps
        most_up_mps = flight.low_climb_rate_mps + gain_mps * min(aircraft.intended_m * 1e-4, 1.3)
        most_up_mps = max(most_up_mps - max(lost_climb_mps, 0.0), 1.5)
        most_down_mps = aircraft.ground_mps * aircraft.descent_slope
        if is_descending:
            if not aircraft.descends_steadily:
                ground_m = environment.rules[0].ground_m
                most_down_mps = _varied_descent_mps(
                    aircraft, flight, ground_m, lost_climb_mps, step_s
                )
            to_level_m = max(to_level_m, _to_speed_limit_m(aircraft, flight, environment.rules[0]))
        most_down_mps = min(most_down_mps, _FASTEST_DESCENT_MPS)
    # A longer step has to look further ahead, to level off as steps of 1 s do.
    lag_s = (step_s - 1) / 2
    wanted_mps = (to_level_m - lag_s * aircraft.intended_climb_mps) / (_LEVEL_CAPTURE_S + lag_s)
    wanted_mps += math.copysign(_LAST_OF_CAPTURE_MPS, to_level_m)
    if is_descending:
        left_m = max(-to_level_m + lag_s * aircraft.intended_climb_mps, 1.0)
        most_down_mps = min(most_down_mps, math.sqrt(2 * LEVEL_OFF_MPS2 * left_m))
    wanted_mps = clamp(wanted_mps, -most_down_mps, most_up_mps) if to_level_m else 0.0
    if follows_glide_path:
        glide_mps = _glide_path_rate_mps(aircraft, environment.runways[aircraft.lands])
        aircraft.is_on_glide_path |= glide_mps < min(wanted_mps, 0.0)
        if aircraft.is_on_glide_path:
            wanted_mps = min(glide_mps, 0.0)

    is_gentle = aircraft.phase == DESCENT and not flight.is_free
    most_change_mps = (_DESCENT_MPS2 if is_gentle else _VERTICAL_MPS2) * step_s
    change_mps = clamp(wanted_mps - aircraft.intended_climb_mps, -most_change_mps, most_change_mps)
    # This is the sum of the steps of 1 s in which the rate would change evenly.
    climbed_m = aircraft.intended_climb_mps * step_s + change_mps * (step_s + 1) / 2
    aircraft.intended_climb_mps += change_mps
    aircraft.intended_m += climbed_m
    if is_descending:
        aircraft.above_mean_m += climbed_m + aircraft.descent_slope * aircraft.ground_mps * step_s
    to_level_m = aircraft.cleared_m - aircraft.intended_m + climbed_m
    is_there = abs(climbed_m) >= abs(to_level_m) and climbed_m * to_level_m >= 0
    if is_there and abs(aircraft.intended_climb_mps) < 2 and not aircraft.is_on_glide_path:
        aircraft.intended_m = aircraft.cleared_m
        aircraft.intended_climb_mps = 0.0
    _update_phase(aircraft, flight, environment)


@subroutine
def _varied_descent_mps(
    aircraft: Record, flight: Record, ground_m: float, lost_climb_mps: float, step_s: float
) -> float:
    """The rate at which a crew descends now: at idle, shallowly, or flattened to slow down.

    Each band of altitude has a gradient of its own, and the crew makes up for what that gains or
    loses. So it depends on the altitude and not on the time, and a controller can foresee it.
    """
    altitude_m = aircraft.intended_m + 0.5 * (step_s - 1) * aircraft.intended_climb_mps
    bands = altitude_m / flight.descent_band_m
    band = math.floor(bands)
    normal = noise.normal(noise.draw(flight.key, noise.DESCENT, band + 100), 0)
    blend = 1 - (bands - band) / _BLENDED_SHARE_OF_BAND
    if blend > 0:
        below = noise.normal(noise.draw(flight.key, noise.DESCENT, band + 99), 0)
        normal += blend * (below - normal)
    # High up the flight computer keeps a steady path. Lower down, crews fly what they are given.
    height_m = altitude_m - ground_m
    log_sd = flight.descent_variation * clamp(2.6 - height_m * (1 / 1500), 0.45, 1.3)
    slope = aircraft.descent_slope * math.exp(log_sd * (normal + log_sd / 2))
    slope += aircraft.above_mean_m * (1 / _REJOIN_MEAN_DESCENT_M)
    steepest = clamp(1.15 * aircraft.descent_slope, _IDLE_SLOPE, STEEPEST_DESCENT)
    rate_mps = aircraft.ground_mps * clamp(slope, 0.5 * SHALLOWEST_DESCENT, steepest)
    flattened_mps: float = max(rate_mps + min(lost_climb_mps, 0.0), _FLATTEST_SHARE * rate_mps)
    return flattened_mps


@subroutine
def _to_speed_limit_m(aircraft: Record, flight: Record, rules: Record) -> float:
    """A crew that is still too fast does not descend under the speed limit's level."""
    allowed_mps = max(rules.speed_limit_mps, flight.approach_mps)
    is_lifted = allowed_mps < aircraft.assigned_mps < math.inf
    is_too_fast = aircraft.cas_mps > allowed_mps + _SPEED_LIMIT_TOLERANCE_MPS
    to_limit_m: float = rules.speed_limit_below_m - aircraft.intended_m
    if is_too_fast and not is_lifted and to_limit_m < 10:
        return min(to_limit_m, 0.0)
    return -math.inf


@subroutine
def _glide_path_rate_mps(aircraft: Record, runway: Record) -> float:
    closing_mps = aircraft.ground_mps * (
        aircraft.east * runway.east + aircraft.north * runway.north
    )
    below_m = glide_path_m(runway, to_threshold_m(aircraft, runway)) - aircraft.intended_m
    rate_mps: float = below_m / _LEVEL_CAPTURE_S - runway.glide_slope * closing_mps
    steepest_mps: float = -aircraft.ground_mps * STEEPEST_DESCENT
    return max(rate_mps, steepest_mps)


@subroutine
def _update_phase(aircraft: Record, flight: Record, environment: Environment) -> None:
    """Level flight before the cruise counts as climb, and after the top of descent as descent."""
    climb_mps = aircraft.intended_climb_mps
    is_at_top = aircraft.intended_m >= aircraft.top_m - AT_LEVEL_M
    if aircraft.phase == TAKEOFF:
        if aircraft.intended_m - environment.runways[flight.departs].elevation_m >= TAKEOFF_ENDS_M:
            aircraft.phase = CLIMB
    elif aircraft.is_going_around:
        if aircraft.intended_m >= max(aircraft.top_m, aircraft.cleared_m) - AT_LEVEL_M:
            aircraft.is_going_around = False
            aircraft.phase = DESCENT
    elif flight.departs == NONE and aircraft.lands == NONE:
        aircraft.phase = CRUISE
        if abs(climb_mps) >= _LEVEL_FLIGHT_MPS:
            aircraft.phase = CLIMB if climb_mps > 0 else DESCENT
    elif aircraft.is_on_glide_path or aircraft.cleared_m < aircraft.intended_m - 3 * AT_LEVEL_M:
        aircraft.phase = DESCENT
    elif aircraft.phase == CLIMB and aircraft.cruises and is_at_top:
        aircraft.phase = CRUISE
