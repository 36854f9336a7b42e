"""Our trajectory predictor: networks that correct steady flight, in the aircraft's own frame."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from atmsim.api import Answers, Questions, report_progress
from atmsim_predictors import learning
from atmsim_predictors.encoding import encode, fit_encoding, fit_scaling, standardise
from atmsim_predictors.motion import STATE_COLUMNS
from atmsim_predictors.storage import StoredArrays
from atmsim_predictors.trajectory import neighbours, residual_features
from atmsim_predictors.trajectory.loss import known_errors, mean_distance
from atmsim_predictors.trajectory.neighbours import CaseIndex
from atmsim_predictors.trajectory.networks import Module
from atmsim_predictors.trajectory.own_frame import (
    HISTORY_COLUMNS,
    Floats,
    OwnFrame,
    horizons_s,
    mean_sizes_m,
)
from atmsim_predictors.trajectory.training_frame import TrainingFrame, reference_point

_TEXT_COLUMNS = ("kind", "wake", "planned_route", "planned_runway", "restriction")
_REGION_COVERAGE = 0.9
_DEFAULT_REGION_FACTOR = 4.0
_LEAST_LOG_AXIS = -6
_MOST_LOG_AXIS = 3
_MOST_EPOCHS = 40
_BATCH_SIZE = 512
_INPUT_NOISE = 0.05
_ROWS_AT_ONCE = 4096


class Residual(StoredArrays):
    """Corrects steady flight from its past, its plan, the traffic, and what others did there.

    It is the mean of `members` networks. Each gives an offset for each horizon, and the axes of an
    ellipse around it, both as multiples of the mean offset in training.
    """

    task = "trajectory"
    stateless = True
    columns = (*STATE_COLUMNS, "since_first_s", "highest_altitude_m")
    optional_columns = (*_TEXT_COLUMNS, "route_to_go_m", "turn_time_s", "turn_deg")
    history_length = residual_features.HISTORY_LENGTH
    history_step_s = residual_features.HISTORY_STEP_S
    history_columns = (*HISTORY_COLUMNS, "east_mps", "north_mps", "vertical_rate_mps")
    traffic_count = residual_features.TRAFFIC_COUNT
    route_length = residual_features.ROUTE_LENGTH

    def __init__(
        self,
        members: int = 3,
        width: int = 128,
        steps: int = 8000,
        seed: int = 0,
        device: str = "auto",
    ) -> None:
        self.members = members
        self.width = width
        self.steps = steps
        self.seed = seed
        self.device = device
        self._recent_cases: CaseIndex | None = None

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        frame = OwnFrame.of(questions)
        ahead_s = horizons_s(questions)
        flight_ids = questions["flight_id"]
        offsets_m = frame.to_offsets(labels, ahead_s)
        model: dict[str, Any] = {
            "home": reference_point(questions),
            "horizons_s": ahead_s,
            "sizes_m": mean_sizes_m(offsets_m),
            "encoding": fit_encoding(questions.columns, _TEXT_COLUMNS),
        }

        cases = neighbours.make_cases(_states(questions, frame, model), labels)
        own_features = [
            _own_features(batch, OwnFrame.of(batch), model).astype(np.float32)
            for batch in _batches(questions)
        ]
        neighbour_features = neighbours.training_features(cases, flight_ids, ahead_s)
        features = np.column_stack([np.vstack(own_features), neighbour_features])
        model["scaling"] = fit_scaling(features)
        inputs = standardise(model["scaling"], features)
        targets = offsets_m / model["sizes_m"]

        is_held_out = learning.hold_out_flights(flight_ids)
        self._networks = [
            self._train_member(member, model, inputs, targets, is_held_out)
            for member in range(self.members)
        ]
        model["reaches"] = self._region_factors(inputs[is_held_out], targets[is_held_out])
        model["cases"] = neighbours.select_cases(cases)
        model["weights"] = {
            str(member): learning.weights_of(network)
            for member, network in enumerate(self._networks)
        }
        self.model = model
        self.__dict__.pop("_training_cases", None)  # It is made again from the new model.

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
        ahead_s = horizons_s(questions, self.model["horizons_s"])
        nothing = np.zeros((0, len(ahead_s), 3))
        positions_m = [nothing]
        regions = [nothing]
        for batch in _batches(questions):
            batch_positions_m, batch_regions = self._predict_batch(batch, ahead_s)
            positions_m.append(batch_positions_m)
            regions.append(batch_regions)
        return Answers(np.concatenate(positions_m), region=np.concatenate(regions))

    def _predict_batch(self, questions: Questions, ahead_s: Floats) -> tuple[Floats, Floats]:
        """Positions, and regions: the ellipses' two axes and the bearing of the first."""
        frame = OwnFrame.of(questions)
        states = _states(questions, frame, self.model)
        from_training = self._training_cases.features(states, ahead_s)
        from_recent = np.zeros_like(from_training)
        if self._recent_cases:
            from_recent = self._recent_cases.features(states, ahead_s)
        own_features = _own_features(questions, frame, self.model)
        features = np.column_stack([own_features, from_training, from_recent])
        offsets, axes = self._mean_outputs(standardise(self.model["scaling"], features))

        sizes_m = self.model["sizes_m"]
        axes_m = axes * sizes_m[:, :2] * self.model["reaches"][:, None]
        track_deg = np.angle(frame.direction, deg=True) % 360
        bearings_deg = np.broadcast_to(track_deg[:, None], axes_m.shape[:2])
        return frame.to_positions(offsets * sizes_m, ahead_s), np.dstack([axes_m, bearings_deg])

    def _train_member(
        self,
        member: int,
        model: dict[str, Any],
        inputs: Floats,
        targets: Floats,
        is_held_out: NDArray[np.bool_],
    ) -> Any:
        def report(share: float) -> None:
            report_progress((member + share) / self.members)

        schedule = learning.Schedule(
            steps=min(self.steps, _MOST_EPOCHS * len(targets) // _BATCH_SIZE),
            batch_size=_BATCH_SIZE,
            learning_rate=6e-3,
            weight_decay=0.3,
            patience=12,
            seed=self.seed + member,
            device=self.device,
        )
        build = partial(self._build, model)
        return learning.train(build, inputs, targets, is_held_out, _loss, schedule, report)

    def _region_factors(self, inputs: Floats, targets: Floats) -> Floats:
        """For each horizon, the multiple of the ellipse that holds 90 % of these held-out rows."""
        offsets, axes = self._mean_outputs(inputs)
        radii = np.linalg.norm((targets - offsets)[..., :2] / axes, axis=-1)
        factors = np.full(radii.shape[1], _DEFAULT_REGION_FACTOR)
        for horizon, each in enumerate(radii.T):
            known = each[~np.isnan(each)]
            if len(known):
                factors[horizon] = np.quantile(known, _REGION_COVERAGE)
        return factors

    def _mean_outputs(self, inputs: NDArray[Any]) -> tuple[Floats, Floats]:
        """The members' offsets, and the axes of the ellipses around them."""
        outputs = np.mean([learning.predict(each, inputs) for each in self._networks], axis=0)
        log_axes = np.clip(outputs[..., 3:], _LEAST_LOG_AXIS, _MOST_LOG_AXIS)
        return outputs[..., :3], np.exp(log_axes)

    @cached_property
    def _networks(self) -> list[Any]:
        build = partial(self._build, self.model)
        return [learning.restore(build, weights) for weights in self.model["weights"].values()]

    @cached_property
    def _training_cases(self) -> CaseIndex:
        return CaseIndex(self.model["cases"], prefers_newer=False)

    def _build(self, model: dict[str, Any]) -> Any:
        return _Network(model["scaling"].shape[1], len(model["horizons_s"]), self.width)


class _Network(Module):  # type: ignore[misc]
    """Two residual blocks. For each horizon it gives an offset, and the logarithms of two axes."""

    def __init__(self, inputs: int, horizons: int, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, width)
        self.blocks = nn.ModuleList([_block(width), _block(width)])
        self.last = nn.Sequential(
            nn.SiLU(),
            nn.Linear(width, 5 * horizons),
            nn.Unflatten(1, (horizons, 5)),
        )

    def forward(self, inputs: Any) -> Any:
        if self.training:
            inputs = inputs + _INPUT_NOISE * torch.randn_like(inputs)
        hidden = self.first(inputs)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.last(hidden)


def _block(width: int) -> Any:
    return nn.Sequential(
        nn.LayerNorm(width),
        nn.Linear(width, width),
        nn.SiLU(),
        nn.Linear(width, width),
    )


def _loss(outputs: Any, targets: Any) -> Any:
    """The distance, and a little of the ellipse's likelihood, which does not move the centre."""
    errors, is_known = known_errors(outputs.detach(), targets)
    log_axes = outputs[..., 3:].clamp(_LEAST_LOG_AXIS, _MOST_LOG_AXIS)
    radii = torch.sqrt((errors[..., :2] / log_axes.exp()).square().sum(dim=-1) + 1e-6)
    negative_log_likelihood = torch.where(is_known[..., 0], radii + log_axes.sum(dim=-1), 0.0)
    return mean_distance(outputs, targets) + 0.02 * negative_log_likelihood.mean()


def _batches(questions: Questions) -> Iterator[Questions]:
    for first in range(0, len(questions), _ROWS_AT_ONCE):
        end = min(first + _ROWS_AT_ONCE, len(questions))
        yield questions.take(np.arange(first, end))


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
            residual_features.flight_features(questions, frame),
            position_and_direction,
            encode(model.get("encoding", {}), questions.columns),
        ]
    )
