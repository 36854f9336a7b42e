"""The loss of the trajectory networks: the distance that they are scored by."""

from typing import Any

import torch

_VERTICAL_WEIGHT = 0.3


def misses(outputs: Any, targets: Any) -> tuple[Any, Any]:
    """Errors of shape (rows, horizons, 3), with 0 for no label; and where there is one."""
    is_known = ~targets.isnan()
    return (outputs[..., :3] - targets.nan_to_num()) * is_known, is_known


def mean_distance(outputs: Any, targets: Any) -> Any:
    errors, is_known = misses(outputs, targets)
    flat = torch.sqrt(errors[..., :2].square().sum(dim=-1) + 1e-6)
    return (flat + _VERTICAL_WEIGHT * errors[..., 2].abs()).sum() / is_known[..., 0].sum()
