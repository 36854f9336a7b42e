"""The scenario `airports`, whose runs each draw an airport."""

import json
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import atmsim
from atmsim import InputError
from atmsim.experiments.sources import open_source

SHORT_TRAINING = {"training.runs": 3, "training.duration_h": 1}


def drawn(count, changes=None):
    runs = open_source("airports", changes or {}, count)
    return [runs.scenario_of(run).scenario for run in range(count)]


def generate(out, **options):
    return atmsim.generate(
        "airports", out=out, **{"runs": 5, "duration": "40min", "jobs": 1} | options
    )


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("airports"))


def test_airports_differ_in_every_way_and_follow_the_seed():
    scenarios = drawn(30)
    assert len({each.airspace.reference for each in scenarios}) == 30
    assert len({each.description.partition(": ")[2] for each in scenarios}) >= 4
    assert {each.airspace.level_system for each in scenarios} == {"feet", "metric"}
    assert {0, 1} < {each.control.vectoring.share for each in scenarios}
    assert max(each.airspace.ground_m() for each in scenarios) > 1000
    assert all(6 <= each.start.hour <= 19 for each in scenarios)
    assert drawn(1) == scenarios[:1] != drawn(1, {"seed": 2})


@pytest.mark.parametrize(
    "ranges",
    [{}, {"elevation_m": [4300, 4300], "latitude_deg": [75, 75], "whole_flight_nm": [140, 140]}],
)
def test_every_drawn_airport_can_be_flown_without_missing_a_fix(caplog, ranges):
    runs = open_source(
        "airports", {f"random_airport.{key}": value for key, value in ranges.items()}, 25
    )
    for run in range(len(runs)):
        runs.feed(run)  # It tries each route with its most demanding flight.
    assert not caplog.records


def test_a_dataset_has_arrivals_departures_and_whole_flights(dataset):
    flights = pl.read_parquet(dataset.folder / "flights")
    kinds = flights.select(pl.col("takeoff_time", "landing_time").is_not_null()).unique().rows()
    assert set(kinds) == {(False, True), (True, False), (True, True)}
    assert dataset.manifest["traffic"]["controlled_separation_losses"] == 0


def test_a_value_that_is_set_holds_everywhere_and_leaves_the_rest_as_drawn():
    changes = {
        "control.spacing_s": 120,
        "demand.flows.arrivals.per_hour": 7,
        "demand.flows.departures": None,
    }
    for plain, changed in zip(drawn(3), drawn(3, changes), strict=True):
        assert changed.control == plain.control.model_copy(update={"spacing_s": 120})
        assert changed.demand.flows["arrivals"].per_hour == [7]
        assert "departures" not in changed.demand.flows
        assert changed.airspace == plain.airspace


def test_a_sweep_flies_each_airport_under_each_value():
    folder = generate(
        "swept",
        runs=2,
        duration="10min",
        sweep={"control.vectoring.share": [0, 1]},
        tables="flights",
    ).folder
    strict, free = (json.loads(file.read_bytes()) for file in sorted(folder.glob("scenarios/*")))
    assert strict["airspace"] == free["airspace"]
    assert [each["control"]["vectoring"]["share"] for each in (strict, free)] == [0, 1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"control.spaceing_s": 90}, "option control.spaceing_s=90.*spacing_s"),
        ({"random_airport.load": [0.9, 0.2]}, "lowest value first"),
        ({"demand.table": "mine.csv"}, "at an airport that is drawn"),
    ],
)
def test_bad_values_are_refused_before_anything_is_written(changes, message):
    with pytest.raises(InputError, match=message):
        generate("out", overrides=changes)
    assert not Path("out").exists()


def test_a_runs_stored_scenario_flies_the_same_traffic(dataset, fly):
    again = fly(dataset.folder / "scenarios/run-00003.json", tables="tracks").folder
    stored = pl.read_parquet(dataset.folder / "tracks").filter(run=3)
    assert_frame_equal(
        *(rows.drop("run", "flight_id") for rows in (stored, pl.read_parquet(again / "tracks")))
    )


def test_a_replay_uses_the_stored_frames_and_never_draws(dataset, monkeypatch):
    monkeypatch.delattr("atmsim.experiments.sources.draw_airport")
    result = atmsim.run(dataset.folder, predictors="trajectory.constant-velocity", out="replay")
    answers = pl.read_parquet("replay/answers").filter(horizon_s=30).drop_nulls("label_latitude")
    errors = answers.group_by("run").agg(
        (pl.col("answer_latitude") - pl.col("label_latitude")).abs().median()
    )
    assert len(errors) == 5
    assert errors["answer_latitude"].max() < 0.002  # About 200 m.
    assert "Each run is at another airport" in (result.folder / "report.html").read_text(
        encoding="utf-8"
    )


def test_models_train_on_some_airports_and_are_tested_on_others(dataset, fly):
    result = atmsim.bench(dataset.folder, predictors="approach.median", out="scores", report=False)
    assert [run["run"] for run in result.manifest["runs"]] == [4]
    assert result.records[0]["answered"] > 0
    for _ in range(2):
        result = fly(
            "airports",
            SHORT_TRAINING,
            predictors="approach.median",
            duration="20min",
            tables="none",
        )
    assert result.scores_json["notes"] == ["Cached models were used for approach.median."]


def test_a_stopped_job_resumes_and_an_overwritten_one_leaves_no_old_airport():
    def stop(stage, share, scores):
        if stage == "Generating" and share > 0.5:
            raise KeyboardInterrupt

    options = {"runs": 3, "duration": "10min", "tables": "flights"}
    with pytest.raises(KeyboardInterrupt):
        generate("out", progress=stop, **options)
    assert (
        generate("out", **options).manifest["hashes"]
        == generate("whole", **options).manifest["hashes"]
    )
    generate("out", overwrite=True, **options | {"runs": 1})
    assert [file.name for file in Path("out/scenarios").iterdir()] == ["run-00000.json"]


def test_what_needs_one_airport_is_refused(dataset):
    with pytest.raises(InputError, match="drew an airport of its own"):
        atmsim.calibrate(dataset.folder, out="twin.yaml")
    with pytest.raises(InputError, match="draws many"):
        atmsim.run("airports", demand=dataset.folder)
