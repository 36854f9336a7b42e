"""Our predictor of the phase: a forest on recent history, filtered by the order of the phases."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import SCORED_PHASES, Questions
from atmsim_predictors import trees
from atmsim_predictors.phase.features import (
    FROM_RECORDER,
    RECORDED,
    REPORTED,
    STEP_S,
    STEPS,
    VIEWS,
    has_only_climbed,
    views,
)
from atmsim_predictors.storage import StoredArrays

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
"""Phases, as their positions in SCORED_PHASES."""

_FOLLOWS = {  # A go-around or a rejected landing climbs again; nothing leads back to a take-off.
    "takeoff": ("climb",),
    "climb": ("cruise", "descent"),
    "cruise": ("climb", "descent"),
    "descent": ("cruise", "climb", "landing"),
    "landing": ("climb",),
}
_CAN_FOLLOW = np.array([[b in _FOLLOWS[a] for b in SCORED_PHASES] for a in SCORED_PHASES])
_TREES = 40
_ROWS_PER_PHASE = 6000
_BLANKED_SHARE = 0.3  # Of the training rows lose the recorder, so that it can do without one.

# The filter's settings are chosen among these, by cross-validation.
_INNER_FOLDS = 3
_CHANCES_OF_CHANGE = (0.1, 0.01, 0.001)
_PRIOR_WEIGHTS = (0.25, 0.5, 1.0)


class Sequence(StoredArrays):
    """Reads the last minute, and lets a phase follow only those that it can.

    With `recorder` false it uses only the reported altitude, ground speed and vertical rate.
    """

    task = "phase"
    stateless = True
    columns = ("first_altitude_m", "highest_altitude_m")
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
        phases = np.array([SCORED_PHASES.index(name) for name in labels])
        inputs = self._views(questions)
        model = self._forest(inputs, phases)
        model["settings"] = self._best_settings(inputs, phases, questions)
        self.model = model

    def _views(self, questions: Questions) -> NDArray[np.float32]:
        inputs = views(questions)
        if not self.recorder:
            inputs[..., FROM_RECORDER] = np.nan
        return inputs

    def _forest(self, inputs: NDArray[np.float32], phases: Codes) -> dict[str, Any]:
        """Take-off and landing are rare, so each phase gets the same weight."""
        from sklearn.ensemble import RandomForestClassifier

        generator = np.random.default_rng(self.seed)
        samples = [
            generator.permutation(np.flatnonzero(phases == code))[:_ROWS_PER_PHASE]
            for code in range(len(SCORED_PHASES))
        ]
        rows = np.concatenate(samples)
        latest = inputs[rows, -1]
        latest[generator.random(len(rows)) < _BLANKED_SHARE, FROM_RECORDER] = np.nan
        forest = RandomForestClassifier(
            _TREES, min_samples_leaf=2, class_weight="balanced", n_jobs=-1, random_state=self.seed
        )
        forest.fit(latest, phases[rows])
        prior = np.bincount(phases, minlength=len(SCORED_PHASES)) / len(phases)
        return {"forest": trees.from_forest(forest), "phases": forest.classes_, "prior": prior}

    def _best_settings(
        self, inputs: NDArray[np.float32], phases: Codes, questions: Questions
    ) -> Floats:
        """Those with the fewest errors, missed rare phases and flips, on flights left out."""
        choices = list(product(_CHANCES_OF_CHANGE, _PRIOR_WEIGHTS))
        flight_ids, flights = np.unique(questions["flight_id"], return_inverse=True)
        if len(flight_ids) == 1:
            return np.array(choices[0])
        folds = flights % _INNER_FOLDS
        answers = np.zeros((len(choices), len(phases)), int)
        for fold in np.unique(folds):
            is_left_out = folds == fold
            trial = self._forest(inputs[~is_left_out], phases[~is_left_out])
            shares = _shares(trial, inputs[is_left_out])
            for index, (chance_of_change, prior_weight) in enumerate(choices):
                codes = _filtered(shares, trial["prior"], chance_of_change, prior_weight)
                answers[index, is_left_out] = codes

        order = np.lexsort((questions["time_s"], flights))
        answers = answers[:, order]
        phases = phases[order]
        is_wrong = answers != phases
        is_flip = is_wrong[:, 1:] & (np.diff(answers) != 0)
        flips_per_flight = is_flip.sum(axis=1) / len(flight_ids)
        mean_share_missed = is_wrong @ (1 / np.bincount(phases)[phases]) / len(SCORED_PHASES)
        costs = is_wrong.mean(axis=1) + 0.2 * mean_share_missed + 0.002 * flips_per_flight
        return np.array(choices[costs.argmin()])


def _shares(model: dict[str, Any], inputs: NDArray[np.float32]) -> Floats:
    """The forest's vote for each phase, in each view of each question."""
    rows = inputs.reshape(-1, inputs.shape[-1])
    # A model from atmsim 0.1.0 also takes the kind of flight, and was trained to do without it.
    unknown_count = model["forest"]["features"] - rows.shape[1]
    rows = np.pad(rows, ((0, 0), (0, unknown_count)), constant_values=np.nan)
    shares: Floats = np.zeros((len(rows), len(SCORED_PHASES)))
    shares[:, model["phases"]] = trees.predict(model["forest"], rows)
    shares = shares.reshape(len(inputs), VIEWS, len(SCORED_PHASES))
    shares[has_only_climbed(inputs), SCORED_PHASES.index("descent")] = 0
    return shares


def _filtered(shares: Floats, prior: Floats, chance_of_change: float, prior_weight: float) -> Codes:
    """The likeliest phase in the last view, by the forward pass of a hidden Markov model."""
    transitions = np.eye(len(prior)) + chance_of_change * _CAN_FOLLOW + 1e-4
    evidence = (shares + 0.01) * prior ** (prior_weight / VIEWS)
    belief = evidence[:, 0]
    for view in range(1, VIEWS):
        belief = (belief[:, :, None] * transitions).sum(axis=1) * evidence[:, view]
    return np.asarray(belief.argmax(axis=1))
