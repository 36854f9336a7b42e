"""From a name, a file or an object to a plug-in whose declarations have been checked."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from atmsim.api import FineTunable, Predictor, Trainable
from atmsim.errors import InputError, describe_error, unknown
from atmsim.tasks import TASKS
from atmsim.tasks.inputs import Inputs

BUILT_IN_PACKAGE = "atmsim_predictors"
FILE_MODULE_PREFIX = "atmsim_plugin_"

Checked = TypeVar("Checked")


class Kind(NamedTuple):
    """A kind of plug-in."""

    noun: str
    entry_point_group: str
    methods: tuple[str, ...]
    """Every plug-in of the kind has one of these."""

    def is_kind_of(self, plug_in: object) -> bool:
        """Whether a class or an instance has one of the kind's methods."""
        return any(hasattr(plug_in, method) for method in self.methods)


SEQUENCE_METHOD = "landing_order"
PREDICTOR = Kind("predictor", "atmsim.predictors", ("predict",))
CONTROLLER = Kind("controller", "atmsim.controllers", ("clearances", SEQUENCE_METHOD))


@dataclass(frozen=True)
class PlugIn:
    """A predictor, with what it declares about itself and what is known of its training."""

    label: str
    """Its name in scores and answers."""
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
    label_definition: Mapping[str, Any] | None = None
    """The settings that defined the label which it learned, if they are known."""
    is_to_be_fine_tuned: bool = False
    """It is trained, and its `fine_tune` is still to be called."""
    is_optional: bool = False
    """Nobody named it, so it is left out if the data will not do for it."""

    @property
    def is_built_in(self) -> bool:
        """Whether it is one of atmsim's own, of which it is known what they read and change."""
        entry_point = registered().get(self.source or "")
        return bool(entry_point and entry_point.module.partition(".")[0] == BUILT_IN_PACKAGE)

    @property
    def can_fine_tune(self) -> bool:
        return isinstance(self.predictor, FineTunable)

    @property
    def needs_training(self) -> bool:
        """Whether it has a `fit` or a `fine_tune` that is still to be called."""
        if self.is_to_be_fine_tuned:
            return True
        is_trained = self.trained_on or getattr(self.predictor, "trained", False)
        return isinstance(self.predictor, Trainable) and not is_trained


def registered(kind: Kind = PREDICTOR) -> dict[str, EntryPoint]:
    """The installed plug-ins of a kind, by name."""
    folders = [Path(entry).absolute() for entry in sys.path]
    state = tuple((folder, folder.stat().st_mtime_ns) for folder in folders if folder.exists())
    return {point.name: point for point in _entry_points(kind.entry_point_group, state)}


@lru_cache(maxsize=4)
def _entry_points(group: str, state_of_path: object) -> EntryPoints:
    """Reading them is slow. Installing a package changes its folder's date, and so the state."""
    return entry_points(group=group)


def check_registered(kind: Kind, name: str) -> None:
    """Raise InputError unless a plug-in of that kind is installed under this name."""
    if name not in registered(kind):
        raise InputError(unknown(kind.noun, name, registered(kind)))


def absolute_source(name: str) -> str:
    """`file.py:Class` with the file's whole path. Any other name stays as it is."""
    place, _, attribute = name.rpartition(":")
    if place.endswith(".py") and Path(place).is_file():
        return f"{Path(place).resolve()}:{attribute}"
    return name


def load(
    source: str | Predictor | type,
    params: Mapping[str, Any],
    label: str | None = None,
    only_classes: bool = False,
) -> PlugIn:
    """`source` is a registered name, `file.py:Class`, `module:Class`, a class or an instance."""
    if isinstance(source, str):
        source = absolute_source(source)

    def declarations(predictor: Any) -> tuple[Predictor, str, Inputs]:
        return predictor, _task_of(predictor), Inputs.declared_by(predictor)

    predictor, task, inputs = construct(PREDICTOR, source, params, declarations, only_classes)
    own_name = str(getattr(predictor, "name", f"{task}.{type(predictor).__name__}"))
    return PlugIn(
        label=label or (str(source) if is_short_name(source) else own_name),
        predictor=predictor,
        task=task,
        stateless=bool(getattr(predictor, "stateless", False)),
        inputs=inputs,
        source=source if isinstance(source, str) else None,
        params=dict(params),
    )


def is_short_name(source: object) -> bool:
    """Whether it is a name such as `conflict.cpa`, and not a file's or a module's."""
    return isinstance(source, str) and ":" not in source and not source.endswith(".py")


def construct(
    kind: Kind,
    source: object,
    params: Mapping[str, Any],
    check: Callable[[Any], Checked],
    only_classes: bool = False,
) -> Checked:
    """Find a plug-in, call its constructor, and return what `check` makes of it.

    Whatever goes wrong on the way becomes an InputError that names the plug-in.
    """
    shown = getattr(source, "__name__", type(source).__name__)
    if isinstance(source, str):
        shown = source
    if is_short_name(source):
        check_registered(kind, shown)
    try:
        found = find_named(source, kind) if isinstance(source, str) else source
        if only_classes and not (inspect.isclass(found) and kind.is_kind_of(found)):
            raise InputError(f"is no {kind.noun} class")
        return check(_instantiate(found, params))
    except InputError as error:
        raise InputError(f"{shown}: {error}") from None
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "torch":
            raise InputError(f"{shown} needs PyTorch: pip install torch") from None
        raise InputError(
            f"{kind.noun} {shown} could not be loaded: {describe_error(error)}"
        ) from None


def _task_of(predictor: object) -> str:
    task = getattr(predictor, "task", None)
    if not isinstance(task, str) or not callable(getattr(predictor, "predict", None)):
        raise InputError("a predictor needs a `task` attribute and a `predict` method")
    if task not in TASKS:
        raise InputError(unknown("task", task, TASKS))
    return task


def find_named(name: str, kind: Kind = PREDICTOR) -> Any:
    """The object that a name stands for. If it is missing, classes of that kind are offered."""
    if name.endswith(".py"):
        raise InputError(f"name the class too, as in {name}:My{kind.noun.title()}")
    if ":" not in name:
        return registered(kind)[name].load()
    place, _, attribute = name.rpartition(":")
    module = _run_file(Path(place)) if place.endswith(".py") else importlib.import_module(place)
    if not hasattr(module, attribute):
        classes = [key for key, value in vars(module).items() if kind.is_kind_of(value)]
        raise InputError(unknown("class", attribute, classes))
    return getattr(module, attribute)


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    spec = importlib.util.spec_from_file_location(FILE_MODULE_PREFIX + path.stem, path)
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # As for a script, the modules beside it can be imported.
    spec.loader.exec_module(module)
    return module


def _instantiate(found: Any, params: Mapping[str, Any]) -> Any:
    if not inspect.isclass(found) and not inspect.isfunction(found):
        if params:
            raise InputError("is already an instance, so it takes no parameters")
        return found
    accepted = inspect.signature(found).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in accepted.values())
    for name in params:
        if name not in accepted and not takes_any:
            raise InputError(unknown("parameter", name, accepted))
    return found(**params)
