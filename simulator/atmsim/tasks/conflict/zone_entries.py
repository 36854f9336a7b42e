"""Every entry into a protection zone, found from the truth of all pairs, asked about or not."""

import numpy as np

from atmsim import noise
from atmsim.compiled import Array, kernel
from atmsim.geometry import Zone
from atmsim.geometry.screening import near_pairs
from atmsim.scenario import Scenario
from atmsim.tasks.columns import Table, concat, take
from atmsim.tasks.track_store import TrackStore
from atmsim.units import FT

SAME_EVENT_S = 60  # A pair that drifts in and out, or an alert that flickers, counts once.
_FLIGHT_BITS, _TIME_BITS = 20, 23


def pair_keys(own: Array, other: Array) -> Array:
    keys: Array = (np.minimum(own, other) << _FLIGHT_BITS) + np.maximum(own, other)
    return keys


def timed_keys(pairs: Array, times_s: Array, base_s: float = 0) -> Array:
    keys: Array = (pairs << _TIME_BITS) + (times_s - base_s).astype(np.int64) % 2**_TIME_BITS
    return keys


class ZoneEntries:
    def __init__(self, scenario: Scenario, zone: Zone, memory_s: float) -> None:
        self._zone, self._memory_s = zone, memory_s + SAME_EVENT_S
        self._above_m = scenario.tasks.conflict.above_ft * FT
        self._key = noise.key_of(scenario.seed, "bridge")
        motion = scenario.motion
        guided = motion.along_m_per_sqrt_s, motion.across_m_per_sqrt_s, motion.vertical_m_per_sqrt_s
        free = scenario.free_flight.sigma.m_per_sqrt_s() if scenario.free_flight else guided
        # A second's variance of a guided and of a free flight, with along and across averaged.
        self._variances = np.array([[(a**2 + c**2) / 2] * 2 + [v**2] for a, c, v in (guided, free)])
        self._last_second: Table = {}
        self._inside: Table = {}
        """A row for each second that a pair spends inside, sorted by pair and time."""
        self._base_s = 0.0
        self._entered: Array = np.zeros(0, np.int64)
        self._seconds_aloft: Array = np.zeros(0)

    def update(self, new: Table, store: TrackStore) -> None:
        """Take in true positions that are in order of time."""
        rows = concat([self._last_second, new])
        self._last_second = take(new, new["time_s"] == store.until_s - 1)
        places = store.flight_rows(rows["flight"])
        following = _following_rows(places, len(store.flights["number"]))
        position_m = np.stack([rows["x_m"], rows["y_m"], rows["altitude_m"]], axis=1)
        # Recorded flights have gaps.
        second_s = np.where(np.isnan(rows["altitude_m"]), np.nan, rows["time_s"])
        now = np.flatnonzero((following >= 0) & (second_s[following] - second_s == 1))
        start_m = position_m.take(now, axis=0)
        travel_m = position_m.take(following[now], axis=0) - start_m
        is_aloft = start_m[:, 2] > self._above_m
        self._seconds_aloft = np.bincount(places[now], is_aloft, len(store.flights["number"]))

        times_s, places = rows["time_s"][now], places[now]
        margin = 4 * self._zone.scaled(np.sqrt(2 * self._variances)).max()
        a, b = near_pairs(self._zone, times_s, start_m, travel_m, 1 + margin)
        own, other = store.flights["number"][places[a]], store.flights["number"][places[b]]
        is_free = (store.flights["planned_route"] == "").astype(np.intp)
        variance = self._variances[is_free[places[a]]] + self._variances[is_free[places[b]]]
        pairs, offset_m = pair_keys(own, other), start_m[b] - start_m[a]
        chance = self._zone.touch_probability(offset_m, travel_m[b] - travel_m[a], variance)
        draws = noise.uniforms(noise.draws(self._key, noise.CHILD, pairs), noise.CHOICE, times_s[a])
        can_count = is_aloft[a] & is_aloft[b] & (self._zone.distance(offset_m) >= 1)
        inside = {
            "pair": pairs,
            "time_s": times_s[a],
            "event_s": np.where(can_count, times_s[a], np.nan),
        }
        self._remember(take(inside, draws < chance), store)

    def take_new_counts(self) -> tuple[Array, Array]:
        """Once for each slice: the first flight of each entry, and each flight's seconds aloft."""
        news = self._entered, self._seconds_aloft
        self._entered, self._seconds_aloft = self._entered[:0], 0 * self._seconds_aloft
        return news

    def first_inside(self, own: Array, other: Array, times_s: Array) -> Table:
        """From each time on: when the pair is next inside, and when that entry began; or NaN.

        An entry does not count if the pair appeared inside the zone, or is too low to ask about.
        """
        pairs, inside = pair_keys(own, other), self._inside
        keys = timed_keys(inside["pair"], inside["time_s"], self._base_s)
        rows = np.searchsorted(keys, timed_keys(pairs, times_s, self._base_s))
        is_found = np.append(inside["pair"], -1)[rows] == pairs
        return {
            name: np.where(is_found, np.append(inside[name], np.nan)[rows], np.nan)
            for name in ("time_s", "event_s")
        }

    def _remember(self, new: Table, store: TrackStore) -> None:
        self._base_s = store.start_s - self._memory_s
        old = take(self._inside, self._inside["time_s"] >= self._base_s) if self._inside else {}
        rows = concat([old, new])
        is_new = np.arange(len(rows["pair"])) >= len(rows["pair"]) - len(new["pair"])
        order = np.argsort(timed_keys(rows["pair"], rows["time_s"], self._base_s))
        rows = take(rows, order)
        begins = (np.diff(rows["pair"], prepend=-1) != 0) | (
            np.diff(rows["time_s"], prepend=0) > SAME_EVENT_S
        )
        rows["event_s"] = rows["event_s"][begins][np.cumsum(begins) - 1]
        self._entered = (
            rows["pair"][begins & is_new[order] & ~np.isnan(rows["event_s"])] >> _FLIGHT_BITS
        )
        self._inside = rows


class RepeatFilter:
    """Tells which keys have not been seen for a while. Calls come in order of time."""

    def __init__(self, gap_s: float) -> None:
        self._gap_s = gap_s
        self._keys, self._times_s = np.zeros(0, np.int64), np.zeros(0)

    def is_new(self, keys: Array, times_s: Array, among: Array) -> Array:
        """Only the rows that are `among` are looked at, or remembered."""
        known = len(self._keys)
        keys, times_s = np.append(self._keys, keys[among]), np.append(self._times_s, times_s[among])
        order = np.argsort(keys, kind="stable")
        keys, times_s = keys[order], times_s[order]
        is_new = np.empty(len(keys), bool)
        is_new[order] = (np.diff(keys, prepend=-1) != 0) | (
            np.diff(times_s, prepend=0) > self._gap_s
        )
        kept = (np.diff(keys, append=-1) != 0) & (times_s >= times_s.max(initial=0) - self._gap_s)
        self._keys, self._times_s = keys[kept], times_s[kept]
        novel = np.zeros(len(among), bool)
        novel[among] = is_new[known:]
        return novel


@kernel
def _following_rows(flights: Array, count: int) -> Array:
    """For each row, the next row of the same flight, or -1."""
    following, latest = np.full(len(flights), -1), np.full(count, -1)
    for row in range(len(flights)):
        if latest[flights[row]] >= 0:
            following[latest[flights[row]]] = row
        latest[flights[row]] = row
    return following
