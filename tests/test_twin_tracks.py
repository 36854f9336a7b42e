"""What a twin takes from tracks: vectors, levels, the style of descent, and departures."""

import math

import numpy as np
import pytest

import atmsim
from atmsim.calibration.levels import find_level_system
from atmsim.calibration.parameters import TwinParameters
from atmsim.calibration.style import Style
from atmsim.calibration.survey import survey_airport
from atmsim.calibration.tracks import STEP_S, Track
from atmsim.calibration.twin import fly
from atmsim.calibration.vectors import measure_approaches, vectoring_keys
from atmsim.datasets.replay import Dataset
from atmsim.scenario import load_scenario
from atmsim.units import FT, NM


def track_through(corners_nm, speed_mps=100.0, descent_deg=2.5):
    corners = Track(np.array(corners_nm) * NM, np.zeros(len(corners_nm)))
    flown_m = np.arange(0, corners.length_m, speed_mps * STEP_S)
    altitude_m = (corners.length_m - flown_m) * math.tan(math.radians(descent_deg))
    return Track(corners.at(flown_m), altitude_m)


def circuit(final_nm, aside_nm):
    """From beyond the runway, by a downwind and a base leg, onto an intercept of 30 degrees."""
    base_nm = -final_nm - 2 / math.tan(math.radians(30))
    downwind = [10 + aside_nm * 1j, base_nm + aside_nm * 1j]
    return track_through([40 + 20j, 20 + 12j, *downwind, base_nm + 2j, -final_nm, 0])


def test_vectors_are_measured():
    tracks = [circuit(final, aside) for final in (8, 10, 12.5) for aside in (5, 6, 7, 8, 9)]
    keys = vectoring_keys(measure_approaches(tracks))
    assert keys["share"] > 0.8
    assert keys["final_nm"] == pytest.approx(10, abs=0.2)
    assert keys["final_log_sd"] == pytest.approx(0.22, abs=0.02)
    assert keys["intercept_deg"] == pytest.approx([30, 30], abs=1)
    assert keys["downwind_nm"] == pytest.approx([5, 9], abs=0.1)
    assert 0.35 < keys["leave_share"][0] < 0.45  # The first leg is 21.5 NM of about 60.


def test_flights_on_one_route_are_not_vectored():
    assert vectoring_keys(measure_approaches([circuit(10, 6) for _ in range(5)]))["share"] == 0


@pytest.mark.parametrize(
    ("levels_m", "system"),
    [([2400, 3000, 3600], "metric"), ([7000 * FT, 10_000 * FT, 12_000 * FT], "feet"), ([], "feet")],
)
def test_the_level_system_is_found(levels_m, system):
    assert find_level_system(np.array(levels_m) + 5.0).name == system


def test_a_style_moves_toward_the_real_tracks():
    real = [track_through([-50, 0], speed_mps=110, descent_deg=3.0)]
    flown = [track_through([-50, 0], speed_mps=100, descent_deg=2.5)]
    before = Style()
    after = before.corrected(real, flown)
    assert after.keys("control")["descent_deg"] == pytest.approx(3.0, abs=0.02)
    assert all(np.greater(after.speeds_kt, before.speeds_kt))
    assert before.corrected(real, real) == before


def test_a_twin_has_the_departures_of_its_data(tmp_path):
    light = {"free_flight": None, "airspace.areas": None, "demand.scale": 0.25}
    days = atmsim.generate("eastflow", runs=2, overrides=light, jobs=1, tables="flights,tracks", out=tmp_path / "days")  # fmt: skip
    survey = survey_airport(Dataset(days.folder), None, {}, {}, math.inf)
    twin = TwinParameters(survey).scenario()
    real = days.flights.filter(kind="departure")
    flown = fly(twin).flights.filter(kind="departure")
    assert len(flown) == pytest.approx(len(real) / 2, rel=0.2)
    assert set(flown["takeoff_runway"]) == set(real["takeoff_runway"])
    assert flown["end_time"].count() == len(flown)
    true_streams = load_scenario("eastflow").scenario.demand.flows["departures"].stream_shares
    main_share = max(twin.demand.flows["departures"].stream_shares.values())
    assert main_share == pytest.approx(max(true_streams.values()), abs=12)
