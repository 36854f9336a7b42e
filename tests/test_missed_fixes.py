"""A route whose legs are too tight for its aircraft gets a warning."""

import re

import polars as pl
import pytest

import atmsim
from airspaces import GEOD, NM, position, save, straight_in
from atmsim.experiments.sources import open_source


def with_a_step_aside(aside_nm, along_nm):
    """The straight-in route, which steps to the right and back again."""
    scenario = straight_in()
    fixes = scenario["airspace"]["fixes"]
    fixes["ONE"] = position(fixes["GATE"], 0, 6)
    fixes["TWO"] = position(fixes["ONE"], 90, aside_nm)
    fixes["THREE"] = position(fixes["ONE"], 0, along_nm)
    scenario["airspace"]["routes"]["SOUTH"]["fixes"] = ["GATE", "ONE", "TWO", "THREE", "MID"]
    return scenario


def test_the_warning_names_the_route_the_fix_and_the_miss_that_is_flown(fly, caplog):
    scenario = with_a_step_aside(aside_nm=2.5, along_nm=2)
    folder = fly(scenario, tables="truth").folder
    (message,) = caplog.messages
    assert re.match(r".*scenario.yaml:\d+: airspace.routes.SOUTH: type A320 misses", message)
    fix, miss_nm = re.search(r"fix (\w+) by ([\d.]+) NM", message).groups()
    place = scenario["airspace"]["fixes"][fix]
    truth = pl.read_parquet(folder / "truth").select("longitude", "latitude")
    flown_m = min(
        GEOD.inv(*row, place["longitude_deg"], place["latitude_deg"])[2] for row in truth.rows()
    )
    assert float(miss_nm) == pytest.approx(flown_m / NM, abs=0.15)
    assert float(miss_nm) > 1.5


def test_it_is_given_once_for_many_runs(tmp_path, caplog):
    file = save(tmp_path, with_a_step_aside(aside_nm=2.5, along_nm=2))
    atmsim.generate(
        file, out="out", jobs=1, tables="flights", sweep={"control.spacing_s": [90, 120]}
    )
    assert len(caplog.messages) == 1


@pytest.mark.parametrize("name", ["eastflow", "westflow", "mianyang", "hongkong-taipei"])
def test_corners_that_are_cut_as_usual_give_no_warning(caplog, name):
    open_source(name, {}).feed(0)
    assert not caplog.messages
