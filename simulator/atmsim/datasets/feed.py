"""The feed: traffic in time order, as stored tables, whether it is flown now or read back."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Protocol

import polars as pl

from atmsim.datasets.recorded import Recording
from atmsim.scenario import Scenario
from atmsim.units import HOUR, MINUTE

LONGEST_SLICE_S = 15 * MINUTE
_SLICE_LENGTHS_S = (LONGEST_SLICE_S, 300, 180, 100, 60, 45)  # Each divides the longest.
_ROWS_A_SLICE = 200_000


def slice_length_s(scenario: Scenario, start_s: float) -> int:
    """Dense traffic comes in shorter slices, which bounds the memory."""
    if start_s < scenario.start.timestamp():
        return LONGEST_SLICE_S
    rows_a_second = scenario.free_aircraft()
    if scenario.encounters:
        rows_a_second = 2 * scenario.encounters.pairs / (scenario.duration_h * HOUR)
    return fitting_length_s(rows_a_second)


def fitting_length_s(rows_a_second: float) -> int:
    """The longest slice that does not hold too many rows, or else the shortest."""
    for length_s in _SLICE_LENGTHS_S:
        if length_s * rows_a_second <= _ROWS_A_SLICE:
            return length_s
    return _SLICE_LENGTHS_S[-1]


def span(start_s: float, until_s: float) -> dict[str, Any]:
    """The Unix times that a run's slices cover, as the manifest has them."""
    return {
        "from": datetime.fromtimestamp(start_s, UTC).isoformat(),
        "until": datetime.fromtimestamp(until_s, UTC).isoformat(),
    }


@dataclass(frozen=True)
class Slice:
    """The rows of each table from `start_s` until just before `until_s`, which are Unix times."""

    start_s: int
    until_s: int
    tables: Mapping[str, pl.DataFrame]
    flights: pl.DataFrame | None
    """For scoring: the flights that were under way. Times that are still to come may be filled."""


class Source(Protocol):
    """One run of traffic, simulated or replayed, which is read once from beginning to end."""

    run: int
    scenario: Scenario

    @property
    def recording(self) -> Recording | None:
        """None for simulated traffic."""

    def tables(self) -> list[str]:
        """The tables that it can give."""

    def slices(
        self, tables: Collection[str], with_flights: bool, is_live: bool, from_s: float = ...
    ) -> Iterator[Slice]:
        """For live predictors each lasts `slice_length_s`; otherwise, as long as is efficient.

        What comes before `from_s` is not wanted, and may be left out.
        """

    def read_table(self, table: str) -> pl.DataFrame:
        """`routes` at any time, and `flights` and `separation` after the last slice."""

    def share_done(self) -> float:
        """How far the slices have come, from 0 to 1."""

    def facts(self) -> dict[str, Any]:
        """For the manifest, after the last slice."""
