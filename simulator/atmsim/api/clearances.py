"""The clearances that a controller can give.

Each takes the flight's number. Units are SI, but for headings, which are in degrees from the local
frame's north.

>>> turn = heading(3, 270, turn=LEFT)
>>> CLEARANCE_KINDS[turn.kind], turn.heading_deg
('heading', 270)
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from atmsim.compiled import Array
from atmsim.records import record_type

NONE = -1  # In place of an index.
LEFT = -1
RIGHT = 1

CLEARANCE_KINDS = (
    "takeoff", "level", "speed", "heading", "direct", "hold",
    "resume", "approach", "land", "go_around", "runway",
)  # fmt: skip
(
    TO_TAKE_OFF, TO_LEVEL, TO_SPEED, TO_HEADING, TO_DIRECT, TO_HOLD,
    TO_RESUME, TO_APPROACH, TO_LAND, TO_GO_AROUND, TO_RUNWAY,
) = range(len(CLEARANCE_KINDS))  # fmt: skip


class Clearance(NamedTuple):
    """One instruction to one flight. The functions of `atmsim.api.clearances` make each kind."""

    flight: int
    """The flight's number."""
    kind: int
    """The index of its kind in `CLEARANCE_KINDS`."""
    level_m: float = math.nan
    """The level to fly."""
    speed_mps: float = math.nan
    """The calibrated airspeed to fly."""
    heading_deg: float = math.nan
    """The heading to fly, or a hold's inbound course."""
    distance_m: float = math.nan
    """The distance within which to reach the level, or the length of a hold's legs."""
    x_m: float = math.nan
    """The x of the place to fly to, or to hold at."""
    y_m: float = math.nan
    """The y of that place."""
    fix: int = NONE
    """The fix at `x_m` and `y_m`, if that place has a name."""
    turn: int = 0
    """LEFT, RIGHT, or 0 for the shorter way round."""
    is_steady: bool = False
    """A descent is to be flown at one gradient, and not as the crew likes."""
    route: int = NONE
    """The number of a new route. Only the built-in controllers give one."""
    runway: int = NONE
    """The runway's number. The world fills this in, for the record."""
    time_s: int = 0
    """When it is given; a time that has passed means now. The crew acts after its reaction time."""


CLEARANCE = record_type(**Clearance.__annotations__)
_BLANK = np.array([Clearance(NONE, NONE)], CLEARANCE)


def blank(count: int) -> Array:
    """CLEARANCE rows for a kernel to fill in. A controller may return such an array.

    >>> rows = blank(2)
    >>> rows["flight"] = [3, 4]
    >>> rows["kind"] = TO_RESUME
    """
    return _BLANK.repeat(count)


def as_rows(clearances: Sequence[Clearance] | Array) -> Array:
    """A new array of CLEARANCE rows. Raises TypeError for anything but clearances."""
    if isinstance(clearances, np.ndarray) and clearances.dtype == CLEARANCE:
        return clearances.flatten()
    if clearances is None or isinstance(clearances, Clearance):
        given = "None" if clearances is None else "a clearance alone"
        raise TypeError(f"expected a list of clearances, which may be empty, and got {given}")
    listed = list(clearances)
    for each in listed:
        if not isinstance(each, Clearance):
            raise TypeError(f"expected a clearance from atmsim.api.clearances, and got {each!r}")
    return np.array(listed, CLEARANCE)


class Place(NamedTuple):
    """A point in the local frame, and the number of the fix there, if there is one."""

    x_m: float
    """How far east of the reference point it lies."""
    y_m: float
    """How far north of the reference point it lies."""
    fix: int = NONE
    """The number of the fix there. A plug-in leaves it out."""


def level(flight: int, level_m: float, over_m: float = math.nan) -> Clearance:
    """Climb or descend to a level.

    With `over_m`, a descent has the gradient that loses the height over that distance. Easing into
    it and levelling off add about 2 km.
    """
    return Clearance(flight, TO_LEVEL, level_m=level_m, distance_m=over_m)


def speed(flight: int, speed_mps: float = math.inf) -> Clearance:
    """Fly a calibrated airspeed, as far as the type can. With none, the crew chooses again."""
    return Clearance(flight, TO_SPEED, speed_mps=speed_mps)


def heading(flight: int, heading_deg: float, turn: int = 0) -> Clearance:
    """Fly a heading, and drift with the wind. `turn` is LEFT, RIGHT, or 0 for the shorter way."""
    return Clearance(flight, TO_HEADING, heading_deg=heading_deg, turn=turn)


def direct(flight: int, place: Place, turn: int = 0) -> Clearance:
    """Fly straight to a place, and then by the route. A free flight then keeps its heading."""
    return Clearance(flight, TO_DIRECT, x_m=place.x_m, y_m=place.y_m, fix=place.fix, turn=turn)


def hold(
    flight: int,
    place: Place,
    inbound_deg: float = math.nan,
    turn: int = RIGHT,
    leg_m: float = math.nan,
) -> Clearance:
    """Fly to a place, and fly racetracks there until told to resume.

    By default the inbound course is the one on which it arrives, and a leg takes a minute.
    """
    return Clearance(
        flight,
        TO_HOLD,
        heading_deg=inbound_deg,
        distance_m=leg_m,
        x_m=place.x_m,
        y_m=place.y_m,
        fix=place.fix,
        turn=turn,
    )


def resume(flight: int) -> Clearance:
    """Go back to the route: from a hold when next over its fix, from a heading at once.

    A free flight heads for its exit point. The cleared level and speed stay as they are.
    """
    return Clearance(flight, TO_RESUME)


def approach(flight: int, level_m: float = math.nan) -> Clearance:
    """Capture the localiser and then the glide path, and land.

    With a level, fly the localiser at that level, and wait for a clearance without one.
    """
    return Clearance(flight, TO_APPROACH, level_m=level_m)


def go_around(flight: int) -> Clearance:
    """Break off the approach, and climb straight ahead to the go-around level."""
    return Clearance(flight, TO_GO_AROUND)
