"""The part of `approach.queue` that serves any airport: networks on the portable features.

A model has the `scaling` of its inputs and the networks' `weights`. One that has been adapted to an
airport also takes that airport's `site_inputs`, and has `habits` and `trees` for what the networks
leave.
"""

from typing import Any

import numpy as np

from atmsim.api import Questions
from atmsim.units import DAY
from atmsim_predictors import trees
from atmsim_predictors.approach import gaps, habits, network
from atmsim_predictors.approach.delays import scaled_delays_s, times_of_delays_s
from atmsim_predictors.approach.queue_features import Floats
from atmsim_predictors.encoding import fit_scaling, standardise

Model = dict[str, Any]

_DELAY_UNIT_S = 300
SITE_COUNT = 21 + gaps.INPUT_COUNT
# The trees see the last three portable features, which compare the entry with its stream's, and
# the first two of the site, which are the time of day and the bearing.
_TREE_COLUMNS = slice(-SITE_COUNT - 3, -SITE_COUNT + 2)


def fit(portable: Floats, labels_s: Floats, seed: int) -> Model:
    """Fit a model to rows of `portable_inputs`."""
    scaling = fit_scaling(portable)
    weights = network.train(
        network.create(portable.shape[1], seed),
        standardise(scaling, portable),
        _targets(portable, labels_s),
        steps=int(np.clip(len(portable) / 12, 60, 1500)),
        learning_rate=0.005,
        noise_sd=0.8,  # Other airports differ in ways that these rows do not show.
        seed=seed,
    )
    return {"scaling": scaling, "weights": weights}


def train_further(model: Model, inputs: Floats, labels_s: Floats, seed: int) -> Model:
    """The model after more training, which is the gentler the fewer the rows are.

    A day's errors go together, so that a day has far less to teach than its rows suggest.
    """
    weights = network.train(
        model["weights"],
        standardise(model["scaling"], inputs),
        _targets(inputs, labels_s),
        steps=int(np.clip(len(inputs) / 16, min(len(inputs), 20), 1000)),
        learning_rate=float(np.clip(len(inputs) * 1e-6, 0.001, 0.005)),
        noise_sd=0.4,
        seed=seed,
    )
    return model | {"weights": weights}


def adapt(model: Model, inputs: Floats, habit_keys: Floats, labels_s: Floats, seed: int) -> Model:
    """A model for one airport, from rows of `portable_inputs` followed by `site_inputs`."""
    wider = {
        "scaling": np.hstack([model["scaling"], fit_scaling(inputs[:, -SITE_COUNT:])]),
        "weights": network.with_more_inputs(model["weights"], SITE_COUNT),
    }
    adapted = train_further(wider, inputs, labels_s, seed)
    errors_s = labels_s - predict_s(adapted, inputs)[0]
    adapted["habits"], habits_s = habits.fit(habit_keys, errors_s)
    adapted["trees"] = trees.fit_boosting(
        np.hstack([inputs[:, _TREE_COLUMNS], habits_s]),
        errors_s,
        loss="absolute_error",
        learning_rate=0.05,
        max_iter=50,
        max_leaf_nodes=6,
        min_samples_leaf=12,
        max_features=0.5,
        random_state=seed,
    )
    return adapted


def predict_s(model: Model, inputs: Floats) -> Floats:
    """The median time until landing and its 10 % and 90 % quantiles, of shape (3, rows)."""
    median, low, high = network.predict(model["weights"], standardise(model["scaling"], inputs))
    delays = np.stack([median, np.minimum(low, median), np.maximum(high, median)])
    return times_of_delays_s(inputs[:, 0], delays * _DELAY_UNIT_S)


def predict_adapted_s(adapted: Model, inputs: Floats, habit_keys: Floats) -> Floats:
    """The median time until landing, by a model from `adapt`."""
    habits_s = habits.look_up(adapted["habits"], habit_keys)
    left_s = trees.predict(adapted["trees"], np.hstack([inputs[:, _TREE_COLUMNS], habits_s]))
    return np.asarray(predict_s(adapted, inputs)[0] + left_s[:, 0])


def site_inputs(questions: Questions, undelayed_s: Floats, gap_tables: gaps.Tables) -> Floats:
    """What has a meaning only at one airport: the clock, the compass, the level and callsigns."""
    time_of_day = (questions["time_s"] + undelayed_s) / DAY % 1
    bearing_rad = np.arctan2(questions["x_m"], questions["y_m"])
    off_bearing_rad = np.radians(questions["track_deg"]) - bearing_rad
    phases_rad = np.column_stack(
        [
            np.outer(time_of_day, (1, 2, 4, 8)) * 2 * np.pi,
            np.outer(bearing_rad, (1, 2, 3, 4)),
            off_bearing_rad,
        ]
    )
    return np.column_stack(
        [
            time_of_day,
            bearing_rad,
            questions["altitude_m"],
            np.sin(phases_rad),
            np.cos(phases_rad),
            gaps.gap_inputs(gap_tables, questions),
        ]
    )


def input_count(model: Model) -> int:
    """How many columns a model takes."""
    return int(model["scaling"].shape[1])


def _targets(inputs: Floats, labels_s: Floats) -> Floats:
    return scaled_delays_s(inputs[:, 0], labels_s) / _DELAY_UNIT_S
