"""Find stale positions, and jumps that no aircraft could make. Finders remember each flight."""

import numpy as np

from atmsim.cleaning.reports import FLYING_FROM_KT, Reports
from atmsim.compiled import Array, Record, kernel, subroutine
from atmsim.records import record_type
from atmsim.units import EARTH_RADIUS_M, MINUTE

_FASTEST_MPS = 420.0
_POSITION_SLACK_M = 600.0
_STEEPEST_FPS = 10_000 / MINUTE
_ALTITUDE_SLACK_FT = 300.0
_BELIEVED_AFTER_S = 60.0

# A flight's last good point, and its rivals: points that agree with each other but not with that.
_TRAIL = record_type(
    good=(np.float32, 3),
    good_s=float,
    good_count=int,
    rival=(np.float32, 3),
    rival_s=float,
    rival_count=int,
    first_rival_s=float,
)


class StalePositions:
    """A feed that has lost a flight repeats its last position and speed."""

    def __init__(self, flight_count: int) -> None:
        self._last_positions = np.full((flight_count, 2), np.nan)

    def find(self, reports: Reports) -> Array:
        """Which of the next reports repeat the position of a flight that is moving."""
        repeats = _repeats(
            reports.flight, reports.latitude, reports.longitude, self._last_positions
        )
        # Such a feed may also say that the flight is on the ground, so the speed goes first.
        is_standing = np.where(
            np.isnan(reports.groundspeed),
            reports.onground == 1,
            reports.groundspeed < FLYING_FROM_KT,
        )
        is_stale: Array = repeats & ~is_standing
        return is_stale


class PositionJumps:
    """Positions that are too far from the flight's last good one."""

    def __init__(self, flight_count: int) -> None:
        self._trails = np.zeros(flight_count, _TRAIL)

    def find(self, reports: Reports) -> Array:
        """Which of the next reports have one."""
        north = np.radians(reports.latitude, dtype="f4")
        east = np.radians(reports.longitude, dtype="f4")
        points_m = np.empty((len(north), 3), np.float32)
        points_m[:, 0] = np.cos(north) * np.cos(east)
        points_m[:, 1] = np.cos(north) * np.sin(east)
        points_m[:, 2] = np.sin(north)
        points_m *= EARTH_RADIUS_M
        return _jumps(
            reports.flight, reports.time_ms, points_m, _FASTEST_MPS, _POSITION_SLACK_M, self._trails
        )


class AltitudeJumps:
    """Altitudes that are too far from the flight's last good one."""

    def __init__(self, flight_count: int) -> None:
        self._trails = np.zeros(flight_count, _TRAIL)

    def find(self, reports: Reports) -> Array:
        """Which of the next reports have one."""
        points_ft = reports.altitude.reshape(-1, 1).copy()
        return _jumps(
            reports.flight,
            reports.time_ms,
            points_ft,
            _STEEPEST_FPS,
            _ALTITUDE_SLACK_FT,
            self._trails,
        )


@kernel
def _repeats(flights: Array, latitude: Array, longitude: Array, last_positions: Array) -> Array:
    repeats = np.empty(len(flights), np.bool_)
    for row, flight in enumerate(flights):
        last = last_positions[flight]
        repeats[row] = last[0] == latitude[row] and last[1] == longitude[row]
        last[0] = latitude[row]
        last[1] = longitude[row]
    return repeats


@kernel
def _jumps(
    flights: Array, times_ms: Array, points: Array, fastest: float, slack: float, trails: Array
) -> Array:
    """Which points cannot be reached from their flight's last good one. NaN is passed over.

    Rivals become good once they outnumber the good points or have lasted a minute, so one bad
    first report does not condemn a flight.
    """
    is_jump = np.zeros(len(flights), np.bool_)
    for row, flight in enumerate(flights):
        if np.isnan(points[row, 0]):
            continue
        trail = trails[flight]
        time_s = times_ms[row] / 1000
        reach = fastest * abs(time_s - trail.good_s) + slack
        if trail.good_count and not _is_within(points, row, trail.good, reach):
            reach = fastest * abs(time_s - trail.rival_s) + slack
            if not (trail.rival_count and _is_within(points, row, trail.rival, reach)):
                trail.first_rival_s = time_s
                trail.rival_count = 0
            _copy_point(points, row, trail.rival)
            trail.rival_s = time_s
            trail.rival_count += 1
            if not _rivals_win(trail):
                is_jump[row] = True
                continue
            trail.good_count = trail.rival_count - 1
        _copy_point(points, row, trail.good)
        trail.good_s = time_s
        trail.good_count += 1
        trail.rival_count = 0
    return is_jump


@subroutine
def _rivals_win(trail: Record) -> bool:
    lasted_s = abs(trail.rival_s - trail.first_rival_s)
    have_lasted = trail.rival_count > 2 and lasted_s >= _BELIEVED_AFTER_S
    return bool(trail.rival_count > trail.good_count or have_lasted)


@subroutine
def _is_within(points: Array, row: int, other: Array, reach: float) -> bool:
    squared = 0.0
    for axis in range(points.shape[1]):
        squared += (points[row, axis] - other[axis]) ** 2
    return squared <= reach**2


@subroutine
def _copy_point(points: Array, row: int, target: Array) -> None:
    for axis in range(points.shape[1]):
        target[axis] = points[row, axis]
