"""Schema of the `separation`, `control` and `runway_use` sections: how traffic is handled."""

from typing import Annotated, Any

from pydantic import AfterValidator, AwareDatetime, Field, ValidationInfo, field_validator

from atmsim.errors import unknown
from atmsim.scenario.fields import (
    ClockTime,
    Fraction,
    LevelM,
    Name,
    OneOrMore,
    Seconds,
    Section,
    SpeedKt,
    seconds_of_day,
)
from atmsim.scenario.traffic import Wake
from atmsim.scenario.vectoring import Vectoring
from atmsim.scenario.wake import (
    WAKE_SCHEMES,
    WakeDistancesKm,
    WakeIntervalsS,
    WakeScheme,
    WakeTable,
    changes_from,
    with_changes,
)
from atmsim.units import DAY

_WAKE_TABLES = ("wake_km", "departure_wake_s")
_OCCUPANCY_S: dict[Wake, float] = {"L": 45, "M": 50, "H": 60, "J": 70}


class Separation(Section):
    """Separation minima. The defaults are China's of March 2019 (CCAR-93TM)."""

    radar_km: float = Field(6, ge=3, le=20)
    """The radar minimum: the least horizontal distance between two flights on one level."""
    vertical_m: float = Field(300, ge=150, le=700)
    """The vertical minimum: flights that are this far apart in height need no radar minimum."""
    wake_schemes: dict[Name, WakeScheme] = {}
    """Your own wake schemes, by a name that `wake_scheme` can choose."""
    wake_scheme: Name = "china-2019"
    """The wake scheme in use: `china-2019`, `icao`, `recat-eu`, or one of `wake_schemes`."""
    wake_km: WakeDistancesKm = {}
    """Changes to the scheme's distances on final, by leader and then by follower. 0 is none."""
    departure_wake_s: WakeIntervalsS = {}
    """Changes to the scheme's times between lift-offs, in the same form."""
    time_based: bool = False
    """Time-based spacing: in a headwind, minima on final shrink so that they take the same time."""
    time_based_least_km: float = Field(4.63, ge=3, le=20)
    """The distance below which time-based spacing shrinks no minimum."""
    dependent_runways_m: float = Field(760, ge=0, le=5000)
    """Runways that come this near to each other without crossing are worked as one."""

    def scheme(self) -> WakeScheme:
        """The wake scheme in use, without the changes of `wake_km` and `departure_wake_s`."""
        return (WAKE_SCHEMES | self.wake_schemes)[self.wake_scheme]

    def as_written(self) -> dict[str, Any]:
        """Its values, with only the changes to the wake scheme, so that another can be chosen."""
        data = self.model_dump(mode="json")
        for name in _WAKE_TABLES:
            data[name] = changes_from(getattr(self.scheme(), name), data[name])
        return data

    @field_validator("wake_schemes")
    @classmethod
    def _have_new_names(cls, schemes: dict[str, WakeScheme]) -> dict[str, WakeScheme]:
        for name in schemes.keys() & WAKE_SCHEMES.keys():
            raise ValueError(f"{name} is a built-in scheme; give yours another name")
        return schemes

    @field_validator("wake_scheme")
    @classmethod
    def _is_known(cls, name: str, info: ValidationInfo) -> str:
        if "wake_schemes" in info.data:  # Or else they have an error of their own.
            schemes = WAKE_SCHEMES | info.data["wake_schemes"]
            if name not in schemes:
                raise ValueError(unknown("wake scheme", name, schemes))
        return name

    @field_validator(*_WAKE_TABLES)
    @classmethod
    def _complete(cls, changes: WakeTable, info: ValidationInfo) -> WakeTable:
        """Fill in the pairs that are left out, so that a loaded scenario has all its minima."""
        if not {"wake_schemes", "wake_scheme"} <= info.data.keys():
            return changes
        schemes = WAKE_SCHEMES | info.data["wake_schemes"]
        tables = {name: getattr(each, str(info.field_name)) for name, each in schemes.items()}
        name = info.data["wake_scheme"]
        # A stored scenario has its scheme's whole table, which must not outlast the scheme.
        if changes in tables.values():
            changes = {}
        try:
            schemes[name].check_table(changes)
        except ValueError as error:
            raise ValueError(f"{error} (the wake scheme is {name})") from None
        return with_changes(tables[name], changes)


class ScheduledSpeed(Section):
    """The speed to which arrivals slow at a distance from the runway."""

    to_go_nm: float = Field(gt=0, le=200)
    """The distance that is left to fly to the runway."""
    speed_kt: SpeedKt
    """The calibrated airspeed from there on."""


class LowestSpeeds(Section):
    """The lowest speeds that controllers assign (after CCAR-93TM, annex 11)."""

    high_kt: SpeedKt = 250
    """The lowest speed above `control.speed_limit_below_m`."""
    far_kt: SpeedKt = 210
    """The lowest speed below that level, further out than `near_within_km`."""
    near_kt: SpeedKt = 170
    """The lowest speed within `near_within_km` of the runway."""
    near_within_km: float = Field(35, ge=0, le=100)
    """The distance within which `near_kt` applies."""


