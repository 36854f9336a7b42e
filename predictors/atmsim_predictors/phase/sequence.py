"""Our predictor of the phase: a forest on recent history, filtered by the order of the phases."""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from atmsim.api import SCORED_PHASES, Questions
from atmsim_predictors import trees
from atmsim_predictors.batches import in_batches
from atmsim_predictors.phase.features import (
    FROM_POSITION,
    FROM_RECORDER,
    LATEST,
    RECORDED,
    REPORTED,
    STEP_S,
    STEPS,
    VIEWS,
    has_only_climbed,
    is_climbing_out,
    latest_only,
    situations,
    tilt,
    views,
    without_levels,
)
from atmsim_predictors.storage import StoredArrays

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
"""Phases, as their positions in SCORED_PHASES."""
Model = dict[str, Any]

_FOLLOWS = {  # A go-around or a rejected landing climbs again; nothing leads back to a take-off.
    "takeoff": ("climb",),
    "climb": ("cruise", "descent"),
    "cruise": ("climb", "descent"),
    "descent": ("cruise", "climb", "landing"),
    "landing": ("climb",),
}
_CAN_FOLLOW = np.array([[b in _FOLLOWS[a] for b in SCORED_PHASES] for a in SCORED_PHASES])
_CLIMB = SCORED_PHASES.index("climb")
_CRUISE = SCORED_PHASES.index("cruise")
_DESCENT = SCORED_PHASES.index("descent")
_TREES = 40
_ROWS_PER_GROUP = 6000
_EARLIER_AS_FLIGHTS = 1
_BLANKED_SHARE = 0.3  # Of the training rows lose the recorder, and as many the position.

# The filter's settings are chosen among these, by cross-validation.
_INNER_FOLDS = 3
_CHANCES_OF_CHANGE = (0.1, 0.01, 0.001)
_PRIOR_WEIGHTS = (0.5, 1.0, 2.0)


class _Views(NamedTuple):
    """What the predictor reads of some questions."""

    features: NDArray[np.float32]
    latest: Floats


class Sequence(StoredArrays):
    """Reads the flight's last minute, and lets a phase follow only those that it can follow.

    Args:
        recorder: Whether it uses a flight recorder's channels. If false, it uses only reports.
        seed: The seed of its random numbers.
    """

    task = "phase"
    stateless = True
    columns = ("first_altitude_m", "highest_altitude_m", *LATEST)
    optional_columns = RECORDED
    history_length = STEPS
    history_step_s = STEP_S
    history_columns = (*REPORTED, *RECORDED)

    def __init__(self, recorder: bool = True, seed: int = 0) -> None:
        self.recorder = recorder
        self.seed = seed

    def predict(self, questions: Questions) -> NDArray[np.str_]:
        shares = _shares(self.model, self._views(questions))
        chance_of_change, prior_weight = self.model["settings"]
        codes = _filtered(shares, self.model["prior"], chance_of_change, prior_weight)
        return np.asarray(np.array(SCORED_PHASES)[codes])

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        self._train(questions, labels, earlier={})

    def fine_tune(self, questions: Questions, labels: NDArray[Any]) -> None:
        """Add a forest of the new flights. All that it knew votes as much as one of them."""
        self._train(questions, labels, earlier=self.model)

    def _train(self, questions: Questions, labels: NDArray[Any], earlier: Model) -> None:
        phases = np.array([SCORED_PHASES.index(name) for name in labels])
        _, flights = np.unique(questions["flight_id"], return_inverse=True)
        all_rows = np.arange(len(phases))
        last_views = np.concatenate(
            [self._last_view(questions.take(rows)) for rows in in_batches(all_rows)]
        )

        def model_of(rows: Codes) -> Model:
            model = self._forest(last_views[rows], phases[rows])
            return _with_earlier(model, earlier, flight_count=len(np.unique(flights[rows])))

        def views_of(rows: Codes) -> _Views:
            return self._views(questions.take(rows))

        model = model_of(all_rows)
        if earlier and flights.max() < _INNER_FOLDS:  # Too few to choose them again.
            model["settings"] = earlier["settings"]
        else:
            model["settings"] = _best_settings(model_of, views_of, phases, flights, questions)
        self.model = model

    def _views(self, questions: Questions) -> _Views:
        features = views(questions)
        if not self.recorder:
            features[..., FROM_RECORDER] = np.nan
        return _Views(features, latest_only(questions))

    def _last_view(self, questions: Questions) -> NDArray[np.float32]:
        features, latest = self._views(questions)
        return without_levels(features[:, -1:], latest)[:, 0]

    def _forest(self, inputs: NDArray[np.float32], phases: Codes) -> Model:
        from sklearn.ensemble import RandomForestClassifier

        generator = np.random.default_rng(self.seed)
        cruises_low = (phases[is_climbing_out(inputs)] == _CRUISE).any()
        rows, weights = _weighted_sample(phases, situations(inputs), generator)
        inputs = inputs[rows]
        tilt(inputs, generator)
        inputs[generator.random(len(rows)) < _BLANKED_SHARE, FROM_RECORDER] = np.nan
        inputs[generator.random(len(rows)) < _BLANKED_SHARE, FROM_POSITION] = np.nan
        forest = RandomForestClassifier(
            _TREES, min_samples_leaf=2, max_features=0.35, n_jobs=-1, random_state=self.seed
        )
        forest.fit(inputs, phases[rows], sample_weight=weights)
        return {
            "forest": trees.from_forest(forest),
            "phases": forest.classes_,
            "prior": np.bincount(phases, minlength=len(SCORED_PHASES)) / len(phases),
            "without_levels": np.array(True),
            "cruises_low": np.array(cruises_low),
        }


