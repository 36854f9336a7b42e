"""Fit a scenario's `sensors` section to the reports of a dataset's arrivals.

Noise is measured by what is left of five consecutive reports once any cubic in time is taken away.
Flight is smooth over so few reports, so that *roughness* is almost all the sensor's.
"""

from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from atmsim.compiled import Array
from atmsim.datasets.replay import Dataset
from atmsim.datasets.tables import unix_seconds
from atmsim.scenario.sensors import Sensors
from atmsim.surveillance.pressure import SEA_LEVEL_K
from atmsim.units import FT, KT

_MOST_FLIGHTS = 500
_FEWEST_WINDOWS = 200
_WINDOW_REPORTS = 5
_LONGEST_PERIOD_FOR_NOISE_S = 15  # Between rarer reports, manoeuvres drown the noise.
_FINAL_DESCENT_FPS = 12
_COVERAGE_HEIGHTS_FT = (500, 1000, 1500, 2000, 3000)
_TURNING_DEG_A_S = 1
_ON_GLIDE_PATH_S = (10, 100)  # Before the threshold. Earlier, some are still level.
_FEWEST_FINALS = 10
_POSITION_COLUMNS = ("x_m", "y_m", "altitude")


def fit_sensors(dataset: Dataset) -> dict[str, Any]:
    """The `sensors` section. It is empty for a dataset without arrivals' tracks, such as a log."""
    reports = _arrival_reports(dataset)
    steps_s = reports["step_s"].drop_nulls().to_numpy()
    if len(steps_s) < _FEWEST_WINDOWS:
        return {}
    period_s = int(np.clip(round(float(np.median(steps_s))), 1, 30))
    fitted: dict[str, Any] = {"preset": "adsb", "period_s": period_s}
    fitted |= {"period_sd_s": _unevenness_s(steps_s, period_s)}
    fitted |= _losses(reports, period_s)
    fitted |= _cleaned_away(dataset)
    fitted["altitude_step_ft"] = _step(reports["altitude"], (100, 25))
    windows = _Windows(reports, period_s)
    if period_s <= _LONGEST_PERIOD_FOR_NOISE_S and len(windows) >= _FEWEST_WINDOWS:
        fitted |= _position_noise(windows)
        if _has_adsb_grid(reports["latitude"].to_numpy()):
            # Its rounding is nearly all the noise, and what is left is the aircraft's own motion.
            del fitted["along_sd_m"], fitted["across_sd_m"], fitted["position_step_m"]
        fitted |= _altitude_noise(windows, fitted)
        if fitted["reports_velocity"]:
            fitted |= _velocity_noise(windows, reports)
    return {key: _within_limits(key, value) for key, value in fitted.items()}


def fit_temperature(dataset: Dataset) -> dict[str, float]:
    """Keys of the `weather` section, from how steep the glide path looks in pressure altitude.

    The true path is taken to be the usual 3°. Without altitudes on final, the result is empty.
    """
    final = _arrival_reports(dataset).filter(pl.col("to_go_s").is_between(*_ON_GLIDE_PATH_S))
    change = {name: pl.col(name).first() - pl.col(name).last() for name in _POSITION_COLUMNS}
    flown_m = (change["x_m"] ** 2 + change["y_m"] ** 2).sqrt()
    stretch = change["altitude"] * FT / flown_m / np.tan(np.radians(3))
    flights = final.group_by("flight_id").agg(day=pl.first("timestamp").dt.date(), stretch=stretch)
    flights = flights.filter(pl.col("stretch").is_between(0.8, 1.25))
    if len(flights) < _FEWEST_FINALS:
        return {}
    offset_k = (1 / pl.col("stretch").median() - 1) * SEA_LEVEL_K
    fitted = {"temperature_offset_k": flights.select(offset_k.clip(-40, 40)).item()}
    days = (
        flights.group_by("day").agg(offset_k=offset_k, count=pl.len()).filter(pl.col("count") >= 5)
    )
    if len(days) >= 5:
        fitted["temperature_sd_k"] = min(days["offset_k"].to_numpy().std(), 15)
    return {key: round(float(value), 1) for key, value in fitted.items()}


