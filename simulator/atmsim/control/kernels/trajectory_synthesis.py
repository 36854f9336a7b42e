"""Predict a flight: fly a copy of its aircraft with the world's own autopilot, without noise.

Speed and altitude advance a whole step at a time. So does straight flight; turns are flown second
by second, as the real aircraft flies them.
"""

import math

from atmsim.compiled import Array, Record, subroutine
from atmsim.control.kernels import levels_and_speeds, vectoring
from atmsim.control.kernels.model import Model, ahead_m, blank, new_clearance
from atmsim.control.kernels.records import STEP_S, Draft
from atmsim.units import NM
from atmsim.world.kernels import autopilot, navigation, profile, records
from atmsim.world.kernels.air import Vector, clamp, speed_ratio
from atmsim.world.kernels.physics import forecast_wind
from atmsim.world.kernels.records import (
    APPROACH,
    DESCENT,
    ENDED,
    FLYING,
    HEADING,
    HOLD,
    NONE,
    ROUTE,
    Environment,
)

GUARDED_ABOVE_M = 500.0  # Lower down, the runway's intervals keep flights apart.
MOST_MARGIN_M = 1000.0

_FROZEN_WITHIN_M = 12 * NM
_STABLE_FROM_M = 2.5 * NM
_STABLE_ACROSS_M = 150.0
_STABLE_ABOVE_M = 40.0
_STRAIGHT_SINE = math.sin(math.radians(3))
_FREE_TURN_COSINE = math.cos(math.radians(70))
_LONG_TURN_COSINE = math.cos(math.radians(30))
# How the margin for drift changes, as shares of the distance flown.
_TURN_DRIFT_SHARE = 0.03
_HEADING_DRIFT_SHARE = 0.01
_REJOINING_SHARE = 0.04
_STRAIGHT_RPS = math.radians(0.8)


