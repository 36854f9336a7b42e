"""What `trajectory.residual` knows of a flight: its past, its place, its plan and its traffic."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.units import KM
from atmsim_predictors.trajectory.own_frame import Floats, OwnFrame, rebuilt_past

STEP_S, STEPS, NEIGHBOURS, ROUTE_POINTS = 5, 25, 4, 8
_STEPS_BACK = np.array([0, 1, 2, 3, 4, 6, 8, 11, 14, 18, 23])


def situation(questions: Questions, frame: OwnFrame) -> Floats:
    """Of shape (questions, features), with NaN for what is unknown."""
    return np.column_stack(
        [*_past(questions, frame), *_plan(questions, frame), *_traffic(questions, frame)]
    )


def _past(questions: Questions, frame: OwnFrame) -> list[NDArray[Any]]:
    offsets_m = rebuilt_past(questions, frame, STEP_S, smoothing=0.02)
    # From the latest report to each earlier point, as the velocity that it differs from steady by.
    drifts_mps = (offsets_m[:, -1:] - offsets_m[:, -2 - _STEPS_BACK]) / (
        STEP_S * (1 + _STEPS_BACK[:, None])
    )
    history = questions.history
    reported = (history["north_mps"] + 1j * history["east_mps"]) * frame.nose.conj()[:, None]
    changes = reported[:, -2 - _STEPS_BACK[:7]] - frame.speed_mps[:, None]
    climbs_mps = history["vertical_rate_mps"][:, -2 - _STEPS_BACK[:7:2]] - frame.climb_mps[:, None]
    return [
        *(
            frame.speed_mps,
            frame.altitude_m,
            frame.climb_mps,
            np.arcsinh(frame.climb_mps),
            questions["report_age_s"],
        ),
        *(np.log(np.maximum(frame.altitude_m, 0) + 300), np.log1p(questions["since_first_s"])),
        np.arcsinh((questions["highest_altitude_m"] - frame.altitude_m) / 100),
        np.isnan(history["time_s"]).mean(axis=1),
        *(_flat(np.arcsinh(drifts_mps / (8, 4, 1))), np.arcsinh(climbs_mps)),
        *(np.arcsinh(changes.real / 3), np.arcsinh(changes.imag / 3)),
    ]


def _plan(questions: Questions, frame: OwnFrame) -> list[NDArray[Any]]:
    """Where the route would lead at the present speed, and its next corners."""
    route, ahead_s = questions.route, np.array([30, 60, 120, 180, 300])
    corners_m = np.c_[np.zeros(len(questions)), frame.seen(route["x_m"], route["y_m"])]
    legs_m = np.diff(corners_m, axis=1)
    lengths_m = np.nan_to_num(abs(legs_m))
    wanted_m = 0.9 * frame.speed_mps[:, None] * ahead_s
    starts_m = lengths_m.cumsum(axis=1) - lengths_m
    shares = np.clip((wanted_m[..., None] - starts_m[:, None]) / (lengths_m[:, None] + 1e-6), 0, 1)
    led = (shares * np.nan_to_num(legs_m)[:, None]).sum(axis=-1) / (wanted_m + 1) + 0 * legs_m[
        :, :1
    ]
    turn_left = np.radians(questions["turn_deg"])[:, None] * np.clip(
        1 - questions["turn_time_s"][:, None] / ahead_s, 0, 1
    )
    return [
        *(led.real, led.imag, turn_left, np.isnan(legs_m[:, 0]), np.isnan(questions["turn_deg"])),
        *(
            np.arcsinh(corners_m[:, 1:4].real / (3 * KM)),
            np.arcsinh(corners_m[:, 1:4].imag / KM),
            np.angle(legs_m[:, :3]),
        ),
        np.arcsinh((route["altitude_m"][:, :3] - frame.altitude_m[:, None]) / 300),
        np.log(questions["route_to_go_m"] + KM),
    ]


def _traffic(questions: Questions, frame: OwnFrame) -> list[NDArray[Any]]:
    """Faded with distance, so that far traffic is as none."""
    others = questions.traffic
    place_m = frame.seen(others["x_m"], others["y_m"])
    velocity_mps = (others["north_mps"] + 1j * others["east_mps"]) * frame.nose.conj()[:, None]
    above_m = np.nan_to_num(others["altitude_m"]) - frame.altitude_m[:, None]
    nearness = np.exp(-abs(place_m) / (20 * KM) - abs(above_m) / 3000)
    parts = (
        1,
        place_m.real / KM,
        place_m.imag / KM,
        above_m,
        velocity_mps.real - frame.speed_mps[:, None],
        velocity_mps.imag,
    )
    is_ahead = (
        nearness * np.clip(velocity_mps.real / (abs(velocity_mps) + 1), 0, 1) * (place_m.real > 0)
    )
    return [np.nansum(weights * each, axis=1) for weights in (nearness, is_ahead) for each in parts]


def _flat(values: Floats) -> Floats:
    return values.reshape(len(values), values[0].size)
