"""`atmsim check`: put a plug-in through the contract, on questions from a short run."""

from collections.abc import Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any, cast

from atmsim.errors import InputError, unknown
from atmsim.evaluation.choices import Choice, resolve_predictor
from atmsim.evaluation.contract import Finding, check_contract
from atmsim.evaluation.controllers import ControllerChoice, is_controller
from atmsim.evaluation.models import is_model
from atmsim.evaluation.registry import CONTROLLER, PlugIn, is_short_name, registered
from atmsim.evaluation.training import TrainingSet, fill_training_sets
from atmsim.experiments.experiment import Experiment
from atmsim.experiments.sources import open_source
from atmsim.experiments.split import all_of
from atmsim.experiments.warm_up import WarmUp
from atmsim.progress import Listener
from atmsim.runs.command import command
from atmsim.runs.controller_checks import check_controller

_BUSY_HALF_HOUR = {
    "start": "2019-03-01T12:00+08:00",
    "duration_h": 0.5,
    "sensors.recorder": {},
    "training.duration_h": 6,
}


@command
def check(
    predictor: Choice | ControllerChoice,
    *,
    params: Mapping[str, Any] | None = None,
    progress: Listener | None = None,
) -> list[Finding]:
    """Check a predictor or a controller. A finding's `problem` is None if it passed.

    >>> [finding for finding in check("approach.nominal") if finding.problem]
    []
    """
    if is_controller(predictor):
        return check_controller(cast(ControllerChoice, predictor), params or {})
    if is_short_name(predictor) and predictor not in registered() and not is_model(predictor):
        names = [*registered(), *registered(CONTROLLER)]
        raise InputError(unknown("predictor or controller", str(predictor), names))
    return _check_predictor(cast(Choice, predictor), params)


def _check_predictor(predictor: Choice, params: Mapping[str, Any] | None) -> list[Finding]:
    runs = open_source("eastflow", _BUSY_HALF_HOUR)
    test = all_of(runs)
    folder = Path.cwd()

    def load_anew() -> PlugIn:
        with chdir(folder):  # Where `predictor` was named, should the plug-in have changed folder.
            return resolve_predictor(predictor, params or {})

    experiment = Experiment([resolve_predictor(predictor, params or {})], WarmUp(runs.loaded), test)
    experiment.train()
    (plug_in,) = experiment.predictors
    if plug_in.training_error:
        return [Finding("training", plug_in.training_error)]
    examples = TrainingSet(plug_in)
    for _ in fill_training_sets([examples], runs.feed(0)):
        pass
    questions, labels = examples.take_all()
    task = test.capabilities.task(plug_in.task)
    return check_contract(plug_in, task, questions, labels, lambda: load_anew().predictor)
