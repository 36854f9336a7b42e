"""Find the pairs that come near each other, among many aircraft, in near linear time."""

import math

import numpy as np

from atmsim.compiled import Array, kernel
from atmsim.geometry.frame import Floats
from atmsim.geometry.zones import Zone, ahead, nearest, vector

_WORTH_A_GRID = 24


def near_pairs(
    zone: Zone,
    instants: Array,
    position_m: Floats,
    travel_m: Floats | None = None,
    within: float = 1,
) -> tuple[Array, Array]:
    """The rows i < j of one instant that come nearer than `within` zones, sorted by i and j.

    Rows are in order of `instants`, and each moves straight by its `travel_m`.
    """
    start = zone.scaled(position_m)
    travel = np.zeros_like(start) if travel_m is None else zone.scaled(travel_m)
    bounds = np.flatnonzero(np.diff(instants, prepend=np.nan, append=np.nan))
    pairs = np.sort(_near_pairs(bounds, start, travel, float(within), zone.is_cylinder))
    return pairs >> 32, pairs & 0xFFFFFFFF


@kernel
def _near_pairs(
    bounds: Array, start: Floats, travel: Floats, within: float, is_cylinder: bool
) -> Array:
    """Two segments can meet only if their middles are near, so each looks in the next cells."""
    most = np.diff(bounds).max() if len(bounds) > 1 else 0
    order = np.empty(most, np.int64)
    cells = np.empty(most, np.int64)
    ends = np.empty(4 * most + 32, np.int64)
    middle, reach_up = np.empty((most, 3)), np.empty(most)
    pairs, found = np.empty(most + 64, np.int64), 0
    for instant in range(len(bounds) - 1):
        first, size = bounds[instant], bounds[instant + 1] - bounds[instant]
        columns, reach = _sort_into_cells(
            start[first:], travel[first:], size, within, order, cells, ends
        )
        for at in range(size):
            row = first + order[at]
            middle[at, 0], middle[at, 1], middle[at, 2] = ahead(
                vector(start, row), vector(travel, row), 0.5
            )
            reach_up[at] = (within + abs(travel[row, 2])) / 2
        for at in range(size):
            if found + size > len(pairs):
                pairs = np.concatenate((pairs, pairs))
            row, cell = first + order[at], cells[order[at]]
            # The rest of this cell with the one to its east, then the three cells to the north.
            for low, high in (
                (at + 1, ends[cell + 1]),
                (ends[cell + columns - 2], ends[cell + columns + 1]),
            ):
                for near in range(low, high):
                    apart = (middle[near, 0] - middle[at, 0]) ** 2 + (
                        middle[near, 1] - middle[at, 1]
                    ) ** 2
                    is_level = abs(middle[near, 2] - middle[at, 2]) < reach_up[near] + reach_up[at]
                    if is_level & (apart < reach * reach):
                        other = first + order[near]
                        offset = ahead(vector(start, other), vector(start, row), -1.0)
                        closing = ahead(vector(travel, other), vector(travel, row), -1.0)
                        if nearest(offset, closing, is_cylinder)[0] < within * within:
                            pairs[found] = (min(row, other) << 32) + max(row, other)
                            found += 1
    return pairs[:found]


@kernel
def _sort_into_cells(
    start: Floats, travel: Floats, size: int, within: float, order: Array, cells: Array, ends: Array
) -> tuple[int, float]:
    """A counting sort of the first `size` segments' middles, on a grid with an empty border.

    Return the grid's width in cells, and how far apart the middles of a near pair can be.
    """
    west, east, south, north, longest = math.inf, -math.inf, math.inf, -math.inf, 0.0
    for row in range(size):
        x, y, _ = ahead(vector(start, row), vector(travel, row), 0.5)
        west, east, south, north = min(west, x), max(east, x), min(south, y), max(north, y)
        longest = max(longest, travel[row, 0] ** 2 + travel[row, 1] ** 2)
    reach = within + math.sqrt(longest)
    across = math.floor(math.sqrt(size)) if size >= _WORTH_A_GRID else 0.5
    per_cell = 1 / max(reach, max(east - west, north - south) / across)
    columns = int((east - west) * per_cell) + 3
    count = columns * (int((north - south) * per_cell) + 2) + 1
    for cell in range(count):
        ends[cell] = 0
    for row in range(size):
        x, y, _ = ahead(vector(start, row), vector(travel, row), 0.5)
        cells[row] = int((y - south) * per_cell) * columns + int((x - west) * per_cell) + 1
        ends[cells[row] + 1] += 1
    for cell in range(1, count):
        ends[cell] += ends[cell - 1]
    for row in range(size):
        order[ends[cells[row]]] = row
        ends[cells[row]] += 1
    return columns, reach
