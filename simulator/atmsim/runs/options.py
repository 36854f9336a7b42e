"""Read the options that commands share."""

import logging
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from os import PathLike
from pathlib import Path
from typing import Any

from atmsim.datasets.replay import Dataset
from atmsim.errors import InputError, unknown
from atmsim.experiments.learning_curve import ALL, FlightCount
from atmsim.experiments.sources import Runs
from atmsim.units import DAY, HOUR, MINUTE

MOST_RUNS = 50_000

_SECTIONS_OF_THE_TRAFFIC = ("demand", "fleet", "separation", "control", "runway_use", "weather")
_SECONDS_PER_UNIT = {"d": DAY, "h": HOUR, "min": MINUTE, "m": MINUTE, "s": 1}
_AMOUNT_AND_UNIT = r"(\d+(?:\.\d+)?)\s*(d|h|min|m|s)\s*"


def parse_hours(duration: str | timedelta, option: str = "--duration") -> float:
    """Read a `--duration`, or another option that is a length of time.

    >>> parse_hours("1h 30min")
    1.5
    """
    if isinstance(duration, timedelta):
        return duration.total_seconds() / HOUR
    text = str(duration).strip().lower()
    if not re.fullmatch(f"(?:{_AMOUNT_AND_UNIT})+", text):
        raise InputError(
            f"{option} {duration}: write a number and a unit, such as 90min, 6h or 30d"
        )
    parts = re.findall(_AMOUNT_AND_UNIT, text)
    return sum(float(amount) * _SECONDS_PER_UNIT[unit] for amount, unit in parts) / HOUR


def scenario_changes(
    overrides: Mapping[str, Any] | None,
    seed: int | None = None,
    duration: str | timedelta | None = None,
) -> dict[str, Any]:
    """`--set`, `--seed` and `--duration` together, as values by their dotted scenario keys."""
    changes = dict(overrides or {})
    hours = None if duration is None else parse_hours(duration)
    for option, key, value in (("--seed", "seed", seed), ("--duration", "duration_h", hours)):
        if value is not None and changes.setdefault(key, value) != value:
            raise InputError(f"{option} and --set {key} differ; give only one of them")
    _warn_of_whole_sections(changes)
    return changes


def _warn_of_whole_sections(changes: Mapping[str, Any]) -> None:
    """A file's mapping is merged with its base's, so it is easy to expect that of an override."""
    for section in _SECTIONS_OF_THE_TRAFFIC:
        value = changes.get(section)
        if isinstance(value, str):
            is_filled_mapping = ":" in value
        else:
            is_filled_mapping = isinstance(value, Mapping) and bool(value)
        if is_filled_mapping:
            logging.getLogger("atmsim").warning(
                "setting %s replaces all that the scenario has in that section; "
                "to keep the rest, name each key in full, as in demand.scale",
                section,
            )


def with_real_entries(
    runs: Runs, demand: str | PathLike[str] | None, changes: Mapping[str, Any]
) -> Runs:
    """Apply `--demand`: the runs fly that dataset's entries, runway direction and wind."""
    if demand is None:
        return runs
    if runs.dataset:
        raise InputError("--demand needs a scenario to fly the entries in, not a dataset")
    if runs.draws_airports:
        raise InputError("--demand needs a scenario of one airport, and this one draws many")
    from atmsim.calibration.entries import with_real_demand

    entries = Dataset(Path(demand))
    entries.check_has_one_airport()
    return replace(runs, loaded=with_real_demand(runs.loaded, entries, changes))


def parse_test_from(test_from: str | datetime | None) -> float | None:
    """As a Unix time. A date or time without an offset is UTC, as all times in a dataset are."""
    if test_from is None:
        return None
    try:
        moment = datetime.fromisoformat(str(test_from))
    except ValueError:
        raise InputError(
            f"--test-from {test_from}: write it year first, as in 2019-03-22"
        ) from None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return moment.timestamp()


def parse_flight_counts(given: int | str | Sequence[int | str] | None) -> list[FlightCount]:
    """Read `--train-flights`, whose numbers may be in a list, or have commas between them.

    >>> parse_flight_counts([0, "20,all"])
    [0, 20, 'all']
    """
    if given is None:
        return []
    counts: list[FlightCount] = []
    for text in ",".join(map(str, as_list(given))).split(","):
        text = text.strip()
        if text != ALL and not text.isdecimal():
            raise InputError(
                f"--train-flights {text}: write a whole number from 0, or {ALL}; "
                f"or several, as in 0,20,200,{ALL}"
            )
        counts.append(ALL if text == ALL else int(text))
    return list(dict.fromkeys(counts))


def check_runs(runs: int | None) -> None:
    """Raise InputError if `--runs` is beyond its limits."""
    if runs is not None and not 1 <= runs <= MOST_RUNS:
        raise InputError(f"--runs should be from 1 to {MOST_RUNS:,}")


def as_list(predictors: Any) -> Sequence[Any]:
    """One predictor may be given without a list around it."""
    if isinstance(predictors, Sequence) and not isinstance(predictors, str):
        return predictors
    return [predictors]


def chosen_tables(
    tables: str | Sequence[str] | None, available: Collection[str], default: list[str]
) -> list[str]:
    """Read `--tables`, in which `samples` stands for those of every task, and `all` for all."""
    if tables is None:
        return default
    if isinstance(tables, str):
        tables = tables.split(",")
    names = [name.strip() for name in tables]
    if names == ["none"]:
        return []
    chosen_by = {table: {"all", table, table.partition("/")[0]} for table in available}
    known = {"all"}.union(*chosen_by.values())
    for name in names:
        if name not in known:
            raise InputError(f"--tables: {unknown('table of this run', name, known)}")
    if "truth" in names:  # Without these, a replay would score the labels that clearances changed.
        names.append("interventions")
    return [table for table in available if chosen_by[table].intersection(names)]
