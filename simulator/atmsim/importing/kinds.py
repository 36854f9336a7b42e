"""From the rows of each kind of file to a dataset's tables, and the tasks that they can label."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np
import polars as pl

from atmsim.api import PHASES
from atmsim.datasets.tables import APPROACH_S, TIME, make_table
from atmsim.errors import InputError, unknown
from atmsim.geometry import LocalFrame
from atmsim.importing.airports import Airport, find_airport, sector
from atmsim.importing.cleaning import cleaned, is_nowhere, possible
from atmsim.importing.flights import (
    by_aircraft,
    described,
    flights_table,
    numbered,
    timed,
    with_all,
)
from atmsim.importing.layouts import plain
from atmsim.importing.movements import movements
from atmsim.importing.options import Findings, Reading
from atmsim.importing.rates import with_climb_rates
from atmsim.importing.times import EARLIEST_S
from atmsim.units import HOUR, MINUTE

_NOMINAL_START = datetime(2000, 1, 1, tzinfo=UTC)
_LONGEST_APPROACH_S = 6 * HOUR
_CHANNELS = ("altitude", "groundspeed", "vertical_rate", "cas", "pitch", "acceleration")


@dataclass
class Imported:
    tables: dict[str, pl.DataFrame]
    centre: Airport
    skipped: dict[str, str]
    """The tasks that it cannot label, and why."""
    period_s: float = 1
    """The usual time between a flight's reports."""
    is_dated: bool = True
    settings: dict[str, dict[str, object]] = field(default_factory=dict)
    """Of the scenario's `tasks`."""


def of_tracks(
    rows: pl.DataFrame, reading: Reading, findings: Findings, airport: Airport | None, ring_m: float
) -> Imported:
    rows = _some(cleaned(rows, findings, check_unit="groundspeed" not in reading.units), findings)
    flights, events = described(rows), {"kind": "enroute"}
    sound = rows.drop("flight_id").filter("is_sound")
    if airport:
        events = movements(sound, len(flights), airport, ring_m)
    flights = flights_table(flights, events).with_columns(
        end_time=pl.max_horizontal("end_time", "landing_time")
    )
    skipped = {"phase": "tracks do not record the phase"}
    if not flights["entry_time"].count():
        skipped["approach"] = (
            f"no flight is seen both entering the ring and landing at {airport.name}"
            if airport
            else "no airport was named; import with --airport"
        )
    if not rows["altitude"].count():
        skipped["conflict"] = "the tracks have no altitude"
    elif len(flights) == 1:
        skipped["conflict"] = "there is only one flight"
    period_s, centre = _period_s(rows), airport or _middle(rows["latitude"], rows["longitude"])
    del sound
    order = rows.select(pl.arg_sort_by("timestamp", maintain_order=True)).to_series()
    rows = rows.drop("flight_id", "typecode", "airline", "wake", "registration", "icao24")[order]
    names = {name: flights[name].gather(rows["flight"]) for name in ("flight_id", "icao24")}
    tracks = make_table("tracks", {"run": 0, **rows.to_dict(), **names})
    labels = make_table("cleaned", tracks.to_dict() | {"altitude": rows["sound_altitude"]})
    # The zone is that of lost separation, less the wander of level flight, so legal traffic is out.
    conflict = {
        "zone_shape": "cylinder",
        "zone_half_height_ft": 900,
        "nearby_nm": 10,
        "nearby_ft": 3000,
        "converging_within_zones": 2,
    }
    tables = {"flights": flights, "tracks": tracks, "cleaned": labels.filter(rows["is_sound"])}
    return Imported(
        tables,
        centre,
        skipped,
        period_s,
        settings={"conflict": conflict, "trajectory": {"period_s": 10}},
    )


