"""Save what a plug-in has learned, in forms that cannot run code."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from atmsim_predictors import trees

_FILE, _ARRAYS_FILE = "model.skops", "model.npz"
_TRUSTED = ("sklearn.", "numpy.", "scipy.")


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


class StoredModel:
    """Gives `save` and `load` to a plug-in that keeps a scikit-learn `model`."""

    model: Any = None

    @property
    def trained(self) -> bool:
        return self.model is not None

    def save(self, folder: Path) -> None:
        import skops.io

        skops.io.dump(self.model, folder / _FILE)

    def load(self, folder: Path) -> None:
        import skops.io

        # skops refuses whatever is not listed, which is any type from another package.
        types = skops.io.get_untrusted_types(file=folder / _FILE)
        self.model = skops.io.load(
            folder / _FILE, [name for name in types if name.startswith(_TRUSTED)]
        )
