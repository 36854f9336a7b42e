"""One task's questions in one run: ask them, hold them until their labels mature, release them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from atmsim.api import Questions
from atmsim.compiled import Array
from atmsim.datasets.feed import Slice
from atmsim.datasets.tables import timestamps
from atmsim.evaluation.selection import Selection
from atmsim.tasks.base import Task
from atmsim.tasks.columns import Table, concat, take, take_or_missing
from atmsim.tasks.inputs import Inputs
from atmsim.tasks.question_builder import QuestionBuilder
from atmsim.tasks.track_store import TrackStore
from atmsim.tasks.truth import Truth

Rows = tuple[str, pl.DataFrame]
"""The name of a stored table, and new rows for it."""

ID_COLUMNS = {"flight_id": "flight", "other_flight_id": "other"}


def samples_table(task: str) -> str:
    """The name of the table that holds a task's questions and labels."""
    return f"samples/{task}"


@dataclass(frozen=True)
class Matured:
    """The questions whose labels have just become known."""

    is_mature: Array
    """Which of the questions that were being held they are."""
    asked: Table
    labels: Table
    exposure: Table
    """The slice's counts that no answer affects, with a row for each flight in the store."""
    store: TrackStore
    is_last: bool


class Recipient(Protocol):
    """What questions go to: a predictor, a training set or a table of samples."""

    inputs: Inputs
    """What it is to see, with every column listed."""

    def receive(self, questions: Questions) -> None:
        """Take a slice's questions, which may be none. Their arrays are shared with others."""

    def release(self, matured: Matured) -> Iterable[Rows]:
        """Take the labels of questions that it received earlier, and give any rows to store."""


class HeldQuestions:
    """Questions that a recipient keeps until their labels mature."""

    def __init__(self) -> None:
        self._held: Questions | None = None

    def add(self, questions: Questions) -> None:
        if not self._held:
            self._held = questions
        elif len(questions):
            self._held = Questions.join([self._held, questions])

    def take_labelled(self, matured: Matured) -> Questions:
        """Let go of the questions that have matured, and return those that have a label."""
        return self.take(matured, matured.labels["known"])

    def take(self, matured: Matured, is_wanted: Array) -> Questions:
        """Let go of the questions that have matured, and return the wanted ones among them."""
        assert self._held is not None
        wanted = self._held.take(np.flatnonzero(matured.is_mature)[is_wanted])
        self._held = self._held.take(np.flatnonzero(~matured.is_mature))
        return wanted


class OpenQuestions:
    """The questions of one task that wait for their labels.

    If `labels_are_stored`, the source has no truth, and labels are read from its samples.
    """

    def __init__(
        self,
        task: Task,
        recipients: Sequence[Recipient],
        selection: Selection,
        labels_are_stored: bool,
    ) -> None:
        self.task = task
        self.recipients = recipients
        self.reads_truth = task.needs_truth and not labels_are_stored
        self._selection = selection
        self._labels_are_stored = labels_are_stored
        self._held: Table = {}

    def ask(self, latest: Slice, store: TrackStore) -> None:
        """Put the questions of the present slice to each recipient."""
        asked = self._selection.of(self.task.ask(store), store)
        if self._labels_are_stored:
            asked |= _stored_labels(latest.tables[samples_table(self.task.name)], asked, store)
        self._held = concat([self._held, asked])
        builder = QuestionBuilder(self.task, store, asked)
        for recipient in self.recipients:
            recipient.receive(builder.build(recipient.inputs))

    def release(self, store: TrackStore, truth: Truth, is_last: bool) -> Iterator[Rows]:
        """Hand over the labels that have matured, or at the end all that are left."""
        task = self.task
        is_mature = (task.matures_s(self._held, store) < store.until_s) | is_last
        asked = take(self._held, is_mature)
        self._held = take(self._held, ~is_mature)
        if self._labels_are_stored:
            labels = task.from_sample(asked)
        else:
            labels = task.label(asked, store, truth)
        # Counts over all traffic have no meaning beside the answers about a random part of it.
        sees_all_traffic = not self._selection.is_by_question and not self._labels_are_stored
        exposure = task.exposure(store) if sees_all_traffic else {}
        matured = Matured(is_mature, asked, labels, exposure, store, is_last)
        for recipient in self.recipients:
            yield from recipient.release(matured)


def flight_ids(asked: Table, store: TrackStore) -> Table:
    """The ids of the one or two flights that each question is about, by their stored columns."""
    return {
        name: store.of_flights("flight_id", asked[side])
        for name, side in ID_COLUMNS.items()
        if side in asked
    }


def identifying_columns(ids: Table, times_s: Array) -> dict[str, pl.Series]:
    """The stored columns that say which question a row is, within its run."""
    columns = {name: pl.Series(values.tolist(), dtype=pl.String) for name, values in ids.items()}
    return columns | {"timestamp": timestamps(times_s)}


def _stored_labels(samples: pl.DataFrame, asked: Table, store: TrackStore) -> Table:
    """The label columns of these questions' samples, which are missing where one was censored."""
    keys = pl.DataFrame(identifying_columns(flight_ids(asked, store), asked["time_s"]))
    numbered = samples.select(keys.columns).with_row_index()
    found = keys.join(numbered, keys.columns, "left", maintain_order="left")
    rows = found["index"].cast(pl.Int64).fill_null(-1).to_numpy()
    labels = {each.name: each.to_numpy() for each in samples if each.name.startswith("label")}
    return take_or_missing(labels, rows)
