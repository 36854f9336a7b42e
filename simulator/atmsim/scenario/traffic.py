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
    """The rate in each of the 24 local hours, or in each of 96 quarters, or one for all."""
    punctuality_sd_min: float = Field(0, ge=0, le=120)
    """How far flights are from their places in that timetable."""
    stream_shares: Shares

    @model_validator(mode="after")
    def _covers_the_day(self) -> Self:
        if len(self.per_hour) not in (1, 24, 96):
            raise ValueError(f"per_hour needs 1, 24 or 96 figures, not {len(self.per_hour)}")
        return self


class SuppliedFlight(Section):
    """One row of supplied demand. What it leaves out is drawn, as for generated demand."""

    time: AwareDatetime
    """When it would enter, or is ready to take off."""
    stream: Name
    callsign: Name | None = None
    airline: Name | None = None
    typecode: Name | None = None
    level_m: LevelM | None = None
    speed_kt: SpeedKt | None = None
    latitude_deg: Latitude | None = None
    """With `longitude_deg`: enter here, and join the route from here."""
    longitude_deg: Longitude | None = None
    track_deg: Bearing | None = None
    """The true track at that point. By default, toward the route."""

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
    """Multiplies generated demand."""
    day_to_day_sd: float = Field(0, ge=0, le=0.3)
    """Relative variation of generated demand from one day to the next."""
    flows: dict[Name, Flow] = {}
    flights: list[SuppliedFlight] = []
    table: str | None = None
    """A CSV file with more `flights`, one a row, relative to the file that names it."""
    route_if_unflyable: bool = False
    """A flight that cannot land from its own level and place takes its route's. Else, an error."""


class AircraftType(Section):
    """An aircraft type's performance.

    What is left out comes from the known figures of this type, or of the type named in `like`.
    """

    like: Name | None = None
    wake: Wake | None = None
    lift_off_speed_kt: SpeedKt | None = None
    initial_climb_speed_kt: SpeedKt | None = None
    climb_speed_kt: SpeedKt | None = None
    descent_speed_kt: SpeedKt | None = None
    approach_speed_kt: Annotated[float, Field(ge=50, le=190)] | None = None
    highest_speed_kt: SpeedKt | None = None
    cruise_mach: Annotated[float, Field(ge=0.2, le=0.92)] | None = None
    takeoff_acceleration_mps2: Annotated[float, Field(ge=0.8, le=4)] | None = None
    low_climb_fpm: Annotated[float, Field(ge=300, le=5000)] | None = None
    """The rate of climb at sea level."""
    high_climb_fpm: Annotated[float, Field(ge=200, le=5000)] | None = None
    """The rate of climb at 10,000 m."""
    ceiling_m: Annotated[float, Field(ge=3000, le=16_000)] | None = None
    """It takes none of a route's `levels_m` above this."""


class Airline(Section):
    """An airline's habits. Those left out are drawn once from its name, and so never change."""

    speed_factor: Habit | None = None
    """Multiplies the speeds that it flies by choice."""
    descent_factor: Habit | None = None
    """Multiplies its descent gradient."""


class Fleet(Section):
    """The aircraft types and airlines of generated flights, and how they are flown."""

    type_shares: Shares = {"A320": 1}
    airline_shares: Shares = {"SIM": 1}
    types: dict[Name, AircraftType] = {}
    airlines: dict[Name, Airline] = {}
    airline_habit_sd: float = Field(0.025, ge=0, le=0.06)
    """How far the drawn habits of airlines differ, relatively."""
    technique_sd: float = Field(0.02, ge=0, le=0.05)
    """How far the speeds of single flights differ. Gradients and rates differ 4 times as far."""
    reaction_s: float = Field(8, ge=0, le=20)
    """The mean time from a clearance to its execution; each crew takes 0.5 to 1.5 times this."""
