"""The copy of an aircraft that a trial flies, and the clearances that it is given on the way.

Each is written into the draft with the time at which it has to take effect, and the copy accepts it
at once. The crew's reaction time is allowed for later, when the clearance is really issued.
"""

import math
from typing import NamedTuple

from atmsim.compiled import Array, Record, subroutine
from atmsim.world.kernels import navigation
from atmsim.world.kernels.records import (
    NONE,
)


class Model(NamedTuple):
    """The copy of an aircraft that a trial flies, and where its clearances are written."""

    aircraft: Record
    flight: Record
    plan: Record
    trial: Record
    clearances: Array


@subroutine
def blank(clearance: Record, flight: int, kind: int, time_s: int) -> None:
    """Make a CLEARANCE record one of this kind, with no values yet."""
    clearance.flight = flight
    clearance.kind = kind
    clearance.time_s = time_s
    clearance.level_m = clearance.speed_mps = clearance.heading_deg = math.nan
    clearance.distance_m = clearance.x_m = clearance.y_m = math.nan
    clearance.fix = clearance.route = clearance.runway = NONE
    clearance.turn = 0
    clearance.is_steady = False


@subroutine
def new_clearance(model: Model, kind: int, time_s: int) -> Record:
    """The draft's next clearance. Once they are full the last is reused, and the trial fails."""
    clearance = model.clearances[min(model.trial.clearance_count, len(model.clearances) - 1)]
    model.trial.clearance_count += 1
    blank(clearance, model.aircraft.flight, kind, time_s)
    return clearance


@subroutine
def ahead_m(aircraft: Record, point: Record) -> float:
    """How far the end of the leg lies ahead."""
    if navigation.is_bound_for(aircraft, point):
        return navigation.to_target_m(aircraft)
    return navigation.along_m(aircraft, point.x_m, point.y_m, point.east, point.north)
