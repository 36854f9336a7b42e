"""The report, opened in a browser."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import atmsim
from atmsim.datasets.results import StoredResults
from atmsim.reporting import radar
from atmsim.reporting.chart import chart
from atmsim.reporting.report_data import ReportData

HOSTILE = '</script><b id="injected">'


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("install Chromium to test the report in a browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )


@pytest.fixture
def visit(browser):
    """Open a page. The test fails on any console error, and on any request."""
    problems, page = [], browser.new_page()
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", problems.append)
    local = ("file:", "blob:")
    page.on(
        "request", lambda request: request.url.startswith(local) or problems.append(request.url)
    )

    def visit(path):
        page.goto(Path(path).absolute().as_uri())
        page.wait_for_selector("body[data-figures=drawn]", timeout=90_000)
        return page

    yield visit
    page.close()
    assert problems == []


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


def test_names_stay_text(fly, visit):
    rows = [
        {"time": f"2019-03-01T00:0{n}+08:00", "stream": "west", "callsign": HOSTILE} for n in (1, 3)
    ]
    listed = [
        {"name": each, "label": HOSTILE + each[0]}
        for each in ("approach.nominal", "conflict.cpa", "phase.rules")
    ]
    changes = {"demand.flights": rows, "description": HOSTILE, "predictors": listed}
    page = visit(
        fly("eastflow", changes, predictors=None, duration="30min", report=True).folder
        / "report.html"
    )
    page.locator(".worst a", has_text=HOSTILE).first.click()
    assert page.inner_text("#details").startswith(HOSTILE)
    assert HOSTILE + "a" in page.locator(".legendtext").all_text_contents()
    assert page.locator("#injected").count() == 0


def test_no_button_or_link_leads_out_of_the_page(fly, visit):
    result = fly("eastflow", predictors="approach.nominal", duration="1h", report=True)
    page = visit(result.folder / "report.html")
    page.context.set_offline(True)
    popups = []
    page.on("popup", popups.append)
    titles = page.locator(".modebar-btn").evaluate_all("all => all.map(b => b.dataset.title)")
    local = {"Zoom", "Pan", "Zoom in", "Zoom out", "Autoscale", "Reset axes"}
    assert {title for title in titles if not title.startswith("Download plot")} == local
    links = page.locator("a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    assert {link[0] for link in links if link} == {"#"}

    with page.expect_download():
        for button in page.locator(".plot").first.locator(".modebar-btn").all():
            button.dispatch_event("click")
    page.locator("a, button:not(.modebar-btn)").evaluate_all("all => all.forEach(b => b.click())")
    assert page.url.startswith("file:")
    assert popups == []


def test_every_kind_of_folder_has_a_report(fly, load, visit, command):
    flown = fly("hongkong-taipei", {"start": "2021-03-01T08:00+08:00"}, duration="2h")
    assert not (flown.folder / "report.html").exists()
    sources = [
        flown.tracks,
        flown.table("recorder"),
        flown.flights.select("entry_time", "landing_time"),
    ]
    replays = [fly(load(each).folder, predictors=None, report=True) for each in sources]
    others = [
        fly("encounters-straight", {"encounters.pairs": 300}, predictors="conflict.cpa"),
        fly("eastflow", {"demand.scale": 0}, predictors="phase.rules", duration="1h"),
        fly("eastflow", predictors="phase.rules", duration="1h", tables="none", report=True),
    ]
    assert not (others[-1].folder / "report.html").exists()
    for each in (flown, *others):
        assert command("report", each.folder).exit_code == 0
    has_radar = [
        visit(each.folder / "report.html").locator("#radar").count()
        for each in (flown, *replays, *others)
    ]
    assert has_radar == [1, 1, 0, 0, 0, 0, 0]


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


def test_figures_agree_with_the_scores(day):
    figures = atmsim.figures(day.folder)
    for title, metric, tolerance in (("Approach time", "mae_s", 1e-4), ("Trajectory", "horizontal_m@120s", 0.01), ("Conflict", "brier", 1e-3)):  # fmt: skip
        ends = {each.name: each.y[-1] for each in figures[f"{title}: The score so far"].data}
        assert ends == pytest.approx(
            dict(day.scores.filter(metric=metric).select("predictor", "value").rows()),
            rel=tolerance,
        )
    colours = {(each.name, each.line.color) for figure in figures.values() for each in figure.data if each.name == "approach.queue" and each.mode == "lines"}  # fmt: skip
    assert len(colours) == 1


def test_bad_folders(command, day):
    assert "not a dataset" in command("report", ".").stderr
    assert (
        "should end in .html"
        in command("report", day.folder, "--out", day.folder / "scores.json").stderr
    )
    assert json.loads((day.folder / "scores.json").read_text())["scores"]
