"""Read the controller's clearances off a plan: each is a change from one sample to the next."""

import math

from atmsim.compiled import Array, Record, kernel
from atmsim.world.kernels import records
from atmsim.world.kernels.records import APPROACH, DIRECT, HOLD, NONE, ON_ROUTE, VECTOR

MOST_A_SAMPLE = 3


@kernel
def listen(rows: Array, size: int, before: Record, after: Record, flight: int, time_s: int) -> int:
    """Add the clearances that lead from `before` to `after`, and return the new size."""
    kind, value = NONE, math.nan
    turned = before.course_east * after.course_east + before.course_north * after.course_north
    if after.mode == VECTOR and (before.mode != VECTOR or turned < 0.9998):
        kind, value = records.TO_HEADING, math.atan2(after.course_east, after.course_north)
    elif after.mode != before.mode:
        if after.mode == DIRECT:
            kind = records.TO_DIRECT
        elif after.mode == HOLD:
            kind = records.TO_HOLD
        elif after.mode == APPROACH:
            kind = records.TO_APPROACH
        elif after.mode == ON_ROUTE and before.mode != DIRECT:
            kind = records.TO_RESUME
    if kind != NONE:
        size = _add(rows, size, flight, time_s, kind, value, after.fix)
    if not math.isnan(after.cleared_m) and not abs(after.cleared_m - before.cleared_m) < 1:
        size = _add(rows, size, flight, time_s, records.TO_LEVEL, after.cleared_m, NONE)
    if after.assigned_mps < before.assigned_mps - 1:
        size = _add(rows, size, flight, time_s, records.TO_SPEED, after.assigned_mps, NONE)
    return size


@kernel
def _add(
    rows: Array, size: int, flight: int, time_s: int, kind: int, value: float, fix: int
) -> int:
    row = rows[size]
    row.flight, row.time_s, row.kind, row.value, row.fix = flight, time_s, kind, value, fix
    return size + 1
