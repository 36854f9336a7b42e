"""The attention paper's ARTP and its four baselines, which differ only in the network."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim_predictors import learning
from atmsim_predictors.motion import STATE_COLUMNS
from atmsim_predictors.storage import StoredArrays
from atmsim_predictors.trajectory import networks
from atmsim_predictors.trajectory.distance import mean_distance
from atmsim_predictors.trajectory.own_frame import (
    HISTORY_COLUMNS,
    Floats,
    OwnFrame,
    horizons_s,
    rebuilt_past,
    usual_sizes_m,
)
from atmsim_predictors.trajectory.places import Home

_TARGETS = ("offset", "position")
_MOST_EPOCHS = 60


class _PapersNetwork(StoredArrays):
    task = "trajectory"
    stateless = True
    columns = STATE_COLUMNS
    history_length, history_step_s, history_columns = 12, 8, HISTORY_COLUMNS
    network: ClassVar[type]

    def __init__(
        self,
        target: str = "offset",
        width: int = 64,
        steps: int = 6000,
        seed: int = 0,
        device: str = "auto",
    ) -> None:
        """`target` is the offset from steady flight or, as in the paper, the position itself."""
        if target not in _TARGETS:
            raise ValueError(f"target should be {' or '.join(_TARGETS)}")
        self.target = target
        self.width = width
        self.steps = steps
        self.seed = seed
        self.device = device

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        ahead_s, model = horizons_s(questions), {"home": Home.of(questions)}
        points = self._points(questions, model)
        model |= {"means": points.mean(axis=(0, 1)), "sds": points.std(axis=(0, 1)) + 1e-6}
        if self.target == "offset":
            targets = OwnFrame.of(questions).offsets(labels, ahead_s)
            model["centre_m"] = np.zeros(3)
        else:
            model["centre_m"] = model["means"][:3]
            targets = labels - model["centre_m"]
        model |= {"sizes_m": usual_sizes_m(targets), "horizons_s": ahead_s}
        steps = min(self.steps, _MOST_EPOCHS * len(labels) // 256)
        self._module = learning.trained(
            lambda: self._build(model),
            (points - model["means"]) / model["sds"],
            targets / model["sizes_m"],
            learning.held_out(questions["flight_id"]),
            mean_distance,
            learning.Schedule(steps, learning_rate=8e-3, seed=self.seed, device=self.device),
        )
        self.model = model | {"weights": learning.weights_of(self._module)}

    def predict(self, questions: Questions) -> Floats:
        ahead_s = horizons_s(questions, self.model["horizons_s"])
        if not len(questions):
            return np.zeros((0, len(ahead_s), 3))
        outputs_m = learning.outputs(self._module, self._inputs(questions)) * self.model["sizes_m"]
        if self.target == "offset":
            return OwnFrame.of(questions).positions(outputs_m, ahead_s)
        return Home(self.model["home"], questions).left(outputs_m + self.model["centre_m"])

    @cached_property
    def _module(self) -> Any:
        return learning.rebuilt(lambda: self._build(self.model), self.model["weights"])

    def _build(self, model: dict[str, Any]) -> Any:
        return self.network(
            self.history_length, len(model["means"]), len(model["horizons_s"]), self.width
        )

    def _inputs(self, questions: Questions) -> Floats:
        return np.asarray(
            (self._points(questions, self.model) - self.model["means"]) / self.model["sds"]
        )

    def _points(self, questions: Questions, model: dict[str, Any]) -> Floats:
        """The rebuilt track, with each point's time, velocity and offset from steady flight."""
        frame, step_s = OwnFrame.of(questions), self.history_step_s
        offsets_m = rebuilt_past(questions, frame, step_s, smoothing=0.1)
        times_s = (
            step_s * np.arange(1 - self.history_length, 1) - questions["report_age_s"][:, None]
        )
        track_m = Home(model["home"], questions).entered(frame.positions(offsets_m, times_s))
        velocities_mps = np.gradient(track_m, step_s, axis=1)
        speeds_mps = np.hypot(velocities_mps[..., :1], velocities_mps[..., 1:2])
        drifts_mps = np.arcsinh(np.gradient(offsets_m, step_s, axis=1) / (5, 5, 1))
        parts = (
            track_m,
            times_s[..., None],
            velocities_mps,
            speeds_mps,
            drifts_mps,
            np.arcsinh(offsets_m / 100),
        )
        return np.concatenate(parts, axis=-1)


class Artp(_PapersNetwork):
    """The attention paper's ARTP: an LSTM whose steps are weighted by attention."""

    network = networks.Artp

    def attention(self, questions: Questions) -> Floats:
        """The weight of each step of each question's history, oldest first. A row sums to 1."""
        with torch.no_grad():
            points = torch.from_numpy(self._inputs(questions)).float()
            return np.asarray(self._module.attend(points)[0].double().numpy())


class Bp(_PapersNetwork):
    """The attention paper's back-propagation baseline."""

    network = networks.Bp


class Lstm(_PapersNetwork):
    """The attention paper's plain LSTM."""

    network = networks.Lstm


class SsDlstm(_PapersNetwork):
    """The attention paper's deep sequence-to-sequence LSTM."""

    network = networks.SsDlstm


class CnnLstm(_PapersNetwork):
    """The attention paper's convolution followed by an LSTM."""

    network = networks.CnnLstm
