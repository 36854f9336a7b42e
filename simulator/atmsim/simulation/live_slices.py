"""A run's latest traffic as short slices, for the predictors that a controller consults."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.datasets.feed import Slice
from atmsim.datasets.tables import timestamps
from atmsim.records import as_bytes
from atmsim.simulation.tables import TableBuilder
from atmsim.simulation.traffic import OperationRow, Traffic


class LiveSlices:
    """Reads the world's history beside the run's own feed, and cuts it wherever it is asked to.

    It has its own sensors, which give the same reports as those of the feed.
    """

    def __init__(self, traffic: Traffic, run: int) -> None:
        self._traffic = traffic
        self._world = traffic.world
        self._builder = TableBuilder(self._world, traffic.strips, run)
        self._start_s = 0
        self._unread: dict[str, list[Array]] = {"truth": [], "intents": []}
        self._collected = dict.fromkeys(self._unread, 0)
        self._operation_rows: list[OperationRow] = []
        self._collected_operations = 0

    @property
    def now_s(self) -> int:
        """The present Unix time."""
        return self._world.clock.epoch_unix_s + self._world.time_s

    @property
    def epoch_s(self) -> int:
        """The Unix time at which the world's clock begins."""
        return self._world.clock.epoch_unix_s

    def next_slice(self, tables: Collection[str]) -> Slice:
        """From the end of the last one until now."""
        self._collect()
        builder = self._builder
        truth = self._take("truth")
        intents = self._take("intents")
        rows = builder.motion(truth, tables)
        if "intents" in tables:
            rows["intents"] = builder.intents(intents)
        if "weather" in tables:
            rows["weather"] = builder.weather(self._start_s, self._world.time_s)
        if "operations" in tables:
            rows["operations"] = builder.operations(self._operation_rows)
        self._operation_rows.clear()
        flights = self._flights(np.unique(truth["flight"]))
        latest = Slice(self.epoch_s + self._start_s, self.now_s, rows, flights)
        self._start_s = self._world.time_s
        return latest

    def keep_history(self) -> None:
        """Call this just before the feed takes the world's history."""
        self._collect()
        self._collected = dict.fromkeys(self._unread, 0)
        self._collected_operations = 0

    def _flights(self, numbers: Array) -> pl.DataFrame:
        """Only the end of a free flight's row changes, so the rest is built once."""
        if self._traffic.strips:
            return self._builder.flights(numbers)
        end_s = self._world.states.arrays.aircraft["end_s"][numbers]
        return self._all_flights[numbers].with_columns(end_time=timestamps(self.epoch_s + end_s))

    @cached_property
    def _all_flights(self) -> pl.DataFrame:
        return self._builder.flights(np.arange(len(self._world.flights)))

    def _collect(self) -> None:
        states = self._world.states
        for name, parts in self._unread.items():
            rows = getattr(states.arrays, name)[self._collected[name] : states.counts[name]]
            parts.append(as_bytes(rows).copy())
            self._collected[name] = states.counts[name]
        self._operation_rows += self._traffic.operation_rows[self._collected_operations :]
        self._collected_operations = len(self._traffic.operation_rows)

    def _take(self, name: str) -> Array:
        record_type = getattr(self._world.states.arrays, name).dtype
        rows: Array = np.concatenate(self._unread[name]).view(record_type)
        self._unread[name].clear()
        return rows
