"""Estimate the size of a run's tables from its scenario, to within about a third."""

from collections import defaultdict
from collections.abc import Collection
from statistics import fmean
from typing import NamedTuple

from atmsim.scenario import Scenario
from atmsim.units import HOUR, KT, MINUTE, NM
from atmsim.world import waypoints
from atmsim.world.airspace import Airspace

# Bytes a row, as measured on the bundled scenarios.
_BYTES = {
    "flights": 100, "clearances": 14, "truth": 47, "tracks": 34, "reports": 34, "recorder": 27,
    "encounters": 120,
    "samples/approach": 95, "samples/trajectory": 235, "samples/phase": 75, "samples/conflict": 120,
}  # fmt: skip
_BYTES_A_FILE = 4000
_CSV_OVER_PARQUET = 3.5
_CLEARANCES_A_FLIGHT = 8


class _ExpectedTraffic(NamedTuple):
    """The flights that a run is expected to have, and their seconds in the air."""

    flights: float
    seconds: float
    arrival_seconds: float = 0.0


def estimated_bytes(scenario: Scenario, tables: Collection[str], csv: bool) -> float:
    """The size of these tables for one run, with their CSV copies if they are to have them."""
    rows = _expected_rows(scenario)
    size = sum(rows.get(table, 0) * _BYTES.get(table, 0) + _BYTES_A_FILE for table in tables)
    return size * (1 + _CSV_OVER_PARQUET) if csv else size


def _expected_rows(scenario: Scenario) -> dict[str, float]:
    on_routes = _traffic_on_routes(scenario)
    free = _free_traffic(scenario)
    flights = on_routes.flights + free.flights
    seconds = on_routes.seconds + free.seconds
    pairs = scenario.encounters.pairs if scenario.encounters else 0
    at_once = seconds / (scenario.duration_h * HOUR)
    tasks = scenario.tasks
    return {
        "flights": flights,
        "clearances": _CLEARANCES_A_FLIGHT * flights,
        "truth": seconds,
        "tracks": seconds / scenario.sensors.period_s,
        "reports": seconds / scenario.sensors.period_s,
        "recorder": seconds,
        "encounters": pairs,
        "samples/approach": on_routes.arrival_seconds / tasks.approach.period_s,
        "samples/trajectory": seconds / tasks.trajectory.period_s,
        "samples/phase": seconds / tasks.phase.period_s,
        "samples/conflict": pairs + seconds / tasks.conflict.period_s * min(at_once / 10, 1),
    }


def _traffic_on_routes(scenario: Scenario) -> _ExpectedTraffic:
    counts = _flights_by_stream(scenario)
    route_by_stream = {route.spec.stream: route for route in Airspace(scenario).routes_in_use()}
    seconds = 0.0
    arrival_seconds = 0.0
    for stream, route in route_by_stream.items():
        speed_mps = 105 + max(route.spec.levels_m) / 100
        flight_s = waypoints.to_go_m(route.variants[0])[0] / speed_mps + 100
        seconds += counts[stream] * flight_s
        if route.kind == "arrival":
            arrival_seconds += counts[stream] * flight_s
    return _ExpectedTraffic(sum(counts.values()), seconds, arrival_seconds)


def _flights_by_stream(scenario: Scenario) -> defaultdict[str, float]:
    demand = scenario.demand
    counts: defaultdict[str, float] = defaultdict(float)
    for flow in demand.flows.values():
        flights = fmean(flow.per_hour) * scenario.duration_h * demand.scale
        for stream, share in flow.stream_shares.items():
            counts[stream] += flights * share / sum(flow.stream_shares.values())
    for flight in demand.flights:
        counts[flight.stream] += 1
    return counts


def _free_traffic(scenario: Scenario) -> _ExpectedTraffic:
    free = scenario.free_flight
    if not free:
        return _ExpectedTraffic(0, 0)
    per_hour = (free.per_hour + 2 * free.encounters_per_hour) * scenario.demand.scale
    flights = per_hour * scenario.duration_h + free.present + len(free.aircraft)
    if free.flight_min:
        return _ExpectedTraffic(flights, flights * free.flight_min * MINUTE)
    crossing_s = 0.8 * free.side_nm * NM / (fmean(free.true_speed_kt) * KT)
    return _ExpectedTraffic(flights, flights * crossing_s)
