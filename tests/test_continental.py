"""Recorded tracks that span a continent are all asked about, and measured as on the Earth."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from airspaces import GEOD
from atmsim.geometry import LocalFrame
from atmsim.units import KT, NM

START = datetime(2024, 3, 5, 13, tzinfo=UTC)
NEW_YORK = (-73.78, 40.64)
LOS_ANGELES = (-118.41, 33.94)
SPEED_MPS = 240.0


def geodesic_flight(name, origin, azimuth_deg, seconds):
    """Level and straight, reported every 10 s. It passes `origin` at second 0."""
    seconds = np.arange(*seconds, 10)
    count = len(seconds)
    longitude, latitude, back_deg = GEOD.fwd(
        [origin[0]] * count, [origin[1]] * count, [azimuth_deg] * count, SPEED_MPS * seconds
    )
    return pl.DataFrame(
        {
            "timestamp": [START + timedelta(seconds=int(each)) for each in seconds],
            "flight_id": name,
            "icao24": f"{sum(name.encode()):06x}",
            "callsign": name,
            "latitude": latitude,
            "longitude": longitude,
            "altitude": 35_000.0,
            "groundspeed": SPEED_MPS / KT,
            "track": (np.array(back_deg) + 180) % 360,
            "vertical_rate": 0.0,
            "onground": False,
        }
    )


def coast_to_coast():
    azimuth_deg, _, length_m = GEOD.inv(*NEW_YORK, *LOS_ANGELES)
    return geodesic_flight("LONG", NEW_YORK, azimuth_deg, (0, length_m // SPEED_MPS))


def moved(point, azimuth_deg, distance_m):
    return GEOD.fwd(*point, azimuth_deg, distance_m)[:2]


@pytest.mark.parametrize("east_m", [4e5, 2e6, -4e6, 5.5e6])
def test_the_frames_stretch_and_velocities_agree_with_geodesics(east_m):
    frame = LocalFrame(40, -74)
    y_m = np.linspace(-3e6, 2e6, 6)
    x_m = np.full(6, east_m)
    latitude, longitude = frame.to_geographic(x_m, y_m)
    tracks_deg = np.linspace(10, 330, 6)
    next_longitude, next_latitude, _ = GEOD.fwd(longitude, latitude, tracks_deg, [100.0] * 6)
    step_m = np.subtract(frame.to_local(next_latitude, next_longitude), [x_m, y_m])
    assert frame.stretch(x_m, y_m) == pytest.approx(np.hypot(*step_m) / 100, rel=7e-4)
    velocity_mps = frame.to_local_velocity(latitude, longitude, 100, tracks_deg)
    assert np.array(velocity_mps) == pytest.approx(step_m, abs=0.01)
    speed_mps, again_deg = frame.to_true_velocity(latitude, longitude, *velocity_mps)
    assert (speed_mps, again_deg) == (pytest.approx(100), pytest.approx(tracks_deg))


@pytest.mark.parametrize("options", [{}, {"airport": "KJFK"}])
def test_all_of_a_flight_is_asked_about_and_its_errors_are_geodesic(load, fly, options):
    class Standstill:
        task = "trajectory"
        stateless = True

        def predict(self, questions):
            return np.repeat(questions.stack("x_m", "y_m", "altitude_m")[:, None], 5, axis=1)

    tracks = coast_to_coast()
    imported = load(tracks, **options)
    result = fly(imported.folder, predictors=[Standstill, "trajectory.constant-velocity"])
    standstill, steady = result.records
    assert standstill["asked"] == len(tracks) + 3  # It stays in view for three more periods.
    assert standstill["limits"] == []
    error_m = standstill["metrics"]["horizontal_m@120s"]["value"]
    assert error_m == pytest.approx(120 * SPEED_MPS, rel=2e-3)
    # A geodesic bends a little in the frame.
    assert steady["metrics"]["horizontal_m@120s"]["value"] < 30


@pytest.mark.parametrize("options", [{}, {"airport": "KJFK"}])
@pytest.mark.parametrize(("miss_nm", "enters"), [(4.95, True), (5.05, False)])
def test_the_zone_has_its_true_size_far_from_the_centre(load, fly, options, miss_nm, enters):
    seen = []

    class Spy:
        task = "conflict"
        stateless = True
        history_length = 3

        def predict(self, questions):
            seen.append(questions)
            return np.zeros(len(questions))

    pair = [
        geodesic_flight("NORTH", LOS_ANGELES, 0, (-400, 200)),
        geodesic_flight("SOUTH", moved(LOS_ANGELES, 90, miss_nm * NM), 180, (-400, 200)),
    ]
    imported = load(pl.concat([coast_to_coast(), *pair]), **options)
    result = fly(
        imported.folder,
        {"tasks.conflict.nearby_nm": 60, "tasks.conflict.converging_within_zones": 0},
        predictors=[Spy, "conflict.cpa"],
        params={"conflict.cpa.softness": 0},
    )
    metrics = result.records[1]["metrics"]
    assert metrics["zone_entries@controlled"]["value"] == enters
    assert metrics["brier"]["value"] == 0

    questions = type(seen[0]).join(seen)
    _, _, apart_m = GEOD.inv(
        *questions.stack("longitude", "latitude", "other_longitude", "other_latitude").T
    )
    offsets_m = questions.stack("other_x_m", "other_y_m") - questions.stack("x_m", "y_m")
    assert np.hypot(*offsets_m.T) == pytest.approx(apart_m, rel=5e-4)
    assert apart_m.max() == pytest.approx(60 * NM, abs=2 * SPEED_MPS * 20)
    assert apart_m.max() < 60.05 * NM
    for prefix in ("", "other_"):
        velocity_mps = questions.stack(f"{prefix}east_mps", f"{prefix}north_mps")
        assert np.hypot(*velocity_mps.T) == pytest.approx(SPEED_MPS, rel=5e-4)
        steps_m = [np.diff(questions.history[prefix + axis]) for axis in ("x_m", "y_m")]
        assert np.hypot(*steps_m) == pytest.approx(10 * SPEED_MPS, rel=5e-4)


def test_reports_beyond_the_frames_reach_are_owned_up_to_with_the_score(load, command):
    singapore = geodesic_flight("FAR", (104.0, 1.4), 0, (0, 1000))
    at_home = geodesic_flight("NEAR", NEW_YORK, 270, (0, 3000))
    imported = load(pl.concat([at_home, singapore]), airport="KJFK")
    done = command("run", imported.folder, "--predictor=trajectory.imm", "--out=out")
    assert "25.0 % of the airborne reports lie over 5,000 km east or west" in done.stdout
    for name in ("scores.json", "report.html"):
        text = Path("out", name).read_text(encoding="utf-8").replace("\N{NO-BREAK SPACE}", " ")
        assert "25.0 % of the airborne reports" in text
