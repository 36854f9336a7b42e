"""Episodes of one problem that are flown side by side. One environment is the case of one."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from atmsim.api import FLIGHT_STATE, clearances
from atmsim.compiled import Array
from atmsim.control.kernels.situation import LISTING, update_flights
from atmsim.control.situations import type_listings
from atmsim.env import rewards
from atmsim.env.actions import clearances_for
from atmsim.env.observations import ObservationBuilder
from atmsim.env.problem import AGENT, Problem, Start
from atmsim.env.recording import Episode
from atmsim.env.rewards import RewardMeter
from atmsim.env.settings import next_seed
from atmsim.env.velocities import VelocityEstimator
from atmsim.env.worlds import WorldStack
from atmsim.records import as_bytes
from atmsim.units import KM
from atmsim.world.aircraft import aircraft_types
from atmsim.world.kernels.records import CLEARANCE, NONE


class Step(NamedTuple):
    """What one step gives. Each array has a row for each episode."""

    observations: Array
    reward_terms: Array
    """A column for each of `rewards.TERMS`."""
    terminated: Array
    truncated: Array
    is_success: Array
    """It has just reached its goal, and never lost separation."""


class Episodes:
    """So many episodes, each with its own seed. None depends on the others."""

    def __init__(self, problem: Problem, count: int, most_steps: int | None = None) -> None:
        """`most_steps` can truncate them before the problem's time limit."""
        self.problem = problem
        settings = problem.settings
        model = problem.model
        scenario = model.scenario
        limit = -(-settings.time_limit_s // settings.step_s)
        self._most_steps = min(limit, most_steps or limit)
        self.seeds = [0] * count
        self.steps = np.zeros(count, np.int64)
        self.losses = np.zeros(count, np.int64)
        self._next_starts: dict[int, Start] = {}

        self._worlds = worlds = WorldStack(model, count, settings.step_s, self._most_steps + 1)
        self._own_rows = np.arange(count) * worlds.size + AGENT
        self._unreported = _unreported(count, worlds.size, model.flights[AGENT].is_free)
        self._flights = self._unreported.copy()
        self._listings = np.zeros(len(self._flights), LISTING)
        types = aircraft_types(scenario)
        self._listing_of = dict(zip(types, type_listings(types, list(types)), strict=True))
        self._mean_wind = model.weather.mean_wind()
        self._shown = np.empty(count, FLIGHT_STATE)
        self._due = clearances.blank(0)

        separation = scenario.separation
        self._builder = ObservationBuilder(
            settings, separation.radar_km * KM, separation.vertical_m
        )
        self._velocities = None if scenario.sensors.reports_velocity else VelocityEstimator()
        self._meter = RewardMeter(settings, scenario, len(self._flights))

    def begin(self, index: int, seed: int | None = None) -> None:
        """Put a new episode in one place. Its next step takes no action, and gives no reward.

        Without a seed it is the episode that follows from the last one's seed.
        """
        if seed is None:
            seed = next_seed(self.seeds[index])
            if seed not in self._next_starts:
                self.prepare(map(next_seed, self.seeds))
        start = self._next_starts.pop(seed, None) or self.problem.starts([seed])[0]
        self.seeds[index] = seed
        self.steps[index] = -1
        self.losses[index] = 0
        self._worlds.load(index, start.states, start.weather)
        numbers = self._worlds.numbers_of(index)
        as_bytes(self._flights)[numbers] = as_bytes(self._unreported)[numbers]
        self._listings[numbers.start + AGENT] = self._listing_of[start.typecode]
        if len(self._due):
            self._due = self._due[self._due["flight"] != numbers.start + AGENT]
        if self._velocities:
            self._velocities.forget(numbers)

    def prepare(self, seeds: Iterable[int]) -> None:
        """Draw the starts of these episodes at once, which costs little more than one does."""
        wanted = dict.fromkeys(seeds)
        kept = {seed: start for seed, start in self._next_starts.items() if seed in wanted}
        missing = [seed for seed in wanted if seed not in kept]
        if missing:
            kept.update(zip(missing, self.problem.starts(missing), strict=True))
        self._next_starts = kept

    def step(self, actions: Array, is_flown: Array) -> Step:
        """Act in each episode that `is_flown`, and fly it. The others stand still."""
        problem = self.problem
        worlds = self._worlds
        flights = self._flights
        own_rows = self._own_rows
        problem.amend_actions(actions, self.flights_by_world()[:, AGENT])
        acts = is_flown & (self.steps >= 0)
        times_s = worlds.times_s()
        given = clearances_for(
            actions[acts], flights, own_rows[acts], times_s[acts], problem.settings
        )
        truth, reports = worlds.step(self._with_those_due(given, is_flown), is_flown)
        amounts = self._meter.measure(truth, given, flights, own_rows, worlds.size)
        self._take_in(reports)
        self.steps += is_flown

        has_reached, has_missed = problem.outcomes(worlds.arrays.aircraft)
        terminated = has_reached | has_missed
        truncated = (self.steps >= self._most_steps) & ~terminated
        amounts[:, rewards.GOAL] = has_reached
        amounts[:, rewards.MISS] = has_missed | truncated
        amounts[~acts] = 0
        self.losses += amounts[:, rewards.LOSS].astype(np.int64)
        observations = self._builder.build(flights, own_rows, worlds.times_s(), worlds.size)
        is_success = has_reached & (self.losses == 0)
        return Step(observations, amounts * self._meter.weights, terminated, truncated, is_success)

    def flights_by_world(self) -> Array:
        """A row of FLIGHT_STATE records for each episode."""
        return self._flights.reshape(len(self.seeds), -1)

    def record(self, index: int) -> Episode:
        """All that it takes to fly one episode again, as far as it has come."""
        problem = self.problem
        issued = self._worlds.issued(index)
        return Episode(
            problem.scenario(self.seeds[index]),
            issued[issued["time_s"] > problem.model.clock.start_s],  # The rest are the start's.
            problem.settings.step_s,
            int(self._worlds.times_s()[index]),
            problem.start_flights,
        )

    def _take_in(self, reports: Array) -> None:
        """Note each flight's latest report, and the agents' published plans."""
        airspace = self.problem.model.airspace
        update_flights(
            reports,
            self._flights,
            self._listings,
            self._own_rows,
            self._worlds.arrays.aircraft.reshape(-1),
            airspace.route_spans,
            airspace.waypoints,
            self._mean_wind,
            airspace.ground_m,
            self._shown,
        )
        if self._velocities:
            self._velocities.fill_in(self._flights)
        due = self.problem.follow_up(self.flights_by_world(), self._worlds.arrays.aircraft)
        if due is not None:
            due["time_s"] = self._worlds.times_s()[due["flight"] // self._worlds.size]
            self._due = np.concatenate([self._due, due], dtype=CLEARANCE)

    def _with_those_due(self, given: Array, is_flown: Array) -> Array:
        if not len(self._due):
            return given
        is_now = is_flown[self._due["flight"] // self._worlds.size]
        rows = np.concatenate([self._due[is_now], given], dtype=CLEARANCE)
        self._due = self._due[~is_now]
        return rows


def _unreported(count: int, size: int, are_free: bool) -> Array:
    """The FLIGHT_STATE of each flight of so many worlds, before its first report."""
    flights = np.zeros(count * size, FLIGHT_STATE)
    flights["flight"] = np.arange(len(flights))
    flights["time_s"] = NONE
    flights["is_free"] = are_free
    flights["is_yours"][AGENT::size] = True
    flights["cleared_heading_deg"] = np.nan
    flights["cleared_cas_mps"] = np.nan
    return flights
