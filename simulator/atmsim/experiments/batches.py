"""Stream the labelled questions of a split as batches of one size."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from atmsim.api import Questions
from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.evaluation.examples import Batch, PendingExamples
from atmsim.evaluation.run_evaluator import RunEvaluator
from atmsim.evaluation.selection import Selection
from atmsim.experiments.sources import Runs
from atmsim.tasks.inputs import Inputs


@dataclass(frozen=True)
class BatchStream:
    """One pass over some runs. It holds no open feed, so it can be sent to another process."""

    runs: Runs
    selections: Sequence[tuple[int, Selection]]
    """The number of each run, and which of its questions are asked, in the order of reading."""
    task: str
    inputs: Inputs
    """With every column listed."""
    batch_size: int
    shuffle_buffer: int = 0
    shuffle_seed: int = 0

    def __iter__(self) -> Iterator[Batch]:
        """A batch stays within one run, so that all of its questions have one `context`."""
        for run, selection in self.selections:
            generator = np.random.default_rng([self.shuffle_seed, run])
            yield from self._in_batches(self._examples(run, selection), generator)

    def _examples(self, run: int, selection: Selection) -> Iterator[Batch]:
        """The questions whose labels mature in each slice of the run."""
        feed = self.runs.feed(run)
        capabilities = SourceCapabilities(feed)
        if self.task in capabilities.skipped:  # The runs of a sweep may differ in their tasks.
            return
        task = capabilities.task(self.task)
        ready: list[Batch] = []
        pending = PendingExamples(lambda *batch: ready.append(batch), task, self.inputs)
        evaluator = RunEvaluator(feed, capabilities, {task: [pending]}, selection, is_live=True)
        for _ in evaluator.work():
            while ready:
                yield ready.pop()

    def _in_batches(
        self, pieces: Iterable[Batch], generator: np.random.Generator
    ) -> Iterator[Batch]:
        """Half of a shuffle buffer is let out at a time, so that rows are copied only rarely."""
        kept_count = self.shuffle_buffer // 2
        capacity = max(self.shuffle_buffer, kept_count + self.batch_size)
        waiting: list[Batch] = []
        count = 0
        for piece in pieces:
            waiting.append(piece)
            count += len(piece[1])
            if count >= capacity:
                leaving_count = (count - kept_count) // self.batch_size * self.batch_size
                yield from self._let_out(waiting, leaving_count, generator)
                count -= leaving_count
        if count:
            yield from self._let_out(waiting, count, generator)

    def _let_out(
        self, waiting: list[Batch], count: int, generator: np.random.Generator
    ) -> Iterator[Batch]:
        """Batches of so many of the waiting rows. The others stay in the list."""
        questions = Questions.join([each for each, _ in waiting])
        labels = np.concatenate([each for _, each in waiting])
        waiting.clear()
        order = np.arange(len(labels))
        if self.shuffle_buffer:
            generator.shuffle(order)
        for first in range(0, count, self.batch_size):
            rows = order[first : first + self.batch_size]
            yield questions.take(rows), labels[rows]
        waiting.append((questions.take(order[count:]), labels[order[count:]]))
