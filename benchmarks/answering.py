"""Questions a second for each installed trajectory predictor, in one large batch."""

import tempfile
import time

import numpy as np

import atmsim
from atmsim.evaluation.registry import registered

QUESTIONS = 20_000


def questions_a_second(name):
    """The networks are trained only briefly, which does not change what an answer costs."""
    predictor_class = registered()[name].load()
    kept = []

    class KeepsQuestions(predictor_class):
        """The predictor, but it keeps the last of its training questions."""

        def fit(self, questions, labels):
            if hasattr(predictor_class, "fit"):
                super().fit(questions, labels)
            kept.append(questions.take(np.arange(len(questions) - QUESTIONS, len(questions))))
            if hasattr(self, "learn"):
                self.learn(kept[0], labels[-QUESTIONS:])

    predictor = KeepsQuestions()
    predictor.steps = 30
    with tempfile.TemporaryDirectory() as folder:
        atmsim.run("eastflow", predictors=predictor, duration="1min", tables="none", out=folder)
    seconds = []
    for _ in range(3):
        started_s = time.perf_counter()
        predictor.predict(kept[0])
        seconds.append(time.perf_counter() - started_s)
    return QUESTIONS / np.median(seconds)


if __name__ == "__main__":
    for name in sorted(each for each in registered() if each.startswith("trajectory.")):
        print(f"{name}: {questions_a_second(name):,.0f}", flush=True)
