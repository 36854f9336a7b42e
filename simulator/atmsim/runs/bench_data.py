"""From the options of `atmsim bench` to the data that trains and the data that tests."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from os import PathLike
from typing import Any

from atmsim.datasets.splits import TRAIN, VALIDATION
from atmsim.errors import InputError
from atmsim.experiments.folds import MOST_FOLDS
from atmsim.experiments.sources import Purpose, Runs, is_dataset, open_source
from atmsim.experiments.split import Split, all_of, split_at_time, stored_split
from atmsim.experiments.warm_up import WarmUp
from atmsim.runs.effects import (
    check_changes_can_act,
    fly_alike,
    is_within,
)
from atmsim.runs.variation import check_variable

_OF_THE_TEST_RUNS = ("seed", "duration_h")
_NOTABLE_OVERLAP = timedelta(hours=1)
_SAME_HOURS = (
    "The training and the test cover the same hours at one airport. Their flights may have shared "
    "queues and weather, which flatters a learned predictor."
)


def within_one_source(
    runs: Runs, split: str, test_from_s: float | None
) -> tuple[Split | WarmUp, Split]:
    """A scenario's warm-up and its own runs, or two parts of a dataset."""
    if not runs.dataset:
        if test_from_s is not None:
            raise InputError("--test-from splits a dataset; this is a scenario")
        purpose = Purpose.VALIDATION if split == VALIDATION else Purpose.TEST
        return WarmUp(runs.loaded), all_of(replace(runs, purpose=purpose))
    if test_from_s is not None:
        return split_at_time(runs, test_from_s, split)
    return stored_split(runs, TRAIN), stored_split(runs, split)


def across_two_sources(
    source: str | PathLike[str],
    test: str | PathLike[str],
    changes: Mapping[str, Any],
    run_count: int | None,
) -> tuple[Split | WarmUp, Split]:
    """All of a dataset, or a scenario's warm-up, trains; all of the other source tests.

    The number of runs, the seed, the duration and the labels are those of the test. Other changes
    are made to the source that trains.
    """
    of_labels = {key: value for key, value in changes.items() if is_within(key, "tasks")}
    of_runs = {key: value for key, value in changes.items() if key in _OF_THE_TEST_RUNS}
    of_training = {key: value for key, value in changes.items() if key not in of_runs}
    if is_dataset(source):  # It is given the test's labels when it trains.
        of_training = {key: value for key, value in of_training.items() if key not in of_labels}
    training = open_source(source, of_training)
    check_changes_can_act(training, of_training.keys() - of_labels.keys())
    of_test = of_labels | of_runs
    tested = open_source(test, of_test, run_count)
    check_changes_can_act(tested, of_test)
    if training.dataset:
        caveats = (_SAME_HOURS,) if _share_hours_and_place(training, tested) else ()
        return all_of(training), replace(all_of(tested), caveats=caveats)
    if not tested.dataset:  # Both scenarios are then flown for as long, on the same seed.
        scenario = training.loaded.scenario
        shared = {"seed": scenario.seed, "duration_h": scenario.duration_h} | of_runs
        tested = replace(tested, loaded=tested.loaded.changed(shared))
    return WarmUp(training.loaded), all_of(tested)


def pretraining_data(source: str | PathLike[str]) -> Split | WarmUp:
    """All of a dataset, or a scenario's warm-up."""
    runs = open_source(source, {})
    return all_of(runs) if runs.dataset else WarmUp(runs.loaded)


def _share_hours_and_place(one: Runs, other: Runs) -> bool:
    """Whether two recordings overlap in time at one airport."""
    if not all(runs.recording and runs.recording.is_dated for runs in (one, other)):
        return False
    scenarios = (one.loaded.scenario, other.loaded.scenario)
    later_start = max(each.start for each in scenarios)
    earlier_end = min(each.start + timedelta(hours=each.duration_h) for each in scenarios)
    is_same_place = scenarios[0].airspace.reference == scenarios[1].airspace.reference
    return is_same_place and earlier_end - later_start > _NOTABLE_OVERLAP


def leaving_one_flight_out(runs: Runs) -> tuple[Split, Split]:
    """All of a small dataset both trains and tests, since each flight gets a model of its own."""
    if not runs.dataset or len(runs) > 1:
        raise InputError("--leave-one-flight-out needs a dataset of one run, such as an import")
    flights = len(runs.feed(0).read_table("flights"))
    if not 2 <= flights <= MOST_FOLDS:
        raise InputError(
            f"--leave-one-flight-out trains once for each flight, and takes 2 to {MOST_FOLDS}; "
            f"this dataset has {flights:,}. Leave the option out, or use --test-from"
        )
    return all_of(runs), all_of(runs)


def name_of_shift(shift: Mapping[str, Any]) -> str:
    """As in `demand.scale=1.5`."""
    return ", ".join(f"{key}={value}" for key, value in shift.items())


def shifted(test: Split, shift: Mapping[str, Any]) -> Split:
    """The same runs of a scenario, with some of its values changed."""
    if test.runs.dataset:
        raise InputError("--shift needs a scenario to change; for a dataset, use --test")
    check_variable(shift)
    runs = replace(test.runs, loaded=test.runs.loaded.changed(shift))
    check_changes_can_act(runs, shift)
    if fly_alike(test.runs, runs):
        raise InputError(
            f"--shift {name_of_shift(shift)} has no effect: these runs are the same with it"
        )
    return all_of(runs)
