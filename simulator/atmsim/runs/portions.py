"""Which part of a source's traffic trains, which part tests, and that the two stay apart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from atmsim.datasets.feed import Source
from atmsim.errors import InputError
from atmsim.evaluation.registry import PlugIn
from atmsim.evaluation.splits import TEST, TRAIN, Selection, in_split, split_of_run, started_from
from atmsim.runs.sources import Runs, traffic_key
from atmsim.units import HOUR


@dataclass(frozen=True)
class Portion:
    runs: Runs
    numbers: Sequence[int]
    split: str | None = None
    """Within each run, only the flights or pairs of this split."""
    by_row: bool = False
    from_s: float = -math.inf
    """Only flights that start from this Unix time."""
    until_s: float = math.inf
    """Only labels that mature by this one."""

    def selection(self) -> Selection | None:
        if self.split:
            return in_split(self.split, self.by_row)
        return started_from(self.from_s) if self.from_s > -math.inf else None

    def as_seen(self, feed: Source) -> dict[str, Any]:
        """What a model keeps about a run that it was trained on."""
        until_s = self.until_s if self.until_s < math.inf else None
        return {
            "traffic": traffic_key(feed.scenario),
            "run": feed.run,
            "split": self.split,
            "until_s": until_s,
        }

    def check_unseen(self, plug_ins: Sequence[PlugIn]) -> None:
        if self.by_row:
            return
        tested = {traffic_key(self.runs.scenario_of(run).scenario): run for run in self.numbers}
        for plug_in in plug_ins:
            for seen in plug_in.trained_on:
                is_other_split = (
                    None not in (self.split, seen["split"]) and self.split != seen["split"]
                )
                is_later = seen["until_s"] is not None and self.from_s >= seen["until_s"]
                if seen["traffic"] in tested and not (is_other_split or is_later):
                    raise InputError(
                        f"{plug_in.label} was trained on the flights of run "
                        f"{tested[seen['traffic']]} ({seen['traffic']}), so it cannot be scored on "
                        "them. Use another seed, or `atmsim bench` for a dataset's test part"
                    )


def whole(runs: Runs) -> Portion:
    return Portion(runs, range(len(runs)))


def divided(
    runs: Runs, cut_s: float | None = None, by_row: bool = False
) -> tuple[Portion, Portion]:
    """The training and the test part. Without a cut they are those of the samples' `split`."""
    numbers = range(len(runs))
    if cut_s is not None:
        scenarios = [runs.scenario_of(run).scenario for run in numbers]
        before = [run for run in numbers if scenarios[run].start.timestamp() < cut_s]
        after = [
            run
            for run in numbers
            if scenarios[run].start.timestamp() + scenarios[run].duration_h * HOUR > cut_s
        ]
        if not before or not after:
            raise InputError(
                f"--test-from: leaves nothing to {'test' if before else 'train'} on; the runs "
                f"start from {scenarios[0].start.isoformat()} to {scenarios[-1].start.isoformat()}"
            )
        return Portion(runs, before, until_s=cut_s), Portion(runs, after, from_s=cut_s)
    if by_row or split_of_run(0, len(runs)) is None:
        return Portion(runs, numbers, TRAIN, by_row), Portion(runs, numbers, TEST, by_row)
    train, test = (
        [run for run in numbers if split_of_run(run, len(runs)) == split] for split in (TRAIN, TEST)
    )
    return Portion(runs, train), Portion(runs, test)
