"""Our trajectory predictor, which corrects steady flight from what similar flights did."""

from atmsim_predictors.trajectory.residual.predictor import Residual

__all__ = ["Residual"]
