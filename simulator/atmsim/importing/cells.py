"""Read a column of text, truth values or numbers, whichever way it was written."""

import re
from collections.abc import Mapping

import polars as pl

from atmsim.importing.options import require

_MISSING = ["", "-", "--", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n"]
_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "1,0", "wahr", "vrai"), True) | (
    dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "0,0", "falsch", "faux"), False)
)
_COORDINATE = r"\s*([-+]?\d+(?:[.,]\d+)?)\s*"
_SAMPLED_ROWS = 5000


def texts(column: pl.Series) -> pl.Series:
    distinct = column.cast(pl.String).unique().drop_nulls()
    stripped = (
        distinct.str.normalize("NFKC")
        .str.replace_all(r"[[:cntrl:]]", " ")
        .str.strip_chars()
        .str.replace(r'^"(.*)"$', "$1")
    )
    tidy = stripped.scatter(stripped.str.to_lowercase().is_in(_MISSING).arg_true(), None)
    return column.cast(pl.String).replace(
        distinct.filter(odd := tidy.ne_missing(distinct)), tidy.filter(odd)
    )


def names(column: pl.Series) -> pl.Series:
    """Runway 28 is the same one after it has been taken for the number 28.0."""
    text = texts(column)
    if text.drop_nulls().head(_SAMPLED_ROWS).str.ends_with(".0").any():
        text = text.str.replace(r"^(\d+)\.0$", "$1")
    return text.cast(pl.Categorical)


def truths(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Boolean:
        return column
    words = texts(column).str.to_lowercase()
    require(words.is_in(list(_TRUTHS)), column, "is neither true nor false")
    return words.replace_strict(_TRUTHS, return_dtype=pl.Boolean)


def coordinates(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """From one field that holds a latitude and a longitude."""
    text = texts(column)
    pair = text.str.extract_groups(f"^{_COORDINATE}[,; ]{_COORDINATE}$").struct.unnest()
    require(pair["1"].is_not_null() | text.is_null(), column, "is no latitude and longitude")
    latitude, longitude = (each.str.replace(",", ".").cast(pl.Float64) for each in pair)
    return latitude, longitude


def decimal_mark(columns: Mapping[str, pl.Series]) -> str | None:
    """The mark that these fields show to be the decimal one. 1,234 shows nothing, in general."""
    votes = dict.fromkeys(".,", 0)
    for name, column in columns.items():
        text = column.drop_nulls().head(_SAMPLED_ROWS).cast(pl.String).str.strip_chars()
        for mark in votes if column.dtype == pl.String else ():
            shows = text.str.contains(rf"^[-+\d.,' ]*\{mark}\d+$")
            if not name.endswith(("latitude", "longitude", "track", "pitch", "acceleration")):
                shows &= ~text.str.contains(rf"^[-+]?{_grouped(mark)}$")
            votes[mark] += int(shows.sum())
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def numbers(column: pl.Series, decimal: str | None) -> pl.Series:
    if column.dtype.is_numeric() or column.dtype == pl.Null:
        return column.cast(pl.Float64).fill_nan(None)
    column = column.cast(pl.String)
    if decimal == "." or (decimal and not column.str.contains(".", literal=True).any()):
        usual = column if decimal == "." else column.str.replace(",", ".", literal=True)
        if (values := usual.cast(pl.Float64, strict=False)).null_count() == column.null_count():
            return values.fill_nan(None)
    text = texts(column).str.replace("\N{MINUS SIGN}", "-")
    if decimal is None:
        problem = "may have decimals or thousands; say which mark is decimal, as in --decimal ,"
        require(~text.str.contains(rf"^[-+]?{_grouped('.,')}$"), column, problem)
        decimal = decimal_mark({"": text}) or "."
    separators = ("," if decimal == "." else ".") + " '\N{NO-BREAK SPACE}\u202f\u2019"
    is_grouped = text.str.contains(rf"^[-+]?{_grouped(separators)}({re.escape(decimal)}\d*)?$")
    text = text.str.replace_all(f"[{separators}]", "").zip_with(is_grouped.fill_null(False), text)
    values = text.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)
    is_number = values.is_not_null() & ~text.str.contains(separators[0], literal=True)
    require(is_number | text.is_null(), column, f"is no number with the decimal mark {decimal!r}")
    return values.fill_nan(None)


def _grouped(separators: str) -> str:
    return rf"[1-9]\d{{0,2}}([{separators}]\d{{3}})+"
