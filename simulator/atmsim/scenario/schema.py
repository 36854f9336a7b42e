"""The whole scenario. `python -m atmsim.scenario` prints its JSON Schema."""

import math
from datetime import UTC, datetime
from typing import Any

from pydantic import AwareDatetime, Field, field_validator

from atmsim.scenario.airspace import Airspace
from atmsim.scenario.environment import Motion, Weather
from atmsim.scenario.fields import Section
from atmsim.scenario.free_flight import Encounters, FreeFlight
from atmsim.scenario.lengths import with_other_units
from atmsim.scenario.operation import Control, RunwayUse, Separation
from atmsim.scenario.random_airport import RandomAirport
from atmsim.scenario.scoring import ListedPredictor, Tasks, Training
from atmsim.scenario.sensors import Sensors
from atmsim.scenario.traffic import Demand, Fleet
from atmsim.units import FT

FORMAT_VERSION = 1
LONGEST_RUN_H = 366 * 24


class Scenario(Section):
    """All that a simulation needs: the airspace, the traffic, the weather and what is asked."""

    format_version: int = Field(FORMAT_VERSION, ge=1)
    """The version of the scenario format in which the file is written."""
    extends: str | None = None
    """A scenario file, relative to this one, or a bundled name, whose values this file changes."""
    description: str = ""
    """One line about the scenario, which `atmsim list` shows."""
    start: AwareDatetime = Field(
        datetime(2019, 3, 1, tzinfo=UTC),
        ge=datetime(1971, 1, 1, tzinfo=UTC),
        lt=datetime(2200, 1, 1, tzinfo=UTC),
    )
    """The date and time at which the run starts, with a UTC offset. It is a whole minute."""
    duration_h: float = Field(24, gt=0, le=LONGEST_RUN_H)
    """How long new flights keep coming.

    The run then goes on until all flights have ended. If you leave it out, it covers any supplied
    flights.
    """
    seed: int = Field(1, ge=0, lt=2**63)
    """The seed of all random numbers. The same seed gives the same traffic."""
    random_airport: RandomAirport | None = None
    """If given, each run draws an airport, and other sections change only what they name."""
    airspace: Airspace
    """The runways, fixes, routes, holds and restricted areas."""
    demand: Demand = Demand()
    """The flights that follow routes: how many there are, and when."""
    free_flight: FreeFlight | None = None
    """Flights that have no route. They may share the scenario with those that have one."""
    encounters: Encounters | None = None
    """Independent pairs of aircraft for the conflict task, in place of all other traffic."""
    fleet: Fleet = Fleet()
    """The aircraft types and airlines, and how their crews fly."""
    separation: Separation = Separation()
    """The least distances and times that controllers must keep between flights."""
    control: Control = Control()
    """How the airport's controllers space, slow, vector and hold the traffic."""
    runway_use: RunwayUse = RunwayUse()
    """The rules that choose the runways in use."""
    weather: Weather = Weather()
    """The wind, pressure, visibility and rain."""
    motion: Motion = Motion()
    """The random motion of flights that have a route."""
    sensors: Sensors = Sensors()
    """How the reports that predictors and controllers see differ from the truth."""
    tasks: Tasks = Tasks()
    """Which questions predictors are asked, and how often."""
    predictors: list[ListedPredictor] = []
    """The installed predictors that a run scores. One without parameters may be just a name."""
    controllers: list[ListedPredictor] | None = None
    """Plug-ins that give clearances, and one that orders the landings.

    A kind that is not listed has its default: `enroute.planner` if there are overflights, and
    `sequence.fcfs`. With an empty list, no plug-in gives clearances.
    """
    training: Training = Training()
    """The warm-up runs, on which predictors are trained before they are scored."""

    def with_values(self, **values: Any) -> "Scenario":
        """A copy that is not validated. A dictionary changes some keys of a section."""
        update = {}
        for name, value in values.items():
            if not isinstance(value, dict):
                update[name] = value
            elif getattr(self, name) is not None:
                update[name] = getattr(self, name).model_copy(update=value)
        return self.model_copy(update=update)

    def level_step_m(self) -> float:
        """The distance between the levels that controllers give."""
        if self.airspace.level_system != "feet":
            return self.separation.vertical_m
        return 1000 * FT * math.ceil(self.separation.vertical_m / (1000 * FT) - 0.001)

    def free_aircraft(self) -> float:
        """Roughly the most free flights that are in the air at once."""
        free = self.free_flight
        if not free:
            return 0.0
        if free.flight_min:
            flight_h = free.flight_min / 60
        else:
            slowest_kt, _ = free.true_speed_kt
            flight_h = min(free.side_nm / slowest_kt, 3)
        per_hour = (free.per_hour + 2 * free.encounters_per_hour) * self.demand.scale
        return free.present + len(free.aircraft) + per_hour * min(flight_h, self.duration_h)

    def configurations_in_use(self) -> list[str | None]:
        """The runway configurations that the run may use; only None if the airspace has none."""
        use = self.runway_use
        if use.changes:
            names = [change.configuration for change in use.changes]
        else:
            timetabled = [name for row in use.timetable for name in row.preference]
            names = list(timetabled or use.preference or self.airspace.configurations)
            names += [name for pair in use.alternate for name in pair]
            names += use.day_shares
        return list(dict.fromkeys(names)) or [None]

    @field_validator("format_version")
    @classmethod
    def _is_known(cls, version: int) -> int:
        if version > FORMAT_VERSION:
            raise ValueError(f"this atmsim reads formats up to {FORMAT_VERSION}; upgrade atmsim")
        return version

    @field_validator("start")
    @classmethod
    def _is_a_whole_minute(cls, start: datetime) -> datetime:
        if start.timestamp() % 60:
            raise ValueError("should be a whole minute")
        return start


def json_schema() -> dict[str, Any]:
    """The schema of one file. One that extends another, or draws airports, may leave keys out."""
    complete = Scenario.model_json_schema()
    definitions = {name: with_other_units(part) for name, part in complete.pop("$defs").items()}
    partial = {f"Partial{name}": _as_partial(part) for name, part in definitions.items()}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "atmsim scenario",
        "if": {"anyOf": [{"required": ["extends"]}, {"required": ["random_airport"]}]},
        "then": _as_partial(complete),
        "else": complete,
        "$defs": definitions | partial,
    }


def _as_partial(schema: dict[str, Any]) -> dict[str, Any]:
    """The same schema with no key required, and with null allowed for every value."""

    def optional(value: dict[str, Any]) -> dict[str, Any]:
        return {"anyOf": [_as_partial(value), {"type": "null"}]}

    loose = {key: value for key, value in schema.items() if key not in ("required", "allOf")}
    if "$ref" in loose:
        loose["$ref"] = loose["$ref"].replace("#/$defs/", "#/$defs/Partial")
    if "properties" in loose:
        loose["properties"] = {key: optional(value) for key, value in loose["properties"].items()}
    if isinstance(loose.get("additionalProperties"), dict):
        loose["additionalProperties"] = optional(loose["additionalProperties"])
    return loose
