"""Refuse an option that can have no effect, so that nobody believes it had one."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import zip_longest

import polars as pl

from atmsim.datasets.feed import Source
from atmsim.errors import InputError
from atmsim.evaluation.controllers import ControllerPlugIn
from atmsim.evaluation.registry import PlugIn
from atmsim.experiments.sources import Runs
from atmsim.scenario import Scenario
from atmsim.scenario.loader import schema_key
from atmsim.tasks import TASKS

_NOT_FOR_ENCOUNTERS = (
    "demand",
    "fleet",
    "separation",
    "control",
    "runway_use",
    "weather",
    "motion",
    "sensors",
    "tasks.approach",
    "tasks.trajectory",
    "tasks.phase",
    "tasks.conflict.period_s",
    "tasks.conflict.nearby_nm",
    "tasks.conflict.nearby_ft",
    "tasks.conflict.converging_within_zones",
    "tasks.conflict.above_ft",
)


def check_changes_can_act(runs: Runs, keys: Iterable[str]) -> None:
    """Raise InputError for a dotted key that a source of this kind never reads."""
    if not runs.dataset:
        reasons = _keys_without_effect(runs.scenario_of(0).scenario)
    elif not runs.recording or runs.recording.kind != "arrivals":
        reasons = {}
    else:
        reasons = {"tasks.approach.period_s": "without tracks, a flight is asked only at entry"}
    for key in keys:
        for unread, reason in reasons.items():
            if is_within(key, unread):
                shown = "--duration" if key == "duration_h" else key
                raise InputError(f"{shown} has no effect on {runs.loaded.name}: {reason}")


def check_changes_can_steer(keys: Iterable[str], controllers: Sequence[ControllerPlugIn]) -> None:
    """Raise InputError for a key that cannot change how anything flies under these controllers."""
    reasons = dict.fromkeys(("description", "predictors", "sensors.recorder"), "no flight feels it")
    if not controllers:
        reasons["sensors"] = "only plug-in controllers see reports, and none is flown"
    if not any(controller.predictor_names for controller in controllers):
        reasons |= dict.fromkeys(("tasks", "training"), "no controller consults a predictor")
    for key in keys:
        for unread, reason in reasons.items():
            if is_within(key, unread):
                raise InputError(f"{key} has no effect on a comparison: {reason}")


def check_warm_up_changes(keys: Collection[str]) -> None:
    """Raise InputError for a key that warm-up runs do not take from their scenario."""
    if "seed" in keys:
        raise InputError("seed has no effect on warm-up runs, which have seeds of their own")
    if "duration_h" in keys:
        raise InputError("duration_h has no effect on warm-up runs; set training.duration_h")


def check_importance_can_act(plug_ins: Iterable[PlugIn]) -> None:
    """Raise InputError if `--importance` is measured for none of these predictors."""
    tasks = [name for name, task in TASKS.items() if task.importance_factors]
    if not any(plug_in.task in tasks for plug_in in plug_ins):
        raise InputError(f"--importance has no effect without a predictor of {' or '.join(tasks)}")


def check_tasks_are_scored(keys: Iterable[str], plug_ins: Iterable[PlugIn]) -> None:
    """Raise InputError for a key of a task that none of these predictors has."""
    unscored = TASKS.keys() - {plug_in.task for plug_in in plug_ins}
    for key in keys:
        for task in unscored:
            if is_within(key, f"tasks.{task}"):
                raise InputError(f"{key} has no effect without a predictor of {task}")


def is_within(key: str, section: str) -> bool:
    """Whether a dotted key is that section, or a key in it, whatever their units of length.

    >>> is_within("demand.scale", "demand"), is_within("demand.scale", "dem")
    (True, False)
    """
    key = schema_key(key)
    section = schema_key(section)
    return key == section or key.startswith(f"{section}.")


def fly_alike(one: Runs, other: Runs) -> bool:
    """Whether two sets of runs give the same tables. They are flown only until they differ."""
    for run in range(len(one)):
        tables = zip_longest(_all_tables(one.feed(run)), _all_tables(other.feed(run)))
        for first, second in tables:
            if first is None or second is None or not first.equals(second):
                return False
    return True


def _all_tables(feed: Source) -> Iterator[pl.DataFrame]:
    for latest in feed.slices(feed.tables(), with_flights=False, is_live=False):
        yield from latest.tables.values()
    yield feed.read_table("flights")
    yield feed.read_table("routes")


def _keys_without_effect(scenario: Scenario) -> dict[str, str]:
    """The sections and keys that this scenario does not read, each with the reason."""
    if scenario.encounters:
        reasons = dict.fromkeys(_NOT_FOR_ENCOUNTERS, "its pairs are drawn as `encounters` says")
        reasons["duration_h"] = "set encounters.pairs for more or fewer pairs"
        reasons["tasks.conflict.lookahead_s"] = "set encounters.lookahead_min"
        return reasons
    reasons = {}
    if not scenario.airspace.routes:
        unread = ("control", "runway_use", "tasks.approach")
        reasons |= dict.fromkeys(
            unread, "it has only free flights, which nobody controls but a plug-in"
        )
    free = scenario.free_flight
    has_free_entries = free and (free.per_hour or free.encounters_per_hour)
    if scenario.demand.flows or has_free_entries:
        return reasons
    unread_rates = ("demand.scale", "demand.day_to_day_sd")
    reasons |= dict.fromkeys(unread_rates, "it generates no flights by the hour")
    if free and not scenario.demand.flights:
        reasons["duration_h"] = (
            "it generates no flights by the hour; set free_flight.flight_min for longer flights"
        )
    return reasons
