"""`approach.queue` at airports that it has not seen, and its fine-tuning."""

import copy
from dataclasses import replace

import numpy as np
import pytest

import atmsim
from atmsim.api import Questions, TrainingError
from atmsim.geometry import LocalFrame
from atmsim.units import DAY, NM
from atmsim_predictors.approach import gaps, network, runway_frame
from atmsim_predictors.approach.portable_features import portable_inputs
from atmsim_predictors.approach.queue import Queue
from atmsim_predictors.approach.queue_features import state_inputs
from test_approach_and_phase import queue_log


def gathered(source, **options):
    batches = list(atmsim.samples(source, "approach", like=Queue, **options))
    questions = Questions.join([questions for questions, _ in batches])
    return questions, np.concatenate([labels for _, labels in batches])


def error_s(predictor, questions, labels):
    return abs(predictor.predict(questions).value - labels).mean()


@pytest.fixture(scope="module")
def simulated():
    changes = {"random_airport.load": [0.9, 1.2], "random_airport.whole_flights_per_hour": 0}
    return gathered("airports", runs=10, duration="3h", overrides=changes)


@pytest.fixture(scope="module")
def fitted(simulated):
    predictor = Queue()
    predictor.fit(*simulated)
    return predictor


@pytest.fixture
def pretrained(fitted):
    return copy.deepcopy(fitted)


@pytest.fixture
def log(load):
    return gathered(load(queue_log(1300)).folder)


def moved(questions):
    """The same traffic at a higher airport elsewhere, turned by a quarter, at another hour."""

    def changed(table):
        table = dict(table)
        for prefix in ("", "entry_"):
            east_m = table[f"{prefix}y_m"]
            table[f"{prefix}y_m"] = -table[f"{prefix}x_m"]
            table[f"{prefix}x_m"] = east_m
            table[f"{prefix}track_deg"] = table[f"{prefix}track_deg"] + 90
        for name in table.keys() & {"time_s", "entry_time_s", "landing_time_s"}:
            table[name] = table[name] + 20_000
        for name in table.keys() & {"runway", "planned_runway"}:
            table[name] = np.frompyfunc(lambda old: old and f"{int(old[:2]) + 9}", 1, 1)(
                table[name]
            )
        return table

    context = replace(questions.context, frame=LocalFrame(-20, 30))
    return Questions(context, changed(questions.columns), arrivals=changed(questions.arrivals))


def test_the_answers_do_not_depend_on_place_compass_or_clock(pretrained, simulated):
    _, questions = next(simulated[0].by_airport())
    assert portable_inputs(moved(questions)) == pytest.approx(
        portable_inputs(questions), abs=0.01, nan_ok=True
    )
    here_s = pretrained.predict(questions).value
    assert pretrained.predict(moved(questions)).value == pytest.approx(here_s, abs=0.05)


def test_the_undelayed_time_follows_the_way_round_to_the_runway():
    state = {"x_m": np.array([40, -40, 0, 0, 3]) * NM, "y_m": np.array([0, 0, 40, -40, 0]) * NM}
    state |= {"altitude_m": 0, "groundspeed_mps": np.nan, "track_deg": np.array([270, 90, 180, 0, 270])}  # fmt: skip
    times_s = runway_frame.undelayed_s(state_inputs(state, np.array(270.0)))
    straight_s, downwind_s, north_s, south_s, final_s = times_s
    assert 635 < straight_s < 763  # As at eight real airports.
    assert straight_s < north_s == pytest.approx(south_s)
    assert north_s < downwind_s
    assert final_s == pytest.approx(3 * 3600 / 135, abs=15)


def test_it_serves_an_unseen_airport_at_entry_and_later(pretrained):
    changes = {"free_flight": None, "start": "2019-03-01T11:00+08:00", "demand.scale": 1.2}
    questions, labels = gathered("eastflow", duration="4h", overrides=changes)
    is_at_entry = questions["since_entry_s"] == 0
    answers = pretrained.predict(questions)
    errors_s = abs(answers.value - labels)
    assert errors_s[~is_at_entry].mean() < 0.5 * abs(labels - np.median(labels)).mean()
    assert errors_s[is_at_entry].mean() < 0.2 * labels[is_at_entry].mean()
    assert ((answers.low <= labels) & (labels <= answers.high)).mean() > 0.5


