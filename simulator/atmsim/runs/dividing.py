"""Settle how a dataset that is being generated is divided, and what its splits lack."""

from collections.abc import Iterator, Mapping

import polars as pl

from atmsim.datasets.splits import DRAW_RANGES, Division, find_time_cuts
from atmsim.experiments.sources import Runs
from atmsim.experiments.split import divide_without_flights, finished_flights
from atmsim.progress import report_stage
from atmsim.runs.workers import Pool

_MOST_CAVEATS = 6


def plan_division(
    plan: Runs, pool: Pool[tuple[Runs, int]]
) -> tuple[Division, dict[int, pl.DataFrame]]:
    """The division, and by run the flights that a division by time needs to mark the samples.

    A flight's split depends on when it ends, so for such a division the runs are flown ahead,
    without questions or reports.
    """
    caveats = list(_what_every_run_shares(plan))
    division = divide_without_flights(plan)
    if division:
        return division.model_copy(update={"caveats": caveats}), {}
    flights = {}
    for run, own in pool(_fly_ahead, ((plan, run) for run in range(len(plan)))):
        flights[run] = own
        report_stage("Finding the splits", len(flights) / len(plan))
    cuts = find_time_cuts(pl.concat(flights.values()))
    splits = {
        run: set(own.select(cuts.split_of_flights()).to_series()) for run, own in flights.items()
    }
    caveats += list(_what_splits_lack(plan, splits))[:_MOST_CAVEATS]
    return Division(by="time", cuts=cuts, caveats=caveats), flights


def _fly_ahead(job: tuple[Runs, int]) -> tuple[int, pl.DataFrame]:
    plan, run = job
    return run, finished_flights(plan, run).select("flight_id", "start_time", "end_time")


def _what_every_run_shares(plan: Runs) -> Iterator[str]:
    scenario = plan.loaded.scenario
    given = {
        "supplied flights": scenario.demand.flights,
        "placed aircraft": scenario.free_flight and scenario.free_flight.aircraft,
        "observed winds": scenario.weather.observed,
    }
    names = [name for name, is_given in given.items() if is_given]
    if names:
        yield (
            f"The {' and '.join(names)} are the same in every run of this scenario, those of "
            "`atmsim run` and `atmsim bench` too, so these are no test of a model trained here."
        )


def _what_splits_lack(plan: Runs, splits_by_run: Mapping[int, set[str]]) -> Iterator[str]:
    """Which splits are empty, and which miss a combination of swept values."""
    combinations = plan.runs_per_day
    for split in DRAW_RANGES:
        present = {run % combinations for run, splits in splits_by_run.items() if split in splits}
        if not present:
            yield f"There is too little traffic for a {split} split. Fly more runs, or longer ones."
            continue
        for combination in sorted(set(range(combinations)) - present):
            values = ", ".join(f"{key}={value}" for key, value in plan.values[combination].items())
            yield f"The {split} split has no flight with {values}."
