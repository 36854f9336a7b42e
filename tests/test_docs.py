"""The manual's examples work."""

import json
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from atmsim.api import FLIGHT_STATE
from atmsim.env.observations import NEIGHBOUR_FEATURES, OWN_FEATURES
from atmsim.metric_glossary import metric_groups
from atmsim.scenario import bundled_scenarios
from conftest import ROOT
from tools import references
from tools.references.markdown import undescribed

DOCS = ROOT / "docs"
PAGES = {page.relative_to(DOCS).as_posix(): page for page in sorted(DOCS.rglob("*.md"))}
PAGES["README.md"] = ROOT / "README.md"


def blocks(page, language):
    return re.findall(
        f"```{language}\n(.*?)```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL
    )


@pytest.mark.parametrize(
    "page",
    [
        pytest.param("how-to/airports.md", marks=pytest.mark.slow),
        pytest.param("how-to/benchmarking.md", marks=pytest.mark.slow),
        pytest.param("how-to/compare.md", marks=pytest.mark.slow),
        pytest.param("how-to/controllers.md", marks=pytest.mark.slow),
        "how-to/datasets.md",
        "how-to/mixed-mode.md",
        "how-to/plugins.md",
        "how-to/real-data.md",
        "how-to/replay.md",
        "how-to/report.md",
        "reference/settings.md",
        pytest.param("how-to/twins.md", marks=pytest.mark.slow),
        "how-to/wake.md",
    ],
)
def test_commands(command, page):
    lines = "".join(blocks(page, "sh")).splitlines()
    assert [command(*shlex.split(line)[1:]).exit_code for line in lines] == [0] * len(lines)