def of_arrivals(rows: pl.DataFrame, findings: Findings, airport: Airport | None) -> Imported:
    rows = rows.rename(
        lambda name: name if name in ("entry_time", "entry_fix") else name.removeprefix("entry_")
    )
    rows = with_all(rows, pl.Float64, "latitude", "longitude")
    rows = with_all(rows, pl.String, "airport", "entry_fix", "runway").drop("file")
    rows = timed(
        rows.with_columns(pl.col(pl.Categorical).cast(pl.String)),
        findings,
        "entry_time",
        "landing_time",
    )
    rows, airport = _of_one_airport(rows, findings, airport)
    rows = findings.drop(rows, "landing not after entry", APPROACH_S <= 0)
    rows = findings.drop(rows, "over 6 h from entry to landing", APPROACH_S > _LONGEST_APPROACH_S)
    names = [name for name in ("flight_id", "callsign", "icao24") if name in rows]
    rows = rows.sort("entry_time", "landing_time", *names)
    is_first = pl.struct("entry_time", "landing_time", *names).is_first_distinct()
    rows = possible(_some(findings.drop(rows, "repeated row", ~is_first), findings), findings)
    rows = findings.blank(
        rows, "latitude", "impossible position", is_nowhere("latitude", "longitude")
    )
    rows = rows.with_columns(
        pl.when(pl.all_horizontal(pl.col("latitude", "longitude").is_not_null())).then(
            pl.col("latitude", "longitude")
        )
    )
    centre = airport or _middle(rows["latitude"], rows["longitude"])
    sectors = pl.Series(
        list(map(sector, centre.places_m(rows["latitude"], rows["longitude"]))), dtype=pl.String
    )
    if not airport and sectors.count():
        findings.note(
            "No airport was named, so entry sectors are seen from the middle of the entries"
        )
    rows = rows.with_columns(
        start_time="entry_time",
        end_time="landing_time",
        timestamp="entry_time",
        entry_fix=pl.coalesce("entry_fix", sectors),
        runway=pl.col("runway").str.to_uppercase().str.replace(r"^(\d[LCR]?)$", "0$1"),
    )
    flights = flights_table(rows, {"kind": "arrival"})
    tracks = make_table("tracks", {**rows.to_dict(), **flights.to_dict(), "onground": False})
    skipped = dict.fromkeys(("trajectory", "phase", "conflict"), "an arrival log has no tracks")
    settings: dict[str, dict[str, object]] = {"approach": {"at_entry_only": True}}
    return Imported({"flights": flights, "tracks": tracks}, centre, skipped, settings=settings)


def of_recorder(rows: pl.DataFrame, reading: Reading, findings: Findings) -> Imported:
    rows = _some(findings.drop(rows, "no time", pl.col("timestamp").is_null()), findings)
    is_dated = 2 * (rows["timestamp"].dt.epoch("s") >= EARLIEST_S).sum() > len(rows)
    if is_dated:
        rows = timed(rows, findings, "timestamp")
    else:
        # Each file's clock starts anew, so the same name in two files is two flights.
        rows = rows.with_columns(pl.col("timestamp") + pl.duration(days=pl.col("file") * 1000))
    rows = numbered(by_aircraft(with_all(rows, pl.Float32, *_CHANNELS), findings))
    is_repeat = (pl.col("flight").diff() == 0) & (pl.col("timestamp").dt.epoch("ms").diff() == 0)
    before, rows = len(rows), findings.drop(rows, "repeated time", is_repeat)
    if len(rows) < 0.7 * before and not rows["flight_id"].count():
        raise InputError(
            f"{before - len(rows):,} of {before:,} frames have the time of another. Name the "
            "column that tells the flights apart, as in --column flight_id=HEADER"
        )
    rows = rows.with_columns(pl.when(pl.col(_CHANNELS).is_finite()).then(pl.col(_CHANNELS)))
    rows = with_climb_rates(possible(rows, findings), findings)
    rows = rows.with_columns(phase=_phases(rows["phase"], reading))
    is_unlabelled = pl.col("phase").count().over("flight") == 0
    rows = _some(findings.drop(rows, "in a flight with no phase", is_unlabelled), findings)
    rows = rows.with_columns(pl.col("flight").rle_id())
    if not is_dated:
        findings.note("The frames have no date, so the flights follow one another from 2000-01-01")
        rows = _end_to_end(rows)
    flights = flights_table(described(rows), {})
    names = flights["flight_id"].gather(rows["flight"])
    frames = make_table("recorder", {"run": 0, **rows.to_dict(), "flight_id": names})
    return Imported(
        {"flights": flights, "recorder": frames.sort("timestamp", maintain_order=True)},
        Airport("", LocalFrame(0, 0)),
        dict.fromkeys(("approach", "trajectory", "conflict"), "a recorder table has no positions"),
        period_s := _period_s(rows),
        is_dated,
        {"phase": {"period_s": min(max(round(period_s), 1), MINUTE)}},
    )


