"""Recognise a flight in another dataset, whatever it is called there.

A flight's fingerprint has up to three parts:

- *Sightings* are a few of its reports. Another track that passes through them is the same flight,
  even if it was cut or thinned.
- An arrival has its times of entry and landing, which is all that some logs hold.
- A recorder's flight, which has no position and may have no date, has its duration and its mean
  altitude.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.datasets.replay import Dataset
from atmsim.units import EARTH_RADIUS_M, HOUR, MINUTE

Fingerprints = Mapping[str, list[list[Any]]]
"""Rows of numbers, by the name of their part, as JSON can hold them."""

_SIGHTING = {
    "flight": pl.Int64,
    **dict.fromkeys(("time_s", "latitude", "longitude", "altitude"), pl.Float64),
}
_SIGHTINGS_AT = (0.25, 0.5, 0.75)  # Shares of a flight's reports in the air.
_MOST_FLIGHTS_SOUGHT = 2000
_SAME_PLACE_M = 300
_SAME_ALTITUDE_FT = 200
_SAME_TIME_S = 2

# One source gives a time again to the second; two sources agree to within half a minute.
# Of sources that put the entry in different places, only the landings can be compared.
_ARRIVAL_TOLERANCES_S = ((2.0, 2.0), (30.0, 30.0), (HOUR, 4.0))
_ZONE_OFFSETS_S = sorted(range(-14 * 3600, 14 * 3600 + 1, 900), key=abs)
_ARRIVALS_TRIED_IN_EACH_ZONE = 200
_PROFILE_TOLERANCES = (2.0, 10.0)  # Seconds of duration, and feet of mean altitude.
_CHANCE_SHIFTS_S = MINUTE * np.array([*range(-12, -2), *range(3, 13)])


def take_fingerprints(dataset: Dataset, flights: pl.DataFrame) -> Fingerprints:
    """The fingerprints of some rows of the dataset's `flights`."""
    fingerprints = {"arrivals": _arrival_times(flights).tolist()}
    if dataset.recording and "tracks" in dataset.tables:
        fingerprints["sightings"] = [list(row) for row in _sightings(dataset, flights).rows()]
    elif dataset.recording:
        fingerprints["profiles"] = _profiles(dataset, flights).tolist()
    return fingerprints


def count_shared_flights(
    known: Sequence[Fingerprints], dataset: Dataset, flights: pl.DataFrame
) -> int:
    """How many of these rows of the dataset's `flights` are recognised. It may miss some."""

    def rows_of(part: str) -> list[list[Any]]:
        return [row for fingerprints in known for row in fingerprints.get(part, ())]

    counts = [0]
    if rows_of("arrivals"):
        counts.append(_count_same_arrivals(np.array(rows_of("arrivals")), _arrival_times(flights)))
    if rows_of("profiles") and "recorder" in dataset.tables:
        known_profiles = np.array(rows_of("profiles")) / _PROFILE_TOLERANCES
        profiles = _profiles(dataset, flights) / _PROFILE_TOLERANCES
        shifts = np.outer(_CHANCE_SHIFTS_S, (1, 0)) / _PROFILE_TOLERANCES
        counts.append(_count_alike(known_profiles, profiles, shifts))
    if rows_of("sightings") and "tracks" in dataset.tables:
        sightings = pl.DataFrame(rows_of("sightings"), _SIGHTING, orient="row")
        counts.append(_count_sighted(sightings, dataset, flights))
    return max(counts)


def _seconds(column: str) -> pl.Expr:
    return pl.col(column).dt.epoch("ms") / 1000


def _arrival_times(flights: pl.DataFrame) -> Array:
    times = flights.select(_seconds("entry_time"), _seconds("landing_time"))
    return times.drop_nulls().to_numpy()


def _count_same_arrivals(known_s: Array, tested_s: Array) -> int:
    """How many tested arrivals are known. Each row has the times of entry and landing."""
    tested_s = tested_s + _clock_offset_s(known_s, tested_s)
    counts = []
    for tolerances_s in _ARRIVAL_TOLERANCES_S:
        shifts = np.outer(_CHANCE_SHIFTS_S, (1, 1)) / tolerances_s
        counts.append(_count_alike(known_s / tolerances_s, tested_s / tolerances_s, shifts))
    return max(counts)


