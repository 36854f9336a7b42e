"""`atmsim train`: train one predictor, and save it as a model folder."""

from collections.abc import Mapping
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

from atmsim.datasets.splits import TRAIN
from atmsim.errors import InputError, SimulationError
from atmsim.evaluation.choices import resolve_predictor
from atmsim.evaluation.models import check_storable, save_model
from atmsim.experiments.experiment import Experiment
from atmsim.experiments.sources import Runs, open_source
from atmsim.experiments.split import Split, all_of, split_at_time, stored_split
from atmsim.experiments.warm_up import WarmUp
from atmsim.progress import Listener
from atmsim.runs.command import command
from atmsim.runs.effects import check_changes_can_act, check_warm_up_changes
from atmsim.runs.options import parse_test_from, scenario_changes
from atmsim.runs.outputs import empty_folder_destination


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

    On a scenario it trains on the warm-up runs, and on a dataset on the `train` split, or on what
    comes before `test_from`.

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
    plug_in = resolve_predictor(predictor, params or {})
    if not plug_in.needs_training:
        raise InputError(f"{plug_in.label}: has nothing to learn; use it as it is")
    check_storable(plug_in)
    experiment = Experiment([plug_in], training)
    experiment.train()
    (trained,) = experiment.predictors
    if trained.training_error:
        raise SimulationError(f"{trained.label} failed {trained.training_error}")
    save_model(trained, folder)
    return folder


def _training_data(runs: Runs, test_from_s: float | None) -> Split:
    if not runs.dataset:
        if test_from_s is not None:
            raise InputError("--test-from applies only to a dataset")
        return all_of(WarmUp(runs.loaded).runs())
    if test_from_s is None:
        return stored_split(runs, TRAIN)
    training, _ = split_at_time(runs, test_from_s)
    return training
