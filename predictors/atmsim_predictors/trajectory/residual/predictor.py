"""The plug-in `trajectory.residual`: its training, its memory and its answers."""

from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from atmsim.api import Answers, Questions, TrainingError, report_progress
from atmsim_predictors import learning
from atmsim_predictors.motion import STATE_COLUMNS
from atmsim_predictors.settings import OneOf, Settings, Whole, read_settings
from atmsim_predictors.storage import StoredArrays
from atmsim_predictors.trajectory import plans
from atmsim_predictors.trajectory.own_frame import (
    HISTORY_COLUMNS,
    OwnFrame,
    horizons_s,
    mean_sizes_m,
)
from atmsim_predictors.trajectory.residual import examples, features
from atmsim_predictors.trajectory.residual.examples import Examples, batches, make_examples
from atmsim_predictors.trajectory.residual.first_version.model import FirstVersion
from atmsim_predictors.trajectory.residual.memory import Memory
from atmsim_predictors.trajectory.residual.network import Loss, Network, Outputs, log_sizes
from atmsim_predictors.trajectory.residual.similar_flights import usual_offsets_m
from atmsim_predictors.trajectory.residual.tracks import Tracks
from atmsim_predictors.trajectory.training_frame import reference_point

_PATHS_SCORED_AT_S = 120
_REGION_COVERAGE = 0.9
_DEFAULT_REGION_FACTOR = 4.0
_BATCH_SIZE = 512
_MOST_EPOCHS = 40
_LEAST_STEPS = 500
_STEPS_PER_FLIGHT = 5
_HOLD_OUT_ONE_IN = 16
_FEWEST_FLIGHTS_TO_HOLD_OUT = 64  # When fine-tuning.
_FEWEST_FINE_TUNED = 3  # The mean of several copies overfits less than one does.
_MANY_QUESTIONS = 100_000


