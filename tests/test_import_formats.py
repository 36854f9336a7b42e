"""Each source's own files give the flight that was written into them."""

import gzip
import io
import json
import pickle
import tarfile
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from atmsim import InputError
from atmsim.units import FPM, FT, KT
from made_up_flights import LANDING_S, arrival, arrival_log, cruise, landing_errors_s

FLIGHT = arrival(period_s=30)
ROWS = FLIGHT.to_dicts()


def is_down(row):
    return row["groundspeed"] < 50


def utc(row):
    return datetime.fromtimestamp(row["timestamp"], UTC)


def save(content, name):
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def trace(rows=ROWS, flags=lambda number: 0):
    points = [
        [row["timestamp"] - rows[0]["timestamp"], row["latitude"], row["longitude"], "ground" if is_down(row) else row["altitude"], row["groundspeed"], row["track"],
         flags(number), row["vertical_rate"], {"type": "adsb_icao", "flight": f"{row['callsign']:8}"} if number % 4 == 1 else None, "adsb_icao", None, None, None, None]
        for number, row in enumerate(rows)
    ]  # fmt: skip
    return {"icao": rows[0]["icao24"], "r": "X-TEST", "t": "A320", "timestamp": rows[0]["timestamp"], "trace": points}  # fmt: skip


def readsb_snapshot(row):
    heard = {"hex": row["icao24"], "flight": "TST101  ", "alt_baro": "ground" if is_down(row) else row["altitude"], "gs": row["groundspeed"], "track": row["track"],
             "baro_rate": row["vertical_rate"], "lat": row["latitude"], "lon": row["longitude"], "seen_pos": 2.5}  # fmt: skip
    return {"now": row["timestamp"] + 2.5, "aircraft": [heard, {"hex": "~abcdef", "alt_baro": 900}]}


def states(row):
    heard = [row["icao24"], "TST101  ", "Nowhere", row["timestamp"], row["timestamp"] + 4, row["longitude"], row["latitude"], row["altitude"] * FT, is_down(row),
             row["groundspeed"] * KT, row["track"], row["vertical_rate"] * FPM, None, None, "1000", False, 0]  # fmt: skip
    unplaced = ["abcdef", "", "Nowhere", None, row["timestamp"], None, None, None, False, None, None, None, [1, 2], None, None, False, 0, 3]  # fmt: skip
    return {"time": row["timestamp"] + 5, "states": [heard, unplaced]}


def state_columns():
    names = "icao24 callsign origin_country time_position last_contact longitude latitude baro_altitude on_ground velocity true_track vertical_rate"
    cells = [states(row)["states"][0][:12] for row in ROWS]
    return pl.DataFrame(cells, names.split(), orient="row")


def playback():
    points = [
        {"latitude": row["latitude"], "longitude": row["longitude"], "altitude": {"feet": 0 if is_down(row) else row["altitude"], "meters": 1}, "speed": {"kmh": 1, "kts": row["groundspeed"]},
         "verticalSpeed": {"fpm": row["vertical_rate"], "ms": None}, "heading": row["track"], "squawk": "0", "timestamp": row["timestamp"], "ems": None}
        for row in ROWS
    ]  # fmt: skip
    flight = {
        "identification": {"id": "3a", "callsign": "TST101"},
        "aircraft": None,
        "track": points,
    }
    return {"result": {"request": {}, "response": {"data": {"flight": flight}}}}


def granular():
    lines = ["network_time,receiver_time,hex,callsign,latitude,longitude,no_position,altitude,squawk,speed,track,vspeed,on_ground,flags,position_class,,"]  # fmt: skip
    for row in ROWS:
        times = f"{utc(row):%Y-%m-%d %H:%M:%S}Z.700,{utc(row):%Y-%m-%d %H:%M:%S}Z.000"
        motion = "{altitude},416,{groundspeed},{track},{vertical_rate}".format(**row)
        lines.append(f"{times},0xf00001,TST101,{row['latitude']},{row['longitude']},P,{motion},{'G' if is_down(row) else 'A'},4,ADS-B,P:8,OAT:-44 (C)")  # fmt: skip
        lines.append(f"{times},0xf00001,,0,0,N,{motion},N,2,ADS-B,,")
    return "\n".join(lines)


def download():
    lines = ["Timestamp,UTC,Callsign,Position,Altitude,Speed,Direction"]
    for number, row in enumerate(ROWS):
        callsign = {0: "OLD1", 1: ""}.get(number, "TST101")
        altitude = 0 if is_down(row) else row["altitude"]
        lines.append(f'{row["timestamp"]},{utc(row):%Y-%m-%dT%H:%M:%SZ},{callsign},"{row["latitude"]},{row["longitude"]}",{altitude},{row["groundspeed"]},{row["track"]}')  # fmt: skip
    return "\n".join(lines[:2] + lines[3:])


