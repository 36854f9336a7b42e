"""The values of a twin as they are being fitted, and the scenario that they make."""

from datetime import UTC, datetime, timedelta, timezone
from typing import Any

import numpy as np

from atmsim.calibration import queue_model as queue
from atmsim.calibration.routes import airspace
from atmsim.calibration.runway_use import fitted_use
from atmsim.calibration.survey import Survey
from atmsim.calibration.timetable import Timetable
from atmsim.scenario import Scenario
from atmsim.scenario.environment import SURFACE_SHARE
from atmsim.scenario.fields import clock_time
from atmsim.units import DAY, HOUR

FIRST_STRETCH, _USUAL_PACE = 0.3, 2
PACES = (  # The speed limit; and the miles to go from which arrivals fly 220, 180 and 160 kt.
    (250, (55, 20, 10)),
    (250, (32, 15, 8)),
    (250, (20, 11, 7)),
    (265, (16, 9, 6)),
    (280, (13, 8, 5.5)),
)
_GUESSES = {queue.SPACING: 100, queue.DISTURBANCE: 60, queue.SPREAD: 10, queue.DISTURBED: 0.6}
_HOW_CONTROLLED = {  # Spacing is fitted whole, so minima and buffers are only floors under it.
    "separation": {
        "radar_km": 3.0,
        "wake_km": {"J": dict.fromkeys("HML", 0), "H": dict.fromkeys("HML", 0), "M": {"L": 0}},
    },
    "control": {
        "radar_buffer_km": 0,
        "final_buffer_km": 0.65,
        "runway_occupancy_s": dict.fromkeys("LMHJ", 40),
        "runway_occupancy_sd_s": 2,
        "go_arounds_per_1000": 2,
        "descent_deg": 3.0,
        "longest_hold_min": 45,
    },
}


class Blueprint:
    """It starts with what can be read straight from the survey, and guesses at the rest."""

    def __init__(self, survey: Survey) -> None:
        self.survey, log = survey, survey.log
        self.local_s = log["entry_s"].to_numpy() + survey.utc_offset_h * HOUR
        self.timetable, self.punctuality_sd_min = Timetable(self.local_s), 0
        self.weather = survey.wind.climate(log["entry_s"].to_numpy())
        self.stretches = np.full(len(survey.ways), FIRST_STRETCH)
        self.values = np.zeros(queue.FIRST_CONFIGURATION + len(survey.configurations))
        for at, guess in _GUESSES.items():
            self.values[at] = guess
        self.usual_ahead = self.usual_wind_mps = 0.0
        self.pace = _USUAL_PACE
        self.curfews: list[tuple[int, int]] = []
        headings_deg = {
            name: survey.runways[land[0]].heading_deg
            for name, land in survey.configurations.items()
        }
        surface_mps = SURFACE_SHARE * survey.wind.at(log["entry_s"].to_numpy())
        self.runway_use = fitted_use(log["configuration"], self.local_s, surface_mps, headings_deg)

    def data(self) -> dict[str, Any]:
        """As it stands in the file."""
        survey = self.survey
        values = self.values
        flow = self.timetable.flow(self.punctuality_sd_min)
        offsets_s = values[queue.FIRST_CONFIGURATION :].round().tolist()
        limit_kt, slowing_nm = PACES[self.pace]
        zone = timezone(timedelta(hours=survey.utc_offset_h))
        is_one_queue = all(len(land) == 1 for land in survey.configurations.values())
        return {
            "description": survey.description,
            "start": datetime.fromtimestamp(self.timetable.days[0] * DAY, UTC)
            .replace(tzinfo=zone)
            .isoformat(),
            "duration_h": 24,
            "predictors": ["approach.nominal"],
            "training": {"runs": 10},
            "demand": {
                "day_to_day_sd": self.timetable.day_to_day_sd,
                "flows": {"arrivals": flow | {"stream_shares": survey.shares("stream")}},
            },
            "fleet": {
                "type_shares": survey.types,
                "airline_shares": survey.shares("airline", 15) or {"SIM": 1},
                "airline_habit_sd": 0,
            },
            "weather": self.weather,
            "runway_use": self.runway_use,
            "control": {
                "spacing_s": round(float(np.clip(values[queue.SPACING], 40, 600)), 1),
                "spacing_sd_s": round(values[queue.SPREAD].item(), 1),
                "spacing_by_hour_s": values[queue.FIRST_HOUR : queue.FIRST_CONFIGURATION]
                .round()
                .astype(int)
                .tolist(),
                "wind_spacing": {
                    "s_per_mps": round(values[queue.WIND].item(), 2),
                    "usual_mps": round(self.usual_wind_mps, 1),
                    "height_m": survey.wind.height_m,
                },
                "pressure": {
                    "s_per_arrival": round(values[queue.PRESSURE].item(), 2),
                    "usual_ahead": round(self.usual_ahead, 1),
                },
                "disturbance_s": round(values[queue.DISTURBANCE].item()),
                "disturbed_share": round(values[queue.DISTURBED].item(), 2),
                "curfews": [
                    {"start": clock_time(start_s), "end": clock_time(end_s)}
                    for start_s, end_s in self.curfews
                ],
                # A constructed route has few legs to vector on, and would leave too much to holds.
                "longest_vector_nm": 14 if any(way.tracks_m for way in self.survey.ways) else 22,
                "speed_limit_kt": limit_kt,
                "speed_schedule": [
                    {"to_go_nm": to_go_nm, "speed_kt": speed_kt}
                    for to_go_nm, speed_kt in zip(slowing_nm, (220, 180, 160), strict=True)
                ],
                **_HOW_CONTROLLED["control"],
            },
            "separation": {
                **_HOW_CONTROLLED["separation"],
                "dependent_runways_m": 5000 if is_one_queue else 0,
            },
            "airspace": {
                "utc_offset_h": survey.utc_offset_h,
                "reference": {
                    "latitude_deg": survey.frame.latitude,
                    "longitude_deg": survey.frame.longitude,
                },
                "lead_in_nm": 2,
                "runways": {
                    name: each.model_dump(exclude_defaults=True)
                    for name, each in survey.runways.items()
                },
                "configurations": {
                    name: {"land": land, "spacing_offset_s": offset_s}
                    for (name, land), offset_s in zip(
                        survey.configurations.items(), offsets_s, strict=True
                    )
                },
                **airspace(survey.frame, survey.runways, self.survey.ways, self.stretches),
            },
        }

    def scenario(self) -> Scenario:
        return Scenario.model_validate(self.data())
