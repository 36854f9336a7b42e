"""The demand table: one row a flight, generated from flows or supplied, in order of time."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from atmsim import noise
from atmsim.compiled import Array
from atmsim.scenario import Scenario
from atmsim.scenario.traffic import SuppliedFlight
from atmsim.units import DAY, HOUR
from atmsim.world.clock import Clock
from atmsim.world.free_demand import free_flights
from atmsim.world.kernels.records import COURSE

# What a flight's key decides, as counters of its CHOICE stream.
(
    MINUTE, STREAM, AIRLINE, TYPE, ROUTE, LEVEL, SHORTCUT, SHORTCUT_OFFER, DOGLEG, SIDE, REACTION,
    DISTURBANCE,
) = range(12)  # fmt: skip
FREE = ""  # The stream of a free flight.
_MOST_AN_HOUR = 2**20
_log = logging.getLogger("atmsim")


@dataclass(frozen=True)
class DemandTable:
    keys: Array
    times_s: Array
    streams: list[str]
    airlines: list[str]
    typecodes: list[str]
    callsigns: list[str | None]
    supplied: list[SuppliedFlight | None]
    courses: Array
    """A COURSE record for each flight, which is used if its stream is FREE."""


def demand_table(scenario: Scenario, clock: Clock) -> DemandTable:
    keys, times_s, streams = [], [], []
    for name, flow in scenario.demand.flows.items():
        flow_keys, flow_times_s = _generate(
            scenario, clock, name, flow.per_hour, flow.punctuality_sd_min
        )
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

    callsigns, courses = [row and row.callsign for row in supplied], np.zeros(len(keys), COURSE)
    if spec := scenario.free_flight:
        entries = _generate(scenario, clock, "free entries", [spec.per_hour])
        encounters = _generate(scenario, clock, "free encounters", [spec.encounters_per_hour])
        free = free_flights(spec, scenario.seed, clock.start_s, entries, encounters)
        keys = keys + free.keys.tolist()
        times_s = times_s + free.times_s.tolist()
        callsigns = callsigns + free.callsigns
        streams, supplied = streams + [FREE] * len(free.keys), supplied + [None] * len(free.keys)
        courses = np.concatenate([courses, free.courses], dtype=COURSE)

    order = np.argsort(times_s, kind="stable")
    key_array = np.array(keys, np.uint64)[order]
    airlines = _pick(scenario.fleet.airline_shares, key_array, AIRLINE)
    typecodes = _pick(scenario.fleet.type_shares, key_array, TYPE)
    for index, given in enumerate(supplied[row] for row in order):
        if given:
            airlines[index] = given.airline or _airline_of(given.callsign) or airlines[index]
            typecodes[index] = given.typecode or typecodes[index]
    return DemandTable(
        key_array,
        np.array(times_s)[order],
        [streams[row] for row in order],
        airlines,
        typecodes,
        [callsigns[row] for row in order],
        [supplied[row] for row in order],
        courses[order],
    )


def _airline_of(callsign: str | None) -> str | None:
    return callsign[:3] if callsign and callsign[:3].isalpha() and callsign[3:4].isdigit() else None


def _generate(
    scenario: Scenario,
    clock: Clock,
    name: str,
    per_hour: list[float],
    punctuality_sd_min: float = 0,
) -> tuple[Array, Array]:
    """Each hour or quarter gets its expected flights, rounded at random, at random times."""
    demand, flow_key = scenario.demand, noise.key_of(scenario.seed, "flow", name)
    parts_a_day = max(len(per_hour), 24)
    part_s = DAY // parts_a_day
    parts = np.arange(
        (clock.start_s - clock.midnight_s) // part_s, (clock.end_s - clock.midnight_s) / part_s
    ).astype(np.int64)
    days = noise.normals(noise.key_of(scenario.seed, "days"), noise.TRAIT, parts // parts_a_day)[0]
    expected = (
        np.resize(per_hour, parts_a_day)[parts % parts_a_day] * demand.scale * (part_s / HOUR)
    )
    expected *= np.maximum(1 + demand.day_to_day_sd * days, 0)
    counts = (expected + noise.uniforms(flow_key, noise.CHOICE, parts)).astype(np.int64)
    part = np.repeat(parts, counts)
    place_in_part = np.arange(len(part)) - np.repeat(np.cumsum(counts) - counts, counts)
    keys = noise.draws(flow_key, noise.CHILD, part * _MOST_AN_HOUR + place_in_part)
    times_s: Array = clock.midnight_s + (part + noise.uniforms(keys, noise.CHOICE, MINUTE)) * part_s
    in_run = (times_s >= clock.start_s) & (times_s < clock.end_s)
    keys, times_s = keys[in_run], times_s[in_run]
    if punctuality_sd_min:  # One that would leave the run at either end is turned back there.
        times_s = times_s + 60 * punctuality_sd_min * noise.normals(keys, noise.TRAIT, 3)[0]
        length_s = clock.end_s - clock.start_s
        times_s = clock.end_s - abs((times_s - clock.start_s) % (2 * length_s) - length_s)
    return keys, times_s


def _pick(shares: Mapping[str, float], keys: Array, choice: int) -> list[str]:
    names = sorted(shares)  # The order in the file does not matter.
    edges = np.cumsum([shares[name] for name in names])
    draws = noise.uniforms(keys, noise.CHOICE, choice) * edges[-1]
    return [names[index] for index in np.searchsorted(edges, draws, side="right")]
