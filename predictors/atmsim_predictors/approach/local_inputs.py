"""The inputs of `approach.queue` that hold at one airport: its runways, routes, clock and habits.

They rest on what `fit` learns of that airport: its `runways`, the `encoding` of its conditions, and
trees for the `undelayed` time. Stored models rely on the order of the columns.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.units import DAY
from atmsim_predictors import trees
from atmsim_predictors.approach import habits
from atmsim_predictors.approach.queue_features import (
    Floats,
    latest_landings,
    queue_features,
    state_inputs,
    weighted_mean,
)
from atmsim_predictors.encoding import encode, fit_encoding

Model = dict[str, Any]

CONDITIONS = (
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


def fit(questions: Questions, labels: NDArray[Any], seed: int) -> Model:
    """Learn what `local_inputs` needs."""
    is_at_entry = questions["since_entry_s"] == 0
    landed_on = questions.arrivals["runway"][is_at_entry].astype(str)
    runways, counts = np.unique(landed_on, return_counts=True)
    runways = runways[np.argsort(-counts, kind="stable")]
    encoded_columns = list(CONDITIONS)
    if np.isnan(questions["x_m"][is_at_entry]).all():  # Then only its fix says where it enters.
        encoded_columns.append("entry_fix")
    model: Model = {
        "runways": runways[runways != ""][:_MOST_RUNWAYS],
        "encoding": fit_encoding(questions.columns, encoded_columns),
    }

    # The undelayed time is a low quantile of the time that is taken from the same state.
    has_later_rows = not is_at_entry.all()
    last_runway = _runway_codes(model, questions)[:, 0]
    model["undelayed"] = trees.fit_boosting(
        state_inputs(questions.columns, last_runway),
        labels + questions["report_age_s"],
        loss="quantile",
        quantile=0.2,
        learning_rate=0.15,
        min_samples_leaf=min(40, int(is_at_entry.sum()) // 8),
        max_iter=100 if has_later_rows else 60,
        max_leaf_nodes=24 if has_later_rows else 12,
        random_state=seed,
    )
    return model


def local_inputs(model: Model, questions: Questions) -> Floats:
    """A matrix whose first column is the undelayed time, and whose last are habits' keys."""

    def undelayed(states: Floats) -> Floats:
        return trees.predict(model["undelayed"], states)[:, 0]

    runways = _runway_codes(model, questions)
    features = queue_features(questions, runways, undelayed)
    undelayed_s = features["undelayed_s"]
    columns: list[NDArray[Any]] = list(features.values())
    columns.append(state_inputs(questions.columns, runways[:, 0]))

    # Runways follow the clock, so it matters what each of them would mean for this flight.
    for code in range(len(model["runways"])):
        on_this_runway = state_inputs(questions.columns, np.full(len(questions), code))
        columns.append(weighted_mean(runways[:, :3] == code))
        columns.append(undelayed(on_this_runway) - undelayed_s)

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
        encode(model.get("encoding", {}), questions.columns),
        habits.keys(questions),
    ]
    return np.column_stack(columns)


def _runway_codes(model: Model, questions: Questions) -> Floats:
    """The runways of the latest landings, as indices into the known ones, or NaN."""
    names = questions.arrivals["runway"][latest_landings(questions)]
    codes = np.full(names.shape, np.nan)
    for code, name in enumerate(model["runways"].tolist()):
        codes[names == name] = code
    return codes
