"""Controlled flight: guidance along a plan, with the take-off roll and the roll-out."""

import math

from atmsim.compiled import Array, Record, kernel
from atmsim.units import G
from atmsim.world.kernels import physics
from atmsim.world.kernels.air import clamp, speed_ratio, turned_right, wind_at
from atmsim.world.kernels.clearances import listen
from atmsim.world.kernels.prediction import NO_SPEED_CONTROL_M, TAKEOFF_ENDS_M
from atmsim.world.kernels.records import (
    CLIMB,
    DESCENT,
    ENDED,
    FLYING,
    GROUND,
    HOLD,
    LANDING,
    NONE,
    ROLLING_OUT,
    STEP_S,
    TAKEOFF,
    TAKING_OFF,
    Setting,
    Slots,
)

LANDING_BEGINS_M = 3.0  # Height above the runway; NASA's DASHlink flights start it at touchdown.

_FASTEST_TURN_RPS = math.radians(3.6)
_STEEPEST_BANK_TANGENT = math.tan(math.radians(32))
_TURN_ONSET_RPS2 = math.radians(0.8)
_TRACK_TIME_S, _LINE_TIME_S, _LEVEL_TIME_S = 3.0, 12.0, 5.0
_SPEED_SHARE_A_SECOND_LATE, _MOST_SPEED_SHARE = 0.006, 0.06
_TURN_OFF_S, _TURN_OFF_MPS = 12.0, 14.0


@kernel
def fly(
    setting: Setting,
    slots: Slots,
    active: Array,
    start_s: int,
    end_s: int,
    truth: Array,
    clearances: Array,
) -> tuple[int, int]:
    """Record and move the `active` slots through [start_s, end_s). Return the rows written."""
    rules, runways, flights, wind = setting.rules[0], setting.runways, setting.flights, setting.wind
    states, plans, rings = slots.states, slots.plans, slots.samples
    rows, heard, mask = 0, 0, rings.shape[1] - 1
    for time_s in range(start_s, end_s):
        for slot in active:
            state = states[slot]
            if state.stage == ENDED:
                continue
            flight, last_step = flights[state.flight], plans[slot].last_step
            physics.record(truth[rows], state, time_s)
            rows += 1
            ground_mps, climb_mps = state.ground_mps, state.climb_mps
            step = min(int(state.progress), last_step - 1)
            now, then = rings[slot, step & mask], rings[slot, (step + 1) & mask]
            if state.stage == ROLLING_OUT:
                _roll_out(state, flight, runways[flight.lands], time_s)
            elif state.stage == TAKING_OFF:
                _roll(state, flight, now, then, rings[slot, (step + 2) & mask], time_s)
            else:
                later = rings[slot, min(step + 2, last_step) & mask]
                _guide(state, flight, now, then, later, state.progress - step, time_s)
                wind_east, wind_north = wind_at(wind, time_s, state.z_m - rules.ground_m)
                physics.move(state, flight, rules, wind_east, wind_north, time_s)
                _find_progress(state, now, then, step)
                _note_phase(state, flight, now, runways)
                if later.inside and math.isnan(flight.entry_s):
                    _note_entry(state, flight, time_s)
                if step >= last_step - 3:
                    _note_end(state, flight, runways, last_step, time_s)
            physics.feel(state, flight, state.ground_mps - ground_mps, state.climb_mps - climb_mps)
            while state.heard_step < min(
                state.progress + flight.reaction_s / STEP_S - 1, last_step
            ):
                before = rings[slot, state.heard_step & mask]
                state.heard_step += 1
                after = rings[slot, state.heard_step & mask]
                heard = listen(clearances, heard, before, after, state.flight, time_s)
    return rows, heard


@kernel
def place(setting: Setting, slots: Slots, slot: int) -> None:
    """Put a new flight on the first sample of its plan."""
    state, step = slots.states[slot], slots.plans[slot].first_step
    flight = setting.flights[state.flight]
    first = slots.samples[slot, step & (slots.samples.shape[1] - 1)]
    state.x_m, state.y_m, state.z_m = first.x_m, first.y_m, first.z_m
    state.east, state.north, state.phase = first.east, first.north, first.phase
    state.cas_mps, state.ground_mps = first.cas_mps, first.ground_mps
    state.progress, state.heard_step = step, step
    state.onground = flight.departs != NONE
    state.stage = TAKING_OFF if state.onground else FLYING
    physics.settle(state, flight)


