"""Fitting a twin, and flying real entries."""

from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import atmsim
from airspaces import straight_in
from atmsim import InputError
from atmsim.calibration.comparison import arrival_statistics, landings
from atmsim.calibration.curfews import fit_curfews
from atmsim.calibration.runway_use import fit_day_shares, fit_runway_use
from atmsim.calibration.twin import fly as fly_scenario
from atmsim.calibration.wind import estimate_wind
from atmsim.scenario import Scenario, load_scenario
from atmsim.scenario.environment import Weather
from atmsim.scenario.fields import BadValueError
from atmsim.simulation.traffic import Traffic

ARRIVALS_ONLY = {"free_flight": None, "demand.flows.departures": None, "airspace.areas": None}


@pytest.fixture(scope="module")
def nanjing(tmp_path_factory):
    return atmsim.generate(
        "eastflow",
        runs=8,
        overrides=ARRIVALS_ONLY,
        tables="flights,tracks",
        jobs=1,
        out=tmp_path_factory.mktemp("days"),
    )


@pytest.fixture(scope="module")
def twin(nanjing, tmp_path_factory):
    return atmsim.calibrate(nanjing.folder, out=tmp_path_factory.mktemp("twin") / "twin.yaml")


def as_log(result, days=2):
    reports = result.tracks.join(result.flights.select("flight_id", "entry_time"), on="flight_id")
    entries = (
        reports.filter(pl.col("timestamp") <= pl.col("entry_time")).group_by("flight_id").last()
    )
    state = pl.col("latitude", "longitude", "altitude", "groundspeed", "track").name.prefix(
        "entry_"
    )
    flights = result.flights.filter(pl.col("run") < days).select(
        "flight_id", "callsign", "runway", "entry_time", "landing_time"
    )
    return flights.join(entries.select("flight_id", state), on="flight_id").sort("entry_time")


@pytest.mark.slow
def test_a_round_trip_recovers_nanjing(twin):
    fitted, true = load_scenario(twin.scenario).scenario, load_scenario("eastflow").scenario
    flow = fitted.demand.flows["arrivals"]
    assert 24 * np.mean(flow.per_hour) == pytest.approx(
        sum(true.demand.flows["arrivals"].per_hour), rel=0.05
    )
    assert [flow.stream_shares[fix] for fix in ("OF", "OREVO", "TAPEN")] == pytest.approx(
        [28, 33, 35], abs=2.5
    )
    assert fitted.control.spacing_s == pytest.approx(true.control.spacing_s, rel=0.05)
    assert not any("constructed" in name for name in fitted.airspace.routes)
    assert list(fitted.demand.flows) == ["arrivals"]
    assert fitted.airspace.level_system == "metric"
    assert fitted.control.descent_deg == pytest.approx(true.control.descent_deg, abs=0.3)
    assert fitted.sensors.period_s == true.sensors.period_s
    assert twin.figures["twin"]["gap_wasserstein_s"] < 12
    assert twin.figures["twin"]["wasserstein_s"] < 35
    assert "Altitude of arrivals" in twin.report.read_text(encoding="utf-8")


@pytest.mark.slow
def test_real_entries_are_flown_without_their_landing_times(nanjing, twin, load, fly):
    log = as_log(nanjing)
    late = log.with_columns(pl.col("landing_time") + timedelta(minutes=7))
    folder = load(log).folder
    one, other = (
        fly(twin.scenario, demand=each, tables="flights").flights
        for each in (folder, load(late).folder)
    )
    assert one.equals(other)
    assert (
        np.quantile(abs((one["entry_time"].sort() - log["entry_time"]).dt.total_seconds()), 0.9)
        < 10
    )
    usual = arrival_statistics(landings(one), landings(log))
    assert usual["wasserstein_s"] < 40
    for changes, flights, is_slower in (({"demand.scale": 1.2}, 1.2, True), ({"demand.scale": 0.7}, 0.7, False), ({"control.spacing_s": 90}, 1, False)):  # fmt: skip
        changed = fly(twin.scenario, changes, demand=folder, tables="flights").flights
        assert len(changed) == pytest.approx(flights * len(log), rel=0.08)
        assert (landings(changed)["flight_s"].mean() > usual["flight_time_mean_s"]) == is_slower
    part = fly(
        "eastflow",
        ARRIVALS_ONLY | {"start": "2019-03-02T12:00+08:00"},
        demand=folder,
        duration="1h",
    ).flights
    assert set(part["callsign"]) == set(
        log.filter(pl.col("entry_time").dt.strftime("%d %H") == "02 04")["callsign"]
    )


