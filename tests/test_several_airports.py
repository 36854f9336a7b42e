"""`import --airport` with several airports: each flight's questions refer to its own."""

import numpy as np
import polars as pl
import pytest

import atmsim
from atmsim.api import Questions
from atmsim.api.questions import PARTS
from atmsim.importing.airport_lists import split_names
from made_up_flights import HEATHROW_27L, SPEED_KT, arrival, arrival_log, landing_errors_s, reports

ZURICH_14 = (47.4831, 8.53473, 137.2, 1402)
HEATHROW = (51.4706, -0.461941)


def departure(number, runway, late_s):
    seconds = np.arange(0, 1500, 10)
    along_m = 77.2 * seconds
    return reports(number, runway, seconds + late_s, along_m, 0.1 * along_m, SPEED_KT, 1500)


TRACKS = pl.concat(
    [arrival(number, HEATHROW_27L, late_s=50 * number**2) for number in range(4)]
    + [arrival(10 + number, ZURICH_14, late_s=20 + 100 * number**2) for number in range(5)]
    + [departure(20, ZURICH_14, -700), departure(21, HEATHROW_27L, -500)]
)
LOG = pl.concat([arrival_log(30), arrival_log(40, "EGLL", HEATHROW, first_s=50)])


def questions_of(folder, task):
    class Spy:
        stateless = True
        history_length = 3
        traffic_count = 2
        arrival_count = 3
        optional_columns = ("airport",)

        def __init__(self):
            self.task = task
            self.seen = []

        def predict(self, questions):
            return np.zeros((len(questions), 5, 3) if task == "trajectory" else len(questions))

        def learn(self, questions, labels):
            self.seen.append(questions)

    spy = Spy()
    atmsim.run(folder, predictors=[spy], tables="none", report=False)
    questions = Questions.join(spy.seen)
    return questions.take(np.lexsort((questions["time_s"], questions["flight_id"].astype(str))))


def test_each_airport_has_its_movements_and_runways(load):
    result = load(TRACKS, airport=["EGLL", "LSZH"])
    counts = result.manifest["traffic"]["airports"]
    assert [(each["arrivals"], each["departures"]) for each in counts.values()] == [(4, 1), (5, 1)]
    at_zurich = result.flights.filter(landing_airport="LSZH")
    assert set(at_zurich["runway"]) == {"14"}
    assert at_zurich["planned_runway"].to_list() == [None, None, None, None, "14"]
    assert abs(landing_errors_s(at_zurich, 20 + 100 * np.arange(5) ** 2)).max() < 2
    layouts = result.manifest["import"]["airports"]
    assert "14" in [runway["name"] for runway in layouts["LSZH"]["runways"]]
    assert atmsim.report(result.folder).exists()


@pytest.mark.parametrize("rows", [TRACKS, LOG], ids=["tracks", "log"])
def test_approach_questions_are_those_of_the_airport_imported_alone(load, rows):
    joint = questions_of(load(rows, airport="EGLL,LSZH").folder, "approach")
    for airport in ("EGLL", "LSZH"):
        alone = questions_of(load(rows, airport=airport).folder, "approach")
        own = joint.take(joint["airport"] == airport)
        assert len(own) == len(alone) > 0
        # A log of one airport lacks the other's flights, which could be neighbours.
        for part in set(PARTS) - ({"traffic"} if rows is LOG else set()):
            for name, expected in getattr(alone, part).items():
                found = getattr(own, part)[name]
                if name == "field_elevation_m":
                    assert found == pytest.approx(alone.context.airport_elevation_m)
                elif expected.dtype != object:
                    assert found == pytest.approx(expected, abs=0.5, nan_ok=True), (part, name)
                elif name != "airport":
                    assert found.tolist() == expected.tolist(), (part, name)
        assert own["airport_distance_m"] == pytest.approx(np.hypot(own["x_m"], own["y_m"]))


def test_trajectory_questions_stay_in_one_frame_and_name_the_airport_at_hand(load):
    questions = questions_of(load(TRACKS, airport=["EGLL", "LSZH"]).folder, "trajectory")
    x_m, _ = questions.context.frame.to_local(questions["latitude"], questions["longitude"])
    assert questions["x_m"] == pytest.approx(x_m)
    assert ((questions["airport"] == "LSZH") == (questions["longitude"] > 5)).all()
    swiss = questions.take(questions["airport"] == "LSZH")
    assert swiss["airport_distance_m"].min() < 2000
    assert swiss["field_elevation_m"] == pytest.approx(432, abs=1)
    assert (questions.airport_elevation_m == questions["field_elevation_m"]).all()
    assert set(swiss.arrivals["runway"].ravel()) == {"", "14"}


def test_the_baseline_keeps_the_airports_apart(load):
    slower = pl.col("landing_time") + 600
    log = pl.concat([arrival_log(300), arrival_log(300, "EGLL", HEATHROW, 50).with_columns(slower)])
    folder = load(log, airport="EGLL,LSZH").folder
    result = atmsim.bench(folder, predictors="approach.median", report=False)
    assert result.scores.filter(metric="mae_s")["value"].item() == 0


def test_one_airport_in_a_list_gives_the_plain_dataset(load):
    plain = load(TRACKS, airport="LSZH", samples=True)
    listed = load(TRACKS, airport=["LSZH"], samples=True)
    assert plain.manifest["hashes"] == listed.manifest["hashes"]
    assert "airports" not in plain.manifest["import"]
    assert "landing_airport" not in plain.flights


def test_the_command_takes_repeats_and_one_airport_commands_refuse(command):
    TRACKS.write_parquet("tracks.parquet")
    options = ["--airport", "LHR", "--airport", "47.4647,8.5492", "--samples", "--out", "pair"]
    assert "5 arrivals, 1 departures" in command("import", "tracks.parquet", *options).stdout
    for arguments in ("calibrate pair --out twin.yaml", "run eastflow --demand pair"):
        done = command(*arguments.split())
        assert (done.exit_code, "with one airport" in " ".join(done.stderr.split())) == (2, True)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ((31.7, -118.9), ["31.7,-118.9"]),
        ("31.7 118.9", ["31.7 118.9"]),
        ("31.7, 118.9, 00AA,-1,2", ["31.7, 118.9", "00AA", "-1,2"]),
    ],
)
def test_a_position_is_one_airport(names, expected):
    assert split_names(names) == expected


@pytest.mark.parametrize(
    ("rows", "airport", "message"),
    [
        (TRACKS, "EGLL,LHR", "the same airport"),
        (TRACKS, "EGLL,", "a name is empty"),
        (TRACKS, [], "a name is empty"),
        (TRACKS, "EGLL,YSSY", "too far for one dataset"),
        (LOG, "EGLL,EGKK", "EGKK: the log's own column says"),
        (LOG.drop("airport"), "EGLL,LSZH", "do not say where they landed"),
    ],
)
def test_bad_lists_are_refused(load, rows, airport, message):
    with pytest.raises(atmsim.InputError, match=message):
        load(rows, airport=airport)
