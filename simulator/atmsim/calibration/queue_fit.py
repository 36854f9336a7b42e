"""Fit the queue model's parameters to real flight times, and correct them for the simulator."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from atmsim.calibration.arrival_log import number_inside
from atmsim.calibration.queue_model import (
    DISTURBANCE,
    DISTURBED_SHARE,
    FIRST_HOUR,
    LEAST_SPACING_S,
    PRESSURE,
    SPACING,
    SPACING_SD,
    WIND,
    LandingQueue,
)
from atmsim.compiled import Array
from atmsim.units import DAY

_BOUNDS = {
    SPACING: (LEAST_SPACING_S, 400),
    WIND: (0, 3),
    PRESSURE: (0, 8),
    DISTURBANCE: (0, 400),
    SPACING_SD: (0, 18),
    DISTURBED_SHARE: (0.15, 1),
}

# The search's first step in each parameter.
_SEARCH_STEPS = {
    SPACING: 6.0,
    WIND: 0.3,
    PRESSURE: 0.6,
    DISTURBANCE: 30.0,
    SPACING_SD: 6.0,
    DISTURBED_SHARE: 0.2,
}
_OFFSET_STEP_S = 8.0
_STEP_SCALES = np.geomspace(1, 0.15, 5)
_SWEEPS = 2

# One unit of change in each thing that a correction may move.
_CORRECTION_UNITS = {SPACING: 6.0, PRESSURE: 0.3, DISTURBANCE: 30.0, DISTURBED_SHARE: 0.2}
_ROUTE_UNIT_S = 30.0
_MOST_UNITS = 3

_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_QUANTILE_TOLERANCES_S = (30, 25, 25, 30, 90)


class Congestion(NamedTuple):
    """How busy a queue is, as its flight times show."""

    correlation: float
    """Of a flight's time with the number of others inside at its entry."""
    short_gap_s: float
    """The lower quartile of the gaps between landings."""
    median_gap_s: float


def measure_congestion(model: LandingQueue, flight_s: Array) -> Congestion:
    """The congestion of the model's flights, if they take these times."""
    landing_s = model.entry_s + flight_s
    gaps_s = [np.diff(np.sort(landing_s[model.queue == each])) for each in np.unique(model.queue)]
    short_gap_s, median_gap_s = np.quantile(np.concatenate(gaps_s), (0.25, 0.5))
    inside = number_inside(model.entry_s, flight_s)
    correlation = 0.0
    if inside.std() and flight_s.std():
        correlation = np.corrcoef(inside, flight_s)[0, 1]
    return Congestion(correlation, short_gap_s, median_gap_s)


def fit_statistics(model: LandingQueue, flight_s: Array) -> Array:
    """The statistics of flight times that a twin has to match, each divided by its tolerance.

    If `flight_s` has a row for each repeat, they are averaged over the rows.
    """
    rows = []
    for times_s in np.atleast_2d(flight_s):
        congestion = measure_congestion(model, times_s)
        quantiles = np.quantile(times_s, _QUANTILES) / _QUANTILE_TOLERANCES_S
        others = [
            times_s.mean() / 15,
            congestion.correlation / 0.025,
            np.log(congestion.median_gap_s) / 0.015,
        ]
        rows.append(np.append(quantiles, others))
    return np.asarray(np.mean(rows, axis=0))


def fit_parameters(
    model: LandingQueue, real_s: Array, routes: Array, parameters: Array, free: list[int]
) -> Array:
    """The parameters under which the model best gives the flight times `real_s`.

    Only those at the indices `free` are searched. `routes` numbers each flight's route, and the
    model's undelayed times are moved, route by route, to take up the error that remains.
    """
    misfit = _Misfit(model, real_s)
    directions = _search_directions(len(parameters), free)
    best = parameters.copy()
    # A pattern search with shrinking steps, because the misfit is too rough for gradients.
    for scale in _STEP_SCALES:
        least = misfit(best)
        for direction in directions * _SWEEPS:
            for sign in (1, -1):
                while True:
                    trial = _clip_to_bounds(best + sign * scale * direction)
                    trial_misfit = misfit(trial)
                    if not trial_misfit < least:
                        break
                    best = trial
                    least = trial_misfit
        errors_s = real_s - model.flight_times_s(best).mean(axis=0)
        _shift_undelayed_times(model, errors_s, routes)
    return best


def correct_parameters(
    model: LandingQueue, parameters: Array, wanted_change: Array, may_shorten_routes: bool
) -> tuple[Array, float]:
    """A cautious step that changes the simulator's `fit_statistics` by `wanted_change`.

    The queue model gives the slopes. Returns the new parameters, and the seconds to add to routes.
    """

    def slope(change: Array, longer_s: float) -> Array:
        more_s = model.flight_times_s(_clip_to_bounds(parameters + change)) + longer_s
        less_s = model.flight_times_s(_clip_to_bounds(parameters - change)) - longer_s
        return np.asarray((fit_statistics(model, more_s) - fit_statistics(model, less_s)) / 2)

    # There is an unknown for each parameter that may move, and a last one for the routes' length.
    unknowns = len(_CORRECTION_UNITS) + 1
    changes = np.zeros((unknowns, len(parameters)))
    longer_s = np.zeros(unknowns)
    limits = np.zeros((2, unknowns))
    for unknown, (index, unit) in enumerate(_CORRECTION_UNITS.items()):
        changes[unknown, index] = unit
        room = (np.array(_BOUNDS[index]) - parameters[index]) / unit
        limits[:, unknown] = np.clip(room, -_MOST_UNITS, _MOST_UNITS)
    longer_s[-1] = _ROUTE_UNIT_S
    limits[0, -1] = -_MOST_UNITS if may_shorten_routes else 0
    limits[1, -1] = _MOST_UNITS

    slopes = np.column_stack([slope(changes[each], longer_s[each]) for each in range(unknowns)])
    # The added rows are a ridge penalty, which keeps the step short.
    matrix = np.vstack([slopes, np.eye(unknowns)])
    targets = np.append(wanted_change, np.zeros(unknowns))
    steps = lsq_linear(matrix, targets, limits).x
    return _clip_to_bounds(parameters + steps @ changes), float(steps @ longer_s)