@pytest.mark.slow
def test_a_thin_log_gets_constructed_routes(nanjing, load, command):
    log = (
        as_log(nanjing, days=8)
        .gather_every(10)
        .drop("entry_groundspeed", "entry_altitude", "runway")
    )
    folder = load(log, airport="ZSNJ").folder
    assert (
        "no arrival names its runway; add --runway"
        in command("calibrate", folder, "--out", "thin.yaml").stderr
    )
    result = command(
        "calibrate",
        folder,
        "--out",
        "thin.yaml",
        "--runway",
        "07=31.7135,118.8481,58,43",
        "--no-report",
    )
    assert "Distance from the real approach times (s)" in result.stdout
    assert all(
        name.endswith("(constructed)")
        for name in load_scenario("thin.yaml").scenario.airspace.routes
    )
    assert "exists" in command("calibrate", folder, "--out", "thin.yaml").stderr


@pytest.mark.slow
def test_a_log_of_named_fixes_needs_only_their_places(nanjing, load, command, fly):
    columns = ["callsign", "entry_fix", "runway", "entry_time", "landing_time"]
    log = nanjing.flights.filter(pl.col("entry_fix").is_in(["OF", "TAPEN"])).select(columns)
    log = log.sort("entry_time").gather_every(12)
    folder = load(log, airport="ZSNJ").folder
    calibrate = ["calibrate", folder, "--out", "fixes.yaml", "--no-report"]
    fixes = load_scenario("eastflow").scenario.airspace.fixes
    options = {name: f"--fix={name}={fix.latitude_deg},{fix.longitude_deg}" for name, fix in fixes.items()}  # fmt: skip

    assert "give the place of OF, TAPEN, as in --fix OF=LAT,LON" in command(*calibrate).stderr
    assert "the place of OF, as" in command(*calibrate, options["TAPEN"]).stderr
    assert "did you mean 'TAPEN'" in command(*calibrate, "--fix=TAPN=31,119").stderr
    assert "check the order and the signs" in command(*calibrate, "--fix=OF=-32,118").stderr
    assert "write its LAT,LON" in command(*calibrate, "--fix=OF=32").stderr
    assert command(*calibrate, options["OF"], options["TAPEN"]).exit_code == 0

    flown = fly("fixes.yaml", demand=folder, tables="flights").flights.sort("entry_time")
    assert sorted(flown.select("callsign", "stream").rows()) == sorted(log.select("callsign", "entry_fix").rows())  # fmt: skip
    real = landings(log.with_columns(flight_id="callsign"))
    assert arrival_statistics(landings(flown), real)["wasserstein_s"] < 50
    with pytest.raises(InputError, match=r"--set 'airspace\.fixes\.OF="):
        fly("mianyang", demand=folder)


def test_what_is_missing_is_named(nanjing, load, fly):
    log = as_log(nanjing)
    cases = {
        "needs 60 arrivals over 2 days, and there are 30": log.head(30),
        "lack entry_latitude": log.drop("entry_latitude"),
        "nothing says where runway 07 lies; add --airport": log,
        "import with --airport": nanjing.tracks.head(2000),
    }
    for message, rows in cases.items():
        with pytest.raises(InputError, match=message):
            atmsim.calibrate(load(rows).folder, out="twin.yaml")
    assert not Path("twin.yaml").exists()
    with pytest.raises(InputError, match="is it of another airport"):
        fly("mianyang", demand=load(log).folder)


