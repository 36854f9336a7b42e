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
        """Each step's weight, and its state."""
        states, _ = self.lstm(points)
        scores = torch.tanh((self.match(states) * self.local(points)).sum(dim=-1))
        return scores.softmax(dim=1), states

    def forward(self, points: Any) -> Any:
        weights, states = self.attend(points)
        return self.head((weights[..., None] * states).sum(dim=1))


class Bp(Module):  # type: ignore[misc]
    def __init__(self, steps: int, inputs: int, horizons: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Flatten(), nn.Linear(steps * inputs, width), nn.Sigmoid(), _head(width, horizons)
        )

    def forward(self, points: Any) -> Any:
        return self.layers(points)


class Lstm(Module):  # type: ignore[misc]
    def __init__(self, steps: int, inputs: int, horizons: int, width: int) -> None:
        super().__init__()
        self.lstm, self.head = nn.LSTM(inputs, width, batch_first=True), _head(width, horizons)

    def forward(self, points: Any) -> Any:
        return self.head(self.lstm(points)[0][:, -1])


class SsDlstm(Module):  # type: ignore[misc]
    """Two layers encode the past, and two decode one horizon after another."""

    def __init__(self, steps: int, inputs: int, horizons: int, width: int) -> None:
        super().__init__()
        self.encoder, self.decoder = (
            nn.LSTM(size, width, 2, batch_first=True) for size in (inputs, width)
        )
        self.horizons, self.head = horizons, nn.Linear(width, 3)

    def forward(self, points: Any) -> Any:
        states, memory = self.encoder(points)
        return self.head(self.decoder(states[:, -1:].expand(-1, self.horizons, -1), memory)[0])


class CnnLstm(Module):  # type: ignore[misc]
    def __init__(self, steps: int, inputs: int, horizons: int, width: int) -> None:
        super().__init__()
        self.filters = nn.Sequential(
            nn.Conv1d(inputs, width, 3, padding=1), nn.ReLU(), nn.MaxPool1d(2)
        )
        self.rest = Lstm(steps // 2, width, horizons, width)

    def forward(self, points: Any) -> Any:
        return self.rest(self.filters(points.transpose(1, 2)).transpose(1, 2))


def _head(width: int, horizons: int) -> Any:
    return nn.Sequential(
        nn.Linear(width, 2 * width),
        nn.ReLU(),
        nn.Linear(2 * width, 3 * horizons),
        nn.Unflatten(1, (horizons, 3)),
    )