class Crew(Section):
    """The habits of one shift of controllers."""

    spacing_offset_s: float = Field(0, ge=-60, le=60)
    """The time that this crew adds to `control.spacing_s`."""
    shortcut_share: Fraction = 0.6
    """The share of flights that are offered a short cut when it is quiet."""


class WindSpacing(Section):
    """The working spacing grows with the speed of the wind at a height."""

    s_per_mps: float = Field(0, ge=0, le=10)
    """The time that is added for each m/s of wind over `usual_mps`."""
    usual_mps: float = Field(0, ge=0, le=70)
    """The wind speed at which nothing is added."""
    height_m: float = Field(0, ge=0, le=15_000)
    """The height at which the wind is taken."""


class Pressure(Section):
    """The working spacing shrinks with each arrival that is ahead in the queue."""

    s_per_arrival: float = Field(0, ge=-1, le=20)
    """The time that is taken off for each arrival ahead.

    Below 0 the spacing grows, as where departures come in the same waves as arrivals.
    """
    usual_ahead: float = Field(0, ge=0, le=200)
    """The number of arrivals ahead at which nothing is taken off."""


class Curfew(Section):
    """An arrival that is due between these local times waits for the end."""

    start: ClockTime
    """The local time at which landings stop, such as `23:30`."""
    end: ClockTime
    """The local time at which landings begin again."""

    def span_s(self) -> tuple[int, int]:
        """The start and the end, in seconds since local midnight."""
        return seconds_of_day(self.start), seconds_of_day(self.end)


class Closure(Section):
    """Nobody lands on a runway or takes off from it between these local times, on each day."""

    runway: Name
    """The runway that is closed. Its other direction closes with it."""
    start: ClockTime
    """The local time by which the last flight has left it, such as `10:00`."""
    end: ClockTime
    """The local time at which it opens again. One before the start falls on the next day."""

    def span_s(self) -> tuple[int, int]:
        """The start and the end, in seconds since the local midnight before the start."""
        start_s = seconds_of_day(self.start)
        end_s = seconds_of_day(self.end)
        return start_s, end_s if end_s > start_s else end_s + DAY


class MixedMode(Section):
    """How take-offs fit between the landings on their runway, or on one that it depends on."""

    lines_up_behind: bool = True
    """A departure lines up behind the landing aircraft. If not, only once that has vacated."""
    line_up_s: float = Field(35, ge=0, le=180)
    """How long a departure takes from the holding point until it is lined up."""
    reaction_s: int = Field(3, ge=2, le=60)
    """How long it then stands on the free runway before it rolls. It has been told to be ready."""
    margin_s: float = Field(10, ge=8, le=180)
    """It must be in the air, or past the crossing, this long before the next arrival lands."""
    most_overtakes: int = Field(2, ge=0, le=8)
    """How often a departure that does not fit a gap may be passed by one that does."""
    most_departures_per_gap: int = Field(2, ge=0, le=8)
    """Arrivals leave room for up to so many, by their queue. With 0, they leave none on purpose."""


