"""Two plug-ins. Try: atmsim run eastflow --predictor examples/my_predictors.py:QueueAware"""

import numpy as np

from atmsim.api import Answers


class QueueAware:
    """Learns approach time from the distance to go and the traffic inside, as flights land."""

    task = "approach"
    stateless = True  # `predict` keeps nothing between calls; only `learn` does.
    columns = ("route_to_go_m", "arrivals_inside")

    def __init__(self, least_labels=200):
        self.least_labels = least_labels
        self.labels_seen = 0
        # The two sides of the normal equations of a least-squares fit.
        self.gram = np.eye(4) * 1e-6
        self.moment = np.zeros(4)

    def features(self, questions):
        to_go = questions["route_to_go_m"] / 1e5
        inside = questions["arrivals_inside"]
        constant = np.ones(len(questions))
        return np.stack([constant, to_go, np.sqrt(to_go), to_go * inside], axis=1)

    def predict(self, questions):
        weights = np.linalg.solve(self.gram, self.moment)
        seconds = self.features(questions) @ weights
        is_untrained = self.labels_seen < self.least_labels
        return Answers(seconds, abstain=np.full(len(questions), is_untrained))

    def learn(self, questions, labels):
        features = self.features(questions)
        self.labels_seen += len(labels)
        self.gram += features.T @ features
        self.moment += features.T @ labels


class RecentVelocity:
    """Carries on at the mean velocity over the last few reports."""

    task = "trajectory"
    stateless = True
    history_length = 4

    def predict(self, questions):
        history = questions.history
        rates = ("east_mps", "north_mps", "vertical_rate_mps")
        velocity = np.stack([np.nanmean(history[name], axis=1) for name in rates], axis=1)
        ahead_s = questions["report_age_s"][:, None] + questions.context.horizons_s
        position = questions.stack("x_m", "y_m", "altitude_m")
        return position[:, None] + velocity[:, None] * ahead_s[..., None]
