"""From an agent's actions to clearances, for every environment and for a policy as a controller."""

import math

import numpy as np
from gymnasium import spaces

from atmsim.compiled import Array, Record, kernel, subroutine
from atmsim.control.kernels.model import blank
from atmsim.env.observations import place_now
from atmsim.env.settings import AgentSettings
from atmsim.errors import InputError
from atmsim.units import KT
from atmsim.world.kernels.air import clamp
from atmsim.world.kernels.records import CLEARANCE, NONE, TO_DIRECT, TO_HEADING, TO_RESUME, TO_SPEED

TURN, SPEED = range(2)

# As a controller's, so that an action which hardly changes gives no new clearance.
_HEADING_STEP_DEG = 5.0
_SPEED_STEP_MPS = 5 * KT
_SAME_SPEED_MPS = 0.5


def action_space() -> spaces.Box:
    """A turn off the direct course to the goal, and a change from the planned speed."""
    return spaces.Box(-1, 1, (2,), np.float32)


def checked_actions(actions: object, shape: tuple[int, ...], whose: str = "the action") -> Array:
    """A copy as floats. Raises InputError unless they are finite numbers of this shape."""
    try:
        values = np.array(actions, float, order="C")
    except (TypeError, ValueError):
        raise InputError(f"{whose} should be numbers of shape {shape}, not {actions!r}") from None
    if values.shape != shape:
        raise InputError(
            f"{whose} should have the shape {shape}, for a turn and a speed, not {values.shape}"
        )
    if not np.isfinite(values).all():
        raise InputError(f"{whose} should be finite, but holds {values[~np.isfinite(values)][0]}")
    return values


def clearances_for(
    actions: Array, flights: Array, own_rows: Array, times_s: Array, settings: AgentSettings
) -> Array:
    """The CLEARANCE rows for an action of each of `own_rows`. `flights` then shows them in force.

    What is beyond -1 or 1 is clipped. A flight whose `time_s` is NONE gets no clearance.
    """
    rows = np.empty(2 * len(own_rows), CLEARANCE)
    widest_deg = settings.widest_turn_deg
    range_mps = settings.speed_range_kt * KT
    return rows[: _steer(actions, flights, own_rows, times_s, widest_deg, range_mps, rows)]


@kernel
def _steer(
    actions: Array,
    flights: Array,
    own_rows: Array,
    times_s: Array,
    widest_deg: float,
    range_mps: float,
    rows: Array,
) -> int:
    count = 0
    for index in range(len(own_rows)):
        own = flights[own_rows[index]]
        if own.time_s == NONE or own.onground:
            continue
        turn_deg = widest_deg * clamp(actions[index, TURN], -1.0, 1.0)
        if _turns(own, turn_deg, times_s[index], rows[count]):
            count += 1
        change_mps = range_mps * clamp(actions[index, SPEED], -1.0, 1.0)
        if _changes_speed(own, change_mps, times_s[index], rows[count]):
            count += 1
    return count


@subroutine
def _turns(own: Record, turn_deg: float, time_s: int, clearance: Record) -> bool:
    """Fill in a heading, or a return to the goal, unless that is in force."""
    if abs(turn_deg) < _HEADING_STEP_DEG / 2:
        if math.isnan(own.cleared_heading_deg):
            return False
        own.cleared_heading_deg = math.nan
        blank(clearance, own.flight, TO_RESUME if own.is_free else TO_DIRECT, time_s)
        if not own.is_free:
            clearance.x_m = own.next_x_m
            clearance.y_m = own.next_y_m
        return True
    place = place_now(own, time_s)
    course_deg = math.degrees(math.atan2(own.next_x_m - place.real, own.next_y_m - place.imag))
    heading_deg = _HEADING_STEP_DEG * round((course_deg + turn_deg) / _HEADING_STEP_DEG) % 360
    if heading_deg == own.cleared_heading_deg:
        return False
    own.cleared_heading_deg = heading_deg
    blank(clearance, own.flight, TO_HEADING, time_s)
    clearance.heading_deg = heading_deg
    return True


@subroutine
def _changes_speed(own: Record, change_mps: float, time_s: int, clearance: Record) -> bool:
    """Fill in a speed within the type's envelope, or the crew's own, unless that is in force."""
    steps = round(change_mps / _SPEED_STEP_MPS)
    speed_mps = own.planned_cas_mps + steps * _SPEED_STEP_MPS
    speed_mps = clamp(speed_mps, own.lowest_cas_mps, own.highest_cas_mps)
    if steps == 0:
        if math.isnan(own.cleared_cas_mps):
            return False
        own.cleared_cas_mps = math.nan
        speed_mps = math.inf
    elif abs(speed_mps - own.cleared_cas_mps) < _SAME_SPEED_MPS:
        return False
    else:
        own.cleared_cas_mps = speed_mps
    blank(clearance, own.flight, TO_SPEED, time_s)
    clearance.speed_mps = speed_mps
    return True
