"""An aircraft on the runway: the take-off roll, and the flare, braking and turn-off."""

import math

from atmsim.compiled import Record, kernel, subroutine
from atmsim.world.kernels.air import (
    WIND_PERIOD_S,
    Vector,
    clamp,
    ground_speed_mps,
    speed_ratio,
    turned_right,
)
from atmsim.world.kernels.navigation import right_of_centreline_m, to_threshold_m
from atmsim.world.kernels.records import (
    ENDED,
    FLYING,
    GROUND,
    LANDING,
    ROLLING_OUT,
    TAKING_OFF,
    Environment,
)

_LANDING_BEGINS_M = 3.0  # Height above the runway; NASA's DASHlink flights start it at touchdown.
_FLARE_S = 3.5
_FLARE_BRAKING_MPS2 = 0.4
_USUAL_BRAKING_MPS2 = 2.8
_HARDEST_BRAKING_MPS2 = 4.0
TURN_OFF_S = 12.0
TURN_OFF_MPS = 14.0
_TURN_OFF_RPS = math.radians(3.5)


@kernel
def takeoff_run(
    lift_off_mps: float,
    usual_mps2: float,
    elevation_m: float,
    length_m: float,
    direction: Vector,
    wind_mps: Vector,
) -> tuple[float, float]:
    """The ground speed at which an aircraft has its airspeed for lift-off, and its acceleration."""
    tas_mps = lift_off_mps * speed_ratio(elevation_m, lift_off_mps)
    ground_mps = ground_speed_mps(tas_mps, direction[0], direction[1], wind_mps)
    # A short runway takes more thrust.
    return ground_mps, max(usual_mps2, ground_mps**2 / (1.6 * length_m))


@subroutine
def roll_for_takeoff(
    aircraft: Record, flight: Record, environment: Environment, wind_mps: Vector, time_s: int
) -> None:
    """One second of waiting on the runway, or of the roll. It lifts off once it is fast enough."""
    if aircraft.stage != TAKING_OFF:
        return
    tas_mps = flight.lift_off_mps * speed_ratio(aircraft.z_m, flight.lift_off_mps)
    lift_off_mps, acceleration_mps2 = takeoff_run(
        flight.lift_off_mps,
        flight.takeoff_mps2,
        aircraft.z_m,
        environment.runways[flight.departs].length_m,
        (aircraft.east, aircraft.north),
        wind_mps,
    )
    ground_mps = min(aircraft.ground_mps + acceleration_mps2, lift_off_mps)
    rolled_m = (aircraft.ground_mps + ground_mps) / 2
    aircraft.x_m += aircraft.east * rolled_m
    aircraft.y_m += aircraft.north * rolled_m
    aircraft.ground_mps = ground_mps
    aircraft.cas_mps = flight.lift_off_mps * ground_mps / lift_off_mps
    aircraft.tas_mps = tas_mps * ground_mps / lift_off_mps
    if ground_mps == lift_off_mps:
        aircraft.stage = FLYING
        aircraft.onground = False
        aircraft.takeoff_s = time_s + 1
        aircraft.intended_climb_mps = 1.0


@subroutine
def cross_threshold(
    aircraft: Record, flight: Record, environment: Environment, past_m: float, time_s: int
) -> None:
    """Begin the landing of an aircraft that has come this far past the threshold in this second."""
    aircraft.stage = ROLLING_OUT
    aircraft.landing_s = time_s + 1 - min(past_m / aircraft.ground_mps, 0.999)
    occupancy_s = flight.occupancy_s + environment.rain_delay_s[time_s // WIND_PERIOD_S]
    aircraft.end_by_s = aircraft.landing_s + occupancy_s


@subroutine
def roll_out(aircraft: Record, runway: Record, time_s: int) -> None:
    """One second of the flare, the braking or the turn-off, which ends the flight."""
    left_s = aircraft.end_by_s - time_s
    off_track_rad = runway.east * aircraft.north - runway.north * aircraft.east
    off_track_rad -= right_of_centreline_m(aircraft, runway) / 600
    turn_rad = clamp(0.4 * off_track_rad, -0.02, 0.02)
    if not aircraft.onground:
        _flare(aircraft, runway)
        braking_mps2 = _FLARE_BRAKING_MPS2
    elif left_s > TURN_OFF_S:
        braking_mps2 = _braking_mps2(aircraft, runway, left_s - TURN_OFF_S)
    else:
        aircraft.phase = GROUND
        turn_rad = _TURN_OFF_RPS
        braking_mps2 = clamp(aircraft.ground_mps - TURN_OFF_MPS, 0.0, _USUAL_BRAKING_MPS2)
    aircraft.turn_rps = 0.0
    aircraft.east, aircraft.north = turned_right(aircraft.east, aircraft.north, turn_rad)
    aircraft.x_m += aircraft.east * (aircraft.ground_mps - braking_mps2 / 2)
    aircraft.y_m += aircraft.north * (aircraft.ground_mps - braking_mps2 / 2)
    aircraft.ground_mps -= braking_mps2
    aircraft.tas_mps = max(aircraft.tas_mps - braking_mps2, 0.0)
    aircraft.cas_mps = aircraft.tas_mps / speed_ratio(aircraft.z_m, aircraft.cas_mps)
    if left_s <= 1:
        aircraft.stage = ENDED


@subroutine
def _flare(aircraft: Record, runway: Record) -> None:
    height_m = aircraft.z_m - runway.elevation_m
    aircraft.climb_mps = -clamp(height_m / _FLARE_S, 0.8, max(abs(aircraft.climb_mps) + 0.2, 0.8))
    height_m += aircraft.climb_mps
    if height_m <= _LANDING_BEGINS_M:
        aircraft.phase = LANDING
    if height_m <= 0:
        aircraft.onground = True
        aircraft.climb_mps = 0.0
    aircraft.z_m = runway.elevation_m + max(height_m, 0.0)


@subroutine
def _braking_mps2(aircraft: Record, runway: Record, left_s: float) -> float:
    """Enough to reach the turn-off speed in time, and to stop well before the runway's end."""
    ground_mps: float = aircraft.ground_mps
    spare_mps = max(ground_mps - TURN_OFF_MPS, 0.0)
    in_time_mps2 = min(spare_mps / max(left_s, 1.0), _USUAL_BRAKING_MPS2)
    left_m: float = max(0.85 * runway.length_m + to_threshold_m(aircraft, runway), 50.0)
    in_length_mps2 = ground_mps**2 / (2 * left_m)
    return min(max(in_time_mps2, in_length_mps2), _HARDEST_BRAKING_MPS2, max(ground_mps - 5, 0.0))
