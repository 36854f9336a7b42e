"""Time `atmsim import` on up to 10 million simulated reports, in each kind of file."""

import tempfile
from pathlib import Path

import pandas as pd
import polars as pl

import atmsim
from timing import command_cost


def write_files(tracks, folder):
    """As OpenSky and `traffic` export them, and with positions alone."""
    opensky = tracks.select(
        time=pl.col("timestamp").dt.epoch("s"),
        icao24="icao24",
        lat="latitude",
        lon="longitude",
        velocity=pl.col("groundspeed") * 0.514444,
        heading="track",
        vertrate=pl.col("vertical_rate") * 0.00508,
        callsign="callsign",
        onground="onground",
        baroaltitude=pl.col("altitude") * 0.3048,
    )
    opensky.write_csv(folder / "opensky.csv")
    tracks.write_parquet(folder / "traffic.parquet")
    tracks.write_csv(folder / "traffic.csv", datetime_format="%Y-%m-%d %H:%M:%S+00:00")
    tracks.select("timestamp", "icao24", "latitude", "longitude").write_csv(folder / "bare.csv")
    return ["traffic.parquet", "opensky.csv", "traffic.csv", "bare.csv"]


if __name__ == "__main__":
    costs = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tracks = atmsim.generate("eastflow", runs=54, tables="tracks", out=folder / "days").tracks
        for rows in (10_000, 1_000_000, 3_000_000, 10_000_000):
            assert len(tracks) >= rows
            for file in write_files(tracks.head(rows), folder):
                options = "--airport", "ZSNJ", "--out", folder / "out", "--overwrite"
                costs[file, rows] = command_cost("import", folder / file, *options)
    print(pd.DataFrame(costs, ["wall s", "peak MB"]).T.sort_index().round(1).to_string())
