"""A discrete-event airspace simulator with plug-in predictors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from atmsim.errors import InputError, SimulationError

if TYPE_CHECKING:
    from atmsim.fuel import estimate_fuel
    from atmsim.runs.benching import bench
    from atmsim.runs.calibrating import Calibration, calibrate
    from atmsim.runs.checking import check
    from atmsim.runs.comparing import compare
    from atmsim.runs.comparison import Comparison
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
    "Comparison",
    "InputError",
    "Result",
    "Samples",
    "SimulationError",
    "bench",
    "calibrate",
    "check",
    "compare",
    "estimate_fuel",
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

_MODULE_IN_RUNS = {
    "Calibration": "calibrating",
    "Comparison": "comparison",
    "Result": "result",
    "Samples": "sampling",
    "bench": "benching",
    "calibrate": "calibrating",
    "check": "checking",
    "compare": "comparing",
    "figures": "reporting",
    "generate": "generating",
    "import_traffic": "importing",
    "new": "scaffolding",
    "report": "reporting",
    "run": "running",
    "samples": "sampling",
    "study": "studying",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    # Loaded on use, so that a command, its help or a plug-in imports only what it needs.
    if name == "estimate_fuel":
        return import_module("atmsim.fuel").estimate_fuel
    if name in _MODULE_IN_RUNS:
        return getattr(import_module(f"atmsim.runs.{_MODULE_IN_RUNS[name]}"), name)
    raise AttributeError(f"module 'atmsim' has no attribute {name!r}")
