"""From the predictors that a user chose, or that a scenario lists, to plug-ins."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from atmsim.api import Predictor
from atmsim.errors import InputError, unknown
from atmsim.evaluation.models import is_model, load_model
from atmsim.evaluation.registry import PREDICTOR, PlugIn, absolute_source, check_registered, load
from atmsim.scenario.fields import Key
from atmsim.scenario.scoring import PredictorChoice

Choice = str | Predictor | type
"""A registered name, a model folder, `file.py:Class`, `module:Class`, a class or an instance."""

ErrorAt = Callable[[Key, str], InputError]
"""Makes an error that names the place of a key in the user's file."""


def resolve_predictor(choice: Choice, params: Mapping[str, Any]) -> PlugIn:
    """The plug-in of a command that takes exactly one."""
    plug_ins = resolve_predictors([choice], params)
    if not plug_ins:
        raise InputError("name a predictor")
    return plug_ins[0]


def resolve_predictors(
    choices: Sequence[Choice], params: Mapping[str, Any], other_owners: Sequence[str] = ()
) -> list[PlugIn]:
    """Load the chosen predictors.

    `params` maps `PREDICTOR.KEY` to a value. It may also hold those of the `other_owners`.
    """
    choices = [each for each in choices if not (isinstance(each, str) and each == "none")]
    # Paths are settled first, because loading one plug-in may change the working folder.
    sources = [_with_absolute_path(choice) for choice in choices]
    plug_ins = []
    owners: list[str] = []
    for choice, source in zip(choices, sources, strict=True):
        if isinstance(source, Path):
            plug_ins.append(load_model(source))
            continue
        owners += names_of(choice)
        plug_ins.append(load(source, params_of(choice, params)))
    check_owners(params, owners, other_owners)
    repeated = _first_repeated_label(plug_ins)
    if repeated is not None:
        raise InputError(_same_label(plug_ins[repeated]))
    return plug_ins


def resolve_listed(
    listed: Sequence[PredictorChoice],
    params: Mapping[str, Any],
    error_at: ErrorAt,
    other_owners: Sequence[str] = (),
) -> list[PlugIn]:
    """Load the `predictors` of a scenario or of a study's case."""
    params_by_owner = group_params(params)
    owners = [choice.label or choice.name for choice in listed]
    check_owners(params, owners, other_owners)
    plug_ins = []
    for index, choice in enumerate(listed):
        try:
            # A shared scenario is only data, so it cannot name code to run.
            check_registered(PREDICTOR, choice.name)
            own_params = choice.params | params_by_owner.get(owners[index], {})
            plug_ins.append(load(choice.name, own_params, choice.label))
        except InputError as error:
            raise error_at(("predictors", index), str(error)) from None
    repeated = _first_repeated_label(plug_ins)
    if repeated is not None:
        raise error_at(("predictors", repeated), _same_label(plug_ins[repeated]))
    return plug_ins


def group_params(params: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Sort parameters by the predictor that they belong to.

    >>> group_params({"conflict.cpa.softness": 0.2})
    {'conflict.cpa': {'softness': 0.2}}
    """
    by_owner: dict[str, dict[str, Any]] = {}
    for name, value in params.items():
        owner, _, key = name.rpartition(".")
        by_owner.setdefault(owner, {})[key] = value
    return by_owner


def _with_absolute_path(choice: Choice) -> Choice | Path:
    """A model folder becomes a Path."""
    if is_model(choice):
        return Path(str(choice)).absolute()
    return absolute_source(choice) if isinstance(choice, str) else choice


def params_of(choice: object, params: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `params` that are for this plug-in, without its name in front."""
    params_by_owner = group_params(params)
    own: dict[str, Any] = {}
    for name in names_of(choice):
        own |= params_by_owner.get(name, {})
    return own


def names_of(choice: object) -> list[str]:
    """The names by which a parameter may refer to the plug-in."""
    if isinstance(choice, str):
        return [choice, choice.rpartition(":")[2]]
    return [getattr(choice, "__name__", "")]


def check_owners(
    params: Mapping[str, Any], predictors: Sequence[str], controllers: Sequence[str]
) -> None:
    """Raise InputError for a parameter that belongs to none of the plug-ins with these names."""
    what = "predictor or controller of this run" if controllers else "predictor of this run"
    owners = [*predictors, *controllers]
    for owner in group_params(params):
        if owner not in owners:
            raise InputError(f"--param: {unknown(what, owner, owners)}")


def _first_repeated_label(plug_ins: Sequence[PlugIn]) -> int | None:
    labels = [plug_in.label for plug_in in plug_ins]
    for index, label in enumerate(labels):
        if label in labels[:index]:
            return index
    return None


def _same_label(plug_in: PlugIn) -> str:
    return f"two predictors are called {plug_in.label!r}; give one a `label`, or its class a `name`"
