"""The world's state, as record types. All values are SI.

Positions are in the scenario's local frame, with x to the east and y to the north. A pair of fields
named `east` and `north` is a unit vector.
"""

from typing import NamedTuple

import numpy as np

from atmsim.api import clearances
from atmsim.compiled import Array
from atmsim.records import record_type

NONE = clearances.NONE  # In place of an index.
LEFT = clearances.LEFT
RIGHT = clearances.RIGHT
EASTBOUND = 0  # On a track from 0° to 179°.
WESTBOUND = 1
MOST_LEVELS = 49

# Phases of flight, in the order of atmsim.api.PHASES.
GROUND, TAKEOFF, CLIMB, CRUISE, DESCENT, LANDING = range(6)
# Stages of an aircraft's time in the world.
NOT_STARTED, LINED_UP, TAKING_OFF, FLYING, ROLLING_OUT, ENDED = range(6)
# Guidance modes: what the autopilot steers by.
ROUTE, HEADING, HOLD, APPROACH, FREE = range(5)
# The legs of a holding pattern. The inbound one leads to the fix.
CROSSWIND, OUTBOUND, BASE, INBOUND = range(4)
# How a controller has a flight reach a waypoint: by the published route, by headings, directly,
# or by leaving it on the published leg on which the point lies.
BY_ROUTE, BY_VECTORS, BY_DIRECT, ALONG_ROUTE = range(4)

# Kernels take their constants from this module alone.
CLEARANCE_KINDS = clearances.CLEARANCE_KINDS
(
    TO_TAKE_OFF, TO_LEVEL, TO_SPEED, TO_HEADING, TO_DIRECT, TO_HOLD,
    TO_RESUME, TO_APPROACH, TO_LAND, TO_GO_AROUND, TO_RUNWAY,
) = range(len(CLEARANCE_KINDS))  # fmt: skip
Clearance = clearances.Clearance
CLEARANCE = clearances.CLEARANCE

# One direction of a runway, placed at its threshold.
RUNWAY = record_type(
    x_m=float,
    y_m=float,
    east=float,
    north=float,
    elevation_m=float,
    length_m=float,
    glide_slope=float,
)

# A point of a route. `reached_by` and the flags describe the leg that leads to it.
WAYPOINT = record_type(
    x_m=float,
    y_m=float,
    level_m=float,  # NaN if none is published.
    speed_mps=float,  # The highest from here on; infinite if none is published.
    hold_lowest_m=float,
    hold_highest_m=float,
    hold_speed_mps=float,
    hold_inbound_deg=float,
    hold_turn=np.int32,  # LEFT or RIGHT; 0 if there is no hold here.
    fix=np.int32,
    reached_by=np.int32,
    fly_over=bool,  # The turn onto the next leg begins over the point, and not before it.
    inside=bool,  # Past an arrival's entry.
    is_final=bool,
    is_base_or_final=bool,
    is_base_corner=bool,  # An end of the base leg, which moves if the downwind leg is extended.
    skipped=bool,  # By a short cut.
)

# Where a published route lies in the table of all waypoints.
ROUTE_SPAN = record_type(first=np.int32, last=np.int32, lands=np.int32)

# What is fixed about a flight: its type, its crew's technique and its flight plan.
FLIGHT = record_type(
    key=np.uint64,  # Of its random numbers.
    along_noise=float,  # This and the next two are the diagonal of Σ, in m/√s.
    across_noise=float,
    vertical_noise=float,
    gust_sd_mps=float,
    eddy_sd_mps=float,
    approach_mps=float,  # Speeds are calibrated airspeeds.
    bank_tangent=float,
    is_free=bool,
    reaction_s=np.int32,
    lift_off_mps=float,
    initial_climb_mps=float,
    climb_mps=float,
    descent_mps=float,
    highest_mps=float,
    mach=float,
    takeoff_mps2=float,
    braking_mps2=float,  # In the air.
    low_climb_rate_mps=float,  # At sea level.
    high_climb_rate_mps=float,  # At 10,000 m.
    speed_factor=float,  # Multiplies the speeds that the crew chooses.
    descent_slope=float,
    descent_variation=float,  # The standard deviation of the logarithm of its gradient.
    descent_band_m=float,  # The height over which it keeps one gradient.
    approach_error_mps=float,  # How far the crew is from the approach speed that is expected.
    occupancy_s=float,  # From the threshold until it has left a dry runway.
    entry_x_m=float,  # Where its approach time starts, and the direction in which it gets there.
    entry_y_m=float,
    entry_east=float,
    entry_north=float,
    departs=np.int32,
    takeoff_reaction_s=np.int32,  # From a take-off clearance until the brakes are released.
)

