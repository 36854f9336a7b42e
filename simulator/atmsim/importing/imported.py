"""What the rows of any kind of table are turned into."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.geometry import LocalFrame
from atmsim.importing.airports import Airport

_SAMPLED_ROWS = 100_000


@dataclass
class Imported:
    """A dataset's tables, and what its tasks need to know about them."""

    tables: dict[str, pl.DataFrame]
    centre: Airport
    """The first airport, or else a point without a name."""
    skipped: dict[str, str]
    """The tasks that it cannot label, and why."""
    period_s: float = 1
    """The usual time between a flight's reports."""
    is_dated: bool = True
    settings: dict[str, dict[str, object]] = field(default_factory=dict)
    """Of the scenario's `tasks`."""
    other_airports: list[Airport] = field(default_factory=list)


def middle_of(latitude: pl.Series, longitude: pl.Series) -> Airport:
    """A centre for positions that belong to no airport."""
    stride = 1 + len(latitude) // _SAMPLED_ROWS
    north = latitude.drop_nulls().to_numpy()[::stride]
    east = longitude.drop_nulls().to_numpy()[::stride]
    if not len(north):
        return Airport("", LocalFrame(0, 0))
    east = (east - east[0] + 180) % 360 - 180 + east[0]  # In one piece across the date line.
    return Airport("", LocalFrame(_middle(north), (_middle(east) + 180) % 360 - 180))


def _middle(degrees: Array) -> float:
    return float(np.quantile(degrees, [0.05, 0.95]).mean().round(4))
