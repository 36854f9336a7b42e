"""Save what a plug-in has learned, in forms that cannot run code."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from atmsim_predictors import trees

_ARRAYS_FILE = "model.npz"


def save_arrays(path: Path, nested: Mapping[str, Any]) -> None:
    """Write arrays in nested dictionaries to one `.npz` file, under names such as `stage/line`."""
    np.savez(path, allow_pickle=False, **dict(_flatten(nested, prefix="")))


def load_arrays(path: Path) -> dict[str, Any]:
    """Read what `save_arrays` wrote, but for empty dictionaries. Any trees in it are checked."""
    nested: dict[str, Any] = {}
    all_trees = []
    with np.load(path) as stored:
        for name, array in stored.items():
            *parents, key = name.split("/")
            part = nested
            for parent in parents:
                part = part.setdefault(parent, {})
            part[key] = array
            if key == "links":
                all_trees.append(part)
    for each in all_trees:
        trees.check(each)
    return nested


def _flatten(nested: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}/")
        else:
            yield prefix + key, value


class StoredArrays:
    """A base that gives `save` and `load` to a plug-in whose `model` is dictionaries of arrays."""

    model: dict[str, Any] = {}  # noqa: RUF012  It is replaced, and never changed while empty.

    @property
    def trained(self) -> bool:
        return bool(self.model)

    def save(self, folder: Path) -> None:
        save_arrays(folder / _ARRAYS_FILE, self.model)

    def load(self, folder: Path) -> None:
        self.model = load_arrays(folder / _ARRAYS_FILE)
