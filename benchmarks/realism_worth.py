"""What some arrivals are worth as training data for a real airport (docs/explanation/airports.md).

    python realism_worth.py TRAIN_DATASET... --test DATASET... [--seeds 3]

A fixed small network learns the positions 60, 120 and 180 s ahead, in the landing runway's frame,
from the last minute's positions and heights. It is tested on each dataset's last 90 arrivals,
inside 40 NM. The figure is its mean error as a share of constant velocity's. Nothing is imported
from atmsim, so that no change to it can change the yardstick.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import polars as pl
import pyproj
import torch
from torch import nn

STEP_S = 10
STEPS_BACK = 6
STEPS_AHEAD = (6, 12, 18)
RING_M = 40 * 1852
MOST_FLIGHTS = 4000
TEST_FLIGHTS = 90
TRAINING_STEPS = 2500
GEOD = pyproj.Geod(ellps="WGS84")


def approaches(folder):
    """The path of each arrival, in order of entry."""
    flights = pl.read_parquet(f"{folder}/flights/**/*.parquet")
    flights = flights.drop_nulls(["entry_time", "landing_time"]).sort("flight_id")
    flights = flights.sample(min(MOST_FLIGHTS, len(flights)), seed=0).sort("entry_time")
    reports = pl.scan_parquet(f"{folder}/tracks/**/*.parquet")
    reports = reports.join(flights.lazy(), on="flight_id", how="semi").collect()
    reports = reports.drop_nulls(["latitude", "altitude"]).sort("timestamp")
    tracks = reports.partition_by("flight_id", as_dict=True)
    paths = []
    for flight_id, landing_time in flights.select("flight_id", "landing_time").rows():
        if (flight_id,) in tracks:
            path = path_to_threshold(tracks[flight_id,], landing_time.timestamp())
            if len(path) > STEPS_BACK + STEPS_AHEAD[-1] + 3:
                paths.append(path)
    return paths


def path_to_threshold(track, landing_s):
    """Rows of x, y and height in km, one each step, from the ring to the threshold."""
    times_s = track["timestamp"].dt.epoch("ms").to_numpy() / 1e3 - landing_s
    grid_s = -np.arange(0, -times_s[0], STEP_S)[::-1]
    if len(grid_s) < 30:
        return []
    latitude = np.interp(grid_s, times_s, track["latitude"].to_numpy())
    longitude = np.interp(grid_s, times_s, np.unwrap(track["longitude"].to_numpy(), period=360))
    altitude_ft = np.interp(grid_s, times_s, track["altitude"].to_numpy())
    bearing_deg, _, distance_m = GEOD.inv(
        np.full_like(longitude, longitude[-1]),
        np.full_like(latitude, latitude[-1]),
        longitude,
        latitude,
    )
    angle_rad = np.radians(bearing_deg - bearing_deg[-8])
    height_m = (altitude_ft - altitude_ft[-3]) * 0.3048
    path = np.column_stack(
        [distance_m * np.cos(angle_rad), distance_m * np.sin(angle_rad), height_m]
    )
    outside = np.flatnonzero(distance_m > RING_M)
    first = outside[-1] + 1 if len(outside) else 0
    return path[first:] / 1e3


def examples_of(path):
    """The network's inputs, and the offsets from constant velocity in the aircraft's own frame."""
    now = np.arange(STEPS_BACK, len(path) - STEPS_AHEAD[-1] - 2)
    place = path[:, 0] + 1j * path[:, 1]
    height = path[:, 2]
    step = place[now] - place[now - 1]
    heading = np.exp(1j * np.angle(step))

    def off_straight(steps):
        return (place[now + steps] - place[now] - steps * step) / heading

    past = np.stack([off_straight(-back) for back in range(2, STEPS_BACK + 1)], axis=1)
    ahead = np.stack([off_straight(steps) for steps in STEPS_AHEAD], axis=1)
    rise = np.stack([height[now] - height[now - back] for back in (2, 6)], axis=1)
    to_threshold = -place[now] / heading / 25
    inputs = [
        past.real,
        past.imag,
        4 * rise,
        abs(step),
        height[now] / 2,
        path[now, :2] / 25,
        np.tanh(path[now, 1] / 3),
        heading.real,
        heading.imag,
        to_threshold.real,
        to_threshold.imag,
    ]
    return np.column_stack(inputs), np.stack([ahead.real, ahead.imag], axis=-1)


def examples(paths):
    """The inputs and the offsets of all the paths, as two tensors."""
    parts = zip(*map(examples_of, paths), strict=True)
    return [torch.tensor(np.concatenate(rows), dtype=torch.float32) for rows in parts]


def train(inputs, offsets, seed):
    torch.manual_seed(seed)
    network = nn.Sequential(
        nn.Linear(inputs.shape[1], 128),
        nn.SiLU(),
        nn.Linear(128, 128),
        nn.SiLU(),
        nn.Linear(128, 6),
        nn.Unflatten(1, (3, 2)),
    )
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=TRAINING_STEPS)
    for _ in range(TRAINING_STEPS):
        rows = torch.randint(len(inputs), (256,))
        optimiser.zero_grad()
        errors = (network(inputs[rows]) - offsets[rows]).norm(dim=-1)
        (errors / torch.tensor([1, 3, 6])).mean().backward()
        optimiser.step()
        schedule.step()
    return network


@torch.no_grad()
def error_share(network, inputs, offsets):
    """The mean, over the horizons, of its error as a share of constant velocity's."""
    errors = (network(inputs) - offsets).norm(dim=-1).mean(0)
    return float((errors / offsets.norm(dim=-1).mean(0)).mean())


def worth(training_folders, test_folders, seeds=3):
    """The figure for each test dataset, by its folder's name."""
    torch.set_num_threads(1)
    paths = [path for folder in training_folders for path in approaches(folder)]
    mirrored = [path * [1, -1, 1] for path in paths]
    inputs, offsets = examples(paths + mirrored)
    networks = [train(inputs, offsets, seed) for seed in range(seeds)]
    figures = {}
    for folder in test_folders:
        inputs, offsets = examples(approaches(folder)[-TEST_FLIGHTS:])
        shares = [error_share(network, inputs, offsets) for network in networks]
        figures[Path(folder).name] = round(float(np.mean(shares)), 3)
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("train", nargs="+")
    parser.add_argument("--test", nargs="+", required=True)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    print(json.dumps(worth(options.train, options.test, options.seeds)))
