"""Tell whether a run of the suite had the data of its version.

A hash of the data could not: another processor rounds the last bit of some numbers otherwise, and
now and then that tips a controller's decision, which moves a flight or a few. So each version
stores statistics of each of its runs, and a run's own are compared with them in two ways:

- A change to a rule or a sensor shows in nearly every run, however slightly. So each statistic's
  *median* deviation over a case's runs must be tiny.
- A tipped decision shows in few runs, and changes them little. So a *single* deviation may be
  larger, but not large.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from atmsim.datasets.files import hash_bytes
from atmsim.experiments.sources import Runs
from atmsim.suite.definition import Group, Suite
from atmsim.suite.statistics import Statistics, take_statistics

MEDIAN_TOLERANCE = 0.001
SINGLE_TOLERANCE = 0.1
"""Both are shares of the statistic's mean over the case."""

Columns = dict[str, list[float]]
"""For each statistic, its value in each run of a case."""

_NAME_LENGTH = 12


class Fingerprint:
    """The stored statistics of one version: of each case, and of each group's training."""

    def __init__(self, suite: Suite, single_tolerance: float = SINGLE_TOLERANCE) -> None:
        self._single_tolerance = single_tolerance
        self._by_case: dict[str, Columns] = json.loads(suite.fingerprint_file.read_bytes())

    @property
    def name(self) -> str:
        """A short hash of the stored statistics, to be quoted beside a score."""
        return hash_bytes(json.dumps(self._by_case, sort_keys=True).encode())[:_NAME_LENGTH]

    def run_count(self, case: str) -> int:
        """How many runs the version has under this name."""
        return len(self._by_case.get(case, {}).get("flights.rows", ()))

    def difference(self, case: str, run_count: int, measured: Mapping[int, Statistics]) -> str:
        """Say how some or all of a case's runs differ from the version's. Empty if they match."""
        if run_count != self.run_count(case):
            return f"{case} has {run_count} runs, and should have {self.run_count(case)}"
        excesses = {}
        for statistic, values in as_columns(measured).items():
            if statistic not in self._by_case[case]:
                return f"{case} has the statistic {statistic}, and should not"
            stored = np.array(self._by_case[case][statistic])
            deviations = np.abs(values - stored[list(measured)]) / (stored.mean() or 1)
            excesses[statistic, np.median(deviations)] = np.median(deviations) / MEDIAN_TOLERANCE
            excesses[statistic, deviations.max()] = deviations.max() / self._single_tolerance
        statistic, deviation = max(excesses, key=excesses.__getitem__)
        if excesses[statistic, deviation] <= 1:
            return ""
        return f"in {case}, {statistic} is off by {100 * deviation:.2g} %"

    def verdict(self, measured: Mapping[str, Mapping[int, Statistics]]) -> dict[str, Any]:
        """The entry `fingerprint` of a result, from the statistics of all runs of its cases."""
        found = [self.difference(case, len(runs), runs) for case, runs in measured.items()]
        return {
            "name": self.name,
            "matches": not any(found),
            "differences": [each for each in found if each],
            "statistics": {case: as_columns(runs) for case, runs in measured.items()},
        }


def as_columns(by_run: Mapping[int, Statistics]) -> Columns:
    """A statistic that a run lacks, because its table is empty there, counts as 0."""
    names = sorted({name for statistics in by_run.values() for name in statistics})
    return {name: [each.get(name, 0.0) for each in by_run.values()] for name in names}


def fingerprinted_runs(group: Group) -> dict[str, Runs]:
    """The runs of a group's cases and of its training, by their names in the fingerprint."""
    found = {case.name: group.test_runs(case) for case in group.cases}
    return found | {f"training for {group.name}": group.training().runs()}


def fingerprint_text(suite: Suite) -> str:
    """Fly all of the suite's data, and return the content of its fingerprint's file."""
    sections = []
    for group in suite.groups:
        for case, runs in fingerprinted_runs(group).items():
            columns = as_columns(take_statistics(runs, group.tasks))
            lines = [f"  {json.dumps(name)}: {json.dumps(columns[name])}" for name in columns]
            sections.append(f" {json.dumps(case)}: {{\n" + ",\n".join(lines) + "\n }")
    return "{\n" + ",\n".join(sections) + "\n}\n"