def test_wind_is_read_from_entry_speeds():
    generator = np.random.default_rng(0)
    entry_s, track_rad = np.arange(1000) * 180.0, generator.uniform(0, 2 * np.pi, 1000)
    wind = np.where(entry_s < 90_000, 25j, -10)
    speeds_mps = 165 + (wind * np.exp(-1j * track_rad)).real + generator.normal(0, 8, 1000)
    log = pl.DataFrame(
        {
            "entry_s": entry_s,
            "speed_mps": speeds_mps,
            "track_deg": np.degrees(track_rad),
            "altitude_m": 4000.0,
        }
    )
    assert estimate_wind(log, 0).at(np.array([40_000, 140_000])) == pytest.approx([25j, -10], abs=3)


@pytest.mark.parametrize(("changes", "more_s"), [
    ({"control.spacing_by_hour_s": [30] * 24}, 30),
    ({"airspace.configurations.east.spacing_offset_s": 30}, 30),
    ({"control.pressure": {"s_per_arrival": 0.3, "usual_ahead": 110}}, 30),
    ({"control.wind_spacing": {"s_per_mps": 2, "usual_mps": 5, "height_m": 9000}, "weather.observed": [{"time": "2019-03-01T00:00Z", "height_m": 9000, "from_deg": 58, "speed_mps": 20}]}, 30),
])  # fmt: skip
def test_what_moves_the_spacing(fly, changes, more_s):
    busy = ARRIVALS_ONLY | {
        "demand.flows.arrivals.per_hour": 32,
        "control.spacing_s": 150,
        "control.spacing_sd_s": 0,
    }
    gaps_s = [fly("eastflow", busy | each, duration="2h").flights["landing_time"].sort().diff().median().total_seconds() for each in ({}, changes)]  # fmt: skip
    assert gaps_s[1] - gaps_s[0] == pytest.approx(more_s, abs=5)


