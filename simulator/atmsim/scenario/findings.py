"""Gather what the checks across a scenario's sections find, so that none stops the others."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from atmsim.errors import unknown
from atmsim.scenario.document import MOST_PROBLEMS, dotted
from atmsim.scenario.fields import BadValueError, Key

_MOST_NAMED_USES = 2


class Findings:
    """The problems that checks have found, with at most one for each key."""

    def __init__(self, is_salvaged: bool = False) -> None:
        """In a scenario that was salvaged, the values that were wrong are absent."""
        self.problems: dict[Key, str] = {}
        self._is_salvaged = is_salvaged
        self._uses: dict[tuple[str, str], list[Key]] = {}

    def add(self, key: Key, problem: str) -> None:
        """Note a problem with the value at a key."""
        self.problems.setdefault(key, problem)

    def require(self, key: Key, what: str, name: str | None, valid: Collection[str]) -> bool:
        """Whether `name` is None or a valid name for a `what`. If it is neither, that is noted."""
        if name is None or name in valid:
            return True
        if key in self.problems:
            return False
        # A name that was misspelt or left out where it is defined is unknown wherever it is used.
        uses = self._uses.setdefault((what, name if valid else ""), [])
        if uses:
            self.add(key, "")  # The first use has the message.
        elif len(self._uses) <= MOST_PROBLEMS + 1:  # Finding the nearest name is slow.
            self.add(key, unknown(what, name, valid))
        uses.append(key)
        return False

    def messages(self) -> dict[Key, str]:
        """The problems, with one message for all the uses of an unknown name."""
        messages = {key: problem for key, problem in self.problems.items() if problem}
        for first, *others in self._uses.values():
            if others and first in messages:
                listed = ", ".join(dotted(key) for key in others[:_MOST_NAMED_USES])
                rest = len(others) - _MOST_NAMED_USES
                more = f" and {rest:,} more" if rest > 0 else ""
                messages[first] += f" (likewise at {listed}{more})"
        return messages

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