class Control(Section):
    """How controllers space, slow, vector and hold the traffic."""

    spacing_s: float = Field(120, ge=40, le=600)
    """The working spacing: the interval between landings, unless a minimum lengthens it."""
    spacing_sd_s: float = Field(10, ge=0, le=60)
    """The standard deviation of the working spacing from one landing to the next."""
    spacing_skew: float = Field(0, ge=0, le=1.5)
    """How skewed that variation is.

    At 0 it is normal. Above 0 it is log-normal, and this is the standard deviation of its
    logarithm.
    """
    spacing_by_hour_s: list[Annotated[float, Field(ge=-300, le=600)]] = Field(
        [0] * 24, min_length=24, max_length=24
    )
    """The time that is added to the working spacing, for flights that start in each local hour."""
    wind_spacing: WindSpacing = WindSpacing()
    """How the wind changes the working spacing."""
    pressure: Pressure = Pressure()
    """How a long queue changes the working spacing."""
    disturbance_s: Seconds = 0
    """The mean wait, over all arrivals, for traffic that is not simulated."""
    disturbed_share: float = Field(1, ge=0.05, le=1)
    """The share of arrivals that have such a wait. Its length is exponential."""
    curfews: list[Curfew] = Field([], max_length=24)
    """The times of day at which no arrival may land."""
    radar_buffer_km: float = Field(1.0, ge=0, le=5)
    """The distance that controllers plan on top of the radar minimum."""
    final_buffer_km: float = Field(0.7, ge=0, le=5)
    """The distance that controllers plan on top of the minimum behind a landing aircraft."""
    storm_margin_km: float = Field(4, ge=0.5, le=20)
    """How far from the edge of a storm cell flights are planned, where there is room."""
    departure_interval_s: float = Field(80, ge=45, le=600)
    """The least time between the starts of two take-offs from a runway."""
    mixed_mode: MixedMode = MixedMode()
    """How take-offs fit between landings, where they share a runway or cross it."""
    runway_occupancy_s: Annotated[
        dict[Wake, Annotated[float, Field(ge=30, le=180)]],
        AfterValidator(lambda given: _OCCUPANCY_S | given),
    ] = _OCCUPANCY_S
    """The mean time from the threshold until a flight has left the runway, by wake class."""
    runway_occupancy_sd_s: float = Field(8, ge=0, le=30)
    """The standard deviation of the time on the runway, from landing to landing."""
    go_arounds_per_1000: float = Field(3, ge=0, le=300)
    """The unstable approaches in 1,000 arrivals. Go-arounds for lost spacing come on top."""
    go_around_height_m: float = Field(900, ge=450, le=2400)
    """The height above the runway to which a go-around climbs, rounded to a whole level."""
    speed_limit_kt: SpeedKt = 250
    """The highest calibrated airspeed below `speed_limit_below_m`."""
    speed_limit_below_m: LevelM = 3000
    """The altitude below which the speed limit holds."""
    speed_schedule: list[ScheduledSpeed] = Field(
        [
            ScheduledSpeed(to_go_nm=25, speed_kt=210),
            ScheduledSpeed(to_go_nm=14, speed_kt=180),
            ScheduledSpeed(to_go_nm=8, speed_kt=160),
        ],
        max_length=8,
    )
    """The speeds to which arrivals slow on their way in.

    Near the runway they slow to their own approach speed.
    """
    lowest_speeds: LowestSpeeds = LowestSpeeds()
    """The lowest speeds that controllers assign to make a flight lose time."""
    descent_deg: float = Field(2.4, ge=1.5, le=3.5)
    """The mean descent gradient before the final approach."""
    descent_variation: float = Field(1, ge=0, le=2)
    """How much the parts of a descent differ from its mean gradient. With 0 a descent is even."""
    early_descent_nm: float = Field(2.5, ge=0, le=15)
    """How far before the final approach crews aim to be down, on average, to slow there."""
    stepped_share: Fraction = 0.3
    """The share of arrivals that descend in steep steps, and fly level between them."""
    vectoring: Vectoring = Vectoring()
    """Whether and how controllers take flights off their routes."""
    longest_vector_nm: float = Field(14, ge=0, le=40)
    """The most distance that vectors add to a flight. Any further delay is taken in a hold."""
    longest_hold_min: float = Field(30, ge=0, le=45)
    """The longest time in a hold. A flight that would need more waits outside the airspace."""
    quiet_arrivals: int = Field(4, ge=0, le=100)
    """The airport counts as quiet while at most this many other arrivals are in the air."""
    crews: dict[Name, Crew] = Field({"A": Crew()}, min_length=1)
    """The crews of controllers, by name. They take shifts in turn."""
    shift_h: float = Field(2, ge=0.5, le=24)
    """The length of a crew's shift."""


class TimetableRow(Section):
    """The preferred configurations from a local time until the next row's."""

    start: ClockTime
    """The local time from which this row applies, such as `06:00`."""
    preference: OneOrMore[Name]
    """The names of the configurations, best first."""


class RunwayChange(Section):
    """A change of runway configuration at a fixed time."""

    time: AwareDatetime
    """The time of the change, with a UTC offset."""
    configuration: Name
    """The name of the configuration that is used from then on."""


class RunwayUse(Section):
    """The rules that choose which configuration of runways is in use."""

    preference: OneOrMore[Name] | None = None
    """The configurations, best first.

    The first within the tailwind limit is used. By default they are all of the airspace's, in their
    order.
    """
    timetable: list[TimetableRow] = []
    """In place of `preference`: a preference for each part of the local day."""
    alternate: list[tuple[Name, Name]] = []
    """Pairs of configurations that swap places in every preference, on a random half of days."""
    day_shares: dict[Name, Fraction] = {}
    """The share of days on which each of these configurations is used, whatever the wind."""
    changes: list[RunwayChange] = []
    """Changes of configuration at fixed times, which then decide whatever the wind.

    The first also applies before its time.
    """
    closures: list[Closure] = Field([], max_length=100)
    """The times at which runways are closed, to arrivals and departures alike."""
    reroutes: bool = True
    """Whether, at a change, arrivals that are still far out go to the new runway."""
    tailwind_limit_mps: float = Field(2.5, ge=0, le=15)
    """The strongest tailwind at which a configuration is still preferred."""
    crosswind_limit_mps: float | None = Field(None, gt=0, le=30)
    """If given, a configuration with more crosswind is used only if all others have more too."""
    shortest_stay_min: float = Field(90, ge=0, le=1440)
    """The least time between two changes of configuration that the wind causes."""
    changeover_s: Seconds = 300
    """The least time between two landings in opposite directions."""
