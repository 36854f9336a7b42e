"""The parameters of a twin while they are being fitted, and the scenario that they make."""

from datetime import UTC, datetime, timedelta, timezone
from typing import Any, NamedTuple

import numpy as np

from atmsim.calibration import queue_model
from atmsim.calibration.routes import draw_routes
from atmsim.calibration.runway_use import fit_runway_use
from atmsim.calibration.survey import Survey, percent_shares
from atmsim.calibration.timetable import Timetable
from atmsim.scenario import Scenario
from atmsim.scenario.environment import SURFACE_SHARE
from atmsim.scenario.fields import clock_time
from atmsim.units import DAY, HOUR


class SpeedProfile(NamedTuple):
    """How fast an airport's arrivals fly."""

    limit_kt: int
    slowing_at_nm: tuple[float, float, float]
    """The distances to go from which they fly each of `_SCHEDULED_SPEEDS_KT`."""


_SCHEDULED_SPEEDS_KT = (220, 180, 160)
SPEED_PROFILES = (  # From the slowest to the fastest.
    SpeedProfile(250, (55, 20, 10)),
    SpeedProfile(250, (32, 15, 8)),
    SpeedProfile(250, (20, 11, 7)),
    SpeedProfile(265, (16, 9, 6)),
    SpeedProfile(280, (13, 8, 5.5)),
)
_FIRST_SPEED_PROFILE = 2
FIRST_STRETCH = 0.3
_MOST_AIRLINES = 15

# The fitted spacing includes the effect of all minima and buffers, so these are only floors.
_FIXED_SEPARATION = {
    "radar_km": 3.0,
    "wake_km": {"J": dict.fromkeys("HML", 0), "H": dict.fromkeys("HML", 0), "M": {"L": 0}},
}
_FIXED_CONTROL = {
    "radar_buffer_km": 0,
    "final_buffer_km": 0.65,
    "runway_occupancy_s": dict.fromkeys("LMHJ", 40),
    "runway_occupancy_sd_s": 2,
    "go_arounds_per_1000": 2,
    "descent_deg": 3.0,
    "longest_hold_min": 45,
}


