"""The landing sequence as a plug-in: the search, what is shown, and what is flown."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import atmsim
from airspaces import position, straight_in
from atmsim.api import Arrival, LandingQueue, LatestAnswers
from atmsim.errors import InputError
from atmsim_predictors.sequence.first_come import FirstComeFirstServed
from atmsim_predictors.sequence.optimal import Optimal
from conftest import ROOT
from scripted_control import CROSSING_AIRWAYS
from sequence import compare
from traffic_checks import Traffic

MIXED_FLEET = str(ROOT / "examples/mixed-fleet.yaml")
WAKE_INTERVALS_S = {"HH": 110, "HM": 135, "HL": 185, "ML": 160}


def queue_of(due_s, wakes, fixed=0, first_flight=0):
    """Flights in their first-come order, each of which can still land when it is due."""
    arrivals = [
        Arrival(first_flight + place, wake, time_s, time_s, time_s, is_fixed=place < fixed)
        for place, (time_s, wake) in enumerate(zip(due_s, wakes, strict=True))
    ]
    intervals_s = [[WAKE_INTERVALS_S.get(one + other, 90) for other in wakes] for one in wakes]
    return LandingQueue(0, ("36",), arrivals, np.array(intervals_s, float))


def cost_s(queue, order, followers):
    landing_s = queue.arrivals[order[0]].earliest_s
    total_s = landing_s
    for leader, follower in itertools.pairwise(order):
        free_s = landing_s + queue.intervals_s[leader, follower]
        landing_s = max(queue.arrivals[follower].earliest_s, free_s)
        total_s += landing_s
    return total_s + followers * landing_s


@st.composite
def small_queues(draw):
    size = draw(st.integers(1, 6))
    due_s = sorted(draw(st.lists(st.integers(0, 600), min_size=size, max_size=size)))
    queue = queue_of(due_s, "M" * size, fixed=draw(st.integers(0, 2)))
    intervals_s = draw(st.lists(st.integers(40, 240), min_size=size**2, max_size=size**2))
    return replace(queue, intervals_s=np.reshape(intervals_s, (size, size)))


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(small_queues(), st.integers(1, 4), st.sampled_from([0, 4]))
def test_the_optimal_order_equals_brute_force(queue, shifts, followers):
    def is_allowed(order):
        return all(
            abs(place - flight) <= (0 if queue.arrivals[flight].is_fixed else shifts)
            for place, flight in enumerate(order)
        )

    orders = list(filter(is_allowed, itertools.permutations(range(len(queue.arrivals)))))
    found = Optimal(shifts, followers=followers).landing_order(queue)
    assert tuple(found) in orders
    assert cost_s(queue, found, followers) == min(cost_s(queue, each, followers) for each in orders)


def test_a_flight_that_was_passed_by_one_that_has_landed_is_not_passed_again():
    controller = Optimal(shifts=1)
    first = queue_of([0, 1, 2], "HLL")
    assert controller.landing_order(first) == [1, 0, 2]
    left = replace(first, arrivals=first.arrivals[::2], intervals_s=first.intervals_s[::2, ::2])
    assert controller.landing_order(left) == [0, 2]
    assert Optimal(shifts=1).landing_order(left) == [2, 0]


def test_first_come_goes_by_a_predictors_first_answer_and_leaves_the_unanswered_in_place():
    def answered(flights, values_s):
        count = len(flights)
        parts = np.zeros(count), np.array(flights), np.full(count, -1), np.array(values_s)
        return replace(queue_of([0, 1, 2], "MMM"), answers={"p": LatestAnswers(*parts)})

    controller = FirstComeFirstServed("p")
    assert controller.landing_order(answered([0, 2], [700, 600])) == [2, 1, 0]
    assert controller.landing_order(answered([0, 2], [500, 600])) == [2, 1, 0]


def heavy_then_light():
    """Two flights from either side, of which the heavy one is due half a minute earlier."""
    scenario = straight_in()
    airspace = scenario["airspace"]
    centre = airspace["reference"]
    south = airspace["routes"].pop("SOUTH")
    airspace["holds"] = {}
    for name, bearing_deg in {"west": 235, "east": 125}.items():
        fixes = {f"{name}{nm}": position(centre, bearing_deg, nm) for nm in (60, 35)}
        airspace["fixes"] |= fixes
        airspace["routes"][name] = south | {"stream": name, "fixes": list(fixes), "holds": []}
    scenario["demand"]["flights"] = [
        {"time": "2019-03-01T00:10:00Z", "stream": "west", "typecode": "A333"},
        {"time": "2019-03-01T00:09:50Z", "stream": "east", "typecode": "C25A"},
    ]
    scenario["control"]["spacing_s"] = 60
    return scenario


def landed(result):
    return result.flights.sort("landing_time")["wake"].to_list()


class Scripted:
    """Keeps what it is shown, and returns what a function makes of it."""

    period_s = 20

    def __init__(self, choose):
        self.choose = choose
        self.seen = []

    def landing_order(self, queue):
        self.seen.append(queue)
        return self.choose(queue)


def as_it_is(queue):
    return [each.flight for each in queue.arrivals]


def test_a_light_flight_is_let_ahead_of_a_heavy_one(fly):
    first_come = fly(heavy_then_light())
    optimal = fly(heavy_then_light(), controllers="sequence.optimal")
    assert (landed(first_come), landed(optimal)) == (["H", "L"], ["L", "H"])
    assert optimal.flights["delay_s"].sum() < first_come.flights["delay_s"].sum() - 20
    assert optimal.controllers[0]["new_orders"] == 1
    assert optimal.control.is_empty()
    assert Traffic(optimal.folder).spacing_margins_m().min() > 0


def test_naming_the_default_sequence_changes_nothing(fly):
    default = fly(MIXED_FLEET, duration="1h")
    named = fly(MIXED_FLEET, duration="1h", controllers="sequence.fcfs")
    assert named.truth.equals(default.truth)


def test_a_busy_runway_keeps_its_minima_in_the_new_orders(fly):
    result = fly(MIXED_FLEET, controllers="sequence.optimal", duration="2h")
    assert result.controllers[0]["new_orders"] >= 3
    assert Traffic(result.folder).spacing_margins_m().min() > 0
    assert result.manifest["traffic"]["separation_losses"] == []


@pytest.mark.slow
def test_the_optimal_sequence_saves_delay_in_a_mixed_fleet():
    table = compare(MIXED_FLEET, {}, range(1, 9))
    assert table.loc["sequence.optimal", "saved, %"] > 15
    # After the tower's last look, a gust takes one follower 13 m inside 6 km, under both.
    assert (table["inside the minimum"] <= 1).all()
    assert (table["by, m"] < 25).all()


def test_what_it_is_shown_does_not_depend_on_flights_that_are_still_to_come(fly):
    def shown(scenario):
        spy = Scripted(as_it_is)
        fly(scenario, controllers=spy, tables="none")
        return [queue.arrivals for queue in spy.seen if queue.time_s < 3600 + 900]

    busier = heavy_then_light()
    busier["demand"]["flights"].append({"time": "2019-03-01T00:20Z", "stream": "west"})
    assert shown(busier) == shown(heavy_then_light()) != []


class Contrary:
    """An approach predictor that has light flights land long before all others."""

    task = "approach"
    columns = ("wake",)

    def predict(self, questions):
        return np.where(questions["wake"] == "L", 600.0, 1200.0)


def test_a_predictors_estimates_decide_who_came_first(fly):
    params = {"sequence.fcfs.predictor": "test_sequence:Contrary"}
    assert landed(fly(heavy_then_light(), params=params)) == ["L", "H"]


@pytest.mark.parametrize(
    ("choose", "reason"),
    [
        (lambda queue: as_it_is(queue)[1:], "not the queue's flights"),
        (lambda queue: as_it_is(queue) * 2, "not the queue's flights"),
        (lambda queue: as_it_is(queue)[:: -1 if queue.arrivals[0].is_fixed else 1], "moving a fixed flight"),
    ],
)  # fmt: skip
def test_an_order_that_cannot_be_given_is_counted_and_changes_nothing(fly, choose, reason):
    result = fly(heavy_then_light(), controllers=Scripted(choose))
    assert result.controllers[0]["rejected"][reason] > 0
    assert landed(result) == ["H", "L"]
    assert not result.failures


@pytest.mark.parametrize(
    ("choose", "error"),
    [
        (lambda queue: 1 / 0, "ZeroDivisionError"),
        (lambda queue: None, "should return a list"),
        (lambda queue: queue.arrivals, "the numbers of flights, not Arrival"),
        (lambda queue: [math.nan], "the numbers of flights, not float"),
    ],
)
def test_one_that_fails_is_named_and_the_flights_land_first_come(fly, choose, error):
    controller = Scripted(choose)
    result = fly(heavy_then_light(), controllers=controller)
    assert error in result.failures["Scripted"]
    assert len(controller.seen) == 1
    assert landed(result) == ["H", "L"]


def test_each_kind_of_controller_keeps_the_scenarios_unless_it_is_named(fly):
    def names(listed=None, **options):
        scenario = heavy_then_light() | {"controllers": listed}
        airspace = scenario["airspace"]
        airspace["routes"]["OVER"] = {
            "stream": "over",
            "levels_m": 9000,
            "fixes": ["west60", "east60"],
        }
        result = fly(scenario, tables="none", duration="11min", **options)
        return sorted(each["controller"] for each in result.controllers)

    assert names(controllers="sequence.optimal") == ["enroute.planner", "sequence.optimal"]
    assert names(["sequence.optimal"]) == ["enroute.planner", "sequence.optimal"]
    assert names(["sequence.optimal"], controllers="enroute.mvp") == [
        "enroute.mvp",
        "sequence.optimal",
    ]
    assert names(controllers=["none", "sequence.optimal"]) == ["sequence.optimal"]
    assert names(["sequence.optimal"], controllers="none") == []


@pytest.mark.parametrize(
    ("scenario", "options", "message"),
    [
        (CROSSING_AIRWAYS, {}, "no flight lands here"),
        (MIXED_FLEET, {"controllers": ["sequence.fcfs", "sequence.optimal"]}, "only one controller"),
        (MIXED_FLEET, {"params": {"sequence.optimal.shifts": 9}}, "from 1 to 4"),
        (MIXED_FLEET, {"params": {"sequence.optimal.least_saving_s": "x"}}, "should be a number"),
        (MIXED_FLEET, {"params": {"sequence.optimal.predictor": "conflict.cpa"}}, "is a conflict predictor"),
    ],
)  # fmt: skip
def test_a_sequence_that_cannot_act_is_refused(fly, scenario, options, message):
    with pytest.raises(InputError, match=message):
        fly(scenario, **{"controllers": "sequence.optimal"} | options)


class Reversing:
    period_s = 300

    def landing_order(self, queue):
        return as_it_is(queue)[::-1]


def test_check_finds_a_sequence_that_moves_fixed_flights():
    problems = {each.check: each.problem for each in atmsim.check(Reversing) if each.problem}
    assert list(problems) == ["orders that can be given"]
    assert "moving a fixed flight" in problems["orders that can be given"]


@pytest.mark.slow
def test_the_built_in_sequences_and_a_new_package_keep_the_contract():
    folder = atmsim.new("sequence", "mine")
    scaffolded = f"{folder}/atmsim_sequence_mine.py:MineSequence"
    for name in ("sequence.fcfs", "sequence.optimal", scaffolded):
        assert [each for each in atmsim.check(name) if each.problem] == []
