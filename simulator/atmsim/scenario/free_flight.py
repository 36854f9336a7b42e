"""Schema of the `free_flight` and `encounters` sections: aircraft that have no route."""

import math
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, Field, model_validator

from atmsim.scenario.fields import Bearing, Fraction, Name, Section
from atmsim.units import FT, MINUTE, NM

Bound = TypeVar("Bound", bound=float)


def _check_order(pair: tuple[Bound, Bound]) -> tuple[Bound, Bound]:
    lowest, highest = pair
    if lowest > highest:
        raise ValueError("give the lowest value first")
    return pair


Range = Annotated[tuple[Bound, Bound], AfterValidator(_check_order)]
TrueSpeedKt = Annotated[float, Field(ge=100, le=600)]
LevelFt = Annotated[float, Field(ge=3000, le=49_000)]
OffsetNm = Annotated[float, Field(ge=-1000, le=1000)]


class Sigma(Section):
    """Each aircraft's random motion: the diagonal of Σ in dX = u dt + R(θ) Σ dB."""

    along_nm_per_sqrt_min: float = Field(0.25, ge=0, le=2)
    """The standard deviation of the random motion along the track, after one minute."""
    across_nm_per_sqrt_min: float = Field(0.20, ge=0, le=2)
    """The standard deviation of the random motion across the track, after one minute."""
    vertical_ft_per_sqrt_min: float = Field(30, ge=0, le=300)
    """The standard deviation of the random vertical motion, after one minute."""

    def m_per_sqrt_s(self) -> tuple[float, float, float]:
        """The three values in SI: along the track, across it, and vertical."""
        sqrt_minute = float(MINUTE**0.5)
        return (
            self.along_nm_per_sqrt_min * NM / sqrt_minute,
            self.across_nm_per_sqrt_min * NM / sqrt_minute,
            self.vertical_ft_per_sqrt_min * FT / sqrt_minute,
        )


class PlacedAircraft(Section):
    """One given aircraft. Its places are measured from `airspace.reference`."""

    callsign: Name
    """The aircraft's callsign."""
    start_s: float = Field(0, ge=0, le=366 * 86_400)
    """When it appears, in seconds from the scenario's start."""
    east_nm: OffsetNm
    """How far east of the reference point it starts."""
    north_nm: OffsetNm
    """How far north of the reference point it starts."""
    level_ft: LevelFt
    """The level on which it starts."""
    track_deg: Bearing | None = None
    """Its track at the start.

    By default it heads for its exit. The track counts from the local frame's north, which is true
    north at the reference point.
    """
    true_speed_kt: TrueSpeedKt
    """Its true airspeed."""
    exit_east_nm: OffsetNm | None = None
    """How far east of the reference point its exit lies.

    A flight with an exit flies straight there, makes no manoeuvres of its own, and ends abeam of
    it.
    """
    exit_north_nm: OffsetNm | None = None
    """How far north of the reference point its exit lies."""
    controlled: bool = True
    """If false, it takes no clearances, and the others must avoid it."""

    @model_validator(mode="after")
    def _is_bound_somewhere(self) -> Self:
        if self.exit_east_nm is None or self.exit_north_nm is None:
            if self.exit_east_nm != self.exit_north_nm:
                raise ValueError("give both exit_east_nm and exit_north_nm, or neither")
            if self.track_deg is None:
                raise ValueError("give track_deg, or exit_east_nm and exit_north_nm")
        elif math.hypot(self.exit_east_nm - self.east_nm, self.exit_north_nm - self.north_nm) < 1:
            raise ValueError("its exit should be at least 1 NM from its start")
        return self


class Crossings(Section):
    """Flights cross the circle that fits the sector, straight from an entry to an exit point.

    A flight that would break one of the two limits below, if all flew straight, is drawn again.
    """

    entry_gap_nm: float = Field(10, ge=0, le=50)
    """No other flight on its level is nearer than this when a flight appears."""
    clear_for_s: float = Field(120, ge=0, le=600)
    """For this long after it appears, no flight comes within 1.2 radar minima of it."""


class Manoeuvres(Section):
    """Between straight legs, a flight turns and may change its level."""

    leg_min: Range[Annotated[float, Field(ge=0.5, le=180)]] = (4, 12)
    """The range of the duration of a straight leg, in minutes."""
    widest_turn_deg: float = Field(60, ge=0, le=180)
    """The largest turn between two legs."""
    declared_share: Fraction = 0.5
    """The share of turns that are published ahead. Changes of level never are."""
    level_change_share: Fraction = 0.3
    """The share of turns at which the flight also changes its level."""
    level_change_ft: float = Field(2000, gt=0, le=10_000)
    """The size of a change of level."""
    vertical_rate_fpm: float = Field(1500, ge=300, le=4000)
    """The rate at which flights climb or descend to a new level."""


class FreeFlight(Section):
    """Traffic with no routes, in a square sector that is centred on `airspace.reference`."""

    side_nm: float = Field(200, ge=10, le=2100)
    """The length of a side of the sector."""
    present: int = Field(0, ge=0, le=30_000)
    """The number of aircraft in the sector at the start, anywhere and on any track."""
    per_hour: float = Field(0, ge=0, le=10_000)
    """The number of aircraft that enter at the sector's edge in an hour."""
    encounters_per_hour: float = Field(0, ge=0, le=1000)
    """The number of pairs in an hour that start aimed at each other.

    They would pass within 8 NM and 1,000 ft, halfway through `flight_min`.
    """
    aircraft: list[PlacedAircraft] = Field([], max_length=10_000)
    """Aircraft that you place one by one."""
    flight_min: float | None = Field(None, ge=1, le=180)
    """How long each flight lasts. By default, until it leaves the sector, or three hours."""
    levels_ft: Range[LevelFt] = (29_000, 39_000)
    """Flights keep to whole thousands in this range, or to `airspace.level_system`'s levels."""
    true_speed_kt: Range[TrueSpeedKt] = (400, 500)
    """The range from which each flight draws its true airspeed."""
    manoeuvres: Manoeuvres | None = Manoeuvres()
    """The turns and level changes of the flights that have no exit point."""
    crossings: Crossings | None = None
    """If given, even as `{}`, the flights of `present` and `per_hour` each have an exit point."""
    sigma: Sigma = Sigma()
    """The random motion of each aircraft."""


class Encounters(Section):
    """Independent pairs, as in the conflict paper. Each gives one question."""

    pairs: int = Field(20_000, ge=0, le=50_000_000)
    """The number of pairs in a run."""
    sampler: Literal["aimed", "near", "wide", "hard", "mixed"] = "aimed"
    """How the second aircraft of a pair is placed, which decides how hard the pairs are."""
    turning: bool = False
    """Whether each aircraft makes one instant turn of up to 60°, which it declares."""
    lookahead_min: Range[Annotated[int, Field(ge=1, le=15)]] = (1, 15)
    """The range from which each pair draws its look-ahead, in whole minutes."""
    paths: int = Field(1000, ge=0, le=1_000_000)
    """The number of random paths that give a pair's true probability. 0 leaves that out."""
    sigma: Sigma = Sigma()
    """The random motion of each aircraft."""
