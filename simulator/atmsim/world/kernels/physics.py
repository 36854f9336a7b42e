"""The random part of flight, R(θ) Σ dB and gusts, and what an aircraft's instruments read."""

import math

import numpy as np

from atmsim import noise
from atmsim.compiled import Record, subroutine
from atmsim.units import G
from atmsim.world.kernels.air import Vector, clamp, local_wind_mps, turned_right, wind_at
from atmsim.world.kernels.records import CLIMB, HEADING, NONE, Environment

_FASTEST_PITCH_RPS = math.radians(2.5)
_INERTIA_S = 15.0  # An aircraft's ground speed takes this long to follow a gust.
# These give the weave of real tracks on straight legs and on final.
_BENDING_ON_A_HEADING = 1.5
_BENDING_ON_A_TRACK = 1.0
_EDDY_TIME_S = 15.0
_SIDEWAYS_SHARE = 0.4  # Of the eddies' upward speed.
_HEAVE_FADES_BELOW_M = 120.0  # So that no eddy carries an arrival into the ground.
_TURBULENCE_FADES_BY_M = 3500.0
_TURBULENCE_ALOFT = 0.3


@subroutine
def forecast_wind(aircraft: Record, environment: Environment, time_s: int) -> Vector:
    """The large-scale wind where the aircraft is, without its gusts."""
    rules = environment.rules[0]
    height_m = aircraft.z_m - rules.ground_m
    east_mps, north_mps = wind_at(environment.wind, time_s, height_m)
    if not rules.has_wind_field:
        return east_mps, north_mps
    local = local_wind_mps(environment.wind_field, time_s, aircraft.x_m, aircraft.y_m, height_m)
    return east_mps + local[0], north_mps + local[1]


@subroutine
def _turbulence(aircraft: Record, rules: Record) -> float:
    """How rough the air is, as a share of what it is near the ground."""
    share = (aircraft.z_m - rules.ground_m) * (1 / _TURBULENCE_FADES_BY_M)
    turbulence: float = max(1 - (1 - _TURBULENCE_ALOFT) * share * share, _TURBULENCE_ALOFT)
    return turbulence


@subroutine
def add_gusts(
    aircraft: Record, flight: Record, rules: Record, bits: np.uint64, wind_mps: Vector
) -> Vector:
    """The wind that moves the aircraft in this second, from the large-scale one and a draw."""
    decay = 1 / rules.gust_time_s
    kick_mps = flight.gust_sd_mps * math.sqrt(2 * decay)
    aircraft.gust_east_mps += kick_mps * noise.normal(bits, 0) - decay * aircraft.gust_east_mps
    aircraft.gust_north_mps += kick_mps * noise.normal(bits, 1) - decay * aircraft.gust_north_mps
    share = 1 / _INERTIA_S
    east_mps = share * (aircraft.gust_east_mps - aircraft.drift_east_mps)
    north_mps = share * (aircraft.gust_north_mps - aircraft.drift_north_mps)
    aircraft.drift_east_mps += east_mps
    aircraft.drift_north_mps += north_mps
    if not flight.is_free:
        # A gust from the side bends the track, until the autopilot has turned into it.
        rightward_mps = east_mps * aircraft.north - north_mps * aircraft.east
        angle_rad = rightward_mps / aircraft.ground_mps
        angle_rad *= _BENDING_ON_A_HEADING if aircraft.mode == HEADING else _BENDING_ON_A_TRACK
        angle_rad *= _turbulence(aircraft, rules)
        aircraft.east, aircraft.north = turned_right(aircraft.east, aircraft.north, angle_rad)
    return wind_mps[0] + aircraft.drift_east_mps, wind_mps[1] + aircraft.drift_north_mps


@subroutine
def add_position_noise(
    aircraft: Record, flight: Record, bits: np.uint64, wind_mps: Vector, is_clear_of_ground: bool
) -> None:
    """Move the aircraft by Σ dB, along its nose, across it and upward."""
    per_tas = 1 / aircraft.tas_mps
    nose_east = (aircraft.east * aircraft.ground_mps - wind_mps[0]) * per_tas
    nose_north = (aircraft.north * aircraft.ground_mps - wind_mps[1]) * per_tas
    along_m = flight.along_noise * noise.normal(bits, 2)
    across_m = flight.across_noise * noise.normal(bits, 3)
    aircraft.x_m += along_m * nose_east + across_m * nose_north
    aircraft.y_m += along_m * nose_north - across_m * nose_east
    if is_clear_of_ground:
        aircraft.z_m += flight.vertical_noise * noise.normal(bits, 4)


@subroutine
def add_eddies(aircraft: Record, flight: Record, environment: Environment, bits: np.uint64) -> None:
    """Carry the aircraft a few metres sideways and up, smoothly."""
    rules = environment.rules[0]
    decay = 1 / _EDDY_TIME_S
    kick_mps = _turbulence(aircraft, rules) ** 2 * flight.eddy_sd_mps * math.sqrt(2 * decay)
    aircraft.sway_mps *= 1 - decay
    aircraft.sway_mps += _SIDEWAYS_SHARE * kick_mps * noise.normal(bits, 3)
    aircraft.heave_mps *= 1 - decay
    aircraft.heave_mps += kick_mps * noise.normal(bits, 4)
    if aircraft.lands != NONE:
        height_m = aircraft.z_m - environment.runways[aircraft.lands].elevation_m
        aircraft.heave_mps *= clamp(height_m / _HEAVE_FADES_BELOW_M, 0.0, 1.0)
    aircraft.x_m += aircraft.sway_mps * aircraft.north
    aircraft.y_m -= aircraft.sway_mps * aircraft.east
    aircraft.z_m += aircraft.heave_mps


@subroutine
def steady_pitch_rad(aircraft: Record, flight: Record) -> float:
    """The flight path angle plus the angle of attack at which lift carries the weight.

    The wing is a generic one, scaled so that its lift coefficient is 1.5 at approach speed. Flaps
    run out as the speed falls, to half for a climb, and add lift at no angle of attack.
    """
    if aircraft.onground:
        return 0.0
    slowness = flight.approach_mps / aircraft.cas_mps
    bank_tangent = aircraft.turn_rps * aircraft.ground_mps * (1 / G)
    lift = 1.5 * slowness * slowness * (1 + 0.5 * bank_tangent * bank_tangent)
    flaps = clamp((slowness - 0.64) * 3.2, 0.0, 0.5 if aircraft.phase <= CLIMB else 1.0)
    attack_rad = (lift - 0.15 - 0.8 * flaps) * (1 / 5.7)
    pitch_rad: float = attack_rad + aircraft.climb_mps / aircraft.tas_mps
    return pitch_rad


@subroutine
def update_instruments(
    aircraft: Record, flight: Record, forward_mps2: float, upward_mps2: float
) -> None:
    """Update the pitch, and what an accelerometer along the fuselage reads, gravity included."""
    change_rad = steady_pitch_rad(aircraft, flight) - aircraft.pitch_rad
    aircraft.pitch_rad += clamp(change_rad, -_FASTEST_PITCH_RPS, _FASTEST_PITCH_RPS)
    # The first terms of the series are enough for an aircraft's pitch.
    square = aircraft.pitch_rad * aircraft.pitch_rad
    sine = aircraft.pitch_rad * (1 - square * (1 / 6))
    cosine = 1 - 0.5 * square
    aircraft.axial_g = (forward_mps2 * cosine + (upward_mps2 + G) * sine) * (1 / G)
