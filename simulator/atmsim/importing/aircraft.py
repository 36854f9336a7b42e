"""Tell which rows are of one aircraft, and cut each aircraft's rows into flights."""

import polars as pl

from atmsim.importing.fields import DESCRIPTION, IDENTITY
from atmsim.importing.findings import Findings
from atmsim.importing.flight_ids import (
    MINUTE_NUMBER,
    is_another_aircraft,
    join_ids_across_files,
    number_ids,
    refuse_mixed_flights,
)
from atmsim.importing.rows import SILENCE_S, TIME_S, step_m, with_missing_columns
from atmsim.units import HOUR

_SILENCE_WITH_ID_S = 6 * HOUR
_NAMELESS = len(IDENTITY)
# Where the callsign changes in a file of one aircraft, the positions must join up.
_JOINING_MPS = 300
_JOINING_SLACK_M = 600
_JOINING_GAP_S = 60

_HAS_NO_ADDRESS = pl.col("icao24").is_null()
_RANK = pl.coalesce(
    *(pl.when(pl.col(name).is_not_null()).then(rank) for rank, name in enumerate(IDENTITY)),
    _NAMELESS,
)
"""The place in `IDENTITY` of the best name that a row has."""


def sort_into_flights(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """The rows with a `flight` number, sorted by that and by time.

    An aircraft goes by the best name that a row has, or else by its file. Its flight ends at a long
    silence, or where the source marks a new leg.
    """
    rows = with_missing_columns(rows, pl.Categorical, DESCRIPTION)
    rows = number_ids(rows, findings)
    if "latitude" in rows and rows["file"].min() != rows["file"].max():
        rows = _without_copies_across_files(rows, findings)
    ranks = rows.select(_RANK.unique()).to_series().to_list()
    if _NAMELESS in ranks:
        rows = _with_only_callsign(rows, findings)
    rows = rows.with_columns(aircraft=_aircraft_number()).drop("id_number")
    if "latitude" in rows and IDENTITY.index("callsign") in ranks:
        rows = _join_callsigns_of_one_track(rows)
    for rank in sorted(ranks)[1:]:
        if rank != _NAMELESS:
            rows = _join_better_named(rows, rank)
    rows = rows.sort("aircraft", "timestamp", maintain_order=True)
    has_id = pl.col("flight_id").is_not_null()
    longest_s = pl.when(has_id).then(_SILENCE_WITH_ID_S).otherwise(SILENCE_S)
    is_new_aircraft = pl.col("aircraft").diff() != 0
    begins = is_new_aircraft | (pl.col("timestamp").dt.epoch("s").diff() > longest_s)
    if "new_leg" in rows:
        begins |= pl.col("new_leg") & (TIME_S.diff() > 0)
    has_ids_to_check = "latitude" in rows and rows.select((has_id & _HAS_NO_ADDRESS).any()).item()
    if has_ids_to_check:
        begins |= _HAS_NO_ADDRESS & (TIME_S.diff() > SILENCE_S) & is_another_aircraft()
    rows = rows.with_columns(flight=begins.fill_null(False).cum_sum())
    if has_ids_to_check:
        refuse_mixed_flights(rows)
    return rows.drop("aircraft", "new_leg", strict=False)


def _aircraft_number() -> pl.Expr:
    """A number for the row's best name, which no name of another field shares."""
    codes = [pl.col("id_number")]
    codes += [pl.col(name).to_physical() for name in IDENTITY[1:]]
    codes.append(pl.col("file"))
    return pl.coalesce(code.cast(pl.Int64) * len(codes) + rank for rank, code in enumerate(codes))


def _without_copies_across_files(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """Drop a report that another file has too, under another id or none. The better name stays."""
    copies = _find_copies(rows)
    rows = join_ids_across_files(rows, copies.select("id_number", "id_number_other", "minute"))
    is_copy = pl.repeat(False, len(rows), eager=True).scatter(copies["row"], True)
    return findings.drop(rows, "repeated report", is_copy)


def _find_copies(rows: pl.DataFrame) -> pl.DataFrame:
    """The `row` of each such report, beside the columns of the one that stays, as `NAME_other`."""
    key = pl.col("timestamp").dt.epoch("ms").hash() ^ pl.col("latitude").round(4).hash()
    keys = rows.select(key).to_series()
    is_shared = keys.is_duplicated() if keys.n_unique() < len(keys) else pl.lit(False)
    # Aircraft at one latitude have the same key, and their longitudes tell them apart.
    is_new_report = (pl.col("key") != pl.col("key").shift()) | (pl.col("longitude").diff() >= 1e-4)
    shared = (
        rows.with_columns(key=keys)
        .with_row_index("row")
        .filter(is_shared)
        .sort("key", "longitude")
        .select(
            "row",
            "file",
            "id_number",
            "icao24",
            "callsign",
            minute=MINUTE_NUMBER,
            rank=_RANK,
            report=is_new_report.fill_null(True).cum_sum(),
        )
        .sort("rank", "file")
    )
    firsts = shared.unique("report", keep="first")
    pairs = shared.join(firsts, on="report", suffix="_other")
    is_same_aircraft = pl.coalesce(
        pl.col("icao24") == pl.col("icao24_other"),
        pl.col("callsign") == pl.col("callsign_other"),
        True,
    )
    return pairs.filter(pl.col("file") != pl.col("file_other"), is_same_aircraft)


def _with_only_callsign(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """A file of one flight may lack its callsign in places. Other nameless rows are dropped."""
    callsigns = pl.col("callsign").drop_nulls()
    only_callsign = pl.when(callsigns.n_unique() == 1).then(callsigns.first())
    is_nameless = _RANK == _NAMELESS
    filled = pl.when(is_nameless).then(only_callsign.over("file")).otherwise("callsign")
    rows = rows.with_columns(callsign=filled)
    return findings.drop(rows, "no aircraft named", is_nameless & ~is_nameless.all().over("file"))


def _join_callsigns_of_one_track(rows: pl.DataFrame) -> pl.DataFrame:
    """Where only callsigns name aircraft, a stray one must not cut a file's one track in two."""
    is_by_callsign = _RANK.eq(IDENTITY.index("callsign"))
    track = rows.filter(is_by_callsign).select(
        "file", "timestamp", "latitude", "longitude", "callsign", "aircraft"
    )
    reach_m = _JOINING_MPS * TIME_S.diff().clip(0, _JOINING_GAP_S) + _JOINING_SLACK_M
    steps = track.sort("file", "timestamp").with_columns(
        is_change=(pl.col("aircraft").diff() != 0) & (pl.col("file").diff() == 0),
        is_jump=step_m() > reach_m,
    )
    files = steps.group_by("file").agg(
        joined=pl.col("aircraft").mode().min(),
        changed_share=pl.col("is_change").mean(),
        has_jump=(pl.col("is_change") & pl.col("is_jump")).any(),
    )
    files = files.filter(pl.col("changed_share").is_between(0, 0.2, "right"), ~pl.col("has_jump"))
    joined = pl.col("file").replace_strict(
        files["file"], files["joined"], default=None, return_dtype=pl.Int64
    )
    return rows.with_columns(aircraft=pl.coalesce(pl.when(is_by_callsign).then(joined), "aircraft"))


def _join_better_named(rows: pl.DataFrame, rank: int) -> pl.DataFrame:
    """Rows that have only this name join rows of about that time that have it and a better one."""
    name = IDENTITY[rank]
    named = (
        rows.select("timestamp", "aircraft", code=pl.col(name).to_physical(), rank=_RANK)
        .with_row_index("row")
        .drop_nulls("code")
        .sort("code", "timestamp")
    )
    begins = (pl.col("code").diff() != 0) | (TIME_S.diff() > SILENCE_S)
    better = pl.when(pl.col("rank") < rank).then("aircraft")
    joined = (
        named.with_columns(stretch=begins.fill_null(False).cum_sum())
        .with_columns(better=better.forward_fill().backward_fill().over("stretch"))
        .filter(pl.col("rank") == rank, pl.col("better").is_not_null())
    )
    return rows.with_columns(rows["aircraft"].clone().scatter(joined["row"], joined["better"]))
