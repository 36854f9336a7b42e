"""The sound parts of a scenario that has errors, so that those parts can be checked as well.

A section that is built here lacks the attribute of each value that is wrong or missing. A check
that needs such a value meets an AttributeError, and is left out. So a mistake gives one message.
"""

from collections.abc import Collection
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from atmsim.scenario.annotations import is_section, item_of, section_of
from atmsim.scenario.fields import Key

Model = TypeVar("Model", bound=BaseModel)

_UNKNOWN = object()


def salvage(root: type[Model], data: dict[str, Any], bad_keys: Collection[Key]) -> Model:
    """A model of the data, without the values at these keys. It is fit only to be checked."""
    above_bad = {key[:length] for key in bad_keys for length in range(len(key))}
    salvaged: Model = _Salvager(set(bad_keys), above_bad).section(root, data, ())
    return salvaged


class _Salvager:
    """Validates the values that hold no error, and takes apart those that hold one."""

    def __init__(self, bad: set[Key], above_bad: set[Key]) -> None:
        self._bad = bad
        self._above_bad = above_bad

    def section(self, model: type[BaseModel], data: Any, key: Key) -> Any:
        """A section, in which each field is sound, salvaged in its turn, or absent."""
        is_readable = isinstance(data, dict) and key not in self._bad
        values = {}
        for name, field in model.model_fields.items():
            if not is_readable or (*key, name) in self._bad:
                values[name] = _UNKNOWN
            elif name in data:
                values[name] = self._value(field.rebuild_annotation(), data[name], (*key, name))
            elif (*key, name) in self._above_bad and is_section(field.annotation):
                values[name] = self._value(field.annotation, {}, (*key, name))
        known = {name: value for name, value in values.items() if value is not _UNKNOWN}
        section = model.model_construct(set(values), **known)
        for name in values.keys() - known.keys():
            section.__dict__.pop(name, None)
        return section

    def _value(self, annotation: Any, data: Any, key: Key) -> Any:
        if key not in self._bad and key not in self._above_bad:
            try:
                return _adapter(annotation).validate_python(data)
            except ValidationError:
                return _UNKNOWN
        model = section_of(annotation)
        if model:
            return self.section(model, data, key)
        item = item_of(annotation)
        if not is_section(item) or not isinstance(data, dict | list):
            return _UNKNOWN
        # The items keep their names and places, so that references to them still hold.
        if isinstance(data, list):
            return [self._value(item, part, (*key, index)) for index, part in enumerate(data)]
        names = [*data, *(bad[-1] for bad in self._bad if bad[:-1] == key)]
        return {name: self._value(item, data.get(name), (*key, name)) for name in names}


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)
