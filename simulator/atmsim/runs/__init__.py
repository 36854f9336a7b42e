"""The jobs that the commands do, as Python functions."""

from atmsim.runs.benching import bench
from atmsim.runs.calibrating import Calibration, calibrate
from atmsim.runs.checking import check
from atmsim.runs.generating import generate
from atmsim.runs.importing import import_traffic
from atmsim.runs.reporting import figures, report
from atmsim.runs.result import Result
from atmsim.runs.running import run
from atmsim.runs.sampling import Samples, samples
from atmsim.runs.scaffolding import new
from atmsim.runs.studying import study
from atmsim.runs.training import train

__all__ = [
    "Calibration",
    "Result",
    "Samples",
    "bench",
    "calibrate",
    "check",
    "figures",
    "generate",
    "import_traffic",
    "new",
    "report",
    "run",
    "samples",
    "study",
    "train",
]
