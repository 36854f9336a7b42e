"""Score plug-ins on the feeds of one or more runs."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.datasets.feed import Slice, Source
from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.evaluation.host import ANSWERED, STATUSES, Host
from atmsim.evaluation.importance import Importance, own_importance
from atmsim.evaluation.ledger import Account, Ledger
from atmsim.evaluation.registry import PlugIn, load
from atmsim.evaluation.samples import SampleKeeper, samples_table
from atmsim.evaluation.splits import EVERYTHING, Selection
from atmsim.evaluation.tally import BLOCKS, Estimate, Tally
from atmsim.tasks.picture import Picture, Recall
from atmsim.tasks.truth import Truth
from atmsim.units import DAY, HOUR

Rows = list[tuple[str, pl.DataFrame]]

_STALE_PERIODS, _LEAST_STALE_S = 3, 10  # A flight is lost from the picture after this silence.
_LEAD_IN_S = 2 * DAY  # A test that starts later still needs the arrivals before it.


class Scorer:
    """Keeps each plug-in's totals. `sitting` scores one run into them."""

    def __init__(
        self,
        offer: SourceCapabilities,
        plug_ins: Sequence[PlugIn],
        batch: bool = True,
        runs: int = 1,
        baselines: Sequence[PlugIn] = (),
        importance: bool = False,
    ) -> None:
        """`baselines` have been trained, and take the place of their tasks' plain ones."""
        self._runs, self._sittings = runs, 0

        def account(plug_in: PlugIn, is_listed: bool) -> Account:
            columns, task = offer.columns_for(plug_in), offer.task(plug_in.task)
            return Account(Host(plug_in, task, batch), Tally(task), columns, is_listed)

        self.listed = [account(plug_in, True) for plug_in in plug_ins]
        for each in self.listed:
            if importance and each.host.plug_in.task == "approach":
                each.importance = Importance(each.host, offer.task("approach"))
        self.baselines = {
            each.host.plug_in.task: each
            for each in self.listed
            if each.host.plug_in.is_plain_baseline
        }
        self.baselines |= {each.task: account(each, False) for each in baselines}
        for plug_in in plug_ins:
            baseline = load(offer.task(plug_in.task).baseline, {})
            if plug_in.task not in self.baselines and offer.serves(baseline):
                self.baselines[plug_in.task] = account(baseline, False)

    def sitting(
        self,
        feed: Source,
        stored: Collection[str] = (),
        selection: Selection = EVERYTHING,
        split: str | None = None,
    ) -> "RunEvaluator":
        """`stored` may name `answers` and samples. `split` is that of all samples, if it is one."""
        start_s, duration_s = feed.scenario.start.timestamp(), feed.scenario.duration_h * HOUR
        if selection.from_s > start_s:
            start_s, duration_s = selection.from_s, duration_s + start_s - selection.from_s
        position, self._sittings = self._sittings, self._sittings + 1

        def block_of(flight_start_s: Array) -> Array:
            """With few runs, each is cut into blocks; with many, whole runs go together."""
            within = np.clip((flight_start_s - start_s) / duration_s, 0, 1 - 1e-9) * (
                self._runs < 8
            )
            return np.asarray(
                (position + within) * min(BLOCKS / self._runs, BLOCKS if self._runs < 8 else 1),
                np.int64,
            )

        accounts = self.listed + [each for each in self.baselines.values() if not each.is_listed]
        offer, ledgers = SourceCapabilities(feed), []
        for name in offer.task_names:
            own = [each for each in accounts if each.host.plug_in.task == name]
            if own or samples_table(name) in stored:
                task, samples = offer.task(name), None
                if samples_table(name) in stored:
                    samples = SampleKeeper(
                        task, task.column_names(offer.tables), split, feed.recording
                    )
                ledgers.append(
                    Ledger(task, own, block_of, selection, samples, offer.has_stored_labels(name))
                )
        return RunEvaluator(feed, offer, ledgers, "answers" in stored, selection.from_s)

    def running(self) -> dict[str, tuple[str, float | None]]:
        """Each plug-in's headline metric, and its value so far."""
        return {
            each.host.plug_in.label: (each.tally.headline, each.tally.values()[each.tally.headline])
            for each in self.listed
        }

    def records(self) -> list[dict[str, Any]]:
        """The entries of `scores.json`."""
        baselines = {
            task: {"predictor": each.host.plug_in.label, "metrics": _estimates(each)}
            for task, each in self.baselines.items()
        }
        return [
            {
                "predictor": each.host.plug_in.label,
                "task": each.host.plug_in.task,
                "asked": int(each.counts.sum()),
                **dict(zip(STATUSES, each.counts.tolist(), strict=True)),
                "error": each.host.error,
                "metrics": _estimates(each),
                "curves": {} if each.host.disqualified else each.tally.curves(),
                "importance": _importance(each),
                "baseline": baselines.get(each.host.plug_in.task),
            }
            for each in self.listed
        ]

    def seconds_per_question(self) -> dict[str, float | None]:
        return {
            each.host.plug_in.label: each.host.seconds / int(each.counts.sum())
            if each.counts.any()
            else None
            for each in self.listed
        }


