"""The feed: traffic in time order, as stored tables, whether it is flown now or read back."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import polars as pl

from atmsim.scenario import Scenario
from atmsim.units import MINUTE

SLICE_S = 15 * MINUTE


@dataclass(frozen=True)
class Slice:
    """The rows of each table from the last slice until just before `until_s`, a Unix time."""

    until_s: int
    tables: Mapping[str, pl.DataFrame]
    flights: pl.DataFrame | None
    """For scoring: the flights that were under way. Times that are still to come may be filled."""


class Source(Protocol):
    name: str
    scenario: Scenario

    def tables(self) -> list[str]:
        """The tables that it can give."""

    def slices(self, tables: Collection[str], for_scoring: bool) -> Iterator[Slice]:
        """For scoring, each slice lasts SLICE_S. Otherwise they are as long as is efficient."""

    def whole(self, table: str) -> pl.DataFrame:
        """`routes` at any time, and `flights` after the last slice."""

    def share_done(self) -> float: ...

    def facts(self) -> dict[str, Any]:
        """For the manifest, after the last slice."""
