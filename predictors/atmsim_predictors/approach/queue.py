"""Our predictor of approach time: the undelayed time, plus a delay that the queue explains.

It has two stages: one for the question at entry, and one for all the later questions about a
flight. Each has a `general` model, which serves any airport. If it has trained on one airport, its
`home`, each also has a `local` model, which answers there.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Answers, Questions
from atmsim.units import KM
from atmsim_predictors.approach import general, local, local_inputs
from atmsim_predictors.approach.delays import RecentBias, scaled_delays_s
from atmsim_predictors.approach.median import questions_at_entry
from atmsim_predictors.approach.portable_features import as_logged, portable_inputs
from atmsim_predictors.approach.queue_features import STATE, Floats
from atmsim_predictors.storage import StoredArrays

_ENTRY_STATE = tuple(f"entry_{name}" for name in STATE)
_FLIGHT = ("report_age_s", "since_entry_s", "entry_fix", "callsign", "airline")
_FEWEST_ARRIVALS = 20
_MOST_ROWS = {"at_entry": 30_000, "later": 12_000}
_LATER_ROWS_PER_ENTRY = 3
_LEARN_ONE_LATER_ROW_IN = 4
# A stage is fitted again once its new rows are this many, and this share of those that it had.
# So all the fits together take time in proportion to the rows.
_REFIT_AFTER_ROWS = 380
_REFIT_AFTER_SHARE = {"at_entry": 0.3, "later": 1.5}
_SAME_AIRPORT_M = 3 * KM


class Queue(StoredArrays):
    """Reasons about which flights are ahead in the queue, and how the last ones fared.

    Args:
        online: Whether it goes on learning as flights land. If false, it stays as it was trained.
        seed: The seed of its random numbers.
    """

    task = "approach"
    stateless = True
    columns = STATE + _ENTRY_STATE + _FLIGHT
    optional_columns = local_inputs.CONDITIONS
    arrival_count = 64

    def __init__(self, online: bool = True, seed: int = 0) -> None:
        self.online = online
        self.seed = seed
        self._bias = RecentBias()
        self._new_rows = {"at_entry": 0, "later": 0}
        self._seen_away: list[tuple[Questions, Floats]] = []

    def predict(self, questions: Questions) -> Answers:
        times_s = np.zeros((3, len(questions)))  # The median, and the 10 % and 90 % quantiles.
        at_home = self._is_at_home(questions)
        inputs = local_inputs.local_inputs(self.model, questions) if at_home else None
        for name, rows in _rows_by_stage(questions).items():
            bias_s = self._bias.at(questions["time_s"][rows]) if name == "at_entry" else 0.0
            if inputs is None or (name not in self.model and name in self._general()):
                times_s[:, rows] = self._general_times_s(name, questions.take(rows)) + bias_s
            else:
                stage = self.model.get(name) or self.model["at_entry"]
                own_inputs = local.stage_inputs(stage, inputs, questions, rows)
                times_s[:, rows] = local.quantiles_s(stage, own_inputs, bias_s)
        median_s, low_s, high_s = np.maximum(times_s, 0)
        return Answers(median_s, low_s, high_s)

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        questions_at_entry(questions, labels, _FEWEST_ARRIVALS)
        questions, labels = self._training_sample(questions, labels)
        self.model = {"general": {}}
        self._train_general(questions, labels)
        if not questions.has_several_airports:
            self._fit_local(questions, labels, pretrained=False)

    def fine_tune(self, questions: Questions, labels: NDArray[Any]) -> None:
        """At its home airport it adds to what it knows. Any other one becomes its home.

        Several airports, or too few arrivals for a local model, train the general one further.
        """
        at_entry, _ = questions_at_entry(questions, labels, 1)
        questions, labels = self._training_sample(questions, labels)
        if self._is_at_home(questions):
            for name in self._add_rows(questions, labels):
                self._refit(name)
        elif questions.has_several_airports or len(at_entry) < _FEWEST_ARRIVALS:
            self._train_general(questions, labels)
        else:
            self._fit_local(questions, labels, pretrained=True)
        self._bias = RecentBias()  # It is not saved, so a loaded model would answer otherwise.

    def learn(self, questions: Questions, labels: NDArray[Any]) -> None:
        if not self.online:
            return
        later_count = int((questions["since_entry_s"] > 0).sum())
        sample = self._sample_rows(questions, later_count // _LEARN_ONE_LATER_ROW_IN)
        now_s = (questions["time_s"] + labels).max()
        questions = questions.take(sample)
        labels = labels[sample]
        if not self._is_at_home(questions):
            self._learn_away(questions, labels, now_s)
            return
        for name in self._add_rows(questions, labels, now_s):
            new_rows = self._new_rows[name]
            old_rows = len(self.model[name]["inputs"]) - new_rows
            if new_rows >= max(_REFIT_AFTER_ROWS, _REFIT_AFTER_SHARE[name] * old_rows):
                self._refit(name)

    def _is_at_home(self, questions: Questions) -> bool:
        if questions.has_several_airports or "at_entry" not in self.model:
            return False
        if "home" not in self.model:  # Models of version 0.1 have only their local part.
            return True
        return questions.context.frame.distance_m(*self.model["home"]) < _SAME_AIRPORT_M

    def _general(self) -> dict[str, general.Model]:
        """The general model of each stage that has one."""
        return dict(self.model.get("general", {}))

    def _general_times_s(self, name: str, questions: Questions) -> Floats:
        model = self._general().get(name) or self._general()["at_entry"]
        return general.predict_s(model, portable_inputs(questions))

    def _train_general(self, questions: Questions, labels: Floats) -> None:
        """Questions at entry are also learned as a log would give them, so that logs are served."""
        models = self._general()
        for name, rows in _rows_by_stage(questions).items():
            own = questions.take(rows)
            views = (
                [own, as_logged(own)] if name == "at_entry" and _has_tracks(questions) else [own]
            )
            inputs = np.vstack([portable_inputs(view) for view in views])
            labels_s = np.tile(labels[rows], len(views))
            if name in models:
                models[name] = general.train_further(models[name], inputs, labels_s, self.seed)
            elif len(rows) >= _FEWEST_ARRIVALS:
                models[name] = general.fit(inputs, labels_s, self.seed)
        self.model = self.model | {"general": models}

    def _fit_local(self, questions: Questions, labels: Floats, pretrained: bool) -> None:
        """Make the questions' airport the home, in place of any other."""
        frame = questions.context.frame
        model = local_inputs.fit(questions, labels, self.seed)
        model |= {"general": self._general(), "home": np.array([frame.latitude, frame.longitude])}
        all_inputs = local_inputs.local_inputs(model, questions)
        has_tracks = _has_tracks(questions)
        # Where there are tracks, networks that saw only these rows add nothing to the ensemble.
        uses_networks = pretrained or not has_tracks
        for name, rows in _rows_by_stage(questions).items():
            if len(rows) < _FEWEST_ARRIVALS:
                continue
            networks = self._general().get(name) if uses_networks else None
            model[name] = local.with_networks(questions, has_tracks) if networks else {}
            inputs = local.stage_inputs(model[name], all_inputs, questions, rows)
            local.fit(model[name], inputs, labels[rows], networks, self.seed)
        self.model = model
        self._new_rows = dict.fromkeys(self._new_rows, 0)

    def _add_rows(
        self, questions: Questions, labels: Floats, now_s: float | None = None
    ) -> list[str]:
        """Give rows to the local stages, and name those that took some.

        With `now_s`, their errors also count toward the recent bias.
        """
        all_inputs = local_inputs.local_inputs(self.model, questions)
        by_stage = _rows_by_stage(questions)
        names = [name for name in by_stage if name in self.model]
        for name in names:
            stage = self.model[name]
            rows = by_stage[name]
            inputs = local.stage_inputs(stage, all_inputs, questions, rows)
            targets_s = scaled_delays_s(inputs[:, 0], labels[rows])
            median_s, error_scale_s = local.predict(stage, inputs)
            errors_s = targets_s - median_s
            if name == "at_entry" and now_s is not None:
                allowed_for_s = self._bias.at(questions["time_s"][rows])
                self._bias.add(errors_s, now_s)
                errors_s = errors_s - allowed_for_s
            local.add_rows(stage, inputs, targets_s, errors_s / error_scale_s, _MOST_ROWS[name])
            self._new_rows[name] += len(rows)
        return names

    def _refit(self, name: str) -> None:
        stage = self.model[name]
        local.refit(stage, self._general()[name] if "adapted" in stage else None, self.seed)
        self._new_rows[name] = 0

    def _learn_away(self, questions: Questions, labels: Floats, now_s: float) -> None:
        """Follow the bias at an unknown airport, and make it the home once enough have landed."""
        if self._seen_away and self._seen_away[0][0].context.place() != questions.context.place():
            self._seen_away = []
        self._seen_away.append((questions, labels))
        rows = np.flatnonzero(questions["since_entry_s"] == 0)
        if len(rows):
            median_s = self._general_times_s("at_entry", questions.take(rows))[0]
            self._bias.add(labels[rows] - median_s, now_s)
        landed = sum((each["since_entry_s"] == 0).sum() for each, _ in self._seen_away)
        if landed >= _REFIT_AFTER_ROWS:
            seen, seen_labels = zip(*self._seen_away, strict=True)
            self._seen_away = []
            self.fine_tune(Questions.join(seen), np.concatenate(seen_labels))

    def _training_sample(self, questions: Questions, labels: Floats) -> tuple[Questions, Floats]:
        entry_count = int((questions["since_entry_s"] == 0).sum())
        most_later = min(_LATER_ROWS_PER_ENTRY * entry_count, _MOST_ROWS["later"])
        rows = self._sample_rows(questions, most_later)
        return questions.take(rows), labels[rows]

    def _sample_rows(self, questions: Questions, most_later: int) -> NDArray[np.intp]:
        """The latest questions at entry, and a few of the later ones, which are much alike."""
        is_later = questions["since_entry_s"] > 0
        at_entry = np.flatnonzero(~is_later)[-_MOST_ROWS["at_entry"] :]
        later = np.random.default_rng(self.seed).permutation(np.flatnonzero(is_later))
        return np.sort(np.concatenate([at_entry, later[:most_later]]))


def _has_tracks(questions: Questions) -> bool:
    """Whether flights are followed after their entry, as they are not in an arrival log."""
    return bool((questions["since_entry_s"] > 0).any())


def _rows_by_stage(questions: Questions) -> dict[str, NDArray[np.intp]]:
    """A stage that has no rows is left out."""
    is_later = questions["since_entry_s"] > 0
    by_stage = {"at_entry": np.flatnonzero(~is_later), "later": np.flatnonzero(is_later)}
    return {name: rows for name, rows in by_stage.items() if len(rows)}
