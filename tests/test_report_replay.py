"""The report's radar replay, used in a browser."""

import re
from datetime import timedelta
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import atmsim
from atmsim.api import Answers
from browsing import watched_page

PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
MIDNIGHT = "2019-03-01T00"


class Silent:
    task = "conflict"

    def predict(self, questions):
        return np.full(len(questions), 0.01)


class Nervous:
    task = "conflict"

    def predict(self, questions):
        return np.full(len(questions), 0.9)


class Fork:
    """It answers that each flight goes east at 200 m/s, or less likely north."""

    task = "trajectory"

    def predict(self, questions):
        here_m = np.stack([questions[name] for name in ("x_m", "y_m", "altitude_m")], axis=1)
        ahead_m = 200 * np.array([30, 60, 120, 180, 300])[:, None]
        ways_m = np.array([ahead_m * [1, 0, 0], ahead_m * [0, 1, 0]])
        weights = np.tile([0.7, 0.3], (len(here_m), 1))
        return Answers(paths=here_m[:, None, None] + ways_m, weights=weights)


def head_on(names, north_nm, aside_nm, above_ft):
    """Two flights that pass each other after 240 s."""
    both = {"true_speed_kt": 450}
    east = {"east_nm": -30, "north_nm": north_nm, "level_ft": 33000, "track_deg": 90}
    west = {"east_nm": 30, "north_nm": north_nm + aside_nm, "level_ft": 33000 + above_ft}
    return [
        both | east | {"callsign": names[0]},
        both | west | {"callsign": names[1], "track_deg": 270},
    ]


@pytest.fixture(scope="module")
def crossings(tmp_path_factory):
    """A and B lose separation, C and D stay clear, and nobody is asked about E and F."""
    aircraft = [*head_on("AB", 0, 1, 400), *head_on("CD", 40, 7, 0), *head_on("EF", -40, 3, 900)]
    changes = {
        "free_flight.per_hour": 0,
        "free_flight.crossings": None,
        "free_flight.side_nm": 160,
        "free_flight.aircraft": aircraft,
        "tasks.conflict": {"converging_within_zones": 0, "nearby_ft": 500, "nearby_nm": 30},
    }
    predictors = [Silent(), Nervous(), Fork()]
    folder = tmp_path_factory.mktemp("crossings")
    return atmsim.run("sector", overrides=changes, predictors=predictors, out=folder)


@pytest.fixture(scope="module")
def rush(tmp_path_factory):
    """More arrivals than the runway takes, so that some hold; and later a storm and a closure."""
    storm = {"latitude_deg": 32.2, "longitude_deg": 118.3, "start": "13:10", "speed_kt": 30}
    changes = {
        "start": "2019-03-01T12:00+08:00",
        "demand.scale": 2,
        "weather.storms": {"CB1": storm},
        "runway_use.closures": [{"runway": "06", "start": "13:15", "end": "13:25"}],
    }
    return atmsim.run(
        "eastflow",
        overrides=changes,
        duration="90min",
        predictors=["approach.nominal", "phase.rules"],
        out=tmp_path_factory.mktemp("rush"),
    )


def opened(page, result, address=""):
    page.goto((result.folder / "report.html").as_uri() + address)
    page.wait_for_selector("body[data-radar=ready]", timeout=90_000)
    return page


@pytest.fixture(scope="module")
def crossings_page(browser, crossings):
    with watched_page(browser) as page:
        yield opened(page, crossings)


@pytest.fixture(scope="module")
def rush_page(browser, rush):
    with watched_page(browser) as page:
        yield opened(page, rush)


@pytest.fixture
def terminal(rush_page):
    """The page of `rush` with nothing picked, half an hour in."""
    rush_page.press("#screen", "Escape")
    rush_page.click("#reset-view")
    rush_page.fill("#time", "1800")
    return rush_page


def picture(page):
    """What the scope shows: each aircraft's point by its name, the labels, and the scale."""
    return page.evaluate("""() => {
        const { aircraft, labels, metresAPixel } = document.getElementById("screen").picture;
        return {
            points: Object.fromEntries(aircraft.map(({ flight, point }) => [flight.name, point])),
            labels: labels.map(({ lines, box, point }) => ({ text: lines.map((line) => line.text).join(" | "), point, ...box })),
            metresAPixel,
        };
    }""")


