"""The manual's examples work."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import ROOT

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
        "how-to/airports.md",
        "how-to/benchmarking.md",
        "how-to/controllers.md",
        "how-to/datasets.md",
        "how-to/real-data.md",
        "how-to/report.md",
        "reference/settings.md",
        "tutorial/first-hour.md",
        "how-to/twins.md",
    ],
)
def test_commands(command, page):
    lines = "".join(blocks(page, "sh")).splitlines()
    assert [command(*shlex.split(line)[1:]).exit_code for line in lines] == [0] * len(lines)


def test_the_plug_in():
    names = {}
    exec(blocks("how-to/plugins.md", "python")[0], names)
    assert names["result"].records[0]["answered"] > 100


def test_the_controller():
    names = {}
    exec(blocks("how-to/controllers.md", "python")[0], names)
    assert names["result"].controllers[0]["clearances"] > 10


def test_the_plug_in_with_several_paths():
    names = {}
    exec(next(each for each in blocks("how-to/plugins.md", "python") if "paths=" in each), names)
    scores = dict(names["result"].scores.select("metric", "value").rows())
    assert scores["min_fde_m"] < scores["horizontal_m@120s"]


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
    exec(blocks("how-to/benchmarking.md", "python")[0], names)
    assert names["result"].scores.filter(metric="over_2_min")["high"].item() > 0


def test_the_environments():
    names = {}
    exec(blocks("how-to/environments.md", "python")[0], names)
    assert len(names["result"].flights) == 14


def test_the_figures():
    exec(blocks("how-to/report.md", "python")[0], {})
    assert "Gap behind the last landing" in Path("spacing.html").read_text(encoding="utf-8")


def test_scenarios_and_the_demand_table(fly):
    for text in blocks("how-to/scenarios.md", "yaml"):
        if "extends: sector" in text:
            continue
        Path("mine.yaml").write_text(text, encoding="utf-8")
        assert fly("mine.yaml").manifest["traffic"]["arrivals"] > 10
    Path("demand.csv").write_text(blocks("how-to/scenarios.md", "csv")[0])
    flights = fly("eastflow", {"demand.table": "demand.csv", "demand.scale": 0}).flights
    assert flights["callsign"].to_list() == ["CES2345", "CSN6001"]


def test_the_list_of_flights_for_a_controller(fly):
    (text,) = [each for each in blocks("how-to/scenarios.md", "yaml") if "extends: sector" in each]
    Path("mine.yaml").write_text(text, encoding="utf-8")
    assert len(fly("mine.yaml", controllers="none").table("separation")) == 1
    assert fly("mine.yaml").table("separation").is_empty()


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", PAGES[page].read_text(encoding="utf-8")):
        assert (PAGES[page].parent / target).exists()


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
