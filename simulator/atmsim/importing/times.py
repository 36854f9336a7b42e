"""Read a column of Unix or written times as UTC, refusing any that could mean two things."""

import re
from dataclasses import dataclass
from datetime import date, datetime

import polars as pl

from atmsim.datasets.tables import TIME
from atmsim.importing.cells import BadCellError, numbers, require, texts
from atmsim.importing.options import DATE_ORDERS

# From 1990 to 2100, so that no two units of Unix time overlap.
EARLIEST_S = 631_152_000
LATEST_S = 4_102_444_800
_UNIX_TICKS_PER_S = (1, 1e3, 1e6, 1e9)
_LONGEST_ELAPSED_S = 1e7
_WRITTEN = (
    r"(?i)^(?<date>.*?\d)[T ,_]+(?<clock>\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?)"
    r" ?(?<zone>(?:Z|UTC|GMT)?(?:[-+]\d\d(?::?\d\d)?)?)$"
)
_CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f%p", "%I:%M%p")
_MOST_DATES = 5000
_SAMPLED_TIMES = 1000


def is_numeric(column: pl.Series) -> bool:
    """Whether most of the column's first cells are numbers."""
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    sample = texts(column.drop_nulls().head(100)).drop_nulls()
    return 2 * sample.str.contains(r"^[-+\d][\d.,' ]*([eE]\+?\d+)?$").sum() > len(sample)


def compact(column: pl.Series) -> pl.Series:
    """Times as programs write them, read at once: they then take a fifth of the memory.

    Any other column is returned as it is.
    """
    if column.dtype != pl.String:
        return column
    first = column.drop_nulls().head(1)
    if first.str.contains(r"^\d{4}-.*(Z|[-+]\d\d:?\d\d)$").all():
        read = column.str.to_datetime("%+", time_unit="ms", time_zone="UTC", strict=False)
    elif first.str.contains(r"^\d{4}-\d\d-\d\d ").all():
        read = column.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="ms", strict=False)
    else:
        read = column.cast(pl.Int64, strict=False)
    return read if read.null_count() == column.null_count() < len(column) else column


def with_dates(dates: pl.Series, column: pl.Series) -> pl.Series:
    """The column's times, with the date in front of each that has none."""
    if column.dtype not in (pl.String, pl.Time, pl.Datetime("ms")):
        return column
    # A spreadsheet gives a bare time a day in 1899, and a bare date a time of midnight.
    clocks = column.cast(pl.String).str.replace(r"^1899-12-3[01] ", "")
    days = dates.cast(pl.String).str.replace(r" 00:00:00(\.0+)?$", "")
    is_bare = clocks.str.contains(r"^\s*\d\d?:").fill_null(False)
    return (days + " " + clocks).zip_with(is_bare, clocks)


