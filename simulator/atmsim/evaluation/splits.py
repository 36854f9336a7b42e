"""Divide traffic into training, validation and test parts: by run, or else by flight or pair."""

import math
import zlib
from dataclasses import dataclass

import numpy as np

from atmsim import noise
from atmsim.compiled import Array
from atmsim.tasks.columns import Table, take
from atmsim.tasks.track_store import TrackStore

SPLITS = TRAIN, VALIDATION, TEST = "train", "validation", "test"
FEWEST_RUNS_TO_SPLIT = 5
HELD_OUT = 0.15  # For validation, and as much again for the test.


def split_of_run(run: int, runs: int) -> str | None:
    """The last runs are the test. None where there are too few to split by run."""
    if runs < FEWEST_RUNS_TO_SPLIT:
        return None
    held_out = max(round(HELD_OUT * runs), 1)
    return SPLITS[(run >= runs - 2 * held_out) + (run >= runs - held_out)]


def splits_by_flight(asked: Table, store: TrackStore, row_share: float = 0) -> Array:
    """Indices into SPLITS, from a hash of each question's flight or pair.

    With `row_share`, that share of the questions is the test, and the hash takes their time too.
    That leaks, and is only for repeating a paper's protocol.
    """
    hashes = np.array([zlib.crc32(name.encode()) for name in store.flights["flight_id"]], np.uint64)
    keys = hashes[store.flight_rows(asked["flight"])]
    if "other" in asked:
        keys = keys + hashes[store.flight_rows(asked["other"])]
    draws = noise.uniforms(keys, noise.CHOICE, asked["time_s"] if row_share else 0)
    held_out = (row_share, row_share) if row_share else (2 * HELD_OUT, HELD_OUT)
    return np.searchsorted(1 - np.array(held_out), draws)


def started_s(asked: Table, store: TrackStore) -> Array:
    """When each question's flight started, or the earlier of its pair."""
    sides = (asked[side] for side in ("flight", "other") if side in asked)
    return np.asarray(np.min([store.of_flights("start_s", each) for each in sides], axis=0))


@dataclass(frozen=True)
class Selection:
    """Which of a run's questions are asked."""

    split: str | None = None
    """Only those about the flights or pairs of this split."""
    row_share: float = 0
    from_s: float = -math.inf
    """Only those about flights that start from this Unix time."""

    def of(self, asked: Table, store: TrackStore) -> Table:
        if self.split:
            return take(
                asked, splits_by_flight(asked, store, self.row_share) == SPLITS.index(self.split)
            )
        return (
            take(asked, started_s(asked, store) >= self.from_s)
            if self.from_s > -math.inf
            else asked
        )


EVERYTHING = Selection()
