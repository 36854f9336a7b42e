"""What `gymnasium.make_vec` makes: many episodes that one compiled call flies."""

from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from atmsim.compiled import Array
from atmsim.env.actions import action_space, checked_actions
from atmsim.env.approach import ApproachProblem
from atmsim.env.episodes import Episodes, Step
from atmsim.env.observations import observation_space
from atmsim.env.problem import Problem
from atmsim.env.rewards import TERMS
from atmsim.env.sector import SectorProblem
from atmsim.env.settings import SEED_LIMIT, check_seed
from atmsim.errors import InputError, unknown

Info = dict[str, Any]


class StackedEnv(VectorEnv[Array, Array, Array]):
    """Gives what as many single environments would, with the seeds `seed`, `seed + 1` and so on.

    >>> envs = gymnasium.make_vec("atmsim/Sector-v0", 64)
    >>> observations, info = envs.reset(seed=1)
    >>> observations, rewards, terminated, truncated, info = envs.step(np.zeros((64, 2)))
    >>> observations.shape
    (64, 63)
    """

    problem_type: ClassVar[type[Problem]]

    def __init__(
        self,
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        """The options are those of the single environment. Raises InputError for a bad one."""
        for name, value in (("num_envs", num_envs), ("max_episode_steps", max_episode_steps)):
            if value is not None and not (isinstance(value, int | np.integer) and value > 0):
                raise InputError(f"option {name}: should be a whole number above 0, not {value!r}")
        modes = [mode.value for mode in AutoresetMode]
        if not isinstance(autoreset_mode, AutoresetMode) and autoreset_mode not in modes:
            raise InputError(unknown("autoreset_mode", str(autoreset_mode), modes))
        self._mode = AutoresetMode(autoreset_mode)
        self.metadata = {"autoreset_mode": self._mode}
        problem = self.problem_type(options)
        self.settings = problem.settings
        self.num_envs = int(num_envs)
        self.single_observation_space = observation_space(self.settings)
        self.single_action_space = action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._episodes = Episodes(problem, self.num_envs, max_episode_steps)
        self._all = np.ones(num_envs, bool)
        self._is_over = np.zeros(num_envs, bool)
        self._has_begun = False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Array, Info]:
        """Begin an episode in each environment, or in those of `options["reset_mask"]`."""
        is_reset = self._reset_mask(options or {})
        seeds = self._seed_of_each(seed)
        if isinstance(seed, int):
            super().reset(seed=seed)
        if not self._has_begun:
            drawn = self.np_random.integers(SEED_LIMIT, size=self.num_envs).tolist()
            seeds = [drawn[index] if each is None else each for index, each in enumerate(seeds)]
        if given := [each for each in seeds if each is not None]:
            self._episodes.prepare(given)
        for index in np.flatnonzero(is_reset).tolist():
            self._episodes.begin(index, seeds[index])
        self._has_begun = True
        self._is_over &= ~is_reset
        step = self._episodes.step(np.zeros((self.num_envs, 2)), is_reset)
        return step.observations, {"seed": np.array(self._episodes.seeds), "_seed": is_reset}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        """Fly one step of every environment. `actions` has a turn and a speed for each."""
        if not self._has_begun:
            raise gymnasium.error.ResetNeeded("no episode is under way; call reset")
        actions = checked_actions(actions, (self.num_envs, 2), "the actions")
        has_acted = ~self._is_over
        if not has_acted.all():
            if self._mode is AutoresetMode.DISABLED:
                raise gymnasium.error.ResetNeeded("an episode is over; reset it by `reset_mask`")
            self._begin_again()
        step = self._episodes.step(actions, self._all)
        self._is_over = step.terminated | step.truncated
        observations = step.observations
        info = self._info(step, has_acted)
        if self._mode is AutoresetMode.SAME_STEP and self._is_over.any():
            is_over = self._is_over
            final = np.full(self.num_envs, None, object)
            for index in np.flatnonzero(is_over):
                final[index] = observations[index]
            info |= {"final_obs": final, "_final_obs": is_over}
            info |= {"final_info": self._info(step, is_over), "_final_info": is_over}
            self._begin_again()
            observations = self._episodes.step(actions, is_over).observations
            self._is_over = np.zeros(self.num_envs, bool)
        return observations, step.reward_terms.sum(axis=1), step.terminated, step.truncated, info

    def _begin_again(self) -> None:
        for index in np.flatnonzero(self._is_over).tolist():
            self._episodes.begin(index)

    def _info(self, step: Step, is_given: Array) -> Info:
        """As Gymnasium has it: beside each key, `_key` says for which environments it holds."""
        terms = dict(zip(TERMS, step.reward_terms.T, strict=True))
        values = {
            "reward_terms": terms | {f"_{term}": is_given for term in TERMS},
            "losses": self._episodes.losses.copy(),
            "is_success": step.is_success,
        }
        return values | {f"_{key}": is_given for key in values}

    def _reset_mask(self, options: Info) -> Array:
        for key in options:
            if key != "reset_mask":
                raise InputError(unknown("option of reset", key, ["reset_mask"]))
        mask = np.array(options.get("reset_mask", self._all))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise InputError(f"reset_mask should be {self.num_envs} booleans")
        if not (self._has_begun or mask.all()):
            raise InputError("the first reset should be of all environments")
        return mask

    def _seed_of_each(self, seed: int | Sequence[int | None] | None) -> list[int | None]:
        if isinstance(seed, Sequence):
            if len(seed) != self.num_envs:
                raise InputError(f"give one seed, or {self.num_envs}, and not {len(seed)}")
            for each in seed:
                check_seed(each)
            return list(seed)
        check_seed(seed)
        if seed is None:
            return [None] * self.num_envs
        return [(seed + index) % SEED_LIMIT for index in range(self.num_envs)]


class SectorVectorEnv(StackedEnv):
    """Many of `atmsim/Sector-v0`."""

    problem_type = SectorProblem


class ApproachVectorEnv(StackedEnv):
    """Many of `atmsim/Approach-v0`."""

    problem_type = ApproachProblem
