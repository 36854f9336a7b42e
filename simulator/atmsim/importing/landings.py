"""Find each flight's final approaches, and whether each ended in a landing or a go-around."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from atmsim.compiled import Array
from atmsim.importing.airfield import (
    FIELD_M,
    LONGEST_FINAL_M,
    LOW_M,
    THRESHOLD_HEIGHT_M,
    Reports,
    is_at_field,
)
from atmsim.importing.airports import Airport, Runway
from atmsim.units import KT, NM

_LAST_HEARD_M = 2 * NM  # Receivers often lose a flight before it lands.
_LATEST_GO_AROUND_M = 4 * NM
_LATEST_CLEAR_LANDING_M = 6 * NM
_APPROACH_MPS = 80
_USUAL_PERIOD_S = 5
_RARE_FROM_S = 20
_LONGEST_PERIOD_S = 90
_BETWEEN_APPROACHES_S = 150
_LONGEST_TOUCHDOWN_STEP_S = 30
_SHORTEST_STAY_S = 120
_CLIMB_M = 100
_DESCENT_M = 60
_BRAKING_FROM_M = 1000  # Past the threshold.

# Arrivals reach their final speed about 3 NM out. These are speeds over that one, by distance.
_TO_GO_M = np.arange(0, 20 * NM, 100)
_SPEED_FACTORS = np.interp(_TO_GO_M, [3 * NM, 5 * NM, 10 * NM], [1, 1.2, 1.45])
_AT_FINAL_SPEED_M = np.cumsum(100 / _SPEED_FACTORS) - 100
"""For each distance to go, the distance that takes as long at the final speed."""


@dataclass
class Outcome:
    """What became of one flight at the airport."""

    has_landed: bool = False
    landing_s: float = np.nan
    """NaN if it did not land, or was not heard close enough to time its landing."""
    runway: str | None = None
    go_arounds: int = 0


class _Final(NamedTuple):
    """A stretch of one flight's reports on the way down to a runway. Rows count from its first."""

    runway: Runway
    last: int
    lowest: int
    """The last row at its lowest altitude, or its last row if it has no altitudes."""
    end: int
    """The rows before this one tell how it ended. They reach the next final or the flight's end."""
    period_s: float
    """The usual time between its reports."""

    @property
    def unheard_m(self) -> float:
        """How much further out than usual its last report may lie, because reports are rare."""
        return _APPROACH_MPS * max(self.period_s - _USUAL_PERIOD_S, 0)


def find_outcomes(reports: Reports, airport: Airport, recording_end_s: float) -> dict[int, Outcome]:
    """The outcome for each flight, by its number. The airport must have an elevation."""
    runway_of_row = _runways_ahead(reports, airport)
    bounds = np.flatnonzero(np.diff(reports.flight)) + 1
    is_low = ~(reports.altitude_m > (airport.elevation_m or 0) + LOW_M)
    has_come_close = (runway_of_row >= 0) | (is_low & (abs(reports.place_m) < 2 * FIELD_M))
    outcomes = {}
    for start, end in zip([0, *bounds], [*bounds, len(reports.flight)], strict=True):
        if has_come_close[start:end].any():
            track = reports.take(slice(start, end))
            finals = _finals(track, runway_of_row[start:end], airport)
            outcomes[int(track.flight[0])] = _outcome(track, finals, airport, recording_end_s)
    return outcomes


