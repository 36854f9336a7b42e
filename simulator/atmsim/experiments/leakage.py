"""Remember what a model was trained on, and refuse to score it on the same traffic.

Simulated traffic is known by its seed. Recorded flights are known by when and where they flew,
since two files may give one flight different names, or two flights the same one.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import polars as pl

from atmsim.datasets.feed import Source
from atmsim.errors import InputError
from atmsim.evaluation.registry import PlugIn
from atmsim.evaluation.selection import Selection
from atmsim.experiments.fingerprints import count_shared_flights, take_fingerprints
from atmsim.experiments.sources import Runs
from atmsim.experiments.split import Split
from atmsim.scenario import Scenario
from atmsim.units import HOUR

TrainingRecord = Mapping[str, Any]
"""What a model keeps about one run that it was trained on."""

_RECORDED = "recorded"


def record_training(
    runs: Runs, feed: Source, selection: Selection, flight_ids: Collection[str]
) -> dict[str, Any]:
    """Describe a run that has been trained on. `flight_ids` are those that gave labels."""
    until_s = selection.labels_until_s
    record: dict[str, Any] = {
        "traffic": _RECORDED if feed.recording else _traffic_key(feed.scenario),
        "run": feed.run,
        "split": selection.drawn_split,
        "until_s": until_s if until_s < math.inf else None,
        "flights": sorted(flight_ids),
        "supplied": sorted(_supplied_flights(feed.scenario, -math.inf, until_s)),
    }
    if runs.dataset:
        flights = feed.read_table("flights").filter(pl.col("flight_id").is_in(record["flights"]))
        record["fingerprints"] = take_fingerprints(runs.dataset, flights)
    return record


def check_unseen(plug_ins: Sequence[PlugIn], test: Split) -> None:
    """Raise InputError if any of the plug-ins was trained on traffic of the test."""
    trained = [plug_in for plug_in in plug_ins if plug_in.trained_on]
    if not trained:
        return
    scenarios = {run: test.runs.scenario_of(run).scenario for run in test.selections}
    for plug_in in trained:
        shared = _shared_run(plug_in.trained_on, test, scenarios)
        shared = shared or _shared_flights(plug_in.trained_on, test)
        if shared:
            raise InputError(
                f"{plug_in.label} was trained on {shared}, so it cannot be scored on them. "
                "Use other traffic, or `atmsim bench` for a dataset's test part"
            )


def _shared_run(
    records: Sequence[TrainingRecord], test: Split, scenarios: Mapping[int, Scenario]
) -> str | None:
    """Say which simulated traffic is on both sides, if any."""
    if test.runs.recording:
        return None
    records_by_key: dict[str, list[TrainingRecord]] = {}
    for record in records:
        records_by_key.setdefault(record["traffic"], []).append(record)
    supplied = {flight for record in records for flight in record.get("supplied", ())}
    for run, selection in test.selections.items():
        key = _traffic_key(scenarios[run])
        if not all(_are_apart(record, selection) for record in records_by_key.get(key, ())):
            return f"the flights of run {run} ({key})"
        again = supplied & _supplied_flights(scenarios[run], selection.from_s, math.inf)
        if again:
            return f"{len(again):,} of these supplied flights"
    return None


def _are_apart(record: TrainingRecord, selection: Selection) -> bool:
    """Whether the training and the test took different parts of one run."""
    if record["split"] and selection.drawn_split:
        return bool(record["split"] != selection.drawn_split)
    return record["until_s"] is not None and selection.from_s >= record["until_s"]


def _shared_flights(records: Sequence[TrainingRecord], test: Split) -> str | None:
    """Say how many flights are on both sides, where either side is recorded."""
    dataset = test.runs.dataset
    comparable = [
        record for record in records if test.runs.recording or record["traffic"] == _RECORDED
    ]
    if not dataset or not comparable or "flights" not in dataset.tables:
        return None
    flights = dataset.scan("flights").collect().partition_by("run", as_dict=True)
    tested = [
        selection.filter_flights(flights[run,])
        for run, selection in test.selections.items()
        if (run,) in flights
    ]
    if not tested:
        return None
    all_tested = pl.concat(tested)
    fingerprints = [record["fingerprints"] for record in comparable if "fingerprints" in record]
    count = count_shared_flights(fingerprints, dataset, all_tested)
    if test.runs.recording:
        count += _count_marked(comparable, all_tested, test.runs.recording.is_dated)
    return f"{count:,} of these flights" if count else None


def _count_marked(records: Sequence[TrainingRecord], flights: pl.DataFrame, is_dated: bool) -> int:
    """Models from atmsim 0.1 know a recorded flight only by a mark: its name and its start."""
    marks = {mark for record in records for mark in record.get("marks", ())}
    if is_dated:
        when = pl.col("start_time").dt.strftime("at %Y-%m-%d %H:%M")
    else:
        when = (pl.col("end_time") - pl.col("start_time")).dt.total_seconds()
    return len(
        marks.intersection(flights.select(pl.format("{} {}", "flight_id", when)).to_series())
    )


def _traffic_key(scenario: Scenario) -> str:
    """Runs with the same key draw the same flights, whatever else differs."""
    if scenario.encounters:
        return f"pairs seed {scenario.seed}"
    centre = scenario.airspace.reference
    return f"{centre.latitude_deg:.2f},{centre.longitude_deg:.2f} seed {scenario.seed}"


def _supplied_flights(scenario: Scenario, from_s: float, until_s: float) -> set[str]:
    """The supplied flights between two Unix times, which every seed flies."""
    end_s = scenario.start.timestamp() + scenario.duration_h * HOUR
    found = set()
    for flight in scenario.demand.flights:
        time_s = flight.time.timestamp()
        if from_s <= time_s < min(until_s, end_s):
            found.add(f"{flight.stream} at {time_s:.0f}")
    return found
