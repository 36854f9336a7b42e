"""Made-up flights with known answers, for the tests of `atmsim import`."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
from pyproj import Geod

from atmsim.units import FT, KT

LANDING = datetime(2024, 6, 1, 12, 20, tzinfo=UTC)
LANDING_S = int(LANDING.timestamp())
HEATHROW_27L = (51.465, -0.434075, 270.0, 77)
"""A threshold's latitude, longitude, true heading and elevation in feet."""
NOWHERE = (-20.0, -120.0, 133.0, 900)
SPEED_KT = 150


def arrival(number=1, runway=HEATHROW_27L, period_s=10, first_s=-1080, last_s=90, late_s=0):
    """A straight approach at 150 kt on 3 degrees, which crosses the threshold at `LANDING`.

    It then brakes to 12 kt. `late_s` delays it all, and the times count from the threshold.
    """
    seconds = np.arange(first_s, last_s + 1, period_s)
    braking_s = np.clip(seconds - 8, 0, 35)
    speed_mps = SPEED_KT * KT - 2.03 * braking_s
    along_m = SPEED_KT * KT * np.minimum(seconds, 43) - 2.03 * braking_s**2 / 2
    along_m += speed_mps * np.maximum(seconds - 43, 0)
    height_m = np.maximum(50 * FT - along_m * np.tan(np.radians(3)), 0)
    rate = np.where(height_m > 0, -800, 0)
    return reports(number, runway, seconds + late_s, along_m, height_m, speed_mps / KT, rate)


def go_around(number=1, period_s=10):
    """An approach that is broken off 30 s before the threshold, and climbs straight ahead."""
    seconds = np.arange(-1080, 200, period_s)
    along_m = SPEED_KT * KT * seconds
    glide_m = 50 * FT - SPEED_KT * KT * np.minimum(seconds, -30) * np.tan(np.radians(3))
    height_m = glide_m + 7.62 * np.maximum(seconds + 30, 0)
    rate = np.where(seconds < -30, -800, 1500)
    return reports(number, HEATHROW_27L, seconds, along_m, height_m, SPEED_KT, rate)


def cruise(number=1, altitude_ft=35_000, speed_kt=450, late_s=0):
    """Ten minutes of level flight."""
    seconds = np.arange(0, 600, 10)
    height_m = np.full(len(seconds), altitude_ft * FT)
    start = (46.0 + number / 10, 8.0, 60.0, 0)
    return reports(number, start, seconds + late_s, speed_kt * KT * seconds, height_m, speed_kt, 0)


def reports(number, runway, seconds, along_m, height_m, speed_kt, rate_fpm):
    """A table as the traffic library exports it, of a flight along a runway's centre line."""
    latitude, longitude, heading, elevation_ft = runway
    start = [np.full(len(seconds), each, float) for each in (longitude, latitude, heading)]
    east, north, back = Geod(ellps="WGS84").fwd(*start, along_m.astype(float))
    return pl.DataFrame(
        {
            "timestamp": LANDING_S + seconds,
            "icao24": f"f{number:05d}",
            "callsign": f"TST{100 + number}",
            "latitude": north.round(6),
            "longitude": east.round(6),
            "altitude": 25 * np.round((elevation_ft + height_m / FT) / 25),
            "groundspeed": np.broadcast_to(speed_kt, len(seconds)).round().astype(float),
            "track": ((back + 180) % 360).round(1),
            "vertical_rate": np.broadcast_to(rate_fpm, len(seconds)).astype(float),
        }
    )


def landing_errors_s(flights, late_s=0):
    """How late each flight's landing is, in order of start; NaN where it has none."""
    landings_s = flights.sort("start_time")["landing_time"].dt.epoch("ms").to_numpy() / 1000
    return landings_s - LANDING_S - np.asarray(late_s)


def arrival_log(count=20, airport="LSZH", centre=(47.4647, 8.5492), first_s=0):
    """Jets that enter a ring of 40 NM at 11,000 to 19,000 ft and 280 to 340 kt."""
    draws = np.random.default_rng(first_s)
    bearing = draws.uniform(0, 360, count)
    start = [np.full(count, each) for each in (centre[1], centre[0])]
    east, north, inbound = Geod(ellps="WGS84").fwd(*start, bearing, np.full(count, 74_080.0))
    entry_s = LANDING_S + first_s + 127 * np.arange(count)
    return pl.DataFrame(
        {
            "flight_id": [f"{airport}{number}" for number in range(count)],
            "callsign": [f"TST{first_s + number}" for number in range(count)],
            "airport": airport,
            "entry_time": entry_s,
            "entry_latitude": north.round(5),
            "entry_longitude": east.round(5),
            "entry_altitude": draws.uniform(11_000, 19_000, count).round(),
            "entry_groundspeed": draws.uniform(280, 340, count).round(),
            "entry_track": (inbound % 360).round(),
            "runway": "28",
            "landing_time": entry_s + 900,
        }
    )
