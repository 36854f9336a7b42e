"""Group recorded arrivals into streams by where they enter, and into routes by where they land."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from atmsim.calibration.arrival_log import approach_reports, positions_m
from atmsim.calibration.routes import ArrivalRoute, Stream
from atmsim.compiled import Array
from atmsim.datasets.replay import Dataset
from atmsim.geometry import LocalFrame
from atmsim.importing.airports import sector

_RAREST_STREAM_SHARE = 0.01
_FEWEST_TRACKS = 3
_MOST_TRACKS = 40
_FEWEST_REPORTS = 20
_FEWEST_LEVELS = 15
_DEFAULT_SPEED_KT = 260.0


def stream_by_flight(log: pl.DataFrame) -> pl.Series:
    """Each arrival's entry fix, or else its sector. A rare stream joins the nearest common one."""
    entries_m = positions_m(log)
    sectors = pl.Series([sector(entry_m) for entry_m in entries_m])
    has_fix = ~log["entry_fix"].str.starts_with("sector ").fill_null(True)
    names = log["entry_fix"].str.slice(0, 24).zip_with(has_fix, sectors).to_numpy()

    distinct, counts = np.unique(names, return_counts=True)
    common = distinct[counts >= min(_RAREST_STREAM_SHARE * len(log), counts.max())]
    centres_m = np.array([entries_m[names == name].mean() for name in common])
    nearest = abs(entries_m[:, None] - centres_m).argmin(axis=1)
    return pl.Series(np.where(np.isin(names, common), names, common[nearest]).tolist())


def find_arrival_routes(
    dataset: Dataset,
    frame: LocalFrame,
    log: pl.DataFrame,
    configurations: Mapping[str, list[str]],
    field_elevation_m: float,
) -> list[ArrivalRoute]:
    """A route from each stream to each runway. The log needs `stream`, `lands` and `cas_kt`."""
    tracks_m = _sample_tracks_m(dataset, frame, log)
    routes = []
    for name in log["stream"].unique().sort():
        flights = log.filter(stream=name)
        stream = _describe_stream(name, flights)
        for runways in configurations.values():
            # Half a flight more keeps a route open that no recorded flight took.
            counts = np.array([(flights["lands"] == runway).sum() for runway in runways]) + 0.5
            for runway, share in zip(runways, counts / counts.sum(), strict=True):
                flight_ids = flights.filter(runway=runway)["flight_id"]
                own_tracks_m = [tracks_m[each] for each in flight_ids if each in tracks_m]
                own_tracks_m.sort(key=lambda track_m: abs(np.diff(track_m)).sum())
                route = ArrivalRoute(
                    stream=stream,
                    runway=runway,
                    share=round(float(share), 3),
                    levels_m=_entry_levels_m(flights, runway, field_elevation_m),
                    tracks_m=own_tracks_m if len(own_tracks_m) >= _FEWEST_TRACKS else (),
                )
                routes.append(route)
    return routes


def _describe_stream(name: str, flights: pl.DataFrame) -> Stream:
    """The stream enters where its most central flight did."""
    entries_m = positions_m(flights)
    median_m = complex(np.median(entries_m.real), np.median(entries_m.imag))
    central = abs(entries_m - median_m).argmin()
    speeds_kt = flights["cas_kt"].drop_nulls().to_numpy()
    if not len(speeds_kt):
        speeds_kt = np.array([_DEFAULT_SPEED_KT])
    return Stream(
        name=name,
        entry_m=complex(entries_m[central]),
        speed_kt=round(float(np.clip(speeds_kt.mean(), 170, 330))),
        speed_sd_kt=round(min(float(speeds_kt.std()), 30)),
    )


def _entry_levels_m(flights: pl.DataFrame, runway: str, field_elevation_m: float) -> list[float]:
    """Deciles of a stream's entry levels for this runway, or for all runways if those are few."""
    seen_m = flights.filter(lands=runway)["altitude_m"].drop_nulls().to_list()
    if len(seen_m) < _FEWEST_LEVELS:
        seen_m = flights["altitude_m"].drop_nulls().to_list()
    if not seen_m:  # Then they enter on a descent of 1 in 20.
        seen_m = [field_elevation_m + np.median(abs(positions_m(flights))) / 20]
    deciles_m = np.quantile(seen_m, np.linspace(0.05, 0.95, 10))
    levels_m = np.clip(deciles_m, field_elevation_m + 1200, 12_000).astype(int)
    return [round(level_m, -2) for level_m in levels_m.tolist()]


def _sample_tracks_m(dataset: Dataset, frame: LocalFrame, log: pl.DataFrame) -> dict[str, Array]:
    """Tracks from entry to landing by flight id, for some flights of each stream and runway."""
    sample = log.group_by("stream", "runway", maintain_order=True).head(_MOST_TRACKS)
    reports = approach_reports(dataset.scan("tracks"), sample, frame)
    return {
        str(flight_id): positions_m(track)
        for (flight_id,), track in reports.group_by("flight_id")
        if len(track) >= _FEWEST_REPORTS
    }