class TwinParameters:
    """All the values that make a twin. They start as what the survey shows, and guesses.

    Attributes:
        local_s: The local time of each surveyed entry.
        stretches: How long each arrival route is, from 0 to 1.
        speed_profile: An index into `SPEED_PROFILES`.
        queue: The parameters of the landing queue, which `queue_model` describes.
        usual_ahead: The length of queue at which the spacing is `spacing_s`.
        usual_wind_mps: The speed of the wind at which the spacing is `spacing_s`.
    """

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        entry_s = survey.log["entry_s"].to_numpy()
        self.local_s = entry_s + survey.utc_offset_h * HOUR
        self.timetable = Timetable(self.local_s)
        self.punctuality_sd_min = 0
        self.weather = survey.wind.weather_section(entry_s)
        self.stretches = np.full(len(survey.arrival_routes), FIRST_STRETCH)
        self.speed_profile = _FIRST_SPEED_PROFILE

        self.queue = np.zeros(queue_model.FIRST_CONFIGURATION + len(survey.configurations))
        self.queue[queue_model.SPACING] = 100
        self.queue[queue_model.SPACING_SD] = 10
        self.queue[queue_model.DISTURBANCE] = 60
        self.queue[queue_model.DISTURBED_SHARE] = 0.6
        self.usual_ahead = 0.0
        self.usual_wind_mps = 0.0
        self.curfews: list[tuple[int, int]] = []

        headings_deg = {
            name: survey.runways[runways[0]].heading_deg
            for name, runways in survey.configurations.items()
        }
        surface_wind_mps = SURFACE_SHARE * survey.wind.at(entry_s)
        self.runway_use = fit_runway_use(
            survey.log["configuration"], self.local_s, surface_wind_mps, headings_deg
        )

    def scenario(self) -> Scenario:
        return Scenario.model_validate(self.scenario_data())

    def scenario_data(self) -> dict[str, Any]:
        """The twin as plain data, in the order in which its YAML file has it."""
        survey = self.survey
        zone = timezone(timedelta(hours=survey.utc_offset_h))
        first_midnight = datetime.fromtimestamp(self.timetable.days[0] * DAY, UTC)
        flow = self.timetable.flow_section(self.punctuality_sd_min)
        flow["stream_shares"] = percent_shares(survey.log["stream"])
        airline_shares = percent_shares(survey.log["airline"], _MOST_AIRLINES)
        is_one_queue = all(len(runways) == 1 for runways in survey.configurations.values())
        return {
            "description": survey.description,
            "start": first_midnight.replace(tzinfo=zone).isoformat(),
            "duration_h": 24,
            "predictors": ["approach.nominal"],
            "training": {"runs": 10},
            "demand": {
                "day_to_day_sd": self.timetable.day_to_day_sd,
                "flows": {"arrivals": flow},
            },
            "fleet": {
                "type_shares": survey.type_shares,
                "airline_shares": airline_shares or {"SIM": 1},
                "airline_habit_sd": 0,
            },
            "weather": self.weather,
            "runway_use": self.runway_use,
            "control": self._spacing_keys() | self._flying_keys() | _FIXED_CONTROL,
            "separation": _FIXED_SEPARATION | {"dependent_runways_m": 5000 if is_one_queue else 0},
            "airspace": self._airspace_section(),
        }

    def _spacing_keys(self) -> dict[str, Any]:
        """The keys of `control` that decide when flights land."""
        values = self.queue.tolist()
        by_hour_s = values[queue_model.FIRST_HOUR : queue_model.FIRST_CONFIGURATION]
        return {
            "spacing_s": round(float(np.clip(values[queue_model.SPACING], 40, 600)), 1),
            "spacing_sd_s": round(values[queue_model.SPACING_SD], 1),
            "spacing_by_hour_s": [round(offset_s) for offset_s in by_hour_s],
            "wind_spacing": {
                "s_per_mps": round(values[queue_model.WIND], 2),
                "usual_mps": round(self.usual_wind_mps, 1),
                "height_m": self.survey.wind.height_m,
            },
            "pressure": {
                "s_per_arrival": round(values[queue_model.PRESSURE], 2),
                "usual_ahead": round(self.usual_ahead, 1),
            },
            "disturbance_s": round(values[queue_model.DISTURBANCE]),
            "disturbed_share": round(values[queue_model.DISTURBED_SHARE], 2),
            "curfews": [
                {"start": clock_time(start_s), "end": clock_time(end_s)}
                for start_s, end_s in self.curfews
            ],
        }

    def _flying_keys(self) -> dict[str, Any]:
        """The keys of `control` that decide how flights fly their routes."""
        profile = SPEED_PROFILES[self.speed_profile]
        schedule = zip(profile.slowing_at_nm, _SCHEDULED_SPEEDS_KT, strict=True)
        has_tracks = any(route.tracks_m for route in self.survey.arrival_routes)
        return {
            # A constructed route has few legs to vector on, and would leave too much to holds.
            "longest_vector_nm": 14 if has_tracks else 22,
            "speed_limit_kt": profile.limit_kt,
            "speed_schedule": [
                {"to_go_nm": to_go_nm, "speed_kt": speed_kt} for to_go_nm, speed_kt in schedule
            ],
        }

    def _airspace_section(self) -> dict[str, Any]:
        survey = self.survey
        offsets_s = self.queue[queue_model.FIRST_CONFIGURATION :].round().tolist()
        configurations = {
            name: {"land": survey.configurations[name], "spacing_offset_s": offset_s}
            for name, offset_s in zip(survey.configurations, offsets_s, strict=True)
        }
        section = {
            "utc_offset_h": survey.utc_offset_h,
            "reference": {
                "latitude_deg": survey.frame.latitude,
                "longitude_deg": survey.frame.longitude,
            },
            "lead_in_nm": 2,
            "runways": {
                name: runway.model_dump(exclude_defaults=True)
                for name, runway in survey.runways.items()
            },
            "configurations": configurations,
        }
        routes = draw_routes(survey.frame, survey.runways, survey.arrival_routes, self.stretches)
        return section | routes