def basestation():
    lines = ["0,,,51.4,0.1,,,0,0,0,0"]  # A log starts and ends in the middle of a line.
    for row in ROWS:
        local = f"{utc(row) + timedelta(hours=1):%Y/%m/%d,%H:%M:%S.000}"
        head = f"1,1,F00001,1,{local},{local}"
        place = "{latitude},{longitude}".format(**row)
        lines += [f"AIR,,{head}", f"STA,,{head},OK", f"MSG,1,{head},TST101  ,,,,,,,,,,,", f"MSG,8,{head},,,,,,,,,,,,0", f"CLK,,1,-1,,-1,{local},{local}"]  # fmt: skip
        if is_down(row):
            lines.append(f"MSG,2,{head},,0,{row['groundspeed']},{row['track']},{place},,,,,,-1")
        else:
            lines.append(f"MSG,3,{head},,{row['altitude']:.0f},,,{place},,,0,0,0,0")
            lines.append(f"MSG,4,{head},,,{row['groundspeed']},{row['track']},,,{row['vertical_rate']},,,,,")  # fmt: skip
            lines += [
                f"MSG,{kind},{head},,{row['altitude']:.0f},,,,,,,0,,0,0" for kind in (5, 6, 7)
            ]
    return "\r\n".join([*lines, f"MSG,3,{head},,75,,,51.46,-0.4"])


def ground_words():
    is_slow = pl.col("groundspeed") < 50
    altitude = pl.when(is_slow).then(pl.lit("ground")).otherwise(pl.col("altitude").cast(pl.String))
    names = {"icao24": "hex", "callsign": "flight", "latitude": "lat", "longitude": "lon", "altitude": "alt_baro", "groundspeed": "gs", "vertical_rate": "baro_rate"}  # fmt: skip
    return FLIGHT.with_columns(altitude=altitude).rename(names).write_csv()


FILES = {
    "trace_full_f00001.json": lambda: gzip.compress(json.dumps(trace()).encode()),
    "old trace.json": lambda: trace() | {"trace": [point[:9] for point in trace()["trace"]]},
    "aircraft.jsonl": lambda: "\n".join(json.dumps(readsb_snapshot(row)) for row in ROWS),
    "aircraft.csv": ground_words,
    "states in a list.json": lambda: [{"time": 1, "states": None}, *map(states, ROWS)],
    "states one after another.txt": lambda: "".join(json.dumps(states(row), indent=1) for row in ROWS),
    "states.csv": lambda: state_columns().write_csv(),
    "states with a timestamp.csv": lambda: state_columns().with_columns(timestamp=pl.col("last_contact") + 3).write_csv(),
    "playback.json": playback,
    "granular.csv": granular,
    "receiver.sbs": basestation,
    "pandas columns.json": lambda: FLIGHT.to_pandas().to_json(),
    "pandas split.json": lambda: FLIGHT.to_pandas().to_json(orient="split"),
    "wrapped.json": lambda: {"count": len(ROWS), "data": ROWS},
    "late positions.csv": lambda: FLIGHT.with_columns(pl.col("timestamp") + 9, last_position="timestamp").write_csv(),
}  # fmt: skip


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_flight(load, name):
    options = {"timezone": "Europe/London"} if name.endswith(".sbs") else {}
    result = load(save(FILES[name](), name), airport="EGLL", **options)
    assert result.flights.select("callsign", "kind", "runway").rows() == [("TST101", "arrival", "27L")]  # fmt: skip
    assert abs(landing_errors_s(result.flights)[0]) < 0.5
    tracks = result.tracks.with_columns(pl.col("timestamp").dt.epoch("ms") / 1000)
    assert tracks["onground"].to_list() == [is_down(row) for row in ROWS]
    numbers = FLIGHT.drop("icao24", "callsign").columns
    aloft = tracks.filter(~pl.col("onground")).select(numbers).to_numpy()
    np.testing.assert_allclose(aloft, FLIGHT.select(numbers).to_numpy()[: len(aloft)], 0, 0.01)


def test_a_basestation_log_counts_its_damaged_lines_and_takes_quotes(load):
    result = load(save(basestation().replace(",14450,", ',"14,450",'), "a.csv"), timezone="UTC")
    assert result.manifest["import"]["dropped"] == {"damaged line": 2}
    assert result.tracks.select("altitude", "latitude").row(0) == (14_450, ROWS[0]["latitude"])


