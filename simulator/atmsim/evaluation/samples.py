"""`samples/TASK`: each question's columns and its label."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from atmsim.api import Questions
from atmsim.datasets.tables import timestamps
from atmsim.evaluation.open_questions import (
    ID_COLUMNS,
    HeldQuestions,
    Matured,
    Rows,
    samples_table,
)
from atmsim.tasks.base import Task
from atmsim.tasks.columns import Table, concat, take
from atmsim.tasks.inputs import Inputs

_ROWS_AT_ONCE = 30_000


class SampleKeeper:
    """Turns one run's questions into rows of samples. A censored question is left out.

    One whose label a clearance changed is kept, and marked.
    Missing text is empty, as it is in live questions.
    """

    def __init__(self, task: Task, inputs: Inputs) -> None:
        self.inputs = inputs
        self._task = task
        self._questions = HeldQuestions()
        self._ready: list[Table] = []
        self._ready_count = 0

    def receive(self, questions: Questions) -> None:
        self._questions.add(questions)

    def release(self, matured: Matured) -> Iterator[Rows]:
        known = matured.labels["known"] | matured.labels.get("changed", False)
        asked = take(matured.asked, known)
        rows = dict(self._questions.take(matured, known).columns)
        rows["run"] = matured.store.of_flights("run", asked["flight"])
        rows |= self._task.to_sample(take(matured.labels, known))
        # In this order, the table does not depend on how the run was cut into slices.
        order = np.argsort(self._task.matures_s(asked, matured.store), kind="stable")
        self._ready.append(take(rows, order))
        self._ready_count += len(rows["run"])
        if matured.is_last or self._ready_count >= _ROWS_AT_ONCE:
            yield samples_table(self._task.name), _as_frame(concat(self._ready))
            self._ready = []
            self._ready_count = 0


def _as_frame(rows: Table) -> pl.DataFrame:
    columns = {"timestamp": timestamps(rows.pop("time_s"))}
    for name, values in rows.items():
        if values.dtype == object:
            columns[name] = pl.Series(values.tolist(), dtype=pl.String)
        else:
            columns[name] = pl.Series(values, nan_to_null=True)
    first = [name for name in ("run", *ID_COLUMNS, "timestamp") if name in columns]
    return pl.DataFrame(columns).select(*first, pl.exclude(first))
