"""The demand table: one row a flight, generated from flows or supplied, in order of time."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from atmsim.compiled import Array
from atmsim.scenario import Scenario
from atmsim.scenario.traffic import Flow, SuppliedFlight
from atmsim.units import HOUR
from atmsim.world.clock import Clock
from atmsim.world.kernels import noise

# What a flight's key decides, as counters of its CHOICE stream.
(
    MINUTE, STREAM, AIRLINE, TYPE, ROUTE, LEVEL, SHORTCUT, SHORTCUT_OFFER, DOGLEG, SIDE, REACTION,
) = range(11)  # fmt: skip
_MOST_AN_HOUR = 2**20
_log = logging.getLogger("atmsim")


@dataclass(frozen=True)
class DemandTable:
    keys: Array
    times_s: Array
    streams: list[str]
    airlines: list[str]
    typecodes: list[str]
    supplied: list[SuppliedFlight | None]


def demand_table(scenario: Scenario, clock: Clock) -> DemandTable:
    keys, times_s, streams = [], [], []
    for name, flow in scenario.demand.flows.items():
        flow_keys, flow_times_s = _generate(scenario, clock, name, flow)
        keys += flow_keys.tolist()
        times_s += flow_times_s.tolist()
        streams += _pick(flow.stream_shares, flow_keys, STREAM)
    supplied: list[SuppliedFlight | None] = [None] * len(keys)
    repeats = Counter[str]()
    for row in scenario.demand.flights:
        if clock.at(row.time) < clock.end_s:
            # The key comes from the row's content, so that other rows may come and go.
            content = repr((row.time.timestamp(), row.stream, row.callsign))
            repeats[content] += 1
            keys.append(int(noise.key_of(scenario.seed, content, str(repeats[content]))))
            times_s.append(clock.at(row.time))
            streams.append(row.stream)
            supplied.append(row)

    if left_out := len(scenario.demand.flights) - repeats.total():
        _log.warning(
            "%d supplied flights come after the run's duration and are not flown", left_out
        )

    key_array = np.array(keys, np.uint64)
    order = np.lexsort((key_array, times_s))
    key_array, supplied = key_array[order], [supplied[index] for index in order]
    airlines = _pick(scenario.fleet.airline_shares, key_array, AIRLINE)
    typecodes = _pick(scenario.fleet.type_shares, key_array, TYPE)
    for index, given in enumerate(supplied):
        if given:
            airlines[index] = given.airline or _airline_of(given.callsign) or airlines[index]
            typecodes[index] = given.typecode or typecodes[index]
    streams = [streams[index] for index in order]
    return DemandTable(key_array, np.array(times_s)[order], streams, airlines, typecodes, supplied)


def _airline_of(callsign: str | None) -> str | None:
    return callsign[:3] if callsign and callsign[:3].isalpha() and callsign[3:4].isdigit() else None


def _generate(scenario: Scenario, clock: Clock, name: str, flow: Flow) -> tuple[Array, Array]:
    """Each local hour gets its expected number of flights, rounded at random, at random times."""
    demand, flow_key = scenario.demand, noise.key_of(scenario.seed, "flow", name)
    hours = np.arange(
        (clock.start_s - clock.midnight_s) // HOUR, (clock.end_s - clock.midnight_s) / HOUR
    ).astype(np.int64)
    days = noise.normals(noise.key_of(scenario.seed, "days"), noise.TRAIT, hours // 24)[0]
    expected = np.resize(flow.per_hour, 24)[hours % 24] * demand.scale
    expected *= np.maximum(1 + demand.day_to_day_sd * days, 0)
    counts = (expected + noise.uniforms(flow_key, noise.CHOICE, hours)).astype(np.int64)
    hour = np.repeat(hours, counts)
    place_in_hour = np.arange(len(hour)) - np.repeat(np.cumsum(counts) - counts, counts)
    keys = noise.draws(flow_key, noise.CHILD, hour * _MOST_AN_HOUR + place_in_hour)
    times_s = clock.midnight_s + (hour + noise.uniforms(keys, noise.CHOICE, MINUTE)) * HOUR
    in_run = (times_s >= clock.start_s) & (times_s < clock.end_s)
    return keys[in_run], times_s[in_run]


def _pick(shares: Mapping[str, float], keys: Array, choice: int) -> list[str]:
    names = sorted(shares)  # The order in the file does not matter.
    edges = np.cumsum([shares[name] for name in names])
    draws = noise.uniforms(keys, noise.CHOICE, choice) * edges[-1]
    return [names[index] for index in np.searchsorted(edges, draws, side="right")]
