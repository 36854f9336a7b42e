"""The columns that tasks share, each worked out from a view of the flights that are asked about."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from atmsim.compiled import Array
from atmsim.geometry.polylines import locate
from atmsim.tasks.columns import Table, select, take, take_or_missing
from atmsim.tasks.flight_view import FlightView
from atmsim.tasks.track_store import PLAN_COLUMNS, RECORDER_CHANNELS
from atmsim.units import KT

POSITION_COLUMNS = ("x_m", "y_m", "altitude_m")
VELOCITY_COLUMNS = ("east_mps", "north_mps", "vertical_rate_mps")
_REPORT_COLUMNS = (
    *POSITION_COLUMNS,
    *VELOCITY_COLUMNS,
    "groundspeed_mps",
    "track_deg",
    "latitude",
    "longitude",
    "onground",
)
HISTORY_COLUMNS = ("time_s", *_REPORT_COLUMNS)
IDENTITY_COLUMNS = ("flight_id", "typecode", "wake")
TRAFFIC_COLUMNS = (*HISTORY_COLUMNS, *IDENTITY_COLUMNS)
_SUMMARY_COLUMNS = ("first_x_m", "first_y_m", "first_altitude_m", "highest_altitude_m")
_OPERATION_COLUMNS = ("configuration", "crew", "restriction")
_TEXT_COLUMNS = (*PLAN_COLUMNS, *_OPERATION_COLUMNS, "entry_fix", "weather", "airport")
_ARRIVAL_STATE = ("x_m", "y_m", "altitude_m", "groundspeed_mps", "track_deg")

SEVERAL_AIRPORTS = "airports"
"""Stands in a source's list of tables if it has several airports. No such table is stored."""


