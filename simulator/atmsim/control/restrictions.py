"""When each restricted area is active. The hours are published ahead, so plans allow for them."""

import numpy as np
import shapely

from atmsim import noise
from atmsim.compiled import Array
from atmsim.control.kernels.records import RESTRICTION
from atmsim.geometry import LocalFrame
from atmsim.records import one_record
from atmsim.scenario import Scenario
from atmsim.scenario.fields import seconds_of_day
from atmsim.units import DAY
from atmsim.world.clock import Clock


class Restrictions:
    """The scenario's restricted areas, numbered in its order, and their periods of activity."""

    def __init__(self, scenario: Scenario, clock: Clock, frame: LocalFrame) -> None:
        self._areas = scenario.airspace.areas
        self._seed = scenario.seed
        self._clock = clock
        self.names = list(self._areas)
        self._outlines = [
            shapely.Polygon([corner.in_frame(frame) for corner in area.outline])
            for area in self._areas.values()
        ]
        self.corners: Array = shapely.get_coordinates(self._outlines)
        """The closed outlines of all areas, one after another."""
        sizes = shapely.get_num_coordinates(self._outlines).tolist()
        self._first_corners = np.cumsum([0, *sizes])
        self._periods_around_day: dict[int, Array] = {}

    def periods_around(self, time_s: float) -> Array:
        """The RESTRICTION records that begin on the day of `time_s`, the day before or after."""
        day = self._clock.local_day(time_s)[0]
        if day not in self._periods_around_day:
            rows = self._periods(day - 1) + self._periods(day) + self._periods(day + 1)
            self._periods_around_day = {day: np.array(rows, RESTRICTION)}
        return self._periods_around_day[day]

    def active(self, periods: Array, start_s: float, end_s: float) -> tuple[int, ...]:
        """The areas that are active at some time from `start_s` to `end_s`."""
        overlaps = (periods["start_s"] <= end_s) & (periods["end_s"] > start_s)
        return tuple(sorted(set(periods["area"][overlaps].tolist())))

    def kinds(self, areas: tuple[int, ...]) -> str:
        """The kinds of these areas, as the `operations` table has them."""
        return "+".join(sorted({self._areas[self.names[area]].kind for area in areas})) or "none"

    def union(self, areas: tuple[int, ...]) -> shapely.Geometry:
        """The ground that these areas cover."""
        return shapely.union_all([self._outlines[area] for area in areas])

    def _periods(self, day: int) -> list[tuple[float, ...]]:
        rows = []
        midnight_s = self._clock.midnight_s + day * DAY
        for number, (name, area) in enumerate(self._areas.items()):
            west_m, south_m, east_m, north_m = self._outlines[number].bounds
            key = noise.key_of(self._seed, "area", name)
            draws = noise.uniforms(key, noise.CHOICE, (day + 1) * 24 + np.arange(len(area.active)))
            for hours, draw in zip(area.active, draws, strict=True):
                if draw >= hours.share_of_days:
                    continue
                start_s = midnight_s + seconds_of_day(hours.start)
                end_s = midnight_s + seconds_of_day(hours.end)
                if end_s <= start_s:
                    end_s += DAY
                rows.append(
                    one_record(
                        RESTRICTION,
                        start_s=start_s,
                        end_s=end_s,
                        bottom_m=area.bottom_m,
                        top_m=area.top_m,
                        west_m=west_m,
                        south_m=south_m,
                        east_m=east_m,
                        north_m=north_m,
                        area=number,
                        first_corner=self._first_corners[number],
                        end_corner=self._first_corners[number + 1],
                    ).item()
                )
        return rows
