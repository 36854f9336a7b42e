"""The PettingZoo environment: any scenario, with an agent for each aircraft."""

from collections.abc import Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar

import gymnasium
import numpy as np
from pettingzoo import ParallelEnv
from pydantic import Field

from atmsim import noise
from atmsim.compiled import Array
from atmsim.env import rewards
from atmsim.env.actions import action_space, checked_actions
from atmsim.env.observations import observation_space
from atmsim.env.open_run import OpenRun
from atmsim.env.recording import write_dataset
from atmsim.env.settings import EnvSettings, check_seed, checked, next_seed
from atmsim.errors import InputError
from atmsim.scenario import load_scenario

if TYPE_CHECKING:
    from atmsim.runs.result import Result

ByAgent = dict[str, Any]


class ParallelSettings(EnvSettings):
    """The options of `parallel_env`."""

    time_limit_s: int | None = Field(None, ge=1)
    """The time after which all agents are truncated. By default, three hours past the end."""


class ScenarioEnv(ParallelEnv[str, Array, Array]):  # type: ignore[misc]
    """An agent lives from its flight's first report until the flight ends."""

    metadata: ClassVar[dict[str, Any]] = {"name": "atmsim_v0", "render_modes": []}
    render_mode = None

    def __init__(self, scenario: str | PathLike[str], **options: Any) -> None:
        """See `parallel_env`."""
        self.settings = checked(ParallelSettings, options)
        for key in self.settings.overrides:
            if key.partition(".")[0] in ("controllers", "predictors", "training"):
                raise InputError(f"option overrides: {key} has no effect, as only the agents run")
        self._loaded = load_scenario(scenario, self.settings.overrides)
        self._next_seed = self._loaded.scenario.seed
        self._run = OpenRun(self._loaded, self._next_seed, self.settings, None)
        self._has_begun = False
        self.possible_agents = list(self._run.names.values())
        """The `flight_id` of each flight that takes clearances. Another seed may have others."""
        self.agents: list[str] = []
        self._observations: dict[str, Array] = {}
        self._observation_space = observation_space(self.settings)
        self._action_spaces: dict[str, gymnasium.spaces.Box] = {}

    def observation_space(self, agent: str) -> gymnasium.spaces.Box:
        """The same for all agents, and as in `atmsim/Sector-v0`."""
        return self._observation_space

    def action_space(self, agent: str) -> gymnasium.spaces.Box:
        """A turn off the course to the flight's next point, and a change of speed."""
        if agent not in self._action_spaces:
            # An agent may appear too late for the caller to have seeded its samples.
            self._action_spaces[agent] = action_space()
            self._action_spaces[agent].seed(int(noise.key_of(self._next_seed, agent)))
        return self._action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Begin a run, and fly until its first flight is reported.

        The first has the scenario's own seed, unless it is given one. PettingZoo requires that
        unknown `options` are accepted, and none has an effect.
        """
        check_seed(seed)
        seed = self._next_seed if seed is None else seed
        self._next_seed = next_seed(seed)
        self._run.close()
        self._run = OpenRun(self._loaded, seed, self.settings, self.settings.time_limit_s)
        self._has_begun = True
        self.possible_agents[:] = self._run.names.values()  # Wrappers share this list.
        self._run.fly_until_there_are_agents()
        self._observe()
        return dict(self._observations), {agent: {"seed": seed} for agent in self.agents}

    def step(
        self, actions: Mapping[str, Array]
    ) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Give each agent's clearances, and fly one step, or on until there is an agent again."""
        if not self.agents:
            raise gymnasium.error.ResetNeeded("no episode is under way; call reset")
        run = self._run
        acting = self.agents
        last_observations = self._observations
        amounts = run.step(self._checked(actions))
        run.fly_until_there_are_agents()
        self._observe()

        # A flight that has ended keeps its last observation, and a new one has no reward yet.
        observations = {agent: last_observations[agent] for agent in acting} | self._observations
        terms = np.zeros((len(observations), len(rewards.TERMS)))
        terms[: len(acting)] = amounts * run.weights
        terminations = {agent: agent not in self._observations for agent in observations}
        truncations = dict.fromkeys(observations, False)
        if run.is_out_of_time:
            truncations |= dict.fromkeys(self.agents, True)
            self.agents = []
        infos = {
            agent: {"reward_terms": dict(zip(rewards.TERMS, row, strict=True))}
            | run.record_of(agent)
            for agent, row in zip(observations, terms.tolist(), strict=True)
        }
        earned = dict(zip(observations, terms.sum(axis=1).tolist(), strict=True))
        return observations, earned, terminations, truncations, infos

    def write_dataset(
        self,
        out: str | PathLike[str] | None = None,
        *,
        overwrite: bool = False,
        report: bool = True,
    ) -> "Result":
        """Write the present episode, as far as it has come, as a dataset with its report."""
        if not self._has_begun:
            raise gymnasium.error.ResetNeeded("there is no episode to write; call reset")
        return write_dataset(self._run.episode(), out, overwrite, report)

    def close(self) -> None:
        """End the episode."""
        self._run.close()
        self.agents = []

    def _observe(self) -> None:
        self.agents = self._run.agents()
        self._observations = dict(zip(self.agents, self._run.observations(), strict=True))

    def _checked(self, actions: Mapping[str, Array]) -> Array:
        """A row for each agent."""
        if not isinstance(actions, Mapping):
            raise InputError("the actions should be a dictionary, with one for each of `agents`")
        for agent in actions.keys() ^ self._observations.keys():
            problem = "is not one of `agents` now" if agent in actions else "was given no action"
            raise InputError(f"agent {agent!r} {problem}")
        rows = [
            checked_actions(actions[each], (2,), f"the action of {each}") for each in self.agents
        ]
        return np.array(rows)


def parallel_env(scenario: str | PathLike[str] = "sector", **options: Any) -> ScenarioEnv:
    """A PettingZoo parallel environment, in which each aircraft of a scenario has an agent.

    Args:
        scenario: A scenario file, or the name of a bundled scenario.
        options: The fields of `ParallelSettings`.

    Raises:
        InputError: For a bad scenario or option.

    >>> env = parallel_env("six-aircraft")
    >>> observations, infos = env.reset(seed=1)
    >>> observations, rewards, *_ = env.step({agent: [0, 0] for agent in env.agents})
    >>> len(rewards)
    6
    """
    return ScenarioEnv(scenario, **options)
