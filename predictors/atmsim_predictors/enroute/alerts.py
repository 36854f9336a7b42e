"""The pairs that a conflict predictor has told the planner to keep apart."""

import numpy as np

from atmsim.api import LatestAnswers, Sector
from atmsim.geometry import Zone
from atmsim.units import NM
from atmsim_predictors.enroute.records import MOST_ALERTS, Array

_LOOKAHEAD_S = 600.0
_WIDER_BY_M = 1.0 * NM


class Alerts:
    """Remembers each alerted pair until its alert is over and neither flight is manoeuvring.

    The planner believes an alert. If its own prediction has the pair passing clear, it still moves
    them a mile further apart than that, up to twice the minimum.
    """

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._distances_m: dict[tuple[int, int], float] = {}

    def mark(self, tracks: Array, answers: LatestAnswers | None, sector: Sector) -> None:
        """Take in the latest answers, and write each flight's alerts into its track."""
        rows = {flight: row for row, flight in enumerate(tracks["flight"].tolist())}
        alerted = self._alerted_pairs(answers)
        is_manoeuvring = tracks["cleared_end_s"] > 0
        tracks["alert_count"] = 0
        distances_m = {}
        for pair in sorted(alerted | self._distances_m.keys()):
            if pair[0] not in rows or pair[1] not in rows:
                continue
            pair_rows = [rows[flight] for flight in pair]
            if pair not in alerted and not is_manoeuvring[pair_rows].any():
                continue
            distance_m = self._distances_m.get(pair) or _distance_m(tracks[pair_rows], sector)
            distances_m[pair] = distance_m
            if tracks["alert_count"][pair_rows].max() < MOST_ALERTS:
                _note(tracks[pair_rows[0]], pair[1], distance_m)
                _note(tracks[pair_rows[1]], pair[0], distance_m)
        self._distances_m = distances_m

    def _alerted_pairs(self, answers: LatestAnswers | None) -> set[tuple[int, int]]:
        if answers is None:
            return set()
        is_alert = answers.value >= self._threshold
        firsts = np.minimum(answers.flight, answers.other_flight)[is_alert]
        seconds = np.maximum(answers.flight, answers.other_flight)[is_alert]
        return set(zip(firsts.tolist(), seconds.tolist(), strict=True))


def _distance_m(pair: Array, sector: Sector) -> float:
    """The horizontal distance to keep between the two tracks of a new alert."""
    minimum_m = sector.horizontal_minimum_m
    offset_m = np.array([[*np.diff(pair["x_m"]), *np.diff(pair["y_m"]), 0]])
    velocity_mps = np.array([[*np.diff(pair["east_mps"]), *np.diff(pair["north_mps"]), 0]])
    (minima,) = Zone(minimum_m, 1.0).least_distance(offset_m, velocity_mps, _LOOKAHEAD_S)
    return float(np.clip(minima * minimum_m + _WIDER_BY_M, minimum_m, 2 * minimum_m))


def _note(track: np.void, other_flight: int, distance_m: float) -> None:
    place = track["alert_count"]
    track["alert_flights"][place] = other_flight
    track["alert_distances_m"][place] = distance_m
    track["alert_count"] = place + 1
