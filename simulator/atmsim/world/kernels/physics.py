"""One second of any flight: dX = u dt + R(θ) Σ dB, and what its instruments feel."""

import math

from atmsim import noise
from atmsim.compiled import Record, kernel
from atmsim.units import G
from atmsim.world.kernels.air import clamp, ground_speed_mps, speed_ratio, turned_right
from atmsim.world.kernels.records import CLIMB, TAKEOFF

_FASTEST_PITCH_RPS = math.radians(2.5)
_INERTIA_S = 15.0  # An aircraft's ground speed takes this long to follow a gust.


@kernel
def move(
    state: Record, flight: Record, rules: Record, wind_east: float, wind_north: float, time_s: int
) -> None:
    bits = noise.draw(flight.key, noise.MOTION, time_s)
    decay = 1 / rules.gust_time_s
    kick_mps = rules.gust_sd_mps * math.sqrt(2 * decay)
    state.gust_east_mps += kick_mps * noise.normal(bits, 0) - decay * state.gust_east_mps
    state.gust_north_mps += kick_mps * noise.normal(bits, 1) - decay * state.gust_north_mps
    state.drift_east_mps += (state.gust_east_mps - state.drift_east_mps) * (1 / _INERTIA_S)
    state.drift_north_mps += (state.gust_north_mps - state.drift_north_mps) * (1 / _INERTIA_S)
    wind_east, wind_north = wind_east + state.drift_east_mps, wind_north + state.drift_north_mps

    east_mps, north_mps = state.east * state.ground_mps, state.north * state.ground_mps
    state.east, state.north = turned_right(state.east, state.north, state.turn_rps)
    tas_mps = state.cas_mps * speed_ratio(state.z_m, state.cas_mps)
    state.ground_mps = ground_speed_mps(tas_mps, state.east, state.north, wind_east, wind_north)
    east_mps = (east_mps + state.east * state.ground_mps) / 2
    north_mps = (north_mps + state.north * state.ground_mps) / 2

    nose_east, nose_north = (east_mps - wind_east) / tas_mps, (north_mps - wind_north) / tas_mps
    along_m = rules.along_noise * noise.normal(bits, 2)
    across_m = rules.across_noise * noise.normal(bits, 3)
    state.x_m += east_mps + along_m * nose_east + across_m * nose_north
    state.y_m += north_mps + along_m * nose_north - across_m * nose_east
    state.z_m += state.climb_mps
    if state.phase != TAKEOFF:
        state.z_m += rules.vertical_noise * noise.normal(bits, 4)


@kernel
def _steady_pitch_rad(state: Record, flight: Record) -> float:
    """The flight path angle plus the angle of attack at which lift carries the weight.

    The wing is a generic one, scaled so that its lift coefficient is 1.5 at approach speed. Flaps
    run out as the speed falls, to half for a climb, and add lift at no angle of attack.
    """
    if state.onground:
        return 0.0
    slowness = flight.approach_mps / state.cas_mps
    bank_tangent = state.turn_rps * state.ground_mps * (1 / G)
    lift = 1.5 * slowness * slowness * (1 + 0.5 * bank_tangent * bank_tangent)
    flaps = clamp((slowness - 0.64) * 3.2, 0.0, 0.5 if state.phase <= CLIMB else 1.0)
    attack_rad = (lift - 0.15 - 0.8 * flaps) * (1 / 5.7)
    pitch_rad: float = attack_rad + state.climb_mps / (
        state.cas_mps * speed_ratio(state.z_m, state.cas_mps)
    )
    return pitch_rad


@kernel
def feel(state: Record, flight: Record, forward_mps2: float, upward_mps2: float) -> None:
    """Update the pitch, and what an accelerometer along the fuselage reads, gravity included."""
    change_rad = _steady_pitch_rad(state, flight) - state.pitch_rad
    state.pitch_rad += clamp(change_rad, -_FASTEST_PITCH_RPS, _FASTEST_PITCH_RPS)
    cosine, sine = turned_right(1.0, 0.0, -state.pitch_rad)
    state.axial_g = (forward_mps2 * cosine + (upward_mps2 + G) * sine) * (1 / G)


@kernel
def record(row: Record, state: Record, time_s: int) -> None:
    row.flight, row.time_s = state.flight, time_s
    row.x_m, row.y_m, row.z_m = state.x_m, state.y_m, state.z_m
    ground_mps = max(state.ground_mps, 1e-6)  # So that a flight at rest keeps its direction.
    row.east_mps, row.north_mps = state.east * ground_mps, state.north * ground_mps
    row.climb_mps, row.cas_mps = state.climb_mps, state.cas_mps
    row.pitch_rad, row.axial_g = state.pitch_rad, state.axial_g
    row.phase, row.holding, row.onground = state.phase, state.holding, state.onground


@kernel
def settle(state: Record, flight: Record) -> None:
    """Start a flight in steady pitch."""
    state.pitch_rad = _steady_pitch_rad(state, flight)
    state.axial_g = math.sin(state.pitch_rad)
