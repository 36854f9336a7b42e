"""Estimate the size of a run's tables from its scenario, to within about a third."""

from collections.abc import Collection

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
_CSV_OVER_PARQUET = 3.5
_CLEARANCES_A_FLIGHT = 8


def estimated_bytes(scenario: Scenario, tables: Collection[str], csv: bool) -> float:
    flights, seconds, arrival_seconds = _traffic(scenario)
    tasks, pairs = scenario.tasks, scenario.encounters.pairs if scenario.encounters else 0
    at_once = seconds / (scenario.duration_h * HOUR)
    rows = {
        "flights": flights,
        "clearances": _CLEARANCES_A_FLIGHT * flights,
        "truth": seconds,
        "tracks": seconds / scenario.sensors.period_s,
        "reports": seconds / scenario.sensors.period_s,
        "recorder": seconds,
        "encounters": pairs,
        "samples/approach": arrival_seconds / tasks.approach.period_s,
        "samples/trajectory": seconds / tasks.trajectory.period_s,
        "samples/phase": seconds / tasks.phase.period_s,
        "samples/conflict": pairs + seconds / tasks.conflict.period_s * min(at_once / 10, 1),
    }
    return sum(rows.get(table, 0) * _BYTES.get(table, 0) + 4000 for table in tables) * (
        1 + csv * _CSV_OVER_PARQUET
    )


def _traffic(scenario: Scenario) -> tuple[float, float, float]:
    """The expected flights, their seconds in the air, and the arrivals' part of those."""
    demand, counts = scenario.demand, dict[str, float]()
    for flow in demand.flows.values():
        total = sum(flow.per_hour) / len(flow.per_hour) * scenario.duration_h * demand.scale
        for stream, share in flow.stream_shares.items():
            counts[stream] = counts.get(stream, 0) + total * share / sum(
                flow.stream_shares.values()
            )
    for flight in demand.flights:
        counts[flight.stream] = counts.get(flight.stream, 0) + 1
    seconds = arrival_seconds = 0.0
    for route in {each.spec.stream: each for each in Airspace(scenario).routes_in_use()}.values():
        speed_mps = 105 + max(route.spec.levels_m) / 100
        flown_s = counts.get(route.spec.stream, 0) * (
            waypoints.to_go_m(route.variants[0])[0] / speed_mps + 100
        )
        seconds = seconds + flown_s
        arrival_seconds = arrival_seconds + flown_s * (route.kind == "arrival")
    flights = sum(counts.values())
    if free := scenario.free_flight:
        entering = (
            (free.per_hour + 2 * free.encounters_per_hour) * scenario.duration_h * demand.scale
        )
        count = entering + free.present + len(free.aircraft)
        crossing_s = 0.8 * free.side_nm * NM / (sum(free.true_speed_kt) / 2 * KT)
        flights = flights + count
        seconds = seconds + count * (free.flight_min * MINUTE if free.flight_min else crossing_s)
    return flights, seconds, arrival_seconds
