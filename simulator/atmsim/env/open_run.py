"""A run of any scenario that stops after each step, for the agents of all its flights to act."""

from typing import Any

import numpy as np

from atmsim.api import clearances
from atmsim.compiled import Array
from atmsim.control.hosting import HostedController
from atmsim.control.situations import SituationBuilder, takes_clearances
from atmsim.env import rewards
from atmsim.env.actions import clearances_for
from atmsim.env.observations import ObservationBuilder
from atmsim.env.recording import AGENTS_LABEL, Episode, Relay
from atmsim.env.rewards import RewardMeter, is_at_exit
from atmsim.env.settings import EnvSettings
from atmsim.env.velocities import VelocityEstimator
from atmsim.errors import InputError
from atmsim.experiments.sources import Runs
from atmsim.scenario import LoadedScenario
from atmsim.scenario.fields import BadValueError
from atmsim.simulation.tables import flight_id
from atmsim.simulation.traffic import Traffic
from atmsim.units import HOUR
from atmsim.world.kernels.records import CLEARANCE, ENDED

_DRAINING_S = 3 * HOUR


class OpenRun:
    """The agents together are the run's plug-in controller. The built-in ones of airports stay."""

    def __init__(
        self, loaded: LoadedScenario, seed: int, settings: EnvSettings, time_limit_s: int | None
    ) -> None:
        """Raises InputError for a scenario that cannot be flown."""
        if loaded.scenario.encounters:
            raise InputError(f"{loaded.name}: has sampled pairs, and no flights to steer")
        self._loaded = Runs(loaded.unchecked(seed=seed)).scenario_of(0)
        self._settings = settings
        self._relay = Relay(settings.step_s)
        try:
            hosted = HostedController(AGENTS_LABEL, self._relay)
            self._traffic = Traffic(self._loaded.scenario, plug_ins=[hosted])
        except BadValueError as error:
            raise loaded.document.error(error.key, str(error)) from None
        self._world = world = self._traffic.world
        self._end_s = world.clock.end_s + _DRAINING_S
        if time_limit_s:
            self._end_s = world.clock.start_s + time_limit_s
        self._has_agent = takes_clearances(world)
        self.names = {each: flight_id(0, each) for each in np.flatnonzero(self._has_agent).tolist()}
        """Each agent's name, by its flight's number."""
        self._records = {name: {"losses": 0, "is_success": False} for name in self.names.values()}

        # The agents see the reports before the controller is asked, so they need their own copy.
        self._surveillance = world.new_surveillance()
        self._situations = SituationBuilder(world)
        self._velocities = VelocityEstimator()
        sector = self._situations.sector
        self._builder = ObservationBuilder(
            settings, sector.horizontal_minimum_m, sector.vertical_minimum_m
        )
        self._meter = RewardMeter(settings, world.scenario, len(world.flights))
        self.weights = self._meter.weights
        self._look(self._fly_until(world.clock.start_s))

    @property
    def is_out_of_time(self) -> bool:
        """Whether the time limit has come."""
        return self._world.time_s >= self._end_s

    def agents(self) -> list[str]:
        """Those whose flights are under way, and have been reported."""
        return [self.names[number] for number in self._flights["flight"][self._rows].tolist()]

    def observations(self) -> Array:
        """A row for each of `agents`."""
        return self._builder.build(self._flights, self._rows, self._times_s(), len(self._flights))

    def record_of(self, agent: str) -> dict[str, Any]:
        """Its losses so far, and whether it has reached its goal with none."""
        return self._records[agent]

    def step(self, actions: Array) -> Array:
        """Take a row for each of `agents`, fly, and return what each of their rewards counts."""
        world = self._world
        flights = self._flights
        rows = self._rows
        wanted = clearances_for(actions, flights, rows, self._times_s(), self._settings)
        given = self._situations.accept(wanted)
        self._relay.add(world.time_s, given)
        truth = self._fly_until(world.time_s + self._settings.step_s)
        amounts = self._meter.measure(truth, given, flights, rows, max(len(world.flights), 1))

        numbers = flights["flight"][rows]
        aircraft = world.states.arrays.aircraft[numbers]
        has_ended = aircraft["stage"] == ENDED
        has_missed = has_ended & aircraft["has_fixed_exit"] & ~is_at_exit(aircraft)
        amounts[:, rewards.GOAL] = has_ended & ~has_missed
        amounts[:, rewards.MISS] = has_missed
        for index in np.flatnonzero(has_ended | (amounts[:, rewards.LOSS] > 0)):
            record = self._records[self.names[numbers[index]]]
            record["losses"] += int(amounts[index, rewards.LOSS])
            record["is_success"] = bool(amounts[index, rewards.GOAL]) and not record["losses"]
        self._look(truth)
        return amounts

    def fly_until_there_are_agents(self) -> None:
        """Or until the run is over."""
        while not len(self._rows) and self._traffic.unfinished and not self.is_out_of_time:
            self.step(np.zeros((0, 2)))

    def episode(self) -> Episode:
        """All that it takes to fly the run again, as far as it has come."""
        given = np.concatenate([clearances.blank(0), *self._relay.given.values()], dtype=CLEARANCE)
        return Episode(self._loaded, given, self._settings.step_s, self._world.time_s)

    def close(self) -> None:
        """Free the run's memory."""
        self._traffic.close()

    def _times_s(self) -> Array:
        return np.full(len(self._rows), self._world.time_s)

    def _fly_until(self, end_s: int) -> Array:
        """Return the truth of that time."""
        self._traffic.run_until(end_s)
        truth, _, _ = self._world.take_history()
        return truth

    def _look(self, truth: Array) -> None:
        self._flights = self._situations.situation(self._surveillance.reports(truth)).flights
        self._velocities.fill_in(self._flights)
        self._rows = np.flatnonzero(self._has_agent[self._flights["flight"]])
