"""Plain data that remembers where and in which unit each value was written, for messages."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from atmsim.errors import InputError
from atmsim.scenario.fields import Key
from atmsim.scenario.lengths import METRES_IN, length_unit

MOST_PROBLEMS = 50  # In one message.

# These find what a message says of lengths, outside the quotes around a user's own text.
_KEY_OF_A_LENGTH = re.compile(r"(?<![\w'])\w+_(m|km|ft|nm)\b")
_LENGTH_IN_METRES = re.compile(r"(?<![\w'.,])(?P<metres>\d+) m\b(?!')")


@dataclass
class Document:
    """The data of a YAML file or option, and where each of its keys was written."""

    origin: str
    """The name of the file or option, for messages."""
    data: Any = None
    locations: dict[Key, str] = field(default_factory=dict)
    warned: set[Key] = field(default_factory=set)
    """The keys that have had their warning. Documents that are made from this one share it."""

    written_keys: dict[Key, Key] = field(default_factory=dict)
    """For each key of a length that was converted to the schema's unit, the key as written."""
    problems: list[str] = field(default_factory=list)
    """What was found wrong while it was read. `raise_problems` reports these with the rest."""
    without_value: set[Key] = field(default_factory=set)
    """The keys whose values are unknown because of those problems."""

    def copy_with(self, data: Any) -> "Document":
        """A document with other data, whose keys were written where these were."""
        return Document(
            self.origin, data, dict(self.locations), self.warned, dict(self.written_keys)
        )

    def location(self, key: Key) -> str:
        """The file and line of `key`, or of the nearest key above it that was written."""
        return self.locations.get(self._nearest_written(key), self.origin)

    def written(self, key: Key) -> Key:
        """A key with the unit in which it was written."""
        nearest = self._nearest_written(key)
        return self.written_keys.get(nearest, nearest) + key[len(nearest) :]

    def factor_to_written(self, key: Key) -> float:
        """What the value at a key is multiplied by, to give it in the unit that was written."""
        return METRES_IN[_unit_of(key)] / METRES_IN[_unit_of(self.written(key))]

    def error(self, key: Key, problem: str) -> InputError:
        """An error that names the file, the line and the key, all as they were written."""
        written = self.written(key)
        unit = _unit_of(written)

        def key_as_written(name: re.Match[str]) -> str:
            return str(self.written((*key[:-1], name[0]))[-1])

        def in_written_unit(length: re.Match[str]) -> str:
            return f"{int(length['metres']) / METRES_IN[unit]:.5g} {unit}"

        problem = _KEY_OF_A_LENGTH.sub(key_as_written, problem)
        if written != key:
            problem = _LENGTH_IN_METRES.sub(in_written_unit, problem)
        parts = (self.location(key), dotted(written), problem)
        return InputError(": ".join(part for part in parts if part))

    def note(self, key: Key, problem: str) -> None:
        """Keep a problem for `raise_problems`, so that reading can go on."""
        self.problems.append(str(self.error(key, problem)))

    def raise_problems(self, found: Mapping[Key, str] | None = None) -> None:
        """Raise one InputError for the problems that were noted and these, if there are any."""
        lines = [str(self.error(key, problem)) for key, problem in (found or {}).items()]
        lines = sorted({*self.problems, *lines}, key=_in_reading_order)
        if len(lines) == 1:
            raise InputError(lines[0])
        if len(lines) > MOST_PROBLEMS:
            heading = f"more than {MOST_PROBLEMS} problems, of which these are the first:"
            raise InputError("\n".join([heading, *lines[:MOST_PROBLEMS]]))
        if lines:
            raise InputError("\n".join([f"{len(lines)} problems:", *lines]))

    def rename(self, names: Mapping[Key, str]) -> None:
        """Note that the keys which were written as these now end in other names."""
        if not names:
            return
        locations = {}
        for written, location in self.locations.items():
            key = tuple(names.get(written[:depth], step) for depth, step in enumerate(written, 1))
            locations[key] = location
            if key != written:
                self.written_keys[key] = written
        self.locations = locations

    def warn(self, key: Key, problem: str) -> None:
        """Log a warning in the form of an error, once for each key however many runs find it."""
        if key not in self.warned:
            self.warned.add(key)
            logging.getLogger("atmsim").warning("%s", self.error(key, problem))

    def extend(self, change: "Document") -> None:
        """Lay `change` over this document: mappings merge, null removes, all else replaces."""
        replaced: set[Key] = set()
        self.data = _merge(self.data, change.data, (), replaced)
        self._forget(replaced)
        self._take_over(change)

    def assign(self, key: Key, value: "Document") -> None:
        """Set one value, as `--set` does: unlike `extend`, this can reach into lists and shares."""
        parent: Any = self.data
        reached: Key = ()
        for depth, step in enumerate(key, 1):
            if isinstance(parent, list) and str(step).isdecimal() and int(step) < len(parent):
                step = int(step)
            elif not isinstance(parent, dict):
                raise InputError(f"{value.origin}: {dotted(reached)} has no part {step!r}")
            reached += (step,)
            if depth == len(key):
                break
            if isinstance(parent, dict) and parent.get(step) is None:
                parent[step] = {}
                self.locations[reached] = value.origin
            parent = parent[step]

        is_present = isinstance(step, int) or step in parent
        if value.data is None and is_present:
            del parent[step]
        else:
            parent[step] = value.data
        self._forget({reached})
        self.locations[reached] = value.origin
        # The option has its list indices as text.
        for own, written in value.written_keys.items():
            self.locations[reached + own[len(key) :]] = value.origin
            self.written_keys[reached + own[len(key) :]] = tuple(
                index if isinstance(index, int) else step
                for index, step in zip(reached + own[len(key) :], written, strict=True)
            )
        self.problems += value.problems

    def _nearest_written(self, key: Key) -> Key:
        while key and key not in self.locations:
            key = key[:-1]
        return key

    def _forget(self, replaced: set[Key]) -> None:
        """Forget where and how these keys were written, and all keys below them."""
        for depth in {len(key) for key in replaced}:
            for key in [key for key in self.locations if key[:depth] in replaced]:
                del self.locations[key]
                self.written_keys.pop(key, None)

    def _take_over(self, change: "Document") -> None:
        for key in change.locations:
            self.written_keys.pop(key, None)
        self.locations |= change.locations
        self.written_keys |= change.written_keys
        self.problems += change.problems
        self.without_value |= change.without_value


def _unit_of(key: Key) -> str:
    """The unit of the length at a key, or else m."""
    units = [length_unit(str(step)) for step in key]
    return next(filter(None, units), "m")


def _in_reading_order(message: str) -> tuple[str, int, str]:
    """By file, and then by line."""
    place = re.match(r"(.*?):(\d+): ", message)
    return (place[1], int(place[2]), message) if place else (message, 0, "")


def dotted(key: Key) -> str:
    """A key as users write it, such as `demand.scale`."""
    return ".".join(str(step) for step in key)


def _merge(base: Any, change: Any, key: Key, replaced: set[Key]) -> Any:
    """The value at `key` after a change. The keys that lose their old values go in `replaced`."""
    # Shares only mean something together, so a new set replaces the old one whole.
    is_shares = bool(key) and str(key[-1]).endswith("_shares")
    if is_shares or not isinstance(change, dict) or not isinstance(base, dict):
        replaced.add(key)
        return change
    merged = dict(base)
    for name, value in change.items():
        merged[name] = _merge(base.get(name), value, (*key, name), replaced)
        if value is None and name in base:
            del merged[name]
    return merged
