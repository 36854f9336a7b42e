"""From `generate`, through a network that is trained offline, to the leaderboard.

The network predicts trajectories. It sees each flight's history, and its neighbours with theirs.
Run it with `python examples/offline_model.py`. It needs torch.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader

import atmsim

KM = 1000
HORIZON_COUNT = 5


class ContextModel:
    """The plug-in. Its attributes say what it sees, both offline and when it is scored live."""

    task = "trajectory"
    stateless = True
    columns = (
        "x_m",
        "y_m",
        "altitude_m",
        "east_mps",
        "north_mps",
        "vertical_rate_mps",
        "report_age_s",
    )
    history_length = 6
    history_step_s = 10
    history_columns = ("east_mps", "north_mps", "vertical_rate_mps")
    traffic_count = 4
    traffic_columns = ("x_m", "y_m", "altitude_m", "wake")
    traffic_history_length = 3

    def __init__(self, network):
        self.network = network

    def predict(self, questions):
        with torch.no_grad():
            corrections_km = self.network(*features(questions)).double().numpy()
        return steady_flight_m(questions) + to_map(questions, corrections_km * KM)


class Network(nn.Module):
    """Corrects steady flight. Each neighbour goes through the same layer, and they are summed."""

    def __init__(self, width=96):
        super().__init__()
        self.neighbour = nn.Sequential(nn.LazyLinear(16), nn.ReLU())
        self.head = nn.Sequential(
            nn.LazyLinear(width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, 3 * HORIZON_COUNT),
            nn.Unflatten(1, (HORIZON_COUNT, 3)),
        )

    def forward(self, own, neighbours, is_there):
        traffic = (self.neighbour(neighbours) * is_there[..., None]).sum(dim=1)
        return self.head(torch.cat([own, traffic], dim=1))


def features(questions):
    """Tensors of about unit size: the flight, its neighbours, and which of those are there."""
    history = questions.history
    along_mps, across_mps = to_own_frame(questions, history["east_mps"], history["north_mps"])
    own = np.column_stack(
        [
            questions.stack("x_m", "y_m") / (50 * KM),
            questions["altitude_m"] / (3 * KM),
            questions.stack("east_mps", "north_mps") / 100,
            (along_mps - along_mps[:, -1:]) / 10,
            across_mps / 20,
            history["vertical_rate_mps"] / 5,
        ]
    )

    traffic = questions.traffic
    east_m = traffic["x_m"] - questions["x_m"][:, None]
    north_m = traffic["y_m"] - questions["y_m"][:, None]
    ahead_m, aside_m = to_own_frame(questions, east_m, north_m)
    above_m = traffic["altitude_m"] - questions["altitude_m"][:, None]
    latest = [ahead_m / (30 * KM), aside_m / (30 * KM), above_m / (3 * KM), traffic["wake"] == "H"]
    past = questions.traffic_history
    past_mps = to_own_frame(questions, past["east_mps"], past["north_mps"])
    neighbours = np.dstack([*latest, past_mps[0] / 200, past_mps[1] / 200])
    return as_tensor(own), as_tensor(neighbours), as_tensor(~np.isnan(east_m))


def as_tensor(values):
    """Padding, which is NaN, becomes 0."""
    return torch.from_numpy(np.nan_to_num(values).astype(np.float32))


def direction(questions, axes):
    """Each flight's direction as north + i east, shaped to go with arrays of so many axes."""
    track_rad = np.arctan2(questions["east_mps"], questions["north_mps"])
    return np.expand_dims(np.exp(1j * track_rad), tuple(range(1, axes)))


def to_own_frame(questions, east, north):
    """Vectors as their parts along each flight's track, and to its right."""
    turned = (north + 1j * east) / direction(questions, east.ndim)
    return turned.real, turned.imag


def to_map(questions, offsets_m):
    """From along, right and up to east, north and up."""
    turned_m = (offsets_m[..., 0] + 1j * offsets_m[..., 1]) * direction(questions, 2)
    return np.dstack([turned_m.imag, turned_m.real, offsets_m[..., 2]])


def steady_flight_m(questions):
    """Where each flight would be at each horizon, if it kept its velocity."""
    ahead_s = questions["report_age_s"][:, None] + questions.context.horizons_s
    position_m = questions.stack("x_m", "y_m", "altitude_m")
    velocity_mps = questions.stack("east_mps", "north_mps", "vertical_rate_mps")
    return position_m[:, None] + velocity_mps[:, None] * ahead_s[..., None]


def as_example(batch):
    """From a batch of `atmsim.samples` to the network's inputs and its targets."""
    questions, labels = batch
    east_m, north_m, up_m = np.moveaxis(labels - steady_flight_m(questions), -1, 0)
    targets_km = np.dstack([*to_own_frame(questions, east_m, north_m), up_m]) / KM
    # A horizon that lies past the end of the flight has no label.
    return features(questions), as_tensor(targets_km), torch.from_numpy(~np.isnan(east_m))


def mean_distance_km(network, example):
    inputs, targets_km, is_labelled = example
    return (network(*inputs) - targets_km).norm(dim=-1)[is_labelled].mean()


def train(dataset, epochs):
    """Stream the training split again in each epoch, and watch the validation split."""
    training = atmsim.samples(
        dataset, "trajectory", like=ContextModel(None), batch_size=128, shuffle_buffer=20_000
    )
    validation = atmsim.samples(dataset, "trajectory", like=ContextModel(None), split="validation")
    held_out = [as_example(batch) for batch in validation]

    torch.manual_seed(0)
    network = Network()
    mean_distance_km(network, held_out[0])  # The lazy layers take their sizes from this call.
    optimiser = torch.optim.Adam(network.parameters(), lr=5e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)
    for epoch in range(epochs):
        training.set_epoch(epoch)
        for example in DataLoader(training, batch_size=None, collate_fn=as_example):
            optimiser.zero_grad()
            mean_distance_km(network, example).backward()
            optimiser.step()
        schedule.step()
        with torch.no_grad():
            error_km = np.mean([mean_distance_km(network, each).item() for each in held_out])
        print(f"Epoch {epoch + 1}: the validation error is {error_km * KM:,.0f} m")
    return network


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/offline-model"))
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--duration", default="6h")
    parser.add_argument("--epochs", type=int, default=10)
    options = parser.parse_args(arguments)

    dataset = atmsim.generate(
        "eastflow", runs=options.runs, duration=options.duration, jobs=1, out=options.out / "data"
    ).folder
    network = train(dataset, options.epochs)
    # `bench` tests on the same dataset's test split, which the training never read.
    result = atmsim.bench(
        dataset,
        predictors=[ContextModel(network), "trajectory.constant-velocity"],
        out=options.out / "scores",
        overwrite=True,
    )
    print(result.leaderboard.select("rank", "predictor", "metric", "value", "low", "high"))
    print(f"Report: {result.folder / 'report.html'}")
    return result


if __name__ == "__main__":
    main()
