"""Geometry that the simulator and the predictors share.

`LocalFrame` converts between degrees and metres east and north of a reference point. `Zone` says
how near two aircraft come, and `reconstruct` rebuilds an even track from noisy reports.

>>> frame = LocalFrame(latitude=47.46, longitude=8.55)
>>> x_m, y_m = frame.to_local(latitude=47.56, longitude=8.55)
>>> round(float(x_m)), round(float(y_m))
(0, 11118)
>>> latitude, longitude = frame.to_geographic(x_m, y_m)
>>> round(float(latitude), 6), round(float(longitude), 6)
(47.56, 8.55)
"""

from atmsim.geometry.frame import LocalFrame
from atmsim.geometry.reconstruction import reconstruct
from atmsim.geometry.zones import Zone

__all__ = ["LocalFrame", "Zone", "reconstruct"]
