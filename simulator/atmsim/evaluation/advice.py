"""Put live questions to the predictors that a controller names, and keep their latest answers."""

from collections.abc import Mapping

import numpy as np

from atmsim.api import LatestAnswers
from atmsim.api.clearances import NONE
from atmsim.compiled import Array
from atmsim.evaluation.answers import ANSWERED
from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.evaluation.host import Host
from atmsim.evaluation.registry import PlugIn
from atmsim.evaluation.run_evaluator import new_track_store
from atmsim.simulation.feed import Simulation
from atmsim.simulation.tables import flight_number
from atmsim.tasks.columns import Table, concat, take
from atmsim.tasks.question_builder import QuestionBuilder

_OF_LABELS = {"truth", "interventions"}


class Advice:
    """The predictors of one controller in one run. They get the questions that scored ones do.

    They are given no labels, so an online learner stays as it was trained.
    """

    def __init__(self, simulation: Simulation, predictors: Mapping[str, PlugIn]) -> None:
        """`predictors` are trained, and keyed by the names that the controller gives them."""
        capabilities = SourceCapabilities(simulation)
        self._tasks = {each.task: capabilities.task(each.task) for each in predictors.values()}
        self._inputs = {name: capabilities.inputs_for(each) for name, each in predictors.items()}
        self.hosts = {
            name: Host(each, self._tasks[each.task], batch=False)
            for name, each in predictors.items()
        }
        self._tables: set[str] = set()
        for name, host in self.hosts.items():
            self._tables |= capabilities.tables_for(host.task, self._inputs[name]) - _OF_LABELS
        settings = simulation.scenario.tasks
        self._periods_s = {task: getattr(settings, task).period_s for task in self._tasks}
        self._store = new_track_store(simulation, capabilities, list(self._inputs.values()), 0)
        self._slices = simulation.live_slices()
        self._next_round_s = 0
        self._answers: dict[str, Table] = {name: {} for name in predictors}

    def latest_answers(self) -> dict[str, LatestAnswers]:
        """Copies of the answers to the questions of each task's last period."""
        now_s = self._slices.now_s
        if now_s > self._next_round_s:
            self._ask()
            self._next_round_s = min(now_s + -now_s % each for each in self._periods_s.values())
        return {
            name: LatestAnswers(*(answers[part].copy() for part in LatestAnswers._fields))
            for name, answers in self._answers.items()
        }

    def _ask(self) -> None:
        store = self._store
        store.update(self._slices.next_slice(self._tables))
        for task in self._tasks.values():
            asked = task.ask(store)
            since_s = store.until_s - self._periods_s[task.name]
            asked = take(asked, asked["time_s"] >= since_s)
            builder = QuestionBuilder(task, store, asked)
            for name, host in self.hosts.items():
                if host.task is task:
                    new = self._answered(host, builder, name, asked)
                    answers = concat([self._answers[name], new])
                    is_recent = answers["time_s"] + self._slices.epoch_s >= since_s
                    self._answers[name] = take(answers, is_recent)

    def _answered(self, host: Host, builder: QuestionBuilder, name: str, asked: Table) -> Table:
        """The columns of LatestAnswers, for the questions that the predictor answers."""
        value = np.zeros((0, *host.task.answer_shapes["value"]))
        if len(asked["time_s"]):
            answers = host.ask(builder.build(self._inputs[name]))
            is_answered = answers["status"] == ANSWERED
            asked = take(asked, is_answered)
            value = answers["value"][is_answered]
        others = np.full(len(value), NONE)
        return {
            "time_s": asked["time_s"] - self._slices.epoch_s,
            "flight": self._numbers(asked["flight"]),
            "other_flight": self._numbers(asked["other"]) if "other" in asked else others,
            "value": value if host.task.is_about_pairs else host.task.decode(value),
        }

    def _numbers(self, stored: Array) -> Array:
        """The store numbers flights in its own way."""
        store = self._store
        numbers = np.array([flight_number(each) for each in store.flights["flight_id"]], np.int64)
        return numbers[store.flight_rows(stored)]
