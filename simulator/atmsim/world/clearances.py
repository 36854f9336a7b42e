"""All clearances, for `World.step`: those of the API, and those that only an airport gives."""

from atmsim.api.clearances import (
    CLEARANCE_KINDS,
    LEFT,
    RIGHT,
    Clearance,
    Place,
    approach,
    direct,
    go_around,
    heading,
    hold,
    level,
    resume,
    speed,
)
from atmsim.world.kernels import records

__all__ = [
    "CLEARANCE_KINDS", "LEFT", "RIGHT", "Clearance", "Place", "approach", "direct", "go_around",
    "heading", "hold", "land", "level", "resume", "runway", "speed", "takeoff",
]  # fmt: skip


def takeoff(flight: int) -> Clearance:
    """Line up, take off, and follow the route up to the filed level."""
    return Clearance(flight, records.TO_TAKE_OFF)


def land(flight: int) -> Clearance:
    """The tower's clearance. It includes the approach, and a crew that has that does not wait."""
    return Clearance(flight, records.TO_LAND)


def runway(flight: int, route: int) -> Clearance:
    """Expect the runway of another route, given by its number, and join that route."""
    return Clearance(flight, records.TO_RUNWAY, route=route)
