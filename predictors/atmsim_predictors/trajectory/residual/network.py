"""The network of `trajectory.residual`, and its loss.

It attends to the similar flights, and gives a central path, four alternatives, their weights and
spreads, and an ellipse around the central path. Positions are offsets from steady flight, as
multiples of `usual_offsets_m`, with the axes (along, across, up) before the horizons.
"""

from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn import functional

from atmsim_predictors.trajectory.networks import Module
from atmsim_predictors.trajectory.residual.search import SIMILAR_COUNT
from atmsim_predictors.trajectory.residual.similar_flights import feature_counts

PATH_COUNT = 5
_HEADS = 4
_SIMILAR_WIDTH = 48
_SIMILAR_DROPOUT = 0.15
_LOG_SIZE_RANGE = (-6, 3)
_LEAST_LEAD = 0.05  # Of the central path's logit, so that rounding cannot change the likeliest.

# The shares of the loss, beside the central path's horizontal distance.
_VERTICAL_WEIGHT = 0.15
_FINAL_HORIZON_WEIGHT = 4.0
_OTHER_HORIZONS_WEIGHT = 0.2
_LOSERS_WEIGHT = 0.002
_LIKELIHOOD_WEIGHT = 0.02


class Outputs(NamedTuple):
    """The parts of the network's output, which are arrays or tensors."""

    paths: Any
    """Of shape (rows, paths, 3, horizons). The first path is the central one."""
    spreads: Any
    """The same shape: the logarithms of two standard deviations, and an angle from the track."""
    logits: Any
    log_region: Any
    """Of shape (rows, 2, horizons): the logarithms of the ellipse's axes along and across."""

    @classmethod
    def of(cls, outputs: Any, horizons: int) -> "Outputs":
        size = PATH_COUNT * 3 * horizons
        shape = (len(outputs), PATH_COUNT, 3, horizons)
        return cls(
            paths=outputs[:, :size].reshape(shape),
            spreads=outputs[:, size : 2 * size].reshape(shape),
            logits=outputs[:, 2 * size : 2 * size + PATH_COUNT],
            log_region=outputs[:, 2 * size + PATH_COUNT :].reshape(len(outputs), 2, horizons),
        )


def residual_block(width: int) -> Any:
    return nn.Sequential(
        nn.LayerNorm(width),
        nn.Linear(width, width),
        nn.SiLU(),
        nn.Linear(width, width),
    )


