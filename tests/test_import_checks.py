"""Wrong units, zones, airports and options are refused; unusual but real traffic is not."""

import re

import numpy as np
import polars as pl
import pytest

from atmsim import InputError
from atmsim.importing.airports import find_airport
from atmsim.units import FPM, FT, KT, G
from made_up_flights import NOWHERE, arrival, arrival_log, cruise, reports

FACTORS = {
    "m": FT,
    "fl": 0.01,
    "km/h": 1.852,
    "mph": 1.15078,
    "m/min": FT,
    "rad": np.pi / 180,
    "m/s2": G,
}
LEVELS = pl.concat([cruise(1, 35_000), cruise(2, 36_000)])
POSITIONS = ("timestamp", "icao24", "latitude", "longitude", "altitude")
SECONDS = np.arange(300)
FRAMES = pl.DataFrame({
    "time_s": SECONDS, "altitude": 8000 + 35.2 * SECONDS, "vertical_rate": 2112.0, "cas": 270.0,
    "groundspeed": 310 + SECONDS / 5, "pitch": 7.5, "acceleration": 0.14, "phase": "climb",
})  # fmt: skip


def in_units(rows, units):
    for name, unit in units.items():
        metres_a_second = FPM if name == "vertical_rate" else KT
        rows = rows.with_columns(pl.col(name) * FACTORS.get(unit, metres_a_second))
    return rows


def asked_units(error):
    return set(re.findall(r"--unit (\w+)=", str(error.value)))


@pytest.mark.parametrize(("rows", "units"), [
    (arrival(), {"altitude": "m", "groundspeed": "m/s", "vertical_rate": "m/s"}),
    (arrival(), {"altitude": "m"}),
    (arrival(), {"altitude": "m", "vertical_rate": "m/min"}),
    (arrival().drop("vertical_rate"), {"altitude": "m"}),
    (arrival(), {"altitude": "fl"}),
    (arrival(), {"groundspeed": "mph"}),
    (arrival(), {"vertical_rate": "m/s"}),
    (arrival(), {"track": "rad"}),
    (LEVELS, {"altitude": "m", "groundspeed": "km/h"}),
    (LEVELS.select(POSITIONS), {"altitude": "m"}),
    (cruise(altitude_ft=29_200), {"altitude": "m"}),
    (arrival_log(), {"entry_altitude": "m", "entry_groundspeed": "km/h"}),
    (arrival_log().drop("entry_groundspeed"), {"entry_altitude": "m"}),
    (arrival_log().drop("airport"), {"entry_altitude": "m"}),
    (arrival_log(), {"entry_altitude": "fl", "entry_track": "rad"}),
    (arrival_log(), {"entry_groundspeed": "m/s"}),
    (FRAMES, {"altitude": "m", "acceleration": "m/s2"}),
    (FRAMES, {"cas": "km/h", "groundspeed": "km/h", "pitch": "rad"}),
    (FRAMES, {"vertical_rate": "m/s"}),
], ids=lambda value: str(value) if isinstance(value, dict) else "")  # fmt: skip
def test_every_wrong_unit_is_asked_for_at_once(load, rows, units):
    with pytest.raises(InputError) as error:
        load(in_units(rows, units))
    assert asked_units(error) == set(units)
    table = "recorder" if "phase" in rows else "tracks"
    settled = load(in_units(rows, units), units=units).table(table)
    expected = load(rows).table(table)
    for name in units:
        field = name.removeprefix("entry_")
        assert settled[field].to_list() == pytest.approx(expected[field].to_list(), abs=0.01)


def test_units_and_the_zone_share_one_message(load):
    rows = in_units(arrival(), {"altitude": "m"}).rename({"groundspeed": "speed"})
    with pytest.raises(InputError, match="has no time zone") as error:
        load(rows.with_columns(pl.from_epoch("timestamp")))
    assert asked_units(error) == {"altitude", "groundspeed"}


def test_one_metric_file_among_others_is_named(load):
    names = [f"{number}.csv" for number in range(8)]
    for number, name in enumerate(names):
        in_units(arrival(number), {"altitude": "m"} if number == 5 else {}).write_csv(name)
    with pytest.raises(InputError, match=r"^5\.csv: altitude does not seem to be in ft"):
        load(names)


def test_a_known_format_that_was_converted_to_feet(load):
    names = {"timestamp": "time", "latitude": "lat", "longitude": "lon", "altitude": "baroaltitude"}
    with pytest.raises(InputError, match="altitude does not seem to be in m"):
        load(arrival().select(POSITIONS).rename(names))