@dataclass(frozen=True)
class ColumnGroup:
    """Columns that are worked out together, and the stored table that they need, if any."""

    own_names: tuple[str, ...]
    build: Callable[[FlightView], Table]
    table: str | None = None
    prefix: str = ""
    """Which flight of a question they describe: `other_` for the second of a pair."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.prefix + name for name in self.own_names)

    def of_other(self) -> "ColumnGroup":
        """The same columns for the other flight of a pair."""
        return replace(self, prefix="other_")


def missing_column(name: str, size: int) -> Array:
    """A column that the source lacks: empty text or NaN."""
    if name.removeprefix("other_") in _TEXT_COLUMNS:
        return np.full(size, "", object)
    return np.full(size, np.nan)


def _report(view: FlightView) -> Table:
    columns = {name: view.report(name) for name in _REPORT_COLUMNS}
    return columns | {"report_age_s": view.times_s - view.report("time_s")}


def _summary(view: FlightView) -> Table:
    columns = {name: view.report(name) for name in _SUMMARY_COLUMNS}
    return columns | {"since_first_s": view.report("time_s") - view.report("first_s")}


def _plan(view: FlightView) -> Table:
    return {name: view.plan(name) for name in PLAN_COLUMNS}


def _by_route(view: FlightView) -> Iterator[tuple[Array, Table, Array]]:
    """For each planned route: a mask of the rows that fly it, its points, and their positions."""
    names = view.plan("planned_route")
    positions_m = np.stack([view.report("x_m"), view.report("y_m")], axis=1)
    for name in set(names) & view.routes.keys():
        is_on_route = names == name
        yield is_on_route, view.routes[name], positions_m[is_on_route]


class _RouteProgress(NamedTuple):
    """How far along one route the flights that planned it have come."""

    is_on_route: Array
    route: Table
    next_points: Array
    to_go_m: Array


def _route_progress(view: FlightView) -> Iterator[_RouteProgress]:
    velocity_mps = np.stack([view.report("east_mps"), view.report("north_mps")], axis=1)
    speed_mps = np.maximum(np.linalg.norm(velocity_mps, axis=1), 1e-9)
    direction = velocity_mps / speed_mps[:, None]
    for is_on_route, route, positions_m in _by_route(view):
        points_m = np.stack([route["x_m"], route["y_m"]], axis=1)
        next_points, to_go_m = locate(points_m, positions_m, direction[is_on_route])
        yield _RouteProgress(is_on_route, route, next_points, to_go_m)


def _route_to_go(view: FlightView) -> Table:
    to_go_m = np.full(len(view), np.nan)
    for progress in _route_progress(view):
        to_go_m[progress.is_on_route] = progress.to_go_m
    return {"route_to_go_m": to_go_m}


def _field_elevation(view: FlightView) -> Table:
    """The elevation of the nearest runway on the planned route, or of one of several airports."""
    if view.all_airports:
        return {"field_elevation_m": view.all_airports.elevation_m[view.airports]}
    elevation_m = np.full(len(view), np.nan)
    for is_on_route, route, positions_m in _by_route(view):
        if route["is_runway"].any():
            runways = take(route, route["is_runway"])
            east_m = positions_m[:, :1] - runways["x_m"]
            north_m = positions_m[:, 1:] - runways["y_m"]
            nearest = np.hypot(east_m, north_m).argmin(axis=1)
            elevation_m[is_on_route] = runways["altitude_m"][nearest]
    return {"field_elevation_m": elevation_m}


def _airport(view: FlightView) -> Table:
    assert view.all_airports
    position = view.airport_position()
    east_m = position["x_m"] - view.report("x_m")
    north_m = position["y_m"] - view.report("y_m")
    return {
        "airport": view.all_airports.names[view.airports],
        "airport_x_m": position["x_m"],
        "airport_y_m": position["y_m"],
        "airport_distance_m": np.hypot(east_m, north_m),
    }


def _weather(view: FlightView) -> Table:
    observed = view.conditions("weather")
    return {
        "qnh_hpa": observed["qnh"],
        "wind_speed_mps": observed["wind_speed"] * KT,
        "wind_direction_deg": observed["wind_direction"],
        "visibility_m": observed["visibility"],
        "weather": observed["weather"],
    }


def _operation(view: FlightView) -> Table:
    return select(view.conditions("operations"), _OPERATION_COLUMNS)


def _intent(view: FlightView) -> Table:
    """The declared turn: the seconds until it starts, and how much of it is left. Else NaN."""
    turn = view.declared_turn()
    left_deg = turn["track_deg"] - view.report("track_deg")
    return {
        "turn_time_s": np.maximum(turn["turn_s"] - view.times_s, 0),
        "turn_deg": (left_deg + 180) % 360 - 180,
    }


REPORT = ColumnGroup((*_REPORT_COLUMNS, "report_age_s"), _report)
SUMMARY = ColumnGroup(("since_first_s", *_SUMMARY_COLUMNS), _summary)
PLAN = ColumnGroup(PLAN_COLUMNS, _plan)
INTENT = ColumnGroup(("turn_time_s", "turn_deg"), _intent, "intents")
ROUTE_TO_GO = ColumnGroup(("route_to_go_m",), _route_to_go, "routes")
FIELD_ELEVATION = ColumnGroup(("field_elevation_m",), _field_elevation, "routes")
AIRPORT = ColumnGroup(
    ("airport", "airport_x_m", "airport_y_m", "airport_distance_m"), _airport, SEVERAL_AIRPORTS
)
WEATHER = ColumnGroup(
    ("qnh_hpa", "wind_speed_mps", "wind_direction_deg", "visibility_m", "weather"),
    _weather,
    "weather",
)
OPERATION = ColumnGroup(_OPERATION_COLUMNS, _operation, "operations")
RECORDER = ColumnGroup(RECORDER_CHANNELS, FlightView.recorder, "recorder")
COMMON = (REPORT, SUMMARY, PLAN, INTENT, ROUTE_TO_GO, FIELD_ELEVATION, AIRPORT, WEATHER, OPERATION)


def no_route(size: int, length: int) -> Table:
    """What `route_ahead` gives for flights without a planned route."""
    return {name: np.full((size, length), np.nan) for name in POSITION_COLUMNS}


def route_ahead(view: FlightView, length: int) -> Table:
    """The next points of each flight's planned route, padded with NaN."""
    ahead = no_route(len(view), length)
    for progress in _route_progress(view):
        rows = progress.next_points[:, None] + np.arange(length)
        rows[rows >= len(progress.route["x_m"])] = -1
        points = take_or_missing(progress.route, rows)
        for name, values in ahead.items():
            values[progress.is_on_route] = points[name]
    return ahead


def recent_arrivals(view: FlightView, count: int) -> Table:
    """The last other flights to have entered, with the present state of those that still fly."""
    columns, is_flying, flying = view.recent_arrivals(count)
    present = {name: flying.report(name) for name in _ARRIVAL_STATE}
    present["report_age_s"] = flying.times_s - flying.report("time_s")
    present |= _route_to_go(flying)
    for name, values in present.items():
        columns[name] = np.full(is_flying.shape, np.nan)
        columns[name][is_flying] = values
    return columns