class Network(Module):  # type: ignore[misc]
    """From the matrix of `features.Inputs` to a matrix that `Outputs.of` reads.

    A mirror image of a flight is as good as the flight. So half of the rows are mirrored in
    training, and in use the central path is the mean of both views.
    """

    def __init__(self, own_count: int, across_count: int, horizons: int, width: int) -> None:
        super().__init__()
        self.own_count = own_count
        self.horizons = horizons
        self.vector_count, number_count = feature_counts(horizons)
        similar_count = 2 * self.vector_count + number_count

        self.own = nn.Linear(own_count, width)
        self.query = nn.Linear(width, _SIMILAR_WIDTH)
        self.similar = nn.Linear(similar_count, _SIMILAR_WIDTH, bias=False)
        self.compare = nn.Linear(_SIMILAR_WIDTH, _SIMILAR_WIDTH)
        self.attention = nn.Linear(_SIMILAR_WIDTH, _HEADS)
        self.summary = nn.Linear(_HEADS * (_SIMILAR_WIDTH + 5 * horizons + 1), width)
        self.blocks = nn.ModuleList([residual_block(width), residual_block(width)])
        self.norm = nn.LayerNorm(width)
        self.output_sizes = [
            PATH_COUNT * 3 * horizons,  # Offsets.
            2 * horizons,  # Their scale.
            _HEADS * 3 * horizons,  # How far the central path follows each head's flights.
            (PATH_COUNT - 1) * _HEADS,  # The same for the alternatives.
            PATH_COUNT * 3 * horizons,  # Spreads.
            PATH_COUNT - 1,  # Logits.
            2 * horizons,  # The ellipse.
        ]
        self.last = nn.Linear(width, sum(self.output_sizes))
        with torch.no_grad():
            self.last.weight *= 0.1
            self.last.bias.zero_()
            # The alternatives start ahead, behind, to the right and to the left.
            offsets = self.last.bias[: self.output_sizes[0]].view(PATH_COUNT, 3, horizons)
            offsets[1:, :2] = 0.3 * torch.tensor([[1, 0], [-1, 0], [0, 1], [0, -1]])[..., None]

        own_signs = torch.ones(own_count)
        own_signs[:across_count] = -1
        similar_signs = torch.ones(SIMILAR_COUNT, similar_count)
        similar_signs[:, : self.vector_count] = -1
        output_signs = torch.ones(1, PATH_COUNT * (6 * horizons + 1) + 2 * horizons)
        Outputs.of(output_signs, horizons).paths[:, :, 1] = -1
        Outputs.of(output_signs, horizons).spreads[:, :, 2] = -1
        input_signs = torch.cat([own_signs, similar_signs.ravel()])
        self.register_buffer("input_signs", input_signs, persistent=False)
        self.register_buffer("output_signs", output_signs, persistent=False)

    def forward(self, inputs: Any) -> Any:
        inputs = inputs.to(self.input_signs.dtype, copy=True)
        if self.training:
            half = len(inputs) // 2  # The rows of a batch are drawn at random.
            inputs[:half] *= self.input_signs
            outputs = self._outputs(inputs)
            return torch.cat([outputs[:half] * self.output_signs, outputs[half:]])
        outputs = self._outputs(inputs)
        mirrored = self._outputs(inputs * self.input_signs) * self.output_signs
        central = slice(3 * self.horizons)
        outputs[:, central] = (outputs[:, central] + mirrored[:, central]) / 2
        return outputs

    def _outputs(self, inputs: Any) -> Any:
        rows = len(inputs)
        horizons = self.horizons
        hidden = self.own(inputs[:, : self.own_count])
        summary, futures = self._attend(inputs[:, self.own_count :], hidden)
        hidden = hidden + self.summary(summary)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        parts = self.last(self.norm(hidden)).split(self.output_sizes, dim=1)
        offsets, log_scales, gates, other_gates, spreads, logits, log_region = parts

        # A flight at cruise strays by metres and one in a turn by miles, so the scale is learned.
        log_scales = (log_scales.view(rows, 2, horizons) - 0.7).clamp(max=2)
        scales = functional.pad(log_scales, (0, 0, 0, 1)).exp()
        offsets = offsets.view(rows, PATH_COUNT, 3, horizons) * scales[:, None]
        futures = futures.view(rows, _HEADS, 5, horizons)
        gates = gates.view(rows, _HEADS, 3, horizons) + 0.08
        along = (gates[:, :, :2] * futures[:, :, :2]).sum(dim=(1, 2))
        across = (gates[:, :, :2] * futures[:, :, 2:4]).sum(dim=(1, 2))
        up = (gates[:, :, 2] * futures[:, :, 4]).sum(dim=1)
        central = offsets[:, 0] + torch.stack([along, across, up], dim=1)

        followed = futures[:, :, ::2].flatten(2)
        followed = other_gates.view(rows, PATH_COUNT - 1, _HEADS) @ followed
        others = offsets[:, 1:].flatten(2) + followed + central.detach().flatten(1)[:, None]
        # The central path is the best single guess, so it always has the greatest weight.
        logits = functional.pad(-functional.softplus(logits) - _LEAST_LEAD, (1, 0))
        return torch.cat(
            [central.flatten(1), others.flatten(1), spreads, logits, log_region], dim=1
        )

    def _attend(self, similar: Any, hidden: Any) -> tuple[Any, Any]:
        """What the heads make of the similar flights, and each head's mean of their futures.

        The futures are two along the track, two across it, and one in height.
        """
        similar = similar.reshape(len(similar), SIMILAR_COUNT, self.similar.in_features)
        is_there = similar[..., -1]
        if self.training:
            is_there = is_there * (torch.rand_like(is_there) > _SIMILAR_DROPOUT)
        query = self.query(functional.silu(hidden))
        states = functional.silu(self.similar(similar) + query[:, None])
        states = functional.silu(self.compare(states))
        scores = 2 * self.attention(states).transpose(1, 2) + 30 * (is_there[:, None] - 1)
        # One more choice, with a score of 0, is to trust none of them.
        shares, distrust = functional.pad(scores, (0, 1)).softmax(dim=-1).split(SIMILAR_COUNT, -1)

        across, along, numbers = similar.tensor_split(
            [self.vector_count, 2 * self.vector_count], -1
        )
        both = 2 * self.horizons
        futures = [along[..., :both], across[..., :both], numbers[..., : self.horizons]]
        futures = shares @ torch.cat(futures, dim=-1)
        return torch.cat([shares @ states, futures, distrust], dim=-1).flatten(1), futures


