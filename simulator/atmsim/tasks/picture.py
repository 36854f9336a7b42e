"""What has been observed so far, read from the feed's tables as they are stored.

The picture runs up to a slice ahead of a question, so every look-up takes the question's time.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from atmsim.compiled import Array, kernel
from atmsim.datasets.feed import Slice
from atmsim.datasets.tables import unix_seconds
from atmsim.geometry import LocalFrame
from atmsim.tasks.columns import Series, Table, concat, take, take_or_missing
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
CHANNELS = ("cas_mps", "pitch_deg", "acceleration_g")
SO_FAR = ("first_s", "first_x_m", "first_y_m", "first_altitude_m", "highest_altitude_m")
_LOGGED = ("number", "entry_s", "landing_s", "end_s", "runway", "entry_fix", "wake", *ENTRY_STATE)
_EVENTS = ("start", "takeoff", "entry", "landing", "end")


class Recall(NamedTuple):
    """The most that any plug-in asks to be told about the past."""

    reports: int = 0
    history_s: float = 0
    arrivals: int = 0


class Picture:
    def __init__(
        self,
        frame: LocalFrame,
        routes: pl.DataFrame,
        stale_s: float,
        memory_s: float,
        recall: Recall,
    ) -> None:
        self.frame, self.stale_s = frame, stale_s
        self._memory_s, self._recall = memory_s, recall
        self.routes = {
            str(name): self._route(points) for (name,), points in routes.group_by("route")
        }
        self.flights: Table = {}
        """Recent flights, sorted by `number`, which counts them in order of appearance."""
        self.arrivals: Table = {}
        """The latest flights to have entered, in that order."""
        self.reports, self.recorder, self.intents = Series(), Series(), Series()
        self.conditions: dict[str, Table] = {"weather": {}, "operations": {}}
        self.start_s = self.until_s = 0
        self._numbers: dict[str, int] = {}
        self._seen = self._first_number = 0
        self._places = np.zeros(0, np.intp)

    def update(self, latest: Slice) -> None:
        assert latest.flights is not None
        self.start_s, self.until_s = latest.start_s, latest.until_s
        self._update_flights(latest.flights)
        reports = self._reports(latest.tables["tracks"])
        if (rows := latest.tables.get("recorder")) is not None:
            self._forget(self.recorder, 1)
            channels = floats(rows["cas"]) * KT, floats(rows["pitch"]), floats(rows["acceleration"])
            self.recorder.add(self.keyed(rows) | dict(zip(CHANNELS, channels, strict=True)))
        reports |= self.recorded(reports["flight"], reports["time_s"])
        self._forget(self.reports, max(self._recall.reports, 1), self._recall.history_s)
        self.reports.add(reports)
        _carry_on(*(self.reports.rows[name] for name in ("flight", *SO_FAR)))
        self._note_entries()
        if (rows := latest.tables.get("intents")) is not None:
            self._forget(self.intents, 1)
            turns = {"turn_s": unix_seconds(rows["turn_time"]), "track_deg": floats(rows["track"])}
            self.intents.add(self.keyed(rows) | turns)
        for name, known in self.conditions.items():
            if (rows := latest.tables.get(name)) is not None:
                new = {column.name: _values(column) for column in rows}
                self.conditions[name] = concat([take(known, slice(-1, None)), new])

    def keyed(self, rows: pl.DataFrame) -> Table:
        """The flight numbers and times of a stored table's rows."""
        ids = rows["flight_id"].cast(pl.Enum(self.flights["flight_id"].tolist()))
        numbers = self.flights["number"][ids.to_physical().to_numpy()]
        return {"flight": numbers, "time_s": unix_seconds(rows["timestamp"])}

    def located(self, rows: pl.DataFrame) -> Table:
        """`keyed`, with the position in the local frame."""
        x_m, y_m = self.frame.to_local(floats(rows["latitude"]), floats(rows["longitude"]))
        return self.keyed(rows) | {
            "x_m": x_m,
            "y_m": y_m,
            "altitude_m": floats(rows["altitude"]) * FT,
        }

    def velocity(self, rows: pl.DataFrame) -> Table:
        latitude, longitude, speed_kt, track_deg = (
            floats(rows[name]) for name in ("latitude", "longitude", "groundspeed", "track")
        )
        east_mps, north_mps = self.frame.to_local_velocity(
            latitude, longitude, speed_kt * KT, track_deg
        )
        return {"east_mps": east_mps, "north_mps": north_mps}

    def recorded(self, numbers: Array, times_s: Array) -> Table:
        """The recorder's channels, or NaN."""
        if not self.recorder.rows:
            return {name: np.full(len(numbers), np.nan) for name in CHANNELS}
        rows = self.recorder.latest(numbers, times_s, self.stale_s)
        return take_or_missing({name: self.recorder.rows[name] for name in CHANNELS}, rows)

    def places(self, numbers: Array) -> Array:
        """The rows of `flights` that have these numbers."""
        places: Array = self._places[numbers - self._first_number]
        return places

    def of_flights(self, column: str, numbers: Array) -> Array:
        values: Array = self.flights[column][self.places(numbers)]
        return values

    def instants(self, period_s: int) -> Array:
        """The multiples of `period_s` in the present slice."""
        first_s = -(-self.start_s // period_s) * period_s
        return np.arange(first_s, self.until_s, period_s, dtype=float)

    def snapshots(self, instants_s: Array) -> Table:
        """A row for each flight that is being reported at each instant, in order of time."""
        numbers = np.unique(self.reports.rows["flight"])
        # Searching flight by flight walks the reports in order, which is several times faster.
        reports = self.reports.latest(numbers[:, None], instants_s, self.stale_s).T
        instant, flight = np.nonzero(reports >= 0)
        return {
            "time_s": instants_s[instant],
            "flight": numbers[flight],
            "report": reports[instant, flight],
        }

    def _update_flights(self, rows: pl.DataFrame) -> None:
        rows = rows.sort("start_time", "flight_id")
        ids = rows["flight_id"].to_list()
        for flight_id in ids:
            if flight_id not in self._numbers:
                self._numbers[flight_id], self._seen = self._seen, self._seen + 1
        new = {name: _values(rows[name]) for name in (*PLAN_COLUMNS, "entry_fix", "runway", "run")}
        new["number"] = np.array([self._numbers[flight_id] for flight_id in ids], np.int64)
        for event in _EVENTS:
            times_s = unix_seconds(rows[f"{event}_time"])
            new[f"{event}_s"] = np.where(times_s < self.until_s, times_s, np.nan)
        new |= {name: np.full(len(ids), np.nan) for name in ENTRY_STATE}
        new = take(new, np.argsort(new["number"]))
        old = self.flights or take(new, slice(0))
        is_updated, is_old = (
            np.isin(a["number"], b["number"]) for a, b in ((old, new), (new, old))
        )
        for name in ENTRY_STATE:
            new[name][is_old] = old[name][is_updated]
        is_gone = old["end_s"] < self.start_s - self._memory_s
        for flight_id in old["flight_id"][is_gone]:
            del self._numbers[flight_id]
        flights = concat([take(old, ~is_updated & ~is_gone), new])
        self.flights = take(flights, np.argsort(flights["number"]))
        self._first_number = self.flights["number"].min(initial=self._seen)
        self._places = np.zeros(self._seen - self._first_number, np.intp)
        self._places[self.flights["number"] - self._first_number] = np.arange(
            len(flights["number"])
        )

    def _note_entries(self) -> None:
        flights = self.flights
        (entering,) = np.nonzero(flights["entry_s"] >= self.start_s)
        rows = self.reports.latest(flights["number"][entering], flights["entry_s"][entering], DAY)
        for name in _STATE_AT_ENTRY:
            values = self.reports.rows[name]
            flights[f"entry_{name}"][entering[rows >= 0]] = values[rows[rows >= 0]]
        if self._recall.arrivals:
            log = take({name: flights[name] for name in _LOGGED}, ~np.isnan(flights["entry_s"]))
            if old := self.arrivals:
                is_kept = ~np.isin(old["number"], flights["number"])
                is_kept[: -self._recall.arrivals - 1] = False
                log = concat([take(old, is_kept), log])
            self.arrivals = take(log, np.lexsort((log["number"], log["entry_s"])))

    def _forget(self, series: Series, length: int, span_s: float = 0) -> None:
        if series.rows:
            after, times_s = series.rows_after(), series.rows["time_s"]
            age_s = times_s[np.arange(len(after)) + after] - times_s
            is_wanted = (after < length) | (age_s <= (span_s and span_s + self.stale_s))
            series.keep(is_wanted & np.isin(series.rows["flight"], self.flights["number"]))

    def _reports(self, rows: pl.DataFrame) -> Table:
        located = self.located(rows)
        origins = ("time_s", "x_m", "y_m", "altitude_m", "altitude_m")
        return (
            located
            | self.velocity(rows)
            | {name: located[origin] for name, origin in zip(SO_FAR, origins, strict=True)}
            | {
                "vertical_rate_mps": floats(rows["vertical_rate"]) * FPM,
                "groundspeed_mps": floats(rows["groundspeed"]) * KT,
                "track_deg": floats(rows["track"]),
                "latitude": floats(rows["latitude"]),
                "longitude": floats(rows["longitude"]),
                "onground": rows["onground"].to_numpy(),
            }
        )

    def _route(self, points: pl.DataFrame) -> Table:
        x_m, y_m = self.frame.to_local(floats(points["latitude"]), floats(points["longitude"]))
        is_runway = points["runway"].is_not_null().to_numpy()
        return {
            "x_m": x_m,
            "y_m": y_m,
            "altitude_m": floats(points["altitude"]) * FT,
            "is_runway": is_runway,
        }


@kernel
def _carry_on(
    flights: Array, time_s: Array, x_m: Array, y_m: Array, first_m: Array, highest_m: Array
) -> None:
    """Pass each report's SO_FAR columns on to the flight's next."""
    for row in range(1, len(flights)):
        if flights[row] == flights[row - 1]:
            time_s[row], x_m[row], y_m[row] = time_s[row - 1], x_m[row - 1], y_m[row - 1]
            if not np.isnan(first_m[row - 1]):
                first_m[row] = first_m[row - 1]
            highest_m[row] = np.fmax(highest_m[row], highest_m[row - 1])


def floats(column: pl.Series) -> Array:
    return column.to_numpy().astype(np.float64, copy=False)


def _values(column: pl.Series) -> Array:
    if column.dtype == pl.String:
        return np.array([text or "" for text in column.to_list()], object)
    return unix_seconds(column) if column.dtype.is_temporal() else column.to_numpy()
