"""The report, opened in a browser."""

import json
import re
from xml.etree import ElementTree

import pytest

import atmsim

HOSTILE = '</script><b id="injected">'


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
    page.wait_for_selector("#flight-name")
    assert page.inner_text("#flight-name") == HOSTILE
    page.fill("#search", "injected")
    assert HOSTILE in page.inner_text("#matches")
    page.press("#search", "Escape")
    assert HOSTILE + "a" in page.inner_text(".plot-key >> nth=0")
    assert HOSTILE + "a" in page.inner_text(".finding >> nth=0")
    with page.expect_download() as download:
        page.locator("figure", has_text=f"Confusion of {HOSTILE}").locator(".save-plot").click()
    drawing = ElementTree.parse(download.value.path()).getroot()
    assert f"Confusion of {HOSTILE}p" in "".join(drawing.itertext())
    assert re.fullmatch(r"[a-z-]+\.svg", download.value.suggested_filename)
    assert page.locator("#injected").count() == 0


def test_no_button_or_link_leads_out_of_the_page(fly, visit):
    result = fly("eastflow", predictors="approach.nominal", duration="1h", report=True)
    page = visit(result.folder / "report.html")
    page.context.set_offline(True)
    popups = []
    page.on("popup", popups.append)
    assert page.locator(".modebar-btn").count() == 0  # One of Plotly's buttons uploads the data.
    links = page.locator("a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    assert {link[0] for link in links if link} == {"#"}

    page.locator("a, button:not(.save-plot)").evaluate_all("all => all.forEach(b => b.click())")
    with page.expect_download():
        page.locator(".save-plot").first.click()
    assert page.url.startswith("file:")
    assert popups == []


@pytest.mark.slow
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
