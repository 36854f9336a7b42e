"""`atmsim generate`: many independent runs into one dataset."""

import hashlib
import json
import math
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any

from joblib import cpu_count

from atmsim.datasets.folder import DatasetFolder
from atmsim.errors import InputError, SimulationError
from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.evaluation.scorer import Scorer
from atmsim.progress import Listener, report_stage
from atmsim.runs.command import command
from atmsim.runs.model_cache import source_digest
from atmsim.runs.options import MOST_RUNS, check_runs, chosen_tables, scenario_changes
from atmsim.runs.recording import header, record_run, versions, writable_tables
from atmsim.runs.result import Result
from atmsim.runs.size import estimated_bytes
from atmsim.runs.sources import Runs, with_demand
from atmsim.runs.variation import values_by_run
from atmsim.runs.workers import pool
from atmsim.scenario import load_scenario


@dataclass(frozen=True)
class _Job:
    runs: Runs
    run: int
    tables: list[str]
    csv: bool
    code: str


@command
def generate(
    scenario: str | PathLike[str],
    *,
    out: str | PathLike[str],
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
        runs: How many. By default one, or one for each combination that is swept.
        jobs: Processes on this machine. By default one for each core.
        scheduler: The address of a Dask scheduler, to use in place of this machine's cores.
        sweep: Scenario keys, and the values that successive runs take.
        draw: Scenario keys, and the range from which each run draws its value.
        tables: By default all but `truth` and `recorder`, which have a row each second.
        csv: Also write each part as CSV, under `csv/`.
        announce: Called first, with the estimated size in bytes.

    The other arguments are those of `run`.
    """
    started_s = time.perf_counter()
    check_runs(runs)
    if jobs is not None and jobs < 1:
        raise InputError("--jobs should be 1 or more")
    changes = scenario_changes(overrides, seed, duration)
    loaded = load_scenario(scenario, changes)
    plan = Runs(loaded, values_by_run(loaded.scenario.seed, runs, sweep or {}, draw or {}))
    if demand and any(
        key.startswith(("demand", "runway_use", "weather")) for key in plan.values[0]
    ):
        raise InputError(
            "--demand fixes the demand, the runways and the wind for all runs; use --set"
        )
    plan = with_demand(plan, demand, changes)
    loaded = plan.loaded
    if len(plan) * math.ceil(loaded.scenario.duration_h / 24) > MOST_RUNS:
        raise InputError(f"the runs of one dataset may cover at most {MOST_RUNS:,} days")
    available, *others = {
        tuple(writable_tables(plan, plan.feed(run))) for run in _telling_runs(plan)
    }
    if others:
        raise InputError("the values that are swept change which tables a run has")
    written = chosen_tables(
        tables, available, default=[name for name in available if name not in ("truth", "recorder")]
    )
    some = range(0, len(plan), 1 + len(plan) // 47)
    size = round(
        len(plan)
        * fmean(estimated_bytes(plan.scenario_of(run).scenario, written, csv) for run in some)
    )
    if announce:
        announce(size)

    job = [header(plan)["scenario"], plan.values, sorted(written), csv, _code()]
    identity = {"job": hashlib.sha256(json.dumps(job, default=str).encode()).hexdigest()}
    _check_room(Path(out), size)
    if not scheduler:
        jobs = min(jobs or cpu_count(), len(plan))
    with (
        pool(jobs, scheduler) as do,
        DatasetFolder(Path(out), overwrite, header(plan) | identity) as folder,
    ):
        if folder.previous and folder.previous["complete"]:
            return Result(folder.path.absolute(), folder.previous, {"scores": []})
        done = folder.done()
        queue = (
            _Job(plan, run, written, csv, _code()) for run in range(len(plan)) if run not in done
        )
        for facts, parts in do(_make_run, queue):
            for name, content in parts.items():
                folder.put(name, content)
            folder.mark_done(facts)
            done[facts["run"]] = facts
            report_stage("Generating", len(done) / len(plan))
        timing = {"wall_s": round(time.perf_counter() - started_s, 3)}
        manifest = folder.finish([done[run] for run in range(len(plan))], timing, None)
    return Result(folder.path.absolute(), manifest, {"scores": []})


def _telling_runs(plan: Runs) -> list[int]:
    """The runs with each varied value at its extremes, which show up bad input."""
    numbers = {0}
    for key in plan.values[0]:
        by_value = {str(values[key]): run for run, values in enumerate(plan.values)}
        if isinstance(plan.values[0][key], float) and len(by_value) > 20:
            numbers |= {
                pick(range(len(plan)), key=lambda run: plan.values[run][key]) for pick in (min, max)
            }
        else:
            numbers |= set(by_value.values())
    return sorted(numbers)


def _check_room(out: Path, size: int) -> None:
    place = next(each for each in (out.absolute(), *out.absolute().parents) if each.exists())
    # What an interrupted job has written already counts toward its size.
    written = (
        sum(file.stat().st_size for file in out.rglob("part-*")) if (out / ".done").is_dir() else 0
    )
    if (free := shutil.disk_usage(place).free) < size - written:
        raise InputError(
            f"{out}: it needs about {size / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. "
            "Use fewer --runs or --tables, or another disk"
        )


def _code() -> str:
    return f"{versions()} {source_digest('atmsim')[:16]}"


def _make_run(job: _Job) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The parts come back as bytes, so a worker needs no shared disk."""
    if job.code != _code():
        raise SimulationError(
            f"a worker has {_code()}, and this machine {job.code}; install the same"
        )
    feed, parts = job.runs.feed(job.run), dict[str, bytes]()

    def keep(name: str, content: bytes | memoryview) -> None:
        parts[name] = bytes(content)

    facts = record_run(
        job.runs, feed, Scorer(SourceCapabilities(feed), []), job.tables, keep, csv=job.csv
    )
    return facts, parts
