"""What `trajectory.residual` knows of a flight, in its own frame and in that of the runway in use.

Nothing here is a place on the map, so what is learned at one airport holds at another. Every
feature is scaled to about 1 by hand, and is 0 if it is unknown. `arcsinh` keeps small values as
they are and tames large ones. Stored models rely on the order of the features.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.units import HOUR, KM
from atmsim_predictors.motion import thin_air_factor
from atmsim_predictors.trajectory.own_frame import Floats, OwnFrame, horizons_s, past_offsets_m
from atmsim_predictors.trajectory.plans import mean_directions, traffic_sums
from atmsim_predictors.trajectory.residual import similar_flights, tracks
from atmsim_predictors.trajectory.residual.index import Access, Index, Matches

HISTORY_STEP_S = 5
HISTORY_LENGTH = 37
_STEPS_BACK = np.array([1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 19, 24, 30, 36])
_LARGEST = 8


@dataclass
class _Features:
    """Arrays with a row for each question. Those in `across` change sign in a mirror."""

    across: list[NDArray[Any]] = field(default_factory=list)
    other: list[NDArray[Any]] = field(default_factory=list)

    def add_vectors(self, *vectors: NDArray[Any]) -> None:
        for each in vectors:
            self.across.append(np.where(np.isnan(each), 0, each.imag))
            self.other.append(each.real)


@dataclass(frozen=True)
class Inputs:
    """The network's inputs, with a row for each question."""

    own: NDArray[np.float32]
    across_count: int
    """So many of the first columns of `own` change sign in a mirror."""
    similar: NDArray[np.float32]
    """As `similar_flights.describe` gives it."""

    def as_matrix(self) -> NDArray[np.float32]:
        similar = self.similar.reshape(len(self.own), math.prod(self.similar.shape[1:]))
        matrix = np.nan_to_num(np.hstack([self.own, similar]), copy=False)
        return np.asarray(np.clip(matrix, -_LARGEST, _LARGEST))


def make_inputs(questions: Questions, frame: OwnFrame, index: Index, access: Access) -> Inputs:
    routes = tracks.name_codes(questions["planned_route"])
    matches = index.search(frame, routes, access)
    offsets_m = past_offsets_m(questions, frame, HISTORY_STEP_S, smoothing=0.02)

    features = _Features()
    _add_state(features, questions, frame)
    _add_past(features, questions, frame, offsets_m)
    _add_plan(features, questions, frame)
    _add_traffic(features, questions, frame)
    _add_runway(features, frame, index, matches, access.known_until_s)
    across = np.column_stack(features.across)
    own = np.column_stack([across, *features.other]).astype(np.float32)

    past_s = np.array(similar_flights.PAST_S)
    past_m = offsets_m[:, -1 - (past_s / HISTORY_STEP_S).astype(int)] @ (1, 1j, 0)
    past_m -= frame.speed_mps[:, None] * past_s
    past_m[questions["since_first_s"][:, None] < past_s] = np.nan
    facts = {
        "past_m": np.ascontiguousarray(past_m),
        "first_m": questions["first_y_m"] + 1j * questions["first_x_m"],
        "route": routes,
        "airline": tracks.name_codes(questions["airline"]),
        "known_until_s": access.known_until_s,
    }
    similar = similar_flights.describe(index, matches, frame, facts, horizons_s(questions))
    return Inputs(own, across.shape[1], similar)


def _compressed(vectors: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.arcsinh(vectors.real) + 1j * np.arcsinh(vectors.imag))


def _add_state(features: _Features, questions: Questions, frame: OwnFrame) -> None:
    """Its speeds; and for a flight that has just taken off, where it did so."""
    thinness = thin_air_factor(np.minimum(frame.altitude_m, 15 * KM))
    below_highest_m = questions["highest_altitude_m"] - frame.altitude_m
    gained_m = np.nan_to_num(frame.altitude_m - questions["first_altitude_m"])
    leaving = np.exp(-questions["since_first_s"] / 400) * np.clip(gained_m / 100, 0, 1)
    first_m = frame.relative_position(
        questions["first_x_m"][:, None], questions["first_y_m"][:, None]
    )
    features.add_vectors(leaving[:, None] * _compressed(first_m / (3 * KM)))
    features.other += [
        (frame.speed_mps - 150) / 50,
        (frame.speed_mps / thinness - 115) / 20,
        4 * (thinness - 1.3),
        np.log(np.maximum(frame.altitude_m, 0) + 300) - 8,
        frame.climb_mps / 6,
        np.arcsinh(frame.climb_mps) / 2,
        np.arcsinh(questions["report_age_s"] / 3),
        2 * np.exp(-questions["since_first_s"] / 60),
        np.arcsinh(np.minimum(below_highest_m, 2 * KM) / 100) / 2,
        2 * leaving,
        leaving * np.arcsinh(gained_m / 500),
    ]