def log_sizes(outputs: Any) -> Any:
    """The logarithms of spreads or of axes, within the range that is answered with."""
    return outputs.clip(*_LOG_SIZE_RANGE)


class Loss:
    """The central path's distance, the nearest alternative's, and a little of the likelihoods.

    Args:
        sizes: The targets' mean horizontal size at each horizon, so that all horizons count alike.
        final: The horizon at which the nearest path is chosen.
    """

    def __init__(self, sizes: Any, final: int) -> None:
        self._sizes = torch.tensor(sizes, dtype=torch.float32)
        self._final = final
        self._weights = torch.full_like(self._sizes, _OTHER_HORIZONS_WEIGHT)
        self._weights[final] = _FINAL_HORIZON_WEIGHT

    def __call__(self, outputs: Any, targets: Any) -> Any:
        """`targets` has the shape (rows, 3, horizons), and NaN where there is no label."""
        parts = Outputs.of(outputs, targets.shape[-1])
        is_known = ~targets.isnan()
        errors = (parts.paths - targets.nan_to_num()[:, None]) * is_known[:, None]
        along, across, up = errors.unbind(dim=2)
        horizontal = torch.sqrt(along.square() + across.square() + 1e-6)
        horizontal = horizontal / self._sizes.to(targets.device)
        distances = horizontal + _VERTICAL_WEIGHT * up.abs()

        winners = functional.one_hot(horizontal[..., self._final].argmin(dim=1), PATH_COUNT)
        alternatives = distances[:, 1:] @ self._weights.to(targets.device)
        total = distances[:, 0].sum() + (alternatives * (winners[:, 1:] + _LOSERS_WEIGHT)).sum()
        misfit = _misfit(parts, along.detach(), across.detach()) * is_known[:, 0]
        return (total + _LIKELIHOOD_WEIGHT * misfit.sum()) / is_known[:, 0].sum()


def _misfit(parts: Outputs, along: Any, across: Any) -> Any:
    """For each row and horizon, the negative log-likelihoods of the mixture and of the ellipse."""
    log_first, log_second, angle = parts.spreads.unbind(dim=2)
    log_first = log_sizes(log_first)
    log_second = log_sizes(log_second)
    cosine = angle.cos()
    sine = angle.sin()
    first = (along * cosine + across * sine) / log_first.exp()
    second = (across * cosine - along * sine) / log_second.exp()
    # Beyond about ten standard deviations, one stray flight would swamp its batch.
    squares = 100 * torch.log1p((first.square() + second.square()) / 100)
    log_densities = (
        parts.logits.log_softmax(dim=1)[..., None] - log_first - log_second - squares / 2
    )

    log_along, log_across = log_sizes(parts.log_region).unbind(dim=1)
    radii = (along[:, 0] / log_along.exp()).square() + (across[:, 0] / log_across.exp()).square()
    return torch.sqrt(radii + 1e-6) + log_along + log_across - log_densities.logsumexp(dim=1)
