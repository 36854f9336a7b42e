"""What the cases of the suite give, and each task's summary of them."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np

from atmsim.compiled import Array
from atmsim.evaluation.leaderboard import NOT_TESTED, Row, judge_difference
from atmsim.experiments.controlled_runs import parameter_as_json
from atmsim.experiments.sources import Runs
from atmsim.suite.definition import Case, Group
from atmsim.suite.statistics import Statistics


@dataclass
class Entrant:
    """One predictor or controller, with its score in each case of its task."""

    task: str
    label: str
    params: dict[str, Any] = field(default_factory=dict)
    is_trained_elsewhere: bool = False
    rows: list[Row] = field(default_factory=list)
    resampled_skills: list[Array] = field(default_factory=list)
    more_metrics: Row = field(default_factory=dict)
    """Estimates over all cases, which its summary shows beside the skill."""

    @property
    def mean_skill(self) -> float | None:
        """None if it failed or left a question unanswered in any case."""
        skills = [row["skill"] for row in self.rows]
        return None if None in skills else fmean(skills)

    def resampled_mean_skill(self) -> Array:
        """Cases are independent, so each one's resamples are taken in another order."""
        shifted = [np.roll(each, place) for place, each in enumerate(self.resampled_skills)]
        return np.asarray(np.mean(shifted, axis=0))


@dataclass
class Results:
    """All that the cases have given so far."""

    entrants: dict[tuple[str, str], Entrant] = field(default_factory=dict)
    """By their task and label."""
    cases: list[dict[str, Any]] = field(default_factory=list)
    statistics: dict[str, dict[int, Statistics]] = field(default_factory=dict)
    records: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)

    def entrant(self, task: str, label: str) -> Entrant:
        """The one that is known by these, or else a new one."""
        return self.entrants.setdefault((task, label), Entrant(task, label))

    def add_case(
        self, group: Group, case: Case, runs: Runs, statistics: dict[int, Statistics]
    ) -> None:
        """Note that a case has been flown."""
        self.statistics[case.name] = statistics
        training = group.training().loaded.scenario.training
        self.cases.append(
            {
                "name": case.name,
                "description": case.description,
                "runs": len(runs),
                "duration_h": runs.loaded.scenario.duration_h,
                "flights": round(sum(each["flights.rows"] for each in statistics.values())),
                "seeds": [runs.purpose.seed(case.seed, day) for day in runs.days],
                "training": {
                    "source": group.source,
                    "runs": training.runs,
                    "duration_h": training.duration_h,
                },
            }
        )

    def case_rows(self) -> list[Row]:
        """The rows of `cases` in `scores.json`."""
        return [row for each in self._complete_entrants() for row in each.rows]

    def summary(self, task: str) -> list[Row]:
        """The task's rows of `leaderboard` in `scores.json`, the best first."""
        entrants = [each for each in self._complete_entrants() if each.task == task]
        skills = {each.label: each.mean_skill for each in entrants}
        ranked = {label: skill for label, skill in skills.items() if skill is not None}
        entrants.sort(key=lambda each: -ranked.get(each.label, -np.inf))
        rows = []
        for each in entrants:
            row: Row = {"task": task, "rank": None, "predictor": each.label, "metric": "skill"}
            row |= {"value": None, "low": None, "high": None} | NOT_TESTED
            if each.label in ranked:
                row["rank"] = 1 + sum(skill > ranked[each.label] for skill in ranked.values())
                row |= _standing(each, leader=entrants[0])
            rows.append(row | _marks(each) | each.more_metrics)
        return rows

    def _complete_entrants(self) -> list[Entrant]:
        """A predictor that one group had to skip has no place in the others either."""
        return [each for each in self.entrants.values() if each.label not in self.skipped]


def _standing(entrant: Entrant, leader: Entrant) -> Row:
    resampled = entrant.resampled_mean_skill()
    low, high = np.quantile(resampled[np.isfinite(resampled)], [0.025, 0.975])
    standing = {"value": entrant.mean_skill, "low": float(low), "high": float(high)}
    if entrant is leader:
        return standing
    return standing | judge_difference(resampled - leader.resampled_mean_skill())


def _marks(entrant: Entrant) -> Row:
    """What a reader must know in order to judge the summary."""
    first = entrant.rows[0]
    limited = [row for row in entrant.rows if row["limits"]]
    return {
        "is_baseline": first["is_baseline"],
        "learns_online": first["learns_online"],
        "unanswered": sum(row["unanswered"] for row in entrant.rows),
        "is_trained_elsewhere": entrant.is_trained_elsewhere,
        "params": {key: parameter_as_json(value) for key, value in entrant.params.items()},
        "limits": [f"Case {row['case']}: {' '.join(row['limits'])}" for row in limited],
    }
