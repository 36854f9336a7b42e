"""Imported traffic as a feed. Its truth is worked out from the reports that were found sound."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.datasets.feed import LONGEST_SLICE_S, Slice, fitting_length_s
from atmsim.datasets.recorded import Recording, is_out_of_reach
from atmsim.datasets.replay import Replay
from atmsim.datasets.tables import TIME, make_table, timestamps, unix_seconds

_AIRCRAFT_SECONDS_A_READ = 2_000_000


class RecordedReplay(Replay):
    recording: Recording

    def tables(self) -> list[str]:
        stored = super().tables()
        made = {"truth": {"cleaned", "recorder"}, "tracks": {"recorder"}}
        return [*stored, *(name for name, origins in made.items() if origins & {*stored})]

    def slices(
        self, tables: Collection[str], with_flights: bool, is_live: bool, from_s: float = -np.inf
    ) -> Iterator[Slice]:
        flights = self.whole("flights").sort("start_time")
        if self.recording.kind == "tracks":
            # That a flight is an arrival was found by looking ahead.
            has_left = pl.col("takeoff_time").is_not_null()
            flights = flights.with_columns(kind=pl.when(has_left).then(pl.lit("departure")))
        starts_s, ends_s = (unix_seconds(flights[f"{end}_time"]) for end in ("start", "end"))
        length_s, busy_s, aircraft = self._busy_slices(starts_s, ends_s, from_s)
        reads = np.cumsum(aircraft) * length_s // _AIRCRAFT_SECONDS_A_READ
        for group in np.split(busy_s, np.flatnonzero(np.diff(reads)) + 1):
            first_s, last_s = int(group[0]), int(group[-1]) + length_s
            read = {name: self._read(name, first_s, last_s) for name in tables}
            times_s = {name: unix_seconds(rows["timestamp"]) for name, rows in read.items()}
            (near,) = np.nonzero((starts_s < last_s) & (ends_s >= first_s))
            for start_s in group.tolist():
                until_s = self._until_s = start_s + length_s
                rows = {
                    name: table[slice(*np.searchsorted(times_s[name], (start_s, until_s)))]
                    for name, table in read.items()
                }
                is_under_way = (starts_s[near] < until_s) & (ends_s[near] >= start_s)
                yield Slice(start_s, until_s, rows, flights[near[is_under_way]])

    def _busy_slices(
        self, starts_s: Array, ends_s: Array, from_s: float
    ) -> tuple[int, Array, Array]:
        """Their length, their starts and their counts of flights. Nights are passed over."""
        tasks, ends_s = self.scenario.tasks, np.sort(ends_s)

        def counts(slices_s: Array, length_s: float, linger_s: float = 0) -> Array:
            started = np.searchsorted(starts_s, slices_s + length_s)
            return started - np.searchsorted(ends_s, slices_s - linger_s)

        length_s = fitting_length_s(counts(starts_s, 1).max() / 2)
        slices_s = np.arange(self._first_s, self._last_s, length_s)
        delay_s = max(*tasks.trajectory.horizons_s, tasks.conflict.lookahead_s)
        is_busy = counts(slices_s, length_s, delay_s + self.recording.longest_gap_s) > 0
        is_busy &= slices_s >= min(from_s, slices_s[is_busy][-1]) - LONGEST_SLICE_S
        return length_s, slices_s[is_busy], counts(slices_s[is_busy], length_s)

    def _read(self, table: str, first_s: float, until_s: float) -> pl.DataFrame:
        stored = self._dataset.tables
        if table == "truth":
            gap_s = self.recording.longest_gap_s
            origin = "cleaned" if "cleaned" in stored else "recorder"
            return each_second(self._read(origin, first_s - gap_s, until_s + gap_s + 1), gap_s)
        if table not in stored:
            frames = self._read("recorder", first_s, until_s)
            return make_table("tracks", frames.to_dict() | {"onground": False})
        first, until = (pl.lit(each).cast(TIME) for each in timestamps([first_s, until_s]))
        rows = self._scan(table).filter(pl.col("timestamp").is_between(first, until, "left"))
        if "latitude" in rows.collect_schema():
            rows = rows.filter(~is_out_of_reach(self.scenario.airspace.reference))
        return rows.collect()


def each_second(reports: pl.DataFrame, longest_gap_s: float) -> pl.DataFrame:
    """A truth table, in order of time. Positions are interpolated; the phase is the last one."""
    reports = reports.sort("flight_id", maintain_order=True)
    times_s = unix_seconds(reports["timestamp"])
    goes_on = (reports["flight_id"].shift(-1) == reports["flight_id"]).fill_null(False).to_numpy()
    steps_s = np.diff(times_s, append=np.inf)
    steps_s = np.where(goes_on & (steps_s <= longest_gap_s), steps_s, 0)
    counts = np.where(
        steps_s > 0, np.ceil((times_s + steps_s).round(3)) - np.ceil(times_s), times_s % 1 == 0
    ).astype(np.int64)
    rows = np.repeat(np.arange(len(reports)), counts)
    seconds = np.ceil(times_s)[rows] + np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    order = np.argsort(seconds, kind="stable")
    rows, seconds = rows[order], seconds[order]
    share = (seconds - times_s[rows]) / np.maximum(steps_s[rows], 1e-3)
    columns = {
        name: reports[name].gather(rows)
        for name in ("flight_id", "track", "phase")
        if name in reports
    }
    places = {}
    for name in filter(reports.columns.__contains__, ("latitude", "longitude", "altitude")):
        values = reports[name].to_numpy()
        change = np.diff(values, append=np.nan)
        if name == "longitude":
            change = (change + 180) % 360 - 180
        places[name] = values[rows] + np.where(share > 0, change[rows] * share, 0)
    return make_table(
        "truth", {**columns, **places, "run": 0, "timestamp": timestamps(seconds), "groundspeed": 1}
    )
