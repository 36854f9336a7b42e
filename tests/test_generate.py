"""`atmsim generate`: the same data by any route, and nothing half-written that looks whole."""

import gc
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import atmsim
from airspaces import save, straight_in
from atmsim import InputError
from atmsim.runs import resuming
from atmsim.world.world import World

JOB = {
    "runs": 8,
    "duration": "2h",
    "overrides": {"start": "2019-03-01T11:00+08:00"},
    "draw": {"demand.scale": (0.7, 1.2)},
}
COMMAND = [
    sys.executable,
    "-m",
    "atmsim",
    "generate",
    "eastflow",
    "--runs",
    "8",
    "--duration",
    "2h",
    "--set",
    "start=2019-03-01T11:00+08:00",
    "--draw",
    "demand.scale=0.7..1.2",
]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return atmsim.generate("eastflow", out=tmp_path_factory.mktemp("dataset"), jobs=1, **JOB)


def assert_same(folder, dataset):
    names = [
        {path.relative_to(each) for path in Path(each).rglob("*")}
        for each in (folder, dataset.folder)
    ]
    assert names[0] == names[1]
    manifest = json.loads(Path(folder, "manifest.json").read_bytes())
    assert manifest | {"timing": None} == dataset.manifest | {"timing": None}
    for table in manifest["tables"]:
        assert pl.read_parquet(Path(folder, table)).equals(dataset.table(table))


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_samples_are_ready_to_learn_from_and_split_by_run(dataset):
    assert "truth" not in dataset.manifest["tables"]
    assert dataset.flights["flight_id"].is_unique().all()
    for task in ("approach", "trajectory", "phase", "conflict"):
        samples = pd.read_parquet(dataset.folder / "samples" / task)
        assert samples.groupby("run")["split"].agg(set).tolist() == [{"train"}] * 6 + [
            {"validation"},
            {"test"},
        ]
        assert samples.filter(regex="^label").iloc[:, 0].notna().all()
    approach = dataset.table("samples/approach").join(dataset.flights, on="flight_id")
    assert (
        approach["label"]
        - (approach["landing_time"] - approach["timestamp"]).dt.total_milliseconds() / 1000
    ).abs().max() < 1e-3


def test_samples_are_the_questions_and_labels_of_a_live_run_on_the_same_seed(fly):
    generated = atmsim.generate("eastflow", out="one", duration="6h", overrides=JOB["overrides"])
    plain = ["approach.nominal", "trajectory.constant-velocity", "phase.rules", "conflict.cpa"]
    (seed,) = generated.manifest["seeds"]
    day = fly("eastflow", JOB["overrides"], duration="6h", seed=seed, predictors=plain)
    for task in ("approach", "trajectory", "phase", "conflict"):
        live, sampled = (
            each.table(f"samples/{task}").drop("split").sort(pl.col("timestamp", "^.*flight_id$"))
            for each in (day, generated)
        )
        assert live.equals(sampled)
        assert len(live) == next(
            record["answered"] for record in day.records if record["task"] == task
        )


def test_every_column_is_described_in_the_manifest_and_the_card(dataset, day):
    for result in (dataset, day):
        card = (result.folder / "README.md").read_text(encoding="utf-8")
        for name, table in result.manifest["tables"].items():
            assert list(table["columns"]) == result.table(name).columns
            assert all(
                each["meaning"] and each["known"] and f"`{column}`" in card
                for column, each in table["columns"].items()
            )
    assert (
        dataset.manifest["tables"]["samples/approach"]["columns"]["label"]["known"] == "at landing"
    )