def _clock_offset_s(known_s: Array, tested_s: Array) -> float:
    """What to add to the tested times, if most are known ones that were read in another zone."""
    known = set(map(tuple, known_s.round().tolist()))
    sample_s = tested_s[:: len(tested_s) // _ARRIVALS_TRIED_IN_EACH_ZONE + 1].round()
    for offset_s in _ZONE_OFFSETS_S:
        matches = known.intersection(map(tuple, (sample_s + offset_s).tolist()))
        if len(matches) > max(len(sample_s) / 2, 5):
            return offset_s
    return 0.0


def _profiles(dataset: Dataset, flights: pl.DataFrame) -> Array:
    frames = dataset.scan("recorder").join(flights.lazy(), on="flight_id", how="semi")
    profiles = frames.group_by("flight_id", maintain_order=True).agg(
        duration_s=_seconds("timestamp").max() - _seconds("timestamp").min(),
        altitude=pl.col("altitude").cast(pl.Float64).mean(),
    )
    return profiles.drop("flight_id").drop_nulls().collect().to_numpy()


def _count_alike(known: Array, tested: Array, shifts: Array) -> int:
    """How many tested rows lie within 1 of a known row in each column, if chance cannot explain it.

    At a busy airport two flights may enter and land in the same seconds. How often that happens is
    seen by moving the tested rows by each of the `shifts`, after which no match is a true one.
    """
    if not len(tested) or tested[:, 0].min() > known[:, 0].max() + 1:
        return 0
    from scipy.spatial import KDTree

    tree = KDTree(known)

    def count_matches(rows: Array) -> int:
        distances, _ = tree.query(rows, p=np.inf, distance_upper_bound=1.001)
        return int(np.isfinite(distances).sum())

    matches = count_matches(tested)
    by_chance = float(np.mean([count_matches(tested + shift) for shift in shifts]))
    is_most = matches > min(len(known), len(tested)) / 2 and matches > 4 * by_chance
    is_significant = matches > 2 * by_chance + 4 * math.sqrt(by_chance) + 2
    return matches if is_most or is_significant else 0


def _reports_in_the_air(dataset: Dataset, flights: pl.DataFrame) -> pl.LazyFrame:
    reports = dataset.scan("tracks").join(flights.lazy(), on="flight_id", how="semi")
    reports = reports.filter(~pl.col("onground"), pl.col("latitude").is_not_null())
    return reports.select(
        "flight_id",
        _seconds("timestamp").alias("time_s"),
        pl.col("latitude", "longitude", "altitude").cast(pl.Float64),
    )


def _sightings(dataset: Dataset, flights: pl.DataFrame) -> pl.DataFrame:
    place = pl.col("time_s").rank("ordinal").over("flight_id")
    count = pl.len().over("flight_id")
    is_sighting = pl.any_horizontal(place == (share * count).ceil() for share in _SIGHTINGS_AT)
    rows = _reports_in_the_air(dataset, flights).filter(is_sighting).sort("flight_id", "time_s")
    return rows.select(
        pl.col("flight_id").rle_id().alias("flight"),
        "time_s",
        pl.col("latitude", "longitude").round(5),
        pl.col("altitude").round(),
    ).collect()


def _count_sighted(sightings: pl.DataFrame, dataset: Dataset, flights: pl.DataFrame) -> int:
    """How many of the flights pass through two sightings of a known one, or its only one."""
    sightings = sightings.with_columns(needed=pl.len().over("flight").clip(upper_bound=2))
    first_s, last_s = flights.select(_seconds("start_time").min(), _seconds("end_time").max()).row(
        0
    )
    if first_s is None:
        return 0
    sightings = sightings.filter(pl.col("time_s").is_between(first_s, last_s))
    if sightings.is_empty():
        return 0
    sought = sightings["flight"].unique().sort()
    sought = sought.gather_every(math.ceil(len(sought) / _MOST_FLIGHTS_SOUGHT))
    sightings = sightings.filter(pl.col("flight").is_in(sought.implode()))
    positions = _positions_at(sightings, _reports_in_the_air(dataset, flights))
    north_m = (pl.col("latitude") - pl.col("seen_latitude")).radians() * EARTH_RADIUS_M
    east_m = (pl.col("longitude") - pl.col("seen_longitude")).radians() * EARTH_RADIUS_M
    east_m *= pl.col("latitude").radians().cos()
    above_ft = (pl.col("altitude") - pl.col("seen_altitude")).fill_null(0)
    hits = positions.filter(
        north_m**2 + east_m**2 < _SAME_PLACE_M**2, above_ft.abs() < _SAME_ALTITUDE_FT
    )
    hits = hits.filter(pl.len().over("flight", "flight_id") >= pl.col("needed"))
    return hits.collect()["flight_id"].n_unique()


def _positions_at(sightings: pl.DataFrame, reports: pl.LazyFrame) -> pl.LazyFrame:
    """Where each flight that is near a sighting was at its time, beside the `seen_` position."""
    cell = {
        "minute": pl.col("time_s") // MINUTE,
        "parallel": pl.col("latitude").floor(),
        "meridian": pl.col("longitude").floor(),
    }
    seen = sightings.lazy().with_columns(**cell)
    seen = seen.rename({name: f"seen_{name}" for name in _SIGHTING if name != "flight"})
    for name in cell:  # Its own cell, and those around it.
        seen = seen.with_columns(pl.concat_list(pl.col(name) + step for step in (-1, 0, 1)))
        seen = seen.explode(name)
    near = reports.with_columns(**cell).join(seen, on=list(cell))
    near = near.with_columns(offset_s=pl.col("time_s") - pl.col("seen_time_s"))
    offset_s = pl.col("offset_s")

    def interpolated(name: str) -> pl.Expr:
        values = pl.col(name).sort_by("offset_s")
        offsets_s = offset_s.sort()
        before = values.filter(offsets_s <= 0).last()
        after = values.filter(offsets_s > 0).first()
        before_s = offset_s.filter(offset_s <= 0).max()
        after_s = offset_s.filter(offset_s > 0).min()
        between = before + (after - before) * before_s / (before_s - after_s)
        at_that_time = values.filter(offsets_s.abs() <= _SAME_TIME_S).first()
        return pl.coalesce(between, at_that_time).alias(name)

    return near.group_by("flight", "seen_time_s", "flight_id").agg(
        pl.col("needed", "seen_latitude", "seen_longitude", "seen_altitude").first(),
        *map(interpolated, ("latitude", "longitude", "altitude")),
    )
