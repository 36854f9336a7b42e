"""Find the pairs that come near each other, among many aircraft, in nearly linear time.

Each aircraft flies a straight segment. Two segments can come near only if their midpoints are near,
so the midpoints are sorted into a grid, and each is compared with those of the neighbouring cells.
"""

import math

import numpy as np

from atmsim.compiled import Array, kernel, subroutine
from atmsim.geometry.frame import Floats
from atmsim.geometry.zones import Vector, Zone, add_scaled, closest_on_segment, row_vector

_FEWEST_FOR_A_GRID = 24
_ROW_BITS = 32  # A pair is packed into one integer, so that one sort puts the pairs in order.
_ROW_MASK = 2**_ROW_BITS - 1
_CANDIDATES_AT_ONCE = 4096


def near_pairs(
    zone: Zone,
    instants: Array,
    position_m: Floats,
    travel_m: Floats | None = None,
    within: float = 1,
) -> tuple[Array, Array]:
    """The rows i < j of the same instant that come nearer than `within` zones, sorted by i and j.

    Rows must be in order of `instants`. Each moves straight by its `travel_m`, if that is given.

    >>> position_m = np.array([[0, 0, 9000], [50_000, 0, 9000], [3000, 0, 9100]])
    >>> near_pairs(Zone(9260, 300), np.zeros(3), position_m)
    (array([0]), array([2]))
    """
    position_m = np.require(position_m, np.float64, ["C", "W"])
    travel_m = np.zeros_like(position_m) if travel_m is None else travel_m
    travel_m = np.require(travel_m, np.float64, ["C", "W"])
    # The first row of each instant, and then the number of rows.
    bounds = np.flatnonzero(np.diff(instants, prepend=np.nan, append=np.nan))
    per_m = 1 / zone.semi_axes_m
    packed = _packed_pairs(bounds, position_m, travel_m, per_m, float(within), zone.is_cylinder)
    packed.sort()
    return packed >> _ROW_BITS, packed & _ROW_MASK


@kernel
def _packed_pairs(
    bounds: Array,
    position_m: Floats,
    travel_m: Floats,
    per_m: Floats,
    within: float,
    is_cylinder: bool,
) -> Array:
    # These arrays serve every instant in turn.
    most = 0
    for instant in range(len(bounds) - 1):  # Numba takes seconds to compile np.diff.
        most = max(most, bounds[instant + 1] - bounds[instant])
    starts = np.empty((most, 3))  # In zone units, as are `travels` and `segments`.
    travels = np.empty((most, 3))
    order = np.empty(most, np.int64)
    cells = np.empty(most, np.int64)
    cell_ends = np.empty(4 * most + 32, np.int64)
    segments = np.empty((most, 6))
    candidates = np.empty(most + _CANDIDATES_AT_ONCE, np.int64)

    pairs = np.empty(len(candidates), np.int64)
    found = 0
    for instant in range(len(bounds) - 1):
        first = bounds[instant]
        count = bounds[instant + 1] - first
        for row in range(count):
            for axis in range(3):
                starts[row, axis] = position_m[first + row, axis] * per_m[axis]
                travels[row, axis] = travel_m[first + row, axis] * per_m[axis]
        columns = _sort_into_cells(starts, travels, count, within, order, cells, cell_ends)
        for index in range(count):
            row = order[index]
            for axis in range(3):
                segments[index, axis] = starts[row, axis] + travels[row, axis] * 0.5
                segments[index, 3 + axis] = travels[row, axis]

        index = 0
        while index < count:
            listed = 0
            while index < count and listed < _CANDIDATES_AT_ONCE:
                cell = cells[order[index]]
                # Looking only east and north finds each pair once.
                rest_and_east = (index + 1, cell_ends[cell + 1])
                three_to_north = (cell_ends[cell + columns - 2], cell_ends[cell + columns + 1])
                for low, high in (rest_and_east, three_to_north):
                    listed = _list_candidates(
                        segments, index, low, high, within, candidates, listed
                    )
                index += 1

            if found + listed > len(pairs):
                pairs = _twice_as_long(pairs)
            for candidate in range(listed):
                row = order[candidates[candidate] >> _ROW_BITS]
                other = order[candidates[candidate] & _ROW_MASK]
                offset = add_scaled(row_vector(starts, other), row_vector(starts, row), -1.0)
                travel = add_scaled(row_vector(travels, other), row_vector(travels, row), -1.0)
                squared, _ = closest_on_segment(offset, travel, is_cylinder)
                if squared < within * within:
                    pairs[found] = (
                        ((first + min(row, other)) << _ROW_BITS) + first + max(row, other)
                    )
                    found += 1
    return pairs[:found]


