"""The leaderboard: a table for each ranking, and all the other metrics folded away under it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from atmsim.evaluation.leaderboard_tables import Row, name_marks
from atmsim.metric_glossary import MetricDescription, describe_metric
from atmsim.reporting.metric_text import ScoreFormat, metric_name_cell, p_text
from atmsim.reporting.parts import Cell, Part, Section, Table, Text, Tone, Whisker
from atmsim.reporting.ranking import SIGNIFICANT_BELOW, Ranking, read_rankings, skill_text
from atmsim.reporting.report_data import ReportData
from atmsim.tasks import TASKS

Column = tuple[Cell, list[Cell]]
"""A column's head and its cells."""

_HOW_TO_READ = (
    "The best comes first. The paired test compares each predictor with the leader on the same "
    "flights, so it can find a real difference where the two intervals overlap. Small figures "
    "under a value are its 95 % interval."
)


def leaderboard_section(data: ReportData) -> Section:
    """The rankings of the test, and then those of each shifted test."""
    parts: list[Part] = []
    rankings = read_rankings(data.scores.get("leaderboard", []), data.records)
    for _, of_task in groupby(rankings, key=lambda ranking: ranking.task):
        parts += _task_tables(list(of_task), data)
    for shift, rows in data.scores.get("shifts", {}).items():
        baselines = {ranking.task: ranking.baseline for ranking in rankings}
        shifted = read_rankings(rows, [])
        last_of_task = {ranking.task: ranking for ranking in shifted}
        for ranking in shifted:
            ranking.baseline = ranking.baseline or baselines.get(ranking.task)
            title = f"{ranking.subject}, with {shift}"
            has_limits = ranking is last_of_task[ranking.task]
            parts.append(_ranking_table(ranking, title, data.colour, has_limits))
    return Section("Leaderboard", [Text(_HOW_TO_READ), *parts] if parts else [])


def _task_tables(rankings: Sequence[Ranking], data: ReportData) -> Iterator[Table]:
    for ranking in rankings:
        yield _ranking_table(ranking, ranking.subject, data.colour, ranking is rankings[-1])
    first = rankings[0]
    title = TASKS[first.task].title
    if first.leader.get("own_metrics"):
        own = {row["predictor"]: row["own_metrics"] for row in first.rows}
        yield metrics_table(f"{title}: your own metrics", first.task, own, data.colour)
    every_metric = _every_metric(first, data.records)
    yield metrics_table(f"{title}: every metric", first.task, every_metric, data.colour, True)


def _ranking_table(
    ranking: Ranking, title: str, colour: Callable[[str], str], has_limits: bool
) -> Table:
    """A column with nothing in it is left out."""
    rows = ranking.rows
    form = ranking.form
    all_columns = [
        (Cell("Predictor"), [_name_cell(row, ranking, colour) for row in rows]),
        (metric_name_cell(form.metric), [_score_cell(row, ranking) for row in rows]),
        (Cell(""), _whisker_cells(rows, colour)),
        *_paired_test_columns(ranking),
        _skill_column(ranking),
    ]
    for name, side_form in ranking.side_forms.items():
        cells = [side_form.cell({"value": row.get(name)}) for row in rows]
        all_columns.append((metric_name_cell(side_form.metric), cells))
    columns = [each for each in all_columns if any(cell.text or cell.whisker for cell in each[1])]
    limits = ranking.leader.get("limits", []) if has_limits else []
    return Table(
        title,
        head=[head for head, _ in columns],
        rows=list(zip(*(cells for _, cells in columns), strict=True)),
        note=" ".join([form.metric.meaning, *_yardsticks(ranking), *limits]).strip(),
    )


def _name_cell(row: Row, ranking: Ranking, colour: Callable[[str], str]) -> Cell:
    name = row["predictor"]
    marks = name_marks({**row, "is_baseline": name == ranking.baseline})
    place = f"rank {row['rank']}" if row["rank"] else "not ranked"
    return Cell(name, " · ".join([place, *marks]), colour=colour(name))


def _score_cell(row: Row, ranking: Ranking) -> Cell:
    """Only the leader is in bold: one that is not ranked may have answered the easy questions."""
    interval = ranking.form.interval(row["low"], row["high"])
    return Cell(ranking.form.value(row["value"]), interval, "strong" if row["rank"] == 1 else "")


