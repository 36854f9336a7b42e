"""A controller that acts on a conflict predictor's alerts.

atmsim check examples/my_controller.py:TurnRight
atmsim run sector --controller examples/my_controller.py:TurnRight --param TurnRight.turn_deg=20
atmsim bench sector --task conflict --controller examples/my_controller.py:TurnRight
"""

import math

import numpy as np

from atmsim.api import Clearance, Situation, clearances


class TurnRight:
    """Turns both flights of each alert to the right, and sends them back once all is quiet."""

    period_s = 10

    def __init__(self, detector: str = "conflict.cpa", turn_deg: float = 25, quiet_s: float = 90):
        self.predictors = [detector]
        self.turn_deg = turn_deg
        self.quiet_s = quiet_s

    def clearances(self, situation: Situation) -> list[Clearance]:
        answers = situation.answers[self.predictors[0]]
        is_alert = answers.value >= 0.5
        alerted = {*answers.flight[is_alert], *answers.other_flight[is_alert]}
        given = []
        for own in situation.flights[situation.flights["is_yours"]]:
            flight = own["flight"]
            if np.isnan(own["cleared_heading_deg"]):
                if flight in alerted:
                    east_m = own["next_x_m"] - own["x_m"]
                    north_m = own["next_y_m"] - own["y_m"]
                    course_deg = math.degrees(math.atan2(east_m, north_m))
                    given.append(clearances.heading(flight, course_deg + self.turn_deg))
            elif flight not in alerted and situation.time_s > own["cleared_s"] + self.quiet_s:
                given.append(clearances.resume(flight))
        return given
