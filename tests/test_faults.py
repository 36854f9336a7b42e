"""Limits, caches that cannot be used, commands that meet, and damaged scenarios."""

import copy
import gzip
import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import atmsim
from airspaces import straight_in
from atmsim import InputError
from atmsim.experiments import model_cache
from atmsim.scenario import Scenario, load_scenario
from atmsim.scenario.known_types import known_types
from atmsim.world.aircraft import aircraft_types
from conftest import ROOT

FUZZ = settings(deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
SHORT_LESSON = {"training.runs": 1, "training.duration_h": 2}


def started(*arguments, prelude="", **environment):
    script = f"{prelude}\nfrom atmsim.cli import app; app()"
    return subprocess.Popen(
        [sys.executable, "-c", script, *arguments],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


def sparse(name, size):
    with Path(name).open("wb") as file:
        file.truncate(size)


def bomb(name, head=b""):
    """A file that unpacks to 10 GB."""
    Path(name).write_bytes(gzip.compress(head) + gzip.compress(b" " * 10**7) * 1000)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
@pytest.mark.parametrize(
    ("prepare", "arguments", "message"),
    [
        (lambda: sparse("a.yaml", 10**10), "run a.yaml", "over the limit of 2,000,000 bytes"),
        (lambda: Path("a.yaml").write_text("a: " + "{b: " * 400_000), "run a.yaml", "nest"),
        (lambda: Path("a.yaml").write_text("x0: &x0 [1]\n" + "".join(f"x{n + 1}: &x{n + 1} [{f'*x{n},' * 99}]\n" for n in range(20))), "run a.yaml", "with aliases"),
        (lambda: sparse("a.csv", 10**10), "run eastflow --set demand.table=a.csv", "over the limit"),
        (None, "run eastflow --duration 100000d", "less than or equal to 8784"),
        (None, "run eastflow --duration 366d --set demand.scale=10", "the limit of one run is 500,000"),
        (None, "run freeflight-1000 --set free_flight.present=1e9", "free_flight.present"),
        (None, "run encounters-straight --set encounters.pairs=1000000000000", "encounters.pairs"),
        (None, "generate eastflow --out out --runs 1000000000", "from 1 to 50,000"),
        (None, "generate eastflow --out out" + "".join(f" --sweep key{n}=1,2,3,4" for n in range(30)), "from 1 to 50,000"),
        (None, "bench eastflow --runs 1000000000", "from 1 to 50,000"),
        (lambda: bomb("a.json.gz"), "import a.json.gz --out out", "over 400 MB"),
        (lambda: bomb("a.parquet.gz", b"PAR1"), "import a.parquet.gz --out out", "over 400 MB"),
        (lambda: bomb("a.csv.gz"), "import a.csv.gz --out out", "a.csv.gz: is empty"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)  # fmt: skip
def test_past_a_limit_the_refusal_takes_little_memory_and_time(prepare, arguments, message):
    if prepare:
        prepare()
    caps = "from resource import *; setrlimit(RLIMIT_DATA, (2 << 30,) * 2); setrlimit(RLIMIT_CPU, (30, 30))"
    process = started(*arguments.split(), prelude=caps, POLARS_MAX_THREADS="2")
    assert message in process.communicate()[0]
    assert process.returncode == 2


def test_a_cache_that_cannot_be_written_gives_way_to_a_private_one():
    Path("file").touch()
    script = (
        "from atmsim import caches, noise; print(caches.cache_folder('x'), noise.draws(1, 0, 0))"
    )
    environment = os.environ | {"ATMSIM_CACHE": "file/below"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)  # fmt: skip
    assert done.stderr.count("Set ATMSIM_CACHE") == 1
    assert not Path(done.stdout.rpartition(" ")[0]).parent.exists()


@pytest.fixture
def models(tmp_path, monkeypatch):
    """An empty cache of models."""
    monkeypatch.setattr(model_cache, "cache_folder", lambda name: tmp_path / name)
    return tmp_path / "models"


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "model.npz").write_bytes((folder / "model.npz").read_bytes()[:99]),
        lambda folder: (folder / "model.npz").unlink(),
        lambda folder: (folder / "model.json").write_text("{"),
        lambda folder: (folder / "model.json").write_text('{"format_version": 99}'),
    ],
)
def test_a_damaged_cached_model_is_trained_again(fly, models, caplog, damage):
    def scores():
        return fly("eastflow", SHORT_LESSON, predictors="phase.tree", duration="20min").scores

    first = scores()
    damage(*models.iterdir())
    assert scores().equals(first)
    assert scores().equals(first)
    assert caplog.text.count("training again") == 1


def test_other_libraries_get_their_own_model_and_the_oldest_goes(fly, models, monkeypatch):
    def cached(libraries):
        monkeypatch.setattr(model_cache, "_libraries", lambda: libraries)
        fly("eastflow", SHORT_LESSON, predictors="phase.tree", duration="1min")
        return set(models.iterdir())

    (one,) = cached("one")
    (two,) = cached("two") - {one}
    cached("one")
    size = sum(file.stat().st_size for file in one.iterdir())
    monkeypatch.setattr(model_cache, "MOST_CACHED_BYTES", 2.5 * size)
    assert cached("three") & {one, two} == {one}


def test_a_phase_that_training_lacks_is_only_answered_wrongly(fly):
    no_arrivals = "{extends: eastflow, start: 2019-03-01T12:00+08:00, demand: {flows: {arrivals: {per_hour: 0}}}}"
    Path("departures.yaml").write_text(no_arrivals)
    scenario = str(Path("departures.yaml").absolute())
    lesson = {"training.scenario": scenario, "training.runs": 1, "training.duration_h": 0.5}
    result = fly(
        "eastflow", lesson, predictors=["phase.forest", "phase.sequence"], duration="30min"
    )
    assert not result.failures
    assert result.scores.filter(metric="recall_landing")["value"].to_list() == [0, 0]


@pytest.mark.slow
def test_two_commands_at_once_in_a_folder_with_spaces_and_chinese(monkeypatch, tmp_path):
    (folder := tmp_path / "南京 机场").mkdir()
    monkeypatch.chdir(folder)
    # Any new wind will do to make both of them train and cache the model.
    wind_deg = int.from_bytes(os.urandom(2)) / 2**8
    scenario = {"extends": "eastflow", "duration_h": 0.5, "predictors": ["phase.tree"]}
    scenario |= {"training": {"runs": 1, "duration_h": 2}, "weather": {"surface_wind": {"from_deg": wind_deg}}}  # fmt: skip
    Path("我的 场景.yaml").write_text(json.dumps(scenario))
    processes = [started("run", "我的 场景.yaml") for _ in range(2)]
    assert [(each.communicate()[0].count("Report: "), each.returncode) for each in processes] == [(1, 0)] * 2  # fmt: skip
    one, other = (
        json.loads(each.read_bytes())["scores"]
        for each in Path("runs").glob("我的 场景-*/scores.json")
    )
    assert one == other


def test_the_wheel_runs_outside_the_checkout_without_torch(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(*tmp_path.glob("*.whl")).extractall("site")
    prelude = "import sys; sys.modules['torch'] = None; import atmsim; print(atmsim.__file__)"
    process = started("list", prelude=prelude, PYTHONPATH=str(tmp_path / "site"))
    listed = process.communicate()[0]
    assert listed.startswith(str(tmp_path / "site"))
    assert all(each in listed for each in ("nanjing-march", "flight-phase", "pip install torch"))
    packed = {str(each.relative_to("site")) for each in Path("site").rglob("*")}
    for root in ("simulator", "predictors"):
        files = (each for each in (ROOT / root).rglob("*.*") if each.suffix != ".pyc")
        assert {str(each.relative_to(ROOT / root)) for each in files} <= packed


def test_progress_is_logged_off_a_terminal(command, monkeypatch):
    monkeypatch.setattr("atmsim.cli.progress.LOG_PERIOD_S", 0.02)
    assert "s: Flying, " in command("run", "eastflow", "--predictor", "none").stderr


def test_every_known_type_has_speeds_within_our_limits():
    fleet = {"type_shares": dict.fromkeys(known_types(), 1)}
    types = aircraft_types(Scenario.model_validate(straight_in() | {"fleet": fleet}))
    assert len(types) > 30
    for each in types.values():
        type(each).model_validate(each.model_dump())


def ways_into(data, way=()):
    parts = data.items() if isinstance(data, dict) else enumerate(data[:2]) if isinstance(data, list) else ()  # fmt: skip
    for key, value in parts:
        yield (*way, key)
        yield from ways_into(value, (*way, key))


WHOLE = Scenario.model_validate(straight_in() | {"free_flight": {"present": 3}}).model_dump(mode="json", exclude={"extends"})  # fmt: skip
ODD_VALUES = [0, 1, -1, 3, 45, 900, 1e-9, 1e9, 1e308, None, "", [], {}, [[]], [0, 0], "南", "\0", "nan", "24:00", "9999-12-31T23:59Z", True]  # fmt: skip


def assert_names_the_file(error):
    assert re.match(r"(\d+ problems:\n)?odd\.yaml", str(error))


@settings(FUZZ, max_examples=250)
@given(st.sampled_from([way for way in ways_into(WHOLE) if way != ("duration_h",)]), st.sampled_from(ODD_VALUES))  # fmt: skip
def test_any_value_anywhere_is_refused_or_flown(way, value):
    part = scenario = copy.deepcopy(WHOLE)
    for key in way[:-1]:
        part = part[key]
    part[way[-1]] = value
    Path("odd.yaml").write_text(json.dumps(scenario))
    try:
        result = atmsim.run("odd.yaml", tables="tracks", report=False, out="out", overwrite=True)
        assert result.flights["end_time"].null_count() == 0
    except InputError as error:
        assert_names_the_file(error)


EASTFLOW = (ROOT / "scenarios/eastflow.yaml").read_bytes()
PIECES = st.binary(max_size=3) | st.sampled_from([*(bytes([each]) for each in b"[]{}:,-&*!|>'\"#%?\n\t "), b"<<: ", b"---\n", b"!!python/name:os.x "])  # fmt: skip


@settings(FUZZ, max_examples=300)
@given(st.lists(st.tuples(st.sampled_from(range(len(EASTFLOW))), st.integers(0, 40), PIECES), min_size=1, max_size=3))  # fmt: skip
@pytest.mark.slow
def test_damaged_text_is_refused_or_loaded(edits):
    text = EASTFLOW
    for at, length, piece in edits:
        text = text[:at] + piece + text[at + length :]
    Path("odd.yaml").write_bytes(text)
    try:
        assert load_scenario("odd.yaml").scenario.airspace.routes
    except InputError as error:
        assert_names_the_file(error)
