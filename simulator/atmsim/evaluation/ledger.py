"""One task's books: ask, hold the answers frozen, score when the label is known, then teach."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from atmsim.api import Questions
from atmsim.compiled import Array
from atmsim.datasets.tables import make_table, timestamps
from atmsim.errors import InputError, unknown
from atmsim.evaluation.host import ANSWERED, CENSORED, STATUSES, Host
from atmsim.evaluation.tally import Tally
from atmsim.tasks import features
from atmsim.tasks.base import Task
from atmsim.tasks.columns import Table, concat, take
from atmsim.tasks.picture import Picture
from atmsim.tasks.truth import Truth


@dataclass
class Account:
    """One plug-in's page of the ledger."""

    host: Host
    tally: Tally
    columns: list[str]
    is_listed: bool
    """False for a baseline that is run only to stand beside the others."""
    counts: Array = field(default_factory=lambda: np.zeros(len(STATUSES), np.int64))
    held: Table = field(default_factory=dict)
    held_questions: Questions | None = None


class Ledger:
    def __init__(self, task: Task, block_of: Callable[[Array], Array]) -> None:
        self.task, self._block_of = task, block_of
        self.accounts: list[Account] = []
        self.asked = 0
        self._held: Table = {}

    def open_account(self, host: Host, tables: Collection[str], is_listed: bool) -> None:
        plug_in, available = host.plug_in, self.task.column_names(tables)
        for name in plug_in.columns or ():
            if name not in available:
                needs = [group.table for group in self.task.groups if name in group.names]
                problem = unknown(f"{self.task.name} column", str(name), available)
                if needs:
                    problem = (
                        f"column {name!r} needs the {needs[0]!r} table, which this source lacks"
                    )
                raise InputError(f"{plug_in.label}: {problem}")
        columns = (
            available if plug_in.columns is None else ["time_s", "flight_id", *plug_in.columns]
        )
        self.accounts.append(Account(host, Tally(self.task), columns, is_listed))

    def ask(self, picture: Picture) -> None:
        asked = self.task.ask(picture)
        self.asked += len(asked["time_s"])
        self._held = concat([self._held, asked])
        wanted = {name for account in self.accounts for name in account.columns}
        columns = (
            features.build_columns(self.task.groups, picture, asked, wanted)
            if len(asked["time_s"])
            else {}
        )
        for account in self.accounts:
            if not columns:
                account.held = account.held or account.host.failed(0)
                continue
            questions = self._questions(account, picture, asked, columns)
            account.held = concat([account.held, account.host.ask(questions)])
            if account.host.learns:
                held = account.held_questions
                account.held_questions = Questions.join([held, questions]) if held else questions

    def resolve(
        self, picture: Picture, truth: Truth, is_last: bool, store: bool
    ) -> Iterator[pl.DataFrame]:
        """Score what has matured, or at the end all that is left; yield it as `answers` rows."""
        is_mature = self.task.is_mature(self._held, picture) | is_last
        asked, self._held = take(self._held, is_mature), take(self._held, ~is_mature)
        labels = self.task.label(asked, picture, truth)
        blocks = self._block_of(picture.of_flights("start_s", asked["flight"]))
        exposure, all_blocks = (
            self.task.exposure(picture, truth),
            self._block_of(picture.flights["start_s"]),
        )
        for account in self.accounts:
            account.tally.add_counts(all_blocks, exposure)
            answers, account.held = take(account.held, is_mature), take(account.held, ~is_mature)
            answers["status"][(answers["status"] == ANSWERED) & ~labels["known"]] = CENSORED
            account.counts += np.bincount(answers["status"], minlength=len(STATUSES))
            scored = answers["status"] == ANSWERED
            account.tally.add(
                blocks[scored], *(take(table, scored) for table in (asked, labels, answers))
            )
            if questions := account.held_questions:
                account.held_questions = questions.take(np.flatnonzero(~is_mature))
                if labels["known"].any():
                    known = questions.take(np.flatnonzero(is_mature)[labels["known"]])
                    account.host.teach(known, self.task.decode(labels["value"][labels["known"]]))
            if store and account.is_listed and len(blocks):
                yield self._rows(account, picture, asked, labels, answers)

    def _questions(
        self, account: Account, picture: Picture, asked: Table, columns: Table
    ) -> Questions:
        plug_in, history = account.host.plug_in, Table()
        if plug_in.history_length:
            for prefix in ("", "other_") if "other" in asked else ("",):
                history |= features.history(
                    picture, asked, plug_in.history_length, plug_in.history_columns, prefix
                )
        return Questions(
            self.task.context,
            {name: columns[name] for name in account.columns},
            history,
            features.traffic(picture, asked, plug_in.traffic_count)
            if plug_in.traffic_count
            else {},
            features.route_ahead(picture, asked, plug_in.route_length)
            if plug_in.route_length
            else {},
        )

    def _rows(
        self, account: Account, picture: Picture, asked: Table, labels: Table, answers: Table
    ) -> pl.DataFrame:
        columns: dict[str, Any] = self.task.stored(asked, labels, answers)
        questions = len(asked["time_s"])
        each = np.repeat(np.arange(questions), len(next(iter(columns.values()))) // questions)
        ids = pl.Series(picture.flights["flight_id"].tolist(), dtype=pl.String)
        for column, side in (("flight_id", "flight"), ("other_flight_id", "other")):
            if side in asked:
                columns[column] = ids.gather(picture.places(asked[side][each]))
        columns |= {
            "predictor": account.host.plug_in.label,
            "task": self.task.name,
            "run": picture.of_flights("run", asked["flight"][each]),
            "timestamp": timestamps(asked["time_s"][each]),
            "status": pl.Series(STATUSES).gather(answers["status"][each]),
        }
        return make_table("answers", columns)