def test_runs_differ_and_record_their_values(dataset):
    runs = dataset.manifest["runs"]
    scales = [run["values"]["demand.scale"] for run in runs]
    assert len(set(scales)) == len(set(dataset.manifest["seeds"])) == 8
    assert 0.7 <= min(scales) < max(scales) <= 1.2
    assert (
        pl.Series([run["traffic"]["arrivals"] for run in runs])
        .to_frame("n")
        .select(pl.corr("n", pl.Series(scales)))
        .item()
        > 0.8
    )
    assert [run["start"][:10] for run in runs[:2]] == ["2019-03-01", "2019-03-02"]
    approach_s = (
        dataset.flights["landing_time"] - dataset.flights["entry_time"]
    ).dt.total_seconds()
    assert dataset.manifest["traffic"]["approach_sd_s"] == pytest.approx(approach_s.std(), rel=0.02)


def test_a_sweep_goes_round_its_grid(command):
    sweeps = ["--sweep", "sensors.period_s=1,10", "--sweep", "runway_use.preference=east,west"]
    done = command(
        "generate",
        "eastflow",
        "--out",
        "out",
        "--duration",
        "30min",
        "--jobs",
        "1",
        "--tables",
        "flights,tracks",
        *sweeps,
    )
    assert done.stderr.startswith("Estimated size")
    runways = (
        pl.read_parquet("out/flights")
        .filter(kind="arrival")
        .group_by("run")
        .agg(pl.col("runway").last())
        .sort("run")
    )
    assert runways["runway"].to_list() == ["07", "25", "07", "25"]
    reports = pl.read_parquet("out/tracks")["run"].value_counts().sort("run")["count"]
    assert reports[0] > 5 * reports[2]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"sweep": {"demand.scal": [1, 2]}}, "did you mean 'scale'"),
        ({"sweep": {"demand.scale": [1, -2]}}, "demand.scale: should be greater"),
        ({"sweep": {"demand.scale": [1, 2, 3]}, "runs": 2}, "too few"),
        ({"draw": {"weather.surface_wind.speed_mps": (0, 90)}, "runs": 40}, "should be less"),
        ({"draw": {"seed": (0, 9)}}, "same for all runs"),
        ({"runs": 50_000, "duration": "300d"}, "at most 50,000 days"),
        ({"sweep": {"sensors.recorder": [None, {}]}}, "which tables"),
        ({"runs": 0}, "--runs should be"),
        (
            {"runs": 50_000, "overrides": {"demand.scale": 10}, "tables": "all", "csv": True},
            r"needs about .* GB, and .* is free",
        ),
    ],
)
def test_bad_jobs_are_refused_with_nothing_written(options, expected):
    with pytest.raises(InputError, match=expected):
        atmsim.generate("eastflow", out="out", **options)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("name", "duration"),
    [
        ("eastflow", "24h"),
        ("hongkong-taipei", "24h"),
        ("freeflight", "1h"),
        ("encounters-turning", None),
    ],
)
def test_the_estimated_size_is_near_the_real_one(name, duration):
    sizes, changes = [], {"encounters.paths": 10} if name.startswith("enc") else {}
    result = atmsim.generate(
        name, out="out", duration=duration, overrides=changes, tables="all", announce=sizes.append
    )
    assert (
        0.6 < sizes[0] / sum(file.stat().st_size for file in result.folder.rglob("*.parquet")) < 1.6
    )


def test_two_jobs_give_the_same_tables(dataset):
    assert_same(atmsim.generate("eastflow", out="out", jobs=2, **JOB).folder, dataset)


@pytest.mark.skipif(os.name == "nt", reason="uses POSIX signals")
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
@pytest.mark.slow
def test_a_stopped_job_resumes_to_the_same_data_and_shuts_others_out(dataset, stop):
    with subprocess.Popen(
        [*COMMAND, "--out", "out", "--jobs", "2"], start_new_session=True, stderr=subprocess.DEVNULL
    ) as process:
        try:
            wait_for(lambda: len(list(Path("out/.done").glob("*.json"))) >= 1)
            os.killpg(process.pid, signal.SIGSTOP)
            with pytest.raises(InputError, match="another command is writing"):
                atmsim.generate("eastflow", out="out", **JOB)
        finally:
            os.killpg(process.pid, getattr(signal, stop))
            os.killpg(process.pid, signal.SIGCONT)
    assert json.loads(Path("out/manifest.json").read_bytes())["complete"] is False
    with pytest.raises(InputError, match="different command"):
        atmsim.generate("eastflow", out="out", **JOB | {"seed": 2})
    first = next(Path("out/.done").glob("*.json")).stem
    kept = Path(f"out/tracks/part-{int(first):05d}-00000.parquet")
    written_ns = kept.stat().st_mtime_ns
    assert_same(atmsim.generate("eastflow", out="out", jobs=1, **JOB).folder, dataset)
    assert kept.stat().st_mtime_ns == written_ns
    assert atmsim.generate("eastflow", out="out", **JOB).manifest["complete"]


