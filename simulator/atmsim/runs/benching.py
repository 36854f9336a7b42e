"""`atmsim bench`: train on one part of a source, and rank predictors on the same test questions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from os import PathLike
from typing import Any

from atmsim.datasets.splits import TEST, VALIDATION
from atmsim.errors import InputError, unknown
from atmsim.evaluation.choices import Choice
from atmsim.evaluation.own_metrics import MetricChoice, load_metrics
from atmsim.experiments.detector_worth import rank_detectors
from atmsim.experiments.experiment import Experiment
from atmsim.experiments.learning_curve import ALL, FlightCount, LearningCurve
from atmsim.experiments.sources import open_source
from atmsim.experiments.split import Split
from atmsim.experiments.warm_up import WarmUp
from atmsim.progress import Listener
from atmsim.runs import bench_data
from atmsim.runs.bench_predictors import check_any_are_left, chosen_predictors, installed_predictors
from atmsim.runs.bench_suite import bench_suite, refuse_changes
from atmsim.runs.command import command
from atmsim.runs.controlling import Controllers, choose_control
from atmsim.runs.effects import (
    check_changes_can_act,
    check_importance_can_act,
    check_tasks_are_scored,
)
from atmsim.runs.options import (
    as_list,
    check_runs,
    parse_flight_counts,
    parse_test_from,
    scenario_changes,
)
from atmsim.runs.outputs import dataset_destination
from atmsim.runs.reporting import add_report
from atmsim.runs.result import Result
from atmsim.runs.scoring import score_into_folder
from atmsim.suite.definition import NAME as SUITE
from atmsim.tasks import TASKS
from atmsim.tasks.conflict.task import Conflict

_TABLES_OF_THE_REPORT = ("flights", "tracks", "routes", "separation", "clearances", "interventions")


@command
def bench(
    source: str | PathLike[str],
    *,
    task: str | None = None,
    predictors: Choice | Sequence[Choice] | None = None,
    controllers: Controllers = None,
    params: Mapping[str, Any] | None = None,
    metrics: MetricChoice | Sequence[MetricChoice] = (),
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    runs: int | None = None,
    seed: int | None = None,
    duration: str | timedelta | None = None,
    overrides: Mapping[str, Any] | None = None,
    split: str = TEST,
    test: str | PathLike[str] | None = None,
    test_from: str | datetime | None = None,
    leave_one_flight_out: bool = False,
    pretrain: str | PathLike[str] | None = None,
    train_flights: int | str | Sequence[int | str] | None = None,
    shifts: Sequence[Mapping[str, Any]] = (),
    importance: bool = False,
    report: bool = True,
    progress: Listener | None = None,
) -> Result:
    """Train, score and rank predictors. See `Result.leaderboard`.

    On a scenario they train on its warm-up runs, and are tested on `runs` runs of it. On a dataset
    they train on its training part, and are tested on its test part. The source `"suite"` is the
    fixed, versioned benchmark, which also ranks controllers; see `Result.cases`.

    Args:
        task: Score only this task's predictors. The suite also has the task `"resolution"`.
        predictors: Those to rank. By default every installed one that the source can serve.
        controllers: They steer the test runs. But if one takes a `detector` and all predictors are
            of conflicts, the runs are also flown on each one's alerts; see `Result.detectors`.
        split: `"validation"` scores on traffic that is kept for tuning, and leaves the test unseen.
        test: Another dataset or scenario to test on; all of a source dataset then trains.
        test_from: Split a dataset at this time instead.
        leave_one_flight_out: Test each flight of a dataset with a model trained on the others.
        pretrain: A scenario, such as `airports`, or a dataset. Predictors are fitted on it first,
            and then fine-tuned on the source.
        train_flights: Train on only the last so many flights of the training part: 0 for
            pre-training alone, or `"all"`. Several numbers give `Result.learning_curve`.
        shifts: For each, the predictors are also tested, as trained, with these scenario values.

    The other arguments are those of `run`.

    >>> result = bench("eastflow", predictors="approach.nominal", duration="1h", report=False)
    >>> result.leaderboard.select("task", "rank", "metric").row(0)
    ('approach', 1, 'mae_s')
    """
    if split not in (TEST, VALIDATION):
        raise InputError(f"--split {split}: choose {VALIDATION} or {TEST}")
    if source == SUITE:
        given = {
            "--runs": runs,
            "--seed": seed,
            "--duration": duration,
            "--set": overrides or None,
            "--shift": shifts or None,
            "--test": test,
            "--test-from": test_from,
            "--leave-one-flight-out": leave_one_flight_out or None,
            "--pretrain": pretrain,
            "--train-flights": train_flights,
            "--importance": importance or None,
        }
        refuse_changes([option for option, value in given.items() if value is not None])
        destination = dataset_destination(out, overwrite, ())
        return bench_suite(
            task,
            predictors,
            controllers,
            params or {},
            as_list(metrics),
            split,
            destination,
            report,
        )
    _check_options(task, split, test, test_from, leave_one_flight_out)
    flight_counts = parse_flight_counts(train_flights)
    _check_flight_counts(flight_counts, pretrain, leave_one_flight_out)
    check_runs(runs)
    changes = scenario_changes(overrides, seed, duration)
    training: Split | WarmUp
    if test:
        training, tested = bench_data.across_two_sources(source, test, changes, runs)
    else:
        opened = open_source(source, changes, runs)
        check_changes_can_act(opened, changes)
        if leave_one_flight_out:
            training, tested = bench_data.leaving_one_flight_out(opened)
        else:
            training, tested = bench_data.within_one_source(
                opened, split, parse_test_from(test_from)
            )
    pretraining = None if pretrain is None else bench_data.pretraining_data(pretrain)
    read = [each.runs.folder for each in (training, tested, pretraining) if isinstance(each, Split)]
    destination = dataset_destination(out, overwrite, read)

    control = choose_control(tested.runs, controllers, params or {}, changes)
    skipped: dict[str, str] = {}
    if predictors is None:
        plug_ins = installed_predictors(task, params or {}, control.owners, skipped)
    else:
        plug_ins = chosen_predictors(as_list(predictors), task, params or {}, control.owners)
    check_tasks_are_scored(changes, plug_ins)
    if importance:
        check_importance_can_act(plug_ins)
    controlled = control.over(tested.runs, training, plug_ins)
    ranks_detectors = control.takes_detector and {each.task for each in plug_ins} == {Conflict.name}
    if ranks_detectors:  # The leaderboard needs labels that no clearance has changed.
        controlled = replace(controlled, controllers=controlled.controllers or control.plug_ins)
        tested = replace(tested, runs=replace(tested.runs, controllers=()))
    else:
        tested = replace(tested, runs=controlled)
    shifted = {bench_data.name_of_shift(each): bench_data.shifted(tested, each) for each in shifts}
    untrained = Experiment(
        plug_ins,
        training,
        tested,
        may_skip=predictors is None,
        leaves_one_flight_out=leave_one_flight_out,
        importance=importance,
        own_metrics=load_metrics(as_list(metrics), {each.task for each in plug_ins}),
        skipped=skipped,
    )
    curve = LearningCurve(untrained, pretraining, flight_counts)
    experiment = curve.train_largest()
    check_any_are_left(experiment, source, params or {})
    if split == VALIDATION:
        experiment.notes.append("These scores are on the validation split, and are for tuning.")

    boards = {}
    for name, shifted_test in shifted.items():
        boards[name] = experiment.with_other_test(shifted_test).score().leaderboard
    tables = ["answers"]
    if report and not tested.runs.dataset:  # A dataset's report finds the traffic there.
        tables += [each for each in _TABLES_OF_THE_REPORT if each in tested.capabilities.own_tables]
    more_scores: dict[str, Any] = {"split": split, "shifts": boards, "skipped": skipped}
    if ranks_detectors:
        more_scores["detectors"] = rank_detectors(controlled, experiment.predictors)
    result = score_into_folder(experiment, destination, tables, more_scores, curve)
    if report:
        add_report(result)
    return result


def _check_options(
    task: str | None, split: str, test: object, test_from: object, leave_one_flight_out: bool
) -> None:
    if task is not None and task not in TASKS:
        raise InputError(f"--task: {unknown('task', task, TASKS)}")
    if leave_one_flight_out and (test or test_from):
        raise InputError("--leave-one-flight-out does not go with --test or --test-from")
    if test and test_from:
        raise InputError("--test-from splits a dataset, and does not go with --test")
    if split == VALIDATION and (test or leave_one_flight_out):
        raise InputError("--split validation does not go with --test or --leave-one-flight-out")


def _check_flight_counts(
    counts: Sequence[FlightCount], pretrain: object, leave_one_flight_out: bool
) -> None:
    if 0 in counts and pretrain is None:
        raise InputError("--train-flights 0 leaves nothing to train on without --pretrain")
    if leave_one_flight_out and (len(counts) > 1 or not set(counts) <= {0, ALL}):
        raise InputError(
            "--leave-one-flight-out trains on all other flights, so --train-flights can only be "
            f"0 or {ALL} with it"
        )
