"""What labels come from. The question builder never sees this."""

from collections.abc import Collection

import numpy as np
import polars as pl

from atmsim.api import PHASES
from atmsim.compiled import Array
from atmsim.datasets.feed import Slice
from atmsim.geometry import Zone
from atmsim.scenario import Scenario
from atmsim.tasks.columns import Series, Table, take_or_missing
from atmsim.tasks.picture import Picture
from atmsim.tasks.zone_entries import ZoneEntries

STATES, ENTRIES = "states", "entries"  # What a task may need to be kept.


class Truth:
    def __init__(
        self, scenario: Scenario, zone: Zone, needs: Collection[str], memory_s: float
    ) -> None:
        self._states, self._needs, self._memory_s = Series(), needs, memory_s
        self.entries = ZoneEntries(scenario, zone, memory_s)

    def update(self, latest: Slice, picture: Picture) -> None:
        if not self._needs:
            return
        rows = latest.tables["truth"]
        positions = picture.located(rows)
        if ENTRIES in self._needs:
            self.entries.update(positions, picture)
        if STATES in self._needs:
            if self._states.rows:
                self._states.keep(self._states.rows["time_s"] >= picture.start_s - self._memory_s)
            phases = rows["phase"].cast(pl.Enum(PHASES)).to_physical().to_numpy()
            east_mps, north_mps = picture.velocity(rows).values()
            self._states.add(
                positions | {"phase": phases, "track_rad": np.arctan2(east_mps, north_mps)}
            )

    def at(self, flights: Array, times_s: Array, *names: str) -> Table:
        """NaN where the flight had not begun or had ended."""
        rows = self._states.latest(flights, times_s, within_s=0)
        return take_or_missing({name: self._states.rows[name] for name in names}, rows)
