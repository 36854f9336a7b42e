"""The loss of the trajectory networks, which is the distance that they are scored by."""

from typing import Any

import torch

_VERTICAL_WEIGHT = 0.3


def known_errors(outputs: Any, targets: Any) -> tuple[Any, Any]:
    """Errors of shape (rows, horizons, 3), with 0 where there is no label; and where there is."""
    is_known = ~targets.isnan()
    errors = torch.where(is_known, outputs[..., :3] - targets.nan_to_num(), 0.0)
    return errors, is_known


def mean_distance(outputs: Any, targets: Any) -> Any:
    """The mean horizontal distance from the labels, plus a part of the vertical one."""
    errors, is_known = known_errors(outputs, targets)
    horizontal = torch.sqrt(errors[..., :2].square().sum(dim=-1) + 1e-6)
    vertical = errors[..., 2].abs()
    return (horizontal + _VERTICAL_WEIGHT * vertical).sum() / is_known[..., 0].sum()
