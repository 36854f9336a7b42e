"""The runs of a source: those of a dataset, or a scenario's, each with its own seed and values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import Enum
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from atmsim import noise
from atmsim.airports.drawing import draw_airport
from atmsim.datasets.feed import Source
from atmsim.datasets.recorded import Recording
from atmsim.datasets.recorded_replay import RecordedReplay
from atmsim.datasets.replay import Dataset, Replay
from atmsim.errors import InputError
from atmsim.evaluation.controllers import (
    ControllerPlugIn,
    resolve_listed_controllers,
)
from atmsim.experiments.controlled_runs import ControlledRun
from atmsim.scenario import LoadedScenario, bundled_scenarios, load_scenario
from atmsim.units import FT
from atmsim.world.encounters import Encounters

WARM_UP_SEED = 2**63
"""The seeds of warm-up runs lie from here up, above every seed that a user can give."""


class Purpose(Enum):
    """What runs are flown for. Each purpose has seeds of its own, so that none meets another's."""

    TEST = "test"
    VALIDATION = "validation"
    DATASET = "dataset"
    WARM_UP = "warm-up"
    SUITE = "suite"

    def seed(self, scenario_seed: int, day: int) -> int:
        """The seed of a day's traffic, weather and crews."""
        if self is Purpose.WARM_UP:
            if day == 0:
                return WARM_UP_SEED
            return WARM_UP_SEED + _derived_seed(WARM_UP_SEED, "run", day)
        if self is Purpose.TEST and day == 0:
            return scenario_seed
        stream = "run" if self is Purpose.DATASET else self.value
        return _derived_seed(scenario_seed, stream, day)


def _derived_seed(seed: int, stream: str, day: int) -> int:
    return int(noise.key_of(seed, stream, str(day))) // 2


@dataclass(frozen=True)
class Runs:
    """A numbered set of runs, which are either flown on demand or replayed from a dataset."""

    loaded: LoadedScenario
    values: Sequence[Mapping[str, Any]] = ({},)
    """For each run, the scenario values that it changes."""
    dataset: Dataset | None = None
    purpose: Purpose = Purpose.TEST
    runs_per_day: int = 1
    """The runs of a sweep share a day, one for each combination of values."""
    controllers: Sequence[ControllerPlugIn] | None = None
    """None gives each run those of its scenario."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def recording(self) -> Recording | None:
        """None for simulated traffic."""
        return self.dataset.recording if self.dataset else None

    @property
    def folder(self) -> Path | None:
        """The dataset's folder. None for a scenario."""
        return self.dataset.folder if self.dataset else None

    @property
    def draws_airports(self) -> bool:
        """Whether each run is at an airport of its own."""
        return self.loaded.scenario.random_airport is not None

    @cached_property
    def days(self) -> list[int]:
        """The number of each run's day. Runs of one day have the same seed and date."""
        if not self.dataset:
            return day_of_each_run(len(self), self.runs_per_day)
        day_by_seed: dict[int, int] = {}
        return [day_by_seed.setdefault(run["seed"], len(day_by_seed)) for run in self.dataset.runs]

    def feed(self, run: int) -> Source:
        """The run's traffic, from its beginning."""
        loaded = self.scenario_of(run)
        if self.dataset:
            replay = RecordedReplay if self.recording else Replay
            return replay(self.dataset, loaded.scenario, self.dataset.runs[run])
        if loaded.scenario.encounters:
            return Encounters(loaded, run)
        if self.controllers is None:
            return ControlledRun(loaded, run, resolve_listed_controllers(loaded, {}))
        return ControlledRun(loaded, run, self.controllers)

    def scenario_of(self, run: int) -> LoadedScenario:
        """The scenario with this run's values, seed and date, and its airport if that is drawn."""
        if self.dataset and self.draws_airports:
            stored = replace(self.loaded, scenario=self.dataset.run_scenario(run))
            return self._with_own_tasks(stored)
        loaded = self.loaded.changed(self.values[run])
        if self.dataset:
            facts = self.dataset.runs[run]
            start = datetime.fromisoformat(facts["start"])
            return loaded.unchecked(seed=facts["seed"], start=start)
        scenario = loaded.scenario
        day = self.days[run]
        start = scenario.start
        if not scenario.demand.flights:  # Supplied flights have dates, which every run keeps.
            start += timedelta(days=day * math.ceil(self.loaded.scenario.duration_h / 24))
        seed = self.purpose.seed(scenario.seed, day)
        if scenario.random_airport:
            drawn = loaded.at_airport(draw_airport(scenario.random_airport, seed, start))
            return self._with_own_tasks(drawn.unchecked(seed=seed))
        return loaded.unchecked(seed=seed, start=start)

    def _with_own_tasks(self, drawn: LoadedScenario) -> LoadedScenario:
        """At an airport that was drawn, the floor of conflict questions counts from the ground."""
        tasks = self.loaded.scenario.tasks
        above_ft = round(tasks.conflict.above_ft + drawn.scenario.airspace.ground_m() / FT)
        conflict = tasks.conflict.model_copy(update={"above_ft": float(above_ft)})
        return drawn.unchecked(tasks=tasks.model_copy(update={"conflict": conflict}))


def day_of_each_run(runs: int, runs_per_day: int) -> list[int]:
    """If one day must be short of runs, it is the first, so that the held-out days are whole.

    >>> day_of_each_run(5, runs_per_day=2)
    [0, 1, 1, 2, 2]
    """
    missing = -runs % runs_per_day
    return [(run + missing) // runs_per_day for run in range(runs)]


def is_dataset(source: str | PathLike[str]) -> bool:
    """A folder that happens to be called `eastflow` does not hide the bundled scenario."""
    return Path(source).is_dir() and source not in bundled_scenarios()


def open_source(
    source: str | PathLike[str], changes: Mapping[str, Any], runs: int | None = None
) -> Runs:
    """Open a scenario or a dataset. `changes` maps dotted scenario keys to values."""
    if not is_dataset(source):
        return Runs(load_scenario(source, changes), [{}] * (runs or 1))
    dataset = Dataset(Path(source))
    # Recorded labels are worked out as they are needed, so other questions can be asked of them.
    if runs or not all(dataset.recording and key.startswith("tasks.") for key in changes):
        fixed = "values other than those of `tasks`" if dataset.recording else "values"
        raise InputError(
            f"{source}: is a dataset, so its runs, seed, duration and {fixed} are fixed"
        )
    values = [run["values"] for run in dataset.runs]
    return Runs(dataset.loaded.changed(changes), values, dataset)
