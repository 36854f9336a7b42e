"""Trajectory: where will the flight be at each horizon?"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from atmsim.api import Context
from atmsim.compiled import Array
from atmsim.datasets.recorded import Recording
from atmsim.datasets.recorded_replay import ReportGaps
from atmsim.scenario import Scenario
from atmsim.tasks.base import Counter, Counts, Headline, Task
from atmsim.tasks.columns import Table, take
from atmsim.tasks.track_store import TrackStore
from atmsim.tasks.trajectory import paths
from atmsim.tasks.trajectory.ellipses import is_sound, sizes_in_axes
from atmsim.tasks.trajectory.figures import TrajectoryFigures, headline_horizon_s
from atmsim.tasks.trajectory.replay import TrajectoryReplay
from atmsim.tasks.truth import Truth
from atmsim.units import FT, KM

_LABEL_PARTS = ("x_m", "y_m", "altitude_m", "track_rad")
_REGION_COLUMNS = ("region_along_m", "region_across_m", "region_direction_deg")
_COUNT = " count"  # The suffix of a sum that counts the questions behind another sum.


class Trajectory(Task):
    """Asks at intervals for each airborne flight's position at each horizon."""

    name = "trajectory"
    title = "Trajectory"
    figures = TrajectoryFigures
    replay = TrajectoryReplay
    baselines: tuple[str, ...] = ("trajectory.constant-velocity",)
    needs_true_states = True
    alternative_parts = paths.PARTS
    tolerance = 0.5

    def __init__(self, scenario: Scenario, context: Context, recording: Recording | None) -> None:
        super().__init__(scenario, context, recording)
        horizons_s = context.horizons_s
        shape = (len(horizons_s), 3)
        self.answer_shapes = {"value": shape, "region": shape} | paths.shapes(len(horizons_s))
        self.delay_s = horizons_s[-1] + self.lag_s
        ranked_s = headline_horizon_s(horizons_s)
        self.headline = Headline(
            f"horizontal_m@{ranked_s}s",
            f"mean horizontal error {ranked_s} s ahead, in metres",
        )
        if scenario.airspace.routes and not recording:
            self.baselines = ("trajectory.route", *self.baselines)
        self._has_altitude = recording is None or recording.has_altitude

    def ask(self, store: TrackStore) -> Table:
        seen = store.snapshots(store.instants(self.settings.trajectory.period_s))
        reports = store.reports.rows
        is_usable = ~reports["onground"] & ~np.isnan(reports["east_mps"])
        if self._has_altitude:
            is_usable &= ~np.isnan(reports["altitude_m"] + reports["vertical_rate_mps"])
        return take(seen, is_usable[seen["report"]])

    def label_definition(self) -> dict[str, Any]:
        return {"horizons_s": list(self.context.horizons_s)}

    def label(self, asked: Table, store: TrackStore, truth: Truth) -> Table:
        """A horizon past the end of the flight is NaN; if the first is, it is censored."""
        times_s = asked["time_s"][:, None] + self.context.horizons_s
        true = truth.at(asked["flight"][:, None], times_s, *_LABEL_PARTS)
        return _as_labels(np.stack([true[part] for part in _LABEL_PARTS], axis=-1))

    def to_sample(self, labels: Table) -> Table:
        values = np.concatenate([labels["value"], labels["track_rad"][..., None]], axis=-1)
        names = self._label_names()
        return dict(zip(names, values.reshape(-1, len(names)).T, strict=True))

    def from_sample(self, columns: Table) -> Table:
        values = np.stack([columns[name] for name in self._label_names()], axis=1)
        return _as_labels(values.reshape(-1, len(self.context.horizons_s), len(_LABEL_PARTS)))

    def encode(self, value: ArrayLike) -> Array:
        positions_m = super().encode(value)
        if not self._has_altitude:  # Then none can be asked of the plug-in.
            positions_m[..., 2:] = 0
        return positions_m

    def faults(self, given: Table) -> Iterator[tuple[Array, str]]:
        if "region" in given:
            problem = "answered with a `region` that is not finite, or has an axis of 0 or less"
            yield ~is_sound(given["region"]), problem
        if "paths" in given:
            yield from paths.faults(given | {"paths": self.encode(given["paths"])})

    def shortlist(self, given: Table) -> Table:
        if "paths" not in given:
            return given
        return given | paths.likeliest(given | {"paths": self.encode(given["paths"])})

    def tolerance_of(self, part: str) -> float:
        return paths.WEIGHT_TOLERANCE if part == "weights" else self.tolerance

    def stored(self, asked: Table, labels: Table, answers: Table) -> dict[str, Any]:
        """A row for each horizon of each question."""
        columns = {"horizon_s": np.tile(self.context.horizons_s, len(asked["flight"]))}
        for side, table in (("answer", answers), ("label", labels)):
            for name, values in self._geographic(table["value"]).items():
                columns[f"{side}_{name}"] = values.ravel()
        for axis, name in enumerate(_REGION_COLUMNS):
            columns[name] = answers["region"][..., axis].ravel()
        if paths.has_paths(answers).any():
            columns |= paths.stored(answers, self._geographic(answers["paths"]))
        return columns

    def counter(self) -> Counter:
        return self._count

    def metrics(self, sums: Table) -> Table:
        metrics = {}
        for name in sums:
            if name.endswith(_COUNT):
                continue
            means = sums[name] / sums[name + _COUNT]
            if name in paths.METRICS:
                metrics[name] = means
                continue
            if name.startswith("rmse"):
                means = np.sqrt(means)
            for horizon_s, mean in zip(self.context.horizons_s, means.T, strict=True):
                metrics[f"{name}@{horizon_s}s"] = mean
        covered = sums["coverage_90"].sum(axis=1)
        regions = sums["coverage_90" + _COUNT].sum(axis=1)
        return metrics | {"coverage_90": covered / regions}

    def reports_left_out(self, gaps: ReportGaps) -> dict[str, float]:
        if self._has_altitude:
            return {"lack a velocity, an altitude or a vertical rate": gaps.without_full_state}
        return {"lack a velocity": gaps.without_velocity}

    def limits(self, values: Mapping[str, float | None]) -> list[str]:
        return [] if self._has_altitude else ["The tracks have no altitude, so none is scored."]

    def _label_names(self) -> list[str]:
        horizons_s = self.context.horizons_s
        return [f"label_{part}@{each}s" for each in horizons_s for part in _LABEL_PARTS]

    def _count(self, asked: Table, labels: Table, answers: Table) -> Counts:
        stretch = self.ground.stretch(labels["value"])
        errors = _errors(labels, answers, stretch)
        errors |= paths.errors(labels["value"], answers, stretch, self.context.horizons_s)
        if self.settings.trajectory.by_attribute:
            errors |= self._errors_by_attribute(labels["value"], answers["value"])
        sums = {name: np.nan_to_num(values) for name, values in errors.items()}
        counts = {name + _COUNT: ~np.isnan(values) for name, values in errors.items()}
        return sums | counts

    def _errors_by_attribute(self, true_m: Array, answers_m: Array) -> Table:
        answered = self._geographic(answers_m)
        errors = {}
        for name, true in self._geographic(true_m).items():
            error = abs(answered[name] - true)
            errors[f"rmse_{name}"] = error**2
            errors[f"mae_{name}"] = error
            errors[f"mape_{name}"] = error / np.where(true == 0, np.nan, abs(true))
        return errors

    def _geographic(self, positions_m: Array) -> Table:
        frame = self.context.frame
        latitude, longitude = frame.to_geographic(positions_m[..., 0], positions_m[..., 1])
        columns = {
            "longitude": longitude,
            "latitude": latitude,
            "altitude": positions_m[..., 2] / FT,
        }
        return {name: np.where(np.isfinite(each), each, np.nan) for name, each in columns.items()}


