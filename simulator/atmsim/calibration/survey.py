"""What a dataset shows of its airport before anything is fitted: runways, streams and wind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from pydantic import ValidationError

from atmsim.calibration.log import approach_reports, arrival_log, located, places_m
from atmsim.calibration.routes import Stream, Way
from atmsim.calibration.runway_use import configurations_of, in_use
from atmsim.calibration.timetable import covered_days
from atmsim.calibration.wind import Wind, airspeeds_mps, estimated_wind
from atmsim.compiled import Array
from atmsim.datasets.replay import Dataset
from atmsim.errors import InputError
from atmsim.geometry import LocalFrame
from atmsim.importing.airports import Airport, find_airport, sector
from atmsim.scenario.airspace import Runway
from atmsim.units import FT, HOUR, KT, NM
from atmsim.world.aircraft import openap_types

FEWEST_ARRIVALS, FEWEST_DAYS = 60, 2
_RAREST_STREAM, _FEWEST_TRACKS, _MOST_TRACKS, _FEWEST_LEVELS = 0.01, 3, 40, 15


@dataclass(frozen=True)
class Survey:
    description: str
    frame: LocalFrame
    utc_offset_h: float
    log: pl.DataFrame
    """With each flight's `stream`, `configuration` and number of its `way`."""
    runways: dict[str, Runway]
    configurations: dict[str, list[str]]
    ways: list[Way]
    wind: Wind
    types: dict[str, float]

    def shares(self, column: str, most: int | None = None) -> dict[str, float]:
        return _shares(self.log[column], most)


def _shares(names: pl.Series, most: int | None = None) -> dict[str, float]:
    shares = names.drop_nulls().str.slice(0, 64).value_counts(normalize=True).rows()
    return {
        name: round(100 * share, 2) or 0.01
        for name, share in sorted(shares, key=lambda row: (-row[1], row[0]))[:most]
    }


def surveyed(
    dataset: Dataset, airport: str | None, given: Mapping[str, Sequence[float]], until_s: float
) -> Survey:
    scenario = dataset.loaded.scenario
    named = airport or (dataset.recording and dataset.recording.airport)
    place = find_airport(named) if named else Airport("", scenario.airspace.frame())
    runways = {**scenario.airspace.runways, **_listed(place), **_given(given, place)}
    log = located(arrival_log(dataset, place.frame), dataset).filter(
        pl.col("entry_s") + pl.col("flight_s") < until_s
    )
    offset_h = (
        round(place.frame.longitude / 15)
        if dataset.recording
        else (scenario.start.utcoffset() or timedelta()) / timedelta(hours=1)
    )
    days = len(covered_days(log["entry_s"].to_numpy() + offset_h * HOUR)) if len(log) else 0
    if len(log) < FEWEST_ARRIVALS or days < FEWEST_DAYS:
        raise InputError(
            f"{dataset.folder}: a twin needs {FEWEST_ARRIVALS} arrivals over {FEWEST_DAYS} days, "
            f"and there are {len(log)} over {days}"
        )
    if not log["runway"].count() and len(given) == 1:
        log = log.with_columns(runway=pl.lit(next(iter(given))))
    if not (configurations := configurations_of(log, runways)):
        used = ", ".join(sorted(log["runway"].drop_nulls().unique())[:10])
        raise InputError(
            f"{dataset.folder}: "
            + (f"nothing says where runway {used} lies" if used else "no arrival names its runway")
            + "; add "
            + "--airport ICAO, or " * bool(used and not named)
            + "--runway NAME=LAT,LON,HEADING,ELEVATION_FT"
        )
    runways = {name: runways[name] for land in configurations.values() for name in land}
    field_m = max(each.elevation_m for each in runways.values())
    if not 12 * NM < (ring_m := np.median(abs(places_m(log)))) < 300 * NM:
        raise InputError(
            f"{dataset.folder}: its entries lie {ring_m / NM:,.0f} NM from the airport; "
            "12 to 300 will do"
        )
    wind = estimated_wind(log, field_m)
    log = log.with_columns(
        stream=_streams(log),
        configuration=in_use(log["runway"], configurations),
        cas_kt=pl.Series(airspeeds_mps(log, wind) / KT, nan_to_null=True),
    )
    # A flight that landed elsewhere is counted to the first runway of its configuration.
    log = log.with_columns(
        lands=pl.Series(
            [
                runway if runway in configurations[name] else configurations[name][0]
                for runway, name in log.select("runway", "configuration").rows()
            ]
        )
    )
    ways = _ways(dataset, place.frame, log, configurations, field_m)
    numbers = {(way.stream.name, way.runway): number for number, way in enumerate(ways)}
    log = log.with_columns(
        way=pl.Series([numbers[key] for key in log.select("stream", "lands").rows()])
    )
    first, last = (
        f"{datetime.fromtimestamp(log['entry_s'][end], UTC):%Y-%m-%d}" for end in (0, -1)
    )
    title = place.name or dataset.folder.resolve().name
    description = f"A twin of {title}, fitted to {len(log):,} arrivals from {first} to {last}"
    types = _shares(log["typecode"].filter(log["typecode"].is_in(openap_types())), 12) or {
        "A320": 1
    }
    return Survey(
        description, place.frame, offset_h, log, runways, configurations, ways, wind, types
    )


