"""Score plug-ins on a feed."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from atmsim.api import Context
from atmsim.compiled import Array
from atmsim.datasets.feed import Slice, Source
from atmsim.datasets.tables import SCHEMAS
from atmsim.errors import InputError
from atmsim.evaluation.host import STATUSES, Host
from atmsim.evaluation.ledger import Account, Ledger
from atmsim.evaluation.registry import PlugIn, load
from atmsim.evaluation.tally import BLOCKS, Estimate
from atmsim.geometry import Ellipsoid
from atmsim.tasks import TASKS
from atmsim.tasks.picture import Picture
from atmsim.tasks.truth import Truth
from atmsim.units import FT, HOUR, NM

_STALE_PERIODS, _LEAST_STALE_S = 3, 10  # A flight is lost from the picture after this silence.


class Scorer:
    def __init__(
        self, source: Source, plug_ins: Sequence[PlugIn], batch: bool, store: bool
    ) -> None:
        scenario, tables, conflict = (
            source.scenario,
            source.tables(),
            source.scenario.tasks.conflict,
        )
        self._scenario, self._store = scenario, store
        context = Context(
            scenario.airspace.frame(),
            tuple(scenario.tasks.trajectory.horizons_s),
            Ellipsoid(conflict.zone_radius_nm * NM, conflict.zone_half_height_ft * FT),
            conflict.lookahead_s,
        )
        self._ledgers = [
            Ledger(task(scenario.tasks, context), self._block_of)
            for name, task in TASKS.items()
            if any(plug_in.task == name for plug_in in plug_ins)
        ]
        self._needs_truth = any(ledger.task.needs_truth for ledger in self._ledgers)
        for table in ("flights", "tracks", *["truth"] * self._needs_truth):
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
        self._truth = Truth(memory_s)

    def tables(self) -> set[str]:
        """The tables of the feed that it reads."""
        tables = {"tracks", "truth"} if self._needs_truth else {"tracks"}
        for ledger in self._ledgers:
            wanted = {name for account in ledger.accounts for name in account.columns}
            tables |= {
                g.table for g in ledger.task.groups if g.table and wanted.intersection(g.names)
            }
        return tables

    def take_in(self, latest: Slice) -> Iterator[pl.DataFrame]:
        """Ask the slice's questions, then release the labels that matured in it.

        This is the one place that orders them: the world has moved and sensed up to the slice's
        end, no question sees past its own time, and learners are taught only between slices.
        """
        self._picture.update(latest)
        if self._needs_truth:
            self._truth.update(latest, self._picture)
        for ledger in self._ledgers:
            ledger.ask(self._picture)
            yield from ledger.resolve(self._picture, self._truth, is_last=False, store=self._store)

    def finish(self) -> Iterator[pl.DataFrame]:
        for ledger in self._ledgers:
            yield from ledger.resolve(self._picture, self._truth, is_last=True, store=self._store)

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
    if account.host.disqualified:
        return {name: Estimate(value=None, low=None, high=None) for name in account.tally.values()}
    return account.tally.estimates()
