"""Store small files of the present formats, which every later release must open.

Run it once for each new format version. A stored archive is never made again.
"""

import contextlib
import json
import shutil
import tempfile
from pathlib import Path

import atmsim
from atmsim.api import Trainable
from atmsim.datasets.tables import FORMAT_VERSION
from atmsim.evaluation.registry import load, registered
from atmsim.scenario import bundled_scenarios

LESSONS = {
    "approach": {"start": "2019-03-01T12:00+08:00", "training.duration_h": 1.5, "tasks.approach.period_s": 600},
    "trajectory": {"start": "2019-03-01T12:00+08:00", "training.duration_h": 0.5, "tasks.trajectory.period_s": 120},
    "phase": {"start": "2019-03-01T12:00+08:00", "training.duration_h": 0.3, "tasks.phase.period_s": 15},
    "conflict": {"training.scenario": "encounters-straight", "training.pairs": 450},
}  # fmt: skip
SMALL = {"steps": 30, "width": 8, "members": 1, "trees": 20}


def make_files():
    shutil.copy(bundled_scenarios()["eastflow"], "scenario.yaml")
    noon = {"start": "2019-03-01T12:00+08:00", "demand.flows": None, "free_flight.flight_min": 10}
    noon |= {"free_flight.encounters_per_hour": 50}
    noon |= {"demand.flights": [{"time": "2019-03-01T12:01+08:00", "stream": "west"}]}
    days = atmsim.generate("eastflow", duration="5min", overrides=noon, tables="all", out="simulated")  # fmt: skip
    days.tracks.write_parquet("tracks.parquet")
    atmsim.import_traffic("tracks.parquet", airport="ZSNJ", out="recorded")
    Path("tracks.parquet").unlink()
    for name in registered():
        predictor = load(name, {}).predictor
        if isinstance(predictor, Trainable):
            params = {f"{name}.{key}": SMALL[key] for key in SMALL if hasattr(predictor, key)}
            lesson = LESSONS[predictor.task] | {"training.runs": 1}
            atmsim.train(name, "eastflow", out=f"models/{name}", params=params, overrides=lesson)
    models = [str(each) for each in sorted(Path("models").iterdir())]
    scores = {}
    for source, predictors in (("simulated", models), ("recorded", None)):
        with tempfile.TemporaryDirectory() as out:
            result = atmsim.run(source, predictors=predictors, tables="none", out=out)
        scores[source] = {
            each["predictor"]: {name: metric["value"] for name, metric in each["metrics"].items()}
            for each in result.records
        }
    Path("expected.json").write_text(json.dumps(scores))


if __name__ == "__main__":
    archive = Path(__file__).resolve().with_name(f"version-{FORMAT_VERSION}")
    if archive.with_suffix(".tar.xz").exists():
        raise SystemExit(f"{archive.name} is stored already")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        make_files()
        shutil.make_archive(str(archive), "xztar", owner="root", group="root")
