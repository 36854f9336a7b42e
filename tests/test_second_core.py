"""Work on other threads and in another process changes no result, and is cleaned up."""

import json
import subprocess
import threading
from pathlib import Path

import polars as pl
import pytest
from numba.core import event

from atmsim.control.kernels.planner import plan_flight
from atmsim.datasets.parts import PartWriter
from atmsim.evaluation.host import Host
from atmsim.runs import precompiling

SHORT_TRAINING = {"training.runs": 1, "training.duration_h": 1}


class Mine:
    task = "phase"
    stateless = True

    def fit(self, questions, labels):
        self.answer = labels[0]

    def predict(self, questions):
        return [self.answer] * len(questions)


def own_threads():
    return [each.name for each in threading.enumerate() if each.name.startswith("atmsim")]


def test_only_built_in_models_answer_in_the_background_and_their_answers_are_the_same(
    fly, monkeypatch
):
    threads = {}
    ask = Host.ask

    def noted(host, questions):
        threads[host.plug_in.label] = threading.current_thread() is threading.main_thread()
        return ask(host, questions)

    def answers(**options):
        result = fly("eastflow", SHORT_TRAINING, duration="20min", predictors=["phase.tree", Mine], tables="answers", **options)  # fmt: skip
        return pl.read_parquet(result.folder / "answers")

    monkeypatch.setattr(Host, "ask", noted)
    batched = answers()
    assert threads == {"phase.tree": False, "phase.Mine": True, "phase.rules": True}
    assert answers(batch=False).equals(batched)
    assert all(threads.values())
    assert not own_threads()


def test_a_full_disk_in_the_writing_thread_stops_the_run(fly, monkeypatch):
    add = PartWriter.add

    def fail(parts, table, rows):
        if table == "tracks":
            raise OSError("No space left on device")
        add(parts, table, rows)

    monkeypatch.setattr(PartWriter, "add", fail)
    with pytest.raises(OSError, match="No space left"):
        fly("eastflow", duration="20min", out="out")
    assert not json.loads(Path("out/manifest.json").read_bytes())["complete"]
    assert not own_threads()


def test_an_interruption_in_flight_leaves_no_thread(fly):
    def interrupt(stage, share, scores):
        if scores:
            assert own_threads()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fly("eastflow", SHORT_TRAINING, duration="1h", predictors="phase.tree", progress=interrupt)
    assert not own_threads()


@pytest.mark.slow
def test_the_run_that_fills_the_cache_works(command):
    done = command(*precompiling._SHORT_RUN.split(), "--out", "out")
    assert done.exit_code == 0, done.stderr


def test_compiling_the_planner_starts_one_process_that_ends_with_the_command(monkeypatch):
    started = []

    class Noted(subprocess.Popen):
        def __enter__(self):
            started.append(self)
            return self

    monkeypatch.setattr(subprocess, "Popen", Noted)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    with precompiling.compiling_in_parallel():
        assert not started
        for _ in range(2):
            with event.trigger_event("numba:compile", {"dispatcher": plan_flight}):
                assert [each.poll() for each in started] == [None]
    assert started[0].poll() is not None
