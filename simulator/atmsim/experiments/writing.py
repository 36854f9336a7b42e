"""Take one run through the scorer, and write its tables as the parts of a dataset."""

import platform
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import cache
from importlib.metadata import version
from typing import Any

import polars as pl

from atmsim.background import background_thread
from atmsim.datasets.feed import Source
from atmsim.datasets.parts import PartWriter, StoreFile
from atmsim.datasets.run_scenarios import run_scenario_file, run_scenario_name
from atmsim.datasets.splits import SampleSplitter
from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.evaluation.open_questions import Rows, samples_table
from atmsim.evaluation.run_evaluator import RunEvaluator
from atmsim.experiments.sources import Runs
from atmsim.progress import RunningScores, report_progress

_PROGRESS_PERIOD_S = 0.25
_MOST_SLICES_UNWRITTEN = 2
_TABLES_KNOWN_AT_THE_END = ("flights", "routes", "separation")
_LIBRARIES = ("atmsim", "numba", "numpy", "openap", "polars", "pyproj", "simpy")


@cache
def library_versions() -> dict[str, str]:
    """The versions of the libraries on which the traffic depends."""
    return {name: version(name) for name in _LIBRARIES}


def manifest_header(name: str) -> dict[str, Any]:
    """The entries that every manifest begins with."""
    return {"name": name, "versions": {"python": platform.python_version()} | library_versions()}


def describe_source(runs: Runs) -> dict[str, Any]:
    """The manifest's entries about where these runs come from."""
    entries = {"scenario": runs.loaded.scenario.model_dump(mode="json")}
    if runs.recording:
        entries["import"] = runs.recording.model_dump(mode="json")
    return entries


def writable_tables(capabilities: SourceCapabilities) -> list[str]:
    """The tables of a simulated run, and the samples of each task that it can label."""
    return [*capabilities.own_tables, *map(samples_table, capabilities.task_names)]


def has_samples(tables: Iterable[str]) -> bool:
    """Whether any of these tables is a task's samples."""
    return any(table.startswith(samples_table("")) for table in tables)


def write_run(
    feed: Source,
    evaluator: RunEvaluator,
    parts: PartWriter,
    splitter: SampleSplitter,
    running_scores: Callable[[], RunningScores] = dict,
) -> dict[str, Any]:
    """Go through the feed, fill the writer's tables, and return their rows and columns.

    Another thread compresses and stores the parts meanwhile.
    """
    from_feed = [table for table in feed.tables() if table in parts.tables]
    at_the_end = [table for table in from_feed if table in _TABLES_KNOWN_AT_THE_END]
    by_slice = [table for table in from_feed if table not in at_the_end]

    def write(new_rows: list[Rows]) -> None:
        for table, rows in new_rows:
            parts.add(table, splitter.add_split(rows) if has_samples([table]) else rows)

    reported_s = 0.0
    with background_thread() as writer:
        writes: deque[Future[None]] = deque()
        for new_rows in evaluator.work(by_slice):
            if new_rows:
                writes.append(writer.submit(write, new_rows))
            if len(writes) > _MOST_SLICES_UNWRITTEN:
                writes.popleft().result()
            if time.monotonic() > reported_s + _PROGRESS_PERIOD_S:
                report_progress(feed.share_done(), running_scores())
                reported_s = time.monotonic()
        for each in writes:
            each.result()
    for table in at_the_end:
        parts.add(table, feed.read_table(table))
    return parts.close()


def keep_drawn_scenario(runs: Runs, feed: Source, store_file: StoreFile) -> None:
    """Store a drawn airport whole, since a later version may draw another from the same seed."""
    if runs.draws_airports:
        store_file(run_scenario_name(feed.run), run_scenario_file(feed.scenario))


def describe_run(runs: Runs, feed: Source, tables: dict[str, Any]) -> dict[str, Any]:
    """A finished run's entry in the manifest. `tables` is what `write_run` returned."""
    return {
        "run": feed.run,
        "seed": feed.scenario.seed,
        "start": feed.scenario.start.isoformat(),
        "values": dict(runs.values[feed.run]),
        **feed.facts(),
        "flown_s": _flown_s(feed),
        "tables": tables,
    }


def _flown_s(feed: Source) -> float | None:
    """From the run's start until its last flight ends. None if it has no flights."""
    last_end = feed.read_table("flights").select(pl.col("end_time").max()).item()
    return (last_end - feed.scenario.start).total_seconds() if last_end else None
