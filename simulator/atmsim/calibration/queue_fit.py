"""Fit the slot rules to real flight times and landing gaps, and correct them for the simulator."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import lsq_linear

from atmsim.calibration.arrival_log import number_inside
from atmsim.calibration.queue_model import LEAST_SPACING_S, LandingQueue
from atmsim.compiled import Array
from atmsim.control.slots import SlotRules, under_pressure_s
from atmsim.units import DAY

Step = Mapping[str, float | Array]
"""What to add to some fields of `SlotRules`."""
Bounds = Mapping[str, tuple[float, float]]

BOUNDS: Bounds = {
    "spacing_s": (LEAST_SPACING_S, 400),
    "spacing_sd_s": (0, 50),
    "spacing_skew": (0, 1),
    "s_per_mps": (0, 3),
    "s_per_arrival": (-1, 8),
    "disturbance_s": (0, 400),
    "disturbed_share": (0.15, 1),
}
# A disturbed flight is slowed from its entry on. If most were, none would fly the recorded speeds.
BOUNDS_WITH_TRACKS: Bounds = {**BOUNDS, "disturbance_s": (0, 30), "disturbed_share": (0.1, 0.2)}

_SEARCH_STEPS: list[Step] = [
    {"spacing_s": 6.0},
    {"s_per_mps": 0.3},
    {"s_per_arrival": 0.6},
    {"disturbance_s": 30.0},
    {"spacing_sd_s": 6.0},
    {"spacing_skew": 0.25},
    {"disturbed_share": 0.2},
    # Pressure holds a queue at a length that these others set, so they also move with it.
    {"s_per_arrival": 0.6, "spacing_s": 3.0},
    {"s_per_arrival": 0.6, "spacing_s": -3.0},
    {"s_per_arrival": 0.6, "s_per_mps": 0.15},
    {"s_per_arrival": 0.6, "s_per_mps": -0.15},
    {"s_per_arrival": 0.6, "disturbance_s": 15.0},
    {"s_per_arrival": 0.6, "disturbance_s": -15.0},
]
_OFFSET_STEP_S = 8.0
_STEP_SCALES = np.geomspace(1, 0.15, 5)
_SWEEPS = 2

# One unit of change in each thing that a correction may move.
_CORRECTION_UNITS = {
    "spacing_s": 6.0,
    "spacing_sd_s": 4.0,
    "s_per_mps": 0.3,
    "s_per_arrival": 0.3,
    "disturbance_s": 30.0,
    "disturbed_share": 0.2,
}
_ROUTE_UNIT_S = 30.0
_MOST_UNITS = 3

_TIME_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_TIME_TOLERANCES_S = (30, 25, 25, 30, 90)
_WIND_EFFECT_TOLERANCE_S = 6.0  # In what one standard deviation of the wind adds to a flight.
# Gaps beyond these are set by the demand, and not by the runway.
_GAP_QUANTILES = (0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8)
_GAP_TOLERANCES = (0.05, 0.04, 0.03, 0.04, 0.02, 0.06, 0.1)  # As shares of the gap.


def gap_quantiles_s(model: LandingQueue, flight_s: Array, shares: Any = _GAP_QUANTILES) -> Array:
    """Quantiles of the gaps between the model's landings, if its flights take these times."""
    landing_s = model.entry_s + flight_s
    gaps_s = [np.diff(np.sort(landing_s[model.queue == each])) for each in np.unique(model.queue)]
    return np.asarray(np.maximum(np.quantile(np.concatenate(gaps_s), shares), 1.0))


def fit_statistics(model: LandingQueue, flight_s: Array) -> Array:
    """The statistics of flight times that a twin has to match, each divided by its tolerance.

    If `flight_s` has a row for each repeat, they are averaged over the rows.
    """
    wind_mps = model.wind_mps - model.wind_mps.mean()
    windiness = wind_mps / max(wind_mps.std(), 1.0)
    rows = []
    for times_s in np.atleast_2d(flight_s):
        times = np.quantile(times_s, _TIME_QUANTILES) / _TIME_TOLERANCES_S
        gaps = np.log(gap_quantiles_s(model, times_s)) / _GAP_TOLERANCES
        others = [times_s.mean() / 15, correlation_with_inside(model, times_s) / 0.025]
        others.append((windiness * times_s).mean() / _WIND_EFFECT_TOLERANCE_S)
        rows.append(np.concatenate([times, gaps, others]))
    return np.asarray(np.mean(rows, axis=0))


