"""The clearances that a flight can be given, for `World.step`.

Each takes the flight's number. Units are SI, but for headings, which are in degrees from the local
frame's north.

>>> turn = heading(3, 270, turn=LEFT)
>>> CLEARANCE_KINDS[turn.kind], turn.heading_deg
('heading', 270)
"""

import math
from typing import NamedTuple

from atmsim.world.kernels import records
from atmsim.world.kernels.records import CLEARANCE_KINDS, LEFT, NONE, RIGHT, Clearance

__all__ = ["CLEARANCE_KINDS", "LEFT", "RIGHT", "Clearance", "Place"]


class Place(NamedTuple):
    """A point in the local frame. `Airspace.place` gives that of a fix."""

    x_m: float
    y_m: float
    fix: int = NONE


def takeoff(flight: int) -> Clearance:
    """Line up, take off, and follow the route up to the filed level."""
    return Clearance(flight, records.TO_TAKE_OFF)


def level(flight: int, level_m: float, over_m: float = math.nan) -> Clearance:
    """Climb or descend to a level.

    With `over_m`, a descent has the gradient that loses the height over that distance. Easing into
    it and levelling off add about 2 km.
    """
    return Clearance(flight, records.TO_LEVEL, level_m=level_m, distance_m=over_m)


def speed(flight: int, speed_mps: float = math.inf) -> Clearance:
    """Fly a calibrated airspeed, as far as the type can. With none, the crew chooses again."""
    return Clearance(flight, records.TO_SPEED, speed_mps=speed_mps)


def heading(flight: int, heading_deg: float, turn: int = 0) -> Clearance:
    """Fly a heading, and drift with the wind. `turn` is LEFT, RIGHT, or 0 for the shorter way."""
    return Clearance(flight, records.TO_HEADING, heading_deg=heading_deg, turn=turn)


def direct(flight: int, place: Place, turn: int = 0) -> Clearance:
    """Fly straight to a place, and then by the route. A free flight then keeps its heading."""
    return Clearance(
        flight, records.TO_DIRECT, x_m=place.x_m, y_m=place.y_m, fix=place.fix, turn=turn
    )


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
        records.TO_HOLD,
        heading_deg=inbound_deg,
        distance_m=leg_m,
        x_m=place.x_m,
        y_m=place.y_m,
        fix=place.fix,
        turn=turn,
    )


def resume(flight: int) -> Clearance:
    """Go back to the route: from a hold when next over its fix, from a heading at once.

    A free flight goes back to its own manoeuvres.
    """
    return Clearance(flight, records.TO_RESUME)


def approach(flight: int, level_m: float = math.nan) -> Clearance:
    """Capture the localiser and then the glide path, and land.

    With a level, fly the localiser at that level, and wait for a clearance without one.
    """
    return Clearance(flight, records.TO_APPROACH, level_m=level_m)


def land(flight: int) -> Clearance:
    """The tower's clearance. It includes the approach, and a crew that has that does not wait."""
    return Clearance(flight, records.TO_LAND)


def go_around(flight: int) -> Clearance:
    """Break off the approach, and climb straight ahead to the go-around level."""
    return Clearance(flight, records.TO_GO_AROUND)


def runway(flight: int, route: int) -> Clearance:
    """Expect the runway of another route, given by its number, and join that route."""
    return Clearance(flight, records.TO_RUNWAY, route=route)
