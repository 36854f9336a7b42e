"""How many real landings are still found, and how well timed, when the import knows less.

The reference is the import of every report, with the listed runways.
"""

import tempfile
from pathlib import Path
from typing import NamedTuple

import polars as pl

import atmsim
import real_data
from atmsim.importing.airports import find_airport

AIRPORTS = {"ESSA": "stockholm", "EKCH": "stockholm", "LFPG": "paris", "LFPO": "paris"}
# Moved this far west, each airport lies in the Atlantic, where no runway or elevation is listed.
SHIFT_DEG = {"stockholm": -45, "paris": -30}


class Case(NamedTuple):
    """One import, compared with the reference."""

    name: str
    kept_share: float
    median_error_s: float


def landing_times(tracks, airport):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "tracks.parquet")
        tracks.write_parquet(file)
        result = atmsim.import_traffic(file, airport=airport, out=Path(folder, "out"))
        return result.flights.select("flight_id", "landing_time").drop_nulls()


def thinned(tracks, offset_s):
    """Each flight's first report in each minute. The minutes start `offset_s` early."""
    minute = (pl.col("timestamp").dt.epoch("s") + offset_s) // 60
    return tracks.filter(pl.struct("flight_id", minute).is_first_distinct())


def compare(airport, offsets_s):
    tracks = pl.read_parquet(real_data.path(AIRPORTS[airport])).sort("timestamp")
    reference = landing_times(tracks, airport)
    shift_deg = SHIFT_DEG[AIRPORTS[airport]]
    moved = tracks.with_columns(pl.col("longitude") + shift_deg)
    frame = find_airport(airport).frame
    position = (frame.latitude, frame.longitude + shift_deg)
    imports = [("unlisted", moved, position)]
    imports += [("one a minute", thinned(tracks, each), airport) for each in offsets_s]
    imports += [("both", thinned(moved, each), position) for each in offsets_s]
    for name, rows, place in imports:
        both = reference.join(landing_times(rows, place), on="flight_id")
        errors = (both["landing_time_right"] - both["landing_time"]).dt.total_milliseconds()
        yield Case(name, len(both) / len(reference), errors.abs().median() / 1000)


if __name__ == "__main__":
    for code in AIRPORTS:
        cases = pl.DataFrame(list(compare(code, offsets_s=range(0, 60, 10))), orient="row")
        for (title,), own in cases.group_by("name", maintain_order=True):
            kept = own["kept_share"] * 100
            error_s = own["median_error_s"]
            print(
                f"{code}, {title}: {kept.min():.1f} to {kept.max():.1f} % kept, "
                f"median error {error_s.min():.1f} to {error_s.max():.1f} s",
                flush=True,
            )
