"""Our trajectory predictor: networks that correct steady flight, in the aircraft's own frame."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from atmsim.api import Answers, Questions, report_progress
from atmsim_predictors import learning
from atmsim_predictors.encoding import encoded, encoding_of, scaled, scaling_of
from atmsim_predictors.motion import STATE_COLUMNS
from atmsim_predictors.storage import StoredArrays
from atmsim_predictors.trajectory import precedents, situation
from atmsim_predictors.trajectory.distance import mean_distance, misses
from atmsim_predictors.trajectory.networks import Module
from atmsim_predictors.trajectory.own_frame import (
    HISTORY_COLUMNS,
    Floats,
    OwnFrame,
    horizons_s,
    usual_sizes_m,
)
from atmsim_predictors.trajectory.places import Home

_DESCRIPTION = ("kind", "wake", "planned_route", "planned_runway", "restriction")
_REGION_HOLDS = 0.9
_MOST_EPOCHS, _BATCH_SIZE, _INPUT_NOISE = 40, 512, 0.05
_ROWS_AT_ONCE = 4096


class Residual(StoredArrays):
    """Corrects steady flight from its past, its plan, the traffic, and what others did there."""

    task = "trajectory"
    stateless = True
    columns = (*STATE_COLUMNS, "since_first_s", "highest_altitude_m")
    optional_columns = (*_DESCRIPTION, "route_to_go_m", "turn_time_s", "turn_deg")
    history_length, history_step_s = situation.STEPS, situation.STEP_S
    history_columns = (*HISTORY_COLUMNS, "east_mps", "north_mps", "vertical_rate_mps")
    traffic_count, route_length = situation.NEIGHBOURS, situation.ROUTE_POINTS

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
        self._recent: precedents.Precedents | None = None

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        frame = OwnFrame.of(questions)
        ahead_s = horizons_s(questions)
        flights = questions["flight_id"]
        offsets_m = frame.offsets(labels, ahead_s)
        model: dict[str, Any] = {
            "home": Home.of(questions),
            "horizons_s": ahead_s,
            "sizes_m": usual_sizes_m(offsets_m),
            "encoding": encoding_of(questions.columns, _DESCRIPTION),
        }
        cases = precedents.cases(_states(questions, frame, model), labels)
        own = np.vstack(
            [
                _features(part, OwnFrame.of(part), model).astype(np.float32)
                for part in _in_parts(questions)
            ]
        )
        features = np.c_[own, precedents.as_in_training(cases, flights, ahead_s)]
        model["scaling"] = scaling_of(features)
        inputs, targets = scaled(model["scaling"], features), offsets_m / model["sizes_m"]
        is_held_out = learning.held_out(flights)
        steps = min(self.steps, _MOST_EPOCHS * len(labels) // _BATCH_SIZE)
        self._modules = []
        for member in range(self.members):
            schedule = learning.Schedule(
                steps, _BATCH_SIZE, 6e-3, 0.3, 12, self.seed + member, self.device
            )

            def report(share: float, done: int = member) -> None:
                report_progress((done + share) / self.members)

            self._modules.append(
                learning.trained(
                    lambda: self._build(model),
                    inputs,
                    targets,
                    is_held_out,
                    _loss,
                    schedule,
                    report,
                )
            )
        centres, axes = self._outputs(inputs[is_held_out])
        reaches = np.linalg.norm((targets[is_held_out] - centres)[..., :2] / axes, axis=-1)
        self.model = model | {
            "reaches": np.array([_enough(each[~np.isnan(each)]) for each in reaches.T]),
            "cases": precedents.some(cases, slice(None)),
            "weights": {
                str(at): learning.weights_of(each) for at, each in enumerate(self._modules)
            },
        }
        self.__dict__.pop("_usual", None)

    def learn(self, questions: Questions, labels: NDArray[Any]) -> None:
        """It only remembers these flights, as precedents. The networks stay as they are."""
        futures_m = Home(self.model["home"], questions).entered(labels)
        cases = precedents.cases(_states(questions, OwnFrame.of(questions), self.model), futures_m)
        if self._recent:
            cases = {
                name: np.concatenate([self._recent.cases[name], new]) for name, new in cases.items()
            }
        age_s = questions["time_s"].max() - cases["states"][:, precedents.TIME]
        is_recent = (age_s >= 0) & (age_s < precedents.RECENT_S)
        self._recent = precedents.Precedents(precedents.some(cases, is_recent), is_recent=True)

    def predict(self, questions: Questions) -> Answers:
        ahead_s = horizons_s(questions, self.model["horizons_s"])
        parts = [self._answers(part, ahead_s) for part in _in_parts(questions)]
        positions_m, regions = np.concatenate([np.zeros((2, 0, len(ahead_s), 3)), *parts], axis=1)
        return Answers(positions_m, region=regions)

    def _answers(self, questions: Questions, ahead_s: Floats) -> Floats:
        frame, sizes_m = OwnFrame.of(questions), self.model["sizes_m"]
        states = _states(questions, frame, self.model)
        usual = self._usual.features(states, ahead_s)
        recent = self._recent.features(states, ahead_s) if self._recent else 0 * usual
        features = np.c_[_features(questions, frame, self.model), usual, recent]
        centres, axes = self._outputs(scaled(self.model["scaling"], features))
        axes_m = axes * sizes_m[:, :2] * self.model["reaches"][:, None]
        track_deg = np.broadcast_to(np.angle(frame.nose, deg=True)[:, None] % 360, axes_m.shape[:2])
        return np.stack(
            [frame.positions(centres * sizes_m, ahead_s), np.dstack([axes_m, track_deg])]
        )

    def _outputs(self, inputs: NDArray[Any]) -> tuple[Floats, Floats]:
        """Offsets, and the axes of an ellipse around them; both in usual sizes."""
        outputs = np.mean([learning.outputs(each, inputs) for each in self._modules], axis=0)
        return outputs[..., :3], np.exp(np.clip(outputs[..., 3:], -6, 3))

    @cached_property
    def _modules(self) -> list[Any]:
        return [
            learning.rebuilt(lambda: self._build(self.model), each)
            for each in self.model["weights"].values()
        ]

    @cached_property
    def _usual(self) -> precedents.Precedents:
        cases = self.model["cases"]
        if cases["flown_m"].shape != (len(cases["states"]), len(self.model["horizons_s"]), 3):
            raise ValueError("its precedents are not whole")  # Compiled code would trust them.
        return precedents.Precedents(cases, is_recent=False)

    def _build(self, model: dict[str, Any]) -> Any:
        return _Network(model["scaling"].shape[1], len(model["horizons_s"]), self.width)


class _Network(Module):  # type: ignore[misc]
    def __init__(self, inputs: int, horizons: int, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width)
            )
            for _ in range(2)
        )
        self.last = nn.Sequential(
            nn.SiLU(), nn.Linear(width, 5 * horizons), nn.Unflatten(1, (horizons, 5))
        )

    def forward(self, inputs: Any) -> Any:
        if self.training:
            inputs = inputs + _INPUT_NOISE * torch.randn_like(inputs)
        hidden = self.first(inputs)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.last(hidden)


def _loss(outputs: Any, targets: Any) -> Any:
    """The distance, and a little of the ellipse's likelihood, which does not move the centre."""
    errors, is_known = misses(outputs.detach(), targets)
    log_axes = outputs[..., 3:].clamp(-6, 3)
    reach = torch.sqrt((errors[..., :2] / log_axes.exp()).square().sum(dim=-1) + 1e-6)
    misfit = ((reach + log_axes.sum(dim=-1)) * is_known[..., 0]).mean()
    return mean_distance(outputs, targets) + 0.02 * misfit


def _enough(reaches: Floats) -> float:
    """The multiple of the ellipse that held enough of the held-out positions."""
    return float(np.quantile(reaches, _REGION_HOLDS)) if len(reaches) else 4.0


def _in_parts(questions: Questions) -> Iterator[Questions]:
    for first in range(0, len(questions), _ROWS_AT_ONCE):
        yield questions.take(np.arange(first, min(first + _ROWS_AT_ONCE, len(questions))))


def _states(questions: Questions, frame: OwnFrame, model: dict[str, Any]) -> Floats:
    """In the frame that the model was trained in."""
    ends = np.stack([frame.place_m, frame.place_m + frame.nose])
    place_m, ahead_m = Home(model["home"], questions).entered(
        np.dstack([ends.imag, ends.real])
    ) @ np.array([1j, 1])
    return precedents.states(
        frame._replace(place_m=place_m, nose=ahead_m - place_m), questions["time_s"]
    )


def _features(questions: Questions, frame: OwnFrame, model: dict[str, Any]) -> Floats:
    return np.column_stack(
        [
            situation.situation(questions, frame),
            _states(questions, frame, model)[:, : precedents.ALTITUDE],
            encoded(model.get("encoding", {}), questions.columns),
        ]
    )