def test_a_stray_callsign_does_not_cut_a_download_in_two(load):
    result = load(save(download(), "a.csv"), airport="EGLL")
    assert result.flights.select("callsign", "runway").rows() == [("TST101", "27L")]
    assert len(result.tracks) == len(ROWS) - 1


def test_an_opensky_track_stays_one_flight_across_its_long_gaps(load):
    path = [[row["timestamp"], row["latitude"], row["longitude"], row["altitude"] * FT, row["track"], is_down(row)] for row in [ROWS[0], *ROWS[25:]]]  # fmt: skip
    track = {"icao24": "f00001", "callsign": "TST101  ", "startTime": 1.7e9, "path": path}
    result = load(save(track, "track.json"), airport="EGLL")
    assert result.flights["runway"].to_list() == ["27L"]
    assert result.tracks["altitude"][0] == pytest.approx(ROWS[0]["altitude"])


def test_the_flags_of_a_trace(load):
    level = cruise().to_dicts()
    marked = trace(level, lambda number: {5: 1, 10: 8 + 4, 30: 2}.get(number, 0))
    marked["trace"][10][3] += 250
    marked["trace"][12][3:6] = [None, None, None]
    result = load(save(marked, "a.json"))
    assert result.tracks["flight_id"].rle().struct.field("len").to_list() == [30, 30]
    assert set(result.tracks["altitude"]) == {35_000}
    assert set(result.flights["typecode"]) == {"A320"}
    only_geometric = load(save(trace(level, lambda number: 8), "b.json"))
    assert set(only_geometric.tracks["altitude"]) == {35_000}


def test_an_archive_of_traces_beside_other_files(load):
    for number in range(1, 30):
        content = gzip.compress(json.dumps(trace(cruise(number).to_dicts())).encode())
        save(content, f"day/traces/{number % 7:02d}/trace_full_f{number:05d}.json")
    save(
        {"icao": "f00099", "timestamp": LANDING_S, "trace": []},
        "day/traces/99/trace_full_f00099.json",
    )
    save("Open data", "day/README.txt")
    save(gzip.compress(b"2024-06-01,12:00:00,DF:,16"), "day/acas/acas.csv.gz")
    save(b"\0\1", "day/heatmap/00.bin.ttf")
    result = load("day")
    assert (len(result.flights), len(result.tracks)) == (29, 29 * 60)
    save(content[:-20], "day/traces/00/trace_full_f00098.json")
    with pytest.raises(InputError, match=r"trace_full_f00098\.json: cannot be read"):
        load("day")


def test_empty_and_damaged_traces_are_all_named_at_once(load):
    whole = json.dumps(trace())
    save(whole, "traces/trace_full_0.json")
    save("", "traces/trace_full_1.json")
    save(whole[:-30], "traces/trace_full_2.json")
    save(gzip.compress(whole.encode())[:-30], "traces/trace_full_3.json")
    with pytest.raises(InputError, match=r"^3 trace\(s\) are empty or damaged") as error:
        load("traces")
    named = [line.partition(":")[0] for line in str(error.value).splitlines()[1:]]
    assert named == [f"traces/trace_full_{number}.json" for number in (1, 2, 3)]


def test_a_folder_passes_over_what_is_no_traffic_but_not_a_faulty_table(load):
    save(cruise(1).write_csv(), "folder/a/1.csv")
    save(cruise(2).write_csv(), "folder/b/2.csv")
    save("Tracks of June", "folder/README.txt")
    result = load("folder")
    assert len(result.flights) == 2
    assert "passed over: README.txt" in result.manifest["import"]["notes"][0]
    result.folder.rename("folder/earlier output")
    assert len(load("folder").flights) == 2
    save(cruise(3).write_csv(include_header=False), "folder/b/3.csv")
    with pytest.raises(InputError, match=r"3\.csv: has the columns"):
        load("folder")


def test_files_with_one_header_may_write_their_values_differently(load):
    save(cruise(1).write_csv(), "folder/1.csv")
    save(cruise(2).with_columns(pl.col("timestamp") * 1000).write_csv(), "folder/2.csv")
    written = pl.from_epoch("timestamp").dt.strftime("%d %b %Y %H:%M:%S UTC")
    save(cruise(3).with_columns(written).write_csv(), "folder/3.csv")
    starts = load("folder").flights["start_time"].dt.epoch("s")
    assert starts.to_list() == [LANDING_S] * 3
    save(cruise(4).write_csv().replace("35000.0", "high", 1), "folder/4.csv")
    with pytest.raises(InputError, match=r"4\.csv: row 2, column altitude: 'high'"):
        load("folder")