class _Misfit:
    """The function that the search minimises: how far the model's times are from the real ones."""

    def __init__(self, model: LandingQueue, real_s: Array) -> None:
        self._model = model
        self._real_s = real_s
        self._sorted_real_s = np.sort(real_s)
        self._real_congestion = measure_congestion(model, real_s)
        self._by_hour_and_load = _TimesByHourAndLoad(model, real_s)
        self._days = ((model.entry_s - model.entry_s[0]) // DAY).astype(int)

    def __call__(self, parameters: Array) -> float:
        real_s = self._real_s
        times_s = self._model.flight_times_s(parameters)
        times_s += (real_s - times_s).mean()  # Longer or shorter routes will make this good.
        first_s, second_s = times_s

        # The energy score is least for the right mean and the right spread of each flight.
        energy_score_s = abs(times_s - real_s).mean() - abs(first_s - second_s).mean() / 2
        daily_errors_s = np.bincount(self._days, times_s.mean(axis=0) - real_s)
        hourly_error_s = sum(self._by_hour_and_load.error_s(each) for each in times_s)
        wasserstein_s = abs(np.sort(first_s) - self._sorted_real_s).mean()

        real = self._real_congestion
        own = measure_congestion(self._model, first_s)
        short_gap_error = abs(own.short_gap_s - real.short_gap_s) / real.short_gap_s
        median_gap_error = abs(own.median_gap_s - real.median_gap_s) / real.median_gap_s

        # With little traffic these are hardly seen, and the penalty keeps them near 0.
        penalty = (
            (parameters[FIRST_HOUR:] ** 2).sum()
            + 50 * parameters[PRESSURE] ** 2
            + 500 * parameters[WIND] ** 2
        )
        return float(
            energy_score_s
            + abs(daily_errors_s).sum() / len(real_s)
            + hourly_error_s
            + wasserstein_s
            + 150 * abs(own.correlation - real.correlation)
            + 100 * (short_gap_error / 2 + median_gap_error)
            + penalty / len(real_s)
        )


class _TimesByHourAndLoad:
    """Compares flight times with the real ones in each hour, at a low, middle and high load.

    A flight's load is the number of others inside at its entry.
    """

    def __init__(self, model: LandingQueue, real_s: Array) -> None:
        self._entry_s = model.entry_s
        self._hour = model.hour
        load = number_inside(self._entry_s, real_s)
        self._load_edges = np.quantile(load, (1 / 3, 2 / 3))
        self._time_by_load_s = np.polynomial.Polynomial.fit(load, real_s, min(2, np.ptp(load)))
        self._real_excess_s, self._real_counts = self._mean_excess_s(real_s)

    def error_s(self, times_s: Array) -> float:
        excess_s, _ = self._mean_excess_s(times_s)
        return float(np.average(abs(excess_s - self._real_excess_s), weights=self._real_counts))

    def _mean_excess_s(self, times_s: Array) -> tuple[Array, Array]:
        """For each hour and load, the mean time beyond what the load explains, and the count."""
        load = number_inside(self._entry_s, times_s)
        cells = 3 * self._hour + np.searchsorted(self._load_edges, load)
        counts = np.bincount(cells, minlength=3 * 24)
        sums_s = np.bincount(cells, times_s - self._time_by_load_s(load), minlength=3 * 24)
        return sums_s / (counts + 10), counts  # The mean of a few flights is shrunk toward 0.


def _search_directions(parameter_count: int, free: list[int]) -> list[Array]:
    sizes = [_SEARCH_STEPS.get(index, _OFFSET_STEP_S) for index in range(parameter_count)]
    steps = np.diag(sizes)
    directions = [steps[index] for index in free]
    # Pressure holds a queue at a length that these others set, so they also move with it.
    for index in (SPACING, WIND, DISTURBANCE):
        if index in free:
            directions.append(steps[PRESSURE] + steps[index] / 2)
            directions.append(steps[PRESSURE] - steps[index] / 2)
    return directions


def _shift_undelayed_times(model: LandingQueue, errors_s: Array, routes: Array) -> None:
    """Take up all of the mean error, and most of each route's own."""
    model.undelayed_s += errors_s.mean()
    for route in np.unique(routes):
        on_route = routes == route
        own_errors_s = np.clip(errors_s[on_route] - errors_s.mean(), -300, 300)
        model.undelayed_s[on_route] += 0.8 * own_errors_s.sum() / (on_route.sum() + 3)


def _clip_to_bounds(parameters: Array) -> Array:
    """This changes `parameters` in place, and returns them."""
    for index, (lowest, highest) in _BOUNDS.items():
        parameters[index] = np.clip(parameters[index], lowest, highest)
    return parameters
