"""`atmsim train`, and the training of plug-ins on a portion of traffic."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

from atmsim.api import Trainable
from atmsim.errors import InputError, SimulationError
from atmsim.evaluation.folds import Folds
from atmsim.evaluation.lineup import only
from atmsim.evaluation.models import check_storable, save_model
from atmsim.evaluation.registry import PlugIn
from atmsim.evaluation.training import TrainingSet, fill_training_sets
from atmsim.progress import Listener, report_stage, step_of
from atmsim.runs.command import command
from atmsim.runs.options import check_empty, cut_seconds, scenario_changes
from atmsim.runs.portions import Portion, divided, whole
from atmsim.runs.sources import Runs, open_source
from atmsim.scenario import LoadedScenario, load_scenario

WARM_UP_SEED = 2**63  # It and the seeds that follow from it are above every seed of a run.
_NO_FOLDS = "a conflict has two flights, so one cannot be left out"


@command
def train(
    predictor: str,
    source: str | PathLike[str],
    *,
    out: str | PathLike[str],
    params: Mapping[str, Any] | None = None,
    overrides: Mapping[str, Any] | None = None,
    test_from: str | datetime | None = None,
    progress: Listener | None = None,
) -> Path:
    """Train a predictor, and save it as a model folder that any command takes as a predictor.

    On a scenario it trains on the warm-up runs, and on a dataset on the training part, or on what
    comes before `test_from`.
    """
    folder, runs = Path(out), open_source(source, scenario_changes(overrides))
    check_empty(folder)
    if test_from is not None and not runs.dataset:
        raise InputError("--test-from applies only to a dataset")
    plug_in = only(predictor, params or {})
    if not needs_training(plug_in):
        raise InputError(f"{plug_in.label}: has nothing to learn; use it as it is")
    check_storable(plug_in)
    portion = divided(runs, cut_seconds(test_from))[0] if runs.dataset else warm_up(runs.loaded)
    (trained,) = train_all([plug_in], portion)
    if trained.training_error:
        raise SimulationError(f"{trained.label} failed {trained.training_error}")
    save_model(trained, folder)
    return folder


def needs_training(plug_in: PlugIn) -> bool:
    predictor = plug_in.predictor
    return isinstance(predictor, Trainable) and not (
        plug_in.trained_on or getattr(predictor, "trained", False)
    )


def in_folds(plug_ins: Sequence[PlugIn], skipped: dict[str, str] | None) -> list[PlugIn]:
    """Those that need training, as they are to be trained with each flight left out."""
    folded = []
    for each in plug_ins:
        if not needs_training(each):
            folded.append(each)
        elif each.task != "conflict":
            folded.append(replace(each, predictor=Folds(each.predictor)))
        elif skipped is None:
            raise InputError(f"{each.label}: {_NO_FOLDS}")
        else:
            skipped[each.label] = f"{each.label}: {_NO_FOLDS}"
    return folded


def train_all(
    plug_ins: Sequence[PlugIn],
    portion: Portion,
    skipped: dict[str, str] | None = None,
) -> list[PlugIn]:
    """Train in one pass those that need it. Any that the data will not do for go to `skipped`."""
    training_sets = {each.label: TrainingSet(each) for each in plug_ins if needs_training(each)}
    seen: dict[str, list[dict[str, Any]]] = {label: [] for label in training_sets}
    for position, run in enumerate(portion.numbers if training_sets else ()):
        feed = portion.runs.feed(run)
        sets = list(training_sets.values())
        for share in fill_training_sets(sets, feed, portion.selection(), portion.until_s):
            report_stage("Gathering training data", (position + share) / len(portion.numbers))
        for label, each in training_sets.items():
            seen[label].append(portion.as_seen(feed, each.take_flights()))
    ready = []
    for plug_in in plug_ins:
        if training_set := training_sets.pop(plug_in.label, None):
            started_s = time.perf_counter()
            try:
                with step_of(
                    f"Training {plug_in.label}", len(seen) - len(training_sets) - 1, len(seen)
                ):
                    trained = training_set.fit()
            except InputError as error:
                if skipped is None:
                    raise
                skipped[plug_in.label] = str(error)
                continue
            training_s = time.perf_counter() - started_s
            plug_in = replace(trained, training_s=training_s, trained_on=seen[plug_in.label])
        ready.append(plug_in)
    return ready


def warm_up(loaded: LoadedScenario) -> Portion:
    """The run's own questions, on traffic without the flights that it names and would meet again.

    Demand that is scaled down is not scaled down here, or there would be too little to learn from.
    """
    training, lesson = loaded.scenario.training, loaded
    if training.scenario:
        try:
            lesson = load_scenario(training.scenario)
        except InputError as error:
            raise loaded.document.error(("training", "scenario"), str(error)) from None
    lesson = lesson.unchecked(
        seed=WARM_UP_SEED,
        duration_h=training.duration_h,
        tasks=loaded.scenario.tasks,
        demand={"flights": [], "scale": max(lesson.scenario.demand.scale, 1)},
        free_flight={"aircraft": []},
        encounters={"pairs": training.pairs, "paths": 0},
    )
    scenario = lesson.scenario
    if not (scenario.demand.flows or scenario.free_aircraft() or scenario.encounters):
        problem = "no generated traffic to train on; name a scenario that has some in `scenario`"
        raise loaded.document.error(("training",), problem)
    return whole(Runs(lesson, [{}] * training.runs))