class RunEvaluator:
    """One run's picture, truth and ledgers."""

    def __init__(
        self,
        feed: Source,
        offer: SourceCapabilities,
        ledgers: Sequence[Ledger],
        stores_answers: bool,
        from_s: float,
    ) -> None:
        self._feed, self._ledgers, self._stores_answers = feed, ledgers, stores_answers
        plug_ins = [each.host.plug_in for ledger in ledgers for each in ledger.accounts]
        self._is_live = bool(plug_ins)
        stale_s = max(_STALE_PERIODS * feed.scenario.sensors.period_s, _LEAST_STALE_S)
        memory_s = stale_s + max((ledger.task.delay_s for ledger in ledgers), default=0)
        needs_of_each = [
            (
                each.history_length * (not each.history_step_s),
                each.history_length * each.history_step_s,
                each.arrival_count,
            )
            for each in plug_ins
        ]
        recall = Recall(*map(max, zip((0, 0, 0), *needs_of_each, strict=True)))
        self._from_s = from_s - _LEAD_IN_S
        self._picture = Picture(
            offer.context.frame, feed.whole("routes"), stale_s, memory_s, recall
        )
        needs = {
            need for ledger in ledgers if not ledger.labels_are_stored for need in ledger.task.needs
        }
        self._truth = Truth(feed.scenario, offer.context.zone, needs, memory_s)
        self._tables = {
            table for ledger in ledgers for table in offer.tables_for(ledger.task, ledger.columns)
        }

    def work(self, tables: Collection[str] = (), until_s: float = np.inf) -> Iterator[Rows]:
        """Go through the feed, yielding each slice's rows of `tables` and of what is stored.

        With `until_s`, it stops before any label that matures later is released.
        """
        wanted = {*tables, *self._tables}
        for latest in self._feed.slices(
            wanted, with_flights=bool(self._ledgers), is_live=self._is_live, from_s=self._from_s
        ):
            if latest.until_s > until_s:
                return
            yield [
                (name, rows) for name, rows in latest.tables.items() if name in tables
            ] + self._take_in(latest)
        yield self._resolve(is_last=True)

    def _take_in(self, latest: Slice) -> Rows:
        """Ask the slice's questions, then release the labels that matured in it.

        This is the one place that orders them: the world has moved and sensed up to the slice's
        end, no question sees past its own time, and learners are taught only between slices.
        """
        if not self._ledgers:
            return []
        for ledger in self._ledgers:
            latest = ledger.task.observed(latest)
        self._picture.update(latest)
        self._truth.update(latest, self._picture)
        for ledger in self._ledgers:
            ledger.ask(latest, self._picture)
        return self._resolve(is_last=False)

    def _resolve(self, is_last: bool) -> Rows:
        parts = (
            each.resolve(self._picture, self._truth, is_last, self._stores_answers)
            for each in self._ledgers
        )
        return [rows for part in parts for rows in part]


def _estimates(account: Account) -> dict[str, Estimate]:
    if account.host.disqualified or (account.counts.any() and not account.counts[ANSWERED]):
        return {name: Estimate(value=None, low=None, high=None) for name in account.tally.values()}
    return account.tally.estimates()


def _importance(account: Account) -> dict[str, Any]:
    if account.host.error or account.host.plug_in.task != "approach":
        return {}
    shuffled = account.importance.measured() if account.importance else {}
    return own_importance(account.host.plug_in.predictor) | shuffled
