"""From a name, a file or an object to a plug-in whose declarations have been checked."""

import importlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from atmsim.api import Predictor
from atmsim.errors import InputError, unknown
from atmsim.tasks import TASKS
from atmsim.tasks.inputs import Inputs

ENTRY_POINT_GROUP = "atmsim.predictors"


@dataclass(frozen=True)
class PlugIn:
    label: str
    predictor: Predictor
    task: str
    stateless: bool
    inputs: Inputs
    source: str | None
    """The name by which it can be found again, if it was given by name."""
    params: dict[str, Any]
    training_error: str | None = None
    training_s: float | None = None
    trained_on: Sequence[dict[str, Any]] = ()
    """For each run that it saw: the traffic, which part of it, and the flights."""


def registered() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=ENTRY_POINT_GROUP)}


def describe_error(error: BaseException) -> str:
    """One line, with the place in the plug-in's own code if there is one."""
    package = str(Path(__file__).parents[1])
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((package + "/", package + "\\", "<"))
    ]
    where = f" ({Path(frames[0].filename).name}:{frames[0].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{where}"


def load(
    source: str | Predictor | type,
    params: Mapping[str, Any],
    label: str | None = None,
    only_classes: bool = False,
) -> PlugIn:
    """`source` is a registered name, `file.py:Class`, `module:Class`, a class or an instance."""
    shown = (
        source if isinstance(source, str) else getattr(source, "__name__", type(source).__name__)
    )
    try:
        found = _find(source) if isinstance(source, str) else source
        if only_classes and not (inspect.isclass(found) and hasattr(found, "predict")):
            raise InputError("is no predictor class")
        predictor = _instantiate(found, params)
    except InputError as error:
        raise InputError(
            str(error) if str(error).startswith("unknown predictor") else f"{shown}: {error}"
        ) from None
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "torch":
            raise InputError(f"{shown} needs PyTorch: pip install torch") from None
        raise InputError(
            f"predictor {shown} could not be loaded: {describe_error(error)}"
        ) from None

    task = getattr(predictor, "task", None)
    if not isinstance(task, str) or not callable(getattr(predictor, "predict", None)):
        raise InputError(f"{shown}: a predictor needs a `task` attribute and a `predict` method")
    if task not in TASKS:
        raise InputError(f"{shown}: {unknown('task', task, TASKS)}")
    try:
        inputs = Inputs.declared_by(predictor)
    except InputError as error:
        raise InputError(f"{shown}: {error}") from None
    is_name = isinstance(source, str) and ":" not in source
    return PlugIn(
        label
        or (
            shown
            if is_name
            else str(getattr(predictor, "name", f"{task}.{type(predictor).__name__}"))
        ),
        predictor,
        task,
        bool(getattr(predictor, "stateless", False)),
        inputs,
        source=_findable(source) if isinstance(source, str) else None,
        params=dict(params),
    )


def _findable(name: str) -> str:
    place, _, attribute = name.rpartition(":")
    return f"{Path(place).resolve()}:{attribute}" if place.endswith(".py") else name


def _find(name: str) -> Any:
    place, _, attribute = name.rpartition(":")
    if not place or name.endswith(".py"):
        if name.endswith(".py"):
            raise InputError(f"name the class too, as in {name}:MyPredictor")
        if name not in registered():
            raise InputError(unknown("predictor", name, registered()))
        return registered()[name].load()
    module = _run_file(Path(place)) if place.endswith(".py") else importlib.import_module(place)
    if not hasattr(module, attribute):
        classes = [key for key, value in vars(module).items() if hasattr(value, "predict")]
        raise InputError(unknown("class", attribute, classes))
    return getattr(module, attribute)


def _run_file(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    spec = importlib.util.spec_from_file_location(f"atmsim_plugin_{path.stem}", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    folder = str(path.resolve().parent)
    if folder not in sys.path:
        sys.path.append(folder)  # As for a script, the modules beside it can be imported.
    spec.loader.exec_module(module)
    return module


def _instantiate(found: Any, params: Mapping[str, Any]) -> Any:
    if not inspect.isclass(found) and not inspect.isfunction(found):
        if params:
            raise InputError("is already an instance, so it takes no parameters")
        return found
    accepted = inspect.signature(found).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        for name in params:
            if name not in accepted:
                raise InputError(unknown("parameter", name, accepted))
    return found(**params)
