"""The warm-up runs of a scenario, on which predictors train when no dataset is given."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path

from atmsim.errors import InputError
from atmsim.experiments.sources import Purpose, Runs
from atmsim.experiments.split import Split, all_of
from atmsim.scenario import LoadedScenario, bundled_scenarios, load_scenario


@dataclass(frozen=True)
class WarmUp:
    """A scenario's `training` section. It is only looked at if something needs training."""

    loaded: LoadedScenario
    working_folder: Path = field(default_factory=Path.cwd)
    """Where a relative `training.scenario` is found, even after a plug-in has changed folder."""

    def for_task(self, task: str) -> "WarmUp":
        """The warm-up of one task's predictors, which `training.by_task` may change."""
        training = self.loaded.scenario.training
        own = next((each for name, each in training.by_task.items() if name == task), None)
        if own is None:
            return self
        sizes = {
            "training.runs": math.ceil(training.runs * own.runs_factor),
            "training.duration_h": training.duration_h * own.duration_factor,
        }
        return replace(self, loaded=self.loaded.changed(own.set | sizes))

    def runs(self) -> Runs:
        """Runs with the scenario's questions, but without the flights that it names.

        The test would meet those again. Demand that is scaled down is not scaled down here, or
        there would be too little to learn from.
        """
        training = self.loaded.scenario.training
        source = self._source()
        draws_airports = source.scenario.random_airport is not None
        if draws_airports:  # Its own `demand` is empty until an airport is drawn.
            scale = Runs(source).scenario_of(0).scenario.demand.scale
            source = source.changed({"demand.scale": max(scale, 1)})
        warm_up = source.unchecked(
            seed=0,  # Warm-up seeds do not depend on it, and so nor should the cache.
            duration_h=training.duration_h,
            tasks=self.loaded.scenario.tasks,
            demand={"flights": [], "scale": max(source.scenario.demand.scale, 1)},
            free_flight={"aircraft": []},
            controllers=[],  # They would resolve the conflicts that are to be learned from.
            encounters={"pairs": training.pairs, "paths": 0},
        )
        scenario = warm_up.scenario
        has_flows = draws_airports or scenario.demand.flows
        if not (has_flows or scenario.free_aircraft() or scenario.encounters):
            raise self.loaded.document.error(
                ("training",),
                "no generated traffic to train on; name a scenario that has some in `scenario`",
            )
        return Runs(warm_up, [{}] * training.runs, purpose=Purpose.WARM_UP)

    def _source(self) -> LoadedScenario:
        name = self.loaded.scenario.training.scenario
        if not name:
            return self.loaded
        try:
            return load_scenario(
                name if name in bundled_scenarios() else self.working_folder / name
            )
        except InputError as error:
            raise self.loaded.document.error(("training", "scenario"), str(error)) from None


def as_split(training: Split | WarmUp, task: str = "") -> Split:
    """All of the warm-up runs, which may be a task's own, or the split as it is."""
    return all_of(training.for_task(task).runs()) if isinstance(training, WarmUp) else training
