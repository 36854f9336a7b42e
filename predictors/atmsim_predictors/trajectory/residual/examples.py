"""Turn training questions into the network's inputs and targets, as they will be in use."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim_predictors.batches import in_batches
from atmsim_predictors.trajectory.own_frame import Floats, OwnFrame, horizons_s
from atmsim_predictors.trajectory.residual.features import make_inputs
from atmsim_predictors.trajectory.residual.index import Access, Index
from atmsim_predictors.trajectory.residual.memory import last_lesson_s
from atmsim_predictors.trajectory.residual.similar_flights import usual_offsets_m
from atmsim_predictors.trajectory.residual.tracks import START_S, Tracks, name_codes

PLAN_TEXT = ("kind", "wake", "planned_route", "restriction")
PLAN_NUMBERS = ("route_to_go_m", "turn_time_s", "turn_deg")

_LEAST_MEMORY_SHARE = 0.05


class _Handicaps(NamedTuple):
    """The shares of the training questions that lack something, as questions in use may."""

    no_plan: float
    less_memory: float
    no_memory: float


_AT_ONE_AIRPORT = _Handicaps(no_plan=0.1, less_memory=0.25, no_memory=0.02)
# A model of several airports is meant for recorded traffic, at a place that it has never seen.
_AT_SEVERAL_AIRPORTS = _Handicaps(no_plan=0.75, less_memory=0.35, no_memory=0.15)


class Examples(NamedTuple):
    """What the network is trained on."""

    inputs: NDArray[np.float16]
    targets: NDArray[np.float32]
    """Of shape (questions, 3, horizons)."""
    own_count: int
    across_count: int
    tracks: Tracks
    """What the model is to remember. Of several airports, it remembers nothing."""


def batches(questions: Questions) -> Iterator[tuple[NDArray[np.intp], Questions]]:
    """Rows and copies of their questions, few enough at a time to keep the features small."""
    for rows in in_batches(np.arange(len(questions))):
        yield rows, questions.take(rows)


def make_examples(questions: Questions, labels: Floats, earlier: Tracks, seed: int) -> Examples:
    """Each question looks up the `earlier` tracks, and the other flights at its own airport.

    It sees those of its own period, as many as a model remembers. Looking through all of them
    would take time in proportion to the square of the data.
    """
    ahead_s = horizons_s(questions)
    generator = np.random.default_rng(seed)
    handicaps = _AT_SEVERAL_AIRPORTS if questions.has_several_airports else _AT_ONE_AIRPORT
    matrix = np.zeros((0, 0), np.float16)
    for airport_rows, at_airport in questions.by_airport():
        own_tracks = Tracks.of(at_airport, labels[airport_rows])
        for rows, index in _batches_by_period(at_airport, earlier, own_tracks):
            batch = at_airport.take(rows)
            _hide_plans(batch, generator.random(len(rows)) / handicaps.no_plan)
            access = Access(
                flights=name_codes(batch["flight_id"]),
                known_until_s=last_lesson_s(batch),
                counts=np.full(len(rows), len(index.facts)),
                shares=_memory_shares(generator, len(rows), handicaps),
            )
            inputs = make_inputs(batch, OwnFrame.of(batch), index, access)
            batch_matrix = inputs.as_matrix()
            if not len(matrix):
                matrix = np.empty((len(questions), batch_matrix.shape[1]), np.float16)
            matrix[airport_rows[rows]] = batch_matrix

    tracks = Tracks.join([earlier, own_tracks])
    offsets = OwnFrame.of(questions).to_offsets(labels, ahead_s) / usual_offsets_m(ahead_s)
    return Examples(
        inputs=matrix,
        targets=offsets.transpose(0, 2, 1).astype(np.float32),
        own_count=inputs.own.shape[1],
        across_count=inputs.across_count,
        tracks=Tracks.none() if questions.has_several_airports else tracks.last_ones().long_ago(),
    )


def _batches_by_period(
    questions: Questions, earlier: Tracks, own_tracks: Tracks
) -> Iterator[tuple[NDArray[np.intp], Index]]:
    """Some rows of the questions at a time, with the tracks that they may look up."""
    periods = own_tracks.periods()
    starts_s = [period.facts[0, START_S] for period in periods[1:]]
    period_of_row = np.searchsorted(starts_s, questions["time_s"], "right")
    for number, period in enumerate(periods):
        index = Index.of(Tracks.join([earlier, period]))
        for rows in in_batches(np.flatnonzero(period_of_row == number)):
            yield rows, index


def _hide_plans(questions: Questions, draws: Floats) -> None:
    """Where a draw is under 1, take out what recorded traffic lacks."""
    has_no_plan = draws < 1
    for name in PLAN_TEXT:
        questions[name][has_no_plan] = ""
    for values in (*(questions[name] for name in PLAN_NUMBERS), *questions.route.values()):
        values[has_no_plan] = np.nan
    # Some recordings also lack callsigns, and many have only a part of the traffic.
    questions["airline"][draws < 0.2] = ""
    for values in questions.traffic.values():
        values[draws < 0.6] = np.nan


def _memory_shares(generator: Any, size: int, handicaps: _Handicaps) -> Floats:
    draws = generator.random(size)
    shares = np.where(
        draws < handicaps.less_memory, _LEAST_MEMORY_SHARE ** generator.random(size), 1
    )
    return np.where(draws > 1 - handicaps.no_memory, 0.0, shares)
