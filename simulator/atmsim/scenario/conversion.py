"""Convert the lengths in a document to the units of the schema, and remember what was written."""

from typing import Any

from pydantic import BaseModel

from atmsim.scenario.annotations import annotation_below, item_of, section_of
from atmsim.scenario.document import Document
from atmsim.scenario.fields import Key
from atmsim.scenario.lengths import converted, other_units


def convert_lengths(document: Document, root: type[BaseModel], key: Key = ()) -> Key:
    """Convert a document whose data stands at `key`, and return the schema's name for that key.

    >>> from atmsim.scenario import Scenario
    >>> key = ("separation", "vertical_ft")
    >>> value = Document("an option", "1000")
    >>> convert_lengths(value, Scenario, key), value.data
    (('separation', 'vertical_m'), 304.8)
    """
    annotation: Any = root
    schema_key: Key = ()
    renamed: dict[Key, str] = {}
    for depth, step in enumerate(key, 1):
        section = section_of(annotation)
        other = other_units(section).get(str(step)) if section else None
        if other:
            document.data = converted(document.data, other.factor)
            renamed[key[:depth]] = other.name
            step = other.name
        schema_key += (step,)
        annotation = annotation_below(annotation, step)
    _convert(document, document.data, annotation, key, renamed)
    document.rename(renamed)
    return schema_key


def _convert(
    document: Document, value: Any, annotation: Any, key: Key, renamed: dict[Key, str]
) -> None:
    """Convert the lengths in one value in place, and add their keys to `renamed`."""
    section = section_of(annotation)
    if not isinstance(value, dict | list) or not (section or item_of(annotation)):
        return
    if section and isinstance(value, dict):
        _convert_section(document, value, section, key, renamed)
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    for step, part in parts:
        _convert(document, part, annotation_below(annotation, step), (*key, step), renamed)


def _convert_section(
    document: Document,
    values: dict[str, Any],
    section: type[BaseModel],
    key: Key,
    renamed: dict[Key, str],
) -> None:
    written_as = {name: name for name in values}
    others = other_units(section)
    for written in [name for name in values if name in others]:
        other = others[written]
        value = values.pop(written)
        if other.name in values:
            first = written_as[other.name]
            document.note((*key, written), f"gives the same length as {first}; keep one of them")
            continue
        values[other.name] = converted(value, other.factor)
        written_as[other.name] = written
        renamed[*key, written] = other.name
