"""BaseStation (SBS) logs, as receivers serve them on port 30003: one message a line, no header.

A position, a velocity and a callsign come in separate messages. Times are the receiver's own.
"""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TextIO

import polars as pl

from atmsim.importing.findings import Findings
from atmsim.importing.tables import Format, Table

_MESSAGE = re.compile(r'\W*(?:MSG|MLAT)"? *([,;\t|]) *"?[1-8]"? *\1', re.IGNORECASE)
_PLACES = {
    "kind": 0,
    "transmission": 1,
    "icao24": 4,
    "date": 6,
    "clock": 7,
    "callsign": 10,
    "altitude": 11,
    "groundspeed": 12,
    "track": 13,
    "latitude": 14,
    "longitude": 15,
    "vertical_rate": 16,
    "onground": 21,
}
_PARTS_OF_OTHERS = ("kind", "transmission", "date", "clock")
_HEADERS = ("timestamp", *(name for name in _PLACES if name not in _PARTS_OF_OTHERS))
_SURFACE_POSITION = "2"
_OTHER_KINDS = ["SEL", "ID", "AIR", "STA", "CLK", ""]
_DAMAGED = "damaged"  # Stands for the address in the row of a line that cannot be read.
_VALID_FOR = {
    "callsign": "10m",
    "altitude": "10s",
    "groundspeed": "30s",
    "track": "30s",
    "vertical_rate": "30s",
}
_UNIT_SEPARATOR = "\x1f"
_BLOCK_CHARACTERS = 1 << 24


def _with_latest_values(messages: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """The position messages, each with what its aircraft last said in the others."""
    if "icao24" not in messages:
        return messages
    messages = findings.drop(messages, "damaged line", pl.col("icao24") == _DAMAGED)
    is_position = pl.col("latitude").is_not_null() | pl.col("longitude").is_not_null()
    messages = findings.drop(messages, "no time", pl.col("timestamp").is_null())
    messages = messages.sort("timestamp", maintain_order=True)
    rows = messages.filter(is_position)
    for name, valid_for in _VALID_FOR.items():
        if name in rows:
            said = messages.select("timestamp", "icao24", latest=name).drop_nulls()
            rows = rows.join_asof(
                said, on="timestamp", by="icao24", tolerance=valid_for, check_sortedness=False
            )
            rows = rows.with_columns(pl.coalesce(name, "latest")).drop("latest")
    return rows


LOG = Format("BaseStation", finish_rows=_with_latest_values)


def open_log(lines: Sequence[str], open_text: Callable[[], TextIO]) -> Table | None:
    """The table of a file that starts with these lines; None if it is no BaseStation log."""
    matches = [match for match in map(_MESSAGE.match, lines) if match]
    if not matches:
        return None
    delimiter = matches[0][1]

    def batches(positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        with open_text() as file:
            for block in iter(lambda: file.readlines(_BLOCK_CHARACTERS), []):
                yield _cells(block, delimiter).select(_HEADERS[at] for at in positions)

    return Table(_HEADERS, batches, decimal="." if delimiter == "," else None, format=LOG)


def _cells(lines: list[str], delimiter: str) -> pl.DataFrame:
    """A row for each line. It is empty for lines that report no aircraft, such as STA and CLK."""
    text = pl.Series(lines)
    if text.str.contains('"', literal=True).any():  # A spreadsheet has saved it.
        rows = (next(csv.reader([line], delimiter=delimiter), []) for line in lines)
        text = pl.Series([_UNIT_SEPARATOR.join(row) for row in rows])
        delimiter = _UNIT_SEPARATOR
    parts = text.str.split_exact(delimiter, max(_PLACES.values())).struct.unnest()
    cells = parts.select(pl.nth(at).str.strip_chars().alias(name) for name, at in _PLACES.items())
    kind = pl.col("kind").str.to_uppercase()
    # A line that was cut short ends before the cell that follows the position.
    is_message = kind.is_in(["MSG", "MLAT"]) & pl.col("vertical_rate").is_not_null()
    is_damaged = ~is_message & ~kind.is_in(_OTHER_KINDS)
    is_surface = pl.col("transmission") == _SURFACE_POSITION
    iso_date = pl.col("date").str.replace(r"^(\d{4})/(\d\d)/", "$1-$2-")
    cells = cells.with_columns(
        timestamp=pl.concat_str(iso_date, "clock", separator=" ").str.strip_chars(),
        # Surface messages give 0 for the altitude. An H marks a geometric value.
        altitude=pl.when(~is_surface).then(pl.col("altitude").str.strip_suffix("H")),
        vertical_rate=pl.col("vertical_rate").str.strip_suffix("H"),
        onground=pl.when(is_surface).then(pl.lit("-1")).otherwise("onground"),
    )
    values = {name: pl.when(is_message & (pl.col(name) != "")).then(name) for name in _HEADERS}
    address = pl.when(is_damaged).then(pl.lit(_DAMAGED)).otherwise(values.pop("icao24"))
    return cells.select(**values, icao24=address)