def texts(page):
    return [label["text"] for label in picture(page)["labels"]]


def go_to(page, address):
    page.evaluate(
        """(address) => new Promise((done) => {
            addEventListener("hashchange", done, { once: true });
            history.replaceState(null, "", "#");
            location.hash = address;
        })""",
        address,
    )


def search(page, text):
    page.fill("#search", text)
    page.press("#search", "Enter")


def local(time):
    return f"{time + timedelta(hours=8):%H:%M:%S}"


def worst_of(page, predictor):
    return page.locator(f".worst [data-title='{predictor}'] a")


def test_search_finds_a_flight_that_is_not_in_the_air(rush, terminal):
    last = rush.flights.sort("start_time").row(-1, named=True)
    assert last["callsign"] not in picture(terminal)["points"]
    search(terminal, last["callsign"].lower())
    assert terminal.inner_text("#flight-name") == last["callsign"]
    assert last["callsign"] in picture(terminal)["points"]

    search(terminal, last["callsign"] + "9")
    assert terminal.inner_text("#matches") == "No flight has this callsign."
    assert terminal.inner_text("#flight-name") == last["callsign"]


def test_the_view_follows_a_flight_and_its_panel_stays_after_landing(rush, terminal):
    whole_scale = picture(terminal)["metresAPixel"]
    flight = rush.flights.filter(kind="arrival").sort("start_time").row(-1, named=True)
    name = flight["callsign"]
    search(terminal, name)
    point = picture(terminal)["points"][name]
    for _ in range(8):
        terminal.keyboard.press(".")
    assert picture(terminal)["points"][name] == pytest.approx(point)
    terminal.keyboard.press("ArrowLeft")  # Panning ends the following.
    terminal.keyboard.press(".")
    assert picture(terminal)["points"][name] != pytest.approx([point[0] + 60, point[1]], abs=3)

    terminal.keyboard.press(">")
    terminal.keyboard.press(">")
    landing = flight["landing_time"] + timedelta(seconds=0.5)
    assert terminal.inner_text("#flight-status") == f"Landed at {local(landing)}"
    assert "approach.nominal" in terminal.inner_text("#flight-answers")
    assert terminal.is_visible("#landing")
    terminal.click("#reset-view")
    assert picture(terminal)["metresAPixel"] == whole_scale


def test_a_worst_error_shows_the_whole_flight_and_its_hold(rush, terminal):
    answers = rush.answers.filter(predictor="approach.nominal", at_entry=True)
    worst = answers.row((answers["answer"] - answers["label"]).abs().arg_max(), named=True)
    flight = rush.flights.filter(flight_id=worst["flight_id"]).row(0, named=True)
    assert flight["holding_s"] > 0
    link = worst_of(terminal, "approach.nominal").first
    assert f"It held for {flight['holding_s'] // 60:.0f} min" in link.inner_text()
    link.click()
    assert terminal.inner_text("#flight-name") == flight["callsign"]
    assert terminal.inner_text("#clock-time") == local(worst["timestamp"])
    assert f"(\N{MINUS SIGN}{worst['label'] - worst['answer']:,.0f} s)" in terminal.inner_text(
        "#flight-answers"
    )

    given = rush.table("clearances").filter(flight_id=worst["flight_id"])
    assert terminal.locator("#clearances li").count() == len(given)
    hold = f"Hold at {given.filter(kind='hold')['fix'][0]}"
    assert hold in terminal.inner_text("#clearances")
    assert any(text.startswith(hold) for text in texts(terminal))
    assert flight["callsign"] in picture(terminal)["points"]
    terminal.locator("#clearances [data-kind=land] button").last.click()
    assert flight["callsign"] in picture(terminal)["points"]


