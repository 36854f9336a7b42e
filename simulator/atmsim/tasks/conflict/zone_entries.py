"""Every entry into a protection zone, found from the truth of all pairs, asked about or not."""

from typing import NamedTuple

import numpy as np

from atmsim import noise
from atmsim.compiled import Array, kernel
from atmsim.geometry import Zone
from atmsim.scenario import Scenario
from atmsim.tasks.columns import Table, concat, select, take, take_or_missing
from atmsim.tasks.ground import Ground
from atmsim.tasks.track_store import TrackStore
from atmsim.units import FT

SAME_ENTRY_S = 60  # A pair that drifts in and out, or an alert that flickers, counts once.
_FLIGHT_BITS = 20
_TIME_BITS = 23
_MARGIN_SDS = 4  # A pair that stays this far outside the zone cannot touch it within a second.


def pair_keys(own: Array, other: Array) -> Array:
    """One integer for each pair of flight numbers, in either order."""
    keys: Array = (np.minimum(own, other) << _FLIGHT_BITS) + np.maximum(own, other)
    return keys


def timed_keys(pairs: Array, times_s: Array, base_s: float = 0) -> Array:
    """One integer that sorts by pair and then by time, for 97 days from `base_s`."""
    keys: Array = (pairs << _TIME_BITS) + (times_s - base_s).astype(np.int64) % 2**_TIME_BITS
    return keys


def has_no_route(store: TrackStore) -> Array:
    """For each flight in the store, whether it lacks a planned route."""
    lacks_route: Array = store.flights["planned_route"] == ""
    return lacks_route


class NewEntries(NamedTuple):
    """What one slice adds: each entry's two flights and time, and each flight's seconds aloft."""

    own: Array
    other: Array
    time_s: Array
    seconds_aloft: Array


_NOTHING_NEW = NewEntries(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0), np.zeros(0))


class ZoneEntries:
    """Follows the true positions, and remembers for `memory_s` when each pair was inside.

    Between two seconds a pair may touch the zone unseen. That is drawn by its chance under the
    motion's noise, which is a Brownian bridge.
    """

    def __init__(self, scenario: Scenario, zone: Zone, ground: Ground, memory_s: float) -> None:
        self._zone = zone
        self._ground = ground
        self._memory_s = memory_s + SAME_ENTRY_S
        self._above_m = scenario.tasks.conflict.above_ft * FT
        self._noise_key = noise.key_of(scenario.seed, "bridge")
        motion = scenario.motion
        guided = motion.along_m_per_sqrt_s, motion.across_m_per_sqrt_s, motion.vertical_m_per_sqrt_s
        free = scenario.free_flight.sigma.m_per_sqrt_s() if scenario.free_flight else guided
        self._guided_variance_m2 = _variance_in_a_second(*guided)
        self._free_variance_m2 = _variance_in_a_second(*free)
        self._last_second: Table = {}
        self._inside: Table = {}
        """A row for each second that a pair spends inside, sorted by pair and time."""
        self._base_s = 0.0
        self._new = _NOTHING_NEW

    def update(self, positions: Table, store: TrackStore) -> None:
        """Take in a slice's true positions, which are in order of time."""
        steps = self._steps(positions, store)
        flight_count = len(store.flights["number"])
        seconds_aloft = np.bincount(steps["flight_row"], steps["is_aloft"], flight_count)
        entries = self._remember(self._seconds_inside(steps, store), store)
        own, other = np.divmod(entries["pair"], 2**_FLIGHT_BITS)
        self._new = NewEntries(own, other, entries["entry_s"], seconds_aloft)

    def take_new(self) -> NewEntries:
        """What the last slice added. A second call gives nothing, so nothing is counted twice."""
        new = self._new
        self._new = _NOTHING_NEW._replace(seconds_aloft=np.zeros_like(new.seconds_aloft))
        return new

    def first_inside(self, own: Array, other: Array, times_s: Array) -> Table:
        """From each time on: `time_s` when the pair is next inside, and that visit's `entry_s`.

        Both are NaN if it stays outside. `entry_s` is also NaN if the pair appeared inside the
        zone, or was too low to ask about.
        """
        pairs = pair_keys(own, other)
        inside = self._inside
        keys = timed_keys(inside["pair"], inside["time_s"], self._base_s)
        rows = np.searchsorted(keys, timed_keys(pairs, times_s, self._base_s))
        is_found = np.append(inside["pair"], -1)[rows] == pairs
        return take_or_missing(select(inside, ("time_s", "entry_s")), np.where(is_found, rows, -1))

    def _steps(self, positions: Table, store: TrackStore) -> Table:
        """A row for each flight and each second that it flies, with its start and its travel."""
        rows = concat([self._last_second, positions])
        self._last_second = take(
            positions, np.flatnonzero(positions["time_s"] == store.until_s - 1)
        )
        flight_rows = store.flight_rows(rows["flight"])
        starts, start_m, travel_m = _whole_seconds(
            flight_rows,
            len(store.flights["number"]),
            rows["time_s"],
            (rows["x_m"], rows["y_m"], rows["altitude_m"]),
        )
        return {
            "time_s": rows["time_s"][starts],
            "flight_row": flight_rows[starts],
            "start_m": start_m,
            "travel_m": travel_m,
            "is_aloft": start_m[:, 2] > self._above_m,
        }

    def _seconds_inside(self, steps: Table, store: TrackStore) -> Table:
        zone = self._zone
        variances_m2 = np.stack([self._guided_variance_m2, self._free_variance_m2])
        margin = _MARGIN_SDS * zone.scaled(np.sqrt(2 * variances_m2)).max()
        start_m = steps["start_m"]
        own_rows, other_rows = self._ground.near_pairs(
            zone, steps["time_s"], start_m, steps["travel_m"], 1 + margin
        )
        own = take(steps, own_rows)
        other = take(steps, other_rows)

        flight_variance_m2 = variances_m2[has_no_route(store).astype(np.intp)]
        variance_m2 = (
            flight_variance_m2[own["flight_row"]] + flight_variance_m2[other["flight_row"]]
        )
        offset_m = self._ground.between(start_m, start_m, own_rows, other_rows)
        travel_m = self._ground.between(steps["travel_m"], start_m, own_rows, other_rows)
        chance = zone.touch_probability(offset_m, travel_m, variance_m2)

        numbers = store.flights["number"]
        pairs = pair_keys(numbers[own["flight_row"]], numbers[other["flight_row"]])
        pair_noise = noise.draws(self._noise_key, noise.CHILD, pairs)
        touches = noise.uniforms(pair_noise, noise.CHOICE, own["time_s"]) < chance
        can_be_entry = own["is_aloft"] & other["is_aloft"] & (zone.distance(offset_m) >= 1)
        entry_s = np.where(can_be_entry, own["time_s"], np.nan)
        return take({"pair": pairs, "time_s": own["time_s"], "entry_s": entry_s}, touches)

    def _remember(self, new: Table, store: TrackStore) -> Table:
        """Join new seconds inside to the visits so far. Return the first rows of new entries."""
        self._base_s = store.start_s - self._memory_s
        old = self._inside or take(new, slice(0))
        old = take(old, old["time_s"] >= self._base_s)
        rows = concat([old, new])
        order = np.argsort(timed_keys(rows["pair"], rows["time_s"], self._base_s))
        rows = take(rows, order)
        is_new = order >= len(old["pair"])

        begins_visit = _begins_run(rows["pair"], rows["time_s"], SAME_ENTRY_S)
        visits = np.cumsum(begins_visit) - 1
        rows["entry_s"] = rows["entry_s"][begins_visit][visits]
        self._inside = rows
        return take(rows, begins_visit & is_new & ~np.isnan(rows["entry_s"]))