def test_position_times_that_resampling_has_spoilt_are_not_used(load):
    rows = cruise().with_columns(last_position=pl.col("timestamp") // 60 * 60)
    result = load(rows)
    assert result.tracks["timestamp"].dt.epoch("s").equals(rows["timestamp"])


def test_an_empty_column_of_position_times(load):
    result = load(save(cruise().with_columns(last_position=None).write_csv(), "a.csv"))
    assert result.tracks["timestamp"].dt.epoch("s").equals(cruise()["timestamp"])


def test_a_workbook_with_a_title_and_a_sheet_for_each_day(load):
    days = [arrival_log(), arrival_log(first_s=86_400).drop("flight_id")]
    with xlsxwriter.Workbook("log.xlsx", {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        book.add_worksheet().write("A1", "Notes")
        for day in days:
            sheet = book.add_worksheet()
            sheet.write("A2", "Arrivals")
            local = day.with_columns(pl.from_epoch(pl.col("entry_time", "landing_time") + 7200))
            for number, row in enumerate([local.columns, *local.rows()]):
                sheet.write_row(3 + number, 1, row)
    with pytest.raises(InputError, match="has no time zone"):
        load("log.xlsx")
    result = load("log.xlsx", timezone="Europe/Zurich")
    expected = pl.concat(days, how="diagonal")
    assert result.flights["landing_time"].dt.epoch("ms").to_list() == list(expected["landing_time"] * 1000)  # fmt: skip
    assert result.tracks["latitude"].to_list() == expected["entry_latitude"].to_list()
    assert set(result.flights["runway"]) == {"28"}


def test_a_workbook_with_dates_and_times_in_separate_cells(load):
    with xlsxwriter.Workbook("log.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["date", "entry_time", "landing_time"])
        sheet.write(1, 0, date(2024, 6, 1), book.add_format({"num_format": "dd/mm/yy"}))
        sheet.write_row(
            1, 1, [time(12, 4, 25), time(12, 20)], book.add_format({"num_format": "hh:mm"})
        )
    assert landing_errors_s(load("log.xlsx", timezone="UTC").flights) == [0]


def archive(kind):
    content = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(content, "w") as file:
            file.writestr("a.csv", "a")
    else:
        with tarfile.open(fileobj=content, mode="w:gz") as file:
            file.addfile(tarfile.TarInfo("traces"))
    return content.getvalue()


@pytest.mark.parametrize(("name", "content", "message"), [
    ("a.kml", '<?xml version="1.0"?>\n<kml xmlns="x"></kml>', "seems to be KML; convert it to CSV"),
    ("a.gpx", '<?xml version="1.0"?>\n<gpx></gpx>', "seems to be GPX"),
    ("a.json", "<!DOCTYPE html><html>403</html>", "a web page"),
    ("a.zip", archive("zip"), "a ZIP archive; unpack it"),
    ("a.tar.gz", archive("tar"), "a tar archive; unpack it"),
    ("a.pkl", pickle.dumps([1]), "a Python pickle"),
    ("a.txt", "*8d4840d6202cc371c32ce0576098;\n", "raw Mode S messages"),
    ("a.bin", bytes(range(12)) * 50, "seems to be binary"),
    ("a.xlsx", archive("zip"), "cannot be read as a workbook"),
    ("a.parquet", b"PAR1 and no more", "cannot be read"),
    ("a.json", {"type": "FeatureCollection", "features": []}, "is GeoJSON"),
    ("a.json", {"meta": {"a": 1}, "result": {"b": []}}, "nested JSON object with the keys meta, result"),
    ("a.json", "{}", "a.json: is empty"),
    ("a.json", [[1, 2], [3, 4]], "JSON whose values have no names"),
    ("a.json", json.dumps(trace())[:-30], "JSON that is damaged or cut short, at line 1"),
    ("a.json", json.dumps(ROWS)[:-30], "JSON that is damaged or cut short, at line 1"),
    ("a.json", {"time": 1, "states": [["abc"]]}, "is OpenSky states JSON, but object 1"),
    ("a.json", {"time": 1, "states": None}, "no rows"),
    ("a.csv", "when,where,,\n1.5,2.5,X:1,3\n", "has the columns when, where. Tracks need"),
], ids=lambda value: str(value)[:25])  # fmt: skip
def test_other_files_are_named_for_what_they_are(load, name, content, message):
    with pytest.raises(InputError, match=message):
        load(save(content, name))
