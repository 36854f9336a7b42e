"""A stored result of the suite as text, for the command line, notebooks and the report."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from atmsim.evaluation.leaderboard_tables import P_LEGEND, SKILL_LEGEND, name_marks
from atmsim.formatting import Cells, number, with_interval
from atmsim.metric_glossary import SHARE, MetricDescription, describe_metric
from atmsim.suite.definition import RESOLUTION
from atmsim.suite.resolution import COSTS
from atmsim.tasks import TASKS

Row = Mapping[str, Any]

INTERVAL_LEGEND = f"Brackets hold 95 % intervals, and {P_LEGEND}"


@dataclass(frozen=True)
class TaskScores:
    """One task's part of a result."""

    task: str
    summaries: list[Row]
    """The best first."""
    by_case: dict[str, dict[str, Row]]
    """Each case's rows, by the plug-in's label."""

    @property
    def title(self) -> str:
        return "Resolution" if self.task == RESOLUTION else TASKS[self.task].title

    @property
    def headline(self) -> MetricDescription:
        return self.describe(self._any_row["metric"])

    @property
    def headline_words(self) -> str:
        return f"{self._any_row['headline']}; {self._any_row['better']} is better"

    @property
    def costs(self) -> tuple[str, ...]:
        """The metrics over all cases that stand beside the skill."""
        return COSTS if self.task == RESOLUTION else ()

    @property
    def own_metrics(self) -> list[str]:
        return list(self._any_row.get("own_metrics", ()))

    @property
    def limits(self) -> list[str]:
        return list(dict.fromkeys(limit for row in self.summaries for limit in row["limits"]))

    def describe(self, metric: str) -> MetricDescription:
        return describe_metric("control" if self.task == RESOLUTION else self.task, metric)

    @property
    def _any_row(self) -> Row:
        return next(iter(self.by_case.values()))[self.summaries[0]["predictor"]]


def scores_by_task(scores: Row) -> Iterator[TaskScores]:
    """The tasks of a result, from the content of its `scores.json`."""
    for task in dict.fromkeys(row["task"] for row in scores["leaderboard"]):
        by_case: dict[str, dict[str, Row]] = {}
        for row in scores["cases"]:
            if row["task"] == task:
                by_case.setdefault(row["case"], {})[row["predictor"]] = row
        summaries = [row for row in scores["leaderboard"] if row["task"] == task]
        yield TaskScores(task, summaries, by_case)


def title(scores: Row) -> str:
    return f"The atmsim suite, version {scores['suite']['version']}"


def skill_legend(scores: Row) -> list[str]:
    """Sentences that say what the mean skill is, for the kinds of plug-in that were scored."""
    tasks = {row["task"] for row in scores["leaderboard"]}
    sentences = []
    if tasks - {RESOLUTION}:
        sentences.append(SKILL_LEGEND)
    if RESOLUTION in tasks:
        sentences.append("A controller's skill is the share of losses of separation removed.")
    return [*sentences, "The mean skill is over a task's cases, and higher is better."]


def is_comparable(scores: Row) -> bool:
    """Whether the scores can stand beside others of the same version."""
    fingerprint = scores["suite"]["fingerprint"]
    return bool(fingerprint and fingerprint["matches"])


def verdict(scores: Row) -> str:
    """Say whether the test data was that of the version."""
    fingerprint = scores["suite"]["fingerprint"]
    version = scores["suite"]["version"]
    if not fingerprint:
        return "These are the validation cases, which are for tuning. They are not the benchmark."
    if fingerprint["matches"]:
        return f"The test data matches version {version}'s fingerprint, {fingerprint['name']}."
    return (
        f"The test data DOES NOT MATCH version {version}'s fingerprint, so do not compare these "
        f"scores with others: {'; '.join(fingerprint['differences'])}."
    )


def marks(summary: Row) -> str:
    """What a reader must know about a plug-in in order to judge its scores."""
    found = name_marks(summary)
    if summary["is_trained_elsewhere"]:
        found.append("own training data")
    found += [f"{key}={value}" for key, value in summary["params"].items()]
    return ", ".join(found)


def text_tables(scores: TaskScores) -> dict[str, Cells]:
    """A task's tables by their titles."""
    head = ["", "mean skill", "p", *scores.by_case]
    rows = []
    for summary in scores.summaries:
        label = summary["predictor"]
        name = f"{summary['rank'] or '-'}  {label}"
        if marks(summary):
            name += f" ({marks(summary)})"
        skill = with_interval(summary, ".1f", 100, " %")
        p = summary["p_against_leader"]
        of_cases = [_score_text(each[label], scores.task) for each in scores.by_case.values()]
        rows.append([name, skill, "-" if p is None else f"{p:.3f}", *of_cases])
    tables = {f"{scores.title}: each case has the {scores.headline_words}": (head, rows)}
    if scores.costs:
        tables[f"{scores.title}: each controller has these costs, over all cases"] = _costs(scores)
    for metric in scores.own_metrics:
        tables[f"{scores.title}: your own metric {metric}"] = _own_metric(scores, metric)
    return tables


def _costs(scores: TaskScores) -> Cells:
    metrics = {name: scores.describe(name) for name in scores.costs}
    rows = []
    for summary in scores.summaries:
        cells = [summary["predictor"]]
        for name, metric in metrics.items():
            is_share = metric.unit == SHARE
            cells.append(f"{100 * summary[name]:z.2f} %" if is_share else f"{summary[name]:.1f}")
        rows.append(cells)
    return ["", *(metric.title.lower() for metric in metrics.values())], rows


def _own_metric(scores: TaskScores, metric: str) -> Cells:
    rows = []
    for summary in scores.summaries:
        label = summary["predictor"]
        estimates = [each[label]["own_metrics"][metric] for each in scores.by_case.values()]
        rows.append([label, *(_score_text(each, scores.task) for each in estimates)])
    return ["", *scores.by_case], rows


def _score_text(estimate: Row, task: str) -> str:
    def text(key: str) -> str:
        value = estimate[key]
        if task == RESOLUTION:
            return f"{value:,.0f}"
        is_near_one = value is not None and 0.9 < value < 1  # Shares there differ in late digits.
        return f"{value:.4f}" if is_near_one else number(value)

    if estimate["low"] is None:
        return text("value")
    return f"{text('value')} ({text('low')} to {text('high')})"
