"""From the controllers that a user chose, or that a scenario lists, to plug-ins for each run."""

import copy
import inspect
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

from atmsim.api import Controller, SequenceController
from atmsim.control.overflights import handed_over_streams
from atmsim.errors import InputError, describe_error
from atmsim.evaluation.choices import group_params, names_of, params_of
from atmsim.evaluation.registry import (
    CONTROLLER,
    PREDICTOR,
    SEQUENCE_METHOD,
    PlugIn,
    absolute_source,
    check_registered,
    construct,
    find_named,
    is_short_name,
    registered,
)
from atmsim.scenario import LoadedScenario, Scenario
from atmsim.tasks.approach.task import Approach
from atmsim.units import HOUR

ControllerChoice = str | Controller | SequenceController | type
"""A registered name, `file.py:Class`, `module:Class`, a class or an instance."""

FOR_OVERFLIGHTS = "enroute.planner"
DEFAULT_SEQUENCE = "sequence.fcfs"
DETECTOR = "detector"
"""The parameter by which a controller can be told whose alerts to act on."""


@dataclass(frozen=True)
class ControllerPlugIn:
    """A controller whose declarations have been checked, and what each run needs to make one."""

    label: str
    source: ControllerChoice
    params: dict[str, Any]
    owners: Sequence[str]
    """The names by which `--param` may refer to it."""
    predictor_names: tuple[str, ...]
    takes_detector: bool
    """Whether it has the parameter DETECTOR, and that is still to be chosen."""
    summary: str
    is_sequence: bool
    """Whether it decides the order of landings. The other kind gives clearances."""
    predictors: Mapping[str, PlugIn] = field(default_factory=dict)
    """For each of `predictor_names`, once they have been loaded and trained."""
    is_flown_once: bool = False
    """An instance is then used itself, so that its owner can look at it afterwards."""

    def make(self) -> Any:
        """A controller, of either kind, that has seen no traffic."""
        source = self.source
        if _is_instance(source) and not self.is_flown_once:
            try:
                source = copy.deepcopy(source)
            except Exception as error:
                raise InputError(
                    f"{self.label}: each run needs a copy of it, and it cannot be copied "
                    f"({describe_error(error)}). Give its class instead"
                ) from None
        return construct(CONTROLLER, source, self.params, _checked)

    def check_can_consult(self, predictor: PlugIn) -> None:
        """Raise InputError if a sequence would take another task's answers for landing times."""
        if self.is_sequence and predictor.task != Approach.name:
            raise InputError(
                f"{self.label}: takes its estimates from an approach predictor, and "
                f"{predictor.label} is a {predictor.task} predictor"
            )

    def with_detector(self, detector: PlugIn) -> "ControllerPlugIn":
        """The same controller, acting on the alerts of a trained conflict predictor."""
        made = load_controller(self.source, self.params | {DETECTOR: detector.label}, self.label)
        if detector.label not in made.predictor_names:
            raise InputError(f"{self.label}: should list its `{DETECTOR}` in its `predictors`")
        return replace(made, predictors={**self.predictors, detector.label: detector})


def load_controller(
    choice: ControllerChoice, params: Mapping[str, Any], label: str | None = None
) -> ControllerPlugIn:
    """Raises InputError if it cannot be made, or is no controller."""
    source = absolute_source(choice) if isinstance(choice, str) else choice
    controller = construct(CONTROLLER, source, params, _checked)
    own_name = str(getattr(controller, "name", type(controller).__name__))
    accepted = () if _is_instance(source) else inspect.signature(type(controller)).parameters
    return ControllerPlugIn(
        label=label or (str(source) if is_short_name(source) else own_name),
        source=source,
        params=dict(params),
        owners=[label] if label else names_of(choice),
        predictor_names=tuple(getattr(controller, "predictors", ())),
        takes_detector=DETECTOR in accepted and DETECTOR not in params,
        summary=(type(controller).__doc__ or "").strip().partition("\n")[0],
        is_sequence=hasattr(controller, SEQUENCE_METHOD),
    )


def is_controller(choice: object) -> bool:
    """Whether a plug-in of either kind is a controller. One that cannot be found is not."""
    if is_short_name(choice):
        return choice in registered(CONTROLLER)
    if isinstance(choice, str):
        try:
            choice = find_named(choice)
        except (Exception, SystemExit):
            return False
    return CONTROLLER.is_kind_of(choice) and not PREDICTOR.is_kind_of(choice)


