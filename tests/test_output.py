"""The dataset folder, and the command around it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

import atmsim
from atmsim import InputError

ROOT = Path(__file__).parents[1]
SHORT = ("run", "eastflow", "--duration", "30min")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_pandas_reads_every_table_as_the_manifest_describes_it(day):
    manifest = json.loads((day.folder / "manifest.json").read_bytes())
    assert (manifest["complete"], manifest["format_version"], manifest["seeds"]) == (True, 1, [1])
    tables = {name: pd.read_parquet(day.folder / name) for name in manifest["tables"]}
    assert {name: len(t) for name, t in tables.items()} == {
        n: t["rows"] for n, t in manifest["tables"].items()
    }
    assert manifest["aircraft_seconds"] == len(tables["truth"])
    assert manifest["tables"]["tracks"]["columns"]["groundspeed"]["unit"] == "kt"
    assert str(tables["tracks"]["timestamp"].dt.tz) == "UTC"
    assert tables["flights"]["flight_id"].is_unique
    assert tables["flights"]["icao24"].is_unique
    assert set(tables["tracks"]["flight_id"]) == set(tables["flights"]["flight_id"])
    assert tables["truth"]["track"].between(0, 360).all()
    assert not tables["truth"].isna().any(axis=None)


def test_arrivals_follow_the_hourly_profile_in_local_time(day):
    starts = day.flights.filter(kind="arrival")["start_time"].dt.convert_time_zone("Asia/Shanghai")
    per_hour = dict(starts.dt.hour().value_counts().rows())
    profile = day.manifest["scenario"]["demand"]["flows"]["arrivals"]["per_hour"]
    assert [per_hour.get(hour, 0) for hour in range(24)] == pytest.approx(profile, abs=2.5)


def test_the_version_is_the_one_that_is_cited(command):
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_bytes())
    assert command("--version").stdout == f"atmsim {citation['version']}\n"


def test_a_run_ends_on_one_screen(command):
    done = command("run", "eastflow", "--duration", "8h", "--out", "out")
    assert (done.exit_code, done.stderr) == (0, "")
    lines = done.stdout.splitlines()
    assert len(lines) <= 40
    assert max(len(line.rstrip()) for line in lines if "out" not in line) <= 102
    for text in (
        "arrivals",
        "Approach time: mean error at entry, in seconds; lower is better",
        "Trajectory: mean horizontal error 120 s ahead, in metres; lower is better",
        "Flight phase: share of right answers, from 0 to 1; higher is better",
        "Conflict, free flight: Brier score, from 0 to 1; lower is better",
        "Conflict, controlled traffic: Brier score",
        "Zone: 5 NM by 2,000 ft ellipsoid, 300 s ahead",
        "approach.queue (learns online)",
        "approach.nominal (baseline)",
        "trajectory.route (baseline)",
        "phase.rules (baseline)",
        "conflict.cpa (baseline)",
    ):
        assert text in done.stdout


@pytest.mark.parametrize("name", ["run", "bench"])
def test_verbose_prints_every_metric(command, name):
    options = ["--duration", "2h", "--predictor", "conflict.cpa", "--no-report"]
    brief = command(name, "eastflow", *options).stdout
    verbose = command(name, "eastflow", *options, "--verbose").stdout
    for text in ("roc_auc", "average_precision", "a question", " asked, "):
        assert (text in brief, text in verbose) == (False, True)


def test_a_predictor_that_hangs_is_named_in_the_progress_line(command, monkeypatch):
    Path("slow.py").write_text(
        "import time\n"
        "class Slow:\n"
        "    task, stateless, waits_s = 'approach', True, [1]\n"
        "    def predict(self, questions):\n"
        "        time.sleep(self.waits_s.pop() if self.waits_s else 0)\n"
        "        return 0 * questions['time_s']\n"
    )
    monkeypatch.setattr("atmsim.cli.progress.LOG_PERIOD_S", 0.1)
    monkeypatch.setattr("atmsim.cli.progress.NAMED_AFTER_S", 0.2)
    done = command("run", "eastflow", "--duration=1h", "--predictor=slow.py:Slow", "--tables=none")
    assert "(waiting for approach.Slow, " in done.stderr


def test_each_run_without_out_gets_a_new_folder():
    folders = {atmsim.run("eastflow", duration="1min", tables="none").folder for _ in range(3)}
    assert len(folders) == 3
    assert {path.name for folder in folders for path in folder.iterdir()} == {
        "manifest.json",
        "scores.json",
    }


def test_a_folder_is_overwritten_only_when_asked_and_only_atmsims_files(command):
    command(*SHORT, "--out", "南京 out[1]")
    Path("南京 out[1]/notes.txt").write_text("mine")
    before = contents("南京 out[1]")
    refused = command(*SHORT, "--out", "南京 out[1]")
    assert (refused.exit_code, contents("南京 out[1]")) == (2, before)
    assert "--overwrite" in refused.stderr
    assert (
        command(*SHORT, "--out", "南京 out[1]", "--overwrite", "--tables", "flights").exit_code == 0
    )
    assert {path.name for path in Path("南京 out[1]").iterdir()} == {
        "flights",
        "manifest.json",
        "scores.json",
        "notes.txt",
        "README.md",
        "report.html",
    }


def test_overwriting_keeps_a_dataset_inside_the_folder(fly):
    for out in ("outer", "outer/inner"):
        fly("eastflow", duration="20min", out=out)
    before = contents("outer/inner")
    fly("eastflow", duration="20min", out="outer", overwrite=True, seed=2)
    assert contents("outer/inner") == before


def test_a_folder_that_is_no_dataset_is_never_overwritten(command):
    Path("mine").mkdir()
    Path("mine/manifest.json").write_text('{"name": "my web app"}')
    before = contents("mine")
    for out in ("mine", "mine/manifest.json", "mine/manifest.json/below"):
        assert command(*SHORT, "--out", out, "--overwrite").exit_code == 2
    assert contents("mine") == before


def test_an_interrupted_run_keeps_the_old_dataset_and_does_not_look_complete(fly):
    def interrupt(stage, share, scores):
        raise KeyboardInterrupt

    fly("eastflow", duration="30min", out="old")
    before = contents("old")
    for out in ("old", "new"):
        with pytest.raises(KeyboardInterrupt):
            fly("eastflow", out=out, overwrite=True, progress=interrupt)
    assert contents("old") == before
    with pytest.raises(InputError, match="incomplete"):
        fly("new", predictors=None)


@pytest.mark.parametrize("flights", ["[]", "[{time: '2019-03-01T00:10+08:00', stream: west}]"])
def test_no_traffic_and_one_flight(command, flights):
    done = command(
        *SHORT, "--out", "out", "--set", "demand.scale=0", "--set", f"demand.flights={flights}"
    )
    assert done.exit_code == 0
    assert len(pd.read_parquet("out/flights")) == flights.count("time")
    conflict = json.loads(Path("out/scores.json").read_text())["scores"][-1]
    assert (conflict["asked"], conflict["metrics"]["brier"]["value"]) == (0, None)


def test_a_replay_names_what_is_missing_or_damaged(fly):
    folder = fly("eastflow", duration="1h", tables="flights,tracks,routes").folder
    assert fly(folder, predictors="approach.nominal").records[0]["answered"] > 0
    with pytest.raises(InputError, match="'truth' table"):
        fly(folder, predictors="phase.rules")
    part = next((folder / "tracks").iterdir())
    part.write_bytes(part.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"tracks.part-00000-00000.parquet: is damaged"):
        fly(folder, predictors="approach.nominal")
    shutil.rmtree(folder / "tracks")
    with pytest.raises(InputError, match=r"tracks.part-00000-00000.parquet: is missing"):
        fly(folder, predictors="approach.nominal")


def test_help_loads_no_engine_and_a_run_loads_no_torch():
    script = (
        "import sys, atmsim.cli\n"
        "assert not {'numpy', 'pydantic', 'rich'} & set(sys.modules)\n"
        "atmsim.run('eastflow', duration='5min', predictors='conflict.cpa')\n"
        "assert not {'torch', 'sklearn'} & set(sys.modules)\n"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_list(command):
    listed = command("list").stdout
    assert "nanjing-march" in listed
    assert "trajectory.constant-velocity" in listed
