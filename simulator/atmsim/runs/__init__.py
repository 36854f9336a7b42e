"""The jobs that the commands do, as Python functions."""

from atmsim.runs.result import Result
from atmsim.runs.running import run

__all__ = ["Result", "run"]
