"""Schema of the `weather` and `motion` sections: what disturbs flights."""

from pydantic import AwareDatetime, Field

from atmsim.scenario.fields import Bearing, Fraction, Seconds, Section


class Wind(Section):
    """A mean wind, and how much it varies."""

    from_deg: Bearing = 0
    speed_mps: float = Field(0, ge=0, le=20)
    sd_mps: float = Field(0, ge=0, le=8)
    """Variation of each component about the mean."""


class WindAloft(Wind):
    """The wind at one height."""

    height_m: float = Field(gt=0, le=15_000)
    """Above the lowest runway."""
    speed_mps: float = Field(0, ge=0, le=70)
    sd_mps: float = Field(0, ge=0, le=15)


SURFACE_SHARE = 0.3  # The surface wind, as a share of an observed wind aloft.


class ObservedWind(Section):
    """The wind at one time. It is the same above `height_m`, and 30 % of this at the surface."""

    time: AwareDatetime
    height_m: float = Field(gt=0, le=15_000)
    from_deg: Bearing
    speed_mps: float = Field(ge=0, le=65)


class Weather(Section):
    """Wind, pressure, visibility and rain, and what they add to the spacing of landings."""

    surface_wind: Wind = Wind()
    winds_aloft: list[WindAloft] = Field([], max_length=30)
    """Interpolated by height, and constant above the highest."""
    observed: list[ObservedWind] = []
    """If given, the wind is interpolated between these times, and is not random."""
    wind_area_sd_mps: float = Field(0, ge=0, le=8)
    """How far the wind aloft differs from place to place, over some tens of kilometres."""
    persistence_h: float = Field(12, ge=0.5, le=240)
    """The correlation time of all weather."""
    qnh_hpa: float = Field(1013, ge=940, le=1060)
    qnh_sd_hpa: float = Field(0, ge=0, le=15)
    temperature_offset_k: float = Field(0, ge=-40, le=40)
    """How much warmer than the standard atmosphere it is. This acts only on pressure altitudes."""
    temperature_sd_k: float = Field(5, ge=0, le=15)
    visibility_km: float = Field(10, gt=0, le=50)
    """The median visibility."""
    visibility_log_sd: float = Field(0, ge=0, le=2)
    rain_share: Fraction = 0
    """The share of time with rain."""
    low_visibility_km: float = Field(3, ge=0, le=10)
    low_visibility_spacing_s: Seconds = 12
    """Added to the working spacing under `low_visibility_km`."""
    rain_spacing_s: Seconds = 6
    """Added to the working spacing, and to runway occupancy, in rain."""


class Motion(Section):
    """Random motion: the diagonal of Σ in dX = u dt + R(θ) Σ dB, and an unforecast wind error."""

    along_m_per_sqrt_s: float = Field(0.5, ge=0, le=10)
    across_m_per_sqrt_s: float = Field(0.2, ge=0, le=10)
    vertical_m_per_sqrt_s: float = Field(0.3, ge=0, le=2)
    wind_error_sd_mps: float = Field(1.5, ge=0, le=4)
    wind_error_time_s: float = Field(120, ge=10, le=3600)
    eddy_sd_mps: float = Field(0, ge=0, le=2)
    """Of the eddies that lift and sway controlled flights near the ground. About 1 is real."""
