"""Give a place to the arrivals of a log that names their entry fix but not their position."""

import logging
from collections.abc import Mapping, Sequence

import polars as pl
from pydantic import ValidationError

from atmsim.datasets.replay import Dataset
from atmsim.errors import InputError, unknown
from atmsim.geometry import LocalFrame
from atmsim.scenario.airspace import Position
from atmsim.units import NM

LONGEST_FIX_NAME = 24  # It is part of the names of routes and turning points.

_NEAREST_FIX_NM = 12
_FARTHEST_FIX_NM = 300
_MOST_UNPLACED_SHARE = 0.05
_MOST_LISTED_FIXES = 20
_log = logging.getLogger("atmsim")


def parse_fixes(
    given: Mapping[str, Sequence[float]], log: pl.DataFrame, frame: LocalFrame
) -> dict[str, Position]:
    """The fixes that the user gave as `--fix`, which the arrival log must name."""
    named = set(log["entry_fix"].drop_nulls())
    fixes = {}
    for name, values in given.items():
        if name not in named:
            raise InputError(f"--fix: {unknown('entry fix', name, named)}")
        try:
            latitude, longitude = values
            fixes[name] = Position(latitude_deg=latitude, longitude_deg=longitude)
        except (ValueError, ValidationError):
            raise InputError(f"--fix {name}: write its LAT,LON in degrees") from None
        distance_nm = frame.distance_m(latitude, longitude) / NM
        if not _NEAREST_FIX_NM < distance_nm < _FARTHEST_FIX_NM:
            raise InputError(
                f"--fix {name}: lies {distance_nm:,.0f} NM from the airport, and "
                f"{_NEAREST_FIX_NM} to {_FARTHEST_FIX_NM} will do; check the order and the signs"
            )
    return fixes


def place_entries(
    log: pl.DataFrame,
    dataset: Dataset,
    frame: LocalFrame,
    fixes: Mapping[str, Position],
    remedy: str,
) -> pl.DataFrame:
    """The arrivals that have an entry position, or can be given that of their fix.

    A fix that is not among `fixes` is taken to lie where its other arrivals entered. `remedy` tells
    the user how to place a fix, and has `{name}` for its name.
    """
    name = pl.col("entry_fix").str.slice(0, LONGEST_FIX_NAME)
    columns = {}
    for column in ("latitude", "longitude"):
        degrees = {
            fix[:LONGEST_FIX_NAME]: getattr(position, f"{column}_deg")
            for fix, position in fixes.items()
        }
        of_fix = name.replace_strict(degrees, default=None, return_dtype=pl.Float64)
        of_others = pl.when(name.is_not_null()).then(pl.col(column).median().over(name))
        columns[column] = pl.coalesce(pl.when(_has_position()).then(column), of_fix, of_others)
    log = log.with_columns(has_own_position=_has_position(), **columns)

    _check_unplaced(log.filter(~_has_position())["entry_fix"], len(log), dataset, remedy)
    log = log.filter(_has_position())
    x_m, y_m = frame.to_local(log["latitude"].to_numpy(), log["longitude"].to_numpy())
    return log.with_columns(x_m=x_m, y_m=y_m)


def _has_position() -> pl.Expr:
    return pl.col("latitude").is_not_null() & pl.col("longitude").is_not_null()


def _check_unplaced(their_fixes: pl.Series, total: int, dataset: Dataset, remedy: str) -> None:
    """To leave out a whole stream of traffic would silently shorten the queues."""
    if their_fixes.count() > _MOST_UNPLACED_SHARE * total:
        names = sorted(their_fixes.drop_nulls().unique())
        listed = ", ".join(names[:_MOST_LISTED_FIXES])
        if len(names) > _MOST_LISTED_FIXES:
            listed += f" and {len(names) - _MOST_LISTED_FIXES} more"
        raise InputError(
            f"{dataset.folder}: {their_fixes.count():,} arrivals have an entry fix but no entry "
            f"position; give the place of {listed}, as in {remedy.format(name=names[0])}"
        )
    if 2 * len(their_fixes) > total:
        raise InputError(
            f"{dataset.folder}: most arrivals lack entry_latitude, entry_longitude and entry_fix"
        )
    if len(their_fixes):
        _log.warning("%d arrivals have no entry position, and are left out", len(their_fixes))
