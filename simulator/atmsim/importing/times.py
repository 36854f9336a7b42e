"""Read a column of Unix or written times as UTC, refusing any that could mean two things."""

import re
from collections.abc import Sequence
from datetime import date, datetime

import polars as pl

from atmsim.datasets.tables import TIME
from atmsim.importing.cells import numbers, texts
from atmsim.importing.options import DATE_ORDERS, BadCellError, Reading, require

EARLIEST_S, LATEST_S = 631_152_000, 4_102_444_800  # 1990 and 2100: no two Unix units overlap.
_LONGEST_ELAPSED_S = 1e7
_WRITTEN = (
    r"(?i)^(?<date>.*?\d)[T ,_]+(?<clock>\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?)"
    r" ?(?<zone>(?:Z|UTC|GMT)?(?:[-+]\d\d(?::?\d\d)?)?)$"
)
_CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f%p", "%I:%M%p")
_MOST_DATES = 5000


def is_numeric(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    sample = texts(column.drop_nulls().head(100)).drop_nulls()
    return 2 * sample.str.contains(r"^[-+\d][\d.,' ]*([eE]\+?\d+)?$").sum() > len(sample)


def compact(column: pl.Series) -> pl.Series:
    """What programs write needs none of the care below, and takes a fifth of the room once read."""
    if column.dtype != pl.String:
        return column
    if column.drop_nulls().head(1).str.contains(r"^\d{4}-.*(Z|[-+]\d\d:?\d\d)$").all():
        read = column.str.to_datetime("%+", time_unit="ms", time_zone="UTC", strict=False)
    else:
        read = column.cast(pl.Int64, strict=False)
    return read if read.null_count() == column.null_count() < len(column) else column


def times(
    column: pl.Series, reading: Reading, decimal: str | None, is_utc: bool, may_elapse: bool
) -> pl.Series:
    """With `may_elapse`, small numbers are seconds into a flight, returned as times in 1970."""
    if is_numeric(column):
        return _unix(column, decimal, may_elapse)
    if isinstance(column.dtype, pl.Datetime):
        if column.dtype.time_zone:
            return column.dt.convert_time_zone("UTC").cast(TIME)
        return _zoned(column, column, reading, is_utc)
    column = column.cast(pl.String)
    distinct = column.unique(maintain_order=True).drop_nulls()
    try:
        read = _written(texts(distinct), reading, is_utc)
    except BadCellError as error:
        error.row = (column == distinct[error.row]).arg_true()[0]
        raise
    return column.replace_strict(distinct, read, return_dtype=TIME)


def _unix(column: pl.Series, decimal: str | None, may_elapse: bool) -> pl.Series:
    if column.dtype == pl.String and column.head(100).str.contains("[eE]").any():
        problem = "was rounded by a spreadsheet; export the file again"
        require(~column.str.contains(r"^\d([.,]\d{0,7})?[eE]"), column, problem)
    values = numbers(column, decimal)
    middle = values.quantile(0.5, "lower") or 0.0
    scales = [each for each in (1, 1e3, 1e6, 1e9) if EARLIEST_S <= middle / each < LATEST_S]
    if not scales and not (may_elapse and abs(middle) < _LONGEST_ELAPSED_S):
        problem = "is no Unix time; write times as 2019-03-01T08:10:00Z, or as seconds since 1970"
        require(values.is_null(), column, problem)
    milliseconds = values * (1000 / max(scales, default=1))
    return milliseconds.fill_nan(None).clip(-1e13, 1e13).round().cast(pl.Int64).cast(TIME)


def _written(text: pl.Series, reading: Reading, is_utc: bool) -> pl.Series:
    parts = text.str.extract_groups(_WRITTEN).struct.unnest()
    clock_text = pl.col("clock").str.replace(" ", "").str.replace(",", ".")
    clocks = parts.select(
        pl.coalesce(clock_text.str.to_time(each, strict=False) for each in _CLOCKS)
    ).to_series()
    problem = "is no date and time, such as 2019-03-01T08:10:00Z"
    require(clocks.is_not_null() | text.is_null(), text, problem)
    days = _dates(parts["date"], text, reading)
    local = pl.select(pl.lit(days).dt.combine(pl.lit(clocks), "ms")).to_series()
    offset = parts["zone"].str.extract_groups(r"([-+])(\d\d):?(\d\d)?").struct.unnest()
    minutes = (offset["1"] + "1").cast(pl.Int64) * (
        60 * offset["2"].cast(pl.Int64) + offset["3"].cast(pl.Int64).fill_null(0)
    )
    stated = (local.cast(pl.Int64) - 60_000 * minutes.fill_null(0)).cast(TIME)
    is_bare = (parts["zone"] == "").fill_null(False)
    bare = _zoned(local.scatter((~is_bare).arg_true(), None), text, reading, is_utc)
    return bare.zip_with(is_bare, stated)


def _zoned(local: pl.Series, shown: pl.Series, reading: Reading, is_utc: bool) -> pl.Series:
    zone = reading.timezone or "UTC"
    if not (reading.timezone or is_utc):
        require(local.is_null(), shown, "has no time zone; give it, as in --timezone UTC")
    zoned = local.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
    problem = f"falls where the clocks change in {zone}; write the times with their UTC offsets"
    require(zoned.is_not_null() | local.is_null(), shown, problem)
    return zoned.dt.convert_time_zone("UTC").cast(TIME)


def _dates(written: pl.Series, shown: pl.Series, reading: Reading) -> pl.Series:
    """The order of day, month and year must be the only one that reads all of them."""
    distinct = written.unique(maintain_order=True).drop_nulls().to_list()
    require(written.is_in(distinct[:_MOST_DATES]), shown, "is one of too many different dates")
    orders = [reading.date_order] if reading.date_order else DATE_ORDERS
    readings = [[_date(each, order) for each in distinct] for order in orders]
    best = max(readings, key=lambda dates: sum(each is not None for each in dates))
    dates = written.replace_strict(distinct, best, return_dtype=pl.Date)
    require(
        dates.is_not_null() | written.is_null(), shown, "has no valid date in the order of the rest"
    )
    rivals = [order for order, each in zip(orders, readings, strict=True) if None not in each]
    for other in filter(all, readings):
        differ = [each for each, a, b in zip(distinct, best, other, strict=True) if a != b]
        options = " or ".join(f"--date-order {order}" for order in rivals)
        require(
            ~written.is_in(differ), shown, f"may have its day or its month first; add {options}"
        )
    return dates


def _date(text: str, order: str) -> date | None:
    """A year of four digits in front, or a month's name, leaves no doubt in any order."""
    words: Sequence[str] = re.findall(r"\d+|[^\W\d_]{3,}", text)
    if len(words) == 1 and len(text) == 8:
        words = text[:4], text[4:6], text[6:]
    if len(words) != 3:
        return None
    if len(words[0]) == 4 and words[0].isdigit():
        order = "ymd"
    elif not (words[0] + words[1]).isdigit():
        order = "dmy" if words[0].isdigit() else "mdy"
    year, month, day = (words[order.index(part)] for part in "ymd")
    pattern = ("%Y" if len(year) > 2 else "%y") + (" %m" if month.isdigit() else " %b") + " %d"
    try:
        return datetime.strptime(f"{year} {month[:3]} {day}", pattern).date()
    except ValueError:
        return None
