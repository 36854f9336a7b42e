"""Which runways an airport lands on, together or in turn, and when."""

from collections.abc import Mapping, Sequence
from itertools import combinations, permutations
from typing import Any

import numpy as np
import polars as pl
from scipy.ndimage import uniform_filter1d

from atmsim.compiled import Array
from atmsim.scenario import Scenario
from atmsim.scenario.airspace import Runway
from atmsim.scenario.fields import clock_time
from atmsim.units import DAY, HOUR, MINUTE
from atmsim.world.chart import Chart
from atmsim.world.clock import Clock
from atmsim.world.duty import Duty
from atmsim.world.weather import Weather

_NEIGHBOURS = 7
_TAILWIND_LIMITS_MPS = (0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8, 10, 15)
_RAREST_SHARE, _TOGETHER_FROM, _ALTERNATE_FROM = 0.02, 0.25, 0.2
_DAYS_TO_COUNT, _MOST_MISPLACED = 366, 0.07


def _are_parallel(one_deg: float, other_deg: float) -> bool:
    return bool(np.cos(np.radians(one_deg - other_deg)) > 0.95)


def configurations_of(log: pl.DataFrame, runways: Mapping[str, Runway]) -> dict[str, list[str]]:
    """Parallel runways are one configuration if landings keep changing between them."""
    landed = log.sort(pl.col("entry_s") + pl.col("flight_s"))["runway"].drop_nulls()
    shares = dict(landed.value_counts(normalize=True, sort=True).rows())
    groups: list[list[str]] = []
    for name in sorted(shares, key=lambda each: (-shares[each], each)):
        if name in runways and shares[name] >= _RAREST_SHARE:
            for group in groups:
                is_parallel = _are_parallel(
                    runways[name].heading_deg, runways[group[0]].heading_deg
                )
                follows = landed.shift().filter(landed == name).is_in(group).fill_null(False)
                if is_parallel and follows.to_numpy().mean() > _TOGETHER_FROM:
                    group.append(name)
                    break
            else:
                groups.append([name])
    return {"+".join(sorted(group)): sorted(group) for group in groups}


def in_use(runways: pl.Series, configurations: Mapping[str, Sequence[str]]) -> pl.Series:
    """For each flight, the configuration in which most of its neighbours landed, if any did."""
    votes = np.array(
        [runways.is_in(list(each)).fill_null(False) for each in configurations.values()], float
    )
    if not votes.any():
        return pl.Series([None] * len(runways), dtype=pl.String)
    votes = uniform_filter1d(votes, _NEIGHBOURS, axis=1).round(6)
    names = pl.Series(list(configurations)).gather(votes.argmax(axis=0))
    return (
        names.scatter(np.flatnonzero(votes.max(axis=0) == 0), None).forward_fill().backward_fill()
    )


