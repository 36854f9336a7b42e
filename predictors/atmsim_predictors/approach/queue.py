"""Our predictor of approach time: the undelayed time, plus a delay that the queue explains.

It has two stages, each with its own `ensemble`: one for the question at entry, and one for all the
later questions about a flight.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Answers, Questions
from atmsim.units import DAY, HOUR
from atmsim_predictors import trees
from atmsim_predictors.approach import ensemble, habits
from atmsim_predictors.approach.median import questions_at_entry
from atmsim_predictors.approach.queue_features import (
    STATE,
    Floats,
    latest_landings,
    queue_features,
    state_inputs,
    weighted_mean,
)
from atmsim_predictors.encoding import encode, fit_encoding
from atmsim_predictors.storage import StoredArrays

_ENTRY_STATE = tuple(f"entry_{name}" for name in STATE)
_FLIGHT = ("report_age_s", "since_entry_s", "entry_fix", "callsign", "airline")
_CONDITIONS = (
    "route_to_go_m",
    "departures_inside",
    "wind_speed_mps",
    "visibility_m",
    "vertical_rate_mps",
    "weather",
    "restriction",
    "crew",
    "wake",
    "planned_route",
    "planned_runway",
)
_MOST_RUNWAYS = 12
_FEWEST_ARRIVALS = 20
_MOST_ROWS = {"at_entry": 30_000, "later": 12_000}
_LATER_ROWS_PER_ENTRY = 3
_LEARN_ONE_LATER_ROW_IN = 4
# A stage is fitted again once its new rows are this many, and this share of all that it keeps.
_REFIT_AFTER_ROWS = 380
_REFIT_AFTER_SHARE = {"at_entry": 0.03, "later": 0.6}
_RECENT_ERRORS = 1000


class Queue(StoredArrays):
    """Reasons about who is ahead and how the last flights fared, and learns on as flights land.

    With `online` false it stays as it was trained.
    """

    task = "approach"
    stateless = True
    columns = STATE + _ENTRY_STATE + _FLIGHT
    optional_columns = _CONDITIONS
    arrival_count = 64

    def __init__(self, online: bool = True, seed: int = 0) -> None:
        self.online = online
        self.seed = seed
        self._bias = _RecentBias()
        self._new_rows = {"at_entry": 0, "later": 0}

    def predict(self, questions: Questions) -> Answers:
        inputs = self._inputs(questions)
        times_s = np.zeros((3, len(questions)))  # The median, and the 10 % and 90 % quantiles.
        for name, rows in _rows_by_stage(questions).items():
            stage = self.model.get(name) or self.model["at_entry"]
            median_s, error_scale_s = ensemble.predict(stage, inputs[rows])
            if name == "at_entry":
                median_s += self._bias.at(questions["time_s"][rows])
            low, high = np.quantile(stage["errors"], (0.1, 0.9))
            multiples = np.array([0, min(low, 0), max(high, 0)])
            delays_s = median_s + multiples[:, None] * error_scale_s
            undelayed_s = inputs[rows, 0]
            times_s[:, rows] = undelayed_s + delays_s * _delay_scale(undelayed_s)
        median_s, low_s, high_s = np.maximum(times_s, 0)
        return Answers(median_s, low_s, high_s)

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        at_entry, _ = questions_at_entry(questions, labels, _FEWEST_ARRIVALS)
        entry_count = len(at_entry)
        most_later = min(_LATER_ROWS_PER_ENTRY * entry_count, _MOST_ROWS["later"])
        rows = self._sample_rows(questions, most_later)
        questions = questions.take(rows)
        labels = labels[rows]

        runways, counts = np.unique(at_entry.arrivals["runway"].astype(str), return_counts=True)
        runways = runways[np.argsort(-counts, kind="stable")]
        encoded_columns = list(_CONDITIONS)
        if np.isnan(at_entry["x_m"]).all():  # Then only its fix says where a flight enters.
            encoded_columns.append("entry_fix")
        self.model = {
            "runways": runways[runways != ""][:_MOST_RUNWAYS],
            "encoding": fit_encoding(questions.columns, encoded_columns),
        }

        # The undelayed time is a low quantile of the time that is taken from the same state.
        has_later_rows = len(questions) > entry_count
        last_runway = self._runway_codes(questions)[:, 0]
        self.model["undelayed"] = trees.fit_boosting(
            state_inputs(questions.columns, last_runway),
            labels + questions["report_age_s"],
            loss="quantile",
            quantile=0.2,
            learning_rate=0.15,
            min_samples_leaf=min(40, entry_count // 8),
            max_iter=100 if has_later_rows else 60,
            max_leaf_nodes=24 if has_later_rows else 12,
            random_state=self.seed,
        )

        inputs = self._inputs(questions)
        targets_s = _scaled_delays_s(inputs, labels)
        for name, rows in _rows_by_stage(questions).items():
            if len(rows) >= _FEWEST_ARRIVALS:
                self.model[name] = self._fit_stage(inputs[rows], targets_s[rows])

    def learn(self, questions: Questions, labels: NDArray[Any]) -> None:
        if not self.online:
            return
        last_landing_s = (questions["time_s"] + labels).max()
        later_count = int((questions["since_entry_s"] > 0).sum())
        sample = self._sample_rows(questions, later_count // _LEARN_ONE_LATER_ROW_IN)
        questions = questions.take(sample)
        inputs = self._inputs(questions)
        targets_s = _scaled_delays_s(inputs, labels[sample])
        for name, rows in _rows_by_stage(questions).items():
            stage = self.model.get(name)
            if not stage:
                continue
            median_s, error_scale_s = ensemble.predict(stage, inputs[rows])
            errors_s = targets_s[rows] - median_s
            if name == "at_entry":
                allowed_for_s = self._bias.at(questions["time_s"][rows])
                self._bias.add(errors_s, last_landing_s)
                errors_s = errors_s - allowed_for_s
            stage["errors"] = _append(stage["errors"], errors_s / error_scale_s, _RECENT_ERRORS)
            stage["inputs"] = _append(stage["inputs"], inputs[rows], _MOST_ROWS[name])
            stage["targets_s"] = _append(stage["targets_s"], targets_s[rows], _MOST_ROWS[name])
            self._new_rows[name] += len(rows)
            self._refit_if_due(name)

    def _refit_if_due(self, name: str) -> None:
        stage = self.model[name]
        needed = max(_REFIT_AFTER_ROWS, _REFIT_AFTER_SHARE[name] * len(stage["inputs"]))
        if self._new_rows[name] >= needed:
            self._new_rows[name] = 0
            stage.update(ensemble.fit(stage["inputs"].astype(float), stage["targets_s"], self.seed))

    def _fit_stage(self, inputs: Floats, targets_s: Floats) -> ensemble.Model:
        """An ensemble, with the rows to fit it again and the errors that set its intervals.

        The first errors are those of a trial that did not see the last quarter of the rows.
        """
        cut = len(inputs) * 3 // 4
        trial = ensemble.fit(inputs[:cut], targets_s[:cut], self.seed)
        median_s, error_scale_s = ensemble.predict(trial, inputs[cut:])
        scaled_errors = (targets_s[cut:] - median_s) / error_scale_s
        stage = ensemble.fit(inputs, targets_s, self.seed)
        stage["errors"] = scaled_errors[-_RECENT_ERRORS:]
        stage["inputs"] = inputs.astype(np.float32)
        stage["targets_s"] = targets_s
        return stage

    def _sample_rows(self, questions: Questions, most_later: int) -> NDArray[np.intp]:
        """The latest questions at entry, and a few of the later ones, which are much alike."""
        is_later = questions["since_entry_s"] > 0
        at_entry = np.flatnonzero(~is_later)[-_MOST_ROWS["at_entry"] :]
        later = np.random.default_rng(self.seed).permutation(np.flatnonzero(is_later))
        return np.sort(np.concatenate([at_entry, later[:most_later]]))

    def _runway_codes(self, questions: Questions) -> Floats:
        """The runways of the latest landings, as indices into the known ones, or NaN."""
        names = latest_landings(questions, questions.arrivals["runway"])
        codes = np.full(names.shape, np.nan)
        for code, name in enumerate(self.model["runways"].tolist()):
            codes[names == name] = code
        return codes

    def _undelayed_s(self, states: Floats) -> Floats:
        return trees.predict(self.model["undelayed"], states)[:, 0]

    def _inputs(self, questions: Questions) -> Floats:
        """A matrix whose first column is the undelayed time, and whose last are habits' keys."""
        runways = self._runway_codes(questions)
        features = queue_features(questions, runways, self._undelayed_s)
        undelayed_s = features["undelayed_s"]
        columns: list[NDArray[Any]] = list(features.values())
        columns.append(state_inputs(questions.columns, runways[:, 0]))

        # Runways follow the clock, so it matters what each of them would mean for this flight.
        for code in range(len(self.model["runways"])):
            on_this_runway = state_inputs(questions.columns, np.full(len(questions), code))
            columns.append(weighted_mean(runways[:, :3] == code))
            columns.append(self._undelayed_s(on_this_runway) - undelayed_s)

        landing_days = (questions["time_s"] + undelayed_s) / DAY
        time_of_day = landing_days % 1
        phases_rad = np.outer(time_of_day, (1, 2, 4)) * 2 * np.pi
        weekday = (landing_days + 3) // 1 % 7  # Day 0 was a Thursday.
        columns += [
            np.sin(phases_rad),
            np.cos(phases_rad),
            time_of_day,
            weekday >= 5,
            questions["since_entry_s"],
            encode(self.model.get("encoding", {}), questions.columns),
            habits.keys(questions),
        ]
        # Rounded, so that no threshold falls between one row's values in two batches.
        return np.column_stack(columns).round(4).astype(np.float32).astype(np.float64)


