"""`atmsim train`: train or fine-tune one predictor, and save it as a model folder."""

import os
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

from atmsim.api import Trainable
from atmsim.datasets.splits import TRAIN
from atmsim.errors import InputError, SimulationError
from atmsim.evaluation.choices import resolve_predictor
from atmsim.evaluation.models import check_storable, save_model
from atmsim.evaluation.registry import PlugIn
from atmsim.experiments.experiment import Experiment
from atmsim.experiments.label_definitions import relabelled
from atmsim.experiments.learning_curve import LearningCurve
from atmsim.experiments.sources import Runs, open_source
from atmsim.experiments.split import Split, split_at_time, stored_split
from atmsim.experiments.warm_up import WarmUp, as_split
from atmsim.progress import Listener
from atmsim.runs.command import command
from atmsim.runs.effects import check_changes_can_act, check_warm_up_changes, is_within
from atmsim.runs.options import parse_flight_counts, parse_test_from, scenario_changes
from atmsim.runs.outputs import empty_folder_destination


@command
def train(
    predictor: str | PathLike[str],
    source: str | PathLike[str],
    *,
    out: str | PathLike[str],
    params: Mapping[str, Any] | None = None,
    overrides: Mapping[str, Any] | None = None,
    test_from: str | datetime | None = None,
    train_flights: int | str | None = None,
    progress: Listener | None = None,
) -> Path:
    """Train a predictor, and save it as a model folder that any command takes as a predictor.

    On a scenario it trains on the warm-up runs, and on a dataset on the `train` split, or on what
    comes before `test_from`. With `train_flights` it trains on only the last so many flights of
    that. A predictor that is already trained, such as a model folder, is fine-tuned.

    >>> short = {"training.runs": 1, "training.duration_h": 2}
    >>> train("approach.median", "eastflow", out="model", overrides=short).name
    'model'
    """
    changes = scenario_changes(overrides)
    runs = open_source(source, changes)
    folder = empty_folder_destination(out)
    if not runs.dataset:
        check_warm_up_changes(changes)
    check_changes_can_act(runs, changes)
    training = _training_data(runs, parse_test_from(test_from))
    flight_counts = parse_flight_counts(train_flights)
    if len(flight_counts) > 1 or 0 in flight_counts:
        raise InputError("--train-flights: `atmsim train` takes one number, from 1")
    plug_in = resolve_predictor(_as_choice(predictor), params or {})
    if not plug_in.needs_training:
        plug_in = _to_be_fine_tuned(plug_in)
        training = _with_labels_of_model(training, plug_in, changes)
    check_storable(plug_in)
    curve = LearningCurve(Experiment([plug_in], training), counts=flight_counts)
    (trained,) = curve.train_largest().predictors
    if trained.training_error:
        raise SimulationError(f"{trained.label} failed {trained.training_error}")
    save_model(trained, folder)
    return folder


def _as_choice(predictor: str | PathLike[str]) -> str:
    return os.fspath(predictor) if isinstance(predictor, PathLike) else predictor


def _to_be_fine_tuned(plug_in: PlugIn) -> PlugIn:
    if plug_in.can_fine_tune:
        return replace(plug_in, is_to_be_fine_tuned=True)
    if isinstance(plug_in.predictor, Trainable):
        raise InputError(
            f"{plug_in.label}: is already trained, and {plug_in.source} has no `fine_tune` "
            f"method. To start afresh, train {plug_in.source} itself"
        )
    raise InputError(f"{plug_in.label}: has nothing to learn; use it as it is")


def _with_labels_of_model(
    training: Split | WarmUp, model: PlugIn, changes: Mapping[str, Any]
) -> Split:
    """A value that the user set stays, so that it is refused if it is not the model's."""
    definition = {
        key: value
        for key, value in (model.label_definition or {}).items()
        if not any(is_within(f"tasks.{model.task}.{key}", changed) for changed in changes)
    }
    return relabelled(as_split(training, model.task), {model.task: definition})


def _training_data(runs: Runs, test_from_s: float | None) -> Split | WarmUp:
    if not runs.dataset:
        if test_from_s is not None:
            raise InputError("--test-from applies only to a dataset")
        return WarmUp(runs.loaded)
    if test_from_s is None:
        return stored_split(runs, TRAIN)
    training, _ = split_at_time(runs, test_from_s)
    return training
