"""Spread runs over workers and store each as it ends, so that a command that stopped can resume."""

import hashlib
import json
import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from atmsim.datasets.folder import DatasetFolder
from atmsim.errors import SimulationError
from atmsim.experiments.model_cache import package_digest
from atmsim.experiments.writing import library_versions
from atmsim.progress import report_stage
from atmsim.runs.workers import Job, Pool

FlownRun = tuple[dict[str, Any], dict[str, bytes]]
"""A run's facts, with its number as `run`, and its files. So a worker needs no shared disk."""


def code_version() -> str:
    """It changes with any file of atmsim, and with the libraries on which the traffic depends."""
    return f"{library_versions()} {package_digest('atmsim')[:16]}"


def job_hash(settings: Sequence[object]) -> str:
    """Only a command with the same settings and the same code may resume a folder."""
    text = json.dumps([*settings, code_version()], default=str)
    return hashlib.sha256(text.encode()).hexdigest()


def fly_missing_runs(
    folder: DatasetFolder,
    pool: Pool[Job],
    fly: Callable[[Job], FlownRun],
    job_of: Callable[[int], Job],
    count: int,
    stage: str,
) -> list[dict[str, Any]]:
    """Fly those of `count` runs that the folder lacks, and return the facts of all, in order."""
    finished = folder.finished_runs()
    missing = [run for run in range(count) if run not in finished]
    work = partial(fly_with_same_code, code_version(), fly)
    try:
        for facts, files in pool(work, map(job_of, missing)):
            folder.store_run(facts, files)
            finished[facts["run"]] = facts
            report_stage(stage, len(finished) / count)
    except KeyboardInterrupt:
        if folder.target == folder.path:  # Runs that were to replace an old dataset are not kept.
            logging.getLogger("atmsim").warning(
                "stopped after %d of %d runs; to go on, repeat the command with --out %s",
                len(finished),
                count,
                folder.path,
            )
        raise
    return [dict(finished[run]) for run in range(count)]


def fly_with_same_code(version: str, fly: Callable[[Job], FlownRun], job: Job) -> FlownRun:
    """What a worker does. With other code, its runs would not be those that were asked for."""
    own_version = code_version()
    if own_version != version:
        raise SimulationError(
            f"a worker has {own_version}, and this machine {version}; install the same"
        )
    return fly(job)