def _runways_ahead(reports: Reports, airport: Airport) -> Array:
    """For each report, the index of the runway that it is on final for, or -1."""
    height_m = reports.altitude_m - (airport.elevation_m or 0)
    is_near = abs(reports.place_m) < LONGEST_FINAL_M + FIELD_M
    rows = np.flatnonzero(
        is_near & reports.is_flying & ~(height_m > LOW_M + 0.07 * LONGEST_FINAL_M)
    )
    place_m = reports.place_m[rows]
    velocity_mps = reports.velocity_mps[rows]
    # A track that is derived from rare reports overshoots after a turn; the last step does not.
    step_m = place_m - reports.place_m[rows - 1]
    is_rare = reports.time_s[rows] - reports.time_s[rows - 1] >= _RARE_FROM_S
    has_step = is_rare & (reports.flight[rows] == reports.flight[rows - 1])
    nearest_m = np.full(len(rows), np.inf)
    runway_of_row = np.full(len(reports.flight), -1, np.int16)
    for index, runway in enumerate(airport.runways):
        turn = np.conj(runway.direction)
        offset_m = (place_m - runway.threshold_m) * turn
        to_go_m = -offset_m.real
        aside_m = abs(offset_m.imag)
        is_aligned = _is_ahead(velocity_mps * turn) | (has_step & _is_ahead(step_m * turn))
        is_in_line = (
            is_aligned
            & (to_go_m > -runway.length_m)
            & (aside_m < 150 + 0.04 * np.maximum(to_go_m, 0))
            & (aside_m < nearest_m)  # Of parallel runways, the one whose centre line is nearest.
        )
        is_on_final = (to_go_m > 0) & (to_go_m < LONGEST_FINAL_M)
        is_on_final &= ~(height_m[rows] > LOW_M + 0.07 * to_go_m)
        nearest_m[is_in_line] = aside_m[is_in_line]
        runway_of_row[rows[is_in_line]] = np.where(is_on_final[is_in_line], index, -1)
    return runway_of_row


def _is_ahead(along_and_across: Array) -> Array:
    """Whether a direction is within 27 degrees of the runway's."""
    return np.asarray(along_and_across.real > 2 * abs(along_and_across.imag))


def _finals(track: Reports, runway_of_row: Array, airport: Airport) -> list[_Final]:
    rows = np.flatnonzero(runway_of_row >= 0)
    if not len(rows):
        return []
    breaks = np.flatnonzero(np.diff(track.time_s[rows]) > _BETWEEN_APPROACHES_S)
    firsts = [rows[0], *rows[breaks + 1]]
    lasts = [*rows[breaks], rows[-1]]
    ends = [first + 1 for first in firsts[1:]] + [len(track.time_s)]
    finals = []
    for first, last, end in zip(firsts, lasts, ends, strict=True):
        runway = airport.runways[runway_of_row[last]]
        # A take-off roll may start before a displaced threshold.
        was_flying = first > 0 and track.is_flying[first - 1]
        if was_flying or _to_go_m(track, first, runway) > 1000:
            lowest = _lowest_row(track, first, last)
            finals.append(_Final(runway, last, lowest, end, _period_s(track, last)))
    return finals


def _lowest_row(track: Reports, first: int, last: int) -> int:
    backwards_m = track.altitude_m[first : last + 1][::-1]
    return last - int(np.argmin(np.where(np.isnan(backwards_m), np.inf, backwards_m)))