@kernel
def _guide(
    state: Record,
    flight: Record,
    now: Record,
    then: Record,
    later: Record,
    share: float,
    time_s: int,
) -> None:
    """Set the rates of turn and climb, and the airspeed, that bring the flight onto its plan."""
    east = now.east + share * (then.east - now.east)
    north = now.north + share * (then.north - now.north)
    right_m = (state.x_m - now.x_m - share * (then.x_m - now.x_m)) * north
    right_m -= (state.y_m - now.y_m - share * (then.y_m - now.y_m)) * east
    # Looking ahead to the plan's next turn rate makes up for the time that rolling takes.
    turn_now = then.east * now.north - then.north * now.east
    turn_next = later.east * then.north - later.north * then.east
    planned_rps = (turn_now + share * (turn_next - turn_now)) * (1 / STEP_S)
    per_ground = 1 / state.ground_mps
    off_track_rad = east * state.north - north * state.east
    off_track_rad -= clamp(right_m * per_ground * (1 / _LINE_TIME_S), -0.3, 0.3)
    most_rps = min(_FASTEST_TURN_RPS, G * _STEEPEST_BANK_TANGENT * per_ground)
    wanted_rps = clamp(planned_rps + off_track_rad * (1 / _TRACK_TIME_S), -most_rps, most_rps)
    state.turn_rps += clamp(wanted_rps - state.turn_rps, -_TURN_ONSET_RPS2, _TURN_ONSET_RPS2)

    planned_mps = then.climb_mps + share * (later.climb_mps - then.climb_mps) * 0.5
    below_m = now.z_m + share * (then.z_m - now.z_m) - state.z_m
    wanted_mps = planned_mps + below_m * (1 / _LEVEL_TIME_S)
    state.climb_mps += clamp(0.5 * (wanted_mps - state.climb_mps), -1.5, 1.5)

    cas_mps = now.cas_mps + share * (then.cas_mps - now.cas_mps)
    if now.phase == DESCENT and now.to_go_m < NO_SPEED_CONTROL_M:
        cas_mps += flight.approach_error_mps
    elif now.phase != TAKEOFF:
        late_s = time_s - state.progress * STEP_S
        cas_mps *= 1 + clamp(
            late_s * _SPEED_SHARE_A_SECOND_LATE, -_MOST_SPEED_SHARE, _MOST_SPEED_SHARE
        )
        cas_mps = clamp(cas_mps, 0.97 * min(flight.approach_mps, now.cas_mps), flight.highest_mps)
    state.cas_mps += clamp(0.4 * (cas_mps - state.cas_mps), -0.9, 0.9)


@kernel
def _find_progress(state: Record, now: Record, then: Record, step: int) -> None:
    """Where along its plan the flight now is, as a fractional sample number."""
    east_m, north_m = then.x_m - now.x_m, then.y_m - now.y_m
    along = (state.x_m - now.x_m) * east_m + (state.y_m - now.y_m) * north_m
    progress = step + along / (east_m * east_m + north_m * north_m)
    state.progress = max(progress, state.progress + 0.02)


@kernel
def _note_phase(state: Record, flight: Record, now: Record, runways: Array) -> None:
    if state.phase == TAKEOFF:
        if state.z_m - runways[flight.departs].elevation_m >= TAKEOFF_ENDS_M:
            state.phase = CLIMB
    elif now.phase != TAKEOFF:
        state.phase = now.phase
    state.holding = now.mode == HOLD
    flight.holding_s += state.holding


@kernel
def _note_entry(state: Record, flight: Record, time_s: int) -> None:
    past_m = (state.x_m - flight.entry_x_m) * flight.entry_east
    past_m += (state.y_m - flight.entry_y_m) * flight.entry_north
    if past_m >= -state.ground_mps / 2:  # The nearest whole second.
        flight.entry_s = time_s + 1