def _arrival_reports(dataset: Dataset) -> pl.DataFrame:
    """Reports from entry to landing, by flight. `step_s` is the time since the one before."""
    flights = dataset.scan("flights").drop_nulls(["entry_time", "landing_time"])
    arrivals = flights.select("flight_id", "entry_time", "landing_time").collect()
    arrivals = arrivals.gather_every(len(arrivals) // _MOST_FLIGHTS + 1)
    reports = (
        dataset.scan("tracks")
        .join(arrivals.lazy(), on="flight_id")
        .filter(pl.col("timestamp").is_between("entry_time", "landing_time"))
        .drop_nulls(["latitude", "longitude"])
        .sort("flight_id", "timestamp")
        .collect()
    )
    frame = dataset.loaded.scenario.airspace.frame()
    x_m, y_m = frame.to_local(reports["latitude"].to_numpy(), reports["longitude"].to_numpy())
    to_go_s = unix_seconds(reports["landing_time"]) - unix_seconds(reports["timestamp"])
    reports = reports.with_columns(
        x_m=x_m, y_m=y_m, time_s=unix_seconds(reports["timestamp"]), to_go_s=to_go_s
    )
    # Pressure altitudes vary with the day, so each flight's own last report shows the ground.
    ground_ft = (pl.col("altitude") - _FINAL_DESCENT_FPS * pl.col("to_go_s")).last()
    return reports.with_columns(
        step_s=pl.col("time_s").diff().over("flight_id"),
        height_ft=pl.col("altitude") - ground_ft.over("flight_id"),
    )


def _unevenness_s(steps_s: Array, period_s: int) -> float:
    """The spread that, rounded to whole seconds, leaves as many steps off the period."""
    offsets_s = abs(steps_s - period_s)
    off_share = np.mean(offsets_s[offsets_s < period_s / 2] >= 0.5) if period_s > 1 else 0
    if not off_share > 0:
        return 0.0
    return 0.5 / NormalDist().inv_cdf(1 - min(float(off_share), 0.9) / 2)


def _losses(reports: pl.DataFrame, period_s: int) -> dict[str, float]:
    """The shares of lost reports, above and below the height that best tells them apart."""
    steps = reports.select("step_s", pl.col("height_ft").rolling_mean(2)).drop_nulls("step_s")
    lost = np.maximum(np.rint(steps["step_s"].to_numpy() / period_s) - 1, 0)
    heights_ft = steps["height_ft"].to_numpy()

    def lost_share(among: Array) -> float:
        return float(lost[among].sum() / max(lost[among].sum() + among.sum(), 1))

    def contrast(top_ft: float) -> float:
        is_low = heights_ft < top_ft
        return float((lost_share(is_low) - lost_share(~is_low)) * np.sqrt(is_low.sum()))

    top_ft = max(_COVERAGE_HEIGHTS_FT, key=contrast)
    is_low = heights_ft < top_ft
    dropout_share = lost_share(~is_low)
    low_share = max(1 - (1 - lost_share(is_low)) / (1 - dropout_share), 0)
    losses = {"dropout_share": dropout_share, "low_dropout_share": low_share}
    if low_share:
        losses["low_coverage_ft"] = top_ft
        losses["low_gap_s"] = period_s * lost[is_low & (lost > 0)].mean()
    return losses


def _cleaned_away(dataset: Dataset) -> dict[str, Any]:
    """What `tracks` no longer shows, from the manifest. Stale positions count as lost reports."""
    recording = dataset.recording
    found: dict[str, Any] = {"stale_position_share": 0}
    if recording is None:
        keys = {"reports_velocity", "position_outlier_share", "altitude_outlier_share"}
        return found | dataset.loaded.scenario.sensors.model_dump(include=keys)
    count = dataset.scan("tracks").select(pl.len()).collect().item()
    return found | {
        "reports_velocity": recording.mended.get("groundspeed derived", 0) < count / 2,
        "position_outlier_share": recording.dropped.get("jump in position", 0) / count,
        "altitude_outlier_share": recording.mended.get("jump in altitude", 0) / count,
    }


def _step(values: pl.Series, steps: tuple[int, ...], otherwise: int = 1) -> int:
    """The first of these steps of which nearly all values are whole multiples."""
    known = values.drop_nulls().to_numpy()
    for step in steps:
        if len(known) and np.mean(abs(known / step - np.rint(known / step)) < 0.01) > 0.9:
            return step
    return otherwise


class _Windows:
    """Every run of five reports of one flight that has no gap."""

    def __init__(self, reports: pl.DataFrame, period_s: int) -> None:
        self._reports = reports
        steps_s = sliding_window_view(reports["step_s"].to_numpy(), _WINDOW_REPORTS)[:, 1:]
        self._is_whole = ((steps_s > 0) & (steps_s <= 1.5 * period_s)).all(axis=1)
        times_s = self.of("time_s")
        self.duration_s = times_s[:, -1] - times_s[:, 0]
        # The weights of the highest divided difference, scaled so that noise keeps its size.
        apart_s = times_s[:, :, None] - times_s[:, None, :] + np.eye(_WINDOW_REPORTS)
        weights = 1 / apart_s.prod(axis=2)
        self._weights = weights / np.linalg.norm(weights, axis=1, keepdims=True)

    def __len__(self) -> int:
        return len(self._weights)

    def of(self, column: str) -> Array:
        """A column's values, with a row for each window."""
        values = self._reports[column].cast(pl.Float64).to_numpy()
        return np.asarray(sliding_window_view(values, _WINDOW_REPORTS)[self._is_whole])

    def roughness(self, values: Array) -> Array:
        """For each window, a number whose spread is that of the noise in its values."""
        return np.asarray((self._weights * (values - values[:, :1])).sum(axis=1))

    def rate(self, values: Array) -> Array:
        """For each window, the mean change of its values in a second."""
        return np.asarray((values[:, -1] - values[:, 0]) / self.duration_s)


def _position_noise(windows: _Windows) -> dict[str, float]:
    """What is rough along the track, beyond what is rough across it, is an error of timing."""
    positions_m = windows.of("y_m") + 1j * windows.of("x_m")
    velocity_mps = windows.rate(positions_m)
    speed_mps = np.maximum(abs(velocity_mps), KT)
    on_track_m = windows.roughness(positions_m) * np.exp(-1j * np.angle(velocity_mps))
    across_m = float(np.median(abs(on_track_m.imag))) / NormalDist().inv_cdf(0.75)
    good_s, poor_s, poor_share = _two_spreads(on_track_m.real / speed_mps)
    return {
        "along_sd_m": across_m,
        "across_sd_m": across_m,
        "position_step_m": 0,  # Its rounding is part of the noise.
        "timing_sd_s": _beyond(good_s, across_m / float(np.median(speed_mps))),
        "late_share": poor_share,
        "late_mean_s": _beyond(poor_s, good_s),
    }


def _has_adsb_grid(latitudes_deg: Array) -> bool:
    """Whether positions are as ADS-B encodes them: in 2^17 steps of one of 60 or 59 zones."""
    steps = latitudes_deg[:, None] * np.array([60, 59]) * 2**17 / 360
    is_on_grid = (abs(steps - np.rint(steps)) < 0.05).any(axis=1)
    return bool(is_on_grid.mean() > 0.8)


def _two_spreads(values: Array) -> tuple[float, float, float]:
    """The narrow and the wide normal distribution of a mixture, and the wide one's share."""
    squares = values**2 + 1e-12
    narrow = np.median(squares)
    wide = 4 * squares.mean()
    share = 0.1
    for _ in range(100):  # Expectation and maximisation, on the variances.
        log_odds = np.log(share / (1 - share) * np.sqrt(narrow / wide))
        log_odds += squares / 2 * (1 / narrow - 1 / wide)
        is_wide = 1 / (1 + np.exp(-np.clip(log_odds, -20, 20)))
        narrow = np.average(squares, weights=1 - is_wide)
        wide = np.average(squares, weights=is_wide)
        share = is_wide.mean()
    return float(np.sqrt(narrow)), float(np.sqrt(wide)), float(share)


def _altitude_noise(windows: _Windows, fitted: dict[str, Any]) -> dict[str, float]:
    altitudes_ft = windows.of("altitude")
    rounding_ft = fitted["altitude_step_ft"] / np.sqrt(12)
    timing_ft = fitted["timing_sd_s"] * _spread(windows.rate(altitudes_ft))
    spread_ft = _spread(windows.roughness(altitudes_ft))
    return {"altitude_sd_ft": _beyond(spread_ft, np.hypot(rounding_ft, timing_ft))}


def _velocity_noise(windows: _Windows, reports: pl.DataFrame) -> dict[str, float]:
    step_kt = _step(reports["groundspeed"], (1,), otherwise=0)
    step_fpm = _step(reports["vertical_rate"], (64, 100))
    speeds_kt = windows.of("groundspeed")
    tracks_deg = np.unwrap(windows.of("track"), period=360)
    rates_fpm = windows.of("vertical_rate")
    rounding_kt = step_kt / np.sqrt(12)
    rounding_deg = np.degrees(rounding_kt / max(_spread(speeds_kt), 1))

    # In a turn, a track can repeat only by being stale. But that is also rough, so noise is
    # measured in straight flight.
    is_turning = abs(windows.rate(tracks_deg)) > _TURNING_DEG_A_S
    repeats = np.diff(tracks_deg[is_turning]) == 0
    track_deg = _spread(windows.roughness(tracks_deg)[~is_turning])
    return {
        "velocity_step_kt": step_kt,
        "vertical_rate_step_fpm": step_fpm,
        "stale_velocity_share": repeats.sum() / max(repeats.size, 1),
        "groundspeed_sd_kt": _beyond(_spread(windows.roughness(speeds_kt)), rounding_kt * 2**0.5),
        "track_sd_deg": _beyond(track_deg, rounding_deg),
        "vertical_rate_sd_fpm": _beyond(_spread(windows.roughness(rates_fpm)), step_fpm / 12**0.5),
    }


def _spread(values: Array) -> float:
    """The root mean square, with the largest 5 % cut back so that wild values do not count."""
    sizes = abs(values[~np.isnan(values)])
    if not len(sizes):
        return 0.0
    cut_back = np.minimum(sizes, np.quantile(sizes, 0.95))
    left_of_a_normal = 0.955
    return float(np.sqrt(np.mean(cut_back**2))) / left_of_a_normal


def _beyond(spread: float, explained: float) -> float:
    """The spread of what is left once an independent part is explained."""
    return float(np.sqrt(max(spread**2 - explained**2, 0)))


def _within_limits(key: str, value: Any) -> Any:
    """A number to three digits and within the schema's limits; any other value as it is."""
    if isinstance(value, bool | str | int):
        return value
    for limit in Sensors.model_fields[key].metadata:
        value = min(max(value, getattr(limit, "ge", value)), getattr(limit, "le", value))
    return float(f"{value:.3g}")
