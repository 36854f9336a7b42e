"""Tell which airport an arrival log is of, and keep only the arrivals there."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.datasets.tables import APPROACH_S
from atmsim.errors import InputError
from atmsim.importing.airports import (
    SAME_AIRPORT_M,
    Airport,
    airport_with_code,
    codes_of,
    find_airport,
    scheduled_airport_near,
)
from atmsim.importing.findings import Findings
from atmsim.importing.positions import swap_remedy
from atmsim.importing.sources import UNREAD_PREFIX
from atmsim.units import KM, KT, NM

_MOST_CODES = 2000
_FEWEST_BEARINGS = 8  # In steps of 10 degrees, from which entries must come to show a ring.
_FARTHEST_ENTRY_M = 330 * NM  # A little beyond the largest ring.
_FASTEST_MPS = 600 * KT
_FAULTY_SHARE = 0.02  # More far entries than this are a mix of airports, and no stray faults.


def select_airports(
    rows: pl.DataFrame, airports: Sequence[Airport], runway_file: Path | None, findings: Findings
) -> list[tuple[pl.DataFrame, Airport | None]]:
    """The arrivals at each given airport, or else at the only one that the log names, and that."""
    for airport in airports:
        _refuse_unread_airports(rows, airport)
    rows = rows.drop(pl.selectors.starts_with(UNREAD_PREFIX))
    codes = rows["airport"].str.to_uppercase()
    distinct = sorted(codes.drop_nulls().unique())
    if len(distinct) > _MOST_CODES:
        raise InputError("the log's airport column holds no codes; leave it out: --column airport=")
    listed = {code: airport_with_code(code) for code in distinct}
    names = sorted({found.name if found else code for code, found in listed.items()})
    if not airports:
        if len(names) > 1:
            raise InputError(
                f"the log has arrivals at {', '.join(distinct[:10])}; choose one with --airport, "
                "or several"
            )
        if distinct and listed[distinct[0]]:
            return [(rows, find_airport(distinct[0], runway_file))]
        return [(rows, None)]
    if len(airports) == 1 and len(names) <= 1 and not any(listed.values()):
        return [(rows, airports[0])]
    if len(airports) > 1 and codes.null_count() > _FAULTY_SHARE * len(rows):
        raise InputError(
            f"--airport names several, but {codes.null_count():,} of the log's {len(rows):,} rows "
            "do not say where they landed; name that column, as in --column airport=HEADER"
        )

    own_codes = [_own_codes(airport, listed) for airport in airports]
    is_wanted = codes.is_in([code for own in own_codes for code in own])
    # A log of one airport may leave its name out of some rows.
    rows = findings.drop(rows, "another airport", ~is_wanted.fill_null(len(airports) == 1))
    code = pl.col("airport").str.to_uppercase()
    return [
        (rows.filter(code.is_in(own).fill_null(True)), airport)
        for own, airport in zip(own_codes, airports, strict=True)
    ]


def _own_codes(airport: Airport, listed: dict[str, Airport | None]) -> list[str]:
    """Those of the log's codes that mean this airport. `listed` has the airport of each code."""
    own = [code for code in listed if _is_same(airport, code, listed[code])]
    if not own:
        raise InputError(
            f"--airport {airport.name}: the log's own column says {', '.join([*listed][:10])}. If "
            "that is not where the flights landed, leave it out with --column airport="
        )
    return own


def _is_same(airport: Airport, code: str, listed: Airport | None) -> bool:
    if listed is None:
        return code == airport.name
    return listed.name == airport.name or airport.distance_m(listed) < SAME_AIRPORT_M


def _refuse_unread_airports(rows: pl.DataFrame, airport: Airport) -> None:
    """A column that has this airport's code among others tells where each flight landed."""
    for column in rows.select(pl.selectors.starts_with(UNREAD_PREFIX)):
        codes = column.str.strip_chars().str.to_uppercase()
        codes = codes.filter(codes.str.contains("^[A-Z0-9]{3,4}$"))
        is_own = codes.is_in(codes_of(airport))
        # A column of origins has the airport's own code for a few flights that came back.
        if is_own.sum() > _FAULTY_SHARE * len(rows) and not is_own.all():
            header = column.name.removeprefix(UNREAD_PREFIX)
            raise InputError(
                f"the column {header} names {airport.name} and other airports. If it is the "
                f"destination, add --column 'airport={header}', and if not, --column airport="
            )


