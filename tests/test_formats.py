"""What each released format stored still opens, and a newer format is refused."""

import json
import shutil
import tarfile
from importlib.util import find_spec
from pathlib import Path

import pytest

import atmsim
from atmsim.datasets.tables import FORMAT_VERSION
from conftest import ROOT

NETWORKS = {f"trajectory.{name}" for name in ("artp", "bp", "cnn-lstm", "lstm", "residual", "ss-dlstm")}  # fmt: skip


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def expected(request):
    with tarfile.open(ROOT / f"tests/formats/version-{request.param}.tar.xz") as archive:
        archive.extractall(filter="data")
    return json.loads(Path("expected.json").read_bytes())


@pytest.mark.parametrize("source", ["simulated", "recorded"])
def test_stored_datasets_and_models_score_as_they_did(expected, source):
    names = [name for name in expected[source] if name not in NETWORKS or find_spec("torch")]
    models = [f"models/{name}" if source == "simulated" else name for name in names]
    result = atmsim.run(source, predictors=models, tables="none", out="out")
    assert all(record["answered"] for record in result.records if source == "simulated")
    for record in result.records:
        then = {name: value for name, value in expected[source][record["predictor"]].items() if value is not None}  # fmt: skip
        if record["abstained"]:  # It now answers only at entry.
            assert record["metrics"]["mae_all_s"]["value"] is None
            del then["mae_all_s"]
        now = {name: record["metrics"][name]["value"] for name in then}
        assert now == pytest.approx(then, rel=1e-3, abs=1e-4), record["predictor"]
    assert atmsim.report(source).stat().st_size > 1e6


def test_a_stored_scenario_flies(expected, fly):
    assert fly("scenario.yaml", duration="1h").flights["landing_time"].count() > 10


@pytest.mark.parametrize(
    ("file", "arguments"),
    [
        ("simulated/manifest.json", "run simulated --predictor conflict.cpa"),
        ("simulated/manifest.json", "report simulated"),
        ("simulated/manifest.json", "calibrate simulated --out twin.yaml"),
        ("simulated/manifest.json", "run eastflow --demand simulated"),
        ("models/phase.tree/model.json", "run simulated --predictor models/phase.tree"),
    ],
)
def test_a_newer_format_is_refused(expected, command, file, arguments):
    newer = json.loads(Path(file).read_bytes()) | {"format_version": FORMAT_VERSION + 1}
    Path(file).write_text(json.dumps(newer))
    done = command(*arguments.split())
    assert (done.exit_code, "newer format" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "arguments", ["run simulated --predictor conflict.cpa", "report simulated"]
)
@pytest.mark.parametrize(
    ("damage", "status", "message"),
    [
        (lambda part: part.write_bytes(part.read_bytes()[:-100]), 2, "tracks: is damaged"),
        (lambda part: part.write_bytes(b""), 2, "tracks: is damaged"),
        (lambda part: shutil.copy(part, part.with_name("part-00000-00001.parquet")), 2, "rows"),
        (lambda part: part.write_bytes(b"PAR1" + bytes(9000) + part.read_bytes()[9004:]), 1, "may be damaged"),
    ],
)  # fmt: skip
def test_a_damaged_part_is_named(expected, command, arguments, damage, status, message):
    damage(next(Path("simulated/tracks").iterdir()))
    done = command(*arguments.split())
    assert (done.exit_code, message in done.stderr) == (status, True)
