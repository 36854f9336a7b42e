"""Lengths in any unit, and all of a scenario's errors in one message."""

from pathlib import Path

import jsonschema
import pytest
import yaml
from pydantic import BaseModel

import atmsim
from airspaces import save, straight_in
from atmsim import InputError
from atmsim.scenario import Scenario, load_scenario
from atmsim.scenario.annotations import item_of, section_of
from atmsim.scenario.lengths import length_unit, other_units
from atmsim.scenario.schema import json_schema


def load(text, overrides=None):
    Path("mine.yaml").write_text(text, encoding="utf-8")
    return load_scenario("mine.yaml", overrides).scenario


def problems(text, overrides=None):
    with pytest.raises(InputError) as error:
        load(text, overrides)
    lines = str(error.value).splitlines()
    return lines[1:] or lines


def sections(model: type[BaseModel]):
    yield model
    for field in model.model_fields.values():
        inner = section_of(field.annotation) or section_of(item_of(field.annotation))
        if inner:
            yield from sections(inner)


def test_every_length_takes_every_unit():
    lengths = 0
    for section in set(sections(Scenario)):
        targets = [other.name for other in other_units(section).values()]
        for name in filter(length_unit, section.model_fields):
            lengths += 1
            assert targets.count(name) == (0 if name.startswith("nearby_") else 3), name
    assert lengths > 50


def test_other_units_give_the_very_same_scenario():
    metres = load(
        "extends: eastflow\n"
        "airspace:\n"
        "  lead_in_nm: 12\n"
        "  holds: {GOSRO: {lowest_m: 2133.6}}\n"
        "  routes: {OF71F: {levels_m: [3657.6, 3962.4]}}\n"
        "separation: {radar_km: 5.556, wake_km: {H: {M: 9.26}}}\n"
        "free_flight: {levels_ft: [30000, 35000], sigma: {along_nm_per_sqrt_min: 0.5}}\n"
    )
    feet = load(
        "extends: eastflow\n"
        "airspace:\n"
        "  lead_in_km: 22.224\n"
        "  holds: {GOSRO: {lowest_ft: 7000}}\n"
        "  routes: {OF71F: {levels_ft: [12000, 13000]}}\n"
        "separation: {radar_nm: 3, wake_nm: {H: {M: 5}}}\n"
        "free_flight: {levels_m: [9144, 10668], sigma: {along_m_per_sqrt_min: 926}}\n"
    )
    assert feet == metres


def test_an_override_in_one_unit_replaces_the_files_value_in_another():
    scenario = load(
        "extends: eastflow\nseparation: {radar_nm: 4, vertical_ft: 1000}\n",
        {
            "separation.radar_m": 6500,
            "separation.vertical_km": None,
            "separation.wake_nm.H.M": "6",
            "airspace.routes.OF71F.levels_ft.0": 11_000,
            "airspace.holds.GOSRO": "{lowest_ft: 7000, highest_km: 4}",
        },
    )
    assert (scenario.separation.radar_km, scenario.separation.vertical_m) == (6.5, 300)
    assert scenario.separation.wake_km["H"]["M"] == 11.112
    assert scenario.airspace.routes["OF71F"].levels_m[0] == 3352.8
    hold = scenario.airspace.holds["GOSRO"]
    assert (hold.lowest_m, hold.highest_m) == (2133.6, 4000)


def test_a_sweep_in_feet_is_flown():
    sweep = {"airspace.routes.SOUTH.levels_ft": [8000, 10_000]}
    source = save(Path(), straight_in())
    result = atmsim.generate(source, sweep=sweep, tables="flights,truth", jobs=1, out="out")
    highest = result.truth.group_by("run").max().sort("run")["altitude"]
    assert highest.to_list() == pytest.approx([8000, 10_000], abs=100)
    fixed = {"airspace.routes.SOUTH.levels_m": 3000}
    with pytest.raises(InputError, match="also swept"):
        atmsim.generate(source, sweep=sweep, overrides=fixed, out="other")


def test_a_length_that_can_have_no_effect_is_refused_in_any_unit(fly):
    with pytest.raises(InputError, match="above_m has no effect"):
        fly("encounters-straight", {"tasks.conflict.above_m": 500})


def test_a_drawn_airport_and_a_demand_table_take_other_units():
    loaded = load_scenario("airports", {"separation.radar_nm": 4})
    assert loaded.scenario.random_airport.fixed_value("separation", "radar_km") == 7.408
    Path("demand.csv").write_text("time;stream;level_ft\n2019-03-01T08:00+08:00;north;11000,0\n")
    text = "extends: eastflow\ndemand: {table: demand.csv}\n"
    assert load(text).demand.flights[0].level_m == 3352.8
    Path("demand.csv").write_text("time,stream,level_ft\n2019-03-01T08:00+08:00,north,110000\n")
    assert problems(text) == [
        "demand.csv:2: demand.flights.0.level_ft: should be less than or equal to 49212 (got '110000')"
    ]


