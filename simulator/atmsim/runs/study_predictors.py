"""The predictors of each case of a study: its own, or those that the user chose."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from atmsim.errors import InputError, describe_error, unknown
from atmsim.evaluation.choices import Choice, names_of, resolve_listed, resolve_predictors
from atmsim.evaluation.registry import PlugIn
from atmsim.scenario.document import Document
from atmsim.scenario.fields import Key
from atmsim.scenario.study import Case, Study


def predictors_of_each_case(
    spec: Study, document: Document, chosen: Sequence[Choice] | None, params: Mapping[str, Any]
) -> list[list[PlugIn]]:
    """New plug-ins for each case. Those of a case are none if no chosen one has its task."""
    by_case = []
    owners: set[str] = set()
    study_tasks: set[str] = set()
    for index, case in enumerate(spec.cases):
        plug_ins = _listed(case, index, document, params)
        tasks = {plug_in.task for plug_in in plug_ins}
        study_tasks |= tasks
        if chosen is not None:
            plug_ins = _chosen(chosen, plug_ins, params)
            owners.update(name for choice in chosen for name in names_of(choice))
        owners.update(plug_in.label for plug_in in plug_ins)
        by_case.append((plug_ins, tasks))

    for name in params:
        owner = name.rpartition(".")[0]
        if owner not in owners:
            raise InputError(f"--param: {unknown('predictor of this study', owner, owners)}")
    if not any(plug_ins for plug_ins, _ in by_case):
        raise InputError("name a predictor")
    for plug_in in (each for plug_ins, _ in by_case for each in plug_ins):
        if plug_in.task not in study_tasks:
            raise InputError(
                f"{plug_in.label} is a predictor of {plug_in.task}, and this study is of "
                f"{' and '.join(sorted(study_tasks))}"
            )
    return [[each for each in plug_ins if each.task in tasks] for plug_ins, tasks in by_case]


def _listed(case: Case, index: int, document: Document, params: Mapping[str, Any]) -> list[PlugIn]:
    def error_at(key: Key, problem: str) -> InputError:
        return document.error(("cases", index, *key), problem)

    labels = [choice.label or choice.name for choice in case.predictors]
    plug_ins = resolve_listed(case.predictors, _params_of(labels, params), error_at)
    for label in case.published:
        if label not in labels:
            raise error_at(("published", label), unknown("predictor", label, labels))
    return plug_ins


def _chosen(
    chosen: Sequence[Choice], listed: Sequence[PlugIn], params: Mapping[str, Any]
) -> list[PlugIn]:
    """A name that the case lists stands for that plug-in, with the case's parameters."""
    by_label = {plug_in.label: plug_in for plug_in in listed}
    names = [choice for choice in chosen if isinstance(choice, str) and choice in by_label]
    others = [_copy_of(choice) for choice in chosen if choice not in names]
    owners = [name for choice in others for name in names_of(choice)]
    loaded = resolve_predictors(others, _params_of(owners, params))
    return [by_label[name] for name in dict.fromkeys(names)] + loaded


def _params_of(owners: Sequence[str], params: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name.rpartition(".")[0] in owners}


def _copy_of(choice: Choice) -> Choice:
    """An instance must not carry what it learned in one case into the next."""
    try:
        return copy.deepcopy(choice)
    except Exception as error:
        raise InputError(
            f"each case of a study takes a copy of {type(choice).__name__}, and it cannot be "
            f"copied ({describe_error(error)}). Give its class in place of an instance"
        ) from None
