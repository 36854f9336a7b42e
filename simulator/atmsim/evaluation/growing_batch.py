"""Gather many batches of labelled questions into one, without ever holding two copies of it."""

from dataclasses import replace
from typing import Any

import numpy as np

from atmsim.api import Questions
from atmsim.api.questions import PARTS
from atmsim.compiled import Array
from atmsim.evaluation.examples import Batch


class GrowingBatch:
    """Questions and labels whose arrays are made longer where they lie."""

    def __init__(self) -> None:
        self._parts: dict[str, dict[str, Array]] = {part: {} for part in PARTS}
        self._labels: list[Array] = []
        self._places: list[Questions] = []
        """The batches with only their times. Joined, they give each question's airport."""
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def append(self, questions: Questions, labels: Array) -> None:
        """Add a batch that has the same columns as the earlier ones."""
        for part, arrays in self._parts.items():
            for name, values in getattr(questions, part).items():
                arrays[name] = _extended(arrays[name], values) if name in arrays else values.copy()
        only_times: dict[str, Any] = {part: {} for part in PARTS}
        only_times["columns"] = {"time_s": questions["time_s"]}
        self._places.append(replace(questions, **only_times))
        self._labels.append(labels)
        self._size += len(labels)

    def keep_only(self, rows: Array) -> None:
        """Drop all other rows, from one array at a time."""
        for arrays in self._parts.values():
            for name in arrays:
                arrays[name] = arrays[name][rows]
        self._places = [Questions.join(self._places).take(rows)]
        self._labels = [np.concatenate(self._labels)[rows]]
        self._size = len(rows)

    def as_batch(self) -> Batch:
        """All that was added. It shares the arrays, so nothing may be added afterwards."""
        parts: dict[str, Any] = self._parts
        return replace(Questions.join(self._places), **parts), np.concatenate(self._labels)


def _extended(kept: Array, new: Array) -> Array:
    """`kept`, of which no view may exist, with more rows. The system need not copy it to grow."""
    kept = np.require(kept, np.result_type(kept, new), ["C_CONTIGUOUS", "OWNDATA"])
    old_size = len(kept)
    kept.resize((old_size + len(new), *kept.shape[1:]), refcheck=False)
    kept[old_size:] = new
    return kept
