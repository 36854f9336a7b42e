"""A discrete-event airspace simulator with plug-in predictors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from atmsim.errors import InputError, SimulationError

if TYPE_CHECKING:
    from atmsim.runs import (
        Calibration,
        Result,
        Samples,
        bench,
        calibrate,
        check,
        figures,
        generate,
        import_traffic,
        new,
        report,
        run,
        samples,
        study,
        train,
    )

__all__ = [
    "Calibration",
    "InputError",
    "Result",
    "Samples",
    "SimulationError",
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


def __getattr__(name: str) -> Any:
    # Loaded on use, so that `atmsim --help` and plug-in imports do not pay for the engine.
    if name in __all__:
        return getattr(import_module("atmsim.runs"), name)
    raise AttributeError(f"module 'atmsim' has no attribute {name!r}")
