"""What trains is never what tests: seeds, splits, sweeps, and flights under other names."""

import json
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import atmsim
from atmsim import InputError
from atmsim.datasets.splits import GAP_S, find_time_cuts

NOON = {"start": "2019-03-01T11:00+08:00"}
SPLITS = ("train", "validation", "test")
QUICK = {"jobs": 1, "overrides": NOON, "tables": "flights,weather,samples/approach"}
MARCH = datetime(2024, 3, 1, tzinfo=UTC)


class Mean:
    """Notes what it is trained on and asked about, and answers the mean label."""

    stateless = True

    def __init__(self, task="approach"):
        self.task = task
        self.trained_on = []
        self.asked = []

    def fit(self, questions, labels):
        self.trained_on = list(zip(questions["flight_id"], questions["time_s"], strict=True))
        self.context = questions.context
        self.answer = labels[0] if self.task == "phase" else labels.mean(axis=0)

    def predict(self, questions):
        self.asked += zip(questions["flight_id"], questions["time_s"], strict=True)
        return np.array([self.answer] * len(questions))


def flights_by_split(dataset):
    splits = dataset.table("samples/approach").select("flight_id", "split").unique()
    assert splits["flight_id"].is_unique().all()
    return dataset.flights.join(splits, on="flight_id")


def test_no_default_test_or_validation_day_is_in_a_generated_dataset():
    short = {"duration": "1h", "overrides": NOON}
    dataset = atmsim.generate("eastflow", out="five", runs=5, duration="1h", **QUICK)
    flown = [
        atmsim.bench("eastflow", predictors="approach.nominal", runs=5, split=split, **short)
        for split in ("test", "validation")
    ]
    day = atmsim.run("eastflow", predictors="none", report=False, **short)
    assert day.manifest["seeds"] == flown[0].manifest["seeds"][:1]
    assert len({seed for each in (dataset, *flown) for seed in each.manifest["seeds"]}) == 15
    arrivals = [each.flights.drop_nulls("entry_time") for each in (dataset, *flown)]
    assert pl.concat(arrivals).select("entry_time", "callsign").is_unique().all()
    assert not {*day.table("weather")["qnh"]} & {*dataset.table("weather")["qnh"]}
    assert set(day.table("samples/approach")["split"]) == {"test"}
    assert "validation split" in flown[1].scores_json["notes"][-1]


@pytest.mark.parametrize(("runs", "duration"), [(1, "10h"), (4, "3h")])
def test_with_few_runs_the_splits_follow_one_another_with_a_gap(runs, duration):
    dataset = atmsim.generate("eastflow", out="few", runs=runs, duration=duration, **QUICK)
    flights = flights_by_split(dataset)
    parts = [flights.filter(split=name) for name in SPLITS]
    for earlier, later in pairwise(parts):
        assert later["start_time"].min() - earlier["end_time"].max() >= timedelta(seconds=GAP_S)
    assert [len(part) / len(flights) for part in parts] == pytest.approx(
        [0.62, 0.15, 0.15], abs=0.1
    )
    assert "by time" in Path("few/README.md").read_text(encoding="utf-8")


def test_a_pair_never_has_flights_of_two_splits():
    dataset = atmsim.generate("freeflight", out="out", duration="5h", tables="samples/conflict")
    samples = dataset.table("samples/conflict").filter(pl.col("split") != "gap")
    flights = samples.unpivot(["flight_id", "other_flight_id"], index="split")
    assert set(samples["split"]) == set(SPLITS)
    assert flights.group_by("value").agg(pl.col("split").n_unique())["split"].max() == 1


@settings(deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 20_000), st.integers(1, 4000)), min_size=1, max_size=60))
def test_flights_of_two_splits_are_never_in_the_air_together(spans_s):
    rows = [(MARCH + timedelta(0, start), MARCH + timedelta(0, start + n)) for start, n in spans_s]
    flights = pl.DataFrame(rows, ["start_time", "end_time"], orient="row")
    flights = flights.with_columns(split=find_time_cuts(flights).split_of_flights())
    parts = [flights.filter(split=name) for name in SPLITS]
    assert len(parts[2]) >= 0.15 * len(flights)
    for earlier, later in pairwise(part for part in parts if len(part)):
        assert (later["start_time"].min() - earlier["end_time"].max()).total_seconds() >= GAP_S


