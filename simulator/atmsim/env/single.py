"""The Gymnasium environments, in which one agent steers one aircraft."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import gymnasium
import numpy as np

from atmsim.compiled import Array
from atmsim.env.actions import action_space, checked_actions
from atmsim.env.approach import ApproachProblem
from atmsim.env.episodes import Episodes
from atmsim.env.observations import observation_space
from atmsim.env.picture import draw_picture
from atmsim.env.problem import Problem
from atmsim.env.recording import write_dataset, write_scenario
from atmsim.env.rewards import TERMS
from atmsim.env.sector import SectorProblem
from atmsim.env.settings import SEED_LIMIT, check_seed
from atmsim.errors import InputError, unknown
from atmsim.units import KM

if TYPE_CHECKING:
    from atmsim.runs.result import Result


class SingleAgentEnv(gymnasium.Env[Array, Array]):
    """One episode at a time of a `Problem`."""

    problem_type: ClassVar[type[Problem]]
    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        """The options are the fields of the problem's settings. Raises InputError for a bad one."""
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(
                unknown("render_mode", str(render_mode), self.metadata["render_modes"])
            )
        self.render_mode = render_mode
        problem = self.problem_type(options)
        self.settings = problem.settings
        self.observation_space = observation_space(self.settings)
        self.action_space = action_space()
        self._episodes = Episodes(problem, 1)
        self._is_flown = np.ones(1, bool)
        self._has_begun = False
        self._is_over = True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Begin an episode, and fly its first step, so that there are reports to observe.

        `info["seed"]` is the seed that repeats it.
        """
        check_seed(seed)
        if options:
            raise InputError(f"reset takes no options; give {', '.join(options)} to gymnasium.make")
        super().reset(seed=seed)
        if seed is None and not self._has_begun:
            seed = int(self.np_random.integers(SEED_LIMIT))
        self._episodes.begin(0, seed)
        self._has_begun = True
        self._is_over = False
        step = self._episodes.step(np.zeros((1, 2)), self._is_flown)
        return step.observations[0], {"seed": self._episodes.seeds[0]}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Give the clearances for a turn and a speed, each from -1 to 1, and fly one step."""
        if self._is_over:
            raise gymnasium.error.ResetNeeded("no episode is under way; call reset")
        step = self._episodes.step(checked_actions(action, (2,))[None], self._is_flown)
        terms = step.reward_terms[0].tolist()
        terminated = step.terminated.item()
        truncated = step.truncated.item()
        self._is_over = terminated or truncated
        info = {
            "reward_terms": dict(zip(TERMS, terms, strict=True)),
            "losses": self._episodes.losses.item(),
            "is_success": step.is_success.item(),
        }
        return step.observations[0], sum(terms), terminated, truncated, info

    def render(self) -> Any:
        """With `render_mode="rgb_array"`, a plan view of the reports. Otherwise None."""
        if not self.render_mode:
            return None
        self._check_has_begun()
        minimum_m = self._episodes.problem.base.scenario.separation.radar_km * KM
        return draw_picture(self._episodes.flights_by_world()[0], minimum_m)

    def write_dataset(
        self,
        out: str | PathLike[str] | None = None,
        *,
        overwrite: bool = False,
        report: bool = True,
    ) -> "Result":
        """Write the present episode, as far as it has come, as a dataset with its report."""
        self._check_has_begun()
        return write_dataset(self._episodes.record(0), out, overwrite, report)

    def write_scenario(self, out: str | PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the present episode's traffic as a scenario file, which any controller can fly."""
        self._check_has_begun()
        loaded = self._episodes.problem.scenario(self._episodes.seeds[0])
        return write_scenario(loaded, out, overwrite)

    def _check_has_begun(self) -> None:
        if not self._has_begun:
            raise gymnasium.error.ResetNeeded("no episode has begun; call reset")


class SectorEnv(SingleAgentEnv):
    """`atmsim/Sector-v0`: cross a sector to an exit point, among traffic that does not give way.

    >>> env = gymnasium.make("atmsim/Sector-v0", aircraft=1)
    >>> observation, info = env.reset(seed=1)
    >>> terminated = False
    >>> while not terminated:
    ...     observation, reward, terminated, truncated, info = env.step([0, 0])
    >>> info["is_success"], info["reward_terms"]["goal"]
    (True, 1.0)
    """

    problem_type = SectorProblem


class ApproachEnv(SingleAgentEnv):
    """`atmsim/Approach-v0`: vector an arrival into a gap in the stream on final, and land it."""

    problem_type = ApproachProblem
