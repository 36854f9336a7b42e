"""Which questions of a source train, and which test."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property

import polars as pl

from atmsim.datasets.feed import Source
from atmsim.datasets.splits import (
    DRAW_RANGES,
    GAP_S,
    TEST,
    TRAIN,
    VALIDATION,
    Division,
    TimeCuts,
    divide_by_run,
    find_time_cuts,
)
from atmsim.datasets.tables import unix_seconds
from atmsim.errors import InputError
from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.evaluation.selection import (
    NamedFlights,
    RandomPairs,
    RandomRows,
    Selection,
    StretchOfEachFlight,
)
from atmsim.experiments.sources import Runs

_DRAWN_BY_FLIGHT = (
    "The `split` column of this dataset's samples puts the same traffic on both sides, so it was "
    "not used. A model that was trained on that column elsewhere has seen these test flights."
)


@dataclass(frozen=True)
class Split:
    """A part of a source's traffic: some of its runs, and which questions are asked in each."""

    runs: Runs
    selections: Mapping[int, Selection]
    """By the run's number."""
    caveats: tuple[str, ...] = ()
    """Whole sentences about what limits a score on it."""
    _unread_feeds: dict[int, Source] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def capabilities(self) -> SourceCapabilities:
        """The tasks and columns that its source can give."""
        first = next(iter(self.selections), 0)
        self._unread_feeds[first] = self.runs.feed(first)
        return SourceCapabilities(self._unread_feeds[first])

    def open_feed(self, run: int) -> Source:
        """The run's traffic. The feed that `capabilities` looked at is not set up a second time."""
        return self._unread_feeds.pop(run, None) or self.runs.feed(run)


def all_of(runs: Runs) -> Split:
    """Every question of every run."""
    return Split(runs, dict.fromkeys(range(len(runs)), Selection()))


def check_has_training_data(training: Split) -> None:
    """Raise InputError if the split that is to train is empty."""
    if not training.selections:
        raise InputError(
            f"{training.runs.loaded.document.origin}: is too short to train on, because no "
            "flight ends well before its test begins. Use more traffic, or --test-from"
        )


def divide_without_flights(runs: Runs) -> Division | None:
    """The division by run or by pair. None where it has to be by time."""
    if runs.loaded.scenario.demand.flights:  # Every run has the same supplied flights.
        return None
    division = divide_by_run(runs.days)
    if division is None and runs.loaded.scenario.encounters:
        return Division(by="pair")
    return division


def stored_split(runs: Runs, name: str) -> Split:
    """The `train`, `validation` or `test` split of a dataset."""
    division = division_of(runs)
    numbers = range(len(runs))
    selections: Mapping[int, Selection]
    if division.cuts:
        selections = _select_by_time(runs, division.cuts, name)
    elif division.by == "pair":
        selections = {run: RandomPairs(name, *DRAW_RANGES[name], runs.days[run]) for run in numbers}
    else:
        selections = {run: Selection() for run in numbers if division.runs[run] == name}
    if not selections and name != TRAIN:
        raise InputError(f"{runs.loaded.document.origin}: is too short to have a {name} split")
    return Split(runs, selections, tuple(division.caveats))


def split_at_time(runs: Runs, cut_s: float, tested: str = TEST) -> tuple[Split, Split]:
    """Train on the labels released by a Unix time, and test on the flights that start from it.

    To validate, the last flights before that time are tested, and the earlier ones train.
    """
    scenarios = [runs.scenario_of(run).scenario for run in range(len(runs))]
    cut = datetime.fromtimestamp(cut_s, UTC)
    ends = [each.start + timedelta(hours=each.duration_h) for each in scenarios]
    before = [run for run, each in enumerate(scenarios) if each.start < cut]
    after = [run for run, end in enumerate(ends) if end > cut]
    if not before or not after:
        raise InputError(
            f"--test-from: leaves nothing to {'test' if before else 'train'} on; the traffic "
            f"runs from {scenarios[0].start.isoformat()} to {ends[-1].isoformat()}"
        )
    if tested == TEST:
        training = Split(runs, dict.fromkeys(before, Selection(until_s=cut_s)))
        return training, Split(runs, dict.fromkeys(after, Selection(from_s=cut_s)))
    earlier = _stored_flights(runs).filter(pl.col("start_time") < cut)
    cuts = find_time_cuts(earlier, _gap_s(runs), test_from=cut)
    validation = _select_by_time(runs, cuts, VALIDATION)
    if not validation:
        raise InputError("--test-from: leaves too few flights before it for a validation split")
    return Split(runs, _select_by_time(runs, cuts, TRAIN)), Split(runs, validation)


