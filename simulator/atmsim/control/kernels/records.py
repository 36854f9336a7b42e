"""The controllers' private state, as record types. All values are SI."""

import math
from typing import NamedTuple

import numpy as np

from atmsim.compiled import Array
from atmsim.records import record_type
from atmsim.world.kernels.records import NONE

STEP_S = 4  # Between the samples of a plan, and between a controller's looks at the traffic.

# Why a flight is planned: it has no plan, needs another along its route, or has a new route.
NEW, AMEND, REROUTE = range(3)
# What comes of it.
PLANNED, START_BLOCKED, AREA_BLOCKED, NO_PLAN = range(4)
# Ways to lose time. With STACK, the legs of a hold are timed to lose all of it.
SPEED_ONLY, TROMBONE, LEFT_DOGLEG, RIGHT_DOGLEG, STACK = range(5)
# What a flight can need a decision for.
SHORT_FINAL, LANDED, OFF_PLAN, GONE = range(4)


class Request(NamedTuple):
    """What the planner is asked for. A plan starts now, from the aircraft's present state."""

    slot: int
    kind: int
    not_before_s: float = 0.0
    """The earliest landing, apart from its leader."""
    leader: int = NONE
    """The flight that lands before it."""
    interval_s: float = 0.0
    """The least time between their landings."""
    behind_m: float = 0.0
    """How far out it must still be when the leader lands."""
    earlier_leader: int = NONE
    """The flight that lands before its leader."""
    behind_earlier_m: float = 0.0
    closed_from_s: float = math.inf
    """It may not land from this time until the next, because its runway is closed."""
    closed_until_s: float = math.inf
    slack_s: float = math.inf
    """How much later than its turn it may land."""
    shortcut: bool = False
    ignored_steps: int = 0
    """Conflicts this soon are accepted, for a flight that has nowhere to wait."""
    low_steps: int = 0
    """For so long a go-around stays at `low_level_m`, while a departure climbs away above it."""
    low_level_m: float = math.inf
    may_wait: bool = False
    """If an area is in its way now, the flight may lose time until that has gone."""
    estimate_only: bool = False
    """Only work out when it would end its route with the sky to itself."""
    follows_estimate: bool = False
    """The draft still has the flight as such an estimate flew it, which saves flying it again."""


REQUEST = record_type(**Request.__annotations__)

RULES = record_type(
    separation_m=float,  # With the buffer.
    final_separation_m=float,  # Between two frozen samples, where the buffer may be smaller.
    vertical_m=float,
    lowest_high_mps=float,  # The scenario's `lowest_speeds`.
    lowest_far_mps=float,
    lowest_near_mps=float,
    near_m=float,
    longest_vector_m=float,
    longest_hold_s=float,
)

SCHEDULED_SPEED = record_type(to_go_m=float, speed_mps=float)

# A restricted area while it is active. Its outline is corners[first_corner:end_corner].
RESTRICTION = record_type(
    start_s=float,
    end_s=float,
    bottom_m=float,
    top_m=float,
    west_m=float,
    south_m=float,
    east_m=float,
    north_m=float,
    area=np.int32,
    first_corner=np.int32,
    end_corner=np.int32,
)

# A point of the path that a controller intends. Its direction and flags are those of the leg to it.
PATH_POINT = record_type(
    x_m=float,
    y_m=float,
    east=float,
    north=float,
    turn_lead=float,
    to_go_m=float,  # From leaving the point.
    level_m=float,
    speed_mps=float,
    aim_m=float,  # The altitude at which to cross it.
    cleared_m=float,  # The level to give for that; NaN if no clearance aims at this point.
    hold_m=float,  # The track to fly in laps of its hold that have not begun yet.
    hold_laps=np.int32,  # How many these are, if they have standard legs; or else 0.
    index=np.int32,  # The point of the route that it stands for.
    fix=np.int32,
    reached_by=np.int32,
    fly_over=bool,
    inside=bool,
    is_final=bool,
    is_base_or_final=bool,
    on_localiser=bool,  # From here the path follows the centreline.
)

# Where a plan has its flight at one step.
SAMPLE = record_type(
    x_m=float,
    y_m=float,
    z_m=float,
    climb_mps=np.float32,
    ground_mps=np.float32,
    speed_mps=np.float32,  # The airspeed that the crew then aims for.
    to_go_m=np.float32,
    margin_m=np.float32,  # How far it may have drifted, while it followed no line on the ground.
    index=np.int16,  # The point of the route that it is flying to.
    phase=np.int8,
    guarded=bool,  # Radar separation applies between guarded samples.
    inside=bool,
    frozen=bool,  # Too near the runway to be moved in the sequence.
    holding=bool,
    turns_freely=bool,  # In a long turn that follows no line, so that its speed sets its width.
)

