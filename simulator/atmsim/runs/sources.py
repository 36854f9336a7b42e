"""The runs of a SOURCE: those of a dataset, or a scenario's, each with its own seed and values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from os import PathLike
from pathlib import Path
from typing import Any

from atmsim import noise
from atmsim.datasets.feed import Source
from atmsim.datasets.recorded import Recording
from atmsim.datasets.recorded_replay import RecordedReplay
from atmsim.datasets.replay import Dataset, Replay
from atmsim.errors import InputError
from atmsim.scenario import LoadedScenario, Scenario, bundled_scenarios, load_scenario
from atmsim.world.encounters import Encounters
from atmsim.world.simulation import Simulation


@dataclass(frozen=True)
class Runs:
    loaded: LoadedScenario
    values: Sequence[Mapping[str, Any]] = ({},)
    """For each run, the scenario values that it changes."""
    dataset: Dataset | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def recording(self) -> Recording | None:
        return self.dataset.recording if self.dataset else None

    def feed(self, run: int) -> Source:
        loaded = self.scenario_of(run)
        if self.dataset:
            replay = RecordedReplay if self.recording else Replay
            return replay(self.dataset, loaded.scenario, self.dataset.runs[run])
        return Encounters(loaded, run) if loaded.scenario.encounters else Simulation(loaded, run)

    def scenario_of(self, run: int) -> LoadedScenario:
        """Run 0 is the scenario itself. The others follow it, day after day, on other seeds."""
        loaded = self.loaded.changed(self.values[run])
        if self.dataset:
            facts = self.dataset.runs[run]
            return loaded.unchecked(
                seed=facts["seed"], start=datetime.fromisoformat(facts["start"])
            )
        scenario = loaded.scenario
        seed = (
            int(noise.key_of(scenario.seed, "run", str(run))) // 2 + scenario.seed // 2**63 * 2**63
            if run
            else scenario.seed
        )
        # Supplied flights have dates, so their runs all fall on the same day.
        days = (
            0 if scenario.demand.flights else run * math.ceil(self.loaded.scenario.duration_h / 24)
        )
        return loaded.unchecked(seed=seed, start=scenario.start + timedelta(days))

    def facts(self, feed: Source) -> dict[str, Any]:
        """A finished run's entry in the manifest."""
        own = {
            "run": feed.run,
            "seed": feed.scenario.seed,
            "start": feed.scenario.start.isoformat(),
        }
        return own | {"values": dict(self.values[feed.run])} | feed.facts()


def open_source(
    source: str | PathLike[str], changes: Mapping[str, Any], runs: int | None = None
) -> Runs:
    # A folder that happens to be called `eastflow` does not hide the bundled scenario.
    if not Path(source).is_dir() or source in bundled_scenarios():
        return Runs(load_scenario(source, changes), [{}] * (runs or 1))
    dataset = Dataset(Path(source))
    # Recorded labels are worked out as they are needed, so other questions can be asked of them.
    if runs or not all(dataset.recording and key.startswith("tasks.") for key in changes):
        fixed = "values other than those of `tasks`" if dataset.recording else "values"
        raise InputError(
            f"{source}: is a dataset, so its runs, seed, duration and {fixed} are fixed"
        )
    return Runs(dataset.loaded.changed(changes), [run["values"] for run in dataset.runs], dataset)


def traffic_key(scenario: Scenario) -> str:
    """Runs with the same key draw the same flights, whatever else differs."""
    centre = scenario.airspace.reference
    kind = (
        "pairs" if scenario.encounters else f"{centre.latitude_deg:.2f},{centre.longitude_deg:.2f}"
    )
    return f"{kind} seed {scenario.seed}"


def with_demand(
    runs: Runs, dataset: str | PathLike[str] | None, changes: Mapping[str, Any]
) -> Runs:
    if dataset is None:
        return runs
    if runs.dataset:
        raise InputError("--demand needs a scenario to fly the entries in, not a dataset")
    from atmsim.calibration.entries import with_real_demand

    return replace(runs, loaded=with_real_demand(runs.loaded, Dataset(Path(dataset)), changes))