@pytest.mark.parametrize("runs", [2, 5, 6, 7])
def test_swept_values_share_their_days_and_are_all_in_every_split(runs):
    varied = {"sweep": {"runway_use.preference": ["east", "west"]}, "draw": {"demand.scale": (1, 1.2)}}  # fmt: skip
    duration = "8h" if runs == 2 else "3h"
    dataset = atmsim.generate(
        "eastflow", out="out", runs=runs, duration=duration, **varied, **QUICK
    )
    one, other = dataset.manifest["runs"][-2:]
    assert (one["seed"], one["start"]) == (other["seed"], other["start"])
    assert one["values"]["demand.scale"] == other["values"]["demand.scale"]
    flights = flights_by_split(dataset).filter(pl.col("split") != "gap")
    for name in SPLITS:
        assert set(flights.filter(split=name)["runway"]) == {"07", "25"}
    siblings = flights.group_by(pl.col("start_time").dt.date(), "callsign")
    assert siblings.len()["len"].max() == 2
    assert siblings.agg(pl.col("split").n_unique())["split"].max() == 1
    assert dataset.manifest["split"]["caveats"] == []


def test_a_swept_pair_stays_in_one_split():
    dataset = atmsim.generate(
        "encounters-straight",
        out="out",
        jobs=1,
        overrides={"encounters.pairs": 400, "encounters.paths": 0},
        sweep={"encounters.sigma.along_nm_per_sqrt_min": [0.1, 0.3]},
    )
    samples = dataset.table("samples/conflict")
    one, other = (samples.filter(run=run).sort("flight_id")["split"] for run in (0, 1))
    assert one.equals(other)
    assert (one == "train").mean() == pytest.approx(0.7, abs=0.06)
    mean = Mean("conflict")
    atmsim.bench("out", predictors=mean, report=False)
    assert {name for name, _ in mean.asked} == set(samples.filter(split="test")["flight_id"])


def test_what_the_splits_lack_is_said_with_the_data(command):
    sweep = ["--sweep", "demand.scale=0,1", "--set", f"start={NOON['start']}", "--jobs", "1"]
    done = command("generate", "eastflow", "--out", "out", "--duration", "1h", *sweep)
    for text in (done.stdout, Path("out/README.md").read_text(encoding="utf-8")):
        assert "too little traffic for a validation split" in text
        assert "The test split has no flight with demand" in text
    with pytest.raises(InputError, match="too short to have a validation split"):
        atmsim.bench("out", predictors="approach.nominal", split="validation")


def test_supplied_flights_are_split_by_time_and_known_again(fly):
    times = [
        f"2019-03-01T{minute // 60:02}:{minute % 60:02}+08:00" for minute in range(10, 600, 10)
    ]
    timetable = {
        "demand.scale": 0,
        "demand.flights": [{"time": t, "stream": "west"} for t in times],
    }
    dataset = atmsim.generate("eastflow", out="out", runs=5, jobs=1, overrides=timetable)
    flights = flights_by_split(dataset)
    assert flights.filter(split="train")["end_time"].max() < flights.filter(split="test")["start_time"].min()  # fmt: skip
    assert "supplied flights are the same" in dataset.manifest["split"]["caveats"][0]
    model = str(atmsim.train("approach.median", "out", out="model"))
    assert atmsim.bench("out", predictors=model, report=False).records[0]["answered"]
    with pytest.raises(InputError, match="of these supplied flights"):
        fly("eastflow", timetable, predictors=model)


def arrival_log(count, seed=0, rounded_s=1):
    """A busy airport, at which two flights may well share their minutes of entry and landing."""
    random = np.random.default_rng(seed)
    entry_s = np.cumsum(random.exponential(80, count))
    landing_s = entry_s + random.uniform(700, 1300, count)
    bearing = random.uniform(0, 2 * np.pi, count)

    def times(seconds):
        return [MARCH + timedelta(0, rounded_s * round(each / rounded_s)) for each in seconds]

    return pl.DataFrame(
        {
            "flight_id": [f"F{number}" for number in range(count)],
            "entry_time": times(entry_s),
            "landing_time": times(landing_s),
            "entry_latitude": 51.47 + 0.667 * np.cos(bearing),
            "entry_longitude": -0.46 + 1.07 * np.sin(bearing),
        }
    )


