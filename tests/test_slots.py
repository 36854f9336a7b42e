"""The rules of runway slots, in the controllers and in the queue model that a twin is fitted by."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import skew

from airspaces import straight_in
from atmsim.calibration.queue_fit import BOUNDS, fit_rules, gap_quantiles_s
from atmsim.calibration.queue_model import LandingQueue
from atmsim.control.slots import SlotRules
from atmsim.scenario import Scenario


def rules_with(**control):
    scenario = straight_in()
    scenario["control"] = control
    return SlotRules.of(Scenario.model_validate(scenario), midnight_s=0)


def queue_of(entry_s):
    zeros = np.zeros(len(entry_s), int)
    return LandingQueue(entry_s, zeros + 700.0, zeros, zeros, zeros, zeros, zeros * 0.0, zeros > 0)


@pytest.mark.parametrize("share", [1, 0.3])
def test_disturbances_keep_their_mean_whatever_the_share(share):
    exponentials = np.random.default_rng(0).exponential(size=100_000)
    waits_s = rules_with(disturbance_s=60, disturbed_share=share).due_s(0.0, exponentials, False)
    assert (waits_s.mean(), (waits_s > 0).mean()) == pytest.approx((60, share), rel=0.03)


@pytest.mark.parametrize(("log_sd", "skewness"), [(0, 0), (0.5, 1.75)])
def test_a_skewed_spacing_keeps_its_mean_and_spread(log_sd, skewness):
    normals = np.random.default_rng(0).standard_normal(200_000)
    rules = rules_with(spacing_s=120, spacing_sd_s=30, spacing_skew=log_sd)
    spacing_s = rules.working_spacing_s(normals, 0.0, 0, 0)
    assert (spacing_s.mean(), spacing_s.std()) == pytest.approx((120, 30), rel=0.01)
    assert skew(spacing_s) == pytest.approx(skewness, abs=0.1)


def test_the_controllers_and_the_queue_model_give_the_same_gaps(fly):
    control = {"spacing_s": 130, "spacing_sd_s": 35, "spacing_skew": 0.7, "go_arounds_per_1000": 0}
    scenario = straight_in()
    scenario["control"] = control
    scenario["demand"] = {"flows": {"all": {"per_hour": 25, "stream_shares": {"south": 1}}}}
    flights = fly(scenario, duration="24h", tables="none").flights
    flown_s = np.diff(np.sort(flights["landing_time"].dt.epoch("s").to_numpy()))
    model = queue_of(np.sort(flights["entry_time"].dt.epoch("s").to_numpy()).astype(float))
    modelled_s = model.flight_times_s(rules_with(**control))[0]
    shares = (0.1, 0.3, 0.5, 0.7)
    expected_s = gap_quantiles_s(model, modelled_s, shares)
    assert np.quantile(flown_s, shares) == pytest.approx(expected_s, rel=0.08)


def test_the_whole_distribution_of_gaps_is_fitted():
    entry_s = np.sort(np.random.default_rng(1).uniform(0, 450_000, 3000))
    true = rules_with(spacing_s=115, spacing_sd_s=35, spacing_skew=0.8)
    real_s = queue_of(entry_s).flight_times_s(true)[1]
    model = queue_of(entry_s)
    first_guess = replace(true, spacing_sd_s=10.0, spacing_skew=0.25)
    fitted = fit_rules(model, real_s, model.queue, first_guess, BOUNDS, with_offsets=False)
    gaps_s = gap_quantiles_s(model, model.flight_times_s(fitted)[0])
    assert gaps_s == pytest.approx(gap_quantiles_s(model, real_s), rel=0.05)


def test_nobody_holds_for_a_disturbance_in_an_empty_sky(fly):
    scenario = straight_in()
    scenario["control"] = {"disturbance_s": 600, "longest_vector_nm": 22, "vectoring": {"share": 1}}
    times = [f"2019-03-02T{hour:02}:00Z" for hour in range(20)]
    scenario["start"] = times[0]
    scenario["demand"] = {"flights": [{"time": time, "stream": "south"} for time in times]}
    flights = fly(scenario, duration="20h", tables="none").flights
    assert flights["holding_s"].max() == 0
    assert flights["delay_s"].median() == pytest.approx(180, abs=20)
