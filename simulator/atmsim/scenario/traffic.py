"""Schema of the `demand` and `fleet` sections: who flies, when and in what."""

from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field, model_validator

from atmsim.scenario.fields import (
    Bearing,
    Latitude,
    LevelM,
    Longitude,
    Name,
    OneOrMore,
    Section,
    Shares,
    SpeedKt,
)

Wake = Literal["L", "M", "H", "J"]
Habit = Annotated[float, Field(ge=0.85, le=1.15)]


class Flow(Section):
    """Flights that are generated at random, at a rate that follows the time of day."""

    per_hour: OneOrMore[Annotated[float, Field(ge=0, le=1000)]]
    """The flights an hour.

    Give one figure for the whole day, 24 for the local hours, or 96 for the quarters of an hour.
    """
    punctuality_sd_min: float = Field(0, ge=0, le=120)
    """The standard deviation of flights' times about their places in that timetable."""
    stream_shares: Shares
    """The weight of each stream in this flow. Each route names the stream that it serves."""

    @model_validator(mode="after")
    def _covers_the_day(self) -> Self:
        if len(self.per_hour) not in (1, 24, 96):
            raise ValueError(f"per_hour needs 1, 24 or 96 figures, not {len(self.per_hour)}")
        return self


class SuppliedFlight(Section):
    """One row of supplied demand. What it leaves out is drawn, as for generated demand."""

    time: AwareDatetime
    """When the flight would enter, or is ready to take off, with a UTC offset."""
    stream: Name
    """The stream whose routes it may take."""
    callsign: Name | None = None
    """Its callsign."""
    airline: Name | None = None
    """Its airline's ICAO code."""
    typecode: Name | None = None
    """Its ICAO aircraft type, such as `A320`."""
    level_m: LevelM | None = None
    """Its level, in place of one of its route's."""
    speed_kt: SpeedKt | None = None
    """Its calibrated airspeed, in place of its route's."""
    latitude_deg: Latitude | None = None
    """The latitude at which it enters. It joins its route from there, at the next fix."""
    longitude_deg: Longitude | None = None
    """The longitude at which it enters."""
    track_deg: Bearing | None = None
    """Its true track at that point. By default it heads for its route."""

    @model_validator(mode="after")
    def _has_a_whole_position(self) -> Self:
        if (self.latitude_deg is None) != (self.longitude_deg is None):
            raise ValueError("give both latitude_deg and longitude_deg, or neither")
        if self.track_deg is not None and self.latitude_deg is None:
            raise ValueError("track_deg needs latitude_deg and longitude_deg")
        return self

    def on_route(self) -> Self:
        """A copy without its own level and position, so that it takes those of its route."""
        own = ("level_m", "latitude_deg", "longitude_deg", "track_deg")
        return self.model_copy(update=dict.fromkeys(own))


class Demand(Section):
    """The controlled flights of a run: generated flows, and flights that are listed one by one."""

    scale: float = Field(1, ge=0, le=10)
    """The factor on all generated demand. With 1.5 there are half as many flights again."""
    day_to_day_sd: float = Field(0, ge=0, le=0.3)
    """The relative standard deviation of generated demand from one day to the next."""
    flows: dict[Name, Flow] = {}
    """The flows of generated flights, by name."""
    flights: list[SuppliedFlight] = []
    """Flights that you list one by one."""
    table: str | None = None
    """A CSV file with more `flights`, one a row, relative to the file that names it."""
    route_if_unflyable: bool = False
    """Whether a listed flight that cannot land from its own level and place takes its route's.

    Otherwise such a flight is refused.
    """


class AircraftType(Section):
    """An aircraft type's performance.

    What is left out comes from the known figures of this type, or of the type named in `like`.
    """

    like: Name | None = None
    """A known type that supplies the figures which you leave out."""
    wake: Wake | None = None
    """The wake class: light, medium, heavy or super."""
    lift_off_speed_kt: SpeedKt | None = None
    """The calibrated airspeed at which it leaves the ground."""
    initial_climb_speed_kt: SpeedKt | None = None
    """Its calibrated airspeed just after take-off."""
    climb_speed_kt: SpeedKt | None = None
    """Its calibrated airspeed in the climb."""
    descent_speed_kt: SpeedKt | None = None
    """Its calibrated airspeed in the descent."""
    approach_speed_kt: Annotated[float, Field(ge=50, le=190)] | None = None
    """Its calibrated airspeed just before landing."""
    highest_speed_kt: SpeedKt | None = None
    """The highest calibrated airspeed that it may fly."""
    cruise_mach: Annotated[float, Field(ge=0.2, le=0.92)] | None = None
    """Its Mach number in the cruise."""
    takeoff_acceleration_mps2: Annotated[float, Field(ge=0.8, le=4)] | None = None
    """Its acceleration on the runway."""
    low_climb_fpm: Annotated[float, Field(ge=300, le=5000)] | None = None
    """The rate of climb at sea level."""
    high_climb_fpm: Annotated[float, Field(ge=200, le=5000)] | None = None
    """The rate of climb at 10,000 m."""
    ceiling_m: Annotated[float, Field(ge=3000, le=16_000)] | None = None
    """Its highest level. It takes none of a route's `levels_m` above this."""


class Airline(Section):
    """An airline's habits. Those left out are drawn once from its name, and so never change."""

    speed_factor: Habit | None = None
    """The factor on the speeds that the airline's crews fly by choice."""
    descent_factor: Habit | None = None
    """The factor on their descent gradient."""


class Fleet(Section):
    """The aircraft types and airlines of generated flights, and how they are flown."""

    type_shares: Shares = {"A320": 1}
    """The weight of each ICAO aircraft type among generated flights."""
    airline_shares: Shares = {"SIM": 1}
    """The weight of each airline among generated flights."""
    types: dict[Name, AircraftType] = {}
    """Aircraft types of your own, or changes to known ones, by type code."""
    airlines: dict[Name, Airline] = {}
    """The habits of single airlines, by airline code."""
    airline_habit_sd: float = Field(0.025, ge=0, le=0.06)
    """The relative standard deviation of the habits that airlines draw."""
    technique_sd: float = Field(0.02, ge=0, le=0.05)
    """The relative standard deviation of speeds from flight to flight.

    That of gradients and rates is four times as large.
    """
    reaction_s: float = Field(8, ge=0, le=20)
    """The mean time from a clearance to its execution; each crew takes 0.5 to 1.5 times this."""
