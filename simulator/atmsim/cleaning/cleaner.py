"""The steps of cleaning, in their order."""

from collections import Counter

import numpy as np

from atmsim.cleaning.faults import AltitudeJumps, PositionJumps, StalePositions
from atmsim.cleaning.rates import ClimbRates, Velocities
from atmsim.cleaning.reports import FLYING_FROM_KT, Reports
from atmsim.compiled import Array, kernel


class Cleaner:
    """Drops stale positions and jumps, and fills in what reports lack.

    Reports may come in pieces, each later than the one before. Dropped rows are counted in
    `dropped` by their fault, and changed values in `mended`.
    """

    def __init__(self, flight_count: int, dropped: Counter[str], mended: Counter[str]) -> None:
        self._dropped = dropped
        self._mended = mended
        self._stale_positions = StalePositions(flight_count)
        self._position_jumps = PositionJumps(flight_count)
        self._altitude_jumps = AltitudeJumps(flight_count)
        self._velocities = Velocities()
        self._climb_rates = ClimbRates()
        self._last_altitudes = np.full(flight_count, np.nan, np.float32)
        self._last_climb_rates = np.full(flight_count, np.nan, np.float32)

    def clean(self, reports: Reports) -> tuple[Array, Reports]:
        """A mask of the next reports that are kept, and those reports as they are mended."""
        is_kept = ~self._stale_positions.find(reports)
        self._dropped["repeated position"] += _count(~is_kept)
        reports = reports.kept(is_kept)

        is_jump = self._position_jumps.find(reports)
        self._dropped["jump in position"] += _count(is_jump)
        is_kept[is_kept] = ~is_jump
        reports = reports.kept(~is_jump)

        is_jump = self._altitude_jumps.find(reports)
        self._mended["jump in altitude"] += _count(is_jump)
        reports = reports._replace(altitude=np.where(is_jump, np.nan, reports.altitude))
        return is_kept, self.with_climb_rates(self._with_velocities(reports))

    def with_climb_rates(self, reports: Reports) -> Reports:
        """Derive missing vertical rates. Where there is no altitude or rate, carry the last on."""
        derived = self._climb_rates.derive(reports.flight, reports.time_ms, reports.altitude)
        rates = self._filled(reports.vertical_rate, derived, "vertical_rate derived")
        altitudes = _carried_on(reports.flight, reports.altitude, self._last_altitudes)
        return reports._replace(
            altitude=self._filled(reports.altitude, altitudes, "altitude carried on"),
            vertical_rate=_carried_on(reports.flight, rates, self._last_climb_rates),
        )

    def _with_velocities(self, reports: Reports) -> Reports:
        """Derive missing speeds and tracks, and from the speed a missing `onground`."""
        speeds_kt, tracks_deg = self._velocities.derive(reports)
        speeds_kt = self._filled(reports.groundspeed, speeds_kt, "groundspeed derived")
        is_slow = speeds_kt < FLYING_FROM_KT
        return reports._replace(
            groundspeed=speeds_kt,
            track=self._filled(reports.track, tracks_deg, "track derived"),
            onground=np.where(np.isnan(reports.onground), is_slow, reports.onground),
        )

    def _filled(self, values: Array, stand_ins: Array, remedy: str) -> Array:
        is_filled = np.isnan(values) & ~np.isnan(stand_ins)
        self._mended[remedy] += _count(is_filled)
        return np.where(is_filled, stand_ins, values)


def _count(mask: Array) -> int:
    return int(np.count_nonzero(mask))


@kernel
def _carried_on(flights: Array, values: Array, last_values: Array) -> Array:
    """The values, with each NaN replaced by the flight's last value."""
    carried = np.empty_like(values)
    for row, flight in enumerate(flights):
        if not np.isnan(values[row]):
            last_values[flight] = values[row]
        carried[row] = last_values[flight]
    return carried
