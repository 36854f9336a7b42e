"""Weather that evolves: correlated first-order random processes, stepped every half hour."""

import math
from statistics import NormalDist

import numpy as np

from atmsim import noise
from atmsim.compiled import Array
from atmsim.scenario import Scenario
from atmsim.scenario.environment import SURFACE_SHARE, ObservedWind, Wind
from atmsim.units import DAY, HOUR, KM
from atmsim.world.clock import Clock
from atmsim.world.kernels.air import WIND_BAND_M, WIND_BANDS, WIND_CELLS, WIND_PERIOD_S

_MIST_BELOW_M = 5 * KM
_BEST_VISIBILITY_M = 30 * KM


class Weather:
    """Wind, pressure, temperature, visibility and rain, in arrays with a row for each half hour."""

    def __init__(self, scenario: Scenario, clock: Clock) -> None:
        self._spec = scenario.weather
        self._seed = scenario.seed
        self._clock = clock
        self._generate(clock.end_s + 2 * DAY)
        self.wind_field = _wind_field(scenario.seed, scenario.weather.wind_area_sd_mps)

    def extend(self, time_s: float) -> bool:
        """Reach a day past `time_s`, as far as a plan may look. True if that took new arrays."""
        if time_s + DAY < len(self.wind) * WIND_PERIOD_S:
            return False
        self._generate(1.5 * time_s + 2 * DAY)
        return True

    def extra_occupancy_s(self, time_s: float) -> float:
        """How much longer a landing at this time takes to leave the runway."""
        return float(self.rain_delay_s[int(time_s // WIND_PERIOD_S)])

    def extra_spacing_s(self, time_s: float) -> float:
        """What rain and low visibility add to the interval between landings."""
        extra_s = self.extra_occupancy_s(time_s)
        if self.visibility_m[int(time_s // WIND_PERIOD_S)] < self._spec.low_visibility_km * KM:
            extra_s += self._spec.low_visibility_spacing_s
        return extra_s

    def tailwind_mps(self, time_s: float, east: float, north: float) -> float:
        """The surface wind's component along a unit direction."""
        surface = self.wind[int(time_s // WIND_PERIOD_S), 0]
        return float(surface.real * east + surface.imag * north)

    def reported_wind_mps(self, time_s: int) -> tuple[float, float]:
        """The surface wind at the last half hour, in whole m/s toward the east and the north."""
        surface = self.wind.item(time_s // WIND_PERIOD_S, 0)
        return round(surface.real, 0), round(surface.imag, 0)

    def mean_wind(self) -> Array:
        """The wind that the scenario states, with no variations, as two equal rows of `wind`."""
        bands_m = np.arange(WIND_BANDS) * WIND_BAND_M
        if self._spec.observed:
            return self._observed_wind(np.full(2, self._clock.start_s), bands_m)
        return self._random_wind(np.zeros(2), np.zeros(2), bands_m)

    def _generate(self, until_s: float) -> None:
        """Generating further leaves the earlier rows as they were."""
        spec = self._spec
        values = self._variations("weather", until_s, count=8)
        low_east, low_north, high_east, high_north, pressure, moisture, haze, cloud = values.T

        bands_m = np.arange(WIND_BANDS) * WIND_BAND_M
        if spec.observed:
            self.wind = self._observed_wind(np.arange(len(values)) * WIND_PERIOD_S, bands_m)
        else:
            surface = low_east + 1j * low_north
            aloft = high_east + 1j * high_north
            self.wind = self._random_wind(surface, 0.6 * surface + 0.8 * aloft, bands_m)

        warmth = self._variations("temperature", until_s, count=1)[:, 0]
        self.temperature_offset_k = spec.temperature_offset_k + spec.temperature_sd_k * warmth

        # Low pressure brings rain, and rain shortens the view.
        wetness = 0.8 * moisture - 0.6 * pressure
        self.qnh_hpa = spec.qnh_hpa + spec.qnh_sd_hpa * pressure
        dry_share = min(max(1 - spec.rain_share, 1e-15), 1 - 1e-15)
        rain = wetness > NormalDist().inv_cdf(dry_share)
        self.rain_delay_s = np.where(rain, float(spec.rain_spacing_s), 0.0)
        spread = np.exp(spec.visibility_log_sd * (0.8 * haze - 0.6 * wetness))
        self.visibility_m = np.minimum(spec.visibility_km * KM * spread, _BEST_VISIBILITY_M)
        mist = self.visibility_m < _MIST_BELOW_M
        self.kind = np.select(
            [rain & mist, rain, mist, cloud < wetness],
            ["rain and mist", "rain", "mist", "clear"],
            "no cloud",
        )

    def _variations(self, name: str, until_s: float, count: int) -> Array:
        """So many columns of standard normals that persist, with a row for each half hour."""
        generator = np.random.default_rng(int(noise.key_of(self._seed, name)))
        values = generator.standard_normal((math.ceil(until_s / WIND_PERIOD_S), count))
        memory = math.exp(-WIND_PERIOD_S / (self._spec.persistence_h * HOUR))
        for row in range(1, len(values)):
            values[row] = memory * values[row - 1] + math.sqrt(1 - memory**2) * values[row]
        return values

    def _random_wind(self, surface: Array, aloft: Array, bands_m: Array) -> Array:
        """The wind by time and height, from standard normal variations at the surface and aloft."""
        layers = sorted(self._spec.winds_aloft, key=lambda layer: layer.height_m)
        winds = [_varied(self._spec.surface_wind, surface)]
        winds += [_varied(layer, aloft) for layer in layers]
        heights_m = [0] + [layer.height_m for layer in layers]
        table = np.zeros((len(surface), len(bands_m)), complex)
        for wind, is_this_layer in zip(winds, np.eye(len(winds)), strict=True):
            table += np.outer(wind, np.interp(bands_m, heights_m, is_this_layer))
        return table

    def _observed_wind(self, times_s: Array, bands_m: Array) -> Array:
        rows = sorted(self._spec.observed, key=lambda row: row.time)
        known_s = [self._clock.at(row.time) for row in rows]
        profiles = [
            _mean(row) * np.interp(bands_m, (0, row.height_m), (SURFACE_SHARE, 1)) for row in rows
        ]
        return np.stack(
            [np.interp(times_s, known_s, band) for band in np.transpose(profiles)], axis=1
        )


def _wind_field(seed: int, sd_mps: float) -> Array:
    """Independent winds at the corners of a grid. The last row and column repeat the first."""
    generator = np.random.default_rng(int(noise.key_of(seed, "wind field")))
    east, north = generator.standard_normal((2, WIND_CELLS, WIND_CELLS))
    # Interpolating between the corners leaves two thirds of their spread.
    field: Array = np.pad(1.5 * sd_mps * (east + 1j * north), (0, 1), mode="wrap")
    return field


def _mean(layer: Wind | ObservedWind) -> complex:
    """The mean wind's velocity, as east + i north."""
    from_rad = math.radians(layer.from_deg)
    return -layer.speed_mps * complex(math.sin(from_rad), math.cos(from_rad))


def _varied(layer: Wind, variation: Array) -> Array:
    return _mean(layer) + layer.sd_mps * variation
