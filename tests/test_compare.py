"""`atmsim compare`: its options, what it measures, and how it resumes."""

import json
import re
from pathlib import Path

import distributed
import numpy as np
import polars as pl
import pytest

import atmsim
from airspaces import save, straight_in
from atmsim.runs import comparing
from atmsim.scenario import load_scenario
from atmsim.world.world import World

QUICK = {"runs": 3, "jobs": 1, "report": False}
BUSY = {"start": "2019-03-01T11:00+08:00", "duration_h": 1}
SPACINGS = {"control.spacing_s": [120, 100]}


def compare(scenario="eastflow", **options):
    return atmsim.compare(scenario, **(QUICK | {"overrides": BUSY} | options))


@pytest.mark.slow
def test_twelve_days_resolve_ten_seconds_of_spacing(command):
    printed = command("compare", "eastflow", "--vary", "control.spacing_s=120,110", "--out", "out")
    first, other = json.loads(Path("out/comparison.json").read_text())["options"]
    assert other["values"] == {"control.spacing_s": 110}
    assert other["differences"]["delay_s"]["high"] < 0
    assert other["metrics"]["delay_s"]["high"] > first["metrics"]["delay_s"]["low"]
    assert "Delay per flight: lower by" in printed.output


def test_equal_options_differ_by_exactly_0(command):
    arguments = ["--vary", "control.spacing_s=120,120", "--duration", "1h", "--runs", 2]
    printed = command("compare", "eastflow", *arguments, "--jobs", 1, "--out", "out")
    first, other = json.loads(Path("out/comparison.json").read_text())["options"]
    assert {"delay_s", "movements_per_hour", "fuel_kg", "separation_losses"} < set(first["metrics"])
    assert first["metrics"]["fuel_kg"]["low"] < first["metrics"]["fuel_kg"]["high"]
    assert all(each == {"value": 0, "low": 0, "high": 0} for each in other["differences"].values())
    assert other["label"] != first["label"]
    assert "all differences are 0" in printed.output


def test_metrics_are_those_of_generates_flights_with_every_wait_counted():
    overloaded = BUSY | {"demand.scale": 3}
    found = compare(overrides=overloaded, runs=2)
    dataset = atmsim.generate(
        "eastflow", out="data", overrides=overloaded, runs=2, jobs=1, tables="flights,separation"
    )
    flights = dataset.flights.filter(pl.col("stream").is_not_null())
    waits_s = flights["outside_wait_s"] + flights["runway_wait_s"] + flights["delay_s"].fill_null(0)
    end_time = pl.datetime(2019, 3, pl.col("run") + 1, 4, time_zone="UTC")
    in_time = flights.filter(pl.coalesce("landing_time", "takeoff_time") < end_time)
    assert flights.filter(pl.col("start_time") > end_time)["outside_wait_s"].max() > 600
    assert len(in_time) < 0.7 * len(flights)
    metrics = dict(found.metrics.select("metric", "value").rows())
    assert metrics["flights"] == len(flights) / 2
    assert metrics["delay_s"] == pytest.approx(waits_s.mean())
    assert metrics["movements_per_hour"] == len(in_time) / 2
    assert metrics["holding_s"] == pytest.approx(flights.filter(kind="arrival")["holding_s"].mean())
    assert metrics["total_co2_kg"] == pytest.approx(flights["co2_kg"].sum() / 2)
    assert metrics["separation_losses"] == len(dataset.manifest["traffic"]["separation_losses"]) / 2
    assert sum(found.options[0]["delay_by_place_s"].values()) == pytest.approx(waits_s.mean())


def test_options_meet_the_same_flights_crews_and_weather_and_more_demand_keeps_them():
    def world(**overrides):
        return World(load_scenario("eastflow", BUSY | overrides).scenario)

    def flights(world):
        demand = world.demand
        traits = world.states.arrays.flights[["speed_factor", "reaction_s", "occupancy_s"]]
        columns = (demand.times_s, demand.streams, demand.typecodes, traits.tolist())
        return set(zip(*columns, strict=True))

    usual = world()
    assert flights(world(**{"control.spacing_s": 90, "separation.radar_km": 5})) == flights(usual)
    busier = world(**{"demand.scale": 1.3})
    assert flights(world(**{"demand.scale": 0.7})) < flights(usual) < flights(busier)
    assert np.array_equal(busier.weather.wind, usual.weather.wind)


def test_a_dated_event_comes_in_every_run():
    """On any later date, the second option would have changed back."""
    change = {"time": BUSY["start"], "configuration": "west"}
    back = {"time": "2019-03-01T20:00+08:00", "configuration": "east"}
    found = compare(vary={"runway_use.changes": [[change], [change, back]]})
    assert found.options[1]["flew_like_first"]


