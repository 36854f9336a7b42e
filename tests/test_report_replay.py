"""The report's radar replay, opened in a browser."""

import numpy as np
import polars as pl

import atmsim
from atmsim.datasets.results import StoredResults
from atmsim.reporting import radar
from atmsim.reporting.chart import chart
from atmsim.reporting.report_data import ReportData


def test_a_day_plays_and_follows_its_worst_errors(day, visit):
    assert (day.folder / "report.html").stat().st_size < 12e6
    page = visit(day.folder / "report.html")
    assert page.locator(".plot .main-svg").count() >= page.locator(".plot").count() >= 20
    opens_s = int(page.input_value("#time"))
    tracks = day.tracks.group_by(day.tracks["timestamp"].dt.truncate("20s")).agg(
        pl.col("flight_id").n_unique()
    )
    assert int(page.inner_text("#clock").split()[-2]) >= tracks["flight_id"].max() - 2
    # A canvas silently keeps its last colour if it is given an invalid one.
    page.evaluate("""() => {
        const real = Object.getOwnPropertyDescriptor(CanvasRenderingContext2D.prototype, "strokeStyle");
        Object.defineProperty(CanvasRenderingContext2D.prototype, "strokeStyle", { ...real,
            set(ink) { (window.inks ??= new Set()).add(ink); real.set.call(this, ink); } });
    }""")
    page.focus("#screen")
    page.keyboard.press("Space")
    page.wait_for_function(f"() => document.getElementById('time').value > {opens_s + 10}")
    page.click("#play")
    assert page.evaluate("[...window.inks].filter((ink) => !CSS.supports('color', ink))") == []
    page.select_option("#aircraft", index=1)
    assert "phase.sequence: " in page.inner_text("#details")

    answers = day.answers.filter(predictor="approach.queue", at_entry=True)
    worst = answers.row((answers["answer"] - answers["label"]).abs().arg_max(), named=True)
    callsign = day.flights.filter(flight_id=worst["flight_id"])["callsign"].item()
    page.locator(".worst a[data-predictor='approach.queue']").first.click()
    assert page.inner_text("#details").startswith(callsign)
    assert f"{worst['timestamp']:%H:%M}" in page.inner_text("#clock")
    assert page.is_visible("#landing")
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 375")


def test_the_radar_draws_the_runways_that_an_import_found(fly, load):
    tracks = fly("eastflow", {"free_flight": None}, duration="3h").tracks
    moved = tracks.with_columns(pl.col("longitude") + 6)  # Out to sea, where none is listed.
    imported = load(moved, airport="31.735,124.866").folder
    replay = fly(imported, predictors="approach.nominal").folder
    for folder in (imported, replay):
        runways = chart(ReportData(StoredResults(folder)), run=0)["runways"]
        assert runways
        assert abs(np.array(runways)).max() < 6000


def test_a_large_dataset_is_sampled_and_says_so(day, monkeypatch):
    monkeypatch.setattr(radar, "_MOST_AIRCRAFT_SECONDS", 50_000)
    text = atmsim.report(day.folder, out="small.html").read_text(encoding="utf-8")
    assert "The replay and its worst errors cover" in text
    assert len(text) < (day.folder / "report.html").stat().st_size - 1e6
