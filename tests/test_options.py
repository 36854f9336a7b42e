"""An option either acts or is refused, and a cached model is never a stale one."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest

import atmsim
from atmsim import InputError
from atmsim.experiments import model_cache

SHORT = {"training.runs": 1, "training.duration_h": 2}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bench encounters-straight --shift demand.scale=3", "demand.scale has no effect"),
        ("bench encounters-straight --shift encounters.pairs=50 --set encounters.pairs=50", "has no effect"),
        ("bench freeflight --duration 5min --shift weather.rain_spacing_s=20", "has no effect"),
        ("run freeflight-1000 --duration 6h", "set free_flight.flight_min"),
        ("run encounters-straight --duration 6h", "set encounters.pairs"),
        ("run freeflight --set control.spacing_s=100", "nobody controls"),
        ("generate encounters-straight --out out --sweep demand.scale=1,2", "has no effect"),
        ("generate eastflow --out out --tables none --csv", "--csv has no effect"),
        ("bench eastflow --task approach --predictor conflict.cpa", "which --task approach leaves out"),
        ("bench eastflow --task approach --param conflict.cpa.softness=1", "leaves out"),
        ("bench eastflow --task approach --set tasks.conflict.zone_radius_nm=3", "without a predictor of conflict"),
        ("run freeflight --importance", "--importance has no effect"),
        ("train phase.tree eastflow --out out --set seed=3", "seeds of their own"),
        ("train phase.tree eastflow --out out --set duration_h=3", "set training.duration_h"),
        ("bench eastflow --split train", "choose validation or test"),
        ("bench eastflow --split validation --test westflow", "does not go with"),
        ("bench studies/flight-phase --split validation", "a study sets its own options"),
    ],
)  # fmt: skip
def test_an_option_that_can_have_no_effect_is_refused(command, arguments, message):
    done = command(*arguments.split())
    assert (done.exit_code, message in done.stderr) == (2, True), done.stderr
    assert not list(Path().iterdir())


def test_the_time_really_flown_is_printed(command):
    few = ["--set", "free_flight.present=20", "--predictor", "none", "--no-report"]
    assert "20 min" in command("run", "freeflight-1000", *few).stdout.splitlines()[0]


def test_seed_and_duration_act_on_the_scenario_that_is_tested(fly):
    dataset = fly("eastflow", duration="30min", seed=9).folder
    options = {"predictors": "approach.nominal", "report": False}
    result = atmsim.bench(dataset, test="westflow", seed=4, duration="20min", runs=2, **options)
    assert result.manifest["seeds"][0] == 4
    assert len(result.manifest["runs"]) == 2
    assert result.manifest["scenario"]["duration_h"] == pytest.approx(1 / 3)


def test_a_predictor_that_cannot_be_copied_is_named_under_a_shift():
    class Locked:
        task = "approach"

        def __init__(self):
            self.lock = threading.Lock()

        def predict(self, questions):
            return questions["route_to_go_m"] / 100

    with pytest.raises(InputError, match=r"approach\.Locked: --shift .* cannot be copied"):
        atmsim.bench("eastflow", predictors=Locked, duration="1h", shifts=[{"demand.scale": 2}])
    assert not list(Path().iterdir())


def test_the_use_of_a_cached_model_is_said(command, tmp_path, monkeypatch):
    monkeypatch.setattr(model_cache, "cache_folder", lambda name: tmp_path / name)
    arguments = [
        "run",
        "eastflow",
        "--predictor",
        "phase.tree",
        "--duration",
        "5min",
        "--no-report",
    ]
    arguments += [f"--set={key}={value}" for key, value in SHORT.items()]
    said = ["Cached models were used for phase.tree" in command(*arguments).stdout for _ in "12"]
    assert said == [False, True]

    # The settings of another task do not make it train again.
    arguments += ["--predictor=conflict.cpa", "--set=tasks.conflict.lookahead_s=100"]
    assert "Cached models were used for phase.tree" in command(*arguments).stdout


PLUG_IN = """
from pathlib import Path
import numpy as np
import helper

class Sum:
    task, stateless = "approach", True
    def fit(self, questions, labels):
        self.answer = helper.PART + float(Path(__file__).with_name("part.txt").read_text())
    def predict(self, questions):
        return np.full(len(questions), self.answer)
    def save(self, folder):
        (folder / "answer").write_text(str(self.answer))
    def load(self, folder):
        self.answer = float((folder / "answer").read_text())
"""


def test_an_installed_plug_in_is_never_stale():
    Path("site/sum-1.dist-info").mkdir(parents=True)
    Path("site/sum-1.dist-info/METADATA").write_text("Name: sum\nVersion: 1\n")
    Path("site/sum-1.dist-info/entry_points.txt").write_text("[atmsim.predictors]\napproach.sum = summing:Sum\n")  # fmt: skip
    Path("site/summing.py").write_text(PLUG_IN)
    script = (
        "import sys, atmsim; sys.path.append(sys.argv[1]); sys.dont_write_bytecode = True\n"
        f"r = atmsim.run('eastflow', predictors='approach.sum', duration='30min', report=False, overrides={SHORT})\n"
        "print(r.answers['answer'].max())"
    )

    def answer(in_helper, in_data):
        Path("site/helper.py").write_text(f"PART = {in_helper}")
        Path("site/part.txt").write_text(str(in_data))
        done = subprocess.run([sys.executable, "-c", script, Path("site").absolute()], capture_output=True, text=True, check=True)  # fmt: skip
        return float(done.stdout)

    assert [answer(100, 10), answer(200, 20)] == [110, 220]
