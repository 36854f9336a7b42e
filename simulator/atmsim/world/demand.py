"""The demand table: one row a flight, generated from flows or supplied, in order of time."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from atmsim import noise
from atmsim.compiled import Array
from atmsim.scenario import Scenario
from atmsim.scenario.traffic import SuppliedFlight
from atmsim.units import DAY, HOUR, MINUTE
from atmsim.world.clock import Clock
from atmsim.world.free_demand import free_flights
from atmsim.world.kernels.records import FREE_START
from atmsim.world.levels import sector_levels_m

NO_STREAM = ""  # That of a free flight.

_MOST_AN_HOUR = 2**20
_log = logging.getLogger("atmsim")


class Choice(IntEnum):
    """What a flight's key decides. Each is a counter of its random stream CHOICE."""

    TIME = 0
    STREAM = 1
    AIRLINE = 2
    TYPE = 3
    ROUTE = 4
    LEVEL = 5
    SHORTCUT = 6
    SHORTCUT_OFFER = 7
    DOGLEG = 8
    SIDE = 9
    REACTION = 10
    DISTURBANCE = 11
    DESCENDING = 12
    STEPPED = 13
    STEP_SIZE = 14
    APEX = 15
    VECTORING = 16
    """This and the next five."""


@dataclass(frozen=True)
class DemandTable:
    """Columns with a row for each flight of a run."""

    keys: Array
    """Of each flight's random numbers."""
    times_s: Array
    streams: list[str]
    airlines: list[str]
    typecodes: list[str]
    callsigns: list[str | None]
    supplied: list[SuppliedFlight | None]
    free_starts: Array
    """A FREE_START record for each of the free flights only."""

    def draws(self, choice: Choice) -> Array:
        """Each flight's uniform random number for one choice."""
        return noise.uniforms(self.keys, noise.CHOICE, choice)


@dataclass
class _Rows:
    """The flights as they are gathered, before they are sorted."""

    keys: list[int] = field(default_factory=list)
    times_s: list[float] = field(default_factory=list)
    streams: list[str] = field(default_factory=list)
    callsigns: list[str | None] = field(default_factory=list)
    supplied: list[SuppliedFlight | None] = field(default_factory=list)

    def add_generated(
        self, keys: Array, times_s: Array, streams: list[str], callsigns: list[str | None]
    ) -> None:
        self.keys += keys.tolist()
        self.times_s += times_s.tolist()
        self.streams += streams
        self.callsigns += callsigns
        self.supplied += [None] * len(keys)


def demand_table(scenario: Scenario, clock: Clock) -> DemandTable:
    """All flights of a scenario: those of its flows, the supplied ones and the free ones."""
    rows = _Rows()
    for name, flow in scenario.demand.flows.items():
        keys, times_s = _generate(scenario, clock, name, flow.per_hour, flow.punctuality_sd_min)
        streams = pick_names(flow.stream_shares, keys, Choice.STREAM)
        rows.add_generated(keys, times_s, streams, [None] * len(keys))
    _add_supplied(rows, scenario, clock)
    routed_count = len(rows.keys)
    free_starts = _add_free(rows, scenario, clock)

    order = np.argsort(rows.times_s, kind="stable")
    is_free = order >= routed_count
    free_starts = free_starts[order[is_free] - routed_count]
    free_starts["flight"] = np.flatnonzero(is_free)
    keys = np.array(rows.keys, np.uint64)[order]
    supplied = [rows.supplied[row] for row in order]
    airlines = pick_names(scenario.fleet.airline_shares, keys, Choice.AIRLINE)
    typecodes = pick_names(scenario.fleet.type_shares, keys, Choice.TYPE)
    for index, given in enumerate(supplied):
        if given:
            airlines[index] = given.airline or _airline_of(given.callsign) or airlines[index]
            typecodes[index] = given.typecode or typecodes[index]
    return DemandTable(
        keys=keys,
        times_s=np.array(rows.times_s)[order],
        streams=[rows.streams[row] for row in order],
        airlines=airlines,
        typecodes=typecodes,
        callsigns=[rows.callsigns[row] for row in order],
        supplied=supplied,
        free_starts=free_starts,
    )


