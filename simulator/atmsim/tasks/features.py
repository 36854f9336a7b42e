"""The one question builder: from the picture at each question's time to what a plug-in is given.

`asked` tables have the columns `time_s`, `flight` and `report`, the row of its latest report.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import numpy as np

from atmsim.compiled import Array
from atmsim.geometry.polylines import locate
from atmsim.tasks.columns import Table, take, take_or_missing
from atmsim.tasks.picture import CHANNELS, PLAN_COLUMNS, SO_FAR, Picture
from atmsim.units import DAY, KT

MOTION_COLUMNS = ("x_m", "y_m", "altitude_m", "east_mps", "north_mps", "vertical_rate_mps")
_REPORT_COLUMNS = (
    *MOTION_COLUMNS,
    "groundspeed_mps",
    "track_deg",
    "latitude",
    "longitude",
    "onground",
)
HISTORY_COLUMNS = ("time_s", *_REPORT_COLUMNS)
TEXT_COLUMNS = (*PLAN_COLUMNS, "entry_fix", "weather", "configuration", "crew", "restriction")
_INSTANTS_APART_M = 1e8  # A third coordinate that keeps instants apart in one spatial index.


@dataclass(frozen=True)
class Group:
    """Columns that are worked out together, and the stored table that they need, if any."""

    names: tuple[str, ...]
    build: Callable[[Picture, Table], Table]
    table: str | None = None

    def of_other(self) -> "Group":
        """The same columns for the other flight of a pair."""

        def build(picture: Picture, asked: Table) -> Table:
            other = asked | {"flight": asked["other"], "report": asked["other_report"]}
            return {f"other_{name}": values for name, values in self.build(picture, other).items()}

        return Group(tuple(f"other_{name}" for name in self.names), build, self.table)


def build_columns(
    groups: Collection[Group], picture: Picture, asked: Table, names: Collection[str]
) -> Table:
    columns = {"time_s": asked["time_s"]}
    for group in groups:
        if any(name in names for name in group.names):
            columns |= group.build(picture, asked)
    return columns


def missing_column(name: str, size: int) -> Array:
    return np.full(size, "", object) if name in TEXT_COLUMNS else np.full(size, np.nan)


def _report(picture: Picture, asked: Table) -> Table:
    rows, index = picture.reports.rows, asked["report"]
    age_s = asked["time_s"] - rows["time_s"][index]
    return {name: rows[name][index] for name in _REPORT_COLUMNS} | {"report_age_s": age_s}


def _so_far(picture: Picture, asked: Table) -> Table:
    columns = {name: picture.reports.rows[name][asked["report"]] for name in ("time_s", *SO_FAR)}
    columns["since_first_s"] = columns.pop("time_s") - columns.pop("first_s")
    return columns


def _plan(picture: Picture, asked: Table) -> Table:
    return {name: picture.of_flights(name, asked["flight"]) for name in PLAN_COLUMNS}


def _by_route(picture: Picture, asked: Table) -> Iterator[tuple[Array, Table, Array]]:
    """For each planned route: which questions are about it, its points, and their positions."""
    names, rows = picture.of_flights("planned_route", asked["flight"]), picture.reports.rows
    positions = np.stack([rows["x_m"], rows["y_m"]], axis=1)[asked["report"]]
    for name in set(names) & picture.routes.keys():
        mask = names == name
        yield mask, picture.routes[name], positions[mask]


def _progress(picture: Picture, asked: Table) -> Iterator[tuple[Array, Table, Array, Array]]:
    rows = picture.reports.rows
    velocity = np.stack([rows["east_mps"], rows["north_mps"]], axis=1)[asked["report"]]
    direction = velocity / np.maximum(np.linalg.norm(velocity, axis=1), 1e-9)[:, None]
    for mask, route, positions in _by_route(picture, asked):
        points = np.stack([route["x_m"], route["y_m"]], axis=1)
        yield mask, route, *locate(points, positions, direction[mask])


def route_to_go(picture: Picture, asked: Table) -> Table:
    to_go_m = np.full(len(asked["flight"]), np.nan)
    for mask, _, _, distances_m in _progress(picture, asked):
        to_go_m[mask] = distances_m
    return {"route_to_go_m": to_go_m}


def _field_elevation(picture: Picture, asked: Table) -> Table:
    elevation_m = np.full(len(asked["flight"]), np.nan)
    for mask, route, positions in _by_route(picture, asked):
        if route["is_runway"].any():
            ends = take(route, route["is_runway"])
            away_m = np.hypot(positions[:, :1] - ends["x_m"], positions[:, 1:] - ends["y_m"])
            elevation_m[mask] = ends["altitude_m"][away_m.argmin(axis=1)]
    return {"field_elevation_m": elevation_m}


def _in_force(picture: Picture, table: str, times_s: Array) -> Table:
    rows = picture.conditions[table]
    return take_or_missing(rows, np.searchsorted(rows["timestamp"], times_s, side="right") - 1)


def _weather(picture: Picture, asked: Table) -> Table:
    seen = _in_force(picture, "weather", asked["time_s"])
    return {
        "qnh_hpa": seen["qnh"],
        "wind_speed_mps": seen["wind_speed"] * KT,
        "wind_direction_deg": seen["wind_direction"],
        "visibility_m": seen["visibility"],
        "weather": seen["weather"],
    }


def _operation(picture: Picture, asked: Table) -> Table:
    seen = _in_force(picture, "operations", asked["time_s"])
    return {name: seen[name] for name in OPERATION.names}


def _recorder(picture: Picture, asked: Table) -> Table:
    return picture.recorded(asked["flight"], asked["time_s"])


def _intent(picture: Picture, asked: Table) -> Table:
    """The declared turn: the seconds until it starts, and how much of it is left. Else NaN."""
    if not picture.intents.rows:
        return {name: np.full(len(asked["flight"]), np.nan) for name in INTENT.names}
    rows = picture.intents.latest(asked["flight"], asked["time_s"], DAY)
    turn = take_or_missing(
        {name: picture.intents.rows[name] for name in ("turn_s", "track_deg")}, rows
    )
    left_deg = turn["track_deg"] - picture.reports.rows["track_deg"][asked["report"]]
    return {
        "turn_time_s": np.maximum(turn["turn_s"] - asked["time_s"], 0),
        "turn_deg": (left_deg + 180) % 360 - 180,
    }


INTENT = Group(("turn_time_s", "turn_deg"), _intent, "intents")
REPORT = Group((*_REPORT_COLUMNS, "report_age_s"), _report)
PLAN = Group(PLAN_COLUMNS, _plan)
WEATHER = Group(
    ("qnh_hpa", "wind_speed_mps", "wind_direction_deg", "visibility_m", "weather"),
    _weather,
    "weather",
)
OPERATION = Group(("configuration", "crew", "restriction"), _operation, "operations")
RECORDER = Group(CHANNELS, _recorder, "recorder")
COMMON = (
    REPORT,
    Group(("since_first_s", *SO_FAR[1:]), _so_far),
    PLAN,
    INTENT,
    Group(("route_to_go_m",), route_to_go, "routes"),
    Group(("field_elevation_m",), _field_elevation, "routes"),
    WEATHER,
    OPERATION,
)


def _reports_at(picture: Picture, rows: Array, names: Collection[str] = HISTORY_COLUMNS) -> Table:
    return take_or_missing({name: picture.reports.rows[name] for name in names}, rows)


def history(
    picture: Picture, asked: Table, length: int, step_s: float, names: Collection[str], prefix: str
) -> Table:
    flights, last = picture.reports.rows["flight"], asked[f"{prefix}report"][:, None]
    rows = last + np.arange(1 - length, 1)
    if step_s:
        wanted_s = picture.reports.rows["time_s"][last] + step_s * np.arange(1 - length, 1)
        rows = picture.reports.latest(flights[last], wanted_s, picture.stale_s)
    is_own = (rows >= 0) & (flights[np.maximum(rows, 0)] == flights[rows[:, -1:]])
    return {
        prefix + name: values
        for name, values in _reports_at(picture, np.where(is_own, rows, -1), names).items()
    }


def _instant_points(picture: Picture, rows: Table, instants_s: Array) -> Array:
    """Positions for a spatial index, in which only rows of one instant are near each other."""
    reports, instant = picture.reports.rows, np.searchsorted(instants_s, rows["time_s"])
    x_m, y_m = reports["x_m"][rows["report"]], reports["y_m"][rows["report"]]
    return np.stack([x_m, y_m, instant * _INSTANTS_APART_M], axis=1)


def traffic(picture: Picture, asked: Table, count: int) -> Table:
    from scipy.spatial import KDTree

    instants_s = np.unique(asked["time_s"])
    around = picture.snapshots(instants_s)
    _, nearest = KDTree(_instant_points(picture, around, instants_s)).query(
        _instant_points(picture, asked, instants_s),
        k=count + 1,
        distance_upper_bound=_INSTANTS_APART_M / 2,
    )
    rows = np.append(around["report"], -1)[nearest]
    own_last = np.argsort(rows == asked["report"][:, None], axis=1, kind="stable")
    return _reports_at(picture, np.take_along_axis(rows, own_last, axis=1)[:, :count])


def route_ahead(picture: Picture, asked: Table, length: int) -> Table:
    ahead = {
        name: np.full((len(asked["flight"]), length), np.nan)
        for name in ("x_m", "y_m", "altitude_m")
    }
    for mask, route, next_points, _ in _progress(picture, asked):
        rows = next_points[:, None] + np.arange(length)
        points = take_or_missing(route, np.where(rows < len(route["x_m"]), rows, -1))
        for name, values in ahead.items():
            values[mask] = points[name]
    return ahead
