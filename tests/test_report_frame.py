"""The leaderboard, the plots and the navigation of a report, as a reader uses them in a browser."""

import re
from itertools import combinations
from xml.etree import ElementTree

import pytest

import atmsim
from atmsim_predictors.approach.nominal import Nominal

PHONE = {"width": 390, "height": 800}


class Early(Nominal):
    early_s = 0

    def predict(self, questions):
        return super().predict(questions) - self.early_s


@pytest.fixture(scope="module")
def seven(tmp_path_factory):
    """The baseline is too early already. One predictor equals it, and six are earlier still."""
    predictors = [
        type(f"NominalLess{early_s}Seconds", (Early,), {"early_s": early_s})()
        for early_s in (0, 30, 40, 60, 90, 130, 200)
    ]
    return atmsim.run(
        "eastflow",
        overrides={"start": "2019-03-01T09:00+08:00", "free_flight": None},
        predictors=predictors,
        duration="5h",
        importance=True,
        tables=["flights", "answers"],
        out=tmp_path_factory.mktemp("seven"),
    )


def boxes(locator):
    return locator.evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")


def overlap(one, other):
    across = min(one["right"], other["right"]) - max(one["left"], other["left"])
    down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
    return across > 1 and down > 1


def test_the_page_says_who_is_best_and_whether_that_is_real(seven, visit):
    page = visit(seven.folder / "report.html")
    table = page.locator("section", has_text="The best comes first").locator("table").first
    head = " ".join(table.locator("thead").inner_text().split())
    assert "Mean error at entry lower is better" in head
    assert "against approach.nominal" in head

    leader, *others = seven.leaderboard.rows(named=True)
    lines = [" ".join(text.split()) for text in table.locator("tbody tr").all_inner_texts()]
    for row, line in zip(others, lines[1:], strict=True):
        assert line.startswith(row["predictor"])
        assert ("worse p" in line) == (row["p_against_leader"] < 0.05)
        assert ("possible tie p" in line) == (row["p_against_leader"] >= 0.05)
        assert (row["difference_low"] > 0) == (row["p_against_leader"] < 0.05)
        assert float(re.search(r"\+([\d.]+) s", line)[1]) == pytest.approx(row["value"] - leader["value"], abs=0.5)  # fmt: skip
    # This is the case that the intervals alone would call a tie.
    assert any(row["low"] < leader["high"] and row["p_against_leader"] < 0.05 for row in others)
    assert any("possible tie" in line for line in lines)

    summary = page.inner_text("#section-1")
    assert leader["predictor"] in page.inner_text(".finding-answer")
    for words in ("A run", "Simulated", "ZSNJ", "1 Mar 2019, 09:", "UTC+8"):
        assert words in summary
    assert {"Entry", "Inside", "Waiting outside"} < set(page.locator("dt").all_inner_texts())


def test_seven_predictors_on_a_phone(seven, visit):
    page = visit(seven.folder / "report.html")
    page.set_viewport_size(PHONE)
    page.wait_for_function(
        "() => [...document.querySelectorAll('.main-svg')].every(svg => svg.clientWidth < 390)"
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    scrolls = page.locator(".scrolls").first
    assert boxes(scrolls.locator("td", has_text="possible tie"))[0]["right"] <= 390
    scrolls.evaluate("box => box.scrollLeft = box.scrollWidth")
    assert scrolls.evaluate("box => box.scrollLeft") > 100
    names = scrolls.locator("tbody th")
    assert len(boxes(names)) == 8
    assert all(0 <= box["left"] < box["right"] < 200 for box in boxes(names))
    swatches = names.locator(".swatch").evaluate_all("all => all.map(s => s.style.background)")
    assert len(set(swatches)) == 8

    figure = page.locator("figure", has_text="Permutation importance by feature")
    assert figure.locator(".plot-key button").count() == 7
    texts = figure.locator(".ytick text, .xtitle, .plot-key button, figcaption > :visible")
    assert not any(overlap(*pair) for pair in combinations(boxes(texts), 2))
    assert all(box["left"] >= 0 and box["right"] <= 390 for box in boxes(texts))
    assert min(box["height"] for box in boxes(figure.locator(".point"))) >= 6

    figure.scroll_into_view_if_needed()
    (plot,) = boxes(figure.locator(".nsewdrag"))
    before = page.evaluate("scrollY")
    browser = page.context.new_cdp_session(page)
    browser.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    x = plot["left"] + 50
    browser.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [{"x": x, "y": plot["top"] + 40}]})  # fmt: skip
    for down in range(60, 200, 20):
        browser.send("Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [{"x": x, "y": plot["top"] + down}]})  # fmt: skip
    browser.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function(f"() => scrollY < {before} - 50", timeout=10_000)
    assert figure.locator(".reset-plot").is_hidden()
    assert boxes(page.locator("#navigation"))[0]["top"] == 0
    assert page.inner_text("#navigation [aria-current]") == "Approach time"


def test_a_plot_is_zoomed_saved_themed_and_printed(seven, visit):
    page = visit(seven.folder / "report.html")
    figure = page.locator("figure", has_text="Cumulative error at entry")
    figure.locator(".plot-key button").last.click()
    assert (
        figure.locator(".scatterlayer .trace").count() == 7
    )  # Of seven predictors and the baseline.
    figure.locator(".nsewdrag").drag_to(figure.locator(".nsewdrag"), target_position={"x": 20, "y": 20}, force=True)  # fmt: skip
    figure.locator(".reset-plot").click()
    assert figure.locator(".plot").evaluate("plot => plot.layout.xaxis.range[0]") == 0

    def ink():
        return figure.locator(".xtitle").evaluate("title => title.style.fill")

    dark_ink = ink()
    page.emulate_media(color_scheme="dark")
    page.wait_for_function("() => document.querySelector('.xtitle').style.fill == getComputedStyle(document.body).color")  # fmt: skip
    assert ink() != dark_ink

    with page.expect_download() as download:
        figure.locator(".save-plot").click()
    name = download.value.suggested_filename
    assert name == "eastflow-approach-time-cumulative-error-at-entry.svg"
    drawing = ElementTree.parse(download.value.path()).getroot()
    assert drawing.get("width") == "800"
    texts = {"".join(each.itertext()): each for each in drawing.findall(".//{*}text")}
    assert dark_ink in texts["Cumulative error at entry"].get("style")
    assert sum("NominalLess" in text for text in texts) == 7

    page.set_viewport_size({"width": 703, "height": 1000})  # A4, less its margins.
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert ink() == dark_ink
    printed = boxes(page.locator(".main-svg:first-child, table:visible, figcaption, .key"))
    assert not any(overlap(*pair) for pair in combinations(printed, 2))
    assert max(box["right"] for box in printed) <= 703