@pytest.mark.parametrize(
    ("text", "overrides", "expected"),
    [
        ("separation: {radar_nm: 3, radar_km: 6}", {}, "mine.yaml:2: separation.radar_nm: gives the same length as radar_km"),
        ("separation: {radar_nm: 3, radar_ft: 18000}", {}, "separation.radar_ft: gives the same length as radar_nm"),
        ("", {"separation.radar_nm": 3, "separation.radar_km": 6}, "radar_km=6: gives the same length as separation.radar_nm"),
        ("separation: {radar_nm: 1}", {}, "separation.radar_nm: should be greater than or equal to 1.6199 (got '1')"),
        ("separation: {radar_nm: 4}", {"separation.radar_km": 1}, "separation.radar_km: should be greater than or equal to 3 "),
        ("separation: {vertical_ft: FL10}", {}, "separation.vertical_ft: should be a plain number in ft"),
        ("separation: {vertcal_ft: 1000}", {}, "did you mean 'vertical_ft'?"),
        ("airspace: {holds: {GOSRO: {lowest_ft: 9000, highest_ft: 7000}}}", {}, "GOSRO.highest_ft: is below lowest_ft"),
        ("", {"airspace.routes.OF71F.levels_ft": 500}, "OF71F.levels_ft: should be 984.25 ft or more above"),
        ("tasks: {conflict: {nearby_m: 900}}", {}, "nearby_nm and nearby_ft are two values"),
    ],
)  # fmt: skip
def test_a_message_has_the_key_and_unit_that_were_written(text, overrides, expected):
    (message,) = problems(f"extends: eastflow\n{text}\n", overrides)
    assert expected in message


def test_the_json_schema_takes_each_length_in_one_unit():
    validator = jsonschema.Draft202012Validator(json_schema())

    def is_valid(hold, **more):
        scenario = straight_in() | more
        scenario["airspace"]["holds"]["MID"] = hold
        return validator.is_valid(scenario)

    assert is_valid({"lowest_ft": 7000, "highest_ft": 40_000})
    assert is_valid({"lowest_ft": 7000}, extends="eastflow")
    assert not is_valid({"lowest_ft": 7000})
    assert not is_valid({"lowest_ft": 7000, "highest_ft": 50_000})
    assert not is_valid({"lowest_ft": 7000, "lowest_m": 2000, "highest_m": 3000})


def test_a_new_airport_has_its_levels_in_feet():
    text = atmsim.new("airport", "EGKK").read_text(encoding="utf-8")
    holds = yaml.safe_load(text)["airspace"]["holds"].values()
    assert {hold["lowest_ft"] for hold in holds} == {6000}


def test_all_errors_come_at_once_in_the_order_of_their_lines():
    found = problems(
        "extends: eastflow\n"
        "duration_h: 6h\n"
        "spacing_s: 110\n"
        "airspace:\n"
        "  routes:\n"
        "    OF71F: {speed_kt: 999, lands: 7}\n"
        "control:\n"
        "  spacing_s:\n"
        "seed: 1\n"
        "seed: 2\n"
        "fleet: {type_shares: {A32O: 1, B7388: 1}}\n"
        "demand: {flows: {arrivals: {stream_shares: {nort: 1}}}}\n",
        {"demand.scale": "much"},
    )
    assert [line.split(": ")[:2] for line in found] == [
        ["mine.yaml:2", "duration_h"],
        ["mine.yaml:3", "spacing_s"],
        ["mine.yaml:6", "airspace.routes.OF71F.lands"],
        ["mine.yaml:6", "airspace.routes.OF71F.speed_kt"],
        ["mine.yaml:8", "control.spacing_s"],
        ["mine.yaml:10", "seed"],
        ["mine.yaml:11", "fleet.type_shares.A32O"],
        ["mine.yaml:11", "fleet.type_shares.B7388"],
        ["mine.yaml:12", "demand.flows.arrivals.stream_shares.nort"],
        ["option demand.scale=much", "demand.scale"],
    ]
    assert "it belongs in `control`" in found[1]


def leaves(value, key=()):
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    for step, part in parts:
        yield value, step, (*key, step)
        if isinstance(part, dict | list):
            yield from leaves(part, (*key, step))


def test_one_mistake_anywhere_gives_one_message():
    """Each key in turn is misspelt, or given a value of the wrong kind."""
    for number, (_, _, key) in enumerate(leaves(straight_in())):
        for mistake in ("value", "key"):
            scenario = straight_in()
            parent, step, _ = list(leaves(scenario))[number]
            is_name = key[-2:-1] in (("runways",), ("fixes",), ("holds",), ("routes",))
            if mistake == "value":
                parent[step] = [["wrong"]]
            elif isinstance(step, str) and not is_name:
                parent[step + step[-1]] = parent.pop(step)
            else:
                continue
            assert len(problems(yaml.safe_dump(scenario))) == 1, (key, mistake)


def test_an_unknown_name_has_one_message_however_often_it_is_used():
    Path("demand.csv").write_text("time,stream\n" + "2019-03-01T08:00+08:00,nort\n" * 5000)
    (message,) = problems("extends: eastflow\ndemand: {table: demand.csv}\n")
    assert message.startswith("demand.csv:2: demand.flights.0.stream: unknown stream 'nort'; did")
    assert message.endswith("demand.flights.2.stream and 4,997 more)")


def test_a_flood_of_errors_is_cut_short():
    rows = [f"2019-03-01T08:00+08:00,stream{number}\n" for number in range(5000)]
    Path("demand.csv").write_text("time,stream\n" + "".join(rows))
    with pytest.raises(InputError, match="more than 50 problems") as error:
        load("extends: eastflow\ndemand: {table: demand.csv}\n")
    assert len(str(error.value).splitlines()) == 51