def test_an_altitude_that_nothing_confirms_is_asked_for(load):
    with pytest.raises(InputError, match="does not give the unit of altitude"):
        load(cruise(altitude_ft=2300, speed_kt=100).select(POSITIONS))


def test_a_given_unit_stands_with_a_note(load):
    result = load(in_units(arrival(), {"altitude": "m"}), units={"altitude": "ft"})
    assert "altitude does not seem to be in ft" in result.manifest["import"]["notes"][0]


def test_swapped_coordinates_below_90_degrees(load):
    with pytest.raises(InputError, match="--column latitude=longitude"):
        load(cruise().rename({"latitude": "longitude", "longitude": "latitude"}))


SLANTED = arrival(runway=NOWHERE)


@pytest.mark.parametrize(("name", "values", "message"), [
    ("groundspeed", 0.0, "groundspeed is 0 while"),
    ("track", 0.0, "track is 0 whichever"),
    ("track", (90 - pl.col("track")) % 360, "anticlockwise from east"),
    ("track", pl.col("track") + 100, "track is about 100° off"),
    ("vertical_rate", pl.col("vertical_rate").abs(), "positive where the altitudes fall"),
    ("vertical_rate", 0.0, "vertical_rate is 0 while"),
], ids=lambda value: value if isinstance(value, str) else "")  # fmt: skip
def test_values_that_the_positions_contradict(load, name, values, message):
    rows = SLANTED.with_columns(**{name: values})
    with pytest.raises(InputError, match=f"{message}.* --column {name}= "):
        load(rows)
    derived = load(rows, columns={name: ""}).tracks[name]
    assert derived.median() == pytest.approx(SLANTED[name].median(), rel=0.1)


@pytest.mark.parametrize("name", ["latitude", "longitude"])
def test_a_coordinate_that_has_lost_its_sign(load, name):
    with pytest.raises(InputError, match=f"as if {name} had lost its sign"):
        load(SLANTED.with_columns(pl.col(name).abs()))


def test_a_heading_and_noisy_altitudes_are_no_contradiction(load):
    noise_ft = 25 * np.random.default_rng(0).integers(-8, 9, 60)
    rows = cruise().with_columns(pl.col("track") + 25, pl.col("altitude") + noise_ft)
    assert len(load(rows).tracks) == 60


@pytest.mark.parametrize(("hours", "message"), [
    (1, "a median of 75 minutes"), (-1, "20 of 20 arrivals land before"), (8, "or over 6 h after"),
])  # fmt: skip
def test_a_log_whose_two_times_are_in_different_zones(load, hours, message):
    with pytest.raises(InputError, match=f"{message}.* different time zones"):
        load(arrival_log().with_columns(pl.col("landing_time") + 3600 * hours))


def test_a_log_of_a_day_with_long_holding(load):
    log = arrival_log().with_columns(pl.col("landing_time") + 200 * pl.row_index())
    assert len(load(log).flights) == 20


def test_a_log_whose_ring_lies_around_another_airport(load):
    log = arrival_log().drop("airport")
    with pytest.raises(InputError, match="a ring around LSZH, 42 NM away"):
        load(log, airport="LFSB")
    assert len(load(log, airport="LSZH").flights) == 20
    assert len(load(log.with_columns(airport=pl.lit("LFSB")), airport="LFSB").flights) == 20


def hovering_helicopter():
    seconds = np.arange(0, 900, 5)
    speed_kt = np.clip(abs(seconds - 450) - 200, 0, 90)
    along_m = np.cumsum(speed_kt * KT * 5)
    return reports(1, NOWHERE, seconds, along_m, 150 + 8 * np.sin(seconds / 40), speed_kt, 0)


CHINESE_LEVELS_FT = (3900, 4900, 6900, 9800, 11_800, 14_800)


