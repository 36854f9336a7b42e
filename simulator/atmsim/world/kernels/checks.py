"""Whether a clearance makes sense, whoever gives it."""

import math

from atmsim.compiled import Array, Record, kernel, subroutine
from atmsim.world.kernels import records
from atmsim.world.kernels.records import NONE

HIGHEST_LEVEL_M = 16_000

# What can be wrong. `problem_of` returns an index of this, or NONE.
PROBLEMS = (
    "there is no such flight",
    "its kind or its turn is unknown",
    "a level must be above {ground_m:,.0f} m and at most " + f"{HIGHEST_LEVEL_M:,} m",
    "a speed must be positive",
    "its heading is not a number",
    "its place is not a number",
    "a distance must be finite, and not negative",
    "it does not land",
    "its route leads to no runway",
)
_FLIGHT, _KIND, _LEVEL, _SPEED, _HEADING, _PLACE, _DISTANCE, _LANDING, _ROUTE = range(len(PROBLEMS))


@kernel
def first_problem(
    clearances: Array, aircraft: Array, routes: Array, ground_m: float
) -> tuple[int, int]:
    """The row of the first bad clearance and its problem, or NONE for both."""
    for row in range(len(clearances)):
        problem = problem_of(clearances[row], aircraft, routes, ground_m)
        if problem != NONE:
            return row, problem
    return NONE, NONE


@subroutine
def problem_of(clearance: Record, aircraft: Array, routes: Array, ground_m: float) -> int:
    """What is wrong with a CLEARANCE. `aircraft` and `routes` are as the world has them."""
    kind = clearance.kind
    if not 0 <= clearance.flight < len(aircraft):
        return _FLIGHT
    if not 0 <= kind <= records.TO_RUNWAY or abs(clearance.turn) > 1:
        return _KIND
    needs_level = kind == records.TO_LEVEL or not math.isnan(clearance.level_m)
    if needs_level and not ground_m < clearance.level_m <= HIGHEST_LEVEL_M:
        return _LEVEL
    if kind == records.TO_SPEED and not clearance.speed_mps > 0:
        return _SPEED
    if kind == records.TO_HEADING and not math.isfinite(clearance.heading_deg):
        return _HEADING
    if math.isinf(clearance.heading_deg):
        return _HEADING
    needs_place = kind in (records.TO_DIRECT, records.TO_HOLD)
    if needs_place and not math.isfinite(clearance.x_m + clearance.y_m):
        return _PLACE
    if clearance.distance_m < 0 or math.isinf(clearance.distance_m):
        return _DISTANCE
    if kind >= records.TO_APPROACH and aircraft[clearance.flight].lands == NONE:
        return _LANDING
    is_route = 0 <= clearance.route < len(routes) and routes[clearance.route].lands != NONE
    if kind == records.TO_RUNWAY and not is_route:
        return _ROUTE
    return NONE
