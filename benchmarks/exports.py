"""Simulated traffic as each kind of file that `atmsim import` reads."""

import gzip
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


def write(name, days):
    if name == "arrivals.csv":
        rows = simulated("flights", days).select("callsign", "runway", "entry_time", "landing_time")
        rows = rows.drop_nulls()
    elif name == "recorder.csv":
        rows = simulated("recorder", days).drop("run")
    else:
        columns, tracks = COLUMNS[name], simulated("tracks", days)
        rows = tracks.select(**columns) if isinstance(columns, dict) else tracks.select(columns)
    if name.endswith(".parquet"):
        rows.write_parquet(name)
    elif name.endswith(".gz"):
        with gzip.open(name, "wt", compresslevel=1) as file:
            file.write(rows.write_json())
    else:
        rows.write_csv(name, datetime_format="%Y-%m-%d %H:%M:%S+00:00")
    return len(rows)


@cache
def simulated(table, days):
    runs = math.ceil(days)
    with tempfile.TemporaryDirectory() as folder:
        options = {"runs": runs, "duration": f"{24 * days / runs:.2f}h", "tables": table}
        return atmsim.generate("eastflow", seed=2027, out=folder, **options).table(table)
