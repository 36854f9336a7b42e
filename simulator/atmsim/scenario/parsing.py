"""Read YAML files and options into documents.

Scalars stay text until the schema gives them a type. YAML's own guesses would turn runway `07`
into 7, heading `070` into 56, fix `NO` into false and `12:30` into 750.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.cyaml import CParser  # type: ignore[attr-defined]
from yaml.resolver import Resolver

from atmsim.errors import InputError
from atmsim.scenario.document import Document, dotted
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


def read_file(path: Path) -> Document:
    """Parse a file. Its caller must call `raise_problems`, once it has found its own."""
    return _parse(read_bytes(path, LARGEST_FILE_BYTES), str(path), has_lines=True)


def read_value(text: str, origin: str, key: Key = ()) -> Document:
    """Parse a value typed on the command line, which will stand at `key`."""
    if not text.strip():
        raise InputError(f"{origin}: has no value")
    document = _parse(text, origin, has_lines=False, root=key)
    document.raise_problems()
    return document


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
    if "mapping values are not allowed" in problem:
        problem += (
            "; check the indentation, that each colon before this is followed by an ordinary "
            "space, and that text with a colon is in quotes"
        )
    return problem


def _is_empty(node: yaml.Node) -> bool:
    return node.tag == _NULL and not node.value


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
        if _is_empty(node) and key:
            self._note_no_value(key)
        return None if node.tag == _NULL else self._scalar(node, key)

    def _mapping(self, node: yaml.Node, key: Key) -> dict[str, Any]:
        children = {}
        for name, child in self._pairs(node, key):
            children[name.value] = child
            self.document.locations[(*key, name.value)] = self.location(name.start_mark)
        values = {name: self.build(child, (*key, name)) for name, child in children.items()}
        return {name: value for name, value in values.items() if not _is_empty(children[name])}

    def _note_no_value(self, key: Key) -> None:
        # Otherwise a section whose keys are all commented out would erase the base file's.
        self.document.note(key, "has no value; give one, or write null to remove it")
        self.document.without_value.add(key)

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
                repeated = (*key, name.value)
                self.document.problems.append(f"{location}: {dotted(repeated)}: {problem}")
                self.document.without_value.add(repeated)
            else:
                own[name.value] = (name, value)
        yield from own.values()

    def _count(self, node: yaml.Node) -> None:
        self.value_count += 1
        if self.value_count > MOST_VALUES:
            location = self.location(node.start_mark)
            raise InputError(f"{location}: over the limit of {MOST_VALUES:,} values, with aliases")
