"""Divide traffic into training, validation and test parts: by run, or else by flight or pair."""

import zlib
from collections.abc import Callable

import numpy as np

from atmsim import noise
from atmsim.compiled import Array
from atmsim.tasks.columns import Table
from atmsim.tasks.picture import Picture

Selection = Callable[[Table, Picture], Array]

SPLITS = TRAIN, VALIDATION, TEST = "train", "validation", "test"
FEWEST_RUNS_TO_SPLIT = 5
_HELD_OUT = 0.15  # For validation, and as much again for the test.


def split_of_run(run: int, runs: int) -> str | None:
    """The last runs are the test. None where there are too few to split by run."""
    if runs < FEWEST_RUNS_TO_SPLIT:
        return None
    held_out = max(round(_HELD_OUT * runs), 1)
    return SPLITS[(run >= runs - 2 * held_out) + (run >= runs - held_out)]


def splits_by_flight(asked: Table, picture: Picture, by_row: bool = False) -> Array:
    """Indices into SPLITS, from a hash of each question's flight or pair.

    `by_row` hashes its time too. That leaks, and is only for repeating a paper's protocol.
    """
    hashes = np.array(
        [zlib.crc32(name.encode()) for name in picture.flights["flight_id"]], np.uint64
    )
    keys = hashes[picture.places(asked["flight"])]
    if "other" in asked:
        keys = keys + hashes[picture.places(asked["other"])]
    draws = noise.uniforms(keys, noise.CHOICE, asked["time_s"] if by_row else 0)
    return np.searchsorted([1 - 2 * _HELD_OUT, 1 - _HELD_OUT], draws)


def in_split(split: str, by_row: bool = False) -> Selection:
    return lambda asked, picture: splits_by_flight(asked, picture, by_row) == SPLITS.index(split)


def started_from(cut_s: float) -> Selection:
    def selection(asked: Table, picture: Picture) -> Array:
        starts_s = [
            picture.of_flights("start_s", asked[side])
            for side in ("flight", "other")
            if side in asked
        ]
        return np.asarray(np.min(starts_s, axis=0) >= cut_s)

    return selection
