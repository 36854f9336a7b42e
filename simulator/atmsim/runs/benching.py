"""`atmsim bench`: train on one part of a source, and rank predictors on the same test questions."""

import copy
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from os import PathLike
from typing import Any

from atmsim.errors import InputError, unknown
from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.evaluation.leaderboard import leaderboard
from atmsim.evaluation.lineup import Choice, line_up
from atmsim.evaluation.registry import PlugIn, load, registered
from atmsim.evaluation.scorer import Scorer
from atmsim.progress import Listener
from atmsim.runs.command import command
from atmsim.runs.model_cache import warmed_up
from atmsim.runs.options import as_list, check_runs, cut_seconds, scenario_changes
from atmsim.runs.portions import Portion, divided, each_flight, whole
from atmsim.runs.recording import writable_tables
from atmsim.runs.reporting import with_report
from atmsim.runs.result import Result
from atmsim.runs.running import checked_out, score_into, score_portion
from atmsim.runs.sources import Runs, open_source
from atmsim.runs.training import in_folds, needs_training, train_all
from atmsim.runs.variation import check_variable
from atmsim.tasks import TASKS

_FOR_THE_REPORT = ("flights", "tracks", "routes")
_AS_BASELINE = " (the baseline)"


@command
def bench(
    source: str | PathLike[str],
    *,
    task: str | None = None,
    predictors: Choice | Sequence[Choice] | None = None,
    params: Mapping[str, Any] | None = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    runs: int | None = None,
    seed: int | None = None,
    duration: str | timedelta | None = None,
    overrides: Mapping[str, Any] | None = None,
    test: str | PathLike[str] | None = None,
    test_from: str | datetime | None = None,
    leave_one_flight_out: bool = False,
    shifts: Sequence[Mapping[str, Any]] = (),
    importance: bool = False,
    report: bool = True,
    progress: Listener | None = None,
) -> Result:
    """Train, score and rank predictors. See `Result.leaderboard`.

    On a scenario they train on its warm-up runs, and are tested on `runs` runs of it. On a dataset
    they train on its training part, and are tested on its test part.

    Args:
        task: Only this task's predictors.
        predictors: By default every installed one that the source can serve.
        test: Another dataset or scenario to test on; all of a source dataset then trains.
        test_from: Split a dataset at this time instead.
        leave_one_flight_out: Test each flight of a dataset with a model trained on the others.
        shifts: For each, the predictors are also tested, as trained, with these scenario values.

    The other arguments are those of `run`.
    """
    started_s = time.perf_counter()
    if task is not None and task not in TASKS:
        raise InputError(f"--task: {unknown('task', task, TASKS)}")
    check_runs(runs)
    origin = open_source(source, scenario_changes(overrides, seed, duration), runs)
    if leave_one_flight_out and (test or test_from):
        raise InputError("--leave-one-flight-out does not go with --test or --test-from")
    training, testing = (
        each_flight(origin)
        if leave_one_flight_out
        else _portions(origin, test, cut_seconds(test_from))
    )
    folder = checked_out(out, overwrite, origin, testing.runs)
    if shifts and testing.runs.dataset:
        raise InputError("--shift needs a scenario to change; for a dataset, use --test")
    check_variable(key for shift in shifts for key in shift)
    shifted = {
        ", ".join(f"{key}={value}" for key, value in shift.items()): whole(
            replace(testing.runs, loaded=testing.runs.loaded.changed(shift))
        )
        for shift in shifts
    }
    first, skipped = testing.runs.feed(testing.numbers[0]), dict[str, str]()
    offer = SourceCapabilities(first)
    offers = [offer, SourceCapabilities(origin.feed(0))] if test else [offer]
    plug_ins = _field(origin, offers, task, as_list(predictors), params or {}, skipped)
    may_skip = skipped if predictors is None else None
    if origin.recording and testing.runs.recording:
        plug_ins += _learned_baselines(plug_ins)
    if leave_one_flight_out:
        testing.check_unseen(plug_ins)
        plug_ins = in_folds(plug_ins, may_skip)
    plug_ins = (
        train_all(plug_ins, training, may_skip)
        if training
        else warmed_up(plug_ins, origin.loaded, may_skip)
    )
    baselines = [
        replace(each, label=str(each.source))
        for each in plug_ins
        if each.label.endswith(_AS_BASELINE)
    ]
    plug_ins = [each for each in plug_ins if not each.label.endswith(_AS_BASELINE)]
    if not plug_ins:
        raise InputError(
            f"no predictor can be scored on {source}: {'; '.join(list(skipped.values())[:3])}"
        )
    if not leave_one_flight_out:
        testing.check_unseen(plug_ins)
    boards = {name: _under_shift(portion, plug_ins) for name, portion in shifted.items()}

    scorer = Scorer(
        offer, plug_ins, runs=len(testing.numbers), baselines=baselines, importance=importance
    )
    more = {"shifts": boards, "skipped": skipped}
    # A dataset's report finds the traffic there.
    shown = [
        each for each in _FOR_THE_REPORT if report and each in writable_tables(testing.runs, first)
    ]
    result = score_into(
        folder, overwrite, testing, first, scorer, [*shown, "answers"], started_s, more
    )
    return with_report(result) if report else result


