"""The terms of the reward. Unlike observations, they come from the truth."""

import math

import numpy as np

from atmsim.compiled import Array, Record, kernel, subroutine
from atmsim.env.settings import EnvSettings, Rewards
from atmsim.records import record_type
from atmsim.scenario import Scenario
from atmsim.units import KT, NM
from atmsim.world.kernels.air import length, unit
from atmsim.world.kernels.records import NONE
from atmsim.world.separation import Minima, separation_minima

TERMS = tuple(Rewards.model_fields)
LOSS, INTRUSION, DETOUR, TIME, SPEED, CLEARANCE, GOAL, MISS = range(len(TERMS))

_EXIT_RADIUS_M = 2.5 * NM  # A flight that ends further from its exit has missed it.
_PLACE = record_type(x_m=float, y_m=float, z_m=np.float32, time_s=np.int32)


class RewardMeter:
    """Measures what each term counts in a step, such as losses or miles, and weighs it."""

    def __init__(self, settings: EnvSettings, scenario: Scenario, flight_count: int) -> None:
        self.weights = np.array([getattr(settings.rewards, term) for term in TERMS])
        self._minima = separation_minima(scenario)
        self._speed_range_mps = settings.speed_range_kt * KT
        self._last_places = np.zeros(flight_count, _PLACE)
        self._index_of = np.full(flight_count, NONE)

    def measure(
        self, truth: Array, clearances: Array, flights: Array, own_rows: Array, group_size: int
    ) -> Array:
        """A row for each of `own_rows` of `flights`, and a column for each of TERMS.

        `truth` and `clearances` are those of the step. Each `group_size` flight numbers are one
        world. The caller fills in GOAL and MISS.
        """
        amounts = np.zeros((len(own_rows), len(TERMS)))
        _measure(
            truth,
            clearances,
            flights,
            own_rows,
            group_size,
            self._minima,
            self._speed_range_mps,
            self._index_of,
            self._last_places,
            amounts,
        )
        return amounts


def is_at_exit(aircraft: Array) -> Array:
    """Whether the aircraft of each of these AIRCRAFT records is near enough to its exit."""
    east_m = aircraft["exit_x_m"] - aircraft["x_m"]
    is_near: Array = np.hypot(east_m, aircraft["exit_y_m"] - aircraft["y_m"]) <= _EXIT_RADIUS_M
    return is_near


@kernel
def _measure(
    truth: Array,
    clearances: Array,
    flights: Array,
    own_rows: Array,
    group_size: int,
    minima: Minima,
    speed_range_mps: float,
    index_of: Array,
    last_places: Array,
    amounts: Array,
) -> None:
    for index in range(len(own_rows)):
        index_of[flights[own_rows[index]].flight] = index
    for clearance in clearances:
        amounts[index_of[clearance.flight], CLEARANCE] += 1
    start = 0
    while start < len(truth):
        end = _end_of_second(truth, start, group_size)
        for place in range(start, end):
            row = truth[place]
            index = index_of[row.flight]
            if index != NONE:
                _add_flying(row, flights[own_rows[index]], speed_range_mps, amounts[index])
                _add_losses(row, truth[start:end], minima, last_places, amounts[index])
        for place in range(start, end):
            row = truth[place]
            last = last_places[row.flight]
            last.x_m = row.x_m
            last.y_m = row.y_m
            last.z_m = row.z_m
            last.time_s = row.time_s
        start = end
    for index in range(len(own_rows)):
        index_of[flights[own_rows[index]].flight] = NONE


@subroutine
def _end_of_second(truth: Array, start: int, group_size: int) -> int:
    """The row after the last one that has the time and the world of row `start`."""
    first_flight = truth[start].flight // group_size * group_size
    end = start + 1
    while end < len(truth) and truth[end].time_s == truth[start].time_s:
        if truth[end].flight >= first_flight + group_size:
            break
        end += 1
    return end


@subroutine
def _add_flying(row: Record, own: Record, speed_range_mps: float, amounts: Array) -> None:
    east, north = unit(own.next_x_m - row.x_m, own.next_y_m - row.y_m)
    closing_mps = east * row.east_mps + north * row.north_mps
    amounts[DETOUR] += (length(float(row.east_mps), float(row.north_mps)) - closing_mps) / NM
    amounts[TIME] += 1
    if not math.isnan(own.cleared_cas_mps):
        amounts[SPEED] += abs(own.cleared_cas_mps - own.planned_cas_mps) / speed_range_mps


@subroutine
def _add_losses(
    own: Record, others: Array, minima: Minima, last_places: Array, amounts: Array
) -> None:
    for place in range(len(others)):
        other = others[place]
        if other.flight == own.flight or not _are_close(own, other, minima):
            continue
        amounts[INTRUSION] += 1
        own_before = last_places[own.flight]
        other_before = last_places[other.flight]
        were_both_flying = own_before.time_s == other_before.time_s == own.time_s - 1
        if not (were_both_flying and _are_close(own_before, other_before, minima)):
            amounts[LOSS] += 1


@subroutine
def _are_close(own: Record, other: Record, minima: Minima) -> bool:
    horizontal_m, vertical_m, lowest_m = minima
    if (own.x_m - other.x_m) ** 2 + (own.y_m - other.y_m) ** 2 >= horizontal_m**2:
        return False
    are_close: bool = abs(own.z_m - other.z_m) < vertical_m and min(own.z_m, other.z_m) > lowest_m
    return are_close
