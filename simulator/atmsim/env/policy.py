"""A policy as a controller, and a file for a trained network that holds no code."""

import json
import zipfile
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from atmsim.api import Situation
from atmsim.compiled import Array
from atmsim.env.actions import checked_actions, clearances_for
from atmsim.env.observations import ObservationBuilder, observation_space
from atmsim.env.settings import AgentSettings, checked
from atmsim.env.velocities import VelocityEstimator
from atmsim.errors import InputError, unknown

Layers = Sequence[tuple[Array, Array]]

_FORMAT_VERSION = 1
_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "tanh": np.tanh,
    "relu": lambda values: np.maximum(values, 0),
}


class PolicyController:
    """A controller that steers each of its flights as the policy would steer an agent's.

    >>> class Straight(PolicyController):
    ...     def act(self, observations):
    ...         return np.zeros((len(observations), 2))
    >>> Straight(step_s=10).period_s
    10
    """

    def __init__(self, **settings: Any) -> None:
        """Give those of the `AgentSettings` that were not the defaults in training."""
        self.settings = checked(AgentSettings, settings)
        self.period_s = self.settings.step_s
        self._velocities = VelocityEstimator()

    def act(self, observations: Array) -> ArrayLike:
        """A row with a turn and a speed for each row of observations."""
        raise NotImplementedError("a subclass of PolicyController needs the method `act`")

    def clearances(self, situation: Situation) -> Array:
        """The clearances that the policy's actions stand for."""
        flights = situation.flights
        self._velocities.fill_in(flights)
        rows = np.flatnonzero(flights["is_yours"])
        times_s = np.full(len(rows), situation.time_s)
        actions = np.zeros((0, 2))
        if len(rows):
            sector = situation.sector
            builder = ObservationBuilder(
                self.settings, sector.horizontal_minimum_m, sector.vertical_minimum_m
            )
            observations = builder.build(flights, rows, times_s, len(flights))
            actions = checked_actions(self.act(observations), (len(rows), 2), "the actions")
        return clearances_for(actions, flights, rows, times_s, self.settings)


class SavedPolicy(PolicyController):
    """The network in a file from `save_policy`, as a controller. It needs no torch."""

    def __init__(self, file: str | PathLike[str]) -> None:
        """Raises InputError if the file holds no policy. Loading it runs no code."""
        try:
            with np.load(file, allow_pickle=False) as stored:
                header = json.loads(stored["header"].item())
                if header["format_version"] > _FORMAT_VERSION:
                    raise InputError("a later version of atmsim wrote it")
                super().__init__(**header["settings"])
                self._activation = header["activation"]
                self._layers = [
                    (stored[f"weights_{number}"], stored[f"biases_{number}"])
                    for number in range(header["layers"])
                ]
            _check_network(self._layers, self._activation, self.settings)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}") from None
        except (EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile):
            raise InputError(f"{file}: is no file from atmsim.env.save_policy") from None

    def act(self, observations: Array) -> Array:
        """The network's output, for one observation or for rows of them."""
        *hidden_layers, (last_weights, last_biases) = self._layers
        values = observations
        for weights, biases in hidden_layers:
            values = _ACTIVATIONS[self._activation](values @ weights.T + biases)
        actions: Array = np.clip(values @ last_weights.T + last_biases, -1, 1)
        return actions


def save_policy(
    file: str | PathLike[str],
    layers: Sequence[tuple[ArrayLike, ArrayLike]],
    settings: AgentSettings,
    activation: str = "tanh",
) -> None:
    """Write a fully connected network for `SavedPolicy`, as plain arrays in an `.npz` file.

    Args:
        layers: The weights, of shape (outputs, inputs), and the biases of each layer.
        settings: Those of the environment that trained it: `env.unwrapped.settings`.
        activation: `"tanh"` or `"relu"`. It follows each layer but the last.
    """
    network = [(np.asarray(weights), np.asarray(biases)) for weights, biases in layers]
    _check_network(network, activation, settings)
    header = {
        "format_version": _FORMAT_VERSION,
        "settings": settings.model_dump(include=set(AgentSettings.model_fields)),
        "activation": activation,
        "layers": len(network),
    }
    arrays: dict[str, Any] = {"header": json.dumps(header)}
    for number, (weights, biases) in enumerate(network):
        arrays[f"weights_{number}"] = weights
        arrays[f"biases_{number}"] = biases
    with Path(file).open("wb") as stream:  # Given a name, NumPy would add `.npz` to it.
        np.savez(stream, **arrays)


def _check_network(layers: Layers, activation: str, settings: AgentSettings) -> None:
    if activation not in _ACTIVATIONS:
        raise InputError(unknown("activation", activation, _ACTIVATIONS))
    (size,) = observation_space(settings).shape
    for number, (weights, biases) in enumerate(layers):
        if biases.ndim != 1 or weights.shape != (len(biases), size):
            raise InputError(
                f"layer {number} takes {size} inputs, so it needs weights of shape (n, {size}) "
                f"and n biases, not {weights.shape} and {biases.shape}"
            )
        if not (np.isfinite(weights).all() and np.isfinite(biases).all()):
            raise InputError(f"layer {number} holds a value that is not finite")
        size = len(biases)
    if size != 2:
        raise InputError(f"the last layer should give a turn and a speed, not {size} values")