def test_a_grid_of_scales_gives_a_capacity_for_each_other_option():
    vary = {"demand.scale": np.array([0.4, 1.8]), "control.spacing_s": [200, 100]}
    found = compare(vary=vary, delay_limit="100s", out="out", report=True)
    assert found.options[1]["values"] == {"demand.scale": 0.4, "control.spacing_s": 100}
    wide, close = found.capacity.filter(metric="scale")["value"]
    assert 0.4 < wide < close < 1.8
    assert "Capacity: Capacity curve" in atmsim.figures("out")
    assert "mean delay passes" in found._repr_html_()

    again = compare(vary=vary, delay_limit="5h", out="out")
    assert again.was_already_complete
    assert again.capacity["value"].is_null().all()
    assert "Add higher scales" in atmsim.report("out").read_text(encoding="utf-8")


def test_controllers_and_their_parameters_are_options_in_free_flight():
    found = compare(
        "sector", controllers=["none", "enroute.mvp"], overrides={}, duration="30min", runs=5
    )
    assert [each["values"] for each in found.options] == [
        {"controller": "none"},
        {"controller": "enroute.mvp"},
    ]
    differences = found.options[1]["differences"]
    assert differences["separation_losses"]["high"] < 0 < differences["delay_s"]["low"]
    assert found.options[0]["metrics"]["movements_per_hour"] == {"value": 0, "low": 0, "high": 0}

    vary = {"enroute.mvp.margin": [1.05, 2]}
    found = compare("sector", controllers="enroute.mvp", vary=vary, overrides={}, duration="20min")
    assert found.options[1]["differences"]["delay_s"]["value"] > 0


def test_files_fly_on_the_first_ones_seed_and_say_how_they_differ():
    Path("same.yaml").write_text("extends: eastflow\nseed: 9\n")
    Path("closer.yaml").write_text("extends: eastflow\ncontrol: {spacing_s: 100}\n")
    files = compare(["eastflow", "same.yaml", "closer.yaml"])
    assert files.options[1]["flew_like_first"]
    assert files.options[2]["differences"] == compare(vary=SPACINGS).options[1]["differences"]
    notes = files.comparison_json["notes"]
    assert "closer.yaml differs from eastflow in control.spacing_s." in notes


def test_closures_are_labelled_as_typed_beside_the_hours_that_were_flown(command):
    closures = "[{runway: 27, start: 06:00, end: 07:30}]"
    arguments = ["--vary", f"runway_use.closures=[],{closures}", "--set", "demand.scale=0.2"]
    arguments += ["--set", "start=2024-06-01T06:05+02:00", "--duration", "30min", "--runs", 3]
    printed = command("compare", "single-runway", *arguments, "--jobs", 1, "--no-report").output
    assert "3 runs of 30 min from 06:05 local time" in printed
    assert f"closures = {closures} against closures = []" in printed
    assert re.search(r"Delay per flight: higher by [^%]*\)\.\n", printed)  # Not "or 9000 %".


def test_runways_of_different_lengths_come_with_a_caveat():
    vary = {"airspace.runways.27.length_ft": [10_000, 5000]}
    found = compare("single-runway", vary=vary, overrides={"duration_h": 0.1}, runs=1)
    assert "a shorter runway can seem better" in found.comparison_json["notes"][0]


def test_a_value_that_a_varied_section_would_replace_is_refused():
    winds = {"weather.surface_wind": [{"speed_mps": 0}, {"speed_mps": 10}]}
    with pytest.raises(atmsim.InputError, match="sd_mps has no effect, because"):
        compare(vary=winds, overrides={"weather.surface_wind.sd_mps": 0})
    with pytest.raises(atmsim.InputError, match="from_deg has no effect before"):
        compare(vary={"weather.surface_wind.from_deg": [70, 250]} | winds)


@pytest.mark.parametrize("demand", [{"scale": 2}, "{scale: 2}"])
def test_an_override_of_a_whole_section_warns_that_the_rest_is_gone(caplog, demand):
    quiet = {"duration_h": 0.1, "weather": {}, "control.mixed_mode": {"margin_s": 20}}
    compare("single-runway", vary=SPACINGS, overrides=quiet | {"demand": demand}, runs=1)
    (warning,) = caplog.messages
    assert warning.startswith("setting demand replaces all that the scenario has")


def test_one_run_has_no_interval_and_says_so(command):
    arguments = ["--vary", "demand.scale=0,2", "--duration", "1h", "--runs", 1, "--jobs", 1]
    printed = command("compare", "eastflow", *arguments, "--out", "out")
    other = json.loads(Path("out/comparison.json").read_text())["options"][1]
    estimates = [*other["metrics"].values(), *other["differences"].values()]
    assert {(each["low"], each["high"]) for each in estimates} == {(None, None)}
    assert "One run gives no interval" in printed.output


