"""The fuel of one recorded flight, from its altitudes and speeds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from atmsim.api.airspeeds import calibrated_airspeed_mps, true_airspeed_mps
from atmsim.compiled import Array, kernel
from atmsim.errors import InputError, unknown
from atmsim.fuel.flow import CO2_PER_FUEL, STATE, fuel_flow_kg_s
from atmsim.fuel.masses import usual_mass_kg
from atmsim.fuel.models import fuel_model
from atmsim.scenario.known_types import known_types
from atmsim.units import DAY, FT, HOUR, KT

LONGEST_GAP_S = 900
"""A gap up to this long is bridged by a straight line. What happened in a longer one is unknown."""

_STEP_S = 2.0
_SMOOTHING_S = 30.0  # Rates are means over this long, so that noise does not pass for thrust.
# These two are multiples of the approach speed.
_SLOWEST_IN_THE_AIR = 0.6
_FASTEST_AT_AN_AIRPORT = 1.3
_ALTITUDES_FT = (-2000, 60_000)
_SPEEDS_KT = (0, 800)


@dataclass(frozen=True)
class FuelEstimate:
    """What `estimate_fuel` found for one flight."""

    fuel_kg: float
    """The fuel that was burnt from the first usable sample to the last."""
    co2_kg: float
    """The CO2 from that fuel."""
    mass_kg: float
    """The mass at the start: the one that was given, or else the one that was assumed."""
    flow_kg_h: Array
    """The fuel flow at each of the times that were given; NaN outside the usable samples."""


def estimate_fuel(
    typecode: str,
    time_s: ArrayLike,
    altitude_ft: ArrayLike,
    *,
    cas_kt: ArrayLike | None = None,
    tas_kt: ArrayLike | None = None,
    groundspeed_kt: ArrayLike | None = None,
    track_deg: ArrayLike | None = None,
    mass_kg: ArrayLike | None = None,
    field_elevation_ft: float | None = None,
) -> FuelEstimate:
    """Estimate the fuel and CO2 of one flight, or of a part of it.

    `typecode` is an ICAO aircraft type. Each other argument has a value for each time, or one for
    all. The times may be uneven and in any order, and values may be NaN.

    Give one speed: the calibrated airspeed, the true one, or the ground speed, which is taken for
    the true airspeed. With `track_deg`, turns cost fuel. A single `mass_kg` is the mass at the
    start, from which the fuel is taken; without any, the type's usual mass is assumed. The gear is
    lowered by the height above `field_elevation_ft`, which by default is the last altitude of a
    flight that ends slowly enough to land.

    >>> hold = estimate_fuel("A320", [0, 600], altitude_ft=8000, cas_kt=220, mass_kg=60_000)
    >>> round(hold.fuel_kg, -1), round(hold.co2_kg, -2)
    (380.0, 1200.0)
    """
    typecode = typecode.strip().upper()
    if typecode not in known_types():
        raise InputError(unknown("aircraft type", typecode, known_types()))
    speeds = {"cas_kt": cas_kt, "tas_kt": tas_kt, "groundspeed_kt": groundspeed_kt}
    given = {name: values for name, values in speeds.items() if values is not None}
    if len(given) != 1:
        raise InputError("give one of cas_kt, tas_kt and groundspeed_kt")
    ((speed_name, speed_kt),) = given.items()

    models = fuel_model(typecode)
    times_s = _as_seconds(time_s)
    altitudes_ft = _checked("altitude_ft", altitude_ft, times_s, _ALTITUDES_FT)
    speeds_kt = _checked(speed_name, speed_kt, times_s, _SPEEDS_KT)
    grid_s = _even_times_s(times_s[np.isfinite(times_s + altitudes_ft + speeds_kt)])
    step_s = grid_s[1] - grid_s[0]

    states = np.zeros(len(grid_s), STATE)
    states["altitude_m"] = _resampled(grid_s, times_s, altitudes_ft) * FT
    speeds_mps = _resampled(grid_s, times_s, speeds_kt) * KT
    if groundspeed_kt is not None:  # It has gusts in it and, if it comes from positions, noise.
        speeds_mps = _mean_rate(grid_s, _running_total(speeds_mps, step_s))
    _add_speeds(states, speeds_mps, cas_kt is not None)
    states["onground"] = states["cas_mps"] < _SLOWEST_IN_THE_AIR * models["approach_mps"]
    states["climb_mps"] = _mean_rate(grid_s, states["altitude_m"])
    states["forward_mps2"] = _mean_rate(grid_s, states["tas_mps"])
    if track_deg is not None:
        tracks_deg = _checked("track_deg", track_deg, times_s, (-360, 360))
        if np.isfinite(times_s + tracks_deg).any():
            tracks_rad = np.radians(_resampled(grid_s, times_s, tracks_deg, period=360))
            states["sideways_mps2"] = states["tas_mps"] * _mean_rate(grid_s, tracks_rad)

    is_slow = states["cas_mps"] < _FASTEST_AT_AN_AIRPORT * models["approach_mps"]
    if field_elevation_ft is not None:
        states["height_m"] = states["altitude_m"] - field_elevation_ft * FT
    elif is_slow[-1]:
        states["height_m"] = states["altitude_m"] - states["altitude_m"][-1]
    else:
        states["height_m"] = np.inf

    if mass_kg is None:
        length_m = states["tas_mps"].sum() * step_s
        states["mass_kg"] = usual_mass_kg(models, is_slow[0], is_slow[-1], length_m).round()
    else:
        limits_kg = mass_limits_kg(typecode)
        masses_kg = _checked(f"mass_kg of the {typecode}", mass_kg, times_s, limits_kg)
        if not np.isfinite(times_s + masses_kg).any():
            raise InputError("mass_kg has no value; leave it out to assume the usual mass")
        states["mass_kg"] = _resampled(grid_s, times_s, masses_kg)
    is_mass_recorded = np.ptp(states["mass_kg"]) > 0

    flows_kg_s = _flows_kg_s(models, states, step_s, is_mass_recorded)
    fuel_kg = float(np.trapezoid(flows_kg_s, grid_s))
    flow_kg_h = HOUR * np.interp(times_s, grid_s, flows_kg_s, left=np.nan, right=np.nan)
    return FuelEstimate(fuel_kg, CO2_PER_FUEL * fuel_kg, float(states["mass_kg"][0]), flow_kg_h)


def mass_limits_kg(typecode: str) -> tuple[float, float]:
    """The least and greatest mass of any version of a type. Pounds and tonnes fall outside."""
    model = fuel_model(typecode)[0]
    return 0.8 * model["empty_mass_kg"], 1.2 * model["highest_mass_kg"]


def _as_seconds(time_s: ArrayLike) -> Array:
    times = np.asarray(time_s)
    if times.ndim != 1 or times.dtype.kind not in "iuf":
        raise InputError("time_s should be an array of seconds, as plain numbers")
    return times.astype(float)


def _checked(name: str, values: ArrayLike, times_s: Array, limits: tuple[float, float]) -> Array:
    """An argument with a value for each time. One out of its limits is likely in another unit."""
    numbers = np.asarray(values, float)
    if numbers.ndim and numbers.shape != times_s.shape:
        raise InputError(f"{name} has {numbers.size} values, for {times_s.size} times")
    low, high = limits
    wrong = numbers[(numbers < low) | (numbers > high)]
    if wrong.size:
        raise InputError(f"{name} should be from {low:,.0f} to {high:,.0f}, not {wrong[0]:,g}")
    return np.broadcast_to(numbers, times_s.shape)


def _even_times_s(usable_s: Array) -> Array:
    """Evenly spaced times, from the first usable sample to the last."""
    usable_s = np.unique(usable_s)
    if len(usable_s) < 2:
        raise InputError("an estimate needs an altitude and a speed at two times or more")
    duration_s = usable_s[-1] - usable_s[0]
    if duration_s > DAY:
        raise InputError(f"the times span {duration_s / HOUR:,.0f} h; give one flight, in seconds")
    gap_s = np.diff(usable_s).max()
    if gap_s > LONGEST_GAP_S:
        raise InputError(f"a gap of {gap_s:,.0f} s is over the limit of {LONGEST_GAP_S} s")
    return np.linspace(usable_s[0], usable_s[-1], int(np.ceil(duration_s / _STEP_S)) + 1)


def _resampled(grid_s: Array, times_s: Array, values: Array, period: float = 0) -> Array:
    """Values at the grid's times, on straight lines between those that are known."""
    known = np.flatnonzero(np.isfinite(times_s + values))
    known = known[np.argsort(times_s[known], kind="stable")]
    ordered = np.unwrap(values[known], period=period) if period else values[known]
    resampled: Array = np.interp(grid_s, times_s[known], ordered)
    return resampled


