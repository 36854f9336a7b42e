"""`atmsim generate`: many independent runs into one dataset."""

import math
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any

import polars as pl

from atmsim.datasets.folder import FINISHED_RUNS, DatasetFolder
from atmsim.datasets.manifest import describe_runs
from atmsim.datasets.parts import PartWriter
from atmsim.datasets.splits import TEST_ONLY, SampleSplitter
from atmsim.errors import InputError
from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.evaluation.control_scores import take_control_scores
from atmsim.evaluation.scorer import Scorer
from atmsim.experiments.sources import Runs
from atmsim.experiments.warm_up import WarmUp
from atmsim.experiments.writing import (
    describe_run,
    describe_source,
    has_samples,
    keep_drawn_scenario,
    manifest_header,
    writable_tables,
    write_run,
)
from atmsim.progress import Listener
from atmsim.runs.command import command, elapsed_s
from atmsim.runs.controlling import (
    Controllers,
    choose_control,
    identity_of,
    jobs_allowed_by,
)
from atmsim.runs.dividing import plan_division
from atmsim.runs.effects import check_changes_can_act
from atmsim.runs.options import (
    MOST_RUNS,
    check_runs,
    chosen_tables,
    scenario_changes,
    with_real_entries,
)
from atmsim.runs.outputs import dataset_destination
from atmsim.runs.result import Result
from atmsim.runs.resuming import FlownRun, fly_missing_runs, job_hash
from atmsim.runs.size import estimated_bytes
from atmsim.runs.variation import plan_runs
from atmsim.runs.workers import Pool, check_jobs, open_pool
from atmsim.scenario import load_scenario
from atmsim.scenario.loader import schema_key

_WRITTEN_ON_REQUEST = ("truth", "recorder", "reports")
_FIXED_BY_REAL_DEMAND = ("demand", "runway_use", "weather")
_MOST_RUNS_ESTIMATED = 47  # A prime, so that the sample does not fall in step with a sweep.
_MOST_VALUES_TRIED = 20


@dataclass(frozen=True)
class _Job:
    """One run for a worker to fly."""

    plan: Runs
    run: int
    tables: list[str]
    csv: bool
    splitter: SampleSplitter


@command
def generate(
    scenario: str | PathLike[str],
    *,
    out: str | PathLike[str],
    controllers: Controllers = None,
    params: Mapping[str, Any] | None = None,
    runs: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    seed: int | None = None,
    duration: str | timedelta | None = None,
    overrides: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    draw: Mapping[str, tuple[float, float]] | None = None,
    tables: str | Sequence[str] | None = None,
    demand: str | PathLike[str] | None = None,
    csv: bool = False,
    progress: Listener | None = None,
    announce: Callable[[int], object] | None = None,
) -> Result:
    """Write independent runs of a scenario, with samples. The same call resumes one that stopped.

    Args:
        runs: The number of runs. By default one, or one for each combination that is swept.
        jobs: The number of processes on this machine. By default one for each core.
        scheduler: The address of a Dask scheduler, to use in place of this machine's cores.
        sweep: Scenario keys and their values. Each day is flown once under every combination.
        draw: Scenario keys, and the range from which each day draws its value.
        tables: The tables to write. By default all but `truth`, `recorder` and `reports`.
        csv: Also write each part as CSV, under `csv/`.
        announce: Called first, with the estimated size in bytes.

    The other arguments are those of `run`.

    >>> dataset = generate("eastflow", out="five", runs=5, duration="20min", jobs=1)
    >>> dataset.manifest["split"]["runs"]
    ['train', 'train', 'train', 'validation', 'test']
    """
    check_runs(runs)
    check_jobs(jobs, scheduler)
    destination = dataset_destination(out, overwrite, [demand], may_resume=True)
    changes = scenario_changes(overrides, seed, duration)
    varied = {schema_key(key) for key in (*(sweep or ()), *(draw or ()))}
    for key in changes:
        if schema_key(key) in varied:
            raise InputError(f"--set {key} has no effect, as that value is also swept or drawn")
    plan = plan_runs(load_scenario(scenario, changes), runs, sweep or {}, draw or {})
    if demand and any(key.startswith(_FIXED_BY_REAL_DEMAND) for key in plan.values[0]):
        raise InputError(
            "--demand fixes the demand, the runways and the wind for all runs; use --set"
        )
    plan = with_real_entries(plan, demand, changes)
    check_changes_can_act(plan, [*changes, *plan.values[0]])
    if len(plan) * math.ceil(plan.loaded.scenario.duration_h / 24) > MOST_RUNS:
        raise InputError(f"the runs of one dataset may cover at most {MOST_RUNS:,} days")
    control = choose_control(plan, controllers, params or {}, changes)
    control.check_owns_all_params()
    plan = control.over(plan, WarmUp(plan.loaded))
    jobs = jobs_allowed_by(plan.controllers or (), jobs, scheduler)
    written = _tables_to_write(plan, tables)
    if csv and not written:
        raise InputError("--csv has no effect with --tables none")
    size = _estimated_size(plan, written, csv)
    if announce:
        announce(size)
    _check_room(Path(out), size)

    header = manifest_header(plan.loaded.name) | describe_source(plan)
    job = [header["scenario"], plan.values, sorted(written), csv]
    if plan.controllers is not None:
        job.append([identity_of(each) for each in plan.controllers])
    header["job"] = job_hash(job)
    with (
        open_pool(jobs, scheduler, len(plan)) as pool,
        DatasetFolder(destination, header) as folder,
    ):
        if folder.complete_manifest:
            return Result(folder.path, folder.complete_manifest, was_already_complete=True)
        entries = _write_runs(plan, written, csv, pool, folder)
        manifest = folder.finish(entries | {"timing": {"wall_s": elapsed_s()}})
    return Result(folder.path, manifest)


