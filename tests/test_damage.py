"""No command loses its input or a user's file, and none trusts data that has changed."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest

import atmsim
from atmsim import InputError

JOB = {"runs": 5, "jobs": 1, "duration": "30min", "overrides": {"start": "2019-03-01T11:00+08:00"}}
REPLAY = {"predictors": "approach.nominal", "report": False}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return atmsim.generate("eastflow", out=tmp_path_factory.mktemp("original"), **JOB).folder


@pytest.fixture
def days(original):
    return shutil.copytree(original, Path("days"))


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def flip_bit(file, seed=0):
    content = bytearray(file.read_bytes())
    content[random.Random(seed).randrange(len(content))] ^= 1 << seed % 8
    file.write_bytes(content)


@pytest.mark.parametrize(
    "arguments",
    [
        "generate eastflow --demand days --out days",
        "generate eastflow --demand days/ --out link",
        "run eastflow --demand link --out days/../days",
        "run days --out days",
        "bench days --out link",
        "bench eastflow --test days --out days",
        "bench days --test eastflow --out days",
        "bench study.yaml --out days",
        "import days/tracks --out days",
    ],
)
def test_no_command_replaces_its_own_input(days, command, arguments):
    Path("link").symlink_to(days)
    Path("study.yaml").write_text(
        "{title: T, paper: P, metrics: [mae_s], cases: [{name: a, source: days, predictors: [approach.nominal]}]}"
    )
    before = contents(days)
    done = command(*arguments.split(), "--overwrite")
    assert (done.exit_code, "being read" in done.stderr) == (2, True)
    assert contents(days) == before


def test_a_report_replaces_a_file_only_when_asked(days, command):
    for name in ("mine.html", "twin.report.html"):
        Path(name).write_text("mine")
    assert command("report", days, "--out", "mine.html").exit_code == 2
    assert command("calibrate", days, "--out", "twin.yaml").exit_code == 2
    assert Path("mine.html").read_text() == Path("twin.report.html").read_text() == "mine"
    assert command("report", days, "--out", "mine.html", "--overwrite").exit_code == 0
    assert Path("mine.html").stat().st_size > 1e6


@pytest.mark.parametrize("has_hash", [True, False])
def test_a_replays_report_never_shows_other_traffic(days, has_hash):
    replay = atmsim.run(days, out="replay", **REPLAY)
    if not has_hash:
        del replay.manifest["replayed_hash"]
        Path("replay/manifest.json").write_text(json.dumps(replay.manifest))
    atmsim.generate("eastflow", out=days, overwrite=True, **JOB)  # The same traffic again.
    assert any(name.startswith("Traffic") for name in atmsim.figures("replay"))
    atmsim.generate("eastflow", out=days, overwrite=True, seed=7, **JOB)
    assert not any(name.startswith("Traffic") for name in atmsim.figures("replay"))
    assert "has been moved or replaced" in atmsim.report("replay").read_text(encoding="utf-8")


def test_generate_does_not_call_a_damaged_dataset_written(days, command):
    before = contents(days / "tracks")
    assert atmsim.generate("eastflow", out=days, **JOB).was_already_complete
    next((days / "tracks").iterdir()).write_bytes(b"")
    with pytest.raises(InputError, match=r"is damaged.* add --overwrite"):
        atmsim.generate("eastflow", out=days, **JOB)
    assert not atmsim.generate("eastflow", out=days, overwrite=True, **JOB).was_already_complete
    assert contents(days / "tracks") == before


def test_a_resumed_job_flies_damaged_runs_again_and_clears_what_a_kill_left(original):
    def stop(stage, share, scores):
        if share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        atmsim.generate("eastflow", out="out", progress=stop, **JOB)
    flip_bit(Path("out/tracks/part-00000-00000.parquet"))
    Path("out/.done/1.json").write_bytes(b"")
    Path("out/samples/phase/.part-00003-00000.parquet.4321.tmp").write_bytes(b"half")
    Path("out/.manifest.json.4321.tmp").write_bytes(b"half")
    resumed = atmsim.generate("eastflow", out="out", **JOB)
    assert (
        resumed.manifest["hashes"]
        == json.loads((original / "manifest.json").read_bytes())["hashes"]
    )
    assert atmsim.run("out", **REPLAY).records[0]["answered"]
    assert not list(Path("out").rglob(".*"))


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot sync a folder")
def test_everything_is_on_the_disk_before_the_dataset_is_called_complete(monkeypatch):
    synced_while_incomplete = set()

    def note(descriptor):
        manifest = Path("out/manifest.json")
        if not (manifest.exists() and json.loads(manifest.read_bytes())["complete"]):
            synced_while_incomplete.add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", note)
    atmsim.generate("eastflow", out="out", **JOB)
    assert {path.stat().st_ino for path in Path("out").rglob("*")} <= synced_while_incomplete


@pytest.mark.parametrize("seed", range(10))
def test_a_flipped_bit_in_any_part_is_refused_before_the_work(days, seed):
    part = random.Random(seed).choice(sorted(days.rglob("*.parquet")))
    flip_bit(part, seed)
    with pytest.raises(InputError, match=f"{part}: is damaged"):
        atmsim.run(days, out="out", **REPLAY)
    assert not Path("out").exists()


def test_changed_settings_scores_and_models_are_refused_too(days, fly):
    result = atmsim.run(days, out="replay", **REPLAY)
    flip_bit(next(Path("replay/answers").iterdir()))
    with pytest.raises(InputError, match="is damaged"):
        result.table("answers")
    flip_bit(Path("replay/scores.json"))
    with pytest.raises(InputError, match=r"scores\.json: is damaged"):
        atmsim.report("replay")

    model = atmsim.train("approach.median", days, out="model")
    description = (model / "model.json").read_text()
    (model / "model.json").write_text(description.replace(" seed ", " seed 1"))
    with pytest.raises(InputError, match=r"model\.json has changed"):
        fly("eastflow", predictors=str(model))
    (model / "model.json").write_text(description)
    flip_bit(next(file for file in model.iterdir() if file.name != "model.json"))
    with pytest.raises(InputError, match="is damaged"):
        fly("eastflow", predictors=str(model))

    manifest = days / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"zone_radius_nm": 5', '"zone_radius_nm": 4'))
    with pytest.raises(InputError, match=r"manifest\.json: is damaged"):
        atmsim.run(days, **REPLAY)


WANDERER = """
import os
from pathlib import Path
import numpy as np
os.chdir(Path(__file__).with_name("elsewhere"))