@pytest.mark.parametrize("rows", [
    hovering_helicopter(),
    cruise(altitude_ft=2300, speed_kt=85),
    cruise(altitude_ft=300, speed_kt=130),
    pl.concat(cruise(number, level, 220 + level // 150) for number, level in enumerate(CHINESE_LEVELS_FT)),
    pl.concat([cruise(1, 29_100), cruise(2, 30_100)]).select(POSITIONS),
    arrival_log().with_columns(pl.col("entry_altitude") / 4, pl.col("entry_groundspeed") / 2.7, pl.col("landing_time") + 500),
], ids=["helicopter", "light aircraft", "patrol", "Chinese levels", "Chinese cruise", "log of light aircraft"])  # fmt: skip
def test_slow_and_low_traffic_needs_no_option(load, rows):
    altitudes = rows.select(pl.col("^.*altitude$")).to_series()
    assert sorted(load(rows).tracks["altitude"]) == sorted(altitudes)


THREE_AIRPORTS = pl.concat([
    arrival_log(8, "EGLL", (51.4706, -0.4619)), arrival_log(8, "EHAM", (52.3086, 4.7639), 1), arrival_log(8, "EGKK", (51.1481, -0.1903), 2),
])  # fmt: skip


def test_a_log_of_several_airports(load):
    codes = pl.col("airport").replace({"EGLL": "lhr", "EGKK": "LGW"})
    for rows in (THREE_AIRPORTS.rename({"airport": "ADES"}), THREE_AIRPORTS.with_columns(codes)):
        for airport in ("EGLL", "LHR", "51.47,-0.46"):
            assert sorted(load(rows, airport=airport).flights["flight_id"]) == [f"EGLL{n}" for n in range(8)]  # fmt: skip
    with pytest.raises(InputError, match="the log's own column says EGKK, EGLL, EHAM"):
        load(THREE_AIRPORTS, airport="LSZH")
    with pytest.raises(InputError, match="--column 'airport=Ziel'"):
        load(THREE_AIRPORTS.rename({"airport": "Ziel"}), airport="EGLL")


def test_entries_far_from_the_airport(load):
    with pytest.raises(InputError, match="8 of 24 entries lie far from EGLL"):
        load(THREE_AIRPORTS.drop("airport"), airport="EGLL")
    swapped = {"entry_latitude": "entry_longitude", "entry_longitude": "entry_latitude"}
    with pytest.raises(InputError, match=r"far from LSZH.* swapped"):
        load(arrival_log().rename(swapped))
    assert len(load(arrival_log().rename(swapped), columns=swapped).flights) == 20
    one_stray = pl.concat([arrival_log(), arrival_log(1, centre=(40.0, -3.0), first_s=7)])
    assert load(one_stray).manifest["import"]["dropped"] == {"entry far from the airport": 1}


def test_a_scheduled_airports_code_comes_first():
    assert find_airport("GIG").name == "SBGL"


@pytest.mark.parametrize("copy", [
    lambda log: log.drop("flight_id"),
    lambda log: log.select("entry_time", "landing_time"),
    lambda log: log.with_columns(pl.col("flight_id") + "x", pl.col("entry_time") - 1).drop("runway"),
], ids=["no ids", "times alone", "other ids and rounding"])  # fmt: skip
def test_the_same_arrivals_in_two_logs_count_once(load, copy):
    copy(arrival_log()).write_csv("a.csv")
    arrival_log().write_csv("b.csv")
    result = load(["a.csv", "b.csv"])
    assert result.flights["flight_id"].to_list() == arrival_log()["flight_id"].to_list()
    assert result.manifest["import"]["dropped"] == {"repeated row": 20}


def test_two_arrivals_with_the_same_times_are_two(load):
    log = arrival_log(2).with_columns(pl.col("entry_time", "landing_time").min()).drop("flight_id")
    assert len(load(log).flights) == 2


@pytest.mark.parametrize("copy", [
    lambda rows: rows,
    lambda rows: rows.with_columns(flight_id=pl.col("icao24") + "x"),
    lambda rows: rows.drop("icao24", "callsign"),
    lambda rows: arrival(first_s=-1075).drop("icao24"),
    lambda rows: arrival(first_s=-1075).with_columns(flight_id=pl.lit("two")),
    lambda rows: arrival(first_s=-1075).drop("icao24").with_columns(flight_id=pl.lit("two")),
    lambda rows: arrival(period_s=5).drop("icao24", "callsign").with_columns(flight_id=pl.lit("two")),
], ids=[
    "no ids", "other ids", "no names", "other reports and no address", "other reports and ids",
    "other reports, other ids and no address", "more reports and only other ids",
])  # fmt: skip
def test_the_same_flight_in_two_files_of_tracks_counts_once(load, copy):
    arrival().with_columns(flight_id=pl.lit("one")).write_csv("a.csv")
    copy(arrival()).write_csv("b.csv")
    assert load(["a.csv", "b.csv"]).flights["flight_id"].to_list() == ["one"]


def test_copies_of_aircraft_at_one_latitude_count_once(load):
    beside = arrival(2).with_columns(pl.col("longitude") + 1)
    rows = pl.concat([arrival(1), beside])
    rows.with_columns(flight_id="callsign").write_csv("a.csv")
    rows.with_columns(flight_id="icao24").write_csv("b.csv")
    result = load(["a.csv", "b.csv"])
    assert sorted(result.flights["flight_id"]) == ["TST101", "TST102"]
    assert result.manifest["import"]["dropped"] == {"repeated report": len(rows)}


def numbered(flights, dropped=()):
    """One table of these flights, with ids from 0."""
    return pl.concat(rows.with_columns(flight_id=number) for number, rows in enumerate(flights)).drop(dropped)  # fmt: skip


def report_counts(result):
    return result.tracks["flight_id"].value_counts()["count"].to_list()


@pytest.mark.parametrize("dropped", [[], ["icao24"], ["icao24", "callsign"]], ids=str)
def test_files_that_each_number_their_flights(load, dropped):
    numbered([cruise(1), cruise(2), cruise(3)], dropped).write_csv("a.csv")
    numbered([cruise(11), cruise(12, late_s=300), cruise(13, late_s=7200)], dropped).write_csv("b.csv")  # fmt: skip
    result = load(["a.csv", "b.csv"])
    assert report_counts(result) == [60] * 6
    assert result.manifest["import"]["dropped"] == {}


def test_an_id_of_two_aircraft_in_one_file(load):
    together = pl.concat([cruise(1), cruise(11)]).with_columns(flight_id=1)
    assert report_counts(load(together)) == [60, 60]
    with pytest.raises(InputError, match="such as '1', are in two places at once"):
        load(together.drop("icao24"))
    assert report_counts(load(together.drop("icao24"), columns={"flight_id": ""})) == [60, 60]
    in_turn = pl.concat([cruise(1), cruise(11, late_s=7200)]).with_columns(flight_id=1)
    assert report_counts(load(in_turn.drop("icao24"))) == [60, 60]


@pytest.mark.parametrize("dropped", [[], ["icao24", "callsign"]], ids=str)
@pytest.mark.parametrize("is_first", [pl.row_index() % 60 < 30, pl.row_index() % 2 == 0], ids=["halves", "in turn"])  # fmt: skip
def test_flights_that_go_on_in_another_file_stay_whole(load, dropped, is_first):
    rows = numbered([cruise(1), cruise(2)], dropped)
    rows.filter(is_first).write_csv("a.csv")
    rows.filter(~is_first).write_csv("b.csv")
    assert report_counts(load(["a.csv", "b.csv"])) == [60, 60]


def test_two_legs_of_one_aircraft_in_two_files_stay_two(load):
    rows = cruise()
    rows[:33].with_columns(flight_id=1).write_csv("a.csv")
    rows[33:].with_columns(flight_id=2).write_csv("b.csv")
    assert sorted(report_counts(load(["a.csv", "b.csv"]))) == [27, 33]


@pytest.mark.parametrize("wrong_rows", [[0], [50], [0, 1, 2, 3]])
def test_a_flight_has_its_commonest_callsign(load, wrong_rows):
    rows = arrival()
    result = load(rows.with_columns(rows["callsign"].scatter(wrong_rows, "OLD999")))
    assert result.flights.select("callsign", "airline").rows() == [("TST101", "TST")]


@pytest.mark.parametrize(("rows", "options", "named"), [
    (arrival_log(), {"ring_nm": 40}, "--ring-nm"),
    (FRAMES, {"ring_nm": 50}, "--ring-nm"),
    (arrival(), {"ring_nm": 50}, "--ring-nm"),
    (FRAMES, {"airport": "EGLL"}, "--airport"),
    (arrival(), {"phases": {"taxi": "ground"}}, "--phase"),
    (FRAMES, {"phases": {"taxi": "ground"}}, "--phase"),
    (arrival(), {"units": {"cas": "kt"}}, "--unit cas=kt"),
    (arrival_log(), {"units": {"altitude": "m"}}, "--unit altitude=m"),
    (arrival(), {"columns": {"entry_fix": "callsign"}}, "--column entry_fix=callsign"),
    (arrival(), {"columns": {"typecode": ""}}, "--column typecode="),
    (arrival(), {"timezone": "Asia/Shanghai"}, "--timezone"),
    (arrival(), {"date_order": "dmy"}, "--date-order"),
    (arrival(), {"decimal": ","}, "--decimal"),
    (arrival(), {"encoding": "gbk"}, "--encoding"),
], ids=lambda value: value if isinstance(value, str) else "")  # fmt: skip
def test_an_option_that_can_have_no_effect_is_refused(load, rows, options, named):
    with pytest.raises(InputError, match=f"^{named} can have no effect"):
        load(rows, **options)
