"""The baseline for trajectories wherever routes are known."""

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim_predictors.motion import STATE_COLUMNS, present_state

Floats = NDArray[np.float64]


class Route:
    """The flight follows the rest of its planned route, at its reported speed and vertical rate.

    It does not sink below its airport. Past the route's end, or with no route, it flies straight.
    """

    task = "trajectory"
    stateless = True
    columns = (*STATE_COLUMNS, "field_elevation_m")
    route_length = 16

    def predict(self, questions: Questions) -> Floats:
        position_m, velocity_mps = present_state(questions)
        horizons_s = np.array(questions.context.horizons_s, float)
        answers_m: Floats = position_m[:, None] + velocity_mps[:, None] * horizons_s[:, None]
        # At a high QNH, a pressure altitude on the runway is below the runway's elevation.
        floor_m = np.minimum(questions["field_elevation_m"], questions["altitude_m"])
        answers_m[..., 2] = np.fmax(answers_m[..., 2], floor_m[:, None])

        # The route is drawn from the latest report, to which its next point is known to be ahead.
        route_m = np.stack([questions.route["x_m"], questions.route["y_m"]], axis=-1)
        corners_m = np.concatenate([questions.stack("x_m", "y_m")[:, None], route_m], axis=1)
        speed_mps = np.hypot(velocity_mps[:, 0], velocity_mps[:, 1])
        flown_m = speed_mps[:, None] * (questions["report_age_s"][:, None] + horizons_s)
        on_route_m = _points_along(corners_m, flown_m)
        answers_m[..., :2] = np.where(np.isnan(on_route_m), answers_m[..., :2], on_route_m)
        return answers_m


def _points_along(corners_m: Floats, distances_m: Floats) -> Floats:
    """The points at these distances along each polyline, whose last leg goes on without end.

    `corners_m` has the shape (lines, corners, 2), padded with NaN. A line with no leg gives NaN.
    """
    legs_m = np.diff(corners_m, axis=1)
    lengths_m = np.linalg.norm(legs_m, axis=-1)
    starts_m = np.cumsum(lengths_m, axis=1) - lengths_m
    has_begun = starts_m[:, None, :] <= distances_m[..., None]
    legs = np.maximum(has_begun.sum(axis=-1) - 1, 0)
    lines = np.arange(len(corners_m))[:, None]
    shares = (distances_m - starts_m[lines, legs]) / np.maximum(lengths_m[lines, legs], 1e-9)
    return np.asarray(corners_m[lines, legs] + legs_m[lines, legs] * shares[..., None])
