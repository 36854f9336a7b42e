"""The options of a comparison: each combination of a scenario, controllers and varied values."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from pathlib import Path
from typing import Any, NamedTuple

from atmsim.comparisons.summary import SCALE
from atmsim.errors import InputError, unknown
from atmsim.evaluation.choices import check_owners, names_of
from atmsim.evaluation.controllers import is_controller
from atmsim.experiments.sources import Purpose, Runs, is_dataset
from atmsim.experiments.warm_up import WarmUp
from atmsim.runs.controlling import Control, Controllers, choose_control
from atmsim.runs.effects import check_changes_can_act, check_changes_can_steer, is_within
from atmsim.runs.options import as_list, with_real_entries
from atmsim.runs.outputs import AnyPath
from atmsim.runs.variation import check_variable
from atmsim.scenario import LoadedScenario, Scenario, load_scenario
from atmsim.scenario.loader import schema_key
from atmsim.world.clock import Clock

MOST_OPTIONS = 200

_SCENARIO = "scenario"
_CONTROLLER = "controller"
_FIXED_BY_REAL_DEMAND = (
    "demand.flights",
    "demand.table",
    "runway_use.changes",
    "runway_use.preference",
    "weather.observed",
    "weather.surface_wind",
    "weather.winds_aloft",
)


@dataclass(frozen=True)
class Option:
    """One of the things that are compared."""

    label: str
    values: dict[str, Any]
    """What sets it apart: its varied keys, and its `scenario` and `controller` if those vary."""
    curve: str
    """The label without the scale of demand."""
    runs: Runs
    """One run, under the option's controllers. `on_day` gives it each day's seed."""

    def on_day(self, seed: int, day: int) -> Runs:
        """It has the traffic of `generate`'s run, but keeps its date, so dated events recur."""
        loaded = self.runs.loaded.unchecked(seed=Purpose.DATASET.seed(seed, day))
        return replace(self.runs, loaded=loaded)


class _Choice(NamedTuple):
    """One of the alternatives that a user gave for a scenario, the controllers or a key."""

    key: str
    value: Any
    shown: Any
    """The value as `comparison.json` has it."""
    label: str
    """Empty if all options share this scenario, or these controllers."""


def build_options(
    scenarios: Sequence[AnyPath],
    controllers: Sequence[Controllers],
    vary: Mapping[str, Sequence[Any]],
    changes: Mapping[str, Any],
    params: Mapping[str, Any],
    demand: AnyPath | None,
) -> list[Option]:
    """All combinations, with the last key changing fastest. Raises InputError for a bad one."""
    _check_varied(vary, [*changes, *params], demand)
    axes = [_scenario_choices(scenarios), _controller_choices(controllers)]
    axes += [_value_choices(key, _short_name(key, vary), values) for key, values in vary.items()]
    if math.prod(map(len, axes)) > MOST_OPTIONS:
        raise InputError(f"a comparison may have at most {MOST_OPTIONS} options")
    untrained = [_untrained(choices, changes, params, demand) for choices in product(*axes)]
    _check_same_hours([option for option, _ in untrained])
    _check_can_act(untrained, vary, changes, params)
    return [_trained(option, control) for option, control in untrained]


def differing_keys(scenario: Scenario, first: Scenario) -> list[str]:
    """The keys, to their second level, in which two scenarios differ and fly differently."""
    unread = {"description", "extends", "seed", "start", "predictors", "training"}
    own = scenario.model_dump(mode="json", exclude=unread)
    others = first.model_dump(mode="json", exclude=unread)
    keys = []
    for section, values in own.items():
        if isinstance(values, dict) and isinstance(others[section], dict):
            keys += [f"{section}.{key}" for key in values if values[key] != others[section][key]]
        elif values != others[section]:
            keys.append(section)
    return keys


def _check_varied(
    vary: Mapping[str, Sequence[Any]], fixed_keys: Sequence[str], demand: AnyPath | None
) -> None:
    check_variable(vary)
    for key, values in vary.items():
        if isinstance(values, str | Mapping) or not hasattr(values, "__len__") or not len(values):
            raise InputError(f"--vary {key}: give a list of values, as in {SCALE}=1,1.2")
        if key in (_SCENARIO, _CONTROLLER):
            raise InputError(f"--vary {key}: name each {key} by itself, without --vary")
        for fixed in fixed_keys:
            if is_within(fixed, key):
                raise InputError(f"setting {fixed} has no effect, because {key} is also varied")
        if demand and key.startswith(_FIXED_BY_REAL_DEMAND):
            raise InputError(f"--vary {key}: --demand fixes the entries, the runways and the wind")
    for earlier, later in combinations(vary, 2):
        if schema_key(earlier).startswith(f"{schema_key(later)}."):
            raise InputError(f"--vary {earlier} has no effect before --vary {later}; swap them")


def _scenario_choices(scenarios: Sequence[AnyPath]) -> list[_Choice]:
    if not scenarios:
        raise InputError("name at least one scenario")
    for scenario in scenarios:
        if is_dataset(scenario):
            raise InputError(
                f"{scenario}: is a folder, and compare flies scenarios. "
                "`atmsim calibrate` makes one from a dataset"
            )
    names = [str(scenario) for scenario in scenarios]
    stems = [Path(name).stem for name in names]
    labels = stems if len(set(stems)) == len(set(names)) else names
    return _choices(_SCENARIO, scenarios, names, labels)


def _controller_choices(controllers: Sequence[Controllers]) -> list[_Choice]:
    names = [" + ".join(map(_controller_name, as_list(each))) for each in controllers]
    return _choices(_CONTROLLER, controllers, names, names)


