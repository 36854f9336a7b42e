"""Storm cells, which nobody announces, and entries and exits that a cell or an area blocks."""

import numpy as np
import polars as pl
import pytest

from airspaces import position, straight_in
from atmsim.errors import InputError
from atmsim.units import FT, KT, NM
from conftest import ROOT
from scripted_control import Scripted
from storms import clearances_m
from traffic_checks import GEOD, Traffic

CENTRE = straight_in()["airspace"]["reference"]
ARRIVAL = {"stream": "south", "lands": "36", "levels_m": 3000, "fixes": ["GATE", "MID"]}
DEPARTURE = {"stream": "south", "departs": "36", "levels_m": 3000, "fixes": ["MID", "GATE"]}
OVERFLIGHT = {"stream": "south", "levels_m": 6000, "fixes": ["GATE", "MID", "NORTH"]}


def one_route(route=None):
    """A flight enters or takes off at 00:10. GATE is 40 NM south of the runway, and NORTH north."""
    scenario = straight_in()
    scenario["airspace"]["fixes"]["NORTH"] = position(CENTRE, 0, 40)
    if route:
        scenario["airspace"]["routes"] = {"SOUTH": route}
    return scenario


def with_storm(scenario, south_nm, **keys):
    storm = {"start": "00:00", "speed_kt": 0, "growth_min": 5, **position(CENTRE, 180, south_nm)}
    return scenario | {"weather": {"storms": {"A": storm | keys}}}


def with_area(scenario, south_nm):
    middle = position(CENTRE, 180, south_nm)
    outline = [position(middle, bearing_deg, 8) for bearing_deg in (45, 135, 225, 315)]
    scenario["airspace"]["areas"] = {"BOX": {"outline": outline}}
    return scenario


def test_the_table_has_the_cells_path_and_size(fly):
    keys = {"speed_kt": 30, "toward_deg": 90, "turn_deg_per_h": 180, "duration_min": 60}
    scenario = with_storm(one_route(), -60, **keys, top_m=9000) | {"duration_h": 1.2}
    cell = fly(scenario).table("storms")
    assert cell["radius_m"].to_list() == pytest.approx(
        [1600 * min(minute, 60 - minute, 5) for minute in range(61)]
    )
    assert cell["top"][0] == pytest.approx(9000 / FT)
    # It sets out to the east, and half a turn to the right ends due south, a diameter away.
    ends = [cell[name][row] for row in (0, -1) for name in ("longitude", "latitude")]
    bearing_deg, _, apart_m = GEOD.inv(*ends)
    assert abs(bearing_deg) == pytest.approx(180, abs=0.2)
    assert apart_m == pytest.approx(2 * 30 * KT * 3600 / np.pi, rel=0.002)


@pytest.mark.parametrize("block", [with_storm, with_area])
@pytest.mark.parametrize(
    ("route", "south_nm"), [(ARRIVAL, 42), (OVERFLIGHT, 42), (OVERFLIGHT, -40), (DEPARTURE, 40)]
)
def test_a_flight_goes_around_a_blocked_entry_or_exit_and_does_not_wait(
    fly, block, route, south_nm
):
    result = fly(block(one_route(route), south_nm))
    (flight,) = result.flights.rows(named=True)
    assert flight["outside_wait_s"] + flight["runway_wait_s"] < 10
    assert (flight["end_time"] - flight["start_time"]).total_seconds() < 1300
    assert (flight["landing_time"] is not None) == (route is ARRIVAL)
    if block is with_storm:
        assert 3000 < clearances_m(result).item() < 10 * NM
    else:
        assert Traffic(result.folder).area_seconds() == (0, 0)


@pytest.mark.parametrize("route", [ARRIVAL, OVERFLIGHT])
def test_a_flight_turns_away_from_a_cell_that_forms_ahead_and_not_before(fly, route):
    calm = fly(with_storm(one_route(route), 22, start="12:00", radius_km=5))
    stormy = fly(with_storm(one_route(route), 22, start="00:09", radius_km=5))
    is_before = pl.col("timestamp") <= stormy.table("storms")["timestamp"][0]
    assert len(calm.truth.filter(is_before)) > 10
    assert stormy.truth.filter(is_before).equals(calm.truth.filter(is_before))
    assert clearances_m(stormy).item() > 1500
    assert stormy.flights["holding_s"].item() == 0


def test_a_flight_passes_over_a_low_cell(fly):
    low = fly(with_storm(one_route(OVERFLIGHT), 22, top_m=4000))
    assert low.table("clearances").is_empty()


def test_arrivals_hold_while_a_cell_is_on_the_final_and_cannot_know_when_it_will_die(fly):
    scenario = one_route()
    scenario["demand"]["flights"].append({"time": "2019-03-01T00:12Z", "stream": "south"})
    short, long = (
        fly(with_storm(scenario, 4, start="00:12", radius_km=5, duration_min=minutes))
        for minutes in (25, 60)
    )
    for result in (short, long):
        died = result.table("storms")["timestamp"].max()
        after_s = (result.flights["landing_time"] - died).dt.total_seconds()
        assert 0 < after_s[0] < after_s[1] < 1000
        assert result.flights["holding_s"].min() > 300
        assert clearances_m(result).min() > 2000
        assert result.manifest["traffic"]["separation_losses"] == []
    is_before_it_shrinks = pl.col("timestamp") < short.table("storms")["timestamp"][20]
    assert short.truth.filter(is_before_it_shrinks).equals(long.truth.filter(is_before_it_shrinks))


def test_a_go_around_is_led_clear_of_a_cell_on_its_circuit(fly):
    scenario = with_storm(one_route(), 0, radius_km=4, **position(CENTRE, 100, 7))
    scenario["control"]["go_arounds_per_1000"] = 300
    times = [f"2019-03-01T00:{minute}Z" for minute in range(10, 50, 5)]
    scenario["demand"]["flights"] = [{"time": time, "stream": "south"} for time in times]
    result = fly(scenario)
    assert result.flights["go_arounds"].sum() > 0
    assert result.flights["landing_time"].null_count() == 0
    assert clearances_m(result).min() > 0


def test_a_busy_afternoon_keeps_clear_of_the_cell_and_of_each_other(fly):
    result = fly(str(ROOT / "examples/storm.yaml"), duration="2h", controllers="sequence.optimal")
    least_m = clearances_m(result)
    assert least_m.min() > 1500
    assert (least_m < 12_000).sum() > 10
    assert result.flights["outside_wait_s"].max() < 300
    assert result.manifest["traffic"]["separation_losses"] == []


def test_a_plug_in_sees_only_the_last_scan(fly):
    spy = Scripted({})
    fly(with_storm(one_route(), -60, start="00:12"), controllers=spy, tables="none")
    for situation in spy.seen:
        has_formed = situation.time_s >= 3600 + 12 * 60
        expected = [situation.time_s // 60 * 60] if has_formed else []
        assert [cell.time_s for cell in situation.storms] == expected
    assert {len(situation.storms) for situation in spy.seen} == {0, 1}


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"duration_min": 8}, "never reach its radius"), ({"latitude_deg": -47}, "storms.A")],
)
def test_a_cell_that_makes_no_sense_is_refused(fly, keys, message):
    with pytest.raises(InputError, match=message):
        fly(with_storm(one_route(), 20, **keys))
