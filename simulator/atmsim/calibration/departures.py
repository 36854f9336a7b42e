"""A twin's departures: when they take off, from which runways, and the routes that they fly."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from atmsim.calibration.arrival_log import positions_m, read_flights
from atmsim.calibration.routes import DepartureRoute
from atmsim.calibration.streams import merge_rare_streams
from atmsim.calibration.tracks import Track, central_track, read_tracks, runway_axis
from atmsim.calibration.vectors import is_off_route
from atmsim.compiled import Array
from atmsim.datasets.replay import Dataset
from atmsim.geometry import LocalFrame
from atmsim.importing.airports import sector
from atmsim.scenario.airspace import Runway
from atmsim.units import HOUR, KM, MINUTE, NM

_FEWEST_DEPARTURES = 20
_MOST_TRACKS = 1500
_CLIMB_S = 25 * MINUTE
_NEAREST_EXIT_M = 12 * NM
_RUNWAY_HEADING_M = 1.5 * KM  # A flight keeps to the runway's heading for at least this far.
_WIDEST_LIFT_OFF_M = 1 * KM
_FARTHEST_LIFT_OFF_M = 10 * KM
_FIRST_TURN_M = 6 * KM  # From the threshold.
_RAREST_RUNWAY_SHARE = 0.15  # Of the departures in one configuration.
_RAREST_STREAM_SHARE = 0.03


@dataclass(frozen=True)
class Departures:
    """What the data shows of an airport's departures."""

    takeoff_s: Array
    streams: pl.Series
    """The stream of each one whose track was read."""
    runways: dict[str, list[str]]
    """The take-off runways of each configuration."""
    routes: list[DepartureRoute]
    direct_share: float
    """Of those that do not keep to their route."""


def find_departures(
    dataset: Dataset,
    frame: LocalFrame,
    log: pl.DataFrame,
    runways: Mapping[str, Runway],
    configurations: Mapping[str, list[str]],
) -> Departures | None:
    """The departures in the period of an arrival log, or None if too few have a track.

    `runways` are all that are known, and `configurations` gives the landing runways of each.
    """
    entry_s = log["entry_s"].to_numpy()
    flights = (
        read_flights(dataset)
        .filter(kind="departure")
        .select("flight_id", start_s=pl.col("takeoff_time").dt.epoch("ms") / 1000)
        .filter(pl.col("start_s").is_between(entry_s[0] - 6 * HOUR, entry_s[-1]))
        .sort("start_s", "flight_id")
        .collect()
    )
    if len(flights) < _FEWEST_DEPARTURES:
        return None
    sample = flights.gather_every(1 + len(flights) // _MOST_TRACKS)
    sample = sample.with_columns(end_s=pl.col("start_s") + _CLIMB_S)
    whole_tracks = read_tracks(dataset.scan("tracks"), sample, frame)

    ring_m = float(np.median(abs(positions_m(log))))
    tracks = []
    rows = []
    for flight_id, takeoff_s in sample.select("flight_id", "start_s").rows():
        whole = whole_tracks.get(flight_id)
        if whole is None or abs(whole.place_m).max() < _NEAREST_EXIT_M:
            continue
        runway = _takeoff_runway(whole, runways, frame)
        if runway:
            tracks.append(_inside(whole, ring_m))
            rows.append((takeoff_s, runway, whole.altitude_m.max()))
    if len(tracks) < _FEWEST_DEPARTURES:
        return None

    seen = pl.DataFrame(rows, ["takeoff_s", "runway", "top_m"], orient="row").with_row_index()
    exits_m = np.array([track.place_m[-1] for track in tracks])
    sectors = np.array([f"exit {sector(exit_m)}" for exit_m in exits_m])
    next_arrival = np.minimum(np.searchsorted(entry_s, seen["takeoff_s"]), len(log) - 1)
    seen = seen.with_columns(
        stream=merge_rare_streams(sectors, exits_m, _RAREST_STREAM_SHARE),
        configuration=log["configuration"].gather(next_arrival),
    )
    in_use = {
        name: _usual_runways(seen.filter(configuration=name)["runway"]) or landing_runways
        for name, landing_runways in configurations.items()
    }
    used = {name: runways[name] for names in in_use.values() for name in names}
    routes = []
    for stream in seen["stream"].unique().sort():
        routes += _routes(seen.filter(stream=stream), tracks, used, frame)
    return Departures(
        takeoff_s=flights["start_s"].to_numpy(),
        streams=seen["stream"],
        runways=in_use,
        routes=routes,
        direct_share=_direct_share(seen, tracks),
    )


def _takeoff_runway(track: Track, runways: Mapping[str, Runway], frame: LocalFrame) -> str | None:
    """Of the runways along which the track starts, the one whose centreline is nearest."""
    asides_m = {}
    for name, runway in runways.items():
        first_m, later_m = track.seen_from(runway, frame).at(np.array([0, _RUNWAY_HEADING_M]))
        is_aligned = abs(np.angle(later_m - first_m, deg=True)) < 25
        is_ahead = -_WIDEST_LIFT_OFF_M < first_m.real < _FARTHEST_LIFT_OFF_M
        if is_aligned and is_ahead and abs(first_m.imag) < _WIDEST_LIFT_OFF_M:
            asides_m[name] = abs(first_m.imag)
    return min(asides_m, key=lambda name: asides_m[name], default=None)


def _inside(track: Track, ring_m: float) -> Track:
    """The track until it leaves the ring on which arrivals enter."""
    outside = np.flatnonzero(abs(track.place_m) > ring_m)
    return track.part(slice(outside.min(initial=len(track.place_m)) + 1))


def _usual_runways(runways: pl.Series) -> list[str]:
    shares = runways.value_counts(normalize=True).rows()
    return sorted(name for name, share in shares if share >= _RAREST_RUNWAY_SHARE)


def _routes(
    flights: pl.DataFrame, tracks: list[Track], runways: Mapping[str, Runway], frame: LocalFrame
) -> list[DepartureRoute]:
    """One stream's route from each runway: along its central track, or else direct to the exit."""
    exit_m = central_track([tracks[row] for row in flights["index"]]).place_m[-1]
    routes = []
    for name, runway in runways.items():
        own = [tracks[row] for row in flights.filter(runway=name)["index"]]
        points_m = [complex(exit_m)]
        if own:
            central = central_track(own)
            threshold_m, _ = runway_axis(runway, frame)
            is_clear = abs(central.place_m - threshold_m) > _FIRST_TURN_M
            corners_m = central.corners_m(central.flown_m[is_clear.argmax()], central.length_m)
            points_m = corners_m[1:]
        route = DepartureRoute(
            stream=flights["stream"][0],
            runway=name,
            share=len(own) + 0.5,  # Half a flight more keeps a route open that none took.
            points_m=points_m,
            top_levels_m=flights["top_m"].drop_nans().to_numpy(),
        )
        routes.append(route)
    return routes


def _direct_share(seen: pl.DataFrame, tracks: list[Track]) -> float:
    are_off_route = []
    for _, flights in seen.group_by("stream", "runway"):
        own = [tracks[row] for row in flights["index"]]
        route = central_track(own)
        are_off_route += [is_off_route(track, route) for track in own if track is not route]
    return round(float(np.mean(are_off_route or [False])), 2)