def _add_past(
    features: _Features, questions: Questions, frame: OwnFrame, offsets_m: Floats
) -> None:
    """How its earlier velocities differed from the present one, by position and as reported."""
    history = questions.history
    earlier = -1 - _STEPS_BACK
    spans_s = HISTORY_STEP_S * _STEPS_BACK[:, None]
    drifts_mps = (offsets_m[:, -1:] - offsets_m[:, earlier]) / spans_s
    features.add_vectors(_compressed(drifts_mps @ (1 / 5, 1j / 4, 0)))

    steps = earlier[[0, 1, 2, 3, 5, 8]]
    reported_mps = frame.rotate(history["east_mps"][:, steps], history["north_mps"][:, steps])
    features.add_vectors(_compressed((reported_mps - frame.speed_mps[:, None]) / 3) / 1.5)
    climb_changes_mps = history["vertical_rate_mps"][:, steps[::2]] - frame.climb_mps[:, None]
    roughness_m = abs(np.diff(offsets_m[..., :2], 3, axis=1)).mean(axis=1)
    features.other += [
        np.arcsinh(drifts_mps[:, 1::2, 2]),
        np.arcsinh(climb_changes_mps),
        np.isnan(history["time_s"]).mean(axis=1),
        np.log(roughness_m + 2) - 3,
    ]


def _add_plan(features: _Features, questions: Questions, frame: OwnFrame) -> None:
    """Where its route and its declared turn would lead at the present speed; its next corners."""
    route = questions.route
    corners_m = frame.relative_position(route["x_m"], route["y_m"])
    legs_m = np.diff(corners_m[:, :3], axis=1, prepend=0)
    route_directions, turns_rad = mean_directions(questions, frame)
    features.add_vectors(
        2 * (route_directions - 1),
        _compressed(corners_m[:, :3].real / (5 * KM) + 1j * corners_m[:, :3].imag / KM) / 2,
        legs_m * (1 / (abs(legs_m) + 1)),
    )
    features.across.append(2 * turns_rad)
    features.other += [
        ~np.isnan(legs_m[:, 0]),
        ~np.isnan(questions["turn_deg"]),
        np.arcsinh((route["altitude_m"][:, :3] - frame.altitude_m[:, None]) / 300) / 2,
        np.log(questions["route_to_go_m"] + KM) - 11,
        questions["kind"][:, None] == np.array(["arrival", "departure"], object),
        questions["wake"][:, None] == np.array(["L", "H", "J"], object),
        questions["restriction"] != "",
    ]


def _add_traffic(features: _Features, questions: Questions, frame: OwnFrame) -> None:
    for weight, along_km, across_km, above_m, faster_mps, across_mps in traffic_sums(
        questions, frame
    ):
        features.add_vectors((along_km + 1j * across_km) / 8, (faster_mps + 1j * across_mps) / 80)
        features.other += [weight, above_m / KM]


def _add_runway(
    features: _Features, frame: OwnFrame, index: Index, matches: Matches, known_until_s: Floats
) -> None:
    """Where the flight is in the frame of the last landing, and how long ago that was."""
    # One more row stands for no flight, whose number is -1.
    facts = np.vstack([index.facts, np.full(tracks.FACT_COUNT, np.nan)])
    unknown = np.full(tracks.CLIMB_MPS + 1, np.nan)
    landing = np.vstack([index.points[index.last_points], unknown])[matches.landing]
    takeoff = np.vstack([index.points[index.first_points], unknown])[matches.takeoff]

    def direction(points: Floats) -> NDArray[Any]:
        velocity_mps = points[:, tracks.NORTH_MPS] + 1j * points[:, tracks.EAST_MPS]
        return np.asarray(np.exp(1j * np.angle(velocity_mps)))

    def freshness(times_s: Floats) -> Floats:
        age_s = (known_until_s - times_s)[:, None]
        return np.where(age_s >= 0, 2 * np.exp(-abs(age_s) / (HOUR, 6 * HOUR)), 0)

    final = direction(landing)
    to_runway_m = landing[:, tracks.Y] + 1j * landing[:, tracks.X] - frame.origin_m
    distance_m = abs(to_runway_m)
    from_runway_m = -to_runway_m * final.conj()
    to_own = frame.direction.conj()
    height_m = frame.altitude_m - landing[:, tracks.ALTITUDE]
    takeoff_freshness = freshness(facts[matches.takeoff, tracks.START_S])
    features.add_vectors(
        _compressed(from_runway_m / (8 * KM)) / 1.5,
        np.tanh(from_runway_m.real / (20 * KM)) + 1j * np.tanh(from_runway_m.imag / 1500),
        final * to_own,
        to_runway_m * to_own * (1 / (distance_m + KM)),
        _compressed((to_runway_m - 15 * KM * final) * to_own / (5 * KM)) / 2,
        direction(takeoff) * final.conj() * takeoff_freshness[:, 1] / 2,
    )
    features.other += [
        matches.landing >= 0,
        np.log(distance_m + KM) - 10.5,
        np.arcsinh(height_m / 500) - 2,
        np.clip(30 * height_m / (distance_m + 2 * KM), 0, 5) - 1.5,
        freshness(facts[matches.landing, tracks.LAST_ASKED_S]),
        takeoff_freshness,
        (matches.flights >= 0).mean(axis=1),
    ]
