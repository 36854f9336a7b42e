"""The one training loop for torch modules, and their storage as plain arrays."""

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
_HELD_OUT_OF = 8


@dataclass(frozen=True)
class Schedule:
    steps: int
    """At most. The learning rate rises and then falls to nothing over them."""
    batch_size: int = 256
    learning_rate: float = 3e-3
    weight_decay: float = 0.01
    patience: int = 8
    """It stops after this many checks without a gain, of 24 in all, and keeps the best."""
    seed: int = 0
    device: str = "auto"


def held_out(flights: NDArray[Any], part: int = 0) -> NDArray[np.bool_]:
    """An eighth of the flights, for early stopping. If there is only one, its last rows."""
    names, numbers = np.unique(flights, return_inverse=True)
    if len(flights) < _HELD_OUT_OF:
        raise TrainingError(f"it needs {_HELD_OUT_OF} questions, and there are {len(flights)}")
    if len(names) == 1:
        return np.arange(len(flights)) >= len(flights) - len(flights) // _HELD_OUT_OF
    ranks = np.argsort(np.argsort([zlib.crc32(name.encode()) for name in names], kind="stable"))
    return np.asarray(ranks[numbers] % _HELD_OUT_OF == part % min(len(names), _HELD_OUT_OF))


def trained(
    build: Callable[[], Any],
    inputs: NDArray[Any],
    targets: NDArray[Any],
    is_held_out: NDArray[np.bool_],
    loss: Loss,
    schedule: Schedule,
    report: Callable[[float], object] = report_progress,
) -> Any:
    """The module that `build` makes, trained on a GPU if there is one, and then on the CPU."""
    device = schedule.device
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    (x, y), (held_x, held_y) = (
        [_tensor(each[rows]).to(device) for each in (inputs, targets)]
        for rows in (~is_held_out, is_held_out)
    )
    with torch.random.fork_rng(devices=[] if device == "cpu" else None):
        torch.manual_seed(schedule.seed)
        module = build().to(device)
        optimiser = torch.optim.AdamW(
            module.parameters(), weight_decay=schedule.weight_decay, fused=True
        )
        steps = max(schedule.steps, 24)
        rates = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, schedule.learning_rate, steps, pct_start=0.1
        )
        least, best, checks_since = math.inf, copy.deepcopy(module.state_dict()), 0
        for check in np.array_split(np.arange(steps), 24):
            module.train()
            for _ in check:
                rows = torch.randint(len(x), (min(schedule.batch_size, len(x)),)).to(device)
                optimiser.zero_grad()
                loss(module(x[rows]), y[rows]).backward()
                torch.nn.utils.clip_grad_norm_(module.parameters(), 1.0)
                optimiser.step()
                rates.step()
            report((check[-1] + 1) / steps)
            checks_since += 1
            if (held_loss := float(loss(_applied(module, held_x), held_y))) < least:
                least, best, checks_since = held_loss, copy.deepcopy(module.state_dict()), 0
            if checks_since >= schedule.patience:
                break
    module.load_state_dict(best)
    return module.cpu().eval()


def outputs(module: Any, inputs: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(_applied(module, _tensor(inputs)).double().numpy())


def weights_of(module: Any) -> dict[str, NDArray[Any]]:
    return {name: tensor.numpy() for name, tensor in module.state_dict().items()}


def rebuilt(build: Callable[[], Any], weights: dict[str, NDArray[Any]]) -> Any:
    with torch.random.fork_rng(devices=[]):
        module = build()
    module.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    return module.eval()


def _applied(module: Any, inputs: Any) -> Any:
    with torch.no_grad():
        return torch.cat([module.eval()(part) for part in inputs.split(_ROWS_AT_ONCE)])


def _tensor(array: NDArray[Any]) -> Any:
    return torch.from_numpy(
        np.ascontiguousarray(array, np.float32 if array.dtype.kind == "f" else None)
    )
