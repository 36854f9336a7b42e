"""Where controllers expect storm cells to be, from the last two scans of the weather radar."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from atmsim.api import StormCell
from atmsim.compiled import Array
from atmsim.control.kernels.records import RESTRICTION
from atmsim.records import record_type
from atmsim.units import MINUTE

_HORIZON_S = 40 * MINUTE  # Nobody knows when a cell will die, so it is taken to last this long.
_SLICE_S = 60
# A cell that grew since the last scan is taken to go on for as long as a final approach can take.
_GROWS_FOR_S = 7 * MINUTE
_FULL_MARGIN_AFTER_S = 4 * MINUTE  # A flight that is near the cell needs time to draw away.
_LEAST_MARGIN_M = 500.0
_STRAYING_SHARE = 0.1  # Of the way that a cell is expected to move. It is added to the margin.
_CORNERS = 16
_FASTEST_MPS = 250.0  # These two bound the time at which a flight reaches a point of its route.
_SLOWEST_MPS = 80.0
_PATH_STEP_M = 2000.0

# Where one cell is expected during one slice of time.
_DISC = record_type(
    cell=int, start_s=float, x_m=float, y_m=float, radius_m=float, margin_m=float, top_m=float
)


class StormForecast:
    """Each cell goes on as it moved between two scans. A new one is taken to stand still."""

    def __init__(
        self,
        cells: Sequence[StormCell] = (),
        earlier: Sequence[StormCell] = (),
        margin_m: float = 0.0,
    ) -> None:
        """`earlier` is the scan before `cells`. Plans are to keep `margin_m` off each cell."""
        before = {cell.name: cell for cell in earlier}
        parts = [
            _expected_discs(number, cell, before.get(cell.name, cell), margin_m)
            for number, cell in enumerate(cells)
        ]
        self._discs = np.concatenate([np.zeros(0, _DISC), *parts])
        self._cell_count = len(cells)

    def __bool__(self) -> bool:
        return self._cell_count > 0

    def eased(self, after_s: float) -> "StormForecast":
        """The same forecast with the least margin, and only from a time on."""
        eased = StormForecast()
        eased._cell_count = self._cell_count
        eased._discs = self._discs[self._discs["start_s"] >= after_s]
        eased._discs["margin_m"] = np.minimum(eased._discs["margin_m"], _LEAST_MARGIN_M)
        return eased

    def as_restrictions(self, first_corner: int) -> tuple[Array, Array]:
        """RESTRICTION records for the planner, and their corners, numbered from `first_corner`."""
        discs = self._discs
        outlines = _outlines(discs)
        rows = np.zeros(len(discs), RESTRICTION)
        rows["start_s"] = discs["start_s"]
        rows["end_s"] = discs["start_s"] + _SLICE_S
        rows["bottom_m"] = -math.inf
        rows["top_m"] = discs["top_m"]
        rows["west_m"], rows["south_m"] = outlines.min(axis=1).T
        rows["east_m"], rows["north_m"] = outlines.max(axis=1).T
        rows["first_corner"] = first_corner + (_CORNERS + 1) * np.arange(len(discs))
        rows["end_corner"] = rows["first_corner"] + _CORNERS + 1
        return rows, outlines.reshape(-1, 2)

    def is_near(self, points: Array, times_s: Array, share_of_margin: float) -> Array:
        """Whether each point, at its time, is in a cell or within a share of the margin of one."""
        discs = self._discs
        since_s = times_s[:, None] - discs["start_s"]
        rows, columns = np.nonzero((since_s >= 0) & (since_s < _SLICE_S))
        point = points[rows]
        disc = discs[columns]
        apart_m = np.hypot(point["x_m"] - disc["x_m"], point["y_m"] - disc["y_m"])
        is_hit = apart_m < disc["radius_m"] + share_of_margin * disc["margin_m"]
        is_hit &= point["z_m"] < disc["top_m"]
        return np.bincount(rows[is_hit], minlength=len(points)) > 0

    def covered_until_s(self, ground: shapely.Geometry, time_s: float, within_s: float) -> float:
        """The first time from `time_s` on that ends `within_s` with no cell on this ground."""
        discs = self._discs
        centres = shapely.points(discs["x_m"], discs["y_m"])
        covers = shapely.dwithin(ground, centres, discs["radius_m"] + discs["margin_m"])
        for start_s in np.sort(discs["start_s"][covers]).tolist():
            if start_s <= time_s < start_s + _SLICE_S + within_s:
                time_s = start_s + _SLICE_S + within_s
        return time_s

    def swept(self) -> shapely.Geometry:
        """All the ground that the cells and their margins will pass over."""
        return self._hulls(np.ones(len(self._discs), bool))

    def in_the_way(self, places: Array, now_s: float, spare_s: float) -> shapely.Geometry:
        """The ground that cells sweep while a flight that sets out along `places` could meet them.

        It has `spare_s` more of each cell's way, before and after.
        """
        discs = self._discs
        path = shapely.LineString(places)
        along_m = np.arange(0, path.length + _PATH_STEP_M, _PATH_STEP_M)
        x_m, y_m = shapely.get_coordinates(shapely.line_interpolate_point(path, along_m)).T
        apart_m = np.hypot(x_m[:, None] - discs["x_m"], y_m[:, None] - discs["y_m"])
        meets = apart_m < discs["radius_m"] + discs["margin_m"] + _PATH_STEP_M
        meets &= now_s + along_m[:, None] / _FASTEST_MPS < discs["start_s"] + _SLICE_S
        meets &= now_s + along_m[:, None] / _SLOWEST_MPS + _SLICE_S > discs["start_s"]
        met = discs[meets.any(axis=0)]
        is_same_cell = met["cell"][:, None] == discs["cell"]
        is_then = np.abs(met["start_s"][:, None] - discs["start_s"]) <= spare_s
        return self._hulls((is_same_cell & is_then).any(axis=0))

    def _hulls(self, is_chosen: Array) -> shapely.Geometry:
        """One convex outline for each cell, around those of its discs that are chosen."""
        chosen = self._discs[is_chosen]
        hulls = []
        for cell in np.unique(chosen["cell"]):
            corners = _outlines(chosen[chosen["cell"] == cell]).reshape(-1, 2)
            hulls.append(shapely.LineString(corners).convex_hull)
        return shapely.union_all(hulls)


def _expected_discs(number: int, cell: StormCell, before: StormCell, margin_m: float) -> Array:
    """A disc for each slice of time, which holds the cell all through that slice."""
    between_s = max(cell.time_s - before.time_s, 1)
    east_mps = (cell.x_m - before.x_m) / between_s
    north_mps = (cell.y_m - before.y_m) / between_s
    speed_mps = math.hypot(east_mps, north_mps)
    growth_mps = max(cell.radius_m - before.radius_m, 0.0) / between_s
    ahead_s = np.arange(0, _HORIZON_S, _SLICE_S)
    discs = np.zeros(len(ahead_s), _DISC)
    discs["cell"] = number
    discs["start_s"] = cell.time_s + ahead_s
    discs["x_m"] = cell.x_m + east_mps * (ahead_s + _SLICE_S / 2)
    discs["y_m"] = cell.y_m + north_mps * (ahead_s + _SLICE_S / 2)
    grown_m = growth_mps * np.minimum(ahead_s + _SLICE_S, _GROWS_FOR_S)
    discs["radius_m"] = cell.radius_m + grown_m + speed_mps * _SLICE_S / 2
    ramp_m = np.interp(ahead_s, (0, _FULL_MARGIN_AFTER_S), (_LEAST_MARGIN_M, margin_m))
    discs["margin_m"] = ramp_m + _STRAYING_SHARE * speed_mps * ahead_s
    discs["top_m"] = cell.top_m
    return discs


def _outlines(discs: Array) -> Array:
    """For each disc, a closed ring of corners that encloses it and its margin."""
    angles_rad = np.linspace(0, 2 * math.pi, _CORNERS + 1)
    angles_rad[-1] = 0.0
    reach_m = (discs["radius_m"] + discs["margin_m"]) / math.cos(math.pi / _CORNERS)
    x_m = discs["x_m"][:, None] + reach_m[:, None] * np.cos(angles_rad)
    y_m = discs["y_m"][:, None] + reach_m[:, None] * np.sin(angles_rad)
    return np.stack([x_m, y_m], axis=2)
