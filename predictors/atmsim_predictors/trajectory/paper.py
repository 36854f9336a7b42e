"""The attention paper's ARTP and its four baselines, which differ only in the network."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim_predictors import learning
from atmsim_predictors.batches import in_batches
from atmsim_predictors.motion import STATE_COLUMNS
from atmsim_predictors.settings import Number, OneOf, Settings, Whole, read_settings
from atmsim_predictors.storage import StoredArrays
from atmsim_predictors.trajectory import networks
from atmsim_predictors.trajectory.loss import mean_distance
from atmsim_predictors.trajectory.own_frame import (
    HISTORY_COLUMNS,
    Floats,
    OwnFrame,
    horizons_s,
    mean_sizes_m,
    past_offsets_m,
)
from atmsim_predictors.trajectory.training_frame import TrainingFrame, reference_point

_FINE_TUNING_RATE_FACTOR = 0.4


class _NetworkPredictor(StoredArrays):
    """Trains and runs the `network` of a subclass on the last points of a flight's track.

    Args:
        device: Where torch computes: `auto`, or a name that torch knows, such as `cpu`.
        target: What it learns: the `offset` from steady flight, or the bare `position`.
        width: The number of units in a layer.
        history_length: The number of points of the past that it sees.
        history_step_s: The time between those points.
        steps: The most batches to train on.
        epochs: The most passes over the data. The lower of this limit and `steps` holds.
        batch_size: The number of questions in a batch.
        learning_rate: The peak of the AdamW optimiser's one-cycle schedule.
        weight_decay: AdamW's weight decay.
        patience: Training stops when so many of its 24 checks bring no gain on held-out flights.
        seed: The seed of its random numbers.
    """

    task = "trajectory"
    stateless = True
    columns = STATE_COLUMNS
    history_columns = HISTORY_COLUMNS
    network: ClassVar[type]
    parameters: ClassVar[Settings] = {
        "target": OneOf(("offset", "position")),
        "width": Whole(64, most=4096),
        "history_length": Whole(12, least=4, most=200),
        "history_step_s": Whole(8, most=120),
        "steps": Whole(6000, least=0),
        "epochs": Whole(60),
        "batch_size": Whole(256),
        "learning_rate": Number(8e-3, most=1),
        "weight_decay": Number(0.01, may_be_zero=True),
        "patience": Whole(8),
        "seed": Whole(0, least=0, most=2**63 - 1),
    }

    def __init__(self, device: str = "auto", **given: Any) -> None:
        """`target` is the offset from steady flight or, as in the paper, the position itself."""
        self.settings = read_settings(self.parameters, given)
        self.target = self.settings["target"]
        self.history_length = self.settings["history_length"]
        self.history_step_s = self.settings["history_step_s"]
        self.device = device

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        model = {"home": reference_point(questions)}
        points = self._training_points(questions, model)
        features = np.moveaxis(points, -1, 0)
        model["means"] = np.array([each.mean(dtype=float) for each in features])
        model["sds"] = np.array([each.std(dtype=float) for each in features]) + 1e-6
        model["centre_m"] = np.zeros(3) if self.target == "offset" else model["means"][:3]
        model["sizes_m"] = mean_sizes_m(self._targets_m(questions, labels, model))
        model["horizons_s"] = horizons_s(questions)
        self._train(partial(self._build, model), model, questions, labels, points)

    def fine_tune(self, questions: Questions, labels: NDArray[Any]) -> None:
        """The same training, from the present weights and scales, at a lower learning rate."""
        horizons_s(questions, self.model["horizons_s"])
        model = dict(self.model)
        if not TrainingFrame(model["home"], questions).is_in_same_region:
            model["home"] = reference_point(questions)
        build = partial(learning.restore, partial(self._build, model), model["weights"])
        points = self._training_points(questions, model)
        self._train(build, model, questions, labels, points, _FINE_TUNING_RATE_FACTOR)

    def _targets_m(self, questions: Questions, labels: Floats, model: dict[str, Any]) -> Floats:
        if self.target == "offset":
            return OwnFrame.of(questions).to_offsets(labels, horizons_s(questions))
        positions_m = TrainingFrame(model["home"], questions).to_model(labels)
        return np.asarray(positions_m - model["centre_m"])

    def _train(
        self,
        build: Callable[[], Any],
        model: dict[str, Any],
        questions: Questions,
        labels: Floats,
        points: NDArray[np.float32],
        rate_factor: float = 1,
    ) -> None:
        settings = self.settings
        schedule = learning.Schedule(
            steps=min(
                settings["steps"], settings["epochs"] * len(labels) // settings["batch_size"]
            ),
            batch_size=settings["batch_size"],
            learning_rate=rate_factor * settings["learning_rate"],
            weight_decay=settings["weight_decay"],
            patience=settings["patience"],
            seed=settings["seed"],
            device=self.device,
        )
        points -= model["means"]
        points /= model["sds"]
        self._module = learning.train(
            build=build,
            inputs=points,
            targets=self._targets_m(questions, labels, model) / model["sizes_m"],
            is_held_out=learning.hold_out_flights(questions["flight_id"]),
            loss=mean_distance,
            schedule=schedule,
        )
        self.model = model | {"weights": learning.weights_of(self._module)}

    def predict(self, questions: Questions) -> Floats:
        ahead_s = horizons_s(questions, self.model["horizons_s"])
        if not len(questions):
            return np.zeros((0, len(ahead_s), 3))
        outputs_m = learning.predict(self._module, self._inputs(questions)) * self.model["sizes_m"]
        if self.target == "offset":
            return OwnFrame.of(questions).to_positions(outputs_m, ahead_s)
        training_frame = TrainingFrame(self.model["home"], questions)
        return training_frame.from_model(outputs_m + self.model["centre_m"])

    @cached_property
    def _module(self) -> Any:
        return learning.restore(partial(self._build, self.model), self.model["weights"])

    def _build(self, model: dict[str, Any]) -> Any:
        return self.network(
            steps=self.history_length,
            inputs=len(model["means"]),
            horizons=len(model["horizons_s"]),
            width=self.settings["width"],
        )

    def _inputs(self, questions: Questions) -> Floats:
        points = self._points(questions, self.model)
        return np.asarray((points - self.model["means"]) / self.model["sds"])

    def _training_points(self, questions: Questions, model: dict[str, Any]) -> NDArray[np.float32]:
        """`_points` in the precision of training, worked out a few rows at a time."""
        one = self._points(questions.take([0]), model)
        points = np.empty((len(questions), *one.shape[1:]), np.float32)
        for rows in in_batches(np.arange(len(questions))):
            points[rows] = self._points(questions.take(rows), model)
        return points

    def _points(self, questions: Questions, model: dict[str, Any]) -> Floats:
        """The past at even steps: each point's position, time, velocity and offset."""
        frame = OwnFrame.of(questions)
        step_s = self.history_step_s
        offsets_m = past_offsets_m(questions, frame, step_s, smoothing=0.1)
        before_report_s = step_s * np.arange(1 - self.history_length, 1)
        times_s = before_report_s - questions["report_age_s"][:, None]
        training_frame = TrainingFrame(model["home"], questions)
        track_m = training_frame.to_model(frame.to_positions(offsets_m, times_s))
        velocities_mps = np.gradient(track_m, step_s, axis=1)
        speeds_mps = np.hypot(velocities_mps[..., :1], velocities_mps[..., 1:2])
        drifts_mps = np.gradient(offsets_m, step_s, axis=1)
        features = (
            track_m,
            times_s[..., None],
            velocities_mps,
            speeds_mps,
            np.arcsinh(drifts_mps / (5, 5, 1)),
            np.arcsinh(offsets_m / 100),
        )
        return np.concatenate(features, axis=-1)


class Artp(_NetworkPredictor):
    """The attention paper's ARTP: an LSTM whose steps are weighted by attention."""

    network = networks.Artp

    def attention(self, questions: Questions) -> Floats:
        """The weight of each step of each question's history, oldest first. A row sums to 1."""
        with torch.no_grad():
            points = torch.from_numpy(self._inputs(questions)).float()
            weights, _ = self._module.attend(points)
        return np.asarray(weights.double().numpy())


class Bp(_NetworkPredictor):
    """The attention paper's back-propagation baseline."""

    network = networks.Bp


class Lstm(_NetworkPredictor):
    """The attention paper's plain LSTM."""

    network = networks.Lstm


class SsDlstm(_NetworkPredictor):
    """The attention paper's deep sequence-to-sequence LSTM."""

    network = networks.SsDlstm


class CnnLstm(_NetworkPredictor):
    """The attention paper's convolution followed by an LSTM."""

    network = networks.CnnLstm