class RepeatFilter:
    """Tells which keys have not been seen within the last `gap_s`. Calls come in order of time."""

    def __init__(self, gap_s: float) -> None:
        self._gap_s = gap_s
        self._keys: Array = np.zeros(0, np.int64)
        self._times_s: Array = np.zeros(0)

    def is_new(self, keys: Array, times_s: Array, among: Array) -> Array:
        """Only the rows in the mask `among` are looked at, or remembered."""
        known_count = len(self._keys)
        keys = np.append(self._keys, keys[among])
        times_s = np.append(self._times_s, times_s[among])
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        times_s = times_s[order]
        is_first = np.empty(len(keys), bool)
        is_first[order] = _begins_run(keys, times_s, self._gap_s)

        is_latest = np.diff(keys, append=-1) != 0
        is_kept = is_latest & (times_s >= times_s.max(initial=0) - self._gap_s)
        self._keys = keys[is_kept]
        self._times_s = times_s[is_kept]

        is_new = np.zeros(len(among), bool)
        is_new[among] = is_first[known_count:]
        return is_new


def _begins_run(keys: Array, times_s: Array, gap_s: float) -> Array:
    """For rows sorted by key and time: which have a new key, or come after a gap."""
    begins: Array = (np.diff(keys, prepend=-1) != 0) | (np.diff(times_s, prepend=0) > gap_s)
    return begins


def _variance_in_a_second(along_m: float, across_m: float, vertical_m: float) -> Array:
    """East, north and up. Along and across the track are averaged, so the track does not matter."""
    horizontal_m2 = (along_m**2 + across_m**2) / 2
    return np.array([horizontal_m2, horizontal_m2, vertical_m**2])


@kernel
def _whole_seconds(
    flights: Array, flight_count: int, times_s: Array, position_m: tuple[Array, Array, Array]
) -> tuple[Array, Array, Array]:
    """The rows whose flight's next row is a second later, their positions, and the travel to it.

    Recorded flights have gaps, and rows without an altitude.
    """
    following = np.empty(len(flights), np.int64)
    earliest = np.full(flight_count, -1)
    for row in range(len(flights) - 1, -1, -1):
        following[row] = earliest[flights[row]]
        earliest[flights[row]] = row

    x_m, y_m, altitude_m = position_m
    starts = np.empty(len(flights), np.int64)
    start_m = np.empty((len(flights), 3))
    travel_m = np.empty((len(flights), 3))
    found = 0
    for row in range(len(flights)):
        end = following[row]
        if end < 0 or times_s[end] - times_s[row] != 1:
            continue
        if np.isnan(altitude_m[row] + altitude_m[end]):
            continue
        starts[found] = row
        start_m[found, 0] = x_m[row]
        start_m[found, 1] = y_m[row]
        start_m[found, 2] = altitude_m[row]
        travel_m[found, 0] = x_m[end] - x_m[row]
        travel_m[found, 1] = y_m[end] - y_m[row]
        travel_m[found, 2] = altitude_m[end] - altitude_m[row]
        found += 1
    return starts[:found], start_m[:found], travel_m[:found]
