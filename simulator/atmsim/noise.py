"""Random numbers as a pure function of a flight's key and a counter.

So a flight's noise depends on the seed, the flight and the step, and never on other flights or on
how the run is cut into calls.
"""

import hashlib
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from atmsim.compiled import Array, kernel

# The independent streams of random numbers that one key has.
(
    MOTION, REPORT, REPORT_EXTRA, DROPOUT, RECORDER, RECORDER_EXTRA,
    CHOICE, TRAIT, LANDING, CHILD, MANOEUVRE, PLACE, DESCENT,
) = range(13)  # fmt: skip
SCAN, GAP, TIMING, RECEPTION, LATENESS, RADAR, FAULT = range(32, 39)  # More for the sensors.
NORMALS_A_DRAW = 5

# One hash gives five indices into a table of normal quantiles; the tails end at 3.67 sigma.
_INDEX_BITS = 12
_QUANTILES = np.array(
    [NormalDist().inv_cdf((index + 0.5) / 2**_INDEX_BITS) for index in range(2**_INDEX_BITS)]
)
_QUANTILES /= _QUANTILES.std()


@kernel
def draw(key: np.uint64, stream: int, counter: int) -> np.uint64:
    """64 random bits: the output of SplitMix64 at a position of the sequence that `key` starts."""
    position = np.uint64(counter) + (np.uint64(stream) << np.uint64(40))
    bits = key + position * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def normal(bits: np.uint64, which: int) -> float:
    """One of the five independent standard normals that a draw holds."""
    quantile: float = _QUANTILES[
        (bits >> np.uint64(_INDEX_BITS * which)) & np.uint64(2**_INDEX_BITS - 1)
    ]
    return quantile


@kernel
def uniform(bits: np.uint64) -> float:
    """A draw as a value in [0, 1)."""
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53


@kernel
def _draw_each(keys: Array, stream: int, counters: Array) -> Array:
    bits = np.empty(len(keys), np.uint64)
    for row in range(len(keys)):
        bits[row] = draw(keys[row], stream, counters[row])
    return bits


def key_of(seed: int, *names: str) -> np.uint64:
    """The key from which a named part of a run draws its random numbers."""
    digest = hashlib.blake2b(repr((seed, *names)).encode(), digest_size=8).digest()
    return np.uint64(int.from_bytes(digest, "little"))


def draws(keys: ArrayLike, stream: int, counters: ArrayLike) -> Array:
    """`draw` over arrays that broadcast. The results also serve as keys."""
    keys = np.asarray(keys, np.uint64)
    counters = np.asarray(counters, np.int64)
    keys, counters = np.broadcast_arrays(keys, counters)
    return _draw_each(keys.flatten(), stream, counters.flatten()).reshape(keys.shape)


def uniforms(keys: ArrayLike, stream: int, counters: ArrayLike) -> Array:
    """`draws` as values in [0, 1)."""
    values: Array = (draws(keys, stream, counters) >> np.uint64(11)) * 2.0**-53
    return values


def normals(keys: ArrayLike, stream: int, counters: ArrayLike) -> list[Array]:
    """`draws` as five independent arrays of standard normals."""
    bits = draws(keys, stream, counters).view(np.int64)
    shifts = range(0, _INDEX_BITS * NORMALS_A_DRAW, _INDEX_BITS)
    return [_QUANTILES[(bits >> shift) & (2**_INDEX_BITS - 1)] for shift in shifts]
