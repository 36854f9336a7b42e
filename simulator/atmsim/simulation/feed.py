"""A simulated run as a feed. It comes in slices, and nothing that reads them can steer it."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.control.defaults import default_controllers
from atmsim.control.hosting import HostedController
from atmsim.datasets.feed import Slice, slice_length_s, span
from atmsim.datasets.summary import summarise, summarise_separation
from atmsim.scenario import LoadedScenario
from atmsim.scenario.fields import BadValueError
from atmsim.simulation.control_counts import control_counts, distances_flown_m
from atmsim.simulation.fuel_meter import FuelMeter
from atmsim.simulation.live_slices import LiveSlices
from atmsim.simulation.tables import TableBuilder
from atmsim.simulation.traffic import MakeControllers, Traffic
from atmsim.units import HOUR
from atmsim.world.separation import SeparationMonitor

_EFFICIENT_ROWS = 100_000
_LONGEST_SLICE_S = 6 * HOUR


class Simulation:
    """One run of a scenario with flights, as a `datasets.feed.Source`."""

    recording = None

    def __init__(
        self,
        loaded: LoadedScenario,
        run: int,
        make_controllers: MakeControllers = default_controllers,
        plug_ins: Sequence[HostedController] | None = None,
    ) -> None:
        self.run = run
        self.scenario = loaded.scenario
        try:
            self._traffic = self._make_traffic(make_controllers, plug_ins)
        except BadValueError as error:
            raise loaded.document.error(error.key, str(error)) from None
        for key, problem in self._traffic.warnings.items():
            loaded.document.warn(key, problem)
        self._world = self._traffic.world
        self._builder = TableBuilder(self._world, self._traffic.strips, run)
        self._separation = SeparationMonitor(self.scenario, len(self._world.flights))
        self._fuel = FuelMeter(self._world)
        self._make_controllers = make_controllers
        self._flown_m = np.zeros(len(self._world.flights))
        self._live_readers: list[LiveSlices] = []
        self._aircraft_seconds = 0
        self._under_way = np.zeros(0, np.int64)
        self._free_started = 0
        self._flights: pl.DataFrame | None = None

    def tables(self) -> list[str]:
        """The tables that this scenario has."""
        names = ["flights", "tracks", "reports", "truth", "weather", "separation"]
        if self.scenario.sensors.recorder:
            names.append("recorder")
        if self.scenario.free_flight:
            names.append("intents")
        if self.scenario.airspace.routes:
            names += ["clearances", "operations", "routes"]
        if self.scenario.weather.storms:
            names.append("storms")
        if self._traffic.plug_ins:
            names += ["clearances", "interventions"]
        return list(dict.fromkeys(names))

    def live_slices(self) -> LiveSlices:
        """A reader of the traffic as it is flown. Ask for it before the first slice."""
        self._live_readers.append(LiveSlices(self._traffic, self.run))
        return self._live_readers[-1]

    def control_counts(self) -> dict[str, Array]:
        """After the last slice: each flight's losses, and what plug-ins did to it."""
        return control_counts(
            self._world,
            self._flown_m,
            self._separation.losses(),
            self._traffic.plug_ins,
            lambda: Traffic(self.scenario, self._make_controllers, plug_ins=()),
            self._traffic.is_resequenced,
        )

    def slices(
        self, tables: Collection[str], with_flights: bool, is_live: bool, from_s: float = 0
    ) -> Iterator[Slice]:
        """Fly the run. Unless it is live, short slices are joined."""
        world = self._world
        epoch_s = world.clock.epoch_unix_s
        start_s = 0
        is_over = False
        while not is_over:
            until_s = world.time_s + slice_length_s(self.scenario, epoch_s + world.time_s)
            self._traffic.run_until(until_s)
            is_over = until_s >= world.clock.end_s and not self._traffic.unfinished
            is_full = world.states.counts["truth"] >= _EFFICIENT_ROWS
            if is_live or is_over or is_full or until_s - start_s >= _LONGEST_SLICE_S:
                flights = self._flights_under_way(start_s) if with_flights else None
                rows = self._take_rows(tables, start_s, until_s)
                yield Slice(epoch_s + start_s, epoch_s + until_s, rows, flights)
                start_s = until_s
        self._traffic.close()

    def read_table(self, table: str) -> pl.DataFrame:
        """`routes` at any time, and `flights` and `separation` after the last slice."""
        if table == "routes":
            return self._builder.routes()
        if table == "separation":
            return self._builder.separation(self._separation.losses())
        if self._flights is None:
            self._flights = self._builder.flights(np.arange(len(self._world.flights)), self._fuel)
        return self._flights

    def share_done(self) -> float:
        """The mean of the shares of the flights and of the time."""
        clock = self._world.clock
        ended = 1 - self._traffic.unfinished / max(len(self._world.flights), 1)
        flown = (self._world.time_s - clock.start_s) / (clock.end_s - clock.start_s)
        return (ended + min(max(flown, 0), 1)) / 2

    def facts(self) -> dict[str, Any]:
        """For the manifest, after the last slice."""
        epoch_s = self._world.clock.epoch_unix_s
        traffic = summarise(self.read_table("flights")) | summarise_separation(
            self.read_table("separation")
        )
        facts = {"aircraft_seconds": self._aircraft_seconds, "traffic": traffic}
        return span(epoch_s, epoch_s + self._world.time_s) | facts

    def _make_traffic(
        self, make_controllers: MakeControllers, plug_ins: Sequence[HostedController] | None
    ) -> Traffic:
        return Traffic(self.scenario, make_controllers, plug_ins)

    def _take_rows(
        self, tables: Collection[str], start_s: int, until_s: int
    ) -> dict[str, pl.DataFrame]:
        builder = self._builder
        for reader in self._live_readers:
            reader.keep_history()
        truth, clearances, intents = self._world.take_history()
        self._separation.update(truth)
        self._fuel.update(truth)
        self._aircraft_seconds += len(truth)
        rows = builder.motion(truth, tables)
        if "intents" in tables:
            rows["intents"] = builder.intents(intents)
        if "clearances" in tables:
            rows["clearances"] = builder.clearances(clearances)
        if self._traffic.plug_ins:
            self._flown_m += distances_flown_m(truth, len(self._flown_m))
            given = {each.label: each.take_given() for each in self._traffic.plug_ins}
            if "interventions" in tables:
                rows["interventions"] = builder.interventions(given)
        if "weather" in tables:
            rows["weather"] = builder.weather(start_s, until_s)
        if "storms" in tables:
            rows["storms"] = builder.storms(start_s, until_s)
        if "operations" in tables:
            rows["operations"] = builder.operations(self._traffic.operation_rows)
        self._traffic.operation_rows.clear()
        return rows

    def _flights_under_way(self, since_s: int) -> pl.DataFrame:
        """The flights that have started, and had not ended before `since_s`."""
        states = self._world.states
        free_started = states.counts["free_starts"]
        new_free = states.arrays.free_starts["flight"][self._free_started : free_started]
        new_controlled = np.array(self._traffic.started, np.int64)
        self._free_started = free_started
        self._traffic.started.clear()
        numbers = np.sort(np.concatenate([self._under_way, new_free, new_controlled]))
        has_ended = states.arrays.aircraft["end_s"][numbers] < since_s
        self._under_way = numbers[~has_ended]
        return self._builder.flights(self._under_way)
