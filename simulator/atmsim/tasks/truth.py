"""The true states that labels come from. The question builder never sees this."""

import numpy as np
import polars as pl

from atmsim.api import PHASES
from atmsim.compiled import Array
from atmsim.datasets.feed import Slice
from atmsim.tasks.columns import Series, Table, take_or_missing
from atmsim.tasks.picture import Picture


class Truth:
    def __init__(self, memory_s: float) -> None:
        self.states, self._memory_s = Series(), memory_s

    def update(self, latest: Slice, picture: Picture) -> None:
        if self.states.rows:
            self.states.keep(self.states.rows["time_s"] >= picture.start_s - self._memory_s)
        rows = latest.tables["truth"]
        phases = rows["phase"].cast(pl.Enum(PHASES)).to_physical().to_numpy()
        self.states.add(picture.located(rows) | {"phase": phases})

    def at(self, flights: Array, times_s: Array, *names: str) -> Table:
        """NaN where the flight had not begun or had ended."""
        rows = self.states.latest(flights, times_s, within_s=0)
        return take_or_missing({name: self.states.rows[name] for name in names}, rows)

    def positions_m(self) -> Array:
        return np.stack([self.states.rows[name] for name in ("x_m", "y_m", "altitude_m")], axis=1)