def test_labels_stay_on_the_scope_cover_nothing_and_pick_their_flight(terminal):
    size = terminal.locator("#screen").bounding_box()
    for _ in range(5):
        terminal.click("#zoom-in")
        shown = picture(terminal)
        assert shown["labels"]
        for box in shown["labels"]:
            assert 0 <= box["left"] < box["right"] <= size["width"]
            assert 0 <= box["top"] < box["bottom"] <= size["height"]
            for x, y in shown["points"].values():
                assert not (box["left"] < x < box["right"] and box["top"] < y < box["bottom"])
        for one, other in combinations(shown["labels"], 2):
            across = min(one["right"], other["right"]) - max(one["left"], other["left"])
            up = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
            assert min(across, up) <= 0

    terminal.click("#reset-view")
    shown = picture(terminal)
    assert "ZSNJ | 06 24 07 25" in texts(terminal)
    label = next(each for each in shown["labels"] if each["text"].split()[0] in shown["points"])
    terminal.click("#screen", position={"x": label["right"] - 3, "y": label["top"] + 3})
    assert terminal.inner_text("#flight-name") == label["text"].split()[0]


def test_a_storm_moves_and_a_runway_closes(terminal):
    storm_points = []
    for minute, is_closed in ((14, False), (24, True), (26, False)):
        go_to(terminal, f"#time=2019-03-01T13:{minute}:00")
        shown = picture(terminal)
        assert ("ZSNJ | 06 24 07 25 | 06 24 closed" in texts(terminal)) == is_closed
        storm_points += [each["point"] for each in shown["labels"] if "Storm CB1" in each["text"]]
    moved_m = np.subtract(storm_points[1], storm_points[0]) * shown["metresAPixel"]
    assert moved_m == pytest.approx([5 * 1852, 0], abs=200)


def test_time_steps_plays_and_leaves_the_slider_as_it_is(terminal):
    slider = terminal.locator("#time")
    width = slider.bounding_box()["width"]
    for button, time_s in (("On a minute", 1860), ("On an hour", 5460), ("Back a minute", 5400)):
        terminal.get_by_label(button).click()
        assert slider.input_value() == str(time_s)
    for key, time_s in (("<", 1800), ("ArrowRight", 1860), (",", 1800), ("PageDown", 0)):
        slider.press(key)
        assert slider.input_value() == str(time_s)
        assert slider.bounding_box()["width"] == width
    slider.press("Space")
    terminal.wait_for_function("() => document.getElementById('time').value > 2")
    terminal.click("#play")
    assert terminal.inner_text("#play") == "Play"


def test_the_wheel_zooms_by_the_size_of_its_movement(terminal):
    terminal.click("#screen", position={"x": 20, "y": 200})
    scales = [picture(terminal)["metresAPixel"]]
    for pixels in (10, 100):
        terminal.locator("#screen").dispatch_event("wheel", {"deltaY": pixels})
        scales.append(picture(terminal)["metresAPixel"])
    small, large = np.diff(np.log(scales))
    assert small > 0
    assert large == pytest.approx(10 * small)


def test_a_phone_reopens_the_address_and_drags_and_pinches(browser, rush, terminal):
    name = next(iter(picture(terminal)["points"]))
    flight_id = rush.flights.filter(callsign=name)["flight_id"].item()
    search(terminal, name)
    terminal.wait_for_url(f"**/*flight={flight_id}")
    with watched_page(browser, **PHONE, timezone_id="America/Lima") as phone:
        opened(phone, rush, terminal.evaluate("location.hash"))
        assert phone.inner_text("#flight-name") == name
        assert phone.inner_text("#clock-time") == terminal.inner_text("#clock-time")
        assert phone.evaluate("document.documentElement.scrollWidth") <= 390
        device = phone.context.new_cdp_session(phone)

        def swipe(starts, ends):
            top = phone.locator("#screen").bounding_box()["y"]
            for kind, points in (("touchStart", starts), ("touchMove", ends), ("touchEnd", [])):
                fingers = [{"x": x, "y": top + y} for x, y in points]
                device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
            phone.evaluate("() => new Promise(requestAnimationFrame)")

        before = picture(phone)
        swipe([(200, 200)], [(210, 225)])
        moved = np.subtract(picture(phone)["points"][name], before["points"][name])
        assert moved == pytest.approx([10, 25], abs=1)
        swipe([(160, 200), (240, 200)], [(120, 200), (280, 200)])
        assert picture(phone)["metresAPixel"] == pytest.approx(before["metresAPixel"] / 2, rel=0.02)


