"""One scoring for every resolver, ours and the peer's. It needs only NumPy.

- A loss is a distinct pair under 5 NM and 1,000 ft, with positions interpolated between steps.
- A loss is "settled" if both had flown 120 s when it began. A list cannot know where a resolver
  has moved the others, so an entrant may appear beside one of them.
- A flight ends abeam its exit. Its path is the distance flown plus what is left to that point.
"""

import numpy as np

from resolution_lists import EARTH_NM, SETTLED_S


def _on_sphere_nm(latitude_deg, longitude_deg):
    latitude = np.radians(latitude_deg)
    longitude = np.radians(longitude_deg)
    from_axis = np.cos(latitude)
    parts = [from_axis * np.cos(longitude), from_axis * np.sin(longitude), np.sin(latitude)]
    return EARTH_NM * np.stack(parts, axis=-1)


class Score:
    """Sums a list's figures from the true positions at each second."""

    def __init__(self, flights):
        count = len(flights.id)
        self.is_done = np.zeros(count, bool)
        self._speeds_kt = flights.tas_kt
        self._places = _on_sphere_nm(flights.lat, flights.lon)
        self._exits = _on_sphere_nm(flights.exit_lat, flights.exit_lon)
        self._direct_nm = np.linalg.norm(self._exits - self._places, axis=1)
        self._courses = (self._exits - self._places) / self._direct_nm[:, None]
        self._flown_nm = np.zeros(count)
        self._flown_s = np.zeros(count)
        self._is_settled_by_pair = {}

    def step(self, rows, latitude_deg, longitude_deg, altitude_ft):
        """Take the positions at the end of a second. Return the indices of those that finish."""
        before = self._places[rows]
        after = _on_sphere_nm(latitude_deg, longitude_deg)
        self._places[rows] = after
        self._flown_nm[rows] += np.linalg.norm(after - before, axis=1)
        self._flown_s[rows] += 1
        self._note_losses(rows, before, after, altitude_ft)
        to_exit = self._exits[rows] - after
        along_nm = (to_exit * self._courses[rows]).sum(axis=1)
        finished = np.flatnonzero(along_nm <= 0)
        for index in finished:
            # Take back the overshoot, and add the way to the exit.
            row = rows[index]
            miss_nm = np.linalg.norm(to_exit[index] - along_nm[index] * self._courses[row])
            self._flown_nm[row] += along_nm[index] + miss_nm
            self._flown_s[row] += (along_nm[index] + miss_nm) / self._speeds_kt[row] * 3600
            self.is_done[row] = True
        return finished

    def _note_losses(self, rows, before, after, altitude_ft):
        squares = (after**2).sum(axis=1)
        is_near = squares[:, None] + squares - 2 * after @ after.T < 6**2
        is_near &= np.abs(altitude_ft[:, None] - altitude_ft) < 1000
        for one, other in zip(*np.nonzero(np.triu(is_near, 1)), strict=True):
            gap = before[one] - before[other]
            change = after[one] - after[other] - gap
            share = min(max(-(gap @ change) / max(change @ change, 1e-12), 0), 1)
            if np.linalg.norm(gap + share * change) < 5:
                pair = tuple(sorted((rows[one], rows[other])))
                is_settled = self._flown_s[list(pair)].min() >= SETTLED_S
                self._is_settled_by_pair.setdefault(pair, bool(is_settled))

    def result(self):
        left_nm = np.where(self.is_done, 0, np.linalg.norm(self._exits - self._places, axis=1))
        direct_s = (self._direct_nm / self._speeds_kt * 3600).sum()
        return {
            "flights": len(self.is_done),
            "unfinished": int((~self.is_done).sum()),
            "losses": len(self._is_settled_by_pair),
            "losses_settled": sum(self._is_settled_by_pair.values()),
            "extra_time_pct": 100 * (self._flown_s.sum() / direct_s - 1),
            "extra_path_pct": 100 * ((self._flown_nm + left_nm).sum() / self._direct_nm.sum() - 1),
        }
