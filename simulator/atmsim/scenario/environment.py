"""Schema of the `weather`, `motion` and `sensors` sections: what disturbs flights and reports."""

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
    persistence_h: float = Field(12, ge=0.5, le=240)
    """The correlation time of all weather."""
    qnh_hpa: float = Field(1013, ge=940, le=1060)
    qnh_sd_hpa: float = Field(0, ge=0, le=15)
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

    along_m_per_sqrt_s: float = Field(2.0, ge=0, le=10)
    across_m_per_sqrt_s: float = Field(2.0, ge=0, le=10)
    vertical_m_per_sqrt_s: float = Field(0.5, ge=0, le=2)
    wind_error_sd_mps: float = Field(1.5, ge=0, le=4)
    wind_error_time_s: float = Field(120, ge=10, le=3600)


class Recorder(Section):
    """Standard deviations of the flight recorder's noise."""

    altitude_sd_ft: float = Field(3, ge=0, le=100)
    pitch_sd_deg: float = Field(0.15, ge=0, le=5)
    speed_sd_kt: float = Field(0.7, ge=0, le=20)
    acceleration_sd_g: float = Field(0.004, ge=0, le=0.2)
    vertical_rate_sd_fpm: float = Field(40, ge=0, le=1000)


class Sensors(Section):
    """The period and the errors of surveillance reports. The defaults resemble ADS-B."""

    period_s: int = Field(4, ge=1, le=30)
    dropout_share: float = Field(0.01, ge=0, le=0.9)
    along_sd_m: float = Field(25, ge=0, le=2000)
    across_sd_m: float = Field(5, ge=0, le=2000)
    altitude_sd_ft: float = Field(10, ge=0, le=500)
    altitude_step_ft: float = Field(25, gt=0, le=100)
    groundspeed_sd_kt: float = Field(1, ge=0, le=50)
    groundspeed_bias_sd_kt: float = Field(0, ge=0, le=50)
    """Each flight's reported speed is off by a constant of this standard deviation."""
    track_sd_deg: float = Field(0.3, ge=0, le=20)
    vertical_rate_sd_fpm: float = Field(50, ge=0, le=1000)
    vertical_rate_step_fpm: float = Field(64, gt=0, le=200)
    recorder: Recorder | None = None
    """If given, even as `{}`, the run writes a `recorder` table."""