def _on_swapped_days(sides: Array, local_s: Array) -> Array:
    """Whether each flight's day mirrors the usual one. `sides` is 1 or -1 by runway, else 0."""
    days = np.unique(local_s // DAY, return_inverse=True)[1]
    by_hour = np.zeros((days.max() + 1, 24))
    np.add.at(by_hour, (days, (local_s % DAY // HOUR).astype(int)), sides)
    likeness = np.linalg.svd(by_hour, full_matrices=False)[0][days, 0]
    return np.asarray((sides != 0) & (likeness * np.median(likeness[sides != 0]) < 0))


def fitted_use(
    used: pl.Series, local_s: Array, surface_mps: Array, headings_deg: Mapping[str, float]
) -> dict[str, Any]:
    """A `runway_use` section: the hourly preferences and the tailwind limit that explain most.

    `surface_mps` is the wind that each flight met, as north + i east.
    """
    names = sorted(headings_deg, key=lambda name: -(used == name).sum())
    real = np.array([names.index(name) for name in used])
    hours = (local_s % DAY // HOUR).astype(int)
    alternate = []
    for one, other in combinations(range(len(names)), 2):
        sides = (real == one).astype(int) - (real == other)
        if sides.any() and _are_parallel(headings_deg[names[one]], headings_deg[names[other]]):
            is_swapped = _on_swapped_days(sides, local_s)
            if is_swapped[sides != 0].mean() >= _ALTERNATE_FROM:
                alternate.append([names[one], names[other]])
                real[is_swapped] = one + other - real[is_swapped]
    directions = np.exp(1j * np.radians([headings_deg[name] for name in names]))
    tailwinds_mps = (surface_mps[:, None] * directions.conj()).real
    orders = np.array(
        [
            [*first, *(each for each in range(len(names)) if each not in first)]
            for first in permutations(range(len(names)), min(len(names), 2))
        ]
    )

    def best(limit_mps: float) -> tuple[float, float, Array]:
        is_usable = tailwinds_mps[:, orders] <= limit_mps
        chosen = np.where(
            is_usable.any(axis=2),
            orders[np.arange(len(orders)), is_usable.argmax(axis=2)],
            tailwinds_mps.argmin(axis=1)[:, None],
        )
        hits = np.array([np.bincount(hours, each == real, 24) for each in chosen.T])
        # An hour keeps the day's best order unless another explains a tenth more of its flights.
        hits[hits.sum(axis=1).argmax()] += 0.1 * np.bincount(hours, minlength=24) + 1
        picked = chosen[np.arange(len(real)), hits.argmax(axis=0)[hours]]
        shares_off = abs(
            np.bincount(picked, minlength=len(names)) - np.bincount(real, minlength=len(names))
        ).sum()
        return (picked == real).sum() - shares_off, limit_mps, hits.argmax(axis=0)

    _, limit_mps, by_hour = max(map(best, _TAILWIND_LIMITS_MPS), key=lambda each: each[:2])
    timetable = [
        {
            "start": clock_time(int(hour) * HOUR),
            "preference": [names[each] for each in orders[by_hour[hour]]],
        }
        for hour in np.flatnonzero(by_hour != np.roll(by_hour, 1))
    ]
    stays_s = np.diff(local_s[used.ne_missing(used.shift()).to_numpy()], append=local_s[-1])
    return (
        {"timetable": timetable}
        if timetable
        else {"preference": [names[each] for each in orders[by_hour[0]]]}
    ) | {
        "alternate": alternate,
        "tailwind_limit_mps": limit_mps,
        "shortest_stay_min": int(np.clip(np.quantile(stays_s, 0.25) / MINUTE, 30, 600)),
        "changeover_s": 120,
        "reroutes": False,
    }


def fitted_day_shares(scenario: Scenario, used: pl.Series, local_s: Array) -> dict[str, float]:
    """The fewest whole days that bring each configuration's share of flights near the real one.

    They stand for what neither the wind nor the hour explains.
    """
    names = list(scenario.airspace.configurations)
    real = np.array([(used == name).mean() for name in names], float)
    by_hour = np.bincount((local_s % DAY // HOUR).astype(int), minlength=24)
    # Weather that changes sooner is the same on average, and gives a steadier count.
    year = scenario.with_values(duration_h=24 * _DAYS_TO_COUNT, weather={"persistence_h": 12})
    clock, flights = Clock(year), np.zeros(len(names))
    duty = Duty(year, clock, Chart(year), Weather(year, clock))
    for time_s in range(0, int(clock.end_s), HOUR):
        duty.review(time_s)
        hour = int(clock.local_day(time_s)[1] // HOUR)
        flights[names.index(duty.configuration or "")] += by_hour[hour]
    for days in np.linspace(0, 1, 21):
        lacking = np.maximum(real - (1 - days) * flights / flights.sum(), 0)
        if lacking.sum() - days <= _MOST_MISPLACED:
            break
    shares = np.floor(100 * days * lacking / max(lacking.sum(), 1e-9)) / 100
    return {name: share for name, share in zip(names, shares.tolist(), strict=True) if share}
