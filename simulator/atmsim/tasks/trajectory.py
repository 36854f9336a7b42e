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
from atmsim.units import FT, KM

_REGION = ("region_along_m", "region_across_m", "region_direction_deg")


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
        def count(asked: Table, labels: Table, answers: Table) -> Counts:
            values = _errors(labels, answers)
            if self.settings.trajectory.by_attribute:
                values |= self._errors_by_attribute(labels["value"], answers["value"])
            return {
                **{name: np.nan_to_num(each) for name, each in values.items()},
                **{f"{name} count": ~np.isnan(each) for name, each in values.items()},
            }

        return count

    def metrics(self, sums: Table) -> Table:
        metrics = {}
        for name in (each for each in sums if not each.endswith(" count")):
            means = sums[name] / sums[f"{name} count"]
            for horizon_s, mean in zip(self.context.horizons_s, means.T, strict=True):
                metrics[f"{name}@{horizon_s}s"] = np.sqrt(mean) if name.startswith("rmse") else mean
        covered, regions = (sums[name].sum(axis=1) for name in ("coverage_90", "coverage_90 count"))
        return metrics | {"coverage_90": covered / regions}

    def _errors_by_attribute(self, true_m: Array, answers_m: Array) -> Table:
        true, said = (self._geographic(each) for each in (true_m, answers_m))
        errors: Table = {}
        for name, values in true.items():
            error = abs(said[name] - values)
            errors |= {f"rmse_{name}": error**2, f"mae_{name}": error}
            errors[f"mape_{name}"] = error / np.where(values == 0, np.nan, abs(values))
        return errors

    def _geographic(self, positions_m: Array) -> Table:
        latitude, longitude = self.context.frame.to_geographic(
            positions_m[..., 0], positions_m[..., 1]
        )
        columns = {
            "longitude": longitude,
            "latitude": latitude,
            "altitude": positions_m[..., 2] / FT,
        }
        return {name: np.where(np.isfinite(each), each, np.nan) for name, each in columns.items()}

    def stored(self, asked: Table, labels: Table, answers: Table) -> dict[str, Any]:
        columns = {"horizon_s": np.tile(self.context.horizons_s, len(asked["flight"]))}
        for side, table in (("answer", answers), ("label", labels)):
            places = self._geographic(table["value"].reshape(-1, 3))
            columns |= {f"{side}_{name}": values for name, values in places.items()}
        return columns | dict(zip(_REGION, answers["region"].reshape(-1, 3).T, strict=True))


def _errors(labels: Table, answers: Table) -> Table:
    """What each metric is the mean of; NaN where there is no label, or no region."""
    east_m, north_m, up_m = np.moveaxis(answers["value"] - labels["value"], -1, 0)
    flat_m = north_m + 1j * east_m
    on_track_m = flat_m * np.exp(-1j * labels["track_rad"])
    along_m, across_m, direction_deg = np.moveaxis(answers["region"], -1, 0)
    in_region_m = flat_m * np.exp(-1j * np.radians(direction_deg))
    reach = np.hypot(in_region_m.real / along_m, in_region_m.imag / across_m)
    return {
        "horizontal_m": abs(flat_m),
        "along_m": abs(on_track_m.real),
        "cross_m": abs(on_track_m.imag),
        "vertical_m": abs(up_m),
        "rmse_m": abs(flat_m) ** 2 + np.nan_to_num(up_m) ** 2,
        "coverage_90": np.where(np.isnan(reach), np.nan, reach <= 1),
        "region_km2": np.pi * along_m * across_m / KM**2 + 0 * reach,
    }