def _add_supplied(rows: _Rows, scenario: Scenario, clock: Clock) -> None:
    repeats = Counter[str]()
    for given in scenario.demand.flights:
        if clock.at(given.time) < clock.end_s:
            # The key comes from the row's content, so that other rows may come and go.
            content = repr((given.time.timestamp(), given.stream, given.callsign))
            repeats[content] += 1
            rows.keys.append(int(noise.key_of(scenario.seed, content, str(repeats[content]))))
            rows.times_s.append(clock.at(given.time))
            rows.streams.append(given.stream)
            rows.callsigns.append(given.callsign)
            rows.supplied.append(given)
    left_out = len(scenario.demand.flights) - repeats.total()
    if left_out:
        _log.warning(
            "%d supplied flights come after the run's duration and are not flown", left_out
        )


def _add_free(rows: _Rows, scenario: Scenario, clock: Clock) -> Array:
    """Add the free flights, and return their FREE_START records."""
    sector = scenario.free_flight
    if not sector:
        return np.zeros(0, FREE_START)
    entries = _generate(scenario, clock, "free entries", [sector.per_hour])
    encounters = _generate(scenario, clock, "free encounters", [sector.encounters_per_hour])
    levels_m = sector_levels_m(scenario.airspace, sector)
    free = free_flights(scenario, sector, levels_m, clock.start_s, entries, encounters)
    times_s = free.starts["start_s"].astype(float)
    rows.add_generated(free.keys, times_s, [NO_STREAM] * len(times_s), free.callsigns)
    return free.starts


def _airline_of(callsign: str | None) -> str | None:
    if callsign and callsign[:3].isalpha() and callsign[3:4].isdigit():
        return callsign[:3]
    return None


def _generate(
    scenario: Scenario,
    clock: Clock,
    name: str,
    per_hour: list[float],
    punctuality_sd_min: float = 0,
) -> tuple[Array, Array]:
    """The keys and times of a flow's flights.

    Each hour or quarter gets its expected flights, rounded at random, at random times.
    """
    flow_key = noise.key_of(scenario.seed, "flow", name)
    periods_a_day = max(len(per_hour), 24)
    period_s = DAY // periods_a_day
    first_period = (clock.start_s - clock.midnight_s) // period_s
    periods = np.arange(first_period, (clock.end_s - clock.midnight_s) / period_s).astype(np.int64)
    days_key = noise.key_of(scenario.seed, "days")
    day_normals = noise.normals(days_key, noise.TRAIT, periods // periods_a_day)[0]
    rates = np.resize(per_hour, periods_a_day)[periods % periods_a_day]
    expected = rates * scenario.demand.scale * (period_s / HOUR)
    expected *= np.maximum(1 + scenario.demand.day_to_day_sd * day_normals, 0)
    counts = (expected + noise.uniforms(flow_key, noise.CHOICE, periods)).astype(np.int64)

    period = np.repeat(periods, counts)
    place_in_period = np.arange(len(period)) - np.repeat(np.cumsum(counts) - counts, counts)
    keys = noise.draws(flow_key, noise.CHILD, period * _MOST_AN_HOUR + place_in_period)
    share_of_period = noise.uniforms(keys, noise.CHOICE, Choice.TIME)
    times_s: Array = clock.midnight_s + (period + share_of_period) * period_s
    in_run = (times_s >= clock.start_s) & (times_s < clock.end_s)
    keys = keys[in_run]
    times_s = times_s[in_run]
    if punctuality_sd_min:
        times_s = times_s + MINUTE * punctuality_sd_min * noise.normals(keys, noise.TRAIT, 3)[0]
        # A time that would leave the run at either end is reflected there.
        length_s = clock.end_s - clock.start_s
        times_s = clock.end_s - abs((times_s - clock.start_s) % (2 * length_s) - length_s)
    return keys, times_s


def pick_names(shares: Mapping[str, float], keys: Array, choice: Choice) -> list[str]:
    """One of the names for each key, by their shares."""
    names = sorted(shares)  # The order in the file does not matter.
    edges = np.cumsum([shares[name] for name in names])
    draws = noise.uniforms(keys, noise.CHOICE, choice) * edges[-1]
    return [names[index] for index in np.searchsorted(edges, draws, side="right")]