def resolve_controllers(
    loaded: LoadedScenario, choices: Sequence[ControllerChoice], params: Mapping[str, Any]
) -> list[ControllerPlugIn]:
    """Load the chosen controllers. They replace the scenario's of the same kind, and `none` all.

    `params` maps `NAME.KEY` to a value, and may hold others'.
    """
    named = [each for each in choices if not (isinstance(each, str) and each == "none")]
    plug_ins = [load_controller(each, params_of(each, params)) for each in named]
    are_sequences = {each.is_sequence for each in plug_ins}
    if len(named) < len(choices):
        if False in are_sequences:
            raise InputError("--controller none does not go with another controller")
    elif len(are_sequences) == 1:
        listed = resolve_listed_controllers(loaded, params)
        plug_ins += [each for each in listed if each.is_sequence not in are_sequences]
    _check_together(plug_ins, loaded.scenario)
    return plug_ins


def resolve_listed_controllers(
    loaded: LoadedScenario, params: Mapping[str, Any]
) -> list[ControllerPlugIn]:
    """Load a scenario's `controllers`, and the default of each kind that it does not list."""
    scenario = loaded.scenario
    plug_ins = []
    for index, choice in enumerate(scenario.controllers or ()):
        try:
            check_registered(CONTROLLER, choice.name)
            # A shared scenario is only data, and a predictor's name could be a file with code.
            for name in load_controller(choice.name, choice.params).predictor_names:
                check_registered(PREDICTOR, name)
            own_params = choice.params | group_params(params).get(choice.label or choice.name, {})
            plug_ins.append(load_controller(choice.name, own_params, choice.label))
            _check_together(plug_ins, scenario)
        except InputError as error:
            raise loaded.document.error(("controllers", index), str(error)) from None
    are_sequences = {each.is_sequence for each in plug_ins}
    defaults = []
    if scenario.controllers != [] and False not in are_sequences and handed_over_streams(scenario):
        defaults.append(FOR_OVERFLIGHTS)
    # Without parameters, it would only confirm the order that approach control has made.
    if True not in are_sequences and DEFAULT_SEQUENCE in group_params(params):
        defaults.append(DEFAULT_SEQUENCE)
    plug_ins += [load_controller(name, params_of(name, params)) for name in defaults]
    _check_together(plug_ins, scenario)
    return plug_ins


def _is_instance(source: object) -> bool:
    return not (isinstance(source, str) or inspect.isclass(source) or inspect.isfunction(source))


def _checked(controller: Any) -> Any:
    period_s: Any = getattr(controller, "period_s", None)
    methods = [name for name in CONTROLLER.methods if hasattr(controller, name)]
    if period_s is None or not methods or not callable(getattr(controller, methods[0])):
        raise InputError(
            "a controller needs a `period_s` attribute and a `clearances` method, or a "
            f"`{SEQUENCE_METHOD}` method if it decides the sequence"
        )
    if len(methods) > 1:
        raise InputError(f"has both `clearances` and `{SEQUENCE_METHOD}`; give each its own class")
    least_saving_s = getattr(controller, "least_saving_s", 0)
    if not _is_number(least_saving_s) or math.isnan(least_saving_s):
        raise InputError(f"`least_saving_s` should be a number, not {least_saving_s!r}")
    if not _is_number(period_s) or not 1 <= period_s <= HOUR or period_s % 1:
        raise InputError(f"`period_s` should be whole seconds from 1 to {HOUR}, not {period_s!r}")
    names = getattr(controller, "predictors", ())
    if not isinstance(names, list | tuple) or not all(isinstance(each, str) for each in names):
        raise InputError('`predictors` should be a list of names, such as ["conflict.cpa"]')
    return controller


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _check_together(plug_ins: Sequence[ControllerPlugIn], scenario: Scenario) -> None:
    """Raise InputError unless these controllers can all act in one run of the scenario."""
    sequences = [each.label for each in plug_ins if each.is_sequence]
    if len(sequences) > 1:
        raise InputError(f"only one controller can decide the sequence: {' or '.join(sequences)}")
    has_landings = any(route.lands for route in scenario.airspace.routes.values())
    if sequences and not has_landings and not scenario.random_airport:
        raise InputError(f"{sequences[0]} has no effect, because no flight lands here")
    labels = [each.label for each in plug_ins]
    for label in labels:
        if labels.count(label) > 1:
            raise InputError(
                f"two controllers are called {label!r}; give one a `label`, or its class a `name`"
            )
