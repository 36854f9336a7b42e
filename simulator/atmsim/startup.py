"""Settings for a process that is atmsim's own: a command, or one of its workers."""

import gc
from functools import cache
from importlib import import_module


@cache
def load_engine() -> None:
    """Import the simulator, and spare its objects the search for garbage.

    Imports and the compiler make millions of objects that live on. By default Python searches them
    for cycles again and again, and several more times at exit, which costs a command a second.
    Plug-ins are loaded later, so their objects are collected as usual.
    """
    gc.set_threshold(100_000)
    import_module("atmsim.experiments.experiment")
    gc.freeze()
