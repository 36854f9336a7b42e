"""The store of aircraft: the arrays that the flight kernel works on, and the room in them."""

from bisect import bisect_left

import numpy as np

from atmsim.compiled import Array, Record
from atmsim.records import as_bytes, grown
from atmsim.world.kernels import records
from atmsim.world.kernels.records import NONE, StateArrays

_SHORTEST_FREE_LEG_S = 30


class AircraftStates:
    """The true state of every aircraft of a run, by its flight's number, and its recent history."""

    def __init__(self, flights: Array, free_starts: Array) -> None:
        """`flights` are FLIGHT records, and `free_starts` FREE_START records in order of time."""
        aircraft = np.zeros(len(flights), records.AIRCRAFT)
        aircraft["flight"] = np.arange(len(flights))
        aircraft["lands"] = aircraft["route"] = NONE
        for event in ("takeoff_s", "entry_s", "landing_s", "end_s"):
            aircraft[event] = np.nan
        self.arrays = StateArrays(
            counts=np.zeros(1, records.COUNTS),
            flights=flights,
            aircraft=aircraft,
            active=np.zeros(len(flights), np.int64),
            free_starts=free_starts,
            pending=np.zeros(0, records.CLEARANCE),
            issued=np.zeros(0, records.CLEARANCE),
            truth=np.zeros(0, records.TRUTH),
            intents=np.zeros(0, records.INTENT),
        )
        self.counts: Record = self.arrays.counts[0]
        self._free_start_times_s: list[int] = free_starts["start_s"].tolist()

    def __getitem__(self, flight: int) -> Record:
        """A flight's AIRCRAFT record."""
        return self.arrays.aircraft[flight]

    @property
    def active(self) -> Array:
        """The numbers of the flights that are under way."""
        return self.arrays.active[: self.counts["active"]]

    def activate(self, flight: int) -> None:
        """From now on, move a flight that has been placed."""
        self.arrays.active[self.counts["active"]] = flight
        self.counts["active"] += 1

    def queue(self, clearances: Array) -> None:
        """Add CLEARANCE records to those on their way to the crews."""
        first = self.counts["pending"]
        end = first + len(clearances)
        if end > len(self.arrays.pending):
            self._grow("pending", end)
        as_bytes(self.arrays.pending)[first:end] = as_bytes(clearances)
        self.counts["pending"] = end

    def make_room(self, end_s: int, clearances: int = 0) -> None:
        """Make room to fly until `end_s`, while so many more clearances are given."""
        arrays = self.arrays
        time_s, active, started, pending, issued, truth, intents = self.counts.item()
        seconds = end_s - time_s
        active += bisect_left(self._free_start_times_s, end_s) - started
        pending += clearances
        if pending > len(arrays.pending):
            self._grow("pending", pending)
        if issued + pending > len(arrays.issued):
            self._grow("issued", issued + pending)
        if truth + seconds * active > len(arrays.truth):
            self._grow("truth", truth + seconds * active)
        intents += (seconds // _SHORTEST_FREE_LEG_S + 2) * active
        if intents > len(arrays.intents):
            self._grow("intents", intents)

    def take(self, name: str) -> Array:
        """Empty `truth`, `issued` or `intents`, and return its rows until the next step."""
        rows: Array = getattr(self.arrays, name)[: self.counts[name]]
        self.counts[name] = 0
        return rows

    def _grow(self, name: str, rows: int) -> None:
        in_use = getattr(self.arrays, name)[: self.counts[name]]
        self.arrays = self.arrays._replace(**{name: grown(in_use, 2 * rows)})
