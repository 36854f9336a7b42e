"""Find the flight ids that stand for several aircraft, and the flights that have several ids.

Rows get an `id_number`, which is the same for one flight's rows, and null without a `flight_id`.
"""

import polars as pl

from atmsim.errors import InputError
from atmsim.importing.findings import Findings
from atmsim.importing.rows import SILENCE_S, TIME_S, step_m

_FASTEST_MPS = 420
_SLACK_M = 5000  # For two sources whose clocks or positions differ.
_REUSED_SHARE = 0.1  # If more of the ids that files share are reused, each file has its own ids.
_MIXED_SHARE = 0.05  # Fewer flights than this that are in two places at once have bad positions.
_FIRST_NEW_NUMBER = 2**32  # Beyond the code of any name.

MINUTE_NUMBER = pl.col("timestamp").dt.epoch("s") // 60
_NAMES = ("icao24", "registration", "callsign")
_PLACE = ("timestamp", "latitude", "longitude")
_HAS_ID = pl.col("id_number").is_not_null()
_GAP_S = TIME_S.diff()
_IS_JUMP = step_m() > _FASTEST_MPS * _GAP_S + _SLACK_M


def number_ids(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """Add `id_number`. An id gets several if its addresses differ, or if files reuse it."""
    rows = rows.with_columns(id_number=pl.col("flight_id").to_physical().cast(pl.Int64))
    if "latitude" not in rows or not rows["flight_id"].count():
        return rows
    with_several_addresses = _ids_with_several(rows, pl.col("icao24").to_physical())
    if with_several_addresses:
        usual_address = pl.col("icao24").to_physical().drop_nulls().mode().min()
        address = pl.col("icao24").to_physical().fill_null(usual_address.over("id_number", "file"))
        rows = _split(rows, with_several_addresses, address)
    reused = _ids_that_files_reuse(rows)
    if reused:
        rows = _split(rows, reused, pl.col("file"))
    if with_several_addresses or reused:
        findings.note("Some flight ids stand for several aircraft, which were kept apart")
    return rows


def is_another_aircraft() -> pl.Expr:
    """Whether a row, in order of time, cannot be of the same aircraft as the one before it."""

    def changes(name: str) -> pl.Expr:
        return pl.col(name) != pl.col(name).shift()

    # A callsign may be set late, so only a new one after a silence tells of another aircraft.
    has_new_callsign = changes("callsign") & (_GAP_S > SILENCE_S)
    has_new_name = pl.coalesce(changes("icao24"), changes("registration"), has_new_callsign, False)
    return has_new_name | _IS_JUMP


def refuse_mixed_flights(rows: pl.DataFrame) -> None:
    """Refuse ids that are in two places at once. The rows are sorted by `flight` and time."""
    unaddressed = rows.select("flight", "flight_id", *_PLACE, "icao24").filter(
        pl.col("flight_id").is_not_null(), pl.col("icao24").is_null()
    )
    steps = unaddressed.with_columns(is_jump=_IS_JUMP & (pl.col("flight").diff() == 0))
    flights = steps.group_by("flight", maintain_order=True).agg(
        pl.col("flight_id").first(),
        is_mixed=(pl.col("is_jump").sum() >= 10) & (pl.col("is_jump").mean() > 0.25),
    )
    mixed = flights.filter("is_mixed")["flight_id"]
    if len(mixed) > _MIXED_SHARE * len(flights):
        raise InputError(
            f"{len(mixed):,} of {len(flights):,} flights, such as {mixed[0]!r}, are in two places "
            "at once, as when tables that each number their flights are joined. Import such tables "
            "as separate files, name another column with --column flight_id=HEADER, or go by the "
            "callsigns with --column flight_id="
        )


def join_ids_across_files(rows: pl.DataFrame, copies: pl.DataFrame) -> pl.DataFrame:
    """Give one `id_number` to two files' flights that are together for most of the shorter one.

    `copies` has an `id_number`, an `id_number_other` and a `minute` for each report in two files.
    """
    if not rows["id_number"].count():
        return rows
    marks = (
        rows.select("id_number", "file", *_NAMES, *_PLACE, minute=MINUTE_NUMBER)
        .filter(_HAS_ID)
        .unique(["id_number", "minute"], keep="first")
    )
    meetings = pl.concat([copies, _meetings(marks, "icao24"), _meetings(marks, "callsign")])
    meetings = meetings.drop_nulls().select(
        "minute",
        low=pl.min_horizontal("id_number", "id_number_other"),
        high=pl.max_horizontal("id_number", "id_number_other"),
    )
    lengths = marks.group_by("id_number").len()
    pairs = (
        meetings.filter(pl.col("low") != pl.col("high"))
        .group_by("low", "high")
        .agg(minutes=pl.col("minute").n_unique())
        .join(lengths, left_on="low", right_on="id_number")
        .join(lengths, left_on="high", right_on="id_number", suffix="_other")
        .filter(2 * pl.col("minutes") > pl.min_horizontal("len", "len_other"))
    )
    if pairs.is_empty():
        return rows
    return rows.with_columns(pl.col("id_number").replace(_lowest_linked(pairs)))


def _ids_with_several(rows: pl.DataFrame, value: pl.Expr) -> list[int]:
    ids = rows.group_by("id_number").agg(has_several=value.min() != value.max())
    return ids.filter("has_several", _HAS_ID)["id_number"].to_list()


def _split(rows: pl.DataFrame, ids: list[int], value: pl.Expr) -> pl.DataFrame:
    """Give each of these ids a new number for each value that its rows have."""
    first_free = pl.max_horizontal(pl.col("id_number").max() + 1, _FIRST_NEW_NUMBER)
    new_number = first_free + pl.struct("id_number", value=value).rank("dense")
    is_split = pl.col("id_number").is_in(ids)
    return rows.with_columns(id_number=pl.when(is_split).then(new_number).otherwise("id_number"))


def _ids_that_files_reuse(rows: pl.DataFrame) -> list[int]:
    """Those whose rows in one file do not go on from their rows in another."""
    shared = _ids_with_several(rows, pl.col("file"))
    if not shared:
        return []
    steps = (
        rows.select("id_number", "file", *_NAMES, *_PLACE)
        .filter(pl.col("id_number").is_in(shared))
        .sort("id_number", "timestamp")
        .with_columns(is_another=is_another_aircraft())
        .filter(pl.col("id_number").diff() == 0, pl.col("file") != pl.col("file").shift())
    )
    ids = steps.group_by("id_number").agg(is_reused=pl.col("is_another").mean() > 0.5)
    reused = ids.filter("is_reused")["id_number"].to_list()
    # Two aircraft that fly hours apart may leave no sign, so the others' verdict counts for them.
    return shared if len(reused) > max(_REUSED_SHARE * len(shared), 1) else reused


def _meetings(marks: pl.DataFrame, name: str) -> pl.DataFrame:
    """The minutes in which two files have an aircraft with this name at about the same place."""
    named = marks.drop_nulls(name).sort(name, "minute", "timestamp")
    is_meeting = pl.all_horizontal(
        pl.col(name) == pl.col(name).shift(),
        pl.col("minute").diff() == 0,
        pl.col("file") != pl.col("file").shift(),
        ~is_another_aircraft(),
    )
    named = named.with_columns(id_number_other=pl.col("id_number").shift())
    return named.filter(is_meeting).select("id_number", "id_number_other", "minute")


def _lowest_linked(pairs: pl.DataFrame) -> dict[int, int]:
    """For each number in the pairs, the lowest one that a chain of pairs leads to."""
    groups: dict[int, set[int]] = {}
    for low, high in pairs.select("low", "high").rows():
        group = groups.get(low, {low}) | groups.get(high, {high})
        groups |= dict.fromkeys(group, group)
    return {number: min(group) for number, group in groups.items()}
