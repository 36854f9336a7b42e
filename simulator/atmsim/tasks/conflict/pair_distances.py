"""How far apart pairs of flights were at each second, in hindsight."""

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.geometry import Zone
from atmsim.tasks.conflict.zone_entries import SAME_ENTRY_S
from atmsim.tasks.replay import TIME_SPAN_S, order_by_flight, timed_keys
from atmsim.units import FT

_EQUATOR_RADIUS_M = 6_378_137.0  # Of WGS 84, as is the eccentricity.
_ECCENTRICITY_SQUARED = 0.00669438
_MOST_FLIGHTS = 2**20


def _pair_numbers(rows: pl.DataFrame) -> Array:
    return (rows["flight"].cast(pl.Int64) * _MOST_FLIGHTS + rows["other"]).to_numpy()


class PairDistances:
    """The distances between pairs of flights during given spans of time.

    Args:
        positions: `flight`, `time_s`, `latitude`, `longitude` and `altitude` in feet. A flight is
            taken to fly straight between its rows.
        spans: `flight`, `other`, `time_s` and `end_s`, in whole seconds. They may overlap.
        zone: The protection zone.
        above_ft: A pair that comes inside the zone under this altitude makes no entry.
    """

    def __init__(
        self, positions: pl.DataFrame, spans: pl.DataFrame, zone: Zone, above_ft: float
    ) -> None:
        pairs = _pair_numbers(spans)
        self._keys = _each_second(
            timed_keys(pairs, spans["time_s"].to_numpy()),
            timed_keys(pairs, spans["end_s"].to_numpy()),
        )
        pairs, self._times_s = np.divmod(self._keys, TIME_SPAN_S)
        self._flights, self._others = np.divmod(pairs, _MOST_FLIGHTS)

        paths = _Paths(positions)
        latitude, longitude, altitude_ft = paths.at(self._flights, self._times_s)
        other_latitude, other_longitude, other_ft = paths.at(self._others, self._times_s)
        self._horizontal_m = _distance_m(latitude, longitude, other_latitude, other_longitude)
        self._vertical_ft = abs(altitude_ft - other_ft)
        self._is_aloft = np.minimum(altitude_ft, other_ft) > above_ft

        across = self._horizontal_m / zone.radius_m
        up = self._vertical_ft * FT / zone.half_height_m
        in_zones = np.sqrt(across**2 + up**2)
        self._is_inside = (np.maximum(across, up) if zone.is_cylinder else in_zones) < 1
        # Any second inside is closer than any outside, and there the horizontal distance decides.
        nearness = np.where(self._is_inside, across - 1, in_zones)
        self._nearness = np.nan_to_num(nearness, nan=np.inf).astype(np.float32)

    def closest_rows(self, starts: pl.DataFrame, length_s: int) -> Array:
        """For each pair and `time_s`: its closest second in the next `length_s`, for `describe`.

        Each of these times must lie within one of the spans.
        """
        keys = timed_keys(_pair_numbers(starts), starts["time_s"].to_numpy())
        firsts = np.searchsorted(self._keys, keys)
        return self._closest(firsts, firsts + length_s)

    def describe(self, rows: Array) -> pl.DataFrame:
        """The time and the distances at these seconds. They are null if the pair was not seen."""
        columns = {
            "closest_s": self._times_s[rows],
            "closest_m": self._horizontal_m[rows],
            "closest_ft": self._vertical_ft[rows],
        }
        return pl.DataFrame(columns, nan_to_null=True)

    def entries(self, labelled_rows: Array) -> pl.DataFrame:
        """Each stay inside the zone: its pair, `time_s`, `end_s` and closest second.

        `labelled_rows` are the closest seconds of the questions whose label says that the pair
        entered. Labels have the last word, since they also count a touch between two seconds.
        A stay that began too low has such labels too, but `is_counted` by no score of entries.
        """
        is_labelled = np.zeros(len(self._keys), bool)
        is_labelled[labelled_rows] = True
        inside = np.flatnonzero(self._is_inside | is_labelled)
        gaps_s = np.diff(self._keys[inside], prepend=-TIME_SPAN_S, append=np.iinfo(np.int64).max)
        firsts = inside[gaps_s[:-1] > SAME_ENTRY_S]
        lasts = inside[gaps_s[1:] > SAME_ENTRY_S]

        before = np.maximum(firsts - 1, 0)
        is_counted = (self._keys[firsts] - self._keys[before] == 1) & self._is_aloft[before]
        labels_so_far = np.cumsum(is_labelled)
        has_label = is_labelled[firsts] | (labels_so_far[lasts] > labels_so_far[firsts])
        is_entry = is_counted | has_label
        firsts = firsts[is_entry]
        lasts = lasts[is_entry]
        stays = {
            "flight": self._flights[firsts],
            "other": self._others[firsts],
            "time_s": self._times_s[firsts],
            "end_s": self._times_s[lasts],
            "is_counted": is_counted[is_entry],
        }
        return pl.DataFrame(stays).hstack(self.describe(self._closest(firsts, lasts + 1)))

    def _closest(self, firsts: Array, ends: Array) -> Array:
        bounds = zip(firsts.tolist(), ends.tolist(), strict=True)
        return np.array([first + self._nearness[first:end].argmin() for first, end in bounds], int)


