"""What a user may say about the files, and what the import has to say back."""

import codecs
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from zoneinfo import available_timezones

import polars as pl

from atmsim.errors import InputError, unknown

DATE_ORDERS = ("ymd", "dmy", "mdy")


@dataclass(frozen=True)
class Reading:
    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    phases: Mapping[str, str] = field(default_factory=dict)
    timezone: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        if self.date_order not in (None, *DATE_ORDERS):
            raise InputError(f"--date-order {self.date_order}: write ymd, dmy or mdy")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal {self.decimal}: write . or ,")
        if self.timezone and self.timezone not in (zones := available_timezones()):
            problem = unknown("time zone", self.timezone, zones)
            raise InputError(f"--timezone takes a name such as UTC or Asia/Shanghai: {problem}")
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise InputError(f"--encoding: unknown encoding {self.encoding!r}") from None


@dataclass
class Findings:
    dropped: Counter[str] = field(default_factory=Counter)
    """Rows, by their fault."""
    mended: Counter[str] = field(default_factory=Counter)
    """Values of rows that were kept, by what was done."""
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def drop(self, rows: pl.DataFrame, fault: str, is_faulty: pl.Expr | pl.Series) -> pl.DataFrame:
        mask = rows.select(is_faulty).to_series().fill_null(False)
        self.dropped[fault] += int(mask.sum())
        return rows.filter(~mask) if mask.any() else rows

    def blank(
        self, rows: pl.DataFrame, column: str, fault: str, is_faulty: pl.Expr | pl.Series
    ) -> pl.DataFrame:
        mask = rows.select(is_faulty).to_series().fill_null(False)
        self.mended[fault] += int(mask.sum())
        return rows.with_columns(pl.when(~mask).then(column).alias(column))


class BadCellError(Exception):
    """A value that cannot be read. Whoever knows the file and the column adds them."""

    def __init__(self, row: int, value: object, problem: str) -> None:
        super().__init__(f"{str(value)[:60]!r} {problem}")
        self.row = row


def require(is_good: pl.Series, values: pl.Series, problem: str) -> None:
    if (bad := is_good.not_().arg_true()).len():
        raise BadCellError(bad[0], values[bad[0]], problem)