@pytest.mark.parametrize(
    "disguise",
    [
        lambda log: log.drop("flight_id"),
        lambda log: log.drop("flight_id", "entry_latitude", "entry_longitude"),
        lambda log: log.with_columns(pl.col("flight_id").reverse(), pl.col("^.*_time$").dt.round("1m")),
        lambda log: log.with_columns(pl.col("^.*_time$") - pl.duration(hours=1)),
        lambda log: log.with_columns(pl.col("entry_time") + pl.duration(minutes=4)),
        lambda log: pl.concat([log.tail(2), arrival_log(500, seed=1)]).drop("flight_id"),
    ],
)  # fmt: skip
def test_a_logged_flight_is_known_by_when_and_where_it_flew(load, disguise):
    log = arrival_log(500)
    one, other = (load(each, airport="EGLL").folder for each in (log, disguise(log)))
    mean = Mean()
    with pytest.raises(InputError, match=r"was trained on [\d,]+ of these flights"):
        atmsim.bench(one, test=other, predictors=mean)
    assert not mean.trained_on  # It is refused before the wait for training.


@pytest.mark.parametrize("rounded_s", [1, 60])
def test_other_flights_of_the_same_hours_and_names_are_not_refused(load, rounded_s):
    log = arrival_log(6000, rounded_s=rounded_s).sample(fraction=1, shuffle=True, seed=0)
    names = pl.format("F{}", pl.int_range(pl.len())).alias("flight_id")
    halves = [half.with_columns(names) for half in (log.head(3000), log.tail(3000))]
    if rounded_s == 60:
        halves = [half.drop("^entry_l.*$") for half in halves]
    one, other = (load(half, airport="EGLL").folder for half in halves)
    result = atmsim.bench(one, test=other, predictors=Mean(), report=False)
    assert result.records[0]["answered"]
    assert "cover the same hours" in result.scores_json["notes"][0]


def test_a_simulated_dataset_is_known_again_in_its_own_import(load):
    days = atmsim.generate("eastflow", out="days", duration="2h", jobs=1, overrides=NOON)
    imported = load(days.folder / "tracks", airport="ZSNJ").folder
    with pytest.raises(InputError, match="of these flights"):
        atmsim.bench(days.folder, test=imported, predictors=Mean())


def test_a_saved_model_meets_the_baseline_of_one_that_is_trained_on_the_spot(load):
    log = load(arrival_log(500), airport="EGLL").folder
    # Its folder has the name of the baseline, which must not push either off the leaderboard.
    saved = atmsim.train("approach.ridge", log, out="approach.median")
    boards = [
        atmsim.bench(log, predictors=each, report=False).leaderboard
        for each in ("approach.ridge", saved)
    ]
    assert boards[0].height == 2
    assert boards[0]["value"].to_list() == boards[1]["value"].to_list()
    assert set(boards[1]["predictor"]) == {"approach.median", "approach.median (built in)"}


def test_options_that_contradict_each_other_or_a_log_are_refused(load):
    with pytest.raises(InputError, match="--seed and --set seed differ"):
        atmsim.run("eastflow", seed=3, overrides={"seed": 4})
    with pytest.raises(InputError, match="also swept or drawn"):
        atmsim.generate(
            "eastflow", out="out", overrides={"demand.scale": 2}, draw={"demand.scale": (1, 2)}
        )
    log = load(arrival_log(50), airport="EGLL").folder
    with pytest.raises(InputError, match="asked only at entry"):
        atmsim.bench(log, predictors=Mean(), overrides={"tasks.approach.period_s": 10})


def test_a_track_is_known_again_when_it_is_renamed_cut_and_thinned(fly, load):
    tracks = fly("freeflight", {"free_flight.present": 20}, duration="10min").tracks.drop("run")
    is_even = pl.col("flight_id").rank("dense") % 2 == 0
    known = load(tracks.filter(is_even)).folder
    number = pl.int_range(pl.len()).over("flight_id")
    disguised = tracks.filter(is_even, number > 20, number % 4 == 1).drop("icao24", "callsign")
    disguised = disguised.with_columns(pl.col("flight_id").str.reverse())
    with pytest.raises(InputError, match="of these flights"):
        atmsim.bench(known, test=load(disguised).folder, predictors=Mean("trajectory"))
    others = load(tracks.filter(~is_even)).folder
    assert atmsim.bench(known, test=others, predictors=Mean("trajectory"), report=False).records


