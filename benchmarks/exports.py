"""Simulated traffic as each kind of file that `atmsim import` reads."""

import gzip
import json
import math
import tempfile
from functools import cache

import polars as pl

import atmsim
from atmsim.units import FPM, FT, KT

POSITIONS = "timestamp", "icao24", "latitude", "longitude"
UNIX_TIME = pl.col("timestamp").dt.epoch("s")
COLUMNS = {
    "traffic.parquet": [pl.all()],
    "traffic.csv": [pl.all()],
    "traffic.json.gz": [UNIX_TIME, *POSITIONS[1:], "altitude"],
    "positions.csv": POSITIONS,
    "opensky.csv": {
        "time": UNIX_TIME,
        "icao24": "icao24",
        "lat": "latitude",
        "lon": "longitude",
        "velocity": pl.col("groundspeed") * KT,
        "heading": "track",
        "vertrate": pl.col("vertical_rate") * FPM,
        "callsign": "callsign",
        "onground": "onground",
        "baroaltitude": pl.col("altitude") * FT,
    },
    "flightradar24.csv": {
        "Timestamp": UNIX_TIME,
        "Callsign": "callsign",
        "Position": pl.format("{},{}", "latitude", "longitude"),
        "Altitude": "altitude",
        "Speed": "groundspeed",
        "Direction": "track",
    },
    "variflight.csv": {
        "Time": UNIX_TIME,
        "fnum": "callsign",
        "height": pl.col("altitude") * FT,
        "speed": pl.col("groundspeed") * KT * 3.6,
        "angle": "track",
        "longitude": "latitude",
        "latitude": "longitude",
    },
}
NAMES = [*COLUMNS, "arrivals.csv", "recorder.csv"]
DETAILS = {f"value_{number}": number for number in range(25)}


def write(name, days):
    """Write the file with this one of the `NAMES`, and return its number of rows."""
    if name == "arrivals.csv":
        rows = simulated("flights", days).select("callsign", "runway", "entry_time", "landing_time")
        rows = rows.drop_nulls()
    elif name == "recorder.csv":
        rows = simulated("recorder", days).drop("run")
    else:
        columns = COLUMNS[name]
        tracks = simulated("tracks", days)
        rows = tracks.select(**columns) if isinstance(columns, dict) else tracks.select(columns)
    if name.endswith(".parquet"):
        rows.write_parquet(name)
    elif name.endswith(".gz"):
        with gzip.open(name, "wt", compresslevel=1) as file:
            file.write(rows.write_json())
    else:
        rows.write_csv(name, datetime_format="%Y-%m-%d %H:%M:%S+00:00")
    return len(rows)


def write_traces(tracks, folder, most_points):
    """Write tracks as gzipped readsb traces, with details at every fourth point as readsb does."""
    for number, part in enumerate(tracks.iter_slices(most_points)):
        start_s = part.select(UNIX_TIME.min()).item()
        motion = ("latitude", "longitude", "altitude", "groundspeed", "track", "vertical_rate")
        rows = part.select(UNIX_TIME - start_s, "callsign", pl.col(motion).cast(float).round(6))
        points = []
        for offset_s, callsign, *values, rate in rows.iter_rows():
            details = DETAILS | {"flight": callsign} if len(points) % 4 == 0 else None
            points.append(
                [offset_s, *values, 0, rate, details, "adsb_icao", None, None, None, None]
            )
        trace = {"icao": f"{number:06x}", "timestamp": start_s, "trace": points}
        file = folder / f"{number % 256:02x}" / f"trace_full_{number:06x}.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(gzip.compress(json.dumps(trace).encode(), compresslevel=1))


@cache
def simulated(table, days):
    runs = math.ceil(days)
    with tempfile.TemporaryDirectory() as folder:
        options = {"runs": runs, "duration": f"{24 * days / runs:.2f}h", "tables": table}
        return atmsim.generate("eastflow", seed=2027, out=folder, **options).table(table)