def _learned_baselines(plug_ins: Sequence[PlugIn]) -> list[PlugIn]:
    """Only beside plug-ins that are trained, for which there must be something to train on."""
    names = {TASKS[each.task].learned_baseline for each in plug_ins if needs_training(each)}
    return [load(name, {}, f"{name}{_AS_BASELINE}") for name in sorted(filter(None, names))]


def _portions(
    origin: Runs, test: str | PathLike[str] | None, cut_s: float | None
) -> tuple[Portion | None, Portion]:
    """Where there is no training part, the scenario's warm-up runs train."""
    if cut_s is not None and (test or not origin.dataset):
        raise InputError("--test-from splits a dataset, and does not go with --test")
    if not test:
        return divided(origin, cut_s) if origin.dataset else (None, whole(origin))
    other = open_source(test, {})
    if not other.dataset and not origin.dataset:
        scenario = origin.loaded.scenario
        changes = {"seed": scenario.seed, "duration_h": scenario.duration_h}
        other = Runs(other.loaded.changed(changes), origin.values)
    return whole(origin) if origin.dataset else None, whole(other)


def _field(
    origin: Runs,
    offers: Sequence[SourceCapabilities],
    task: str | None,
    chosen: Sequence[Choice] | None,
    params: Mapping[str, Any],
    skipped: dict[str, str],
) -> list[PlugIn]:
    """The chosen predictors, or else all installed ones, noting why any are left out."""

    def servable(sources: Sequence[Choice], own_params: Mapping[str, Any]) -> list[PlugIn]:
        plug_ins = line_up([], sources, own_params, origin.loaded.document.error)
        plug_ins = [each for each in plug_ins if task in (None, each.task)]
        for plug_in in plug_ins:
            for offer in offers:
                offer.inputs_for(plug_in)
        return plug_ins

    if chosen is not None:
        return servable(chosen, params)
    for owner in {key.rpartition(".")[0] for key in params} - registered().keys():
        raise InputError(f"--param: {unknown('predictor', owner, registered())}")
    field = []
    for name in sorted(registered()):
        own_params = {key: value for key, value in params.items() if key.rpartition(".")[0] == name}
        if task is None or name.partition(".")[0] not in TASKS.keys() - {task}:
            try:
                field += servable([name], own_params)
            except InputError as error:
                if own_params:
                    raise
                skipped[name] = str(error)
    return field


def _under_shift(portion: Portion, plug_ins: Sequence[PlugIn]) -> list[dict[str, Any]]:
    # Copies, so that what a learner picks up under one shift does not help it elsewhere.
    copies = [replace(each, predictor=copy.deepcopy(each.predictor)) for each in plug_ins]
    first = portion.runs.feed(0)
    scorer = Scorer(SourceCapabilities(first), copies, runs=len(portion.numbers))
    score_portion(portion, first, scorer, [], lambda name, content: None)
    return leaderboard(scorer)