# All that changes about an aircraft. The fields that every second needs come first.
AIRCRAFT = record_type(
    flight=np.int32,
    stage=np.int8,
    mode=np.int8,
    phase=np.int8,
    onground=bool,
    x_m=float,
    y_m=float,
    z_m=float,
    east=float,  # Its track.
    north=float,
    cas_mps=float,
    tas_mps=float,
    ground_mps=float,
    climb_mps=float,
    turn_rps=float,  # Radians a second, to the right.
    pitch_rad=float,
    axial_g=float,
    gust_east_mps=float,  # The wind that no forecast knows.
    gust_north_mps=float,
    drift_east_mps=float,  # As much of it as has moved the aircraft yet.
    drift_north_mps=float,
    sway_mps=float,  # How fast eddies carry it to the right,
    heave_mps=float,  # and upward.
    # The autopilot's altitude channel.
    cleared_m=float,
    intended_m=float,  # The altitude that it would have without noise.
    intended_climb_mps=float,
    corrects_altitude=bool,
    is_cleared_for_approach=bool,
    may_follow_glide_path=bool,
    is_on_glide_path=bool,
    cruises=bool,
    is_going_around=bool,
    holding=bool,
    awaits_entry=bool,
    # Its speed channel.
    assigned_mps=float,  # Infinite while the crew chooses.
    own_mps=float,  # The crew's choice, other than in a departure's climb and cruise.
    # A free flight's next manoeuvre. Its turn is over when none of it is left.
    manoeuvre_s=float,
    turn_left_rad=float,
    end_by_s=float,  # For a landed flight, when it will have left the runway.
    next_level_m=float,
    manoeuvres=np.int32,
    # The lateral channel. `course` is the heading to fly, or the leg that leads to the target.
    route=np.int32,
    waypoint=np.int32,  # The target or, if the target is off the route, the one that follows it.
    lands=np.int32,
    course_east=float,
    course_north=float,
    target_x_m=float,
    target_y_m=float,
    turn_lead=float,  # How many turn radii before the target the next turn begins.
    turn=np.int8,  # The side to which it was told to turn.
    is_direct=bool,
    is_off_route=bool,
    hold_turn=np.int8,
    hold_leg=np.int8,
    leaves_hold=bool,
    hold_laps=np.int16,  # Those begun.
    hold_x_m=float,
    hold_y_m=float,
    hold_east=float,  # The inbound course.
    hold_north=float,
    hold_radius_m=float,
    hold_length_m=float,
    hold_speed_mps=float,
    top_m=float,  # The level at which its climb ends.
    descent_slope=float,  # The mean gradient of the present descent.
    above_mean_m=float,  # How far it is above a descent at that gradient.
    descends_steadily=bool,
    approach_error_mps=float,
    # Where a free flight is bound. A fixed exit ends the flight, once it is abeam on this course.
    exit_x_m=float,
    exit_y_m=float,
    exit_east=float,
    exit_north=float,
    next_track_rad=float,  # After its next manoeuvre.
    is_turn_declared=bool,
    has_fixed_exit=bool,
    is_resuming=bool,  # It heads for its exit until its next manoeuvre.
    has_been_cleared=bool,
    extra_s=float,  # What clearances have added to its way to the exit.
    extra_m=float,
    # What has happened to it.
    takeoff_s=float,
    entry_s=float,
    landing_s=float,
    end_s=float,
    holding_s=float,
    go_arounds=np.int32,
)

# Where, when and how a free flight starts.
FREE_START = record_type(
    flight=np.int32,
    start_s=np.int32,
    x_m=float,
    y_m=float,
    level_m=float,
    track_rad=float,
    tas_mps=float,
    end_by_s=float,
    has_exit=bool,
    exit_x_m=float,
    exit_y_m=float,
)

# The scenario's values that kernels need.
RULES = record_type(
    ground_m=float,  # Winds are given by height above this.
    gust_time_s=float,
    has_wind_field=bool,
    speed_limit_mps=float,
    speed_limit_below_m=float,
    go_around_height_m=float,
    level_step_m=float,
    # The rest is for free flights.
    sector_edge_m=float,
    lowest_level_m=float,
    highest_level_m=float,
    shortest_leg_s=float,  # 0 if they do not manoeuvre.
    leg_spread_s=float,
    widest_turn_rad=float,
    declared_share=float,
    level_change_share=float,
    level_change_m=float,
    free_climb_mps=float,
    keeps_to_levels=bool,  # Whether every manoeuvre must end on one of `levels_m`.
    levels_m=(float, (2, MOST_LEVELS)),  # For EASTBOUND and WESTBOUND, padded with NaN.
)

# One aircraft's true state at one second.
TRUTH = record_type(
    x_m=float,
    y_m=float,
    z_m=np.float32,
    east_mps=np.float32,
    north_mps=np.float32,
    climb_mps=np.float32,
    cas_mps=np.float32,
    pitch_rad=np.float32,
    axial_g=np.float32,
    flight=np.int32,
    time_s=np.int32,
    phase=np.int8,
    holding=bool,
    onground=bool,
)

# A free flight's next turn. Its time and track are NaN if it is not declared.
INTENT = record_type(
    turn_s=float,
    track_rad=float,
    x_m=float,
    y_m=float,
    flight=np.int32,
    time_s=np.int32,
)

# The time, and how many rows of the arrays of that name in StateArrays are in use.
COUNTS = record_type(
    time_s=int,
    active=int,
    free_starts=int,
    pending=int,
    issued=int,
    truth=int,
    intents=int,
)


class Environment(NamedTuple):
    """What aircraft fly in, and do not change."""

    rules: Array  # One RULES record.
    runways: Array
    waypoints: Array  # Of all published routes.
    routes: Array  # A ROUTE_SPAN for each.
    wind: Array  # By time and height, as east + i north.
    wind_field: Array  # What is added to it from place to place, on a grid that repeats.
    rain_delay_s: Array  # By time: how much longer a landing takes to leave the runway.


class StateArrays(NamedTuple):
    """The aircraft, the clearances on their way to them, and what is recorded of both."""

    counts: Array  # One COUNTS record.
    flights: Array  # This and `aircraft` have a row for each flight of the run.
    aircraft: Array
    active: Array  # The numbers of the flights that are under way, in order of their start.
    free_starts: Array  # In order of time.
    pending: Array  # Clearances that no crew has acted on yet.
    issued: Array
    truth: Array
    intents: Array
