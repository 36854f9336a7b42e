"""Schema of the `sensors` section: how reports and the recorder differ from the truth."""

from typing import Any, Literal

from pydantic import Field

from atmsim.scenario.fields import Section

# docs/explanation/sensors.md gives the source of each figure.
PRESETS: dict[str, dict[str, float | bool]] = {
    "adsb": {
        "period_sd_s": 0.25,
        "dropout_share": 0.005,
        "low_dropout_share": 0.1,
        "along_sd_m": 0.5,
        "across_sd_m": 0.5,
        "timing_sd_s": 0.17,
        "late_share": 0.09,
        "altitude_sd_ft": 3,
        "groundspeed_sd_kt": 0.2,
        "track_sd_deg": 0.03,
        "vertical_rate_sd_fpm": 15,
        "position_step_m": 5.1,
        "velocity_step_kt": 1,
        "stale_position_share": 0.005,
        "stale_velocity_share": 0.11,
        "position_outlier_share": 2e-5,
        "altitude_outlier_share": 7e-4,
        "pressure_altitude": True,
    },
    "radar": {
        "dropout_share": 0.03,
        "low_dropout_share": 0.5,
        "low_gap_s": 20,
        "along_sd_m": 0,
        "across_sd_m": 0,
        "range_sd_m": 70,
        "azimuth_sd_deg": 0.08,
        "altitude_step_ft": 100,
        "groundspeed_sd_kt": 4,
        "track_sd_deg": 1,
        "vertical_rate_sd_fpm": 100,
        "position_outlier_share": 1e-3,
        "altitude_outlier_share": 1e-3,
        "pressure_altitude": True,
    },
}


class Recorder(Section):
    """Standard deviations of the flight recorder's noise."""

    altitude_sd_ft: float = Field(3, ge=0, le=100)
    """The noise in the recorded altitude."""
    pitch_sd_deg: float = Field(0.15, ge=0, le=5)
    """The noise in the recorded pitch."""
    speed_sd_kt: float = Field(0.7, ge=0, le=20)
    """The noise in the recorded airspeed and ground speed."""
    acceleration_sd_g: float = Field(0.004, ge=0, le=0.2)
    """The noise in the recorded acceleration."""
    vertical_rate_sd_fpm: float = Field(40, ge=0, le=1000)
    """The noise in the recorded vertical rate."""


class Sensors(Section):
    """The times and the errors of surveillance reports.

    >>> sensors = Sensors(preset="radar", range_sd_m=30)
    >>> sensors.range_sd_m, sensors.azimuth_sd_deg
    (30.0, 0.08)
    """

    preset: Literal["adsb", "radar"] | None = None
    """A real kind of sensor, whose values replace the defaults of the keys that you leave out."""
    period_s: int = Field(4, ge=1, le=30)
    """The mean time between two reports of one flight."""
    period_sd_s: float = Field(0, ge=0, le=10)
    """How far the time between two reports varies, before it is rounded to whole seconds."""
    dropout_share: float = Field(0.01, ge=0, le=0.9)
    """The share of reports that are lost."""
    low_coverage_ft: float = Field(1000, ge=0, le=10_000)
    """Below this height over the nearest runway, coverage has gaps."""
    low_dropout_share: float = Field(0, ge=0, le=0.9)
    """The share of the reports below `low_coverage_ft` that are lost in gaps."""
    low_gap_s: float = Field(8, ge=1, le=300)
    """The mean length of such a gap."""
    along_sd_m: float = Field(25, ge=0, le=2000)
    """The standard deviation of the position's error along the track."""
    across_sd_m: float = Field(5, ge=0, le=2000)
    """The standard deviation of the position's error across the track."""
    range_sd_m: float = Field(0, ge=0, le=2000)
    """The standard deviation of the error in range of a radar at `airspace.reference`."""
    azimuth_sd_deg: float = Field(0, ge=0, le=1)
    """The standard deviation of that radar's error in direction."""
    timing_sd_s: float = Field(0, ge=0, le=2)
    """How far the time of a position differs from the time of its report."""
    late_share: float = Field(0, ge=0, le=1)
    """The share of time with poor reception, in which some positions come much later."""
    late_mean_s: float = Field(0.6, ge=0, le=3)
    """The mean delay of those late positions. The delay is exponentially distributed."""
    altitude_sd_ft: float = Field(10, ge=0, le=500)
    """The standard deviation of the altitude's error."""
    groundspeed_sd_kt: float = Field(1, ge=0, le=50)
    """The standard deviation of the ground speed's error."""
    groundspeed_bias_sd_kt: float = Field(0, ge=0, le=50)
    """Each flight's reported speed is off by a constant of this standard deviation."""
    track_sd_deg: float = Field(0.3, ge=0, le=20)
    """The standard deviation of the track's error."""
    vertical_rate_sd_fpm: float = Field(50, ge=0, le=1000)
    """The standard deviation of the vertical rate's error."""
    position_step_m: float = Field(0, ge=0, le=500)
    """Positions are rounded to a grid of this size; with 0, they are not."""
    altitude_step_ft: float = Field(25, gt=0, le=100)
    """Altitudes are rounded to multiples of this."""
    velocity_step_kt: float = Field(0, ge=0, le=10)
    """The speeds east, north and over the ground are rounded to this, unless it is 0."""
    vertical_rate_step_fpm: float = Field(64, gt=0, le=200)
    """Vertical rates are rounded to multiples of this."""
    stale_position_share: float = Field(0, ge=0, le=0.9)
    """The share of reports that repeat the last position and altitude."""
    stale_velocity_share: float = Field(0, ge=0, le=0.9)
    """The share of reports that repeat the last speed, track and vertical rate."""
    position_outlier_share: float = Field(0, ge=0, le=0.1)
    """The share of reports whose position is wrong by kilometres."""
    altitude_outlier_share: float = Field(0, ge=0, le=0.1)
    """The share of reports whose altitude is wrong by thousands of feet."""
    reports_velocity: bool = True
    """If false, reports hold only position and altitude, and the rest is derived from them."""
    pressure_altitude: bool = False
    """Whether reported altitudes, and the labels of altitude, go by the standard pressure."""
    transition_altitude_m: float = Field(3000, ge=0, le=8000)
    """Flights keep to altitudes by QNH below this, and to pressure altitudes from 1,500 m above."""
    recorder: Recorder | None = None
    """If given, even as `{}`, the run writes a `recorder` table."""

    def model_post_init(self, context: Any) -> None:
        """Fill in the preset's values. They count as unset, so another preset replaces them."""
        for key, value in PRESETS.get(self.preset or "", {}).items():
            if key not in self.model_fields_set:
                self.__dict__[key] = type(self.__dict__[key])(value)
