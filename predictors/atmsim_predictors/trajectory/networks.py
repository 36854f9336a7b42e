"""The attention paper's five networks. Each maps (rows, steps, inputs) to (rows, horizons, 3)."""

from typing import Any

import torch
from torch import nn

Module: Any = nn.Module


class Artp(Module):  # type: ignore[misc]
    """LSTM states h, weighted by softmax(tanh(h W l)); l is a ReLU layer on each point."""

    def __init__(self, steps: int, inputs: int, horizons: int, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, width, batch_first=True)
        self.local = nn.Sequential(nn.Linear(inputs, width), nn.ReLU())
        self.match = nn.Linear(width, width, bias=False)
        self.head = _head(width, horizons)

    def attend(self, points: Any) -> tuple[Any, Any]:
        """The attention weight of each step, and the LSTM's state at it."""
        states, _ = self.lstm(points)
        scores = torch.tanh((self.match(states) * self.local(points)).sum(dim=-1))
        return scores.softmax(dim=1), states

    def forward(self, points: Any) -> Any:
        weights, states = self.attend(points)
        return self.head((weights[..., None] * states).sum(dim=1))


class Bp(Module):  # type: ignore[misc]
    """A back-propagation network: one sigmoid layer over all the points at once."""

    def __init__(self, steps: int, inputs: int, horizons: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Flatten(),
            nn.Linear(steps * inputs, width),
            nn.Sigmoid(),
            _head(width, horizons),
        )

    def forward(self, points: Any) -> Any:
        return self.layers(points)


class Lstm(Module):  # type: ignore[misc]
    """One LSTM layer, whose last state gives the answer."""

    def __init__(self, steps: int, inputs: int, horizons: int, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, width, batch_first=True)
        self.head = _head(width, horizons)

    def forward(self, points: Any) -> Any:
        states, _ = self.lstm(points)
        return self.head(states[:, -1])


class SsDlstm(Module):  # type: ignore[misc]
    """Two layers encode the past, and two decode one horizon after another."""

    def __init__(self, steps: int, inputs: int, horizons: int, width: int) -> None:
        super().__init__()
        self.encoder = nn.LSTM(inputs, width, num_layers=2, batch_first=True)
        self.decoder = nn.LSTM(width, width, num_layers=2, batch_first=True)
        self.head = nn.Linear(width, 3)
        self.horizons = horizons

    def forward(self, points: Any) -> Any:
        states, memory = self.encoder(points)
        last_state = states[:, -1:].expand(-1, self.horizons, -1)
        decoded, _ = self.decoder(last_state, memory)
        return self.head(decoded)


class CnnLstm(Module):  # type: ignore[misc]
    """A convolution that halves the number of steps, followed by an LSTM."""

    def __init__(self, steps: int, inputs: int, horizons: int, width: int) -> None:
        super().__init__()
        self.filters = nn.Sequential(
            nn.Conv1d(inputs, width, 3, padding=1),
            nn.ReLU(),
            nn.MaxPool1d(2),
        )
        self.rest = Lstm(steps // 2, width, horizons, width)

    def forward(self, points: Any) -> Any:
        # A convolution takes the steps on its last axis.
        filtered = self.filters(points.transpose(1, 2))
        return self.rest(filtered.transpose(1, 2))


def _head(width: int, horizons: int) -> Any:
    """The last layers, from a state to a position for each horizon."""
    return nn.Sequential(
        nn.Linear(width, 2 * width),
        nn.ReLU(),
        nn.Linear(2 * width, 3 * horizons),
        nn.Unflatten(1, (horizons, 3)),
    )
