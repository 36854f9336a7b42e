"""Describe each similar flight to the network: how it differed, and what it did next.

A complex feature is along + i across the question's track, so that a mirror image is its conjugate.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import kernel
from atmsim.units import HOUR, KM
from atmsim_predictors.trajectory.own_frame import Floats, OwnFrame
from atmsim_predictors.trajectory.residual.index import Index, Matches
from atmsim_predictors.trajectory.residual.search import (
    freshness,
    is_seen,
    place_m,
    runway_likeness,
    velocity_mps,
)
from atmsim_predictors.trajectory.residual.tracks import (
    AIRLINE,
    ALTITUDE,
    CLIMB_MPS,
    LAST_ASKED_S,
    ROUTE,
    START_S,
    STEP_S,
)

PAST_S = (30.0, 110.0)
_OTHER_VECTORS = 6
_OTHER_NUMBERS = 15
_EXTRA_SPEED_LASTS_S = 150.0


def usual_offsets_m(ahead_s: Floats) -> Floats:
    """Roughly how far flights stray from steady flight, for each horizon and axis."""
    horizontal_m = 20 + ahead_s**1.6
    return np.column_stack([horizontal_m, horizontal_m, 5 + 0.5 * ahead_s**1.3])


def feature_counts(horizons: int) -> tuple[int, int]:
    """How many vectors and how many numbers describe one similar flight."""
    return 2 * horizons + _OTHER_VECTORS, horizons + _OTHER_NUMBERS


def describe(
    index: Index,
    matches: Matches,
    frame: OwnFrame,
    own: dict[str, NDArray[Any]],
    ahead_s: Floats,
) -> NDArray[np.float32]:
    """An array of shape (questions, similar flights, features), with zeros for a missing flight.

    The features are the vectors' parts across, their parts along, and the numbers. The first
    vectors are the offsets at each horizon if the flight followed the other's path; then come those
    if it made the other's manoeuvre from where it is. The first numbers are the offsets in height,
    and the last is 1.
    """
    vector_count, number_count = feature_counts(len(ahead_s))
    vectors = np.zeros((*matches.flights.shape, vector_count), np.complex64)
    numbers = np.zeros((*matches.flights.shape, number_count), np.float32)
    facts = (own["past_m"], own["first_m"], own["route"], own["airline"], own["known_until_s"])
    sizes_m = usual_offsets_m(ahead_s)
    _describe(index, matches, frame, facts, ahead_s, sizes_m, vectors, numbers)
    return np.concatenate([vectors.imag, vectors.real, numbers], axis=-1)


@kernel
def _describe(
    index: Any,
    matches: Any,
    frame: Any,
    own: Any,
    ahead_s: Any,
    sizes_m: Any,
    all_vectors: Any,
    all_numbers: Any,
) -> None:
    past_m, first_m, routes, airlines, known_until_s = own
    points = index.points
    horizons = len(ahead_s)
    for row in range(len(matches.flights)):
        origin_m = frame.origin_m[row]
        to_own = frame.direction[row].conjugate()
        speed_mps = frame.speed_mps[row]
        until_s = known_until_s[row]
        for place, flight in enumerate(matches.flights[row]):
            if flight < 0:
                break
            vectors = all_vectors[row, place]
            numbers = all_numbers[row, place]
            first = index.first_points[flight]
            last = index.last_points[flight]

            # Move along the other's track, by up to a step, to the point abeam.
            point = matches.points[row, place]
            other_mps = velocity_mps(points, point) + 1e-3
            behind_s = ((origin_m - place_m(points, point)) / other_mps).real
            at = point + min(max(behind_s / STEP_S, -1.0), 1.0)
            here_m, altitude_m = _position(points, first, last, at)
            before_m, _ = _position(points, first, last, at - 0.8)
            after_m, _ = _position(points, first, last, at + 0.8)
            other_mps = (after_m - before_m) / (1.6 * STEP_S) + 1e-3
            other_speed_mps = abs(other_mps)
            to_other = other_mps.conjugate() / other_speed_mps
            extra_speed = min(max(speed_mps / other_speed_mps - 1, -0.4), 0.4)

            for horizon, seconds in enumerate(ahead_s):
                extra_s = -_EXTRA_SPEED_LASTS_S * np.expm1(-seconds / _EXTRA_SPEED_LASTS_S)
                later = at + (seconds + extra_speed * extra_s) / STEP_S
                later_m, _ = _position(points, first, last, later)
                followed_m = (later_m - origin_m) * to_own - speed_mps * seconds
                later_m, later_altitude_m = _position(points, first, last, at + seconds / STEP_S)
                manoeuvre_m = (later_m - here_m) * to_other - other_speed_mps * seconds
                climbed_m = later_altitude_m - altitude_m - frame.climb_mps[row] * seconds
                vectors[horizon] = _limited(followed_m / sizes_m[horizon, 0])
                vectors[horizons + horizon] = _limited(manoeuvre_m / sizes_m[horizon, 0])
                numbers[horizon] = climbed_m / sizes_m[horizon, 2]

            vectors = vectors[2 * horizons :]
            numbers = numbers[horizons:]
            vectors[0] = _compressed((here_m - origin_m) * to_own / 400) / 1.5
            vectors[1] = _compressed((other_mps * to_own - speed_mps) / 5) / 1.5
            for back, seconds in enumerate(PAST_S):
                earlier_m, _ = _position(points, first, last, at - seconds / STEP_S)
                apart_m = (earlier_m - here_m) * to_own - past_m[row, back]
                if not np.isnan(apart_m.real):
                    vectors[2 + back] = _compressed(apart_m / (6 * seconds)) / 1.5

            time_s = index.facts[flight, START_S] + STEP_S * (point - first)
            numbers[0] = np.arcsinh((altitude_m - frame.altitude_m[row]) / 200) / 1.5
            numbers[1] = np.arcsinh((points[point, CLIMB_MPS] - frame.climb_mps[row]) / 2)
            numbers[2] = np.log((matches.distances_m[row, place] + 300) / 3000)
            numbers[3] = 2 * freshness(time_s, until_s, HOUR)
            numbers[4] = 2 * freshness(time_s, until_s, 6 * HOUR)
            numbers[5] = _agreement(routes[row], index.facts[flight, ROUTE])
            numbers[6] = _agreement(airlines[row], index.facts[flight, AIRLINE])
            numbers[7] = np.exp(-abs(place_m(points, first) - first_m[row]) / KM)
            numbers[8] = min(abs(vectors[0].imag), 3) - 1
            numbers[9] = min(abs(vectors[1]), 3) - 1
            numbers[-1] = 1

            if index.has_landed[flight] and is_seen(index.facts[flight, LAST_ASKED_S], until_s):
                vectors[4] = (
                    _compressed((place_m(points, last) - origin_m) * to_own / (10 * KM)) / 2
                )
                final_mps = velocity_mps(points, last) * to_own
                vectors[5] = final_mps / (abs(final_mps) + 1e-6)
                numbers[10] = 2 * np.exp(-(last - at) * STEP_S / 400)
                landing = matches.landing[row]
                likeness = runway_likeness(points, index.last_points[landing], last)
                landed_s = index.facts[landing, LAST_ASKED_S]
                numbers[11] = likeness * freshness(landed_s, until_s, 6 * HOUR)
                numbers[12] = (likeness > 0.9) * freshness(landed_s, until_s, 2 * HOUR)
                numbers[13] = 1


@kernel
def _position(points: Any, first: int, last: int, at: float) -> tuple[complex, float]:
    """The place and the altitude between two points. Beyond the ends, the flight goes straight."""
    before = min(max(int(np.floor(at)), first), last - 1)
    share = at - before
    horizontal_m = (1 - share) * place_m(points, before) + share * place_m(points, before + 1)
    share = min(max(share, 0.0), 1.0)
    altitude_m = (1 - share) * points[before, ALTITUDE] + share * points[before + 1, ALTITUDE]
    return horizontal_m, altitude_m


@kernel
def _compressed(vector: complex) -> complex:
    """Small parts stay as they are, and large ones are tamed."""
    return complex(np.arcsinh(vector.real), np.arcsinh(vector.imag))


@kernel
def _limited(vector: complex) -> complex:
    return vector / max(abs(vector) / 8, 1.0)


@kernel
def _agreement(code: float, other_code: float) -> float:
    """1 if two names are the same, -1 if they differ, and 0 if one is unknown."""
    if code == 0 or other_code == 0:
        return 0.0
    return 1.0 if code == other_code else -1.0
