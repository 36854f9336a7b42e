"""`answers`: each of a predictor's answers, beside its label."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from atmsim.datasets.tables import SCHEMAS, make_table
from atmsim.evaluation.answers import STATUSES
from atmsim.evaluation.open_questions import Matured, Rows, flight_ids, identifying_columns
from atmsim.tasks.base import Task
from atmsim.tasks.columns import Table, concat

_QUESTIONS_AT_ONCE = 5000  # A data frame of 60 columns costs as much as a thousand of its rows.


class _Batch(NamedTuple):
    """Four tables with a row for each of the same questions."""

    ids: Table
    asked: Table
    labels: Table
    answers: Table


class AnswerKeeper:
    """Turns one predictor's answers in one run into rows of `answers`, many slices at a time.

    With `marks_changes`, the rows say which labels a controller changed.
    """

    def __init__(self, task: Task, predictor: str, run: int, marks_changes: bool) -> None:
        self._task = task
        self._constants = {"predictor": predictor, "task": task.name, "run": run}
        self._marks_changes = marks_changes
        self._batches: list[_Batch] = []
        self._count = 0

    def keep(self, matured: Matured, answers: Table) -> Iterator[Rows]:
        """Take the answers to the matured questions, and give rows if enough have gathered."""
        count = len(answers["status"])
        labels = {"changed": np.zeros(count, bool)} | matured.labels
        ids = flight_ids(matured.asked, matured.store)
        self._batches.append(_Batch(ids, matured.asked, labels, answers))
        self._count += count
        if matured.is_last or self._count >= _QUESTIONS_AT_ONCE:
            joined = _Batch(*map(concat, zip(*self._batches, strict=True)))
            self._batches = []
            self._count = 0
            yield "answers", self._as_rows(joined)

    def _as_rows(self, batch: _Batch) -> pl.DataFrame:
        question_count = len(batch.answers["status"])
        rows = SCHEMAS["answers"].to_frame()
        questions = np.arange(question_count)
        if question_count:
            columns = self._task.stored(batch.asked, batch.labels, batch.answers)
            row_count = len(next(iter(columns.values())))
            questions = questions.repeat(row_count // question_count)
            identity = pl.DataFrame(identifying_columns(batch.ids, batch.asked["time_s"]))
            columns |= identity[questions].to_dict()
            columns["status"] = pl.Series(STATUSES).gather(batch.answers["status"][questions])
            rows = make_table("answers", columns | self._constants)
        if self._marks_changes:
            return rows.with_columns(label_changed=batch.labels["changed"][questions])
        return rows
