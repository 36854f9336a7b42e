"""A simulated run under plug-in controllers, with the predictors that they consult."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from atmsim.control.hosting import HostedController
from atmsim.control.sequence_hosting import HostedSequence
from atmsim.errors import InputError, describe_error
from atmsim.evaluation.advice import Advice
from atmsim.evaluation.choices import resolve_predictor
from atmsim.evaluation.control_scores import sum_by_group
from atmsim.evaluation.controllers import ControllerPlugIn
from atmsim.evaluation.registry import PlugIn
from atmsim.scenario import LoadedScenario
from atmsim.simulation.feed import Simulation


class ControlledRun(Simulation):
    """Each has controllers and predictors of its own, so no run depends on another."""

    def __init__(
        self, loaded: LoadedScenario, run: int, controllers: Sequence[ControllerPlugIn]
    ) -> None:
        self._controllers = controllers
        self._hosts = [_hosted(each) for each in controllers]
        steering = [host for host in self._hosts if isinstance(host, HostedController)]
        super().__init__(loaded, run, plug_ins=steering)
        for host in self._hosts:
            if isinstance(host, HostedSequence):
                self._traffic.hand_sequence_to(host)
        self._advice: dict[str, Advice] = {}
        for controller, host in zip(controllers, self._hosts, strict=True):
            if controller.predictor_names:
                names = controller.predictor_names
                advice = Advice(self, {name: _own_predictor(controller, name) for name in names})
                host.latest_answers = advice.latest_answers
                self._advice[host.label] = advice

    def facts(self) -> dict[str, Any]:
        """For the manifest, after the last slice. `take_control_scores` reads its `control`."""
        if not self._hosts:
            return super().facts()
        control: dict[str, Any] = {"controllers": self.records()}
        if self._traffic.plug_ins:  # The scores are about clearances, and a sequence gives none.
            control["sums"] = sum_by_group(self.control_counts())
        return super().facts() | {"control": control}

    def records(self) -> list[dict[str, Any]]:
        """What each controller has done. Its `errors` are its own and its predictors'."""
        records = []
        for controller, host in zip(self._controllers, self._hosts, strict=True):
            errors = {host.label: host.error}
            if host.label in self._advice:
                hosts = self._advice[host.label].hosts.values()
                errors |= {each.plug_in.label: each.error for each in hosts}
            records.append(
                {
                    "controller": host.label,
                    "params": {
                        key: parameter_as_json(value) for key, value in controller.params.items()
                    },
                    **host.counts(),
                    "errors": {label: error for label, error in errors.items() if error},
                }
            )
        return records


def _hosted(controller: ControllerPlugIn) -> HostedController | HostedSequence:
    """A fresh one, with the host that its kind needs."""
    if controller.is_sequence:
        return HostedSequence(controller.label, controller.make())
    return HostedController(controller.label, controller.make())


def _own_predictor(controller: ControllerPlugIn, name: str) -> PlugIn:
    """One that this run may change."""
    plug_in = controller.predictors.get(name) or resolve_predictor(name, {})
    if plug_in.needs_training and not plug_in.training_error:
        raise InputError(
            f"{controller.label}: its predictor {name} needs training, which only `run`, "
            "`generate` and `bench` do for a controller"
        )
    if plug_in.stateless:
        return plug_in
    try:
        return replace(plug_in, predictor=copy.deepcopy(plug_in.predictor))
    except Exception as error:
        raise InputError(
            f"{plug_in.label}: {controller.label} consults a copy of it, and it cannot be copied "
            f"({describe_error(error)}). Give it a `__deepcopy__`"
        ) from None


def parameter_as_json(value: object) -> object:
    """A parameter from Python may be any object, such as a trained network."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return [parameter_as_json(each) for each in value]
    return type(value).__name__
