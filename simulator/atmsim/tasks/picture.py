"""What has been observed so far, read from the feed's tables as they are stored.

The picture runs up to a slice ahead of a question, so every look-up takes the question's time.
"""

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.datasets.feed import Slice
from atmsim.datasets.tables import unix_seconds
from atmsim.geometry import LocalFrame
from atmsim.tasks.columns import Series, Table, concat, take
from atmsim.units import FPM, FT, KT

PLAN_COLUMNS = (
    "flight_id",
    "kind",
    "airline",
    "typecode",
    "wake",
    "planned_route",
    "planned_runway",
)
_EVENTS = ("start", "takeoff", "entry", "landing", "end")


class Picture:
    def __init__(
        self,
        frame: LocalFrame,
        routes: pl.DataFrame,
        stale_s: float,
        memory_s: float,
        history_length: int,
    ) -> None:
        self.frame, self.stale_s = frame, stale_s
        self._memory_s, self._history_length = memory_s, max(history_length, 1)
        self.routes = {
            str(name): self._route(points) for (name,), points in routes.group_by("route")
        }
        self.flights: Table = {}
        """Recent flights, sorted by `number`, which counts them in order of appearance."""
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
        self._forget(self.reports, self._history_length)
        self.reports.add(self._reports(latest.tables["tracks"]))
        if (rows := latest.tables.get("recorder")) is not None:
            self._forget(self.recorder, 1)
            channels = {"cas_mps": floats(rows["cas"]) * KT, "pitch_deg": floats(rows["pitch"])}
            self.recorder.add(
                self.keyed(rows) | channels | {"acceleration_g": floats(rows["acceleration"])}
            )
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
        new = {name: _values(rows[name]) for name in (*PLAN_COLUMNS, "entry_fix", "run")}
        new["number"] = np.array([self._numbers[flight_id] for flight_id in ids], np.int64)
        for event in _EVENTS:
            times_s = unix_seconds(rows[f"{event}_time"])
            new[f"{event}_s"] = np.where(times_s < self.until_s, times_s, np.nan)
        # The entry state is filled in when the flight is first asked about.
        new["entry_altitude_m"], new["entry_groundspeed_mps"] = np.full((2, len(ids)), np.nan)
        old = self.flights or take(new, slice(0))
        is_updated = np.isin(old["number"], new["number"])
        for name in ("entry_altitude_m", "entry_groundspeed_mps"):
            new[name][np.isin(new["number"], old["number"])] = old[name][is_updated]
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

    def _forget(self, series: Series, length: int) -> None:
        if series.rows:
            is_known = np.isin(series.rows["flight"], self.flights["number"])
            series.keep(is_known & (series.rows_after() < length))

    def _reports(self, rows: pl.DataFrame) -> Table:
        return (
            self.located(rows)
            | self.velocity(rows)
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


def floats(column: pl.Series) -> Array:
    return column.to_numpy().astype(np.float64, copy=False)


def _values(column: pl.Series) -> Array:
    if column.dtype == pl.String:
        return np.array([text or "" for text in column.to_list()], object)
    return unix_seconds(column) if column.dtype.is_temporal() else column.to_numpy()