@subroutine
def fly_committed_part(
    environment: Environment, draft: Draft, flight: Record, pending: Array, takes_off: bool
) -> None:
    """Fly the draft's first copy for as long as no new clearance could change anything.

    That is the crew's reaction time, or the take-off. It acts on the `pending` clearances.
    """
    aircraft = draft.aircraft[0]
    trial = draft.trial[0]
    aircraft.z_m = aircraft.intended_m
    aircraft.approach_error_mps = 0.0
    takeoff = draft.clearances[0]
    blank(takeoff, aircraft.flight, records.TO_TAKE_OFF, 0)
    for second in range(STEP_S * (len(draft.samples) // 2)):
        time_s = trial.step * STEP_S + second
        wind_mps = forecast_wind(aircraft, environment, time_s)
        for index in range(len(pending) + 1):
            if index == len(pending):
                clearance = takeoff
                is_due = takes_off and second == flight.takeoff_reaction_s
            else:
                clearance = pending[index]
                due_s = clearance.time_s + autopilot.reaction_s(flight, clearance.kind)
                is_due = clearance.flight == aircraft.flight and due_s == time_s
            if is_due:
                autopilot.accept(aircraft, flight, environment, clearance, wind_mps)
        if second % STEP_S == 0:
            trial.start = second // STEP_S
            sample = draft.samples[trial.start]
            _write_sample(sample, aircraft, flight, environment)
            sample.speed_mps = aircraft.cas_mps
            sample.to_go_m = math.inf
            sample.margin_m = 0.0
            sample.index = 1
            sample.inside = sample.frozen = sample.holding = sample.turns_freely = False
            if second >= flight.reaction_s and aircraft.stage >= FLYING:
                return
        autopilot.fly_one_second(aircraft, flight, environment, wind_mps, time_s)


@subroutine
def _write_sample(
    sample: Record, aircraft: Record, flight: Record, environment: Environment
) -> None:
    sample.x_m = aircraft.x_m
    sample.y_m = aircraft.y_m
    sample.z_m = aircraft.z_m
    sample.climb_mps = aircraft.intended_climb_mps
    sample.ground_mps = aircraft.ground_mps
    sample.phase = aircraft.phase
    sample.holding = aircraft.holding
    is_arriving = aircraft.phase == DESCENT or aircraft.is_going_around
    runway = aircraft.lands if is_arriving else flight.departs
    sample.guarded = (
        runway == NONE or aircraft.z_m - environment.runways[runway].elevation_m > GUARDED_ABOVE_M
    )


@subroutine
def fly_path(
    environment: Environment,
    rules: Record,
    schedule: Array,
    draft: Draft,
    path: Array,
    route: Array,
    flight: Record,
    plan: Record,
) -> None:
    """Fill in the draft's samples and clearances from the trial's start, and its size and end.

    The size stays 0 if the path cannot be flown.
    """
    draft.aircraft[1] = draft.aircraft[0]
    aircraft = draft.aircraft[1]
    trial = draft.trial[0]
    model = Model(aircraft, flight, plan, trial, draft.clearances)
    trial.clearance_count = trial.leg = trial.constraint = 0
    trial.assigned_mps = trial.first_assigned_mps
    trial.margin_m = 0.0
    trial.spared_so_far_s = 0.0
    trial.to_go_m = path[0].to_go_m
    wind_mps = forecast_wind(aircraft, environment, (trial.step + trial.start) * STEP_S)
    if aircraft.route != plan.route:
        clearance = new_clearance(model, records.TO_RUNWAY, trial.start * STEP_S)
        clearance.route = plan.route
        autopilot.accept(aircraft, flight, environment, clearance, wind_mps)

    for index in range(trial.start, len(draft.samples)):
        time_s = index * STEP_S
        wind_mps = forecast_wind(aircraft, environment, (trial.step + index) * STEP_S + STEP_S // 2)
        vectoring.give_lateral(model, environment, path, route, wind_mps, time_s)
        point = path[trial.leg]
        _update_distance_to_go(aircraft, trial, point)
        sample = draft.samples[index]
        _write_sample(sample, aircraft, flight, environment)
        sample.to_go_m = trial.to_go_m
        sample.margin_m = trial.margin_m
        sample.index = point.index
        sample.inside = levels_and_speeds.is_past_entry(aircraft, point)
        is_near = point.is_base_or_final or trial.to_go_m < _FROZEN_WITHIN_M
        sample.frozen = is_near or aircraft.is_cleared_for_approach
        if aircraft.lands != NONE and trial.leg == len(path) - 1:
            runway = environment.runways[aircraft.lands]
            out_m = navigation.to_threshold_m(aircraft, runway)
            if out_m <= 0 and aircraft.mode == APPROACH:
                _finish(model, index, out_m / aircraft.ground_mps)
                return
            if out_m < _STABLE_FROM_M and not _is_stable(aircraft, runway, out_m):
                trial.unstable_end_s = trial.step * STEP_S + time_s + out_m / aircraft.ground_mps
                return
        if aircraft.stage == ENDED:
            _finish(model, index, 0.0)
            return

        floor_m = draft.floor_m[index]
        levels_and_speeds.give_level(
            model, environment, path, floor_m, draft.ceiling_m[index:], time_s
        )
        levels_and_speeds.give_speed(model, environment, rules, schedule, path, time_s)
        if aircraft.lands != NONE:
            levels_and_speeds.give_approach(model, environment, path, floor_m, time_s)
        wanted_mps = profile.wanted_speed_mps(aircraft, flight, environment)
        sample.speed_mps = wanted_mps
        lost_climb_mps = profile.change_speed(
            aircraft, flight, environment, wanted_mps, float(STEP_S)
        )
        profile.change_altitude(aircraft, flight, environment, lost_climb_mps, float(STEP_S))
        aircraft.z_m = aircraft.intended_m
        trial.to_go_m -= aircraft.ground_mps * STEP_S
        cosine = _fly_laterally(model, environment, path, route, wind_mps, time_s)
        sample.turns_freely = cosine < _FREE_TURN_COSINE and aircraft.mode != HOLD
        trial.margin_m = _next_margin_m(trial.margin_m, aircraft, cosine)


@subroutine
def _next_margin_m(margin_m: float, aircraft: Record, cosine: float) -> float:
    """Drift adds up in a long turn and on a heading, and is taken out on a leg."""
    share = -_REJOINING_SHARE
    if cosine < _LONG_TURN_COSINE:
        share = _TURN_DRIFT_SHARE
    elif aircraft.mode == HEADING:
        share = _HEADING_DRIFT_SHARE
    return clamp(margin_m + share * aircraft.ground_mps * STEP_S, 0.0, MOST_MARGIN_M)


@subroutine
def _finish(model: Model, index: int, offset_s: float) -> None:
    trial = model.trial
    if trial.clearance_count <= len(model.clearances):
        trial.size = index + 1
        trial.end_s = (trial.step + index) * STEP_S + offset_s


@subroutine
def _update_distance_to_go(aircraft: Record, trial: Record, point: Record) -> None:
    """It is counted down in turns and holds, and pulled toward the path's figure on the legs."""
    if aircraft.mode == HOLD:
        trial.to_go_m = max(trial.to_go_m, point.to_go_m)
        return
    by_path_m = point.to_go_m + point.hold_m + ahead_m(aircraft, point)
    if abs(aircraft.turn_rps) < _STRAIGHT_RPS:
        trial.to_go_m += 0.3 * (by_path_m - trial.to_go_m)
    trial.to_go_m = max(trial.to_go_m, by_path_m - 40 * aircraft.ground_mps)


@subroutine
def _is_stable(aircraft: Record, runway: Record, out_m: float) -> bool:
    above_m = aircraft.z_m - profile.glide_path_m(runway, out_m)
    beside_m = navigation.right_of_centreline_m(aircraft, runway)
    is_aligned: bool = aircraft.is_on_glide_path and abs(beside_m) < _STABLE_ACROSS_M
    return is_aligned and abs(above_m) < _STABLE_ABOVE_M


@subroutine
def _fly_laterally(
    model: Model, environment: Environment, path: Array, route: Array, wind_mps: Vector, time_s: int
) -> float:
    """Move the aircraft over the ground for one step, in which its true airspeed changes evenly.

    Return the cosine of the turn that it still has to make.
    """
    aircraft = model.aircraft
    flight = model.flight
    gain_mps = aircraft.cas_mps * speed_ratio(aircraft.z_m, aircraft.cas_mps) - aircraft.tas_mps
    second = 0
    error = (0.0, 1.0)
    while second < STEP_S:
        navigation.navigate(aircraft, flight, environment, wind_mps)
        if aircraft.stage == ENDED:
            break
        vectoring.give_lateral(model, environment, path, route, wind_mps, time_s + second)
        error = navigation.track_error(aircraft, flight, wind_mps)
        seconds = 1
        if second == 0 and _stays_straight(model, path[model.trial.leg], error):
            seconds = STEP_S
        navigation.bank(aircraft, flight, error, float(seconds))
        aircraft.tas_mps += gain_mps * seconds / STEP_S
        autopilot.move(aircraft, wind_mps, float(seconds))
        second += seconds
        if seconds == STEP_S:
            point = path[model.trial.leg]
            vectoring.correct_vector(model, environment, point, wind_mps, time_s + STEP_S)
    return error[1]


@subroutine
def _stays_straight(model: Model, point: Record, error: Vector) -> bool:
    """Whether the aircraft is on its way, and no turn can begin within the next step."""
    aircraft = model.aircraft
    sine, cosine = error
    if abs(sine) > _STRAIGHT_SINE or cosine < 0 or abs(aircraft.turn_rps) > _STRAIGHT_RPS:
        return False
    if aircraft.mode == APPROACH:
        return True
    lead = point.turn_lead
    if aircraft.mode == ROUTE:
        lead = max(lead, aircraft.turn_lead)
    margin_s = STEP_S
    if point.hold_m > 0 or aircraft.mode == HOLD or vectoring.awaits_localiser(aircraft):
        lead = 1.0
        margin_s = 2 * STEP_S
    turn_m = navigation.turn_distance_m(aircraft, model.flight, lead)
    is_far: bool = ahead_m(aircraft, point) > turn_m + margin_s * aircraft.ground_mps
    return is_far and not (point.is_final and vectoring.awaits_localiser(aircraft))