# One flight's plan. Its samples, clearances and route are rows of the arrays of those names.
PLAN = record_type(
    flight=np.int32,
    route=np.int32,  # The published route that the aircraft should have.
    route_size=np.int32,
    first_step=np.int32,  # Sample i is for the time (first_step + i) * STEP_S.
    size=np.int32,  # 0 if there is no plan.
    firm_size=np.int32,  # Others avoid this many samples; the rest have been withdrawn.
    clearance_count=np.int32,  # The time of each is when it takes effect, from the first sample.
    next_clearance=np.int32,
    lift_off_s=float,
    not_before_s=float,
    not_after_s=float,  # Its runway closes then.
    interval_s=float,
    leader=np.int32,
    go_arounds=np.int32,  # Those that it allows for.
    progress=float,  # Where the aircraft is, as a fractional sample number.
    late_s=float,
    assigned_mps=float,  # The speed that the plan has assigned by now.
    given_mps=float,  # The speed that was last issued, with any correction.
    correction=np.int32,  # In steps of 10 kt.
    has_reported_final=bool,
    has_landed=bool,
    is_off=bool,  # The aircraft has strayed from it, so that another would be better.
    is_lost=bool,  # It has strayed so far that the plan is of no more use.
    doglegs_first=bool,  # This and the rest are the habits of its controller and crew.
    left_first=bool,
    is_stepped=bool,  # It descends in steep steps, and flies level between them.
    step_down_m=float,  # The most that one clearance descends it by.
    early_m=float,  # How far before the final approach it aims to be down.
    schedule_scale=float,  # Multiplies the distances of the speed schedule.
    apex_shift=float,  # From -1 to 1: how far from its leg's middle a dogleg turns back.
)

# The planner's working state: the manoeuvre that is tried, and how far it has been flown.
TRIAL = record_type(
    step=int,  # Now.
    start=int,  # The first sample at which a new clearance can take effect.
    first_index=int,  # The point of the route that the flight is then flying to.
    first_assigned_mps=float,
    method=int,
    slower_mps=float,
    spared_s=float,  # The last 10 kt of `slower_mps` are put off until they lose this much less.
    spared_so_far_s=float,
    extra_m=float,
    hold_index=int,  # NONE if it does not hold.
    hold_laps=int,  # Standard laps, after which `method` loses the rest of the time.
    lap_m=float,
    stuck_at=int,  # The sample of a conflict that no level resolves.
    is_stack_full=bool,  # Whether it failed in or before its hold, where no later vector helps.
    full_at_slower_mps=float,  # The speed reduction at which every stack was found full, or NaN.
    apex_shift=float,
    shortcut=bool,
    is_flown=bool,  # Whether the draft's samples are those of this manoeuvre.
    size=int,  # 0 if it cannot be flown.
    end_s=float,
    unstable_end_s=float,  # When it would have landed, if it was too high to. Otherwise NaN.
    interval_s=float,  # The least behind its leader, at the speeds of this manoeuvre.
    clearance_count=int,
    leg=int,
    constraint=int,  # The point that the descent aims at.
    to_go_m=float,
    margin_m=float,
    assigned_mps=float,
    is_bound=bool,  # Whether the aircraft is finding its own way to the leg's end.
    has_held=bool,
    last_lap=int,
)

ALERT = record_type(flight=int, kind=int)


class PlanArrays(NamedTuple):
    """All plans, and what they must keep to. The last four have a row for each slot."""

    rules: Array  # One RULES record.
    schedule: Array
    restrictions: Array
    corners: Array
    end_s: Array  # By flight number: when its plan lands or ends.
    plans: Array
    routes: Array
    samples: Array
    clearances: Array


class Draft(NamedTuple):
    """The plan that is being worked out."""

    request: Array  # One REQUEST record.
    trial: Array  # One TRIAL record.
    aircraft: Array  # Two copies: as it is at the trial's start, and as the trial moves it.
    path: Array
    samples: Array
    clearances: Array
    floor_m: Array  # For each sample, the levels that keep it above and below other traffic.
    ceiling_m: Array
