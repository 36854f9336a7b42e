"""YAML as plain data that remembers where each value was written.

Scalars stay text until the schema gives them a type. YAML's own guesses would turn runway `07`
into 7, heading `070` into 56, fix `NO` into false and `12:30` into 750.
"""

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

_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"


class _Loader(Composer, CParser, Resolver):
    """LibYAML parses. Python composes, because deep nesting would overflow the stack in C."""

    def __init__(self, source: bytes | str) -> None:
        CParser.__init__(self, source)
        Composer.__init__(self)
        Resolver.__init__(self)


@dataclass
class Document:
    origin: str
    data: Any = None
    places: dict[Key, str] = field(default_factory=dict)

    def place(self, key: Key) -> str:
        """File and line of `key`, or of the nearest key above it that was written."""
        while key and key not in self.places:
            key = key[:-1]
        return self.places.get(key, self.origin)

    def error(self, key: Key, problem: str) -> InputError:
        return InputError(": ".join(filter(None, (self.place(key), dotted(key), problem))))

    def extend(self, change: "Document") -> None:
        """Lay `change` over this document: mappings merge, null removes, all else replaces."""
        self.data = _merged(self.data, change.data)
        self.places |= change.places

    def assign(self, key: Key, value: "Document") -> None:
        """Set one value, as `--set` does: unlike `extend`, this can reach into lists and shares."""
        parent: Any = self.data
        way: list[str | int] = []
        for depth, step in enumerate(key, 1):
            if isinstance(parent, list) and str(step).isdecimal() and int(step) < len(parent):
                step = int(step)
            elif not isinstance(parent, dict):
                raise InputError(f"{value.origin}: {dotted(tuple(way))} has no part {step!r}")
            way.append(step)
            if depth == len(key):
                break
            if isinstance(parent, dict) and parent.get(step) is None:
                parent[step], self.places[tuple(way)] = {}, value.origin
            parent = parent[step]
        if value.data is None and (isinstance(step, int) or step in parent):
            del parent[step]
        else:
            parent[step] = value.data
        replaced = tuple(way)
        self.places = {k: v for k, v in self.places.items() if k[: len(replaced)] != replaced}
        self.places[replaced] = value.origin


def dotted(key: Key) -> str:
    return ".".join(map(str, key))


def read_file(path: Path) -> Document:
    return _parse(read_bytes(path, LARGEST_FILE_BYTES), str(path), numbered=True)


def read_value(text: str, origin: str, key: Key = ()) -> Document:
    """A value typed on the command line, which will stand at `key`."""
    if not text.strip():
        raise InputError(f"{origin}: has no value")
    return _parse(text, origin, numbered=False, root=key)


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > limit:
        raise InputError(f"{path}: the file is over the limit of {limit:,} bytes")
    return content


def _parse(source: bytes | str, origin: str, numbered: bool, root: Key = ()) -> Document:
    builder = _Builder(Document(origin), numbered)
    try:
        node = _Loader(source).get_single_node()
        builder.document.data = None if node is None else builder.build(node, root)
    except yaml.MarkedYAMLError as error:
        problem = ", ".join(filter(None, (error.context, error.problem)))
        if error.context_mark and error.context_mark.line != getattr(error.problem_mark, "line", 0):
            problem += f" (starting on line {error.context_mark.line + 1})"
        if "cannot start any token" in problem:  # LibYAML does not say which.
            problem += "; indent with spaces, not tabs, and quote text that starts with ` or @"
        where = builder.place(error.problem_mark)
        raise InputError(f"{where}: not valid YAML: {problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{origin}: not a text file in UTF-8; save it as UTF-8 YAML") from None
    except RecursionError:
        raise InputError(f"{origin}: nested deeper than {DEEPEST_NESTING} levels") from None
    return builder.document


def _merged(base: Any, change: Any) -> Any:
    if not isinstance(change, dict) or not isinstance(base, dict):
        return change
    merged = dict(base)
    for name, value in change.items():
        if value is None and name in base:
            del merged[name]
        else:
            # Shares only mean something together, so a new set replaces the old one whole.
            merged[name] = value if name.endswith("_shares") else _merged(base.get(name), value)
    return merged


@dataclass
class _Builder:
    document: Document
    numbered: bool
    values: int = 0

    def place(self, mark: Any) -> str:
        origin = self.document.origin
        return f"{origin}:{mark.line + 1}" if self.numbered and mark else origin

    def build(self, node: yaml.Node, key: Key) -> Any:
        self._count(node)
        if len(key) > DEEPEST_NESTING:
            raise RecursionError
        self.document.places.setdefault(key, self.place(node.start_mark))
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*key, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            pairs = {name.value: (name, value) for name, value in self._pairs(node, key)}
            for text, (name, _) in pairs.items():
                self.document.places[*key, text] = self.place(name.start_mark)
            return {text: self.build(value, (*key, text)) for text, (_, value) in pairs.items()}
        if node.tag == _NULL and not node.value and key:
            # Otherwise a section whose keys are all commented out would erase the base file's.
            raise self.document.error(key, "has no value; give one, or write null to remove it")
        return None if node.tag == _NULL else self._scalar(node, key)

    def _scalar(self, node: yaml.Node, key: Key) -> Any:
        # Plug-in parameters have no schema to give them a type.
        if "params" not in key or getattr(node, "style", None):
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
            where = self.place(name.start_mark)
            if not isinstance(name, yaml.ScalarNode):
                raise InputError(f"{where}: {dotted(key)}: a key must be plain text")
            if name.tag == _MERGE:
                others = value.value if isinstance(value, yaml.SequenceNode) else [value]
                for other in reversed(others):
                    if not isinstance(other, yaml.MappingNode):
                        raise InputError(f"{where}: {dotted(key)}: '<<' needs a mapping")
                    yield from self._pairs(other, key)
            elif name.value in own:
                first = own[name.value][0].start_mark.line + 1
                problem = f"duplicate key; it also stands on line {first}"
                raise InputError(f"{where}: {dotted((*key, name.value))}: {problem}")
            else:
                own[name.value] = name, value
        yield from own.values()

    def _count(self, node: yaml.Node) -> None:
        self.values += 1
        if self.values > MOST_VALUES:
            where = self.place(node.start_mark)
            raise InputError(f"{where}: over the limit of {MOST_VALUES:,} values, with aliases")
