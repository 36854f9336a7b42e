"""Read what a dataset shows of its airport before anything is fitted: runways, routes and wind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from atmsim.calibration.arrival_log import LANDING_S, approach_spans, positions_m, read_arrival_log
from atmsim.calibration.departures import Departures, find_departures
from atmsim.calibration.fixes import parse_fixes, place_entries
from atmsim.calibration.levels import LevelSystem, find_level_system
from atmsim.calibration.routes import ArrivalRoute
from atmsim.calibration.runway_use import configuration_by_flight, find_configurations
from atmsim.calibration.sensor import fit_sensors, fit_temperature
from atmsim.calibration.streams import find_arrival_routes, stream_by_flight
from atmsim.calibration.style import level_altitudes_m
from atmsim.calibration.timetable import covered_days
from atmsim.calibration.tracks import Track, read_tracks
from atmsim.calibration.wind import HourlyWind, entry_airspeeds_mps, estimate_wind
from atmsim.datasets.replay import Dataset
from atmsim.errors import InputError
from atmsim.geometry import LocalFrame
from atmsim.importing.airports import Airport, find_airport, recorded_airport
from atmsim.importing.scenario_runways import listed_runways, parse_runways
from atmsim.scenario.airspace import Position, Runway
from atmsim.scenario.known_types import known_types
from atmsim.units import HOUR, KT, NM

FEWEST_ARRIVALS = 60
FEWEST_DAYS = 2
LATEST_TRACKS = 400
_TRACKS_OF_A_ROUTE = 40
_MOST_TYPES = 12


@dataclass(frozen=True)
class Survey:
    """What can be read directly from an airport's recorded arrivals."""

    description: str
    frame: LocalFrame
    utc_offset_h: float
    log: pl.DataFrame
    """The arrival log, with each flight's `stream`, `configuration` and `route` (an index)."""
    runways: dict[str, Runway]
    configurations: dict[str, list[str]]
    """The landing runways of each configuration."""
    arrival_routes: list[ArrivalRoute]
    given_fixes: dict[str, Position]
    tracks: dict[str, Track]
    """Of some arrivals, by flight id, each seen from its runway. A log has none."""
    levels: LevelSystem
    departures: Departures | None
    sensors: dict[str, Any]
    """A scenario's `sensors` section."""
    temperature: dict[str, float]
    """Keys of its `weather` section."""
    wind: HourlyWind
    type_shares: dict[str, float]
    """Empty if the data names no type."""


def survey_airport(
    dataset: Dataset,
    airport_name: str | None,
    given_runways: Mapping[str, Sequence[float]],
    given_fixes: Mapping[str, Sequence[float]],
    until_s: float,
) -> Survey:
    """Survey the arrivals that land before `until_s`.

    The three arguments before that are what the user gave as `--airport`, `--runway` and `--fix`.
    """
    scenario = dataset.loaded.scenario
    airport = _airport(dataset, airport_name)
    known_runways = scenario.airspace.runways | listed_runways(airport)
    known_runways |= parse_runways(given_runways, airport)

    log = read_arrival_log(dataset)
    given_places = parse_fixes(given_fixes, log, airport.frame)
    log = log.filter(LANDING_S.lt(until_s))
    fixes = scenario.airspace.fixes | given_places
    log = place_entries(log, dataset, airport.frame, fixes, "--fix {name}=LAT,LON")
    utc_offset_h = _utc_offset_h(dataset, airport)
    _check_enough_arrivals(dataset, log, utc_offset_h)

    if not log["runway"].count() and len(given_runways) == 1:
        (only_runway,) = given_runways
        log = log.with_columns(runway=pl.lit(only_runway))
    configurations = find_configurations(log, known_runways)
    if not configurations:
        raise _no_runway_error(dataset, log, has_airport=bool(airport.name))
    runways = {name: known_runways[name] for names in configurations.values() for name in names}
    elevation_m = max(runway.elevation_m for runway in runways.values())
    _check_entry_distance(dataset, log)

    wind = estimate_wind(log, elevation_m)
    log = log.with_columns(
        stream=stream_by_flight(log),
        configuration=configuration_by_flight(log["runway"], configurations),
        cas_kt=pl.Series(entry_airspeeds_mps(log, wind) / KT, nan_to_null=True),
    )
    log = log.with_columns(lands=_runway_in_twin(log, configurations))
    tracks = _sample_tracks(dataset, airport.frame, log, runways)
    levels = _level_system(log, tracks)
    routes = find_arrival_routes(log, tracks, configurations, levels, elevation_m)
    indices = {(route.stream.name, route.runway): index for index, route in enumerate(routes)}
    route_by_flight = [indices[pair] for pair in log.select("stream", "lands").rows()]
    log = log.with_columns(route=pl.Series(route_by_flight))

    departures = find_departures(dataset, airport.frame, log, known_runways, configurations)
    if departures:
        runways |= {route.runway: known_runways[route.runway] for route in departures.routes}

    typecodes = log["typecode"].filter(log["typecode"].is_in(known_types()))
    return Survey(
        description=_description(airport.name or dataset.folder.resolve().name, log),
        frame=airport.frame,
        utc_offset_h=utc_offset_h,
        log=log,
        runways=runways,
        configurations=configurations,
        arrival_routes=routes,
        given_fixes=given_places,
        tracks=tracks,
        levels=levels,
        departures=departures,
        sensors=fit_sensors(dataset),
        temperature=fit_temperature(dataset),
        wind=wind,
        type_shares=percent_shares(typecodes, _MOST_TYPES),
    )


