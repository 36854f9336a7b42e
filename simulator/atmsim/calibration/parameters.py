"""The parameters of a twin while they are being fitted, and the scenario that they make."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone
from typing import Any

import numpy as np

from atmsim.calibration.fixes import LONGEST_FIX_NAME
from atmsim.calibration.routes import RouteDrawing
from atmsim.calibration.runway_use import fit_runway_use
from atmsim.calibration.speeds import (
    FACTORS_ON_RECORDED_SPEEDS,
    PROFILES_WITHOUT_TRACKS,
    SpeedProfile,
)
from atmsim.calibration.style import Style
from atmsim.calibration.survey import Survey, percent_shares
from atmsim.calibration.timetable import Timetable, covered_days
from atmsim.calibration.vectors import vectoring_keys
from atmsim.control.slots import SlotRules
from atmsim.scenario import Scenario
from atmsim.scenario.environment import SURFACE_SHARE
from atmsim.scenario.fields import clock_time
from atmsim.units import DAY, HOUR

_FEWEST_TRACKS_FOR_A_STYLE = 30
FIRST_STRETCH = 0.3
_WIND_MATTERS_FROM_S_PER_MPS = 0.1
_STAND_IN_TYPE = "A320"
_MIXED_FLEET_TECHNIQUE_SD = 0.035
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
    "longest_vector_nm": 22,
    "longest_hold_min": 45,
}


class TwinParameters:
    """All the values that make a twin. They start as what the survey shows, and guesses.

    Attributes:
        local_s: The local time of each surveyed entry.
        stretches: How long each arrival route is, from 0 to 1.
        speed_profile: An index into `speed_profiles()`.
        style: How flights descend and slow, if there are tracks to show it.
        slots: The rules that decide when flights land.
    """

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        entry_s = survey.log["entry_s"].to_numpy()
        self.local_s = entry_s + survey.utc_offset_h * HOUR
        self.timetable = Timetable(self.local_s, covered_days(self.local_s))
        self.punctuality_sd_min = 0
        self.stretches = np.full(len(survey.arrival_routes), FIRST_STRETCH)
        self.speed_profile = len(PROFILES_WITHOUT_TRACKS) // 2
        self.style = Style() if len(survey.tracks) >= _FEWEST_TRACKS_FOR_A_STYLE else None

        self.slots = SlotRules(
            spacing_s=100.0,
            spacing_sd_s=15.0,
            spacing_skew=0.25,
            by_hour_s=np.zeros(24),
            by_configuration_s=np.zeros(len(survey.configurations)),
            s_per_mps=0.0,
            usual_mps=float(abs(survey.wind.at(entry_s)).mean()),
            s_per_arrival=2.0,
            usual_ahead=0.0,
            disturbance_s=0.0,
            disturbed_share=0.6,
            curfews=[],
            midnight_s=-survey.utc_offset_h * HOUR,
        )

        headings_deg = {
            name: [survey.runways[runway].heading_deg for runway in landing + self._departing(name)]
            for name, landing in survey.configurations.items()
        }
        surface_wind_mps = SURFACE_SHARE * survey.wind.at(entry_s)
        self.runway_use = fit_runway_use(
            survey.log["configuration"], self.local_s, surface_wind_mps, headings_deg
        )

    def speed_profiles(self) -> Sequence[SpeedProfile]:
        """Those that the twin may have, from the slowest to the fastest."""
        if not self.style:
            return PROFILES_WITHOUT_TRACKS
        return [self.style.speed_profile(factor) for factor in FACTORS_ON_RECORDED_SPEEDS]

    def scenario(self) -> Scenario:
        return Scenario.model_validate(self.scenario_data())

    def scenario_data(self) -> dict[str, Any]:
        """The twin as plain data, in the order in which its YAML file has it."""
        survey = self.survey
        zone = timezone(timedelta(hours=survey.utc_offset_h))
        first_midnight = datetime.fromtimestamp(self.timetable.days[0] * DAY, UTC)
        data = {
            "description": survey.description,
            "start": first_midnight.replace(tzinfo=zone).isoformat(),
            "duration_h": 24,
            "predictors": ["approach.nominal"],
            "training": {"runs": 10},
            "demand": {
                "day_to_day_sd": self.timetable.day_to_day_sd,
                "flows": self._flows(),
            },
            "fleet": self._fleet_section(),
            "weather": self._weather_section(),
            "runway_use": self.runway_use,
            "control": self._spacing_keys() | self._flying_keys() | _FIXED_CONTROL,
            "separation": self._separation_section(),
        }
        if self.style:
            data["motion"] = self.style.keys("motion")
        if survey.sensors:
            data["sensors"] = survey.sensors
        return data | {"airspace": self._airspace_section()}

    def _departing(self, configuration: str) -> list[str]:
        """The take-off runways of a configuration."""
        return self.survey.departures.runways[configuration] if self.survey.departures else []

    def _flows(self) -> dict[str, Any]:
        survey = self.survey
        arrivals = self.timetable.flow_section(self.punctuality_sd_min)
        flows = {"arrivals": arrivals | {"stream_shares": percent_shares(survey.log["stream"])}}
        if survey.departures:
            local_s = survey.departures.takeoff_s + survey.utc_offset_h * HOUR
            departures = Timetable(local_s, self.timetable.days).flow_section(0)
            departures["stream_shares"] = percent_shares(survey.departures.streams)
            flows["departures"] = departures
        return flows

    def _fleet_section(self) -> dict[str, Any]:
        survey = self.survey
        section: dict[str, Any] = {
            "type_shares": survey.type_shares or {_STAND_IN_TYPE: 1},
            "airline_shares": percent_shares(survey.log["airline"], _MOST_AIRLINES) or {"SIM": 1},
            "airline_habit_sd": 0,
        }
        if self.style and not survey.type_shares:  # One type then has to stand for all of them.
            section["types"] = {_STAND_IN_TYPE: self.style.keys("unknown type")}
            section["technique_sd"] = _MIXED_FLEET_TECHNIQUE_SD
        return section

    def _weather_section(self) -> dict[str, Any]:
        survey = self.survey
        sets_capacity = self.slots.s_per_mps > _WIND_MATTERS_FROM_S_PER_MPS
        section = survey.wind.weather_section(survey.log["entry_s"].to_numpy(), sets_capacity)
        return section | survey.temperature

    def _separation_section(self) -> dict[str, Any]:
        """Runways that are used in turn keep one queue, unless that would tie up departures."""
        survey = self.survey
        is_one_queue = all(len(runways) == 1 for runways in survey.configurations.values())
        is_one_group = is_one_queue and not survey.departures
        return _FIXED_SEPARATION | {"dependent_runways_m": 5000 if is_one_group else 0}

    def _spacing_keys(self) -> dict[str, Any]:
        """The keys of `control` that decide when flights land."""
        slots = self.slots
        return {
            "spacing_s": round(float(np.clip(slots.spacing_s, 40, 600)), 1),
            "spacing_sd_s": round(slots.spacing_sd_s, 1),
            "spacing_skew": round(slots.spacing_skew, 2),
            "spacing_by_hour_s": [round(offset_s) for offset_s in slots.by_hour_s.tolist()],
            "wind_spacing": {
                "s_per_mps": round(slots.s_per_mps, 2),
                "usual_mps": round(slots.usual_mps, 1),
                "height_m": self.survey.wind.height_m,
            },
            "pressure": {
                "s_per_arrival": round(slots.s_per_arrival, 2),
                "usual_ahead": round(slots.usual_ahead, 1),
            },
            "disturbance_s": round(slots.disturbance_s),
            "disturbed_share": round(slots.disturbed_share, 2),
            "curfews": [
                {"start": clock_time(start_s), "end": clock_time(end_s)}
                for start_s, end_s in slots.curfews
            ],
        }

    def _flying_keys(self) -> dict[str, Any]:
        """The keys of `control` that decide how flights fly their routes."""
        keys = self.speed_profiles()[self.speed_profile].control_keys()
        keys |= self.style.keys("control") if self.style else {"descent_deg": 3.0}
        if self.survey.departures:
            keys["vectoring"] = {"departure_direct_share": self.survey.departures.direct_share}
        return keys

    def _airspace_section(self) -> dict[str, Any]:
        survey = self.survey
        offsets_s = self.slots.by_configuration_s.round().tolist()
        configurations = {}
        for name, offset_s in zip(survey.configurations, offsets_s, strict=True):
            use = {"land": survey.configurations[name], "depart": self._departing(name)}
            configurations[name] = use | {"spacing_offset_s": offset_s}
        section = {
            "utc_offset_h": survey.utc_offset_h,
            "reference": {
                "latitude_deg": survey.frame.latitude,
                "longitude_deg": survey.frame.longitude,
            },
            "lead_in_nm": 2,
            "level_system": survey.levels.name,
            "runways": {
                name: runway.model_dump(exclude_defaults=True)
                for name, runway in survey.runways.items()
            },
            "configurations": configurations,
        }
        drawing = RouteDrawing(survey.frame, survey.runways, survey.levels)
        families = [family for route in survey.arrival_routes for family in route.families]
        usual = vectoring_keys([each for family in families for each in family.approaches])
        for route, stretch in zip(survey.arrival_routes, self.stretches, strict=True):
            drawing.add_arrival(route, stretch, usual)
        for departure in survey.departures.routes if survey.departures else ():
            drawing.add_departure(departure)
        routes = drawing.sections()
        # Even a fix that is too rare for a stream of its own is kept, so that `--demand` finds it.
        given_fixes = {
            name[:LONGEST_FIX_NAME]: each.model_dump() for name, each in survey.given_fixes.items()
        }
        routes["fixes"] = given_fixes | routes["fixes"]
        return section | routes
