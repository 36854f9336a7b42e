"""What `approach.queue` has learned of one airport, for one stage of its questions.

A stage is an `ensemble`, with the `inputs` and `targets_s` to fit it again and the `errors` that
set its intervals. It may have `adapted`: the general networks, trained further on the same rows.
The networks then give a share of the answer, and their inputs, for which the stage has the tables
of `gaps`, are among the ensemble's.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim_predictors.approach import ensemble, gaps, general, habits
from atmsim_predictors.approach.delays import scaled_delays_s, times_of_delays_s
from atmsim_predictors.approach.portable_features import portable_inputs
from atmsim_predictors.approach.queue_features import Floats

Stage = dict[str, Any]

_RECENT_ERRORS = 1000
_TRIAL_STRIDE = 2
_LEAST_NETWORK_SHARE = 0.25
# With so many rows, the networks' share is halfway from 1 to its least. Tracks say more than a log.
_HALFWAY_ROWS_OF_TRACKS = 400
_HALFWAY_ROWS_OF_A_LOG = 3000
_FEWEST_ROWS_TO_JUDGE = 250
_FAR_BETTER = 0.85


def with_networks(questions: Questions, has_tracks: bool) -> Stage:
    """What a new stage needs of its training questions, if it is to have networks."""
    halfway_rows = _HALFWAY_ROWS_OF_TRACKS if has_tracks else _HALFWAY_ROWS_OF_A_LOG
    return {"gaps": gaps.fit(questions), "halfway_rows": np.array(halfway_rows)}


def stage_inputs(
    stage: Stage, local: Floats, questions: Questions, rows: NDArray[np.intp]
) -> Floats:
    """Some rows of the questions' `local_inputs`, with the networks' before the habits' keys.

    The first column is the undelayed time from which delays are counted.
    """
    inputs = local[rows]
    if "gaps" in stage:
        questions = questions.take(rows)
        portable = portable_inputs(questions)
        site = general.site_inputs(questions, portable[:, 0], stage["gaps"])
        # At entry the learned undelayed time is too noisy to count from: most flights were delayed.
        undelayed_s = np.where(questions["since_entry_s"] > 0, inputs[:, 0], portable[:, 0])
        own, keys = np.hsplit(inputs, [-habits.KEY_COUNT])
        inputs = np.column_stack([undelayed_s, own, portable, site, keys])
    # Rounded, so that no threshold falls between one row's values in two batches.
    return inputs.round(4).astype(np.float32).astype(np.float64)


def fit(
    stage: Stage, inputs: Floats, labels_s: Floats, networks: general.Model | None, seed: int
) -> None:
    """Fit a new stage to rows of `stage_inputs`.

    A quick trial that does not see the last quarter of the rows gives the first errors, and
    shows whether the stage is better off without the networks.
    """
    targets_s = scaled_delays_s(inputs[:, 0], labels_s)
    stage |= {"inputs": inputs, "targets_s": targets_s}
    cut = len(inputs) * 3 // 4
    trial = stage | {"inputs": inputs[:cut], "targets_s": targets_s[:cut]}
    refit(trial, networks, seed, stride=_TRIAL_STRIDE)
    if networks and _networks_do_harm(trial, inputs[cut:], targets_s[cut:]):
        networks = None
        del trial["adapted"]
    median_s, error_scale_s = predict(trial, inputs[cut:])
    scaled_errors = (targets_s[cut:] - median_s) / error_scale_s

    refit(stage, networks, seed)
    stage["errors"] = scaled_errors[-_RECENT_ERRORS:]
    stage["inputs"] = inputs.astype(np.float32)


def refit(stage: Stage, networks: general.Model | None, seed: int, stride: int = 1) -> None:
    """Fit the stage again to all of its rows. `stride` is that of `ensemble.fit`."""
    inputs = stage["inputs"].astype(float)
    stage.update(ensemble.fit(inputs, stage["targets_s"], seed, stride))
    if networks:
        stage["fitted_rows"] = np.array(len(inputs))
        count = general.input_count(networks) + general.SITE_COUNT
        labels_s = times_of_delays_s(inputs[:, 0], stage["targets_s"])
        stage["adapted"] = general.adapt(networks, *_network_inputs(inputs, count), labels_s, seed)


def predict(stage: Stage, inputs: Floats) -> tuple[Floats, Floats]:
    """For each row, the median of the scaled delay and the usual size of its error."""
    median_s, error_scale_s = ensemble.predict(stage, inputs)
    if "adapted" in stage:
        count = general.input_count(stage["adapted"])
        times_s = general.predict_adapted_s(stage["adapted"], *_network_inputs(inputs, count))
        median_s += _network_share(stage) * (scaled_delays_s(inputs[:, 0], times_s) - median_s)
    return median_s, error_scale_s


def quantiles_s(stage: Stage, inputs: Floats, bias_s: Floats | float) -> Floats:
    """The median time until landing and its 10 % and 90 % quantiles, of shape (3, rows)."""
    median_s, error_scale_s = predict(stage, inputs)
    low, high = np.quantile(stage["errors"], (0.1, 0.9))
    multiples = np.array([0, min(low, 0), max(high, 0)])
    return times_of_delays_s(inputs[:, 0], median_s + bias_s + multiples[:, None] * error_scale_s)


def add_rows(
    stage: Stage, inputs: Floats, targets_s: Floats, scaled_errors: Floats, most_rows: int
) -> None:
    """Keep new rows for the next `refit`, and their errors for the intervals."""
    stage["errors"] = _append(stage["errors"], scaled_errors, _RECENT_ERRORS)
    stage["inputs"] = _append(stage["inputs"], inputs, most_rows)
    stage["targets_s"] = _append(stage["targets_s"], targets_s, most_rows)


def _networks_do_harm(trial: Stage, inputs: Floats, targets_s: Floats) -> bool:
    """Whether the trial is far better without its networks, on many rows that it did not see.

    Those rows follow straight on the ones that it learned, which flatters the ensemble. So neither
    a small gain nor a part of one day is enough.
    """
    if len(inputs) < _FEWEST_ROWS_TO_JUDGE:
        return False
    without_s, _ = ensemble.predict(trial, inputs)
    with_s, _ = predict(trial, inputs)
    return bool(abs(without_s - targets_s).mean() < _FAR_BETTER * abs(with_s - targets_s).mean())


def _network_share(stage: Stage) -> float:
    """The networks give nearly all of the answer until the ensemble has enough rows to go on."""
    lead = 1 / (1 + float(stage["fitted_rows"] / stage["halfway_rows"]) ** 2)
    return _LEAST_NETWORK_SHARE + (1 - _LEAST_NETWORK_SHARE) * lead


def _network_inputs(inputs: Floats, count: int) -> tuple[Floats, Floats]:
    """The networks' columns, and the habits' keys."""
    others, keys = np.hsplit(inputs, [-habits.KEY_COUNT])
    return others[:, -count:], keys


def _append(kept: NDArray[Any], new: NDArray[Any], most: int) -> NDArray[np.float32]:
    return np.concatenate([kept, new], dtype=np.float32)[-most:]