def _as_labels(states: Array) -> Table:
    """From an array of shape (questions, horizons, _LABEL_PARTS)."""
    return {
        "value": states[..., :3],
        "known": ~np.isnan(states[:, 0, 0]),
        "track_rad": states[..., 3],
    }


def _errors(labels: Table, answers: Table, stretch: Array) -> Table:
    """What each metric is the mean of; NaN where there is no label, or no region.

    Answers are in the frame, and dividing by its `stretch` gives metres on the ground.
    """
    east_m, north_m, up_m = np.moveaxis(answers["value"] - labels["value"], -1, 0)
    # As a complex number, the horizontal error is turned into other axes by one multiplication.
    horizontal_m = north_m / stretch + 1j * (east_m / stretch)
    on_track_m = horizontal_m * np.exp(-1j * labels["track_rad"])
    along_m = answers["region"][..., 0] / stretch
    across_m = answers["region"][..., 1] / stretch
    region_sizes = sizes_in_axes(east_m, north_m, answers["region"])
    has_region = ~np.isnan(region_sizes)
    return {
        "horizontal_m": abs(horizontal_m),
        "along_m": abs(on_track_m.real),
        "cross_m": abs(on_track_m.imag),
        "vertical_m": abs(up_m),
        "rmse_m": abs(horizontal_m) ** 2 + np.nan_to_num(up_m) ** 2,
        "coverage_90": np.where(has_region, region_sizes <= 1, np.nan),
        "region_km2": np.where(has_region, np.pi * along_m * across_m / KM**2, np.nan),
    }
