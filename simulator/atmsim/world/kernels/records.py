"""The state that kernels share with Python, as structured arrays. All values are SI."""

from typing import NamedTuple

import numpy as np

from atmsim.compiled import Array

STEP_S = 4  # Between the samples of a plan. Sample number n is for the time n * STEP_S.
NONE = -1

GROUND, TAKEOFF, CLIMB, CRUISE, DESCENT, LANDING = range(6)  # As in atmsim.api.PHASES.
ON_ROUTE, VECTOR, DIRECT, HOLD, APPROACH, GO_AROUND = range(6)  # How a leg is flown.
TAKING_OFF, FLYING, ROLLING_OUT, ENDED = range(4)

CLEARANCES = (
    "takeoff", "level", "speed", "heading", "direct", "hold",
    "resume", "approach", "land", "go_around", "runway",
)  # fmt: skip
(
    TO_TAKE_OFF, TO_LEVEL, TO_SPEED, TO_HEADING, TO_DIRECT, TO_HOLD,
    TO_RESUME, TO_APPROACH, TO_LAND, TO_GO_AROUND, TO_RUNWAY,
) = range(len(CLEARANCES))  # fmt: skip


def _record(floats: str = "", ints: str = "", flags: str = "", **typed: str) -> np.dtype[np.void]:
    fields = [(name, "f8") for name in floats.split()]
    fields += [(name, kind) for kind, names in typed.items() for name in names.split()]
    fields += [(name, "i4") for name in ints.split()] + [(name, "?") for name in flags.split()]
    return np.dtype(fields, align=True)


def one(dtype: np.dtype[np.void], **values: float) -> Array:
    """An array of one record, with every field given."""
    return np.array([tuple(values[name] for name in dtype.names or ())], dtype)


RUNWAY = _record("x_m y_m east north elevation_m length_m glide_slope")

# What is fixed about a flight, then what happened to it. `departs` and `lands` index the runways.
FLIGHT = _record(
    floats="""
        lift_off_mps initial_climb_mps climb_mps descent_mps approach_mps highest_mps mach
        takeoff_mps2 low_climb_rate_mps high_climb_rate_mps
        speed_factor descent_slope braking_mps2 bank_tangent reaction_s approach_error_mps
        level_m start_speed_mps occupancy_s
        entry_x_m entry_y_m entry_east entry_north
        takeoff_s entry_s landing_s end_s holding_s
    """,
    u8="key",
    ints="departs lands",
    flags="cruises doglegs_first left_first",
)

# A point of a route or of a planned path. Mode and flags describe the leg that leads to it.
WAYPOINT = _record(
    floats="""
        x_m y_m level_m speed_mps radius_m hold_lowest_m hold_highest_m hold_speed_mps
        east north length_m to_go_m aim_m slope cleared_m
    """,
    ints="index fix mode hold_turn",  # `index` is the route's point that this stands for.
    flags="fly_over inside frozen slides skipped straight_to",
)

SAMPLE = _record(
    floats="""
        x_m y_m z_m east north cas_mps ground_mps climb_mps to_go_m
        cleared_m assigned_mps course_east course_north
    """,
    ints="leg fix mode phase",
    flags="guarded inside frozen",  # Radar separation applies between guarded samples.
)

# Other flights avoid a plan from `first_step` to `firm_step`; the rest of it may be withdrawn.
PLAN = _record(floats="landing_s", ints="first_step airborne_step last_step firm_step route_size")

STATE = _record(
    floats="""
        x_m y_m z_m east north cas_mps ground_mps climb_mps turn_rps pitch_rad axial_g
        gust_east_mps gust_north_mps drift_east_mps drift_north_mps progress
    """,
    ints="flight stage heard_step phase",
    flags="holding onground",
)

RULES = _record(
    floats="""
        ground_m separation_m vertical_m speed_limit_mps speed_limit_m
        lowest_high_mps lowest_far_mps lowest_near_mps near_m longest_vector_m longest_hold_s
        along_noise across_noise vertical_noise gust_sd_mps gust_time_s
    """
)
SCHEDULED_SPEED = _record("to_go_m speed_mps")

# A restricted area while it is active. Its outline is corners[first_corner:end_corner].
RESTRICTION = _record(
    floats="start_s end_s bottom_m top_m west_m east_m south_m north_m",
    ints="area first_corner end_corner",
)

# The controller's choice of how to lose time, or with a short cut to gain it.
MANOEUVRE = _record(floats="slower_mps extra_m", ints="method hold_index", flags="shortcut restart")

TRUTH = _record(
    floats="x_m y_m",
    f4="z_m east_mps north_mps climb_mps cas_mps pitch_rad axial_g",
    ints="flight time_s",
    i1="phase",
    flags="holding onground",
)
# Past the first two, these are the standard deviations of a report's errors.
SENSOR = _record("""
    period_s dropout_share along_m across_m altitude_m speed_mps speed_bias_mps track_rad climb_mps
""")
CLEARANCE = _record(floats="value", ints="flight time_s kind fix")

# A free flight: its start, then its next manoeuvre. A turn is over when none of it is left.
COURSE = _record(
    floats="""
        x_m y_m track_rad tas_mps end_s
        level_m flown_level_m next_level_m manoeuvre_s turn_left_rad
    """,
    ints="manoeuvres",
)
SECTOR = _record("""
    edge_m lowest_m highest_m shortest_leg_s leg_spread_s widest_turn_rad declared_share
    level_change_share level_change_m climb_mps
""")
INTENT = _record(floats="turn_s track_rad x_m y_m", ints="flight time_s")


class FreeSetting(NamedTuple):
    sector: Array  # One SECTOR row.
    rules: Array  # One RULES row.
    wind: Array
    flights: Array
    courses: Array  # This and `states` have a row for each of `flights`.
    states: Array


class Setting(NamedTuple):
    """What all flights share."""

    rules: Array  # One RULES row.
    schedule: Array
    runways: Array
    wind: Array  # By time and height: east + i north.
    restrictions: Array
    corners: Array
    flights: Array


class Slots(NamedTuple):
    """One row for each flight in the air."""

    states: Array
    plans: Array
    routes: Array
    paths: Array
    samples: Array  # Each row is a ring whose length is a power of two.


class Draft(NamedTuple):
    """The plan that is being worked out, and the levels that it has to keep above and below."""

    manoeuvre: Array  # One MANOEUVRE row.
    path: Array
    samples: Array
    floor_m: Array
    ceiling_m: Array