class Residual(StoredArrays):
    """Corrects steady flight from its past, its plan, the traffic, and what similar flights did.

    It answers with five paths and their spreads, and an ellipse around the likeliest.

    Args:
        members: The number of networks that are averaged. Fine-tuning makes at least three.
        width: The number of units in a layer.
        steps: The most batches of 512 questions to train on. It also stops at 500 batches plus five
            for each flight, or at 40 passes. Fine-tuning takes at most a quarter.
        seed: The seed of its random numbers.
        device: Where torch computes: `auto`, or a name that torch knows, such as `cpu`.
        online: Whether it remembers the flights that it is scored on, once their labels are known.
    """

    task = "trajectory"
    stateless = True
    columns = (
        *STATE_COLUMNS,
        *("since_first_s", "first_x_m", "first_y_m", "first_altitude_m", "highest_altitude_m"),
    )
    optional_columns = (*examples.PLAN_TEXT, *examples.PLAN_NUMBERS, "airline", "planned_runway")
    history_length = features.HISTORY_LENGTH
    history_step_s = features.HISTORY_STEP_S
    history_columns = (*HISTORY_COLUMNS, "east_mps", "north_mps", "vertical_rate_mps")
    traffic_count = plans.TRAFFIC_COUNT
    traffic_columns = ("x_m", "y_m", "altitude_m", "east_mps", "north_mps")
    route_length = plans.ROUTE_LENGTH
    parameters: ClassVar[Settings] = {
        "members": Whole(1, most=100),
        "width": Whole(128, most=4096),
        "steps": Whole(16_000, least=0),
        "seed": Whole(0, least=0, most=2**62),
        "online": OneOf((True, False)),
    }

    def __init__(
        self,
        members: int = 1,
        width: int = 128,
        steps: int = 16_000,
        seed: int = 0,
        device: str = "auto",
        online: bool = True,
    ) -> None:
        given = {"members": members, "width": width, "steps": steps, "seed": seed, "online": online}
        read_settings(self.parameters, given)
        self.members = members
        self.width = width
        self.steps = steps
        self.seed = seed
        self.online = online
        self.device = device
        self._first_version: FirstVersion | None = None

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        is_held_out = learning.hold_out_flights(questions["flight_id"], _HOLD_OUT_ONE_IN)
        made = make_examples(questions, labels, Tracks.none(), self.seed)
        model = {
            "horizons_s": horizons_s(questions),
            "shape": np.array([made.own_count, made.across_count, labels.shape[1], self.width]),
            "region_factors": np.full(labels.shape[1], _DEFAULT_REGION_FACTOR),
        }
        # The questions about one flight are much alike, so flights are the measure of the data.
        steps = _LEAST_STEPS + _STEPS_PER_FLIGHT * len(set(questions["flight_id"]))
        schedule = learning.Schedule(
            steps=min(self.steps, steps, _MOST_EPOCHS * len(labels) // _BATCH_SIZE),
            batch_size=_BATCH_SIZE,
            learning_rate=5e-3,
            weight_decay=0.1,
        )
        builds = [partial(Network, *model["shape"].tolist())] * self.members
        self._train(model, builds, questions, made, is_held_out, schedule)

    def fine_tune(self, questions: Questions, labels: NDArray[Any]) -> None:
        """The less data there is, the shorter and the gentler the training."""
        if self._first_version:
            raise TrainingError(
                "this model is from an earlier atmsim, and can answer but not be fine-tuned. "
                "Train trajectory.residual again"
            )
        horizons_s(questions, self.model["horizons_s"])
        made = make_examples(questions, labels, self._memory.stored(questions), self.seed)
        is_held_out = np.zeros(len(labels), bool)
        if len(set(questions["flight_id"])) >= _FEWEST_FLIGHTS_TO_HOLD_OUT:
            is_held_out = learning.hold_out_flights(questions["flight_id"], _HOLD_OUT_ONE_IN)
        plenty = min(len(labels) / _MANY_QUESTIONS, 1) ** 0.4
        batch_size = max(round(_BATCH_SIZE * plenty), 32)
        epochs = 3 + 4 * plenty
        schedule = learning.Schedule(
            steps=min(self.steps // 4, round(epochs * len(labels) / batch_size)),
            batch_size=batch_size,
            learning_rate=1e-3 + 2.5e-3 * plenty,
            weight_decay=0.2,
        )
        restorers = self._restorers()
        builds = list(islice(cycle(restorers), max(len(restorers), _FEWEST_FINE_TUNED)))
        self._train(self.model, builds, questions, made, is_held_out, schedule)

    def learn(self, questions: Questions, labels: NDArray[Any]) -> None:
        """It only remembers these flights. The networks stay as they are."""
        (self._first_version or self._memory).learn(questions, labels)

    def predict(self, questions: Questions) -> Answers:
        ahead_s = horizons_s(questions, self.model["horizons_s"])
        if not len(questions):
            return Answers(np.zeros((0, len(ahead_s), 3)))
        answer = self._first_version.predict if self._first_version else self._answer
        answers = [vars(answer(batch)) for _, batch in batches(questions)]
        given = [name for name, part in answers[0].items() if part is not None]
        return Answers(**{name: np.concatenate([each[name] for each in answers]) for name in given})

    def load(self, folder: Path) -> None:
        super().load(folder)
        self._use(self.model)

    def _use(self, model: dict[str, Any]) -> None:
        self.model = model
        self._first_version = FirstVersion(model) if "cases" in model else None
        if not self._first_version:
            self._memory = Memory(Tracks(**model["tracks"]), model["home"])
            # In single precision, an answer could differ by a metre with the size of its batch.
            self._networks = [restore().double() for restore in self._restorers()]

    def _restorers(self) -> list[Any]:
        build = partial(Network, *self.model["shape"].tolist())
        return [partial(learning.restore, build, each) for each in self.model["weights"].values()]

    def _train(
        self,
        model: dict[str, Any],
        builds: list[Any],
        questions: Questions,
        made: Examples,
        is_held_out: NDArray[np.bool_],
        schedule: learning.Schedule,
    ) -> None:
        """Train a network from each of `builds`, and take them and the new tracks into use."""
        ahead_s = model["horizons_s"]
        usual_m = usual_offsets_m(ahead_s)
        sizes = mean_sizes_m(made.targets.transpose(0, 2, 1) * usual_m) / usual_m
        loss = Loss(sizes[:, 0], final=int(abs(ahead_s - _PATHS_SCORED_AT_S).argmin()))
        weights = {}
        for member, build in enumerate(builds):

            def report(share: float, done: int = member) -> None:
                report_progress((done + share) / len(builds))

            own = replace(schedule, patience=24, seed=self.seed + member, device=self.device)
            network = learning.train(
                build, made.inputs, made.targets, is_held_out, loss, own, report
            )
            weights[str(member)] = learning.weights_of(network)
        place = {"home": reference_point(questions), "tracks": made.tracks._asdict()}
        self._use(model | place | {"weights": weights})
        if is_held_out.any():
            self._calibrate_regions(made.inputs[is_held_out], made.targets[is_held_out])

    def _calibrate_regions(self, inputs: NDArray[Any], targets: NDArray[Any]) -> None:
        """For each horizon, find the multiple of the ellipse that holds 90 % of held-out rows."""
        outputs = self._outputs(inputs)
        misses = (targets - outputs.paths[:, 0])[:, :2] / np.exp(log_sizes(outputs.log_region))
        factors = self.model["region_factors"].copy()
        for horizon, radii in enumerate(np.linalg.norm(misses, axis=1).T):
            known = radii[~np.isnan(radii)]
            if len(known):
                factors[horizon] = np.quantile(known, _REGION_COVERAGE)
        self.model["region_factors"] = factors

    def _outputs(self, inputs: NDArray[Any]) -> Outputs:
        outputs = np.mean([learning.predict(each, inputs) for each in self._networks], axis=0)
        return Outputs.of(outputs, len(self.model["horizons_s"]))

    def _answer(self, questions: Questions) -> Answers:
        ahead_s = self.model["horizons_s"]
        frame = OwnFrame.of(questions)
        inputs = features.make_inputs(questions, frame, *self._memory.look_up(questions))
        outputs = self._outputs(inputs.as_matrix())

        usual_m = usual_offsets_m(ahead_s)
        offsets_m = outputs.paths.transpose(1, 0, 3, 2) * usual_m
        track_deg = np.angle(frame.direction, deg=True)[:, None] % 360
        sds_m = np.exp(log_sizes(outputs.spreads[:, :, :2])) * usual_m[:, 0]
        directions_deg = track_deg[:, None] + np.degrees(outputs.spreads[:, :, 2])
        axes_m = (
            np.exp(log_sizes(outputs.log_region)) * usual_m[:, 0] * self.model["region_factors"]
        )
        return Answers(
            paths=np.stack([frame.to_positions(each, ahead_s) for each in offsets_m], axis=1),
            weights=softmax(outputs.logits, axis=1),
            spreads=np.stack([sds_m[:, :, 0], sds_m[:, :, 1], directions_deg % 360], axis=-1),
            region=np.stack(np.broadcast_arrays(axes_m[:, 0], axes_m[:, 1], track_deg), axis=-1),
        )