def test_the_tutorial(command):
    """Follow it from top to bottom, and check what it says about the results."""
    names = {}
    text = PAGES["tutorial/first-hour.md"].read_text(encoding="utf-8")
    for language, code in re.findall("```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "sh":
            assert command(*shlex.split(code)[1:]).exit_code == 0
        elif file_name := re.match(r"# (\w+\.py)", code):
            Path(file_name[1]).write_text(code, encoding="utf-8")
        else:
            exec(code, names)

    def errors_s(folder):
        rows = json.loads(Path(folder, "scores.json").read_bytes())["leaderboard"]
        return {row["predictor"].removeprefix("approach."): row["value"] for row in rows}

    assert names["most_delayed"]["delay_s"].min() > 120
    assert errors_s("second")["SteadySpeed"] > errors_s("second")["nominal"]
    assert errors_s("ranking")["LeastSquares"] < 0.6 * errors_s("ranking")["SteadySpeed"]


@pytest.mark.slow
def test_the_what_if_tutorial(command):
    """Its five commands, and the answer that it draws from them."""
    lines = "".join(blocks("tutorial/what-if.md", "sh")).splitlines()
    assert [command(*shlex.split(line)[1:]).exit_code for line in lines] == [0] * 5
    growth, spacing, order = (
        json.loads(Path(folder, "comparison.json").read_bytes())
        for folder in ("growth", "spacing", "order")
    )
    assert 1.2 < growth["capacity"]["curves"][0]["scale"]["value"] < 1.4
    for remedy in (spacing, order):
        today, improved = remedy["options"]
        assert today["metrics"]["delay_s"]["value"] > 240
        assert improved["differences"]["delay_s"]["high"] < 0


def test_the_comparison_in_python():
    names = {}
    exec(blocks("how-to/compare.md", "python")[0], names)
    assert names["found"].differences.filter(metric="delay_s")["value"].item() < 0


def test_the_plug_in():
    names = {}
    exec(blocks("how-to/plugins.md", "python")[0], names)
    assert names["result"].records[0]["answered"] > 100


def test_the_controller():
    names = {}
    exec(blocks("how-to/controllers.md", "python")[0], names)
    assert names["result"].controllers[0]["clearances"] > 10


def test_the_controller_of_the_sequence():
    names = {}
    exec(blocks("how-to/sequence.md", "python")[0], names)
    assert names["result"].controllers[0]["new_orders"] > 0


def test_the_plug_in_with_several_paths():
    names = {}
    exec(next(each for each in blocks("how-to/plugins.md", "python") if "paths=" in each), names)
    scores = dict(names["result"].scores.select("metric", "value").rows())
    assert scores["min_fde_m"] < scores["horizontal_m@120s"]


@pytest.mark.slow
def test_the_hook_for_fine_tuning():
    names = {}
    exec(blocks("how-to/pretraining.md", "python")[0], names)
    assert names["result"].learning_curve["value"].is_not_null().sum() == 5


def test_the_samples():
    names = {}
    exec(blocks("how-to/samples.md", "python")[0], names)
    assert names["own_x_m"].shape == (len(names["labels"]), 8)


def test_the_metric():
    names = {}
    exec(blocks("how-to/own-metrics.md", "python")[0], names)
    assert names["result"].scores.filter(metric="over_2_min")["high"].item() > 0


def test_the_environments():
    names = {}
    exec("".join(blocks("how-to/environments.md", "python")), names)
    assert len(names["result"].flights) == 14


def test_the_fuel_of_ones_own_arrays():
    names = {}
    exec(blocks("how-to/real-data.md", "python")[0], names)
    assert 200 < names["descent"].fuel_kg < 300


def test_the_figures():
    exec(blocks("how-to/report.md", "python")[0], {})
    assert "Gap between landings on a runway" in Path("spacing.html").read_text(encoding="utf-8")


def test_scenarios_and_the_demand_table(fly):
    for text in blocks("how-to/scenarios.md", "yaml"):
        if "extends: sector" in text:
            continue
        Path("mine.yaml").write_text(text, encoding="utf-8")
        assert fly("mine.yaml").manifest["traffic"]["arrivals"] > 10
    Path("demand.csv").write_text(blocks("how-to/scenarios.md", "csv")[0])
    flights = fly("eastflow", {"demand.table": "demand.csv", "demand.scale": 0}).flights
    assert flights["callsign"].to_list() == ["CES2345", "CSN6001"]


@pytest.mark.parametrize("page", ["how-to/mixed-mode.md", "how-to/wake.md", "how-to/closures.md"])
def test_the_scenarios_about_runways(fly, page):
    for text in blocks(page, "yaml"):
        Path("mine.yaml").write_text(text, encoding="utf-8")
        assert fly("mine.yaml", tables="none").manifest["traffic"]["arrivals"] > 10


def test_the_list_of_flights_for_a_controller(fly):
    (text,) = [each for each in blocks("how-to/scenarios.md", "yaml") if "extends: sector" in each]
    Path("mine.yaml").write_text(text, encoding="utf-8")
    assert len(fly("mine.yaml", controllers="none").table("separation")) == 1
    assert fly("mine.yaml").table("separation").is_empty()


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", PAGES[page].read_text(encoding="utf-8")):
        assert (PAGES[page].parent / target).exists()


def test_the_generated_references_are_current():
    """If this fails, run: python -m tools.references"""
    pages = references.pages()
    assert [line for text in pages.values() for line in undescribed(text)] == []
    stale = [path.name for path, text in pages.items() if path.read_text(encoding="utf-8") != text]
    assert stale == []


def test_no_reference_leaves_a_name_out():
    """The templates choose what to list, so each could miss a new group of names."""

    def described(page):
        text = PAGES[page].read_text(encoding="utf-8")
        headings_and_first_cells = re.findall(r"(?m)^(?:###|\|) (`[^|\n]*)", text)
        return set(re.findall("`(.*?)`", " ".join(headings_and_first_cells)))

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert set().union(*project["entry-points"].values()) == {
        name for name in described("reference/settings.md") if "." in name
    }
    assert set().union(*metric_groups().values()) <= described("reference/metrics.md")
    assert set(bundled_scenarios()) == described("reference/bundled-scenarios.md")
    assert set(FLIGHT_STATE.names) <= described("reference/plug-in-api.md")
    features = {re.sub(r"-?\d+", "DEGREES", name) for name in OWN_FEATURES + NEIGHBOUR_FEATURES}
    assert features <= described("reference/environments.md")


def test_the_index_links_to_every_page():
    linked = re.findall(r"\]\(([^)#]+)", PAGES["index.md"].read_text(encoding="utf-8"))
    assert set(PAGES) - set(linked) == {"index.md", "README.md"}


def test_the_site_builds_without_a_warning(tmp_path):
    """This fails for a broken link or anchor, and for a page that mkdocs.yml leaves out."""
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    assert (tmp_path / "repository/examples/my_controller.py.txt").is_file()


def test_ci_runs_the_readmes_test_command():
    (line,) = [
        line
        for block in blocks("README.md", "sh")
        for line in block.splitlines()
        if "pytest" in line
    ]
    assert line in (ROOT / ".ci/run").read_text()
