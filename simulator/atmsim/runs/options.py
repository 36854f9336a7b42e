"""Read the options that commands share."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from atmsim.errors import InputError, unknown
from atmsim.units import DAY, HOUR, MINUTE

MOST_RUNS = 50_000
_SECONDS = {"d": DAY, "h": HOUR, "min": MINUTE, "m": MINUTE, "s": 1}
_PART = r"(\d+(?:\.\d+)?)\s*(d|h|min|m|s)\s*"


def hours(duration: str | timedelta) -> float:
    if isinstance(duration, timedelta):
        return duration.total_seconds() / HOUR
    text = str(duration).strip().lower()
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise InputError(
            f"--duration {duration}: write a number and a unit, such as 90min, 6h or 30d"
        )
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_PART, text)) / HOUR


def scenario_changes(
    overrides: Mapping[str, Any] | None,
    seed: int | None = None,
    duration: str | timedelta | None = None,
) -> dict[str, Any]:
    given = {"seed": seed, "duration_h": None if duration is None else hours(duration)}
    return dict(overrides or {}) | {key: value for key, value in given.items() if value is not None}


def cut_seconds(test_from: str | datetime | None) -> float | None:
    """A date or time without an offset is UTC, as all times in a dataset are."""
    if test_from is None:
        return None
    try:
        moment = datetime.fromisoformat(str(test_from))
    except ValueError:
        raise InputError(
            f"--test-from {test_from}: write it year first, as in 2019-03-22"
        ) from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def check_runs(runs: int | None) -> None:
    if runs is not None and not 1 <= runs <= MOST_RUNS:
        raise InputError(f"--runs should be from 1 to {MOST_RUNS:,}")


def check_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: already holds files; choose another folder")


def as_list(predictors: Any) -> Sequence[Any] | None:
    is_many = predictors is None or (
        isinstance(predictors, Sequence) and not isinstance(predictors, str)
    )
    return predictors if is_many else [predictors]


def chosen_tables(
    tables: str | Sequence[str] | None, available: Collection[str], default: list[str]
) -> list[str]:
    """`samples` stands for those of every task, and `all` for every table."""
    if tables is None:
        return default
    names = [name.strip() for name in (tables.split(",") if isinstance(tables, str) else tables)]
    if names == ["none"]:
        return []
    known = {"all", *available, *(name.partition("/")[0] for name in available)}
    for name in names:
        if name not in known:
            raise InputError(f"--tables: {unknown('table of this run', name, known)}")
    return [name for name in available if {"all", name, name.partition("/")[0]}.intersection(names)]
