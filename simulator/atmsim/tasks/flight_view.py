"""What is known about some flights, each at its own time.

This is the only reader of the track store that builds what plug-ins see. No method returns
anything from after a row's time, so a column that is built from a view cannot show the future.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from atmsim.compiled import Array
from atmsim.tasks.airports import AirportFrames, Airports
from atmsim.tasks.columns import Table, select, take_or_missing
from atmsim.tasks.ground import TangentPlanes
from atmsim.tasks.track_store import ENTRY_STATE, PLAN_COLUMNS, RECORDER_CHANNELS, TrackStore
from atmsim.units import DAY

_PLANAR_COLUMNS = ("x_m", "y_m", "east_mps", "north_mps")
_INSTANTS_APART_M = 1e8  # A third coordinate that keeps instants apart in one spatial index.

Planes = TangentPlanes | AirportFrames
"""For each row, a map in which its positions are given, in place of the dataset's frame."""


class FlightView:
    """Row i is about flight `flights[i]`, as it is known at `times_s[i]`.

    `reports` has the store's row of each flight's latest report, or -1 if it has none. With
    `planes`, the reported positions and velocities of row i are given in plane i.
    """

    def __init__(
        self,
        store: TrackStore,
        flights: Array,
        times_s: Array,
        reports: Array,
        planes: Planes | None = None,
    ) -> None:
        self.flights = flights
        self.times_s = times_s
        self._store = store
        self._reports = reports
        self._planes = planes

    def __len__(self) -> int:
        return len(self.flights)

    @property
    def routes(self) -> Mapping[str, Table]:
        """The points of each published route."""
        return self._store.routes

    @property
    def all_airports(self) -> Airports | None:
        """The dataset's airports, if it has several."""
        return self._store.airports

    @cached_property
    def airports(self) -> Array:
        """The index of each flight's own airport, which is 0 unless there are several.

        Where it will land is known only in the frame of that airport, as in approach questions.
        """
        if not self.all_airports:
            return np.zeros(len(self), np.int64)
        if isinstance(self._planes, AirportFrames):
            return self._planes.indices
        has_left = ~np.isnan(self.event_s("takeoff"))
        origins = np.where(has_left, self._store.of_flights("takeoff_airport", self.flights), -1)
        return self.all_airports.in_use(self._in_frame("x_m"), self._in_frame("y_m"), origins)

    def airport_position(self) -> Table:
        """Where each flight's own airport lies, among several."""
        assert self.all_airports
        x_m = self.all_airports.x_m[self.airports]
        y_m = self.all_airports.y_m[self.airports]
        if isinstance(self._planes, AirportFrames):
            return {"x_m": np.zeros_like(x_m), "y_m": np.zeros_like(y_m)}
        position = {"x_m": x_m, "y_m": y_m}
        if self._planes:
            at_rest = {"east_mps": np.zeros(len(self)), "north_mps": np.zeros(len(self))}
            return select(self._planes.mapped(position | at_rest), ("x_m", "y_m"))
        return position

    def report(self, name: str) -> Array:
        """A column of each flight's latest report."""
        if self._planes and name in _PLANAR_COLUMNS:
            return self._planar_state[name]
        if name in ("first_x_m", "first_y_m"):
            first = {each: self._in_frame(each) for each in ("first_x_m", "first_y_m")}
            return self._around_airport(first, "first_")[name]
        return self._in_frame(name)

    @cached_property
    def _planar_state(self) -> Table:
        return self._reports_at(self._reports, _PLANAR_COLUMNS)

    def _in_frame(self, name: str) -> Array:
        """A column of each flight's latest report, as the store has it."""
        column = self._store.reports.rows[name]
        if self._reports.min(initial=0) < 0:
            return take_or_missing({name: column}, self._reports)[name]
        values: Array = column[self._reports]
        return values

    def plan(self, name: str) -> Array:
        """A column of each flight's plan, which is published before the flight starts."""
        assert name in PLAN_COLUMNS
        values = self._store.of_flights(name, self.flights)
        if self.all_airports and name == "planned_runway":
            at_each_airport = self._store.of_flights("planned_runways", self.flights)
            values = at_each_airport[np.arange(len(self)), self.airports]
        elif self.all_airports and name == "kind":
            origins = self._store.of_flights("takeoff_airport", self.flights)
            values[(values == "departure") & (origins != self.airports)] = ""
        return values

    def event_s(self, event: str) -> Array:
        """The time of each flight's `takeoff`, `entry` or `landing`; NaN if it is still to come."""
        times_s = self._store.of_flights(f"{event}_s", self.flights)
        return np.where(times_s <= self.times_s, times_s, np.nan)

    def entry(self) -> Table:
        """Each flight's entry fix and its state at entry; missing if it has not yet entered."""
        has_entered = ~np.isnan(self.event_s("entry"))
        rows = np.where(has_entered, self._store.flight_rows(self.flights), -1)
        entry = take_or_missing(select(self._store.flights, ("entry_fix", *ENTRY_STATE)), rows)
        return self._around_airport(entry, "entry_")

    def conditions(self, table: str) -> Table:
        """The row of `weather` or of `operations` that is in force."""
        known = self._store.conditions[table]
        rows = np.searchsorted(known["timestamp"], self.times_s, side="right") - 1
        return take_or_missing(known, rows)

    def recorder(self) -> Table:
        """The recorder's latest channels, or NaN."""
        return self._store.recorder.latest_values(
            self.flights, self.times_s, self._store.stale_s, RECORDER_CHANNELS
        )

    def declared_turn(self) -> Table:
        """When the turn that each flight last declared starts, and its new track; or NaN."""
        names = ("turn_s", "track_deg")
        return self._store.intents.latest_values(self.flights, self.times_s, DAY, names)

    def history(self, length: int, step_s: float, names: Sequence[str]) -> Table:
        """Each flight's last reports, oldest first: all, or the latest at each step back."""
        rows = self._store.reports.history_rows(self._reports, length, step_s, self._store.stale_s)
        return self._reports_at(rows, names)

    def all_traffic(self) -> "FlightView":
        """Every flight that is being reported, at each of this view's times, in order of time."""
        seen = self._store.snapshots(np.unique(self.times_s))
        return FlightView(self._store, seen["flight"], seen["time_s"], seen["report"])

    def nearest_traffic(self, count: int) -> Array:
        """The store's rows of the nearest other flights' latest reports, nearest first; or -1."""
        from scipy.spatial import KDTree

        instants_s = np.unique(self.times_s)
        traffic = self.all_traffic()
        points = traffic._index_points(instants_s)
        own_points = self._index_points(instants_s)
        # A recorder's frames, and some logs, have no positions.
        is_placed = np.isfinite(points).all(axis=1)
        is_own_placed = np.isfinite(own_points).all(axis=1)
        _, nearest = KDTree(points[is_placed]).query(
            own_points[is_own_placed], k=count + 1, distance_upper_bound=_INSTANTS_APART_M / 2
        )
        rows = np.full((len(self), count + 1), -1)
        rows[is_own_placed] = np.append(traffic._reports[is_placed], -1)[nearest]
        return _without_own(rows, is_own=rows == self._reports[:, None])

    def traffic(self, nearest: Array, names: Sequence[str]) -> Table:
        """Columns of the reports that `nearest_traffic` found, and of those flights' plans."""
        planned = [name for name in names if name in PLAN_COLUMNS]
        found = self._reports_at(nearest, [name for name in names if name not in planned])
        if planned:
            flight_rows = self._store.flight_rows(self._store.reports.rows["flight"][nearest])
            plans = select(self._store.flights, planned)
            found |= take_or_missing(plans, np.where(nearest >= 0, flight_rows, -1))
        return select(found, names)

    def traffic_history(
        self, nearest: Array, length: int, step_s: float, names: Sequence[str]
    ) -> Table:
        """Like `history`, for each flight that `nearest_traffic` found."""
        rows = self._store.reports.history_rows(nearest, length, step_s, self._store.stale_s)
        found = self._reports_at(rows.reshape(len(self), -1), names)
        return {name: values.reshape(rows.shape) for name, values in found.items()}

    def arrivals_inside(self) -> Array:
        """How many flights have entered for each flight's airport, and have not yet landed."""
        flights = self._store.flights
        counts = np.zeros(len(self), np.int64)
        for airport, rows in self._by_airport():
            has_entered = ~np.isnan(flights["entry_s"]) & (flights["landing_airport"] == airport)
            entries_s = np.sort(flights["entry_s"][has_entered])
            landings_s = np.sort(flights["landing_s"][has_entered])
            entered = np.searchsorted(entries_s, self.times_s[rows], side="right")
            landed = np.searchsorted(landings_s, self.times_s[rows], side="right")
            counts[rows] = entered - landed
        return counts

    def departures_inside(self) -> Array:
        """How many departures have left each flight's airport, and are still being reported."""
        traffic = self.all_traffic()
        is_departure = self._store.of_flights("kind", traffic.flights) == "departure"
        has_left = is_departure & ~np.isnan(traffic.event_s("takeoff"))
        origins = self._store.of_flights("takeoff_airport", traffic.flights)
        counts = np.zeros(len(self), np.int64)
        for airport, rows in self._by_airport():
            seen_s = traffic.times_s[has_left & (origins == airport)]
            first = np.searchsorted(seen_s, self.times_s[rows], side="left")
            after_last = np.searchsorted(seen_s, self.times_s[rows], side="right")
            counts[rows] = after_last - first
        return counts

    def recent_arrivals(self, count: int) -> tuple[Table, Array, "FlightView"]:
        """The last other flights to have entered for each flight's airport, newest first.

        Returns their entries and their landings so far, a mask of those that are still flying,
        and a view of those.
        """
        arrivals = self._store.arrivals
        now_s = self.times_s[:, None]
        rows = np.full((len(self), count + 1), -1)
        for airport, own in self._by_airport():
            there = np.flatnonzero(arrivals["landing_airport"] == airport)
            newest = np.searchsorted(arrivals["entry_s"][there], now_s[own], side="right") - 1
            rows[own] = np.append(there, -1)[np.maximum(newest - np.arange(count + 1), -1)]
        is_own = np.append(arrivals["number"], -1)[rows] == self.flights[:, None]
        rows = _without_own(rows, is_own)
        found = take_or_missing(arrivals, rows)

        has_landed = found["landing_s"] <= now_s
        known = {
            "entry_time_s": found["entry_s"],
            "landing_time_s": np.where(has_landed, found["landing_s"], np.nan),
            "runway": np.where(has_landed, found["runway"], ""),
        }
        at_entry = select(found, ("entry_fix", "callsign", "wake", *ENTRY_STATE))
        known |= self._around_airport(at_entry, "entry_")

        is_flying = (rows >= 0) & ~has_landed & ~(found["end_s"] < now_s)
        flights = found["number"][is_flying].astype(np.int64)
        times_s = np.broadcast_to(now_s, rows.shape)[is_flying]
        reports = self._store.reports.latest(flights, times_s, DAY)
        frames = None
        if isinstance(self._planes, AirportFrames):
            frames = self._planes.take(np.nonzero(is_flying)[0])
        return known, is_flying, FlightView(self._store, flights, times_s, reports, frames)

    def _by_airport(self) -> Iterator[tuple[int, Array]]:
        """Each airport's index, and a mask of the rows whose own airport it is."""
        for airport in np.unique(self.airports):
            yield airport, self.airports == airport

    def _around_airport(self, columns: Table, prefix: str) -> Table:
        """The columns, with the position whose names have `prefix` in any airports' frames."""
        if not isinstance(self._planes, AirportFrames):
            return columns
        position = self._planes.mapped({name: columns[prefix + name] for name in ("x_m", "y_m")})
        return columns | {prefix + name: values for name, values in position.items()}

    def _reports_at(self, rows: Array, names: Sequence[str]) -> Table:
        """Columns of the store's reports. `rows` has a row for each of ours, and -1 for none."""
        reports = self._store.reports.rows
        found = take_or_missing(select(reports, names), rows)
        if self._planes:
            found |= self._planes.mapped(take_or_missing(select(reports, _PLANAR_COLUMNS), rows))
        return select(found, names)

    def _index_points(self, instants_s: Array) -> Array:
        """Positions for a spatial index, in which only rows of one instant are near each other."""
        apart_m = np.searchsorted(instants_s, self.times_s) * _INSTANTS_APART_M
        return np.stack([self._in_frame("x_m"), self._in_frame("y_m"), apart_m], axis=1)


def _without_own(rows: Array, is_own: Array) -> Array:
    """Drop one column: the flight's own if it is there, and otherwise the last."""
    own_last = np.argsort(is_own, axis=1, kind="stable")
    return np.take_along_axis(rows, own_last, axis=1)[:, :-1]