def percent_shares(names: pl.Series, most: int | None = None) -> dict[str, float]:
    """The share of each name in per cent, commonest first, for at most `most` names."""
    shares = names.drop_nulls().str.slice(0, 64).value_counts(normalize=True).rows()
    shares.sort(key=lambda row: (-row[1], row[0]))
    return {name: max(round(100 * share, 2), 0.01) for name, share in shares[:most]}


def _airport(dataset: Dataset, name: str | None) -> Airport:
    """The named airport or the dataset's own, which has the runways that its import used."""
    own = recorded_airport(dataset.recording) if dataset.recording else None
    named = find_airport(name) if name else None
    if own and (not named or named.name == own.name):
        return own
    return named or Airport("", dataset.loaded.scenario.airspace.frame())


def _sample_tracks(
    dataset: Dataset, frame: LocalFrame, log: pl.DataFrame, runways: Mapping[str, Runway]
) -> dict[str, Track]:
    """The tracks of the latest arrivals, and of the latest of each stream and runway."""
    from_the_end = pl.int_range(pl.len()).reverse()
    is_latest = from_the_end < LATEST_TRACKS
    is_latest_of_route = from_the_end.over("stream", "runway") < _TRACKS_OF_A_ROUTE
    sample = log.filter(is_latest | is_latest_of_route, pl.col("runway").is_in(list(runways)))
    tracks = read_tracks(dataset.scan("tracks"), approach_spans(sample), frame)
    return {
        flight_id: tracks[flight_id].seen_from(runways[runway], frame)
        for flight_id, runway in sample.select("flight_id", "runway").rows()
        if flight_id in tracks
    }


def _level_system(log: pl.DataFrame, tracks: Mapping[str, Track]) -> LevelSystem:
    """Without tracks, the altitudes at entry have to show it."""
    if not tracks:
        return find_level_system(log["altitude_m"].drop_nulls().to_numpy())
    return find_level_system(np.concatenate([level_altitudes_m(each) for each in tracks.values()]))


def _utc_offset_h(dataset: Dataset, airport: Airport) -> float:
    """A simulation knows its zone. For recorded traffic it is taken from the longitude."""
    if dataset.recording:
        return round(airport.frame.longitude / 15)
    offset = dataset.loaded.scenario.start.utcoffset() or timedelta()
    return offset / timedelta(hours=1)


def _check_enough_arrivals(dataset: Dataset, log: pl.DataFrame, utc_offset_h: float) -> None:
    local_s = log["entry_s"].to_numpy() + utc_offset_h * HOUR
    days = len(covered_days(local_s)) if len(log) else 0
    if len(log) < FEWEST_ARRIVALS or days < FEWEST_DAYS:
        raise InputError(
            f"{dataset.folder}: a twin needs {FEWEST_ARRIVALS} arrivals over {FEWEST_DAYS} days, "
            f"and there are {len(log)} over {days}"
        )


def _check_entry_distance(dataset: Dataset, log: pl.DataFrame) -> None:
    distance_m = np.median(abs(positions_m(log)))
    if not 12 * NM < distance_m < 300 * NM:
        raise InputError(
            f"{dataset.folder}: its entries lie {distance_m / NM:,.0f} NM from the airport; "
            "12 to 300 will do"
        )


def _no_runway_error(dataset: Dataset, log: pl.DataFrame, has_airport: bool) -> InputError:
    names = ", ".join(sorted(log["runway"].drop_nulls().unique())[:10])
    problem = f"nothing says where runway {names} lies" if names else "no arrival names its runway"
    remedy = "--runway NAME=LAT,LON,HEADING,ELEVATION_FT"
    if names and not has_airport:
        remedy = f"--airport ICAO, or {remedy}"
    return InputError(f"{dataset.folder}: {problem}; add {remedy}")


def _runway_in_twin(log: pl.DataFrame, configurations: Mapping[str, list[str]]) -> pl.Series:
    """Each flight's runway. If that is outside its configuration, the first one in it."""
    runways = []
    for runway, configuration in log.select("runway", "configuration").rows():
        in_use = configurations[configuration]
        runways.append(runway if runway in in_use else in_use[0])
    return pl.Series(runways)


def _description(title: str, log: pl.DataFrame) -> str:
    first = datetime.fromtimestamp(log["entry_s"][0], UTC).date()
    last = datetime.fromtimestamp(log["entry_s"][-1], UTC).date()
    return f"A twin of {title}, fitted to {len(log):,} arrivals from {first} to {last}"
