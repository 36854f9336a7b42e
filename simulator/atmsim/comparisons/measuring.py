"""Fly one run, and reduce it to the few totals from which a comparison's metrics come."""

from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from atmsim.datasets.files import hash_bytes
from atmsim.datasets.summary import summarise_separation
from atmsim.experiments.controlled_runs import ControlledRun
from atmsim.scenario import Scenario
from atmsim.units import HOUR, MINUTE
from atmsim.world.clock import Clock

_LONG_DELAY_S = 15 * MINUTE

_LANDS = pl.col("landing_time").is_not_null()
_TAKES_OFF = pl.col("takeoff_time").is_not_null()
_IS_FREE = pl.col("stream").is_null()
_IS_ENROUTE = ~_LANDS & ~_TAKES_OFF
_ALL_WAITS_S = pl.col("outside_wait_s") + pl.col("air_delay_s") + pl.col("runway_wait_s")


def measure_run(run: ControlledRun) -> dict[str, Any]:
    """Fly a run until its last flight has ended, so that no wait is left out, and sum it up."""
    for _ in run.slices((), with_flights=False, is_live=False):
        pass
    scenario = run.scenario
    all_flights = _with_air_delay(run)
    # Free flights that pass high above an airport would only thin out its means.
    flights = all_flights.filter(~_IS_FREE) if scenario.airspace.routes else all_flights
    losses = summarise_separation(run.read_table("separation"))
    records = run.records()
    totals = _flight_totals(flights) | _movements(flights, scenario)
    totals |= {
        "runs": 1,
        "hours": scenario.duration_h,
        "free_flights_left_out": len(all_flights) - len(flights),
        "enroute_flights": all_flights.select(_IS_ENROUTE.sum()).item(),
        "enroute_delay_s": all_flights.select(_ALL_WAITS_S.filter(_IS_ENROUTE).sum()).item(),
        "separation_losses": len(losses["separation_losses"]),
        "controlled_separation_losses": losses["controlled_separation_losses"],
        "plug_in_clearances": sum(record.get("clearances", 0) for record in records),
    }
    return {
        "seed": scenario.seed,
        "totals": {name: round(total, 3) for name, total in totals.items()},
        "by_hour": _delay_by_hour(flights, scenario),
        "flights_hash": hash_bytes(all_flights.write_csv().encode()),
        "errors": {label: error for each in records for label, error in each["errors"].items()},
    }


def _with_air_delay(run: ControlledRun) -> pl.DataFrame:
    """An arrival's delay in the air is in its table. An en-route flight's is its detour."""
    flights = run.read_table("flights")
    detours_s = np.zeros(len(flights))
    has_clearances = any(record.get("clearances") for record in run.records())
    if has_clearances and not flights.select(_LANDS.all()).item():
        detours_s = run.control_counts()["extra_s"]
    air_delay_s = pl.when(_LANDS).then(pl.col("delay_s")).otherwise(pl.Series(detours_s))
    return flights.with_columns(air_delay_s=air_delay_s.fill_null(0))


def _flight_totals(flights: pl.DataFrame) -> dict[str, float]:
    before_landing_s = pl.col("outside_wait_s") + pl.col("air_delay_s")
    totals = flights.select(
        flights=pl.len(),
        arrivals=_LANDS.sum(),
        departures=_TAKES_OFF.sum(),
        delay_s=_ALL_WAITS_S.sum(),
        outside_wait_s=pl.col("outside_wait_s").sum(),
        air_delay_s=pl.col("air_delay_s").sum(),
        runway_wait_s=pl.col("runway_wait_s").sum(),
        arrival_delay_s=before_landing_s.filter(_LANDS).sum(),
        long_delays=(_ALL_WAITS_S > _LONG_DELAY_S).sum(),
        holding_s=pl.col("holding_s").cast(pl.Float64).sum(),
        held_arrivals=(pl.col("holding_s") > 0).sum(),
        go_arounds=pl.col("go_arounds").sum(),
        fuel_kg=pl.col("fuel_kg").cast(pl.Float64).sum(),
        co2_kg=pl.col("co2_kg").cast(pl.Float64).sum(),
    )
    return totals.row(0, named=True)


def _movements(flights: pl.DataFrame, scenario: Scenario) -> dict[str, float]:
    """Those that come after the demand has ended are left out, or no runway would ever be full."""
    times = pl.concat([flights["landing_time"], flights["takeoff_time"]]).drop_nulls()
    times_s = np.sort(times.dt.epoch("ms").to_numpy() / 1000)
    end = scenario.start + timedelta(hours=scenario.duration_h)
    in_next_hour = np.searchsorted(times_s, times_s + HOUR) - np.arange(len(times_s))
    return {
        "movements": int(np.count_nonzero(times_s < end.timestamp())),
        "peak_movements": int(in_next_hour.max(initial=0)),
    }


def _delay_by_hour(flights: pl.DataFrame, scenario: Scenario) -> dict[str, list[float]]:
    """The flights that were due to start in each local hour of the day, and their summed delay."""
    clock = Clock(scenario)
    started_s = pl.col("start_time").dt.epoch("ms") / 1000 - clock.epoch_unix_s
    due_s = started_s - pl.col("outside_wait_s") - pl.col("runway_wait_s")
    due_s = due_s.clip(clock.start_s, clock.end_s - 1)
    hours = flights.select((due_s - clock.midnight_s) // HOUR % 24).to_series().cast(pl.Int64)
    delays_s = flights.select(_ALL_WAITS_S).to_series()
    return {
        "flights": np.bincount(hours, minlength=24).tolist(),
        "delay_s": np.bincount(hours, delays_s, minlength=24).round().tolist(),
    }
