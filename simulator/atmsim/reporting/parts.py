"""The parts from which a page is built. All their text is plain, and the page escapes it.

A page is a list of sections, and a section a list of parts. Each kind of part is drawn by the
macro of its `kind` in `assets/frame/parts.html`.

>>> section = Section("Delay", [Text("It is short."), Table("By day", ["Day"], [["Monday"]])])
>>> [kind for kind, parts in section.groups()]
['text', 'table']
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import ClassVar, Literal, NamedTuple

from atmsim.plots import Figure

Tone = Literal["", "good", "warning", "bad", "strong", "muted"]
"""How a text stands out. Its words must say the same, for those who see no colour."""


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    kind: ClassVar[str] = "text"

    text: str
    tone: Tone = ""


@dataclass(frozen=True)
class Facts:
    """Short texts, each beside its name. An empty one is left out."""

    kind: ClassVar[str] = "facts"

    title: str
    texts: Mapping[str, str]


class Whisker(NamedTuple):
    """A value and its interval, drawn in a cell. Each is a share of the cell's width."""

    low: float
    value: float
    high: float


@dataclass(frozen=True)
class Cell:
    """A cell of a table that is more than plain text."""

    text: str
    detail: str = ""
    """A second line in smaller type, such as an interval."""
    tone: Tone = ""
    colour: str = ""
    """That of a swatch before the text, or of the whisker."""
    whisker: Whisker | None = None
    hint: str = ""
    """It shows when the pointer rests on the cell."""


@dataclass(frozen=True)
class Table:
    """A table whose first column names the rows, and stays in view when the rest scroll."""

    kind: ClassVar[str] = "table"

    title: str
    head: Sequence[Cell | str]
    rows: Sequence[Sequence[Cell | str]]
    introduction: str = ""
    note: str = ""
    is_folded: bool = False
    """If so, only its title shows until the reader opens it."""


@dataclass(frozen=True)
class Finding:
    """A card with the answer to one of the reader's questions. Neighbours stand side by side."""

    kind: ClassVar[str] = "finding"

    subject: str
    answer: str
    sentences: Sequence[str]
    colour: str = ""
    badge: str = ""
    tone: Tone = ""
    """That of the badge."""


Part = Text | Facts | Table | Finding | Figure


@dataclass(frozen=True)
class Section:
    """A heading with its parts, and a link in the navigation. One with no parts is left out."""

    title: str
    parts: Sequence[Part]

    def groups(self) -> list[tuple[str, list[Part]]]:
        """Each stretch of parts of one kind, so that neighbouring figures can share a grid."""
        return [(kind, list(own)) for kind, own in groupby(self.parts, lambda part: part.kind)]

    def figures(self) -> list[Figure]:
        return [part for part in self.parts if isinstance(part, Figure)]
