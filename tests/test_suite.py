"""The suite's data is that of its version, and its fingerprint tells when it is not."""

import json
from dataclasses import replace

import numpy as np
import pytest

from atmsim.experiments.sources import WARM_UP_SEED, Purpose
from atmsim.runs.effects import fly_alike
from atmsim.scenario import bundled_scenarios, load_scenario
from atmsim.suite.definition import load_suite
from atmsim.suite.fingerprint import Fingerprint, fingerprinted_runs
from atmsim.suite.statistics import take_statistics
from tools import suite_fingerprint, suite_leaderboard

SUITE = load_suite()
# Stricter than a user's run, so that a rule which acts in only one run is noticed too.
STRICT = Fingerprint(SUITE, single_tolerance=0.005)
DATA = {
    name: (runs, group.tasks)
    for group in SUITE.groups
    for name, runs in fingerprinted_runs(group).items()
}
NEW_VERSION = (
    "The suite's data has changed, which needs a new version; see docs/how-to/developing.md"
)


def difference(name, runs, tasks):
    """Of three runs, so that one in which a last bit has tipped a decision is outvoted."""
    numbers = [0, len(runs) // 2, len(runs) - 1]
    return STRICT.difference(name, len(runs), take_statistics(runs, tasks, numbers))


@pytest.mark.parametrize("name", DATA)
def test_the_data_is_that_of_its_version(name):
    assert difference(name, *DATA[name]) == "", NEW_VERSION


def test_all_of_the_busiest_traffic_is_that_of_its_version():
    """Many rules of control act only in a long queue, and so only in a few runs."""
    runs, _ = DATA["busy"]
    assert STRICT.difference("busy", len(runs), take_statistics(runs, ())) == "", NEW_VERSION


@pytest.mark.slow
@pytest.mark.parametrize("name", DATA)
def test_every_run_is_that_of_its_version(name):
    runs, tasks = DATA[name]
    found = STRICT.difference(name, len(runs), take_statistics(runs, tasks))
    assert found == "", NEW_VERSION


def test_no_case_or_task_was_dropped_from_the_version():
    stored = json.loads(SUITE.fingerprint_file.read_bytes())
    assert stored.keys() == DATA.keys(), NEW_VERSION
    for name, (_, tasks) in DATA.items():
        counted = {key for key in stored[name] if key.startswith("samples/") and "rows" in key}
        assert counted == {f"samples/{task}.rows" for task in tasks if task != "resolution"}


@pytest.mark.parametrize(
    ("case", "change"),
    [
        ("days", {"seed": 100}),
        ("days", {"sensors.altitude_sd_ft": 4}),
        ("days", {"control.spacing_s": 121}),
        ("sector", {"sensors.across_sd_m": 0.5}),
        ("free-busy", {"tasks.conflict.zone_radius_nm": 5.1}),
    ],
)
def test_a_small_change_is_noticed(case, change):
    runs, tasks = DATA[case]
    changed = replace(runs, loaded=runs.loaded.changed(change))
    assert " is off by " in difference(case, changed, tasks[:1])


def with_other_last_bits(value, key=""):
    if isinstance(value, dict):
        return {name: with_other_last_bits(each, name) for name, each in value.items()}
    if isinstance(value, float) and key.endswith(("_deg", "_mps")):
        return float(np.nextafter(value, 0))
    return value


def test_other_last_bits_change_the_data_and_still_match():
    runs, tasks = DATA["busy"]
    values = runs.loaded.scenario.model_dump(mode="json", include={"airspace", "weather", "motion"})
    nudged = replace(runs, loaded=runs.loaded.changed(with_other_last_bits(values)))
    assert not fly_alike(runs, nudged)
    assert difference("busy", nudged, tasks[:1]) == ""


def test_one_run_may_differ_more_than_most_but_not_much():
    stored = json.loads(SUITE.fingerprint_file.read_bytes())["sector"]["tracks.rows"]

    def verdict(factors):
        rows = np.array(stored) * factors
        measured = {run: {"tracks.rows": value} for run, value in enumerate(rows)}
        return Fingerprint(SUITE).verdict({"sector": measured})["matches"]

    assert verdict([1.02, 0.98, 1, 1, 1, 1, 1, 1])
    assert not verdict([1.2, 1, 1, 1, 1, 1, 1, 1])
    assert not verdict(1.002)
    assert "should have 8" in Fingerprint(SUITE).difference("sector", 7, {})


def test_a_version_keeps_its_fingerprint():
    with pytest.raises(SystemExit, match="raise `version`"):
        suite_fingerprint.main()


def test_no_other_command_flies_a_seed_of_the_suite():
    tests = [group.test_runs(case) for group in SUITE.groups for case in group.cases]
    seeds = [runs.scenario_of(run).scenario.seed for runs in tests for run in range(len(runs))]
    assert len(set(seeds)) == len(seeds)
    assert 2**32 < min(seeds) < max(seeds) < WARM_UP_SEED
    # A user may well give `--seed` the small number that a case has in its file.
    given = {load_scenario(name).scenario.seed for name in bundled_scenarios()}
    given |= {runs.loaded.scenario.seed for runs in tests}
    purposes = [each for each in Purpose if each is not Purpose.SUITE]
    others = {each.seed(seed, day) for each in purposes for seed in given for day in range(200)}
    assert others.isdisjoint(seeds)


def test_the_manuals_leaderboard_is_of_this_data():
    """If this fails, run the suite again, and then `python -m tools.suite_leaderboard`."""
    assert Fingerprint(SUITE).name in suite_leaderboard.PAGE.read_text(encoding="utf-8")