@pytest.mark.parametrize(("week_days", "pairs"), [(7, [{"L", "R"}]), (99, [])])
def test_parallel_runways_alternate_only_if_some_days_mirror_the_others(week_days, pairs):
    local_s = np.arange(0, 21 * 86400, 600.0)
    is_left = (local_s % 86400 < 15 * 3600) ^ (local_s // 86400 // week_days % 2 == 1)
    used = pl.Series(np.where(is_left, "L", "R"))
    use = fit_runway_use(used, local_s, np.zeros(len(used), complex), {"L": [270], "R": [270]})
    assert [set(pair) for pair in use["alternate"]] == pairs
    assert [(row["start"], row["preference"][0]) for row in use["timetable"]] == [
        ("00:00", "L"),
        ("15:00", "R"),
    ]


def test_configurations_that_alternate_each_get_days_of_their_own():
    use = {"preference": "east", "tailwind_limit_mps": 15, "alternate": [["east", "west"]]}
    overrides = {f"runway_use.{key}": value for key, value in use.items()}
    days = [
        fly_scenario(
            load_scenario(
                "eastflow", overrides | ARRIVALS_ONLY | {"seed": seed, "duration_h": 1}
            ).scenario
        )
        .flights["runway"]
        .drop_nulls()
        for seed in range(10)
    ]
    is_east = [set(day.is_in(["06", "07"])) for day in days if len(day)]
    assert {True} in is_east
    assert {False} in is_east
    assert {True, False} not in is_east


def test_whole_days_make_up_the_runway_use_that_the_wind_does_not_explain():
    always_east = {"runway_use.preference": "east", "runway_use.tailwind_limit_mps": 15}
    scenario, local_s = load_scenario("eastflow", always_east).scenario, np.arange(1000) * 900.0

    def fitted(scenario, west):
        return fit_day_shares(scenario, pl.Series(["west"] * west + ["east"] * (1000 - west)), local_s)  # fmt: skip

    assert fitted(scenario, 30) == {}
    shares = fitted(scenario, 400)
    assert shares == {"west": pytest.approx(0.4, abs=0.07)}
    assert fitted(scenario.with_values(runway_use={"day_shares": {"west": 0.4}}), 400) == {}


def test_a_wait_that_cannot_be_flown_is_spent_outside(fly):
    scenario = straight_in()
    del scenario["airspace"]["routes"]["SOUTH"]["holds"]
    scenario["demand"] = {"flows": {"all": {"per_hour": 8, "stream_shares": {"south": 1}}}}
    flights = fly(scenario, {"control.disturbance_s": 900}).flights
    assert flights["landing_time"].count() == 8
    assert flights["outside_wait_s"].max() > 300


def test_a_curfew_holds_early_arrivals_and_is_found_again(fly):
    curfew = {"control.curfews": [{"start": "11:45", "end": "12:00"}], "demand.scale": 0.7}
    flights = fly("eastflow", ARRIVALS_ONLY | curfew, duration="12d", tables="none").flights
    landing_s = flights["landing_time"].dt.epoch("s").to_numpy() + 8 * 3600
    minutes = landing_s % 86400 / 60
    assert ((minutes > 715) & (minutes < 719.5)).sum() <= 1 < ((minutes > 720) & (minutes < 725)).sum() - 20  # fmt: skip
    ((start_s, end_s),) = fit_curfews(landing_s - flights["delay_s"].to_numpy(), landing_s)
    assert (start_s / 60, end_s / 60) == pytest.approx((705, 720), abs=3)


@pytest.mark.slow
def test_an_airport_without_a_curfew_gets_none(twin):
    assert load_scenario(twin.scenario).scenario.control.curfews == []


def test_a_daily_cycle_in_entry_speeds_is_not_taken_for_wind():
    generator = np.random.default_rng(0)
    entry_s, track_rad = np.arange(0, 10 * 86400, 180.0), generator.uniform(0, 2 * np.pi, 4800)
    seeming = 20j + 10 * np.sin(2 * np.pi * entry_s / 86400)
    speeds_mps = 165 + (seeming * np.exp(-1j * track_rad)).real
    columns = {"speed_mps": speeds_mps, "track_deg": np.degrees(track_rad), "altitude_m": 4000.0}
    wind = estimate_wind(pl.DataFrame({"entry_s": entry_s} | columns), 0)
    assert abs(wind.at(entry_s[200:-200]) - 20j).max() < 2


@pytest.mark.parametrize("speeds_mps", [(77, 77), (200, 200), (80, 240)])
def test_entries_from_one_side_do_not_pass_for_a_steady_wind(speeds_mps):
    entry_s = np.arange(1000) * 180.0
    columns = {"speed_mps": np.repeat(speeds_mps, 500), "track_deg": 90.0, "altitude_m": 3700.0}
    wind = estimate_wind(pl.DataFrame({"entry_s": entry_s} | columns), 0)
    assert abs(wind.at(entry_s).mean()) < 2
    Weather.model_validate(wind.weather_section(entry_s, sets_capacity=True))


def test_an_entry_that_cannot_land_is_refused_or_put_on_its_route(fly):
    scenario = straight_in()
    scenario["demand"] = {"flights": [{"time": scenario["start"], "stream": "south", "level_m": 12_000}]}  # fmt: skip
    with pytest.raises(InputError, match="at 12000 m cannot fly"):
        fly(scenario)
    result = fly(scenario, {"demand.route_if_unflyable": True})
    assert result.flights["landing_time"].count() == 1
    assert result.truth["altitude"].max() < 20_000


def test_a_route_is_not_refused_for_one_runs_gale():
    def check(level_m):
        scenario = straight_in()
        scenario["airspace"]["routes"]["SOUTH"]["levels_m"] = level_m
        gale = {"height_m": 1500, "from_deg": 180, "speed_mps": 60, "sd_mps": 0}
        Traffic(Scenario.model_validate(scenario | {"weather": {"winds_aloft": [gale]}}))

    check(7000)
    with pytest.raises(BadValueError, match="at 8000 m cannot fly route SOUTH"):
        check(8000)
