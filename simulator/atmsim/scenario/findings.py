"""Gather what the checks across a scenario's sections find, so that none stops the others."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from atmsim.errors import unknown
from atmsim.scenario.document import MOST_PROBLEMS
from atmsim.scenario.fields import BadValueError, Key


class Findings:
    """The problems that checks have found, with at most one for each key."""

    def __init__(self, is_salvaged: bool = False) -> None:
        """In a scenario that was salvaged, the values that were wrong are absent."""
        self.problems: dict[Key, str] = {}
        self._is_salvaged = is_salvaged

    def add(self, key: Key, problem: str) -> None:
        """Note a problem with the value at a key."""
        self.problems.setdefault(key, problem)

    def require(self, key: Key, what: str, name: str | None, valid: Collection[str]) -> bool:
        """Whether `name` is None or a valid name for a `what`. If it is neither, that is noted."""
        if name is None or name in valid:
            return True
        if len(self.problems) <= MOST_PROBLEMS:  # Finding the nearest name is slow.
            self.add(key, unknown(what, name, valid))
        return False

    def is_below(self, key: Key) -> bool:
        """Whether a problem has been noted at a key, or in a part of its value."""
        return any(other[: len(key)] == key for other in self.problems)

    @contextmanager
    def check(self) -> Iterator[None]:
        """A block that ends alone if it raises BadValueError, or if it needs an absent value."""
        try:
            yield
        except BadValueError as error:
            self.add(error.key, str(error))
        except AttributeError:
            if not self._is_salvaged:
                raise
