"""The controller `enroute.planner`."""

from typing import Any

import numpy as np

from atmsim.api import Situation, clearances
from atmsim.errors import InputError
from atmsim_predictors.enroute import search
from atmsim_predictors.enroute.alerts import Alerts
from atmsim_predictors.enroute.instructions import MOST_A_FLIGHT, write_clearances
from atmsim_predictors.enroute.records import (
    MOST_ROUTE_POINTS,
    PATH_COLUMNS,
    STEP_S,
    TRACK,
    Array,
    Rules,
    Traffic,
)
from atmsim_predictors.enroute.tracking import update_tracks
from atmsim_predictors.settings import Number, OneOf, Settings, Whole, read_settings

SETTINGS: Settings = {
    "lookahead_s": Whole(900, least=60, most=1800),
    "margin_sds": Number(3.5, most=10, may_be_zero=True),
    "clearance_cost_s": Number(6.0, most=600),
    "trials": Whole(10, least=0, most=1000),
    "make_up_time": OneOf((True, False)),
    "levels": OneOf((True, False)),
    "threshold": Number(0.5, most=1),
}


class Planner:
    """Keeps flights apart with few clearances, which it plans for all flights together.

    A manoeuvre is a heading, a speed or a level for some minutes, and then the way back.

    Args:
        detector: A conflict predictor on whose alerts it acts, in place of its own detection.
        threshold: The least probability from the detector that counts as an alert.
        lookahead_s: How far ahead it predicts.
        margin_sds: The margin over the minimum, in standard deviations of the predicted distance.
        clearance_cost_s: The flight time that it will spend to save one clearance.
        trials: How many ways of making room it tries for each flight in a conflict. Fewer are
            faster.
        make_up_time: Whether a flight that turns back is sped up to reach its exit on time.
        levels: Whether it may use the scenario's other levels, up to two each way. It does not keep
            to the semicircular rule for those minutes.
    """

    period_s = 4

    def __init__(self, detector: str | None = None, **settings: Any) -> None:
        if detector is None and "threshold" in settings:
            raise InputError("threshold has no effect without a detector")
        self.settings = read_settings(SETTINGS, settings)
        self.detector = detector
        self.predictors = () if detector is None else (detector,)
        self._alerts = Alerts(self.settings["threshold"])
        self._tracks = np.zeros(0, TRACK)

    def clearances(self, situation: Situation) -> Array:
        flights = situation.flights
        rules = self._rules(situation)
        levels_m = np.array(situation.sector.levels_m, float)
        tracks = update_tracks(self._tracks, flights, levels_m, rules)
        self._tracks = tracks
        _update_routes(tracks, situation)
        if self.detector is not None:
            self._alerts.mark(tracks, situation.answers.get(self.detector), situation.sector)

        path_shape = (int(self.settings["lookahead_s"] / STEP_S) + 1, PATH_COLUMNS)
        rows_by_x = np.argsort(tracks["x_m"])
        traffic = Traffic(
            tracks,
            paths=np.empty((len(tracks), *path_shape)),
            trial_path=np.empty(path_shape),
            levels_m=levels_m if self.settings["levels"] else levels_m[:0],
            rows_by_x=rows_by_x,
            sorted_x_m=tracks["x_m"][rows_by_x],
        )
        search.plan(traffic, rules)
        rows = clearances.blank(MOST_A_FLIGHT * len(tracks))
        return rows[: write_clearances(tracks, flights, rules, rows)]

    def _rules(self, situation: Situation) -> Rules:
        sector = situation.sector
        return Rules(
            now_s=float(situation.time_s),
            period_s=float(self.period_s),
            horizontal_minimum_m=float(sector.horizontal_minimum_m),
            vertical_minimum_m=float(sector.vertical_minimum_m),
            reaction_s=float(sector.reaction_s),
            position_sd_m=float(sector.position_sd_m),
            velocity_sd_mps=float(sector.velocity_sd_mps),
            altitude_sd_m=float(sector.altitude_sd_m),
            wander_m2ps=float(max(sector.wander_m_per_sqrt_s)) ** 2,
            wind_error_sd_mps=float(sector.wind_error_sd_mps),
            margin_sds=float(self.settings["margin_sds"]),
            clearance_cost_s=float(self.settings["clearance_cost_s"]),
            trials=int(self.settings["trials"]),
            needs_alerts=self.detector is not None,
            makes_up_time=bool(self.settings["make_up_time"]),
        )


def _update_routes(tracks: Array, situation: Situation) -> None:
    """Copy the route ahead into the track of each flight that is new or has passed a point."""
    next_m = np.column_stack([situation.flights["next_x_m"], situation.flights["next_y_m"]])
    has_passed = (tracks["published_next_m"] != next_m).any(axis=1)
    tracks["published_next_m"] = next_m
    for row in np.flatnonzero(tracks["has_route"] & (has_passed | (tracks["route_length"] == 0))):
        track = tracks[row]
        route_m = track["route_m"]
        places = np.flatnonzero((route_m[1 : track["route_length"]] == next_m[row]).all(axis=1))
        if len(places):
            route_m[0] = route_m[places[0]]  # The point before the next, where its leg starts.
        points_m = situation.route(int(track["flight"]))[: MOST_ROUTE_POINTS - 1]
        route_m[1 : len(points_m) + 1] = points_m
        track["route_length"] = len(points_m) + 1
