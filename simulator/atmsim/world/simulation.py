"""The simulated world as a feed. It runs in slices, and nothing that reads them can steer it."""

import math
from collections.abc import Collection, Iterator
from typing import Any

import polars as pl

from atmsim.datasets.feed import Slice, slice_length_s, span
from atmsim.datasets.summary import summarise
from atmsim.scenario import LoadedScenario
from atmsim.scenario.fields import BadValueError
from atmsim.units import HOUR
from atmsim.world.flights import Flight
from atmsim.world.kernels.rows import merged_by_time
from atmsim.world.logbook import Logbook
from atmsim.world.preflight import check_flyable
from atmsim.world.separation import SeparationMonitor
from atmsim.world.traffic import Traffic

_EFFICIENT_ROWS = 100_000


class Simulation:
    recording = None

    def __init__(self, loaded: LoadedScenario, run: int) -> None:
        self.run, self.scenario = run, loaded.scenario
        try:
            self._traffic = Traffic(self.scenario)
            check_flyable(self._traffic)
        except BadValueError as error:
            raise loaded.document.error(error.key, str(error)) from None
        self._logbook = Logbook(self._traffic, run)
        self._separation = SeparationMonitor(self.scenario, len(self._traffic.flights))
        self._aircraft_seconds = 0
        self._under_way: list[Flight] = []
        self._flights: pl.DataFrame | None = None

    def tables(self) -> list[str]:
        scenario, controlled = self.scenario, bool(self.scenario.airspace.routes)
        optional = {
            "recorder": scenario.sensors.recorder,
            "intents": scenario.free_flight,
            **dict.fromkeys(("clearances", "operations", "routes"), controlled),
        }
        return [
            "flights",
            "tracks",
            "truth",
            "weather",
            "separation",
            *(name for name, has in optional.items() if has),
        ]

    def slices(
        self, tables: Collection[str], with_flights: bool, is_live: bool, from_s: float = 0
    ) -> Iterator[Slice]:
        traffic = self._traffic
        epoch_s = self._traffic.clock.epoch_unix_s
        start_s = 0
        is_over = False
        while not is_over:
            until_s = traffic.sky.time_s + slice_length_s(
                self.scenario, epoch_s + traffic.sky.time_s
            )
            traffic.run_until(until_s)
            is_over = not traffic.unfinished and until_s >= traffic.clock.end_s
            buffered = traffic.sky.buffered_rows + traffic.free_sky.truth.size
            if is_live or is_over or buffered >= _EFFICIENT_ROWS or until_s - start_s >= 6 * HOUR:
                flights = self._flights_under_way(start_s) if with_flights else None
                yield Slice(
                    epoch_s + start_s,
                    epoch_s + until_s,
                    self._drain(tables, start_s, until_s),
                    flights,
                )
                start_s = until_s
        traffic.close()

    def whole(self, table: str) -> pl.DataFrame:
        if table == "routes":
            return self._logbook.routes()
        if table == "separation":
            return self._logbook.separation(self._separation.losses())
        if self._flights is None:
            self._flights = self._logbook.flights(self._traffic.flights)
        return self._flights

    def share_done(self) -> float:
        traffic = self._traffic
        ended = 1 - traffic.unfinished / max(len(traffic.flights), 1)
        flown = (traffic.sky.time_s - traffic.clock.start_s) / (
            traffic.clock.end_s - traffic.clock.start_s
        )
        return (ended + min(max(flown, 0), 1)) / 2

    def facts(self) -> dict[str, Any]:
        epoch_s, flights = self._traffic.clock.epoch_unix_s, self.whole("flights")
        losses = self.whole("separation")
        pairs = losses.select("flight_id", "other_flight_id", "controlled").unique()
        pairs = pairs.sort("flight_id", "other_flight_id")
        separation = {
            "separation_losses": [list(pair) for pair in pairs.drop("controlled").rows()],
            "controlled_separation_losses": pairs["controlled"].sum(),
        }
        return span(epoch_s, epoch_s + self._traffic.sky.time_s) | {
            "aircraft_seconds": self._aircraft_seconds,
            "traffic": summarise(flights) | separation,
        }

    def _drain(
        self, tables: Collection[str], start_s: int, until_s: int
    ) -> dict[str, pl.DataFrame]:
        traffic, logbook = self._traffic, self._logbook
        truth, clearances = traffic.sky.drain()
        if len(free := traffic.free_sky.truth.drain()):
            truth = merged_by_time(truth, free) if len(truth) else free
        self._separation.update(truth)
        intents = traffic.free_sky.intents.drain()
        self._aircraft_seconds += len(truth)
        rows = logbook.motion(truth, tables)
        if "intents" in tables:
            rows["intents"] = logbook.intents(intents)
        if "clearances" in tables:
            rows["clearances"] = logbook.clearances(clearances)
        if "weather" in tables:
            rows["weather"] = logbook.weather(start_s, until_s)
        if "operations" in tables:
            rows["operations"] = logbook.operations(traffic.operations)
        traffic.operations.clear()
        return rows

    def _flights_under_way(self, since_s: int) -> pl.DataFrame:
        started, ends_s = self._traffic.started, self._traffic.sky.setting.flights["end_s"]
        self._under_way = [
            flight
            for flight in (*self._under_way, *started)
            if math.isnan(ends_s[flight.number]) or ends_s[flight.number] >= since_s
        ]
        started.clear()
        return self._logbook.flights(self._under_way)