def test_undated_frames_are_known_again_in_another_order(load):
    def frames(name, top_ft):
        time_s = np.arange(top_ft // 30)
        return pl.DataFrame({"flight_id": name, "time_s": time_s, "altitude_ft": 30.0 * time_s, "phase": "climb"})  # fmt: skip

    known = load(pl.concat([frames("A", 9000), frames("B", 12_000)])).folder
    with pytest.raises(InputError, match="1 of these flights"):
        atmsim.bench(known, test=load(frames("X", 12_000)).folder, predictors=Mean("phase"))
    other = load(frames("A", 15_000)).folder
    assert atmsim.bench(known, test=other, predictors=Mean("phase"), report=False).records


def test_validation_before_a_date_never_touches_what_follows_it(load):
    folder = load(arrival_log(3000), airport="EGLL").folder
    cut = MARCH + timedelta(days=2)
    mean = Mean()
    atmsim.bench(folder, predictors=mean, test_from=cut, split="validation", report=False)
    trained_s, asked_s = ({time_s for _, time_s in rows} for rows in (mean.trained_on, mean.asked))
    assert max(trained_s) + GAP_S < min(asked_s)
    assert max(asked_s) + GAP_S < cut.timestamp()
    assert len(asked_s) / (len(asked_s) + len(trained_s)) == pytest.approx(0.15, abs=0.01)


SMALL = {"training.runs": 1, "training.duration_h": 0.2}


def test_training_takes_the_tests_definition_of_the_label(fly, load):
    recorded = load(fly("freeflight", duration="5min").tracks.drop("run")).folder
    conflict, trajectory = Mean("conflict"), Mean("trajectory")
    trajectory.name = "other"
    changes = SMALL | {"tasks.trajectory.horizons_s": [20, 40]}
    atmsim.bench("freeflight", test=recorded, predictors=[conflict, trajectory], overrides=changes)
    assert conflict.context.zone.is_cylinder
    assert conflict.context.zone.semi_axes_m[-1] == pytest.approx(900 * 0.3048)
    assert trajectory.context.horizons_s == (20, 40)

    atmsim.generate("freeflight", out="stored", duration="5min", seed=5)
    with pytest.raises(InputError, match=r"zone_half_height_ft is 2000.* and 900.* in the test"):
        atmsim.bench("stored", test=recorded, predictors=Mean("conflict"))


def test_a_model_of_another_label_is_refused(fly):
    model = str(atmsim.train("conflict.analytic", "freeflight", out="model", overrides=SMALL))
    assert (
        json.loads(Path("model/model.json").read_bytes())["label_definition"]["zone_radius_nm"] == 5
    )
    assert not fly("freeflight", predictors=model, duration="2min").failures
    for key, value in {"zone_radius_nm": 2, "lookahead_s": 60, "zone_shape": "cylinder"}.items():
        with pytest.raises(InputError, match=f"tasks.conflict.{key} is .* in its training"):
            fly("freeflight", {f"tasks.conflict.{key}": value}, predictors=model)


def test_a_study_can_test_on_each_flights_last_fifth():
    Path("study.yaml").write_text(
        "title: T\npaper: P\nmetrics: ['horizontal_m@*']\ncases:\n"
        "  - &all {name: all, source: hongkong-taipei, predictors: [trajectory.constant-velocity],\n"
        "     set: {duration_h: 12, tasks.trajectory.horizons_s: 8}}\n"
        "  - {<<: *all, name: ends, split: ends}\n"
    )
    result = atmsim.study("study.yaml")
    whole, ends = result.records
    assert ends["answered"] / whole["answered"] == pytest.approx(0.2, abs=0.01)
    assert [whole["leaky"], ends["leaky"]] == [False, True]
    assert [case["name"] for case in result.manifest["cases"]] == ["all", "ends"]
    assert all(case["scenario"]["duration_h"] == 12 for case in result.manifest["cases"])
