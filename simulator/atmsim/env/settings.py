"""The options that all environments share, and their checks."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import Field, ValidationError

from atmsim import noise
from atmsim.errors import InputError
from atmsim.scenario.document import dotted
from atmsim.scenario.fields import Section
from atmsim.scenario.messages import explain

Options = TypeVar("Options", bound=Section)

SEED_LIMIT = 2**63  # That of a scenario.


class AgentSettings(Section):
    """What an agent sees, and what its actions mean. A policy is valid only with its own."""

    step_s: int = Field(5, ge=1, le=60)
    """The time between two actions."""
    neighbours: int = Field(4, ge=0, le=64)
    """How many other aircraft an observation describes."""
    widest_turn_deg: float = Field(60, ge=5, le=180)
    """An action of 1 gives a heading this far to the right of the direct course to the goal."""
    speed_range_kt: float = Field(40, ge=5, le=100)
    """An action of 1 gives a calibrated airspeed this far above the planned one."""


class Rewards(Section):
    """The weight of each term of the reward."""

    loss: float = -5
    """For each loss of separation that begins."""
    intrusion: float = -0.1
    """For each second in a loss of separation with one aircraft."""
    detour: float = -0.1
    """For each nautical mile of flight that brings it no nearer to its goal."""
    time: float = 0
    """For each second of flight."""
    speed: float = -0.0005
    """For each second at an end of the range of speeds, and in proportion for less."""
    clearance: float = -0.002
    """For each clearance that its actions give."""
    goal: float = 1
    """For reaching its exit, or for landing."""
    miss: float = -10
    """For ending anywhere else, or for running out of time."""


class EnvSettings(AgentSettings):
    """The options of every environment."""

    rewards: Rewards = Rewards()
    """The weights of the reward's terms, as a dictionary such as `{"loss": -10}`."""
    overrides: dict[str, Any] = Field({})
    """Values that change the scenario, as a dictionary such as `{"sensors.period_s": 1}`."""
    render_mode: None = None
    """With `"rgb_array"`, `render` draws the reports. Only `gymnasium.make` takes it."""


def checked(model: type[Options], options: Mapping[str, Any]) -> Options:
    """The options as a model, or an InputError that names the bad one.

    >>> checked(EnvSettings, {"rewards": {"los": -1}})
    Traceback (most recent call last):
    atmsim.errors.InputError: option rewards.los: unknown key 'los'; did you mean 'loss'?
    """
    try:
        return model.model_validate(dict(options))
    except ValidationError as error:
        problems, _ = explain(error, model)
        lines = [f"option {dotted(key)}: {problem}" for key, problem in problems.items()]
        raise InputError("\n".join(lines)) from None


def check_seed(seed: object) -> None:
    """Raise InputError unless it is None or a scenario's seed."""
    if seed is not None and not (isinstance(seed, int) and 0 <= seed < SEED_LIMIT):
        raise InputError(f"a seed is a Python int from 0 to 2**63 - 1, not {seed!r}")


def next_seed(seed: int) -> int:
    """The seed of the episode that follows one with this seed."""
    return int(noise.key_of(seed, "next episode")) // 2
