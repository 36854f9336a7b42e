"""Read a column of text, truth values or numbers, whichever way it was written."""

import re
from collections.abc import Callable, Mapping

import polars as pl

_MISSING = ["", "-", "--", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n"]
_TRUE = ["true", "t", "yes", "y", "1", "-1", "1.0", "1,0", "wahr", "vrai"]
_FALSE = ["false", "f", "no", "n", "0", "0.0", "0,0", "falsch", "faux"]
_COORDINATE = r"\s*([-+]?\d+(?:[.,]\d+)?)\s*"
_NEVER_IN_THOUSANDS = ("latitude", "longitude", "track", "pitch", "acceleration")
_SAMPLED_ROWS = 5000


class BadCellError(Exception):
    """A value that cannot be read. Whoever knows the file and the column adds them."""

    def __init__(self, row: int, value: object, problem: str) -> None:
        super().__init__(f"{str(value)[:60]!r} {problem}")
        self.row = row


def require(is_good: pl.Series, values: pl.Series, problem: str) -> None:
    """Raise an error for the first of the values that is not good."""
    bad_rows = is_good.not_().arg_true()
    if len(bad_rows):
        raise BadCellError(bad_rows[0], values[bad_rows[0]], problem)


def texts(column: pl.Series) -> pl.Series:
    """The cells without padding or quotes, and null where they say that a value is missing."""
    column = column.cast(pl.String)
    distinct = column.unique().drop_nulls()
    stripped = (
        distinct.str.normalize("NFKC")
        .str.replace_all(r"[[:cntrl:]]", " ")
        .str.strip_chars()
        .str.replace(r'^"(.*)"$', "$1")
    )
    is_missing = stripped.str.to_lowercase().is_in(_MISSING)
    tidy = stripped.scatter(is_missing.arg_true(), None)
    is_changed = tidy.ne_missing(distinct)
    return column.replace(distinct.filter(is_changed), tidy.filter(is_changed))


def names(column: pl.Series) -> pl.Series:
    """The cells as categories. Runway 28 is the same after it was taken for the number 28.0."""
    return _categories(column, _tidy_names)


def addresses(column: pl.Series) -> pl.Series:
    """ICAO addresses in lower case, with any leading zeros that a spreadsheet took."""
    return _categories(column, _tidy_addresses)


def _tidy_names(column: pl.Series) -> pl.Series:
    return texts(column).str.replace(r"^(\d+)\.0$", "$1")


def _tidy_addresses(column: pl.Series) -> pl.Series:
    text = _tidy_names(column).str.to_lowercase().str.strip_prefix("0x")
    return text.str.zfill(6).zip_with(text.str.contains(r"^\d+$").fill_null(False), text)


def _categories(column: pl.Series, tidy: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Only the distinct values are tidied, and most often none of them changes."""
    text = column.cast(pl.String)
    categories = text.cast(pl.Categorical)
    distinct = categories.unique().drop_nulls().cast(pl.String)
    tidied = tidy(distinct)
    if tidied.equals(distinct):
        return categories
    return text.replace(distinct, tidied).cast(pl.Categorical)


def truths(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Boolean:
        return column
    column = column.cast(pl.String)
    distinct = column.unique().drop_nulls()
    words = texts(distinct).str.to_lowercase()
    strange = distinct.filter(~words.is_in(_TRUE + _FALSE))
    require(~column.is_in(strange.to_list()), column, "is neither true nor false")
    missing = distinct.filter(words.is_null()).to_list()
    is_true = column.is_in(distinct.filter(words.is_in(_TRUE)).to_list())
    return is_true.scatter(column.is_in(missing).arg_true(), None)


def says_ground(altitudes: pl.Series) -> pl.Series | None:
    """Which altitudes are the word "ground", as ADS-B decoders write; None if none is."""
    if altitudes.dtype != pl.String or not altitudes.str.contains_any(["nd", "ND"]).any():
        return None
    is_ground = altitudes.str.contains("(?i)^\\W*(ground|grnd|gnd)\\W*$").fill_null(False)
    return is_ground if is_ground.any() else None


def coordinates(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The latitudes and the longitudes of a column that holds both."""
    text = texts(column)
    pair = text.str.extract_groups(f"^{_COORDINATE}[,; ]{_COORDINATE}$").struct.unnest()
    require(pair["1"].is_not_null() | text.is_null(), column, "is no latitude and longitude")
    pair = pair.select(pl.all().str.replace(",", ".").cast(pl.Float64))
    return pair["1"], pair["2"]


def decimal_mark(columns: Mapping[str, pl.Series]) -> str | None:
    """The mark that these fields show to be the decimal one. 1,234 shows nothing, in general."""
    votes = {".": 0, ",": 0}
    for name, column in columns.items():
        if column.dtype != pl.String:
            continue
        text = column.drop_nulls().head(_SAMPLED_ROWS).str.strip_chars()
        for mark in votes:
            is_shown = text.str.contains(rf"^[-+\d.,' ]*\{mark}\d+$")
            if not name.endswith(_NEVER_IN_THOUSANDS):
                is_shown &= ~text.str.contains(rf"^[-+]?{_in_thousands(mark)}$")
            votes[mark] += int(is_shown.sum())
    if not any(votes.values()):
        return None
    return "," if votes[","] > votes["."] else "."


def numbers(column: pl.Series, decimal: str | None) -> pl.Series:
    """The cells as floats. With no `decimal` mark, a number such as 1.234 is refused."""
    if column.dtype.is_numeric() or column.dtype == pl.Null:
        return column.cast(pl.Float64).fill_nan(None)
    column = column.cast(pl.String)
    values = _plain_numbers(column, decimal)
    if values is None:
        values = _formatted_numbers(column, decimal)
    return values.fill_nan(None)


def _plain_numbers(column: pl.Series, decimal: str | None) -> pl.Series | None:
    """The quick way, for numbers as programs write them; None if any is written otherwise."""
    if decimal is None:
        return None
    if decimal == ",":
        if column.str.contains(".", literal=True).any():
            return None
        column = column.str.replace(",", ".", literal=True)
    values = column.cast(pl.Float64, strict=False)
    return values if values.null_count() == column.null_count() else None


def _formatted_numbers(column: pl.Series, decimal: str | None) -> pl.Series:
    text = texts(column).str.replace("\N{MINUS SIGN}", "-")
    if decimal is None:
        problem = "may have decimals or thousands; say which mark is decimal, as in --decimal ,"
        require(~text.str.contains(rf"^[-+]?{_in_thousands('.,')}$"), column, problem)
        decimal = decimal_mark({"": text}) or "."
    other_mark = "," if decimal == "." else "."
    separators = other_mark + " '\N{NO-BREAK SPACE}\u202f\u2019"
    pattern = rf"^[-+]?{_in_thousands(separators)}({re.escape(decimal)}\d*)?$"
    is_grouped = text.str.contains(pattern).fill_null(False)
    text = text.str.replace_all(f"[{separators}]", "").zip_with(is_grouped, text)
    values = text.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)
    is_number = values.is_not_null() & ~text.str.contains(other_mark, literal=True)
    require(is_number | text.is_null(), column, f"is no number with the decimal mark {decimal!r}")
    return values


def _in_thousands(separators: str) -> str:
    """A pattern for a whole number whose digits are grouped by one of these separators."""
    return rf"[1-9]\d{{0,2}}([{separators}]\d{{3}})+"
