"""Predictors that model the pair as Brownian motion about its declared paths."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.geometry.encounters import closest_approach, entry_probability
from atmsim_predictors.conflict.intent import COLUMNS, declared_pairs, require_both_outcomes

_FIRST_GUESS = np.log([100.0, 100.0, 3.0])  # m/√s
_MOST_ROWS_TO_FIT = 100_000
_FILE = "sigma.json"


def gaussian_probability(approach: NDArray[Any], sigma: Any) -> NDArray[np.float64]:
    """The chance of an entry, from the records of `closest_approach` and the noise Σ.

    It is the Gaussian's mass between the zone's two tangent planes at closest approach.
    """
    from scipy.special import ndtr

    sd = np.sqrt((approach["spread"] * np.square(sigma)).sum(axis=1)) + 1e-9
    distance = approach["distance"]
    return np.asarray(ndtr((1 - distance) / sd) - ndtr((-1 - distance) / sd))


class Analytic:
    """Works out the chance of a zone entry by a formula, from Gaussian errors around each path.

    Args:
        sigma: The strength of the random motion along the track, across it and vertically, in m/√s.
            By default it is fitted.
    """

    task = "conflict"
    stateless = True
    columns = COLUMNS

    def __init__(self, sigma: list[float] | None = None) -> None:
        if sigma is not None and (len(sigma) != 3 or min(sigma) < 0):
            raise ValueError("sigma should be [along, across, vertical], in m/√s")
        self.sigma = sigma

    @property
    def trained(self) -> bool:
        return self.sigma is not None

    def predict(self, questions: Questions) -> NDArray[np.float64]:
        approach = closest_approach(questions.context.zone, declared_pairs(questions))
        return gaussian_probability(approach, self.sigma)

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        """Find the Σ with the least Brier score."""
        from scipy.optimize import minimize

        require_both_outcomes(labels, 20)
        stride = 1 + len(labels) // _MOST_ROWS_TO_FIT
        pairs = declared_pairs(questions)[::stride].copy()
        labels = labels[::stride]
        approach = closest_approach(questions.context.zone, pairs)

        def brier(log_sigma: NDArray[np.float64]) -> float:
            chances = gaussian_probability(approach, np.exp(log_sigma))
            return float(np.mean((chances - labels) ** 2))

        options = {
            "xatol": 0.01,
            "fatol": 1e-7,
            "initial_simplex": _FIRST_GUESS + np.vstack([np.zeros(3), np.eye(3)]),
        }
        best = minimize(
            brier, _FIRST_GUESS, method="Nelder-Mead", bounds=[(-4, 8)] * 3, options=options
        )
        self.sigma = np.exp(best.x).tolist()

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(self.sigma))

    def load(self, folder: Path) -> None:
        along, across, vertical = map(float, json.loads((folder / _FILE).read_text()))
        self.sigma = [along, across, vertical]


class MonteCarlo(Analytic):
    """Draws random paths, and answers with the share of them that enter the zone.

    Args:
        paths: The number of paths for each question.
    """

    def __init__(self, sigma: list[float] | None = None, paths: int = 300) -> None:
        super().__init__(sigma)
        if paths < 1:
            raise ValueError("paths must be 1 or more")
        self.paths = int(paths)

    def predict(self, questions: Questions) -> NDArray[np.float64]:
        assert self.sigma is not None
        along, across, vertical = map(float, self.sigma)
        sigma = (along, across, vertical)
        pairs = declared_pairs(questions)
        # Random keys from the question itself give it the same answer in any batch.
        keys = pairs["x_m"].view(np.uint64) ^ pairs["y_m"].view(np.uint64)
        share = entry_probability(questions.context.zone, pairs, sigma, keys, self.paths)
        return np.asarray((share * self.paths + 0.05) / (self.paths + 0.1))  # Never quite certain.
