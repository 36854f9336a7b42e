"""The true states of the flights, from which labels come. The question builder never sees them."""

import polars as pl

from atmsim.api import PHASES
from atmsim.compiled import Array
from atmsim.tasks.columns import FlightSeries, Table, floats
from atmsim.tasks.track_store import TrackStore
from atmsim.units import MINUTE


class Truth:
    """The true position of each flight at each second, and if `keeps_states` its track and phase.

    States are kept for `memory_s`, so that a label can be read once it has matured. Where questions
    hold pressure altitudes, so do labels, as on recorded traffic.
    """

    def __init__(self, keeps_states: bool, memory_s: float, by_pressure: bool) -> None:
        self.latest_positions: Table = {}
        """Those of the present slice, in order of time."""
        self._keeps_states = keeps_states
        self._memory_s = memory_s
        self._by_pressure = by_pressure
        self._states = FlightSeries()
        self.interventions: FlightSeries | None = None
        """When plug-in controllers cleared which flights. None in a run that has none."""

    def update(self, rows: pl.DataFrame, store: TrackStore) -> None:
        """Take in a slice of the `truth` table, after the store has taken in the same slice."""
        if self._by_pressure:
            rows = rows.with_columns(rows["pressure_altitude"].alias("altitude"))
        self.latest_positions = store.keys_of(rows) | store.positions_of(rows, is_fast=True)
        if not self._keeps_states:
            return
        if self._states.rows:
            self._states.keep(self._states.rows["time_s"] >= store.start_s - self._memory_s)
        place = floats(rows["latitude"]), floats(rows["longitude"])
        states = {
            "phase": rows["phase"].cast(pl.Enum(PHASES)).to_physical().to_numpy(),
            "track_rad": store.frame.to_local_bearing_rad(*place, floats(rows["track"])),
        }
        self._states.add(self.latest_positions | states)

    def update_interventions(self, rows: pl.DataFrame, store: TrackStore) -> None:
        """Take in the same slice of the `interventions` table."""
        series = self.interventions or FlightSeries()
        if series.rows:  # A label looks as far back from an entry as a question looks ahead.
            series.keep(series.rows["time_s"] >= store.start_s - 2 * (self._memory_s + MINUTE))
        series.add(store.keys_of(rows))
        self.interventions = series

    def at(self, flights: Array, times_s: Array, *names: str) -> Table:
        """The states at these times; NaN where the flight had not begun or had ended."""
        return self._states.latest_values(flights, times_s, 0, names)
