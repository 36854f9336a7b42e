"""Trajectory: where will the flight be at each horizon?"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from atmsim.api import Context
from atmsim.compiled import Array
from atmsim.datasets.recorded import Recording
from atmsim.scenario import Scenario
from atmsim.tasks.base import Counter, Counts, Task
from atmsim.tasks.columns import Table, take
from atmsim.tasks.picture import Picture
from atmsim.tasks.truth import Truth
from atmsim.units import FT

_ERRORS = ("horizontal_m", "along_m", "cross_m", "vertical_m")


class Trajectory(Task):
    name, baseline = "trajectory", "trajectory.constant-velocity"
    tolerance = 0.5

    def __init__(self, scenario: Scenario, context: Context, recording: Recording | None) -> None:
        super().__init__(scenario, context, recording)
        horizons_s = context.horizons_s
        self.answer_shape, self.delay_s = (len(horizons_s), 3), horizons_s[-1] + self.lag_s
        self.headline = f"horizontal_m@{horizons_s[len(horizons_s) // 2]}s"

    def ask(self, picture: Picture) -> Table:
        seen = picture.snapshots(picture.instants(self.settings.trajectory.period_s))
        reports = picture.reports.rows
        speeds = reports["east_mps"]
        if self.has_altitude:
            speeds = speeds + reports["vertical_rate_mps"] + reports["altitude_m"]
        return take(seen, (~reports["onground"] & ~np.isnan(speeds))[seen["report"]])

    def encode(self, value: ArrayLike) -> Array:
        positions = super().encode(value)
        if not self.has_altitude:  # Then none can be asked of the plug-in.
            positions[..., 2:] = 0
        return positions

    def label(self, asked: Table, picture: Picture, truth: Truth) -> Table:
        """A horizon past the end of the flight is NaN; if the first is, it is censored."""
        times_s = asked["time_s"][:, None] + self.context.horizons_s
        true = truth.at(asked["flight"][:, None], times_s, "x_m", "y_m", "altitude_m", "track_rad")
        return {
            "value": np.stack([true["x_m"], true["y_m"], true["altitude_m"]], axis=-1),
            "known": ~np.isnan(true["x_m"][:, 0]),
            "track_rad": true["track_rad"],
        }

    def to_sample(self, labels: Table) -> Table:
        values = np.concatenate([labels["value"], labels["track_rad"][..., None]], axis=-1)
        names = self._label_names()
        return dict(zip(names, values.reshape(-1, len(names)).T, strict=True))

    def from_sample(self, columns: Table) -> Table:
        values = np.stack([columns[name] for name in self._label_names()], axis=1).reshape(
            -1, len(self.context.horizons_s), 4
        )
        return {
            "value": values[..., :3],
            "known": ~np.isnan(values[:, 0, 0]),
            "track_rad": values[..., 3],
        }

    def _label_names(self) -> list[str]:
        parts = ("x_m", "y_m", "altitude_m", "track_rad")
        return [
            f"label_{part}@{horizon_s}s" for horizon_s in self.context.horizons_s for part in parts
        ]

    def counter(self) -> Counter:
        return _count

    def metrics(self, sums: Table) -> Table:
        return {
            f"{name}@{horizon_s}s": sums[name][:, index] / sums[f"{name} labels"][:, index]
            for name in _ERRORS
            for index, horizon_s in enumerate(self.context.horizons_s)
        }

    def stored(self, asked: Table, labels: Table, answers: Table) -> dict[str, Any]:
        columns = {"horizon_s": np.tile(self.context.horizons_s, len(asked["flight"]))}
        for side, table in (("answer", answers), ("label", labels)):
            x_m, y_m, altitude_m = table["value"].reshape(-1, 3).T
            latitude, longitude = self.context.frame.to_geographic(x_m, y_m)
            columns[f"{side}_latitude"] = np.where(np.isfinite(latitude), latitude, np.nan)
            columns[f"{side}_longitude"] = np.where(np.isfinite(longitude), longitude, np.nan)
            columns[f"{side}_altitude"] = altitude_m / FT
        return columns


def _count(asked: Table, labels: Table, answers: Table) -> Counts:
    east_m, north_m, up_m = np.moveaxis(answers["value"] - labels["value"], -1, 0)
    sine, cosine = np.sin(labels["track_rad"]), np.cos(labels["track_rad"])
    errors = (
        np.hypot(east_m, north_m),
        east_m * sine + north_m * cosine,
        east_m * cosine - north_m * sine,
        up_m,
    )
    counts = {name: np.nan_to_num(abs(error)) for name, error in zip(_ERRORS, errors, strict=True)}
    return counts | {
        f"{name} labels": ~np.isnan(error) for name, error in zip(_ERRORS, errors, strict=True)
    }
