"""When each restricted area is active. The hours are published ahead, so plans allow for them."""

from functools import cache

import numpy as np
import shapely

from atmsim import noise
from atmsim.compiled import Array
from atmsim.geometry import LocalFrame
from atmsim.scenario import Scenario
from atmsim.scenario.fields import seconds_of_day
from atmsim.units import DAY
from atmsim.world.clock import Clock
from atmsim.world.kernels.records import RESTRICTION


class Restrictions:
    def __init__(self, scenario: Scenario, clock: Clock, frame: LocalFrame) -> None:
        self._areas, self._seed, self._clock = scenario.airspace.areas, scenario.seed, clock
        self.names = list(self._areas)
        self._outlines = [
            shapely.Polygon([corner.in_frame(frame) for corner in area.outline])
            for area in self._areas.values()
        ]
        self.corners: Array = shapely.get_coordinates(self._outlines)
        self._ends = np.cumsum([0, *shapely.get_num_coordinates(self._outlines)])
        self.on_day = cache(self._on_day)
        self.union = cache(self._union)

    def around(self, time_s: float) -> Array:
        """The periods of activity that begin on the day of `time_s`, the day before or after."""
        day = self._clock.local_day(time_s)[0]
        return np.concatenate(
            [self.on_day(day + offset) for offset in (-1, 0, 1)], dtype=RESTRICTION
        )

    def active(self, periods: Array, start_s: float, end_s: float) -> tuple[int, ...]:
        """The areas that are active at some time in [start_s, end_s]."""
        overlaps = (periods["start_s"] <= end_s) & (periods["end_s"] > start_s)
        return tuple(sorted(set(periods["area"][overlaps].tolist())))

    def kinds(self, areas: tuple[int, ...]) -> str:
        return "+".join(sorted({self._areas[self.names[area]].kind for area in areas})) or "none"

    def _union(self, areas: tuple[int, ...]) -> shapely.Geometry:
        return shapely.union_all([self._outlines[area] for area in areas])

    def _on_day(self, day: int) -> Array:
        rows, midnight_s = [], self._clock.midnight_s + day * DAY
        for number, (name, area) in enumerate(self._areas.items()):
            west, south, east, north = self._outlines[number].bounds
            key = noise.key_of(self._seed, "area", name)
            draws = noise.uniforms(key, noise.CHOICE, (day + 1) * 24 + np.arange(len(area.active)))
            for hours, draw in zip(area.active, draws, strict=True):
                start_s, end_s = seconds_of_day(hours.start), seconds_of_day(hours.end)
                if draw < hours.share_of_days:
                    times = midnight_s + start_s, midnight_s + end_s + DAY * (end_s <= start_s)
                    extent = area.bottom_m, area.top_m, west, east, south, north
                    rows.append((*times, *extent, number, *self._ends[number : number + 2]))
        return np.array(rows, RESTRICTION)