def test_a_miss_is_shown_as_one_with_the_closest_approach(crossings_page):
    page = crossings_page
    links = worst_of(page, "conflict.Silent")
    assert links.count() == 1  # It was right about C and D.
    assert "A and B" in links.inner_text()
    assert "never alerted. Closest: 1.00 NM and 400 ft." in links.inner_text()
    links.click()
    assert {"A", "B"} <= picture(page)["points"].keys()
    assert {"Miss 1 %", "Closest at 00:04:00 | 1.00 NM and 400 ft"} <= set(texts(page))
    assert page.locator(".pair .verdict").all_inner_texts() == ["Miss", "Miss", "True alert"]
    # They close at 900 kt, so they are within 5 NM for 19.6 s before and after they pass.
    assert "In the zone from 00:03:41 to 00:04:19." in page.inner_text(".pair")


def test_a_false_alert_is_shown_as_one_and_a_right_one_is_not_listed(crossings_page):
    page = crossings_page
    links = worst_of(page, "conflict.Nervous")
    assert not links.filter(has_text="Miss").count()
    links.filter(has_text="C and D").click()
    assert {"C", "D"} <= picture(page)["points"].keys()
    assert "False 90 %" in texts(page)
    assert page.locator(".pair .verdict").all_inner_texts() == ["False alert", "False alert"]

    go_to(page, f"#time={MIDNIGHT}:03:00&flight=C&other=D&alerts=conflict.Nervous")
    assert "Closest: 7.00 NM and 0 ft, at 00:04:00." in page.inner_text(".pair")
    page.click("#reset-view")
    assert {"True 90 %", "False 90 %"} <= set(texts(page))


def test_entries_and_losses_are_marked_whether_or_not_anyone_was_asked(crossings, crossings_page):
    page = crossings_page
    unasked = crossings.flights.filter(callsign="E")["flight_id"].item()
    assert crossings.answers.filter(task="conflict", flight_id=unasked).is_empty()
    go_to(page, f"#time={MIDNIGHT}:04:00&alerts=conflict.Silent")
    page.click("#reset-view")
    assert {"Loss", "In zone"} <= set(texts(page))
    listed = page.locator("#marked-pairs li").all_text_contents()
    assert listed == ["A and BLoss of separation", "E and FIn the zone"]
    page.get_by_role("button", name="E and F").click()
    assert "Closest: 3.00 NM and 900 ft, at 00:04:00." in page.inner_text(".pair")
    assert "down to 1.00 NM and 400 ft" in page.inner_text(".events")


def test_each_predicted_path_is_drawn_with_its_chance(crossings_page):
    page = crossings_page
    go_to(page, f"#time={MIDNIGHT}:01:00&flight=A")
    page.click("#reset-view")
    assert {"+5 min, 70 %", "30 %"} <= set(texts(page))
    # It flies at 231.5 m/s, so after 120 s it is 2.0 NM ahead, and more by the report's age.
    assert re.search(
        r"2 paths; the likeliest is 2\.[0-5] NM off", page.inner_text("#flight-answers")
    )


def test_the_scope_follows_the_systems_dark_mode(crossings_page):
    brightness = (
        "document.getElementById('screen').getContext('2d').getImageData(2, 2, 1, 1).data[1]"
    )
    assert crossings_page.evaluate(brightness) > 200
    crossings_page.emulate_media(color_scheme="dark")
    crossings_page.wait_for_function(f"() => {brightness} < 50")


def test_a_day_fits_in_the_page_and_opens_on_its_busiest_moment(day, visit):
    assert (day.folder / "report.html").stat().st_size < 12e6
    page = visit(day.folder / "report.html")
    assert page.locator(".plot .main-svg").count() >= page.locator(".plot").count() >= 20
    tracks = day.tracks.group_by(day.tracks["timestamp"].dt.truncate("20s")).agg(
        pl.col("flight_id").n_unique()
    )
    assert int(page.inner_text("#aircraft-count").split()[0]) >= tracks["flight_id"].max() - 2
