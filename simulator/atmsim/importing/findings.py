"""What an import has to say back: the rows that it dropped, the values that it mended, notes."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from atmsim.errors import InputError


@dataclass
class Findings:
    """The counts and notes of one import, which are printed and kept in the manifest."""

    dropped: Counter[str] = field(default_factory=Counter)
    """Rows, by their fault."""
    mended: Counter[str] = field(default_factory=Counter)
    """Values of rows that were kept, by what was done."""
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def drop(self, rows: pl.DataFrame, fault: str, is_faulty: pl.Expr | pl.Series) -> pl.DataFrame:
        """Remove the faulty rows, and count them."""
        mask = rows.select(is_faulty).to_series().fill_null(False)
        self.dropped[fault] += int(mask.sum())
        return rows.filter(~mask) if mask.any() else rows

    def blank(
        self, rows: pl.DataFrame, column: str, fault: str, is_faulty: pl.Expr | pl.Series
    ) -> pl.DataFrame:
        """Set the column to null in the faulty rows, and count them."""
        mask = rows.select(is_faulty).to_series().fill_null(False)
        self.mended[fault] += int(mask.sum())
        return rows.with_columns(pl.when(~mask).then(column).alias(column))

    def require_rows(self, rows: pl.DataFrame) -> None:
        """Refuse an import that has dropped every row."""
        if rows.is_empty():
            faults = [f"{fault} ({count:,})" for fault, count in self.dropped.items() if count]
            raise InputError(f"no row can be used: {', '.join(faults) or 'none has a position'}")
