"""Imported traffic as a feed. Its truth is worked out from the reports that were found sound."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.datasets.feed import LONGEST_SLICE_S, Slice, fitting_length_s
from atmsim.datasets.recorded import Recording, is_out_of_reach, runways_in_use
from atmsim.datasets.replay import Replay
from atmsim.datasets.tables import TIME, make_table, timestamps, unix_seconds

_AIRCRAFT_SECONDS_A_READ = 2_000_000


class ReportGaps(NamedTuple):
    """The shares of a dataset's airborne reports that some tasks cannot ask about."""

    out_of_reach: float = 0
    """Too far east or west for the frame. These are not counted in the other two."""
    without_velocity: float = 0
    without_full_state: float = 0
    """Without a velocity, an altitude or a vertical rate."""


class _BusySlices(NamedTuple):
    """The slices in which flights are under way or labels mature. Nights are passed over."""

    length_s: int
    starts_s: Array
    flight_counts: Array


class RecordedReplay(Replay):
    """The one run of an imported dataset. It derives the tables that a simulation would have."""

    recording: Recording

    def tables(self) -> list[str]:
        stored = super().tables()
        derived = []
        if "cleaned" in stored or "recorder" in stored:
            derived.append("truth")
        if "recorder" in stored:
            derived.append("tracks")
        return stored + derived

    @cached_property
    def report_gaps(self) -> ReportGaps:
        """It takes one pass over the tracks."""
        if self.recording.kind != "tracks":
            return ReportGaps()
        is_far = is_out_of_reach(self.scenario.airspace.reference)
        no_velocity = pl.any_horizontal(pl.col("groundspeed", "track").is_null())
        no_vertical = pl.any_horizontal(pl.col("altitude", "vertical_rate").is_null())
        airborne = self._scan("tracks").filter(~pl.col("onground"))
        shares = airborne.select(
            out_of_reach=is_far.mean(),
            without_velocity=(no_velocity & ~is_far).mean(),
            without_full_state=((no_velocity | no_vertical) & ~is_far).mean(),
        )
        return ReportGaps(**shares.fill_null(0).collect(engine="streaming").row(0, named=True))

    def slices(
        self, tables: Collection[str], with_flights: bool, is_live: bool, from_s: float = -np.inf
    ) -> Iterator[Slice]:
        flights = self.read_table("flights").sort("start_time")
        if self.recording.kind == "tracks":
            # That a flight is an arrival was found by looking ahead.
            has_left = pl.col("takeoff_time").is_not_null()
            flights = flights.with_columns(kind=pl.when(has_left).then(pl.lit("departure")))
        for airport in self.recording.airports:
            in_use = runways_in_use(flights, airport)
            flights = flights.with_columns(in_use.alias(f"planned_runway@{airport}"))
        starts_s = unix_seconds(flights["start_time"])
        ends_s = unix_seconds(flights["end_time"])
        busy = self._busy_slices(starts_s, ends_s, from_s)

        # Several slices are read at once, as many as fit in memory.
        read_numbers = np.cumsum(busy.flight_counts) * busy.length_s // _AIRCRAFT_SECONDS_A_READ
        for group_s in np.split(busy.starts_s, np.flatnonzero(np.diff(read_numbers)) + 1):
            first_s = int(group_s[0])
            last_s = int(group_s[-1]) + busy.length_s
            read = {name: self._read(name, first_s, last_s) for name in tables}
            times_s = {name: unix_seconds(rows["timestamp"]) for name, rows in read.items()}
            near = np.flatnonzero((starts_s < last_s) & (ends_s >= first_s))
            for start_s in group_s.tolist():
                until_s = start_s + busy.length_s
                self._until_s = until_s
                rows = {}
                for name, table in read.items():
                    first_row, end_row = np.searchsorted(times_s[name], (start_s, until_s))
                    rows[name] = table[first_row:end_row]
                is_under_way = (starts_s[near] < until_s) & (ends_s[near] >= start_s)
                yield Slice(start_s, until_s, rows, flights[near[is_under_way]])

    def _busy_slices(self, starts_s: Array, ends_s: Array, from_s: float) -> _BusySlices:
        ends_s = np.sort(ends_s)

        def flights_during(slices_s: Array, length_s: float, linger_s: float = 0) -> Array:
            started = np.searchsorted(starts_s, slices_s + length_s)
            ended = np.searchsorted(ends_s, slices_s - linger_s)
            return started - ended

        length_s = fitting_length_s(flights_during(starts_s, 1).max() / 2)
        slices_s = np.arange(self._first_s, self._last_s, length_s)
        tasks = self.scenario.tasks
        delay_s = max(*tasks.trajectory.horizons_s, tasks.conflict.lookahead_s)
        is_busy = flights_during(slices_s, length_s, delay_s + self.recording.longest_gap_s) > 0
        is_busy &= slices_s >= min(from_s, slices_s[is_busy][-1]) - LONGEST_SLICE_S
        return _BusySlices(length_s, slices_s[is_busy], flights_during(slices_s[is_busy], length_s))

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
    has_next = (reports["flight_id"].shift(-1) == reports["flight_id"]).fill_null(False).to_numpy()
    steps_s = np.diff(times_s, append=np.inf)
    steps_s = np.where(has_next & (steps_s <= longest_gap_s), steps_s, 0)

    # Each report gives the whole seconds from its time until the next; before a gap, only its own.
    first_seconds = np.ceil(times_s)
    seconds_to_next = np.ceil((times_s + steps_s).round(3)) - first_seconds
    counts = np.where(steps_s > 0, seconds_to_next, times_s % 1 == 0).astype(np.int64)
    rows = np.repeat(np.arange(len(reports)), counts)
    first_rows = np.cumsum(counts) - counts
    seconds = first_seconds[rows] + np.arange(len(rows)) - first_rows[rows]
    order = np.argsort(seconds, kind="stable")
    rows = rows[order]
    seconds = seconds[order]
    share_of_step = (seconds - times_s[rows]) / np.maximum(steps_s[rows], 1e-3)

    columns: dict[str, object] = {"run": 0, "timestamp": timestamps(seconds)}
    for name in ("flight_id", "track", "phase"):
        if name in reports:
            columns[name] = reports[name].gather(rows)
    for name in ("latitude", "longitude", "altitude"):
        if name in reports:
            values = reports[name].to_numpy()
            change = np.diff(values, append=np.nan)
            if name == "longitude":
                change = (change + 180) % 360 - 180
            moved = np.where(share_of_step > 0, change[rows] * share_of_step, 0)
            columns[name] = values[rows] + moved
    return make_table("truth", columns)
