"""Outputs of a torch module that stand for alternatives, each with a chance and a spread."""

from typing import Any

import torch
from torch.nn import functional

_LOG_SD_RANGE = (-6, 3)
_LOSERS_SHARE = 0.02  # Without a little of every example, an alternative that never wins is lost.
_CHANCE_WEIGHT = 0.1


def split(outputs: Any, count: int) -> tuple[Any, Any, Any]:
    """Each alternative's targets, the logarithms of their standard deviations, and its logit.

    `outputs` is an array or a tensor, of shape (rows, count * (2 * targets + 1)).
    """
    width = outputs.shape[1] // count
    each = outputs.reshape(len(outputs), count, width)
    targets = width // 2
    return each[..., :targets], each[..., targets:-1].clip(*_LOG_SD_RANGE), each[..., -1]


def loss(outputs: Any, targets: Any, count: int) -> Any:
    """The nearest alternative learns each example, so that the alternatives spread out.

    Its chance and its spread learn too, without moving it.
    """
    means, log_sds, logits = split(outputs, count)
    errors = means - targets[:, None]
    distances = torch.sqrt(errors.square().mean(dim=-1) + 1e-6)
    winners = distances.argmin(dim=1)
    rows = torch.arange(len(winners), device=winners.device)
    distance = distances[rows, winners].mean() + _LOSERS_SHARE * distances.mean()

    log_sds = log_sds[rows, winners]
    in_sds = errors.detach()[rows, winners] / log_sds.exp()
    misfit = (log_sds + in_sds.square() / 2).mean() + functional.cross_entropy(logits, winners)
    return distance + _CHANCE_WEIGHT * misfit
