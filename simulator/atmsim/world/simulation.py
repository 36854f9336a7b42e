"""The simulated world as a feed. It runs in slices, and nothing that reads them can steer it."""

import math
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.datasets.feed import SLICE_S, Slice
from atmsim.scenario import LoadedScenario
from atmsim.scenario.fields import BadValueError
from atmsim.units import FT, KM
from atmsim.world.flights import Flight
from atmsim.world.kernels.proximity import close_pairs
from atmsim.world.logbook import Logbook
from atmsim.world.preflight import check_flyable
from atmsim.world.summary import summarise
from atmsim.world.traffic import Traffic

_EFFICIENT_ROWS = 100_000
_WATCHED_ABOVE_M, _WATCHED_ABOVE_FIELD_M = 2000 * FT, 550.0
_ALTITUDE_TOLERANCE_M = 300 - 850 * FT  # Level flight wanders; 300 m is lost at 850 ft.


class Simulation:
    def __init__(self, loaded: LoadedScenario) -> None:
        self.name, self.scenario = loaded.name, loaded.scenario
        try:
            self._traffic = Traffic(self.scenario)
            check_flyable(self._traffic)
        except BadValueError as error:
            raise loaded.document.error(error.key, str(error)) from None
        self._logbook = Logbook(self._traffic)
        self._losses: set[tuple[int, int]] = set()
        self._aircraft_seconds = 0
        self._under_way: list[Flight] = []
        self._flights: pl.DataFrame | None = None

    def tables(self) -> list[str]:
        recorder = ["recorder"] if self.scenario.sensors.recorder else []
        return [
            "flights",
            "tracks",
            "truth",
            *recorder,
            "clearances",
            "weather",
            "operations",
            "routes",
        ]

    def slices(self, tables: Collection[str], for_scoring: bool) -> Iterator[Slice]:
        traffic, start_s, is_over = self._traffic, 0, False
        while not is_over:
            until_s = traffic.sky.time_s // SLICE_S * SLICE_S + SLICE_S
            traffic.env.run(until=until_s)
            traffic.sky.advance(until_s)
            is_over = not traffic.unfinished and until_s >= traffic.clock.end_s
            if for_scoring or is_over or traffic.sky.buffered_rows >= _EFFICIENT_ROWS:
                flights = self._flights_under_way(start_s) if for_scoring else None
                rows = self._drain(tables, start_s, until_s)
                yield Slice(traffic.clock.epoch_unix_s + until_s, rows, flights)
                start_s = until_s

    def whole(self, table: str) -> pl.DataFrame:
        if table == "routes":
            return self._logbook.routes()
        if self._flights is None:
            self._flights = self._logbook.flights(self._traffic.flights)
        return self._flights

    def share_done(self) -> float:
        return 1 - self._traffic.unfinished / max(len(self._traffic.flights), 1)

    def facts(self) -> dict[str, Any]:
        epoch_s, flights = self._traffic.clock.epoch_unix_s, self.whole("flights")
        losses = [
            flights["flight_id"].gather(list(pair)).to_list() for pair in sorted(self._losses)
        ]
        return {
            "from": datetime.fromtimestamp(epoch_s, UTC).isoformat(),
            "until": datetime.fromtimestamp(epoch_s + self._traffic.sky.time_s, UTC).isoformat(),
            "aircraft_seconds": self._aircraft_seconds,
            "traffic": summarise(flights) | {"separation_losses": losses},
        }

    def _drain(
        self, tables: Collection[str], start_s: int, until_s: int
    ) -> dict[str, pl.DataFrame]:
        traffic, logbook = self._traffic, self._logbook
        truth, clearances = traffic.sky.drain()
        self._aircraft_seconds += len(truth)
        self._watch_separation(truth)
        rows = logbook.motion(truth, tables)
        if "clearances" in tables:
            rows["clearances"] = logbook.clearances(clearances)
        if "weather" in tables:
            rows["weather"] = logbook.weather(start_s, until_s)
        if "operations" in tables:
            rows["operations"] = logbook.operations(traffic.operations)
        traffic.operations.clear()
        return rows

    def _watch_separation(self, truth: Array) -> None:
        minima = self.scenario.separation
        vertical_m = minima.vertical_m - _ALTITUDE_TOLERANCE_M
        field_m = self._traffic.chart.runways["elevation_m"].max(initial=0.0)
        above_m = max(_WATCHED_ABOVE_M, field_m + _WATCHED_ABOVE_FIELD_M)
        pairs = close_pairs(truth, above_m, minima.radar_km * KM, vertical_m)
        self._losses.update((min(a, b), max(a, b)) for a, b in np.unique(pairs, axis=0).tolist())

    def _flights_under_way(self, since_s: int) -> pl.DataFrame:
        started, ends_s = self._traffic.started, self._traffic.sky.setting.flights["end_s"]
        self._under_way = [
            flight
            for flight in (*self._under_way, *started)
            if math.isnan(ends_s[flight.number]) or ends_s[flight.number] >= since_s
        ]
        started.clear()
        return self._logbook.flights(self._under_way)
