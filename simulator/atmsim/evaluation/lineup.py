"""Which plug-ins a run scores, and with what parameters."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from atmsim.api import Predictor
from atmsim.errors import InputError, unknown
from atmsim.evaluation.models import is_model, load_model
from atmsim.evaluation.registry import PlugIn, load, registered
from atmsim.scenario.document import Document
from atmsim.scenario.fields import Key
from atmsim.scenario.scoring import PredictorChoice

Choice = str | Predictor | type


def only(source: Choice, params: Mapping[str, Any]) -> PlugIn:
    for plug_in in line_up([], [source], params, Document("").error):
        return plug_in
    raise InputError("name a predictor")


def line_up(
    listed: Sequence[PredictorChoice],
    chosen: Sequence[Choice] | None,
    params: Mapping[str, Any],
    error_at: Callable[[Key, str], InputError],
) -> list[PlugIn]:
    """`chosen` replaces the scenario's `listed` ones. `params` maps `PREDICTOR.KEY` to a value."""
    by_owner: dict[str, dict[str, Any]] = {}
    for name, value in params.items():
        owner, _, key = name.rpartition(".")
        by_owner.setdefault(owner, {})[key] = value

    plug_ins, owners = [], []
    if chosen is None:
        for index, choice in enumerate(listed):
            owners.append(choice.label or choice.name)
            try:
                # A shared scenario is only data, so it cannot name code to run.
                if choice.name not in registered():
                    raise InputError(unknown("predictor", choice.name, registered()))
                plug_ins.append(
                    load(choice.name, choice.params | by_owner.get(owners[-1], {}), choice.label)
                )
            except InputError as error:
                raise error_at(("predictors", index), str(error)) from None
    for source in chosen or ():
        if isinstance(source, str) and source == "none":
            continue
        if is_model(source):
            plug_ins.append(load_model(Path(str(source))))
            continue
        names = (
            [source, source.rpartition(":")[2]]
            if isinstance(source, str)
            else [getattr(source, "__name__", "")]
        )
        owners += names
        plug_ins.append(
            load(source, {k: v for name in names for k, v in by_owner.get(name, {}).items()})
        )

    for owner in by_owner:
        if owner not in owners:
            raise InputError(f"--param: {unknown('predictor of this run', owner, owners)}")
    labels = [plug_in.label for plug_in in plug_ins]
    for index, label in enumerate(labels):
        if label in labels[:index]:
            problem = (
                f"two predictors are called {label!r}; give one a `label`, or its class a `name`"
            )
            raise (
                error_at(("predictors", index), problem) if chosen is None else InputError(problem)
            )
    return plug_ins
