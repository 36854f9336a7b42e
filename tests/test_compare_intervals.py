"""The intervals and the capacity of a comparison, against known answers."""

import numpy as np
import pytest
from scipy import stats

from atmsim.comparisons.capacity import DelayCurve, capacity_difference, capacity_scale
from atmsim.comparisons.intervals import Sample, estimate, paired_difference


def per_run(values, event_size=None):
    return Sample(np.array(values, float), np.ones(len(values)), event_size)


def coverage(intervals, truth):
    return np.mean([each["low"] <= truth <= each["high"] for each in intervals])


def test_symmetric_runs_get_students_interval():
    values = [8, 9, 10, 11, 12]
    found = estimate(per_run(values))
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (found["low"], found["high"]) == pytest.approx(expected)


def test_each_flight_has_the_same_weight():
    assert estimate(Sample(np.array([10.0, 900.0]), np.array([1.0, 9.0])))["value"] == 91


def test_pairing_takes_out_what_the_days_share():
    days = np.array([100, 400, 900, 250, 3000])
    found = paired_difference(per_run(days - np.array([9, 10, 11, 10, 10])), per_run(days))
    assert -11.5 < found["low"] < found["value"] == -10 < found["high"] < -8.5


def test_one_run_gives_no_interval():
    assert estimate(per_run([3], 1)) == {"value": 3, "low": None, "high": None}
    assert paired_difference(per_run([3], 1), per_run([5], 1))["high"] is None


def test_an_event_that_was_never_seen_may_still_happen():
    never = per_run([0] * 12, event_size=1)
    assert estimate(never)["high"] == pytest.approx(-np.log(0.025) / 12)
    assert paired_difference(never, never)["low"] < 0
    assert paired_difference(never, never, flew_alike=True) == {"value": 0, "low": 0, "high": 0}


def test_a_few_events_resolve_nothing():
    found = paired_difference(per_run([1, 1, 1], 1), per_run([0, 0, 0], 1))
    assert found["low"] < 0  # Student's interval would be 1 to 1.


@pytest.mark.parametrize("runs", [5, 12])
def test_coverage_of_skewed_means_and_of_rare_counts(runs):
    generator = np.random.default_rng(runs)
    skewed = [estimate(per_run(row)) for row in generator.gamma(2, 1, (1000, runs))]
    assert 0.93 < coverage(skewed, 2) < 0.98
    counts = generator.poisson([[0.1], [0.3]], (1000, 2, runs))
    rare = [paired_difference(per_run(other, 1), per_run(first, 1)) for first, other in counts]
    assert coverage(rare, 0.2) > 0.95


def test_coverage_of_a_difference_that_only_a_few_bad_days_make():
    generator = np.random.default_rng(1)
    changes = generator.gamma(4, 250, (1000, 12)) * (generator.random((1000, 12)) < 0.25)
    found = [paired_difference(per_run(row, 60), per_run([0] * 12, 60)) for row in changes]
    students = [paired_difference(per_run(row), per_run([0] * 12)) for row in changes]
    # 3 % of these sets have no bad day at all, and so no sign of how bad one is.
    assert coverage(found, 250) > max(0.91, coverage(students, 250))


def curve(scales, delay_s_at, days=(0.97, 1, 1.03, 0.99, 1.01)):
    samples = [per_run([delay_s_at(scale) * day for day in days]) for scale in scales]
    return DelayCurve(np.array(scales, float), samples)


@pytest.mark.parametrize("scales", [[0.5, 0.95], [0.5, 0.7, 0.9, 0.95], [0.76, 0.79, 0.82, 0.85]])
def test_the_capacity_of_a_queue_lies_in_its_interval_however_coarse_the_scales(scales):
    found = capacity_scale(curve(scales, lambda load: 60 * load / (1 - load)), limit_s=240)
    assert scales[0] < found["low"] < 0.8 < found["high"] <= scales[-1]
    assert found["low"] < found["value"] < found["high"]


def test_finer_scales_narrow_the_capacity():
    found = capacity_scale(curve([0.76, 0.79, 0.82, 0.85], lambda x: 60 * x / (1 - x)), 240)
    assert found["high"] - found["low"] < 0.02


@pytest.mark.parametrize("limit_s", [50, 500])
def test_no_capacity_is_given_outside_the_scales(limit_s):
    found = capacity_scale(curve([1, 2], lambda scale: 100 * scale), limit_s)
    assert found == {"value": None, "low": None, "high": None}


def test_a_gain_in_capacity_is_resolved_though_the_intervals_overlap():
    scales = [1, 1.1, 1.2, 1.3, 1.4]
    days = (0.7, 1, 1.3, 0.9, 1.1)
    first = curve(scales, lambda scale: 240 * np.exp(5 * (scale - 1.22)), days)
    other = curve(scales, lambda scale: 240 * np.exp(5 * (scale - 1.25)), days)
    assert capacity_scale(other, 240)["low"] < capacity_scale(first, 240)["value"]
    found = capacity_difference(other, first, 240)
    assert 0 < found["low"] <= found["value"] == pytest.approx(0.03, abs=0.001)