def drop_far_entries(rows: pl.DataFrame, centre: Airport, findings: Findings) -> pl.DataFrame:
    """Drop the odd entry that lies too far from the airport, and refuse a log that has many."""
    flight_s = rows.select(APPROACH_S).to_series().to_numpy()
    distance_m = _distances_m(centre, rows["latitude"], rows["longitude"])
    is_far = _is_far(distance_m, flight_s)
    located_count = rows["latitude"].count()
    if is_far.sum() <= max(_FAULTY_SHARE * located_count, 1) and is_far.sum() < located_count:
        return findings.drop(rows, "entry far from the airport", pl.Series(is_far))
    if not is_far.any():
        return rows
    swapped_m = _distances_m(centre, rows["longitude"], rows["latitude"])
    if _is_far(swapped_m, flight_s).sum() < is_far.sum() / 10:
        remedy = f"Latitude and longitude seem to be swapped; add {swap_remedy('entry_')}"
    else:
        remedy = (
            "If the log has several airports, name its column of them, as in --column "
            "airport=HEADER, and choose one with --airport. If the positions are wrong, leave them "
            "out with --column entry_latitude= --column entry_longitude="
        )
    raise InputError(
        f"{is_far.sum():,} of {located_count:,} entries lie far from "
        f"{centre.name or 'the middle of them all'}, at a median of "
        f"{np.median(distance_m[is_far]) / NM:,.0f} NM. {remedy}"
    )


def refuse_ring_of_another_airport(rows: pl.DataFrame, airport: Airport) -> None:
    """Refuse a log whose entries lie on a circle around another airport than this one."""
    located = rows.drop_nulls("latitude")
    centre_m = _ring_centre_m(airport.places_m(located["latitude"], located["longitude"]))
    if centre_m is None or abs(centre_m) < 2 * SAME_AIRPORT_M:
        return
    other = scheduled_airport_near(airport, centre_m)
    if other:
        raise InputError(
            f"--airport {airport.name}: the entries lie on a ring around {other}, "
            f"{abs(centre_m) / NM:.0f} NM away; write --airport {other}. If the flights did land "
            f"at {airport.name}, give the log a column named airport that says so"
        )


def _ring_centre_m(places_m: Array) -> complex | None:
    """The centre of the circle that nearly all these places lie on, if there is one."""
    if len(places_m) < _FEWEST_BEARINGS:
        return None
    # On a circle around c, |p|² = 2 p·c + a constant, which is linear in c.
    terms = np.column_stack([2 * places_m.real, 2 * places_m.imag, np.ones(len(places_m))])
    north_m, east_m, _ = np.linalg.lstsq(terms, abs(places_m) ** 2, rcond=None)[0]
    centre_m = complex(north_m, east_m)
    radii_m = abs(places_m - centre_m)
    radius_m = np.median(radii_m)
    is_on_ring = abs(radii_m - radius_m) < 0.05 * radius_m
    # Any three entry fixes lie on some circle.
    bearings = np.unique(np.angle(places_m - centre_m, deg=True) // 10)
    return centre_m if is_on_ring.mean() > 0.9 and len(bearings) >= _FEWEST_BEARINGS else None


def _distances_m(centre: Airport, latitude: pl.Series, longitude: pl.Series) -> Array:
    """NaN where there is no position."""
    flat_m = abs(centre.places_m(latitude, longitude))
    capped_m = np.fmin(flat_m, 20_000 * KM)  # The flat frame fails on the far side of the Earth.
    return np.where(latitude.is_null().to_numpy(), np.nan, capped_m)


def _is_far(distance_m: Array, flight_s: Array) -> Array:
    """Beyond any ring, too far to fly in the time, or far beyond the nearer entries."""
    known_m = distance_m[~np.isnan(distance_m)]
    near_m = np.quantile(known_m, 0.25) if len(known_m) else 0.0
    limit_m = np.clip(2.5 * near_m, 150 * NM, _FARTHEST_ENTRY_M)
    return np.asarray(distance_m > np.minimum(limit_m, _FASTEST_MPS * flight_s))
