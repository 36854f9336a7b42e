"""From the option `--controller`, or a scenario's list, to runs that are flown under control."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from atmsim.datasets.files import hash_bytes
from atmsim.errors import InputError
from atmsim.evaluation.choices import (
    check_owners,
    group_params,
    names_of,
    params_of,
    resolve_predictor,
)
from atmsim.evaluation.controllers import (
    ControllerChoice,
    ControllerPlugIn,
    resolve_controllers,
    resolve_listed_controllers,
)
from atmsim.evaluation.registry import FILE_MODULE_PREFIX, PlugIn
from atmsim.experiments.experiment import Experiment, copy_of
from atmsim.experiments.sources import Runs
from atmsim.experiments.split import Split, all_of
from atmsim.experiments.warm_up import WarmUp
from atmsim.runs.effects import is_within
from atmsim.runs.options import as_list

Controllers = ControllerChoice | Sequence[ControllerChoice] | None
"""The option `controllers`. None keeps the scenario's."""


@dataclass(frozen=True)
class Control:
    """The controllers of one command, whose predictors are still to be trained."""

    plug_ins: Sequence[ControllerPlugIn]
    params: Mapping[str, Any]
    is_as_listed: bool
    """Whether they are the scenario's, with nothing changed."""
    is_default: bool = False
    """Whether nobody named them."""

    @property
    def owners(self) -> list[str]:
        """The names of the controllers and of their predictors, as `--param` has them."""
        names: list[str] = []
        for plug_in in self.plug_ins:
            names += plug_in.owners
            for predictor in plug_in.predictor_names:
                names += names_of(predictor)
        return names

    @property
    def takes_detector(self) -> bool:
        """Whether one that was named can act on the alerts of any conflict predictor."""
        return not self.is_default and any(each.takes_detector for each in self.plug_ins)

    def check_owns_all_params(self) -> None:
        """Raise InputError for a parameter that neither a controller nor its predictor takes."""
        if self.params and not self.plug_ins:
            raise InputError("--param has no effect without a controller")
        check_owners(self.params, [], self.owners)

    def over(
        self,
        runs: Runs,
        training: Split | WarmUp | None,
        scored: Sequence[PlugIn] = (),
        is_flown_once: bool = False,
    ) -> Runs:
        """The same runs under these controllers, whose predictors are trained on `training`.

        A controller may also name one of the `scored` predictors by its label, and gets a copy.
        """
        names = dict.fromkeys(name for each in self.plug_ins for name in each.predictor_names)
        if self.is_as_listed and not names:  # Each run then has those of its own values.
            return runs
        if any(is_within(key, "controllers") for key in runs.values[0]) and not runs.dataset:
            raise InputError(
                "`controllers` cannot be swept or drawn together with --controller or --param, "
                "nor where a controller consults predictors"
            )
        by_label = {each.label: each for each in scored}
        untrained = [
            copy_of(by_label[name], "a controller") if name in by_label else self._load(name)
            for name in names
        ]
        for name, predictor in zip(names, untrained, strict=True):
            for each in self.plug_ins:
                if name in each.predictor_names:
                    each.check_can_consult(predictor)
        trained: Sequence[PlugIn] = ()
        if untrained:
            uncontrolled = all_of(replace(runs, controllers=()))
            experiment = Experiment(untrained, training, uncontrolled)
            experiment.train()
            trained = experiment.predictors
        predictors = dict(zip(names, trained, strict=True))
        ready = [
            replace(each, predictors=predictors, is_flown_once=is_flown_once)
            for each in self.plug_ins
        ]
        return replace(runs, controllers=ready)

    def _load(self, name: str) -> PlugIn:
        own_params = params_of(name, self.params)
        return resolve_predictor(name, {f"{name}.{key}": own_params[key] for key in own_params})


def choose_control(
    runs: Runs,
    controllers: Controllers,
    params: Mapping[str, Any],
    changed_keys: Iterable[str] = (),
) -> Control:
    """Load the controllers. Raises InputError if the option, or a changed key, can do nothing."""
    for key in changed_keys:
        if controllers is not None and is_within(key, "controllers"):
            raise InputError(f"{key} has no effect, because --controller replaces that list")
    has_no_world = runs.dataset or runs.loaded.scenario.encounters
    if has_no_world and controllers is not None:
        reason = "its traffic has been flown" if runs.dataset else "its pairs are only drawn"
        raise InputError(f"--controller has no effect on {runs.loaded.document.origin}: {reason}")
    if has_no_world:
        return Control([], params, is_as_listed=True)
    if controllers is not None:
        chosen = resolve_controllers(runs.loaded, as_list(controllers), params)
        return Control(chosen, params, is_as_listed=False)
    listed = resolve_listed_controllers(runs.loaded, params)
    is_changed = any(owner in group_params(params) for each in listed for owner in each.owners)
    return Control(
        listed, params, not is_changed, is_default=runs.loaded.scenario.controllers is None
    )


def identity_of(controller: ControllerPlugIn) -> list[object]:
    """All that decides what it does, as far as that can be told. A changed one cannot resume."""
    made = controller.make()
    plug_ins = [made, *(each.predictor for each in controller.predictors.values())]
    files = [getattr(sys.modules.get(type(each).__module__), "__file__", None) for each in plug_ins]
    return [
        controller.label,
        controller.params,
        [each.params for each in controller.predictors.values()],
        [hash_bytes(Path(file).read_bytes()) for file in files if file and Path(file).is_file()],
        None if isinstance(controller.source, str | type) else getattr(made, "__dict__", None),
    ]


def jobs_allowed_by(
    controllers: Sequence[ControllerPlugIn], jobs: int | None, scheduler: str | None
) -> int | None:
    """`--jobs`, which must be 1 if a predictor is from `file.py:Class`: no worker can import it."""
    is_bound_to_this_process = any(
        type(each.predictor).__module__.startswith(FILE_MODULE_PREFIX)
        for controller in controllers
        for each in controller.predictors.values()
    )
    if not is_bound_to_this_process:
        return jobs
    if scheduler or (jobs or 1) > 1:
        raise InputError(
            "a controller's predictor is in a file, which other processes cannot import. "
            "Use --jobs 1, or install it as a package"
        )
    return 1
