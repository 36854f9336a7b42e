"""Files as people save them read like clean ones, or are refused with the reason."""

import gzip
import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import atmsim
from atmsim import InputError
from made_up_flights import arrival_log

START = datetime(2024, 3, 5, 13, 7, 11, tzinfo=UTC)
HEADER = "timestamp,icao24,callsign,latitude,longitude,altitude,groundspeed,track,vertical_rate"


def lines(time=lambda t: t.isoformat(), count=30):
    """Two aircraft, northbound at 240 kt."""
    return [
        f"{time(START + timedelta(seconds=5 * n))},{icao24},{callsign},{31.5 + n * 0.005568:.6f},{east},{12000 - 50 * n},240.5,0.25,-600"
        for n in range(count)
        for icao24, callsign, east in (("000123", "TST1", 118.25), ("40e123", "TST2", 118.75))
    ]


def write(content, name="file.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def table(rows=None, header=HEADER):
    return "\n".join([header, *(rows or lines())]) + "\n"


CLEAN = table()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
ORDINARY = {
    "semicolons and decimal commas": EUROPEAN,
    "thousands with decimal commas": re.sub(r";(1\d)(\d{3});", r";\1.\2;", EUROPEAN),
    "quoted thousands": re.sub(r",(1\d)(\d{3}),", r',"\1,\2",', CLEAN),
    "one column left with decimal points": EUROPEAN.replace("118,", "118."),
    "full-width digits and a NUL": CLEAN.replace("11900", "\uff11\uff11900").replace("TST1", "TST1\0", 3),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "header case and spaces": table(header=" , ".join(HEADER.upper().replace("_", " ").split(","))),
    "spaces after commas": CLEAN.replace(",", ", "),
    "a title": "Tracks, March; with time and latitude\n\n,,,,,,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("-600\n", "-600\n\n,,,,,,,,\n  \n", 5) + "\n\n",
    "newest first": table(lines()[::-1]),
    "two files joined": table(lines()[:20]) + table(lines()[20:]),
    "zeros lost from icao24": CLEAN.replace("000123", "123"),
    "Unix seconds": table(lines(lambda t: int(t.timestamp()))),
    "Unix milliseconds": table(lines(lambda t: t.timestamp() * 1000)),
    "an offset": table(lines(lambda t: f"{t + timedelta(hours=5.5):%Y-%m-%d %H:%M:%S} +0530")),
    "no zone, under a header that gives it": table(lines(lambda t: f"{t:%Y/%m/%d %H:%M:%S}"), HEADER.replace("timestamp", "timestamp (UTC)")),
    "a month's name": table(lines(lambda t: f"{t:%d %b %Y %I:%M:%S %p} UTC")),
    "a date column": table(lines(lambda t: f"{t:%Y-%m-%d,%H:%M:%S}Z"), "date," + HEADER),
    "a second time without seconds": table(lines(lambda t: f"{t:%m/%d/%Y %H:%M},{t.timestamp():.0f}"), HEADER.replace("timestamp", "timestamp,time")),
    "a rounded Unix time beside a written one": table(lines(lambda t: f"{t.timestamp():.5E},{t.isoformat()}"), HEADER.replace("timestamp", "timestamp,UTC")),
}  # fmt: skip


@pytest.fixture
def clean(load):
    return load(write(CLEAN, "clean.csv")).tracks


def same(tracks, clean):
    assert_frame_equal(*(each.sort("timestamp", "icao24") for each in (tracks, clean)))


def test_a_clean_file(clean):
    first = clean.sort("timestamp", "icao24").row(0)
    assert first[1:] == ("TST1_000123_20240305T130711", START, "000123", "TST1", 31.5, 118.25, 12000, 240.5, 0.25, -600, False)  # fmt: skip
    assert (len(clean), sorted({*clean["icao24"]})) == (60, ["000123", "40e123"])


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_files(load, clean, name):
    same(load(write(ORDINARY[name])).tracks, clean)


def test_every_container_and_many_files(load, clean):
    frame = pl.read_csv(CLEAN.encode(), schema_overrides={"icao24": pl.String})
    frame.write_parquet("a.parquet")
    contents = {"a.csv": CLEAN, "a.json": frame.write_json(), "a.jsonl": frame.write_ndjson()}
    for name in ("a.parquet", *(write(text, name) for name, text in contents.items())):
        same(load(name).tracks, clean)
        same(load(write(gzip.compress(Path(name).read_bytes()), f"{name}.gz")).tracks, clean)
    Path("南京 [1]").mkdir()
    (
        write(table(lines()[25:]), "南京 [1]/later.csv"),
        write(table(lines()[:31]), "南京 [1]/sooner.csv"),
    )
    result = load("南京 [1]")
    same(result.tracks, clean)
    assert result.manifest["import"]["dropped"] == {"repeated report": 6}


OWN_HEADER = "Zeit,icao24,callsign,Breite,lon,Höhe,speed (kt),course,vertical_rate_fpm"
OWN = {"columns": {"timestamp": "Zeit", "latitude": "Breite", "altitude": "Höhe"}}
IN_FEET = OWN | {"units": {"altitude": "ft"}}
AMBIGUOUS = {
    "--date-order dmy or --date-order mdy, and the time zone": (table(lines(lambda t: f"{t:%d/%m/%Y %H:%M:%S}")), {}, {"date_order": "dmy", "timezone": "UTC"}),
    "--unit altitude=ft|m": (table(header=OWN_HEADER), OWN, IN_FEET),
    "has no time zone; give it, as in --timezone": (table(lines(lambda t: f"{t + timedelta(hours=8):%Y-%m-%d %H:%M:%S}"), OWN_HEADER), IN_FEET, {"timezone": "Asia/Shanghai"}),
    "--column latitude=HEADER": (table(header=OWN_HEADER), {}, IN_FEET),
    "--encoding": (CLEAN.encode("utf-16"), {}, {"encoding": "utf-16"}),
    "--unit groundspeed=kt|m/s|km/h": (CLEAN.replace("240.5", f"{240.5 * 1.852}"), {}, {"units": {"groundspeed": "km/h"}}),
}  # fmt: skip


@pytest.mark.parametrize("message", AMBIGUOUS)
def test_an_ambiguous_file_names_the_option_that_settles_it(load, clean, message):
    content, options, settling = AMBIGUOUS[message]
    with pytest.raises(InputError, match=re.escape(message)):
        load(write(content), **options)
    same(load(write(content), **options | settling).tracks, clean)


def test_a_later_day_settles_the_order_of_a_date(load):
    late = lines(lambda t: f"{t + timedelta(10):%d.%m.%Y %H:%M:%S}")
    tracks = load(
        write(table(lines(lambda t: f"{t:%d.%m.%Y %H:%M:%S}") + late)), timezone="UTC"
    ).tracks
    assert (tracks["timestamp"].min(), tracks["flight_id"].n_unique()) == (START, 4)


def test_thousands_or_decimals(load):
    log = (
        "entry_time;landing_time;entry_altitude\n2024-03-05T10:00:05Z;2024-03-05T10:15:01Z;12.500\n"
    )
    with pytest.raises(InputError, match=r"row 2, column entry_altitude: '12.500' .* --decimal"):
        load(write(log))
    assert load(write(log), decimal=",").tracks["altitude"].item() == 12500


@pytest.mark.parametrize(("content", "message"), [
    ("", "is empty"),
    (HEADER, "no rows"),
    ("Title\n\n" + CLEAN.replace("11900", "11 9OO"), "row 8, column altitude: '11 9OO' is no number"),
    (EUROPEAN.replace("31,505568", "31.505568"), "row 4, column latitude"),
    (CLEAN.replace("2024-03-05T13:07:21+00:00", "noon"), "row 6, column timestamp: 'noon'"),
    (CLEAN[:-30], "Row #61: Expected 9 columns"),
    (table(header=HEADER.replace("track", "altitude")), "two columns called 'altitude'"),
    (table(lines(lambda t: f"{t:%Y-%m-%d %H:%M}")), "the times have no seconds"),
    (table(lines(lambda t: f"{t:%Y%m%d%H%M}")), "is no Unix time"),
    (table(lines(lambda t: f"{t.timestamp():.5E}")), "rounded by a spreadsheet"),
    (CLEAN.replace("2024", "2019", 1), "from 2019-03-05 to 2024-03-05"),
    (table(header=HEADER.replace("icao24,callsign", "a,b")), "--column flight_id=HEADER"),
    (table(lines(count=1)).replace("31.5", "931.5"), r"no row can be used: impossible position \(2\)"),
])  # fmt: skip
def test_bad_files(command, content, message):
    result = command("import", write(content), "--out", "out")
    assert (result.exit_code, Path("out").exists()) == (2, False)
    assert re.search(message, result.stderr)


def test_a_runway_that_was_taken_for_a_number(load):
    log = "entry_time,landing_time,runway\n2024-03-05T10:00:05Z,2024-03-05T10:15:01Z,7.0\n"
    assert load(write(log)).flights["runway"].item() == "07"


def test_an_hour_that_the_clocks_repeat(load):
    log = "entry_time,landing_time\n2024-10-27 02:30:05,2024-10-27 03:01:07\n"
    with pytest.raises(InputError, match="where the clocks change"):
        load(write(log), timezone="Europe/Zurich")


def test_swapped_coordinates(load, clean):
    result = load(write(table(header=HEADER.replace("latitude,longitude", "longitude,latitude"))))
    same(result.tracks, clean)
    assert "swapped back" in result.manifest["import"]["notes"][0]
    one_fault = load(write(CLEAN.replace("118.", "8.").replace("31.505568", "131.5", 1)))
    assert one_fault.manifest["import"]["dropped"] == {"impossible position": 1}
    with pytest.raises(InputError, match="no value beyond 90 shows which is which"):
        load(write("Time,fnum,height,angle,longitude,latitude\n1614650406,A1,900,58,43.9,87.4\n"))


def test_the_command_prints_and_keeps_its_counts(command):
    dirty = table([*lines(), lines()[3], lines()[9].replace("13:07:31", "13:07:33").replace("118.75", "117.75")])  # fmt: skip
    result = command("import", write(dirty), "--out", "out")
    dropped = json.loads(Path("out/manifest.json").read_text())["import"]["dropped"]
    assert dropped == {"repeated report": 1, "jump in position": 1}
    assert "1 jump in position" in result.stdout
    assert "approach: no airport was named" in result.stdout


def test_an_import_spares_its_own_input(load):
    result = load(write(CLEAN))
    with pytest.raises(InputError, match="is being read"):
        atmsim.import_traffic(result.folder / "tracks", out=result.folder, overwrite=True)


LOG = "callsign,entry_time,landing_time,entry_latitude,entry_longitude,entry_altitude,airport\nA1,2024-03-05T10:00:05Z,2024-03-05T10:15:01Z,48.1,8.7,9000,ZRH\n"
FRAMES = "flight_id,time_s,altitude,pitch,phase\n" + "".join(f"a,{n},{n * 9},3.5,Take-off\n" for n in range(4))  # fmt: skip
PIECES = st.sampled_from([*',;"\n\0-:.eZ \xff', "", "inf", "1e999", "9" * 30, "1970-01-01", "é"])


@settings(
    max_examples=150, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
@given(st.sampled_from([table(lines(count=2)), LOG, FRAMES]), st.lists(st.tuples(st.integers(0, 500), st.integers(0, 25), PIECES), min_size=1, max_size=3))  # fmt: skip
def test_damage_is_refused_or_imported(load, text, edits):
    for at, length, piece in edits:
        text = text[: at % len(text)] + piece + text[at % len(text) + length :] + "\n"
    try:
        assert len(load(write(text)).flights)
    except InputError as error:
        assert str(error)  # noqa: PT017


LOCAL_TIMES = lines(lambda t: f"{t + timedelta(hours=8):%Y-%m-%d %H:%M:%S}")


@pytest.mark.parametrize("header", [
    "time (UTC+8)", "Time (UTC+08:00)", "time UTC-5", "utc+0530", "time +8h UTC", "local time (not UTC)",
])  # fmt: skip
def test_a_header_that_names_another_zone_than_utc(load, header):
    name = write(table(LOCAL_TIMES, HEADER.replace("timestamp", header)))
    with pytest.raises(InputError, match="has no time zone"):
        load(name, columns={"timestamp": header})
    for zone in ("Asia/Shanghai", "Etc/GMT-8"):
        result = load(name, columns={"timestamp": header}, timezone=zone)
        assert result.tracks["timestamp"].min() == START


@pytest.mark.parametrize("header", ["time (UTC)", "time (UTC+00:00)"])
def test_a_header_that_names_utc(load, header):
    name = write(table(LOCAL_TIMES, HEADER.replace("timestamp", header)))
    result = load(name, columns={"timestamp": header})
    assert result.tracks["timestamp"].min() == START + timedelta(hours=8)


@pytest.mark.parametrize("zone", ["UTC+2", "CEST", "+02:00", "Asia/Beijing"])
def test_no_other_zone_is_offered_for_an_unknown_one(load, zone):
    with pytest.raises(InputError, match=r"such as Europe/Paris.* UTC\+2 is Etc/GMT-2") as error:
        load(write(CLEAN), timezone=zone)
    assert "did you mean" not in str(error.value)


def test_dates_with_as_many_digits_as_a_unix_time(load):
    log = arrival_log()
    times = pl.from_epoch(pl.col("entry_time", "landing_time"))
    with pytest.raises(InputError, match="column entry_time: '2406011220' seems to be written as"):
        load(log.with_columns(times.dt.strftime("%y%m%d%H%M")))
    # These Unix times read as dates too, for their first minute.
    for count in (12, 30):
        rows = lines(lambda t: 1701011200 + (t - START).seconds, count)
        assert load(write(table(rows))).tracks["timestamp"].min().timestamp() == 1701011200


@pytest.mark.parametrize("table_name", ["tracks", "csv/tracks"])
def test_a_dataset_is_checked_against_its_manifest(load, table_name):
    atmsim.generate("six-aircraft", runs=2, tables=["tracks"], csv=True, jobs=1, out="simulated")
    folder = Path("simulated", table_name)
    first, *_, last = sorted(folder.iterdir())
    content = bytearray(last.read_bytes())
    content[len(content) // 2] ^= 1
    last.write_bytes(content)
    for source in (folder, last):
        with pytest.raises(InputError, match=f"{last.name}: is damaged"):
            load(source)
    last.unlink()
    with pytest.raises(InputError, match=f"{last.name}: is missing"):
        load(folder)
    assert len(load(first).flights) == 6
    write(json.dumps({"format_version": 1, "complete": False}), "simulated/manifest.json")
    with pytest.raises(InputError, match="simulated: is incomplete"):
        load(folder)