def _weighted_sample(
    phases: Codes, situation: Codes, generator: np.random.Generator
) -> tuple[Codes, Floats]:
    """Some rows, and weights that add up alike for each phase, as take-off and landing are rare.

    Each phase is sampled in each situation apart, so that few rows of a rare one are lost.
    """
    rows = []
    weights = []
    for phase, kind in product(np.unique(phases), np.unique(situation)):
        group = np.flatnonzero((phases == phase) & (situation == kind))
        if not len(group):
            continue
        kept = generator.permutation(group)[:_ROWS_PER_GROUP]
        share_of_phase = len(group) / np.count_nonzero(phases == phase)
        rows.append(kept)
        weights.append(np.full(len(kept), share_of_phase / len(kept)))
    return np.concatenate(rows), np.concatenate(weights)


def _with_earlier(model: Model, earlier: Model, flight_count: int) -> Model:
    """A new model that also heeds the one that is being fine-tuned, if there is one."""
    if not earlier:
        return model
    weight = _EARLIER_AS_FLIGHTS / (_EARLIER_AS_FLIGHTS + flight_count)
    prior = weight * earlier["prior"] + (1 - weight) * model["prior"]
    return model | {"earlier": earlier, "earlier_weight": np.array(weight), "prior": prior}


def _best_settings(
    model_of: Callable[[Codes], Model],
    views_of: Callable[[Codes], _Views],
    phases: Codes,
    flights: Codes,
    questions: Questions,
) -> Floats:
    """Those with the fewest errors, missed rare phases and flips, on flights left out."""
    choices = list(product(_CHANCES_OF_CHANGE, _PRIOR_WEIGHTS))
    flight_count = flights.max() + 1
    if flight_count == 1:
        return np.array(choices[0])
    folds = flights % _INNER_FOLDS
    answers = np.zeros((len(choices), len(phases)), np.int8)
    for fold in np.unique(folds):
        trial = model_of(np.flatnonzero(folds != fold))
        for rows in in_batches(np.flatnonzero(folds == fold)):
            shares = _shares(trial, views_of(rows))
            for index, (chance_of_change, prior_weight) in enumerate(choices):
                codes = _filtered(shares, trial["prior"], chance_of_change, prior_weight)
                answers[index, rows] = codes

    order = np.lexsort((questions["time_s"], flights))
    answers = answers[:, order]
    phases = phases[order]
    is_wrong = answers != phases
    is_flip = is_wrong[:, 1:] & (np.diff(answers) != 0)
    flips_per_flight = is_flip.sum(axis=1) / flight_count
    mean_share_missed = is_wrong @ (1 / np.bincount(phases)[phases]) / len(SCORED_PHASES)
    costs = is_wrong.mean(axis=1) + 0.2 * mean_share_missed + 0.002 * flips_per_flight
    return np.array(choices[costs.argmin()])


def _shares(model: Model, inputs: _Views) -> Floats:
    """The forests' vote for each phase, in each view of each question."""
    if "without_levels" in model:
        features = without_levels(*inputs)
    else:  # A model from atmsim 0.1.0 also takes the kind of flight, and can do without it.
        unknown_count = model["forest"]["features"] - inputs.features.shape[-1]
        padding = ((0, 0), (0, 0), (0, unknown_count))
        features = np.pad(inputs.features, padding, constant_values=np.nan)
    rows = features.reshape(-1, features.shape[-1])
    shares: Floats = np.zeros((len(rows), len(SCORED_PHASES)))
    shares[:, model["phases"]] = trees.predict(model["forest"], rows)
    shares = shares.reshape(len(features), VIEWS, len(SCORED_PHASES))
    shares[has_only_climbed(inputs.features), _DESCENT] = 0
    if not model.get("cruises_low", True):  # A few flights may show no level-off to learn from.
        is_low = is_climbing_out(inputs.features)
        shares[is_low, _CLIMB] += shares[is_low, _CRUISE]
        shares[is_low, _CRUISE] = 0
    if "earlier" in model:
        weight = model["earlier_weight"]
        shares = (1 - weight) * shares + weight * _shares(model["earlier"], inputs)
    return shares


def _filtered(shares: Floats, prior: Floats, chance_of_change: float, prior_weight: float) -> Codes:
    """The likeliest phase in the last view, by the forward pass of a hidden Markov model."""
    transitions = np.eye(len(prior)) + chance_of_change * _CAN_FOLLOW + 1e-4
    evidence = (shares + 0.01) * prior ** (prior_weight / VIEWS)
    belief = evidence[:, 0]
    for view in range(1, VIEWS):
        belief = (belief[:, :, None] * transitions).sum(axis=1) * evidence[:, view]
    return np.asarray(belief.argmax(axis=1))
