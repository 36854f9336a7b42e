"""`atmsim bench`: train on one part of a source, and rank predictors on the same test questions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from os import PathLike
from typing import Any

from atmsim.datasets.splits import TEST, VALIDATION
from atmsim.errors import InputError, unknown
from atmsim.evaluation.choices import Choice, group_params, resolve_predictors
from atmsim.evaluation.own_metrics import MetricChoice, load_metrics
from atmsim.evaluation.registry import PlugIn, load, registered
from atmsim.experiments.detector_worth import rank_detectors
from atmsim.experiments.experiment import Experiment
from atmsim.experiments.learning_curve import ALL, FlightCount, LearningCurve
from atmsim.experiments.sources import open_source
from atmsim.experiments.split import Split
from atmsim.experiments.warm_up import WarmUp
from atmsim.progress import Listener
from atmsim.runs import bench_data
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
    they train on its training part, and are tested on its test part.

    Args:
        task: Score only this task's predictors.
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
        plug_ins = _installed_predictors(task, params or {}, control.owners, skipped)
    else:
        plug_ins = _chosen_predictors(as_list(predictors), task, params or {}, control.owners)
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
    _check_any_are_left(experiment, source, params or {})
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
    if split not in (TEST, VALIDATION):
        raise InputError(f"--split {split}: choose {VALIDATION} or {TEST}")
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


def _chosen_predictors(
    choices: Sequence[Choice],
    task: str | None,
    params: Mapping[str, Any],
    other_owners: Sequence[str],
) -> list[PlugIn]:
    plug_ins = resolve_predictors(choices, params, other_owners)
    for plug_in in plug_ins:
        if task not in (None, plug_in.task):
            raise InputError(
                f"{plug_in.label} is a predictor of {plug_in.task}, which --task {task} leaves out"
            )
    return plug_ins


def _installed_predictors(
    task: str | None,
    params: Mapping[str, Any],
    other_owners: Sequence[str],
    skipped: dict[str, str],
) -> list[PlugIn]:
    """Those of the task, or of all tasks. Any that cannot be loaded are noted in `skipped`."""
    params_by_name = group_params(params)
    for name in params_by_name:
        if name not in (*registered(), *other_owners):
            raise InputError(
                f"--param: {unknown('predictor', name, [*registered(), *other_owners])}"
            )
    other_tasks = TASKS.keys() - {task} if task else set()
    plug_ins = []
    for name in sorted(registered()):
        if name.partition(".")[0] in other_tasks:  # Loading it might import torch for nothing.
            continue
        try:
            plug_in = load(name, params_by_name.get(name, {}))
        except InputError as error:
            if name in params_by_name:
                raise
            skipped[name] = str(error)
            continue
        if plug_in.task not in other_tasks:
            plug_ins.append(plug_in)
    for name in params_by_name.keys() - {*other_owners, *(plug_in.label for plug_in in plug_ins)}:
        raise InputError(f"--param has no effect on {name}, which --task {task} leaves out")
    return plug_ins


def _check_any_are_left(experiment: Experiment, source: object, params: Mapping[str, Any]) -> None:
    """A predictor that was given a parameter is wanted, and so may not be skipped."""
    for name in group_params(params):
        if name in experiment.skipped:
            raise InputError(experiment.skipped[name])
    if not experiment.predictors:
        reasons = "; ".join(list(experiment.skipped.values())[:3]) or "none was named"
        raise InputError(f"no predictor can be scored on {source}: {reasons}")