def test_pretraining_pays_on_a_short_log_that_has_no_speeds_or_levels(pretrained, log, tmp_path):
    questions, labels = log
    few = np.arange(60)
    rest = np.arange(300, len(labels))
    alone = Queue()
    alone.fit(questions.take(few), labels[few])
    before_s = error_s(pretrained, questions.take(rest), labels[rest])
    pretrained.fine_tune(questions.take(few), labels[few])
    after_s = error_s(pretrained, questions.take(rest), labels[rest])
    assert after_s < min(before_s, error_s(alone, questions.take(rest), labels[rest]))

    pretrained.save(tmp_path)
    loaded = Queue()
    loaded.load(tmp_path)
    assert error_s(loaded, questions.take(rest), labels[rest]) == pytest.approx(after_s)


def test_what_is_learned_of_one_airport_stays_there(pretrained, log, simulated):
    _, elsewhere = next(simulated[0].by_airport())
    before_s = pretrained.predict(elsewhere).value
    pretrained.fine_tune(*log)
    assert pretrained.predict(elsewhere).value.tolist() == before_s.tolist()


def test_fine_tuning_at_home_adds_to_what_is_known(log):
    questions, labels = log
    predictor = Queue()
    predictor.fit(questions.take(np.arange(200)), labels[:200])
    rest = questions.take(np.arange(600, len(labels)))
    before_s = error_s(predictor, rest, labels[600:])
    predictor.fine_tune(questions.take(np.arange(200, 600)), labels[200:600])
    assert len(predictor.model["at_entry"]["inputs"]) == 600
    assert error_s(predictor, rest, labels[600:]) < before_s


def test_a_few_arrivals_move_the_general_model_and_none_is_refused(pretrained, log):
    questions, labels = log
    few = questions.take(np.arange(100, 110))
    before_s = pretrained.predict(few).value
    pretrained.fine_tune(few, before_s + 300)
    assert (pretrained.predict(few).value > before_s).all()
    with pytest.raises(TrainingError, match="arrivals"):
        pretrained.fine_tune(questions.take(np.arange(0)), labels[:0])


def test_online_it_settles_at_an_unknown_airport(pretrained, log):
    questions, labels = log
    rest = questions.take(np.arange(600, len(labels)))
    before_s = error_s(pretrained, rest, labels[600:])
    for rows in np.split(np.arange(400), 20):
        pretrained.learn(questions.take(rows), labels[rows])
    assert error_s(pretrained, rest, labels[600:]) < 0.7 * before_s


def test_the_networks_find_the_quantiles_of_a_known_spread():
    generator = np.random.default_rng(0)
    inputs = generator.normal(size=(4000, 2))
    targets = abs(inputs[:, 0]) + generator.normal(size=4000)
    weights = network.train(network.create(2, 0), inputs, targets, steps=500, learning_rate=0.005, noise_sd=0, seed=0)  # fmt: skip
    found = network.predict(weights, np.array([[-1.5, 0], [1.5, 0]]))
    assert found == pytest.approx(np.repeat([[1.5], [1.5 - 1.28], [1.5 + 1.28]], 2, 1), abs=0.35)


def test_a_callsigns_gap_is_learned_from_other_days_alone(log):
    """Each day has one question, whose 30 landings are 80 s apart, and 140 s behind HVY1."""
    callsigns = np.array(["MED1", "HVY1", *["MED1"] * 28], object)
    ago_s = np.cumsum(np.where(callsigns == "HVY1", 140.0, 80.0))
    now_s = np.array([0.5, 1.5, 2.5]) * DAY
    landing_s = now_s[:, None] - ago_s
    arrivals = {
        "callsign": np.tile(callsigns, (3, 1)),
        "landing_time_s": landing_s,
        "entry_time_s": landing_s - np.linspace(1500, 900, 30),
        "report_age_s": np.full((3, 30), np.nan),
    }
    columns = {"time_s": now_s, "callsign": np.full(3, "HVY1", object)}
    questions = Questions(log[0].context, columns, arrivals=arrivals)
    behind_s = gaps.gap_inputs(gaps.fit(questions.take([0])), questions)[:, 0]
    excess_s = 60 - 60 / 22  # Over the mean of the 22 gaps whose followers had waited.
    shrunk_s = (excess_s + 3 * excess_s / 11) / 4
    assert behind_s == pytest.approx([0, shrunk_s, shrunk_s])
