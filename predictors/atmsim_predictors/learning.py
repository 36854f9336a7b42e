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


def hold_out_flights(flight_ids: NDArray[Any], one_in: int = _HOLD_OUT_ONE_IN) -> NDArray[np.bool_]:
    """Mark the rows of one in so many flights, for early stopping.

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
    return np.asarray(ranks[flight_of_row] % one_in == 0)


def train(
    build: Callable[[], Any],
    inputs: NDArray[Any],
    targets: NDArray[Any],
    is_held_out: NDArray[np.bool_],
    loss: Loss,
    schedule: Schedule,
    report: Callable[[float], object] = report_progress,
) -> Any:
    """Train the module that `build` makes, on a GPU if there is one, and return it on the CPU.

    To fine-tune, `build` returns a trained module. With no row held out, every step is taken.
    """
    device = schedule.device
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    all_inputs = _tensor(inputs).to(device)
    all_targets = _tensor(targets).to(device)
    train_rows = torch.from_numpy(np.flatnonzero(~is_held_out))
    held_inputs = _tensor(inputs[is_held_out]).to(device)
    held_targets = _tensor(targets[is_held_out]).to(device)
    batch_size = min(schedule.batch_size, len(train_rows))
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
                rows = train_rows[torch.randint(len(train_rows), (batch_size,))].to(device)
                optimiser.zero_grad()
                loss(module(all_inputs[rows]), all_targets[rows]).backward()
                torch.nn.utils.clip_grad_norm_(module.parameters(), 1.0, foreach=True)
                optimiser.step()
                learning_rates.step()
            report((steps_until_check[-1] + 1) / steps)
            if not len(held_inputs):
                best_weights = module.state_dict()
                continue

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
    """Half precision stays, so that large inputs take less memory; the module must convert it."""
    dtype = np.float32 if array.dtype == np.float64 else array.dtype
    return torch.from_numpy(np.ascontiguousarray(array, dtype))
