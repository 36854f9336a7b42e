"""Schema of the `random_airport` section, with which each run draws an airport of its own."""

from typing import Annotated, Any

from pydantic import Field, JsonValue

from atmsim.scenario.fields import BadValueError, Section
from atmsim.scenario.free_flight import Range

DRAWN_SECTIONS = (
    "airspace",
    "demand",
    "fleet",
    "separation",
    "control",
    "runway_use",
    "weather",
    "motion",
    "sensors",
)


class RandomAirport(Section):
    """The ranges from which each run draws its airport."""

    latitude_deg: Range[Annotated[float, Field(ge=-75, le=75)]] = (-50, 65)
    """The range of the airport's latitude."""
    elevation_m: Range[Annotated[float, Field(ge=0, le=4300)]] = (0, 2600)
    """The range of the airport's elevation. Most airports lie near its low end."""
    load: Range[Annotated[float, Field(ge=0, le=2)]] = (0.45, 0.9)
    """The range of the peak hour's demand, as a share of what the runways can take."""
    whole_flights_per_hour: float = Field(3, ge=0, le=20)
    """The rate of flights from runway to runway, between the airport and four others."""
    whole_flight_nm: Range[Annotated[float, Field(ge=140, le=490)]] = (140, 490)
    """The range of the distance to those four airports."""
    lowest_step_down_m: float = Field(6400, ge=3000, le=12_000)
    """How far above the ground a whole flight still is after it has stepped down en route."""
    velocity_share: float = Field(0.7, ge=0, le=1)
    """The share of the airports with ADS-B whose reports have speeds, and not only positions."""
    fixed: dict[str, JsonValue] = {}
    """Do not write this key. atmsim gathers here what the file says in the drawn sections."""

    def fixed_value(self, section: str, key: str) -> JsonValue:
        """What was written for a key of a drawn section, if anything."""
        values = self.fixed.get(section)
        return values.get(key) if isinstance(values, dict) else None


def gather_fixed_values(data: dict[str, Any]) -> None:
    """Move the sections that will be drawn to `fixed`, and leave an empty airspace.

    They are kept as they were written, since a part of a section is not valid alone.
    """
    section = data.get("random_airport")
    if not isinstance(section, dict):
        return
    if "fixed" in section:
        raise BadValueError(("random_airport", "fixed"), "write these values in their own sections")
    if data.get("encounters"):
        raise BadValueError(("encounters",), "pairs stand alone; remove `random_airport`")
    fixed = {name: data.pop(name) for name in DRAWN_SECTIONS if name in data}
    demand = fixed.get("demand")
    for key in ("flights", "table"):
        if isinstance(demand, dict) and demand.get(key):
            raise BadValueError(("demand", key), "cannot be flown at an airport that is drawn")
    section["fixed"] = fixed
    data["airspace"] = {"reference": {"latitude_deg": 0, "longitude_deg": 0}}
    data["demand"] = {}


def restore_fixed_values(data: dict[str, Any]) -> None:
    """The reverse of `gather_fixed_values`, for the data of a validated scenario."""
    if data["random_airport"]:
        for name in DRAWN_SECTIONS:
            del data[name]
        data |= data["random_airport"].pop("fixed")