class _Paths:
    """Each flight's position at any time between its first row and its last."""

    def __init__(self, positions: pl.DataFrame) -> None:
        order = order_by_flight(positions)
        self._keys = timed_keys(positions["flight"].to_numpy(), positions["time_s"].to_numpy())[
            order
        ]
        self._latitude = positions["latitude"].to_numpy()[order]
        self._altitude_ft = positions["altitude"].to_numpy()[order].astype(float)
        self._longitude = positions["longitude"].to_numpy()[order]
        if (self._longitude > 170).any():  # Flights may cross the date line.
            self._longitude %= 360

    def at(self, flights: Array, times_s: Array) -> list[Array]:
        """Latitude, longitude and altitude. They are NaN where the flight has no track."""
        keys = timed_keys(flights, times_s).astype(float)
        columns = (self._latitude, self._longitude, self._altitude_ft)
        found = [np.interp(keys, self._keys, column) for column in columns]

        numbers = np.arange(flights.max(initial=0) + 2)
        bounds = np.searchsorted(self._keys, numbers * float(TIME_SPAN_S))
        first_keys = self._keys.take(bounds[:-1], mode="clip")
        last_keys = self._keys.take(bounds[1:] - 1, mode="clip")
        has_rows = np.diff(bounds) > 0
        is_seen = has_rows[flights] & (first_keys[flights] <= keys) & (keys <= last_keys[flights])
        return [np.where(is_seen, values, np.nan) for values in found]


def _each_second(first_keys: Array, last_keys: Array) -> Array:
    """Each whole number that is in any of these ranges, once and in order."""
    order = np.argsort(first_keys)
    ends = np.maximum.accumulate(last_keys[order] + 1)
    starts = np.maximum(first_keys[order], np.append(0, ends)[:-1])
    counts = np.maximum(ends - starts, 0)
    keys: Array = np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
    return keys


def _distance_m(
    latitude: Array, longitude: Array, other_latitude: Array, other_longitude: Array
) -> Array:
    """The distance on the ground between near points, by the Earth's curvature between them."""
    cosine = np.cos(np.radians(latitude + other_latitude, dtype=np.float32) / 2)
    flattening = 1 - _ECCENTRICITY_SQUARED * (1 - cosine**2)
    east_radius_m = _EQUATOR_RADIUS_M / np.sqrt(flattening)
    north_radius_m = east_radius_m * (1 - _ECCENTRICITY_SQUARED) / flattening
    east_m = np.radians(other_longitude - longitude) * east_radius_m * cosine
    north_m = np.radians(other_latitude - latitude) * north_radius_m
    distance_m: Array = np.sqrt(east_m**2 + north_m**2)
    return distance_m
