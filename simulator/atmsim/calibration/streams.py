"""Group recorded arrivals into streams by where they enter, and into routes by where they land."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from atmsim.calibration.arrival_log import number_inside, positions_m
from atmsim.calibration.fixes import LONGEST_FIX_NAME
from atmsim.calibration.levels import LevelSystem
from atmsim.calibration.routes import ArrivalRoute, Family, Stream
from atmsim.calibration.style import enters_descending
from atmsim.calibration.tracks import Track, group_alike
from atmsim.calibration.vectors import measure_approaches
from atmsim.compiled import Array
from atmsim.importing.airports import sector
from atmsim.units import NM

_RAREST_STREAM_SHARE = 0.01
_FEWEST_TRACKS = 3
_TRACKS_A_FAMILY = 12
_MOST_FAMILIES = 5
_FEWEST_LEVELS = 15
_DEFAULT_SPEED_KT = 260.0
_USUAL_DESCENDING_SHARE = 0.7
_WIDEST_SPREAD_NM = 8.0


def stream_by_flight(log: pl.DataFrame) -> pl.Series:
    """Each arrival's entry fix, or else its sector. A rare stream joins the nearest common one."""
    entries_m = positions_m(log)
    sectors = pl.Series([sector(entry_m) for entry_m in entries_m])
    has_fix = ~log["entry_fix"].str.starts_with("sector ").fill_null(True)
    names = log["entry_fix"].str.slice(0, LONGEST_FIX_NAME).zip_with(has_fix, sectors).to_numpy()
    return merge_rare_streams(names, entries_m, _RAREST_STREAM_SHARE)


def merge_rare_streams(names: Array, places_m: Array, rarest_share: float) -> pl.Series:
    """Each flight's stream or, if that is rare, the common one that passes nearest to its place."""
    distinct, counts = np.unique(names, return_counts=True)
    common = distinct[counts >= min(rarest_share * len(names), counts.max())]
    centres_m = np.array([places_m[names == name].mean() for name in common])
    nearest = abs(places_m[:, None] - centres_m).argmin(axis=1)
    return pl.Series(np.where(np.isin(names, common), names, common[nearest]).tolist())


def find_arrival_routes(
    log: pl.DataFrame,
    tracks: Mapping[str, Track],
    configurations: Mapping[str, list[str]],
    levels: LevelSystem,
    field_elevation_m: float,
) -> list[ArrivalRoute]:
    """A route from each stream to each runway.

    The log needs `stream`, `lands` and `cas_kt`. Each of `tracks` is seen from its own runway.
    """
    inside = number_inside(log["entry_s"].to_numpy(), log["flight_s"].to_numpy())
    log = log.with_columns(is_quiet=pl.Series(inside <= max(np.median(inside), 1)))
    routes = []
    for name in log["stream"].unique().sort():
        flights = log.filter(stream=name)
        stream = _describe_stream(name, flights, tracks, levels)
        for runways in configurations.values():
            # Half a flight more keeps a route open that no recorded flight took.
            counts = np.array([(flights["lands"] == runway).sum() for runway in runways]) + 0.5
            for runway, share in zip(runways, counts / counts.sum(), strict=True):
                route = ArrivalRoute(
                    stream=stream,
                    runway=runway,
                    share=round(float(share), 3),
                    levels_m=_entry_levels_m(flights, runway, levels, field_elevation_m),
                    families=_find_families(flights.filter(runway=runway), tracks),
                )
                routes.append(route)
    return routes


def _find_families(flights: pl.DataFrame, tracks: Mapping[str, Track]) -> list[Family]:
    """The ways in which flights go when it is quiet. Delay is for the twin's controllers to add."""
    quiet = _tracks_of(flights.filter("is_quiet"), tracks)
    candidates = quiet if len(quiet) >= _TRACKS_A_FAMILY else _tracks_of(flights, tracks)
    undelayed = [track for track in candidates if not track.has_loop]
    families = []
    for group in group_alike(undelayed, min(len(undelayed) // _TRACKS_A_FAMILY, _MOST_FAMILIES)):
        if len(group) >= _FEWEST_TRACKS:
            group.sort(key=lambda track: track.length_m)
            families.append(Family(group, measure_approaches(group)))
    return families


def _tracks_of(flights: pl.DataFrame, tracks: Mapping[str, Track]) -> list[Track]:
    return [tracks[each] for each in flights["flight_id"] if each in tracks]


def _describe_stream(
    name: str, flights: pl.DataFrame, tracks: Mapping[str, Track], levels: LevelSystem
) -> Stream:
    """The stream enters where its most central flight did."""
    entries_m = positions_m(flights)
    median_m = complex(np.median(entries_m.real), np.median(entries_m.imag))
    central = abs(entries_m - median_m).argmin()
    speeds_kt = flights["cas_kt"].drop_nulls().to_numpy()
    if not len(speeds_kt):
        speeds_kt = np.array([_DEFAULT_SPEED_KT])
    # Their spread is measured across the line from the airport, and without the strays.
    across_m = (entries_m * np.exp(-1j * np.angle(median_m))).imag
    low_m, high_m = np.quantile(across_m, (0.16, 0.84))
    return Stream(
        name=name,
        entry_m=complex(entries_m[central]),
        speed_kt=round(float(np.clip(speeds_kt.mean(), 170, 330))),
        speed_sd_kt=round(min(float(speeds_kt.std()), 30)),
        spread_nm=round(min(float(high_m - low_m) / 2 / NM, _WIDEST_SPREAD_NM), 1),
        descending_share=round(_descending_share(flights, tracks, levels), 2),
    )


def _descending_share(
    flights: pl.DataFrame, tracks: Mapping[str, Track], levels: LevelSystem
) -> float:
    """Without tracks, those that enter between whole levels are taken to be descending."""
    own_tracks = _tracks_of(flights, tracks)
    if len(own_tracks) >= _FEWEST_TRACKS:
        return float(np.mean([enters_descending(track) for track in own_tracks]))
    altitudes_m = flights["altitude_m"].drop_nulls().to_numpy()
    if not len(altitudes_m):
        return _USUAL_DESCENDING_SHARE
    return 1 - max(levels.agreement(altitudes_m), 0.0)


def _entry_levels_m(
    flights: pl.DataFrame, runway: str, levels: LevelSystem, field_elevation_m: float
) -> list[float]:
    """Deciles of a stream's entry levels for this runway, or for all runways if those are few."""
    seen_m = flights.filter(lands=runway)["altitude_m"].drop_nulls().to_list()
    if len(seen_m) < _FEWEST_LEVELS:
        seen_m = flights["altitude_m"].drop_nulls().to_list()
    if not seen_m:  # Then they enter around a descent of 1 in 20, at levels that keep them apart.
        usual_m = field_elevation_m + np.median(abs(positions_m(flights))) / 20
        seen_m = [usual_m - 750, usual_m + 750]
    deciles_m = np.quantile(seen_m, np.linspace(0.05, 0.95, 10))
    return levels.listed_m(deciles_m, field_elevation_m)