def test_a_full_disk_leaves_no_part_cut_short(dataset, monkeypatch, command):
    write, room = Path.write_bytes, [1_500_000]

    def write_until_full(path, content):
        room[0] -= len(content)
        if room[0] < 0:
            write(path, content[: len(content) // 2])
            raise OSError(28, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_until_full)
        done = command(*COMMAND[3:], "--out", "out", "--jobs", "1")
    assert (done.exit_code, "No space left" in done.stderr) == (1, True)
    assert all(len(pl.read_parquet(part)) for part in Path("out/tracks").iterdir())
    assert_same(atmsim.generate("eastflow", out="out", jobs=1, **JOB).folder, dataset)


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_tables(dataset, tmp_path):
    distributed = pytest.importorskip("distributed")
    with ExitStack() as stack:

        def start(name, *arguments):
            (tmp_path / name).mkdir()  # No two share a working folder.
            process = subprocess.Popen(
                [sys.executable, "-m", *arguments, "--host", "127.0.0.1", "--no-dashboard"],
                cwd=tmp_path / name,
                stderr=subprocess.DEVNULL,
            )
            stack.callback(lambda: (process.kill(), process.wait()))
            return process

        file = tmp_path / "scheduler.json"
        start(
            "scheduler",
            "distributed.cli.dask_scheduler",
            "--port",
            "0",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            file,
        )
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        workers = [
            start(
                name,
                "distributed.cli.dask_worker",
                address,
                "--nthreads",
                "1",
                "--no-nanny",
                "--dashboard-address",
                "127.0.0.1:0",
            )
            for name in "ab"
        ]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        result = atmsim.generate(
            "eastflow", out="out", scheduler=address, progress=lambda *_: workers[0].kill(), **JOB
        )
        assert workers[0].wait() != 0
    assert_same(result.folder, dataset)


def test_a_finished_run_is_freed_at_once():
    gc.collect()
    gc.disable()
    try:
        atmsim.generate("eastflow", out="out", runs=4, jobs=1, duration="1h")
        assert (
            sum(type(each) is World for each in gc.get_objects()) <= 1
        )  # The one that checks input.
    finally:
        gc.enable()


def test_a_worker_with_other_code_is_refused():
    with pytest.raises(atmsim.SimulationError, match="install the same"):
        resuming.fly_with_same_code("older", print, None)


def test_users_text_stays_text_in_csv_and_in_the_card():
    scenario = straight_in() | {"description": "<script>alert(1)</script> [x](y)"}
    scenario["demand"]["flights"][0] |= {"callsign": "=HYPERLINK(1)", "airline": " @SUM(1)"}
    result = atmsim.generate(save(Path(), scenario), out="out", csv=True)
    flights = pd.read_csv(next(Path("out/csv/flights").iterdir()))
    assert flights[["callsign", "airline"]].iloc[0].tolist() == ["'=HYPERLINK(1)", "' @SUM(1)"]
    assert result.flights["callsign"][0] == "=HYPERLINK(1)"
    assert len(pd.read_csv(next(Path("out/csv/samples/phase").iterdir()))) == len(
        result.table("samples/phase")
    )
    assert not any(
        mark in Path("out/README.md").read_text(encoding="utf-8") for mark in ("<script", "[x]")
    )
