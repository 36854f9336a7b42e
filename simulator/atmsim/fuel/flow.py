"""The fuel flow of an aircraft at one moment. All values are SI.

The thrust follows from the drag, the climb and the acceleration. With a clean wing the flow is that
of OpenAP's `FuelFlow.enroute`, but never under the engines' idle flow. OpenAP's curves go with its
clean drag, and would overcharge the drag of flaps and gear. So with those out, the flow is also at
least what ICAO's engine tests give for the whole thrust.
"""

import math

import numpy as np

from atmsim.api.airspeeds import GAS_CONSTANT, LAPSE_K_PER_M, SEA_LEVEL_K, TROPOPAUSE_M
from atmsim.compiled import Record, kernel, subroutine
from atmsim.records import record_type
from atmsim.units import FT, G

CO2_PER_FUEL = 3.16
"""The kilograms of CO2 from one of jet fuel, as in ICAO's carbon calculator."""

_LOWEST_SHARE = -0.1
_SHARE_STEP = 0.005
_CURVE_POINTS = 281
CURVE_THRUST_SHARES = _LOWEST_SHARE + _SHARE_STEP * np.arange(_CURVE_POINTS)

# An aircraft type. Thrusts and flows are those of all its engines together.
MODEL = record_type(
    highest_mass_kg=float,  # At take-off.
    landing_mass_kg=float,  # A usual one.
    empty_mass_kg=float,
    approach_mps=float,  # The calibrated airspeed on final, at that landing mass.
    wing_area_m2=float,
    zero_lift_drag=float,  # This and the next are the coefficients of the clean drag polar.
    induced_drag=float,
    full_thrust_n=float,
    certified_kg_s=(float, 4),  # In ICAO's tests: at idle, approach, climb-out and take-off.
    curve_thrust_n=float,  # The thrust of which CURVE_THRUST_SHARES are shares.
    curve_kg_s=(float, _CURVE_POINTS),
    propeller_kg_per_j=float,  # A turboprop's fuel for its work, in place of a curve. Else 0.
    cruise_kg_per_m=float,
)

# What an aircraft is doing at one moment.
STATE = record_type(
    mass_kg=float,
    altitude_m=float,
    height_m=float,  # Above the airport.
    cas_mps=float,
    tas_mps=float,
    climb_mps=float,
    forward_mps2=float,  # How fast its true airspeed grows.
    sideways_mps2=float,  # Its acceleration in a turn.
    onground=bool,
)

# The thrust in ICAO's four tests, and what bleed air adds to each flow on an aircraft (from
# Boeing's fuel flow method 2).
_CERTIFIED_SHARES = (0.07, 0.30, 0.85, 1.0)
_INSTALLATION = (1.100, 1.020, 1.013, 1.010)

# Flaps and gear follow the standard approach of the A320 in the ANP database (ECAC Doc 29).
# Speeds are multiples of the approach speed, and drags are shares of the lift.
_FIRST_FLAPS_SPEED = 1.49
_FIRST_FLAPS_DRAG = 0.059
_APPROACH_FLAPS_SPEED = 1.37
_APPROACH_FLAPS_DRAG = 0.067
_GEAR_SPEED = 1.29
_GEAR_HEIGHT_M = 2613 * FT
_GEAR_DRAG = 0.096
_LANDING_FLAPS_SPEED = 1.06
_LANDING_FLAPS_DRAG = 0.121
_STABLE_HEIGHT_M = 1000 * FT  # Below this, crews must be ready to land, whatever their speed.
_DESCENDING_MPS = -0.5
_HIGHEST_FLAPS_M = 20_000 * FT  # The limit of airliners, which cruise as slowly as this when heavy.

_TAKEOFF_ROLL_MPS2 = 0.5
_SEA_LEVEL_DENSITY = 1.225
_SEA_LEVEL_SOUND_MPS = 340.3


@kernel
def air_density(altitude_m: float) -> float:
    """The density of the standard atmosphere, in kg/m³."""
    kelvin = SEA_LEVEL_K - LAPSE_K_PER_M * min(altitude_m, TROPOPAUSE_M)
    exponent = (G / GAS_CONSTANT / LAPSE_K_PER_M - 1) * math.log(kelvin / SEA_LEVEL_K)
    exponent -= G * max(altitude_m - TROPOPAUSE_M, 0.0) / (GAS_CONSTANT * kelvin)
    return _SEA_LEVEL_DENSITY * math.exp(exponent)


@kernel
def clean_drag_n(model: Record, lift_n: float, tas_mps: float, density: float) -> float:
    """The drag with flaps and gear up."""
    force_n = 0.5 * density * tas_mps * tas_mps * model.wing_area_m2
    drag_n: float = model.zero_lift_drag * force_n + model.induced_drag * lift_n * lift_n / force_n
    return drag_n


