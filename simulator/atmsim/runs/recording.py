"""Take one run through the scorer and into the parts of a dataset."""

import platform
import time
from collections.abc import Callable, Collection
from functools import cache
from importlib.metadata import version
from typing import Any

from atmsim.datasets.feed import Source
from atmsim.datasets.parts import PartWriter, Put
from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.evaluation.open_questions import samples_table
from atmsim.evaluation.scorer import Scorer
from atmsim.evaluation.splits import EVERYTHING, Selection, split_of_run
from atmsim.runs.sources import Runs

_PROGRESS_PERIOD_S = 0.1
_WHOLE_TABLES = ("flights", "routes", "separation")
_LIBRARIES = ("atmsim", "numba", "numpy", "openap", "polars", "pyproj", "simpy")


def writable_tables(runs: Runs, feed: Source) -> list[str]:
    return (
        []
        if runs.dataset
        else [*feed.tables(), *map(samples_table, SourceCapabilities(feed).task_names)]
    )


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def header(runs: Runs) -> dict[str, Any]:
    return {
        "name": runs.loaded.name,
        "versions": {"python": platform.python_version()} | versions(),
        "scenario": runs.loaded.scenario.model_dump(mode="json"),
    } | ({"import": runs.recording.model_dump(mode="json")} if runs.recording else {})


def record_run(
    runs: Runs,
    feed: Source,
    scorer: Scorer,
    tables: Collection[str],
    put: Put,
    *,
    csv: bool = False,
    selection: Selection = EVERYTHING,
    report: Callable[[float], object] | None = None,
) -> dict[str, Any]:
    """Hand `tables` to `put`, part by part, and return the run's entry in the manifest."""
    parts, reported_s = PartWriter(feed.run, tables, put, csv), 0.0
    evaluator = scorer.start_run(feed, tables, selection, split_of_run(feed.run, len(runs)))
    for new in evaluator.work(
        [name for name in feed.tables() if name in tables and name not in _WHOLE_TABLES]
    ):
        for name, rows in new:
            parts.add(name, rows)
        if report and time.monotonic() > reported_s + _PROGRESS_PERIOD_S:
            report(feed.share_done())
            reported_s = time.monotonic()
    for name in _WHOLE_TABLES:
        if name in tables:
            parts.add(name, feed.whole(name))
    return runs.facts(feed) | {"tables": parts.close()}
