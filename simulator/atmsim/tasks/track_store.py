"""The flights, reports and conditions that have been observed lately, read from the feed.

The store is filled a slice at a time, so it runs ahead of most questions. What a plug-in is given
is therefore read only through a `FlightView`, which stops at each question's own time.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from atmsim.compiled import Array, kernel
from atmsim.datasets.feed import Slice
from atmsim.datasets.recorded import AIRPORT_COLUMNS
from atmsim.datasets.tables import unix_seconds
from atmsim.geometry import LocalFrame
from atmsim.tasks.airports import AirportFrames, Airports
from atmsim.tasks.columns import FlightSeries, Table, as_array, concat, floats, select, take
from atmsim.units import DAY, FPM, FT, KT

PLAN_COLUMNS = (
    "flight_id",
    "callsign",
    "kind",
    "airline",
    "typecode",
    "wake",
    "planned_route",
    "planned_runway",
)
_STATE_AT_ENTRY = ("x_m", "y_m", "altitude_m", "groundspeed_mps", "track_deg")
ENTRY_STATE = tuple(f"entry_{name}" for name in _STATE_AT_ENTRY)
RECORDER_CHANNELS = ("cas_mps", "pitch_deg", "acceleration_g")

# Each report carries a summary of the flight's reports so far, which starts as its own values.
_SUMMARY_SOURCES = {
    "first_s": "time_s",
    "first_x_m": "x_m",
    "first_y_m": "y_m",
    "first_altitude_m": "altitude_m",
    "highest_altitude_m": "altitude_m",
}
_ARRIVAL_COLUMNS = (
    "number",
    "landing_airport",
    "entry_s",
    "landing_s",
    "end_s",
    "runway",
    "entry_fix",
    "callsign",
    "wake",
    *ENTRY_STATE,
)
_EVENTS = ("start", "takeoff", "entry", "landing", "end")


class HistoryNeeds(NamedTuple):
    """How much of the past the store must keep: the most that any plug-in asks for."""

    reports: int = 0
    history_s: float = 0
    arrivals: int = 0


class TrackStore:
    """Recent traffic, in the local frame and in SI.

    A flight is lost from view after `stale_s` without a report, and forgotten `memory_s` after
    its end. Flights are known by their `number`, which counts them in order of appearance.
    """

    def __init__(
        self,
        frame: LocalFrame,
        routes: pl.DataFrame,
        stale_s: float,
        memory_s: float,
        needs: HistoryNeeds,
        airports: Airports | None = None,
    ) -> None:
        self.frame = frame
        self.airports = airports
        """None unless there are several. Else every flight counts as one of airport 0."""
        self.stale_s = stale_s
        self.routes = {
            str(name): self._route(points) for (name,), points in routes.group_by("route")
        }
        self.flights: Table = {}
        """Recent flights, sorted by `number`. An event after the present slice has NaN."""
        self.arrivals: Table = {}
        """The latest flights to have entered, in that order."""
        self.reports = FlightSeries()
        self.recorder = FlightSeries()
        self.intents = FlightSeries()
        self.conditions: dict[str, Table] = {"weather": {}, "operations": {}}
        self.start_s = 0
        self.until_s = 0
        self._memory_s = memory_s
        self._needs = needs
        self._numbers: dict[str, int] = {}
        self._flights_seen = 0
        self._first_number = 0
        self._row_of_number = np.zeros(0, np.intp)

    def update(self, latest: Slice) -> None:
        """Take in the next slice, and forget what is no longer needed."""
        assert latest.flights is not None
        self.start_s = latest.start_s
        self.until_s = latest.until_s
        self._add_flights(latest.flights)
        if "recorder" in latest.tables:
            self._add_recorder(latest.tables["recorder"])
        self._add_reports(latest.tables["tracks"])
        self._note_entry_states()
        if self._needs.arrivals:
            self._update_arrivals()
        if "intents" in latest.tables:
            self._add_intents(latest.tables["intents"])
        for name, known in self.conditions.items():
            if name in latest.tables:
                in_force = take(known, slice(-1, None))
                new = {column.name: as_array(column) for column in latest.tables[name]}
                self.conditions[name] = concat([in_force, new])

    def keys_of(self, rows: pl.DataFrame) -> Table:
        """The flight numbers and times of a stored table's rows."""
        ids = rows["flight_id"].cast(pl.Enum(self.flights["flight_id"].tolist()))
        numbers = self.flights["number"][ids.to_physical().to_numpy()]
        return {"flight": numbers, "time_s": unix_seconds(rows["timestamp"])}

    def positions_of(self, rows: pl.DataFrame, is_fast: bool = False) -> Table:
        """The positions of a stored table's rows in the local frame.

        The fast way differs in the last bits. That will do for labels, but not for questions, from
        which a predictor may seed its random numbers.
        """
        to_local = self.frame.to_local_fast if is_fast else self.frame.to_local
        x_m, y_m = to_local(floats(rows["latitude"]), floats(rows["longitude"]))
        return {"x_m": x_m, "y_m": y_m, "altitude_m": floats(rows["altitude"]) * FT}

    def velocities_of(self, rows: pl.DataFrame) -> Table:
        """The horizontal velocities of a stored table's rows in the local frame."""
        east_mps, north_mps = self.frame.to_local_velocity(
            floats(rows["latitude"]),
            floats(rows["longitude"]),
            floats(rows["groundspeed"]) * KT,
            floats(rows["track"]),
        )
        return {"east_mps": east_mps, "north_mps": north_mps}

    def flight_rows(self, numbers: Array) -> Array:
        """The rows of `flights` that have these numbers."""
        rows: Array = self._row_of_number[numbers - self._first_number]
        return rows

    def of_flights(self, column: str, numbers: Array) -> Array:
        """A column of `flights`, for the flights with these numbers."""
        values: Array = self.flights[column][self.flight_rows(numbers)]
        return values

    def landing_frames(self, numbers: Array) -> AirportFrames | None:
        """The frames of the airports at which these flights land, if there are several."""
        if not self.airports:
            return None
        return AirportFrames(self.airports, self.of_flights("landing_airport", numbers))

    def instants(self, period_s: int) -> Array:
        """The multiples of `period_s` in the present slice."""
        first_s = self.start_s + -self.start_s % period_s
        return np.arange(first_s, self.until_s, period_s, dtype=float)

    def snapshots(self, instants_s: Array) -> Table:
        """A row for each flight that is being reported at each instant, in order of time."""
        numbers = self.flights["number"]
        # Searching flight by flight walks the reports in order, which is several times faster.
        reports = self.reports.latest(numbers[:, None], instants_s, self.stale_s).T
        instant, flight = np.nonzero(reports >= 0)
        return {
            "time_s": instants_s[instant],
            "flight": numbers[flight],
            "report": reports[instant, flight],
        }

    def _add_flights(self, rows: pl.DataFrame) -> None:
        new = self._numbered_flights(rows.sort("start_time", "flight_id"))
        old = self.flights or take(new, slice(0))
        is_updated = np.isin(old["number"], new["number"])
        is_known = np.isin(new["number"], old["number"])
        for name in ENTRY_STATE:
            new[name][is_known] = old[name][is_updated]
        is_gone = old["end_s"] < self.start_s - self._memory_s
        for flight_id in old["flight_id"][is_gone]:
            del self._numbers[flight_id]
        flights = concat([take(old, ~is_updated & ~is_gone), new])
        self.flights = take(flights, np.argsort(flights["number"]))

        numbers = self.flights["number"]
        self._first_number = numbers.min(initial=self._flights_seen)
        self._row_of_number = np.zeros(self._flights_seen - self._first_number, np.intp)
        self._row_of_number[numbers - self._first_number] = np.arange(len(numbers))

    def _numbered_flights(self, rows: pl.DataFrame) -> Table:
        ids = rows["flight_id"].to_list()
        for flight_id in ids:
            if flight_id not in self._numbers:
                self._numbers[flight_id] = self._flights_seen
                self._flights_seen += 1
        names = (*PLAN_COLUMNS, "entry_fix", "runway", "run")
        flights = {name: as_array(rows[name]) for name in names}
        flights["number"] = np.array([self._numbers[flight_id] for flight_id in ids], np.int64)
        for event in _EVENTS:
            times_s = unix_seconds(rows[f"{event}_time"])
            flights[f"{event}_s"] = np.where(times_s < self.until_s, times_s, np.nan)
        for name in ENTRY_STATE:
            flights[name] = np.full(len(ids), np.nan)
        flights |= self._airports_of(rows)
        return take(flights, np.argsort(flights["number"]))

    def _airports_of(self, rows: pl.DataFrame) -> Table:
        """The index of the airports that each flight uses, and its planned runway at each one."""
        if not self.airports:
            return {name: np.zeros(len(rows), np.int64) for name in AIRPORT_COLUMNS}
        columns = {name: self.airports.indices_of(as_array(rows[name])) for name in AIRPORT_COLUMNS}
        runways = [as_array(rows[f"planned_runway@{name}"]) for name in self.airports.names]
        return columns | {"planned_runways": np.stack(runways, axis=1)}

    def _add_recorder(self, rows: pl.DataFrame) -> None:
        channels = {
            "cas_mps": floats(rows["cas"]) * KT,
            "pitch_deg": floats(rows["pitch"]),
            "acceleration_g": floats(rows["acceleration"]),
        }
        self._forget_old_rows(self.recorder, keep_count=1)
        self.recorder.add(self.keys_of(rows) | channels)

    def _add_intents(self, rows: pl.DataFrame) -> None:
        turns = {"turn_s": unix_seconds(rows["turn_time"]), "track_deg": floats(rows["track"])}
        self._forget_old_rows(self.intents, keep_count=1)
        self.intents.add(self.keys_of(rows) | turns)

    def _add_reports(self, rows: pl.DataFrame) -> None:
        reports = self.keys_of(rows) | self.positions_of(rows) | self.velocities_of(rows)
        reports |= {name: reports[source] for name, source in _SUMMARY_SOURCES.items()}
        reports |= {
            "vertical_rate_mps": floats(rows["vertical_rate"]) * FPM,
            "groundspeed_mps": floats(rows["groundspeed"]) * KT,
            "track_deg": floats(rows["track"]),
            "latitude": floats(rows["latitude"]),
            "longitude": floats(rows["longitude"]),
            "onground": rows["onground"].to_numpy(),
        }
        reports |= self.recorder.latest_values(
            reports["flight"], reports["time_s"], self.stale_s, RECORDER_CHANNELS
        )
        keep_s = self._needs.history_s + self.stale_s if self._needs.history_s else 0
        self._forget_old_rows(self.reports, max(self._needs.reports, 1), keep_s)
        self.reports.add(reports)
        stored = self.reports.rows
        _carry_summary_forward(
            stored["flight"],
            stored["first_s"],
            stored["first_x_m"],
            stored["first_y_m"],
            stored["first_altitude_m"],
            stored["highest_altitude_m"],
        )

    def _note_entry_states(self) -> None:
        flights = self.flights
        entering = np.flatnonzero(flights["entry_s"] >= self.start_s)
        states = self.reports.latest_values(
            flights["number"][entering], flights["entry_s"][entering], DAY, _STATE_AT_ENTRY
        )
        for name, values in states.items():
            flights[f"entry_{name}"][entering] = values

    def _update_arrivals(self) -> None:
        has_entered = ~np.isnan(self.flights["entry_s"])
        arrivals = take(select(self.flights, _ARRIVAL_COLUMNS), has_entered)
        if self.arrivals:
            is_kept = ~np.isin(self.arrivals["number"], self.flights["number"])
            airports = self.arrivals["landing_airport"]
            for airport in np.unique(airports):
                is_kept[np.flatnonzero(airports == airport)[: -self._needs.arrivals - 1]] = False
            arrivals = concat([take(self.arrivals, is_kept), arrivals])
        self.arrivals = take(arrivals, np.lexsort((arrivals["number"], arrivals["entry_s"])))

    def _forget_old_rows(self, series: FlightSeries, keep_count: int, keep_s: float = 0) -> None:
        """Of each flight that is still remembered, keep the last rows or seconds."""
        if not series.rows:
            return
        later_rows = series.later_row_counts()
        times_s = series.rows["time_s"]
        age_s = times_s[np.arange(len(times_s)) + later_rows] - times_s
        is_recent = (later_rows < keep_count) | (age_s <= keep_s)
        series.keep(is_recent & np.isin(series.rows["flight"], self.flights["number"]))

    def _route(self, points: pl.DataFrame) -> Table:
        is_runway = points["runway"].is_not_null().to_numpy()
        return self.positions_of(points) | {"is_runway": is_runway}


@kernel
def _carry_summary_forward(
    flights: Array,
    first_s: Array,
    first_x_m: Array,
    first_y_m: Array,
    first_altitude_m: Array,
    highest_altitude_m: Array,
) -> None:
    """Pass each report's summary on to the same flight's next report."""
    for row in range(1, len(flights)):
        if flights[row] != flights[row - 1]:
            continue
        first_s[row] = first_s[row - 1]
        first_x_m[row] = first_x_m[row - 1]
        first_y_m[row] = first_y_m[row - 1]
        if not np.isnan(first_altitude_m[row - 1]):
            first_altitude_m[row] = first_altitude_m[row - 1]
        highest_altitude_m[row] = np.fmax(highest_altitude_m[row], highest_altitude_m[row - 1])