@subroutine
def approach_speed_mps(model: Record, mass_kg: float) -> float:
    """The calibrated airspeed on final at a mass."""
    speed_mps: float = model.approach_mps * math.sqrt(mass_kg / model.landing_mass_kg)
    return speed_mps


@subroutine
def fuel_flow_kg_s(model: Record, state: Record) -> float:
    """The fuel flow of a MODEL in a STATE."""
    idle_kg_s: float = model.certified_kg_s[0]
    takeoff_kg_s: float = model.certified_kg_s[3]
    if state.onground:
        return takeoff_kg_s if state.forward_mps2 > _TAKEOFF_ROLL_MPS2 else idle_kg_s

    lift_n = state.mass_kg * math.sqrt(G * G + state.sideways_mps2 * state.sideways_mps2)
    drag_n = clean_drag_n(model, lift_n, state.tas_mps, air_density(state.altitude_m))
    flaps_drag_n = lift_n * _drag_with_flaps(model, state)
    surplus_n = state.mass_kg * (G * state.climb_mps / state.tas_mps + state.forward_mps2)
    thrust_n = max(drag_n, flaps_drag_n) + surplus_n

    flow_kg_s: float
    if model.propeller_kg_per_j > 0:
        flow_kg_s = min(model.propeller_kg_per_j * thrust_n * state.tas_mps, takeoff_kg_s)
    else:
        flow_kg_s = _curve_kg_s(model, drag_n + surplus_n)
        if flaps_drag_n > 0:
            flow_kg_s = max(flow_kg_s, _certified_kg_s(model, thrust_n, state.tas_mps))
    return max(flow_kg_s, _flight_idle_kg_s(model, state.altitude_m))


@subroutine
def _drag_with_flaps(model: Record, state: Record) -> float:
    """Drag over lift with the flaps and gear that a crew would have out, or 0 if none are."""
    if state.altitude_m > _HIGHEST_FLAPS_M:
        return 0.0
    speed = state.cas_mps / approach_speed_mps(model, state.mass_kg)
    is_landing = state.height_m < _GEAR_HEIGHT_M and state.climb_mps < _DESCENDING_MPS
    if is_landing and speed < _GEAR_SPEED:
        if speed < _LANDING_FLAPS_SPEED or state.height_m < _STABLE_HEIGHT_M:
            return _LANDING_FLAPS_DRAG
        return _GEAR_DRAG
    if speed < _APPROACH_FLAPS_SPEED:
        return _APPROACH_FLAPS_DRAG
    if speed < _FIRST_FLAPS_SPEED:
        return _FIRST_FLAPS_DRAG
    return 0.0


@subroutine
def _curve_kg_s(model: Record, thrust_n: float) -> float:
    """The flow on OpenAP's curve."""
    place = (thrust_n / model.curve_thrust_n - _LOWEST_SHARE) / _SHARE_STEP
    place = min(max(place, 0.0), _CURVE_POINTS - 1.001)
    below = int(place)
    step_kg_s = model.curve_kg_s[below + 1] - model.curve_kg_s[below]
    flow_kg_s: float = model.curve_kg_s[below] + (place - below) * step_kg_s
    return flow_kg_s


@subroutine
def _certified_kg_s(model: Record, thrust_n: float, tas_mps: float) -> float:
    """The flow at low altitude, on straight lines from no thrust through ICAO's four tests."""
    share = thrust_n / model.full_thrust_n
    lower_share = 0.0
    lower_kg_s = 0.0
    flow_kg_s = 0.0
    for mode in range(4):
        upper_share = _CERTIFIED_SHARES[mode]
        upper_kg_s = model.certified_kg_s[mode] * _INSTALLATION[mode]
        part = (share - lower_share) / (upper_share - lower_share)
        flow_kg_s += min(max(part, 0.0), 1.0) * (upper_kg_s - lower_kg_s)
        lower_share = upper_share
        lower_kg_s = upper_kg_s
    # The tests are made at rest. A turbofan's fuel for a thrust goes with 0.4 + 0.45 M (Mattingly).
    mach = tas_mps / _SEA_LEVEL_SOUND_MPS
    return min(flow_kg_s * (0.4 + 0.45 * mach) / 0.4, lower_kg_s)


@subroutine
def _flight_idle_kg_s(model: Record, altitude_m: float) -> float:
    """The least flow in the air. It falls with altitude as in the Poll-Schumann model."""
    altitude = altitude_m / (10_000 * FT)
    share = 1 - 0.178 * altitude + 0.0085 * altitude * altitude
    flow_kg_s: float = model.certified_kg_s[0] * _INSTALLATION[0] * share
    return flow_kg_s
