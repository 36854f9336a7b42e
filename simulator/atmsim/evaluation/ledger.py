"""One task's books for a run: ask, hold the answers, score once the label is known, then teach."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from atmsim.api import Questions
from atmsim.compiled import Array
from atmsim.datasets.feed import Slice
from atmsim.datasets.tables import make_table
from atmsim.evaluation.host import ANSWERED, CENSORED, STATUSES, Host
from atmsim.evaluation.importance import Importance
from atmsim.evaluation.samples import SampleKeeper, identity, samples_table, stored_labels
from atmsim.evaluation.splits import Selection
from atmsim.evaluation.tally import Tally
from atmsim.tasks import features
from atmsim.tasks.arrivals import recent_arrivals
from atmsim.tasks.base import Counter, Task
from atmsim.tasks.columns import Table, concat, take
from atmsim.tasks.picture import Picture
from atmsim.tasks.truth import Truth


@dataclass
class Account:
    """One plug-in's totals over all runs."""

    host: Host
    tally: Tally
    columns: list[str]
    is_listed: bool
    """False for a baseline that is run only to stand beside the others."""
    counts: Array = field(default_factory=lambda: np.zeros(len(STATUSES), np.int64))
    importance: Importance | None = None


@dataclass
class _Page:
    """One plug-in's open questions in this run."""

    account: Account
    count: Counter
    answers: Table
    questions: Questions | None = None


@dataclass
class Ledger:
    task: Task
    accounts: Sequence[Account]
    block_of: Callable[[Array], Array]
    selection: Selection
    samples: SampleKeeper | None
    labels_are_stored: bool
    """True if there is no truth, and labels are read from the dataset's samples."""

    def __post_init__(self) -> None:
        self._pages = [
            _Page(each, self.task.counter(), each.host.failed(0)) for each in self.accounts
        ]
        self._held: Table = {}
        self.columns = {name for each in self.accounts for name in each.columns}
        self.columns.update(self.samples.columns if self.samples else ())

    def ask(self, latest: Slice, picture: Picture) -> None:
        asked = self.task.ask(picture)
        asked = self.selection.of(asked, picture)
        if self.labels_are_stored:
            asked |= stored_labels(latest.tables[samples_table(self.task.name)], asked, picture)
        self._held = concat([self._held, asked])
        columns = features.build_columns(self.task.groups, picture, asked, self.columns)
        if self.samples:
            self.samples.hold(columns)
        for page in self._pages if len(asked["time_s"]) else ():
            questions = self._questions(page.account, picture, asked, columns)
            page.answers = concat([page.answers, page.account.host.ask(questions)])
            if page.account.host.learns or page.account.importance:
                page.questions = (
                    Questions.join([page.questions, questions]) if page.questions else questions
                )

    def resolve(
        self, picture: Picture, truth: Truth, is_last: bool, store: bool
    ) -> Iterator[tuple[str, pl.DataFrame]]:
        """Score what has matured, or at the end all that is left. Yield new rows, by table."""
        task, is_mature = self.task, self.task.is_mature(self._held, picture) | is_last
        asked, self._held = take(self._held, is_mature), take(self._held, ~is_mature)
        labels = (
            task.from_sample(asked) if self.labels_are_stored else task.label(asked, picture, truth)
        )
        if self.samples:
            yield from self.samples.release(is_mature, asked, labels, picture, is_last)
        # Counts over all traffic have no meaning beside the answers about a random part of it.
        is_whole = self.selection.split is None and not self.labels_are_stored
        exposure = task.exposure(picture, truth) if is_whole and self._pages else {}
        is_tested = picture.flights["start_s"] >= self.selection.from_s
        all_blocks = self.block_of(picture.flights["start_s"])
        blocks = all_blocks[picture.places(asked["flight"])]
        for page in self._pages:
            account = page.account
            answers, page.answers = take(page.answers, is_mature), take(page.answers, ~is_mature)
            answers["status"][(answers["status"] == ANSWERED) & ~labels["known"]] = CENSORED
            account.counts += np.bincount(answers["status"], minlength=len(STATUSES))
            scored = answers["status"] == ANSWERED
            account.tally.add(all_blocks[is_tested], take(exposure, is_tested))
            account.tally.add(
                blocks[scored],
                page.count(*(take(each, scored) for each in (asked, labels, answers))),
            )
            if questions := page.questions:
                page.questions = questions.take(np.flatnonzero(~is_mature))
                if labels["known"].any():
                    known = questions.take(np.flatnonzero(is_mature)[labels["known"]])
                    if account.importance:
                        (first,) = np.nonzero(asked["at_entry"][labels["known"]])
                        account.importance.keep(
                            known.take(first), labels["value"][labels["known"]][first]
                        )
                    account.host.teach(known, task.decode(labels["value"][labels["known"]]))
            if store and account.is_listed and len(blocks):
                yield "answers", self._rows(account, picture, asked, labels, answers)

    def _questions(
        self, account: Account, picture: Picture, asked: Table, columns: Table
    ) -> Questions:
        plug_in, history = account.host.plug_in, Table()
        if plug_in.history_length:
            for prefix in ("", "other_") if "other" in asked else ("",):
                history |= features.history(
                    picture,
                    asked,
                    plug_in.history_length,
                    plug_in.history_step_s,
                    plug_in.history_columns,
                    prefix,
                )
        traffic = (
            features.traffic(picture, asked, plug_in.traffic_count) if plug_in.traffic_count else {}
        )
        route = (
            features.route_ahead(picture, asked, plug_in.route_length)
            if plug_in.route_length
            else {}
        )
        count = plug_in.arrival_count
        arrivals = recent_arrivals(picture, asked, count) if count else {}
        own = {
            name: features.missing_column(name, len(asked["time_s"]))
            for name in plug_in.optional_columns
        }
        own |= {name: columns[name] for name in account.columns}
        return Questions(self.task.context, own, history, traffic, route, arrivals)

    def _rows(
        self, account: Account, picture: Picture, asked: Table, labels: Table, answers: Table
    ) -> pl.DataFrame:
        columns: dict[str, Any] = self.task.stored(asked, labels, answers)
        questions = len(asked["time_s"])
        each = np.repeat(np.arange(questions), len(next(iter(columns.values()))) // questions)
        columns |= identity(take(asked, each), picture) | {
            "predictor": account.host.plug_in.label,
            "task": self.task.name,
            "status": pl.Series(STATUSES).gather(answers["status"][each]),
        }
        return make_table("answers", columns)
