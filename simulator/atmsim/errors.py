"""The errors that users see, and the wording that they share."""

import os
import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class InputError(ValueError):
    """Bad input, found before anything was written. The command exits with status 2."""


class SimulationError(RuntimeError):
    """The work could not be finished. The command exits with status 1."""


class TrainingError(Exception):
    """Raised by a predictor whose training data will not do. The message says what to change."""


def describe_error(error: BaseException) -> str:
    """One line, with the place in the plug-in's own code if there is one."""
    not_its_own = (f"{Path(__file__).parent}{os.sep}", "<")
    text = f"{type(error).__name__}: {error}"
    for frame in traceback.extract_tb(error.__traceback__):
        if not frame.filename.startswith(not_its_own):
            return f"{text} ({Path(frame.filename).name}:{frame.lineno})"
    return text


def unknown(what: str, name: str, valid: Iterable[str]) -> str:
    """A message that `name` is no known `what`, which offers the nearest valid name.

    >>> unknown("fix", "OREV", ["OREVO", "TAPEN"])
    "unknown fix 'OREV'; did you mean 'OREVO'?"
    """
    by_lowercase = {candidate.lower(): candidate for candidate in valid}
    nearest = get_close_matches(name.lower(), by_lowercase, n=1, cutoff=0.5)
    if nearest:
        return f"unknown {what} {name!r}; did you mean {by_lowercase[nearest[0]]!r}?"
    if not by_lowercase:
        return f"unknown {what} {name!r}; none is defined"
    names = sorted(by_lowercase.values())
    listed = ", ".join(names[:20])
    if len(names) > 20:
        listed += ", ..."
    return f"unknown {what} {name!r}; choose from {listed}"
