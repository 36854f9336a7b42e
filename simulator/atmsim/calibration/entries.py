"""Make a scenario fly a dataset's entries, in its wind and on its runways (`--demand`).

The dataset's landing times are never used, so the simulated ones can be compared with them.
"""

import math
from collections.abc import Collection, Mapping
from datetime import UTC, datetime

import numpy as np
import polars as pl

from atmsim import noise
from atmsim.calibration.arrival_log import positions_m, read_arrival_log
from atmsim.calibration.fixes import place_entries
from atmsim.calibration.runway_use import configuration_by_flight
from atmsim.calibration.wind import HourlyWind, entry_airspeeds_mps, estimate_wind
from atmsim.datasets.replay import Dataset
from atmsim.errors import InputError
from atmsim.scenario import LoadedScenario, Scenario
from atmsim.scenario.operation import RunwayChange
from atmsim.scenario.traffic import Flow, SuppliedFlight
from atmsim.units import HOUR, KM, KT, MINUTE
from atmsim.world import waypoints
from atmsim.world.airspace import Airspace

_FARTHEST_ENTRY_M = 100 * KM
_LOWEST_ENTRY_M = 900.0  # Above the field. A lower one is a fault of the record.
_HIGHEST_ENTRY_M = 12_000
_HOW_TO_PLACE_A_FIX = "--set 'airspace.fixes.{name}={{latitude_deg: LAT, longitude_deg: LON}}'"


def with_real_demand(
    loaded: LoadedScenario, dataset: Dataset, changed: Collection[str]
) -> LoadedScenario:
    """The scenario with the dataset's entries in place of its generated arrivals.

    `changed` are the keys that the user set. `start` and `duration_h` pick a part of the dataset.
    """
    scenario = loaded.scenario
    airspace = scenario.airspace
    log = read_arrival_log(dataset)
    log = place_entries(log, dataset, airspace.frame(), airspace.fixes, _HOW_TO_PLACE_A_FIX)
    wind = estimate_wind(log, airspace.ground_m())

    start_s = log["entry_s"][0] // HOUR * HOUR
    if "start" in changed:
        start_s = scenario.start.timestamp()
    end_s = math.inf
    if "duration_h" in changed:
        end_s = start_s + scenario.duration_h * HOUR
    log = log.filter(pl.col("entry_s").is_between(start_s, end_s, "left"))
    if log.is_empty():
        raise InputError(f"--demand: {dataset.folder} has no entry in the time that was asked for")

    values = dict(with_entries(scenario, log, wind))
    values["start"] = datetime.fromtimestamp(start_s, scenario.start.tzinfo)
    if "duration_h" in changed:
        values["duration_h"] = scenario.duration_h
    else:
        values["duration_h"] = (log["entry_s"][-1] - start_s) // HOUR + 1
    return loaded.unchecked(**values)


def with_entries(scenario: Scenario, log: pl.DataFrame, wind: HourlyWind) -> Scenario:
    """The scenario with the log's entries as its arrivals, and the log's runway changes.

    A `demand.scale` under 1 leaves out some of the entries. Over 1, it adds generated ones.
    """
    streams = _nearest_streams(scenario, log)
    flows = _remaining_flows(scenario)
    entries = supplied_flights(log, streams, wind, scenario.fleet.type_shares)
    key = noise.key_of(scenario.seed, "kept")
    draws = noise.uniforms(key, noise.CHOICE, np.arange(len(entries)))
    lowest_m = _LOWEST_ENTRY_M + scenario.airspace.ground_m()
    flights = []
    for flight, draw in zip(entries, draws, strict=True):
        if draw < scenario.demand.scale:
            is_too_low = flight.level_m is not None and flight.level_m < lowest_m
            flights.append(flight.on_route() if is_too_low else flight)
    return with_period_and_wind(scenario, log, wind).with_values(
        demand={"flows": flows, "flights": flights, "route_if_unflyable": True},
        runway_use={"changes": _runway_changes(scenario, log)},
    )


