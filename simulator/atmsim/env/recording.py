"""Write an episode as a dataset, by flying it again in an ordinary run with the same clearances."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl
import yaml

from atmsim.api import Situation, clearances
from atmsim.compiled import Array
from atmsim.control.entry_queues import Process, until
from atmsim.control.hosting import HostedController
from atmsim.datasets.feed import Source
from atmsim.experiments.experiment import Experiment
from atmsim.experiments.sources import Runs
from atmsim.experiments.split import all_of
from atmsim.runs.command import command
from atmsim.runs.outputs import dataset_destination, file_destination
from atmsim.runs.reporting import add_report
from atmsim.runs.result import Result
from atmsim.runs.scoring import score_into_folder
from atmsim.scenario import LoadedScenario
from atmsim.simulation.feed import Simulation
from atmsim.simulation.traffic import MakeControllers, Traffic
from atmsim.world.world import World

AGENTS_LABEL = "agents"


@dataclass(frozen=True)
class Episode:
    """All that it takes to fly an episode again."""

    loaded: LoadedScenario
    clearances: Array
    """The CLEARANCE rows of all its steps, each with its time."""
    step_s: int
    end_s: int
    start_flights: Callable[[World], None] | None = None
    """If given, it starts the flights that have a route, and no built-in controller steers them."""


class Relay:
    """A controller that passes on the clearances which were decided for each time."""

    def __init__(self, period_s: int) -> None:
        self.period_s = period_s
        self.given: dict[int, Array] = {}

    def add(self, time_s: int, rows: Array) -> None:
        """Give these CLEARANCE rows at that time."""
        if len(rows):
            self.given[time_s] = rows

    def clearances(self, situation: Situation) -> Array:
        """Those that were added for now."""
        return self.given.get(situation.time_s, clearances.blank(0))


@command
def write_dataset(
    episode: Episode, out: str | PathLike[str] | None, overwrite: bool, report: bool
) -> Result:
    """Write the tables that `atmsim run` would, with every flight cut off at the episode's end."""
    destination = dataset_destination(out, overwrite, [])
    test = all_of(_EpisodeRuns(episode.loaded, episode=episode))
    tables = [table for table in test.capabilities.own_tables if table != "reports"]
    result = score_into_folder(Experiment([], None, test), destination, tables)
    if report:
        add_report(result)
    return result


def write_scenario(loaded: LoadedScenario, out: str | PathLike[str], overwrite: bool) -> Path:
    """Write a scenario as a file that stands alone."""
    file = file_destination(out, overwrite)
    values = loaded.scenario.model_dump(mode="json", exclude={"extends"})
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(yaml.safe_dump(values, sort_keys=False), encoding="utf-8")
    return file


@dataclass(frozen=True)
class _EpisodeRuns(Runs):
    """The one run of an episode."""

    episode: Episode = field(kw_only=True)

    def feed(self, run: int) -> Source:
        return _EpisodeSimulation(self.episode)


class _EpisodeSimulation(Simulation):
    """An episode as a feed."""

    def __init__(self, episode: Episode) -> None:
        self._episode = episode
        relay = Relay(episode.step_s)
        times_s, firsts = np.unique(episode.clearances["time_s"], return_index=True)
        for time_s, rows in zip(times_s, np.split(episode.clearances, firsts)[1:], strict=True):
            relay.add(int(time_s), rows)
        super().__init__(episode.loaded, 0, plug_ins=[HostedController(AGENTS_LABEL, relay)])

    def read_table(self, table: str) -> pl.DataFrame:
        """Flights that had not started by the episode's end are left out."""
        rows = super().read_table(table)
        return rows.filter(pl.col("end_time").is_not_null()) if table == "flights" else rows

    def _make_traffic(
        self, make_controllers: MakeControllers, plug_ins: Sequence[HostedController] | None
    ) -> Traffic:
        return _EpisodeTraffic(self._episode, plug_ins)


class _EpisodeTraffic(Traffic):
    """A run whose flights all end when the episode does."""

    def __init__(self, episode: Episode, plug_ins: Sequence[HostedController] | None) -> None:
        self._episode = episode
        super().__init__(episode.loaded.scenario, plug_ins=plug_ins)

    @property
    def unfinished(self) -> int:
        return super().unfinished if self.world.time_s < self._episode.end_s else 0

    def run_until(self, end_s: int) -> None:
        last_s = self._episode.end_s
        super().run_until(min(end_s, last_s))
        if end_s >= last_s:
            states = self.world.states
            states.arrays.aircraft["end_s"][states.active] = last_s - 1
            states.counts["active"] = 0
            states.counts["time_s"] = end_s
            self.world.clock.end_s = last_s

    def _dispatch(self) -> Process:
        if self._episode.start_flights is None:
            yield from super()._dispatch()
            return
        yield until(self._env, self.world.clock.start_s)
        self._episode.start_flights(self.world)
        for number, strip in self.strips.items():
            assert strip.flight.planned_route
            strip.assign(strip.flight.planned_route)
            self.started.append(number)