@kernel
def _note_end(state: Record, flight: Record, runways: Array, last_step: int, time_s: int) -> None:
    if flight.lands == NONE:
        if state.progress >= last_step - 1.5:
            state.stage, flight.end_s = ENDED, time_s
        return
    past_m = _on_runway_m(state, runways[flight.lands])[0]
    if past_m >= 0:
        state.stage = ROLLING_OUT
        flight.landing_s = time_s + 1 - min(past_m / state.ground_mps, 0.999)


@kernel
def _on_runway_m(state: Record, runway: Record) -> tuple[float, float]:
    """The distances past the threshold and right of the centreline."""
    x_m, y_m = state.x_m - runway.x_m, state.y_m - runway.y_m
    return x_m * runway.east + y_m * runway.north, x_m * runway.north - y_m * runway.east


@kernel
def _roll(
    state: Record, flight: Record, now: Record, then: Record, later: Record, time_s: int
) -> None:
    """One second of the line-up or the take-off roll, which go exactly to plan."""
    share = state.progress % 1 + 1 / STEP_S
    ground_mps = now.ground_mps + share * (then.ground_mps - now.ground_mps)
    state.x_m += state.east * (state.ground_mps + ground_mps) / 2
    state.y_m += state.north * (state.ground_mps + ground_mps) / 2
    state.ground_mps, state.cas_mps = ground_mps, now.cas_mps + share * (then.cas_mps - now.cas_mps)
    state.phase, state.progress = now.phase, state.progress + 1 / STEP_S
    if share == 1 and later.z_m > then.z_m:
        state.stage, state.onground, flight.takeoff_s = FLYING, False, time_s + 1
        state.climb_mps = 1.0


@kernel
def _roll_out(state: Record, flight: Record, runway: Record, time_s: int) -> None:
    """One second of the flare, the braking or the turn-off, which ends the runway's occupancy."""
    past_m, right_m = _on_runway_m(state, runway)
    left_s = flight.landing_s + flight.occupancy_s - time_s
    off_track_rad = runway.east * state.north - runway.north * state.east
    turn_rad = clamp(0.4 * (off_track_rad - right_m / 600), -0.02, 0.02)
    braking_mps2 = 0.4
    if not state.onground:
        state.climb_mps = -clamp(
            (state.z_m - runway.elevation_m) / 3.5, 0.8, abs(state.climb_mps) + 0.2
        )
        state.z_m = max(state.z_m + state.climb_mps, runway.elevation_m)
        state.onground = state.z_m == runway.elevation_m
        if state.z_m - runway.elevation_m <= LANDING_BEGINS_M:
            state.phase = LANDING
    elif left_s > _TURN_OFF_S:
        spare_mps = max(state.ground_mps - _TURN_OFF_MPS, 0.0)
        in_time_mps2 = min(spare_mps / max(left_s - _TURN_OFF_S, 1.0), 2.8)
        in_length_mps2 = state.ground_mps**2 / (2 * max(0.85 * runway.length_m - past_m, 50.0))
        braking_mps2 = min(max(in_time_mps2, in_length_mps2), 4.0, max(state.ground_mps - 5, 0.0))
    else:
        state.phase, turn_rad = GROUND, 0.97 * _FASTEST_TURN_RPS
        braking_mps2 = clamp(state.ground_mps - _TURN_OFF_MPS, 0.0, 2.8)
    if state.onground:
        state.climb_mps = 0.0
    state.turn_rps = 0.0
    state.east, state.north = turned_right(state.east, state.north, turn_rad)
    state.x_m += state.east * (state.ground_mps - braking_mps2 / 2)
    state.y_m += state.north * (state.ground_mps - braking_mps2 / 2)
    state.ground_mps -= braking_mps2
    state.cas_mps = max(state.cas_mps - braking_mps2 / speed_ratio(state.z_m, state.cas_mps), 0.0)
    if left_s <= 1:
        state.stage, flight.end_s = ENDED, time_s