def _listed(airport: Airport) -> dict[str, Runway]:
    runways = {}
    for each in airport.runways:
        latitude, longitude = airport.frame.to_geographic(
            each.threshold_m.imag, each.threshold_m.real
        )
        runways[each.name] = Runway(
            latitude_deg=round(float(latitude), 6),
            longitude_deg=round(float(longitude), 6),
            heading_deg=round(float(np.angle(each.direction, deg=True)) % 360, 1),
            length_m=round(float(np.clip(each.length_m, 800, 6000))),
            elevation_m=round(airport.elevation_m or 0),
        )
    return runways


def _given(given: Mapping[str, Sequence[float]], airport: Airport) -> dict[str, Runway]:
    runways = {}
    for name, values in given.items():
        try:
            latitude, longitude, heading, elevation_ft = values
            runways[name] = Runway(
                latitude_deg=latitude,
                longitude_deg=longitude,
                heading_deg=heading,
                length_m=3000,
                elevation_m=round(elevation_ft * FT),
            )
        except (ValueError, ValidationError):
            raise InputError(
                f"--runway {name}: write its threshold's LAT,LON,HEADING,ELEVATION_FT"
            ) from None
        if not airport.frame.distance_m(latitude, longitude) < 40 * NM:
            raise InputError(
                f"--runway {name}: lies far from the airport; check the order and the signs"
            )
    return runways


def _streams(log: pl.DataFrame) -> pl.Series:
    """Each flight's entry fix or sector. One of a rare stream joins the nearest common one."""
    place_m = places_m(log)
    sectors = pl.Series([sector(each) for each in place_m])
    is_named = ~log["entry_fix"].str.starts_with("sector ").fill_null(True)
    names = log["entry_fix"].str.slice(0, 24).zip_with(is_named, sectors).to_numpy()
    distinct, counts = np.unique(names, return_counts=True)
    common = distinct[counts >= min(_RAREST_STREAM * len(log), counts.max())]
    nearest = abs(
        place_m[:, None] - np.array([place_m[names == each].mean() for each in common])
    ).argmin(axis=1)
    return pl.Series(np.where(np.isin(names, common), names, common[nearest]).tolist())


def _ways(
    dataset: Dataset,
    frame: LocalFrame,
    log: pl.DataFrame,
    configurations: Mapping[str, list[str]],
    field_m: float,
) -> list[Way]:
    ways, tracks_m = [], _tracks_m(dataset, frame, log)
    for (name,), own in log.sort("stream", maintain_order=True).group_by(
        "stream", maintain_order=True
    ):
        place_m = places_m(own)
        speeds_kt = (
            own["cas_kt"].drop_nulls().to_numpy() if own["cas_kt"].count() else np.array([260.0])
        )
        stream = Stream(
            str(name),
            complex(
                place_m[
                    abs(
                        place_m - complex(np.median(place_m.real), np.median(place_m.imag))
                    ).argmin()
                ]
            ),
            round(float(np.clip(speeds_kt.mean(), 170, 330))),
            round(min(float(speeds_kt.std()), 30)),
        )
        for land in configurations.values():
            counts = np.array([(own["lands"] == runway).sum() for runway in land]) + 0.5
            for runway, share in zip(land, counts / counts.sum(), strict=True):
                tracks = [
                    tracks_m[each]
                    for each in own.filter(runway=runway)["flight_id"]
                    if each in tracks_m
                ]
                tracks.sort(key=lambda track: abs(np.diff(track)).sum())
                ways.append(
                    Way(
                        stream,
                        runway,
                        round(float(share), 3),
                        _levels_m(own, runway, field_m),
                        tracks * (len(tracks) >= _FEWEST_TRACKS),
                    )
                )
    return ways


def _levels_m(stream: pl.DataFrame, runway: str, field_m: float) -> list[float]:
    """Deciles of the entry levels for this runway, or of the whole stream if those are few."""
    own_m = stream.filter(lands=runway)["altitude_m"].drop_nulls()
    seen_m = own_m if len(own_m) >= _FEWEST_LEVELS else stream["altitude_m"].drop_nulls()
    on_descent_m = field_m + np.median(abs(places_m(stream))) / 20
    levels_m = np.quantile(seen_m.to_list() or [on_descent_m], np.linspace(0.05, 0.95, 10))
    return [
        round(each, -2) for each in np.clip(levels_m, field_m + 1200, 12_000).astype(int).tolist()
    ]


def _tracks_m(dataset: Dataset, frame: LocalFrame, log: pl.DataFrame) -> dict[str, Array]:
    """From entry to landing, for a sample of each stream's flights to each runway."""
    sample = log.group_by("stream", "runway", maintain_order=True).head(_MOST_TRACKS)
    reports = approach_reports(dataset.scan("tracks"), sample, frame)
    return {
        str(name): places_m(own) for (name,), own in reports.group_by("flight_id") if len(own) >= 20
    }
