"""Mend two faults of positions as files give them: swapped columns, and a time of their own."""

import polars as pl

from atmsim.errors import InputError
from atmsim.importing.fields import IDENTITY
from atmsim.importing.findings import Findings
from atmsim.importing.formats import variflight
from atmsim.importing.options import ReadOptions
from atmsim.importing.sources import Source

_FRESH_FOR_S = 10
_SWAPPED_SHARE = 0.05  # Fewer latitudes beyond 90 than this are faults, and no swap.
_SAMPLED_ROWS = 100_000


def is_nowhere() -> pl.Expr:
    """Whether a position is impossible. Receivers give 0, 0 for one that they lack."""
    north = pl.col("latitude")
    east = pl.col("longitude")
    return (north.abs() > 90) | ~east.is_between(-180, 360) | ((north == 0) & (east == 0))


def swap_remedy(prefix: str = "") -> str:
    """The options that swap the two coordinates. A log's fields have the prefix `entry_`."""
    return (
        f"--column {prefix}latitude={prefix}longitude --column {prefix}longitude={prefix}latitude"
    )


def unswap_coordinates(
    rows: pl.DataFrame, source: Source, options: ReadOptions, findings: Findings
) -> pl.DataFrame:
    """Swap latitude and longitude back in each file whose values show that they are swapped."""
    prefix = "entry_" if "entry_latitude" in rows else ""
    latitude = f"{prefix}latitude"
    longitude = f"{prefix}longitude"
    known = source.layout.format
    if latitude not in rows or longitude not in rows or (known and not known.is_hand_editable):
        return rows
    is_suspect = known is variflight.EXPORT and latitude not in options.columns
    if not is_suspect and not (rows[latitude].abs() > 90).any():
        return rows
    files = rows.group_by("file", maintain_order=True).agg(
        latitudes_beyond=pl.col(latitude).abs().is_between(90, 180, "right").sum() / pl.len(),
        longitudes_beyond=pl.col(longitude).abs().is_between(90, 180, "right").sum() / pl.len(),
        positions=pl.col(latitude).count(),
    )
    files = files.filter(pl.col("longitudes_beyond") == 0, pl.col("positions") > 0)
    is_swapped = files["latitudes_beyond"] > (0 if is_suspect else _SWAPPED_SHARE)
    if is_suspect and not is_swapped.all():
        path = source.paths[files["file"].filter(~is_swapped)[0]]
        raise InputError(
            f"{path}: VariFlight swaps latitude and longitude, and no value beyond 90 shows which "
            f"is which; if they are swapped, add {swap_remedy()}, and if not, "
            "--column latitude=latitude"
        )
    if not is_swapped.any():
        return rows
    findings.note(
        f"The {latitude} column holds values beyond 90 and the {longitude} column does "
        "not, as in VariFlight's exports: the two were swapped back"
    )
    is_in_swapped_file = pl.col("file").is_in(files["file"].filter(is_swapped).to_list())
    return rows.with_columns(
        pl.when(is_in_swapped_file).then(longitude).otherwise(latitude).alias(latitude),
        pl.when(is_in_swapped_file).then(latitude).otherwise(longitude).alias(longitude),
    )


def at_position_times(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """Give each row the time at which its position was measured, where the file has that."""
    if "position_time" not in rows:
        return rows
    if _is_resampled(rows.head(_SAMPLED_ROWS)):
        findings.note(
            "The positions' own times were not used: positions change while those times do not, "
            "as after resampling"
        )
        return rows.drop("position_time")
    # The rest of such a row is newer than its position, and would tell of the future.
    age_s = (pl.col("timestamp") - pl.col("position_time")).dt.total_seconds()
    rows = findings.drop(rows, "stale position", age_s.abs() > _FRESH_FOR_S)
    own_time = pl.coalesce("position_time", "timestamp")
    return rows.with_columns(timestamp=own_time).drop("position_time")


def _is_resampled(rows: pl.DataFrame) -> bool:
    keys = ["file", "position_time", *(name for name in IDENTITY if name in rows)]
    rows = rows.drop_nulls(["position_time", "latitude"])
    return rows.n_unique([*keys, "latitude"]) > 1.2 * rows.n_unique(keys)
