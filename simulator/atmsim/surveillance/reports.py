"""The record of one report, and what a stage of the surveillance chain is."""

from typing import Protocol

import numpy as np

from atmsim.compiled import Array
from atmsim.records import record_type

# What surveillance knows of one aircraft at one time, in SI units and the scenario's local frame.
REPORT = record_type(
    flight=np.int32,
    time_s=np.int32,
    x_m=float,
    y_m=float,
    z_m=float,
    east_mps=float,
    north_mps=float,
    climb_mps=float,
    onground=bool,
)


class SensorStage(Protocol):
    """One way in which reports differ from the truth."""

    def __call__(self, reports: Array, keys: Array) -> Array:
        """Change or leave out some of the next REPORT rows, which are in order of time.

        `keys` has the key of each flight's random numbers. The result must not depend on how the
        rows are divided between calls.
        """