def with_period_and_wind(scenario: Scenario, log: pl.DataFrame, wind: HourlyWind) -> Scenario:
    """The scenario moved to the hours of the log's entries, with their wind unless that is calm."""
    start_s = log["entry_s"][0] // HOUR * HOUR
    return scenario.with_values(
        start=datetime.fromtimestamp(start_s, scenario.start.tzinfo),
        duration_h=(log["entry_s"][-1] - start_s) // HOUR + 1,
        weather={"observed": wind.observations()} if wind.velocity_mps.any() else {},
    )


def supplied_flights(
    log: pl.DataFrame, streams: list[str], wind: HourlyWind, type_shares: Mapping[str, float]
) -> list[SuppliedFlight]:
    """The log's entries as rows of `demand.flights`.

    A type outside the fleet is left to chance. One that is known only by its fix enters where its
    stream does.
    """
    speeds_kt = np.clip(entry_airspeeds_mps(log, wind) / KT, 170, 340)
    flights = []
    for row, stream, speed_kt in zip(log.to_dicts(), streams, speeds_kt, strict=True):
        callsign = row["callsign"]
        level_m = row["altitude_m"]
        if level_m is not None:
            level_m = round(min(max(level_m, 0), _HIGHEST_ENTRY_M))
        flight = SuppliedFlight(
            time=datetime.fromtimestamp(row["entry_s"], UTC),
            stream=stream,
            callsign=None if callsign is None else callsign[:64],
            typecode=row["typecode"] if row["typecode"] in type_shares else None,
            level_m=level_m,
            speed_kt=None if np.isnan(speed_kt) else round(speed_kt),
            latitude_deg=row["latitude"] if row["has_own_position"] else None,
            longitude_deg=row["longitude"] if row["has_own_position"] else None,
        )
        flights.append(flight)
    return flights


def _remaining_flows(scenario: Scenario) -> dict[str, Flow]:
    """The generated flows, with arrivals cut to what `demand.scale` adds to the real ones."""
    scale = scenario.demand.scale
    added_share = 1 - 1 / scale if scale > 1 else 0
    arrival_streams = {route.stream for route in scenario.airspace.routes.values() if route.lands}
    flows = dict(scenario.demand.flows)
    arrival_flows = [name for name in flows if arrival_streams & flows[name].stream_shares.keys()]
    if scale > 1 and not arrival_flows:
        raise InputError(
            "--demand: the scenario generates no arrivals, so demand.scale cannot add any"
        )
    for name in arrival_flows:
        per_hour = [rate * added_share for rate in flows[name].per_hour]
        flows[name] = flows[name].model_copy(update={"per_hour": per_hour})
    return flows


def _runway_changes(scenario: Scenario, log: pl.DataFrame) -> list[RunwayChange]:
    """A change of configuration a minute before the first arrival that used each new one."""
    landing_runways = {
        name: configuration.land
        for name, configuration in scenario.airspace.configurations.items()
        if name in scenario.configurations_in_use()
    }
    used = configuration_by_flight(log["runway"], landing_runways)
    changes = []
    for row in used.ne_missing(used.shift()).arg_true():
        time = datetime.fromtimestamp(log["entry_s"][row] - MINUTE, UTC)
        changes.append(RunwayChange(time=time, configuration=used[row]))
    return changes


def _nearest_streams(scenario: Scenario, log: pl.DataFrame) -> list[str]:
    """For each arrival, the stream of the scenario's route whose entry is nearest to its own."""
    streams = []
    route_entries_m = []
    for route in Airspace(scenario).routes_in_use():
        if route.spec.lands and not route.spec.departs:
            points = route.variants[0]
            entry = points[waypoints.entry_index(points)]
            streams.append(route.spec.stream)
            route_entries_m.append(entry["y_m"] + 1j * entry["x_m"])
    if not streams:
        raise InputError("--demand: the scenario has no arrival route for the entries to join")
    distances_m = abs(positions_m(log)[:, None] - np.array(route_entries_m))
    median_m = np.median(distances_m.min(axis=1))
    if not median_m < _FARTHEST_ENTRY_M:
        raise InputError(
            f"--demand: its entries lie {median_m / KM:,.0f} km from the scenario's; "
            "is it of another airport?"
        )
    return [streams[nearest] for nearest in distances_m.argmin(axis=1)]