class Wanderer:
    task, stateless = "approach", True
    def fit(self, questions, labels): pass
    def save(self, folder): pass
    def load(self, folder): pass
    def predict(self, questions):
        return np.full(len(questions), 600.0)

class Second(Wanderer): pass
"""


@pytest.mark.parametrize(
    ("arguments", "written"),
    [
        ("run short.yaml --predictor w.py:Wanderer --predictor w.py:Second --out out", "out/report.html"),
        ("run short.yaml --predictor w.py:Wanderer", "runs/*/report.html"),
        ("bench days --predictor w.py:Wanderer --out out", "out/report.html"),
        ("train w.py:Wanderer days --out out", "out/model.json"),
    ],
)  # fmt: skip
def test_a_plug_in_that_changes_folder_moves_nothing(days, command, tmp_path, arguments, written):
    Path("elsewhere").mkdir()
    Path("w.py").write_text(WANDERER)
    Path("lesson.yaml").write_text("extends: eastflow")
    training = "{scenario: lesson.yaml, runs: 1, duration_h: 1}"
    Path("short.yaml").write_text(f"{{extends: eastflow, duration_h: 0.5, training: {training}}}")
    assert command(*arguments.split()).exit_code == 0
    assert len(list(tmp_path.glob(written))) == 1
    assert not list((tmp_path / "elsewhere").iterdir())
