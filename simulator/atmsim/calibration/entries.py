"""Fly a dataset's real entries, with its runway direction and wind but not its landing times."""

import math
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl

from atmsim import noise
from atmsim.calibration.log import arrival_log, located, places_m
from atmsim.calibration.runway_use import in_use
from atmsim.calibration.wind import Wind, airspeeds_mps, estimated_wind
from atmsim.datasets.replay import Dataset
from atmsim.errors import InputError
from atmsim.scenario import LoadedScenario, Scenario
from atmsim.scenario.operation import RunwayChange
from atmsim.scenario.traffic import SuppliedFlight
from atmsim.units import HOUR, KM, KT
from atmsim.world import waypoints
from atmsim.world.chart import Chart

_FARTHEST_ENTRY_M = 100 * KM
_LOWEST_ENTRY_M = 900.0  # Above the field. A lower one is a fault of the record.


def with_real_demand(
    loaded: LoadedScenario, dataset: Dataset, changed: Collection[str]
) -> LoadedScenario:
    """A `start` or a `duration_h` among the `changed` keys picks a part of the dataset."""
    scenario = loaded.scenario
    log = located(arrival_log(dataset, scenario.airspace.frame()), dataset)
    wind = estimated_wind(log, scenario.airspace.ground_m())
    start_s = scenario.start.timestamp() if "start" in changed else log["entry_s"][0] // HOUR * HOUR
    end_s = start_s + scenario.duration_h * HOUR if "duration_h" in changed else math.inf
    if (log := log.filter(pl.col("entry_s").is_between(start_s, end_s, "left"))).is_empty():
        raise InputError(f"--demand: {dataset.folder} has no entry in the time that was asked for")
    duration_h = (
        scenario.duration_h if end_s < math.inf else (log["entry_s"][-1] - start_s) // HOUR + 1
    )
    span = {
        "start": datetime.fromtimestamp(start_s, scenario.start.tzinfo),
        "duration_h": duration_h,
    }
    return loaded.unchecked(**dict(flying(scenario, log, wind)) | span)


def flying(scenario: Scenario, log: pl.DataFrame, wind: Wind) -> Scenario:
    """`demand.scale` under 1 leaves out some of the entries; over 1 it adds generated ones."""
    demand, streams = scenario.demand, _nearest_streams(scenario, log)
    arriving = {route.stream for route in scenario.airspace.routes.values() if route.lands}
    flows = {
        name: flow.model_copy(
            update={
                "per_hour": [each * max(1 - 1 / (demand.scale or 1), 0) for each in flow.per_hour]
            }
        )
        if arriving & flow.stream_shares.keys()
        else flow
        for name, flow in demand.flows.items()
    }
    if demand.scale > 1 and not any(
        arriving & flow.stream_shares.keys() for flow in flows.values()
    ):
        raise InputError(
            "--demand: the scenario generates no arrivals, so demand.scale cannot add any"
        )
    rows = supplied(log, streams, wind, scenario.fleet.type_shares)
    is_kept = (
        noise.uniforms(noise.key_of(scenario.seed, "kept"), noise.CHOICE, np.arange(len(rows)))
        < demand.scale
    )
    configurations = {
        name: each.land
        for name, each in scenario.airspace.configurations.items()
        if name in scenario.configurations_in_use()
    }
    used = in_use(log["runway"], configurations)
    changes = [
        RunwayChange(
            time=datetime.fromtimestamp(log["entry_s"][row] - 60, UTC), configuration=used[row]
        )
        for row in used.ne_missing(used.shift()).arg_true()
    ]
    lowest_m = _LOWEST_ENTRY_M + scenario.airspace.ground_m()
    kept = [
        row.on_route() if row.level_m is not None and row.level_m < lowest_m else row
        for row, keeps in zip(rows, is_kept, strict=True)
        if keeps
    ]
    return during(scenario, log, wind).with_values(
        demand={"flows": flows, "flights": kept, "route_if_unflyable": True},
        runway_use={"changes": changes},
    )


def during(scenario: Scenario, log: pl.DataFrame, wind: Wind) -> Scenario:
    """The scenario over the hours of these entries, in their wind."""
    start_s = log["entry_s"][0] // HOUR * HOUR
    return scenario.with_values(
        start=datetime.fromtimestamp(start_s, scenario.start.tzinfo),
        duration_h=(log["entry_s"][-1] - start_s) // HOUR + 1,
        weather={"observed": wind.observed()} if wind.velocity_mps.any() else {},
    )


def supplied(
    log: pl.DataFrame, streams: list[str], wind: Wind, types: Mapping[str, float]
) -> list[SuppliedFlight]:
    speeds_kt = np.clip(airspeeds_mps(log, wind) / KT, 170, 340)
    rows: list[dict[str, Any]] = log.to_dicts()
    return [
        SuppliedFlight(
            time=datetime.fromtimestamp(row["entry_s"], UTC),
            stream=stream,
            callsign=row["callsign"] and row["callsign"][:64],
            typecode=row["typecode"] if row["typecode"] in types else None,
            level_m=row["altitude_m"] and round(min(max(row["altitude_m"], 0), 12_000)),
            speed_kt=None if np.isnan(speed_kt) else round(speed_kt),
            latitude_deg=row["latitude"],
            longitude_deg=row["longitude"],
        )
        for row, stream, speed_kt in zip(rows, streams, speeds_kt, strict=True)
    ]


def _nearest_streams(scenario: Scenario, log: pl.DataFrame) -> list[str]:
    routes = [
        each
        for each in Chart(scenario).routes_in_use()
        if each.spec.lands and not each.spec.departs
    ]
    if not routes:
        raise InputError("--demand: the scenario has no arrival route for the entries to join")
    entries = [each.variants[0][waypoints.entry_index(each.variants[0])] for each in routes]
    away_m = abs(
        places_m(log)[:, None] - np.array([each["y_m"] + 1j * each["x_m"] for each in entries])
    )
    if not (usual_m := np.median(away_m.min(axis=1))) < _FARTHEST_ENTRY_M:
        raise InputError(
            f"--demand: its entries lie {usual_m / KM:,.0f} km from the scenario's; "
            "is it of another airport?"
        )
    return [routes[each].spec.stream for each in away_m.argmin(axis=1)]
