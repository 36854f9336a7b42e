"""The controller `enroute.mvp`: the Modified Voltage Potential method, as the baseline."""

import math
from typing import Any, NamedTuple

import numpy as np

from atmsim.api import Situation, clearances, kernel
from atmsim.errors import InputError
from atmsim.units import FT
from atmsim_predictors.enroute.airspeeds import allowed_cas_mps, heading_deg
from atmsim_predictors.enroute.records import LEVEL_FLIGHT_MPS, Array, Record
from atmsim_predictors.settings import Number, OneOf, Settings, Whole, read_settings

SETTINGS: Settings = {
    "lookahead_s": Number(150.0, most=1800),
    "zone": Number(1.05, most=5),
    "margin": Number(1.05, most=5),
    "speed": OneOf((True, False)),
    "period_s": Whole(4, most=60),
}

_LEVEL_TOLERANCE_M = 100 * FT  # Flights on neighbouring levels are apart, although they wander.
_FASTEST_CLOSING_MPS = 700.0
_HEAD_ON_M = 10.0
_SOONEST_S = 1.0
_PARALLEL_COSINE = math.cos(math.radians(30))
_ROW_BITS = 32  # A pair is packed into one integer.


class _Limits(NamedTuple):
    """The zone in which a conflict is detected, the one to steer clear of, and the look-ahead."""

    radius_m: float
    wanted_m: float
    half_height_m: float
    lookahead_s: float


class ModifiedVoltagePotential:
    """Each flight in a conflict moves its closest point of approach out to the edge of the zone.

    The changes of velocity for all its conflicts are summed, and worked out again at each call from
    the latest reports. It resumes once it has passed all those flights. It never changes a level.

    Args:
        lookahead_s: How soon a pair must enter the zone to be in conflict.
        zone: The radius of that zone, as a multiple of the horizontal separation minimum.
        margin: The distance that it steers for, as a multiple of the zone's radius.
        speed: Whether it gives speeds as well as headings.
        period_s: The time between its calls.
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = read_settings(SETTINGS, settings)
        self.period_s = self.settings["period_s"]
        self._passing = np.zeros(0, np.int64)

    def clearances(self, situation: Situation) -> Array:
        if np.isnan(situation.flights["east_mps"]).all():
            raise InputError("it needs a sensor that reports velocities; enroute.planner does not")
        settings = self.settings
        radius_m = float(settings["zone"] * situation.sector.horizontal_minimum_m)
        rows = clearances.blank(2 * len(situation.flights))
        self._passing, count = _resolve(
            situation.flights,
            float(situation.time_s),
            self._passing,
            radius_m,
            radius_m * settings["margin"],
            situation.sector.vertical_minimum_m - _LEVEL_TOLERANCE_M,
            float(settings["lookahead_s"]),
            bool(settings["speed"]),
            rows,
        )
        return rows[:count]


@kernel
def _resolve(
    flights: Array,
    now_s: float,
    passing: Array,
    radius_m: float,
    wanted_m: float,
    half_height_m: float,
    lookahead_s: float,
    gives_speeds: bool,
    rows: Array,
) -> tuple[Array, int]:
    """Fill in clearances. Return the pairs that have yet to pass each other, and the count."""
    limits = _Limits(radius_m, wanted_m, half_height_m, lookahead_s)
    # Places and velocities are complex numbers here: east + i north.
    velocities = np.empty(len(flights), np.complex128)
    places = np.empty(len(flights), np.complex128)
    for row, state in enumerate(flights):
        velocities[row] = complex(state.east_mps, state.north_mps)
        places[row] = complex(state.x_m, state.y_m) + velocities[row] * (now_s - state.time_s)

    changes = np.zeros(len(flights), np.complex128)
    is_avoiding = np.zeros(len(flights), np.bool_)
    pairs = [pair for pair in passing]  # noqa: C416
    reach_m = radius_m + _FASTEST_CLOSING_MPS * lookahead_s
    order = np.argsort(places.real)
    for place, row in enumerate(order):
        for other in order[place + 1 :]:
            offset = places[other] - places[row]
            if not offset.real < reach_m:
                break
            velocity = velocities[other] - velocities[row]
            if not _is_conflict(flights[row], flights[other], offset, velocity, limits):
                continue
            change = _avoidance(offset, velocity, wanted_m)
            changes[row] -= change
            changes[other] += change
            is_avoiding[row] = True
            is_avoiding[other] = True
            first = np.int64(flights[min(row, other)].flight)
            pairs.append((first << _ROW_BITS) + flights[max(row, other)].flight)

    is_busy = is_avoiding.copy()
    still_passing = []
    numbers = flights["flight"]
    for pair in np.unique(np.array(pairs)):
        row = _row_of(numbers, pair >> _ROW_BITS)
        other = _row_of(numbers, pair & (2**_ROW_BITS - 1))
        if row < 0 or other < 0:
            continue
        if _is_passing(places[other] - places[row], velocities[row], velocities[other], limits):
            is_busy[row] = True
            is_busy[other] = True
            still_passing.append(pair)

    count = 0
    for row, state in enumerate(flights):
        if state.is_yours and is_avoiding[row]:
            count += _write_velocity(
                state, velocities[row] + changes[row], gives_speeds, rows[count:]
            )
        elif state.is_yours and not is_busy[row]:
            count += _write_resume(state, rows[count:])
    return np.array(still_passing), count


@kernel
def _row_of(numbers: Array, flight: int) -> int:
    row = int(np.searchsorted(numbers, flight))
    return row if row < len(numbers) and numbers[row] == flight else -1


@kernel
def _dot(one: complex, other: complex) -> float:
    return one.real * other.real + one.imag * other.imag


@kernel
def _is_conflict(
    state: Record, other: Record, offset: complex, velocity: complex, limits: _Limits
) -> bool:
    """Whether the pair enters the zone within the look-ahead, if both fly straight on."""
    speed_m2ps2 = max(_dot(velocity, velocity), 1e-6)
    closest_s = -_dot(offset, velocity) / speed_m2ps2
    miss = offset + velocity * closest_s
    inside_m2 = limits.radius_m**2 - _dot(miss, miss)
    if not inside_m2 > 0 or state.onground or other.onground:
        return False
    half_stay_s = math.sqrt(inside_m2 / speed_m2ps2)
    enters_s = max(closest_s - half_stay_s, 0.0)
    leaves_s = min(closest_s + half_stay_s, limits.lookahead_s)
    height_m = other.z_m - state.z_m
    climb_mps = other.climb_mps - state.climb_mps
    if not abs(climb_mps) > LEVEL_FLIGHT_MPS:
        return enters_s < leaves_s and abs(height_m) < limits.half_height_m
    level_s = -height_m / climb_mps
    half_stay_s = limits.half_height_m / abs(climb_mps)
    overlaps: bool = max(enters_s, level_s - half_stay_s) < min(leaves_s, level_s + half_stay_s)
    return overlaps


@kernel
def _avoidance(offset: complex, velocity: complex, wanted_m: float) -> complex:
    """The change of the relative velocity that takes the pair's path to the edge of the zone."""
    closest_s = -_dot(offset, velocity) / max(_dot(velocity, velocity), 1e-6)
    miss = offset + velocity * closest_s
    distance_m = max(abs(offset), _HEAD_ON_M)
    if abs(miss) < _HEAD_ON_M:
        miss = _HEAD_ON_M * 1j * (offset or 1.0) / distance_m  # Both turn right.
    miss_m = abs(miss)
    if wanted_m < distance_m and miss_m < distance_m:
        # A path to the edge beside the old closest point would still cut the zone. Aim a little
        # further out, so that it is a tangent.
        wanted_m /= math.cos(math.asin(wanted_m / distance_m) - math.asin(miss_m / distance_m))
    return miss / miss_m * (wanted_m - miss_m) / max(abs(closest_s), _SOONEST_S)


