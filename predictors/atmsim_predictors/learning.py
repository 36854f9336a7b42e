"""The training loop that all torch modules share, and their weights as plain arrays."""

import copy
import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from atmsim.api import TrainingError, report_progress

Loss = Callable[[Any, Any], Any]
_ROWS_AT_ONCE = 2048
_HOLD_OUT_ONE_IN = 8
_CHECKS = 24


@dataclass(frozen=True)
class Schedule:
    """The settings of one training. The held-out loss is checked 24 times in its course."""

    steps: int
    """The most batches to train on. The learning rate rises and then falls to nothing over them."""
    batch_size: int = 256
    learning_rate: float = 3e-3
    weight_decay: float = 0.01
    patience: int = 8
    """Training stops after this many checks without a gain, and keeps the best weights."""
    seed: int = 0
    device: str = "auto"


def hold_out_flights(flight_ids: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the rows of an eighth of the flights, for early stopping.

    If there is only one flight, they are the last eighth of its rows.
    """
    rows = len(flight_ids)
    if rows < _HOLD_OUT_ONE_IN:
        raise TrainingError(f"it needs {_HOLD_OUT_ONE_IN} questions, and there are {rows}")
    names, flight_of_row = np.unique(flight_ids, return_inverse=True)
    if len(names) == 1:
        return np.arange(rows) >= rows - rows // _HOLD_OUT_ONE_IN
    hashes = [zlib.crc32(name.encode()) for name in names]
    ranks = np.argsort(np.argsort(hashes, kind="stable"))
    return np.asarray(ranks[flight_of_row] % _HOLD_OUT_ONE_IN == 0)


def train(
    build: Callable[[], Any],
    inputs: NDArray[Any],
    targets: NDArray[Any],
    is_held_out: NDArray[np.bool_],
    loss: Loss,
    schedule: Schedule,
    report: Callable[[float], object] = report_progress,
) -> Any:
    """Train the module that `build` makes, on a GPU if there is one, and return it on the CPU."""
    device = schedule.device
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    train_inputs = _tensor(inputs[~is_held_out]).to(device)
    train_targets = _tensor(targets[~is_held_out]).to(device)
    held_inputs = _tensor(inputs[is_held_out]).to(device)
    held_targets = _tensor(targets[is_held_out]).to(device)
    batch_size = min(schedule.batch_size, len(train_inputs))
    steps = max(schedule.steps, _CHECKS)

    # The seed must not disturb the random numbers of the user's own code.
    with torch.random.fork_rng(devices=[] if device == "cpu" else None):
        torch.manual_seed(schedule.seed)
        module = build().to(device)
        optimiser = torch.optim.AdamW(
            module.parameters(), weight_decay=schedule.weight_decay, fused=True
        )
        learning_rates = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, schedule.learning_rate, steps, pct_start=0.1
        )
        least_loss = math.inf
        best_weights = copy.deepcopy(module.state_dict())
        checks_since_best = 0
        for steps_until_check in np.array_split(np.arange(steps), _CHECKS):
            module.train()
            for _ in steps_until_check:
                rows = torch.randint(len(train_inputs), (batch_size,)).to(device)
                optimiser.zero_grad()
                loss(module(train_inputs[rows]), train_targets[rows]).backward()
                torch.nn.utils.clip_grad_norm_(module.parameters(), 1.0)
                optimiser.step()
                learning_rates.step()
            report((steps_until_check[-1] + 1) / steps)

            held_loss = float(loss(_evaluate(module, held_inputs), held_targets))
            checks_since_best += 1
            if held_loss < least_loss:
                least_loss = held_loss
                best_weights = copy.deepcopy(module.state_dict())
                checks_since_best = 0
            if checks_since_best >= schedule.patience:
                break
    module.load_state_dict(best_weights)
    return module.cpu().eval()


def predict(module: Any, inputs: NDArray[Any]) -> NDArray[np.float64]:
    """The module's outputs, from and to NumPy arrays."""
    return np.asarray(_evaluate(module, _tensor(inputs)).double().numpy())


def weights_of(module: Any) -> dict[str, NDArray[Any]]:
    """The module's weights as plain arrays, which `restore` takes."""
    return {name: tensor.numpy() for name, tensor in module.state_dict().items()}


def restore(build: Callable[[], Any], weights: dict[str, NDArray[Any]]) -> Any:
    """The module that `build` makes, with these weights."""
    with torch.random.fork_rng(devices=[]):
        module = build()
    module.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    return module.eval()


def _evaluate(module: Any, inputs: Any) -> Any:
    module.eval()
    with torch.no_grad():
        return torch.cat([module(batch) for batch in inputs.split(_ROWS_AT_ONCE)])


def _tensor(array: NDArray[Any]) -> Any:
    dtype = np.float32 if array.dtype.kind == "f" else array.dtype
    return torch.from_numpy(np.ascontiguousarray(array, dtype))
