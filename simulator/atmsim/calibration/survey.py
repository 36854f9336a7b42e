"""Read what a dataset shows of its airport before anything is fitted: runways, routes and wind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from atmsim.calibration.arrival_log import (
    LANDING_S,
    drop_without_position,
    positions_m,
    read_arrival_log,
)
from atmsim.calibration.routes import ArrivalRoute
from atmsim.calibration.runway_use import configuration_by_flight, find_configurations
from atmsim.calibration.streams import find_arrival_routes, stream_by_flight
from atmsim.calibration.timetable import covered_days
from atmsim.calibration.wind import HourlyWind, entry_airspeeds_mps, estimate_wind
from atmsim.datasets.replay import Dataset
from atmsim.errors import InputError
from atmsim.geometry import LocalFrame
from atmsim.importing.airports import Airport, find_airport, recorded_airport
from atmsim.importing.scenario_runways import listed_runways, parse_runways
from atmsim.scenario.airspace import Runway
from atmsim.units import HOUR, KT, NM
from atmsim.world.aircraft import known_types

FEWEST_ARRIVALS = 60
FEWEST_DAYS = 2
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
    wind: HourlyWind
    type_shares: dict[str, float]


def survey_airport(
    dataset: Dataset,
    airport_name: str | None,
    given_runways: Mapping[str, Sequence[float]],
    until_s: float,
) -> Survey:
    """Survey the arrivals that land before `until_s`.

    `airport_name` and `given_runways` are what the user gave as `--airport` and `--runway`.
    """
    scenario = dataset.loaded.scenario
    airport = _airport(dataset, airport_name)
    known_runways = scenario.airspace.runways | listed_runways(airport)
    known_runways |= parse_runways(given_runways, airport)

    log = drop_without_position(read_arrival_log(dataset, airport.frame), dataset)
    log = log.filter(LANDING_S.lt(until_s))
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
    routes = find_arrival_routes(dataset, airport.frame, log, configurations, elevation_m)
    indices = {(route.stream.name, route.runway): index for index, route in enumerate(routes)}
    route_by_flight = [indices[pair] for pair in log.select("stream", "lands").rows()]
    log = log.with_columns(route=pl.Series(route_by_flight))

    typecodes = log["typecode"].filter(log["typecode"].is_in(known_types()))
    return Survey(
        description=_description(airport.name or dataset.folder.resolve().name, log),
        frame=airport.frame,
        utc_offset_h=utc_offset_h,
        log=log,
        runways=runways,
        configurations=configurations,
        arrival_routes=routes,
        wind=wind,
        type_shares=percent_shares(typecodes, _MOST_TYPES) or {"A320": 1},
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
