"""Geometry that the simulator and the predictors share."""

from atmsim.geometry.frame import LocalFrame
from atmsim.geometry.reconstruction import reconstruct
from atmsim.geometry.zones import Zone

__all__ = ["LocalFrame", "Zone", "reconstruct"]