@kernel
def _is_passing(
    offset: complex, velocity: complex, other_velocity: complex, limits: _Limits
) -> bool:
    """Whether the pair still closes or is too near. One that flies side by side needs more room."""
    if _dot(offset, other_velocity - velocity) < 0:
        return True
    speeds_m2ps2 = abs(velocity) * abs(other_velocity)
    is_parallel = _dot(velocity, other_velocity) > _PARALLEL_COSINE * speeds_m2ps2
    return abs(offset) < (limits.wanted_m if is_parallel else limits.radius_m)


@kernel
def _write_velocity(state: Record, velocity: complex, gives_speeds: bool, rows: Array) -> int:
    """Fill in the clearances for a velocity over the ground, and return how many there are."""
    rows[0].flight = state.flight
    rows[0].kind = clearances.TO_HEADING
    rows[0].heading_deg = heading_deg(velocity.real, velocity.imag, state)
    if not gives_speeds:
        return 1
    tas_mps = abs(velocity - complex(state.wind_east_mps, state.wind_north_mps))
    rows[1].flight = state.flight
    rows[1].kind = clearances.TO_SPEED
    rows[1].speed_mps = allowed_cas_mps(tas_mps, state)
    return 2


@kernel
def _write_resume(state: Record, rows: Array) -> int:
    """Fill in the clearances that end those in force, and return how many there are."""
    count = 0
    if not math.isnan(state.cleared_heading_deg):
        rows[count].flight = state.flight
        rows[count].kind = clearances.TO_RESUME
        count += 1
    if not math.isnan(state.cleared_cas_mps):
        rows[count].flight = state.flight
        rows[count].kind = clearances.TO_SPEED
        rows[count].speed_mps = math.inf
        count += 1
    return count
