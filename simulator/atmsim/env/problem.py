"""What sets one single-agent environment apart from another: its traffic, and its goal."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from pydantic import Field

from atmsim.compiled import Array
from atmsim.env.settings import EnvSettings, checked
from atmsim.errors import InputError
from atmsim.scenario import LoadedScenario, load_scenario
from atmsim.scenario.fields import BadValueError
from atmsim.world.states import AircraftStates
from atmsim.world.weather import Weather
from atmsim.world.world import World

AGENT = 0  # The number of the agent's flight in its world.


class ProblemSettings(EnvSettings):
    """The options of a single-agent environment."""

    aircraft: int = Field(14, ge=1, le=500)
    """The number of aircraft, with the agent's own."""
    time_limit_s: int = Field(1000, ge=60, le=3600)
    """The flying time after which an episode is truncated."""


class Start(NamedTuple):
    """A world as an episode begins."""

    states: AircraftStates
    weather: Weather | None
    """None if it acts on the flights as the weather of any other seed would."""
    typecode: str
    """Of the agent's aircraft."""


class Problem(ABC):
    """Draws the traffic of each episode from its seed, and says how an episode ends."""

    name: ClassVar[str]
    """Of its scenario file, which lies beside this module."""
    settings_type: ClassVar[type[ProblemSettings]]
    changeable: ClassVar[tuple[str, ...]] = ("fleet", "motion", "sensors", "separation", "weather")
    """The scenario's keys that `overrides` may change."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        """Raises InputError for a bad option."""
        self.settings = checked(self.settings_type, options)
        for key in self.settings.overrides:
            if not any(f"{key}.".startswith(f"{allowed}.") for allowed in self.changeable):
                raise InputError(
                    f"option overrides: {key} is fixed, or would have no effect here; "
                    f"only {', '.join(self.changeable)} can be changed"
                )
        file = Path(__file__).with_name(f"{self.name}.yaml")
        self.base = load_scenario(file, self.settings.overrides)
        if self.base.scenario.sensors.pressure_altitude:
            raise InputError(
                "option overrides: all traffic here meets on one level, so "
                "sensors.pressure_altitude must stay false"
            )
        try:
            self.model = self.world(0)
        except BadValueError as error:
            raise self.base.document.error(error.key, str(error)) from None

    @abstractmethod
    def scenario(self, seed: int) -> LoadedScenario:
        """The scenario of one episode, with its flights listed."""

    def world(self, seed: int) -> World:
        """An episode's world at its start."""
        world = World(self.scenario(seed).scenario)
        world.fly_until(world.clock.start_s)
        self.start_flights(world)
        return world

    def start_flights(self, world: World) -> None:  # noqa: B027
        """Start the flights that do not start by themselves, and give their first clearances."""

    def starts(self, seeds: Sequence[int]) -> list[Start]:
        """The same for each seed, as a `WorldStack` loads it."""
        worlds = [self.world(seed) for seed in seeds]
        return [Start(each.states, each.weather, each.demand.typecodes[AGENT]) for each in worlds]

    @abstractmethod
    def outcomes(self, aircraft: Array) -> tuple[Array, Array]:
        """Whether each world's agent has reached its goal, and whether it has missed it.

        `aircraft` has a row of AIRCRAFT records for each world.
        """

    def amend_actions(self, actions: Array, own: Array) -> None:  # noqa: B027
        """Override what the agents may not decide now. `own` has their FLIGHT_STATE records."""

    def follow_up(self, flights: Array, aircraft: Array) -> Array | None:
        """After a step, amend each world's row of FLIGHT_STATE records.

        Return any CLEARANCE rows that are given in the next step, whatever the agents do.
        """
        return None
