"""Save what a plug-in has learned, in forms that cannot run code."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from atmsim_predictors import trees

_ARRAYS_FILE = "model.npz"


def save_arrays(path: Path, nested: Mapping[str, Any]) -> None:
    def flat(part: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in part.items():
            if isinstance(value, Mapping):
                yield from flat(value, f"{prefix}{key}/")
            else:
                yield prefix + key, value

    np.savez(path, allow_pickle=False, **dict(flat(nested, "")))


def load_arrays(path: Path) -> dict[str, Any]:
    """A dictionary that was empty is left out."""
    parts: dict[str, dict[str, Any]] = {"": {}}

    def part_at(place: str) -> dict[str, Any]:
        if place not in parts:
            parent, _, key = place.rpartition("/")
            parts[place] = part_at(parent)[key] = {}
        return parts[place]

    with np.load(path) as stored:
        for name, array in stored.items():
            place, _, key = name.rpartition("/")
            part_at(place)[key] = array
    for part in parts.values():
        if "links" in part:
            trees.check(part)
    return parts[""]


class StoredArrays:
    """Gives `save` and `load` to a plug-in whose `model` is arrays, in dictionaries."""

    model: dict[str, Any] = {}  # noqa: RUF012  It is replaced, and never changed while empty.

    @property
    def trained(self) -> bool:
        return bool(self.model)

    def save(self, folder: Path) -> None:
        save_arrays(folder / _ARRAYS_FILE, self.model)

    def load(self, folder: Path) -> None:
        self.model = load_arrays(folder / _ARRAYS_FILE)