def _write_runs(
    plan: Runs, tables: list[str], csv: bool, pool: Pool[Any], folder: DatasetFolder
) -> dict[str, Any]:
    """Fly the runs that the folder lacks, and return the manifest's entries about all of them."""
    division = TEST_ONLY
    flights: dict[int, pl.DataFrame] = {}
    if has_samples(tables):
        division, flights = plan_division(plan, pool)

    def job_of(run: int) -> _Job:
        splitter = SampleSplitter(division, run, plan.days[run], flights.get(run))
        return _Job(plan, run, tables, csv, splitter)

    in_order = fly_missing_runs(folder, pool, _fly_run, job_of, len(plan), "Generating")
    control = take_control_scores(in_order, plan.days)
    entries = describe_runs(in_order) | control
    if has_samples(tables):
        entries["split"] = division.model_dump(mode="json")
    return entries


def _fly_run(job: _Job) -> FlownRun:
    """The run's facts and its parts."""
    files = {}

    def keep(name: str, content: bytes | memoryview) -> None:
        files[name] = bytes(content)

    feed = job.plan.feed(job.run)
    evaluator = Scorer(SourceCapabilities(feed), []).start_run(feed, job.tables)
    parts = PartWriter(job.run, job.tables, keep, job.csv)
    written = write_run(feed, evaluator, parts, job.splitter)
    keep_drawn_scenario(job.plan, feed, keep)
    return describe_run(job.plan, feed, written), files


def _tables_to_write(plan: Runs, tables: str | Sequence[str] | None) -> list[str]:
    feeds = map(plan.feed, _runs_that_show_bad_input(plan))
    available, *others = {tuple(writable_tables(SourceCapabilities(feed))) for feed in feeds}
    if others:
        raise InputError("the values that are swept change which tables a run has")
    default = [name for name in available if name not in _WRITTEN_ON_REQUEST]
    return chosen_tables(tables, available, default)


def _runs_that_show_bad_input(plan: Runs) -> list[int]:
    """A run with each swept value, and those with the least and the greatest drawn ones."""
    runs = {0}
    for key, first in plan.values[0].items():
        values = [own[key] for own in plan.values]
        run_by_value = {str(value): run for run, value in enumerate(values)}
        if isinstance(first, float) and len(run_by_value) > _MOST_VALUES_TRIED:
            runs.add(values.index(min(values)))
            runs.add(values.index(max(values)))
        else:
            runs.update(run_by_value.values())
    return sorted(runs)


def _estimated_size(plan: Runs, tables: list[str], csv: bool) -> int:
    sampled = range(0, len(plan), 1 + len(plan) // _MOST_RUNS_ESTIMATED)
    sizes = [estimated_bytes(plan.scenario_of(run).scenario, tables, csv) for run in sampled]
    return round(len(plan) * fmean(sizes))


def _check_room(out: Path, size: int) -> None:
    existing = next(each for each in (out.absolute(), *out.absolute().parents) if each.exists())
    needed = size
    if (out / FINISHED_RUNS).is_dir():  # What an interrupted job wrote counts toward its size.
        needed -= sum(file.stat().st_size for file in out.rglob("part-*"))
    free = shutil.disk_usage(existing).free
    if free < needed:
        raise InputError(
            f"{out}: it needs about {size / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. "
            "Use fewer --runs or --tables, or another disk"
        )