def _controller_name(controller: Any) -> str:
    if controller is None:
        return "default"
    if isinstance(controller, str):
        return controller
    return str(
        getattr(controller, "name", None) or names_of(controller)[0] or type(controller).__name__
    )


def _short_name(key: str, keys: Iterable[str]) -> str:
    """A key without its section, for labels, unless another key would then have the same name.

    >>> _short_name("control.spacing_s", ["control.spacing_s", "demand.scale"])
    'spacing_s'
    """
    name = key.partition(".")[2]
    namesakes = [other for other in keys if other.partition(".")[2] == name]
    return name if name and len(namesakes) == 1 else key


def _value_choices(key: str, name: str, values: Sequence[Any]) -> list[_Choice]:
    shown = [json.loads(json.dumps(value, default=_as_plain)) for value in values]
    texts = [_as_typed(each) for each in shown]
    # A NumPy number would reach the scenario as text.
    plain = [value.item() if hasattr(value, "item") else value for value in values]
    return _choices(key, plain, shown, [f"{name} = {text}" for text in texts], is_always_shown=True)


def _as_typed(value: Any) -> str:
    """A value for a label, without the quotes that would make a list or a section hard to read.

    >>> _as_typed([{"runway": "07", "start": "23:00"}, True, None])
    '[{runway: 07, start: 23:00}, true, null]'
    """
    if isinstance(value, dict):
        pairs = ", ".join(f"{key}: {_as_typed(each)}" for key, each in value.items())
        return f"{{{pairs}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_typed, value))}]"
    return value if isinstance(value, str) else json.dumps(value)


def _as_plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _choices(
    key: str,
    values: Sequence[Any],
    shown: Sequence[Any],
    labels: Sequence[str],
    is_always_shown: bool = False,
) -> list[_Choice]:
    if len(values) == 1 and not is_always_shown:
        return [_Choice(key, values[0], shown[0], "")]
    rows = zip(values, shown, _numbered(labels), strict=True)
    return [_Choice(key, *row) for row in rows]


def _numbered(labels: Sequence[str]) -> Iterator[str]:
    """Equal options are allowed, but each needs a label of its own."""
    seen = Counter[str]()
    for label in labels:
        seen[label] += 1
        yield label if seen[label] == 1 else f"{label} ({seen[label]})"


def _untrained(
    choices: Sequence[_Choice],
    changes: Mapping[str, Any],
    params: Mapping[str, Any],
    demand: AnyPath | None,
) -> tuple[Option, Control]:
    scenario, controllers, *varied = choices
    own_changes = dict(changes)
    own_params = dict(params)
    for choice in varied:
        if _is_parameter(choice.key):
            own_params[choice.key] = choice.value
        else:
            own_changes[choice.key] = choice.value
    loaded = load_scenario(scenario.value, own_changes)
    if loaded.scenario.encounters:
        raise InputError(f"{scenario.value}: has no flights to compare; its pairs are only drawn")
    runs = Runs(loaded)
    check_changes_can_act(runs, [key for key in own_changes if not demand or key != SCALE])
    runs = with_real_entries(runs, demand, own_changes)
    control = choose_control(runs, controllers.value, own_params, own_changes)
    shown = [choice for choice in choices if choice.label]
    label = ", ".join(choice.label for choice in shown) or loaded.name
    curve = ", ".join(choice.label for choice in shown if choice.key != SCALE) or loaded.name
    values = {choice.key: choice.shown for choice in shown}
    return Option(label, values, curve, runs), control


def _is_parameter(key: str) -> bool:
    """Whether a varied key is `CONTROLLER.KEY`, and not a key of the scenario."""
    section, _, rest = key.partition(".")
    return bool(rest) and section not in Scenario.model_fields


def _check_same_hours(options: Sequence[Option]) -> None:
    """The random numbers do not depend on the date, but they do on the time of day."""
    first = options[0].runs.loaded
    for option in options:
        loaded = option.runs.loaded
        both = f"{first.name} and {loaded.name}"
        if loaded.scenario.duration_h != first.scenario.duration_h:
            raise InputError(f"{both} differ in duration_h; give both one with --duration")
        if _start_of_day_s(loaded) != _start_of_day_s(first):
            raise InputError(
                f"{both} start at different local times; give both one with --set start=..."
            )


def _start_of_day_s(loaded: LoadedScenario) -> float:
    clock = Clock(loaded.scenario)
    return clock.local_day(clock.start_s)[1]


def _check_can_act(
    options: Sequence[tuple[Option, Control]],
    vary: Mapping[str, Sequence[Any]],
    changes: Mapping[str, Any],
    params: Mapping[str, Any],
) -> None:
    """A parameter, or a key that only plug-ins feel, needs an option that has such a plug-in."""
    controls = [control for _, control in options]
    owners = [owner for control in controls for owner in control.owners]
    for key in filter(_is_parameter, vary):
        owner = key.rpartition(".")[0]
        if owner not in owners:
            problem = unknown("section", key.partition(".")[0], Scenario.model_fields)
            if is_controller(owner):
                problem = f"it has no effect without --controller {owner}"
            raise InputError(f"--vary {key}: {problem}")
    if params and not owners:
        raise InputError("--param has no effect without a controller")
    check_owners(params, [], owners)
    plug_ins = [plug_in for control in controls for plug_in in control.plug_ins]
    check_changes_can_steer([*vary, *changes], plug_ins)


def _trained(option: Option, control: Control) -> Option:
    runs = control.over(option.runs, WarmUp(option.runs.loaded))
    runs.feed(0)  # A route that cannot be flown is refused before anything is written.
    return replace(option, runs=runs)