def fit_rules(
    model: LandingQueue,
    real_s: Array,
    routes: Array,
    rules: SlotRules,
    bounds: Bounds,
    with_offsets: bool,
) -> SlotRules:
    """The rules under which the model best gives the flight times `real_s`, from a first guess.

    `routes` numbers each flight's route, and the model's undelayed times are moved, route by route,
    to take up the error that remains. The offsets are those by hour and by configuration.
    """
    misfit = _Misfit(model, real_s)
    steps = _SEARCH_STEPS + _offset_steps(model, rules) if with_offsets else _SEARCH_STEPS
    rules = _moved(rules, dict.fromkeys(bounds, 0.0), 0, bounds)
    # A pattern search with shrinking steps, because the misfit is too rough for gradients.
    for scale in _STEP_SCALES:
        least = misfit(rules)
        for step in steps * _SWEEPS:
            for sign in (1, -1):
                while True:
                    trial = _moved(rules, step, sign * scale, bounds)
                    trial_misfit = misfit(trial)
                    if not trial_misfit < least:
                        break
                    rules = trial
                    least = trial_misfit
        errors_s = real_s - model.flight_times_s(rules).mean(axis=0)
        _shift_undelayed_times(model, errors_s, routes)
    return rules


def centre_rules(model: LandingQueue, rules: SlotRules) -> SlotRules:
    """The same rules, with `spacing_s` the mean spacing of the flights that queue."""
    times_s, ahead = model.simulate(rules, repeats=1)
    queued = times_s[0] > model.undelayed_s + rules.disturbance_s
    if not queued.any():  # At a quiet airport all flights count.
        queued[:] = True

    usual_ahead = float(ahead[0, queued].mean())
    usual_mps = float(model.wind_mps[queued].mean())
    hour_s = rules.by_hour_s[model.hour[queued]].mean()
    configuration_s = rules.by_configuration_s[model.configuration[queued]].mean()
    spacing_s = rules.spacing_s + hour_s + configuration_s
    spacing_s += rules.s_per_mps * (usual_mps - rules.usual_mps)
    spacing_s = under_pressure_s(spacing_s, usual_ahead, rules.s_per_arrival, rules.usual_ahead)
    has_flights = np.isin(np.arange(24), model.hour)
    return replace(
        rules,
        spacing_s=spacing_s,
        by_hour_s=np.where(has_flights, rules.by_hour_s - hour_s, 0.0),
        by_configuration_s=rules.by_configuration_s - configuration_s,
        usual_mps=usual_mps,
        usual_ahead=usual_ahead,
    )


def correct_rules(
    model: LandingQueue,
    rules: SlotRules,
    bounds: Bounds,
    wanted_change: Array,
    may_shorten_routes: bool,
    share: float,
) -> tuple[SlotRules, float]:
    """Take `share` of a cautious step that moves the simulator's `fit_statistics` as wanted.

    The queue model gives the slopes. Returns the new rules, and the seconds to add to routes.
    """

    def slope(step: Step, longer_s: float) -> Array:
        more_s = model.flight_times_s(_moved(rules, step, 1, bounds)) + longer_s
        less_s = model.flight_times_s(_moved(rules, step, -1, bounds)) - longer_s
        return np.asarray((fit_statistics(model, more_s) - fit_statistics(model, less_s)) / 2)

    # There is an unknown for each field that may move, and a last one for the routes' length.
    slopes = []
    limits = []
    for name, unit in _CORRECTION_UNITS.items():
        slopes.append(slope({name: unit}, 0.0))
        room = (np.array(bounds[name]) - getattr(rules, name)) / unit
        limits.append(np.clip(room, -_MOST_UNITS, _MOST_UNITS))
    slopes.append(slope({}, _ROUTE_UNIT_S))
    limits.append(np.array([-_MOST_UNITS if may_shorten_routes else 0, _MOST_UNITS]))

    # The added rows are a ridge penalty, which keeps the step short.
    matrix = np.vstack([np.column_stack(slopes), np.eye(len(slopes))])
    targets = np.append(wanted_change, np.zeros(len(slopes)))
    units = lsq_linear(matrix, targets, np.transpose(limits)).x
    step = {name: unit * units[row] for row, (name, unit) in enumerate(_CORRECTION_UNITS.items())}
    return _moved(rules, step, share, bounds), float(share * units[-1] * _ROUTE_UNIT_S)


