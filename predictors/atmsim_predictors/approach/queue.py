"""Our predictor of approach time: the undelayed time, plus a delay that the queue explains."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Answers, Questions
from atmsim.units import DAY, HOUR
from atmsim_predictors import trees
from atmsim_predictors.approach import ensemble, habits
from atmsim_predictors.approach.median import entries
from atmsim_predictors.approach.queueing import (
    STATE,
    Floats,
    by_landing,
    mean,
    queue_features,
    state_inputs,
)
from atmsim_predictors.encoding import encoded, encoding_of
from atmsim_predictors.storage import StoredArrays

_CONDITIONS = (
    *("route_to_go_m", "departures_inside", "wind_speed_mps", "visibility_m", "vertical_rate_mps"),
    *("weather", "restriction", "crew", "wake", "planned_route", "planned_runway"),
)
_STAGES = ("at_entry", "later")
_MOST_ROWS = {"at_entry": 30_000, "later": 12_000}
_MOST_RUNWAYS, _FEWEST_ARRIVALS = 12, 20
_LATER_FOR_EACH_ENTRY = 3
# A stage is fitted again after this many new rows, and this share of all that it keeps.
_REFIT_AFTER, _REFIT_SHARES = 380, {"at_entry": 0.03, "later": 0.6}
_RECENT_ERRORS = 1000


class Queue(StoredArrays):
    """Reasons about who is ahead and how the last flights fared, and learns on as flights land.

    With `online` false it stays as it was trained.
    """

    task = "approach"
    stateless = True
    columns = (
        *(*STATE, *(f"entry_{name}" for name in STATE)),
        *("report_age_s", "since_entry_s", "entry_fix", "callsign", "airline"),
    )
    optional_columns = _CONDITIONS
    arrival_count = 64

    def __init__(self, online: bool = True, seed: int = 0) -> None:
        self.online, self.seed = online, seed
        self._bias_s = self._bias_weight = self._bias_time_s = 0.0
        self._new_rows = dict.fromkeys(_STAGES, 0)

    def predict(self, questions: Questions) -> Answers:
        inputs, times_s = self._inputs(questions), np.zeros((3, len(questions)))
        for name, rows in _stages(questions).items():
            stage = self.model.get(name) or self.model["at_entry"]
            middle_s, error_s = ensemble.estimates(stage, inputs[rows])
            middle_s += self._bias_now_s(questions["time_s"][rows]) * (name == "at_entry")
            low, high = np.quantile(stage["errors"], (0.1, 0.9))
            extra_s = middle_s + np.array([[0], [min(low, 0)], [max(high, 0)]]) * error_s
            times_s[:, rows] = inputs[rows, 0] + extra_s * _share_left(inputs[rows])
        return Answers(*np.maximum(times_s, 0))

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        first, _ = entries(questions, labels, _FEWEST_ARRIVALS)
        rows = self._thinned(questions)
        questions, labels = questions.take(rows), labels[rows]
        names, counts = np.unique(first.arrivals["runway"].astype(str), return_counts=True)
        commonest = names[np.argsort(-counts, kind="stable")]
        is_unplaced = np.isnan(first["x_m"]).all()
        self.model = {
            "runways": commonest[commonest != ""][:_MOST_RUNWAYS],
            "encoding": encoding_of(
                questions.columns, (*_CONDITIONS, *["entry_fix"] * int(is_unplaced))
            ),
        }
        is_along = len(questions) > len(first)
        self.model["undelayed"] = trees.boosted(
            state_inputs(questions.columns, self._runways(questions)[:, 0]),
            labels + questions["report_age_s"],
            loss="quantile",
            quantile=0.2,
            learning_rate=0.15,
            min_samples_leaf=min(40, len(first) // 8),
            max_iter=100 if is_along else 60,
            max_leaf_nodes=24 if is_along else 12,
            random_state=self.seed,
        )
        inputs = self._inputs(questions)
        targets_s = (labels - inputs[:, 0]) / _share_left(inputs)
        for name, rows in _stages(questions).items():
            if len(rows) >= _FEWEST_ARRIVALS:
                self.model[name] = self._new_stage(inputs[rows], targets_s[rows])

    def learn(self, questions: Questions, labels: NDArray[Any]) -> None:
        if not self.online:
            return
        landed_s, rows = (questions["time_s"] + labels).max(), self._thinned(questions, every=4)
        questions, labels = questions.take(rows), labels[rows]
        inputs = self._inputs(questions)
        targets_s = (labels - inputs[:, 0]) / _share_left(inputs)
        for name, rows in _stages(questions).items():
            if stage := self.model.get(name):
                middle_s, error_s = ensemble.estimates(stage, inputs[rows])
                missed_s = targets_s[rows] - middle_s
                if name == "at_entry":
                    answered_s = missed_s - self._bias_now_s(questions["time_s"][rows])
                    self._update_bias(missed_s, landed_s)
                    missed_s = answered_s
                news = {
                    "errors": missed_s / error_s,
                    "inputs": inputs[rows],
                    "targets_s": targets_s[rows],
                }
                for key, new in news.items():
                    most = _RECENT_ERRORS if key == "errors" else _MOST_ROWS[name]
                    stage[key] = np.concatenate([stage[key], new], dtype=np.float32)[-most:]
                self._new_rows[name] += len(rows)
                self._refit_if_due(name)

    def _refit_if_due(self, name: str) -> None:
        stage, new = self.model[name], self._new_rows[name]
        if new >= max(_REFIT_AFTER, _REFIT_SHARES[name] * len(stage["inputs"])):
            self._new_rows[name] = 0
            stage |= ensemble.fitted(stage["inputs"].astype(float), stage["targets_s"], self.seed)

    def _new_stage(self, inputs: Floats, targets_s: Floats) -> ensemble.Model:
        """Its intervals start from the errors of a trial that did not see the last quarter."""
        cut = len(inputs) * 3 // 4
        middle_s, error_s = ensemble.estimates(
            ensemble.fitted(inputs[:cut], targets_s[:cut], self.seed), inputs[cut:]
        )
        return ensemble.fitted(inputs, targets_s, self.seed) | {
            "errors": ((targets_s[cut:] - middle_s) / error_s)[-_RECENT_ERRORS:],
            "inputs": inputs.astype(np.float32),
            "targets_s": targets_s,
        }

    def _thinned(self, questions: Questions, every: int = 0) -> NDArray[np.intp]:
        """The latest entries, and a few of the later questions, which are much alike."""
        first, later = (
            np.flatnonzero((questions["since_entry_s"] > 0) == each) for each in (False, True)
        )
        most = (
            len(later) // every
            if every
            else min(_LATER_FOR_EACH_ENTRY * len(first), _MOST_ROWS["later"])
        )
        later = np.random.default_rng(self.seed).permutation(later)[:most]
        return np.sort(np.concatenate([first[-_MOST_ROWS["at_entry"] :], later]))

    def _update_bias(self, missed_s: Floats, now_s: float) -> None:
        kept = self._bias_kept(now_s)
        self._bias_s = kept * self._bias_s + np.clip(missed_s, -150, 150).sum()
        self._bias_weight, self._bias_time_s = kept * self._bias_weight + len(missed_s), now_s

    def _bias_kept(self, now_s: Any) -> Any:
        return np.exp(-abs(now_s - self._bias_time_s) / (3 * HOUR))

    def _bias_now_s(self, now_s: Floats) -> Floats:
        """Part of the last hours' mean error, which goes on for as long as its cause does."""
        kept = self._bias_kept(now_s)
        return np.asarray(0.6 * kept * self._bias_s / (kept * self._bias_weight + 5))

    def _runways(self, questions: Questions) -> Floats:
        names = by_landing(questions, questions.arrivals["runway"])
        codes = np.full(names.shape, np.nan)
        for code, name in enumerate(self.model["runways"].tolist()):
            codes[names == name] = code
        return codes

    def _undelayed_s(self, states: Floats) -> Floats:
        return trees.outputs(self.model["undelayed"], states)[:, 0]

    def _inputs(self, questions: Questions) -> Floats:
        """The first is the undelayed time, and the last are the keys of habits."""
        runways = self._runways(questions)
        features = queue_features(questions, runways, self._undelayed_s)
        state = state_inputs(questions.columns, runways[:, 0])
        landing_days = (questions["time_s"] + features["undelayed_s"]) / DAY
        turns = np.outer(landing_days % 1, (1, 2, 4)) * 2 * np.pi
        # Runways follow the clock, so it matters what each of them would mean for this flight.
        for_each_runway = [
            part
            for code in range(len(self.model["runways"]))
            for part in (
                mean(runways[:, :3] == code),
                self._undelayed_s(state_inputs(questions.columns, np.full(len(state), code)))
                - features["undelayed_s"],
            )
        ]
        weekday = (landing_days + 3) // 1 % 7
        inputs = np.column_stack(
            [
                *features.values(),
                state,
                *for_each_runway,
                np.sin(turns),
                np.cos(turns),
                landing_days % 1,
                weekday >= 5,
                questions["since_entry_s"],
                encoded(self.model.get("encoding", {}), questions.columns),
                habits.keys(questions),
            ]
        )
        # Rounded, so that no threshold falls between one row's values in two batches.
        return inputs.round(4).astype(np.float32).astype(np.float64)


def _stages(questions: Questions) -> dict[str, NDArray[np.intp]]:
    is_later = questions["since_entry_s"] > 0
    rows = dict(zip(_STAGES, map(np.flatnonzero, (~is_later, is_later)), strict=True))
    return {name: each for name, each in rows.items() if len(each)}


def _share_left(inputs: Floats) -> Floats:
    """Delays and errors shrink toward the runway, so they are learned as multiples of this."""
    return np.asarray(np.clip((inputs[:, 0] + 60) / 600, 0.1, 1))
