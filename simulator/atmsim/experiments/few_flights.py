"""Train on only a few flights, as an airport with little data would have to.

They are the last consecutive flights of the training data, like a recording that was begun late.
So a smaller number lies inside a larger one, and arrivals keep their queue. All other flights are
taken out of the feed, so that they are not seen even as neighbours.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from atmsim.datasets.feed import Slice, Source
from atmsim.datasets.recorded import Recording
from atmsim.datasets.tables import unix_seconds
from atmsim.errors import InputError
from atmsim.evaluation.selection import NamedFlights
from atmsim.experiments.split import Split, finished_flights


def training_flights(training: Split) -> pl.DataFrame:
    """The flights that lie wholly in the training data, by run and in order of their start."""
    if training.runs.loaded.scenario.encounters:
        raise InputError("--train-flights counts flights, and encounters are independent pairs")
    found = []
    for run, selection in training.selections.items():
        flights = selection.filter_flights(finished_flights(training.runs, run))
        has_ended = unix_seconds(flights["end_time"]) <= selection.labels_until_s
        found.append(flights.filter(has_ended).select("run", "flight_id", "start_time", "end_time"))
    if not found:
        raise InputError(f"{training.runs.loaded.document.origin}: has no flights to train on")
    return pl.concat(found).sort("run", "start_time", "flight_id")


def last_flights(training: Split, flights: pl.DataFrame, count: int) -> Split:
    """The training data with only the last `count` of its `training_flights`."""
    if count > len(flights):
        raise InputError(
            f"--train-flights {count}: the training data has only {len(flights):,} flights; "
            "`all` takes them all"
        )
    by_run = flights.tail(count).partition_by("run", as_dict=True)
    selections = {run: NamedFlights(own) for (run,), own in by_run.items()}
    return _FewFlights(training.runs, selections)


@dataclass(frozen=True)
class _FewFlights(Split):
    """A split whose feeds hold only the flights that it selects."""

    def open_feed(self, run: int) -> Source:
        selection = self.selections[run]
        assert isinstance(selection, NamedFlights)
        return _FilteredFeed(super().open_feed(run), selection)


class _FilteredFeed:
    """A `Source` with only some flights of another."""

    def __init__(self, feed: Source, selection: NamedFlights) -> None:
        self.run = feed.run
        self.scenario = feed.scenario
        self._feed = feed
        self._selection = selection

    @property
    def recording(self) -> Recording | None:
        return self._feed.recording

    def tables(self) -> list[str]:
        return self._feed.tables()

    def slices(
        self, tables: Collection[str], with_flights: bool, is_live: bool, from_s: float = -math.inf
    ) -> Iterator[Slice]:
        from_s = max(from_s, self._selection.from_s)
        for latest in self._feed.slices(tables, with_flights, is_live, from_s):
            kept = {name: self._filter(rows) for name, rows in latest.tables.items()}
            flights = None if latest.flights is None else self._filter(latest.flights)
            yield replace(latest, tables=kept, flights=flights)

    def read_table(self, table: str) -> pl.DataFrame:
        return self._filter(self._feed.read_table(table))

    def share_done(self) -> float:
        return self._feed.share_done()

    def facts(self) -> dict[str, Any]:
        return self._feed.facts()

    def _filter(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A table that is not about flights, such as the weather, stays whole."""
        return self._selection.filter_flights(rows) if "flight_id" in rows else rows