def _some(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    if rows.is_empty():
        faults = ", ".join(f"{fault} ({count:,})" for fault, count in (+findings.dropped).items())
        raise InputError(f"no row can be used: {faults}")
    return rows


def _period_s(rows: pl.DataFrame) -> float:
    steps_s = (pl.col("timestamp").dt.epoch("ms").diff() / 1000).filter(
        pl.col("flight").diff() == 0
    )
    return float(rows.select(steps_s.quantile(0.8)).item() or 1)


def _middle(latitude: pl.Series, longitude: pl.Series) -> Airport:
    north, east = (
        each.drop_nulls().to_numpy()[:: 1 + len(each) // 100_000] for each in (latitude, longitude)
    )
    if not len(north):
        return Airport("", LocalFrame(0, 0))
    east = (east - east[0] + 180) % 360 - 180 + east[0]  # In one piece across the date line.
    middle = [float(np.quantile(each, [0.05, 0.95]).mean().round(4)) for each in (north, east)]
    return Airport("", LocalFrame(middle[0], (middle[1] + 180) % 360 - 180))


def _of_one_airport(
    rows: pl.DataFrame, findings: Findings, airport: Airport | None
) -> tuple[pl.DataFrame, Airport | None]:
    codes = rows["airport"].str.to_uppercase()
    named = sorted(codes.drop_nulls().unique())
    if len(named) > 1:
        if not airport or airport.name not in named:
            raise InputError(
                f"the log has arrivals at {', '.join(named[:10])}; choose one with --airport"
            )
        return findings.drop(rows, "another airport", codes != airport.name), airport
    try:
        listed = find_airport(named[0]) if named else None
    except InputError:
        return rows, airport
    if (
        airport
        and listed
        and airport.frame.distance_m(listed.frame.latitude, listed.frame.longitude) > 10_000
    ):
        raise InputError(f"--airport {airport.name}: the log's own column says {named[0]}")
    return rows, airport or listed


def _phases(written: pl.Series, reading: Reading) -> pl.Series:
    def key(name: str) -> str:
        return plain(name).replace("_", "")

    meanings = {name: name for name in PHASES} | {key(a): key(b) for a, b in reading.phases.items()}
    for meaning in set(meanings.values()) - {*PHASES}:
        raise InputError(f"--phase: {unknown('phase', meaning, PHASES)}")
    names = written.cast(pl.String)
    distinct = sorted(names.drop_nulls().unique())
    if strange := [name for name in distinct if key(name) not in meanings]:
        raise InputError(
            f"the phases are {', '.join(PHASES)}, but the table has {', '.join(strange[:12])}; "
            f"say what each means, as in --phase '{strange[0]}=descent'"
        )
    return names.replace_strict(
        distinct, [meanings[key(name)] for name in distinct], return_dtype=pl.String
    )


def _end_to_end(rows: pl.DataFrame) -> pl.DataFrame:
    """Each flight starts on the hour, an hour or two after the last has ended."""
    hour_ms, time_ms = 1000 * HOUR, pl.col("timestamp").dt.epoch("ms")
    elapsed_ms = time_ms - time_ms.first().over("flight")
    hours = rows.group_by("flight", maintain_order=True).agg(
        hours=(time_ms.last() - time_ms.first()) // hour_ms + 2,
        name=pl.col("flight_id").first().cast(pl.String),
    )
    starts = (
        hours.sort("name", "flight")
        .select("flight", start=pl.col("hours").cum_sum() - pl.col("hours"))
        .sort("flight")
    )
    start_ms = (
        starts["start"].gather(rows["flight"]) * hour_ms + int(_NOMINAL_START.timestamp()) * 1000
    )
    return rows.with_columns(timestamp=(elapsed_ms + start_ms).cast(TIME))