def test_a_stopped_comparison_flies_only_what_is_missing(monkeypatch, caplog):
    def stop(stage, share, scores):
        if share >= 0.5:
            raise KeyboardInterrupt

    whole = compare(vary=SPACINGS)
    with pytest.raises(KeyboardInterrupt):
        compare(vary=SPACINGS, out="out", progress=stop)
    assert f"of 6 runs; to go on, repeat the command with --out {Path.cwd() / 'out'}" in caplog.text
    with pytest.raises(atmsim.InputError, match="incomplete"):
        atmsim.report("out")
    with pytest.raises(atmsim.InputError, match="different command"):
        compare(vary={"control.spacing_s": [120, 101]}, out="out")
    flown = []
    measure = comparing.measure_run
    monkeypatch.setattr(comparing, "measure_run", lambda run: flown.append(1) or measure(run))
    assert compare(vary=SPACINGS, out="out").comparison_json == whole.comparison_json
    assert len(flown) == 3
    assert {file.name for file in Path("out").iterdir()} == {"comparison.json", "manifest.json"}
    with pytest.raises(atmsim.InputError, match="holds a comparison"):
        atmsim.run("out")


@pytest.mark.slow
def test_two_processes_and_a_cluster_give_the_same_result():
    expected = compare(vary=SPACINGS).comparison_json
    assert compare(vary=SPACINGS, jobs=2).comparison_json == expected
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        found = compare(vary=SPACINGS, jobs=None, scheduler=cluster.scheduler_address)
    assert found.comparison_json == expected


def test_real_entries_are_flown_in_every_run_and_can_be_thinned():
    atmsim.generate("eastflow", out="real", overrides=BUSY, tables="flights,tracks,routes")
    vary = {"demand.scale": [1, 0.5]}
    found = compare(demand="real", vary=vary, overrides={"demand.flows.departures": None}, runs=2)
    arrivals = json.loads(Path("real/manifest.json").read_text())["traffic"]["arrivals"]
    whole, half = (option["by_run"]["flights"] for option in found.options)
    assert whole == [arrivals] * 2
    assert 0 < half[0] < arrivals
    with pytest.raises(atmsim.InputError, match="--demand fixes"):
        compare(demand="real", vary={"weather.surface_wind.speed_mps": [2, 9]})


def test_a_controller_that_fails_is_named(command):
    Path("mine.py").write_text(
        "class Broken:\n    period_s = 10\n    def clearances(self, situation):\n        1 / 0\n"
    )
    arguments = ["--controller", "none", "--controller", "mine.py:Broken", "--duration", "5min"]
    printed = command("compare", "sector", *arguments, "--runs", 2, "--jobs", 1)
    assert printed.exit_code == 1
    assert "FAILED Broken\n  ZeroDivisionError" in printed.output


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("eastflow --vary control.spacng_s=1,2", "spacing_s"),
        ("eastflow --vary contrl.spacing_s=100,110", "did you mean 'control'"),
        ("eastflow --vary control.spacing_s=120,5", "control.spacing_s"),
        ("eastflow --vary control.spacing_s=", "give a list of values"),
        ("eastflow --vary demand.scale=1 --vary demand.scale=2", "twice"),
        ("eastflow --vary demand.scale=1,2 --set demand.scale=3", "also varied"),
        ("eastflow --vary seed=1,2", "the same for all runs"),
        ("eastflow --vary sensors.period_s=1,12", "only plug-in controllers see reports"),
        (
            "eastflow --vary enroute.mvp.margin=1.1,1.2",
            "no effect without --controller enroute.mvp",
        ),
        ("eastflow --set tasks.phase.period_s=30", "no effect"),
        ("eastflow --delay-limit 5min", "no effect without --vary demand.scale"),
        ("eastflow --vary demand.scale=1,2 --delay-limit 5", "a number and a unit"),
        ("eastflow sector", "differ in duration_h"),
        ("sector --vary control.spacing_s=100,120", "only free flights"),
        ("six-aircraft --vary demand.scale=1,2", "no flights by the hour"),
        ("encounters-straight", "no flights to compare"),
        ("sector --vary demand.scale=1,2 --runs 50000", "at most 50,000"),
    ],
)
def test_bad_input_is_refused_with_nothing_written(command, arguments, expected):
    printed = command("compare", *arguments.split(), "--out", "out")
    assert printed.exit_code == 2
    assert expected in printed.output
    assert not Path("out").exists()


@pytest.mark.slow
def test_the_page_gives_the_findings_and_fits_a_phone(visit):
    scenario = straight_in() | {"description": "<img src=x>"}
    scenario["demand"] = {"flows": {"all": {"per_hour": 30, "stream_shares": {"south": 1}}}}
    files = [save(Path(), scenario, "<b>one.yaml")]
    files.append(save(Path(), scenario | {"control": {"spacing_s": 200}}, "two.yaml"))
    atmsim.compare(files, runs=6, jobs=1, out="out")
    page = visit("out/report.html")
    page.set_viewport_size({"width": 390, "height": 800})
    assert "Against <b>one" in page.inner_text(".finding")
    assert "Delay per flight: higher by" in page.inner_text(".finding")
    assert "<img src=x>" in page.inner_text("body")
    page.wait_for_function("() => document.documentElement.scrollWidth <= 390")
