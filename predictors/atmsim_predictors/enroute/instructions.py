"""Turn the planned manoeuvres into the clearances that are due now."""

import math

from atmsim.api import clearances, kernel
from atmsim_predictors.enroute.airspeeds import allowed_cas_mps, heading_deg
from atmsim_predictors.enroute.motion import (
    ACCELERATION_MPS2,
    CAPTURE_S,
    TURN_MPS2,
    cruising_mps,
    direction_to,
    filtered_motion,
    flown_as_cleared,
    ground_speed_mps,
    on_time_mps,
)
from atmsim_predictors.enroute.records import (
    Array,
    Record,
    Rules,
    cleared,
    differs,
    is_manoeuvre,
    no_manoeuvre,
    planned,
    set_cleared,
)

MOST_A_FLIGHT = 3  # A heading, a speed and a level.


@kernel
def write_clearances(tracks: Array, flights: Array, rules: Rules, rows: Array) -> int:
    """Fill in blank CLEARANCE rows, note them in the tracks, and return how many there are."""
    count = 0
    for row in range(len(tracks)):
        track = tracks[row]
        if not track.is_steerable:
            set_cleared(track, no_manoeuvre())
            continue
        manoeuvre = planned(track)
        if manoeuvre.end_s <= rules.now_s:
            manoeuvre = no_manoeuvre()
        first = count
        acts_s = rules.now_s + rules.reaction_s
        latest_s = rules.now_s + 1.5 * rules.reaction_s
        if differs(manoeuvre.track_rad, track.cleared_track_rad):
            turn_s = _write_turn(track, flights[row], manoeuvre.track_rad, rows[count])
            track.turns_until_s = latest_s + turn_s
            count += 1
        before_mps = _assigned_mps(track, track.cleared_mps)
        if rules.makes_up_time and is_manoeuvre(cleared(track)) and not is_manoeuvre(manoeuvre):
            pace_mps = on_time_mps(track, flown_as_cleared(track, acts_s), acts_s)
            if pace_mps > cruising_mps(track):
                track.pace_mps = pace_mps
        speed_mps = _assigned_mps(track, manoeuvre.speed_mps)
        if differs(speed_mps, before_mps):
            change_s = _write_speed(track, flights[row], speed_mps, rows[count])
            track.speed_settles_s = latest_s + change_s
            count += 1
        if differs(manoeuvre.level_m, track.cleared_level_m):
            level_m = track.own_level_m if math.isnan(manoeuvre.level_m) else manoeuvre.level_m
            if level_m != track.cleared_level_m:
                rows[count].kind = clearances.TO_LEVEL
                rows[count].level_m = level_m
                count += 1
        for clearance in rows[first:count]:
            clearance.flight = track.flight
            track.reacts_s = acts_s
        track.settles_s = max(track.turns_until_s, track.speed_settles_s)
        set_cleared(track, manoeuvre)
    return count


@kernel
def _assigned_mps(track: Record, manoeuvre_mps: float) -> float:
    """The speed to assign during a manoeuvre, or NaN to leave it to the crew."""
    speed_mps: float = track.pace_mps if math.isnan(manoeuvre_mps) else manoeuvre_mps
    return speed_mps


@kernel
def _write_turn(track: Record, state: Record, track_rad: float, clearance: Record) -> float:
    """Give the heading for a track, or for NaN the way back. Return how long the turn takes."""
    motion = filtered_motion(track)
    if math.isnan(track_rad):
        east, north = direction_to(track, motion, 1)
        clearance.kind = clearances.TO_RESUME
        if track.has_route:
            # To resume, it would head for a point that may be nearly abeam, and circle round it.
            clearance.kind = clearances.TO_DIRECT
            clearance.x_m = track.route_m[1, 0]
            clearance.y_m = track.route_m[1, 1]
    else:
        east = math.sin(track_rad)
        north = math.cos(track_rad)
        ground_mps = ground_speed_mps(track, east, north, motion.speed_mps)
        clearance.kind = clearances.TO_HEADING
        clearance.heading_deg = round(heading_deg(east * ground_mps, north * ground_mps, state))
    turn_rad = math.acos(min(max(east * motion.east + north * motion.north, -1.0), 1.0))
    return turn_rad * motion.speed_mps / TURN_MPS2 + 4 * CAPTURE_S


@kernel
def _write_speed(track: Record, state: Record, speed_mps: float, clearance: Record) -> float:
    """Give a speed, or for NaN the crew's own. Return how long the change takes."""
    clearance.kind = clearances.TO_SPEED
    if math.isnan(speed_mps):
        speed_mps = track.own_mps
        clearance.speed_mps = math.inf
    else:
        clearance.speed_mps = allowed_cas_mps(speed_mps - track.unexplained_mps, state)
    return abs(speed_mps - filtered_motion(track).speed_mps) / ACCELERATION_MPS2 + CAPTURE_S
