"""Settings for a process that is atmsim's own: a command, or one of its workers."""

import gc
from functools import cache
from importlib import import_module


@cache
def load_engine() -> None:
    """Import the simulator, and spare its objects the search for garbage.

    Imports make hundreds of thousands of objects that live on. Python would search them for cycles
    again and again, and several more times at exit. Plug-ins are loaded later, so their objects
    are collected as usual.
    """
    gc.disable()
    try:
        import_module("atmsim.experiments.experiment")
        gc.freeze()
    finally:
        gc.enable()
