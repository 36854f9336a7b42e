"""One ranking of the leaderboard, as the page's tables and findings both read it.

Its rows may come from a `scores.json` of version 0.1, which lacks the newer keys.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from atmsim.evaluation.leaderboard_tables import Row, rankings
from atmsim.metric_glossary import MetricDescription, describe_metric
from atmsim.reporting.metric_text import ScoreFormat
from atmsim.tasks import TASKS

SIGNIFICANT_BELOW = 0.05
"""A difference counts as real if its p is smaller."""


class Ranking:
    """The predictors of a task, or of a subset of its questions, with the best first.

    Attributes:
        form: How the scores of the headline metric are written.
        side_forms: The same for each metric that is shown beside it, by its name.
        baseline: The baseline's name, if the task had one.
    """

    def __init__(self, subject: str, rows: Sequence[Row], baseline: str | None) -> None:
        self.subject = subject
        self.rows = rows
        self.baseline = baseline
        self.leader = rows[0]
        self.task = self.leader["task"]
        self.form = ScoreFormat(self._headline(), [row["value"] for row in rows])
        self.side_forms: dict[str, ScoreFormat] = {}
        for figure in TASKS[self.task].leading_figures:
            values = [row.get(figure.metric) for row in rows]
            if any(value is not None for value in values):
                metric = describe_metric(self.task, figure.metric)
                self.side_forms[figure.metric] = ScoreFormat(metric, values)

    def constant_beats_baseline(self) -> bool:
        """If so, skill is counted from the best constant answer, and not from the baseline."""
        constant = self.leader.get("best_constant")
        baseline = self.leader["baseline"]
        if constant is None or baseline is None:
            return constant is not None
        return self.loss(constant) < self.loss(baseline)

    def loss(self, value: float) -> float:
        """How far a score is from a perfect one. Only shares are better when they are higher."""
        return 1 - value if self.form.metric.better == "higher" else value

    def reference(self) -> str:
        """What skill is counted from, in words."""
        if self.constant_beats_baseline():
            return "the best constant answer"
        return f"the baseline, {self.baseline}"

    def _headline(self) -> MetricDescription:
        """A task that the glossary does not list has its own words for its headline."""
        name = self.leader["metric"]
        plain_name, _, suffix = name.partition("@")
        is_subset = suffix in TASKS[self.task].subsets
        listed = describe_metric(self.task, plain_name if is_subset else name)
        if listed.better:
            return listed
        words = self.leader["headline"]
        return MetricDescription(words[:1].upper() + words[1:], better=self.leader["better"])


def read_rankings(rows: Sequence[Row], records: Sequence[Mapping[str, Any]]) -> list[Ranking]:
    """Those of a leaderboard. `records` are the entries in `scores.json` of the same test."""
    baselines = {}
    all_values = {}
    for record in records:
        metrics = record["metrics"]
        all_values[record["predictor"]] = {name: metrics[name]["value"] for name in metrics}
        if record["baseline"]:
            baselines[record["task"]] = record["baseline"]["predictor"]
    baselines |= {row["task"]: row["predictor"] for row in rows if row.get("is_baseline")}

    found = []
    for task, grouped in groupby(rows, key=lambda row: row["task"]):
        own = [all_values.get(row["predictor"], {}) | dict(row) for row in grouped]
        for subject, standings in rankings(own).items():
            found.append(Ranking(subject, standings, baselines.get(task)))
    return found


def skill_text(skill: float) -> str:
    """The share of the error that is gone, or added, to go before the word "error".

    >>> skill_text(0.61), skill_text(-2.4), skill_text(0.004), skill_text(0)
    ('61 % less', '240 % more', '0.4 % less', 'the same')
    """
    if skill == 0:
        return "the same"
    percent = 100 * abs(skill)
    if percent < 0.1:
        amount = "under 0.1"
    elif percent < 1 or 99 < percent < 100:
        amount = f"{percent:.1f}"
    else:
        amount = f"{percent:,.0f}"
    return f"{amount} % {'less' if skill > 0 else 'more'}"
