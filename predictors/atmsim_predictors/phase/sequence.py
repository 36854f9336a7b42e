"""Our predictor of the phase: a forest on recent history, filtered by the order of the phases."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import SCORED_PHASES, Questions
from atmsim_predictors import trees
from atmsim_predictors.phase.features import (
    FROM_PLAN,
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

_FOLLOWS = {  # A go-around or a rejected landing climbs again; nothing leads back to a take-off.
    "takeoff": ("climb",),
    "climb": ("cruise", "descent"),
    "cruise": ("climb", "descent"),
    "descent": ("cruise", "climb", "landing"),
    "landing": ("climb",),
}
_CAN_FOLLOW = np.array([[b in _FOLLOWS[a] for b in SCORED_PHASES] for a in SCORED_PHASES])
_TREES, _ROWS_A_PHASE, _INNER_FOLDS = 40, 6000, 3
_CHANGES, _RARITIES = (0.1, 0.01, 0.001), (0.25, 0.5, 1.0)
_BLANKED_SHARE = 0.3


class Sequence(StoredArrays):
    """Reads the last minute, and lets a phase follow only those that it can.

    With `recorder` false it uses only the reported altitude, ground speed and vertical rate.
    """

    task = "phase"
    stateless = True
    columns = ("first_altitude_m", "highest_altitude_m", "kind")
    optional_columns = RECORDED
    history_length, history_step_s = STEPS, STEP_S
    history_columns = (*REPORTED, *RECORDED)

    def __init__(self, recorder: bool = True, seed: int = 0) -> None:
        self.recorder, self.seed = recorder, seed

    def predict(self, questions: Questions) -> NDArray[np.str_]:
        shares = _shares(self.model, self._views(questions))
        return np.asarray(
            np.array(SCORED_PHASES)[_filtered(shares, self.model["prior"], *self.model["settings"])]
        )

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        phases = np.array([SCORED_PHASES.index(name) for name in labels])
        inputs = self._views(questions)
        self.model = self._forest(inputs, phases) | {
            "settings": self._settings(inputs, phases, questions)
        }

    def _views(self, questions: Questions) -> NDArray[np.float32]:
        inputs = views(questions)
        if not self.recorder:
            inputs[..., FROM_RECORDER] = inputs[..., FROM_PLAN] = np.nan
        return inputs

    def _forest(self, inputs: NDArray[np.float32], phases: NDArray[np.int64]) -> dict[str, Any]:
        """Take-off and landing are rare, so each phase gets the same weight."""
        from sklearn.ensemble import RandomForestClassifier

        generator = np.random.default_rng(self.seed)
        rows = np.concatenate(
            [
                generator.permutation(np.flatnonzero(phases == each))[:_ROWS_A_PHASE]
                for each in range(len(SCORED_PHASES))
            ]
        )
        latest = inputs[rows, -1]
        for part in (FROM_RECORDER, FROM_PLAN):  # So that it can do without either.
            latest[generator.random(len(rows)) < _BLANKED_SHARE, part] = np.nan
        forest = RandomForestClassifier(
            _TREES, min_samples_leaf=2, class_weight="balanced", n_jobs=-1, random_state=self.seed
        )
        forest.fit(latest, phases[rows])
        prior = np.bincount(phases, minlength=len(SCORED_PHASES)) / len(phases)
        return {"forest": trees.from_forest(forest), "phases": forest.classes_, "prior": prior}

    def _settings(
        self, inputs: NDArray[np.float32], phases: NDArray[np.int64], questions: Questions
    ) -> Floats:
        """Those with the fewest errors, missed rare phases and flips, on flights left out."""
        choices = list(product(_CHANGES, _RARITIES))
        flights = np.unique(questions["flight_id"], return_inverse=True)[1]
        folds, answers = flights % _INNER_FOLDS, np.zeros((len(choices), len(phases)), int)
        for fold in np.unique(folds) if folds.any() else ():
            trial = self._forest(inputs[folds != fold], phases[folds != fold])
            shares = _shares(trial, inputs[folds == fold])
            for at, choice in enumerate(choices):
                answers[at, folds == fold] = _filtered(shares, trial["prior"], *choice)
        order = np.lexsort((questions["time_s"], flights))
        answers, phases = answers[:, order], phases[order]
        is_wrong = answers != phases
        flips = (is_wrong[:, 1:] & (np.diff(answers) != 0)).sum(axis=1) / (flights.max() + 1)
        missed = is_wrong @ (1 / np.bincount(phases)[phases]) / len(SCORED_PHASES)
        return np.array(choices[(is_wrong.mean(axis=1) + 0.2 * missed + 0.002 * flips).argmin()])


def _shares(model: dict[str, Any], inputs: NDArray[np.float32]) -> Floats:
    shares: Floats = np.zeros((len(inputs) * VIEWS, len(SCORED_PHASES)))
    shares[:, model["phases"]] = trees.predict(
        model["forest"], inputs.reshape(-1, inputs.shape[-1])
    )
    shares = shares.reshape(len(inputs), VIEWS, len(SCORED_PHASES))
    shares[has_only_climbed(inputs), SCORED_PHASES.index("descent")] = 0
    return shares


def _filtered(shares: Floats, prior: Floats, change: float, rarity: float) -> NDArray[np.intp]:
    """The forward pass of a hidden Markov model. `rarity` is how much a phase's share counts."""
    moves = np.eye(len(prior)) + change * _CAN_FOLLOW + 1e-4
    evidence = (shares + 0.01) * prior ** (rarity / VIEWS)
    belief = evidence[:, 0]
    for view in range(1, VIEWS):
        belief = (belief[:, :, None] * moves).sum(axis=1) * evidence[:, view]
    return np.asarray(belief.argmax(axis=1))
