"""What every reader of files returns: a table of cells, and the format that it is in."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import polars as pl

from atmsim.errors import InputError
from atmsim.importing.fields import DESCRIPTION, TRUTHS
from atmsim.importing.findings import Findings

MOST_ROWS = 100_000_000
TOO_MANY_ROWS = f"takes the import past its limit of {MOST_ROWS:,} rows"
_COLUMN_TYPES = dict.fromkeys(DESCRIPTION, pl.String) | dict.fromkeys(TRUTHS, pl.Boolean)

Document: TypeAlias = dict[str, Any]
"""A JSON object."""


class NotTrafficError(InputError):
    """A file that is not damaged, but holds nothing that an import reads."""


@dataclass(frozen=True, eq=False)
class Format:
    """The export of one source, which settles what its columns hold and their units."""

    name: str
    signature: str = ""
    """The headers that a table must all have to be in this format."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """For each field, the source's headers for it, best first."""
    units: Mapping[str, str] = field(default_factory=dict)
    """Of the fields that are not in the stored unit."""
    rewrite_cells: Mapping[str, Callable[[pl.Series], pl.Series]] = field(default_factory=dict)
    """For each field with a notation of its own, what turns that text into a usual one."""
    finish_rows: Callable[[pl.DataFrame, Findings], pl.DataFrame] | None = None
    """The last step, on rows that have our names, types and units."""

    @property
    def is_hand_editable(self) -> bool:
        """Whether it is a table with headers, which a user may have converted or rearranged."""
        return bool(self.signature)


@dataclass(frozen=True)
class JsonFormat:
    """A source whose JSON is no list of flat records."""

    format: Format
    matches: Callable[[Document], bool]
    """Whether the first object of a file is this source's."""
    rows: Callable[[Document], pl.DataFrame]
    """The reports of one object, in columns with our names and the format's units."""


@dataclass(frozen=True)
class Table:
    """The cells of a file, or of one sheet of a workbook."""

    headers: tuple[str, ...]
    batches: Callable[[Sequence[int]], Iterator[pl.DataFrame]]
    """Reads the columns at these positions, in that order, some rows at a time."""
    first_row: int = 1
    """What an editor calls the first row of values."""
    decimal: str | None = "."
    """The likelier mark, if the values do not show it."""
    format: Format | None = None
    """Set by a reader that knows the source. Otherwise the headers tell it."""
    is_text: bool = True
    """Whether the file is text, and so has an encoding."""


def table_of(frame: pl.DataFrame, **facts: Any) -> Table:
    """A table of cells that are already in memory. `facts` are the other fields of `Table`."""

    def batches(positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        yield pl.DataFrame([frame.to_series(position) for position in positions])

    return Table(tuple(frame.columns), batches, **facts)


def frame_of(columns: Mapping[str, Any], height: int) -> pl.DataFrame:
    """A frame of our fields, from lists and from single values, which fill their column."""
    series = []
    for name, values in columns.items():
        dtype = _COLUMN_TYPES.get(name, pl.Float64)
        if isinstance(values, list | tuple):
            series.append(pl.Series(name, values, dtype))
        else:
            series.append(pl.Series(name, [values], dtype).new_from_index(0, height))
    return pl.DataFrame(series)