class _Misfit:
    """The function that the search minimises: how far the model's times are from the real ones."""

    def __init__(self, model: LandingQueue, real_s: Array) -> None:
        self._model = model
        self._real_s = real_s
        self._sorted_real_s = np.sort(real_s)
        self._real_correlation = correlation_with_inside(model, real_s)
        self._real_gaps_s = gap_quantiles_s(model, real_s)
        self._by_hour_and_load = _TimesByHourAndLoad(model, real_s)
        self._days = ((model.entry_s - model.entry_s[0]) // DAY).astype(int)

    def __call__(self, rules: SlotRules) -> float:
        real_s = self._real_s
        times_s = self._model.flight_times_s(rules)
        times_s += (real_s - times_s).mean()  # Longer or shorter routes will make this good.
        first_s, second_s = times_s

        # The energy score is least for the right mean and the right spread of each flight.
        energy_score_s = abs(times_s - real_s).mean() - abs(first_s - second_s).mean() / 2
        daily_errors_s = np.bincount(self._days, times_s.mean(axis=0) - real_s)
        hourly_error_s = sum(self._by_hour_and_load.error_s(each) for each in times_s)
        wasserstein_s = abs(np.sort(first_s) - self._sorted_real_s).mean()

        correlation = correlation_with_inside(self._model, first_s)
        gap_errors = abs(np.log(gap_quantiles_s(self._model, first_s) / self._real_gaps_s))
        gap_error = np.average(gap_errors, weights=np.reciprocal(_GAP_TOLERANCES))

        # With little traffic these are hardly seen, and the penalty keeps them near 0.
        penalty = (
            (rules.by_hour_s**2).sum()
            + (rules.by_configuration_s**2).sum()
            + 50 * rules.s_per_arrival**2
            + 500 * rules.s_per_mps**2
        )
        return float(
            energy_score_s
            + abs(daily_errors_s).sum() / len(real_s)
            + hourly_error_s
            + wasserstein_s
            + 150 * abs(correlation - self._real_correlation)
            + 300 * gap_error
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


def correlation_with_inside(model: LandingQueue, flight_s: Array) -> float:
    """Of a flight's time with the number of others inside at its entry."""
    inside = number_inside(model.entry_s, flight_s)
    if not (inside.std() and flight_s.std()):
        return 0.0
    return float(np.corrcoef(inside, flight_s)[0, 1])


def _offset_steps(model: LandingQueue, rules: SlotRules) -> list[Step]:
    """A step in the offset of each hour that has flights, and in that of each configuration."""
    by_hour_s = _OFFSET_STEP_S * np.eye(24)[np.unique(model.hour)]
    by_configuration_s = _OFFSET_STEP_S * np.eye(len(rules.by_configuration_s))
    steps: list[Step] = [{"by_hour_s": step_s} for step_s in by_hour_s]
    return steps + [{"by_configuration_s": step_s} for step_s in by_configuration_s]


def _shift_undelayed_times(model: LandingQueue, errors_s: Array, routes: Array) -> None:
    """Take up all of the mean error, and most of each route's own."""
    model.undelayed_s += errors_s.mean()
    for route in np.unique(routes):
        on_route = routes == route
        own_errors_s = np.clip(errors_s[on_route] - errors_s.mean(), -300, 300)
        model.undelayed_s[on_route] += 0.8 * own_errors_s.sum() / (on_route.sum() + 3)


def _moved(rules: SlotRules, step: Step, scale: float, bounds: Bounds) -> SlotRules:
    """The rules after a multiple of a step, within their bounds."""
    values = {}
    for name, change in step.items():
        values[name] = getattr(rules, name) + scale * change
        if name in bounds:
            lowest, highest = bounds[name]
            values[name] = float(min(max(values[name], lowest), highest))
    return replace(rules, **values)