def _period_s(track: Reports, last: int) -> float:
    steps_s = sorted(np.diff(track.time_s[max(last - 5, 0) : last + 1]))
    return float(min(steps_s[len(steps_s) // 2], _LONGEST_PERIOD_S)) if steps_s else 0.0


def _to_go_m(track: Reports, row: int, runway: Runway) -> float:
    return float(((runway.threshold_m - track.place_m[row]) / runway.direction).real)


def _outcome(
    track: Reports, finals: list[_Final], airport: Airport, recording_end_s: float
) -> Outcome:
    """A landing is the last final that no climb follows; a go-around is no landing."""
    outcome = Outcome()
    for final in finals:
        after = track.take(slice(final.lowest, final.end))
        is_at_airport = is_at_field(after.place_m, airport)
        is_down = is_at_airport & ~after.is_flying
        has_climbed = _lasting(_has_climbed(after), final)
        has_left = _lasting(_is_off_final(after, final) & ~is_at_airport, final)
        is_leaving = has_climbed | has_left
        if is_leaving.any() and not _has_stayed(after, is_down, is_leaving):
            if _is_go_around(track, final, bool(has_climbed.any())):
                outcome.go_arounds += 1
            continue
        is_timed = _to_go_m(track, final.last, final.runway) < _LAST_HEARD_M + final.unheard_m
        if is_timed or is_down.any() or _is_lost_on_final(track, final, recording_end_s):
            outcome.has_landed = True
            outcome.runway = final.runway.name
            outcome.landing_s = _threshold_time_s(track, final) if is_timed else np.nan
    if np.isnan(outcome.landing_s):
        _add_touchdown(outcome, track, airport)
    return outcome


def _has_climbed(after: Reports) -> Array:
    lowest_m = np.fmin.accumulate(after.altitude_m)
    return np.asarray(after.is_flying & (after.altitude_m > lowest_m + _CLIMB_M))


def _is_off_final(after: Reports, final: _Final) -> Array:
    offset_m = (after.place_m - final.runway.threshold_m) / final.runway.direction
    return np.asarray(after.is_flying & ((offset_m.real > 0) | (abs(offset_m.imag) > 1000)))


def _lasting(is_shown: Array, final: _Final) -> Array:
    """What only one or two frequent reports show may be a fault, and is taken back."""
    fewest = 1 if final.period_s >= _RARE_FROM_S else 3
    return is_shown if is_shown.sum() >= fewest else np.zeros_like(is_shown)


def _is_lost_on_final(track: Reports, final: _Final, recording_end_s: float) -> bool:
    """Whether the flight's reports end on its way down, while those of others go on."""
    return bool(
        final.last >= len(track.time_s) - 3
        and _to_go_m(track, final.last, final.runway) < _LATEST_CLEAR_LANDING_M
        and _descent_m(track, final.lowest) > _DESCENT_M
        and recording_end_s - track.time_s[-1] > final.period_s
    )


def _has_stayed(after: Reports, is_down: Array, is_leaving: Array) -> bool:
    """Whether it was on the ground for a while before it left again."""
    down_s = after.time_s[: is_leaving.argmax()][is_down[: is_leaving.argmax()]]
    return bool(len(down_s) and down_s[-1] - down_s[0] >= _SHORTEST_STAY_S)


def _descent_m(track: Reports, row: int) -> float:
    """How far it came down in the two minutes before this report. NaN if that is unknown."""
    first = np.searchsorted(track.time_s, track.time_s[row] - 125)
    return float(np.fmax.reduce(track.altitude_m[first : row + 1]) - track.altitude_m[row])


def _is_go_around(track: Reports, final: _Final, has_climbed: bool) -> bool:
    """Whether a final that the flight left was a real approach, and no pass across the line."""
    row = final.lowest
    if _to_go_m(track, row, final.runway) > _LATEST_GO_AROUND_M + final.unheard_m:
        return False
    if np.isnan(track.altitude_m[row]):
        return bool(abs(track.velocity_mps[row]) < 180 * KT)
    return has_climbed and _descent_m(track, row) > _DESCENT_M


def _threshold_time_s(track: Reports, final: _Final) -> float:
    """Between the reports on both sides of the threshold, or carried on from the last before it."""
    row = final.last
    time_s = _position_time_s(track, row)
    to_go_m = _to_go_m(track, row, final.runway)
    latest_s = np.inf
    if row + 1 < len(track.time_s):
        past_m = -_to_go_m(track, row + 1, final.runway)
        step_s = float(track.time_s[row + 1]) - time_s
        if 0 <= past_m < _BRAKING_FROM_M and track.is_flying[row + 1]:
            return time_s + step_s * to_go_m / (to_go_m + past_m)
        if past_m >= 0:
            latest_s = time_s + step_s
    remaining_m = float(np.interp(to_go_m, _TO_GO_M, _AT_FINAL_SPEED_M))
    return min(time_s + remaining_m / _final_speed_mps(track, row, to_go_m), latest_s)


def _position_time_s(track: Reports, row: int) -> float:
    """When the flight was at this report's position, which is before its time if it is stale.

    A feed that has lost a flight repeats its last position. Where reports are rare, the first such
    repeat looks new, but lies too close to the report before it for the flight's speed.
    """
    time_s = float(track.time_s[row])
    step_s = time_s - track.time_s[max(row - 1, 0)]
    if not track.has_own_speed[row] or not 10 < step_s < _BETWEEN_APPROACHES_S:
        return time_s
    speed_mps = (abs(track.velocity_mps[row]) + abs(track.velocity_mps[row - 1])) / 2
    flown_s = abs(track.place_m[row] - track.place_m[row - 1]) / speed_mps
    turn_rad = np.angle(track.velocity_mps[row] * np.conj(track.velocity_mps[row - 1]))
    is_stale = abs(turn_rad) < 0.3 and flown_s < 0.9 * step_s
    return float(time_s - step_s + flown_s) if is_stale else time_s


def _final_speed_mps(track: Reports, row: int, to_go_m: float) -> float:
    step_s = track.time_s[row] - track.time_s[max(row - 1, 0)]
    if track.has_own_speed[row] or not 10 < step_s < _BETWEEN_APPROACHES_S:
        return float(abs(track.velocity_mps[row]) / np.interp(to_go_m, _TO_GO_M, _SPEED_FACTORS))
    # A speed that is derived from rare reports follows a trend that has ended by now.
    step_m = abs(track.place_m[row] - track.place_m[row - 1])
    near_m, far_m = np.interp([to_go_m, to_go_m + step_m], _TO_GO_M, _AT_FINAL_SPEED_M)
    return max(float((far_m - near_m) / step_s), 40 * KT)


def _add_touchdown(outcome: Outcome, track: Reports, airport: Airport) -> None:
    """For a flight that came from afar and ends low at the field, but flew no runway's final."""
    away = np.flatnonzero(~(abs(track.place_m) < 2 * FIELD_M + _LAST_HEARD_M))
    if not len(away) or not is_at_field(track.place_m[-1], airport):
        return
    visit = track.take(slice(away[-1], None))
    flying = visit.take(visit.is_flying)
    if not len(flying.time_s):
        return
    is_high = visit.altitude_m[-1] > (airport.elevation_m or 0) + LOW_M
    is_down = not visit.is_flying[-1] and not is_high
    landing_s = np.nan
    if is_at_field(flying.place_m[-1], airport):
        landing_s = _touchdown_time_s(flying, airport, is_down)
    if not np.isnan(landing_s):
        outcome.landing_s = landing_s
        outcome.runway = None
    outcome.has_landed |= is_down or not np.isnan(landing_s)


def _touchdown_time_s(flying: Reports, airport: Airport, is_down: bool) -> float:
    """When it came down through 50 ft, or without altitudes was last flying. NaN if unclear."""
    known = flying.take(~np.isnan(flying.altitude_m))
    if not len(known.time_s):
        is_frequent = (np.diff(flying.time_s[-2:]) <= _LONGEST_TOUCHDOWN_STEP_S).all()
        return float(flying.time_s[-1]) if is_down and is_frequent else np.nan
    ground_m = np.median(known.altitude_m[-3:])
    highest_ground_m = min((airport.elevation_m or 0) + LOW_M, known.altitude_m.min() + 50)
    above = np.flatnonzero(known.altitude_m[:-1] > ground_m + THRESHOLD_HEIGHT_M)
    if ground_m > highest_ground_m or not len(above):
        return np.nan
    before_s, after_s = known.time_s[above[-1] : above[-1] + 2]
    is_frequent = after_s - before_s <= _LONGEST_TOUCHDOWN_STEP_S
    return float(before_s + after_s) / 2 if is_frequent else np.nan
