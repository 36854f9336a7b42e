"""YAML as plain data that remembers where each value was written.

Scalars stay text until the schema gives them a type. YAML's own guesses would turn runway `07`
into 7, heading `070` into 56, fix `NO` into false and `12:30` into 750.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.cyaml import CParser  # type: ignore[attr-defined]
from yaml.resolver import Resolver

from atmsim.errors import InputError
from atmsim.scenario.fields import Key

LARGEST_FILE_BYTES = 2_000_000
MOST_VALUES = 500_000  # With aliases expanded.
DEEPEST_NESTING = 30

_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"


class _Loader(Composer, CParser, Resolver):
    """LibYAML parses. Python composes, because deep nesting would overflow the stack in C."""

    def __init__(self, source: bytes | str) -> None:
        CParser.__init__(self, source)
        Composer.__init__(self)
        Resolver.__init__(self)


@dataclass
class Document:
    """The data of a YAML file or option, and where each of its keys was written."""

    origin: str
    """The name of the file or option, for messages."""
    data: Any = None
    locations: dict[Key, str] = field(default_factory=dict)
    warned: set[Key] = field(default_factory=set)
    """The keys that have had their warning. Documents that are made from this one share it."""

    def location(self, key: Key) -> str:
        """The file and line of `key`, or of the nearest key above it that was written."""
        while key and key not in self.locations:
            key = key[:-1]
        return self.locations.get(key, self.origin)

    def error(self, key: Key, problem: str) -> InputError:
        """An error that names the file, the line and the key."""
        parts = (self.location(key), dotted(key), problem)
        return InputError(": ".join(part for part in parts if part))

    def warn(self, key: Key, problem: str) -> None:
        """Log a warning in the form of an error, once for each key however many runs find it."""
        if key not in self.warned:
            self.warned.add(key)
            logging.getLogger("atmsim").warning("%s", self.error(key, problem))

    def extend(self, change: "Document") -> None:
        """Lay `change` over this document: mappings merge, null removes, all else replaces."""
        self.data = _merge(self.data, change.data)
        self.locations |= change.locations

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
        self.locations = {
            other: location
            for other, location in self.locations.items()
            if other[: len(reached)] != reached
        }
        self.locations[reached] = value.origin


def dotted(key: Key) -> str:
    """A key as users write it, such as `demand.scale`."""
    return ".".join(str(step) for step in key)


def read_file(path: Path) -> Document:
    return _parse(read_bytes(path, LARGEST_FILE_BYTES), str(path), has_lines=True)


def read_value(text: str, origin: str, key: Key = ()) -> Document:
    """Parse a value typed on the command line, which will stand at `key`."""
    if not text.strip():
        raise InputError(f"{origin}: has no value")
    return _parse(text, origin, has_lines=False, root=key)


def read_bytes(path: Path, limit: int) -> bytes:
    """A file's content. It is an error if the file has more than `limit` bytes."""
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > limit:
        raise InputError(f"{path}: the file is over the limit of {limit:,} bytes")
    return content


def _parse(source: bytes | str, origin: str, has_lines: bool, root: Key = ()) -> Document:
    builder = _Builder(Document(origin), has_lines)
    try:
        node = _Loader(source).get_single_node()
        builder.document.data = None if node is None else builder.build(node, root)
    except yaml.MarkedYAMLError as error:
        location = builder.location(error.problem_mark)
        raise InputError(f"{location}: not valid YAML: {_describe_syntax_error(error)}") from None
    except yaml.YAMLError:
        raise InputError(f"{origin}: not a text file in UTF-8; save it as UTF-8 YAML") from None
    except RecursionError:
        raise InputError(f"{origin}: nested deeper than {DEEPEST_NESTING} levels") from None
    return builder.document


def _describe_syntax_error(error: yaml.MarkedYAMLError) -> str:
    problem = ", ".join(part for part in (error.context, error.problem) if part)
    start = error.context_mark
    if start and start.line != getattr(error.problem_mark, "line", 0):
        problem += f" (starting on line {start.line + 1})"
    if "cannot start any token" in problem:  # LibYAML does not say which character it is.
        problem += "; indent with spaces, not tabs, and quote text that starts with ` or @"
    return problem


def _merge(base: Any, change: Any) -> Any:
    if not isinstance(change, dict) or not isinstance(base, dict):
        return change
    merged = dict(base)
    for name, value in change.items():
        if value is None and name in base:
            del merged[name]
        elif name.endswith("_shares"):
            # Shares only mean something together, so a new set replaces the old one whole.
            merged[name] = value
        else:
            merged[name] = _merge(base.get(name), value)
    return merged


@dataclass
class _Builder:
    """Turns YAML's nodes into plain data, and notes in the document where each key stands."""

    document: Document
    has_lines: bool
    value_count: int = 0

    def location(self, mark: Any) -> str:
        origin = self.document.origin
        return f"{origin}:{mark.line + 1}" if self.has_lines and mark else origin

    def build(self, node: yaml.Node, key: Key) -> Any:
        self._count(node)
        if len(key) > DEEPEST_NESTING:
            raise RecursionError
        self.document.locations.setdefault(key, self.location(node.start_mark))
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*key, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key)
        if node.tag == _NULL and not node.value and key:
            # Otherwise a section whose keys are all commented out would erase the base file's.
            raise self.document.error(key, "has no value; give one, or write null to remove it")
        return None if node.tag == _NULL else self._scalar(node, key)

    def _mapping(self, node: yaml.Node, key: Key) -> dict[str, Any]:
        children = {}
        for name, child in self._pairs(node, key):
            children[name.value] = child
            self.document.locations[(*key, name.value)] = self.location(name.start_mark)
        return {name: self.build(child, (*key, name)) for name, child in children.items()}

    def _scalar(self, node: yaml.Node, key: Key) -> Any:
        """Text, except for a plug-in's parameter, which has no schema to give it a type."""
        is_quoted = bool(getattr(node, "style", None))
        if "params" not in key or is_quoted:
            return node.value
        if node.value.lower() in ("true", "false"):
            return node.value.lower() == "true"
        for number in (int, float):
            try:
                return number(node.value)
            except ValueError:
                continue
        return node.value

    def _pairs(self, node: yaml.Node, key: Key) -> Iterator[tuple[yaml.Node, yaml.Node]]:
        """A mapping's entries, after those that `<<` brings in and that they override."""
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for name, value in node.value:
            self._count(name)
            location = self.location(name.start_mark)
            if not isinstance(name, yaml.ScalarNode):
                raise InputError(f"{location}: {dotted(key)}: a key must be plain text")
            if name.tag == _MERGE:
                others = value.value if isinstance(value, yaml.SequenceNode) else [value]
                for other in reversed(others):
                    if not isinstance(other, yaml.MappingNode):
                        raise InputError(f"{location}: {dotted(key)}: '<<' needs a mapping")
                    yield from self._pairs(other, key)
            elif name.value in own:
                first, _ = own[name.value]
                problem = f"duplicate key; it also stands on line {first.start_mark.line + 1}"
                raise InputError(f"{location}: {dotted((*key, name.value))}: {problem}")
            else:
                own[name.value] = (name, value)
        yield from own.values()

    def _count(self, node: yaml.Node) -> None:
        self.value_count += 1
        if self.value_count > MOST_VALUES:
            location = self.location(node.start_mark)
            raise InputError(f"{location}: over the limit of {MOST_VALUES:,} values, with aliases")
