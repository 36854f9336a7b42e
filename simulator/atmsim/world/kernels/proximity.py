"""Find the pairs of flights that lost separation, from the truth."""

import numpy as np

from atmsim.compiled import Array, kernel


@kernel
def close_pairs(truth: Array, above_m: float, horizontal_m: float, vertical_m: float) -> Array:
    """Flight numbers, a pair for each second in which both limits are broken. Rows are by time."""
    pairs, found, first = np.empty((16, 2), np.int64), 0, 0
    for row in range(len(truth)):
        a = truth[row]
        if a.time_s != truth[first].time_s:
            first = row
        for earlier in range(first, row):
            b = truth[earlier]
            if abs(a.z_m - b.z_m) >= vertical_m or min(a.z_m, b.z_m) <= above_m:
                continue
            if (a.x_m - b.x_m) ** 2 + (a.y_m - b.y_m) ** 2 < horizontal_m**2:
                if found == len(pairs):
                    pairs = np.concatenate((pairs, pairs))
                pairs[found, 0], pairs[found, 1] = b.flight, a.flight
                found += 1
    return pairs[:found]
