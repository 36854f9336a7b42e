"""`atmsim run`: fly a scenario or replay a dataset, with predictors scored on the way."""

import os
import time
from collections.abc import Mapping, Sequence
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from atmsim.datasets.feed import Source
from atmsim.datasets.folder import DatasetFolder, check_destination
from atmsim.datasets.parts import Put
from atmsim.errors import InputError
from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.evaluation.leaderboard import leaderboard
from atmsim.evaluation.lineup import Choice, line_up
from atmsim.evaluation.scorer import Scorer
from atmsim.progress import Listener, report_stage
from atmsim.runs.command import command
from atmsim.runs.model_cache import warmed_up
from atmsim.runs.options import as_list, chosen_tables, scenario_changes
from atmsim.runs.portions import Portion, whole
from atmsim.runs.recording import header, record_run, writable_tables
from atmsim.runs.reporting import with_report
from atmsim.runs.result import Result
from atmsim.runs.sources import Runs, open_source, with_demand
from atmsim.runs.training import needs_training


@command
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
    importance: bool = False,
    demand: str | PathLike[str] | None = None,
    report: bool = True,
    progress: Listener | None = None,
) -> Result:
    """Simulate a scenario, or replay a dataset, and write a dataset folder.

    Args:
        source: A scenario file, the name of a bundled scenario, or a dataset folder.
        predictors: Names, model folders, `file.py:Class`, classes or instances. They replace the
            scenario's list.
        params: Predictors' parameters, as `{"conflict.cpa.softness": 0.2}`.
        out: The folder to write. By default a new one under `runs/`.
        overwrite: Replace a dataset that is already in `out`.
        seed: Replaces the scenario's seed.
        duration: Replaces the scenario's duration, as `"6h"`.
        overrides: Scenario values, as `{"demand.scale": 1.5}`.
        tables: The tables to write, or `"none"`. By default all.
        batch: False calls stateless predictors one instant at a time, like the others.
        importance: Also measure which features each approach predictor depends on.
        demand: A dataset whose real entries, runway direction and wind replace the generated ones.
        report: Write `report.html`, unless no table is written.
        progress: Called with the stage, the share done and each predictor's headline score.

    Raises:
        InputError: For bad input, before anything is written. A predictor that fails during the
            run raises nothing; see `Result.failures`.
    """
    started_s = time.perf_counter()
    changes = scenario_changes(overrides, seed, duration)
    plain = open_source(source, changes)
    runs = with_demand(plain, demand, changes)
    folder = checked_out(out, overwrite, runs, *([open_source(demand, {})] if demand else []))
    plug_ins = line_up(
        runs.loaded.scenario.predictors,
        as_list(predictors),
        params or {},
        runs.loaded.document.error,
    )
    if runs.dataset and not plug_ins:
        raise InputError(f"{source}: is a dataset; name a predictor to score on it")
    first = runs.feed(0)
    offer, own = SourceCapabilities(first), writable_tables(runs, first)
    written = chosen_tables(tables, [*own, "answers"], default=own + ["answers"] * bool(plug_ins))
    for plug_in in plug_ins:
        offer.inputs_for(plug_in)  # Before the wait for training.
        if runs.recording and needs_training(plug_in):
            raise InputError(
                f"{plug_in.label}: needs training, and recorded traffic has no warm-up runs. Use "
                "`atmsim bench`, which divides it, or a model from `atmsim train`"
            )
    whole(runs).check_unseen(plug_ins)
    scorer = Scorer(
        offer, warmed_up(plug_ins, plain.loaded), batch, len(runs), importance=importance
    )
    result = score_into(folder, overwrite, whole(runs), first, scorer, written, started_s)
    return with_report(result) if report and written else result


def checked_out(out: str | PathLike[str] | None, overwrite: bool, *read: Runs) -> Path | None:
    folder = None if out is None else Path(out)
    if folder and any(
        each.dataset and each.dataset.folder.resolve() == folder.resolve() for each in read
    ):
        raise InputError(f"{folder}: is the dataset that is being read; choose another folder")
    check_destination(folder, overwrite)
    return folder


def score_portion(
    portion: Portion,
    first: Source,
    scorer: Scorer,
    tables: Sequence[str],
    put: Put,
) -> tuple[list[dict[str, Any]], pl.DataFrame]:
    """Return the runs' entries in the manifest, and their flights. `first` is the first's feed."""
    facts, flights = [], []
    for position, number in enumerate(portion.numbers):
        feed = portion.runs.feed(number) if position else first

        def report(share: float, position: int = position) -> None:
            report_stage(
                "Replaying" if portion.runs.dataset else "Flying",
                (position + share) / len(portion.numbers),
                scorer.running(),
            )

        facts.append(
            record_run(
                portion.runs,
                feed,
                scorer,
                tables,
                put,
                selection=portion.selection(),
                report=report,
            )
        )
        flights.append(feed.whole("flights"))
    return facts, pl.concat(flights)


def score_into(
    out: Path | None,
    overwrite: bool,
    portion: Portion,
    first: Source,
    scorer: Scorer,
    tables: Sequence[str],
    started_s: float,
    more_scores: Mapping[str, Any] | None = None,
) -> Result:
    with DatasetFolder(out, overwrite, header(portion.runs)) as folder:
        if dataset := portion.runs.dataset:  # Where a report finds the traffic.
            folder.note(
                "replayed", os.path.relpath(dataset.folder.resolve(), folder.path.resolve())
            )
        facts, flights = score_portion(portion, first, scorer, tables, folder.put)
        records = scorer.records()
        scores = {
            "scores": records,
            "leaderboard": leaderboard(scorer),
            **(more_scores or {}),
        }
        timing = {
            "wall_s": round(time.perf_counter() - started_s, 3),
            "seconds_per_question": scorer.seconds_per_question(),
        }
        manifest = folder.finish(facts, timing, scores)
    return Result(folder.path.absolute(), manifest, scores, flights)
