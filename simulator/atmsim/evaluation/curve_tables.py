"""The `learning_curve` of `scores.json` by task and line, for the command line and the report."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from atmsim.formatting import Cells, number
from atmsim.tasks import TASKS

Row = Mapping[str, Any]


class Line(NamedTuple):
    """One line of a learning curve."""

    predictor: str
    pretrained: bool

    @property
    def name(self) -> str:
        return f"{self.predictor} ({'pre-trained' if self.pretrained else 'not pre-trained'})"


class Curve(NamedTuple):
    """The learning curve of one task."""

    task: str
    task_title: str
    headline: str
    flight_counts: list[int]
    lines: dict[Line, dict[int, float | None]]
    """Each line's scores, by the number of training flights."""


def curves(scores: Mapping[str, Any]) -> list[Curve]:
    """None unless `bench` was given several numbers of training flights."""
    rows_by_task: dict[str, list[Row]] = {}
    for row in scores.get("learning_curve", ()):
        rows_by_task.setdefault(row["task"], []).append(row)
    return [_curve(task, rows) for task, rows in rows_by_task.items()]


def curve_tables(scores: Mapping[str, Any]) -> dict[str, Cells]:
    """For each task a title, and a table with a column for each number of flights."""
    tables = {}
    for curve in curves(scores):
        head = ["training flights", *(f"{count:,}" for count in curve.flight_counts)]
        rows = [
            [line.name, *(number(values.get(count)) for count in curve.flight_counts)]
            for line, values in curve.lines.items()
        ]
        tables[f"Learning curve. {curve.task_title}: {curve.headline}"] = (head, rows)
    return tables


def _curve(task: str, rows: Sequence[Row]) -> Curve:
    lines: dict[Line, dict[int, float | None]] = {}
    for row in rows:
        values = lines.setdefault(Line(row["predictor"], row["pretrained"]), {})
        # A score on other questions than the rest cannot be compared with theirs.
        values[row["train_flights"]] = None if row["unanswered"] else row["value"]
    counts = sorted({row["train_flights"] for row in rows})
    return Curve(task, TASKS[task].title, rows[0]["headline"], counts, dict(sorted(lines.items())))
