"""Schema of the `weather` and `motion` sections: what disturbs flights."""

from pydantic import AwareDatetime, Field

from atmsim.scenario.airspace import Position
from atmsim.scenario.fields import Bearing, ClockTime, Fraction, Name, Seconds, Section


class Wind(Section):
    """A mean wind, and how much it varies."""

    from_deg: Bearing = 0
    """The true direction from which the mean wind blows."""
    speed_mps: float = Field(0, ge=0, le=20)
    """The speed of the mean wind."""
    sd_mps: float = Field(0, ge=0, le=8)
    """The standard deviation of the wind's east and north parts about their means."""


class WindAloft(Wind):
    """The wind at one height."""

    height_m: float = Field(gt=0, le=15_000)
    """The height of this wind above the lowest runway."""
    speed_mps: float = Field(0, ge=0, le=70)
    """The speed of the mean wind."""
    sd_mps: float = Field(0, ge=0, le=15)
    """The standard deviation of the wind's east and north parts about their means."""


SURFACE_SHARE = 0.3  # The surface wind, as a share of an observed wind aloft.


class ObservedWind(Section):
    """The wind at one time. It is the same above `height_m`, and 30 % of this at the surface."""

    time: AwareDatetime
    """The time of the observation, with a UTC offset."""
    height_m: float = Field(gt=0, le=15_000)
    """The height at which the wind was observed."""
    from_deg: Bearing
    """The true direction from which the wind blows."""
    speed_mps: float = Field(ge=0, le=65)
    """The speed of the wind."""


class Storm(Position):
    """A round storm cell that forms at this position, moves, and dies. It is not announced."""

    start: ClockTime
    """The local time at which it forms, such as `14:30`."""
    duration_min: int = Field(90, ge=2, le=360)
    """How long it lives."""
    share_of_days: Fraction = 1
    """The share of days, drawn at random, on which it forms."""
    radius_km: float = Field(8, ge=1, le=40)
    """Its radius when it is fully grown."""
    growth_min: float = Field(15, ge=1, le=180)
    """How long it takes to grow from nothing, and to shrink to nothing at the end."""
    top_m: float = Field(12_000, ge=1000, le=20_000)
    """The altitude of its top. Flights may pass above that."""
    toward_deg: Bearing = 90
    """The true direction toward which it moves at first."""
    speed_kt: float = Field(20, ge=0, le=60)
    """Its speed over the ground."""
    turn_deg_per_h: float = Field(0, ge=-180, le=180)
    """How fast its path bends to the right, or to the left if this is negative."""


class Weather(Section):
    """Wind, pressure, visibility and rain, and what they add to the spacing of landings."""

    surface_wind: Wind = Wind()
    """The wind at the ground."""
    winds_aloft: list[WindAloft] = Field([], max_length=30)
    """The winds at some heights. They are interpolated, and constant above the highest."""
    observed: list[ObservedWind] = []
    """Winds at given times. If there are any, the wind is interpolated, and is not random."""
    wind_area_sd_mps: float = Field(0, ge=0, le=8)
    """How far the wind aloft differs from place to place, over some tens of kilometres."""
    persistence_h: float = Field(12, ge=0.5, le=240)
    """How slowly the weather changes: the correlation time of all its random parts."""
    qnh_hpa: float = Field(1013, ge=940, le=1060)
    """The mean QNH, which is the air pressure at sea level."""
    qnh_sd_hpa: float = Field(0, ge=0, le=15)
    """The standard deviation of the QNH."""
    temperature_offset_k: float = Field(0, ge=-40, le=40)
    """How much warmer than the standard atmosphere it is. This acts only on pressure altitudes."""
    temperature_sd_k: float = Field(5, ge=0, le=15)
    """The standard deviation of the temperature about that offset."""
    visibility_km: float = Field(10, gt=0, le=50)
    """The median visibility."""
    visibility_log_sd: float = Field(0, ge=0, le=2)
    """The standard deviation of the visibility's logarithm. With 0 it never changes."""
    rain_share: Fraction = 0
    """The share of time with rain."""
    low_visibility_km: float = Field(3, ge=0, le=10)
    """The visibility under which `low_visibility_spacing_s` applies."""
    low_visibility_spacing_s: Seconds = 12
    """Added to the working spacing under `low_visibility_km`."""
    rain_spacing_s: Seconds = 6
    """Added to the working spacing, and to runway occupancy, in rain."""
    storms: dict[Name, Storm] = Field({}, max_length=20)
    """Storm cells, by name. Controllers see them as they come, and lead flights around them."""


class Motion(Section):
    """Random motion: the diagonal of Σ in dX = u dt + R(θ) Σ dB, and an unforecast wind error."""

    along_m_per_sqrt_s: float = Field(0.5, ge=0, le=10)
    """The strength of a controlled flight's random motion along its track."""
    across_m_per_sqrt_s: float = Field(0.2, ge=0, le=10)
    """The strength of its random motion across its track."""
    vertical_m_per_sqrt_s: float = Field(0.3, ge=0, le=2)
    """The strength of its random vertical motion."""
    wind_error_sd_mps: float = Field(1.5, ge=0, le=4)
    """The standard deviation of the part of the wind that no forecast knows."""
    wind_error_time_s: float = Field(120, ge=10, le=3600)
    """The correlation time of that part of the wind."""
    eddy_sd_mps: float = Field(0, ge=0, le=2)
    """The strength of the eddies that lift and sway controlled flights near the ground.

    About 1 is realistic.
    """