def _add_speeds(states: Array, speeds_mps: Array, is_calibrated: bool) -> None:
    if is_calibrated:
        states["cas_mps"] = speeds_mps
        states["tas_mps"] = true_airspeed_mps(speeds_mps, states["altitude_m"])
    else:
        states["tas_mps"] = speeds_mps
        states["cas_mps"] = calibrated_airspeed_mps(speeds_mps, states["altitude_m"])


def _running_total(values: Array, step_s: float) -> Array:
    """The integral over time from the start, whose mean rate is a moving average."""
    total: Array = step_s * (np.cumsum(values) - values / 2)
    return total


def _mean_rate(grid_s: Array, values: Array) -> Array:
    """The change a second around each time."""
    before_s = np.maximum(grid_s - _SMOOTHING_S / 2, grid_s[0])
    after_s = np.minimum(grid_s + _SMOOTHING_S / 2, grid_s[-1])
    change = np.interp(after_s, grid_s, values) - np.interp(before_s, grid_s, values)
    rate: Array = change / (after_s - before_s)
    return rate


@kernel
def _flows_kg_s(models: Array, states: Array, step_s: float, is_mass_recorded: bool) -> Array:
    """The flow in each state. A mass that is not recorded falls by the fuel that is burnt."""
    model = models[0]
    flows_kg_s = np.empty(len(states))
    burnt_kg = 0.0
    for index in range(len(states)):
        state = states[index]
        if not is_mass_recorded:
            state.mass_kg = max(state.mass_kg - burnt_kg, 0.8 * model.empty_mass_kg)
        flows_kg_s[index] = fuel_flow_kg_s(model, state)
        burnt_kg += flows_kg_s[index] * step_s
    return flows_kg_s