def split_rows_at_random(runs: Runs, test_share: float) -> tuple[Split, Split]:
    """The same flights on both sides. It leaks, and is only for repeating a paper's protocol."""
    numbers = range(len(runs))
    training = dict.fromkeys(numbers, RandomRows(0, 1 - test_share))
    test = dict.fromkeys(numbers, RandomRows(1 - test_share, 1))
    return Split(runs, training), Split(runs, test)


def split_each_flight(runs: Runs, test_share: float) -> tuple[Split, Split]:
    """Each flight's beginning trains, and its end tests. It leaks, as a split of rows does."""
    training = {}
    test = {}
    for run in range(len(runs)):
        flights = finished_flights(runs, run)
        first_s = unix_seconds(flights["takeoff_time"].fill_null(flights["start_time"]))
        last_s = unix_seconds(flights["landing_time"].fill_null(flights["end_time"]))
        # A trajectory question has a label only if the flight lasts beyond its first horizon.
        last_s -= runs.loaded.scenario.tasks.trajectory.horizons_s[0]
        cuts_s = dict(
            zip(flights["flight_id"], last_s - test_share * (last_s - first_s), strict=True)
        )
        training[run] = StretchOfEachFlight(cuts_s, is_after=False)
        test[run] = StretchOfEachFlight(cuts_s, is_after=True)
    return Split(runs, training), Split(runs, test)


def finished_flights(runs: Runs, run: int) -> pl.DataFrame:
    """A run's `flights` table. A scenario's run is flown for it, without questions or reports."""
    feed = runs.feed(run)
    if not runs.dataset:
        for _ in feed.slices([], with_flights=False, is_live=False):
            pass
    return feed.read_table("flights")


def division_of(runs: Runs) -> Division:
    """The division by which a dataset's samples are marked, or else the one that suits it."""
    assert runs.dataset
    recording = runs.recording
    if recording:
        cuts = TimeCuts(
            validation_from=recording.validation_from,
            test_from=recording.test_from,
            gap_s=_gap_s(runs),
        )
        return Division(by="time", cuts=cuts)
    stored = runs.dataset.division
    if stored and stored.by != "nothing":
        return stored
    division = divide_without_flights(runs)
    if division:
        return division
    has_samples = any(table.startswith("samples/") for table in runs.dataset.tables)
    caveats = [_DRAWN_BY_FLIGHT] if has_samples and not stored else []
    return Division(by="time", cuts=find_time_cuts(_stored_flights(runs)), caveats=caveats)


def _select_by_time(runs: Runs, cuts: TimeCuts, name: str) -> dict[int, Selection]:
    """For each run that has flights in the split."""
    flights = _stored_flights(runs).filter(cuts.split_of_flights() == name)
    selections: dict[int, Selection] = {}
    for (run,), own in flights.partition_by("run", as_dict=True).items():
        if name == TEST:
            selections[run] = Selection(from_s=cuts.test_from.timestamp())
        else:
            selections[run] = NamedFlights(own)
    return dict(sorted(selections.items()))


def _stored_flights(runs: Runs) -> pl.DataFrame:
    assert runs.dataset
    return (
        runs.dataset.scan("flights").select("run", "flight_id", "start_time", "end_time").collect()
    )


def _gap_s(runs: Runs) -> float:
    """Flights without a date have been laid end to end, and have nothing to do with each other."""
    return 0 if runs.recording and not runs.recording.is_dated else GAP_S
