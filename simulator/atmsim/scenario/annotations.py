"""Follow the schema's type annotations along a key, to learn what may stand there."""

from collections.abc import Iterator
from functools import cache
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel

from atmsim.scenario.fields import Key


def alternatives(annotation: Any) -> Iterator[Any]:
    """The plain types that an annotation allows, such as `Runway` and None for `Runway | None`."""
    origin = get_origin(annotation)
    if origin is Annotated:
        yield from alternatives(get_args(annotation)[0])
    elif origin in (Union, UnionType):
        for member in get_args(annotation):
            yield from alternatives(member)
    else:
        yield annotation


@cache
def section_of(annotation: Any) -> type[BaseModel] | None:
    """The section of the schema that an annotation stands for, if it stands for one."""
    for each in alternatives(annotation):
        if isinstance(each, type) and issubclass(each, BaseModel):
            return each
    return None


@cache
def item_of(annotation: Any) -> Any:
    """The annotation of the items of a list or of the values of a dictionary, or else None."""
    for each in alternatives(annotation):
        if get_origin(each) in (list, dict):
            return get_args(each)[-1]
    return None


def is_section(annotation: Any) -> bool:
    """Whether an annotation stands for a section of the schema."""
    return section_of(annotation) is not None


def annotation_below(annotation: Any, step: str | int) -> Any:
    """The annotation of one part of a value: a key of a section, or an item. None if unknown."""
    section = section_of(annotation)
    if section is None:
        return item_of(annotation)
    field = section.model_fields.get(str(step))
    return field and field.annotation


def section_at(root: type[BaseModel], key: Key) -> type[BaseModel] | None:
    """The section that stands at a key, such as `Hold` at ("airspace", "holds", "OREVO")."""
    annotation: Any = root
    for step in key:
        annotation = annotation_below(annotation, step)
    return section_of(annotation)