def _whisker_cells(rows: Sequence[Row], colour: Callable[[str], str]) -> list[Cell]:
    """The scores with their intervals, on one scale."""
    drawn = [row for row in rows if row["low"] is not None]
    ends = [row[key] for row in drawn for key in Whisker._fields]
    if len(drawn) < 2 or min(ends) == max(ends):
        return []
    cells = []
    for row in rows:
        if row not in drawn:
            cells.append(Cell(""))
            continue
        shares = [(row[key] - min(ends)) / (max(ends) - min(ends)) for key in Whisker._fields]
        cells.append(Cell("", colour=colour(row["predictor"]), whisker=Whisker(*shares)))
    return cells


def _paired_test_columns(ranking: Ranking) -> list[Column]:
    verdicts = []
    differences = []
    for row in ranking.rows:
        p = row["p_against_leader"]
        if p is None:
            verdicts.append(Cell(""))
        elif p < SIGNIFICANT_BELOW:
            verdicts.append(Cell("worse", p_text(p)))
        else:
            verdicts.append(Cell("possible tie", p_text(p), "warning"))
        if row["rank"] in (None, 1):
            differences.append(Cell(""))
            continue
        difference = ranking.form.difference(row["value"] - ranking.leader["value"])
        interval = ranking.form.interval(row.get("difference_low"), row.get("difference_high"), "+")
        differences.append(Cell(difference, interval))
    return [
        (Cell("Paired test", "against the leader"), verdicts),
        (Cell("Difference", "from the leader"), differences),
    ]


def _skill_column(ranking: Ranking) -> Column:
    from_constant = ranking.constant_beats_baseline()
    cells = []
    for row in ranking.rows:
        is_the_reference = row["predictor"] == ranking.baseline and not from_constant
        if row["skill"] is None or is_the_reference:
            cells.append(Cell(""))
        else:
            tone: Tone = "good" if row["skill"] > 0 else "bad"
            cells.append(Cell(f"{skill_text(row['skill'])} error", tone=tone))
    reference = "the best constant" if from_constant else ranking.baseline
    return Cell("Skill", f"against {reference}"), cells


def _yardsticks(ranking: Ranking) -> Iterator[str]:
    """The scores to compare with that have no row."""
    leader = ranking.leader
    scores = {
        "The best constant answer scores": leader.get("best_constant"),
        "The best possible score is": leader["best_possible"],
    }
    if ranking.baseline not in [row["predictor"] for row in ranking.rows]:
        scores[f"The baseline, {ranking.baseline}, scores"] = leader["baseline"]
    for words, value in scores.items():
        if value is not None:
            yield f"{words} {ranking.form.value(value)}."


def _every_metric(ranking: Ranking, records: Sequence[Mapping[str, Any]]) -> dict[str, Row]:
    """Each predictor's metrics and costs. A baseline that was not listed has no record."""
    baselines = [record["baseline"] for record in records if record["baseline"]]
    metrics = {record["predictor"]: record["metrics"] for record in [*baselines, *records]}
    found: dict[str, Row] = {}
    for row in ranking.rows:
        question_s = row["seconds_per_question"]
        found[row["predictor"]] = metrics.get(row["predictor"], {}) | {
            "training_s": {"value": row["training_s"]},
            "microseconds": {"value": None if question_s is None else 1e6 * question_s},
        }
    return found


def metrics_table(
    title: str,
    group: str,
    estimates: Mapping[str, Row],
    colour: Callable[[str], str],
    is_folded: bool = False,
) -> Table:
    """A column for each predictor in `estimates`, and a row for each metric that any of them has.

    `group` is the metrics' group in the glossary.
    """
    rows = []
    for name in dict.fromkeys(name for own in estimates.values() for name in own):
        of_metric = [own.get(name, {"value": None}) for own in estimates.values()]
        if any(estimate["value"] is not None for estimate in of_metric):
            rows.append(_metric_row(describe_metric(group, name), name, of_metric))
    names = [Cell(name, colour=colour(name)) for name in estimates]
    return Table(title, ["Metric", *names], rows, is_folded=is_folded)


def _metric_row(metric: MetricDescription, code: str, estimates: Sequence[Row]) -> list[Cell]:
    form = ScoreFormat(metric, [estimate["value"] for estimate in estimates])
    name = metric_name_cell(metric, code)
    if metric.better is None:  # Then only its meaning says how to judge it.
        name = replace(name, detail=f"{metric.meaning} {name.detail}".strip())
    return [name, *(form.cell(estimate) for estimate in estimates)]
