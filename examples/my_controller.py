"""A controller that acts on a conflict predictor's alerts.

atmsim check examples/my_controller.py:Sidestep
atmsim run sector --controller examples/my_controller.py:Sidestep --param Sidestep.margin=1.3
atmsim bench sector --task conflict --controller examples/my_controller.py:Sidestep
"""

import numpy as np

from atmsim.api import Clearance, Situation, clearances

TURNS_DEG = np.array([10, -10, 20, -20, 30, -30, 45, -45])
AHEAD_S = np.arange(20, 400, 10)


class Sidestep:
    """Gives one flight of each alert the least turn that clears all traffic, and later resumes."""

    period_s = 20

    def __init__(self, detector: str = "conflict.cpa", margin: float = 1.2):
        self.predictors = [detector]
        self.margin = margin

    def clearances(self, situation: Situation) -> list[Clearance]:
        answers = situation.answers[self.predictors[0]]
        gives_way = np.maximum(answers.flight, answers.other_flight)[answers.value >= 0.5]
        wanted_m = self.margin * situation.sector.horizontal_minimum_m
        given = []
        for own in situation.flights[situation.flights["is_yours"]]:
            if situation.time_s < own["cleared_s"] + 40:  # It is still turning.
                continue
            east_m = own["next_x_m"] - own["x_m"]
            north_m = own["next_y_m"] - own["y_m"]
            course_deg = np.degrees(np.arctan2(east_m, north_m))
            is_on_heading = not np.isnan(own["cleared_heading_deg"])
            if is_on_heading and least_distance_m(situation, own, course_deg) > wanted_m:
                given.append(clearances.resume(own["flight"]))
            elif own["flight"] in gives_way:
                headings_deg = course_deg + TURNS_DEG
                room_m = [least_distance_m(situation, own, each) for each in headings_deg]
                best = np.minimum(room_m, wanted_m).argmax()  # The first of those that are clear.
                given.append(clearances.heading(own["flight"], headings_deg[best]))
        return given


def least_distance_m(situation: Situation, own: np.void, track_deg: float) -> float:
    """How near a flight would come to any other on its level, if it flew this track."""
    flights = situation.flights
    is_on_level = abs(flights["z_m"] - own["z_m"]) < 0.8 * situation.sector.vertical_minimum_m
    others = flights[is_on_level & (flights["flight"] != own["flight"])][:, None]
    speed_mps = np.hypot(own["east_mps"], own["north_mps"])
    east_mps = others["east_mps"] - speed_mps * np.sin(np.radians(track_deg))
    north_mps = others["north_mps"] - speed_mps * np.cos(np.radians(track_deg))
    east_m = others["x_m"] - own["x_m"] + east_mps * AHEAD_S
    north_m = others["y_m"] - own["y_m"] + north_mps * AHEAD_S
    return np.hypot(east_m, north_m).min(initial=np.inf)
