"""Score plug-ins on a feed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from atmsim.api import Context
from atmsim.compiled import Array
from atmsim.datasets.feed import Slice, Source
from atmsim.datasets.tables import SCHEMAS
from atmsim.errors import InputError
from atmsim.evaluation.host import ANSWERED, STATUSES, Host
from atmsim.evaluation.ledger import Account, Ledger
from atmsim.evaluation.registry import PlugIn, load
from atmsim.evaluation.tally import BLOCKS, Estimate
from atmsim.tasks import TASKS
from atmsim.tasks.pairs import PairConflict
from atmsim.tasks.picture import Picture
from atmsim.tasks.truth import Truth
from atmsim.units import HOUR

_STALE_PERIODS, _LEAST_STALE_S = 3, 10  # A flight is lost from the picture after this silence.


class Scorer:
    def __init__(
        self, source: Source, plug_ins: Sequence[PlugIn], batch: bool, store: bool
    ) -> None:
        scenario, self._source_tables = source.scenario, source.tables()
        self._scenario, self._store = scenario, store
        context = Context(
            scenario.airspace.frame(),
            tuple(scenario.tasks.trajectory.horizons_s),
            scenario.tasks.conflict.zone(),
        )
        tasks = {"conflict": PairConflict} if scenario.encounters else TASKS
        for plug_in in plug_ins:
            if plug_in.task not in tasks:
                raise InputError(f"{plug_in.label}: encounters give only conflict questions")
        self._ledgers = [
            Ledger(task(scenario, context), self._block_of)
            for name, task in tasks.items()
            if any(plug_in.task == name for plug_in in plug_ins)
        ]
        needs = {need for ledger in self._ledgers for need in ledger.task.needs}
        self._required = (
            ["encounters"]
            if scenario.encounters
            else ["flights", "tracks", *["truth"] * bool(needs)]
        )
        tables = self._source_tables
        for table in self._required:
            if table not in tables:
                raise InputError(f"scoring needs the {table!r} table, which this dataset lacks")
        for ledger in self._ledgers:
            own = [plug_in for plug_in in plug_ins if plug_in.task == ledger.task.name]
            for plug_in in own:
                ledger.open_account(Host(plug_in, ledger.task, batch), tables, is_listed=True)
            if not any(plug_in.is_plain_baseline for plug_in in own):
                baseline = Host(load(ledger.task.baseline, {}), ledger.task, batch)
                ledger.open_account(baseline, tables, is_listed=False)
        self._listed = [
            (ledger, account)
            for plug_in in plug_ins
            for ledger in self._ledgers
            for account in ledger.accounts
            if account.host.plug_in is plug_in
        ]

        stale_s = max(_STALE_PERIODS * scenario.sensors.period_s, _LEAST_STALE_S)
        memory_s = stale_s + max(ledger.task.delay_s for ledger in self._ledgers)
        routes = source.whole("routes") if "routes" in tables else SCHEMAS["routes"].to_frame()
        history_length = max(plug_in.history_length for plug_in in plug_ins)
        self._picture = Picture(context.frame, routes, stale_s, memory_s, history_length)
        self._truth = Truth(scenario, context.zone, needs, memory_s)

    def tables(self) -> set[str]:
        """The tables of the feed that it reads."""
        tables = set(self._required)
        for ledger in self._ledgers:
            wanted = {name for account in ledger.accounts for name in account.columns}
            tables |= {
                g.table for g in ledger.task.groups if g.table and wanted.intersection(g.names)
            }
        return tables.intersection(self._source_tables) - {"flights", "routes"}

    def take_in(self, latest: Slice) -> list[pl.DataFrame]:
        """Ask the slice's questions, then release the labels that matured in it.

        This is the one place that orders them: the world has moved and sensed up to the slice's
        end, no question sees past its own time, and learners are taught only between slices.
        Return the new rows of the `answers` table.
        """
        for ledger in self._ledgers:
            latest = ledger.task.observed(latest)
        self._picture.update(latest)
        self._truth.update(latest, self._picture)
        for ledger in self._ledgers:
            ledger.ask(self._picture)
        return self._resolve(is_last=False)

    def finish(self) -> list[pl.DataFrame]:
        return self._resolve(is_last=True)

    def _resolve(self, is_last: bool) -> list[pl.DataFrame]:
        return [
            rows
            for ledger in self._ledgers
            for rows in ledger.resolve(self._picture, self._truth, is_last, self._store)
        ]

    def running(self) -> dict[str, tuple[str, float | None]]:
        """Each plug-in's headline metric, and its value so far."""
        return {
            account.host.plug_in.label: (
                ledger.task.headline,
                account.tally.values()[ledger.task.headline],
            )
            for ledger, account in self._listed
        }

    def scores(self) -> list[dict[str, Any]]:
        estimates = {
            id(account): _estimates(account)
            for ledger in self._ledgers
            for account in ledger.accounts
        }
        scores = []
        for ledger, account in self._listed:
            baseline = next(each for each in ledger.accounts if each.host.plug_in.is_plain_baseline)
            scores.append(
                {
                    "predictor": account.host.plug_in.label,
                    "task": ledger.task.name,
                    "asked": ledger.asked,
                    **dict(zip(STATUSES, account.counts.tolist(), strict=True)),
                    "error": account.host.error,
                    "metrics": estimates[id(account)],
                    "curves": {} if account.host.disqualified else account.tally.curves(),
                    "baseline": {
                        "predictor": ledger.task.baseline,
                        "metrics": estimates[id(baseline)],
                    },
                }
            )
        return scores

    def seconds_per_question(self) -> dict[str, float | None]:
        return {
            account.host.plug_in.label: account.host.seconds / ledger.asked
            if ledger.asked
            else None
            for ledger, account in self._listed
        }

    def _block_of(self, start_s: Array) -> Array:
        share = (start_s - self._scenario.start.timestamp()) / (self._scenario.duration_h * HOUR)
        return np.clip(share * BLOCKS, 0, BLOCKS - 1).astype(np.int64)


def _estimates(account: Account) -> dict[str, Estimate]:
    if account.host.disqualified or (account.counts.any() and not account.counts[ANSWERED]):
        return {name: Estimate(value=None, low=None, high=None) for name in account.tally.values()}
    return account.tally.estimates()