@subroutine
def _list_candidates(
    segments: Floats, own: int, low: int, high: int, within: float, candidates: Array, listed: int
) -> int:
    """Append the pairs of `own` with those of the segments `low` to `high` that may come near it.

    A segment is a midpoint and a travel. Along each axis, two flights come no nearer than their
    midpoints less half of their relative travel. It returns the list's new length.
    """
    x, y, z = row_vector(segments, own)
    east = segments[own, 3]
    north = segments[own, 4]
    up = segments[own, 5]
    # Unsigned indices spare the check for negative ones.
    for other in range(np.uint64(low), np.uint64(high)):
        gap_x = abs(segments[other, 0] - x) - abs(segments[other, 3] - east) / 2
        gap_y = abs(segments[other, 1] - y) - abs(segments[other, 4] - north) / 2
        gap_z = abs(segments[other, 2] - z) - abs(segments[other, 5] - up) / 2
        # Each is written and only a near one is kept, since a branch is often mispredicted.
        candidates[np.uint64(listed)] = (own << _ROW_BITS) + np.int64(other)
        listed += (gap_x < within) & (gap_y < within) & (gap_z < within)
    return listed


@kernel
def _twice_as_long(values: Array) -> Array:
    longer = np.empty(2 * len(values), np.int64)
    for index in range(len(values)):
        longer[index] = values[index]
    return longer


@kernel
def _midpoint(start: Vector, travel: Vector) -> Vector:
    return add_scaled(start, travel, 0.5)


@kernel
def _sort_into_cells(
    starts: Floats,
    travels: Floats,
    count: int,
    within: float,
    order: Array,
    cells: Array,
    cell_ends: Array,
) -> int:
    """Sort the midpoints of the first `count` segments into a grid that has an empty border.

    It fills `order` with the rows cell by cell, `cells` with each row's cell, and `cell_ends` with
    the place in `order` at which each cell ends. It returns the number of the grid's columns.
    """
    west = south = math.inf
    east = north = -math.inf
    longest_squared = 0.0
    for row in range(count):
        x, y, _ = _midpoint(row_vector(starts, row), row_vector(travels, row))
        west = min(west, x)
        east = max(east, x)
        south = min(south, y)
        north = max(north, y)
        longest_squared = max(longest_squared, travels[row, 0] ** 2 + travels[row, 1] ** 2)
    reach = within + math.sqrt(longest_squared)  # Between the midpoints of a near pair.

    # There is about a cell for each aircraft. With few aircraft, one cell holds them all.
    cells_across = math.floor(math.sqrt(count)) if count >= _FEWEST_FOR_A_GRID else 0.5
    extent = max(east - west, north - south)
    cells_per_unit = 1 / max(reach, extent / cells_across)
    columns = int((east - west) * cells_per_unit) + 3
    lines = int((north - south) * cells_per_unit) + 2
    cell_count = columns * lines + 1

    # A counting sort.
    for cell in range(cell_count):
        cell_ends[cell] = 0
    for row in range(count):
        x, y, _ = _midpoint(row_vector(starts, row), row_vector(travels, row))
        line = int((y - south) * cells_per_unit)
        column = int((x - west) * cells_per_unit) + 1
        cells[row] = line * columns + column
        cell_ends[cells[row] + 1] += 1
    for cell in range(1, cell_count):
        cell_ends[cell] += cell_ends[cell - 1]
    for row in range(count):
        order[cell_ends[cells[row]]] = row
        cell_ends[cells[row]] += 1
    return columns
