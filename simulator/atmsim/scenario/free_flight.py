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
    across_nm_per_sqrt_min: float = Field(0.20, ge=0, le=2)
    vertical_ft_per_sqrt_min: float = Field(30, ge=0, le=300)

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
    start_s: float = Field(0, ge=0, le=366 * 86_400)
    """When it appears, in seconds from the scenario's start."""
    east_nm: OffsetNm
    north_nm: OffsetNm
    level_ft: LevelFt
    track_deg: Bearing | None = None
    """From the frame's north, which is true north at the reference. By default, to its exit."""
    true_speed_kt: TrueSpeedKt
    exit_east_nm: OffsetNm | None = None
    """With `exit_north_nm`: it flies straight there, with no manoeuvres, and ends abeam of it."""
    exit_north_nm: OffsetNm | None = None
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
    """No other flight on its level is nearer than this when it appears."""
    clear_for_s: float = Field(120, ge=0, le=600)
    """For so long, none comes within 1.2 times `separation.radar_km`."""


class Manoeuvres(Section):
    """Between straight legs, a flight turns and may change its level."""

    leg_min: Range[Annotated[float, Field(ge=0.5, le=180)]] = (4, 12)
    widest_turn_deg: float = Field(60, ge=0, le=180)
    declared_share: Fraction = 0.5
    """The share of turns that are published ahead. Changes of level never are."""
    level_change_share: Fraction = 0.3
    level_change_ft: float = Field(2000, gt=0, le=10_000)
    vertical_rate_fpm: float = Field(1500, ge=300, le=4000)


class FreeFlight(Section):
    """Traffic with no routes, in a square sector that is centred on `airspace.reference`."""

    side_nm: float = Field(200, ge=10, le=2100)
    present: int = Field(0, ge=0, le=30_000)
    """Aircraft that are in it at the start, anywhere and on any track."""
    per_hour: float = Field(0, ge=0, le=10_000)
    """Aircraft that enter at its edge."""
    encounters_per_hour: float = Field(0, ge=0, le=1000)
    """Pairs that start aimed to pass within 8 NM and 1,000 ft, halfway through `flight_min`."""
    aircraft: list[PlacedAircraft] = Field([], max_length=10_000)
    flight_min: float | None = Field(None, ge=1, le=180)
    """How long each flight lasts. By default, until it leaves the sector, or three hours."""
    levels_ft: Range[LevelFt] = (29_000, 39_000)
    """Flights keep to whole thousands in this range, or to `airspace.level_system`'s levels."""
    true_speed_kt: Range[TrueSpeedKt] = (400, 500)
    manoeuvres: Manoeuvres | None = Manoeuvres()
    """Of the flights that have no exit point of their own."""
    crossings: Crossings | None = None
    """If given, even as `{}`, the flights of `present` and `per_hour` each have an exit point."""
    sigma: Sigma = Sigma()


class Encounters(Section):
    """Independent pairs, as in the conflict paper. Each gives one question."""

    pairs: int = Field(20_000, ge=0, le=50_000_000)
    sampler: Literal["aimed", "near", "wide", "hard", "mixed"] = "aimed"
    turning: bool = False
    """Each aircraft makes one instant turn of up to 60°, which it declares."""
    lookahead_min: Range[Annotated[int, Field(ge=1, le=15)]] = (1, 15)
    paths: int = Field(1000, ge=0, le=1_000_000)
    """Monte Carlo paths for each pair's true probability. 0 leaves it out."""
    sigma: Sigma = Sigma()
