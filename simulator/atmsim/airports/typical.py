"""A plausible scenario for a real airport, from its runways alone."""

from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from importlib.resources import files
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from atmsim.airports import climate, traffic
from atmsim.airports.airspace import Layout, airspace_data
from atmsim.airports.configurations import choose_configurations
from atmsim.airports.places import Data, PlacedRunway, bearing_deg, toward
from atmsim.airports.procedures import Stream
from atmsim.geometry import LocalFrame
from atmsim.units import FT, HOUR, NM

LONGEST_VECTOR_NM = 24

_DAY = datetime(2025, 6, 2)
_PEAK_LOAD = 0.85
_STREAM_ANGLES_DEG = (45, 135, 225, 315)  # From the main runway, so that none lies along it.
_METRIC_COUNTRIES = ("CN", "KP", "MN", "TM")
_SPEED_LIMIT_M = 10_000 * FT
_HIGH_FIELD_M = 1200
_CONFLICTS_ABOVE_FT = 2000
_PREDICTORS = ["approach.nominal", "trajectory.route", "phase.rules", "conflict.cpa"]


def typical_scenario(name: str, frame: LocalFrame, runways: Sequence[PlacedRunway]) -> Data:
    """A day at the airport that has these runways."""
    zone, country = _zone_and_country(frame)
    offset = ZoneInfo(zone).utcoffset(_DAY) or timedelta()
    wind_from = toward(climate.prevailing_wind_deg(frame.latitude))
    configurations = choose_configurations(runways, wind_from)
    main_deg = bearing_deg(next(iter(configurations.values())).direction)
    streams = [Stream(main_deg + angle_deg) for angle_deg in _STREAM_ANGLES_DEG]
    level_system = "metric" if country in _METRIC_COUNTRIES else "feet"
    layout = Layout(frame, configurations, streams, level_system)

    peak_per_hour = _PEAK_LOAD * traffic.usual_size(layout) * layout.main.landings_per_hour()
    arrivals = dict.fromkeys(layout.arrival_streams(), 1)
    departures = dict.fromkeys(layout.departure_streams(), 1)
    above_ft = round(layout.terminal.elevation_m / FT + _CONFLICTS_ABOVE_FT, -2)
    return {
        "description": f"A made-up day at {name}, on its real runways",
        "start": _DAY.replace(tzinfo=timezone(offset)).isoformat(),
        "duration_h": 24,
        "predictors": _PREDICTORS,
        "demand": {
            "day_to_day_sd": 0.05,
            "flows": traffic.flows_data(peak_per_hour, arrivals, departures),
        },
        "fleet": {
            "type_shares": traffic.type_weights(layout),
            "airline_shares": {"ZZA": 45, "ZZB": 25, "ZZC": 15, "ZZD": 10, "ZZE": 5},
        },
        "separation": separation_data(layout),
        "control": {
            "spacing_s": 100,
            "speed_limit_below_m": speed_limit_below_m(layout),
            "speed_schedule": [
                {"to_go_nm": 20, "speed_kt": 220},
                {"to_go_nm": 12, "speed_kt": 180},
                {"to_go_nm": 7, "speed_kt": 160},
            ],
            "longest_vector_nm": LONGEST_VECTOR_NM,
            "vectoring": vectoring_data(layout, share=0.85),
        },
        "runway_use": runway_use_data(layout),
        # Runways are built along the prevailing wind.
        "weather": climate.wind_data(frame.latitude, main_deg, surface_mps=3)
        | {"qnh_sd_hpa": 6, "visibility_log_sd": 0.6, "rain_share": 0.1},
        "motion": {"wind_error_sd_mps": 2.2, "eddy_sd_mps": 0.9},
        "sensors": {"preset": "adsb", "recorder": {}},
        "tasks": {"conflict": {"above_ft": int(above_ft)}},
        "airspace": {"utc_offset_h": offset.total_seconds() / HOUR} | airspace_data(layout),
    }


def separation_data(layout: Layout) -> Data:
    """The minima that go with the level system: 3 NM and 1,000 ft, or 6 km and 300 m."""
    if layout.level_system == "metric":
        return {"radar_km": 6, "vertical_m": 300}
    return {"radar_km": 5.6, "vertical_m": 304.8}


def speed_limit_below_m(layout: Layout) -> float:
    """10,000 ft, which at a high airport counts from the ground."""
    elevation_m = layout.terminal.elevation_m
    ground_m = elevation_m if elevation_m > _HIGH_FIELD_M else 0
    return layout.level_m(ground_m + _SPEED_LIMIT_M)


def vectoring_data(layout: Layout, share: float) -> Data:
    """Vectors that spread around the published pattern."""
    downwind_nm = layout.terminal.downwind_m / NM
    return {
        "share": share,
        "final_nm": layout.shape.final_nm,
        "downwind_nm": [round(0.7 * downwind_nm, 1), round(1.35 * downwind_nm, 1)],
        "departure_direct_share": round(0.7 * share, 2),
    }


def runway_use_data(layout: Layout) -> Data:
    """The first configuration is used for as long as the wind allows."""
    return {"preference": list(layout.configurations), "crosswind_limit_mps": 7.5}


def _zone_and_country(frame: LocalFrame) -> tuple[str, str]:
    """The time zone and the country of the nearest airport that `airportsdata` lists."""
    content = (files("airportsdata") / "airports.csv").read_bytes()
    airports = pl.read_csv(content, columns=["country", "lat", "lon", "tz"]).filter(
        pl.col("tz") != ""
    )
    latitudes = np.radians(airports["lat"].to_numpy())
    east = np.radians(airports["lon"].to_numpy() - frame.longitude)
    own = np.radians(frame.latitude)
    closeness = np.sin(latitudes) * np.sin(own) + np.cos(latitudes) * np.cos(own) * np.cos(east)
    nearest = airports.row(int(closeness.argmax()), named=True)
    return nearest["tz"], nearest["country"]
