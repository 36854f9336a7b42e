"""The networks of the first version, which give one path and an ellipse."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import nn

from atmsim.api import Answers, Questions
from atmsim_predictors import learning
from atmsim_predictors.encoding import encode, standardise
from atmsim_predictors.trajectory.networks import Module
from atmsim_predictors.trajectory.own_frame import Floats, OwnFrame, horizons_s
from atmsim_predictors.trajectory.residual.first_version import features, neighbours
from atmsim_predictors.trajectory.residual.first_version.neighbours import CaseIndex
from atmsim_predictors.trajectory.residual.network import residual_block
from atmsim_predictors.trajectory.training_frame import TrainingFrame

_LOG_AXIS_RANGE = (-6, 3)


class FirstVersion:
    """Answers with a stored `model`, which is the mean of several networks."""

    def __init__(self, model: dict[str, Any]) -> None:
        self.model = model
        self._training_cases = CaseIndex(model["cases"], prefers_newer=False)
        self._recent_cases: CaseIndex | None = None
        self._networks = []
        for weights in model["weights"].values():
            width, inputs = weights["first.weight"].shape
            build = partial(_Network, inputs, len(model["horizons_s"]), width)
            self._networks.append(learning.restore(build, weights))

    def learn(self, questions: Questions, labels: NDArray[Any]) -> None:
        """It only remembers these flights, as recent cases. The networks stay as they are."""
        states = _states(questions, OwnFrame.of(questions), self.model)
        later_positions_m = TrainingFrame(self.model["home"], questions).to_model(labels)
        cases = neighbours.make_cases(states, later_positions_m)
        if self._recent_cases:
            for name, earlier in self._recent_cases.cases.items():
                cases[name] = np.concatenate([earlier, cases[name]])
        age_s = questions["time_s"].max() - cases["states"][:, neighbours.TIME]
        is_recent = (age_s >= 0) & (age_s < neighbours.RECENT_S)
        recent = neighbours.select_cases(cases, is_recent)
        self._recent_cases = CaseIndex(recent, prefers_newer=True)

    def predict(self, questions: Questions) -> Answers:
        ahead_s = horizons_s(questions)
        history = {
            name: values[:, -features.HISTORY_LENGTH :]
            for name, values in questions.history.items()
        }
        questions = replace(questions, history=history)
        frame = OwnFrame.of(questions)
        states = _states(questions, frame, self.model)
        from_training = self._training_cases.features(states, ahead_s)
        from_recent = np.zeros_like(from_training)
        if self._recent_cases:
            from_recent = self._recent_cases.features(states, ahead_s)
        own_features = _own_features(questions, frame, self.model)
        inputs = np.column_stack([own_features, from_training, from_recent])
        inputs = standardise(self.model["scaling"], inputs)
        outputs = np.mean([learning.predict(each, inputs) for each in self._networks], axis=0)
        axes = np.exp(np.clip(outputs[..., 3:], *_LOG_AXIS_RANGE))

        sizes_m = self.model["sizes_m"]
        axes_m = axes * sizes_m[:, :2] * self.model["reaches"][:, None]
        track_deg = np.angle(frame.direction, deg=True) % 360
        bearings_deg = np.broadcast_to(track_deg[:, None], axes_m.shape[:2])
        positions_m = frame.to_positions(outputs[..., :3] * sizes_m, ahead_s)
        return Answers(positions_m, region=np.dstack([axes_m, bearings_deg]))


class _Network(Module):  # type: ignore[misc]
    """Two residual blocks. For each horizon it gives an offset, and the logarithms of two axes."""

    def __init__(self, inputs: int, horizons: int, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, width)
        self.blocks = nn.ModuleList([residual_block(width), residual_block(width)])
        self.last = nn.Sequential(
            nn.SiLU(),
            nn.Linear(width, 5 * horizons),
            nn.Unflatten(1, (horizons, 5)),
        )

    def forward(self, inputs: Any) -> Any:
        hidden = self.first(inputs)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.last(hidden)


def _states(questions: Questions, frame: OwnFrame, model: dict[str, Any]) -> Floats:
    """The states of `neighbours`, in the frame that the model was trained in."""
    # A point one metre ahead carries the direction over.
    points_m = np.stack([frame.origin_m, frame.origin_m + frame.direction])
    xy_m = np.dstack([points_m.imag, points_m.real])
    xy_m = TrainingFrame(model["home"], questions).to_model(xy_m)
    origin_m, ahead_m = xy_m[..., 1] + 1j * xy_m[..., 0]
    moved = frame._replace(origin_m=origin_m, direction=ahead_m - origin_m)
    return neighbours.make_states(moved, questions["time_s"])


def _own_features(questions: Questions, frame: OwnFrame, model: dict[str, Any]) -> Floats:
    position_and_direction = _states(questions, frame, model)[:, : neighbours.ALTITUDE]
    return np.column_stack(
        [
            features.flight_features(questions, frame),
            position_and_direction,
            encode(model.get("encoding", {}), questions.columns),
        ]
    )
