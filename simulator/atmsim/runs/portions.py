"""Which part of a source's traffic trains, which part tests, and that the two stay apart."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

import polars as pl

from atmsim.datasets.feed import Source
from atmsim.errors import InputError
from atmsim.evaluation.folds import MOST_FOLDS
from atmsim.evaluation.registry import PlugIn
from atmsim.evaluation.splits import TEST, TRAIN, Selection, split_of_run
from atmsim.runs.sources import Runs, traffic_key
from atmsim.units import HOUR

_RECORDED = "recorded"


@dataclass(frozen=True)
class Portion:
    runs: Runs
    numbers: Sequence[int]
    split: str | None = None
    """Within each run, only the flights or pairs of this split."""
    row_share: float = 0
    from_s: float = -math.inf
    """Only flights that start from this Unix time."""
    until_s: float = math.inf
    """Only labels that mature by this one."""

    def selection(self) -> Selection:
        return Selection(self.split, self.row_share, self.from_s)

    def as_seen(self, feed: Source, flights: list[str]) -> dict[str, Any]:
        """What a model keeps about a run that it was trained on."""
        seen = {
            "traffic": _RECORDED if feed.recording else traffic_key(feed.scenario),
            "run": feed.run,
            "split": self.split,
            "until_s": self.until_s if self.until_s < math.inf else None,
            "flights": flights,
        }
        if feed.recording:
            seen["marks"] = _marks(feed, pl.col("flight_id").is_in(flights))
        return seen

    def check_unseen(self, plug_ins: Sequence[PlugIn]) -> None:
        for plug_in in () if self.row_share else plug_ins:
            for seen in plug_in.trained_on:
                if (
                    shared := self._shared_flights(seen)
                    if self.runs.recording
                    else self._shared_run(seen)
                ):
                    raise InputError(
                        f"{plug_in.label} was trained on {shared}, so it cannot be scored on them. "
                        "Use other traffic, or `atmsim bench` for a dataset's test part"
                    )

    def _shared_run(self, seen: Mapping[str, Any]) -> str | None:
        is_other_split = None not in (self.split, seen["split"]) and self.split != seen["split"]
        is_later = seen["until_s"] is not None and self.from_s >= seen["until_s"]
        run = self._traffic_keys.get(seen["traffic"])
        if run is None or is_other_split or is_later:
            return None
        return f"the flights of run {run} ({seen['traffic']})"

    @cached_property
    def _traffic_keys(self) -> dict[str, int]:
        return {traffic_key(self.runs.scenario_of(run).scenario): run for run in self.numbers}

    def _shared_flights(self, seen: Mapping[str, Any]) -> str | None:
        """Recorded flights are known again in any import that has them."""
        is_tested = pl.col("start_time").dt.epoch("ms") / 1000 >= self.from_s
        shared = sorted({*seen.get("marks", ())} & {*_marks(self.runs.feed(0), is_tested)})
        return f"{len(shared):,} of these flights ({shared[0]})" if shared else None


def _marks(feed: Source, which: pl.Expr) -> list[str]:
    """Names alone would not do: two logs may both number their flights from 1."""
    assert feed.recording
    lasted_s = (pl.col("end_time") - pl.col("start_time")).dt.total_seconds()
    started = pl.col("start_time").dt.strftime("at %Y-%m-%d %H:%M")
    mark = pl.format("{} {}", "flight_id", started if feed.recording.is_dated else lasted_s)
    return feed.whole("flights").filter(which).select(mark).to_series().to_list()


def whole(runs: Runs) -> Portion:
    return Portion(runs, range(len(runs)))


def divided(
    runs: Runs, cut_s: float | None = None, row_share: float = 0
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
            end = scenarios[-1].start + timedelta(hours=scenarios[-1].duration_h)
            raise InputError(
                f"--test-from: leaves nothing to {'test' if before else 'train'} on; the traffic "
                f"runs from {scenarios[0].start.isoformat()} to {end.isoformat()}"
            )
        return Portion(runs, before, until_s=cut_s), Portion(runs, after, from_s=cut_s)
    if (recording := runs.recording) and not row_share:
        until_s, from_s = recording.validation_from.timestamp(), recording.test_from.timestamp()
        return Portion(runs, numbers, until_s=until_s), Portion(runs, numbers, from_s=from_s)
    if row_share or split_of_run(0, len(runs)) is None:
        return Portion(runs, numbers, TRAIN, row_share), Portion(runs, numbers, TEST, row_share)
    train, test = (
        [run for run in numbers if split_of_run(run, len(runs)) == split] for split in (TRAIN, TEST)
    )
    return Portion(runs, train), Portion(runs, test)


def each_flight(runs: Runs) -> tuple[Portion, Portion]:
    """All of it both trains and tests, because the plug-ins are to be split into folds."""
    if not runs.dataset or len(runs) > 1:
        raise InputError("--leave-one-flight-out needs a dataset of one run, such as an import")
    if not 2 <= (flights := len(runs.feed(0).whole("flights"))) <= MOST_FOLDS:
        raise InputError(
            f"--leave-one-flight-out trains once for each flight, and takes 2 to {MOST_FOLDS}; "
            f"this dataset has {flights:,}. Leave the option out, or use --test-from"
        )
    return whole(runs), whole(runs)
