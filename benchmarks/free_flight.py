"""Time 1,000 and 10,000 aircraft beside the peers, and the making of labelled pairs."""

import math
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

from peers import run_peer
from timing import cpu_seconds, rate_table


def sector(aircraft, predictor):
    """In a process of its own, for its peak memory. A small run first takes care of start-up."""
    options = {"predictors": predictor, "tables": "none"}
    cpu_seconds("freeflight-1000", overrides={"free_flight.present": 30}, **options)
    size = {"free_flight.present": aircraft, "free_flight.side_nm": 20 * math.sqrt(aircraft)}
    seeds = range(101, 104 if aircraft <= 1000 else 102)
    runs = [cpu_seconds("freeflight-1000", overrides=size, seed=seed, **options) for seed in seeds]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e6
    )
    return np.mean(runs, axis=0), peak


def main():
    for peer, predictor in (("bluesky", "none"), ("minisky", "conflict.cpa")):
        rows, peaks = {peer: run_peer(peer, "peer_sector.py", peer)}, []
        for aircraft in (1000, 10_000):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                rows[f"atmsim, {aircraft:,} aircraft"], peak = pool.submit(
                    sector, aircraft, predictor
                ).result()
            peaks.append(f"{peak:.2f}")
        print(f"Predictor: {predictor}\n{rate_table(rows)}\nPeak memory, GB: {', '.join(peaks)}\n")

    cpu_seconds("encounters-straight", predictors="none", overrides={"encounters.paths": 0})
    for name in ("encounters-straight", "encounters-turning"):
        changes = {"encounters.paths": 0, "encounters.pairs": 5_000_000}
        cpu_s, _ = cpu_seconds(name, predictors="none", tables="encounters", overrides=changes)
        print(f"{name}: {5 / cpu_s:.2f} M pairs sampled, labelled and written per CPU second")


if __name__ == "__main__":
    main()
