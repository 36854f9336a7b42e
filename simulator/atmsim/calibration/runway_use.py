"""Find which runways an airport lands on, together or in turn, and what decides between them.

A configuration is a set of runways that are in use together.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.ndimage import uniform_filter1d

from atmsim.calibration.arrival_log import LANDING_S, hour_of_day
from atmsim.compiled import Array
from atmsim.control.operations import Operations
from atmsim.scenario import Scenario
from atmsim.scenario.airspace import Runway
from atmsim.scenario.fields import clock_time
from atmsim.units import DAY, HOUR, MINUTE
from atmsim.world.airspace import Airspace
from atmsim.world.clock import Clock
from atmsim.world.weather import Weather

_VOTING_FLIGHTS = 7
_TAILWIND_LIMITS_MPS = (0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8, 10, 15)
_RAREST_RUNWAY_SHARE = 0.02
_TOGETHER_FROM_SHARE = 0.25  # Of a runway's landings that follow one on the parallel runway.
_ALTERNATE_FROM_SHARE = 0.2  # Of flights on days that mirror the usual day.
_DAYS_TO_COUNT = 366
_MOST_MISPLACED_SHARE = 0.07


def find_configurations(log: pl.DataFrame, runways: Mapping[str, Runway]) -> dict[str, list[str]]:
    """The landing runways of each configuration, by its name.

    Parallel runways are one configuration if landings keep changing between them.
    """
    landed_on = log.sort(LANDING_S)["runway"].drop_nulls()
    shares = dict(landed_on.value_counts(normalize=True, sort=True).rows())

    def is_used_with(name: str, group: list[str]) -> bool:
        if not _are_parallel(runways[name].heading_deg, runways[group[0]].heading_deg):
            return False
        landing_before = landed_on.shift().filter(landed_on == name)
        follows_group = landing_before.is_in(group).fill_null(False)
        return bool(follows_group.to_numpy().mean() > _TOGETHER_FROM_SHARE)

    groups: list[list[str]] = []
    for name in sorted(shares, key=lambda runway: (-shares[runway], runway)):
        if name not in runways or shares[name] < _RAREST_RUNWAY_SHARE:
            continue
        partners = [group for group in groups if is_used_with(name, group)]
        if partners:
            partners[0].append(name)
        else:
            groups.append([name])
    return {"+".join(sorted(group)): sorted(group) for group in groups}


def configuration_by_flight(
    runways: pl.Series, configurations: Mapping[str, Sequence[str]]
) -> pl.Series:
    """For each flight, the configuration in which most of the flights around it landed.

    All are null if no flight landed in any of them.
    """
    landed_in = [runways.is_in(list(each)).fill_null(False) for each in configurations.values()]
    votes = np.array(landed_in, float)
    if not votes.any():
        return pl.Series([None] * len(runways), dtype=pl.String)
    votes = uniform_filter1d(votes, _VOTING_FLIGHTS, axis=1).round(6)
    winners = pl.Series(list(configurations)).gather(votes.argmax(axis=0))
    without_votes = np.flatnonzero(votes.max(axis=0) == 0)
    return winners.scatter(without_votes, None).forward_fill().backward_fill()


def fit_runway_use(
    used: pl.Series,
    local_s: Array,
    surface_wind_mps: Array,
    headings_deg: Mapping[str, Sequence[float]],
) -> dict[str, Any]:
    """A scenario's `runway_use`: the hourly preferences and tailwind limit that explain the most.

    Args:
        used: Each flight's configuration.
        local_s: Each flight's entry, in local time.
        surface_wind_mps: The wind that each flight met, as north + i east.
        headings_deg: The directions of the runways of each configuration, first one for landing.
    """
    names = sorted(headings_deg, key=lambda name: -(used == name).sum())
    headings = [headings_deg[name][0] for name in names]
    numbers = np.array([names.index(name) for name in used])
    numbers, alternating_pairs = _undo_alternation(numbers, local_s, headings)

    tailwinds_mps = np.column_stack(
        [_strongest_tailwind_mps(surface_wind_mps, headings_deg[name]) for name in names]
    )
    orders = _orders_of_preference(len(names))
    hours = hour_of_day(local_s)
    candidates = [
        _fit_preferences(numbers, hours, tailwinds_mps, orders, limit_mps)
        for limit_mps in _TAILWIND_LIMITS_MPS
    ]
    best = max(candidates, key=lambda each: (each.score, each.tailwind_limit_mps))

    preferences = [[names[number] for number in orders[order]] for order in best.order_by_hour]
    timetable = [
        {"start": clock_time(hour * HOUR), "preference": preferences[hour]}
        for hour in range(24)
        if preferences[hour] != preferences[hour - 1]
    ]
    section: dict[str, Any] = {}
    if timetable:
        section["timetable"] = timetable
    else:
        section["preference"] = preferences[0]

    is_change = used.ne_missing(used.shift()).to_numpy()
    stays_s = np.diff(local_s[is_change], append=local_s[-1])
    return section | {
        "alternate": [[names[one], names[other]] for one, other in alternating_pairs],
        "tailwind_limit_mps": best.tailwind_limit_mps,
        "shortest_stay_min": int(np.clip(np.quantile(stays_s, 0.25) / MINUTE, 30, 600)),
        "changeover_s": 120,
        "reroutes": False,
    }


def fit_day_shares(scenario: Scenario, used: pl.Series, local_s: Array) -> dict[str, float]:
    """`runway_use.day_shares`, which stand for what neither the wind nor the hour explains.

    They are the fewest whole days that bring each configuration's share near the real one.
    """
    names = list(scenario.airspace.configurations)
    real_shares = np.array([(used == name).mean() for name in names], float)
    flights = _flights_in_a_year(scenario, local_s)
    for fixed_share in np.linspace(0, 1, 21):
        on_other_days = (1 - fixed_share) * flights / flights.sum()
        lacking = np.maximum(real_shares - on_other_days, 0)
        if lacking.sum() - fixed_share <= _MOST_MISPLACED_SHARE:
            break
    shares = np.floor(100 * fixed_share * lacking / max(lacking.sum(), 1e-9)) / 100
    return {name: share for name, share in zip(names, shares.tolist(), strict=True) if share}


def _flights_in_a_year(scenario: Scenario, local_s: Array) -> Array:
    """How many flights each configuration would get under the scenario's weather and rules."""
    names = list(scenario.airspace.configurations)
    flights_by_hour = np.bincount(hour_of_day(local_s), minlength=24)
    # Weather that changes sooner is the same on average, and gives a steadier count.
    year = scenario.with_values(duration_h=24 * _DAYS_TO_COUNT, weather={"persistence_h": 12})
    clock = Clock(year)
    flights = np.zeros(len(names))
    operations = Operations(year, clock, Airspace(year), Weather(year, clock))
    for time_s in range(0, int(clock.end_s), HOUR):
        operations.review(time_s)
        hour = int(clock.local_day(time_s)[1] // HOUR)
        flights[names.index(operations.configuration or "")] += flights_by_hour[hour]
    return flights


def _strongest_tailwind_mps(wind_mps: Array, headings_deg: Sequence[float]) -> Array:
    directions = np.exp(1j * np.radians(headings_deg))
    return np.asarray((wind_mps[:, None] * directions.conj()).real.max(axis=1))


def _are_parallel(one_deg: float, other_deg: float) -> bool:
    return bool(np.cos(np.radians(one_deg - other_deg)) > 0.95)


def _undo_alternation(
    used: Array, local_s: Array, headings_deg: list[float]
) -> tuple[Array, list[tuple[int, int]]]:
    """Find the pairs of parallel configurations that swap roles on some days.

    Returns the configuration that each flight would have had on a usual day, and the pairs.
    """
    used = used.copy()
    pairs = []
    for one, other in combinations(range(len(headings_deg)), 2):
        sides = np.select([used == one, used == other], [1, -1], default=0)
        if not sides.any() or not _are_parallel(headings_deg[one], headings_deg[other]):
            continue
        is_swapped = _is_on_mirrored_day(sides, local_s)
        if is_swapped[sides != 0].mean() >= _ALTERNATE_FROM_SHARE:
            pairs.append((one, other))
            used[is_swapped] = np.where(sides[is_swapped] == 1, other, one)
    return used, pairs


def _is_on_mirrored_day(sides: Array, local_s: Array) -> Array:
    """Whether each flight's day mirrors the usual one. `sides` is 1 or -1 by runway, else 0."""
    _, days = np.unique(local_s // DAY, return_inverse=True)
    by_day_and_hour = np.zeros((days.max() + 1, 24))
    np.add.at(by_day_and_hour, (days, hour_of_day(local_s)), sides)
    # The first singular vector says how much of the main daily pattern each day has.
    day_vectors, _, _ = np.linalg.svd(by_day_and_hour, full_matrices=False)
    weights = day_vectors[days, 0]
    usual_weight = np.median(weights[sides != 0])
    return np.asarray((sides != 0) & (weights * usual_weight < 0))


def _orders_of_preference(count: int) -> Array:
    """A row for each choice of the first two of `count` configurations. The rest follow in turn."""
    orders = []
    for first_two in permutations(range(count), min(count, 2)):
        rest = [number for number in range(count) if number not in first_two]
        orders.append(list(first_two) + rest)
    return np.array(orders)


class _Preferences(NamedTuple):
    """The best order of preference for each hour under one tailwind limit, and how well it fits."""

    tailwind_limit_mps: float
    order_by_hour: Array
    score: float


def _fit_preferences(
    used: Array, hours: Array, tailwinds_mps: Array, orders: Array, limit_mps: float
) -> _Preferences:
    # Under each order a flight gets the first usable configuration, or else the least tailwind.
    is_usable = tailwinds_mps[:, orders] <= limit_mps
    first_usable = orders[np.arange(len(orders)), is_usable.argmax(axis=2)]
    least_tailwind = tailwinds_mps.argmin(axis=1)[:, None]
    by_order = np.where(is_usable.any(axis=2), first_usable, least_tailwind)

    hits = np.array([np.bincount(hours, chosen == used, 24) for chosen in by_order.T])
    # An hour keeps the day's best order unless another explains a tenth more of its flights.
    best_of_day = hits.sum(axis=1).argmax()
    hits[best_of_day] += 0.1 * np.bincount(hours, minlength=24) + 1
    order_by_hour = hits.argmax(axis=0)

    predicted = by_order[np.arange(len(used)), order_by_hour[hours]]
    count = orders.shape[1]
    total_errors = np.bincount(predicted, minlength=count) - np.bincount(used, minlength=count)
    score = (predicted == used).sum() - abs(total_errors).sum()
    return _Preferences(limit_mps, order_by_hour, score)
