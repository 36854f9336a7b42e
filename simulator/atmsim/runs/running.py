"""`atmsim run`: fly a scenario or replay a dataset, with predictors scored on the way."""

import platform
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from functools import cache
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

from atmsim.datasets.feed import Source
from atmsim.datasets.folder import DatasetWriter, check_destination
from atmsim.datasets.replay import Replay
from atmsim.errors import InputError
from atmsim.evaluation.lineup import Choice, line_up
from atmsim.evaluation.scorer import Scorer
from atmsim.runs.options import chosen_tables, hours
from atmsim.runs.result import Result
from atmsim.runs.sources import simulated
from atmsim.runs.warmup import warmed_up
from atmsim.scenario import LoadedScenario, bundled_scenarios, load_scenario
from atmsim.scenario.document import Document

Progress = Callable[[str, float, Mapping[str, tuple[str, float | None]]], None]

_PROGRESS_PERIOD_S = 0.1
_WHOLE_TABLES = ("flights", "routes")
_LIBRARIES = ("atmsim", "numba", "numpy", "openap", "polars", "pyproj", "simpy")


def run(
    source: str | PathLike[str],
    *,
    predictors: Choice | Sequence[Choice] | None = None,
    params: Mapping[str, Any] | None = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    seed: int | None = None,
    duration: str | timedelta | None = None,
    overrides: Mapping[str, Any] | None = None,
    tables: str | Sequence[str] | None = None,
    batch: bool = True,
    progress: Progress | None = None,
) -> Result:
    """Simulate a scenario, or replay a dataset, and write a dataset folder.

    Args:
        source: A scenario file, the name of a bundled scenario, or a dataset folder.
        predictors: Names, `file.py:Class`, classes or instances. They replace the scenario's list.
        params: Predictors' parameters, as `{"conflict.cpa.softness": 0.2}`.
        out: The folder to write. By default a new one under `runs/`.
        overwrite: Replace a dataset that is already in `out`.
        seed: Replaces the scenario's seed.
        duration: Replaces the scenario's duration, as `"6h"`.
        overrides: Scenario values, as `{"demand.scale": 1.5}`.
        tables: The tables to write, or `"none"`. By default all.
        batch: False calls stateless predictors one instant at a time, like the others.
        progress: Called with the stage, the share done and each predictor's headline score.

    Raises:
        InputError: For bad input, before anything is written. A predictor that fails during the
            run raises nothing; see `Result.failures`.
    """
    started_s = time.perf_counter()
    folder, changes = None if out is None else Path(out), dict(overrides or {})
    if seed is not None:
        changes["seed"] = seed
    if duration is not None:
        changes["duration_h"] = hours(duration)
    if predictors is not None and (
        isinstance(predictors, str) or not isinstance(predictors, Sequence)
    ):
        predictors = [predictors]
    check_destination(folder, overwrite)

    feed: Source
    if Path(source).is_dir() and not _is_bundled_name(source):
        if changes:
            raise InputError(f"{source}: is a dataset, so its seed, duration and values are fixed")
        if folder and folder.resolve() == Path(source).resolve():
            raise InputError(
                f"{folder}: is the dataset that is being replayed; choose another folder"
            )
        feed, own_tables = Replay(Path(source)), []
        loaded = LoadedScenario(feed.name, feed.scenario, Document(str(source)))
        plug_ins = line_up(
            feed.scenario.predictors, predictors, params or {}, loaded.document.error
        )
        if not plug_ins:
            raise InputError(f"{source}: is a dataset; name a predictor to score on it")
    else:
        loaded = load_scenario(source, changes)
        plug_ins = line_up(
            loaded.scenario.predictors, predictors, params or {}, loaded.document.error
        )
        feed = simulated(loaded)
        own_tables = feed.tables()
    written = chosen_tables(tables, [*own_tables, "answers"] if plug_ins or tables else own_tables)
    if plug_ins:
        Scorer(feed, plug_ins, batch, store=False)  # Its checks come before the wait for training.
        plug_ins = warmed_up(
            plug_ins, loaded, lambda share: progress and progress("Training", share, {})
        )
    scorer = Scorer(feed, plug_ins, batch, store="answers" in written) if plug_ins else None

    writer = DatasetWriter(folder, overwrite, feed.name, written, _header(feed))
    try:
        _work_through(feed, scorer, writer, written, progress)
        timing = {
            "wall_s": round(time.perf_counter() - started_s, 3),
            "seconds_per_question": scorer.seconds_per_question() if scorer else {},
        }
        records = scorer.scores() if scorer else []
        manifest = writer.finish(feed.facts() | {"timing": timing}, {"scores": records})
    except BaseException:
        writer.abandon()
        raise
    return Result(writer.folder.absolute(), feed.whole("flights"), manifest, records)


def _is_bundled_name(source: str | PathLike[str]) -> bool:
    """So that a folder which happens to be called `eastflow` does not hide the scenario."""
    return source in bundled_scenarios() and isinstance(source, str)


def _header(feed: Source) -> dict[str, Any]:
    return {
        "name": feed.name,
        "versions": {"python": platform.python_version()} | _versions(),
        "seeds": [feed.scenario.seed],
        "scenario": feed.scenario.model_dump(mode="json"),
    }


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def _work_through(
    feed: Source,
    scorer: Scorer | None,
    writer: DatasetWriter,
    written: list[str],
    progress: Progress | None,
) -> None:
    needed = {*written, *(scorer.tables() if scorer else ())} - {*_WHOLE_TABLES, "answers"}
    shown_s = 0.0
    for latest in feed.slices(needed, for_scoring=scorer is not None):
        for name, rows in latest.tables.items():
            writer.add(name, rows)
        for rows in scorer.take_in(latest) if scorer else ():
            writer.add("answers", rows)
        if progress and time.monotonic() > shown_s + _PROGRESS_PERIOD_S:
            progress("Flying", feed.share_done(), scorer.running() if scorer else {})
            shown_s = time.monotonic()
    for rows in scorer.finish() if scorer else ():
        writer.add("answers", rows)
    for name in _WHOLE_TABLES:
        if name in written:
            writer.add(name, feed.whole(name))
    if progress:
        progress("Flying", 1.0, scorer.running() if scorer else {})
