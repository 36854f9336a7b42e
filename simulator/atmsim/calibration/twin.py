"""Fit a twin, so that its flights take as long as the real ones and for the same causes.

1. The slot rules are fitted to the real flight times and landing gaps, in a model of the queue.
   That also gives the undelayed time that each route should take.
2. The routes' lengths, and if need be the speeds, are chosen to take those times.
3. Real days are flown in the simulator, and the parameters are corrected for what it does
   differently from the queue model.

If there are tracks, the style of flying is fitted to them before the first step and after it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from atmsim.calibration.arrival_log import approach_spans, hour_of_day, number_inside
from atmsim.calibration.comparison import landings
from atmsim.calibration.curfews import fit_curfews
from atmsim.calibration.entries import supplied_flights, with_entries, with_period_and_wind
from atmsim.calibration.parameters import TwinParameters
from atmsim.calibration.queue_fit import (
    BOUNDS,
    BOUNDS_WITH_TRACKS,
    centre_rules,
    correct_rules,
    correlation_with_inside,
    fit_rules,
    fit_statistics,
    gap_quantiles_s,
)
from atmsim.calibration.queue_model import LandingQueue
from atmsim.calibration.runway_use import fit_day_shares
from atmsim.calibration.survey import LATEST_TRACKS, Survey
from atmsim.calibration.tracks import read_tracks
from atmsim.compiled import Array
from atmsim.control.undelayed import undelayed_times_s
from atmsim.errors import InputError
from atmsim.scenario import LoadedScenario, Scenario
from atmsim.scenario.document import Document
from atmsim.simulation.feed import Simulation
from atmsim.units import DAY, HOUR

_STRETCHES = np.linspace(0, 1, 6)
_STRETCHES_IF_TOO_SHORT = np.linspace(0, 1.6, 9)
_PUNCTUALITIES_MIN = (0, 3, 6, 9, 12, 16, 20, 25, 35)
_FLIGHTS_TO_TIME_A_ROUTE = 40
_FLIGHTS_TO_FIT = 15_000
_FLIGHTS_TO_FLY = 4500
_CORRECTIONS = 5
_FIRST_STYLE_CORRECTIONS = 3
_LATER_STYLE_CORRECTIONS = 2
_MOST_UNREACHABLE_S = 3.0
_GAP_WEIGHT_S = 300.0  # A median gap that is 5 % off is as bad as a mean wait that is 15 s off.
_CORRELATION_S = 500.0  # And so is a correlation that is 0.03 off.


def fit_twin(survey: Survey, report_progress: Callable[[float], object]) -> TwinParameters:
    """Fit a twin to a survey. `report_progress` is given the share of the work that is done."""
    return _TwinFitter(survey).fit(report_progress)


class Flown(NamedTuple):
    """The tables of a simulated run."""

    flights: pl.DataFrame
    tracks: pl.DataFrame


def fly(scenario: Scenario, with_tracks: bool = False) -> Flown:
    """Simulate the scenario. Its tracks are empty unless they are asked for."""
    simulation = Simulation(LoadedScenario("twin", scenario, Document("the twin")), 0)
    tables = ["tracks"] if with_tracks else []
    parts: list[pl.DataFrame] = []
    for latest in simulation.slices(tables, with_flights=False, is_live=False):
        parts += latest.tables.values()
    return Flown(simulation.read_table("flights"), pl.concat(parts) if parts else pl.DataFrame())


class _TwinFitter:
    """The steps of the fit, which change `parameters` and the queue model in turn."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.parameters = TwinParameters(survey)
        self.bounds = BOUNDS_WITH_TRACKS if self.parameters.style else BOUNDS
        # The queue is fitted to the latest flights.
        self.log = survey.log.tail(_FLIGHTS_TO_FIT)
        self.local_s = self.parameters.local_s[-_FLIGHTS_TO_FIT:]
        self.real_s = self.log["flight_s"].to_numpy()
        self.routes = self.log["route"].to_numpy()
        self.stretch_grid = _STRETCHES
        self._fit_style(_FIRST_STYLE_CORRECTIONS)
        self.route_times_s = self._time_routes_at_each_stretch()
        self.model = self._new_queue_model()

    def fit(self, report_progress: Callable[[float], object]) -> TwinParameters:
        parameters = self.parameters
        first_undelayed_s = self.model.undelayed_s.copy()
        self._guess_queue()
        report_progress(0.15)
        self._fit_queue()

        wanted_s = self._route_times_plus(self.model.undelayed_s - first_undelayed_s, self.routes)
        if parameters.style:  # The delays that were just fitted slow the flights, and level them.
            self._fit_style(_LATER_STYLE_CORRECTIONS)
            self.route_times_s = self._time_routes_at_each_stretch()
        self._fit_speed_profile(wanted_s)
        self._stretch_routes_to(wanted_s)
        self._fit_punctuality()

        model_s = self.model.flight_times_s(parameters.slots)
        model_error = fit_statistics(self.model, self.real_s) - fit_statistics(self.model, model_s)
        for attempt in range(_CORRECTIONS):
            report_progress(0.25 + 0.75 * attempt / _CORRECTIONS)
            self._correct_for_simulator(model_s, model_error, attempt)

        parameters.runway_use["day_shares"] = fit_day_shares(
            parameters.scenario(), self.survey.log["configuration"], parameters.local_s
        )
        return parameters

    def _fit_style(self, corrections: int) -> None:
        """Fly the latest real entries, and correct the style for how their tracks come out."""
        survey = self.survey
        parameters = self.parameters
        log = survey.log.tail(LATEST_TRACKS)
        real = [survey.tracks[each] for each in log["flight_id"] if each in survey.tracks]
        if not (parameters.style and real):
            return
        for _ in range(corrections):
            scenario = with_entries(parameters.scenario(), log, survey.wind)
            flights, reports = fly(scenario, with_tracks=True)
            flown = read_tracks(reports.lazy(), approach_spans(landings(flights)), survey.frame)
            parameters.style = parameters.style.corrected(real, list(flown.values()))

    def _undelayed_times_s(self, log: pl.DataFrame, seed: int = 0) -> Array:
        """How long each flight takes alone on its present route; NaN if it cannot land."""
        survey = self.survey
        flights = supplied_flights(log, log["stream"].to_list(), survey.wind, survey.type_shares)
        scenario = with_period_and_wind(self.parameters.scenario(), log, survey.wind)
        scenario = scenario.with_values(demand={"flows": {}, "flights": flights}, seed=seed)
        draws = np.random.default_rng(seed).random(len(log))
        route_names = [
            survey.arrival_routes[route].choose_name(draw)
            for route, draw in zip(log["route"], draws, strict=True)
        ]
        return undelayed_times_s(scenario, route_names)

    def _time_routes_at_each_stretch(self) -> Array:
        """The median undelayed time, with a row for each route and a column for each stretch."""
        route_count = len(self.survey.arrival_routes)
        routes = self.survey.log["route"].to_numpy()
        samples = []
        for route in range(route_count):
            rows = np.flatnonzero(routes == route)
            samples.append(rows[:: 1 + len(rows) // _FLIGHTS_TO_TIME_A_ROUTE])
        sample = self.survey.log[np.sort(np.concatenate(samples))]

        present = self.parameters.stretches.copy()
        times_s = np.zeros((route_count, len(self.stretch_grid)))
        for column, stretch in enumerate(self.stretch_grid):
            self.parameters.stretches[:] = stretch
            timed = sample.select("route", time_s=self._undelayed_times_s(sample)).fill_nan(None)
            medians = timed.group_by("route").agg(pl.col("time_s").median()).drop_nulls()
            for route, time_s in medians.rows():
                times_s[route, column] = time_s
        self.parameters.stretches = present
        # Each row is made to rise strictly, so that a time gives one stretch.
        return np.asarray(np.maximum.accumulate(times_s, axis=1) + self.stretch_grid)

    def _new_queue_model(self) -> LandingQueue:
        survey = self.survey
        entry_s = self.log["entry_s"].to_numpy(writable=True)
        one_s, other_s = (self._undelayed_times_s(self.log, seed) for seed in (0, 1))
        undelayed_s = (one_s + other_s) / 2
        if np.isnan(undelayed_s).mean() > 0.5:
            raise InputError(
                "most entries are too high or too near to reach the runway; check their units"
            )
        runways = list(survey.runways)
        queues = []
        for configuration, runway in self.log.select("configuration", "lands").rows():
            has_own_queue = len(survey.configurations[configuration]) > 1
            queues.append(1 + runways.index(runway) if has_own_queue else 0)
        names = list(survey.configurations)
        return LandingQueue(
            entry_s=entry_s,
            undelayed_s=np.nan_to_num(undelayed_s, nan=np.nanmedian(undelayed_s)),
            by_chance_s=np.nan_to_num(one_s - undelayed_s),
            queue=np.array(queues),
            hour=hour_of_day(self.local_s),
            configuration=np.array([names.index(name) for name in self.log["configuration"]]),
            wind_mps=abs(survey.wind.at(entry_s)),
            is_alone=number_inside(entry_s, self.real_s) == 0,
        )

    def _guess_queue(self) -> None:
        """Find the curfews, and give the search a start."""
        model = self.model
        parameters = self.parameters
        # The quickest tenth of each route's flights are taken to have met no delay.
        excess_s = self.real_s - model.undelayed_s
        for route in np.unique(self.routes):
            on_route = self.routes == route
            model.undelayed_s[on_route] += np.quantile(excess_s[on_route], 0.1)

        short_gap_s = gap_quantiles_s(model, self.real_s, 0.25)
        parameters.slots = replace(
            parameters.slots,
            curfews=fit_curfews(self.local_s + model.undelayed_s, self.local_s + self.real_s),
            usual_ahead=float(number_inside(model.entry_s, self.real_s).mean()),
            spacing_s=float(np.clip(short_gap_s - 10, 60, 150)),
            disturbance_s=60.0,
        )

    def _fit_queue(self) -> None:
        """Search the main rules alone, and then with the offsets by hour and configuration."""
        parameters = self.parameters
        for with_offsets in (False, True):
            rules = fit_rules(
                self.model, self.real_s, self.routes, parameters.slots, self.bounds, with_offsets
            )
            parameters.slots = centre_rules(self.model, rules)

    def _route_times_plus(self, extra_s: Array, routes: Array) -> Array:
        """Each route's present time plus the mean `extra_s` of its flights, which fly `routes`."""
        present_s = [
            np.interp(stretch, self.stretch_grid, times_s)
            for stretch, times_s in zip(self.parameters.stretches, self.route_times_s, strict=True)
        ]
        counts = np.bincount(routes, minlength=len(present_s))
        sums_s = np.bincount(routes, extra_s, minlength=len(present_s))
        return np.asarray(present_s + sums_s / np.maximum(counts, 1))

    def _fit_speed_profile(self, wanted_s: Array) -> None:
        """Where no length of route takes the time wanted, make the traffic fly faster or slower."""

        def mean_shortfall_s() -> float:
            reachable_s = np.clip(wanted_s, self.route_times_s[:, 0], self.route_times_s[:, -1])
            return float((wanted_s - reachable_s)[self.routes].mean())

        parameters = self.parameters
        if mean_shortfall_s() > 0:
            while mean_shortfall_s() > _MOST_UNREACHABLE_S and parameters.speed_profile > 0:
                parameters.speed_profile -= 1
                self.route_times_s = self._time_routes_at_each_stretch()
            if mean_shortfall_s() > _MOST_UNREACHABLE_S and not parameters.style:
                self.stretch_grid = _STRETCHES_IF_TOO_SHORT
                self.route_times_s = self._time_routes_at_each_stretch()
        else:
            fastest = len(parameters.speed_profiles()) - 1
            while mean_shortfall_s() < -_MOST_UNREACHABLE_S and parameters.speed_profile < fastest:
                parameters.speed_profile += 1
                self.route_times_s = self._time_routes_at_each_stretch()

    def _stretch_routes_to(self, wanted_s: Array) -> None:
        for route, times_s in enumerate(self.route_times_s):
            self.parameters.stretches[route] = np.interp(
                wanted_s[route], times_s, self.stretch_grid
            )

    def _fit_punctuality(self) -> None:
        """Choose how closely flights keep to the timetable.

        Entries that are drawn from it should meet the same waits and landing gaps as the real ones.
        """
        real = self._congestion(self.model, repeats=2)

        def error_s(sd_min: float) -> float:
            drawn = [self._model_with_drawn_entries(sd_min, seed) for seed in range(4)]
            found = np.mean([self._congestion(model, repeats=1) for model in drawn], axis=0)
            return float(abs(found - real).sum())

        self.parameters.punctuality_sd_min = min(_PUNCTUALITIES_MIN, key=error_s)

    def _congestion(self, model: LandingQueue, repeats: int) -> Array:
        """The mean wait, the median gap and the correlation with traffic, on one scale."""
        times_s = model.flight_times_s(self.parameters.slots, repeats)
        wait_s = (times_s - model.undelayed_s).mean()
        gap_s = gap_quantiles_s(model, times_s[0], 0.5)
        correlation = correlation_with_inside(model, times_s[0])
        return np.array([wait_s, _GAP_WEIGHT_S * np.log(gap_s), _CORRELATION_S * correlation])

    def _model_with_drawn_entries(self, punctuality_sd_min: float, seed: int) -> LandingQueue:
        """Entries from the timetable, each with the route and wind of the next real entry."""
        real_entry_s = self.model.entry_s
        local_s = self.parameters.timetable.draw_entries_s(punctuality_sd_min, seed)
        entry_s = local_s - self.survey.utc_offset_h * HOUR
        entry_s = entry_s[entry_s > real_entry_s[0] - HOUR]
        next_real = np.minimum(np.searchsorted(real_entry_s, entry_s), len(real_entry_s) - 1)
        return self.model.subset(next_real, entry_s)

    def _correct_for_simulator(self, model_s: Array, model_error: Array, attempt: int) -> None:
        """Fly some real days in the simulator, and bring it into line with the queue model.

        The aim is the model's flight times `model_s`, which are steadier than the real ones for a
        few days. `model_error`, its error in the fit statistics of all days, is made good too.
        """
        parameters = self.parameters
        _, days = np.unique(self.local_s // DAY, return_inverse=True)
        day_step = min(max(round(len(self.log) / _FLIGHTS_TO_FLY), 1), days.max() + 1)
        rows = np.flatnonzero((days + attempt) % day_step == 0)
        routes = self.routes[rows]
        model = self.model.subset(rows)
        aim_s = model_s[:, rows]

        scenario = with_entries(parameters.scenario(), self.log[rows], self.survey.wind)
        flown_s = landings(fly(scenario).flights)["flight_s"].to_numpy()
        wanted_change = fit_statistics(model, aim_s) + model_error - fit_statistics(model, flown_s)
        may_shorten = parameters.stretches[routes].mean() > 0.05
        step_share = min(2 / (attempt + 1), 1)  # Later steps are shorter, to average out the noise.
        parameters.slots, longer_s = correct_rules(
            model, parameters.slots, self.bounds, wanted_change, may_shorten, step_share
        )

        errors_s = aim_s.mean(axis=0) - flown_s
        own_errors_s = np.clip(errors_s - errors_s.mean(), -300, 300)
        extra_s = longer_s + 0.7 * step_share * own_errors_s
        self._stretch_routes_to(self._route_times_plus(extra_s, routes))
