"""Schema of the `separation`, `control` and `runway_use` sections: how traffic is handled."""

from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, Field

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

_WAKE_KM: dict[Wake, dict[Wake, float]] = {
    "J": {"H": 11.1, "M": 13.0, "L": 14.8},
    "H": {"H": 7.4, "M": 9.3, "L": 11.1},
    "M": {"L": 9.3},
}
_DEPARTURE_WAKE_S: dict[Wake, dict[Wake, float]] = {
    "J": {"H": 120, "M": 180, "L": 180},
    "H": {"M": 120, "L": 120},
    "M": {"L": 120},
}
_OCCUPANCY_S: dict[Wake, float] = {"L": 45, "M": 50, "H": 60, "J": 70}


def _with_defaults(defaults: dict[Wake, dict[Wake, float]]) -> AfterValidator:
    """Setting one pair of wake classes must not take away the minima of all the others."""

    def fill_in(given: dict[Wake, dict[Wake, float]]) -> dict[Wake, dict[Wake, float]]:
        leaders = defaults | given
        return {leader: defaults.get(leader, {}) | given.get(leader, {}) for leader in leaders}

    return AfterValidator(fill_in)


WakeDistanceKm = Annotated[float, Field(ge=0, le=20)]
WakeDistancesKm = Annotated[dict[Wake, dict[Wake, WakeDistanceKm]], _with_defaults(_WAKE_KM)]
WakeIntervalsS = Annotated[dict[Wake, dict[Wake, Seconds]], _with_defaults(_DEPARTURE_WAKE_S)]


class Separation(Section):
    """Separation minima. The defaults are China's of March 2019 (CCAR-93TM)."""

    radar_km: float = Field(6, ge=3, le=20)
    """The radar minimum: the least horizontal distance between two flights on one level."""
    vertical_m: float = Field(300, ge=150, le=700)
    wake_km: WakeDistancesKm = _WAKE_KM
    """On final, by leader and then by follower. A pair left out keeps its default; 0 is none."""
    departure_wake_s: WakeIntervalsS = _DEPARTURE_WAKE_S
    """Between take-offs, in the same form."""
    dependent_runways_m: float = Field(760, ge=0, le=5000)
    """Runways that come this near to each other are worked as one."""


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
    """Added to the working spacing of flights that start in each local hour."""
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
    """Planned on top of the minimum behind a landing aircraft."""
    departure_interval_s: float = Field(80, ge=45, le=600)
    runway_occupancy_s: Annotated[
        dict[Wake, Annotated[float, Field(ge=30, le=180)]],
        AfterValidator(lambda given: _OCCUPANCY_S | given),
    ] = _OCCUPANCY_S
    """Mean time from the threshold until the runway is vacated, by wake class."""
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
    """From about each distance to go, arrivals slow to that speed; from 4 NM, to approach speed."""
    lowest_speeds: LowestSpeeds = LowestSpeeds()
    """The lowest speeds that controllers assign to make a flight lose time."""
    descent_deg: float = Field(2.4, ge=1.5, le=3.5)
    """The mean descent gradient before the final approach."""
    descent_variation: float = Field(1, ge=0, le=2)
    """Scales how much steeper or shallower than its mean each part of a descent is. 0 is even."""
    early_descent_nm: float = Field(2.5, ge=0, le=15)
    """How far before the final approach crews aim to be down, on average, to slow there."""
    stepped_share: Fraction = 0.3
    """The share of arrivals that descend in steep steps, and fly level between them."""
    vectoring: Vectoring = Vectoring()
    """Whether and how controllers take flights off their routes."""
    longest_vector_nm: float = Field(14, ge=0, le=40)
    """The most track that vectors add; more delay is taken in a hold."""
    longest_hold_min: float = Field(30, ge=0, le=45)
    """A flight that would have to hold for longer waits outside."""
    quiet_arrivals: int = Field(4, ge=0, le=100)
    """It is quiet while at most this many other arrivals are in the air."""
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
    """Configurations, best first; the first within the tailwind limit is used. By default, all."""
    timetable: list[TimetableRow] = []
    """Instead of `preference`: one for each part of the local day."""
    alternate: list[tuple[Name, Name]] = []
    """Pairs of configurations that swap places in every preference, on a random half of days."""
    day_shares: dict[Name, Fraction] = {}
    """The share of days on which each of these configurations is used, whatever the wind."""
    changes: list[RunwayChange] = []
    """If given, they decide, whatever the wind. The first also applies before its time."""
    reroutes: bool = True
    """At a change, arrivals that are still far out go to the new runway."""
    tailwind_limit_mps: float = Field(2.5, ge=0, le=15)
    """The strongest tailwind at which a configuration is still preferred."""
    crosswind_limit_mps: float | None = Field(None, gt=0, le=30)
    """If given, a configuration with more crosswind is used only when all others have too."""
    shortest_stay_min: float = Field(90, ge=0, le=1440)
    """The wind changes the configuration at most this often."""
    changeover_s: Seconds = 300
    """The least time between two landings in opposite directions."""
