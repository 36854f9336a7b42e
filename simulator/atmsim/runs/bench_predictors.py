"""From the options of `atmsim bench` to the predictors that it ranks."""

from collections.abc import Mapping, Sequence
from typing import Any

from atmsim.errors import InputError, unknown
from atmsim.evaluation.choices import Choice, group_params, resolve_predictors
from atmsim.evaluation.registry import PlugIn, load, registered
from atmsim.experiments.experiment import Experiment
from atmsim.tasks import TASKS


def chosen_predictors(
    choices: Sequence[Choice],
    task: str | None,
    params: Mapping[str, Any],
    other_owners: Sequence[str],
) -> list[PlugIn]:
    """Raises InputError for one that is not of the task."""
    plug_ins = resolve_predictors(choices, params, other_owners)
    for plug_in in plug_ins:
        if task not in (None, plug_in.task):
            raise InputError(
                f"{plug_in.label} is a predictor of {plug_in.task}, which --task {task} leaves out"
            )
    return plug_ins


def installed_predictors(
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


def check_any_are_left(experiment: Experiment, source: object, params: Mapping[str, Any]) -> None:
    """A predictor that was given a parameter is wanted, and so may not be skipped."""
    for name in group_params(params):
        if name in experiment.skipped:
            raise InputError(experiment.skipped[name])
    if not experiment.predictors:
        reasons = "; ".join(list(experiment.skipped.values())[:3]) or "none was named"
        raise InputError(f"no predictor can be scored on {source}: {reasons}")