@dataclass
class TimeReader:
    """Reads one column of times, and remembers what the column left open."""

    zone: str | None
    """Of times that have no offset. With None they are read as UTC, until the user is asked."""
    date_order: str | None
    decimal: str | None
    may_be_elapsed: bool
    """Whether small numbers are seconds into a flight. They are returned as times in 1970."""
    time_without_offset: str | None = None
    """The first such time that was met."""
    is_unix: bool = False
    has_met_dates: bool = False
    """Whether any date was met that `date_order` could apply to."""

    def read(self, column: pl.Series) -> pl.Series:
        if not column.count():
            return pl.repeat(None, len(column), dtype=TIME, eager=True)
        if is_numeric(column):
            self.is_unix = True
            return self._unix_times(column)
        if isinstance(column.dtype, pl.Datetime):
            self.has_met_dates = self.date_order == "ymd"
            if column.dtype.time_zone:
                return column.dt.convert_time_zone("UTC").cast(TIME)
            return self._in_zone(column, column)
        column = column.cast(pl.String)
        distinct = column.unique(maintain_order=True).drop_nulls()
        try:
            read = self._written_times(texts(distinct))
        except BadCellError as error:
            error.row = (column == distinct[error.row]).arg_true()[0]
            raise
        return column.replace_strict(distinct, read, return_dtype=TIME)

    def _unix_times(self, column: pl.Series) -> pl.Series:
        if column.dtype == pl.String and column.head(100).str.contains("[eE]").any():
            problem = "was rounded by a spreadsheet; export the file again"
            require(~column.str.contains(r"^\d([.,]\d{0,7})?[eE]"), column, problem)
        values = numbers(column, self.decimal)
        middle = values.quantile(0.5, "lower") or 0.0
        is_unix = any(EARLIEST_S <= middle / ticks < LATEST_S for ticks in _UNIX_TICKS_PER_S)
        is_elapsed = self.may_be_elapsed and abs(middle) < _LONGEST_ELAPSED_S
        if not is_unix and not is_elapsed:
            problem = (
                "is no Unix time; write times as 2019-03-01T08:10:00Z, or as seconds since 1970"
            )
            require(values.is_null(), column, problem)
        if _are_dates_in_digits(values):
            problem = "seems to be written as yymmddHHMM; write times as 2019-03-01T08:10:00Z"
            require(values.is_null(), column, problem)
        # Each value has its own unit, because files that are read together may differ.
        value = pl.col("value")
        milliseconds = value * 1000
        for ticks in _UNIX_TICKS_PER_S[1:]:
            is_in_ticks = value >= EARLIEST_S * ticks
            milliseconds = pl.when(is_in_ticks).then(value * (1000 / ticks)).otherwise(milliseconds)
        whole = milliseconds.clip(-1e13, 1e13).round().cast(pl.Int64)
        return values.to_frame("value").select(whole.cast(TIME)).to_series()

    def _written_times(self, text: pl.Series) -> pl.Series:
        parts = text.str.extract_groups(_WRITTEN).struct.unnest()
        clock_text = pl.col("clock").str.replace(" ", "").str.replace(",", ".")
        clock = pl.coalesce(clock_text.str.to_time(each, strict=False) for each in _CLOCKS)
        clocks = parts.select(clock).to_series()
        problem = "is no date and time, such as 2019-03-01T08:10:00Z"
        require(clocks.is_not_null() | text.is_null(), text, problem)
        is_bare = (parts["zone"] == "").fill_null(False)
        days = self._dates(parts["date"], text, needs_zone=is_bare.any() and not self.zone)
        local = pl.select(pl.lit(days).dt.combine(pl.lit(clocks), "ms")).to_series()
        stated = (local.cast(pl.Int64) - 60_000 * _offsets_min(parts["zone"])).cast(TIME)
        bare = self._in_zone(local.scatter((~is_bare).arg_true(), None), text)
        return bare.zip_with(is_bare, stated)

    def _in_zone(self, local: pl.Series, shown: pl.Series) -> pl.Series:
        if local.count():
            self.time_without_offset = str(shown[local.is_not_null().arg_true()[0]])
        zone = self.zone or "UTC"
        zoned = local.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
        problem = f"falls where the clocks change in {zone}; write the times with their UTC offsets"
        require(zoned.is_not_null() | local.is_null(), shown, problem)
        return zoned.dt.convert_time_zone("UTC").cast(TIME)

    def _dates(self, written: pl.Series, shown: pl.Series, needs_zone: bool) -> pl.Series:
        """The order of day, month and year must be the only one that reads all of them."""
        distinct = written.unique(maintain_order=True).drop_nulls().to_list()
        require(written.is_in(distinct[:_MOST_DATES]), shown, "is one of too many different dates")
        self.has_met_dates = bool(distinct)
        orders = [self.date_order] if self.date_order else DATE_ORDERS
        readings = {order: [_date(each, order) for each in distinct] for order in orders}
        best = min(readings.values(), key=lambda dates: dates.count(None))
        dates = written.replace_strict(distinct, best, return_dtype=pl.Date)
        problem = "has no valid date in the order of the rest"
        require(dates.is_not_null() | written.is_null(), shown, problem)
        valid_orders = [order for order in orders if None not in readings[order]]
        options = " or ".join(f"--date-order {order}" for order in valid_orders)
        if needs_zone:
            options += ", and the time zone, as in --timezone UTC"
        for order in valid_orders:
            pairs = zip(distinct, best, readings[order], strict=True)
            ambiguous = [text for text, one, other in pairs if one != other]
            problem = f"may have its day or its month first; add {options}"
            require(~written.is_in(ambiguous), shown, problem)
        return dates


def _are_dates_in_digits(values: pl.Series) -> bool:
    """Whether these all read as yymmddHHMM, which has as many digits as a Unix time.

    Unix times do so only for a minute on end, or by a chance that a few values rule out.
    """
    sample = values.gather_every(len(values) // _SAMPLED_TIMES + 1).drop_nulls().unique()
    if len(sample) < 10 or not sample.is_between(1e9, 1e10, "left").all():
        return False
    digits = sample.cast(pl.Int64)
    dates = digits.cast(pl.String).str.to_datetime("%y%m%d%H%M", strict=False)
    return not dates.has_nulls() and (digits // 100).n_unique() > 1


def _offsets_min(zones: pl.Series) -> pl.Series:
    """The minutes by which zones such as +05:30 are ahead of UTC; 0 for any other."""
    parts = zones.str.extract_groups(r"(?<sign>[-+])(?<hours>\d\d):?(?<minutes>\d\d)?")
    size = 60 * pl.col("hours").cast(pl.Int64) + pl.col("minutes").cast(pl.Int64).fill_null(0)
    offset = pl.when(pl.col("sign") == "-").then(-size).otherwise(size)
    return parts.struct.unnest().select(offset.fill_null(0)).to_series()


def _date(text: str, order: str) -> date | None:
    """A year of four digits in front, or a month's name, leaves no doubt in any order."""
    words: list[str] = re.findall(r"\d+|[^\W\d_]{3,}", text)
    if len(words) == 1 and len(text) == 8:
        words = [text[:4], text[4:6], text[6:]]
    if len(words) != 3:
        return None
    if len(words[0]) == 4 and words[0].isdigit():
        order = "ymd"
    elif not words[0].isdigit():
        order = "mdy"
    elif not words[1].isdigit():
        order = "dmy"
    part = dict(zip(order, words, strict=True))
    year_code = "%Y" if len(part["y"]) > 2 else "%y"
    month_code = "%m" if part["m"].isdigit() else "%b"
    tidy = f"{part['y']} {part['m'][:3]} {part['d']}"
    try:
        return datetime.strptime(tidy, f"{year_code} {month_code} %d").date()
    except ValueError:
        return None
