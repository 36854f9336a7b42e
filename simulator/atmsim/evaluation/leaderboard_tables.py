"""The leaderboard as tables of text, for both the command line and the report.

The rows may come from a stored `scores.json` of format 1, which lacks the newer keys.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from atmsim.formatting import interval, microseconds, number, percent
from atmsim.tasks import TASKS
from atmsim.tasks.base import Task

Row = Mapping[str, Any]

SKILL_LEGEND = (
    "Skill is the share of error removed from the better of the baseline and the best constant."
)
P_LEGEND = "p is from a paired test against the leader."


@dataclass
class Board:
    """The ranking of one task, or of one subset of its questions."""

    title: str
    head: list[str]
    """Each column's title, which may have two lines. The first two are the rank and the name."""
    rows: dict[str, list[str]]
    """The cells of each predictor."""
    limits: list[str] = field(default_factory=list)
    """Sentences that say what limits the task's scores. Only its last board has them."""


def boards(rows: Sequence[Row], with_costs: bool = False) -> list[Board]:
    """A board for each task, or for each subset of a task that is reported in subsets."""
    found = []
    for name, grouped in groupby(rows, key=lambda row: row["task"]):
        task = TASKS[name]
        own = list(grouped)
        for subject, standings in rankings(own).items():
            found.append(_board(task, subject, standings, with_costs))
        if own[0].get("own_metrics"):
            found.append(_board_of_own_metrics(task, own))
        found[-1].limits = own[0].get("limits", [])
    return found


def rankings(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """The rows of one task under its title or, if it has subsets, once for each, the best first."""
    task = TASKS[rows[0]["task"]]
    found: dict[str, list[Row]] = {}
    for subset in rows[0].get("subsets", ()):
        standings: list[Row] = [{**row, **row["subsets"][subset]} for row in rows]
        standings.sort(key=lambda row: row["rank"] or math.inf)
        found[f"{task.title}, {task.subsets[subset]}"] = standings
    return found or {task.title: list(rows)}


def _board(task: type[Task], subject: str, rows: Sequence[Row], with_costs: bool) -> Board:
    columns = {
        "": [str(row["rank"] or "-") for row in rows],
        "predictor": [_marked_name(row) for row in rows],
    }
    for figure in task.leading_figures:
        values = [row.get(figure.metric) for row in rows]
        if any(value is not None for value in values):
            columns[figure.title] = ["-" if each is None else figure.text(each) for each in values]
    columns["score"] = [number(row["value"]) for row in rows]
    columns["95 % interval"] = [interval(row) for row in rows]
    columns["skill"] = [percent(row["skill"]) for row in rows]
    columns["p"] = [_fixed(row["p_against_leader"], "{:.3f}") for row in rows]
    if with_costs:
        columns["training"] = [_fixed(row["training_s"], "{:.1f} s") for row in rows]
        columns["a question"] = [microseconds(row["seconds_per_question"]) for row in rows]
    return _from_columns(_title(subject, rows), columns, rows)


def _board_of_own_metrics(task: type[Task], rows: Sequence[Row]) -> Board:
    """The user's metrics, which rank nobody. The rows are in the order of the headline."""
    columns = {"": [""] * len(rows), "predictor": [_marked_name(row) for row in rows]}
    for name in rows[0]["own_metrics"]:
        estimates = [row["own_metrics"][name] for row in rows]
        columns[f"{name}\nscore"] = [number(each["value"]) for each in estimates]
        columns[f"{name}\n95 % interval"] = [interval(each) for each in estimates]
    return _from_columns(f"{task.title}: your own metrics", columns, rows)


def _from_columns(title: str, columns: Mapping[str, Sequence[str]], rows: Sequence[Row]) -> Board:
    cells = {
        row["predictor"]: [column[index] for column in columns.values()]
        for index, row in enumerate(rows)
    }
    return Board(title, list(columns), cells)


def _title(subject: str, rows: Sequence[Row]) -> str:
    first = rows[0]
    parts = [f"{subject}: {first.get('headline', first['metric'])}"]
    if "better" in first:
        parts.append(f"{first['better']} is better")
    marks = {"best constant": first.get("best_constant"), "best possible": first["best_possible"]}
    if not any(row.get("is_baseline") for row in rows):
        marks["baseline"] = first["baseline"]
    parts += [f"{name} {number(value)}" for name, value in marks.items() if value is not None]
    return "; ".join(parts)


def name_marks(row: Row) -> list[str]:
    """What a reader must know about a predictor in order to judge its score."""
    marks = []
    if row.get("is_baseline"):
        marks.append("baseline")
    if row.get("learns_online"):
        marks.append("learns online")
    if row["unanswered"]:
        marks.append(f"{row['unanswered']:,} unanswered")
    return marks


def _marked_name(row: Row) -> str:
    marks = name_marks(row)
    name: str = row["predictor"]
    return f"{name} ({', '.join(marks)})" if marks else name


def _fixed(value: float | None, form: str) -> str:
    return "-" if value is None else form.format(value)