class _RecentBias:
    """The mean error of the last hours, which tends to go on for as long as its cause does."""

    def __init__(self) -> None:
        self._sum_s = 0.0
        self._count = 0.0
        self._updated_s = 0.0

    def add(self, errors_s: Floats, now_s: float) -> None:
        kept = self._share_kept(now_s)
        self._sum_s = kept * self._sum_s + np.clip(errors_s, -150, 150).sum()
        self._count = kept * self._count + len(errors_s)
        self._updated_s = now_s

    def at(self, now_s: Floats) -> Floats:
        """The part of the mean error that is expected to remain at these times."""
        kept = self._share_kept(now_s)
        return np.asarray(0.6 * kept * self._sum_s / (kept * self._count + 5))

    def _share_kept(self, now_s: Any) -> Any:
        return np.exp(-abs(now_s - self._updated_s) / (3 * HOUR))


def _rows_by_stage(questions: Questions) -> dict[str, NDArray[np.intp]]:
    """A stage that has no rows is left out."""
    is_later = questions["since_entry_s"] > 0
    by_stage = {"at_entry": np.flatnonzero(~is_later), "later": np.flatnonzero(is_later)}
    return {name: rows for name, rows in by_stage.items() if len(rows)}


def _delay_scale(undelayed_s: Floats) -> Floats:
    """Delays and errors shrink toward the runway, so they are learned as multiples of this."""
    return np.asarray(np.clip((undelayed_s + 60) / 600, 0.1, 1))


def _scaled_delays_s(inputs: Floats, labels_s: Floats) -> Floats:
    undelayed_s = inputs[:, 0]
    return np.asarray((labels_s - undelayed_s) / _delay_scale(undelayed_s))


def _append(kept: NDArray[Any], new: NDArray[Any], most: int) -> NDArray[np.float32]:
    return np.concatenate([kept, new], dtype=np.float32)[-most:]
