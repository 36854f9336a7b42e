"""The record of one report, and what a stage of the surveillance chain is."""

from typing import Protocol

from atmsim.api.controller import REPORT
from atmsim.compiled import Array

__all__ = ["REPORT", "SensorStage"]


class SensorStage(Protocol):
    """One way in which reports differ from the truth."""

    def __call__(self, reports: Array, keys: Array) -> Array:
        """Change or leave out some of the next REPORT rows, which are in order of time.

        `keys` has the key of each flight's random numbers. The result must not depend on how the
        rows are divided between calls.
        """
