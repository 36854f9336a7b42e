"""The cases of the suite, as its bundled file gives them, and the runs that they stand for."""

from dataclasses import replace
from pathlib import Path

from pydantic import JsonValue

from atmsim.experiments.sources import Purpose, Runs, open_source
from atmsim.experiments.warm_up import WarmUp
from atmsim.scenario import bundled_scenarios, load_scenario
from atmsim.scenario.fields import Section
from atmsim.scenario.parsing import read_file
from atmsim.tasks import TASKS

NAME = "suite"
"""The source by which `atmsim bench` knows it."""
RESOLUTION = "resolution"
"""The task of its controllers."""


class Case(Section):
    """Some runs that have one score."""

    name: str
    description: str
    seed: int
    """The runs' own seeds are derived from it."""
    runs: int
    source: str | None = None
    """A bundled scenario that takes the place of the group's."""
    set: dict[str, JsonValue] = {}  # noqa: RUF012
    """Values that change the scenario for the test alone, by dotted keys as in `--set`."""


class Group(Section):
    """Cases that share their training, which is the warm-up of the group's scenario."""

    name: str
    tasks: list[str]
    source: str
    """A bundled scenario."""
    set: dict[str, JsonValue]
    """Values that change it for both the training and the test."""
    cases: list[Case]

    def training(self) -> WarmUp:
        """The runs that predictors are trained on, before they meet any of the cases."""
        return WarmUp(load_scenario(_bundled_file(self.source), self.set))

    def test_runs(self, case: Case, purpose: Purpose = Purpose.SUITE) -> Runs:
        """The runs of a case. For another purpose they are alike, but have other seeds."""
        changes = self.set | case.set | {"seed": case.seed}
        runs = open_source(_bundled_file(case.source or self.source), changes, case.runs)
        return replace(runs, purpose=purpose, controllers=())


class Suite(Section):
    """One version of the benchmark."""

    version: int
    groups: list[Group]

    @property
    def fingerprint_file(self) -> Path:
        """Where the fingerprint of this version's data is stored."""
        return _cases_file().with_name(f"fingerprint-{self.version}.json")

    @property
    def tasks(self) -> list[str]:
        """The tasks that have cases, in the order in which they are shown."""
        listed = {task for group in self.groups for task in group.tasks}
        return [task for task in (*TASKS, RESOLUTION) if task in listed]


def load_suite() -> Suite:
    """The version that comes with this atmsim."""
    return Suite.model_validate(read_file(_cases_file()).data)


def _cases_file() -> Path:
    return bundled_scenarios(NAME)["cases"]


def _bundled_file(name: str) -> Path:
    """By its path, so that a user's file of the same name cannot take its place."""
    return bundled_scenarios()[name]
