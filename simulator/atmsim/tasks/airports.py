"""The airports of a recording that has several, and the frame around each of them."""

import numpy as np

from atmsim.compiled import Array
from atmsim.datasets.recorded import Recording
from atmsim.geometry import LocalFrame
from atmsim.tasks.columns import Table
from atmsim.units import NM


class Airports:
    """A recording's airports, known by their index. The first is at the origin of `frame`."""

    def __init__(self, recording: Recording, frame: LocalFrame) -> None:
        layouts = recording.airports.values()
        latitudes = [each.latitude_deg for each in layouts]
        longitudes = [each.longitude_deg for each in layouts]
        self.names = np.array(list(recording.airports), object)
        self.frames = [frame, *map(LocalFrame, latitudes[1:], longitudes[1:])]
        self.x_m, self.y_m = frame.to_local(latitudes, longitudes)
        self.elevation_m = np.array([each.elevation_m or 0.0 for each in layouts])
        self._ring_m = (recording.ring_nm or 0) * NM

    def __len__(self) -> int:
        return len(self.names)

    def indices_of(self, names: Array) -> Array:
        """The index of each of these airports, or -1 for an empty name."""
        indices = np.full(len(names), -1)
        for index, name in enumerate(self.names):
            indices[names == name] = index
        return indices

    def in_use(self, x_m: Array, y_m: Array, departed_from: Array) -> Array:
        """The airport that a flight has left, while it is inside that ring; else the nearest."""
        distances_m = np.hypot(x_m[:, None] - self.x_m, y_m[:, None] - self.y_m)
        from_departure_m = distances_m[np.arange(len(x_m)), departed_from]
        is_leaving = (departed_from >= 0) & (from_departure_m <= self._ring_m)
        return np.where(is_leaving, departed_from, distances_m.argmin(axis=1))


class AirportFrames:
    """For each row, the frame that is centred on one airport. `indices` says which."""

    def __init__(self, airports: Airports, indices: Array) -> None:
        self.indices = indices
        self._airports = airports

    def take(self, rows: Array) -> "AirportFrames":
        return AirportFrames(self._airports, self.indices[rows])

    def mapped(self, states: Table) -> Table:
        """New `x_m` and `y_m`, and any `east_mps` and `north_mps`, from the dataset's frame."""
        shared = self._airports.frames[0]
        mapped = {name: values.copy() for name, values in states.items()}
        for index, own in enumerate(self._airports.frames[1:], start=1):
            # Transposed, a history has the rows along its last axis, as `indices` has.
            is_moved = (~np.isnan(states["x_m"].T) & (self.indices == index)).T
            if not is_moved.any():
                continue
            position = shared.to_geographic(states["x_m"][is_moved], states["y_m"][is_moved])
            mapped["x_m"][is_moved], mapped["y_m"][is_moved] = own.to_local(*position)
            if "east_mps" in states:
                speed_and_track = shared.to_true_velocity(
                    *position, states["east_mps"][is_moved], states["north_mps"][is_moved]
                )
                east_mps, north_mps = own.to_local_velocity(*position, *speed_and_track)
                mapped["east_mps"][is_moved] = east_mps
                mapped["north_mps"][is_moved] = north_mps
        return mapped
