"""`atmsim check`: put a plug-in through the contract, on questions from a short run."""

from collections.abc import Mapping
from typing import Any

from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.evaluation.contract import Finding, check_contract
from atmsim.evaluation.lineup import Choice, only
from atmsim.evaluation.training import TrainingSet, fill_training_sets
from atmsim.progress import Listener
from atmsim.runs.command import command
from atmsim.runs.model_cache import warmed_up
from atmsim.runs.sources import open_source

_BUSY_HALF_HOUR = {
    "start": "2019-03-01T12:00+08:00",
    "duration_h": 0.5,
    "sensors.recorder": {},
    "training.duration_h": 6,
}


@command
def check(
    predictor: Choice, *, params: Mapping[str, Any] | None = None, progress: Listener | None = None
) -> list[Finding]:
    """Run each check of the plug-in contract. A finding's `problem` is None if it passed."""
    runs = open_source("eastflow", _BUSY_HALF_HOUR)
    untrained, feed = only(predictor, params or {}), runs.feed(0)
    offer = SourceCapabilities(feed)
    offer.inputs_for(untrained)
    (plug_in,) = warmed_up([untrained], runs.loaded)
    if plug_in.training_error:
        return [Finding("training", plug_in.training_error)]
    training_set = TrainingSet(plug_in)
    for _ in fill_training_sets([training_set], feed):
        pass
    return check_contract(
        plug_in,
        offer.task(plug_in.task),
        training_set.take_all()[0],
        lambda: only(predictor, params or {}).predictor,
    )
